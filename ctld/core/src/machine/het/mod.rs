//! Heterogeneous jobs: components with consecutive ids, each a job of its own, that are accepted, started and requeued
//! together.
//!
//! Only the first stands in the queue, with a [`Want`](super::wants::Want) that holds the others'. It also runs the
//! script, and has the command that follows the job.

mod place;
mod submit;

use std::sync::Arc;

use proto::control::JobAction;
use proto::node::EndCause;
use proto::{JobId, JobKind, JobState, Refusal, StepId, Time};

pub(super) use self::place::Seat;
use super::Core;
use super::ending::Ending;
use super::wants::Prospect;
use super::why::{sentence, span};
use crate::accounts::Contender;
use crate::model::{Hold, Job, Reason, Stage};

impl Core {
    fn component_ids(&self, job: &Job) -> Vec<JobId> {
        self.state.components(job).map(|part| part.id).collect()
    }

    /// For the first component: adds the others to what it wants. False if they cannot all compete.
    pub(super) fn speaks_for_components(&mut self, job: &Job, prospects: &mut [Prospect]) -> bool {
        let others: Vec<Arc<Job>> = self.state.components(job).skip(1).cloned().collect();
        if job.is_later_component() || !others.iter().all(|other| other.is_pending() && other.reason.is_none()) {
            return false;
        }
        let components: Vec<_> = others.iter().map(|other| submit::alternatives(&self.wants(&other.spec))).collect();
        submit::attach(prospects, &components)
    }

    /// Cancels a pending component whose fellow is over for good, since it could never start.
    pub(super) fn end_if_incomplete(&mut self, job: &Job) -> bool {
        let Some(by) = self.state.components(job).find(|part| part.is_over()).map(|part| part.cancelled_by) else {
            return false;
        };
        self.end_job(job.id, Ending { by, ..Ending::cancelled(0) });
        true
    }

    /// The first is not ready before the others are, so that its script or command can use them at once.
    pub(super) fn awaits_components(&self, job: &Job) -> bool {
        let is_unready =
            |part: &Arc<Job>| part.is_started() && part.run.as_ref().is_some_and(|run| run.stage != Stage::Ready);
        !job.is_later_component() && self.state.components(job).skip(1).any(is_unready)
    }

    pub(super) fn component_is_ready(&mut self, job: &Job) {
        let first = self.state.jobs.get(&job.first_component()).and_then(|first| first.run.as_ref());
        if first.is_some_and(|run| run.stage == Stage::NodeProlog) {
            self.proceed(job.first_component());
        }
    }

    /// Ends a component, and with it all the others unless they can go on without it.
    pub(super) fn end_component(&mut self, id: JobId, ending: &Ending, now: Time) {
        let Some(job) = self.job(id) else { return };
        let is_forced = matches!(ending.state, JobState::NodeFail | JobState::Preempted | JobState::BootFail)
            || ending.reason == Some(Reason::LAUNCH_FAILURE);
        // Under srun each component is over when its own tasks are.
        let is_done = job.spec.kind == JobKind::Run && ending.cause == EndCause::Finished;
        if job.is_pending() || is_forced || ending.requeue.is_some() || !(job.is_later_component() || is_done) {
            return self.end_whole(&job, ending, now);
        }
        self.end_record(id, ending.clone(), now);
        self.component_is_ready(&job);
    }

    /// Brings every component to the same fate, wherever each is on its way.
    pub(super) fn end_whole(&mut self, job: &Job, ending: &Ending, now: Time) {
        for id in self.component_ids(job) {
            let Some(part) = self.job(id) else { continue };
            let is_returning = part.run.as_ref().is_some_and(|run| run.requeue.is_some());
            match ending.requeue {
                Some(hold) if part.is_pending() => self.set_hold(id, Hold::after_requeue(part.hold, hold)),
                _ if part.ended.is_none() => self.end_record(id, ending.clone(), now),
                Some(hold) if part.is_over() => self.revive(&part, hold),
                Some(hold) => drop(self.edit_run(id, |run| run.requeue = Some(hold))),
                None if part.is_completing() && is_returning => {
                    self.edit_run(id, |run| run.requeue = None);
                    self.edit_job(id, |part| (part.state, part.cancelled_by) = (ending.state, ending.by));
                }
                None => {}
            }
        }
    }

    /// The others may now be able to start again, or never, or be due to be forgotten.
    pub(super) fn component_finished(&mut self, job: &Job) {
        for id in self.component_ids(job) {
            self.unassessed.insert(id);
            self.untimed.insert(id);
        }
    }

    /// For the first component, once all are over: when the last ended. They are forgotten with it.
    pub(super) fn whole_ended(&self, job: &Job) -> Option<Time> {
        let is_over = !job.is_later_component() && self.state.components(job).all(|part| part.is_over());
        self.state.components(job).filter_map(|part| part.ended).max().filter(|_| is_over)
    }

    pub(super) fn check_may_end_alone(&self, job: &Job) -> Result<(), Refusal> {
        if job.is_later_component() && self.state.components(job).all(|part| part.is_pending()) {
            let cause = format!("until job {} starts, it can only be cancelled whole", job.first_component());
            return Err(
                Refusal::new("Operation not permitted on individual component of heterogeneous job").note(cause)
            );
        }
        Ok(())
    }

    /// The jobs that an action on these is done to. Some act on the whole, whichever component is named.
    pub(super) fn reach_of(&self, action: &JobAction, chosen: Vec<Arc<Job>>) -> Vec<JobId> {
        match (action, chosen.first().filter(|job| job.spec.het.is_some())) {
            (JobAction::Hold { .. } | JobAction::Release | JobAction::Suspend | JobAction::Resume, Some(job)) => {
                self.component_ids(job)
            }
            (JobAction::Requeue { .. } | JobAction::Notify(_) | JobAction::Top, Some(job)) => {
                vec![job.first_component()]
            }
            _ => chosen.iter().map(|job| job.id).collect(),
        }
    }

    /// The jobs that `ID.STEP` names: all the components that the step has a part in, or else just that job.
    pub(super) fn holders_of_step(&self, id: JobId, step: Option<StepId>) -> Vec<Arc<Job>> {
        let Some(job) = self.job(id) else { return Vec::new() };
        let has_part = |part: &&Arc<Job>| step.is_some_and(|step| self.running_step(part, step).is_ok());
        let holders: Vec<_> = self.state.components(&job).filter(has_part).cloned().collect();
        if holders.is_empty() || job.is_later_component() { vec![job] } else { holders }
    }

    /// Preempting a component ends them all, so each must be open to it.
    pub(super) fn may_preempt_whole(&self, contender: &Contender, job: &Job) -> bool {
        self.state.components(job).filter(|part| part.is_started()).all(|part| {
            let (partition, priority) = (part.partition(), self.state.priority(part));
            let victim = Contender { standing: part.standing, partition: &partition, priority };
            self.state.ledger.preemption(contender, &victim).is_some()
        })
    }

    pub(super) fn why_together(&mut self, job: &Job) -> Vec<String> {
        let parts: Vec<Arc<Job>> = self.state.components(job).cloned().collect();
        let mut lines = vec![format!("Its {} components start together.", parts.len())];
        for part in &parts {
            let prospects = self.wants(&part.spec);
            let unfit = prospects.iter().filter_map(|prospect| prospect.unfit.as_ref()?.refusal.notes.first().cloned());
            let causes: Vec<String> = match self.own_cause(part) {
                _ if !part.is_pending() => vec!["its last run is still being cleaned away".into()],
                Some(cause) => vec![cause],
                None => unfit.filter(|_| part.reason.is_some()).collect(),
            };
            lines.extend(causes.into_iter().map(|cause| format!("[{}] {}", part.label(), sentence(cause))));
        }
        if let Some(first) = parts.first().filter(|first| !first.buckets.is_empty()) {
            let mut prospects = self.wants(&first.spec);
            self.speaks_for_components(first, &mut prospects);
            let causes = prospects.iter().filter_map(Prospect::usable).map(|wanted| {
                let (want, tres) = (&wanted.want, &wanted.tres);
                let stall = (self.own_policy_stall(want, tres).or_else(|| self.policy_stall_together(want, tres)))
                    .or_else(|| self.service_stall(want).or_else(|| self.service_stall_together(want)))
                    .or_else(|| self.license_stall(want));
                stall.map(|stall| stall.note).unwrap_or_else(|| match self.forecast(first, wanted) {
                    Some((start, _)) if start < select_tres::FOREVER => {
                        format!("it is planned to start within {}, going by time limits", span(start - self.now))
                    }
                    _ => "it has no planned start: a job or a reservation in its way has no end".into(),
                })
            });
            lines.extend(causes.map(sentence));
        }
        lines
    }
}
