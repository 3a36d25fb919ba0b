//! Stretches of the cluster's life that a state knows nothing of, after lost commits or a restore.

use proto::JobId;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Result};

use super::record::{Doubt, GapRecord, JobRecord};
use super::saved;
use super::write::Kind;
use crate::database::encoding::{decode, encode};
use crate::database::tables::{Head, JOBS, Moment, Writes, number};

/// Notes that what happened between `last_known` and the epoch that is being begun is unknown.
pub(super) fn note(writes: &mut Writes, last_known: Moment) -> Result<()> {
    let gap = GapRecord { epoch: last_known.epoch, commits: last_known.commits, until_epoch: writes.head.moment.epoch };
    Kind::Gap.put(writes, &gap.until_epoch.to_string(), &encode(&gap)?)
}

/// Whether `state` has passed through the moment of `earlier`, and so knows what became of its jobs.
pub(super) fn descends_from(state: &Connection, earlier: &Head) -> Result<bool> {
    let head = Head::read(state)?;
    let gaps = saved::records::<GapRecord>(state, Kind::Gap)?;
    let hides_earlier = |gap: &GapRecord| {
        Moment { epoch: gap.epoch, commits: gap.commits } < earlier.moment && earlier.moment.epoch < gap.until_epoch
    };
    Ok(head.secret == earlier.secret && earlier.moment <= head.moment && !gaps.iter().any(hides_earlier))
}

/// Holds the jobs that wait, and marks those that run as unconfirmed. Gives the number of jobs held.
pub(super) fn hold_jobs(writes: &mut Writes) -> Result<usize> {
    let connection = writes.connection;
    let mut select = connection.prepare("SELECT id FROM live_jobs")?;
    let ids: Vec<JobId> = select.query_map([], |row| row.get(0))?.collect::<Result<_>>()?;
    let mut select = connection.prepare("SELECT record FROM live_jobs WHERE id = ?")?;
    let mut held = 0;
    for id in ids {
        let mut job: JobRecord = select.query_row([id], |row| decode(row, 0))?;
        let Some(doubt) = job.doubt() else { continue };
        if doubt == Doubt::Held {
            held += 1;
        }
        writes.put(&JOBS, &[number(id), ValueRef::Blob(&encode(&job)?)])?;
    }
    Ok(held)
}
