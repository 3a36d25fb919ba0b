//! Placements, started jobs and steps. Node ids are not stored: the core fills them in from the placement's names.

use std::sync::Arc;

use imbl::{OrdSet, Vector};
use proto::accounting::TresAmounts;
use proto::device::DeviceUsage;
use proto::{Bytes, JobId, JobKey, Spread, StepId, StepKey, TaskUsage, Time, Usage};
use select_tres::{Allocation, Bits, DeviceShare, GresCount, NodeShare, StepLayout, Task, Terms};
use trestle_core::accounts::Tres;
use trestle_core::{NodeName, Notice, Placement, Run, Step};

use super::words::{AuthorityWord, CauseWord, ExitRecord, HoldWord, StageWord, StateWord, word};
use super::{each_from, each_to};

fn bits_to(bits: &Bits) -> Vec<u64> {
    bits.words().to_vec()
}

fn bits_from(words: Vec<u64>) -> Bits {
    Bits::from_words(&words)
}

fn text_to(text: &Arc<str>) -> String {
    text.to_string()
}

fn kind_to(kind: &Option<Arc<str>>) -> Option<String> {
    kind.as_ref().map(text_to)
}

fn kind_from(kind: Option<String>) -> Option<Arc<str>> {
    kind.map(Into::into)
}

fn positions_to(positions: &OrdSet<u32>) -> Vec<u64> {
    bits_to(&positions.iter().copied().collect())
}

fn positions_from(words: Vec<u64>) -> OrdSet<u32> {
    bits_from(words).iter().collect()
}

fn tres_from(amounts: TresAmounts) -> Tres {
    Tres::from_counts(&amounts)
}

mirror!(DeviceRecord of DeviceShare {
    device: u32,
    units: u64,
    capacity: u64,
    tiles: Vec<u32>,
    memory_mb: Option<u64>,
    extra: bool,
    fraction: bool,
    ;
    name: String = text_to, Into::into,
    kind: Option<String> = kind_to, kind_from,
});

mirror!(CountRecord of GresCount {
    count: u64,
    ;
    name: String = text_to, Into::into,
    kind: Option<String> = kind_to, kind_from,
});

// `node` is the id that it had when it was stored, which only tells the shares of one job and its steps apart.
mirror!(ShareRecord of NodeShare {
    node: u32,
    memory_mb: u64,
    tasks: u32,
    ;
    cpus: Vec<u64> = bits_to, bits_from,
    devices: Vec<DeviceRecord> = each_to, each_from,
    counted: Vec<CountRecord> = each_to, each_from,
});

mirror!(TermsRecord of Terms {
    shares_cpus: bool, exclusive_user: bool, untracked_memory: bool, cpu_pool: Option<u32>, mcs_label: Option<u64>,
});

mirror!(AllocationRecord of Allocation {
    ;
    nodes: Vec<ShareRecord> = each_to, each_from,
    terms: TermsRecord = Into::into, Into::into,
});

mirror!(PlacementRecord of Placement {
    partition: String,
    nodelist: String,
    priority: u32,
    backfilled: bool,
    ;
    nodes: Vec<String> = |nodes: &[NodeName]| nodes.iter().map(text_to).collect(), each_from,
    allocation: AllocationRecord = Into::into, Into::into,
    tres: TresAmounts = Tres::to_amounts, tres_from,
});

record!(RunRecord {
    start: Time,
    stage: StageWord,
    held: Vec<u64>,
    visited: Vec<u64>,
    awaited: Vec<u64>,
    next_step: u32,
    derived_exit: ExitRecord,
    out_of_memory: bool,
    suspended_at: Option<Time>,
    suspended_seconds: i64,
    suspensions: Vec<(Time, Time)>,
    suspended_for: Option<JobId>,
    suspended_by: Option<AuthorityWord>,
    preempted: Option<(Time, Time)>,
    had_notice: bool,
    warned: bool,
    mailed_percent: u8,
    end_cause: CauseWord,
    requeue: bool,
    requeue_hold: Option<HoldWord>,
    failed_node: Option<String>,
    unconfirmed: bool,
    lingers_on: Vec<String>,
});

/// The fields that belong to a phase are left to the job's record.
impl From<&Run> for RunRecord {
    fn from(run: &Run) -> Self {
        Self {
            start: run.start,
            stage: run.stage.into(),
            held: positions_to(&run.held),
            visited: positions_to(&run.visited),
            awaited: positions_to(&run.awaited),
            next_step: run.next_step,
            derived_exit: (&run.derived_exit).into(),
            out_of_memory: run.out_of_memory,
            suspended_seconds: run.suspended_seconds,
            suspensions: run.suspensions.clone(),
            suspended_by: run.suspended_by.map(Into::into),
            preempted: run.notice.map(|notice| (notice.given, notice.grace_ends)),
            had_notice: run.notice.is_some_and(|notice| notice.was_received),
            warned: run.warned,
            mailed_percent: run.mailed_percent,
            requeue: run.notice.is_some_and(|notice| notice.requeues),
            failed_node: kind_to(&run.failed_node),
            unconfirmed: run.unconfirmed,
            lingers_on: run.lingers_on.iter().map(text_to).collect(),
            ..Self::default()
        }
    }
}

impl RunRecord {
    pub(super) fn into_run(self, placement: Arc<Placement>) -> Run {
        Run {
            placement,
            start: self.start,
            stage: self.stage.into(),
            held: positions_from(self.held),
            visited: positions_from(self.visited),
            awaited: positions_from(self.awaited),
            next_step: self.next_step,
            derived_exit: self.derived_exit.into(),
            out_of_memory: self.out_of_memory,
            suspended_seconds: self.suspended_seconds,
            suspensions: self.suspensions,
            suspended_by: self.suspended_by.map(Into::into),
            notice: self.preempted.map(|(given, grace_ends)| Notice {
                given,
                grace_ends,
                requeues: self.requeue,
                was_received: self.had_notice,
            }),
            stuck: None,
            warned: self.warned,
            mailed_percent: self.mailed_percent,
            failed_node: kind_from(self.failed_node),
            unconfirmed: self.unconfirmed,
            lingers_on: each_from(self.lingers_on),
        }
    }
}

mirror!(TaskRecord of Task { rank: u32, devices: Vec<u32>, ; cpus: Vec<u64> = bits_to, bits_from, });

mirror!(LayoutRecord of StepLayout {
    cpus_per_task: Option<u32>,
    gpu_bind: Option<String>,
    gpu_freq: Option<String>,
    gpu_power: Option<u32>,
    warnings: Vec<String>,
    ;
    allocation: AllocationRecord = Into::into, Into::into,
    held: AllocationRecord = Into::into, Into::into,
    tasks: Vec<Vec<TaskRecord>> = |nodes: &[Vec<Task>]| nodes.iter().map(each_to).collect(),
        |nodes: Vec<Vec<TaskRecord>>| nodes.into_iter().map(each_from).collect(),
});

mirror!(DeviceUsageRecord of DeviceUsage {
    device: u32,
    name: String,
    id: String,
    seconds: u64,
    utilization: Option<u32>,
    peak_utilization: Option<u32>,
    peak_memory_mb: Option<u64>,
    memory_mb: Option<u64>,
    energy_joules: Option<u64>,
    idle_seconds: Option<u64>,
    errors: u32,
});

mirror!(SpreadRecord of Spread { least: u64, least_rank: u32, most: u64, most_rank: u32, total: u64, });

mirror!(TaskUsageRecord of TaskUsage {
    ;
    cpu_micros: SpreadRecord = Into::into, Into::into,
    rss: SpreadRecord = Into::into, Into::into,
    vm_size: SpreadRecord = Into::into, Into::into,
    major_faults: SpreadRecord = Into::into, Into::into,
    read_bytes: SpreadRecord = Into::into, Into::into,
    written_bytes: SpreadRecord = Into::into, Into::into,
});

mirror!(UsageRecord of Usage {
    user_micros: u64,
    system_micros: u64,
    max_rss: u64,
    max_rss_rank: u32,
    total_rss: u64,
    max_vm_size: u64,
    major_faults: u64,
    read_bytes: u64,
    written_bytes: u64,
    ;
    devices: Vec<DeviceUsageRecord> = each_to, each_from,
    by_task: Option<TaskUsageRecord> = |usage: &Option<Box<TaskUsage>>| usage.as_deref().map(Into::into),
        |usage: Option<TaskUsageRecord>| usage.map(|usage| Box::new(usage.into())),
});

record!(KeyRecord {
    job: JobId,
    attempt: u32,
    number: Option<u32>,
    interactive: bool,
});

fn key_to(key: &StepKey) -> KeyRecord {
    let number = if let StepId::Number(number) = key.step { Some(number) } else { None };
    KeyRecord { job: key.job.job, attempt: key.job.attempt, number, interactive: key.step == StepId::Interactive }
}

fn key_from(key: KeyRecord) -> StepKey {
    let unnumbered = if key.interactive { StepId::Interactive } else { StepId::Batch };
    StepKey { job: JobKey { job: key.job, attempt: key.attempt }, step: key.number.map_or(unnumbered, StepId::Number) }
}

type Variables = Vec<(String, Option<Bytes>)>;
type UsageByNode = Vec<(String, UsageRecord)>;

mirror!(StepRecord of Step {
    request_id: u64,
    name: String,
    submit_line: Bytes,
    start: Time,
    start_shift: i64,
    time_limit: Option<u32>,
    nodes: Vec<u32>,
    nodelist: String,
    tasks: u32,
    ends_job: bool,
    kill_on_bad_exit: bool,
    cancelled_by: Option<u32>,
    ended: Option<Time>,
    out_of_memory: bool,
    ;
    key: KeyRecord = key_to, key_from,
    layout: LayoutRecord = |layout: &Arc<StepLayout>| layout.as_ref().into(),
        |layout: LayoutRecord| Arc::new(layout.into()),
    tres: TresAmounts = Tres::to_amounts, tres_from,
    environment: Variables = |variables: &Arc<Variables>| variables.to_vec(), Arc::new,
    running_on: Vec<u64> = positions_to, positions_from,
    ending: Option<CauseWord> = |cause: &Option<_>| cause.as_ref().map(word::<proto::node::EndCause, _>),
        |cause: Option<CauseWord>| cause.map(Into::into),
    state: StateWord = word, Into::into,
    exit: ExitRecord = Into::into, Into::into,
    usage: UsageByNode =
        |usage: &Vector<(NodeName, Usage)>| usage.iter().map(|(node, usage)| (text_to(node), usage.into())).collect(),
        |usage: UsageByNode| usage.into_iter().map(|(node, usage)| (node.into(), usage.into())).collect(),
});
