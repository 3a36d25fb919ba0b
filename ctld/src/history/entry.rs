//! What the core tells the history, beside the ends of jobs and steps.

use std::sync::Arc;

use conf::Config;
use imbl::Vector;
use proto::accounting::Transaction;
use proto::{JobId, Time};
use rusqlite::{Connection, Result};

use super::waits::{self, Wait};
use super::{events, outages, tables, transactions};
use crate::model::Node;
use crate::policy::Tres;

#[derive(Debug)]
pub enum Entry {
    /// Deletes some of what is too old to keep at this time.
    Purge(Arc<Config>, Time),
    Transaction(Transaction),
    /// The cluster's nodes and all that it has, from this time on.
    Cluster(Vector<Arc<Node>>, Tres, Time),
    /// A wait that ended because the job was held, or otherwise stopped being eligible.
    Wait(Wait),
    /// The most tasks of an array that may run at once, from this time on.
    Throttle(JobId, Option<u32>, Time),
}

pub fn record(connection: &Connection, entry: &Entry) -> Result<()> {
    match entry {
        Entry::Purge(config, now) => tables::purge(connection, config, *now),
        Entry::Transaction(transaction) => transactions::record(connection, transaction),
        Entry::Cluster(nodes, size, now) => {
            events::record_size(connection, nodes, size, *now)?;
            outages::record_all(connection, nodes)
        }
        Entry::Wait(wait) => waits::record(connection, wait),
        Entry::Throttle(array, most, now) => waits::record_throttle(connection, *array, *most, *now),
    }
}
