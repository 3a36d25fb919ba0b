//! Which of several controllers serves: the one that holds the lock of the file that they share, or the lease in
//! PostgreSQL.
//!
//! The store keeps them from serving at once. Two small files beside the state, or two columns beside the lease, carry
//! requests from one to another, and nothing is lost if one goes unread.

use std::error::Error;
use std::net::{ToSocketAddrs, UdpSocket};
use std::path::PathBuf;
use std::time::Duration;

use conf::{Config, Controller};

use crate::clock::now;
use crate::database::files::DATABASE;
use crate::hub::Ending;
use crate::store::{Attempt, Candidate, LeaseState, Store, StoreError};

/// Rewritten by the controller that was told to shut down.
const SHUTDOWN: &str = "trestle.shutdown";
/// Rewritten again and again by the primary while it waits for a backup to step down.
const PRIMARY_WAITS: &str = "trestle.primary-waits";
const POLL: Duration = Duration::from_millis(250);
/// Longer than the primary takes from one try at the lock to the next.
const HEAD_START: Duration = Duration::from_secs(2);

#[derive(Debug, thiserror::Error)]
#[error("this host, {0}, is not named by a SlurmctldHost line")]
pub(super) struct NotAController(String);

pub(super) struct Failover {
    /// This host's place among the SlurmctldHost lines.
    pub place: usize,
    alone: bool,
    folder: PathBuf,
}

impl Failover {
    pub fn of(config: &Config) -> Result<Self, NotAController> {
        let controllers = &config.client.controllers;
        let host = service::short_hostname();
        let is_named = |controller: &Controller| {
            controller.host.split('.').next().is_some_and(|name| name.eq_ignore_ascii_case(&host))
        };
        let place = controllers.iter().position(is_named).or_else(|| controllers.iter().position(is_here));
        let place = place.ok_or(NotAController(host))?;
        Ok(Self { place, alone: controllers.len() == 1, folder: config.daemons.state_save_location.clone() })
    }

    /// The state, if this is the primary and nobody holds it.
    pub fn try_open(&self, config: &Config) -> Result<Option<Store>, StoreError> {
        if self.place > 0 {
            return Ok(None);
        }
        if let Some(mut candidate) = Candidate::new(config, self.place) {
            return match candidate.attempt() {
                Ok(Attempt::Won(leased)) => Ok(Some(Store::from(*leased))),
                Ok(_) | Err(StoreError::Postgres(_) | StoreError::Deposed(_)) => Ok(None),
                Err(error) => Err(error),
            };
        }
        match Store::open(&self.folder) {
            Err(StoreError::Locked(_)) if !self.alone => Ok(None),
            opened => opened.map(Some),
        }
    }

    /// Waits for the state. Nothing if the cluster is shut down meanwhile.
    pub async fn wait(&self, config: &Config) -> Result<Option<Store>, Box<dyn Error>> {
        if let Some(candidate) = Candidate::new(config, self.place) {
            return wait_for_lease(candidate).await;
        }
        let shutdown = self.read(SHUTDOWN);
        if self.place > 0 {
            tokio::time::sleep(HEAD_START).await;
        }
        let mut warned = false;
        loop {
            if self.place == 0 {
                self.write(PRIMARY_WAITS);
            }
            // A backup whose folder is not the shared one must not start a second, empty cluster.
            let opened = if self.folder.join(DATABASE).exists() {
                let folder = self.folder.clone();
                Some(tokio::task::spawn_blocking(move || Store::open(&folder)).await?)
            } else {
                None
            };
            if self.read(SHUTDOWN) != shutdown {
                return Ok(None);
            }
            match opened {
                Some(Err(StoreError::Locked(_))) => {}
                Some(opened) => return Ok(Some(opened?)),
                None if warned => {}
                None => {
                    tracing::warn!("{} holds no state yet; controllers must share it", self.folder.display());
                    warned = true;
                }
            }
            tokio::time::sleep(POLL).await;
        }
    }

    /// Returns when this is a backup and the primary wants its place back, or when the lease is lost.
    pub async fn replaced(&self, lease: Option<&LeaseState>) -> Ending {
        if let Some(lease) = lease {
            while lease.is_held() {
                if self.place > 0 && lease.primary_waits() {
                    return Ending::StepDown;
                }
                tokio::time::sleep(POLL).await;
            }
            return Ending::Deposed;
        }
        if self.place == 0 {
            return std::future::pending().await;
        }
        let before = self.read(PRIMARY_WAITS);
        while self.read(PRIMARY_WAITS) == before {
            tokio::time::sleep(POLL).await;
        }
        Ending::StepDown
    }

    pub fn announce_shutdown(&self, lease: Option<&LeaseState>) {
        if let Some(lease) = lease {
            lease.announce_shutdown();
        } else if !self.alone {
            self.write(SHUTDOWN);
        }
    }

    fn read(&self, name: &str) -> Option<Vec<u8>> {
        std::fs::read(self.folder.join(name)).ok()
    }

    fn write(&self, name: &str) {
        let path = self.folder.join(name);
        if let Err(error) = std::fs::write(&path, format!("{}\n", now())) {
            tracing::error!("cannot write {}: {error}", path.display());
        }
    }
}

async fn wait_for_lease(mut candidate: Candidate) -> Result<Option<Store>, Box<dyn Error>> {
    let mut logged = String::new();
    loop {
        let (attempt, returned) = tokio::task::spawn_blocking(move || (candidate.attempt(), candidate)).await?;
        candidate = returned;
        let obstacle = match attempt {
            Ok(Attempt::Won(leased)) => return Ok(Some(Store::from(*leased))),
            Ok(Attempt::ShutDown) => return Ok(None),
            Ok(Attempt::Held) => String::new(),
            Ok(Attempt::Empty) => "PostgreSQL holds no state yet; only the primary controller creates one".into(),
            Err(error @ (StoreError::Postgres(_) | StoreError::Deposed(_))) => error.to_string(),
            Err(error) => return Err(error.into()),
        };
        if obstacle != logged && !obstacle.is_empty() {
            tracing::error!("{obstacle}");
        }
        logged = obstacle;
        tokio::time::sleep(POLL).await;
    }
}

/// Whether the controller's address is one of this host's.
fn is_here(controller: &Controller) -> bool {
    let addresses = (controller.address.as_str(), 0).to_socket_addrs();
    addresses.into_iter().flatten().any(|address| UdpSocket::bind(address).is_ok())
}
