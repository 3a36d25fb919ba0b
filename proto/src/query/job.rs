//! Jobs and steps as commands show them. Empty text stands for a value that was not given.

use std::fmt;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::accounting::get;
use crate::control::{JobFilter, Target};
use crate::{Bytes, Exit, HetPart, JobId, JobKind, JobOptions, JobState, Resources, StepId, Time};

/// How much to say of each job.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Level {
    /// Enough for squeue's usual columns.
    #[default]
    Summary,
    /// With [`JobInfo::detail`].
    Detail,
    /// With [`JobDetail::shares`] as well.
    Shares,
}

message! {
    pub struct JobQuery {
        /// None selects every job.
        pub targets: Vec<Target>,
        pub filter: JobFilter,
        pub licenses: Vec<String>,
        /// Also jobs in partitions that are hidden or closed to the caller's groups.
        pub all: bool,
        pub level: Level,
        /// Skip the jobs up to this id, to go on from [`JobList::more_after`].
        pub after: JobId,
        /// Summaries of plain jobs may come in [`JobList::groups`].
        pub grouped: bool,
    }

    /// Jobs by rising id.
    pub struct JobList {
        /// The controller's clock, so that elapsed times do not depend on the command's.
        pub now: Time,
        pub jobs: Vec<JobInfo>,
        /// Set when the reply was cut short to fit a frame.
        pub more_after: Option<JobId>,
        /// Further jobs, if the query allowed it.
        pub groups: Vec<JobGroup>,
        pub last_backfill: Option<Time>,
    }

    /// Jobs whose summaries differ only in these columns, each of which has an entry for every job.
    pub struct JobGroup {
        /// The first of them.
        pub like: JobInfo,
        pub ids: Vec<JobId>,
        pub names: Vec<String>,
        pub priorities: Vec<u32>,
        pub time_limits: Vec<Option<u32>>,
        /// These two are empty for jobs that have not started.
        pub nodelists: Vec<String>,
        pub elapsed: Vec<u64>,
    }

    /// A job, or the tasks of an array that wait together.
    pub struct JobInfo {
        pub id: JobId,
        pub array: Option<ArrayPart>,
        pub het: Option<HetPart>,
        pub name: String,
        pub user: String,
        pub uid: u32,
        /// Several, with commas, while the job waits in several.
        pub partition: String,
        pub state: JobState,
        pub reason: String,
        /// It is pending, under a hold that shows as the state SPECIAL_EXIT.
        pub special_exit: bool,
        pub priority: u32,
        /// The highest PriorityTier of its partitions.
        pub tier: u32,
        pub nodelist: String,
        /// Held, or else asked for.
        pub nodes: u32,
        /// Seconds, without those spent suspended.
        pub elapsed: u64,
        /// In minutes; unset is no limit.
        pub time_limit: Option<u32>,
        pub detail: Option<Box<JobDetail>>,
    }

    #[derive(Eq)]
    pub struct ArrayPart {
        pub job: JobId,
        /// Rising, inclusive ranges of indexes.
        pub tasks: Vec<(u32, u32)>,
        /// Whether this stands for waiting tasks that have no ids of their own yet.
        pub folded: bool,
        /// The most tasks that may run at once.
        pub throttle: Option<u32>,
    }

    pub struct JobDetail {
        pub kind: JobKind,
        /// What was submitted and since updated, with the account, QOS and `requeue` in force, and the dependencies
        /// that are still open.
        pub options: JobOptions,
        pub resources: Resources,
        /// A waiting job's priority in each of its partitions.
        pub priorities: Vec<(String, u32)>,
        /// The PriorityTier of each of those.
        pub tiers: Vec<u32>,
        pub association: u32,
        pub gid: u32,
        pub group: String,
        pub cluster: String,
        pub submit_host: String,
        pub restarts: u32,
        /// The state that a completing job will be left in.
        pub ending_as: Option<JobState>,
        pub exit: Exit,
        /// The worst exit of its steps.
        pub derived_exit: Exit,
        pub submit: Time,
        pub eligible: Option<Time>,
        /// From when its wait adds to its priority.
        pub accrue: Option<Time>,
        /// For a waiting job, the planned start.
        pub start: Option<Time>,
        /// For a job that has not ended, when its time is up.
        pub end: Option<Time>,
        pub suspended: Option<Time>,
        pub seconds_before_suspend: u64,
        pub seconds_pending: u64,
        pub preempted: Option<Time>,
        /// When PreemptExemptTime lets it be preempted.
        pub preemptable: Option<Time>,
        pub resized: Option<Time>,
        /// When the scheduler last had it before it.
        pub last_considered: Time,
        /// The SelectTypeParameters under which it was placed.
        pub select_type: Vec<String>,
        pub backfilled: bool,
        /// It runs beyond its account's guarantee.
        pub borrowed: bool,
        pub planned_nodes: String,
        pub batch_host: String,
        pub failed_node: String,
        /// Held, or else the least that the request needs.
        pub cpus: u32,
        pub tasks: u32,
        pub cpus_per_task: u32,
        pub min_cpus_per_node: u32,
        /// With the partition's or the cluster's default filled in. At most one is set.
        pub mem_per_node: Option<u64>,
        pub mem_per_cpu: Option<u64>,
        /// `YES` if it asked to share CPUs, `OK` if its partition has it share them, and else `NO`.
        pub oversubscribe: String,
        pub requested_tres: String,
        pub allocated_tres: String,
        /// `TresPerJob`, `TresPerNode`, `CpusPerTres` and their kin, under scontrol's names and in its order.
        pub tres_options: Vec<(String, String)>,
        /// A batch job's files, with patterns expanded.
        pub stdin: Bytes,
        pub stdout: Bytes,
        pub stderr: Bytes,
        /// The total of each GRES held.
        pub gres: String,
        pub shares: Vec<JobShare>,
        pub sluid: Option<crate::Sluid>,
        /// What it keeps from other jobs: `NO`, `NODE`, `USER`, `MCS` or `TOPO`.
        pub exclusive: String,
    }

    /// What a job holds on one node.
    pub struct JobShare {
        pub node: String,
        pub cpus: u32,
        pub cpu_ids: String,
        /// The node's sockets and the cores in each, and the cores held, numbered socket by socket.
        pub sockets: u32,
        pub cores_per_socket: u32,
        pub cores: Vec<u32>,
        pub memory_mb: u64,
        pub gres: String,
        /// What its steps hold.
        pub used_cpus: u32,
        pub used_memory_mb: u64,
    }

    pub struct StepInfo {
        pub job: JobId,
        /// The array's id and this task's index.
        pub array: Option<(JobId, u32)>,
        pub het: Option<HetPart>,
        pub step: StepId,
        /// That of its job.
        pub sluid: Option<crate::Sluid>,
        pub name: String,
        pub user: String,
        pub uid: u32,
        pub partition: String,
        pub cluster: String,
        pub state: JobState,
        pub start: Time,
        pub elapsed: u64,
        /// In minutes; unset is no limit.
        pub time_limit: Option<u32>,
        pub nodelist: String,
        pub nodes: u32,
        pub cpus: u32,
        pub tasks: u32,
        pub tres: String,
        /// As in [`JobDetail::tres_options`].
        pub tres_options: Vec<(String, String)>,
        pub submit_line: Bytes,
        /// Its files, with patterns expanded. Empty for a stream that goes through srun.
        pub stdin: Bytes,
        pub stdout: Bytes,
        pub stderr: Bytes,
        pub srun_host: String,
        pub srun_pid: u32,
        /// How its ranks lie on its nodes: `Block`, `Cyclic` or `Arbitrary`.
        pub distribution: String,
        pub network: String,
    }
}

impl JobInfo {
    /// Empty at [`Level::Summary`].
    pub fn detail(&self) -> &JobDetail {
        static ABSENT: LazyLock<JobDetail> = LazyLock::new(JobDetail::default);
        self.detail.as_deref().unwrap_or_else(|| &ABSENT)
    }

    /// The id that squeue shows: `7`, `7+1`, `7_3` or `7_[4-9%2]`.
    pub fn label(&self) -> String {
        match &self.array {
            Some(part) if part.folded => format!("{}_[{part}]", part.job),
            Some(part) => format!("{}_{part}", part.job),
            None => self.het.map_or_else(|| self.id.to_string(), |het| het.to_string()),
        }
    }

    /// The state in full and in short.
    pub fn state_words(&self) -> (&'static str, &'static str) {
        if self.special_exit { ("SPECIAL_EXIT", "SE") } else { (self.state.name(), self.state.compact()) }
    }

    pub fn held_licenses(&self) -> &str {
        let holds = self.state.is_active() && self.state != JobState::Pending;
        if holds { self.detail().options.licenses.as_deref().unwrap_or_default() } else { "" }
    }
}

impl ArrayPart {
    pub fn indexes(&self) -> impl Iterator<Item = u32> {
        self.tasks.iter().flat_map(|&(first, last)| first..=last)
    }

    /// The distance between lone indexes that are evenly spread, and too many to list.
    fn stride(&self) -> Option<u32> {
        let [(first, _), (second, _), _, _, _, .., (last, _)] = self.tasks[..] else { return None };
        let stride = second.checked_sub(first)?;
        let is_even = self.tasks.windows(2).all(|pair| pair[1].0.checked_sub(pair[0].0) == Some(stride));
        let are_lone = self.tasks.iter().all(|(first, last)| first == last);
        if is_even && are_lone && last - first > 10 { Some(stride) } else { None }
    }
}

/// `3`, or for waiting tasks `1-3,7%2` or `2-20:3`.
impl fmt::Display for ArrayPart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let (Some(stride), [(first, _), .., (last, _)]) = (self.stride(), &self.tasks[..]) {
            write!(f, "{first}-{last}:{stride}")?;
        } else {
            for (place, (first, last)) in self.tasks.iter().enumerate() {
                let comma = if place == 0 { "" } else { "," };
                if first == last { write!(f, "{comma}{first}")? } else { write!(f, "{comma}{first}-{last}")? }
            }
        }
        match self.throttle {
            Some(throttle) if self.folded => write!(f, "%{throttle}"),
            _ => Ok(()),
        }
    }
}

impl JobDetail {
    /// What it holds or held, or else what it asks for.
    pub fn tres(&self) -> &str {
        if self.allocated_tres.is_empty() { &self.requested_tres } else { &self.allocated_tres }
    }

    pub fn tres_option(&self, name: &str) -> &str {
        get(&self.tres_options, name)
    }
}

impl StepInfo {
    /// `7.0`, `7+1.0` or `7_3.batch`.
    pub fn label(&self) -> String {
        match (self.array, self.het) {
            (Some((array, task)), _) => format!("{array}_{task}.{}", self.step),
            (None, Some(het)) => format!("{het}.{}", self.step),
            (None, None) => format!("{}.{}", self.job, self.step),
        }
    }

    pub fn tres_option(&self, name: &str) -> &str {
        get(&self.tres_options, name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn array_labels() {
        let label = |tasks: &[(u32, u32)], folded, throttle| {
            let array = Some(ArrayPart { job: 7, tasks: tasks.to_vec(), folded, throttle });
            JobInfo { array, ..JobInfo::default() }.label()
        };
        assert_eq!(label(&[(3, 3)], false, Some(2)), "7_3");
        assert_eq!(label(&[(1, 3), (7, 7)], true, Some(2)), "7_[1-3,7%2]");
        let lone =
            |indexes: &[u32]| label(&indexes.iter().map(|&index| (index, index)).collect::<Vec<_>>(), true, None);
        assert_eq!(lone(&[1, 3, 5, 7, 9, 11]), "7_[1,3,5,7,9,11]");
        assert_eq!(lone(&[2, 5, 8, 11, 14, 17]), "7_[2-17:3]");
        assert_eq!(lone(&[2, 5, 8, 11, 14, 18]), "7_[2,5,8,11,14,18]");
    }
}
