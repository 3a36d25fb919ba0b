//! Writing a whole state into PostgreSQL, in one transaction.

use std::path::{Path, PathBuf};
use std::time::Duration;

use conf::Config;
use rusqlite::Connection;

use super::cache::{Cache, forget_position};
use super::libpq::Session;
use super::rows::{Entry, Tables, columns};
use super::server::{Server, format_of, has_state};
use crate::database::{StoreError, files};
use crate::store::schema;

const TIMEOUT: Duration = Duration::from_secs(3600);
const BATCH_BYTES: usize = 4 << 20;

const TABLES: [&str; 5] = [
    "CREATE TABLE trestle_head (cluster text NOT NULL, format bigint NOT NULL, epoch bigint NOT NULL,
         former_epoch bigint NOT NULL, sequence bigint NOT NULL, pruned bigint NOT NULL)",
    "CREATE TABLE trestle_lease (epoch bigint NOT NULL, holder bigint, expires timestamptz NOT NULL,
         primary_waits_until timestamptz NOT NULL, shutdowns bigint NOT NULL)",
    "CREATE TABLE trestle_terms (epoch bigint PRIMARY KEY, last_sequence bigint NOT NULL)",
    "CREATE TABLE trestle_rows (key bytea PRIMARY KEY, value bytea NOT NULL, sequence bigint NOT NULL)",
    "CREATE INDEX trestle_rows_by_sequence ON trestle_rows (sequence)",
];

pub struct Import {
    server: Server,
    session: Session,
    replaces: bool,
    /// A copy of the state that is being replaced, or why that cannot be read.
    pub former: Option<Result<PathBuf, StoreError>>,
}

impl Import {
    /// Nothing unless trestle.toml names PostgreSQL. A state that is there already is copied to `aside`.
    pub fn begin(config: &Config, replace: bool, aside: &Path) -> Result<Option<Self>, StoreError> {
        let Some(server) = Server::of(config) else { return Ok(None) };
        let mut import = Self::open(server)?;
        import.replaces = has_state(&mut import.session)?;
        if import.replaces {
            import.lock(replace)?;
            import.former = match import.copy_former(aside) {
                Ok(_) => Some(Ok(aside.into())),
                // A newer format, or damage, is what a restore is for.
                Err(error @ StoreError::Unusable(_)) => Some(Err(error)),
                Err(error) => return Err(error),
            };
        }
        Ok(Some(import))
    }

    /// Brings the state in PostgreSQL to this build's format, and keeps what it was beside `database`. No controller may
    /// hold the lease.
    pub(super) fn migrate(server: Server, database: &Path) -> Result<(), StoreError> {
        let mut import = Self::open(server)?;
        import.replaces = true;
        import.lock(true)?;
        let found = format_of(&mut import.session)?;
        if found == schema::FORMAT {
            // Another controller was quicker.
            return Ok(());
        }
        let aside = files::kept_as_format(database, found);
        let mut copy = import.copy_former(&aside)?;
        // It is never committed, so the copy keeps its format.
        let transaction = copy.transaction()?;
        schema::migrate(&transaction, found, schema::FORMAT)?;
        import.finish(&transaction, 0)?;
        tracing::info!(
            "the state in PostgreSQL has format {}; the former is kept in {}",
            schema::FORMAT,
            aside.display()
        );
        Ok(())
    }

    /// A plain state, in the format that it has in PostgreSQL.
    fn copy_former(&mut self, path: &Path) -> Result<Connection, StoreError> {
        let format = format_of(&mut self.session)?;
        files::remove(path);
        let copy = || {
            let mut cache = Cache::open_as(path, format)?;
            cache.follow(&self.server, &mut self.server.connect(0, TIMEOUT)?)?;
            forget_position(&cache.connection)?;
            // PostgreSQL's rows are about to go, and a cache is synced only by this.
            cache.connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?;
            Ok(cache.connection)
        };
        copy().inspect_err(|_| files::remove(path))
    }

    pub(super) fn open(server: Server) -> Result<Self, StoreError> {
        let mut session = server.connect(0, TIMEOUT)?;
        session.run("BEGIN", &[])?;
        session.run("SET LOCAL idle_in_transaction_session_timeout = '1h'", &[])?;
        Ok(Self { server, session, replaces: false, former: None })
    }

    fn lock(&mut self, replace: bool) -> Result<(), StoreError> {
        let sql = "SELECT expires > clock_timestamp(), cluster FROM trestle_lease, trestle_head FOR UPDATE";
        if let Some(row) = self.session.run(sql, &[])?.first() {
            self.server.check_cluster(row.bytes(1))?;
            if row.flag(0) {
                return Err(StoreError::Locked("PostgreSQL".into()));
            }
        }
        if replace { Ok(()) } else { Err(StoreError::Occupied("PostgreSQL".into())) }
    }

    /// The next controller's epoch is above `epoch`, and no cache of the former state is trusted.
    pub fn finish(mut self, state: &Connection, mut epoch: i64) -> Result<(), StoreError> {
        let session = &mut self.session;
        // Those that stand by would take another count for an order to stop.
        let mut shutdowns = 0;
        if self.replaces {
            let former = session.run("DELETE FROM trestle_head RETURNING epoch", &[])?;
            epoch = epoch.max(former.first().map_or(0, |row| row.number(0) + 1));
            let lease = session.run("DELETE FROM trestle_lease RETURNING shutdowns", &[])?;
            shutdowns = lease.first().map_or(0, |row| row.number(0));
            for table in ["trestle_terms", "trestle_rows"] {
                session.run(&format!("DELETE FROM {table}"), &[])?;
            }
        } else {
            for sql in TABLES {
                session.run(sql, &[])?;
            }
        }
        let head = format!("INSERT INTO trestle_head VALUES ($1::text, {}, {epoch}, 0, 0, 0)", schema::FORMAT);
        session.run(&head, &[self.server.cluster.as_bytes()])?;
        let lease = format!("INSERT INTO trestle_lease VALUES ({epoch}, NULL, '-infinity', '-infinity', {shutdowns})");
        session.run(&lease, &[])?;

        let mut send = |entries: Vec<Entry>| {
            let [keys, values] = columns(&entries);
            let sql = "INSERT INTO trestle_rows SELECT *, 0 FROM unnest($1::bytea[], $2::bytea[])";
            session.run(sql, &[&keys, &values]).map(drop)
        };
        let mut batch = Vec::new();
        let mut bytes = 0;
        Tables::of(state)?.each(state, |entry| {
            let (key, row) = &entry;
            bytes += key.len() + row.len();
            batch.push(entry);
            if bytes < BATCH_BYTES {
                return Ok(());
            }
            bytes = 0;
            send(std::mem::take(&mut batch))
        })?;
        send(batch)?;
        session.run("ANALYZE trestle_rows", &[])?;
        session.run("COMMIT", &[]).map(drop)
    }
}
