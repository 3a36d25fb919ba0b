//! Joining a task's X program to srun, in a child that has become the user.
//!
//! The kernel says whose each connection is, so the node needs no cookie and the display's own never leaves srun's host.

use std::io::{self, Read};
use std::net::{TcpListener, TcpStream};
use std::os::fd::AsRawFd;
use std::time::Duration;

use proto::stream::FromStep;
use proto::transport::{self, Channel};

use super::children::Helper;
use super::clients::ClientId;
use super::step::Step;

/// These processes run outside the step's cgroup.
const MOST_CONNECTIONS: usize = 256;
const PATIENCE: Duration = Duration::from_secs(10);

pub fn await_program(step: &mut Step, id: ClientId) {
    let has_room = step.children.count_helpers(Helper::Display) < MOST_CONNECTIONS;
    let is_running = step.has_started && !step.children.all_tasks_ended();
    if let Some(listener) = &step.display
        && has_room
        && is_running
        && let Some(channel) = step.clients.take(id)
    {
        let user = &step.plan.user;
        let kept = [channel.as_raw_fd(), listener.as_raw_fd()];
        let work = || Ok(serve(channel, listener, user.uid).is_err().into());
        // If this fails, srun sees the connection close and calls again.
        let _ = step.children.start_helper_as(user, Helper::Display, &kept, work);
    } else {
        step.clients.send(id, &FromStep::Failed("the step has no display to wait on".into()));
        step.clients.dismiss(id);
    }
}

fn serve(mut channel: Channel, listener: &TcpListener, uid: u32) -> transport::Result<()> {
    loop {
        let (mut socket, peer) = listener.accept()?;
        if service::ports::connecting_user(peer, listener.local_addr()?)? != Some(uid) {
            continue;
        }
        if let Ok(start) = read_greeting(&mut socket) {
            channel.send(&FromStep::DisplayOpened(start.into()), None)?;
            return transport::tunnel::carry(channel, socket);
        }
    }
}

/// Gives the byte order and the version, and drops whatever the program offers as its authority.
fn read_greeting(socket: &mut TcpStream) -> io::Result<Vec<u8>> {
    socket.set_read_timeout(Some(PATIENCE))?;
    let mut header = [0; 12];
    socket.read_exact(&mut header)?;
    let read_length = if header[0] == b'B' { u16::from_be_bytes } else { u16::from_le_bytes };
    let padded = |at: usize| usize::from(read_length([header[at], header[at + 1]])).next_multiple_of(4);
    socket.read_exact(&mut vec![0; padded(6) + padded(8)])?;
    Ok(header[..6].to_vec())
}
