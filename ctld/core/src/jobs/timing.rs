//! What the passing of time does to a job.

use proto::{JobId, Time};

use super::Jobs;
use crate::model::{Job, Phase, Run, Stage};
use crate::reason::Reason;

const MAILED_PERCENTS: [(u8, &str); 3] = [(50, "TIME_LIMIT_50"), (80, "TIME_LIMIT_80"), (90, "TIME_LIMIT_90")];

/// After a restart, ended jobs stay this long so that a retried submission still finds its job.
const RETRY_SECONDS: i64 = 120;

#[derive(Debug, PartialEq)]
pub(crate) enum Due {
    /// Its begin time has come.
    Begin,
    /// It can no longer end by its deadline.
    Deadline,
    /// Its `--signal`.
    Warning,
    /// It has used this percentage of its time, which has this word in `--mail-type`.
    Mail(u8, &'static str),
    GraceOver,
    TimeUp,
    Forget,
}

impl Jobs {
    pub fn next_to_time(&mut self) -> Option<JobId> {
        self.to_time.pop_first()
    }

    pub fn retime(&mut self, id: JobId) {
        self.to_time.insert(id);
    }

    /// The next thing that falls due for the job. `started` is when the controller did, and `time_up` gives when a job
    /// is ended whose limit runs out at some time, if ever.
    pub fn next_due(
        &self,
        job: &Job,
        started: Time,
        time_up: impl Fn(&Run, Time) -> Option<Time>,
    ) -> Option<(Time, Due)> {
        let mut due = Vec::new();
        match &job.phase {
            Phase::Waiting(reason) => {
                if let (Some(Reason::BeginTime), Some(begin)) = (reason, job.begin) {
                    due.push((begin, Due::Begin));
                }
                if let Some(deadline) = job.details().deadline {
                    let last_start = deadline - i64::from(job.details().least_minutes()) * 60;
                    due.push((last_start + 1, Due::Deadline));
                }
            }
            // It may have ended in time, long ago.
            Phase::Running(run) | Phase::Suspended(run, _) if run.unconfirmed => {}
            Phase::Running(run) | Phase::Suspended(run, _) => {
                if let Some(notice) = run.notice {
                    due.push((notice.grace_ends, Due::GraceOver));
                }
                if job.suspension().is_none() && run.stage != Stage::Booting {
                    due.extend(due_while_running(job, run, time_up));
                }
            }
            Phase::Completing(..) => {}
            Phase::Over(..) if self.backlog.is_expired(job.id) => {}
            Phase::Over(..) => return Some((self.forget_time(job, started)?, Due::Forget)),
        }
        due.into_iter().min_by_key(|(time, _)| *time)
    }

    /// A gang is forgotten with its first job, once all of it is over.
    fn forget_time(&self, job: &Job, started: Time) -> Option<Time> {
        let age = i64::from(self.config.jobs.min_job_age_secs);
        if age == 0 || job.is_later_component() || !self.gang(job).all(|part| part.is_over()) {
            return None;
        }
        let ended = self.gang(job).filter_map(|part| part.ended()).max()?;
        let earliest = if ended < started { started + RETRY_SECONDS } else { ended };
        Some(earliest.max(ended + age))
    }

    /// Follows a step of the clock, so that it counts as no time run. Times that users have named stay.
    pub fn follow_clock(&mut self, seconds: i64, now: Time) {
        let unfinished: Vec<JobId> = self.table.unfinished.iter().copied().collect();
        for id in unfinished {
            let Some(job) = self.get(id) else { continue };
            let has_run = job.run().is_some();
            let is_of_crontab = job.details().crontab.is_some();
            // A begin time that has passed must stay in the past, and that of a job that has run measures a wait.
            if job.begin.is_some_and(|begin| begin <= now || (job.attempt > 0 && !is_of_crontab) || has_run) {
                self.edit(id, |job| job.begin = job.begin.map(|begin| begin + seconds));
                self.to_assess.insert(id);
            }
            if has_run {
                self.edit(id, |job| shift_run(job, seconds));
            }
        }
    }
}

fn due_while_running(job: &Job, run: &Run, time_up: impl Fn(&Run, Time) -> Option<Time>) -> Vec<(Time, Due)> {
    let mut due = Vec::new();
    if let Some(deadline) = job.details().deadline {
        due.push((deadline, Due::TimeUp));
    }
    let (Some(end), Some(minutes)) = (job.limit_time(), job.time_limit) else { return due };
    let limit_seconds = i64::from(minutes) * 60;
    if let Some(time) = time_up(run, end) {
        due.push((time, Due::TimeUp));
    }
    if let Some(signal) = job.details().signal
        && !run.warned
    {
        // With no step yet there is nobody to warn, and a signal at the very start would find no handler.
        let earliest = run.start + (limit_seconds / 4).min(30);
        due.push(((end - i64::from(signal.seconds_before)).max(earliest), Due::Warning));
    }
    let is_to_be_mailed = |&(percent, word): &(u8, &str)| percent > run.mailed_percent && job.wants_mail(word);
    if let Some((percent, word)) = MAILED_PERCENTS.into_iter().find(is_to_be_mailed) {
        due.push((end - limit_seconds * i64::from(100 - percent) / 100, Due::Mail(percent, word)));
    }
    due
}

fn shift_run(job: &mut Job, seconds: i64) {
    job.shift_faults(seconds);
    match &mut job.phase {
        Phase::Suspended(_, suspension) => suspension.since += seconds,
        Phase::Completing(_, end) => end.time += seconds,
        _ => {}
    }
    let Some(run) = job.run_mut() else { return };
    run.start += seconds;
    for (from, until) in &mut run.suspensions {
        *from += seconds;
        *until += seconds;
    }
    if let Some(notice) = &mut run.notice {
        notice.given += seconds;
        notice.grace_ends += seconds;
    }
}
