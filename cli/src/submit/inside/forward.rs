//! `trestle forward`: brings ports of a job to this host's loopback. Each connection has a thread and a tunnel.

use std::io::ErrorKind;
use std::net::{Ipv4Addr, Ipv6Addr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use nix::unistd::geteuid;
use proto::control::Target;
use proto::transport::tunnel;
use proto::{Code, JobState};

use super::find::{self, POLL};
use super::way::Way;
use crate::client::Client;
use crate::command::{Outcome, print};
use crate::failure::Failure;
use crate::one_job::refused;

/// How long connections may take, after the job's end, to deliver what is on its way.
const LAST_BYTES: Duration = Duration::from_secs(3);
const STATE_POLL: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
#[command(after_help = "\
It stays until the job ends. Connections of other users of this host are refused.

Examples:
  trestle forward 7 8888
  trestle forward notebook 9000:8888 6006")]
pub(crate) struct Forward {
    /// Another of the job's nodes than its first
    #[arg(short = 'w', long, value_name = "NODE")]
    node: Option<String>,
    /// An id such as 7 or 7_3, or the name of one of your jobs
    #[arg(value_name = "JOB")]
    job: String,
    /// A port here and the job's port, or one number for both. A LOCAL of 0 takes any free port
    #[arg(value_name = "LOCAL:REMOTE", required = true)]
    ports: Vec<String>,
}

struct Forwarder {
    way: Way,
    open: AtomicUsize,
    /// A browser tries again and again, so a complaint is not repeated.
    last_complaint: Mutex<Option<Failure>>,
}

impl Forward {
    pub fn run(self) -> Outcome {
        let ports = self.ports.iter().map(|text| read_ports(text)).collect::<Result<Vec<_>, _>>()?;
        let mut client = Client::new()?;
        let (target, job) = find::active(&mut client, &self.job)?;
        if job.state != JobState::Pending {
            find::node(&job, self.node.as_deref())?;
        }
        let bound = ports.iter().map(|&(local, _)| listen(local)).collect::<Result<Vec<_>, _>>()?;
        let way = Way::new(Client::with_config(client.config().clone()), target.clone(), self.node);
        let forwarder = Arc::new(Forwarder { way, open: AtomicUsize::new(0), last_complaint: Mutex::default() });
        for (listeners, (_, remote)) in bound.into_iter().zip(ports) {
            print(format!("Forwarding {} to port {remote} of job {target}\n", listeners[0].local_addr()?))?;
            for listener in listeners {
                let forwarder = Arc::clone(&forwarder);
                thread::Builder::new().spawn(move || forwarder.accept(&listener, remote))?;
            }
        }
        await_end(&mut client, &target)?;
        let ended = Instant::now();
        while forwarder.open.load(Ordering::Relaxed) > 0 && ended.elapsed() < LAST_BYTES {
            thread::sleep(POLL);
        }
        Ok(0)
    }
}

fn read_ports(text: &str) -> Result<(u16, u16), Failure> {
    let (local, remote) = text.split_once(':').unwrap_or((text, text));
    match (local.parse(), remote.parse()) {
        (Ok(local), Ok(remote @ 1..)) => Ok((local, remote)),
        _ => {
            Err(Failure::error(format!("invalid ports '{text}': give LOCAL:REMOTE, each up to 65535, as in 8888:8888")))
        }
    }
}

/// On both loopback addresses: a browser may take `localhost` for either, and must not find another user there.
fn listen(port: u16) -> Result<Vec<TcpListener>, Failure> {
    let cannot = |error: std::io::Error| match error.kind() {
        ErrorKind::AddrInUse => Failure::error(format!("port {port} is in use on this host")),
        _ => Failure::error(format!("cannot listen on port {port}: {error}")),
    };
    let first = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(cannot)?;
    match TcpListener::bind((Ipv6Addr::LOCALHOST, first.local_addr()?.port())) {
        Ok(second) => Ok(vec![first, second]),
        Err(error) if error.kind() == ErrorKind::AddrInUse => Err(cannot(error)),
        // The host has no IPv6.
        Err(_) => Ok(vec![first]),
    }
}

/// Sits out any outage of the controller, which the tunnels do not need.
fn await_end(client: &mut Client, target: &Target) -> Result<(), Failure> {
    loop {
        match find::look_up(client, target) {
            Ok(jobs) if jobs.iter().all(find::has_ended) => return Ok(()),
            Ok(_) => {}
            Err(refusal) if refusal.code == Code::UnknownJob => return Ok(()),
            Err(refusal) if refusal.code == Code::Unavailable => client.check_contact()?,
            Err(refusal) => return Err(refused(target, &refusal)),
        }
        thread::sleep(STATE_POLL);
    }
}

impl Forwarder {
    fn accept(self: &Arc<Self>, listener: &TcpListener, remote: u16) {
        loop {
            let served = listener.accept().and_then(|(socket, _)| {
                let forwarder = Arc::clone(self);
                thread::Builder::new().spawn(move || forwarder.serve(socket, remote))
            });
            if let Err(error) = served {
                self.complain(Failure::error(format!("cannot take a connection: {error}")));
                thread::sleep(POLL);
            }
        }
    }

    fn serve(&self, socket: TcpStream, remote: u16) {
        match check_user(&socket).and_then(|()| self.way.open(remote)) {
            Ok(channel) => {
                self.open.fetch_add(1, Ordering::Relaxed);
                // The programs at its ends see that it has been cut.
                let _ = tunnel::carry(channel, socket);
                self.open.fetch_sub(1, Ordering::Relaxed);
            }
            Err(failure) => self.complain(failure),
        }
    }

    fn complain(&self, failure: Failure) {
        let mut last = self.last_complaint.lock().unwrap_or_else(PoisonError::into_inner);
        if last.as_ref() != Some(&failure) {
            last.insert(failure).report();
        }
    }
}

fn check_user(socket: &TcpStream) -> Result<(), Failure> {
    let find_user = || service::ports::connecting_user(socket.peer_addr()?, socket.local_addr()?);
    let cause = match find_user() {
        Ok(Some(uid)) if uid == geteuid().as_raw() => return Ok(()),
        Ok(Some(uid)) => format!("it comes from another user, uid {uid}"),
        Ok(None) => "it was closed before its user was known".into(),
        Err(error) => format!("its user cannot be told: {error}"),
    };
    Err(Failure::error(format!("a connection is refused: {cause}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ports_are_one_number_or_two() {
        assert_eq!(["80", "0:81"].map(|text| read_ports(text).unwrap()), [(80, 80), (0, 81)]);
        assert!(["", "0", "80:0", "80:", "65536:1", "a:b", "1:2:3"].iter().all(|text| read_ports(text).is_err()));
    }
}
