//! The loop that stays with a running step: input and signals go to its nodes, output and exits come back.
//!
//! One thread polls everything. While output cannot be written the nodes are not read, which holds the tasks back.

mod feed;
mod link;
mod printer;
mod react;
mod tally;

use std::io;
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags};
use proto::StepGrant;
use proto::stream::{Exchange, INPUT_WINDOW, ToStep};
use proto::transport::Liveness;

pub use self::feed::{Audience, Feed, window_size};
use self::feed::{CHUNK, RawMode};
use self::link::Link;
pub use self::printer::Printer;
use self::tally::Tally;
use super::signals::{Signals, earliest, has_passed, wait_for};
use super::step;
use super::watch::Watch;
use crate::client::Client;
use crate::command::Outcome;

/// No signal says that a running command has been brought to the foreground, so it looks this often.
const FOREGROUND_CHECK: Duration = Duration::from_millis(250);

/// How long a command that was told to end waits for a reader that takes nothing.
const LAST_OUTPUT: Duration = Duration::from_secs(2);

/// More nodes than this may not fit the usual limit on open files.
const MANY_NODES: usize = 500;

/// What Ctrl-C does.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Interrupt {
    /// Show the tasks' states; a second within a second ends the step.
    ShowState,
    Forward,
    #[default]
    Quit,
}

#[derive(Clone, Copy, Default)]
pub struct Rules {
    pub kill_on_bad_exit: bool,
    pub survive_node_failure: bool,
    /// `--wait`.
    pub after_first_exit: Option<Duration>,
    pub dial_timeout: Duration,
    /// How long a node may be silent before it counts as lost.
    pub silence_limit: Duration,
    pub interrupt: Interrupt,
    /// A bit for each signal number.
    pub ignored_signals: u128,
    pub quiet: bool,
    pub raw_terminal: bool,
    /// The step is another command's: leaving does not end it, and neither does the end of this one's input.
    pub attached: bool,
    /// The job was made for this step, so no other command shows what is said to its user.
    pub owns_job: bool,
}

/// How far the step is from its end.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Running,
    /// It is being ended on request, from here or from outside.
    Cancelled,
    /// It is being ended over a failure, which has set the status.
    Failed,
}

pub struct Relay<'a> {
    grant: &'a StepGrant,
    links: Vec<Link<'a>>,
    feed: Feed,
    printer: Printer,
    rules: Rules,
    liveness: Liveness,
    tally: Tally,
    exchange: Exchange,
    phase: Phase,
    /// When `--wait` runs out.
    stragglers_until: Option<Instant>,
    last_interrupt: Option<Instant>,
    /// Whether a signal has already asked this command to end the step.
    told_to_end: bool,
    abandon_output_at: Option<Instant>,
    /// Whether a node was never reached, and so still holds its part of the step.
    unreached: bool,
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
        let nodes = grant.parts().flat_map(|part| part.nodes.iter().map(move |node| (part, node)));
        Self {
            grant,
            links: nodes.zip(openings).map(|((part, node), opening)| Link::new(part, node, opening)).collect(),
            feed,
            printer,
            rules,
            liveness: Liveness::new(rules.silence_limit),
            tally: Tally::default(),
            exchange: Exchange::new(grant.all_nodes().count() as u32),
            phase: Phase::Running,
            stragglers_until: None,
            last_interrupt: None,
            told_to_end: false,
            abandon_output_at: None,
            unreached: false,
        }
    }

    /// Runs until every node is done, and gives the command's status.
    pub fn run(mut self, client: &mut Client, signals: &Signals) -> Outcome {
        if self.links.len() > MANY_NODES {
            service::raise_file_limit();
        }
        let raw_mode = self.rules.raw_terminal.then(RawMode::enter).flatten();
        if raw_mode.is_some() {
            self.printer.line_end = "\r\n";
        }
        if !self.grant.others.is_empty() {
            // The connection follows one component at most.
            client.disconnect();
        }
        let jobs = self.grant.parts().filter(|_| !self.rules.attached).map(|part| part.step.job.job);
        let mut watch = Watch::new(client, jobs);
        let mut ready = Ready { controller: true, ..Ready::default() };
        loop {
            self.serve(&ready, &mut watch, signals);
            if self.is_over() && self.printer.blocked_on().is_none() {
                break;
            }
            ready = self.wait(&watch, signals)?;
        }
        drop(raw_mode);
        if self.unreached && !self.rules.attached {
            step::withdraw(client, self.grant);
        }
        Ok(self.tally.status)
    }

    fn is_over(&self) -> bool {
        self.links.iter().all(Link::is_closed)
    }

    fn wait(&self, watch: &Watch<'_>, signals: &Signals) -> io::Result<Ready> {
        let (controller, retry_at) = watch.interest();
        let stalled = self.printer.blocked_on();
        let in_background = self.feed.is_in_background();
        let input = self.feed.fd().filter(|_| !in_background && self.has_room_for_input());
        let own = [
            Some(PollFd::new(signals.as_fd(), PollFlags::POLLIN)),
            controller.map(|fd| PollFd::new(fd, PollFlags::POLLIN)),
            input.map(|fd| PollFd::new(fd, PollFlags::POLLIN)),
            stalled.map(|fd| PollFd::new(fd, PollFlags::POLLOUT)),
        ];
        let own_count = own.len();
        let all = own.into_iter().chain(self.links.iter().map(|link| link.interest(stalled.is_none())));
        let (places, mut fds): (Vec<_>, Vec<_>) = all.enumerate().filter_map(|(place, fd)| Some((place, fd?))).unzip();
        let dialling = self.links.iter().filter_map(Link::deadline).min();
        let check = in_background.then(|| Instant::now() + FOREGROUND_CHECK);
        let timers = earliest([self.stragglers_until, self.tally.report_at, self.abandon_output_at]);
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
        let mut readers = self.links.iter().filter(|link| !link.is_closed() && self.feed.goes_to(link.node)).peekable();
        readers.peek().is_some() && readers.all(|link| link.input_in_flight + CHUNK <= INPUT_WINDOW)
    }

    fn serve(&mut self, ready: &Ready, watch: &mut Watch<'_>, signals: &Signals) {
        let due = (0..self.links.len()).filter(|place| has_passed(self.links[*place].deadline()));
        for place in ready.links.iter().copied().chain(due).collect::<Vec<_>>() {
            self.serve_link(place);
        }
        if ready.links_were_read && self.liveness.take_check() {
            self.drop_vanished(&ready.links);
        }
        while let Some(caught) = ready.signal.then(|| signals.take()).flatten() {
            // The tasks have had such a signal from their own supervisors.
            if !caught.for_whole_job || self.rules.attached {
                self.on_signal(caught.signal);
            }
        }
        while let Some(news) = ready.controller.then(|| watch.take()).flatten() {
            self.on_news(news);
        }
        if ready.input {
            self.pass_input_on();
        }
        if has_passed(self.stragglers_until) {
            self.on_stragglers();
        }
        if self.is_over() {
            self.printer.end_lines();
        }
        if self.is_over() || has_passed(self.tally.report_at) {
            self.report_failures();
        }
        self.write_output(ready.output);
    }

    fn write_output(&mut self, reader_is_alive: bool) {
        if let Err(error) = self.printer.flush() {
            self.on_write_error(&error);
        }
        if reader_is_alive || self.printer.blocked_on().is_none() {
            self.abandon_output_at = None;
        }
        if has_passed(self.abandon_output_at) {
            self.abandon_output_at = None;
            self.printer.abandon();
        } else if self.told_to_end && self.printer.blocked_on().is_some() {
            self.abandon_output_at.get_or_insert_with(|| Instant::now() + LAST_OUTPUT);
        }
    }

    fn serve_link(&mut self, place: usize) {
        let mut received = Vec::new();
        let outcome = self.links[place].turn(self.rules.dial_timeout, &self.liveness, &mut received);
        for message in received {
            self.on_message(place, message);
        }
        if let Err(cause) = outcome {
            self.on_lost(place, &cause);
        }
    }

    /// The controller cannot tell of a node that is silent only to this host, or once the job has ended.
    fn drop_vanished(&mut self, heard: &[usize]) {
        for place in 0..self.links.len() {
            if heard.binary_search(&place).is_err() && self.links[place].has_vanished(&self.liveness) {
                let seconds = self.rules.silence_limit.as_secs();
                let job = self.links[place].grant.step.job.job;
                let cause = format!(
                    "it has been silent for {seconds} s, so it or this host's network is down; \
                     `sacct -j {job}` tells how its tasks end"
                );
                self.on_lost(place, &cause);
            }
        }
    }

    fn pass_input_on(&mut self) {
        let Some(message) = self.feed.read() else { return };
        let size = match &message {
            ToStep::Input(data) => data.len(),
            _ if self.rules.attached => return,
            _ => 0,
        };
        for link in self.links.iter_mut().filter(|link| self.feed.goes_to(link.node)) {
            link.input_in_flight += size;
            link.send(&message);
        }
    }

    fn broadcast(&mut self, message: &ToStep) {
        self.links.iter_mut().for_each(|link| link.send(message));
    }
}
