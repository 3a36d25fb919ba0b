//! Jobs and steps as sacct sees them, and usage over a period.

use std::collections::BTreeMap;

use super::{TresAmounts, TresCounts};
use crate::{Bytes, Component, Exit, JobId, JobKey, JobState, Sluid, StepId, Time};

message! {
    /// `7`, `7+1`, `7_3`, `7.0` or `7_3.batch`.
    #[derive(Copy, Eq)]
    pub struct JobSelector {
        pub job: JobId,
        pub task: Option<u32>,
        /// One component of a heterogeneous job.
        pub offset: Option<u32>,
        pub step: Option<StepId>,
        /// Only this attempt of `job` is meant.
        pub sluid: Option<Sluid>,
    }

    /// An empty list lets every job pass. Ranges include both ends.
    pub struct JobQuery {
        pub jobs: Vec<JobSelector>,
        pub uids: Vec<u32>,
        pub gids: Vec<u32>,
        pub accounts: Vec<String>,
        pub associations: Vec<u32>,
        pub partitions: Vec<String>,
        pub qos: Vec<String>,
        pub names: Vec<String>,
        pub wckeys: Vec<String>,
        pub constraints: Vec<String>,
        pub reasons: Vec<String>,
        /// Jobs that were in one of these states during the period.
        pub states: Vec<JobState>,
        /// Or jobs that were resized during it.
        pub resized: bool,
        /// Or jobs in a state of Slurm's that no record has, such as `REVOKED`.
        pub other_states: bool,
        /// A hostlist.
        pub nodes: Option<String>,
        pub cpus: Option<(u64, u64)>,
        pub node_count: Option<(u64, u64)>,
        /// In minutes.
        pub time_limit: Option<(u64, u64)>,
        pub start: Option<Time>,
        pub end: Option<Time>,
        /// Every attempt of a job, not only its last.
        pub duplicates: bool,
        pub steps: bool,
        /// From the last page's `next`.
        pub from: Cursor,
    }

    /// A place in the order that jobs are listed in.
    #[derive(Copy, Eq, PartialOrd, Ord)]
    pub struct Cursor {
        /// An array's id for its tasks, a heterogeneous job's for its components, else the job's.
        pub family: JobId,
        /// An array task's index; `u32::MAX` for the tasks that have not started.
        pub task: u32,
    }

    pub struct JobPage {
        pub cluster: String,
        pub now: Time,
        pub jobs: Vec<JobRecord>,
        pub next: Option<Cursor>,
    }

    /// One attempt of a job.
    pub struct JobRecord {
        pub id: JobId,
        pub attempt: u32,
        pub array_id: Option<JobId>,
        pub array_task: Option<u32>,
        /// The tasks that have not started, such as `0-3%2`.
        pub array_pending: Option<String>,
        /// For a component of a heterogeneous job, the first one's id.
        pub het_id: Option<JobId>,
        pub name: String,
        pub uid: u32,
        pub gid: u32,
        pub user: String,
        pub group: String,
        pub account: String,
        pub association: u32,
        pub partition: String,
        pub qos: String,
        pub qos_id: u32,
        pub qos_requested: String,
        pub wckey: String,
        pub mcs_label: String,
        pub reservation: String,
        pub state: JobState,
        pub cancelled_by: Option<u32>,
        pub reason: String,
        pub exit: Exit,
        pub derived_exit: Exit,
        pub failed_node: String,
        pub priority: u32,
        pub backfilled: bool,
        pub submit: Time,
        pub eligible: Option<Time>,
        pub start: Option<Time>,
        pub end: Option<Time>,
        pub suspended_seconds: u64,
        /// When each suspension began and ended, or how far it has got. A record of format 1 has only their length.
        pub suspensions: Vec<(Time, Time)>,
        /// In minutes; unset is unlimited.
        pub time_limit: Option<u32>,
        pub nodes: String,
        pub requested: TresAmounts,
        pub allocated: TresAmounts,
        /// `--gpu-mem`, in MiB.
        pub gpu_mem: Option<u64>,
        pub gpu_constraint: String,
        pub gpu_prefer: String,
        /// In watts.
        pub gpu_power: Option<u32>,
        pub constraints: String,
        pub licenses: String,
        pub comment: String,
        pub admin_comment: String,
        pub extra: String,
        pub work_dir: Bytes,
        pub submit_line: Bytes,
        pub stdin: Bytes,
        pub stdout: Bytes,
        pub stderr: Bytes,
        /// The sum over the steps, also when these were not asked for.
        pub consumed: Consumption,
        pub steps: Vec<StepRecord>,
        /// What the job asked for, less the long texts that are fields above. [`JobRecord::request`] gives the whole.
        pub rest_of_request: Option<Box<Component>>,
        pub notes: crate::notes::RunNotes,
        /// Those after faults, in this attempt and the earlier ones.
        pub restarts: Vec<crate::restart::Restart>,
        /// How many of them started a step again, and not the script.
        pub resumes: u32,
        /// What it held before each resize, and until when.
        pub earlier_sizes: Vec<(Time, TresAmounts)>,
        pub system_comment: String,
        /// `NODE`, `USER`, `MCS` or `TOPO`, whether the job or its partition asked. Empty if it is not exclusive.
        pub exclusive: String,
        /// Its partition let other jobs have its CPUs too.
        pub shares_cpus: bool,
        /// These three are worked out for each query. An id is zero where there is none.
        pub wckey_id: u32,
        pub reservation_id: u32,
        /// The sum over its GPUs. Unset unless the job has ended, and its GPUs were measured.
        pub idle_gpu_seconds: Option<u64>,
    }

    #[derive(Copy)]
    pub struct Consumption {
        pub user_micros: u64,
        pub system_micros: u64,
        pub energy_joules: u64,
    }

    pub struct StepRecord {
        pub id: StepId,
        pub name: String,
        pub state: JobState,
        pub cancelled_by: Option<u32>,
        pub exit: Exit,
        pub start: Time,
        pub end: Option<Time>,
        /// In minutes.
        pub time_limit: Option<u32>,
        pub nodes: String,
        pub tasks: u32,
        pub distribution: String,
        /// The patterns of srun's files. Empty for a stream that went through srun.
        pub stdin: Bytes,
        pub stdout: Bytes,
        pub stderr: Bytes,
        pub allocated: TresAmounts,
        pub submit_line: Bytes,
        /// Unset until a node has reported.
        pub measured: Option<Measured>,
        /// Of the container image that its nodes ran. There are several only if they differed.
        pub image_digests: Vec<String>,
        pub notes: crate::notes::StepNotes,
    }

    /// A step's use over all its nodes. Sizes are in bytes.
    pub struct Measured {
        pub consumed: Consumption,
        /// The CPU time of the task that used least, in microseconds.
        pub least_cpu: Peak,
        pub rss: Peak,
        pub vm_size: Peak,
        pub pages: Peak,
        pub read: Peak,
        pub written: Peak,
        pub gpus: Vec<GpuUse>,
        /// The processes of a step that runs.
        pub pids: Vec<u32>,
    }

    /// The extreme of a measure, where it was seen, and the sum over the step.
    pub struct Peak {
        pub value: u64,
        pub node: String,
        pub task: Option<u32>,
        pub total: u64,
        /// The other end of the range. Unset for a single task, and where nodes did not report by task.
        pub opposite: Option<Extreme>,
    }

    pub struct Extreme {
        pub value: u64,
        pub node: String,
        pub task: Option<u32>,
    }

    pub struct GpuUse {
        pub node: String,
        pub device: u32,
        /// How long it was watched.
        pub seconds: u64,
        /// Mean percent.
        pub utilization: Option<u32>,
        pub peak_memory: Option<u64>,
        /// All that the device has.
        pub memory: Option<u64>,
        pub energy_joules: Option<u64>,
        pub idle_seconds: u64,
        pub errors: u64,
    }

    pub struct UsageQuery {
        pub start: Time,
        pub end: Time,
        /// Keep jobs of different sizes apart.
        pub by_size: bool,
        /// The TRES whose count is a job's size. Empty for CPUs.
        pub size_tres: String,
        /// Only these jobs count.
        pub jobs: Option<Box<JobQuery>>,
    }

    /// All amounts are TRES-seconds within the period.
    pub struct UsageReport {
        pub cluster: String,
        /// What the cluster had, and what of that was down or powered off.
        pub capacity: TresCounts,
        pub down: TresCounts,
        pub planned_down: TresCounts,
        /// What was idle while jobs waited for it.
        pub planned: TresCounts,
        /// What jobs waited for beyond that.
        pub overcommitted: TresCounts,
        pub allocated: TresCounts,
        /// Not in seconds: what the cluster had at the period's end.
        pub size: TresCounts,
        pub rows: Vec<UsageRow>,
        /// Each account and its parent, in tree order.
        pub tree: Vec<(String, String)>,
        /// Going by the guarantees as they are set now.
        pub quotas: Vec<super::QuotaRow>,
    }

    pub struct UsageRow {
        pub account: String,
        pub user: String,
        pub wckey: String,
        pub qos: String,
        /// The jobs' size, if that was asked for.
        pub cpus: u64,
        pub jobs: u64,
        pub seconds: TresCounts,
        /// The GPU-seconds of those jobs whose GPUs were measured, and how many of them were idle.
        pub measured_gpu_seconds: u64,
        pub idle_gpu_seconds: u64,
    }
}

impl UsageReport {
    /// Each account and those above it. One that has been deleted lies beneath the root.
    pub fn lineages(&self) -> BTreeMap<&str, Vec<&str>> {
        let mut lineages = BTreeMap::<&str, Vec<&str>>::new();
        let in_tree = self.tree.iter().map(|(account, parent)| (account.as_str(), parent.as_str()));
        for (account, parent) in in_tree.chain(self.rows.iter().map(|row| (row.account.as_str(), "root"))) {
            let above = lineages.get(parent).cloned().unwrap_or_default();
            lineages.entry(account).or_insert_with(|| [above, vec![account]].concat());
        }
        lineages
    }
}

impl JobQuery {
    pub fn asks_for_states(&self) -> bool {
        !self.states.is_empty() || self.resized || self.other_states
    }
}

impl JobRecord {
    pub fn sluid(&self) -> Sluid {
        Sluid::new(JobKey { job: self.id, attempt: self.attempt }, self.submit)
    }

    /// The id that it was submitted under.
    pub fn family(&self) -> JobId {
        self.array_id.or(self.het_id).unwrap_or(self.id)
    }

    /// Every option, with its updates. Unset in a record that was stored without them.
    pub fn request(&self) -> Option<Component> {
        let given = |text: &String| if text.is_empty() { None } else { Some(text.clone()) };
        let mut request = Component::clone(self.rest_of_request.as_deref()?);
        request.options.name = self.name.clone();
        request.options.comment = given(&self.comment);
        request.options.admin_comment = given(&self.admin_comment);
        request.options.extra = given(&self.extra);
        request.options.work_dir = self.work_dir.clone();
        request.options.submit_line = self.submit_line.clone();
        Some(request)
    }

    pub fn het_offset(&self) -> Option<u32> {
        self.id.checked_sub(self.het_id?)
    }

    /// The seconds of a period that fall into `suspensions`.
    pub fn seconds_in_suspensions(&self, from: Time, until: Time) -> u64 {
        let overlap = |&(began, ended): &(Time, Time)| (ended.min(until) - began.max(from)).max(0).unsigned_abs();
        self.suspensions.iter().map(overlap).sum()
    }

    /// How long it was suspended within a period. What is known only by its length is spread evenly over the run.
    pub fn suspended_within(&self, from: Time, until: Time, now: Time) -> u64 {
        let Some(start) = self.start else { return 0 };
        let end = self.end.unwrap_or(now).max(start);
        let from = from.clamp(start, end);
        let until = until.clamp(from, end);
        let undated = self.suspended_seconds.saturating_sub(self.seconds_in_suspensions(0, Time::MAX));
        // Counted from the start, so that the parts of a run add up.
        let undated_by = |time: Time| undated.saturating_mul(time.abs_diff(start)) / end.abs_diff(start).max(1);
        self.seconds_in_suspensions(from, until) + undated_by(until) - undated_by(from)
    }

    /// Cuts its times and its steps' to a period, as `sacct -T` shows them.
    pub fn truncate(&mut self, from: Time, until: Time, now: Time) {
        let Some(start) = self.start else { return };
        let cut = |time: Time| time.min(until).max(from);
        // What still runs has an end only if the period is over.
        let period_end = if until <= now { Some(until) } else { None };
        let cut_end = |end: Option<Time>| end.or(period_end).map(cut);
        self.suspended_seconds = self.suspended_within(from, until, now);
        self.start = Some(cut(start));
        self.end = cut_end(self.end);
        for suspension in &mut self.suspensions {
            *suspension = (cut(suspension.0), cut(suspension.1));
        }
        for step in &mut self.steps {
            step.start = cut(step.start);
            step.end = cut_end(step.end);
        }
    }
}

impl JobSelector {
    /// Whether it names the job, or one of its steps.
    pub fn names(&self, job: &JobRecord) -> bool {
        if let Some(sluid) = self.sluid {
            return job.sluid() == sluid;
        }
        match (self.task, self.offset) {
            (Some(task), _) => (job.array_id, job.array_task) == (Some(self.job), Some(task)),
            (None, Some(offset)) => (job.het_id, job.het_offset()) == (Some(self.job), Some(offset)),
            (None, None) => job.id == self.job || job.family() == self.job,
        }
    }
}
