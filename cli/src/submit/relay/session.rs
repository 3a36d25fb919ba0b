//! What a command does about each thing that happens to its step.

use std::fmt::Display;
use std::io;
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use proto::StepGrant;
use proto::control::Event;
use proto::node::EndCause;
use proto::restart::{Restart, RestartCause};
use proto::stream::{Exchange, FromStep, ToStep};

use super::exits::{Exits, TaskEnd};
use super::feed::window_size;
use super::link::Link;
use super::printer::Printer;
use super::progress::Progress;
use crate::submit::signals::{earliest, has_passed, status_after};
use crate::submit::watch::News;

const DOUBLE_INTERRUPT: Duration = Duration::from_secs(1);

/// How long a command that was told to end waits for a reader that takes nothing.
const LAST_OUTPUT: Duration = Duration::from_secs(2);

/// What Ctrl-C does.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Interrupt {
    /// Show the tasks' states; a second within a second ends the step.
    ShowState,
    Forward,
    #[default]
    Quit,
}

/// How a command wants its step to be run.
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
    pub verbose: bool,
    /// As with ssh, a status other than 0 is passed on without a word.
    pub hides_exit_codes: bool,
    pub raw_terminal: bool,
    /// The step is another command's: leaving does not end it, and neither does the end of this one's input.
    pub attached: bool,
    /// The job was made for this step, so no other command shows what is said to its user.
    pub owns_job: bool,
    pub auto_resumes: bool,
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

/// A running step as this command knows it.
pub(super) struct Session<'a> {
    pub grant: &'a StepGrant,
    pub links: Vec<Link<'a>>,
    pub printer: Printer,
    pub rules: Rules,
    /// Whether a node was never reached, and so still holds its part of the step.
    pub unreached: bool,
    pub exits: Exits,
    /// A fault that the controller may know nothing of.
    pub suspicion: Option<Restart>,
    /// Why the nodes first said that the step is being ended.
    ending: Option<EndCause>,
    has_lost_reader: bool,
    progress: Progress,
    exchange: Exchange,
    phase: Phase,
    /// When `--wait` runs out.
    stragglers_until: Option<Instant>,
    last_interrupt: Option<Instant>,
    /// Whether a signal has already asked this command to end the step.
    told_to_end: bool,
    abandon_output_at: Option<Instant>,
}

impl<'a> Session<'a> {
    pub fn new(grant: &'a StepGrant, openings: Vec<ToStep>, printer: Printer, rules: Rules) -> Self {
        let nodes = grant.parts().flat_map(|part| part.nodes.iter().map(move |node| (part, node)));
        Self {
            grant,
            links: nodes.zip(openings).map(|((part, node), opening)| Link::new(part, node, opening)).collect(),
            printer,
            rules,
            exits: Exits::default(),
            suspicion: None,
            ending: None,
            has_lost_reader: false,
            progress: Progress::default(),
            exchange: Exchange::new(grant.all_nodes().count() as u32),
            phase: Phase::Running,
            stragglers_until: None,
            last_interrupt: None,
            told_to_end: false,
            abandon_output_at: None,
            unreached: false,
        }
    }

    pub fn is_over(&self) -> bool {
        self.links.iter().all(Link::is_closed)
    }

    /// For a step that is over. One that has succeeded, or that somebody has ended on purpose, is not resumed.
    pub fn may_resume(&self) -> bool {
        use EndCause::{Cancelled, Finished, Preempted, Requeued, TimeLimit};
        let is_meant = matches!(self.ending, Some(Finished | Cancelled | TimeLimit | Preempted | Requeued));
        let has_failed = self.exits.status != 0 || self.ending.is_some();
        self.rules.auto_resumes && has_failed && !is_meant && !self.told_to_end && !self.has_lost_reader
    }

    pub fn next_timer(&self) -> Option<Instant> {
        earliest([self.stragglers_until, self.exits.report_at, self.abandon_output_at])
    }

    /// Acts on the timers that have run out, and writes what output it can.
    pub fn settle(&mut self, reader_is_alive: bool) {
        if has_passed(self.stragglers_until) {
            self.on_stragglers();
        }
        if self.is_over() {
            self.printer.end_lines();
        }
        if self.is_over() || has_passed(self.exits.report_at) {
            self.report_failures();
        }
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

    fn broadcast(&mut self, message: &ToStep) {
        for link in &mut self.links {
            link.send(message);
        }
    }

    pub fn on_message(&mut self, place: usize, message: FromStep) {
        let Link { node, grant, rank_offset, .. } = self.links[place];
        let step = grant.step;
        let node = &node.name;
        let whole = |rank: u32| rank.saturating_add(rank_offset);
        if let FromStep::Ending(cause) = message {
            self.ending.get_or_insert(cause);
        }
        match message {
            FromStep::Output { rank, stream, data } => self.printer.output(whole(rank), stream, &data),
            FromStep::Notice(line) => self.printer.notice(&line),
            FromStep::InputTaken(size) => {
                let link = &mut self.links[place];
                link.input_in_flight = link.input_in_flight.saturating_sub(size as usize);
            }
            FromStep::Started(tasks) if self.rules.verbose => {
                self.printer.say(format_args!("Node {node}, {} tasks started", tasks.len()));
            }
            FromStep::Exited { rank, exit, core_dumped, out_of_memory, ends_step } => {
                if self.rules.verbose {
                    for line in self.progress.task_ended(step, self.links[place].node, whole(rank), exit) {
                        self.printer.say(line);
                    }
                }
                self.on_exit(node, whole(rank), &TaskEnd { exit, core_dumped, out_of_memory });
                if ends_step && self.phase == Phase::Running {
                    self.fail(1, &ToStep::Signal(libc::SIGKILL));
                }
            }
            // It comes after the node's tasks if their container could not be saved.
            FromStep::Failed(cause) if self.links[place].node.ranks.iter().all(|&rank| self.exits.has_ended(rank)) => {
                self.printer.say(format_args!("error: StepId={step} failed on node {node}: {cause}"));
                self.exits.fail(1);
            }
            FromStep::Failed(cause) => {
                let what = if self.rules.attached { "Attach to" } else { "Task launch for" };
                self.printer.say(format_args!("error: {what} StepId={step} failed on node {node}: {cause}"));
                self.fail(1, &ToStep::Signal(libc::SIGKILL));
            }
            FromStep::Ending(cause) if self.phase == Phase::Running => {
                // Tasks that exit with 0 when they are signalled have not done their work.
                self.exits.fail((cause == EndCause::Hang).into());
                self.phase = Phase::Cancelled;
                self.inform("Job step aborted: Waiting for job step to finish.");
            }
            FromStep::Abort { rank, code, message } => {
                let rank = whole(rank);
                let colon = if message.is_empty() { "" } else { ": " };
                self.printer
                    .say(format_args!("error: {node}: task {rank}: MPI abort with code {code}{colon}{message}"));
                self.fail((code as u8).max(1), &ToStep::Signal(libc::SIGKILL));
            }
            FromStep::Peers(message) => {
                let links = &mut self.links;
                self.exchange.route(place as u32, message, |to, answer| {
                    if let Some(link) = links.get_mut(to as usize) {
                        link.send(&ToStep::Peers(answer.clone()));
                    }
                });
            }
            FromStep::Done => self.links[place].close(),
            _ => {}
        }
    }

    fn on_exit(&mut self, node: &str, rank: u32, ending: &TaskEnd) {
        self.exits.record(node, rank, ending, self.phase == Phase::Failed);
        if self.rules.hides_exit_codes && ending.exit.signal == 0 && !ending.out_of_memory {
            drop(self.exits.reports());
        }
        if self.phase != Phase::Running {
            return;
        }
        if self.rules.kill_on_bad_exit && !ending.is_success() {
            self.report_failures();
            self.inform(format_args!("Terminating StepId={}", self.grant.step));
            self.fail(1, &ToStep::Terminate(EndCause::TaskFailure));
        } else if let Some(patience) = self.rules.after_first_exit {
            self.stragglers_until.get_or_insert_with(|| Instant::now() + patience);
        }
    }

    fn on_stragglers(&mut self) {
        self.stragglers_until = None;
        if self.phase == Phase::Running {
            let seconds = self.rules.after_first_exit.unwrap_or_default().as_secs();
            self.inform(format_args!("First task exited {seconds}s ago"));
            self.show_states();
            self.inform(format_args!("Terminating StepId={}", self.grant.step));
            self.phase = Phase::Cancelled;
            self.broadcast(&ToStep::Terminate(EndCause::Cancelled));
        }
    }

    pub fn on_lost(&mut self, place: usize, cause: &str) {
        let link = &mut self.links[place];
        if link.is_closed() {
            return;
        }
        let node = &link.node.name;
        let never_reached = link.is_dialling();
        link.close();
        self.unreached |= never_reached;
        // A task's output comes before its exit, so only the node's last word is missing.
        if !never_reached && link.node.ranks.iter().all(|&rank| self.exits.has_ended(rank)) {
            return;
        }
        self.suspicion.get_or_insert_with(|| Restart::new(RestartCause::ConnectionLost, node, "", 0));
        if never_reached {
            self.on_message(place, FromStep::Failed(cause.to_owned()));
            return;
        }
        self.printer.say(format_args!("error: Node failure on {node}"));
        self.printer.say(format_args!("note: {cause}"));
        if self.rules.survive_node_failure && !self.rules.auto_resumes {
            self.exits.fail(1);
        } else {
            self.fail(1, &ToStep::Terminate(EndCause::NodeFailure));
        }
    }

    pub fn on_news(&mut self, news: News) {
        match news {
            News::Event(Event::Message(text)) if self.rules.owns_job => self.printer.say(text),
            News::Event(Event::StepLost { step, node }) => {
                if let Some(place) =
                    self.links.iter().position(|link| link.grant.step == step && link.node.name == node)
                {
                    self.on_lost(place, "the controller has lost the node, or taken it from the job");
                }
            }
            // The nodes say when the step ends.
            News::Event(_) | News::Refused(..) => {}
        }
    }

    pub fn on_signal(&mut self, signal: Signal) {
        match signal {
            _ if self.rules.ignored_signals >> signal as i32 & 1 != 0 => {}
            Signal::SIGWINCH if self.rules.raw_terminal => self.broadcast(&ToStep::Resize(window_size())),
            Signal::SIGWINCH | Signal::SIGCHLD | Signal::SIGCONT => {}
            Signal::SIGUSR1 | Signal::SIGUSR2 | Signal::SIGALRM => self.broadcast(&ToStep::Signal(signal as i32)),
            _ if self.rules.attached => self.leave(status_after(signal)),
            Signal::SIGINT if self.rules.interrupt != Interrupt::Quit && !self.interrupted_twice() => {
                if self.rules.interrupt == Interrupt::Forward {
                    self.inform(format_args!("sending Ctrl-C to StepId={}", self.grant.step));
                    self.broadcast(&ToStep::Signal(libc::SIGINT));
                } else {
                    self.printer.say("interrupt (one more within 1 sec to abort)");
                    self.show_states();
                }
            }
            _ => self.end_on_request(signal),
        }
    }

    fn interrupted_twice(&mut self) -> bool {
        let before = self.last_interrupt.replace(Instant::now());
        self.told_to_end || before.is_some_and(|before| before.elapsed() < DOUBLE_INTERRUPT)
    }

    /// The tasks get KillWait to end by themselves; a second signal kills them, and leaves without waiting.
    fn end_on_request(&mut self, signal: Signal) {
        // SIGTERM often comes twice: from the node, and from a script's trap or `timeout`, which pass it on.
        if std::mem::replace(&mut self.told_to_end, true) && signal != Signal::SIGTERM {
            self.broadcast(&ToStep::Signal(libc::SIGKILL));
            return self.leave(status_after(Signal::SIGKILL));
        }

        if self.phase == Phase::Running {
            self.phase = Phase::Cancelled;
            if signal == Signal::SIGINT {
                self.inform(format_args!("sending Ctrl-C to StepId={}", self.grant.step));
                self.broadcast(&ToStep::Signal(libc::SIGINT));
            }
            self.inform("forcing job termination");
            self.broadcast(&ToStep::Terminate(EndCause::Cancelled));
        }
    }

    fn on_write_error(&mut self, error: &io::Error) {
        if error.kind() != io::ErrorKind::BrokenPipe {
            self.printer.say(format_args!("error: cannot write the tasks' output: {error}"));
            return self.exits.fail(1);
        }
        // The reader has gone, as in `srun yes | head`.
        self.has_lost_reader = true;
        self.printer.abandon();
        if self.rules.attached {
            self.leave(status_after(Signal::SIGPIPE));
        } else {
            self.fail(status_after(Signal::SIGPIPE), &ToStep::Signal(libc::SIGKILL));
        }
    }

    fn report_failures(&mut self) {
        for line in self.exits.reports() {
            self.printer.say(line);
        }
    }

    /// Ends the rest of the step over a failure, unless it is another command's.
    fn fail(&mut self, status: u8, ending: &ToStep) {
        self.exits.fail(status);
        if !self.rules.attached {
            self.phase = Phase::Failed;
            self.broadcast(ending);
        }
    }

    fn leave(&mut self, status: u8) {
        self.unreached |= self.links.iter().any(Link::is_dialling);
        self.links.iter_mut().for_each(Link::close);
        self.printer.abandon();
        self.exits.fail(status);
    }

    fn show_states(&mut self) {
        for line in self.exits.states(self.grant.all_nodes().flat_map(|node| node.ranks.iter().copied())) {
            self.printer.say(format_args!("StepId={} {line}", self.grant.step));
        }
    }

    fn inform(&mut self, text: impl Display) {
        if !self.rules.quiet {
            self.printer.say(text);
        }
    }
}
