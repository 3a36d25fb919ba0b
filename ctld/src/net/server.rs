//! What all of the controller's connections share.

use std::sync::Arc;
use std::sync::atomic::AtomicI64;

use proto::transport::{Auth, UNREACHABLE};
use proto::{Code, Refusal};
use service::Logging;
use tokio::sync::{Mutex, Semaphore, watch};

use super::directory::Directory;
use super::hosts::Hosts;
use super::log_level::SetLevel;
use super::tally::Tally;
use super::tokens::Tokens;
use super::users::Users;
use crate::hooks::SubmitScript;
use crate::hub::Hub;

/// How many messages from nodes may wait for the core. Past that, nodes are not read from.
const NODE_BACKLOG: usize = 4096;

pub(crate) struct Server {
    pub(super) hub: Arc<Hub>,
    pub(super) directory: Arc<Directory>,
    pub(super) tokens: Tokens,
    pub(super) script: SubmitScript,
    pub(super) logging: Logging,
    pub(super) log_level: Arc<SetLevel>,
    pub(super) tally: Arc<Tally>,
    pub(super) reconfiguring: Mutex<()>,
    /// Held through an import, and while one is undone.
    pub(super) importing: Arc<Mutex<()>>,
    pub(super) users: Users,
    pub(super) hosts: Hosts,
    pub(super) auth: Auth,
    /// This controller's place among the SlurmctldHost lines.
    pub(super) place: usize,
    pub(super) node_backlog: Arc<Semaphore>,
    /// When a failed authentication was last logged.
    pub(super) last_refusal: AtomicI64,
    /// Every connection holds a receiver, so this also counts them.
    pub(super) closing: watch::Sender<()>,
}

impl Server {
    pub fn new(hub: Arc<Hub>, auth: Auth, place: usize, script: SubmitScript, logging: Logging) -> Arc<Self> {
        let directory = Directory::new(Arc::clone(&hub));
        Arc::new(Self {
            tokens: Tokens::new(Arc::clone(&hub), Arc::clone(&directory)),
            directory,
            hub,
            users: Users::default(),
            hosts: Hosts::default(),
            script,
            logging,
            log_level: Arc::default(),
            tally: Arc::default(),
            reconfiguring: Mutex::default(),
            importing: Arc::default(),
            auth,
            place,
            node_backlog: Arc::new(Semaphore::new(NODE_BACKLOG)),
            last_refusal: AtomicI64::new(0),
            closing: watch::Sender::new(()),
        })
    }

    /// Has every connection send what it has been given and close. Call it once the core has stopped.
    pub async fn close(&self) {
        self.closing.send_replace(());
        self.closing.closed().await;
    }
}

pub(super) fn stopping() -> Refusal {
    Refusal::coded(Code::Unavailable, UNREACHABLE).note("slurmctld is stopping")
}
