//! The servers through which MPI libraries learn their ranks and find each other.
//!
//! One runs for a step on each node, as the user, in a child of the supervisor. Its traffic with other nodes goes
//! through the supervisor and srun.

mod pmi;
mod pmi_wire;
mod pmix;
mod server;

use std::os::unix::net::UnixStream;

use proto::stream::{Launch, Mpi};
use proto::transport::{self, Channel};

pub use self::server::FromServer;
use self::server::World;
use crate::plan::Plan;

/// Serves until the supervisor closes its socket. `tasks` are PMI's sockets, one for each task.
pub fn serve(plan: &Plan, launch: &Launch, supervisor: UnixStream, tasks: Vec<UnixStream>) -> transport::Result<()> {
    let world = World::new(plan, launch);
    match launch.mpi {
        Mpi::Pmix => pmix::serve(plan, world, supervisor),
        Mpi::Pmi2 | Mpi::None => pmi::serve(world, Channel::plain(supervisor), tasks),
    }
}
