//! The thread that owns the core.
//!
//! While one batch is being committed the core goes on, and all that it produces meanwhile makes up the next batch, so the
//! busier the controller is, the more each sync carries. With little to commit and nothing else to do, this thread
//! commits the batch itself, which is quicker than waking another.

use std::sync::mpsc::{Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use proto::Refusal;
use trestle_core::{Core, Input, Millis, Saved};

use super::writer::{self, Batch, Writer};
use crate::clock::{Clock, now};
use crate::hub::{Ending, Hub, Message};

/// How many inputs are taken between two slices of scheduling.
const INPUTS_PER_TURN: usize = 256;
/// More changes than this in one batch mean that inputs come faster than one thread would deal with them.
const FEW_CHANGES: usize = 24;
/// A slice of scheduling that took less has left little to do.
const SHORT_SLICE: Duration = Duration::from_micros(500);
/// The wall clock may be set while the thread sleeps.
const LONGEST_SLEEP: Duration = Duration::from_secs(1);

pub(super) struct Engine {
    core: Core,
    clock: Clock,
    hub: Arc<Hub>,
    writer: Arc<Mutex<Writer>>,
    batches: Sender<Batch>,
    writing: bool,
    /// Whether the core has run since its output was last taken.
    touched: bool,
    /// Whether the core has something to schedule.
    busy: bool,
    last_slice: Duration,
    stopping: bool,
    /// Connections with lower ids were closed after a failed commit, and were told that their requests had no effect.
    oldest_connection: u64,
}

impl Engine {
    pub fn new(core: Core, hub: Arc<Hub>, writer: Arc<Mutex<Writer>>, batches: Sender<Batch>) -> Self {
        Self {
            core,
            clock: Clock::default(),
            hub,
            writer,
            batches,
            writing: false,
            touched: true,
            busy: true,
            last_slice: Duration::ZERO,
            stopping: false,
            oldest_connection: 0,
        }
    }

    pub fn run(mut self, inbox: &Receiver<Message>) {
        while !self.stopping || self.writing || self.touched {
            if !self.stopping {
                self.advance();
            }
            self.hand_over();
            let first = inbox.try_recv().inspect_err(|_| std::thread::park_timeout(self.time_to_sleep())).ok();
            for message in first.into_iter().chain(inbox.try_iter()).take(INPUTS_PER_TURN) {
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
            self.last_slice = began.elapsed();
            self.core.note_cycle(self.last_slice.as_micros() as u64);
            self.touched = true;
        }
    }

    fn hand_over(&mut self) {
        if self.touched && !self.writing {
            let output = self.core.take_output();
            self.touched = false;
            if output.changes.is_empty() && output.effects.is_empty() {
                // Only what is never stored can have changed, such as why jobs wait.
                return drop(self.hub.publish(self.core.snapshot()));
            }
            let batch = Batch { output, snapshot: self.core.snapshot() };
            self.writing = true;
            if (self.busy && self.last_slice > SHORT_SLICE) || batch.output.changes.len() > FEW_CHANGES {
                self.writing = self.batches.send(batch).is_ok();
            } else {
                writer::lock(&self.writer).write(batch);
            }
        }
    }

    fn time_to_sleep(&self) -> Duration {
        match self.core.next_wakeup() {
            _ if self.stopping => LONGEST_SLEEP,
            _ if self.busy => Duration::ZERO,
            Some(wakeup) => Duration::from_millis((wakeup - now()).try_into().unwrap_or(0)).min(LONGEST_SLEEP),
            None => LONGEST_SLEEP,
        }
    }

    fn take(&mut self, message: Message) {
        match message {
            Message::Input(input) => self.handle(input),
            Message::Metered(inputs, _places) => inputs.into_iter().for_each(|input| self.handle(input)),
            Message::Committed => self.writing = false,
            Message::Failed(saved, refusal) => self.start_over(*saved, &refusal),
            Message::Deposed => (self.stopping, self.writing, self.touched) = (true, false, false),
            Message::Stop => self.stopping = true,
        }
    }

    fn handle(&mut self, input: Input) {
        if !self.stopping && connection(&input).is_none_or(|id| id >= self.oldest_connection) {
            let time = self.now();
            self.core.handle(time, input);
            (self.touched, self.busy) = (true, true);
        }
    }

    fn start_over(&mut self, saved: Saved, refusal: &Refusal) {
        match Core::new(Arc::clone(&self.hub.snapshot().config), saved, now()) {
            Ok(core) => self.core = core,
            Err(cause) => {
                self.stopping = true;
                self.hub.end(Ending::Failed(cause));
            }
        }
        self.oldest_connection = self.hub.routes.close_all(refusal);
        (self.writing, self.touched, self.busy) = (false, false, true);
    }
}

fn connection(input: &Input) -> Option<u64> {
    match input {
        Input::Request { client, .. }
        | Input::Submit { client, .. }
        | Input::Accounting { client, .. }
        | Input::ClientGone(client) => Some(*client),
        Input::Reconfigure { client, .. } => *client,
        Input::Node { session, .. } | Input::NodeHungUp(session) | Input::NodeGone(session) => Some(*session),
        _ => None,
    }
}
