//! Joining a connection of `trestle forward` to a port of this node, in a child that has become the user.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream};
use std::os::fd::{AsFd, AsRawFd};
use std::time::{Duration, Instant};

use proto::stream::FromStep;
use proto::transport::{self, Channel};

use super::children::Helper;
use super::clients::ClientId;
use super::fork::describe;
use super::step::Step;

/// These processes run outside the step's cgroup.
const MOST_TUNNELS: usize = 256;
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Debug, thiserror::Error)]
enum NotJoined {
    #[error("the step is not running")]
    NotRunning,
    #[error("the job has {MOST_TUNNELS} forwarded connections already")]
    TooMany,
    #[error("nothing listens there")]
    NoListener,
    #[error("another user's program listens there")]
    Foreign,
    #[error("{}", describe(.0))]
    Io(#[from] io::Error),
}

/// From here on the connection is the child's, so its traffic does not pass through the supervisor.
pub fn open(step: &mut Step, id: ClientId, port: u16) {
    if let Err(cause) = start_child(step, id, port) {
        step.clients.send(id, &FromStep::Failed(cause.to_string()));
        step.clients.dismiss(id);
    }
}

fn start_child(step: &mut Step, id: ClientId, port: u16) -> Result<(), NotJoined> {
    // A child that was started after the step had been cleared away would outlive the job.
    let has_tasks = step.has_started && !step.children.all_tasks_ended();
    let holds_logins = step.plan.is_extern() && step.may_start().is_ok();
    if !has_tasks && !holds_logins {
        return Err(NotJoined::NotRunning);
    }
    if step.children.count_helpers(Helper::Tunnel) >= MOST_TUNNELS {
        return Err(NotJoined::TooMany);
    }
    let Some(channel) = step.clients.take(id) else { return Ok(()) };
    let user = &step.plan.user;
    let kept = [channel.as_raw_fd()];
    let work = || Ok(serve(channel, port, user.uid).is_err().into());
    Ok(step.children.start_helper_as(user, Helper::Tunnel, &kept, work)?)
}

fn serve(mut channel: Channel, port: u16, uid: u32) -> transport::Result<()> {
    let own_address = TcpStream::from(channel.as_fd().try_clone_to_owned()?).local_addr()?.ip();
    let deadline = Some(Instant::now() + PATIENCE);
    match connect(own_address, port, uid) {
        Ok(socket) => {
            channel.send(&FromStep::Connected, deadline)?;
            transport::tunnel::carry(channel, socket)
        }
        Err(cause) => channel.send(&FromStep::Failed(cause.to_string()), deadline),
    }
}

/// Jobs share their node's ports, and a notebook's token must not go to a neighbour who took the port first.
fn connect(own_address: IpAddr, port: u16, uid: u32) -> Result<TcpStream, NotJoined> {
    let mut failure = NotJoined::NoListener;
    for host in [Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into(), own_address] {
        let address = SocketAddr::new(host, port);
        let users = service::ports::listening_users(address)?;
        // Root listens for a user's Docker container.
        if users.iter().any(|&user| user != uid && user != 0) {
            failure = NotJoined::Foreign;
        } else if !users.is_empty() {
            match TcpStream::connect_timeout(&address, PATIENCE) {
                Ok(socket) => return Ok(socket),
                Err(error) => failure = error.into(),
            }
        }
    }
    Err(failure)
}
