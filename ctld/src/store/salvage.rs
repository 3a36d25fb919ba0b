//! Making a whole state of one in which some jobs' records are damaged, so that the other jobs are not lost with them.

use std::collections::BTreeSet;

use conf::TaskSet;
use proto::JobId;
use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, OptionalExtension, Result};

use super::parts::{self, Parts};
use super::record::JobRecord;
use super::write::Kind;
use crate::database::cause_of;
use crate::database::encoding::{decode, encode};
use crate::database::tables::{self, JOBS, PAYLOADS, PLACEMENTS, RECORDS, Table, Writes, number};

#[derive(Default)]
pub(super) struct Losses {
    /// The jobs that were taken out.
    pub jobs: BTreeSet<JobId>,
    /// Each damaged row, by name.
    pub faults: Vec<String>,
}

/// Takes out what is damaged, as far as it belongs to a job. Any other damage stays, for the caller's check to find.
pub(super) fn drop_damaged(connection: &Connection) -> Result<Losses> {
    let mut writes = Writes::begin(connection)?;
    let mut losses = Losses::default();
    for table in &tables::ALL {
        for (key, fault) in damaged_rows(connection, table)? {
            match &key[..] {
                // The job stays, and fails when it is launched.
                &[Value::Integer(job)] if table.name == PAYLOADS.name => {
                    writes.put(table, &[number(job), number(0), number(0), ValueRef::Blob(&[]), number(0)])?;
                }
                &[Value::Integer(job)] => {
                    if let Ok(job) = JobId::try_from(job) {
                        losses.jobs.insert(job);
                    }
                }
                [Value::Text(kind), Value::Text(key)] if kind == Kind::Step.word() => {
                    if let Some(Ok(job)) = key.split('.').next().map(str::parse) {
                        losses.jobs.insert(job);
                    }
                }
                [Value::Text(kind), Value::Text(key)] if kind == Kind::Owed.word() => {
                    Kind::Owed.remove(&mut writes, key)?;
                }
                // The jobs that need it are found below.
                [Value::Text(kind), Value::Text(key)] if kind == Kind::Part.word() || kind == Kind::Terms.word() => {
                    connection.execute("DELETE FROM records WHERE kind = ? AND key = ?", [kind, key])?;
                    if kind == Kind::Part.word() {
                        parts::remove_rest(&mut writes, key)?;
                    }
                }
                _ => continue,
            }
            losses.faults.push(fault);
        }
    }
    if losses.faults.is_empty() {
        return Ok(losses);
    }
    drop_jobs(connection, &losses.jobs)?;
    let long_parts = Parts::read(connection)?;
    each_job(connection, |id, mut job| {
        if long_parts.fill(id, &mut job).and_then(|()| parts::fill_terms(connection, id, &mut job)).is_err() {
            losses.jobs.insert(id);
        }
    })?;
    drop_jobs(connection, &losses.jobs)?;
    // A heterogeneous job cannot go on without one of its components.
    let mut other_components = BTreeSet::new();
    each_job(connection, |id, job| {
        let components = job.spec.het.as_ref().map_or(0..0, |het| het.job..het.job + het.size);
        if losses.jobs.range(components).next().is_some() {
            other_components.insert(id);
        }
    })?;
    drop_jobs(connection, &other_components)?;
    losses.jobs.extend(other_components);
    writes.sum_again()?;
    // It is the same moment of the state, with less in it.
    writes.head.write(connection)?;
    Ok(losses)
}

/// The key of each, and its name.
fn damaged_rows(connection: &Connection, table: &Table) -> Result<Vec<(Vec<Value>, String)>> {
    let mut select = connection.prepare(&format!("SELECT * FROM {}", table.name))?;
    let mut rows = select.query([])?;
    let mut damaged = Vec::new();
    while let Some(row) = rows.next()? {
        let Err(error) = table.verify(row) else { continue };
        let key = (0..table.key_width).map(|column| match row.get_ref(column)? {
            ValueRef::Integer(number) => Ok(Value::Integer(number)),
            value => Ok(Value::Text(tables::show(value))),
        });
        damaged.push((key.collect::<Result<_>>()?, cause_of(&error)));
    }
    Ok(damaged)
}

fn drop_jobs(connection: &Connection, jobs: &BTreeSet<JobId>) -> Result<()> {
    for id in jobs {
        connection.execute_batch(&format!(
            "DELETE FROM {} WHERE id = {id}; DELETE FROM {} WHERE job = {id};
             DELETE FROM {} WHERE kind = '{}' AND key LIKE '{id}.%'",
            JOBS.name,
            PLACEMENTS.name,
            RECORDS.name,
            Kind::Step.word()
        ))?;
    }
    Ok(())
}

fn each_job(connection: &Connection, mut visit: impl FnMut(JobId, JobRecord)) -> Result<()> {
    let mut select = connection.prepare("SELECT id, record FROM live_jobs")?;
    let mut rows = select.query([])?;
    while let Some(row) = rows.next()? {
        visit(row.get(0)?, decode(row, 1)?);
    }
    Ok(())
}

/// Those of `jobs` that a backup has, and that had not ended.
pub(super) fn unfinished(backup: &Connection, jobs: &BTreeSet<JobId>) -> Result<Vec<(JobId, JobRecord)>> {
    let mut select = backup.prepare("SELECT record FROM live_jobs WHERE id = ?")?;
    let long_parts = Parts::read(backup)?;
    let mut found = Vec::new();
    for &id in jobs {
        let job: Option<JobRecord> = select.query_row([id], |row| decode(row, 0)).optional()?;
        if let Some(mut job) = job
            && job.ended.is_none()
        {
            long_parts.fill(id, &mut job)?;
            parts::fill_terms(backup, id, &mut job)?;
            found.push((id, job));
        }
    }
    Ok(found)
}

/// Enters a backup's job in a later queue, to wait. False if the queue has all of its tasks in other records.
pub(super) fn put_back(writes: &mut Writes, id: JobId, mut job: JobRecord) -> Result<bool> {
    job.forget_attempt();
    if job.array.is_some() && job.task.is_none() {
        let mut set_apart = Vec::new();
        let long_parts = Parts::read(writes.connection)?;
        let mut outcome = Ok(());
        each_job(writes.connection, |other_id, mut other| {
            if other.array == job.array && outcome.is_ok() {
                outcome = long_parts.fill(other_id, &mut other);
                if let Some(task) = other.task {
                    set_apart.push((task, task));
                }
                set_apart.extend(other.folded_tasks);
            }
        })?;
        outcome?;
        let left = TaskSet::from_runs(job.folded_tasks).without(&TaskSet::from_runs(set_apart));
        job.folded_tasks = left.runs().to_vec();
        if left.is_empty() {
            return Ok(false);
        }
    }
    writes.put(&JOBS, &[number(id), ValueRef::Blob(&encode(&job)?)])?;
    Ok(true)
}
