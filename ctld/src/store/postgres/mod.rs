//! PostgreSQL as the authority on the state.
//!
//! It holds the rows of the SQLite tables, each with the number of the commit that last wrote it. Every controller has
//! those tables in a local cache, so all SQL that knows about jobs is written once. A commit is made in the cache, then
//! in PostgreSQL under the controller's epoch, and only then completed in the cache.

mod cache;
mod candidate;
mod import;
mod lease;
mod libpq;
mod rows;

use std::sync::Arc;
use std::time::Duration;

use conf::Config;
use rusqlite::Transaction;

pub(super) use cache::forget_position;
pub use candidate::{Attempt, Candidate};
pub(super) use import::Import;
use lease::Lease;
pub use lease::Tenure;
use libpq::Session;
use rows::{Entry, Tables};

use super::{StoreError, schema};

/// A commit is also given up as soon as the lease is lost.
const COMMIT_PATIENCE: Duration = Duration::from_secs(60);
/// For how many commits a deletion is remembered. A cache that is further behind is rebuilt.
const DELETIONS_KEPT: i64 = 100_000;
const PRUNE_EVERY: i64 = 1000;

/// A moment in the state's history.
#[derive(Clone, Copy, PartialEq)]
struct Position {
    epoch: i64,
    sequence: i64,
}

#[derive(Clone)]
struct Server {
    /// A libpq connection string.
    target: String,
    cluster: String,
}

impl Server {
    fn of(config: &Config) -> Option<Self> {
        Some(Self { target: config.extras.state.postgresql.clone()?, cluster: config.client.cluster_name.clone() })
    }

    /// `epoch` is zero for a session that does not hold the lease.
    fn connect(&self, epoch: i64, patience: Duration) -> Result<Session, StoreError> {
        let mut session = Session::connect(&self.target, patience)?;
        session.run(
            "SELECT set_config(name, value, false) FROM (VALUES
                 ('application_name', $1::text), ('client_min_messages', 'error'), ('lock_timeout', '1s'),
                 ('default_transaction_isolation', 'read committed'), ('idle_in_transaction_session_timeout', '60s'),
                 ('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'))
             ) AS settings (name, value)",
            &[session_name(epoch).as_bytes()],
        )?;
        Ok(session)
    }

    fn check_cluster(&self, cluster: &[u8]) -> Result<(), StoreError> {
        if cluster == self.cluster.as_bytes() {
            return Ok(());
        }
        Err(StoreError::Unusable(format!(
            "PostgreSQL holds the state of cluster {}, not {}; give each cluster a database of its own",
            cluster.escape_ascii(),
            self.cluster
        )))
    }
}

fn session_name(epoch: impl std::fmt::Display) -> String {
    format!("slurmctld, epoch {epoch}")
}

fn has_state(session: &mut Session) -> Result<bool, StoreError> {
    Ok(session.run("SELECT to_regclass('trestle_head') IS NOT NULL", &[])?.first().is_some_and(|row| row.flag(0)))
}

/// The format of the state in PostgreSQL, if this build knows it.
fn format_of(session: &mut Session) -> Result<u32, StoreError> {
    let found = session.run("SELECT format FROM trestle_head", &[])?.first().ok_or_else(no_head)?.number(0);
    match u32::try_from(found) {
        Ok(format @ 1..=schema::FORMAT) => Ok(format),
        _ => Err(other_format(found)),
    }
}

fn other_format(found: i64) -> StoreError {
    StoreError::Unusable(format!(
        "the state in PostgreSQL has format {found}, and this build's is {}; run a newer Trestle",
        schema::FORMAT
    ))
}

fn no_head() -> StoreError {
    StoreError::Unusable("trestle_head in PostgreSQL is empty".into())
}

/// The keys and the rows, as two parameters.
fn columns(entries: &[Entry]) -> [Vec<u8>; 2] {
    [libpq::array(entries.iter().map(|entry| &entry.0[..])), libpq::array(entries.iter().map(|entry| &entry.1[..]))]
}

/// The serving controller's way to PostgreSQL.
pub(super) struct Mirror {
    session: Session,
    tables: Tables,
    position: Position,
    lease: Lease,
}

impl Mirror {
    pub fn tenure(&self) -> Arc<Tenure> {
        Arc::clone(&self.lease.tenure)
    }

    pub fn check_lease(&self) -> Result<(), StoreError> {
        if self.lease.tenure.is_held() { Ok(()) } else { Err(StoreError::Deposed("the lease is lost".into())) }
    }

    /// Commits what `transaction` has written, first in PostgreSQL and then in the cache.
    pub fn commit(&mut self, transaction: Transaction) -> Result<(), StoreError> {
        let entries = self.tables.take_changes(&transaction)?;
        let next = Position { sequence: self.position.sequence + 1, ..self.position };
        cache::note_position(&transaction, next)?;
        // From here on a failure leaves the outcome unknown, and only a new term can find it out.
        if let Err(error) = self.send(&entries).and_then(|()| Ok(transaction.commit()?)) {
            self.lease.tenure.lose();
            return Err(StoreError::Deposed(error.to_string()));
        }
        self.position = next;
        self.check_lease()
    }

    fn send(&mut self, entries: &[Entry]) -> Result<(), StoreError> {
        let (epoch, sequence) = (self.position.epoch.to_be_bytes(), self.position.sequence.to_be_bytes());
        let [keys, values] = columns(entries);
        let is_held = || self.lease.tenure.is_held();
        let head = self.session.run_while(
            "WITH head AS (
                 UPDATE trestle_head SET sequence = sequence + 1 WHERE epoch = $1::bigint AND sequence = $2::bigint
                 RETURNING sequence, pruned),
             written AS (
                 INSERT INTO trestle_rows SELECT entries.*, sequence FROM unnest($3::bytea[], $4::bytea[]) entries, head
                 ON CONFLICT (key) DO UPDATE SET value = excluded.value, sequence = excluded.sequence)
             SELECT pruned FROM head",
            &[&epoch, &sequence, &keys, &values],
            &is_held,
        )?;
        let head = head.first().ok_or_else(|| libpq::failed("it has moved on to another epoch or commit"))?;
        let (pruned, old) = (head.number(0), self.position.sequence - DELETIONS_KEPT);
        if old >= pruned + PRUNE_EVERY {
            let sql = format!(
                "WITH head AS (UPDATE trestle_head SET pruned = {old} WHERE epoch = $1::bigint RETURNING 1)
                 DELETE FROM trestle_rows USING head WHERE sequence > {pruned} AND sequence <= {old} AND length(value) = 0"
            );
            self.session.run_while(&sql, &[&epoch], &is_held)?;
        }
        Ok(())
    }
}
