//! Following a step of the host's clock, so that it counts as no time run, silent or idle.

use proto::{JobId, StepKey};
use select_tres::NodeId;

use super::timers::Timer;
use super::{Core, Millis};
use crate::model::{Job, Power};

fn shift_job(job: &mut Job, seconds: i64) {
    let Some(run) = &mut job.run else { return };
    let spans = run.suspensions.iter_mut().chain(&mut run.preempted).flat_map(|(from, until)| [from, until]);
    for time in spans.chain([&mut run.start]).chain(&mut run.suspended_at).chain(&mut job.ended) {
        *time += seconds;
    }
}

impl Core {
    /// A begin time that has passed must stay in the past, and that of a job that has run measures a wait.
    fn shift_begins(&mut self, seconds: i64) {
        let is_relative = |job: &Job| {
            job.begin.is_some_and(|begin| begin <= self.now || job.attempt > 0 || job.run.is_some()) && !job.is_over()
        };
        let ids: Vec<JobId> = self.state.jobs.values().filter(|job| is_relative(job)).map(|job| job.id).collect();
        for id in ids {
            self.edit_job(id, |job| job.begin = job.begin.map(|begin| begin + seconds));
            self.unassessed.insert(id);
        }
    }

    /// Moves the starts of all that is under way to where they lie by the new clock. Times that users have named, such
    /// as `--begin` and reservations, stay. Call it before giving the core any time by the new clock.
    pub fn follow_clock(&mut self, step_ms: Millis) {
        let seconds = (step_ms + 500).div_euclid(1000);
        self.log_info(format!("the clock was stepped by {seconds} s, which running jobs do not count as time"));
        self.shift_begins(seconds);
        self.now_ms += step_ms;
        self.timers.shift(seconds, Timer::measures_a_wait);
        self.sessions.liveness.follow_clock(step_ms);
        self.scheduler.expected_until += seconds;
        self.scheduler.abandon_sweep();
        self.shift_charges(seconds);

        let started: Vec<JobId> = self.tallies.running.values().flatten().copied().collect();
        for id in started {
            self.edit_job(id, |job| shift_job(job, seconds));
            self.end_time_changed(id);
        }
        for key in self.state.steps.keys().copied().collect::<Vec<StepKey>>() {
            self.edit_step(key, |step| {
                step.start += seconds;
                step.start_shift += seconds;
                step.ended = step.ended.map(|ended| ended + seconds);
            });
        }
        for id in 0..self.state.nodes.len() as NodeId {
            self.annotate_node(id, |node| node.last_busy += seconds);
            if self.state.node(id).is_some_and(|node| matches!(node.power, Power::PoweringUp | Power::PoweringDown)) {
                self.edit_node(id, |node| node.power_since += seconds);
            }
        }
    }
}
