//! The thread that owns the core.
//!
//! While the writer commits one batch the core goes on, and all that the core produces meanwhile makes up the next batch.
//! So the busier the controller is, the more each sync carries.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender};
use std::time::{Duration, Instant};

use proto::Refusal;
use trestle_core::{Core, Input, Millis, Saved};

use super::drafts::Drafts;
use super::writer::Batch;
use crate::clock::{Clock, now};
use crate::hub::{Ending, Hub, Message};

/// How many inputs are taken between two slices of scheduling.
const INPUTS_PER_TURN: usize = 256;
/// The wall clock may be set while the thread sleeps.
const LONGEST_SLEEP: Duration = Duration::from_secs(1);

pub(super) struct Engine {
    core: Core,
    clock: Clock,
    drafts: Drafts,
    hub: Arc<Hub>,
    batches: Sender<Batch>,
    /// Whether the writer has a batch.
    writing: bool,
    /// Whether the core has run since its output was last taken.
    has_run: bool,
    /// Whether the core has something to schedule.
    busy: bool,
    stopping: bool,
    /// Connections with lower ids were closed after a failed commit, and were told that their requests had no effect.
    oldest_connection: u64,
}

impl Engine {
    pub fn new(core: Core, hub: Arc<Hub>, batches: Sender<Batch>) -> Self {
        Self {
            core,
            clock: Clock::default(),
            drafts: Drafts::new(&hub),
            hub,
            batches,
            writing: false,
            has_run: true,
            busy: true,
            stopping: false,
            oldest_connection: 0,
        }
    }

    pub fn run(mut self, inbox: &Receiver<Message>) {
        loop {
            if !self.stopping {
                self.drafts.begin_next(&self.core);
                self.advance();
            }
            if self.has_run && !self.writing {
                self.hand_over();
            }
            if self.stopping && !self.writing {
                return;
            }
            let Ok(first) = inbox.recv_timeout(self.time_to_sleep()) else { continue };
            for message in std::iter::once(first).chain(inbox.try_iter()).take(INPUTS_PER_TURN) {
                self.take(message);
            }
        }
    }

    fn now(&mut self) -> Millis {
        let (time, step) = self.clock.read();
        if let Some(step) = step {
            self.core.follow_clock(step);
            self.busy = true;
        }
        time
    }

    fn advance(&mut self) {
        let time = self.now();
        if self.busy || self.core.next_wakeup().is_some_and(|wakeup| wakeup <= time) {
            let began = Instant::now();
            self.busy = self.core.advance(time);
            self.core.note_cycle(began.elapsed().as_micros() as u64);
            self.has_run = true;
        }
    }

    fn hand_over(&mut self) {
        let output = self.core.take_output();
        let snapshot = self.core.snapshot();
        self.has_run = false;
        if output.changes.is_empty() && output.effects.is_empty() {
            // Only what is never stored can have changed, such as why jobs wait.
            self.hub.publish(snapshot);
        } else {
            self.writing = self.batches.send(Batch { output, snapshot }).is_ok();
        }
    }

    fn time_to_sleep(&self) -> Duration {
        if self.stopping {
            return LONGEST_SLEEP;
        }
        if self.busy {
            return Duration::ZERO;
        }
        let Some(wakeup) = self.core.next_wakeup() else { return LONGEST_SLEEP };
        Duration::from_millis((wakeup - now()).try_into().unwrap_or(0)).min(LONGEST_SLEEP)
    }

    fn take(&mut self, message: Message) {
        match message {
            Message::Input(input, _place) => self.handle(input),
            Message::Committed => self.writing = false,
            Message::Failed(saved, refusal) => self.start_over(*saved, &refusal),
            Message::Deposed => {
                self.stopping = true;
                self.writing = false;
                self.has_run = false;
            }
            Message::Stop => self.stopping = true,
        }
    }

    fn handle(&mut self, input: Input) {
        let Some(input) = self.drafts.divert(input) else { return };
        if self.stopping {
            return tracing::debug!("a message is dropped, because the controller is stopping");
        }
        if connection(&input).is_some_and(|id| id < self.oldest_connection) {
            return tracing::debug!("a message is dropped, because its connection was closed after a failed commit");
        }
        let time = self.now();
        self.core.handle(time, input);
        self.has_run = true;
        self.busy = true;
    }

    fn start_over(&mut self, saved: Saved, refusal: &Refusal) {
        match Core::new(self.hub.config(), saved, now()) {
            Ok(core) => self.core = core,
            Err(cause) => {
                self.stopping = true;
                self.hub.end(Ending::Failed(cause.to_string()));
            }
        }
        self.oldest_connection = self.hub.routes.close_all(refusal);
        self.writing = false;
        self.has_run = false;
        self.busy = true;
    }
}

fn connection(input: &Input) -> Option<u64> {
    match input {
        Input::Request { client, .. }
        | Input::Submit { client, .. }
        | Input::Drafted { client, .. }
        | Input::Import { client, .. }
        | Input::Amend { client, .. }
        | Input::ClientGone(client) => Some(*client),
        Input::Reconfigure { client, .. } => *client,
        Input::Node { session, .. } | Input::NodeHungUp(session) | Input::NodeGone(session) => Some(*session),
        _ => None,
    }
}
