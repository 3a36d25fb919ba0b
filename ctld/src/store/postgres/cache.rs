//! A controller's own copy of the state, which follows PostgreSQL or is committed to together with it.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use rusqlite::{Connection, OptionalExtension, Transaction};

use super::lease::{Lease, LeaseState};
use super::libpq::{self, Session};
use super::rows::{Entry, Tables, columns};
use super::server::{Position, Server, no_head, other_format};
use crate::database::{StoreError, explain, files, tables};
use crate::store::{inspect, schema};

pub(super) struct Cache {
    pub connection: Connection,
    pub tables: Tables,
    format: u32,
}

impl Cache {
    /// A damaged file, or one of another format, is thrown away.
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        let opened = Self::open_as(path, schema::FORMAT).and_then(|cache| cache.checked(path));
        match opened.map_err(|error| explain(path, error)) {
            Err(StoreError::Damaged { cause, .. }) => {
                tracing::warn!("{} is rebuilt from PostgreSQL: {cause}", path.display());
                files::remove(path);
                Self::open_as(path, schema::FORMAT)
            }
            opened => opened,
        }
    }

    fn checked(self, path: &Path) -> Result<Self, StoreError> {
        schema::check(&self.connection, path, "quick_check")?;
        tables::verify(&self.connection)?;
        match inspect::damaged_items(&self.connection)?.into_iter().next() {
            Some(cause) => Err(StoreError::Damaged { path: path.into(), cause }),
            None => Ok(self),
        }
    }

    /// With the tables of `format`, to follow a database that has it.
    pub fn open_as(path: &Path, format: u32) -> Result<Self, StoreError> {
        files::create_private(path)?;
        let mut connection = files::connect(path)?;
        connection.pragma_update(None, "journal_mode", "WAL")?;
        // A power cut may lose the last commits, each together with its position, and they are then read again.
        connection.pragma_update(None, "synchronous", "NORMAL")?;
        connection.set_prepared_statement_cache_capacity(96);
        let found = schema::stored_format(&connection)?;
        if found != 0 && found != format {
            return Err(StoreError::Damaged { path: path.into(), cause: format!("it has format {found}") });
        }
        let transaction = connection.transaction()?;
        schema::migrate(&transaction, found, format)?;
        transaction
            .execute_batch("CREATE TABLE IF NOT EXISTS cache_position (id INTEGER PRIMARY KEY, epoch, sequence)")?;
        transaction.commit()?;
        Ok(Self { tables: Tables::of(&connection)?, connection, format })
    }

    /// Brings the copy up to one moment of the database, and says which.
    pub fn follow(&mut self, server: &Server, session: &mut Session) -> Result<Position, StoreError> {
        let read = |row: &rusqlite::Row| Ok(Position { epoch: row.get(0)?, sequence: row.get(1)? });
        let own = self.connection.query_row("SELECT epoch, sequence FROM cache_position", [], read).optional()?;
        let Position { epoch, sequence } = own.unwrap_or(Position { epoch: -1, sequence: 0 });
        session.run("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", &[])?;
        // A position is on the database's own line of history only if that epoch got as far. After a restore, or the
        // promotion of a replica that lagged, it may not have. And deletions are remembered only back to `pruned`.
        let head = session.run(
            "SELECT epoch, sequence, format, cluster, $2::bigint >= pruned AND $2 <=
                    CASE WHEN epoch = $1::bigint THEN sequence
                         ELSE (SELECT last_sequence FROM trestle_terms WHERE epoch = $1) END
             FROM trestle_head",
            &[&epoch.to_be_bytes(), &sequence.to_be_bytes()],
        )?;
        let head = head.first().ok_or_else(no_head)?;
        server.check_cluster(head.bytes(3))?;
        if head.number(2) != i64::from(self.format) {
            return Err(other_format(head.number(2)));
        }
        let position = Position { epoch: head.number(0), sequence: head.number(1) };
        let is_trusted = head.flag(4);
        if own != Some(position) || !is_trusted {
            let transaction = self.connection.transaction()?;
            if !is_trusted {
                tracing::info!("the whole state is read from PostgreSQL");
                self.tables.clear(&transaction)?;
            }
            let since = if is_trusted { sequence } else { -1 };
            let changes =
                format!("DECLARE changes CURSOR FOR SELECT key, value FROM trestle_rows WHERE sequence > {since}");
            session.run(&changes, &[])?;
            while let rows @ [_, ..] = &session.run("FETCH 500 FROM changes", &[])?[..] {
                for row in rows {
                    self.tables.apply(&transaction, row.bytes(0), row.bytes(1))?;
                }
            }
            note_position(&transaction, position)?;
            transaction.commit()?;
        }
        session.run("COMMIT", &[])?;
        Ok(position)
    }
}

fn note_position(connection: &Connection, position: Position) -> rusqlite::Result<()> {
    let mut insert = connection.prepare_cached("INSERT OR REPLACE INTO cache_position VALUES (0, ?, ?)")?;
    insert.execute([position.epoch, position.sequence]).map(drop)
}

/// Makes a plain state of a cache, or of a backup of one.
pub fn forget_position(connection: &Connection) -> rusqlite::Result<()> {
    connection.execute_batch("DROP TABLE IF EXISTS cache_position")
}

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
        note_position(&transaction, next)?;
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
