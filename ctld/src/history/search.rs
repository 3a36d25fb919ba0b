//! Finding jobs that have ended, the latest first.
//!
//! A search for part of a name must look at every job. `history_names` has what is searched for, in the order of the
//! jobs' ends and in a tenth of the bytes of their records, so only the records that are found are read.

use conf::Config;
use proto::accounting::JobRecord;
use proto::{JobId, JobState, Refusal, Time};
use rusqlite::{Connection, Result, named_params};

use super::context::{Context, unreadable};
use super::stored::{Sealed, StoredJob};
use super::tables::{self, KEY_COLUMNS, Key, PURGE_BATCH};

/// An attempt's place in the order: its end, id, submission and number.
pub type Place = (Time, JobId, Time, u32);

/// What is unset lets every job pass.
#[derive(Default)]
pub struct Search<'a> {
    /// A job's own id, or that of its array or first component.
    pub job: Option<JobId>,
    /// Of one component, from `job`, which is then the first.
    pub offset: Option<u32>,
    pub task: Option<u32>,
    /// Part of the name, in any letter case.
    pub name: Option<&'a str>,
    pub user: Option<&'a str>,
    pub ended_since: Option<Time>,
    /// Only what lies before this place.
    pub before: Option<Place>,
}

pub fn place_of(job: &JobRecord) -> Place {
    (tables::ended(job), job.id, job.submit, job.attempt)
}

/// A step of the migrations, which enters the jobs that the history has already.
pub(super) fn add_table(connection: &Connection) -> Result<()> {
    connection.execute_batch(
        "CREATE TABLE history_names (
             ended INTEGER NOT NULL, id INTEGER NOT NULL, submitted INTEGER NOT NULL, attempt INTEGER NOT NULL,
             family INTEGER NOT NULL, task INTEGER NOT NULL, uid INTEGER NOT NULL, user TEXT NOT NULL,
             account TEXT NOT NULL, name TEXT NOT NULL, PRIMARY KEY (ended, id, submitted, attempt)) WITHOUT ROWID;",
    )?;
    if !connection.table_exists(None, "history_jobs")? {
        return Ok(());
    }
    let mut select = connection.prepare("SELECT record FROM history_jobs")?;
    for job in select.query_map([], StoredJob::decode)? {
        match job {
            Ok(job) => tables::put_name(connection, &job)?,
            // A damaged record harms only its own job.
            Err(rusqlite::Error::FromSqlConversionFailure(.., cause)) => {
                tracing::warn!("the web page will not find one of the history's jobs: {cause}");
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// A name goes with its job. This deletes those that a corrected end or a restore has left behind.
pub(super) fn purge(connection: &Connection, config: &Config, now: Time) -> Result<()> {
    let Some(days) = config.extras.history.purge_jobs_after_days else { return Ok(()) };
    let mut delete = connection.prepare_cached(
        "DELETE FROM history_names WHERE (ended, id, submitted, attempt) IN
             (SELECT ended, id, submitted, attempt FROM history_names WHERE ended < ? LIMIT ?)",
    )?;
    delete.execute((now - Time::from(days) * 86_400, PURGE_BATCH)).map(drop)
}

/// At most `most` attempts that sacct would show the caller. Those that did not complete come with their steps.
pub fn find(context: &Context, search: &Search, most: usize) -> Result<Vec<JobRecord>, Refusal> {
    context.reader.read(|connection| scan(context, connection, search, most)).map_err(unreadable)
}

fn scan(context: &Context, connection: &Connection, search: &Search, most: usize) -> Result<Vec<JobRecord>> {
    let viewer = context.restricted_to(context.snapshot.config.accounting.private_data.jobs);
    let sees_only_own = viewer.is_some_and(|viewer| !context.snapshot.policy.ledger.is_coordinator(viewer));
    let (ended, id, submitted, attempt) = search.before.unwrap_or((Time::MAX, 0, 0, 0));
    let mut select = connection.prepare_cached(&format!(
        "SELECT {KEY_COLUMNS}, ended, uid, account FROM history_names
         WHERE (ended, id, submitted, attempt) < (:ended, :id, :submitted, :attempt) AND ended >= :since
             AND (:uid IS NULL OR uid = :uid) AND (:user IS NULL OR user = :user)
             AND (:job IS NULL OR id = :job OR family = :job) AND (:task IS NULL OR task = :task)
             AND (:offset IS NULL OR (family = :job AND id = :job + :offset))
             AND (:name IS NULL OR instr(name, :name))
         ORDER BY ended DESC, id DESC, submitted DESC, attempt DESC"
    ))?;
    let mut rows = select.query(named_params! {
        ":ended": ended,
        ":id": id,
        ":submitted": submitted,
        ":attempt": attempt,
        ":since": search.ended_since.unwrap_or(Time::MIN),
        ":uid": sees_only_own.then_some(context.caller.uid),
        ":user": search.user,
        ":job": search.job,
        ":offset": search.offset,
        ":task": search.task,
        ":name": search.name.map(str::to_lowercase),
    })?;
    let mut found = Vec::new();
    while found.len() < most
        && let Some(row) = rows.next()?
    {
        if !context.may_see_job(row.get(6)?, row.get_ref(7)?.as_str()?) {
            continue;
        }
        // The record has the last word, since these rows have no checksum and an attempt's end may be corrected.
        if let Some(job) = Key::read(row)?.job(connection)?
            && tables::ended(&job) == row.get::<_, Time>(5)?
            && context.may_see_job(job.uid, &job.account)
        {
            found.push(with_steps_if_unsuccessful(connection, job)?);
        }
    }
    Ok(found)
}

/// The caller's own, at a cost that does not grow with the history.
pub fn latest_own(context: &Context, most: usize) -> Result<Vec<JobRecord>, Refusal> {
    let read = |connection: &Connection| {
        let mut select = connection.prepare_cached(
            "SELECT record FROM history_jobs INDEXED BY history_by_user WHERE uid = ?
             ORDER BY ended DESC, family DESC, task DESC, id DESC, submitted DESC, attempt DESC LIMIT ?",
        )?;
        let jobs = select.query_map((context.caller.uid, most), StoredJob::decode)?;
        jobs.map(|job| with_steps_if_unsuccessful(connection, job?)).collect()
    };
    context.reader.read(read).map_err(unreadable)
}

/// The steps help to tell the cause of the end.
fn with_steps_if_unsuccessful(connection: &Connection, mut job: JobRecord) -> Result<JobRecord> {
    if job.state != JobState::Completed {
        job.steps = Key::of_record(&job).steps(connection)?;
    }
    Ok(job)
}

#[cfg(test)]
mod tests {
    use super::*;

    const DAY: Time = 86_400;

    fn names(connection: &Connection) -> Vec<String> {
        let mut select = connection.prepare("SELECT name FROM history_names").unwrap();
        select.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    }

    #[test]
    fn an_older_history_is_entered_but_for_its_damage_and_a_purge_leaves_no_name() {
        let mut connection = Connection::open_in_memory().unwrap();
        let connection = connection.transaction().unwrap();
        tables::migrate(&connection).unwrap();
        for (id, name) in [(1, "Old"), (2, "damaged"), (3, "New")] {
            let job = JobRecord { id, name: name.into(), end: Some(Time::from(id) * DAY), ..JobRecord::default() };
            let mut record = StoredJob::encode(&job).unwrap();
            record[8] ^= u8::from(name == "damaged");
            let sql = "INSERT INTO history_jobs VALUES (?1, 0, ?1, 0, 0, 0, ?2, ?3)";
            connection.execute(sql, (id, job.end, record)).unwrap();
        }
        crate::history::add_tables(&connection).unwrap();
        assert_eq!(names(&connection), ["old", "new"]);

        let files = [("slurm.conf", "NodeName=n1"), ("trestle.toml", "history.purge_jobs_after_days = 1")];
        purge(&connection, &Config::from_texts(&files).unwrap(), 3 * DAY).unwrap();
        assert_eq!(names(&connection), ["new"]);
        tables::delete_job(&connection, Key { family: 3, task: 0, id: 3, submitted: 0, attempt: 0 }).unwrap();
        assert_eq!(names(&connection), [""; 0]);
    }
}
