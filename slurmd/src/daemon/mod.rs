//! slurmd, which joins the controller, the supervisors and the site's hooks.

mod gpu_progress;
mod hooks;
mod host;
mod identity;
mod lease_keeper;
mod ledger;
mod logs;
mod network;
mod node;
mod reboot;
mod repair;
mod spool;
mod status;
mod watch;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use conf::{Config, NodeConfig};
use proto::node::Registration;
use proto::node_status::{self, NodeStatus};
use proto::transport::{self, Auth, Dialer, local};
use service::Startup;
use tokio::sync::mpsc::unbounded_channel;

use self::host::Host;
use self::node::{Node, Reload};
use self::spool::Spool;

pub use identity::find_node;
pub use logs::read_logs;
pub(crate) use spool::extern_journals;

/// What a node daemon is started with.
pub struct Daemon {
    pub config: Config,
    pub node: NodeConfig,
    /// `-Z`: the words of `--conf`.
    pub dynamic: Option<String>,
    /// What the controller is to show of the node, from the options of these names.
    pub instance_id: Option<String>,
    pub instance_type: Option<String>,
    pub extra: Option<String>,
    /// `-b`: tell the controller that the host has just booted.
    pub rebooted: bool,
    /// `-c`: end the jobs that an earlier daemon left.
    pub clean: bool,
    pub dialer: Dialer,
    pub startup: Startup,
    pub reload: Box<Reload>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot use SlurmdSpoolDir {folder}: {cause}")]
    Spool { folder: PathBuf, cause: io::Error },
    #[error("cannot listen on {address}:{port}: {cause}")]
    Listen { address: String, port: u16, cause: io::Error },
    #[error("slurm.conf asks for private folders, but job_container.conf gives no BasePath")]
    NoBasePath,
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Serves until SIGTERM or `scontrol shutdown`. Steps run on afterwards.
pub fn run(daemon: Daemon) -> Result<(), Error> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(serve(daemon));
    // A dial or a driver call may be under way, and nothing depends on its end.
    runtime.shutdown_background();
    outcome
}

async fn serve(daemon: Daemon) -> Result<(), Error> {
    let Daemon { config, node, dynamic, instance_id, instance_type, extra, rebooted, clean, dialer, startup, reload } =
        daemon;
    if config.logins.private_folders.as_ref().is_some_and(conf::FolderTable::lacks_base) {
        return Err(Error::NoBasePath);
    }
    let folder = config.daemons.slurmd_spool_dir.expand(&node.name, &node.hostname);
    let spool = Spool::open(&folder).map_err(|cause| Error::Spool { folder, cause })?;
    let local = match dialer.auth() {
        Auth::Key(_) => Some(local::Listener::bind(&config.node_socket(&node.name, &node.hostname))?),
        _ => None,
    };
    let status_socket = local::Listener::bind(&spool.root.join(node_status::SOCKET))?;
    let address = if config.daemons.slurmd_listens_on_any { None } else { Some(node.address.as_str()) };
    let listener = network::bind(address, node.port).map_err(|cause| Error::Listen {
        address: address.unwrap_or("*").into(),
        port: node.port,
        cause,
    })?;

    let (events, inbox) = unbounded_channel();
    let config = Arc::new(config);
    let host = Arc::new(Host::new(spool, events.clone()));
    host.configure(&config, &node);
    if rebooted {
        host.with(|it| it.devices.was_rebooted());
    }
    let introduction = identity::introduction(&node.name, listener.local_addr()?.port(), dynamic, rebooted);
    let introduction = Registration { instance_id, instance_type, extra, ..introduction };
    let status = NodeStatus {
        name: node.name.clone(),
        version: introduction.version.clone(),
        pid: std::process::id(),
        started: introduction.daemon_start,
        hardware: crate::devices::hardware(&config.daemons.tmp_fs.expand(&node.name, &node.hostname)),
        steps: Vec::new(),
    };
    tokio::spawn(status::serve(status_socket, Arc::clone(&host), status));
    let mut state = Node::new(Arc::clone(&host), config, reload.into(), introduction);
    state.adopt_steps(clean);
    tokio::spawn(network::accept_commands(listener, events.clone()));
    tokio::spawn(network::stay_linked(dialer.clone(), events));
    if let Some(local) = local {
        tokio::spawn(transport::forward(local, dialer));
    }
    let outcome = state.run(inbox, startup).await;
    host.blocking(Host::shut_down).await;
    Ok(outcome?)
}
