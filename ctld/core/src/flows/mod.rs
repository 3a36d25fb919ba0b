//! What happens on an event that concerns several owners. A flow keeps no data: it calls the owners in the right order.
//!
//! Each file uses only those listed before it in ARCHITECTURE.md.

pub(crate) mod accounts;
mod accrual;
pub(crate) mod actions;
pub(crate) mod admin;
pub(crate) mod amend;
pub(crate) mod audit;
pub(crate) mod batches;
mod change_log;
pub(crate) mod chores;
pub(crate) mod crontabs;
mod effort;
mod ending;
mod expedite;
mod faults;
mod hangs;
mod healing;
mod holds;
mod immediate;
pub(crate) mod import;
mod imported_jobs;
mod late_ends;
mod launch;
mod lending;
mod mail;
mod node_changes;
pub(crate) mod node_loss;
pub(crate) mod node_messages;
mod node_removal;
mod pace;
mod power;
mod preempt;
mod reconfigure;
mod registration;
mod repair;
mod replacing;
mod replicas;
mod reservations;
mod resize;
pub(crate) mod restore;
pub(crate) mod schedule;
mod search;
pub(crate) mod services;
pub(crate) mod settle;
mod shrink;
pub(crate) mod step_requests;
pub(crate) mod submit;
#[cfg(test)]
mod tests;
pub(crate) mod time;
mod top;
pub(crate) mod triggers;
mod update;
pub(crate) mod watch;
pub(crate) mod why;
