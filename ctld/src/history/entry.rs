//! What the core tells the history, beside the ends of jobs and steps.

use std::sync::Arc;

use conf::Config;
use proto::Time;
use rusqlite::{Connection, Result};

use super::tables;

#[derive(Debug)]
pub enum Entry {
    /// Deletes some of what is too old to keep at this time.
    Purge(Arc<Config>, Time),
}

pub fn record(connection: &Connection, entry: &Entry) -> Result<()> {
    match entry {
        Entry::Purge(config, now) => tables::purge(connection, config, *now),
    }
}
