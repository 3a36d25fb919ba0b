//! Opening and closing the state in StateSaveLocation, and finding out what a crash or damage has cost it.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use proto::JobId;
use rusqlite::Connection;

use super::{gaps, schema};
use crate::database::tables::{self, Head, Moment, Writes};
use crate::database::{Lock, StoreError, files};

/// A controller that was just killed may hold the lock for a moment longer.
const LOCK_TIMEOUT: Duration = Duration::from_secs(2);

pub(super) struct Folder {
    pub lock: Arc<Lock>,
    pub receipt: Receipt,
    path: PathBuf,
}

impl Folder {
    pub fn open(path: &Path) -> Result<(Self, Connection), StoreError> {
        let in_use = files::in_use_mark(path);
        let lost = |how: &str| {
            let cause = format!("it is {how}, though {} says that this cluster has had one", in_use.display());
            Err(StoreError::Damaged { path: path.into(), cause })
        };
        match fs::metadata(path) {
            Err(error) if error.kind() == ErrorKind::NotFound && in_use.exists() => return lost("missing"),
            // SQLite would delete the log of an empty file.
            Ok(file) if file.len() == 0 && in_use.exists() => return lost("empty"),
            _ => files::create_private(path)?,
        }
        let lock = Arc::new(Lock::take(path, LOCK_TIMEOUT)?);
        if has_lost_log(path) {
            return Err(StoreError::LostLog { log: files::log_of(path), mark: in_use });
        }
        renew_log(path)?;
        lock.admit_sqlite().map_err(StoreError::file(path))?;

        let mut connection = files::connect_without_checkpoint(path)?;
        connection.pragma_update(None, "journal_mode", "WAL")?;
        connection.pragma_update(None, "synchronous", "FULL")?;
        connection.set_prepared_statement_cache_capacity(64);
        let found = schema::format(&connection, path)?;
        if found == 0 && in_use.exists() {
            return lost("empty");
        }
        if (1..schema::FORMAT).contains(&found) {
            let backup = files::kept_as_format(path, found);
            files::create_private(&backup)?;
            connection.backup(rusqlite::MAIN_DB, &backup, None)?;
        }
        let transaction = connection.transaction()?;
        schema::migrate(&transaction, found, schema::FORMAT)?;
        let head = begin_epoch(&transaction, path, found == 0)?;
        transaction.commit()?;
        if found < schema::FORMAT {
            // Damage to the log must not take the tables themselves away.
            checkpoint(&connection, "TRUNCATE")?;
        }
        let receipt = Receipt::create(path, &head)?;
        files::mark_in_use(path)?;
        note_whether_open(path, true).map_err(StoreError::file(&in_use))?;
        Ok((Self { lock, receipt, path: path.into() }, connection))
    }

    /// Moves the log into the database. After an error the next start goes on as it would after a crash.
    pub fn close(&mut self, connection: &Connection) -> Result<(), StoreError> {
        self.lock.check()?;
        self.receipt.sync();
        connection.busy_timeout(Duration::ZERO)?;
        if checkpoint(connection, "FULL")? {
            note_whether_open(&self.path, false).map_err(StoreError::file(&self.path))?;
            checkpoint(connection, "TRUNCATE")?;
        }
        Ok(())
    }
}

/// False if a reader is in the way.
fn checkpoint(connection: &Connection, mode: &str) -> rusqlite::Result<bool> {
    let is_blocked: bool = connection.query_row(&format!("PRAGMA wal_checkpoint({mode})"), [], |row| row.get(0))?;
    Ok(!is_blocked)
}

fn begin_epoch(connection: &Connection, path: &Path, is_new: bool) -> Result<Head, StoreError> {
    let mut writes = Writes::begin(connection)?;
    let stored = Counters::of(&writes.head);
    let acknowledged = Receipt::read(path)?.filter(|receipt| receipt.moment > stored.moment);
    let latest = acknowledged.unwrap_or(stored);
    // Nodes refuse an epoch below one that they have seen. By the clock it rises even if the state was reset or restored.
    writes.head.moment.epoch = (latest.moment.epoch + 1).max(crate::clock::now());
    writes.head.next_job_id = latest.next_job_id;
    if acknowledged.is_some() && !is_new {
        let loss = describe_loss(stored, latest);
        let mark = files::in_use_mark(path);
        if has_content(&mark) {
            return Err(StoreError::LostCommits { log: files::log_of(path), loss, mark });
        }
        // What is left of the log may lie over pages of later commits.
        schema::check(connection, path, "quick_check")?;
        tables::verify(connection)?;
        gaps::note(&mut writes, stored.moment)?;
        let held = gaps::hold_jobs(&mut writes)?;
        tracing::error!(
            "{} goes on without {loss}; {held} waiting jobs are held, as they may have run",
            path.display()
        );
    }
    Ok(writes.finish()?)
}

fn describe_loss(stored: Counters, acknowledged: Counters) -> String {
    let commits = match acknowledged.moment.commits - stored.moment.commits {
        ..=1 => "its last acknowledged commit".into(),
        count => format!("its last {count} acknowledged commits"),
    };
    let first = stored.next_job_id.max(1);
    let last = acknowledged.next_job_id.saturating_sub(1);
    match first.cmp(&last) {
        std::cmp::Ordering::Less => format!("{commits}, with jobs {first} to {last}"),
        std::cmp::Ordering::Equal => format!("{commits}, with job {first}"),
        std::cmp::Ordering::Greater => commits,
    }
}

/// Puts a copy in the log's place. A controller that has lost the lock, and has yet to notice, still has the old file open.
fn renew_log(database: &Path) -> Result<(), StoreError> {
    let log = files::log_of(database);
    let copy = database.with_extension("new-log");
    if !has_content(&log) {
        return Ok(());
    }
    // An earlier holder may have this one open too.
    let _ = fs::remove_file(&copy);
    files::create_private(&copy)?;
    let renew = || {
        let mut file = File::options().write(true).open(&copy)?;
        io::copy(&mut File::open(&log)?, &mut file)?;
        file.sync_all()?;
        fs::rename(&copy, &log)?;
        files::sync_folder_of(&log)
    };
    let Err(cause) = renew() else { return Ok(()) };
    let _ = fs::remove_file(&copy);
    if !matches!(cause.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded) {
        return Err(StoreError::File { path: log, cause });
    }
    // The log itself may have room, and the former holder still acknowledges nothing.
    tracing::warn!("{} stays in place, for lack of room to copy it: {cause}", log.display());
    Ok(())
}

fn has_content(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| file.len() > 0)
}

pub(super) fn has_lost_log(database: &Path) -> bool {
    has_content(&files::in_use_mark(database)) && !has_content(&files::log_of(database))
}

/// While the state is open, the latest commits may be in the log alone.
pub(super) fn note_whether_open(database: &Path, is_open: bool) -> io::Result<()> {
    let mark = File::options().write(true).open(files::in_use_mark(database))?;
    // A length needs no room on the disk.
    mark.set_len(is_open.into())?;
    mark.sync_all()
}

/// Not among the `trestle.*` files, so that job ids go on when those are moved away.
const RECEIPT: &str = "trestle-receipt";

/// What must never go back.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Counters {
    pub moment: Moment,
    pub next_job_id: JobId,
}

impl Counters {
    pub fn of(head: &Head) -> Self {
        Self { moment: head.moment, next_job_id: head.next_job_id }
    }

    /// Of one length, so that each overwrites the last.
    fn line(self) -> String {
        let Moment { epoch, commits } = self.moment;
        let text = format!("{epoch:020} {commits:020} {:010}", self.next_job_id);
        format!("{text} {:08x}\n", crc32fast::hash(text.as_bytes()))
    }

    fn parse(line: &[u8]) -> Option<Self> {
        let mut words = std::str::from_utf8(line).ok()?.split(' ');
        let moment = Moment { epoch: words.next()?.parse().ok()?, commits: words.next()?.parse().ok()? };
        let counters = Self { moment, next_job_id: words.next()?.parse().ok()? };
        (counters.line().as_bytes() == line).then_some(counters)
    }
}

/// The last commit that was acknowledged, noted outside the database.
///
/// SQLite takes a damaged frame for the end of its log, as it must after a crash, and drops all that follows. The receipt
/// tells the two apart: it is written after a commit is synced and before anyone hears of it, so it is never ahead of a
/// sound state. Since it may lag without harm, it needs no sync of its own in a commit.
pub(super) struct Receipt {
    file: File,
    path: PathBuf,
    is_unsynced: bool,
}

impl Receipt {
    /// Nothing if there is none, or it is damaged.
    pub fn read(database: &Path) -> Result<Option<Counters>, StoreError> {
        let path = database.with_file_name(RECEIPT);
        let line = match std::fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            line => line.map_err(StoreError::file(&path))?,
        };
        let counters = Counters::parse(&line);
        if counters.is_none() {
            tracing::warn!("{} is damaged, so it cannot show whether commits were lost", path.display());
        }
        Ok(counters)
    }

    pub fn create(database: &Path, head: &Head) -> Result<Self, StoreError> {
        let path = database.with_file_name(RECEIPT);
        files::create_private(&path)?;
        let line = Counters::of(head).line();
        let create = || {
            let file = File::options().write(true).open(&path)?;
            file.write_all_at(line.as_bytes(), 0)?;
            file.set_len(line.len() as u64)?;
            file.sync_data()?;
            Ok(file)
        };
        let file = create().map_err(StoreError::file(&path))?;
        Ok(Self { file, path, is_unsynced: false })
    }

    /// The commit stands even if this fails.
    pub fn write(&mut self, head: &Head) {
        self.report(self.file.write_all_at(Counters::of(head).line().as_bytes(), 0));
        self.is_unsynced = true;
    }

    /// Makes the receipt outlast a power cut too.
    pub fn sync(&mut self) {
        if std::mem::take(&mut self.is_unsynced) {
            self.report(self.file.sync_data());
        }
    }

    fn report(&self, outcome: io::Result<()>) {
        if let Err(error) = outcome {
            tracing::error!("cannot write {}: {error}", self.path.display());
        }
    }
}
