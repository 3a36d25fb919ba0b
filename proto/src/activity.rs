//! What a node says of a step that is watched for hangs: when each rank last showed progress, and what it is doing.

use serde::{Deserialize, Serialize};

use crate::StepKey;

message! {
    /// One piece of a node's answer. An answer without ranks says that the tasks have not started.
    pub struct Activity {
        pub step: StepKey,
        /// That of the question.
        pub token: u64,
        pub ranks: Vec<RankActivity>,
        pub is_last: bool,
    }

    /// Times count back from the answer, and no further than the tasks' start or their last stop.
    pub struct RankActivity {
        pub rank: u32,
        pub silent_ms: u64,
        pub has_written: bool,
        /// Since its processes last used the CPU to speak of.
        pub resting_ms: u64,
        pub has_exited: bool,
        /// The most telling of its processes: one that is stopped or blocked, or else the busiest.
        pub pid: u32,
        pub program: String,
        pub state: ProcessState,
        /// The kernel function that it waits in, if known.
        pub waits_in: String,
        /// By their places in the node's inventory.
        pub devices: Vec<u32>,
        /// Unset where nothing measures them.
        pub gpus: Option<GpuActivity>,
    }

    /// Each figure is that of the rank's most active GPU.
    #[derive(Copy)]
    pub struct GpuActivity {
        pub stalled_ms: u64,
        pub utilization: Option<u32>,
        pub power_watts: Option<u32>,
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum ProcessState {
    #[default]
    Sleeping,
    Running,
    /// In a wait that no signal ends, as for a file server or a driver.
    Blocked,
    Stopped,
}

impl RankActivity {
    /// Since it last wrote, or one of its GPUs made progress.
    pub fn quiet_ms(&self) -> u64 {
        self.gpus.map_or(self.silent_ms, |gpus| gpus.stalled_ms.min(self.silent_ms))
    }
}
