//! The servers through which MPI libraries learn their ranks and find each other.
//!
//! One runs for a step on each node, as the user, in a child of the supervisor. Its traffic with other nodes goes
//! through the supervisor and srun.

mod pmi;
mod pmi_wire;
mod pmix;

use std::os::unix::net::UnixStream;

use proto::Bytes;
use proto::stream::{Launch, Mpi, ToPeers};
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
    fn send(&self, supervisor: &mut Channel) -> transport::Result<()> {
        supervisor.queue_frame(&rmp_serde::to_vec(self).map_err(std::io::Error::other)?)?;
        supervisor.drain(None)
    }

    pub fn take(server: &mut Channel) -> Option<Self> {
        rmp_serde::from_slice(server.take_frame().ok()??).ok()
    }
}

/// The ranks as MPI sees them, which for a heterogeneous step are those of all its parts.
#[derive(Clone, Debug, Default)]
struct World {
    /// `JOB.STEP`.
    name: String,
    nodes: Vec<(String, Vec<u32>)>,
    /// This node's place in `nodes`.
    here: u32,
    part: u32,
    /// What the step's own ranks lack of the world's.
    rank_offset: u32,
}

impl World {
    fn new(plan: &Plan, launch: &Launch) -> Self {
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

    fn size(&self) -> u32 {
        self.nodes.iter().map(|(_, ranks)| ranks.len() as u32).sum()
    }

    fn local_ranks(&self) -> &[u32] {
        self.nodes.get(self.here as usize).map_or(&[], |(_, ranks)| ranks)
    }

    /// Each rank's node.
    fn homes(&self) -> Vec<u32> {
        let mut homes = vec![0; self.size() as usize];
        for (node, (_, ranks)) in (0..).zip(&self.nodes) {
            for &rank in ranks {
                homes.get_mut(rank as usize).into_iter().for_each(|home| *home = node);
            }
        }
        homes
    }

    fn active(&self, rank: u32, active: bool) -> FromServer {
        FromServer::Active(rank.saturating_sub(self.rank_offset), active)
    }

    fn abort(&self, rank: u32, code: i32, message: &str) -> FromServer {
        FromServer::Abort { rank: rank.saturating_sub(self.rank_offset), code, message: message.to_owned() }
    }
}

/// Serves until the supervisor closes its socket. `tasks` are PMI's sockets, one for each task.
pub fn serve(plan: &Plan, launch: &Launch, supervisor: UnixStream, tasks: Vec<UnixStream>) -> transport::Result<()> {
    let world = World::new(plan, launch);
    match launch.mpi {
        Mpi::Pmix => pmix::serve(plan, world, supervisor),
        Mpi::Pmi2 | Mpi::None => pmi::serve(world, Channel::plain(supervisor), tasks),
    }
}
