//! Asking for a step, and what a step used.

use crate::device::DeviceUsage;
use crate::restart::Resumption;
use crate::{Bytes, JobId, Resources, StepKey};

message! {
    /// The reply is `Reply::Step` once the step has its resources. Until then `Event::StepWaiting` may come, and
    /// closing the connection withdraws the request.
    pub struct StepRequest {
        /// Random, and the same in every retry.
        pub request_id: u64,
        pub job: JobId,
        /// For the step of a `JobKind::Run` job: it takes the allocation as it was asked for, and ends the job.
        pub whole_job: bool,
        pub interactive: bool,
        pub name: String,
        pub submit_line: Bytes,
        /// What srun's own command line says.
        pub own: Resources,
        /// What its variables say. These give way where `own` says the same thing in another way.
        pub inherited: Resources,
        pub exact: bool,
        pub whole: bool,
        pub overlap: bool,
        pub external_launcher: bool,
        /// Leave the job's task and node counts in the environment.
        pub preserve_environment: bool,
        /// Refuse with `Code::Busy` instead of waiting.
        pub immediate: bool,
        /// In minutes.
        pub time_limit: Option<u32>,
        /// In seconds, in place of the job's. Zero is none.
        pub hang_timeout: Option<u32>,
        pub kill_on_bad_exit: Option<bool>,
        /// For a heterogeneous step, the parts after the first. They are in its job or in other components of that,
        /// and all are granted at once.
        pub others: Vec<StepRequest>,
        /// It is to start again after a fault, at most `max_restarts` times if that is given.
        pub auto_resume: bool,
        pub max_restarts: Option<u32>,
        /// Refused with `Code::AlreadyDone` if that step did not end by a fault.
        pub resumes: Option<Box<Resumption>>,
        /// Refused on nodes that would run its tasks on the host instead.
        pub needs_container: bool,
        /// If it must wait, it is given its number at once, and counts for `Request::AwaitSteps`.
        pub is_async: bool,
        pub origin: Option<Box<StepOrigin>>,
    }

    /// What srun says of itself, only to be shown.
    pub struct StepOrigin {
        pub host: String,
        pub pid: u32,
        /// Absolute patterns of file names. Empty for a stream that goes through srun.
        pub stdin: Bytes,
        pub stdout: Bytes,
        pub stderr: Bytes,
        pub network: String,
    }

    pub struct StepGrant {
        pub step: StepKey,
        /// Keys the streams between srun and the step's supervisors.
        pub secret: Bytes,
        pub nodes: Vec<StepNode>,
        pub warnings: Vec<String>,
        /// One for each of the request's `others`.
        pub others: Vec<StepGrant>,
    }

    /// A node of a step, and where its slurmd listens.
    pub struct StepNode {
        pub name: String,
        pub address: String,
        /// For a host on which `address` is a name that does not resolve.
        pub fallback_address: Option<String>,
        pub port: u16,
        pub ranks: Vec<u32>,
    }

    /// What a step has used on one node so far.
    pub struct Usage {
        pub user_micros: u64,
        pub system_micros: u64,
        /// Bytes: the peak of the largest task, which rank that was, and the sum of the tasks' peaks.
        pub max_rss: u64,
        pub max_rss_rank: u32,
        pub total_rss: u64,
        pub max_vm_size: u64,
        pub major_faults: u64,
        pub read_bytes: u64,
        pub written_bytes: u64,
        pub devices: Vec<DeviceUsage>,
        pub by_task: Option<Box<TaskUsage>>,
        /// Its processes. Only the answer to `AskUsage` has them.
        pub pids: Vec<u32>,
    }

    /// How a node's tasks differ. Each counts with all its descendants.
    #[derive(Copy)]
    pub struct TaskUsage {
        pub cpu_micros: Spread,
        pub rss: Spread,
        pub vm_size: Spread,
        pub major_faults: Spread,
        pub read_bytes: Spread,
        pub written_bytes: Spread,
    }

    /// The least and the most of a measure among some tasks, whose they are, and the sum.
    #[derive(Copy)]
    pub struct Spread {
        pub least: u64,
        pub least_rank: u32,
        pub most: u64,
        pub most_rank: u32,
        pub total: u64,
    }
}

impl StepGrant {
    /// Itself, and then the other parts of a heterogeneous step.
    pub fn parts(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(&self.others)
    }

    /// The nodes of every part in turn.
    pub fn all_nodes(&self) -> impl Iterator<Item = &StepNode> {
        self.parts().flat_map(|part| &part.nodes)
    }
}
