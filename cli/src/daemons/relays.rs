//! Vouches for this host's commands to the other clusters that use auth/slurm, each on a socket of its own.

use std::io;
use std::path::Path;
use std::thread::JoinHandle;

use conf::extras::OtherCluster;
use conf::{Auth, ClientConfig};
use proto::transport::{Dialer, forward, local};
use tokio::sync::oneshot;

/// Serves until it is dropped, and then removes the sockets.
pub(super) struct Relays(Option<(oneshot::Sender<()>, JoinHandle<()>)>);

impl Relays {
    /// `socket` and `key` are the daemon's own. A cluster that cannot be served costs a line in the log, since the
    /// daemon's own cluster needs none of this.
    pub fn start(config: &ClientConfig, socket: &Path, key: &Path) -> Self {
        let others = config.other_clusters().unwrap_or_else(|error| {
            tracing::error!("commands on this host cannot reach other clusters: {error}");
            Vec::new()
        });
        let mut relays = Vec::new();
        for other in others {
            match open(config, &other, socket, key) {
                Ok(relay) => relays.extend(relay),
                Err(error) => tracing::warn!("commands on this host cannot reach cluster {}: {error}", other.name),
            }
        }
        if relays.is_empty() {
            return Self(None);
        }
        let serving = spawn(relays).inspect_err(|error| tracing::error!("cannot serve other clusters: {error}"));
        Self(serving.ok())
    }
}

impl Drop for Relays {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

/// Nothing under munge, where commands dial for themselves.
fn open(
    own: &ClientConfig,
    other: &OtherCluster,
    socket: &Path,
    key: &Path,
) -> io::Result<Option<(local::Listener, Dialer)>> {
    let config = own.aimed_at(other);
    if config.auth != Auth::Slurm {
        return Ok(None);
    }
    let dialer = crate::client::dialer(&config, other.key_file.as_deref().unwrap_or(key))?;
    Ok(Some((local::Listener::bind(&config.socket_for_cluster(socket.to_owned()))?, dialer)))
}

fn spawn(relays: Vec<(local::Listener, Dialer)>) -> io::Result<(oneshot::Sender<()>, JoinHandle<()>)> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let (stop, stopped) = oneshot::channel();
    let thread = std::thread::Builder::new().name("relays".into()).spawn(move || {
        for (listener, dialer) in relays {
            runtime.spawn(async move {
                if let Err(error) = forward(listener, dialer).await {
                    tracing::error!("commands on this host no longer reach another cluster: {error}");
                }
            });
        }
        // It ends when the sender is dropped.
        let _ = runtime.block_on(stopped);
        runtime.shutdown_background();
    })?;
    Ok((stop, thread))
}
