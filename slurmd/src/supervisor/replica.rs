//! What a service's script has beside an ordinary one: a port, and a probe that says whether it is ready.

use std::io::{self, PipeReader, Read};
use std::net::{Ipv4Addr, SocketAddrV4};
use std::ops::Range;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};

use nix::sys::socket::{AddressFamily, SockFlag, SockType, SockaddrIn, bind, socket};
use proto::service::{Endpoint, Probe};

use super::children::{Children, Helper};
use super::daemon_link::DaemonLink;
use super::probe;
use crate::plan::{Failure, Plan, Report};

/// Below Linux's ephemeral ports, which an outgoing connection could take before the server has bound its own.
const PORTS: Range<u16> = 30_000..32_768;
/// A prober that is killed is started again, but not for ever.
const MOST_PROBERS: u32 = 100;

/// Does nothing in a step that is no replica's script.
#[derive(Default)]
pub struct Replica {
    /// With the socket whose name keeps the host's other supervisors from choosing that port.
    port: Option<(u16, UnixDatagram)>,
    /// The prober writes a byte for each change: whether the replica is ready.
    verdicts: Option<PipeReader>,
    probers: u32,
}

impl Replica {
    /// A job tends to get the same port each time that it starts.
    pub fn claim_port(&mut self, plan: &Plan) -> Result<u16, Failure> {
        let first = plan.start.step.job.job as usize % PORTS.len();
        let mut ports = PORTS.cycle().skip(first).take(PORTS.len());
        let claimed = ports.find_map(|port| Some((port, claim(port).ok()?))).ok_or_else(|| {
            Failure::Launch(format!("no port from {} to {} is free for the service", PORTS.start, PORTS.end - 1))
        })?;
        Ok(self.port.insert(claimed).0)
    }

    /// Once the script has been started.
    pub fn begin(&mut self, plan: &Plan, children: &mut Children, daemon: &mut DaemonLink) {
        let Some((port, _)) = self.port else { return };
        let text = plan.start.batch.as_ref().and_then(|batch| batch.probe.as_deref());
        daemon.report(&Report::Serving(Endpoint { port, is_ready: text.is_none() }));
        let Some(Ok(probe)) = text.map(str::parse::<Probe>) else { return };
        let Ok((verdicts, sink)) = io::pipe() else { return };
        let started = children.start_helper_as(&plan.user, Helper::Prober, &[sink.as_raw_fd()], || {
            probe::keep_probing(&probe, &plan.settings.address, port, &sink);
            Ok(0)
        });
        self.probers += 1;
        self.verdicts = started.is_ok().then_some(verdicts);
    }

    /// Readable when [`Self::hear_prober`] has something to do.
    pub fn source(&self) -> Option<BorrowedFd<'_>> {
        self.verdicts.as_ref().map(AsFd::as_fd)
    }

    pub fn hear_prober(&mut self, plan: &Plan, children: &mut Children, daemon: &mut DaemonLink) {
        let (Some((port, _)), Some(verdicts)) = (&self.port, &mut self.verdicts) else { return };
        let mut verdict = [0];
        let is_alive = verdicts.read_exact(&mut verdict).is_ok();
        if !is_alive {
            self.verdicts = None;
        }
        if children.all_tasks_ended() {
            return;
        }
        daemon.report(&Report::Serving(Endpoint { port: *port, is_ready: is_alive && verdict != [0] }));
        if !is_alive && self.probers < MOST_PROBERS {
            self.begin(plan, children, daemon);
        }
    }
}

/// The port itself is let go at once, since the server could not otherwise bind it.
fn claim(port: u16) -> io::Result<UnixDatagram> {
    let claim = UnixDatagram::bind_addr(&SocketAddr::from_abstract_name(format!("trestle-port-{port}"))?)?;
    let trial = socket(AddressFamily::Inet, SockType::Stream, SockFlag::SOCK_CLOEXEC, None)?;
    bind(trial.as_raw_fd(), &SockaddrIn::from(SocketAddrV4::new(Ipv4Addr::UNSPECIFIED, port)))?;
    Ok(claim)
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::*;

    #[test]
    fn a_port_is_given_once_and_never_while_a_server_has_it() {
        let plan = Plan::default();
        let mut first = Replica::default();
        let port = first.claim_port(&plan).unwrap();
        assert_ne!(Replica::default().claim_port(&plan).unwrap(), port);

        let _server = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).unwrap();
        drop(first);
        assert_ne!(Replica::default().claim_port(&plan).unwrap(), port);
    }
}
