//! A job: what was submitted, and how far it has come.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use proto::{Bytes, Exit, JobId, JobKey, JobKind, JobState, Sluid, Time};
use select_tres::{Defaults, Named, Request, Resources};

use super::array::{ArrayPart, Tasks};
use super::dependency::{Dependency, ListId};
use super::end::{Cause, End, Requeue};
use super::healing_state::Recovery;
use super::hold::Hold;
use super::node::NodeName;
use super::run::{Abandoned, Notice, Run, Stage, Suspension};
use crate::accounts::{Standing, Tres};
use crate::description::{Details, Spec};
use crate::reason::Reason;

/// Stands in until a job's request is resolved, and for one that the configuration no longer makes sense of.
static EMPTY_REQUEST: LazyLock<(Arc<Request>, Arc<Tres>)> = LazyLock::new(|| {
    let request = select_tres::resolve(&Resources::default(), &Defaults::default(), &Named::default());
    (Arc::new(request.expect("a request with no option is valid")), Arc::default())
});

#[derive(Clone, Debug)]
pub struct Job {
    pub id: JobId,
    /// How many times it was requeued.
    pub attempt: u32,
    /// How many of those times a node or a prolog had failed it. MaxBatchRequeue bounds this.
    pub failures: u32,
    pub spec: Arc<Spec>,
    pub array: Option<ArrayPart>,
    pub phase: Phase,
    /// On a job that has started, it takes effect at the next requeue.
    pub hold: Option<Hold>,
    /// What is left of its dependency; gone once that is fulfilled.
    pub dependency: Option<Box<Dependency>>,
    /// When this attempt entered the queue.
    pub submitted: Time,
    /// The earliest it may start.
    pub begin: Option<Time>,
    /// Since when only resources and limits hold it back.
    pub eligible: Option<Time>,
    /// Its wait before this time adds nothing to its priority. `Time::MAX` while an accrue limit leaves it no place.
    pub age_from: Time,
    /// In minutes, with defaults applied.
    pub time_limit: Option<u32>,
    /// Until it starts again: the attempt before, if the last word on that has yet to come from a node.
    pub abandoned: Option<Box<Abandoned>>,
    /// Read it with [`Job::recovery`].
    pub recovery: Option<Box<Recovery>>,

    // These are not stored, but worked out again at a start.
    pub standing: Standing,
    /// Its request as resolved for the partition that it runs in or, until then, the first that it can use.
    pub request: Arc<Request>,
    /// The least that the request comes to.
    pub requested: Arc<Tres>,
}

/// Where a job is in its life. `Job::apply` makes every change of phase.
#[derive(Clone, Debug)]
pub enum Phase {
    /// With what keeps it out of the queue, if anything does.
    Waiting(Option<Reason>),
    Running(Box<Run>),
    Suspended(Box<Run>, Suspension),
    /// It has ended, and still holds nodes that have not said that it is gone.
    Completing(Box<Run>, Box<End>),
    /// It holds nothing. It has no run if it ended while it waited.
    Over(Option<Box<Run>>, Box<End>),
}

impl Job {
    /// A job that waits.
    pub fn new(id: JobId, spec: Arc<Spec>, submitted: Time) -> Self {
        let (request, requested) = EMPTY_REQUEST.clone();
        Self {
            id,
            attempt: 0,
            failures: 0,
            spec,
            array: None,
            phase: Phase::Waiting(None),
            hold: None,
            dependency: None,
            submitted,
            begin: None,
            eligible: None,
            age_from: 0,
            time_limit: None,
            abandoned: None,
            recovery: None,
            standing: Standing::default(),
            request,
            requested,
        }
    }

    /// Without what is not stored of its phase.
    pub fn as_stored(&self) -> Arc<Self> {
        let mut stored = self.clone();
        if self.is_pending() {
            stored.phase = Phase::Waiting(None);
        }
        Arc::new(stored)
    }

    pub fn key(&self) -> JobKey {
        JobKey { job: self.id, attempt: self.attempt }
    }

    pub fn sluid(&self) -> Sluid {
        Sluid::new(self.key(), self.submitted)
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

    /// Whether a requeue is open to it.
    pub fn may_requeue(&self) -> bool {
        self.is_batch() && self.details().requeue
    }

    /// The id that sbatch printed: the array's, the first component's, or else its own. Its script is stored under it.
    pub fn submitted_id(&self) -> JobId {
        self.array.as_ref().map_or_else(|| self.first_component(), |part| part.id)
    }

    /// The jobs that start together with this one, itself included: a heterogeneous job's components, or else just it.
    pub fn gang(&self) -> Range<JobId> {
        self.spec.het.map_or(self.id..self.id.saturating_add(1), |het| het.ids())
    }

    /// The first of its gang, which stands in the queue for all, and runs the script.
    pub fn first_component(&self) -> JobId {
        self.gang().start
    }

    pub fn is_later_component(&self) -> bool {
        self.first_component() != self.id
    }

    pub fn task_index(&self) -> Option<u32> {
        match self.array.as_ref()?.tasks {
            Tasks::One(index) => Some(index),
            Tasks::Folded(_) => None,
        }
    }

    /// The list that holds most terms of its dependency, if that is long.
    pub fn term_list(&self) -> Option<ListId> {
        Some(self.dependency.as_ref()?.list?.id)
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

    /// From when its wait adds to its priority, if it does.
    pub fn accrues_since(&self) -> Option<Time> {
        if self.age_from == Time::MAX { None } else { Some(self.eligible?.max(self.age_from)) }
    }

    pub fn is_pending(&self) -> bool {
        matches!(self.phase, Phase::Waiting(_))
    }

    pub fn is_in_special_exit(&self) -> bool {
        self.is_pending() && matches!(self.hold, Some(Hold::SpecialExit(_)))
    }

    /// Running or suspended.
    pub fn is_started(&self) -> bool {
        matches!(self.phase, Phase::Running(_) | Phase::Suspended(..))
    }

    /// Running, and past its boot and prologs.
    pub fn is_ready(&self) -> bool {
        matches!(&self.phase, Phase::Running(run) if run.stage == Stage::Ready)
    }

    /// Started when a backup was taken, and not heard of since that was restored.
    pub(crate) fn is_unconfirmed(&self) -> bool {
        self.is_started() && self.run().is_some_and(|run| run.unconfirmed)
    }

    pub fn is_completing(&self) -> bool {
        matches!(self.phase, Phase::Completing(..))
    }

    pub fn is_over(&self) -> bool {
        matches!(self.phase, Phase::Over(..))
    }

    /// Completing or over.
    pub fn has_ended(&self) -> bool {
        self.end().is_some()
    }

    pub fn run(&self) -> Option<&Run> {
        match &self.phase {
            Phase::Waiting(_) => None,
            Phase::Running(run) | Phase::Suspended(run, _) | Phase::Completing(run, _) => Some(run),
            Phase::Over(run, _) => run.as_deref(),
        }
    }

    pub fn run_mut(&mut self) -> Option<&mut Run> {
        match &mut self.phase {
            Phase::Waiting(_) => None,
            Phase::Running(run) | Phase::Suspended(run, _) | Phase::Completing(run, _) => Some(run),
            Phase::Over(run, _) => run.as_deref_mut(),
        }
    }

    /// Its run, or else the one that was abandoned.
    pub(crate) fn last_run_mut(&mut self) -> Option<&mut Run> {
        if self.run().is_some() { self.run_mut() } else { Some(&mut self.abandoned.as_mut()?.run) }
    }

    pub fn suspension(&self) -> Option<Suspension> {
        match self.phase {
            Phase::Suspended(_, suspension) => Some(suspension),
            _ => None,
        }
    }

    pub fn notice(&self) -> Option<Notice> {
        self.run()?.notice
    }

    pub fn end(&self) -> Option<&End> {
        match &self.phase {
            Phase::Completing(_, end) | Phase::Over(_, end) => Some(end),
            _ => None,
        }
    }

    pub fn ended(&self) -> Option<Time> {
        self.end().map(|end| end.time)
    }

    pub fn exit(&self) -> Exit {
        self.end().map(|end| end.exit).unwrap_or_default()
    }

    pub fn cancelled_by(&self) -> Option<u32> {
        match self.end()?.cause {
            Cause::Cancelled { by } => by,
            _ => None,
        }
    }

    /// Set on an attempt that has ended and is followed by another.
    pub fn requeue(&self) -> Option<Requeue> {
        self.end()?.requeue
    }

    /// Why it is kept out of the queue, or why it ended. `Snapshot::reason` gives the whole answer.
    pub fn reason(&self) -> Option<Reason> {
        match &self.phase {
            Phase::Waiting(reason) => reason.clone(),
            _ => self.run().and_then(|run| run.stuck.clone()).or_else(|| self.end()?.reason()),
        }
    }

    /// Pending, Running, Suspended or a final state. [`Job::shown_state`] is what users see.
    pub fn state(&self) -> JobState {
        match &self.phase {
            Phase::Waiting(_) => JobState::Pending,
            Phase::Running(_) => JobState::Running,
            Phase::Suspended(..) => JobState::Suspended,
            Phase::Completing(_, end) | Phase::Over(_, end) => end.state(),
        }
    }

    pub fn shown_state(&self) -> JobState {
        match &self.phase {
            Phase::Completing(..) => JobState::Completing,
            Phase::Running(run) if run.stage <= Stage::ControllerProlog => JobState::Configuring,
            Phase::Running(run) if run.stopped => JobState::Stopped,
            _ => self.state(),
        }
    }

    /// The partition that it runs in, or else all that it names.
    pub fn partitions(&self) -> &[String] {
        self.run().map_or(&self.details().partitions, |run| std::slice::from_ref(&run.placement.partition))
    }

    /// The same, with commas.
    pub fn partition(&self) -> String {
        self.partitions().join(",")
    }

    /// When its time is up, if it has started and has a limit.
    pub fn limit_time(&self) -> Option<Time> {
        let run = self.run()?;
        Some(run.start + run.suspended_seconds + i64::from(self.time_limit?) * 60)
    }

    /// Seconds that it has run, suspensions left out.
    pub fn elapsed(&self, now: Time) -> i64 {
        let Some(run) = self.run() else { return 0 };
        let until = self.suspension().map(|suspension| suspension.since).or(self.ended()).unwrap_or(now);
        (until - run.start - run.suspended_seconds).max(0)
    }

    /// The nodes where an attempt that was given up may still be running.
    pub fn lingers_on(&self) -> &[NodeName] {
        let abandoned = self.abandoned.as_ref().map(|abandoned| &abandoned.run);
        self.run().or(abandoned).map_or(&[], |run| &run.lingers_on)
    }

    /// How many seconds it holds out for `--switches`, if it asked for that.
    pub fn switch_wait(&self, config: &conf::Config) -> Option<u32> {
        let most = config.scheduler.max_switch_wait_secs;
        let asked = self.details().switch_wait;
        asked.or(self.spec.ask.switches().and(Some(most))).map(|seconds| seconds.min(most))
    }

    /// Whether `--mail-type` has this word.
    pub fn wants_mail(&self, word: &str) -> bool {
        self.details().mail_types.iter().any(|asked| asked == word)
    }

    /// The pattern of a batch job's output file.
    pub fn stdout_pattern(&self) -> Bytes {
        let default = if self.array.is_some() { "slurm-%A_%a.out" } else { "slurm-%j.out" };
        self.details().stdout.clone().unwrap_or_else(|| default.into())
    }
}
