//! What both servers know of the step, and what they tell the supervisor.

use proto::Bytes;
use proto::stream::{Launch, ToPeers};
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
            None => Self {
                name: start.step.to_string(),
                nodes: start.layout.clone(),
                here: start.node_index,
                ..Self::default()
            },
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
