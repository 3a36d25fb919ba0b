//! Whether a job heals, when it keeps its nodes, and how often it may start again.

use std::sync::{Arc, LazyLock};

use conf::Config;
use conf::units::format_seconds;
use imbl::OrdSet;
use proto::Time;
use proto::restart::{Restart, RestartCause};

use super::end::{Cause, End, Requeue};
use super::healing_state::{Healing, Recovery, Shortfall};
use super::job::{Job, Phase};
use super::run::{Placement, Run, Stage};
use crate::accounts::Tres;

/// The position of a node that has left its job, in a step that ran there.
pub(crate) const NOWHERE: u32 = u32::MAX;

static NO_RECOVERY: LazyLock<Recovery> = LazyLock::new(Recovery::default);
static NO_HEALING: LazyLock<Healing> = LazyLock::new(Healing::default);

impl Run {
    pub fn healing(&self) -> &Healing {
        self.healing.as_deref().unwrap_or(&NO_HEALING)
    }

    pub(crate) fn healing_mut(&mut self) -> &mut Healing {
        self.healing.get_or_insert_default()
    }

    pub fn shortfall(&self) -> Option<&Shortfall> {
        self.healing.as_ref()?.shortfall.as_ref()
    }

    /// What counts against limits and toward fair-share, if the attempt holds this much.
    pub(crate) fn with_spares(&self, held: &Tres) -> Tres {
        let mut tres = held.clone();
        tres.add_all(&self.healing().spare_tres);
        tres
    }

    pub fn is_vacant(&self, position: u32) -> bool {
        self.shortfall().is_some_and(|shortfall| shortfall.vacant.contains(&position))
    }

    /// The nodes that are to be replaced, as a hostlist.
    pub fn vacancies(&self) -> String {
        let positions = self.shortfall().into_iter().flat_map(|shortfall| &shortfall.vacant);
        conf::hostlist::compress(positions.filter_map(|&position| self.placement.nodes.get(position as usize)))
    }

    /// Takes on a placement in which what was at each position is at `moved[position]`, or [`NOWHERE`].
    pub(crate) fn rearrange(&mut self, placement: Arc<Placement>, moved: &[u32]) {
        let follow = |positions: &OrdSet<u32>| -> OrdSet<u32> {
            positions.iter().map(|&position| moved[position as usize]).filter(|&to| to != NOWHERE).collect()
        };
        self.placement = placement;
        self.held = follow(&self.held);
        self.visited = follow(&self.visited);
        self.awaited = follow(&self.awaited);
        let healing = self.healing_mut();
        for (_, position) in &mut healing.left {
            *position = moved.get(*position as usize).copied().unwrap_or(NOWHERE);
        }
        if let Some(shortfall) = &mut healing.shortfall {
            let vacant = shortfall.vacant.iter().map(|&position| moved[position as usize]);
            shortfall.vacant = vacant.filter(|&to| to != NOWHERE).collect();
        }
    }
}

impl Job {
    pub fn recovery(&self) -> &Recovery {
        self.recovery.as_deref().unwrap_or(&NO_RECOVERY)
    }

    pub(crate) fn recovery_mut(&mut self) -> &mut Recovery {
        self.recovery.get_or_insert_default()
    }

    pub fn shortfall(&self) -> Option<&Shortfall> {
        self.run()?.shortfall()
    }

    /// `SLURM_RESTART_COUNT`: its requeues, and the times that a step was resumed.
    pub fn restart_count(&self) -> u32 {
        self.attempt + self.recovery().resumes
    }

    /// What is left of its time limit, rounded up.
    pub(crate) fn minutes_left(&self, now: Time) -> Option<u32> {
        let used = u32::try_from(self.elapsed(now) / 60).unwrap_or(u32::MAX);
        Some(self.time_limit?.saturating_sub(used).max(1))
    }

    pub fn spare_count(&self) -> u32 {
        self.spec.ask.spares().unwrap_or(0)
    }

    fn is_expedited(&self) -> bool {
        self.details().expedite || self.spare_count() > 0
    }

    /// Whether it keeps its healthy nodes through a fault.
    pub fn heals(&self) -> bool {
        (self.is_expedited() || self.recovery().auto_resumes) && self.spec.het.is_none()
    }

    /// Whether it can do so now. A job that is giving way to another has nothing to keep.
    pub(crate) fn can_heal(&self) -> bool {
        match &self.phase {
            Phase::Running(run) => self.heals() && run.notice.is_none() && !run.unconfirmed,
            _ => self.keeps_nodes(),
        }
    }

    pub fn restart_limit(&self, config: &Config) -> Option<u32> {
        let given = self.details().max_restarts.into_iter().chain(self.recovery().step_limit).min();
        given.or(self.heals().then_some(config.extras.healing.max_restarts))
    }

    pub(crate) fn may_restart(&self, config: &Config) -> bool {
        self.restart_limit(config).is_none_or(|most| self.recovery().restarts.len() < most as usize)
    }

    /// After such an end the job runs again at once, or does if a fault comes to light as its nodes are cleaned.
    fn is_worth_nodes(&self, end: &End) -> bool {
        match end.requeue {
            // A service and a crontab have their own times for the next run.
            _ if self.recurs() => false,
            Some(Requeue { hold }) => hold.is_none() && end.cause.is_node_failure(),
            None => end.cause == Cause::Exited && !end.exit.is_success() && self.is_expedited() && self.may_requeue(),
        }
    }

    /// For a job that is about to end: the shortfall under which it keeps its healthy nodes, if it does.
    pub(crate) fn shortfall_at(&self, end: &End, config: &Config, now: Time) -> Option<Shortfall> {
        let run = self.run()?;
        let has_waited_enough = run.shortfall().is_some_and(|shortfall| shortfall.deadline(config) <= now);
        if !self.can_heal() || !self.is_worth_nodes(end) || has_waited_enough {
            return None;
        }
        let mut shortfall = Shortfall { since: now, ..run.shortfall().cloned().unwrap_or_default() };
        shortfall.vacant.extend((0..run.placement.nodes.len() as u32).filter(|position| !run.held.contains(position)));
        Some(shortfall)
    }

    /// Whether it has ended, and its healthy nodes are kept for its next attempt.
    pub(crate) fn keeps_nodes(&self) -> bool {
        self.shortfall().is_some() && self.end().is_some_and(|end| self.is_worth_nodes(end))
    }

    /// Whether it waits for a node, or for the tasks on a lost one to be stopped.
    pub fn awaits_replacement(&self) -> bool {
        self.is_started() && self.shortfall().is_some()
    }

    /// For a new attempt: notes the fault that it follows, if there was one.
    pub(super) fn note_requeue(&mut self, run: Option<&Run>, end: &End) {
        if !end.cause.is_node_failure() {
            if let Some(recovery) = &mut self.recovery {
                recovery.pending = None;
            }
            return;
        }
        let cause = if end.cause == Cause::DeviceFailed { RestartCause::DeviceFailed } else { RestartCause::NodeDown };
        let node = run.and_then(|run| run.failed_node.as_deref()).unwrap_or_default();
        self.recovery_mut().pending.get_or_insert_with(|| Restart::new(cause, node, "", end.time));
    }

    /// The line for the job's error file about its last restart.
    pub(crate) fn restart_line(&self, config: &Config) -> Option<String> {
        let restarts = &self.recovery().restarts;
        let last = restarts.last()?;
        Some(format!(
            "job {}: restart {} of at most {}: {last}; going on after {}, on {}",
            self.id,
            restarts.len(),
            self.restart_limit(config)?,
            format_seconds(last.lost_seconds),
            self.run()?.placement.nodelist
        ))
    }

    /// The same, if the script of this attempt is what was started again.
    pub(crate) fn line_for_script(&self, config: &Config) -> Option<String> {
        let last = self.recovery().restarts.last()?;
        let run = self.run().filter(|run| run.stage == Stage::Ready && self.heals())?;
        if last.since.saturating_add_unsigned(last.lost_seconds) >= run.start {
            self.restart_line(config)
        } else {
            None
        }
    }

    /// Follows a step of the clock.
    pub(crate) fn shift_faults(&mut self, seconds: i64) {
        if let Some(pending) = self.recovery.as_mut().and_then(|recovery| recovery.pending.as_mut()) {
            pending.since += seconds;
        }
        let Some(healing) = self.run_mut().and_then(|run| run.healing.as_deref_mut()) else { return };
        if let Some(shortfall) = &mut healing.shortfall {
            shortfall.since += seconds;
            shortfall.fault.iter_mut().for_each(|fault| fault.since += seconds);
        }
        for interruption in &mut healing.interrupted {
            interruption.fault.since += seconds;
        }
        for (until, _) in &mut healing.earlier_sizes {
            *until += seconds;
        }
    }
}
