//! Putting a whole state in place, from a backup or from SQLite into PostgreSQL. No controller may be running.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

use conf::Config;
use proto::JobId;
use rusqlite::Connection;

use super::folder::{self, Counters, Receipt};
use super::salvage::{self, Losses};
use super::state::Store;
use super::write::Kind;
use super::{carry, gaps, inspect, postgres, saved, schema};
use crate::clock;
use crate::database::files::{self, DATABASE};
use crate::database::tables::{Head, Moment, Writes};
use crate::database::{Lock, StoreError, explain};

#[derive(Debug, Default)]
pub struct Restored {
    /// Jobs that wait or run; an array's waiting tasks are one.
    pub jobs: usize,
    pub next_job_id: JobId,
    /// Where the states that were there before now lie.
    pub kept: Vec<PathBuf>,
    /// Set if the jobs' fate is not known, so that those which waited are held.
    pub unknown: Option<Unknown>,
    pub held: usize,
    /// Ids that are known to have been given out, to jobs that the state does not have.
    pub forgotten: Range<JobId>,
    /// Damage that harms only the jobs whose script or history it is in.
    pub faults: Vec<String>,
    /// The jobs whose records were damaged, and that the backup could not supply.
    pub lost: BTreeSet<JobId>,
}

/// Why the replaced state does not say what has become of the jobs.
#[derive(Debug, thiserror::Error)]
pub enum Unknown {
    #[error("there is no former state")]
    Missing,
    #[error("the former state cannot be read ({0})")]
    Unreadable(String),
    #[error("the former state is no continuation of the backup")]
    Unrelated,
    #[error("the former state has lost its latest commits")]
    Incomplete,
    #[error("some records were damaged")]
    Damaged,
}

/// Makes `source` the state of the configured store. Job ids go on from `next_job_id` or later.
pub fn restore(config: &Config, source: Source, replace: bool, next_job_id: JobId) -> Result<Restored, StoreError> {
    let present = Present::lock(config)?;
    if present.lock.is_some() && !replace {
        return Err(StoreError::Occupied(present.path.display().to_string()));
    }
    install(config, &present, source, replace, next_job_id)
}

/// Moves the state in StateSaveLocation to the PostgreSQL database that trestle.toml names.
pub fn move_to_postgres(config: &Config, replace: bool) -> Result<Restored, StoreError> {
    let folder = &config.daemons.state_save_location;
    let path = folder.join(DATABASE);
    fs::metadata(&path).map_err(StoreError::file(&path))?;
    // The file must be a state that a controller would start from.
    drop(Store::open(folder)?);
    let present = Present::lock(config)?;
    let mut source = Source::open(&path)?;
    source.is_taken_as_is = true;
    install(config, &present, source, replace, 0)
}

fn install(
    config: &Config,
    present: &Present,
    source: Source,
    replace: bool,
    next_job_id: JobId,
) -> Result<Restored, StoreError> {
    let now = clock::now();
    let Source { is_taken_as_is, is_salvaged, .. } = source;
    let staged = Staged::copy(source, present.path.with_extension("restoring"))?;
    let (mut connection, losses) = open_backup(&staged, is_salvaged)?;
    let import =
        postgres::Import::begin(config, replace, &present.path.with_extension(format!("postgresql-{now}.db")))?;
    let imported = import.as_ref().and_then(|import| import.former.as_ref());
    let former = match imported {
        Some(Ok(copy)) => Former::read(copy, present)?,
        Some(Err(cause)) => Former::unknown(Unknown::Unreadable(cause.to_string()), present.receipt),
        None if present.lock.is_some() => Former::read(&present.path, present)?,
        None => Former::unknown(Unknown::Missing, present.receipt),
    };

    let transaction = connection.transaction()?;
    let mut writes = Writes::begin(&transaction)?;
    // The nodes may have seen epochs that no file shows any more. None is ahead of the clock.
    let epoch = now.max(writes.head.moment.epoch.max(former.latest.moment.epoch).saturating_add(1));
    let mut restored = former.merge_into(&mut writes, epoch, losses, is_taken_as_is)?;
    writes.head.next_job_id = writes.head.next_job_id.max(next_job_id);
    restored.next_job_id = writes.finish()?.next_job_id;
    transaction.commit()?;
    restored.jobs = saved::load(&connection)?.jobs.iter().filter(|job| job.ended().is_none()).count();
    restored.faults.extend(inspect::damaged_items(&connection)?);
    if let Some(Ok(copy)) = imported {
        restored.kept.push(copy.clone());
    }

    let aside = present.path.with_extension(format!("replaced-{now}.db"));
    if let Some(import) = import {
        import.finish(&connection, epoch)?;
        present.set_aside(aside, &mut restored.kept)?;
    } else {
        connection.close().map_err(|(_, error)| error)?;
        present.set_aside(aside, &mut restored.kept)?;
        fs::rename(&staged.path, &present.path).map_err(StoreError::file(&present.path))?;
    }
    files::sync_folder_of(&present.path).map_err(StoreError::file(&present.path))?;
    Ok(restored)
}

/// Reads every page too.
fn open_backup(staged: &Staged, is_salvaged: bool) -> Result<(Connection, Losses), StoreError> {
    let open = || {
        let (connection, losses) = staged.open(is_salvaged)?;
        schema::check(&connection, &staged.origin, "integrity_check")?;
        Ok((connection, losses))
    };
    open().map_err(|error| match explain(&staged.origin, error) {
        StoreError::Damaged { path, cause } => StoreError::BadBackup { path, cause },
        error => error,
    })
}

/// What is known of the state that is being replaced.
struct Former {
    copy: Result<(Connection, Losses, Staged), Unknown>,
    /// As far as the cluster is known to have come, which may be further than the copy has.
    latest: Counters,
    has_lost_log: bool,
}

impl Former {
    fn unknown(why: Unknown, receipt: Option<Counters>) -> Self {
        Self { copy: Err(why), latest: receipt.unwrap_or_default(), has_lost_log: false }
    }

    /// A copy is read, so that the state itself is kept as it is.
    fn read(path: &Path, present: &Present) -> Result<Self, StoreError> {
        let unreadable = |cause: String, counters| Ok(Self::unknown(Unknown::Unreadable(cause), counters));
        let staged = match Staged::copy(Source::open(path)?, present.path.with_extension("former")) {
            Err(StoreError::File { cause, .. }) if cause.raw_os_error() == Some(libc::EIO) => {
                return unreadable(cause.to_string(), present.receipt);
            }
            staged => staged?,
        };
        let (connection, losses) = match staged.open(true).map_err(|error| explain(path, error)) {
            Ok(opened) => opened,
            Err(StoreError::Damaged { cause, .. }) => {
                return unreadable(cause, present.receipt.or_else(|| unchecked_counters(&staged.path)));
            }
            Err(StoreError::TooNew { found, .. }) => {
                return unreadable(format!("it has format {found}"), unchecked_counters(&staged.path));
            }
            Err(error) => return Err(error),
        };
        let stored = Counters::of(&Head::read(&connection)?);
        let latest = present.receipt.filter(|receipt| receipt.moment > stored.moment).unwrap_or(stored);
        // The receipt says exactly whether the log is missed.
        let has_lost_log = path == present.path && present.receipt.is_none() && folder::has_lost_log(path);
        Ok(Self { copy: Ok((connection, losses, staged)), latest, has_lost_log })
    }

    /// Brings the backup up to date, as far as the former state allows, and makes it the start of `epoch`. `losses` are the backup's.
    fn merge_into(
        self,
        writes: &mut Writes,
        epoch: i64,
        losses: Losses,
        is_taken_as_is: bool,
    ) -> Result<Restored, StoreError> {
        let mut restored = Restored { faults: losses.faults, lost: losses.jobs, ..Restored::default() };
        let mut known = Counters::of(&writes.head);
        let mut is_carried = false;
        match self.copy {
            _ if is_taken_as_is => {}
            Ok((former, losses, staged)) if gaps::descends_from(&former, &writes.head)? => {
                if !losses.faults.is_empty() {
                    restored.unknown = Some(Unknown::Damaged);
                }
                restored.faults = losses.faults;
                restored.lost = carry::queue(&former, losses.jobs, writes)?;
                restored.faults.extend(carry::history(&former, &staged.origin, writes.connection)?);
                known = Counters::of(&Head::read(&former)?);
                is_carried = true;
                if known.moment < self.latest.moment || self.has_lost_log {
                    restored.unknown = Some(Unknown::Incomplete);
                }
            }
            Ok(_) => restored.unknown = Some(Unknown::Unrelated),
            Err(why) => restored.unknown = Some(why),
        }
        writes.head.moment = Moment { epoch, commits: known.moment.commits };
        // After MaxJobId the later id is the lower one.
        let is_continued = is_carried && restored.unknown.is_none();
        writes.head.next_job_id =
            if is_continued { known.next_job_id } else { known.next_job_id.max(self.latest.next_job_id) };
        restored.forgotten = known.next_job_id.max(1)..writes.head.next_job_id;
        if !is_continued {
            gaps::note(writes, known.moment)?;
        }
        if restored.unknown.is_some() {
            restored.held = gaps::hold_jobs(writes)?;
        }
        if restored.unknown.is_some() && !is_carried {
            // These were started within moments of the backup.
            for owed in saved::owed(writes.connection)? {
                Kind::Owed.remove(writes, &owed.number.to_string())?;
            }
        }
        Ok(restored)
    }
}

/// What every format has in the same place.
fn unchecked_counters(path: &Path) -> Option<Counters> {
    let read = |row: &rusqlite::Row| {
        Ok(Counters { moment: Moment { epoch: row.get(0)?, commits: 0 }, next_job_id: row.get(1)? })
    };
    files::connect(path).ok()?.query_row("SELECT epoch, next_job_id FROM cluster", [], read).ok()
}

/// The SQLite state that is in place, which may be missing or damaged.
struct Present {
    path: PathBuf,
    /// Nothing if there is no file.
    lock: Option<Lock>,
    receipt: Option<Counters>,
}

impl Present {
    fn lock(config: &Config) -> Result<Self, StoreError> {
        let path = config.daemons.state_save_location.join(DATABASE);
        let lock = match Lock::take(&path, Duration::ZERO) {
            Err(StoreError::File { cause, .. }) if cause.kind() == ErrorKind::NotFound => None,
            lock => Some(lock?),
        };
        Ok(Self { receipt: Receipt::read(&path)?, path, lock })
    }

    /// If there was a state, `aside` is added to `kept`.
    fn set_aside(&self, aside: PathBuf, kept: &mut Vec<PathBuf>) -> Result<(), StoreError> {
        // From here on a controller that finds no database does not start an empty cluster.
        files::mark_in_use(&self.path)?;
        for (from, to) in [(self.path.clone(), aside.clone()), (files::log_of(&self.path), files::log_of(&aside))] {
            if let Err(cause) = fs::rename(&from, to)
                && cause.kind() != ErrorKind::NotFound
            {
                return Err(StoreError::File { path: from, cause });
            }
        }
        folder::note_whether_open(&self.path, false).map_err(StoreError::file(&self.path))?;
        if self.lock.is_some() {
            kept.push(aside);
        }
        Ok(())
    }
}

/// A state's file and, if it was not closed in order, its write-ahead log.
pub struct Source {
    path: PathBuf,
    database: File,
    log: Option<File>,
    /// Has a restore take nothing but job ids from the state that it replaces, and hold no job.
    pub is_taken_as_is: bool,
    /// Has a restore leave out the jobs whose records are damaged, and not refuse the file for them.
    pub is_salvaged: bool,
}

impl Source {
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        let database = File::open(path).map_err(StoreError::file(path))?;
        let log = match File::open(files::log_of(path)) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            log => Some(log.map_err(StoreError::file(path))?),
        };
        Ok(Self { path: path.into(), database, log, is_taken_as_is: false, is_salvaged: false })
    }
}

/// A private copy of a state, on which a restore works. It is removed unless it is put in place.
struct Staged {
    path: PathBuf,
    origin: PathBuf,
}

impl Staged {
    pub fn copy(source: Source, path: PathBuf) -> Result<Self, StoreError> {
        let staged = Self { path, origin: source.path };
        files::remove(&staged.path);
        for (from, to) in [(Some(source.database), staged.path.clone()), (source.log, files::log_of(&staged.path))] {
            let Some(mut from) = from else { continue };
            files::create_private(&to)?;
            let mut copy = File::options().write(true).open(&to).map_err(StoreError::file(&to))?;
            io::copy(&mut from, &mut copy).and_then(|_| copy.sync_all()).map_err(StoreError::file(&staged.origin))?;
        }
        Ok(staged)
    }

    /// Brings the copy to this build's format, and reads all that a controller would start from.
    pub fn open(&self, is_salvaged: bool) -> Result<(Connection, Losses), StoreError> {
        let mut connection = files::connect(&self.path)?;
        let found = schema::format(&connection, &self.origin)?;
        if found == 0 {
            return Err(StoreError::Damaged { path: self.origin.clone(), cause: "it holds no state".into() });
        }
        let transaction = connection.transaction()?;
        schema::migrate(&transaction, found, schema::FORMAT)?;
        postgres::forget_position(&transaction)?;
        let losses = if is_salvaged { salvage::drop_damaged(&transaction)? } else { Losses::default() };
        transaction.commit()?;
        inspect::check_queue(&connection, &self.origin)?;
        saved::load(&connection)?;
        Ok((connection, losses))
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        files::remove(&self.path);
    }
}
