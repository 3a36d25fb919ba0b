//! The transitions of a job's life, and the end that each cause leads to.
//!
//! ```text
//! Waiting --Start--> Running <--Suspend, Resume--> Suspended
//!  ^  |                 | End                          | End
//!  |  | End             v                              |
//!  |  '---> Over <--Release-- Completing <-------------'
//!  '-Requeue-'
//! ```

use conf::Config;
use proto::{Exit, Time};

use super::end::{Cause, End, Requeue};
use super::hold::{Authority, Hold};
use super::job::{Job, Phase};
use super::run::{Abandoned, Run, Stage, Suspension};

pub(crate) enum Transition<'a> {
    Start(Box<Run>),
    /// Also for a job that is suspended already, whose suspension it replaces.
    Suspend(Suspension),
    Resume,
    End(End),
    /// The nodes at these positions are free of the job.
    Release(&'a [u32]),
    /// Replaces the end of a job that has ended, as when a requeue is called for or called off.
    Amend(End),
    /// Back into the queue, as its next attempt.
    Requeue,
    /// An attempt that was given up turns out to have ended by itself.
    Correct(End),
}

impl Job {
    /// Makes a transition. False, with nothing changed, if the job's phase does not allow it.
    pub(crate) fn apply(&mut self, transition: Transition<'_>, now: Time) -> bool {
        let phase = std::mem::replace(&mut self.phase, Phase::Waiting(None));
        self.phase = match (phase, transition) {
            (Phase::Waiting(_), Transition::Start(run)) => {
                self.dependency = None;
                self.abandoned = None;
                self.eligible.get_or_insert(now);
                Phase::Running(run)
            }
            (Phase::Running(run) | Phase::Suspended(run, _), Transition::Suspend(suspension)) => {
                Phase::Suspended(run, suspension)
            }
            (Phase::Suspended(mut run, suspension), Transition::Resume) => {
                run.book_suspension(suspension, now);
                run.suspended_by = None;
                Phase::Running(run)
            }
            (Phase::Waiting(_), Transition::End(end)) => Phase::Over(None, Box::new(End { requeue: None, ..end })),
            (Phase::Running(run), Transition::End(end)) => stopped(run, end),
            (Phase::Suspended(mut run, suspension), Transition::End(end)) => {
                run.book_suspension(suspension, end.time);
                stopped(run, end)
            }
            (Phase::Running(run), Transition::Release(positions)) => Phase::Running(without(run, positions)),
            (Phase::Suspended(run, suspension), Transition::Release(positions)) => {
                Phase::Suspended(without(run, positions), suspension)
            }
            (Phase::Completing(run, end), Transition::Release(positions)) => ended(without(run, positions), *end),
            (Phase::Completing(run, _) | Phase::Over(Some(run), _), Transition::Amend(end)) => ended(run, end),
            (Phase::Over(run, end), Transition::Requeue) => {
                self.begin_next_attempt(run, &end, now);
                Phase::Waiting(None)
            }
            (Phase::Completing(run, _) | Phase::Over(Some(run), _), Transition::Correct(end)) => corrected(run, end),
            (phase @ (Phase::Waiting(_) | Phase::Over(None, _)), Transition::Correct(end)) => {
                let Some(run) = self.return_to_abandoned_attempt() else {
                    self.phase = phase;
                    return false;
                };
                corrected(run, end)
            }
            (phase, _) => {
                self.phase = phase;
                return false;
            }
        };
        true
    }

    fn begin_next_attempt(&mut self, run: Option<Box<Run>>, end: &End, now: Time) {
        self.note_requeue(run.as_deref(), end);
        // Restarts in place are bounded by `--max-restarts` instead.
        let is_expedited = run.as_ref().is_some_and(|run| run.shortfall().is_some());
        if let Some(run) = run {
            let lost_node = end.cause.is_node_failure();
            let awaits_word = lost_node || !run.lingers_on.is_empty();
            let &mut Self { attempt, submitted, eligible, .. } = self;
            let abandoned = Abandoned { attempt, run: *run, submitted, eligible, ended: end.time, lost_node };
            self.abandoned = awaits_word.then(|| Box::new(abandoned));
        }
        self.attempt += 1;
        self.failures += u32::from(end.cause.is_fault() && !is_expedited);
        self.submitted = now;
        self.eligible = None;
    }

    fn return_to_abandoned_attempt(&mut self) -> Option<Box<Run>> {
        let abandoned = self.abandoned.take()?;
        self.attempt = abandoned.attempt;
        self.submitted = abandoned.submitted;
        self.eligible = abandoned.eligible;
        self.hold.take_if(|hold| *hold == Hold::Failure);
        Some(Box::new(abandoned.run))
    }

    /// The end that this cause brings the job to, with the requeue that follows from it.
    pub(crate) fn end_by(&self, cause: Cause, exit: Exit, time: Time, config: &Config) -> End {
        let is_listed = |codes: &[u32]| self.is_batch() && exit.signal == 0 && codes.contains(&exit.code.into());
        let held = |hold| Some(Requeue { hold: Some(hold) });
        let unheld = Some(Requeue::default());
        let is_booting = self.run().is_some_and(|run| run.stage == Stage::Booting);
        let is_requeue_forced =
            cause == Cause::PrologFailed && config.jobs.requeue_on_prolog_failure && self.is_batch();
        let requeue = match cause {
            Cause::Requeued { hold } => Some(Requeue { hold }),
            Cause::Exited | Cause::OutOfMemory | Cause::LaunchFailed if is_listed(&config.jobs.requeue_exit_hold) => {
                held(Hold::SpecialExit(Authority::Owner))
            }
            Cause::Exited | Cause::OutOfMemory | Cause::LaunchFailed if is_listed(&config.jobs.requeue_exit) => unheld,
            Cause::Cancelled { .. } => None,
            _ if self.recurs() => unheld,
            Cause::Evicted | Cause::Yielded if self.notice().is_some_and(|notice| notice.requeues) => unheld,
            Cause::NodeFailed if config.jobs.requeue_on_resume_failure && self.is_batch() && is_booting => unheld,
            _ if !self.may_requeue() && !is_requeue_forced => None,
            Cause::NodeFailed | Cause::DeviceFailed if !self.may_restart(config) => None,
            Cause::PrologFailed if !config.scheduler.nohold_on_prolog_fail => held(Hold::Failure),
            Cause::PrologFailed | Cause::NodeFailed | Cause::DeviceFailed => unheld,
            _ => None,
        };
        End { cause, time, exit, requeue, detail: None }
    }

    /// Why a job ended whose script or command exited while it was left alone.
    pub(crate) fn own_cause(&self, exit: Exit, out_of_memory: bool) -> Cause {
        let has_step_run_out = self.run().is_some_and(|run| run.out_of_memory);
        if !exit.is_success() && self.run().is_some_and(|run| run.healing().gave_up) {
            return Cause::NodeFailed;
        }
        if out_of_memory || (!exit.is_success() && has_step_run_out) { Cause::OutOfMemory } else { Cause::Exited }
    }
}

fn ended(run: Box<Run>, end: End) -> Phase {
    let end = Box::new(end);
    if run.held.is_empty() { Phase::Over(Some(run), end) } else { Phase::Completing(run, end) }
}

fn stopped(mut run: Box<Run>, end: End) -> Phase {
    run.awaited.clear();
    run.stuck = None;
    ended(run, end)
}

fn corrected(mut run: Box<Run>, end: End) -> Phase {
    run.failed_node = None;
    run.notice = None;
    stopped(run, end)
}

fn without(mut run: Box<Run>, positions: &[u32]) -> Box<Run> {
    for position in positions {
        run.held.remove(position);
        run.visited.remove(position);
        run.awaited.remove(position);
    }
    run
}
