//! What the passing of time does to a job.

use proto::node::EndCause;
use proto::{JobId, JobState, Time};

use super::Core;
use super::ending::Ending;
use super::timers::Timer;
use crate::model::{Job, Reason, Run, Stage};

const MAILED_PERCENTS: [(u8, &str); 3] = [(50, "TIME_LIMIT_50"), (80, "TIME_LIMIT_80"), (90, "TIME_LIMIT_90")];

/// After a restart, ended jobs stay this long so that a retried submission still finds its job.
const RETRY_SECONDS: i64 = 120;

enum Due {
    /// Its begin time has come.
    Begin,
    /// It can no longer end by its deadline.
    Deadline,
    Warning,
    Mail(u8, &'static str),
    GraceOver,
    TimeUp,
    Forget,
}

impl Core {
    fn next_due(&self, job: &Job) -> Option<(Time, Due)> {
        let candidates = match &job.run {
            _ if job.is_over() => {
                let age = Some(self.state.config.jobs.min_job_age_secs).filter(|&age| age > 0)?;
                let ended = if job.spec.het.is_some() { self.whole_ended(job) } else { job.ended }?;
                let floor = if ended < self.state.started { self.state.started + RETRY_SECONDS } else { ended };
                return Some((floor.max(ended + i64::from(age)), Due::Forget));
            }
            None => {
                let least_minutes = job.details().least_minutes();
                let last_start = job.details().deadline.map(|deadline| deadline - i64::from(least_minutes) * 60);
                let begin = job.begin.filter(|_| job.reason == Some(Reason::BEGIN_TIME));
                vec![begin.map(|time| (time, Due::Begin)), last_start.map(|time| (time + 1, Due::Deadline))]
            }
            Some(run) if job.ended.is_none() => self.due_while_started(job, run),
            Some(_) => return None,
        };
        candidates.into_iter().flatten().min_by_key(|(time, _)| *time)
    }

    fn due_while_started(&self, job: &Job, run: &Run) -> Vec<Option<(Time, Due)>> {
        // It may have ended in time, long ago.
        if run.unconfirmed {
            return Vec::new();
        }
        let mut due = vec![run.preempted.map(|(_, end)| (end, Due::GraceOver))];
        if job.state == JobState::Suspended || run.stage == Stage::Booting {
            return due;
        }
        due.push(job.details().deadline.map(|end| (end, Due::TimeUp)));
        let (Some(end), Some(minutes)) = (job.limit_time(), job.time_limit) else { return due };
        let overtime = self.overtime_minutes(&run.placement.partition);
        // After a restart its nodes may be about to say that it ended in time.
        let heard = if self.awaits_nodes() { self.scheduler.expected_until } else { 0 };
        due.push(overtime.map(|minutes| ((end + i64::from(minutes) * 60).max(heard), Due::TimeUp)));
        // With no step yet there is nobody to warn, and a signal at the very start would find no handler.
        let earliest = run.start + (i64::from(minutes) * 60 / 4).min(30);
        let signal = job.details().signal.filter(|_| !run.warned);
        due.push(signal.map(|signal| ((end - i64::from(signal.seconds_before)).max(earliest), Due::Warning)));
        let wanted = |word: &str| job.details().mail_types.iter().any(|asked| asked == word);
        let mail = MAILED_PERCENTS.into_iter().find(|&(percent, word)| percent > run.mailed_percent && wanted(word));
        let before_end = |percent: u8| i64::from(minutes) * 60 * i64::from(100 - percent) / 100;
        due.push(mail.map(|(percent, word)| (end - before_end(percent), Due::Mail(percent, word))));
        due
    }

    pub(super) fn set_job_timer(&mut self, id: JobId) {
        let time = self.state.jobs.get(&id).and_then(|job| self.next_due(job)).map(|(time, _)| time);
        self.timers.set(Timer::Job(id), time);
    }

    pub(super) fn job_fell_due(&mut self, id: JobId) {
        let Some(job) = self.job(id) else { return };
        self.untimed.insert(id);
        let Some((_, due)) = self.next_due(&job).filter(|(time, _)| *time <= self.now) else { return };
        match due {
            Due::Begin => drop(self.unassessed.insert(id)),
            Due::Deadline => {
                self.end_job(id, Ending::new(JobState::Deadline, EndCause::TimeLimit, Some(Reason::DEADLINE)));
            }
            Due::Warning => self.send_warning(&job),
            Due::Mail(percent, word) => {
                self.edit_run(id, |run| run.mailed_percent = percent);
                self.mail(&job, word);
            }
            Due::GraceOver => self.evict(&job),
            Due::TimeUp => {
                self.end_job(id, Ending::new(JobState::Timeout, EndCause::TimeLimit, Some(Reason::TIME_LIMIT)))
            }
            Due::Forget => self.forget(id),
        }
    }

    /// Sends the job's `--signal`, once.
    pub(super) fn send_warning(&mut self, job: &Job) {
        if let Some(warning) = job.details().signal.filter(|_| job.run.as_ref().is_some_and(|run| !run.warned)) {
            self.edit_run(job.id, |run| run.warned = true);
            self.signal_job(job, warning.signal, warning.batch_only, false);
        }
    }
}
