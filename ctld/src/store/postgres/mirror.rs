//! Committing to PostgreSQL and to the cache together.

use std::sync::Arc;
use std::time::Duration;

use rusqlite::Transaction;

use super::cache;
use super::lease::{Lease, LeaseState};
use super::libpq::{self, Session};
use super::rows::{Entry, Tables, columns};
use super::server::Position;
use crate::database::StoreError;

/// A commit is also given up as soon as the lease is lost.
pub(super) const COMMIT_TIMEOUT: Duration = Duration::from_secs(60);
/// For how many commits a deletion is remembered. A cache that is further behind is rebuilt.
const DELETIONS_KEPT: i64 = 100_000;
const PRUNE_EVERY: i64 = 1000;

/// The serving controller's way to PostgreSQL.
pub struct Mirror {
    pub(super) session: Session,
    pub(super) tables: Tables,
    pub(super) position: Position,
    pub(super) lease: Lease,
}

impl Mirror {
    pub fn lease(&self) -> Arc<LeaseState> {
        Arc::clone(&self.lease.state)
    }

    pub fn check_lease(&self) -> Result<(), StoreError> {
        if self.lease.state.is_held() { Ok(()) } else { Err(StoreError::Deposed("the lease is lost".into())) }
    }

    /// Commits what `transaction` has written, first in PostgreSQL and then in the cache.
    pub fn commit(&mut self, transaction: Transaction) -> Result<(), StoreError> {
        let entries = self.tables.take_changes(&transaction)?;
        let next = Position { sequence: self.position.sequence + 1, ..self.position };
        cache::note_position(&transaction, next)?;
        // From here on a failure leaves the outcome unknown, and only a new term can find it out.
        if let Err(error) = self.send(&entries).and_then(|()| Ok(transaction.commit()?)) {
            self.lease.state.lose();
            return Err(StoreError::Deposed(error.to_string()));
        }
        self.position = next;
        self.check_lease()
    }

    fn send(&mut self, entries: &[Entry]) -> Result<(), StoreError> {
        let epoch = self.position.epoch.to_be_bytes();
        let sequence = self.position.sequence.to_be_bytes();
        let [keys, values] = columns(entries);
        let is_held = || self.lease.state.is_held();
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
        let pruned = head.number(0);
        let old = self.position.sequence - DELETIONS_KEPT;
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
