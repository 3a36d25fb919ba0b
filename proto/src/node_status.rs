//! What slurmd tells a command on its own host, for `scontrol listpids` and `show slurmd`.
//!
//! The command connects to [`SOCKET`] and sends nothing. The daemon writes one [`NodeStatus`] and closes.

use crate::device::Hardware;
use crate::{StepKey, Time};

/// In SlurmdSpoolDir.
pub const SOCKET: &str = "status.sock";

message! {
    pub struct NodeStatus {
        pub name: String,
        pub version: String,
        pub pid: u32,
        pub started: Time,
        pub hardware: Hardware,
        /// Those that the caller may see.
        pub steps: Vec<LocalStep>,
    }

    pub struct LocalStep {
        pub key: StepKey,
        /// Its tasks, and then all else that they have started.
        pub processes: Vec<StepProcess>,
    }

    pub struct StepProcess {
        pub pid: u32,
        /// For a task, its place among the step's tasks on this node, and its rank.
        pub task: Option<(u32, u32)>,
    }
}
