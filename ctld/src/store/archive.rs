//! Putting a whole state in place, from a backup or from SQLite into PostgreSQL. No controller may be running.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use conf::Config;
use nix::fcntl::{FcntlArg, fcntl};
use proto::JobId;
use rusqlite::Connection;

use super::{DATABASE, StoreError, explain, postgres, saved, schema};

/// A state's file and, if it was not closed in order, its write-ahead log.
pub struct Source {
    path: PathBuf,
    database: File,
    log: Option<File>,
}

impl Source {
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        let database = File::open(path).map_err(StoreError::file(path))?;
        let log = match File::open(schema::log_of(path)) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            log => Some(log.map_err(StoreError::file(path))?),
        };
        Ok(Self { path: path.into(), database, log })
    }
}

#[derive(Debug)]
pub struct Restored {
    /// Jobs that wait or run; an array's waiting tasks are one.
    pub jobs: usize,
    pub next_job_id: JobId,
    /// Where the states that were there before now lie.
    pub kept: Vec<PathBuf>,
}

/// What must never go back.
#[derive(Clone, Copy, Default)]
struct Counters {
    epoch: i64,
    next_job_id: JobId,
}

impl Counters {
    fn of(connection: &Connection) -> rusqlite::Result<Self> {
        let read = |row: &rusqlite::Row| Ok(Self { epoch: row.get(0)?, next_job_id: row.get(1)? });
        connection.query_row("SELECT epoch, next_job_id FROM cluster", [], read)
    }

    fn max(self, other: Self) -> Self {
        Self { epoch: self.epoch.max(other.epoch), next_job_id: self.next_job_id.max(other.next_job_id) }
    }
}

/// Makes `source` the state of the configured store. Job ids go on from `next_job_id` or later.
pub fn restore(config: &Config, source: Source, replace: bool, next_job_id: JobId) -> Result<Restored, StoreError> {
    let present = Present::lock(config)?;
    if present.lock.is_some() && !replace {
        return Err(StoreError::Occupied(present.path.display().to_string()));
    }
    install(config, present, source, replace, next_job_id)
}

/// Moves the state in StateSaveLocation to the PostgreSQL database that trestle.toml names.
pub fn move_to_postgres(config: &Config, replace: bool) -> Result<Restored, StoreError> {
    let present = Present::lock(config)?;
    let source = Source::open(&present.path)?;
    install(config, present, source, replace, 0)
}

fn install(
    config: &Config,
    present: Present,
    source: Source,
    replace: bool,
    next_job_id: JobId,
) -> Result<Restored, StoreError> {
    let now = crate::daemon::now();
    let staged = Staged::copy(source, present.path.with_extension("restoring"))?;
    let (connection, jobs) = staged.check()?;
    // The nodes may have seen epochs that no file shows any more. None is ahead of the clock.
    let mut counters = Counters::of(&connection)?.max(present.counters).max(Counters { epoch: now, next_job_id });
    let mut kept = Vec::new();
    let import =
        postgres::Import::begin(config, replace, &present.path.with_extension(format!("postgresql-{now}.db")))?;
    if let Some((path, copy)) = import.as_ref().and_then(|import| import.former.as_ref()) {
        counters = counters.max(Counters::of(copy)?);
        kept.push(path.clone());
    }
    connection.execute("UPDATE cluster SET epoch = ?, next_job_id = ?", (counters.epoch, counters.next_job_id))?;
    let aside = present.path.with_extension(format!("replaced-{now}.db"));
    if let Some(import) = import {
        import.finish(&connection, counters.epoch)?;
        kept.extend(present.set_aside(aside)?);
    } else {
        connection.close().map_err(|(_, error)| error)?;
        kept.extend(present.set_aside(aside)?);
        fs::rename(&staged.path, &present.path).map_err(StoreError::file(&present.path))?;
    }
    let folder = &config.daemons.state_save_location;
    File::open(folder).and_then(|folder| folder.sync_all()).map_err(StoreError::file(folder))?;
    Ok(Restored { jobs, next_job_id: counters.next_job_id, kept })
}

/// The SQLite state that is in place, which may be missing or damaged.
struct Present {
    path: PathBuf,
    lock: Option<File>,
    counters: Counters,
}

impl Present {
    fn lock(config: &Config) -> Result<Self, StoreError> {
        let path = config.daemons.state_save_location.join(DATABASE);
        let file = match File::options().write(true).open(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Ok(Self { path, lock: None, counters: Counters::default() });
            }
            file => file.map_err(StoreError::file(&path))?,
        };
        let counters = schema::connect_sparing_log(&path).and_then(|connection| {
            connection.busy_timeout(std::time::Duration::ZERO)?;
            Counters::of(&connection)
        });
        // SQLite cannot lock a file that it cannot read, so the lock is taken here.
        let (l_type, l_whence) = (libc::F_WRLCK as _, libc::SEEK_SET as _);
        match fcntl(&file, FcntlArg::F_OFD_SETLK(&libc::flock { l_type, l_whence, l_start: 0, l_len: 0, l_pid: 0 })) {
            Ok(_) => Ok(Self { path, lock: Some(file), counters: counters.unwrap_or_default() }),
            Err(nix::Error::EAGAIN | nix::Error::EACCES) => Err(StoreError::Locked(path)),
            Err(error) => Err(StoreError::File { path, cause: error.into() }),
        }
    }

    fn set_aside(&self, aside: PathBuf) -> Result<Option<PathBuf>, StoreError> {
        // From here on a controller that finds no database does not start an empty cluster.
        schema::mark_in_use(&self.path)?;
        for (from, to) in [(self.path.clone(), aside.clone()), (schema::log_of(&self.path), schema::log_of(&aside))] {
            match fs::rename(&from, to) {
                Err(cause) if cause.kind() != ErrorKind::NotFound => {
                    return Err(StoreError::File { path: from, cause });
                }
                _ => {}
            }
        }
        schema::note_whether_open(&self.path, false).map_err(StoreError::file(&self.path))?;
        Ok(self.lock.is_some().then_some(aside))
    }
}

/// A private copy of the source, which is removed unless it is put in place.
struct Staged {
    path: PathBuf,
    origin: PathBuf,
}

impl Staged {
    fn copy(source: Source, path: PathBuf) -> Result<Self, StoreError> {
        let staged = Self { path, origin: source.path };
        schema::remove(&staged.path);
        for (from, to) in [(Some(source.database), staged.path.clone()), (source.log, schema::log_of(&staged.path))] {
            let Some(mut from) = from else { continue };
            schema::create_private(&to)?;
            let mut copy = File::options().write(true).open(&to).map_err(StoreError::file(&to))?;
            io::copy(&mut from, &mut copy).and_then(|_| copy.sync_all()).map_err(StoreError::file(&staged.origin))?;
        }
        Ok(staged)
    }

    /// Reads every page and every record of the queue, in this build's format. Gives the number of jobs too.
    fn check(&self) -> Result<(Connection, usize), StoreError> {
        let check = || {
            let mut connection = schema::connect(&self.path)?;
            let found = schema::format(&connection, &self.origin)?;
            if found == 0 {
                return Err(StoreError::Damaged { path: self.origin.clone(), cause: "it holds no state".into() });
            }
            schema::check(&connection, &self.origin, "integrity_check")?;
            let transaction = connection.transaction()?;
            schema::migrate(&transaction, found)?;
            postgres::forget_position(&transaction)?;
            transaction.commit()?;
            let jobs = saved::load(&connection)?.jobs.iter().filter(|job| job.ended.is_none()).count();
            Ok((connection, jobs))
        };
        check().map_err(|error| match explain(&self.origin, error) {
            StoreError::Damaged { path, cause } => StoreError::BadBackup { path, cause },
            error => error,
        })
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        schema::remove(&self.path);
    }
}
