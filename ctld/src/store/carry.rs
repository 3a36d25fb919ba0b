//! What a restore takes from the state that it replaces: all that has happened, as against what administrators have set up.

use std::collections::BTreeSet;
use std::path::Path;

use proto::JobId;
use rusqlite::{Connection, Result};

use super::inspect::{history_tables, is_sound};
use super::write::Kind;
use super::{salvage, saved, schema};
use crate::database::tables::{Writes, parameters, values};
use crate::database::{StoreError, explain};

/// A row of these never changes, so those of the backup that have since been purged or damaged can stay.
const MERGED: [&str; 5] = ["history_array_texts", "history_jobs", "history_names", "history_steps", "history_plots"];
/// The kinds of the ledger's rows that sacctmgr sets up. `KIND-use/ID` is what `KIND/ID` has used.
const SET_UP: [&str; 4] = ["account", "user", "association", "qos"];

/// The whole queue is taken, so arrays, components and dependencies fit as they did. Only the jobs that `former` has
/// `lost` to damage come from the backup; those that cannot are given back.
pub(super) fn queue(former: &Connection, mut lost: BTreeSet<JobId>, writes: &mut Writes) -> Result<BTreeSet<JobId>> {
    let state = writes.connection;
    let from_backup = salvage::unfinished(state, &lost)?;
    for table in ["live_jobs", "placements", "payloads", "blobs"] {
        replace(former, state, table, "true")?;
    }
    let of_jobs = [Kind::Array, Kind::Part, Kind::Terms, Kind::Step];
    for kind in of_jobs.into_iter().chain([Kind::Service, Kind::Crontab, Kind::Trigger, Kind::Owed, Kind::Gap]) {
        replace(former, state, "records", &format!("kind = '{}'", kind.word()))?;
    }
    // Jobs run on these. An old record would make a node seem to have rebooted, or put a drained one to work.
    copy(former, state, "records", &format!("kind = '{}'", Kind::Node.word()))?;
    writes.sum_again()?;
    for (id, job) in from_backup {
        if salvage::put_back(writes, id, job)? {
            lost.remove(&id);
        }
    }
    ledger(former, writes)?;
    Ok(lost)
}

/// Takes usage, and all that is not set up: the ids given out, who users are, and whose tokens are revoked.
fn ledger(former: &Connection, writes: &mut Writes) -> Result<()> {
    let newer = saved::ledger(former)?;
    let backed_up = saved::ledger(writes.connection)?;
    for (key, record) in &newer {
        let (kind, id) = key.split_once('/').unwrap_or((key, ""));
        if !SET_UP.contains(&kind.trim_end_matches("-use")) {
            Kind::Ledger.put(writes, key, record)?;
        } else if SET_UP.contains(&kind) && backed_up.contains_key(key) {
            let key = format!("{kind}-use/{id}");
            match newer.get(&key) {
                Some(used) => Kind::Ledger.put(writes, &key, used)?,
                None => Kind::Ledger.remove(writes, &key)?,
            }
        }
    }
    Ok(())
}

/// Takes what can be read, and names what cannot. `path` is the former state's.
pub(super) fn history(former: &Connection, path: &Path, state: &Connection) -> Result<Vec<String>, StoreError> {
    let mut faults = Vec::new();
    for table in history_tables(state)? {
        let mut outcome = schema::check(former, path, &format!("integrity_check({table})"));
        if MERGED.contains(&table.as_str()) {
            outcome = match copy(former, state, &table, "true") {
                Ok(0) => outcome,
                Ok(count) => Err(StoreError::Damaged { path: path.into(), cause: format!("{count} bad checksums") }),
                Err(error) => Err(error.into()),
            };
        } else if outcome.is_ok() {
            replace(former, state, &table, "true")?;
        }
        match outcome.map_err(|error| explain(path, error)) {
            Err(StoreError::Damaged { cause, .. }) => {
                faults.push(format!("{table} of the former state could not be taken whole: {cause}"));
            }
            outcome => outcome?,
        }
    }
    Ok(faults)
}

fn replace(from: &Connection, to: &Connection, table: &str, condition: &str) -> Result<()> {
    to.execute(&format!("DELETE FROM {table} WHERE {condition}"), [])?;
    copy(from, to, table, condition).map(drop)
}

/// Gives the number of damaged records that were left out.
fn copy(from: &Connection, to: &Connection, table: &str, condition: &str) -> Result<usize> {
    let mut select = from.prepare(&format!("SELECT * FROM {table} WHERE {condition}"))?;
    let places = vec!["?"; select.column_count()].join(", ");
    let mut insert = to.prepare(&format!("INSERT OR REPLACE INTO {table} VALUES ({places})"))?;
    let sealed = if MERGED.contains(&table) { select.column_index("record").ok() } else { None };
    let mut rows = select.query([])?;
    let mut left_out = 0;
    while let Some(row) = rows.next()? {
        if sealed.is_none_or(|column| is_sound(row, column)) {
            insert.execute(parameters(&values(row)?))?;
        } else {
            left_out += 1;
        }
    }
    Ok(left_out)
}
