//! Following jobs' events, through any number of restarts of the controller.

use std::collections::{BTreeSet, VecDeque};
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use proto::control::{self, Event};
use proto::transport::Backoff;
use proto::{Code, JobId, Refusal, Request, Response};

use super::signals::{Signals, earliest, has_passed, wait_for_input};
use crate::client::Client;

pub(super) const LONGEST_PAUSE: Duration = Duration::from_secs(1);

pub(super) enum News {
    Event(Event),
    /// The controller will say no more of this job.
    Refused(JobId, Refusal),
}

pub(super) struct Watch<'a> {
    pub client: &'a mut Client,
    jobs: BTreeSet<JobId>,
    /// Jobs whose `Watch` request has had no reply yet, in the order sent.
    unanswered: VecDeque<JobId>,
    backoff: Backoff,
    /// Set while there is no connection.
    retry_at: Option<Instant>,
}

impl<'a> Watch<'a> {
    /// An open connection must be getting the jobs' events already; without one, they are asked for.
    pub fn new(client: &'a mut Client, jobs: impl IntoIterator<Item = JobId>) -> Self {
        let retry_at = if client.fd().is_none() { Some(Instant::now()) } else { None };
        let backoff = Backoff::up_to(LONGEST_PAUSE);
        Self { client, jobs: jobs.into_iter().collect(), unanswered: VecDeque::new(), backoff, retry_at }
    }

    /// The next news that has come. It does not wait.
    pub fn take(&mut self) -> Option<News> {
        if has_passed(self.retry_at) {
            self.ask_again();
        }
        while self.retry_at.is_none() && !self.jobs.is_empty() {
            match self.client.receive(Some(Instant::now())) {
                Ok(None) => break,
                Ok(Some(Response::Event(event))) => {
                    if let Event::Ended { job, .. } = event {
                        self.jobs.remove(&job);
                    }
                    return Some(News::Event(event));
                }
                Ok(Some(_)) => {
                    self.unanswered.pop_front();
                    self.backoff.reset();
                }
                Err(refusal) => match self.unanswered.pop_front() {
                    Some(job) if refusal.code != Code::Unavailable => {
                        self.jobs.remove(&job);
                        return Some(News::Refused(job, refusal));
                    }
                    _ => self.pause(),
                },
            }
        }
        None
    }

    /// What to poll before calling `take` again, and by when to call it anyway.
    pub fn interest(&self) -> (Option<BorrowedFd<'_>>, Option<Instant>) {
        if self.jobs.is_empty() { (None, None) } else { (self.client.fd(), self.retry_at) }
    }

    /// Blocks until there may be news or a signal, or until the deadline.
    pub fn wait(&self, signals: Option<&Signals>, deadline: Option<Instant>) -> io::Result<()> {
        let (fd, retry_at) = self.interest();
        wait_for_input([fd, signals.map(AsFd::as_fd)], earliest([retry_at, deadline]))
    }

    fn ask_again(&mut self) {
        self.retry_at = None;
        self.unanswered = self.jobs.iter().copied().collect();
        let ask = |&job| self.client.send(&Request::Control(control::Request::Watch { job }));
        if self.jobs.iter().try_for_each(ask).is_err() {
            self.pause();
        }
    }

    fn pause(&mut self) {
        self.client.disconnect();
        self.retry_at = Some(Instant::now() + self.backoff.pause());
    }
}
