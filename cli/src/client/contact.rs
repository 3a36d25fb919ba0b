//! Telling an outage of the controller, which a waiting command sits out, from the loss of this host's own network.

use std::io::ErrorKind;
use std::net::{TcpStream, ToSocketAddrs};
use std::time::{Duration, Instant};

use conf::{ClientConfig, Config};
use proto::transport::UNREACHABLE;
use proto::{Code, Refusal};

use crate::client::Client;

/// How many rounds of calls fit in the patience.
const ROUNDS: u32 = 4;
const NODES_PER_ROUND: usize = 8;
const CALL_TIMEOUT: Duration = Duration::from_millis(500);
/// Without a network each name may take seconds to look up, and signals wait meanwhile.
const LONGEST_ROUND: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(crate) struct Contact {
    last_round: Option<Instant>,
    rounds: usize,
    /// Since when no host of the cluster has answered.
    silent_since: Option<Instant>,
}

impl Contact {
    /// To be called after each try at the controller. It fails once this host is cut off from the whole cluster.
    pub fn check(&mut self, client: &Client) -> Result<(), Refusal> {
        let Some(failing_since) = client.failing_since() else {
            self.silent_since = None;
            return Ok(());
        };
        let patience = client.config().silence_limit();
        let is_due = self.last_round.unwrap_or(failing_since).max(failing_since).elapsed() >= patience / ROUNDS;
        // What becomes of a job's own processes is for their node and the controller to say.
        if !is_due || std::env::var_os("SLURMD_NODENAME").is_some() {
            return Ok(());
        }
        let began = Instant::now();
        let is_heard = self.any_host_answers(client.config());
        self.last_round = Some(Instant::now());
        self.rounds += 1;
        if is_heard {
            self.silent_since = None;
        } else if self.silent_since.get_or_insert(began).elapsed() >= patience {
            return Err(Refusal::coded(Code::Unavailable, UNREACHABLE).note(format!(
                "this host is cut off: neither a controller's host nor any node that was tried has answered for {} s",
                patience.as_secs()
            )));
        }
        Ok(())
    }

    fn any_host_answers(&self, config: &ClientConfig) -> bool {
        if config.controllers.iter().any(|controller| answers(&controller.address, config.slurmctld_port)) {
            return true;
        }
        let Ok(whole) = Config::load_from(&config.path) else { return false };
        // Nodes from all over the cluster, and others in each round.
        let stride = whole.nodes.len().div_ceil(NODES_PER_ROUND).max(1);
        let nodes = whole.nodes.iter().skip(self.rounds % stride).step_by(stride);
        let began = Instant::now();
        nodes.take_while(|_| began.elapsed() < LONGEST_ROUND).any(|node| answers(&node.address, node.port))
    }
}

/// A refusal is an answer too: the host is there.
fn answers(host: &str, port: u16) -> bool {
    let mut addresses = (host, port).to_socket_addrs().into_iter().flatten();
    addresses.any(|address| match TcpStream::connect_timeout(&address, CALL_TIMEOUT) {
        Ok(_) => true,
        Err(error) => error.kind() == ErrorKind::ConnectionRefused,
    })
}
