//! The loop that stays with a running step: input and signals go to its nodes, output and exits come back.
//!
//! One thread polls everything. While output cannot be written the nodes are not read, which holds the tasks back.

mod exits;
mod feed;
mod link;
mod printer;
mod progress;
mod session;

use std::io;
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags};
use proto::StepGrant;
use proto::stream::{INPUT_WINDOW, ToStep};
use proto::transport::Liveness;

pub use self::feed::{Audience, Feed, window_size};
use self::feed::{CHUNK, RawMode};
use self::link::Link;
pub use self::printer::Printer;
use self::session::Session;
pub use self::session::{Interrupt, Rules};
use super::signals::{Signals, earliest, has_passed, wait_for};
use super::step;
use super::watch::Watch;
use crate::client::Client;
use crate::command::Outcome;

/// No signal says that a running command has been brought to the foreground, so it looks this often.
const FOREGROUND_CHECK: Duration = Duration::from_millis(250);

/// More nodes than this may not fit the usual limit on open files.
const MANY_NODES: usize = 500;

pub struct Relay<'a> {
    session: Session<'a>,
    feed: Feed,
    liveness: Liveness,
}

/// How a step has ended.
pub struct Ended {
    pub status: u8,
    /// Whether to ask the controller if a fault was the cause.
    pub may_resume: bool,
    pub suspicion: Option<proto::restart::Restart>,
}

/// What a poll found.
#[derive(Default)]
struct Ready {
    signal: bool,
    controller: bool,
    input: bool,
    output: bool,
    /// Rising.
    links: Vec<usize>,
    /// Whether links that are not among those have nothing left to read.
    links_were_read: bool,
}

pub fn task_count(grant: &StepGrant) -> usize {
    grant.all_nodes().map(|node| node.ranks.len()).sum()
}

impl<'a> Relay<'a> {
    /// `openings` are the first message for each of the grant's nodes.
    pub fn new(grant: &'a StepGrant, openings: Vec<ToStep>, feed: Feed, printer: Printer, rules: Rules) -> Self {
        Self {
            session: Session::new(grant, openings, printer, rules),
            feed,
            liveness: Liveness::new(rules.silence_limit),
        }
    }

    /// Runs until every node is done, and gives the command's status.
    pub fn run(self, client: &mut Client, signals: &Signals) -> Outcome {
        Ok(self.follow(client, signals)?.status)
    }

    pub fn follow(mut self, client: &mut Client, signals: &Signals) -> io::Result<Ended> {
        if self.session.links.len() > MANY_NODES {
            service::raise_file_limit();
        }
        let raw_mode = if self.session.rules.raw_terminal { RawMode::enter() } else { None };
        if raw_mode.is_some() {
            self.session.printer.line_end = "\r\n";
        }
        if !self.session.grant.others.is_empty() {
            // The connection follows one component at most.
            client.disconnect();
        }
        let mut jobs = Vec::new();
        if !self.session.rules.attached {
            jobs.extend(self.session.grant.parts().map(|part| part.step.job.job));
        }
        let mut watch = Watch::new(client, jobs);
        let mut ready = Ready { controller: true, ..Ready::default() };
        loop {
            self.serve(&ready, &mut watch, signals);
            if self.session.is_over() && self.session.printer.blocked_on().is_none() {
                break;
            }
            ready = self.wait(&watch, signals)?;
        }
        drop(raw_mode);
        let may_resume = self.session.may_resume();
        if self.session.unreached && !self.session.rules.attached && !may_resume {
            step::withdraw(client, self.session.grant);
        }
        Ok(Ended { status: self.session.exits.status, may_resume, suspicion: self.session.suspicion })
    }

    fn wait(&self, watch: &Watch<'_>, signals: &Signals) -> io::Result<Ready> {
        let (controller, retry_at) = watch.interest();
        let stalled = self.session.printer.blocked_on();
        let in_background = self.feed.is_in_background();
        let input = if !in_background && self.has_room_for_input() { self.feed.fd() } else { None };
        let own = [
            Some(PollFd::new(signals.as_fd(), PollFlags::POLLIN)),
            controller.map(|fd| PollFd::new(fd, PollFlags::POLLIN)),
            input.map(|fd| PollFd::new(fd, PollFlags::POLLIN)),
            stalled.map(|fd| PollFd::new(fd, PollFlags::POLLOUT)),
        ];
        let own_count = own.len();
        let all = own.into_iter().chain(self.session.links.iter().map(|link| link.interest(stalled.is_none())));
        let (places, mut fds): (Vec<_>, Vec<_>) = all.enumerate().filter_map(|(place, fd)| Some((place, fd?))).unzip();
        let dialling = self.session.links.iter().filter_map(Link::deadline).min();
        let check = in_background.then(|| Instant::now() + FOREGROUND_CHECK);
        let timers = self.session.next_timer();
        let silence = stalled.is_none().then(|| self.liveness.next_check());
        wait_for(&mut fds, earliest([retry_at, dialling, check, timers, silence]))?;

        let mut ready =
            Ready { controller: has_passed(retry_at), links_were_read: stalled.is_none(), ..Ready::default() };
        for (place, _) in places.into_iter().zip(fds).filter(|(_, fd)| fd.any() != Some(false)) {
            match place {
                0 => ready.signal = true,
                1 => ready.controller = true,
                2 => ready.input = true,
                3 => ready.output = true,
                _ => ready.links.push(place - own_count),
            }
        }
        Ok(ready)
    }

    fn has_room_for_input(&self) -> bool {
        let mut readers =
            self.session.links.iter().filter(|link| !link.is_closed() && self.feed.goes_to(link.node)).peekable();
        readers.peek().is_some() && readers.all(|link| link.input_in_flight + CHUNK <= INPUT_WINDOW)
    }

    fn serve(&mut self, ready: &Ready, watch: &mut Watch<'_>, signals: &Signals) {
        let due = (0..self.session.links.len()).filter(|place| has_passed(self.session.links[*place].deadline()));
        for place in ready.links.iter().copied().chain(due).collect::<Vec<_>>() {
            self.serve_link(place);
        }
        if ready.links_were_read && self.liveness.take_check() {
            self.drop_vanished(&ready.links);
        }
        while ready.signal
            && let Some(caught) = signals.take()
        {
            // The tasks have had such a signal from their own supervisors.
            if !caught.for_whole_job || self.session.rules.attached {
                self.session.on_signal(caught.signal);
            }
        }
        while ready.controller
            && let Some(news) = watch.take()
        {
            self.session.on_news(news);
        }
        if ready.input {
            self.pass_input_on();
        }
        self.session.settle(ready.output);
    }

    fn serve_link(&mut self, place: usize) {
        let mut received = Vec::new();
        let timeout = self.session.rules.dial_timeout;
        let outcome = self.session.links[place].advance(timeout, &self.liveness, &mut received);
        for message in received {
            self.session.on_message(place, message);
        }
        if let Err(cause) = outcome {
            self.session.on_lost(place, &cause.to_string());
        }
    }

    /// The controller cannot tell of a node that is silent only to this host, or once the job has ended.
    fn drop_vanished(&mut self, heard: &[usize]) {
        for place in 0..self.session.links.len() {
            if heard.binary_search(&place).is_err() && self.session.links[place].has_vanished(&self.liveness) {
                let seconds = self.session.rules.silence_limit.as_secs();
                let job = self.session.links[place].grant.step.job.job;
                let cause = format!(
                    "it has been silent for {seconds} s, so it or this host's network is down; \
                     `sacct -j {job}` tells how its tasks end"
                );
                self.session.on_lost(place, &cause);
            }
        }
    }

    fn pass_input_on(&mut self) {
        let Some(message) = self.feed.read() else { return };
        let size = match &message {
            ToStep::Input(data) => data.len(),
            // `sattach < /dev/null` and Ctrl-D only watch, and leave the tasks their input.
            _ if self.session.rules.attached && !self.feed.has_piped_input() => return,
            _ => 0,
        };
        for link in self.session.links.iter_mut().filter(|link| self.feed.goes_to(link.node)) {
            link.input_in_flight += size;
            link.send(&message);
        }
    }
}
