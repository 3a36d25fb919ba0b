//! What was changed through sacctmgr.

use proto::Refusal;
use proto::accounting::{Action, LogQuery, Transaction, TransactionPage};
use rusqlite::{Connection, Result};

use super::context::{Context, unreadable};
use super::stored::{Sealed, StoredTransaction};
use super::tables;

pub(super) fn record(connection: &Connection, transaction: &Transaction) -> Result<()> {
    let mut insert = connection.prepare_cached("INSERT INTO history_transactions (time, record) VALUES (?, ?)")?;
    insert.execute((transaction.time, StoredTransaction::encode(transaction)?)).map(drop)
}

pub(super) fn list(context: &Context, query: LogQuery) -> Result<TransactionPage, Refusal> {
    let sql = "SELECT record, id FROM history_transactions WHERE id >= ? AND time >= ? AND time <= ? ORDER BY id";
    let read = |connection: &Connection| tables::log_page::<StoredTransaction, Transaction>(connection, sql, query);
    let (rows, next) = context.reader.read(read).map_err(unreadable)?;
    // A transaction names accounts, users and jobs, which PrivateData may keep from the caller.
    let private = context.snapshot.config.accounting.private_data;
    let shown = rows.into_iter().filter(|(_, transaction)| {
        let is_private = private.accounts || private.users || (private.jobs && transaction.action == Action::ModifyJob);
        context.restricted_to(is_private).is_none_or(|user| user == transaction.actor)
    });
    let transactions = shown.map(|(id, transaction)| Transaction { id, ..transaction }).collect();
    Ok(TransactionPage { transactions, next })
}
