//! What every owner is handed with a change: the time, the timers, and the output so far.

use proto::control::{Event, Reply};
use proto::{Caller, Refusal, Response, Time};
use tracing::Level;

use crate::change::{Change, HistoryEntry};
use crate::io::{ClientId, Effect, Millis, Output};
use crate::model::Stats;
use crate::timers::Timers;

#[derive(Default)]
pub(crate) struct Context {
    pub now: Time,
    pub now_ms: Millis,
    pub timers: Timers,
    pub stats: Stats,
    /// When `sdiag --reset` was last run, and the counts then. The metrics go on counting.
    pub stats_at_reset: Option<(Time, Stats)>,
    pub output: Output,
}

impl Context {
    pub fn at(now_ms: Millis) -> Self {
        Self { now: now_ms.div_euclid(1000), now_ms, ..Self::default() }
    }

    pub fn store(&mut self, change: Change) {
        self.output.changes.push(change);
    }

    pub fn tell_history(&mut self, entry: HistoryEntry) {
        self.store(Change::History(entry));
    }

    pub fn effect(&mut self, effect: Effect) {
        self.output.effects.push(effect);
    }

    pub fn answer(&mut self, client: ClientId, answer: Result<Reply, Refusal>) {
        self.effect(Effect::Client(client, answer.map_or_else(Response::Refused, Response::Control)));
    }

    pub fn tell_client(&mut self, client: ClientId, event: Event) {
        self.effect(Effect::Client(client, Response::Event(event)));
    }

    pub fn log_error(&mut self, text: String) {
        self.effect(Effect::Log(Level::ERROR, text));
    }

    pub fn log_info(&mut self, text: String) {
        self.effect(Effect::Log(Level::INFO, text));
    }

    /// For a message that changes nothing. Repeats and late arrivals are ordinary, so this is a debug line.
    pub fn log_dropped(&mut self, what: String) {
        self.effect(Effect::Log(Level::DEBUG, format!("dropped {what}")));
    }

    /// For what an administrator, operator or coordinator has changed.
    pub fn log_change(&mut self, caller: &Caller, change: &str) {
        self.log_info(format!("change by {}({}) on {}: {change}", caller.user, caller.uid, caller.host));
    }
}
