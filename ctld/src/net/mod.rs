//! The controller's connections: commands on its local socket, and nodes and commands on its port.

mod backup;
mod cache;
mod command;
mod configless;
mod directory;
mod hosts;
mod listen;
mod lookups;
mod node;
mod portal;
mod queries;
mod routes;
mod submit;
mod tokens;
mod users;

use std::sync::Arc;
use std::sync::atomic::AtomicI64;

use proto::transport::Auth;
use tokio::sync::{Mutex, Semaphore, watch};

use crate::daemon::{Hub, Logging};
use crate::hooks::SubmitScript;
use directory::Directory;
use hosts::Hosts;
pub(crate) use listen::{bind, stand_by};
pub use portal::Portal;
pub(crate) use routes::Routes;
use tokens::Tokens;
use users::Users;

/// How many messages from nodes may wait for the core. Past that, nodes are not read from.
const NODE_BACKLOG: usize = 4096;

pub(crate) struct Server {
    pub hub: Arc<Hub>,
    pub directory: Arc<Directory>,
    pub tokens: Tokens,
    pub script: SubmitScript,
    pub logging: Logging,
    pub reconfiguring: Mutex<()>,
    users: Users,
    hosts: Hosts,
    auth: Auth,
    /// This controller's place among the SlurmctldHost lines.
    place: usize,
    node_backlog: Arc<Semaphore>,
    /// When a failed authentication was last logged.
    last_refusal: AtomicI64,
    /// Every connection holds a receiver, so this also counts them.
    closing: watch::Sender<()>,
}

impl Server {
    pub fn new(hub: Arc<Hub>, auth: Auth, place: usize, script: SubmitScript, logging: Logging) -> Arc<Self> {
        Arc::new(Self {
            directory: Directory::new(Arc::clone(&hub)),
            hub,
            users: Users::default(),
            hosts: Hosts::default(),
            tokens: Tokens::default(),
            script,
            logging,
            reconfiguring: Mutex::default(),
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

/// Runs slow work away from the threads that serve connections.
async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, proto::Refusal> {
    let done = tokio::task::spawn_blocking(work).await;
    done.map_err(|error| proto::Refusal::new("Unspecified error").note(format!("the controller failed: {error}")))
}
