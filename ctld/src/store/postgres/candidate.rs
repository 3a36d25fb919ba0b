//! A controller that stands by: it keeps its cache current, and takes the lease when that is free.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use conf::Config;

use super::cache::{COMMIT_TIMEOUT, Cache, Mirror};
use super::import::Import;
use super::lease::{EXPIRY, Lease};
use super::libpq::Session;
use super::server::{Position, Server, format_of, has_state, session_name};
use crate::database::StoreError;
use crate::database::files::{self, DATABASE};
use crate::database::tables::Writes;
use crate::store::schema;

const TIMEOUT: Duration = Duration::from_secs(10);

pub struct Candidate {
    server: Server,
    /// Among the SlurmctldHost lines.
    place: usize,
    folder: PathBuf,
    session: Option<Session>,
    cache: Option<Cache>,
    /// How many times the cluster had been shut down when this one began to wait.
    shutdowns: Option<i64>,
}

/// The cache of a controller that holds the lease.
pub struct Leased {
    pub connection: rusqlite::Connection,
    pub path: PathBuf,
    pub mirror: Mirror,
}

pub enum Attempt {
    Won(Box<Leased>),
    /// Another controller holds the lease.
    Held,
    /// The primary has yet to create the state.
    Empty,
    ShutDown,
}

enum Vacancy {
    /// With the number of shutdowns so far.
    Free(i64),
    Held,
    ShutDown,
}

impl Candidate {
    /// Nothing unless trestle.toml names PostgreSQL.
    pub fn new(config: &Config, place: usize) -> Option<Self> {
        let server = Server::of(config)?;
        let folder = config.daemons.state_save_location.clone();
        Some(Self { server, place, folder, session: None, cache: None, shutdowns: None })
    }

    /// Blocks. After [`StoreError::Postgres`] it is worth trying again.
    pub fn attempt(&mut self) -> Result<Attempt, StoreError> {
        let mut session = match self.session.take() {
            Some(session) => session,
            None => {
                let mut session = self.server.connect(0, TIMEOUT)?;
                if !has_state(&mut session)? {
                    if self.place > 0 {
                        return Ok(Attempt::Empty);
                    }
                    self.create()?;
                }
                files::mark_in_use(&self.folder.join(DATABASE))?;
                session
            }
        };
        if self.cache.is_none() && format_of(&mut session)? < schema::FORMAT {
            // A controller of the older release serves on until it stops, or steps down for this one.
            let migrated = match self.ask_for_lease(&mut session)? {
                Vacancy::Free(_) => Import::migrate(self.server.clone(), &self.folder.join(DATABASE)),
                Vacancy::Held => Err(StoreError::Locked("PostgreSQL".into())),
                Vacancy::ShutDown => return Ok(Attempt::ShutDown),
            };
            if let Err(StoreError::Locked(_)) = migrated {
                self.session = Some(session);
                return Ok(Attempt::Held);
            }
            migrated.inspect_err(|_| self.end_stuck_sessions())?;
        }
        let path = self.folder.join(format!("trestle.cache-{}.db", self.place));
        let cache = match &mut self.cache {
            Some(cache) => cache,
            none => none.insert(Cache::open(&path)?),
        };
        cache.follow(&self.server, &mut session)?;

        // The primary asks for its place only once it has caught up, so that handing over is quick.
        let taken = match self.ask_for_lease(&mut session)? {
            Vacancy::Free(shutdowns) => self.take(&mut session, shutdowns),
            Vacancy::Held => Ok(None),
            Vacancy::ShutDown => return Ok(Attempt::ShutDown),
        };
        let Some((epoch, lease)) = taken.inspect_err(|_| self.end_stuck_sessions())? else {
            self.session = Some(session);
            return Ok(Attempt::Held);
        };

        let Some(cache) = self.cache.take() else { return Ok(Attempt::Held) };
        Ok(Attempt::Won(Box::new(self.begin_term(cache, path, epoch, lease)?)))
    }

    /// Catches up with the last holder's commits, and makes the first commit of `epoch`.
    fn begin_term(&self, mut cache: Cache, path: PathBuf, epoch: i64, lease: Lease) -> Result<Leased, StoreError> {
        let mut session = self.server.connect(epoch, TIMEOUT)?;
        let position = Position { epoch, sequence: cache.follow(&self.server, &mut session)?.sequence };
        session.timeout = COMMIT_TIMEOUT;
        let Cache { mut connection, tables, .. } = cache;
        tables.watch(&connection)?;
        let mut mirror = Mirror { session, tables, position, lease };
        let transaction = connection.transaction()?;
        let mut writes = Writes::begin(&transaction)?;
        writes.head.moment.epoch = epoch;
        writes.finish()?;
        mirror.commit(transaction)?;
        Ok(Leased { connection, path, mirror })
    }

    /// The primary also makes it known that it waits.
    fn ask_for_lease(&mut self, session: &mut Session) -> Result<Vacancy, StoreError> {
        let sql = match self.place {
            0 => {
                "UPDATE trestle_lease SET primary_waits_until = clock_timestamp() + interval '2 seconds'
                 RETURNING shutdowns, expires < clock_timestamp()"
            }
            _ => "SELECT shutdowns, greatest(expires, primary_waits_until) < clock_timestamp() FROM trestle_lease",
        };
        let lease = session.run(sql, &[]).inspect_err(|_| self.end_stuck_sessions())?;
        // An update that has waited for a migration or a restore finds the row replaced.
        let lease = lease.first().ok_or_else(|| StoreError::Postgres("trestle_lease is empty".into()))?;
        let shutdowns = lease.number(0);
        let is_free = lease.flag(1);
        if *self.shutdowns.get_or_insert(shutdowns) != shutdowns {
            return Ok(Vacancy::ShutDown);
        }
        Ok(if is_free { Vacancy::Free(shutdowns) } else { Vacancy::Held })
    }

    /// One statement, so that a controller which is cut off in the middle holds no lock. It waits for a commit that is
    /// under way, and every later one fails on the epoch. Epochs keep up with the clock, so that none comes twice even if
    /// the database is put back to an earlier day.
    fn take(&self, session: &mut Session, shutdowns: i64) -> Result<Option<(i64, Lease)>, StoreError> {
        let sql = format!(
            "WITH lease AS (
                 UPDATE trestle_lease SET holder = $1::bigint, expires = {EXPIRY}, primary_waits_until = '-infinity',
                     epoch = greatest(epoch + 1, (extract(epoch FROM clock_timestamp()) * 1000)::bigint)
                 WHERE expires < clock_timestamp() AND shutdowns = $2::bigint RETURNING epoch),
             head AS (
                 UPDATE trestle_head SET former_epoch = trestle_head.epoch, epoch = lease.epoch FROM lease
                 RETURNING former_epoch, sequence),
             term AS (INSERT INTO trestle_terms SELECT * FROM head)
             SELECT epoch FROM lease"
        );
        let asked = Instant::now();
        let rows = session.run(&sql, &[&(self.place as i64).to_be_bytes(), &shutdowns.to_be_bytes()])?;
        let Some(epoch) = rows.first().map(|row| row.number(0)) else { return Ok(None) };
        Ok(Some((epoch, Lease::keep(self.server.clone(), epoch, asked)?)))
    }

    /// A holder that was cut off between a statement and its commit keeps a row locked until TCP gives up on it.
    fn end_stuck_sessions(&self) {
        let sql = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity, trestle_lease
                   WHERE expires < clock_timestamp() AND application_name = replace($1::text, '#', epoch::text)
                     AND datname = current_database() AND usename = current_user";
        let name = session_name("#");
        // The failure that led here is the one that is reported.
        let _ = self.server.connect(0, TIMEOUT).and_then(|mut session| session.run(sql, &[name.as_bytes()]));
    }

    fn create(&self) -> Result<(), StoreError> {
        let database = self.folder.join(DATABASE);
        let path = database.display();
        let in_use = files::in_use_mark(&database);
        if database.exists() {
            return Err(StoreError::Unusable(format!(
                "PostgreSQL holds no state, and {path} does; move it there with `trestle move-state`"
            )));
        }
        if in_use.exists() {
            return Err(StoreError::Unusable(format!(
                "PostgreSQL holds no state, though {} says that this cluster has had one; check the database's name, \
                 or put a backup in place with `trestle restore FILE`, or move the trestle.* files away to start empty",
                in_use.display()
            )));
        }
        let mut empty = rusqlite::Connection::open_in_memory()?;
        let transaction = empty.transaction()?;
        schema::migrate(&transaction, 0, schema::FORMAT)?;
        Import::open(self.server.clone())?.finish(&transaction, 0)
    }
}
