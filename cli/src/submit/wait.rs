//! `trestle wait`: blocks until jobs end.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use itertools::Itertools;
use proto::accounting::{self, JobQuery, JobSelector};
use proto::control::{Event, Target};
use proto::{Code, Exit, JobId, JobState, Refusal, Request, Response};

use super::jobs::{self, failed};
use super::signals::{earliest, has_passed};
use super::watch::{News, Watch};
use crate::client::Client;
use crate::command::{Outcome, print};
use crate::failure::Failure;

#[derive(clap::Args)]
#[command(
    after_help = "Each job's id and state are printed as it ends. The status is 0 if all completed, else their\n\
highest exit code, or 1 for a job that has none."
)]
pub(crate) struct Wait {
    /// An id such as 7, which for an array means all its tasks, or one task such as 7_3
    #[arg(value_name = "JOB", value_delimiter = ',', required = true)]
    jobs: Vec<String>,
    /// Stop waiting after this long, with status 124
    #[arg(short, long, value_name = "SECS")]
    timeout: Option<u32>,
    /// Print nothing but errors
    #[arg(short = 'Q', long)]
    quiet: bool,
}

/// As timeout(1) has it.
const TIMED_OUT: u8 = 124;

/// How often progress is drawn, and single tasks of arrays are asked after: they have no events of their own.
const TICK: Duration = Duration::from_millis(500);

/// The status of a command that waited for a job. As in Slurm, death by a signal is 1.
pub(super) fn status(state: JobState, exit: Exit) -> u8 {
    exit.code.max((state != JobState::Completed || exit.signal != 0).into())
}

/// How a job ended, or nothing if it has not. An array's outcome is its worst task's.
pub(super) fn outcome(client: &mut Client, job: JobId, task: Option<u32>) -> Result<Option<(JobState, Exit)>, Refusal> {
    let mut query = JobQuery { jobs: vec![JobSelector { job, task, ..JobSelector::default() }], ..JobQuery::default() };
    let mut outcomes = Vec::new();
    loop {
        let request = Request::Accounting(accounting::Request::Jobs(Box::new(query.clone())));
        let Response::Accounting(accounting::Reply::Jobs(page)) = client.call(&request)? else {
            return Err(jobs::unexpected());
        };
        outcomes.extend(page.jobs.iter().map(|record| (record.state, record.exit)));
        let Some(next) = page.next else { break };
        query.from = next;
    }
    if outcomes.iter().any(|(state, _)| state.is_active() || *state == JobState::Requeued) {
        return Ok(None);
    }
    outcomes.into_iter().max_by_key(|(state, exit)| status(*state, *exit)).map(Some).ok_or_else(Refusal::unknown_job)
}

struct Waiter {
    /// For questions; the events come on another connection.
    client: Client,
    jobs: BTreeSet<JobId>,
    tasks: BTreeSet<(JobId, u32)>,
    quiet: bool,
    shows_progress: bool,
    status: u8,
}

impl Wait {
    pub fn run(self) -> Outcome {
        let deadline = self.timeout.map(|seconds| Instant::now() + Duration::from_secs(seconds.into()));
        let mut waiter = Waiter {
            client: Client::new()?,
            jobs: BTreeSet::new(),
            tasks: BTreeSet::new(),
            quiet: self.quiet,
            shows_progress: !self.quiet && io::stderr().is_terminal(),
            status: 0,
        };
        for word in &self.jobs {
            waiter.add(word)?;
        }
        // Once it has answered, an outage of the controller is sat out however long it lasts.
        waiter.client.call(&Request::Query(proto::query::Request::Ping))?;
        let outcome = waiter.wait(deadline);
        waiter.draw("");
        outcome
    }
}

impl Waiter {
    fn add(&mut self, word: &str) -> Result<(), Failure> {
        let invalid = |cause: &str| Failure::error(format!("Invalid job id {word}")).note(cause);
        match jobs::parse_target(word).map_err(|cause| invalid(&cause.0))? {
            Target { step: Some(_), .. } => return Err(invalid("name a job, not a step")),
            Target { sluid: Some(_), .. } => return Err(invalid("name a job by its id, which a requeue keeps")),
            Target { offset: Some(_), .. } => return Err(invalid("name a heterogeneous job by its id alone")),
            Target { job, tasks: None, .. } => self.jobs.insert(job),
            Target { job, tasks: Some(task), .. } => {
                self.tasks.insert((job, task.parse().map_err(|_| invalid("name the array, or one of its tasks"))?))
            }
        };
        Ok(())
    }

    fn is_done(&self) -> bool {
        self.jobs.is_empty() && self.tasks.is_empty()
    }

    fn wait(&mut self, deadline: Option<Instant>) -> Outcome {
        let mut listener = Client::with_config(self.client.config().clone());
        let mut watch = Watch::new(&mut listener, self.jobs.clone());
        let mut next_tick = Some(Instant::now());
        // Even with no time to wait, the first answers are worth a moment.
        let deadline = deadline.map(|deadline| deadline.max(Instant::now() + TICK / 5));
        loop {
            if has_passed(next_tick) {
                self.tick()?;
                next_tick = (self.shows_progress || !self.tasks.is_empty()).then(|| Instant::now() + TICK);
            }
            match watch.take() {
                Some(News::Event(Event::Ended { job, state, exit })) if self.jobs.remove(&job) => {
                    self.ended(&job.to_string(), state, exit)?;
                }
                Some(News::Event(_)) => {}
                Some(News::Refused(job, refusal)) => self.recall(job, refusal)?,
                None if self.is_done() => return Ok(self.status),
                None if has_passed(deadline) => {
                    let tasks = self.tasks.iter().map(|(job, task)| format!("{job}_{task}"));
                    let names = self.jobs.iter().map(JobId::to_string).chain(tasks).join(", ");
                    return Err(Failure::error(format!("timed out waiting for {names}")).status(TIMED_OUT));
                }
                None => {
                    let client = if self.jobs.is_empty() { &mut self.client } else { &mut *watch.client };
                    client.check_contact().map_err(|refusal| {
                        failed("Unable to wait for the jobs", refusal.note("the jobs go on without this command"))
                    })?;
                    watch.wait(None, earliest([deadline, next_tick]))?;
                }
            }
        }
    }

    /// A job that has left the queue is in history.
    fn recall(&mut self, job: JobId, refusal: Refusal) -> Result<(), Failure> {
        self.jobs.remove(&job);
        match outcome(&mut self.client, job, None) {
            Ok(Some((state, exit))) => self.ended(&job.to_string(), state, exit),
            Ok(None) | Err(_) => {
                self.refused(&job.to_string(), refusal);
                Ok(())
            }
        }
    }

    fn tick(&mut self) -> Result<(), Failure> {
        for (job, task) in self.tasks.clone() {
            match outcome(&mut self.client, job, Some(task)) {
                Ok(None) | Err(Refusal { code: Code::Unavailable, .. }) => continue,
                Ok(Some((state, exit))) => self.ended(&format!("{job}_{task}"), state, exit)?,
                Err(refusal) => self.refused(&format!("{job}_{task}"), refusal),
            }
            self.tasks.remove(&(job, task));
        }
        if self.shows_progress && !self.is_done() {
            let progress = self.progress();
            self.draw(&progress);
        }
        Ok(())
    }

    fn progress(&mut self) -> String {
        let whole = self.jobs.iter().map(|&job| Target { job, ..Target::default() });
        let tasks =
            self.tasks.iter().map(|&(job, task)| Target { job, tasks: Some(task.to_string()), ..Target::default() });
        let mut counts: BTreeMap<JobState, u64> = BTreeMap::new();
        for job in jobs::look_up(&mut self.client, whole.chain(tasks).collect()).unwrap_or_default() {
            let size = |(first, last): &(u32, u32)| u64::from(last.saturating_sub(*first)) + 1;
            *counts.entry(job.state).or_default() += job.array.map_or(1, |part| part.tasks.iter().map(size).sum());
        }
        counts.iter().map(|(state, count)| format!("{count} {}", state.name().to_lowercase())).join(", ")
    }

    fn draw(&self, progress: &str) {
        if self.shows_progress {
            let _ = write!(io::stderr(), "\r\x1b[K{progress}");
        }
    }

    fn ended(&mut self, name: &str, state: JobState, exit: Exit) -> Result<(), Failure> {
        self.status = self.status.max(status(state, exit));
        self.draw("");
        if self.quiet { Ok(()) } else { print(format!("{name} {}\n", state.name())) }
    }

    fn refused(&mut self, name: &str, refusal: Refusal) {
        self.draw("");
        self.status = self.status.max(failed(format_args!("Unable to wait for job {name}"), refusal).report());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_completed_job_gives_status_zero() {
        let of = |state, code, signal| status(state, Exit { code, signal });
        assert_eq!([of(JobState::Completed, 0, 0), of(JobState::Failed, 7, 0)], [0, 7]);
        assert_eq!([of(JobState::Cancelled, 0, 0), of(JobState::Timeout, 0, 15)], [1, 1]);
    }
}
