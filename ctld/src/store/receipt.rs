//! The last commit that was acknowledged, noted outside the database.
//!
//! SQLite takes a damaged frame for the end of its log, as it must after a crash, and drops all that follows. The receipt
//! tells the two apart: it is written after a commit is synced and before anyone hears of it, so it is never ahead of a
//! sound state. Since it may lag without harm, it needs no sync of its own in a commit.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use proto::JobId;

use crate::database::tables::{Head, Moment};
use crate::database::{StoreError, files};

/// Not among the `trestle.*` files, so that job ids go on when those are moved away.
const NAME: &str = "trestle-receipt";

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

pub(super) struct Receipt {
    file: File,
    path: PathBuf,
    is_unsynced: bool,
}

impl Receipt {
    /// Nothing if there is none, or it is damaged.
    pub fn read(database: &Path) -> Result<Option<Counters>, StoreError> {
        let path = database.with_file_name(NAME);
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
        let path = database.with_file_name(NAME);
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
