//! Making room for a job at the cost of others, and suspending and resuming.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use conf::PreemptMode;
use proto::node::{EndCause, ToNode};
use proto::{JobId, JobState, StepId, Time};
use select_tres::{Allocation, FOREVER, Holder, NodeSet, Plan, Preemptable, Scope};

use super::Core;
use super::ending::Ending;
use super::queue::{Entry, Rank, Turn};
use super::timers::Timer;
use super::wants::{Want, Wanted};
use crate::accounts::{Contender, Preemption, Standing};
use crate::model::{Job, Reason, Stage};

/// Stands in `suspended_for` when a job waits for its CPUs and for no job in particular.
pub(super) const NOBODY: JobId = 0;

/// A job that has not left so long after its end is stuck, and nobody waits for its room.
pub(super) const OVERDUE_SECONDS: i64 = 300;

pub(super) enum Preempting {
    /// The victims are suspended, and this is free.
    Now(Allocation),
    /// The job has a room, and starts when the victims have left it.
    Later,
    /// A limit would keep it from starting, so nobody was touched.
    AtLimit,
    Nobody,
}

/// The nodes of the jobs that wait to resume, by what decides who may preempt those.
#[derive(Default)]
pub(super) struct PausedNodes(BTreeMap<(String, Standing), NodeSet>);

fn preemptable(victims: &[(Arc<Job>, Preemption)]) -> Vec<Preemptable> {
    let suspends = |how: &Preemption| how.mode == PreemptMode::Suspend;
    victims.iter().map(|(job, how)| Preemptable { holder: job.id.into(), suspend: suspends(how) }).collect()
}

fn contender(want: &Want, rank: Rank) -> Contender<'_> {
    Contender { standing: want.standing, partition: &want.lane.partition, priority: rank.priority.0 }
}

fn after(time: Time, seconds: u64) -> Time {
    time.saturating_add_unsigned(seconds).min(FOREVER)
}

impl Core {
    /// Chooses victims for the job whose turn it is, and suspends them or gives them notice.
    pub(super) fn preempt_for(&mut self, turn: Turn, want: &Arc<Want>, scope: &Scope) -> Preempting {
        let (rank, _) = turn;
        let contender = contender(want, rank);
        if scope.candidates.is_empty() || !self.state.ledger.may_preempt(&contender) {
            return Preempting::Nobody;
        }
        // After a restart, a node that has yet to dial may be idle, or have victims that are leaving already.
        if self.awaits_nodes() {
            return Preempting::Nobody;
        }
        if !self.may_start_after_rooms(turn) {
            return Preempting::AtLimit;
        }
        let victims = self.possible_victims(&contender, scope);
        let Some((needed, allocation)) = self.choose_victims(want, scope, &victims) else { return Preempting::Nobody };
        if self.limit_on(want, &allocation, want.time_limit).is_some() {
            return Preempting::AtLimit;
        }
        let hit = victims.iter().filter(|(job, _)| needed.contains(&job.id.into()));
        let (to_suspend, to_end): (Vec<_>, Vec<_>) = hit.partition(|(_, how)| how.mode == PreemptMode::Suspend);
        let is_awaited = |holder: &Holder| to_suspend.iter().all(|(job, _)| Holder::from(job.id) != *holder);
        let awaited: Vec<Holder> = needed.into_iter().filter(is_awaited).collect();
        // Nobody is suspended before the job can start.
        for (job, how) in if awaited.is_empty() { to_suspend } else { to_end } {
            // It may have ended with another component of its job.
            if self.state.jobs.get(&job.id).is_none_or(|job| !job.is_started()) {
                continue;
            }
            self.log_info(format!("job {} is preempted for job {}", job.id, rank.entry.job));
            match how.mode {
                PreemptMode::Suspend => self.suspend(job, Some(rank.entry.job)),
                _ => self.preempt_whole(job, how),
            }
        }
        if awaited.is_empty() {
            return Preempting::Now(allocation);
        }
        self.add_room(turn, want, &allocation, awaited);
        Preempting::Later
    }

    /// Who must give way, and where the job then goes. What is on its way out anyway counts as gone, so that nobody is
    /// preempted for room that is being made already.
    fn choose_victims(
        &self,
        want: &Want,
        scope: &Scope,
        victims: &[(Arc<Job>, Preemption)],
    ) -> Option<(Vec<Holder>, Allocation)> {
        let cluster = &self.state.cluster;
        let was_preempted = |id| self.state.jobs.get(id).and_then(|job| job.run.as_ref()?.preempted).is_some();
        if victims.is_empty() && !self.tallies.leaving.iter().any(was_preempted) {
            return None;
        }
        let is_in_time = |holder: &Holder| cluster.end_of(*holder).is_some_and(|end| self.now < end + OVERDUE_SECONDS);
        let mut leaving: Vec<Holder> = self.tallies.leaving.iter().map(|&id| id.into()).filter(is_in_time).collect();
        let mut vacated = cluster.clone();
        leaving.iter().for_each(|&holder| vacated.release(holder));
        let offered = preemptable(victims);
        let (chosen, allocation) = vacated.victims(&want.request, scope, &offered)?;

        // Of those that are leaving, it waits only for the ones in its way, and for the first to go if it can choose.
        let nodes = if chosen.is_empty() { scope.candidates.clone() } else { allocation.node_set() };
        leaving.sort_by_cached_key(|&holder| (cluster.end_of(holder), Reverse(holder)));
        let leaving = leaving.into_iter().map(|holder| Preemptable { holder, suspend: false });
        let both: Vec<_> =
            leaving.chain(offered.into_iter().filter(|victim| chosen.contains(&victim.holder))).collect();
        cluster.victims(&want.request, &Scope { candidates: &nodes, ..*scope }, &both)
    }

    /// When and where a job that is first in its queue would start at the cost of others. Nobody is touched.
    pub(super) fn forecast_preempting(&mut self, job: &Job, wanted: &Wanted) -> Option<(Time, Allocation)> {
        let want = &wanted.want;
        let contender = contender(want, Rank::of(&self.state, want, &wanted.tres, Entry::of(&self.state, job)));
        let is_later = job.begin.is_some_and(|begin| begin > self.now);
        if is_later
            || !want.components.is_empty()
            || !self.state.ledger.may_preempt(&contender)
            || self.jobs_ahead(job, wanted).is_some()
        {
            return None;
        }
        let open = self.open_nodes(want);
        let scope = self.scope(want, &open, job.id);
        let victims = self.possible_victims(&contender, &scope);
        let suspends = |how: &Preemption| how.mode == PreemptMode::Suspend;
        let (chosen, allocation) = self.state.cluster.victims(&want.request, &scope, &preemptable(&victims))?;
        let hit = victims.iter().filter(|(job, _)| chosen.contains(&job.id.into()));
        let grace = hit.map(|(_, how)| if suspends(how) { 0 } else { how.grace_seconds }).max()?;
        Some((after(self.now, grace), allocation))
    }

    /// The most expendable first.
    fn possible_victims(&mut self, contender: &Contender, scope: &Scope) -> Vec<(Arc<Job>, Preemption)> {
        let ledger = &self.state.ledger;
        let (mut victims, mut exempt_until) = (Vec::new(), None::<Time>);
        for ((partition, standing), jobs) in &self.tallies.running {
            let victim = |priority| Contender { standing: *standing, partition, priority };
            if ledger.preemption(contender, &victim(0)).is_none() {
                continue;
            }
            for job in
                jobs.iter().filter(|id| !self.tallies.leaving.contains(id)).filter_map(|id| self.state.jobs.get(id))
            {
                let Some(run) = &job.run else { continue };
                let Some(how) = ledger.preemption(contender, &victim(self.state.priority(job))) else { continue };
                let in_the_way =
                    run.placement.allocation.nodes.iter().any(|share| scope.candidates.contains(share.node));
                let can_pause = job.state == JobState::Running && run.stage == Stage::Ready;
                if !in_the_way
                    || !self.may_preempt_whole(contender, job)
                    || (how.mode == PreemptMode::Suspend && !can_pause)
                {
                    continue;
                }
                match after(run.start, how.exempt_seconds) {
                    until if until > self.now => {
                        exempt_until = Some(exempt_until.map_or(until, |other| other.min(until)))
                    }
                    _ => victims.push((job.clone(), how)),
                }
            }
        }
        if let Some(until) = exempt_until {
            self.timers.set_no_later_than(Timer::Schedule, until);
        }
        let youngest_first = self.state.config.preempt.youngest_first;
        victims.sort_by_cached_key(|(job, how)| {
            let (start, nodes) = job.run.as_ref().map_or((0, 0), |run| (run.start, run.placement.nodes.len()));
            (Reverse(youngest_first.then_some(start)), how.rank, nodes, Reverse(start), Reverse(job.id))
        });
        victims
    }

    /// The components of a heterogeneous job end together, so all get notice, and all count as leaving.
    fn preempt_whole(&mut self, job: &Job, how: &Preemption) {
        for id in job.spec.het.map_or(vec![job.id], |het| het.ids().collect()) {
            if let Some(part) = self.job(id).filter(|part| part.is_started() && !self.tallies.leaving.contains(&id)) {
                self.preempt(&part, how);
            }
        }
    }

    fn preempt(&mut self, job: &Arc<Job>, how: &Preemption) {
        let (now, end) = (self.now, after(self.now, how.grace_seconds).min(job.limit_time().unwrap_or(FOREVER)));
        let requeues = how.mode == PreemptMode::Requeue && job.is_batch() && job.details().requeue;
        let edited =
            self.edit_run(job.id, |run| (run.preempted, run.requeue) = (Some((now, end)), requeues.then_some(None)));
        let Some(job) = edited else { return };
        let own_signal = self.state.config.preempt.send_user_signal && job.details().signal.is_some();
        if own_signal {
            self.send_warning(&job);
        }
        if end <= now {
            return self.evict(&job);
        }
        self.tallies.leaving.insert(job.id);
        self.state.cluster.set_end(job.id.into(), end);
        // The script feels nothing of this, but its node can then say whether it outlived the notice.
        self.signal_job(&job, 0, true, false);
        if !own_signal {
            self.signal_job(&job, libc::SIGCONT, false, false);
            self.signal_job(&job, libc::SIGTERM, false, false);
        }
    }

    /// For a step that, as its node says, was still running when a warning came.
    pub(super) fn note_notice(&mut self, job: &Job, step: StepId) {
        if job.run.as_ref().is_none_or(|run| run.preempted.is_none()) {
            return;
        }
        let signals_script =
            self.state.config.preempt.send_user_signal && job.details().signal.is_some_and(|signal| signal.batch_only);
        // A script's end may be reported before those of the steps that it waited for.
        if step != StepId::Batch || signals_script || self.awaits_signalled_steps(job) {
            self.edit_run(job.id, |run| run.had_notice = true);
        }
    }

    /// Whether a preempted job that has exited may have done so because of its notice.
    pub(super) fn had_notice(&self, job: &Job) -> bool {
        let was_told = |part: &Job| part.run.as_ref().is_some_and(|run| run.had_notice);
        was_told(job)
            || self.state.components(job).any(|part| was_told(part))
            || (!job.is_batch() && self.awaits_signalled_steps(job))
    }

    /// Whether a step that was sent the notice has yet to be reported.
    fn awaits_signalled_steps(&self, job: &Job) -> bool {
        let awaits = |part: &Job| {
            let Some((notice, _)) = part.run.as_ref().and_then(|run| run.preempted) else { return false };
            self.state.steps_of(part.key()).any(|step| step.key.step != StepId::Batch && step.start <= notice)
        };
        awaits(job) || self.state.components(job).any(|part| awaits(part))
    }

    /// Ends a job that was chosen for preemption.
    pub(super) fn evict(&mut self, job: &Job) {
        let requeue = job.run.as_ref().and_then(|run| run.requeue);
        let ending = Ending::new(JobState::Preempted, EndCause::Preempted, Some(Reason::word("Preempted")));
        self.end_job(job.id, Ending { requeue, ..ending });
    }

    pub(super) fn suspend(&mut self, job: &Job, preemptor: Option<JobId>) {
        let now = self.now;
        self.edit_job(job.id, |job| job.state = JobState::Suspended);
        self.edit_run(job.id, |run| (run.suspended_at, run.suspended_for) = (Some(now), preemptor));
        self.tallies.paused.extend(preemptor.map(|_| job.id));
        self.state.cluster.suspend(job.id.into());
        self.tell_visited(job, &ToNode::Suspend(job.key()));
        self.end_time_changed(job.id);
    }

    pub(super) fn resume(&mut self, job: &Job) {
        let now = self.now;
        self.edit_job(job.id, |job| job.state = JobState::Running);
        self.edit_run(job.id, |run| {
            run.end_suspension(now);
            run.suspended_for = None;
            run.suspended_by = None;
        });
        self.tallies.paused.remove(&job.id);
        self.state.cluster.resume(job.id.into());
        self.tell_visited(job, &ToNode::Resume(job.key()));
        self.end_time_changed(job.id);
        self.serve_step_requests(job.id);
    }

    /// Resumes the preempted jobs whose CPUs are free again, before any other job can take them.
    pub(super) fn resume_preempted(&mut self) {
        for id in self.tallies.paused.clone() {
            match self.job(id).filter(|job| job.state == JobState::Suspended) {
                Some(job) if self.state.cluster.can_resume(id.into()) => self.resume(&job),
                Some(_) => {}
                None => drop(self.tallies.paused.remove(&id)),
            }
        }
    }

    fn paused_jobs(&self) -> impl Iterator<Item = &Arc<Job>> {
        self.tallies.paused.iter().filter_map(|id| self.state.jobs.get(id))
    }

    pub(super) fn paused_nodes(&self) -> PausedNodes {
        let mut paused = PausedNodes::default();
        for job in self.paused_jobs() {
            let Some(run) = &job.run else { continue };
            let nodes = paused.0.entry((run.placement.partition.clone(), job.standing)).or_default();
            nodes.extend(run.held.iter().filter_map(|&position| self.node_at(job, position)));
        }
        paused
    }

    /// Where the job could keep one that it may not preempt from resuming. Backfill knows whether it would.
    pub(super) fn paused_against(&self, paused: &PausedNodes, (rank, _): Turn, want: &Want) -> NodeSet {
        let mut nodes = NodeSet::new();
        for ((partition, standing), theirs) in &paused.0 {
            let victim = Contender { standing: *standing, partition, priority: 0 };
            if self.state.ledger.preemption(&contender(want, rank), &victim).is_none() {
                nodes.union_with(theirs);
            }
        }
        nodes
    }

    pub(super) fn plan_resumptions(&self, plan: &mut Plan) {
        for job in self.paused_jobs() {
            let duration = job.time_limit.map_or(FOREVER, |minutes| i64::from(minutes) * 60);
            plan.reserve_resumption(&self.state.cluster, job.id.into(), self.now, duration);
        }
    }

    fn tell_visited(&mut self, job: &Job, message: &ToNode) {
        for &position in job.run.iter().flat_map(|run| &run.visited) {
            if let Some(node) = self.node_at(job, position) {
                self.send(node, message.clone());
            }
        }
    }
}
