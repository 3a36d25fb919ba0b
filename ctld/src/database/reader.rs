//! Reading the database beside the writer.

use std::fs::File;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use proto::{Batch, JobId};
use rusqlite::Connection;

use super::error::StoreError;
use super::lock::Lock;
use super::{files, payload};

const MOST_IDLE_CONNECTIONS: usize = 2;

/// Hands out read transactions, which wait neither for the writer nor for each other.
#[derive(Clone)]
pub struct Reader {
    path: Arc<PathBuf>,
    idle: Arc<Mutex<Vec<Connection>>>,
    /// Last, since the lock must outlive the connections. A cache of PostgreSQL has none.
    lock: Option<Arc<Lock>>,
}

impl Reader {
    pub fn new(path: PathBuf, lock: Option<Arc<Lock>>) -> Self {
        Self { path: Arc::new(path), idle: Arc::default(), lock }
    }

    pub fn read<T>(&self, read: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T, StoreError> {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let reused = idle().pop();
        let mut connection = match reused {
            Some(connection) => connection,
            None => {
                let connection = self.connect()?;
                connection.pragma_update(None, "query_only", true)?;
                connection
            }
        };
        let result = read(&*connection.transaction()?)?;
        let mut idle = idle();
        if idle.len() < MOST_IDLE_CONNECTIONS {
            idle.push(connection);
        }
        Ok(result)
    }

    pub fn payload(&self, job: JobId) -> Result<Option<Batch>, StoreError> {
        self.read(|connection| payload::read(connection, job))
    }

    /// The whole database as of one moment, in a file that has no name.
    pub fn copy(&self) -> Result<File, StoreError> {
        // One name serves every copy, so that a crash leaves at most one behind.
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let path = self.path.with_extension("copy");
        files::remove(&path);
        let copy = files::create_private(&path).and_then(|()| {
            self.connect()?.execute("VACUUM INTO ?", [path.to_string_lossy()])?;
            File::open(&path).map_err(StoreError::file(&path))
        });
        files::remove(&path);
        copy
    }

    fn connect(&self) -> rusqlite::Result<Connection> {
        if self.lock.is_some() { files::connect_without_checkpoint(&self.path) } else { files::connect(&self.path) }
    }
}
