//! Carries local commands to the controller, vouching for who they are. slurmd and sackd run it.
//!
//! Each command has a link to itself while it is connected, so a slow one holds up no other. A link that is given back
//! is kept for a while, which spares the next command the handshake.

use std::collections::HashMap;
use std::io;
use std::os::fd::OwnedFd;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tokio::time::timeout;

use super::local::{self, Listener};
use super::{Channel, Dialer, Error, Link, MAX_REPLY, NOT_AUTHENTIC, Opening, Reader, Result, UNREACHABLE, Writer};
use crate::{Code, Refusal, Response};

const SPARE_LINKS: usize = 8;
const SPARE_FOR: Duration = Duration::from_secs(30);
const PATIENCE: Duration = Duration::from_secs(10);
const CONNECTIONS_PER_USER: usize = 4096;

struct Forwarder {
    dialer: Dialer,
    host: String,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    spare: Vec<(Link, Instant)>,
    connections: HashMap<u32, usize>,
}

/// Serves `listener` until the future is dropped. Only for `auth/slurm`: with munge, commands dial for themselves.
pub async fn forward(listener: Listener, dialer: Dialer) -> io::Result<()> {
    let socket = listener.to_tokio()?;
    let forwarder = Arc::new(Forwarder { dialer, host: crate::service::short_hostname(), state: Mutex::default() });
    let mut sweep = tokio::time::interval(SPARE_FOR);
    loop {
        tokio::select! {
            (socket, uid, gid) = local::accept(&socket) => {
                let forwarder = Arc::clone(&forwarder);
                tokio::spawn(async move { forwarder.admit(socket, uid, gid).await });
            }
            _ = sweep.tick() => forwarder.state().spare.retain(|(_, since)| since.elapsed() < SPARE_FOR),
        }
    }
}

impl Forwarder {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn admit(&self, socket: OwnedFd, uid: u32, gid: u32) {
        let open = *self.state().connections.entry(uid).and_modify(|open| *open += 1).or_insert(1);
        let outcome = if open > CONNECTIONS_PER_USER {
            let note = format!("a user may have {CONNECTIONS_PER_USER} commands connected on one host");
            refuse(socket, Refusal::coded(Code::Unavailable, UNREACHABLE).note(note)).await
        } else {
            self.serve(socket, uid, gid).await
        };
        if let Err(error) = outcome {
            tracing::debug!("a command of uid {uid} was cut off: {error}");
        }
        self.state().connections.entry(uid).and_modify(|open| *open -= 1);
    }

    async fn serve(&self, socket: OwnedFd, uid: u32, gid: u32) -> Result<()> {
        let mut link = match self.link().await {
            Ok(link) => link,
            Err(error) => {
                let refusal = if error.is_transient() {
                    Refusal::coded(Code::Unavailable, UNREACHABLE)
                } else {
                    Refusal::new(NOT_AUTHENTIC)
                };
                return refuse(socket, refusal.note(format!("from {}: {error}", self.host))).await;
            }
        };
        let mut command = open(socket, self.dialer.current()).await?;
        link.writer.queue(&Opening::Command { uid, gid, host: self.host.clone() })?;
        {
            let replies = pass_replies(&mut link.reader, &mut command.writer);
            tokio::pin!(replies);
            tokio::select! {
                sent = pass_requests(&mut command.reader, &mut link.writer) => sent?,
                // The controller has ended the conversation, and the link is in no known state.
                ended = &mut replies => return ended,
            }
            timeout(PATIENCE, replies).await.map_err(|_| Error::TimedOut)??;
        }
        let mut state = self.state();
        if state.spare.len() < SPARE_LINKS {
            state.spare.push((link, Instant::now()));
        }
        Ok(())
    }

    async fn link(&self) -> Result<Link> {
        loop {
            let Some((mut link, _)) = self.state().spare.pop() else { break };
            if link.reader.is_quiet() {
                return Ok(link);
            }
        }
        let mut link = self.dialer.link().await?;
        link.reader.set_limit(MAX_REPLY);
        Ok(link)
    }
}

async fn open(socket: OwnedFd, controller: usize) -> Result<Link> {
    let opening = Link::open(Channel::local(socket, local::controller_label(controller)));
    timeout(PATIENCE, opening).await.map_err(|_| Error::TimedOut)?
}

async fn refuse(socket: OwnedFd, refusal: Refusal) -> Result<()> {
    open(socket, 0).await?.writer.send(&Response::Refused(refusal)).await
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
