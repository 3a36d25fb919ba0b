//! The servers through which MPI libraries learn their ranks and find each other.
//!
//! One runs for a step on each node, as the user, in a child of the supervisor. Its traffic with other nodes goes
//! through the supervisor and srun.

pub mod pmi;
mod pmi_wire;
pub mod pmix;

use std::collections::BTreeSet;
use std::os::unix::net::UnixStream;

use proto::Bytes;
use proto::stream::{Launch, ToPeers, ToStep};
use proto::transport::{self, Channel};
use serde::{Deserialize, Serialize};

use crate::plan::Plan;

/// What a server tells the supervisor. It is sent `ToStep::Peers` in return.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum FromServer {
    /// The variables of each of this node's tasks.
    Ready(Vec<Vec<Bytes>>),
    Failed(String),
    Peers(ToPeers),
    /// Whether a rank is between `MPI_Init` and `MPI_Finalize`. It is sent before the rank is answered.
    Active(u32, bool),
    Abort {
        rank: u32,
        code: i32,
        message: String,
    },
}

impl FromServer {
    pub fn send(&self, supervisor: &mut Channel) -> transport::Result<()> {
        supervisor.queue_frame(&rmp_serde::to_vec(self).map_err(std::io::Error::other)?)?;
        supervisor.drain(None)
    }

    pub fn take(server: &mut Channel) -> Option<Self> {
        rmp_serde::from_slice(server.take_frame().ok()??).ok()
    }
}

/// The ranks as MPI sees them, which for a heterogeneous step are those of all its parts.
#[derive(Clone, Debug, Default)]
pub struct World {
    /// `JOB.STEP`.
    pub name: String,
    pub nodes: Vec<(String, Vec<u32>)>,
    /// This node's place in `nodes`.
    pub here: u32,
    pub part: u32,
    /// What the step's own ranks lack of the world's.
    pub rank_offset: u32,
}

impl World {
    pub fn new(plan: &Plan, launch: &Launch) -> Self {
        let start = &plan.start;
        match &launch.world {
            Some(whole) => Self {
                name: whole.name.clone(),
                nodes: whole.nodes.clone(),
                here: whole.node_offset + start.node_index,
                part: whole.part,
                rank_offset: whole.rank_offset,
            },
            None => {
                Self { name: start.step.to_string(), nodes: plan.layout(), here: start.node_index, ..Self::default() }
            }
        }
    }

    pub fn size(&self) -> u32 {
        self.nodes.iter().map(|(_, ranks)| ranks.len() as u32).sum()
    }

    pub fn local_ranks(&self) -> &[u32] {
        self.nodes.get(self.here as usize).map_or(&[], |(_, ranks)| ranks)
    }

    /// Each rank's node.
    pub fn rank_nodes(&self) -> Vec<u32> {
        let mut rank_nodes = vec![0; self.size() as usize];
        for (node, (_, ranks)) in (0..).zip(&self.nodes) {
            for &rank in ranks {
                if let Some(slot) = rank_nodes.get_mut(rank as usize) {
                    *slot = node;
                }
            }
        }
        rank_nodes
    }

    pub fn active(&self, rank: u32, active: bool) -> FromServer {
        FromServer::Active(rank.saturating_sub(self.rank_offset), active)
    }

    pub fn abort(&self, rank: u32, code: i32, message: &str) -> FromServer {
        FromServer::Abort { rank: rank.saturating_sub(self.rank_offset), code, message: message.to_owned() }
    }
}

/// The supervisor's end of the way to the step's server.
#[derive(Default)]
pub struct MpiLink {
    pub channel: Option<Channel>,
    /// What other nodes have sent before the server was started.
    early: Vec<ToStep>,
    /// The variables of each task, once the server is up.
    pub variables: Option<Vec<Vec<Bytes>>>,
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
