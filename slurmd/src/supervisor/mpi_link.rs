//! The supervisor's end of the way to the step's MPI server.

use std::collections::BTreeSet;
use std::os::unix::net::UnixStream;

use proto::Bytes;
use proto::stream::ToStep;
use proto::transport::Channel;

use crate::mpi::FromServer;

#[derive(Default)]
pub struct MpiLink {
    channel: Option<Channel>,
    /// What other nodes have sent before the server was started.
    early: Vec<ToStep>,
    /// The variables of each task, once the server is up.
    variables: Option<Vec<Vec<Bytes>>>,
    /// The ranks that others may be waiting for.
    active: BTreeSet<u32>,
}

impl MpiLink {
    pub fn connect(&mut self, socket: UnixStream) {
        self.channel = Some(Channel::plain(socket));
        for message in std::mem::take(&mut self.early) {
            self.forward(message, false);
        }
    }

    pub fn close(&mut self) {
        *self = Self::default();
    }

    pub fn channel(&self) -> Option<&Channel> {
        self.channel.as_ref()
    }

    pub fn variables(&self) -> Option<&[Vec<Bytes>]> {
        self.variables.as_deref()
    }

    /// Passes on what another node has sent. Once the tasks have started, no server is still to come.
    pub fn forward(&mut self, message: ToStep, has_started: bool) {
        if let Some(channel) = &mut self.channel {
            let _ = channel.queue(&message);
        } else if !has_started {
            self.early.push(message);
        }
    }

    pub fn flush(&mut self) {
        if self.channel.as_mut().is_some_and(|channel| channel.flush().is_err()) {
            self.close();
        }
    }

    /// Reads once, and gives the messages that are not for the link itself.
    pub fn read(&mut self) -> Vec<FromServer> {
        if self.channel.as_mut().is_some_and(|channel| channel.fill().is_err()) {
            self.close();
        }
        let mut others = Vec::new();
        while let Some(message) = self.channel.as_mut().and_then(FromServer::take) {
            match message {
                FromServer::Ready(variables) => self.variables = Some(variables),
                FromServer::Active(rank, true) => _ = self.active.insert(rank),
                FromServer::Active(rank, false) => _ = self.active.remove(&rank),
                FromServer::Abort { .. } => {
                    self.active.clear();
                    others.push(message);
                }
                FromServer::Failed(_) | FromServer::Peers(_) => others.push(message),
            }
        }
        others
    }

    /// Whether the failure of this rank leaves the others waiting. It is true for one rank at most.
    pub fn aborts_without(&mut self, rank: u32) -> bool {
        let was_active = self.active.contains(&rank);
        if was_active {
            self.active.clear();
        }
        was_active
    }
}
