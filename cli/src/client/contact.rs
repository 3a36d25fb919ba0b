//! Telling an outage of the controller, which a waiting command sits out, from the loss of this host's own network.

use std::io::ErrorKind;
use std::net::{TcpStream, ToSocketAddrs};
use std::time::{Duration, Instant};

use conf::{ClientConfig, Config};
use proto::transport::UNREACHABLE;
use proto::{Code, Refusal};

/// How many rounds of calls fit in the patience.
const ROUNDS: u32 = 4;
const NODES_PER_ROUND: usize = 8;
const CALL_TIMEOUT: Duration = Duration::from_millis(500);
/// Without a network each name may take seconds to look up, and signals wait meanwhile.
const LONGEST_ROUND: Duration = Duration::from_secs(5);

/// What is known of one outage.
pub(super) struct Contact {
    /// At first, when the outage began.
    last_round: Instant,
    rounds: usize,
    /// Since when no host of the cluster has answered.
    silent_since: Option<Instant>,
}

impl Contact {
    pub fn lost() -> Self {
        Self { last_round: Instant::now(), rounds: 0, silent_since: None }
    }

    pub fn check(&mut self, config: &ClientConfig) -> Result<(), Refusal> {
        let patience = config.silence_limit();
        // What becomes of a job's own processes is for their node and the controller to say.
        if self.last_round.elapsed() < patience / ROUNDS || std::env::var_os("SLURMD_NODENAME").is_some() {
            return Ok(());
        }
        let began = Instant::now();
        let is_heard = self.any_host_answers(config);
        self.last_round = Instant::now();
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
