//! What `sacctmgr modify job` has changed.
//!
//! A job's own record is written once, and perhaps only later, so these lie beside it and are applied as it is read.

use itertools::Itertools;
use proto::accounting::{Action, AmendJobs, Amendment, Changed, JobQuery, JobRecord, Row, Transaction};
use proto::{Caller, JobKey, Refusal, Time};
use rusqlite::{Connection, OptionalExtension, Result};
use trestle_core::{JobAmendment, Snapshot};

use super::context::Context;
use super::jobs;
use super::stored::Sealed;
use crate::database::{Reader, Stores};

/// These keep the commit of one request short.
const MOST_JOBS: usize = 10_000;
const MOST_BYTES: usize = 16 << 20;
const LONGEST_TEXT: usize = 64 << 10;
const LONGEST_WCKEY: usize = 1024;

/// How much of a text, and how many jobs, a transaction quotes. Transactions are kept for ever.
const QUOTED_CHARACTERS: usize = 100;
const QUOTED_JOBS: usize = 64;

mirror!(StoredAmendment of Amendment {
    "a" comment: Option<String>,
    "b" admin_comment: Option<String>,
    "c" system_comment: Option<String>,
    "d" extra: Option<String>,
    "e" wckey: Option<String>,
    "f" derived_exit: Option<(u8, u8)>,
});

pub(super) fn add_table(connection: &Connection) -> Result<()> {
    connection.execute_batch(
        "CREATE TABLE history_amendments (
             job INTEGER NOT NULL, submitted INTEGER NOT NULL, attempt INTEGER NOT NULL, record BLOB NOT NULL,
             PRIMARY KEY (job, submitted, attempt)) WITHOUT ROWID;",
    )
}

fn stored(connection: &Connection, key: JobKey, submitted: Time) -> Result<Option<Amendment>> {
    let sql = "SELECT record FROM history_amendments WHERE job = ? AND submitted = ? AND attempt = ?";
    connection.prepare_cached(sql)?.query_row((key.job, submitted, key.attempt), StoredAmendment::decode).optional()
}

pub(super) fn record(connection: &Connection, attempts: &[(JobKey, Time)], amendment: &Amendment) -> Result<()> {
    for &(key, submitted) in attempts {
        let earlier = match stored(connection, key, submitted) {
            // Otherwise the commit could not be made.
            Err(rusqlite::Error::FromSqlConversionFailure(.., cause)) => {
                tracing::error!("the earlier amendment of job {} is dropped: {cause}", key.job);
                None
            }
            earlier => earlier?,
        };
        let record = StoredAmendment::encode(&amendment.clone().after(earlier.unwrap_or_default()))?;
        let mut insert = connection.prepare_cached("INSERT OR REPLACE INTO history_amendments VALUES (?, ?, ?, ?)")?;
        insert.execute((key.job, submitted, key.attempt, record))?;
    }
    Ok(())
}

pub(super) fn exist(connection: &Connection) -> Result<bool> {
    connection.prepare_cached("SELECT 1 FROM history_amendments LIMIT 1")?.exists([])
}

pub(super) fn apply(connection: &Connection, mut job: JobRecord) -> Result<JobRecord> {
    if let Some(amendment) = stored(connection, JobKey { job: job.id, attempt: job.attempt }, job.submit)? {
        amendment.apply(&mut job);
    }
    Ok(job)
}

/// Finds the jobs, and refuses all of the request unless the caller may make all of it. Blocks.
pub fn check_amendment(
    snapshot: &Snapshot,
    reader: &Reader,
    caller: &Caller,
    request: AmendJobs,
    now: Time,
) -> Result<JobAmendment, Refusal> {
    let context = &Context::new(snapshot, reader, caller, now);
    let AmendJobs { jobs: mut query, amendment, .. } = request;
    if !context.is_operator && (amendment.admin_comment.is_some() || amendment.system_comment.is_some()) {
        return Err(Refusal::access_denied().note("only an operator may set AdminComment or SystemComment"));
    }
    for (key, text) in amendment.texts() {
        let most = if key == "WCKey" { LONGEST_WCKEY } else { LONGEST_TEXT };
        if text.len() > most {
            return Err(Refusal::new(format!("Invalid value for {key}")).note(format!("it has at most {most} bytes")));
        }
    }
    if !context.is_operator && query.jobs.is_empty() && query.uids.is_empty() {
        query.uids.push(caller.uid);
    }
    let bytes: usize = amendment.texts().map(|(_, text)| text.len()).sum();
    let found = find(context, query, MOST_JOBS.min(MOST_BYTES / bytes.max(1)))?;
    for job in &found {
        if !context.is_operator && job.uid != caller.uid {
            return Err(Refusal::access_denied().note(format!("job {} belongs to another user", job.id)));
        }
        if amendment.wckey.is_some() {
            snapshot.policy.ledger.settle_wckey(job.uid, &job.user, amendment.wckey.as_deref())?;
        }
    }
    let line = |job: &JobRecord| {
        let id = Row { job, step: None, cluster: "", now }.id();
        format!("  {id} submitted at {}", conf::time::format_in(job.submit, &snapshot.config.time_zone))
    };
    let heading = found.first().map(|_| " Modified jobs...".to_owned());
    Ok(JobAmendment {
        attempts: found.iter().map(|job| (JobKey { job: job.id, attempt: job.attempt }, job.submit)).collect(),
        transaction: transaction(context, &found, &amendment),
        report: Changed { lines: heading.into_iter().chain(found.iter().map(line)).collect(), ..Changed::default() },
        amendment,
    })
}

/// Unlike sacct, it takes only the jobs that lie wholly within the period.
fn find(context: &Context, mut query: JobQuery, most: usize) -> Result<Vec<JobRecord>, Refusal> {
    query.steps = false;
    let mut found = Vec::new();
    loop {
        let page = jobs::list(context, &query)?;
        let lies_within = |job: &JobRecord| {
            query.start.is_none_or(|start| job.start.unwrap_or(job.submit) >= start)
                && query.end.is_none_or(|end| job.end.is_some_and(|ended| ended <= end))
        };
        found.extend(page.jobs.into_iter().filter(lies_within));
        if found.len() > most {
            return Err(Refusal::new("Too many jobs to modify")
                .note(format!("one command may change {most}; narrow it with StartTime and EndTime")));
        }
        let Some(next) = page.next else { return Ok(found) };
        query.from = next;
    }
}

fn transaction(context: &Context, jobs: &[JobRecord], amendment: &Amendment) -> Transaction {
    let mut target = jobs.iter().take(QUOTED_JOBS).map(|job| format!("id_job={}", job.id)).join(" || ");
    if jobs.len() > QUOTED_JOBS {
        target += &format!(" and {} more", jobs.len() - QUOTED_JOBS);
    }
    let texts = amendment.texts().map(|(key, text)| format!("{key}={text:.QUOTED_CHARACTERS$}"));
    let exit = amendment.derived_exit.map(|exit| format!("DerivedExitCode={}:{}", exit.code, exit.signal));
    Transaction {
        actor: context.snapshot.policy.ledger.name_of(context.caller).to_owned(),
        action: Action::ModifyJob,
        target,
        info: texts.chain(exit).join(", "),
        accounts: jobs.iter().map(|job| job.account.clone()).filter(|name| !name.is_empty()).sorted().dedup().collect(),
        users: jobs.iter().map(|job| job.user.clone()).sorted().dedup().collect(),
        ..Transaction::default()
    }
}
