//! Jobs and arrays.

use std::sync::Arc;

use proto::{Bytes, HetPart, JobId, Time, WarningSignal};
use select_tres::Ask;
use trestle_core::{
    Abandoned, Array, ArrayPart, Common, Dependency, Details, Job, Owner, Placement, Reason, SavedJob, Spec, TaskSet,
    Tasks, Term,
};

use super::run::RunRecord;
use super::words::{ConditionWord, ExitRecord, HoldWord, KindWord, OutcomeWord, StateWord, word};
use super::{each_from, each_to};

mirror!(AskRecord of Ask {
    min_nodes: Option<u32>,
    max_nodes: Option<u32>,
    ntasks: Option<u32>,
    ntasks_per_node: Option<u32>,
    ntasks_per_socket: Option<u32>,
    ntasks_per_core: Option<u32>,
    ntasks_per_gpu: Option<u32>,
    cpus_per_task: Option<u32>,
    cpus_per_gpu: Option<u32>,
    min_cpus_per_node: Option<u32>,
    sockets_per_node: Option<u32>,
    cores_per_socket: Option<u32>,
    threads_per_core: Option<u32>,
    hint: Option<String>,
    mem_per_node: Option<u64>,
    mem_per_cpu: Option<u64>,
    mem_per_gpu: Option<u64>,
    tmp_disk: Option<u64>,
    gres: Option<String>,
    gres_flags: Option<String>,
    gpus: Option<String>,
    gpus_per_node: Option<String>,
    gpus_per_socket: Option<String>,
    gpus_per_task: Option<String>,
    tres_per_task: Option<String>,
    gpu_bind: Option<String>,
    tres_bind: Option<String>,
    gpu_freq: Option<String>,
    gpu_power: Option<u32>,
    gpu_mem: Option<u64>,
    gpu_constraint: Option<String>,
    gpu_prefer: Option<String>,
    constraint: Option<String>,
    prefer: Option<String>,
    nodelist: Option<String>,
    exclude: Option<String>,
    exclusive: Option<String>,
    oversubscribe: bool,
    overcommit: bool,
    contiguous: bool,
    spread_job: bool,
    use_min_nodes: bool,
    distribution: Option<String>,
    switches: Option<u32>,
    segment: Option<u32>,
    relative: Option<u32>,
    mcs_label: Option<String>,
});

mirror!(SignalRecord of WarningSignal { signal: i32, seconds_before: u32, batch_only: bool, });

/// One flat record holds the fields of [`Details`] and of its [`Common`].
macro_rules! details {
    ($($field:ident: $type:ty,)* ; $($own:ident)* ; $($common:ident)*) => {
        record!(DetailsRecord { $($field: $type,)* signal: Option<SignalRecord>, });

        impl From<&Details> for DetailsRecord {
            fn from(details: &Details) -> Self {
                Self { $($field: Clone::clone(&details.$field),)* signal: details.signal.as_ref().map(Into::into) }
            }
        }

        impl From<DetailsRecord> for Details {
            fn from(record: DetailsRecord) -> Self {
                let common = Common { $($common: record.$common,)* signal: record.signal.map(Into::into) };
                Self { $($own: record.$own,)* common: Arc::new(common) }
            }
        }
    };
}

details!(
    name: String,
    partitions: Vec<String>,
    account: Option<String>,
    qos: Option<String>,
    wckey: Option<String>,
    comment: Option<String>,
    admin_comment: Option<String>,
    extra: Option<String>,
    asked_time_limit: Option<u32>,
    time_min: Option<u32>,
    deadline: Option<Time>,
    nice: i32,
    priority: Option<u32>,
    requeue: bool,
    dependency: Option<String>,
    kill_on_invalid_dependency: bool,
    licenses: Vec<(String, u32)>,
    reservation: Option<String>,
    mail_user: Option<String>,
    mail_types: Vec<String>,
    no_kill: bool,
    switch_wait: Option<u32>,
    work_dir: Bytes,
    submit_dir: Bytes,
    command: Bytes,
    submit_line: Bytes,
    stdin: Option<Bytes>,
    stdout: Option<Bytes>,
    stderr: Option<Bytes>,
    ;
    name asked_time_limit dependency submit_line stdout stderr
    ;
    partitions account qos wckey comment admin_comment extra time_min deadline nice priority requeue
    kill_on_invalid_dependency licenses reservation mail_user mail_types no_kill switch_wait work_dir submit_dir command
    stdin
);

mirror!(OwnerRecord of Owner { uid: u32, gid: u32, user: String, group: String, groups: Vec<String>, });

mirror!(HetRecord of HetPart { job: JobId, offset: u32, size: u32, });

mirror!(SpecRecord of Spec {
    request_id: u64,
    submit_host: String,
    ;
    kind: KindWord = word, Into::into,
    het: Option<HetRecord> = |het: &Option<HetPart>| het.as_ref().map(Into::into),
        |het: Option<HetRecord>| het.map(Into::into),
    owner: OwnerRecord = |owner: &Arc<Owner>| owner.as_ref().into(), |owner: OwnerRecord| Arc::new(owner.into()),
    ask: AskRecord = |ask: &Arc<Ask>| ask.as_ref().into(), |ask: AskRecord| Arc::new(ask.into()),
    details: DetailsRecord = Into::into, Into::into,
});

mirror!(TermRecord of Term {
    job: JobId,
    task: Option<u32>,
    delay_minutes: u32,
    ;
    condition: ConditionWord = word, Into::into,
    outcome: OutcomeWord = word, Into::into,
});

mirror!(DependencyRecord of Dependency { any: bool, ; terms: Vec<TermRecord> = each_to, each_from, });

record!(AbandonedRecord {
    attempt: u32,
    run: RunRecord,
    submitted: Time,
    eligible: Option<Time>,
    ended: Time,
});

impl From<&Abandoned> for AbandonedRecord {
    fn from(abandoned: &Abandoned) -> Self {
        let &Abandoned { attempt, submitted, eligible, ended, .. } = abandoned;
        Self { attempt, run: (&abandoned.run).into(), submitted, eligible, ended }
    }
}

impl AbandonedRecord {
    fn into_abandoned(self, placement: Arc<Placement>) -> Abandoned {
        let Self { attempt, run, submitted, eligible, ended } = self;
        Abandoned { attempt, run: run.into_run(placement), submitted, eligible, ended }
    }
}

record!(JobRecord {
    attempt: u32,
    failures: u32,
    spec: SpecRecord,
    array: Option<JobId>,
    task: Option<u32>,
    folded_tasks: Vec<(u32, u32)>,
    state: StateWord,
    hold: Option<HoldWord>,
    dependency: Option<DependencyRecord>,
    submitted: Time,
    begin: Option<Time>,
    eligible: Option<Time>,
    time_limit: Option<u32>,
    run: Option<RunRecord>,
    abandoned: Option<AbandonedRecord>,
    ended: Option<Time>,
    exit: ExitRecord,
    cancelled_by: Option<u32>,
    reason: Option<String>,
});

impl From<&Job> for JobRecord {
    fn from(job: &Job) -> Self {
        Self {
            attempt: job.attempt,
            failures: job.failures,
            spec: job.spec.as_ref().into(),
            array: job.array.as_ref().map(|part| part.id),
            task: job.task_index(),
            folded_tasks: match &job.array {
                Some(ArrayPart { tasks: Tasks::Folded(set), .. }) => set.runs().to_vec(),
                _ => Vec::new(),
            },
            state: job.state.into(),
            hold: job.hold.map(Into::into),
            dependency: job.dependency.as_ref().map(Into::into),
            submitted: job.submitted,
            begin: job.begin,
            eligible: job.eligible,
            time_limit: job.time_limit,
            run: job.run.as_deref().map(Into::into),
            abandoned: job.abandoned.as_deref().map(Into::into),
            ended: job.ended,
            exit: (&job.exit).into(),
            cancelled_by: job.cancelled_by,
            // Why a job waits is worked out again.
            reason: job.reason.as_ref().filter(|_| !job.is_pending()).map(ToString::to_string),
        }
    }
}

impl JobRecord {
    /// `None` if it has started and its placement is missing.
    pub fn into_saved(self, id: JobId, placement: Option<Placement>) -> Option<SavedJob> {
        // The stored placement is that of the last attempt that started.
        let placement = placement.map(Arc::new);
        let run = match self.run {
            Some(run) => Some(Box::new(run.into_run(placement.clone()?))),
            None => None,
        };
        let abandoned = match self.abandoned {
            Some(abandoned) => Some(Box::new(abandoned.into_abandoned(placement?))),
            None => None,
        };
        let tasks = self.task.map_or_else(|| Tasks::Folded(TaskSet::from_runs(self.folded_tasks)), Tasks::One);
        Some(SavedJob {
            id,
            attempt: self.attempt,
            failures: self.failures,
            spec: Arc::new(self.spec.into()),
            array: self.array.map(|id| ArrayPart { id, tasks }),
            state: self.state.into(),
            hold: self.hold.map(Into::into),
            dependency: self.dependency.map(Into::into),
            submitted: self.submitted,
            begin: self.begin,
            eligible: self.eligible,
            time_limit: self.time_limit,
            run,
            abandoned,
            ended: self.ended,
            exit: self.exit.into(),
            cancelled_by: self.cancelled_by,
            reason: self.reason.map(Reason::text),
        })
    }
}

record!(ArrayRecord {
    id: JobId,
    first: u32,
    last: u32,
    stride: u32,
    count: u32,
    throttle: Option<u32>,
    worst_exit: ExitRecord,
    any_failed: bool,
});

impl From<&Array> for ArrayRecord {
    fn from(array: &Array) -> Self {
        let &Array { id, first, last, stride, count, throttle, any_failed, .. } = array;
        Self { id, first, last, stride, count, throttle, worst_exit: (&array.worst_exit).into(), any_failed }
    }
}

impl From<ArrayRecord> for Array {
    fn from(record: ArrayRecord) -> Self {
        let ArrayRecord { id, first, last, stride, count, throttle, worst_exit, any_failed } = record;
        Self { id, first, last, stride, count, throttle, worst_exit: worst_exit.into(), any_failed, ..Self::default() }
    }
}
