//! Placements, started jobs and steps. Node ids are not stored: the core fills them in from the placement's names.

use std::sync::Arc;

use imbl::{OrdSet, Vector};
use proto::accounting::TresAmounts;
use proto::device::DeviceUsage;
use proto::service::Endpoint;

use proto::{Bytes, JobId, Spread, StepOrigin, TaskUsage, Time, Usage};
use select_tres::{Allocation, Bits, DeviceShare, GresCount, NodeShare, StepLayout, Task, Terms};
use trestle_core::{HangWatch, Notice, Placement, Run, Step};

use super::healing::HealingRecord;
use super::words::{AuthorityWord, CauseWord, ExitRecord, HoldWord, KeyRecord, StageWord, StateWord};
use crate::database::Stores;
use crate::database::notes::{RunNotesRecord, StepNotesRecord};

stored_as! {
    Bits => Vec<u64>, |bits: &Bits| bits.words().to_vec(), |words: Vec<u64>| Bits::from_words(&words);
    OrdSet<u32> => Vec<u64>,
        |positions: &OrdSet<u32>| Bits::from_iter(positions.iter().copied()).words().to_vec(),
        |words: Vec<u64>| Bits::from_words(&words).iter().collect();
}

impl<T: Clone, R: Stores<T>> Stores<Vector<T>> for Vec<R> {
    fn store(values: &Vector<T>) -> Self {
        values.iter().map(R::store).collect()
    }

    fn load(self) -> Vector<T> {
        self.into_iter().map(R::load).collect()
    }
}

mirror!(DeviceRecord of DeviceShare {
    device: u32,
    units: u64,
    capacity: u64,
    tiles: Vec<u32>,
    memory_mb: Option<u64>,
    extra: bool,
    fraction: bool,
    name: String,
    kind: Option<String>,
});

mirror!(CountRecord of GresCount {
    count: u64,
    name: String,
    kind: Option<String>,
});

// `node` is the id that it had when it was stored, which only tells the shares of one job and its steps apart.
mirror!(ShareRecord of NodeShare {
    node: u32,
    memory_mb: u64,
    tasks: u32,
    cpus: Vec<u64>,
    devices: Vec<DeviceRecord>,
    counted: Vec<CountRecord>,
});

mirror!(TermsRecord of Terms {
    shares_cpus: bool, exclusive_user: bool, untracked_memory: bool, cpu_pool: Option<u32>, mcs_label: Option<u64>,
    exclusive_topology: Option<u64>,
});

mirror!(AllocationRecord of Allocation {
    nodes: Vec<ShareRecord>,
    terms: TermsRecord,
});

mirror!(PlacementRecord of Placement {
    partition: String,
    nodelist: String,
    priority: u32,
    backfilled: bool,
    nodes: Vec<String>,
    allocation: AllocationRecord,
    tres: TresAmounts,
    imex_channel: Option<u32>,
    reservation: Option<String>,
});

mirror!(EndpointRecord of Endpoint { port: u16, is_ready: bool, });

record!(RunRecord {
    start: Time,
    stage: StageWord,
    held: Vec<u64>,
    visited: Vec<u64>,
    awaited: Vec<u64>,
    next_step: u32,
    derived_exit: ExitRecord,
    out_of_memory: bool,
    borrows: bool,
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
    endpoint: Option<EndpointRecord>,
    unconfirmed: bool,
    lingers_on: Vec<String>,
    notes: RunNotesRecord,
    healing: Option<HealingRecord>,
    stopped: bool,
});

/// The fields that belong to a phase are left to the job's record.
impl From<&Run> for RunRecord {
    fn from(run: &Run) -> Self {
        Self {
            start: run.start,
            stage: Stores::store(&run.stage),
            held: Stores::store(&run.held),
            visited: Stores::store(&run.visited),
            awaited: Stores::store(&run.awaited),
            next_step: run.next_step,
            derived_exit: Stores::store(&run.derived_exit),
            out_of_memory: run.out_of_memory,
            borrows: run.borrows,
            suspended_seconds: run.suspended_seconds,
            suspensions: run.suspensions.clone(),
            suspended_by: Stores::store(&run.suspended_by),
            preempted: run.notice.map(|notice| (notice.given, notice.grace_ends)),
            had_notice: run.notice.is_some_and(|notice| notice.was_received),
            warned: run.warned,
            stopped: run.stopped,
            mailed_percent: run.mailed_percent,
            requeue: run.notice.is_some_and(|notice| notice.requeues),
            failed_node: Stores::store(&run.failed_node),
            endpoint: Stores::store(&run.endpoint),
            unconfirmed: run.unconfirmed,
            lingers_on: Stores::store(&run.lingers_on),
            notes: Stores::store(&run.notes),
            healing: Stores::store(&run.healing),
            ..Self::default()
        }
    }
}

impl RunRecord {
    pub(super) fn into_run(self, placement: Arc<Placement>) -> Run {
        Run {
            placement,
            start: self.start,
            stage: self.stage.load(),
            held: self.held.load(),
            visited: self.visited.load(),
            awaited: self.awaited.load(),
            next_step: self.next_step,
            derived_exit: self.derived_exit.load(),
            out_of_memory: self.out_of_memory,
            borrows: self.borrows,
            suspended_seconds: self.suspended_seconds,
            suspensions: self.suspensions,
            suspended_by: self.suspended_by.load(),
            notice: self.preempted.map(|(given, grace_ends)| Notice {
                given,
                grace_ends,
                requeues: self.requeue,
                was_received: self.had_notice,
            }),
            stuck: None,
            warned: self.warned,
            stopped: self.stopped,
            mailed_percent: self.mailed_percent,
            failed_node: self.failed_node.load(),
            endpoint: self.endpoint.load(),
            unconfirmed: self.unconfirmed,
            lingers_on: self.lingers_on.load(),
            notes: self.notes.load(),
            healing: self.healing.load(),
        }
    }
}

mirror!(TaskRecord of Task { rank: u32, devices: Vec<u32>, cpus: Vec<u64>, });

mirror!(LayoutRecord of StepLayout {
    cpus_per_task: Option<u32>,
    gpu_bind: Option<String>,
    gpu_freq: Option<String>,
    gpu_power: Option<u32>,
    warnings: Vec<String>,
    allocation: AllocationRecord,
    held: AllocationRecord,
    tasks: Vec<Vec<TaskRecord>>,
    tres_options: Vec<(String, String)>,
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
    cpu_micros: SpreadRecord,
    rss: SpreadRecord,
    vm_size: SpreadRecord,
    major_faults: SpreadRecord,
    read_bytes: SpreadRecord,
    written_bytes: SpreadRecord,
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
    devices: Vec<DeviceUsageRecord>,
    by_task: Option<TaskUsageRecord>,
} without pids);

mirror!(HangWatchRecord of HangWatch { seconds: u32, request_id: u64, });

mirror!(OriginRecord of StepOrigin {
    host: String,
    pid: u32,
    stdin: Bytes,
    stdout: Bytes,
    stderr: Bytes,
    network: String,
});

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
    hang_watch: Option<HangWatchRecord>,
    cancelled_by: Option<u32>,
    ended: Option<Time>,
    out_of_memory: bool,
    key: KeyRecord,
    layout: LayoutRecord,
    tres: TresAmounts,
    environment: Vec<(String, Option<Bytes>)>,
    running_on: Vec<u64>,
    ending: Option<CauseWord>,
    state: StateWord,
    exit: ExitRecord,
    usage: Vec<(String, UsageRecord)>,
    image_digests: Vec<String>,
    notes: StepNotesRecord,
    auto_resume: bool,
    fewest_nodes: u32,
    origin: Option<OriginRecord>,
});
