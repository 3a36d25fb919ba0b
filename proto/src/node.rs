//! What the controller and a node daemon say to each other.
//!
//! The node dials, sends `Register` and is answered by `Welcome`. Every message is safe to repeat: after a reconnect
//! each side sends again whatever the other has not confirmed.

use serde::{Deserialize, Serialize};

use crate::device::{CardOrder, DeviceEvent, NodeReport};
use crate::lease::{Beat, Renewal};
use crate::ranks::RankMap;
use crate::{Batch, Bytes, Exit, JobId, JobKey, StepKey, Time, Usage};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum FromNode {
    /// First on every connection, and again after `Reconfigure`.
    Register(Box<Registration>),
    /// Answered by `Renew`, if it has a `beat`. Load is in hundredths.
    Heartbeat {
        load: u32,
        free_memory_mb: u64,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        beat: Option<Beat>,
    },
    /// The node's hardware, devices, their health or their live use changed.
    Report(Box<NodeReport>),
    Device(DeviceEvent),
    /// The answer to `RepairCard`. It follows the report of how the card is.
    CardRepaired {
        order: CardOrder,
        failure: Option<String>,
    },
    /// The answer to `PrepareJob`: the prolog ran, or says why it failed.
    JobPrepared {
        job: JobKey,
        failure: Option<String>,
    },
    /// Every process of the step on this node is gone. Kept on disk and sent on every connection until `Forget`.
    StepEnded(Box<StepEnd>),
    /// The step outlived SIGKILL by UnkillableStepTimeout. `StepEnded` follows if it ever goes.
    StepStuck {
        step: StepKey,
        pids: Vec<u32>,
    },
    /// Nothing of the job is left here and the epilog has run. It follows the job's last `StepEnded`; it comes unasked
    /// when a batch step or a step with `ends_job` has ended, and answers every `EndJob`, also for an unknown job.
    JobReleased {
        job: JobKey,
        epilog_failure: Option<String>,
    },
    /// Of a service's replica: at each change, and again after each `Register`.
    Serving {
        job: JobKey,
        endpoint: crate::service::Endpoint,
    },
    /// The answer to `AskActivity`, or a piece of it.
    Activity(crate::activity::Activity),
    /// The answer to `AskUsage`; nothing if the step is not here.
    Usage {
        token: u64,
        usage: Option<Usage>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ToNode {
    /// The epoch rises with each start of a controller; a node drops one that shows a lower epoch than it has seen.
    Welcome {
        epoch: u64,
    },
    /// Lets tasks run, and thaws those that are frozen. After a registration it follows the `EndJob` of each job that
    /// was given up, which is killed without being thawed, and comes before any `StartStep`.
    Renew(Box<Renewal>),
    /// The registration was turned down. The node logs the cause and dials again later.
    Rejected(String),
    /// Runs the prolog, and makes the job known so that its epilog runs. Sent to all of a job's nodes, and only where
    /// a Prolog or Epilog is configured; steps start after every node has answered.
    PrepareJob(Box<JobOnNode>),
    StartStep(Box<StartStep>),
    /// A batch step's signal goes to the script's shell alone unless `children` is set.
    Signal {
        step: StepKey,
        signal: i32,
        children: bool,
        /// The job's other steps are sent it too, so an srun that it reaches must not pass it on.
        #[serde(default, skip_serializing_if = "crate::fields::is_default")]
        whole_job: bool,
        /// If it warns of the job's end, how long there is to go. Whatever outlives a task has that long to save.
        #[serde(default, skip_serializing_if = "crate::fields::is_default")]
        grace_secs: u32,
    },
    /// Writes the "CANCELLED AT" line, then sends SIGCONT and SIGTERM, and SIGKILL after KillWait. An unknown step is
    /// answered with `StepEnded`.
    EndStep {
        step: StepKey,
        cause: EndCause,
    },
    /// Ends every step of the job likewise, runs the epilog and answers `JobReleased`.
    EndJob {
        job: JobKey,
        cause: EndCause,
    },
    Suspend(JobKey),
    Resume(JobKey),
    /// Writes a line to the step's standard error.
    Notify {
        step: StepKey,
        text: String,
    },
    /// The step's end is committed, so its record may go.
    Forget(StepKey),
    AskUsage {
        token: u64,
        step: StepKey,
    },
    /// Runs RebootProgram, or else the PowerAction that is named, once for each order.
    Reboot {
        order: u64,
        #[serde(default, skip_serializing_if = "crate::fields::is_default")]
        action: Option<String>,
    },
    /// Runs a PowerAction that powers the node down. The connection is closed next.
    PowerDown {
        action: String,
    },
    /// Sent after each registration until it is answered by `CardRepaired`.
    RepairCard(CardOrder),
    /// Only for a step with a `hang_timeout`.
    AskActivity {
        token: u64,
        step: StepKey,
    },
    /// Read the configuration again, and register again.
    Reconfigure,
    Shutdown,
    /// Whether the node is drained or down, when that changes. Such a node lets go of its GPUs' driver once it is idle.
    Drained(bool),
    /// From a controller that can be replaced while it hangs or is cut off. Once the link has been silent for this long,
    /// the node looks for another.
    Pulse {
        patience_ms: u32,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum EndCause {
    /// The job is over and this is left of it.
    #[default]
    Finished,
    Cancelled,
    TimeLimit,
    Preempted,
    Requeued,
    NodeFailure,
    /// `--kill-on-bad-exit`, for a failure on another node.
    TaskFailure,
    /// `--hang-timeout`.
    Hang,
}

message! {
    pub struct Registration {
        pub name: String,
        pub version: String,
        pub architecture: String,
        pub operating_system: String,
        pub boot_time: Time,
        pub daemon_start: Time,
        /// Drawn at random for each new spool and each boot. Steps that were given to another id are not here.
        pub spool_id: u64,
        pub spool_path: String,
        /// Missing from a daemon that keeps no lease.
        pub beat: Option<Beat>,
        pub hostname: String,
        /// The controller's listener fills in the address that it saw the node dial from.
        pub peer_address: String,
        pub port: u16,
        /// For `slurmd -Z`: the words of `--conf`, which may be none.
        pub dynamic: Option<String>,
        pub report: NodeReport,
        /// Jobs that are known here and not yet released.
        pub jobs: Vec<JobKey>,
        pub running: Vec<StepKey>,
        pub ended: Vec<StepEnd>,
        /// The last `Drained` that the daemon has heard.
        pub drained: bool,
        /// For each user, the container images that were in their cache when their last container ended.
        pub cached_images: Vec<(u32, Vec<String>)>,
        /// From slurmd's options of these names.
        pub instance_id: Option<String>,
        pub instance_type: Option<String>,
        pub extra: Option<String>,
    }

    /// A job and its share of one node.
    pub struct JobOnNode {
        pub key: JobKey,
        pub name: String,
        pub uid: u32,
        pub gid: u32,
        pub user: String,
        /// From the controller's user database, so that a node needs none. Empty if that does not have the user.
        pub groups: Vec<u32>,
        /// Their names, in the same order, under `enable_nss_slurm`.
        pub group_names: Vec<String>,
        pub home: Bytes,
        pub shell: Bytes,
        /// The array's id and this task's index.
        pub array: Option<(JobId, u32)>,
        pub work_dir: Bytes,
        pub share: Share,
        /// The job-wide `SLURM_*` variables, for hooks and tasks alike.
        pub environment: Vec<(String, Bytes)>,
        /// The same on all of the job's nodes, and no other job's.
        pub imex_channel: Option<u32>,
        pub sluid: Option<crate::Sluid>,
        /// Its partition's default for `--cpu-bind`.
        pub cpu_bind: Option<String>,
    }

    /// Part of a node.
    pub struct Share {
        /// Numbered as `scontrol -d` shows them: threads of a core together, cores of a socket together.
        pub cpus: Vec<u32>,
        /// Zero where memory is not a limit.
        pub memory_mb: u64,
        pub devices: Vec<DeviceShare>,
    }

    pub struct DeviceShare {
        /// The device's place in the node's inventory.
        pub device: u32,
        /// What it was asked for as: `gpu`, `mps`, `shard`, `tile` or a plugin's name.
        pub name: String,
        /// The units held, of how many the device has under that name. A whole device is one of one.
        pub units: u64,
        pub capacity: u64,
        /// Which tiles, for `tile`.
        pub tiles: Vec<u32>,
        /// Device memory booked with a fraction.
        pub memory_mb: Option<u64>,
    }

    /// Lets a step run. A batch step starts at once. Any other waits for srun to connect with the secret and send the
    /// command, and fails if it has not within a minute.
    pub struct StartStep {
        pub step: StepKey,
        pub job: JobOnNode,
        pub share: Share,
        pub tasks: Vec<TaskShare>,
        /// This node's place among the step's nodes.
        pub node_index: u32,
        pub ranks: Option<RankMap>,
        /// Every node of the step with its ranks, as format 1 has it in place of `ranks`.
        pub layout: Vec<(String, Vec<u32>)>,
        /// Step-wide variables, laid over the job's. One without a value is removed.
        pub environment: Vec<(String, Option<Bytes>)>,
        pub secret: Bytes,
        /// The job is over when this step is.
        pub ends_job: bool,
        pub gpu_bind: Option<String>,
        pub gpu_freq: Option<String>,
        pub gpu_power: Option<u32>,
        /// In seconds.
        pub hang_timeout: Option<u32>,
        pub batch: Option<BatchStart>,
        /// Look for faults before reporting the step's end, which is resumed only if there is one.
        pub check_at_end: bool,
    }

    pub struct TaskShare {
        pub rank: u32,
        pub cpus: Vec<u32>,
        /// The devices that the task is bound to, by their place in the node's inventory.
        pub devices: Vec<u32>,
    }

    pub struct BatchStart {
        pub payload: Batch,
        /// File name patterns, with defaults filled in; relative ones are under the job's working folder.
        pub stdin: Bytes,
        pub stdout: Bytes,
        /// Unset when it goes to the same file as the output.
        pub stderr: Option<Bytes>,
        /// It is a service's, so it gets a port. `probe` is its `--ready`.
        pub is_replica: bool,
        pub probe: Option<String>,
        /// A line for standard error.
        pub notice: Option<String>,
        pub oom_kill_step: Option<bool>,
    }

    pub struct StepEnd {
        pub step: StepKey,
        pub time: Time,
        /// The worst of this node's tasks.
        pub exit: Exit,
        pub out_of_memory: bool,
        /// Why the tasks could not be started, where the cause is the user's: an output file, say.
        pub launch_failure: Option<String>,
        /// Why the node could not run or keep the step: confinement failed, or the supervisor was killed.
        pub node_failure: Option<String>,
        /// The node failed before any of the user's code ran there, so the work can be given to another.
        pub untouched: bool,
        /// The tasks ran and ended without having been told to.
        pub by_itself: bool,
        /// A signal that warns of the job's end came before the tasks had ended.
        pub had_notice: bool,
        /// How long its supervisor has run, which a wrong clock cannot shorten.
        pub seconds: u32,
        pub usage: Usage,
        /// Of the image that the step ran in, if that came from a registry.
        pub image_digest: Option<String>,
        /// The images that the job's user has on this node, if the step fetched one.
        pub cached_images: Option<Vec<String>>,
        pub first_failure: Option<crate::notes::TaskFailure>,
        /// Why a task could not become its program. Unlike after `launch_failure`, the other tasks ran.
        pub exec_failure: Option<String>,
    }
}
