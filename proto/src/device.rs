//! What a node says about its hardware and devices.
//!
//! A device is named by its place in [`NodeReport::devices`], which is also its place in the node's inventory.

use serde::{Deserialize, Serialize};

use crate::{JobKey, Time};

message! {
    /// The node's own account of itself. It is whole: each report replaces the one before.
    pub struct NodeReport {
        pub hardware: Hardware,
        pub devices: Vec<DeviceReport>,
        pub counted: Vec<CountedReport>,
        /// Why the node as a whole must take no jobs: its devices contradict slurm.conf, say.
        pub problem: Option<String>,
    }

    /// As found on the host, whatever slurm.conf says.
    #[derive(Copy, Eq)]
    pub struct Hardware {
        pub boards: u32,
        /// On all boards together.
        pub sockets: u32,
        pub cores_per_socket: u32,
        pub threads_per_core: u32,
        pub memory_mb: u64,
        pub tmp_disk_mb: u64,
    }

    pub struct DeviceReport {
        /// The GRES name: `gpu`, or a plugin's.
        pub name: String,
        pub type_name: Option<String>,
        /// Outlasts a reboot: the UUID where one is known, else the first device file.
        pub id: String,
        /// A driver or a plugin gave the id.
        pub detected: bool,
        pub files: Vec<String>,
        /// Those of gres.conf that bear on scheduling, in lower case.
        pub flags: Vec<String>,
        /// The cores beside it, numbered socket by socket. None means all.
        pub cores: Vec<u32>,
        /// How many links lead to each device of the same name, with -1 for itself.
        pub links: Vec<i32>,
        /// For a MIG instance, the id of its card.
        pub parent: Option<String>,
        /// `vendor`, `model`, `memory` (such as `81920M`), `cc`, `driver`, and whatever a plugin or the admin adds.
        pub attributes: Vec<(String, String)>,
        /// The units that it can be shared in, under `mps`, `shard` or `tile`.
        pub shares: Vec<(String, u64)>,
        pub health: Health,
        /// What is wrong, unless it is healthy.
        pub fault: String,
        /// Unset where nothing measures it.
        pub live: Option<LiveUse>,
        /// What ends the fault.
        pub remedy: Remedy,
    }

    /// Has a node forget a card's past faults, and see how it is now.
    pub struct CardOrder {
        /// Rises with each new order about the card.
        pub id: u64,
        /// Its UUID.
        pub card: String,
        /// Reset the card first.
        pub reset: bool,
        /// Wait until it is ready, and run the diagnostic on it.
        pub test: bool,
    }

    /// A resource that has a count and no devices.
    pub struct CountedReport {
        pub name: String,
        pub type_name: Option<String>,
        pub count: u64,
        pub no_consume: bool,
    }

    #[derive(Eq)]
    pub struct LiveUse {
        /// In percent.
        pub utilization: Option<u32>,
        pub memory_used_mb: Option<u64>,
        pub power_watts: Option<u32>,
        pub celsius: Option<u32>,
        /// Processes on the device that belong to no job. The device is passed over while there are any.
        pub foreign_pids: Vec<u32>,
        /// NVLink payload, sent and received, between the last two samples.
        pub link_bytes_per_second: Option<u64>,
        /// The most that it may draw now.
        pub power_limit_watts: Option<u32>,
    }

    /// What a step has used of one device. A figure that the device cannot measure is unset.
    #[derive(Eq)]
    pub struct DeviceUsage {
        pub device: u32,
        pub name: String,
        pub id: String,
        /// How long it was watched.
        pub seconds: u64,
        /// In percent: the mean over that time, and the highest sample.
        pub utilization: Option<u32>,
        pub peak_utilization: Option<u32>,
        pub peak_memory_mb: Option<u64>,
        /// All the memory that the device has.
        pub memory_mb: Option<u64>,
        pub energy_joules: Option<u64>,
        pub idle_seconds: Option<u64>,
        /// Xid events, the application's own included, and uncorrectable ECC errors.
        pub errors: u32,
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Health {
    #[default]
    Healthy,
    /// Closed to new jobs; the running ones go on.
    Warning,
    /// Closed, and the jobs on it are requeued.
    Failed,
}

impl DeviceReport {
    /// Its own id, or a MIG instance's card's.
    pub fn card(&self) -> &str {
        self.parent.as_ref().unwrap_or(&self.id)
    }
}

/// What ends a fault, mildest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Remedy {
    /// The fault clears by itself.
    #[default]
    Wait,
    Reset,
    Reboot,
    Person,
}

/// Something that is no state, and so is in no report. Changes of health are read from successive reports, which makes
/// them safe to repeat.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum DeviceEvent {
    /// Every GPU that the job holds here has been idle for `seconds`. It is sent once to warn, and with `cancel` at
    /// every sample once the policy's second limit has passed.
    IdleGpus { job: JobKey, time: Time, seconds: u64, cancel: bool },
}
