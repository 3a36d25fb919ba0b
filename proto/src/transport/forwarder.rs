//! Carries local commands to the controller, vouching for who they are. slurmd and sackd run it.
//!
//! Each command has a link to itself while it is connected, so a slow one holds up no other. A link that is given back
//! is kept for a while, which spares the next command the handshake.

use std::borrow::Borrow;
use std::collections::HashMap;
use std::io;
use std::os::fd::OwnedFd;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tokio::time::timeout;

use super::budget::{MemoryBudget, connections_per_user};
use super::channel::Channel;
use super::dialer::{Dialer, Opening};
use super::error::{NOT_AUTHENTIC, Result, UNREACHABLE};
use super::frames::MAX_REPLY;
use super::link::{Link, Reader, Writer};
use super::liveness;
use super::local::{self, Listener};
use crate::{Code, Refusal};

const SPARE_LINKS: usize = 8;
const SPARE_FOR: Duration = Duration::from_secs(30);
const TIMEOUT: Duration = Duration::from_secs(10);

struct Forwarder {
    dialer: Dialer,
    host: String,
    connections_per_user: usize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Each with the place of its controller.
    spare: Vec<(Link, usize, Instant)>,
    users: HashMap<u32, Arc<User>>,
}

/// Shared by a user's connections, so its reference count says how many there are.
#[derive(Default)]
struct User {
    requests: MemoryBudget,
    replies: MemoryBudget,
}

/// Serves `listener` until the future is dropped. Only for `auth/slurm`: with munge, commands dial for themselves.
pub async fn forward(listener: impl Borrow<Listener>, dialer: Dialer) -> io::Result<()> {
    let socket = listener.borrow().to_tokio()?;
    let forwarder = Arc::new(Forwarder {
        dialer,
        host: service::short_hostname(),
        connections_per_user: connections_per_user() / 2,
        state: Mutex::default(),
    });
    let mut sweep = tokio::time::interval(SPARE_FOR);
    loop {
        tokio::select! {
            (socket, uid, gid) = local::accept(&socket) => {
                let forwarder = Arc::clone(&forwarder);
                tokio::spawn(async move { forwarder.admit(socket, uid, gid).await });
            }
            _ = sweep.tick() => forwarder.state().spare.retain(|(_, _, since)| since.elapsed() < SPARE_FOR),
        }
    }
}

impl Forwarder {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn admit(&self, socket: OwnedFd, uid: u32, gid: u32) {
        let user = Arc::clone(self.state().users.entry(uid).or_default());
        if Arc::strong_count(&user) - 1 > self.connections_per_user {
            let note = format!("a user may have {} commands connected on this host", self.connections_per_user);
            return local::turn_away(socket, Refusal::coded(Code::Unavailable, UNREACHABLE).note(note));
        }
        if let Err(error) = self.serve(socket, &user, uid, gid).await {
            tracing::debug!("a command of uid {uid} was cut off: {error}");
        }
    }

    async fn serve(&self, socket: OwnedFd, user: &User, uid: u32, gid: u32) -> Result<()> {
        let mut link = match self.link().await {
            Ok(link) => link,
            Err(error) => {
                let refusal = if error.is_transient() {
                    Refusal::coded(Code::Unavailable, UNREACHABLE)
                } else {
                    Refusal::new(NOT_AUTHENTIC)
                };
                local::turn_away(socket, refusal.note(format!("from {}: {error}", self.host)));
                return Ok(());
            }
        };
        let controller = self.dialer.current();
        let channel = Channel::local(socket, local::controller_label(controller));
        let mut command = timeout(TIMEOUT, Link::open(channel)).await??;
        command.reader.share(user.requests.clone());
        link.reader.share(user.replies.clone());
        link.writer.queue(&Opening::Command { uid, gid, host: self.host.clone() })?;
        {
            let replies = pass_replies(&mut link.reader, &mut command.writer);
            tokio::pin!(replies);
            tokio::select! {
                sent = pass_requests(&mut command.reader, &mut link.writer) => sent?,
                // The controller has ended the conversation, and the link is in no known state.
                ended = &mut replies => return ended,
            }
            timeout(TIMEOUT, replies).await??;
        }
        let mut state = self.state();
        if state.spare.len() < SPARE_LINKS {
            state.spare.push((link, controller, Instant::now()));
        }
        Ok(())
    }

    async fn link(&self) -> Result<Link> {
        loop {
            let Some((mut link, controller, _)) = self.state().spare.pop() else { break };
            if controller == self.dialer.current() && link.reader.is_quiet() {
                return Ok(link);
            }
        }
        let mut link = self.dialer.link().await?;
        // A command that waits for a job sends nothing, and must still learn that its link is dead.
        liveness::probe_soon(&link.writer)?;
        link.reader.set_limit(MAX_REPLY);
        Ok(link)
    }
}

/// Passes frames on until the command leaves or sends an empty one, and ends with exactly one empty frame. Nothing
/// follows it, because the controller would read that as the next `Opening`.
async fn pass_requests(command: &mut Reader, controller: &mut Writer) -> Result<()> {
    while let Ok(frame @ [_, ..]) = command.receive_frame().await {
        controller.send_frame(frame).await?;
    }
    controller.send_frame(&[]).await
}

/// Passes frames back up to the controller's empty one. They are dropped if the command has left.
async fn pass_replies(controller: &mut Reader, command: &mut Writer) -> Result<()> {
    let mut listening = true;
    loop {
        let frame = controller.receive_frame().await?;
        listening = listening && command.send_frame(frame).await.is_ok();
        if frame.is_empty() {
            return Ok(());
        }
    }
}
