//! A job: what was submitted, and how far it has come.

use std::net::IpAddr;
use std::sync::Arc;

use proto::{Bytes, Exit, JobId, JobKey, JobKind, JobOptions, JobState, Time};
use select_tres::Request;
use smallvec::SmallVec;

use super::{Abandoned, ArrayPart, BucketId, Dependency, NodeName, Reason, Run, Stage, Tasks};
use crate::accounts::{Standing, Tres};
use crate::description::{Details, Spec};

#[derive(Clone, Debug)]
pub struct Job {
    pub id: JobId,
    /// How many times it was requeued.
    pub attempt: u32,
    /// How many of those times a node or a prolog had failed it. MaxBatchRequeue bounds this.
    pub failures: u32,
    pub spec: Arc<Spec>,
    pub array: Option<ArrayPart>,
    /// Pending, Running, Suspended or a final state. [`Job::shown_state`] is what users see.
    pub state: JobState,
    pub hold: Option<Hold>,
    /// What is left of its dependency; gone once that is fulfilled.
    pub dependency: Option<Dependency>,
    /// When this attempt entered the queue.
    pub submitted: Time,
    /// The earliest it may start.
    pub begin: Option<Time>,
    /// Since when only resources and limits hold it back.
    pub eligible: Option<Time>,
    /// In minutes, with defaults applied.
    pub time_limit: Option<u32>,
    /// Set from its start. It stays after the end, and goes with a requeue.
    pub run: Option<Box<Run>>,
    /// While it waits to run again, the attempt before, if the last word on that has yet to come from a node.
    pub abandoned: Option<Box<Abandoned>>,
    pub ended: Option<Time>,
    pub exit: Exit,
    pub cancelled_by: Option<u32>,
    /// Why it is kept out of the queue, or why it ended. `Snapshot::reason` gives the whole answer.
    pub reason: Option<Reason>,
    /// Its places in the queue, one for each partition that it can use.
    pub buckets: SmallVec<[BucketId; 1]>,
    pub standing: Standing,
    /// Its request as resolved for the partition that it runs in or, until then, the first that it names.
    pub request: Arc<Request>,
    /// The least that the request comes to.
    pub requested: Arc<Tres>,
}

/// A host's name up to its first dot. An address stays whole.
pub fn short_name(host: &str) -> &str {
    if host.parse::<IpAddr>().is_ok() { host } else { host.split('.').next().unwrap_or(host) }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hold {
    User,
    /// By a coordinator of the job's account. It is shown as an administrator's.
    Coordinator,
    Admin,
    /// By its owner's `scontrol requeuehold`, or RequeueExitHold.
    Requeue,
    CoordinatorRequeue,
    AdminRequeue,
    /// After its prolog or launch failed.
    Failure,
    /// The state was restored from a backup, and the job may have run or been cancelled since that was taken.
    Restored,
}

/// How much say someone has over a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Authority {
    Owner,
    Coordinator,
    Operator,
}

impl Hold {
    pub fn at_submission(options: &JobOptions) -> Option<Self> {
        if options.held_by_site {
            Some(Self::Admin)
        } else if options.hold || options.priority == Some(0) {
            Some(Self::User)
        } else {
            None
        }
    }

    /// What `scontrol requeuehold` sets.
    pub fn requeued_by(authority: Authority) -> Self {
        match authority {
            Authority::Owner => Self::Requeue,
            Authority::Coordinator => Self::CoordinatorRequeue,
            Authority::Operator => Self::AdminRequeue,
        }
    }

    /// The least that it takes to lift this hold.
    pub fn authority(self) -> Authority {
        match self {
            Self::Admin | Self::AdminRequeue => Authority::Operator,
            Self::Coordinator | Self::CoordinatorRequeue => Authority::Coordinator,
            Self::User | Self::Requeue | Self::Failure | Self::Restored => Authority::Owner,
        }
    }

    /// The hold of a job that has `present` and is requeued with `added`. A requeue never makes one easier to lift.
    pub fn after_requeue(present: Option<Self>, added: Option<Self>) -> Option<Self> {
        present.into_iter().chain(added).max_by_key(|hold| hold.authority())
    }

    pub fn reason(self) -> Reason {
        match self {
            Self::User => Reason::HELD_BY_USER,
            Self::Coordinator | Self::Admin => Reason::HELD_BY_ADMIN,
            Self::Requeue | Self::CoordinatorRequeue | Self::AdminRequeue => Reason::HELD_AFTER_REQUEUE,
            Self::Failure => Reason::HELD_AFTER_FAILURE,
            Self::Restored => Reason::HELD_AFTER_RESTORE,
        }
    }
}

impl Job {
    pub fn key(&self) -> JobKey {
        JobKey { job: self.id, attempt: self.attempt }
    }

    pub fn details(&self) -> &Details {
        &self.spec.details
    }

    pub fn uid(&self) -> u32 {
        self.spec.owner.uid
    }

    pub fn is_batch(&self) -> bool {
        self.spec.kind == JobKind::Batch
    }

    /// The id that sbatch printed: the array's, the first component's, or else its own. Its script is stored under it.
    pub fn submitted_id(&self) -> JobId {
        self.array.as_ref().map_or_else(|| self.first_component(), |part| part.id)
    }

    /// Its own id, unless it is a later component of a heterogeneous job.
    pub fn first_component(&self) -> JobId {
        self.spec.het.map_or(self.id, |het| het.job)
    }

    pub fn is_later_component(&self) -> bool {
        self.spec.het.is_some_and(|het| het.offset > 0)
    }

    pub fn task_index(&self) -> Option<u32> {
        match self.array.as_ref()?.tasks {
            Tasks::One(index) => Some(index),
            Tasks::Folded(_) => None,
        }
    }

    /// How many jobs the record stands for.
    pub fn task_count(&self) -> u32 {
        match &self.array {
            Some(ArrayPart { tasks: Tasks::Folded(set), .. }) => set.len(),
            _ => 1,
        }
    }

    /// `7`, `7+1`, `7_3` or `7_[4-9]`.
    pub fn label(&self) -> String {
        match &self.array {
            None => self.spec.het.map_or_else(|| self.id.to_string(), |het| het.to_string()),
            Some(ArrayPart { id, tasks: Tasks::One(index) }) => format!("{id}_{index}"),
            Some(ArrayPart { id, tasks: Tasks::Folded(set) }) => format!("{id}_[{set}]"),
        }
    }

    pub fn is_pending(&self) -> bool {
        self.state == JobState::Pending
    }

    /// Running or suspended.
    pub fn is_started(&self) -> bool {
        matches!(self.state, JobState::Running | JobState::Suspended)
    }

    /// Ended, but not yet cleaned away from all its nodes.
    pub fn is_completing(&self) -> bool {
        self.ended.is_some() && self.run.as_ref().is_some_and(|run| !run.held.is_empty())
    }

    /// Ended, with nothing left to do.
    pub fn is_over(&self) -> bool {
        self.ended.is_some() && !self.is_completing()
    }

    pub fn shown_state(&self) -> JobState {
        match self.run.as_deref() {
            _ if self.is_completing() => JobState::Completing,
            Some(Run { stage: Stage::Booting | Stage::ControllerProlog, .. }) if self.state == JobState::Running => {
                JobState::Configuring
            }
            _ => self.state,
        }
    }

    /// The partition that it runs in, or else all that it names.
    pub fn partition(&self) -> String {
        self.run.as_ref().map_or_else(|| self.details().partitions.join(","), |run| run.placement.partition.clone())
    }

    /// When its time is up, if it has started and has a limit.
    pub fn limit_time(&self) -> Option<Time> {
        let run = self.run.as_ref()?;
        Some(run.start + run.suspended_seconds + i64::from(self.time_limit?) * 60)
    }

    /// Seconds that it has run, suspensions left out.
    pub fn elapsed(&self, now: Time) -> i64 {
        self.run.as_ref().map_or(0, |run| {
            (run.suspended_at.or(self.ended).unwrap_or(now) - run.start - run.suspended_seconds).max(0)
        })
    }

    /// The nodes where an attempt that was given up may still be running.
    pub fn lingers_on(&self) -> &[NodeName] {
        let abandoned = self.abandoned.as_ref().map(|abandoned| &abandoned.run);
        self.run.as_deref().or(abandoned).map_or(&[], |run| &run.lingers_on)
    }

    /// The pattern of a batch job's output file.
    pub fn stdout_pattern(&self) -> Bytes {
        let default = if self.array.is_some() { "slurm-%A_%a.out" } else { "slurm-%j.out" };
        self.details().stdout.clone().unwrap_or_else(|| default.into())
    }
}
