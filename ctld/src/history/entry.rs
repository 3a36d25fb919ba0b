//! What the core tells the history, beside the ends of jobs and steps.

use rusqlite::{Connection, Result};
use trestle_core::HistoryEntry;

use super::{events, outages, tables, transactions, waits};

pub fn record(connection: &Connection, entry: &HistoryEntry) -> Result<()> {
    match entry {
        HistoryEntry::Purge(config, now) => tables::purge(connection, config, *now),
        HistoryEntry::Transaction(transaction) => transactions::record(connection, transaction),
        HistoryEntry::Cluster(nodes, size, now) => {
            events::record_size(connection, nodes, size, *now)?;
            outages::record_all(connection, nodes)
        }
        HistoryEntry::Wait(wait) => waits::record(connection, wait),
        HistoryEntry::Throttle(array, most, now) => waits::record_throttle(connection, *array, *most, *now),
    }
}
