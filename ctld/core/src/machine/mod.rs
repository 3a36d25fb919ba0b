//! The controller's decisions, as a state machine with no clock, files, sockets or locks.
//!
//! Inputs change the state at once and note what has to be looked at again. [`Core::advance`] then does that work in
//! slices, and [`Core::take_output`] hands over what must be stored and what may be sent once it is.

mod abandoned;
mod actions;
mod alike;
mod arrays;
mod assess;
mod audit;
mod backfill;
mod change_log;
mod claims;
mod clock;
mod deadlines;
mod dependencies;
mod edits;
mod effort;
mod ending;
mod entry;
mod environment;
mod health;
mod het;
mod holds;
mod identities;
mod io;
mod launch;
mod license_plan;
mod licenses;
mod liveness;
mod mail;
mod mcs;
mod node_admin;
mod nodes;
mod partitions;
mod pass;
mod planner;
mod power;
mod preemption;
mod queue;
mod recurrence;
mod registration;
mod reservation_admin;
mod reservations;
mod restore;
mod restore_jobs;
mod restored;
mod rooms;
mod scheduler;
mod sessions;
mod settings;
mod shapes;
mod step_ends;
mod step_requests;
mod step_usage;
mod steps;
mod submit;
mod tallies;
mod timers;
mod update;
mod wants;
mod watchers;
mod why;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use io::{ClientId, Effect, HookKind, Input, Millis, Output, PowerProgram, SessionId};
use proto::control::{Entity, Reply, Request};
use proto::node::ToNode;
use proto::{Caller, JobId, Refusal, Response, Time, accounting};
use select_tres::NodeId;
use timers::Timer;

use crate::model::Snapshot;
use crate::{Change, HistoryEntry, PartitionEdits};

const PURGE_SECONDS: i64 = 60;

pub struct Core {
    state: Snapshot,
    now: Time,
    now_ms: Millis,
    epoch: u64,
    secret: Vec<u8>,
    shapes: shapes::Shapes,
    queue: queue::Queue,
    scheduler: scheduler::Scheduler,
    tallies: tallies::Tallies,
    reserved: Vec<reservations::Reserved>,
    timers: timers::Timers,
    dependents: dependencies::Dependents,
    watchers: watchers::Watchers,
    step_requests: step_requests::StepRequests,
    usage_polls: step_usage::Polls,
    sessions: sessions::Sessions,
    troubles: nodes::Troubles,
    power: power::PowerPlan,
    partition_edits: Vec<PartitionEdits>,
    /// The ledger as stored, to build it anew around another configuration.
    ledger_rows: BTreeMap<String, Vec<u8>>,
    /// Where each node that a job holds stands in its placement.
    positions: BTreeMap<(JobId, NodeId), u32>,
    /// The job that each user's request id made.
    submissions: BTreeMap<(u32, u64), JobId>,
    /// Pending jobs whose place in the queue may be out of date.
    unassessed: BTreeSet<JobId>,
    /// Jobs whose timer may be.
    untimed: BTreeSet<JobId>,
    dirty: edits::Dirty,
    output: Output,
}

impl Core {
    pub fn handle(&mut self, now: Millis, input: Input) {
        self.set_time(now);
        match input {
            Input::Request { client, caller, request } => {
                let change = change_log::describe(&request);
                let outcome = self.request(client, &caller, request);
                if let (Some(change), Ok(_)) = (change, &outcome) {
                    self.log_change(&caller, &change);
                }
                if let Some(answer) = outcome.transpose() {
                    self.answer(client, answer);
                }
            }
            Input::Submit { client, caller, submission, payload } => self.submit(client, &caller, *submission, payload),
            Input::Accounting { client, caller, change } => {
                let outcome = self.change_accounts(&caller, &change);
                if outcome.is_ok() {
                    self.log_account_changes(&caller, &change);
                }
                let response = outcome.map_or_else(Response::Refused, Response::Accounting);
                self.output.effects.push(Effect::Client(client, response));
            }
            Input::Reconfigure { client, config } => {
                let done = self.reconfigure(config).map(|()| Reply::Done);
                if let Err(refusal) = &done {
                    self.log_error(format!("the new configuration is not used: {}", refusal.notes.join("; ")));
                }
                if let Some(client) = client {
                    self.answer(client, done);
                }
            }
            Input::Identities(findings) => self.learn_identities(findings),
            Input::ClientGone(client) => self.client_gone(client),
            Input::Node { session, message } => self.node_said(session, message),
            Input::NodeHungUp(session) => self.session_hung_up(session),
            Input::NodeGone(session) => self.session_gone(session),
            Input::PrologDone { job, failure } => self.controller_prolog_done(job, failure),
        }
        self.settle();
    }

    /// Fires the timers that are due and schedules for one slice. True if there is more to do at once.
    pub fn advance(&mut self, now: Millis) -> bool {
        const TIMERS_PER_SLICE: usize = 500;
        self.set_time(now);
        for _ in 0..TIMERS_PER_SLICE {
            let Some(timer) = self.timers.pop_due(self.now) else { break };
            self.fire(timer);
        }
        self.settle();
        self.schedule();
        self.record_size();
        self.run_power_programs();
        self.settle();
        self.next_wakeup().is_some_and(|time| time <= self.now_ms)
    }

    /// When [`Self::advance`] next has something to do, if no input comes first.
    pub fn next_wakeup(&self) -> Option<Millis> {
        let timer = self.timers.next().map(|time| time.saturating_mul(1000));
        timer.into_iter().chain(self.scheduler.next_work()).min()
    }

    /// Tells how long the last [`Self::advance`] took. Backfill rests in proportion.
    pub fn note_cycle(&mut self, micros: u64) {
        if !self.scheduler.charge(self.now_ms, micros) {
            return;
        }
        let stats = &mut self.state.stats;
        stats.cycles += 1;
        stats.total_cycle_micros += micros;
        (stats.last_cycle_micros, stats.max_cycle_micros) = (micros, stats.max_cycle_micros.max(micros));
    }

    pub fn take_output(&mut self) -> Output {
        self.record_dirty();
        std::mem::take(&mut self.output)
    }

    pub fn snapshot(&self) -> Snapshot {
        self.state.clone()
    }

    fn set_time(&mut self, now: Millis) {
        let went_back = now < self.now_ms;
        (self.now_ms, self.now) = (now, now.div_euclid(1000));
        // Left far ahead, the pulse would not be late after the next jump forward.
        if went_back {
            self.set_pulse();
        }
        if self.has_been_away() {
            self.excuse_silence();
            self.note_return();
        }
    }

    /// Brings the queue and the timers up to date with the jobs that have changed.
    fn settle(&mut self) {
        let mut alike = alike::Alike::default();
        while let Some(id) = self.unassessed.pop_first() {
            self.assess(id, &mut alike);
        }
        while let Some(id) = self.untimed.pop_first() {
            self.set_job_timer(id);
        }
    }

    fn answer(&mut self, client: ClientId, answer: Result<Reply, Refusal>) {
        self.output.effects.push(Effect::Client(client, answer.map_or_else(Response::Refused, Response::Control)));
    }

    /// No reply means that it has been sent, or will be later.
    fn request(&mut self, client: ClientId, caller: &Caller, request: Request) -> Result<Option<Reply>, Refusal> {
        Ok(Some(match request {
            Request::Watch { job } => {
                let missed = self.watch(client, (!self.state.is_operator(caller)).then_some(caller.uid), job)?;
                self.answer(client, Ok(Reply::Done));
                self.output.effects.extend(missed.map(|event| Effect::Client(client, Response::Event(event))));
                return Ok(None);
            }
            Request::Complete { job, exit } => self.complete(caller, job, exit)?,
            Request::CreateStep(request) => return self.request_step(client, caller, *request),
            Request::AttachStep { job, step } => self.attach(caller, job, step)?,
            Request::StepUsage { job, step } => return self.poll_usage(client, caller, job, step),
            Request::Jobs { targets, filter, action } => self.act(caller, &targets, &filter, &action)?,
            Request::RevokeTokens { uid } => self.revoke_tokens(caller, uid)?,
            Request::Why(target) => Reply::Lines(self.why(caller, &target)?),
            Request::Admin { verb, entity: Entity::Reservation, settings } => {
                self.allow(self.state.is_operator(caller), "an operator")?;
                self.administer_reservation(verb, &settings)?
            }
            Request::Admin { verb, entity, settings } => {
                self.allow(self.state.is_admin(caller), "an administrator")?;
                match entity {
                    Entity::Node => self.administer_nodes(caller, verb, &settings)?,
                    _ => self.administer_partition(verb, &settings)?,
                }
            }
            Request::DrainDevice { node, device, reason } => {
                self.allow(self.state.is_admin(caller), "an administrator")?;
                self.drain_device(&node, device, reason)?
            }
            Request::Shutdown { nodes } => {
                self.allow(self.state.is_admin(caller), "an administrator")?;
                let sessions = self.sessions.all().filter(|_| nodes);
                self.output.effects.extend(sessions.map(|(session, _)| Effect::Node(session, ToNode::Shutdown)));
                self.answer(client, Ok(Reply::Done));
                self.output.effects.push(Effect::Shutdown);
                return Ok(None);
            }
            _ => {
                return Err(
                    Refusal::new("Unexpected message received").note("the controller is older than this command")
                );
            }
        }))
    }

    fn allow(&self, allowed: bool, who: &str) -> Result<(), Refusal> {
        let refusal =
            || Refusal::coded(proto::Code::AccessDenied, "Invalid user id").note(format!("only {who} may do that"));
        if allowed { Ok(()) } else { Err(refusal()) }
    }

    fn change_accounts(&mut self, caller: &Caller, change: &accounting::Change) -> Result<accounting::Reply, Refusal> {
        let owns_cluster = self.state.owns_cluster(caller);
        let user = self.state.ledger.name_of(caller).to_owned();
        let changed = self.state.ledger.apply(change, &user, owns_cluster, self.now)?;
        for transaction in self.state.ledger.take_transactions() {
            self.tell_history(HistoryEntry::Transaction(transaction));
        }
        self.review_queue();
        Ok(accounting::Reply::Changed(changed))
    }

    fn tell_history(&mut self, entry: HistoryEntry) {
        self.output.changes.push(Change::History(entry));
    }

    fn fire(&mut self, timer: Timer) {
        match timer {
            Timer::Job(id) if self.may_have_ended_unheard(id) => self.timers.set(timer, self.now + 1),
            Timer::Job(id) => self.job_fell_due(id),
            Timer::Unwatched(id) => self.watcher_stayed_away(id),
            Timer::StepLimit(step) => self.end_step(step, proto::node::EndCause::TimeLimit, None),
            Timer::Silence(node) => self.node_fell_silent(node),
            Timer::Power(node) => self.power_timer_fired(node),
            Timer::Resume(node) => self.resume_fell_due(node),
            Timer::Pulse => self.set_pulse(),
            Timer::PowerRate => self.run_power_programs(),
            Timer::Reservations => self.reservations_fell_due(),
            Timer::Priorities => self.recalculate_priorities(),
            Timer::Schedule => self.scheduler.resources_changed(),
            Timer::History => {
                let history = &self.state.config.extras.history;
                if history.purge_jobs_after_days.or(history.purge_steps_after_days).is_some() {
                    self.tell_history(HistoryEntry::Purge(Arc::clone(&self.state.config), self.now));
                    self.timers.set(Timer::History, self.now + PURGE_SECONDS);
                }
            }
        }
    }
}
