//! Private copies of states, on which a restore works until one is put in place.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use rusqlite::Connection;

use super::salvage::{self, Losses};
use super::{inspect, postgres, saved, schema};
use crate::database::{StoreError, files};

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

/// The copy is removed unless it is put in place.
pub(super) struct Staged {
    pub path: PathBuf,
    pub origin: PathBuf,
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
        schema::migrate(&transaction, found)?;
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
