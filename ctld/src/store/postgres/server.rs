//! The database that trestle.toml names: connecting to it, and what its head row says.

use std::time::Duration;

use conf::Config;

use super::libpq::Session;
use crate::database::StoreError;
use crate::store::schema;

/// A moment in the state's history.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Position {
    pub epoch: i64,
    pub sequence: i64,
}

#[derive(Clone)]
pub(super) struct Server {
    /// A libpq connection string.
    target: String,
    pub cluster: String,
}

impl Server {
    pub fn of(config: &Config) -> Option<Self> {
        Some(Self { target: config.extras.state.postgresql.clone()?, cluster: config.client.cluster_name.clone() })
    }

    /// `epoch` is zero for a session that does not hold the lease.
    pub fn connect(&self, epoch: i64, timeout: Duration) -> Result<Session, StoreError> {
        let mut session = Session::connect(&self.target, timeout)?;
        session.run(
            "SELECT set_config(name, value, false) FROM (VALUES
                 ('application_name', $1::text), ('client_min_messages', 'error'), ('lock_timeout', '1s'),
                 ('default_transaction_isolation', 'read committed'), ('idle_in_transaction_session_timeout', '60s'),
                 ('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'))
             ) AS settings (name, value)",
            &[session_name(epoch).as_bytes()],
        )?;
        Ok(session)
    }

    pub fn check_cluster(&self, cluster: &[u8]) -> Result<(), StoreError> {
        if cluster == self.cluster.as_bytes() {
            return Ok(());
        }
        Err(StoreError::Unusable(format!(
            "PostgreSQL holds the state of cluster {}, not {}; give each cluster a database of its own",
            cluster.escape_ascii(),
            self.cluster
        )))
    }
}

pub(super) fn session_name(epoch: impl std::fmt::Display) -> String {
    format!("slurmctld, epoch {epoch}")
}

pub(super) fn has_state(session: &mut Session) -> Result<bool, StoreError> {
    Ok(session.run("SELECT to_regclass('trestle_head') IS NOT NULL", &[])?.first().is_some_and(|row| row.flag(0)))
}

/// The format of the state in PostgreSQL, if this build knows it.
pub(super) fn format_of(session: &mut Session) -> Result<u32, StoreError> {
    let found = session.run("SELECT format FROM trestle_head", &[])?.first().ok_or_else(no_head)?.number(0);
    match u32::try_from(found) {
        Ok(format @ 1..=schema::FORMAT) => Ok(format),
        _ => Err(other_format(found)),
    }
}

pub(super) fn other_format(found: i64) -> StoreError {
    StoreError::Unusable(format!(
        "the state in PostgreSQL has format {found}, and this build's is {}; run a newer Trestle",
        schema::FORMAT
    ))
}

pub(super) fn no_head() -> StoreError {
    StoreError::Unusable("trestle_head in PostgreSQL is empty".into())
}
