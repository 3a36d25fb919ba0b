//! The open state: loading it, and committing to it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use proto::{Batch, JobId};
use rusqlite::Connection;
use trestle_core::{Change, Saved};

use super::folder::Folder;
use super::postgres::{LeaseState, Leased, Mirror};
use super::record::Owed;
use super::{inspect, saved, write};
use crate::database::files::DATABASE;
use crate::database::{Reader, StoreError, cause_of, explain, payload};

pub struct Store {
    /// First, since the lock must outlive the connection.
    pub(super) connection: Connection,
    path: PathBuf,
    reader: Reader,
    authority: Authority,
}

/// What says that this controller may write, and that a commit is made.
enum Authority {
    Folder(Folder),
    Postgres(Mirror),
}

impl Store {
    /// Takes the state's lock, brings its format up to date, and begins a new epoch.
    pub fn open(folder: &Path) -> Result<Self, StoreError> {
        let path = folder.join(DATABASE);
        let (folder, connection) = Folder::open(&path).map_err(|error| explain(&path, error))?;
        let reader = Reader::new(path.clone(), Some(Arc::clone(&folder.lock)));
        Ok(Self { connection, path, reader, authority: Authority::Folder(folder) })
    }

    /// Nothing damaged is given.
    pub fn load(&self) -> Result<Saved, StoreError> {
        self.load_into(|saved| saved)
    }

    /// The same, for what takes a while to build from the state: the rest of the checks run meanwhile. `build` gets only
    /// sound records, and what it gives is dropped if any were missing.
    pub fn load_into<T>(&self, build: impl FnOnce(Saved) -> T) -> Result<T, StoreError> {
        let Self { reader, path, .. } = self;
        let saved = saved::load(&self.connection);
        let loaded = std::thread::scope(|scope| {
            let check = scope.spawn(|| reader.read(|connection| Ok(inspect::check_queue(connection, path)))?);
            let built = saved.map(build);
            // The check names the damage better than a failure to decode does.
            check.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            Ok(built?)
        });
        loaded.map_err(|error| explain(path, error))
    }

    /// What earlier controllers have left undone.
    pub(crate) fn owed(&self) -> Result<Vec<Owed>, StoreError> {
        saved::owed(&self.connection).map_err(|error| explain(&self.path, error.into()))
    }

    /// Returns once the changes are on disk. After an error none of them is, unless it is [`StoreError::Deposed`].
    pub fn commit(&mut self, changes: &[Change]) -> Result<(), StoreError> {
        self.commit_with_owed(changes, &[], &[])
    }

    /// In the same commit, stores the mail and epilogs that are `owed`, and deletes those whose numbers are `settled`.
    pub(crate) fn commit_with_owed(
        &mut self,
        changes: &[Change],
        owed: &[Owed],
        settled: &[u64],
    ) -> Result<(), StoreError> {
        // Even with nothing to write, since the caller goes on to release effects.
        self.check_authority()?;
        if changes.is_empty() && owed.is_empty() && settled.is_empty() {
            return Ok(());
        }
        let transaction = self.connection.transaction()?;
        let written = write::batch(&transaction, changes, owed, settled);
        match &mut self.authority {
            Authority::Postgres(mirror) => {
                written?;
                mirror.commit(transaction)
            }
            Authority::Folder(folder) => {
                let committed = written.and_then(|head| transaction.commit().map(|()| head));
                // The lock may have been lost meanwhile, and its next holder may not have this commit.
                folder.lock.check()?;
                folder.receipt.write(&committed?);
                Ok(())
            }
        }
    }

    /// [`StoreError::Deposed`] unless the state is still this controller's.
    pub(crate) fn check_authority(&self) -> Result<(), StoreError> {
        match &self.authority {
            Authority::Folder(folder) => folder.lock.check(),
            Authority::Postgres(mirror) => mirror.check_lease(),
        }
    }

    /// The lease, where the state is in PostgreSQL.
    pub(crate) fn lease(&self) -> Option<Arc<LeaseState>> {
        match &self.authority {
            Authority::Folder(_) => None,
            Authority::Postgres(mirror) => Some(mirror.lease()),
        }
    }

    /// To be called now and then, so that the receipt outlasts a power cut too.
    pub(crate) fn sync_receipt(&mut self) {
        if let Authority::Folder(folder) = &mut self.authority {
            folder.receipt.sync();
        }
    }

    /// [`StoreError::Damaged`] if the payload is not what was submitted.
    pub fn payload(&self, job: JobId) -> Result<Option<Batch>, StoreError> {
        payload::read(&self.connection, job).map_err(|error| match error {
            rusqlite::Error::SqliteFailure(..) => error.into(),
            error => StoreError::Damaged { path: self.path.clone(), cause: cause_of(&error) },
        })
    }

    pub fn reader(&self) -> Reader {
        self.reader.clone()
    }
}

impl From<Leased> for Store {
    fn from(Leased { connection, path, mirror }: Leased) -> Self {
        let reader = Reader::new(path.clone(), None);
        Self { connection, path, reader, authority: Authority::Postgres(mirror) }
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        if let Authority::Folder(folder) = &mut self.authority
            && let Err(error) = folder.close(&self.connection)
        {
            tracing::debug!("the latest commits stay in the log: {error}");
        }
    }
}
