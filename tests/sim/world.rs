//! The controller, its disk and its nodes, joined by a network that takes its time.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use conf::Config;
use proto::lease::{Testimony, Timing};
use proto::node::{FromNode, ToNode};
use proto::{JobKey, Response};
use trestle_core::{ClientId, Core, Effect, HookKind, Input, Millis, Output, PowerProgram, SessionId, Snapshot};

use crate::checker;
use crate::disk::Disk;
use crate::node::Node;
use crate::random::Random;
use crate::work::Work;

pub const START: Millis = 1_800_000_000_000;
const REDIAL_MILLIS: Millis = 2000;
/// Longer than a registration, two commits and an answer take at their slowest.
const CATCH_UP_MILLIS: Millis = 8000;
static IS_TRACED: LazyLock<bool> = LazyLock::new(|| std::env::var_os("TRESTLE_TRACE").is_some());

enum Event {
    /// For the controller of that generation.
    Input(u32, Box<Input>),
    ToNode(usize, SessionId, ToNode),
    /// The controller's end of a connection is closed, after what it had sent.
    HangUp(usize, SessionId),
    Dial(usize),
    Heartbeat(usize, SessionId),
    /// The node sees whether its lease is in doubt, and looks for evidence if so.
    Inquire(usize),
    /// By now the node must have been told to end these, which it ran when it dialled.
    StraysDue(usize, SessionId, Vec<JobKey>),
    Commit(u32),
}

/// A fault in the world around the core, to show that the checks can fail.
#[derive(Clone, Copy, PartialEq)]
pub enum Bug {
    EffectsBeforeCommit,
    StepsNotStored,
    ReleasedEarly,
}

pub struct World {
    pub now: Millis,
    /// How far the controller's clock is ahead.
    skew: Millis,
    /// The controller's host reaches no node before this, and refuses no connection.
    pub isolated_until: Millis,
    /// The controller does nothing before this, though its host takes what is sent.
    pub paused_until: Millis,
    pub random: Random,
    pub config: Arc<Config>,
    pub disk: Disk,
    pub nodes: Vec<Node>,
    /// As last published.
    pub snapshot: Snapshot,
    pub responses: BTreeMap<ClientId, Vec<Response>>,
    pub power_runs: Vec<(PowerProgram, String)>,
    /// Now and then a message is slow, or comes twice.
    pub noisy: bool,
    /// The checks cost a pass over every node at each event, which a year on a large cluster cannot afford.
    pub is_checked: bool,
    pub bug: Option<Bug>,
    pub work: Work,
    pub sruns: Vec<crate::srun::Srun>,
    /// The attempt whose script each of their connections comes from.
    pub srun_attempts: BTreeMap<ClientId, JobKey>,
    core: Option<Core>,
    /// Rises with each crash.
    pub generation: u32,
    committing: Option<(Output, Snapshot)>,
    events: BTreeMap<(Millis, u64), Event>,
    last_id: u64,
    /// When the last message in each direction of a connection arrives: those on one connection keep their order.
    arrivals: BTreeMap<(SessionId, bool), Millis>,
    /// Connections that have broken without the controller's knowing, each with its node.
    unnoticed: BTreeMap<SessionId, usize>,
}

impl World {
    pub fn new(config: Config, seed: u64, mut disk: Disk) -> Self {
        let config = Arc::new(config);
        let core = Core::new(config.clone(), disk.open(), START).unwrap();
        let mut world = Self {
            now: START,
            skew: 0,
            isolated_until: 0,
            paused_until: 0,
            random: Random::new(seed),
            nodes: Vec::new(),
            snapshot: core.snapshot(),
            core: Some(core),
            config: config.clone(),
            disk,
            responses: BTreeMap::new(),
            power_runs: Vec::new(),
            noisy: false,
            is_checked: true,
            bug: None,
            work: Work::default(),
            sruns: Vec::new(),
            srun_attempts: BTreeMap::new(),
            generation: 0,
            committing: None,
            events: BTreeMap::new(),
            last_id: 0,
            arrivals: BTreeMap::new(),
            unnoticed: BTreeMap::new(),
        };
        for node in config.nodes.iter().filter(|node| node.state != conf::NodeState::Cloud) {
            world.start_node(Node::new(node));
        }
        world.run_for(1);
        world
    }

    pub fn start_node(&mut self, mut node: Node) {
        node.port = self.nodes.len() as u16;
        node.spool_id = self.new_id() << 32;
        self.nodes.push(node);
        self.at(self.now, Event::Inquire(self.nodes.len() - 1));
        self.at(self.now, Event::Dial(self.nodes.len() - 1));
    }

    /// They decide nothing, and cost more than all else in a long run. It holds until the next restart.
    pub fn forgo_estimates(&mut self) {
        if let Some(core) = &mut self.core {
            core.forgo_estimates();
        }
    }

    pub fn core(&mut self) -> &mut Core {
        self.core.as_mut().unwrap()
    }

    pub fn new_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    fn at(&mut self, time: Millis, event: Event) {
        let order = self.new_id();
        self.events.insert((time, order), event);
    }

    fn delay(&mut self) -> Millis {
        let most = if self.noisy && self.random.one_in(10) { 1500 } else { 3 };
        self.random.within(0..=most).into()
    }

    pub fn send(&mut self, input: Input) {
        let time = self.now + self.delay();
        self.at(time, Event::Input(self.generation, Box::new(input)));
    }

    fn transmit(&mut self, session: SessionId, upward: bool, event: impl Fn() -> Event) {
        let time = (self.now + self.delay()).max(self.arrivals.get(&(session, upward)).copied().unwrap_or(0));
        self.arrivals.insert((session, upward), time);
        for _ in 0..=u32::from(self.noisy && self.random.one_in(20)) {
            self.at(time, event());
        }
    }

    pub fn run_for(&mut self, seconds: i64) {
        self.run_to(self.now + seconds * 1000);
    }

    pub fn run_to(&mut self, end: Millis) {
        while self.step(end) {}
        self.now = end;
    }

    /// Does the next thing that happens by `end`; false if nothing does.
    pub fn step(&mut self, end: Millis) -> bool {
        let wakeup = self.core.as_ref().and_then(Core::next_wakeup).map(|time| time.saturating_sub(self.skew));
        let wakeup = wakeup.map(|time| time.max(self.paused_until));
        let event = self.events.keys().next().map(|&(time, _)| time);
        let exits = self.nodes.iter().filter_map(Node::next_exit);
        let Some(time) = exits.chain(wakeup).chain(event).min().filter(|&time| time <= end) else { return false };
        self.now = self.now.max(time);
        if let Some(entry) = self.events.first_entry().filter(|entry| entry.key().0 <= time) {
            let ((_, order), event) = entry.remove_entry();
            match self.held_up_until(&event) {
                until if until > self.now => drop(self.events.insert((until, order), event)),
                _ => self.happen(event),
            }
        }
        for index in 0..self.nodes.len() {
            self.nodes[index].reap(self.now);
            self.flush(index);
        }
        if self.is_checked {
            checker::check_attempts(&self.nodes, self.now);
        }
        self.drive_sruns();
        if self.now >= self.paused_until {
            self.run_core();
        }
        true
    }

    /// A process that hangs takes what has come for it afterwards, in order.
    fn held_up_until(&self, event: &Event) -> Millis {
        match *event {
            Event::Input(..) | Event::Commit(_) => self.paused_until,
            Event::ToNode(index, ..)
            | Event::HangUp(index, _)
            | Event::Dial(index)
            | Event::Heartbeat(index, _)
            | Event::Inquire(index) => self.nodes[index].hung_until,
            Event::StraysDue(..) => 0,
        }
    }

    pub fn step_clock(&mut self, by: Millis) {
        self.skew += by;
        if let Some(core) = &mut self.core {
            core.follow_clock(by);
        }
    }

    fn timing(&self) -> Timing {
        Timing::new(self.config.daemons.slurmd_timeout_secs)
    }

    fn timing_of(&self, index: usize) -> Timing {
        self.nodes[index].lease.last_renewal.as_ref().map_or(self.timing(), |renewal| renewal.timing())
    }

    fn inquire(&mut self, index: usize) {
        let (now, timing, node) = (self.now, self.timing_of(index), &self.nodes[index]);
        if timing.lease_ms().is_none() {
            return;
        }
        let next = (node.lease.touch_ends() + 1).max(now + timing.beat_ms() as Millis / 4);
        self.nodes[index].next_inquiry = next;
        let node = &self.nodes[index];
        if !node.lease.is_in_touch(now) && self.has_evidence_of_outage(node) {
            self.nodes[index].lease.extend(now);
        }
        self.at(next, Event::Inquire(index));
    }

    fn has_evidence_of_outage(&self, node: &Node) -> bool {
        let renewal = node.lease.last_renewal.as_ref();
        let is_reachable = |node: &Node| node.cut_off_until <= self.now;
        let mut testimony = Testimony::default();
        for witness in renewal.iter().flat_map(|renewal| &renewal.witnesses) {
            let witness = &self.nodes[usize::from(witness.port)];
            testimony.asked += 1;
            let can_answer = witness.hung_until <= self.now && witness.lease.last_renewal.is_some();
            match is_reachable(node) && is_reachable(witness) && can_answer {
                true if renewal.is_some_and(|it| it.counts_as_touch(witness.lease.hearing(self.now))) => {
                    testimony.in_touch += 1
                }
                true => testimony.out_of_touch += 1,
                false => {}
            }
        }
        let ports_refuse = || self.core.is_none() && is_reachable(node) && self.isolated_until <= self.now;
        renewal.is_some_and(|renewal| renewal.alone) || testimony.shows_outage(ports_refuse)
    }

    fn run_core(&mut self) {
        let Some(core) = &mut self.core else { return };
        let has_more_to_do = self.work.bounded(|| core.advance(self.now + self.skew));
        core.note_cycle(50);
        if self.committing.is_some() {
            return;
        }
        let (mut output, snapshot) = self.work.bounded(|| (core.take_output(), core.snapshot()));
        if !has_more_to_do && self.noisy {
            crate::owners::check(&snapshot);
        }
        if output.changes.is_empty() && output.effects.is_empty() {
            self.snapshot = snapshot;
            return;
        }
        if self.noisy && !output.changes.is_empty() && self.random.one_in(8) {
            core.audit().unwrap_or_else(|difference| panic!("an index is stale: {difference}"));
        }
        match self.bug {
            Some(Bug::EffectsBeforeCommit) => {
                std::mem::take(&mut output.effects).into_iter().for_each(|effect| self.perform(effect))
            }
            Some(Bug::StepsNotStored) => {
                output.changes.retain(|change| !matches!(change, trestle_core::Change::Step(_)))
            }
            _ => {}
        }
        self.committing = Some((output, snapshot));
        let time = self.now + self.delay();
        self.at(time, Event::Commit(self.generation));
    }

    fn happen(&mut self, event: Event) {
        let is_open = |world: &Self, index: usize, session| world.nodes[index].session == Some(session);
        match event {
            Event::Input(_, input) if self.is_from_a_dead_srun(&input) => {}
            Event::Input(generation, input) if generation == self.generation => {
                if let Some(core) = &mut self.core {
                    self.work.bounded(|| core.handle(self.now + self.skew, *input));
                }
            }
            Event::Commit(generation) if generation == self.generation => {
                self.commit().into_iter().for_each(|effect| self.perform(effect));
            }
            Event::ToNode(index, session, message) if is_open(self, index, session) => {
                if let (Some(Bug::ReleasedEarly), ToNode::StartStep(start)) = (self.bug, &message) {
                    let end = proto::node::StepEnd { step: start.step, ..Default::default() };
                    let released = FromNode::JobReleased { job: start.step.job, epilog_failure: None };
                    self.nodes[index].outbox.extend([FromNode::StepEnded(Box::new(end)), released]);
                }
                if *IS_TRACED {
                    eprintln!("{:>9} {} {:.110}", self.now - START, self.nodes[index].name, format!("{message:?}"));
                }
                let pace = self.timing_of(index).beat_ms();
                self.nodes[index].hear(self.now, message);
                if self.timing_of(index).beat_ms() < pace {
                    self.beat(index, session);
                    self.inquire(index);
                }
                checker::check_node(&self.nodes[index], &self.snapshot);
            }
            Event::HangUp(index, session) if is_open(self, index, session) => self.cut(index, false),
            Event::Dial(index) => self.dial(index),
            Event::Inquire(index) if self.nodes[index].next_inquiry <= self.now => self.inquire(index),
            Event::Heartbeat(index, session)
                if is_open(self, index, session) && self.nodes[index].next_beat <= self.now =>
            {
                let beat = Some(self.nodes[index].lease.beat(self.now));
                self.nodes[index].outbox.push(FromNode::Heartbeat { load: 0, free_memory_mb: 0, beat });
                self.beat(index, session);
            }
            Event::StraysDue(index, session, jobs) if is_open(self, index, session) => {
                let held_up_until = self.paused_until.max(self.nodes[index].hung_until);
                if self.now < held_up_until + CATCH_UP_MILLIS {
                    return self.at(held_up_until + CATCH_UP_MILLIS, Event::StraysDue(index, session, jobs));
                }
                checker::check_ended(&self.nodes[index], &jobs)
            }
            _ => {}
        }
    }

    /// An srun dies with its attempt. A step that its last request made in the next would get no tasks, which only srun
    /// can send, but a modelled step runs by itself.
    fn is_from_a_dead_srun(&self, input: &Input) -> bool {
        let (Input::Request { client, .. }, Some(core)) = (input, &self.core) else { return false };
        self.srun_attempts.get(client).is_some_and(|&key| core.snapshot().jobs.attempt(key).is_none())
    }

    fn commit(&mut self) -> Vec<Effect> {
        let Some((output, snapshot)) = self.committing.take() else { return Vec::new() };
        self.snapshot = snapshot;
        // Most batches only answer a heartbeat.
        let is_renewal = |effect: &Effect| matches!(effect, Effect::Node(_, ToNode::Renew(_)));
        if output.changes.is_empty() && output.effects.iter().all(is_renewal) {
            return output.effects;
        }
        self.disk.commit(output.changes);
        if self.is_checked {
            checker::check_snapshot(&self.snapshot);
            self.disk.check_holds(&self.snapshot);
        }
        output.effects
    }

    fn perform(&mut self, effect: Effect) {
        let node_of = |world: &Self, session| world.nodes.iter().position(|node| node.session == Some(session));
        match effect {
            Effect::Client(client, response) => self.responses.entry(client).or_default().push(response),
            Effect::Inquiry(client, inquiry) => self.perform(Effect::Client(client, inquiry.answer())),
            Effect::StartBatch { session, start, .. } => self.perform(Effect::Node(session, ToNode::StartStep(start))),
            Effect::Node(session, message) => {
                if let Some(index) = node_of(self, session) {
                    self.transmit(session, false, || Event::ToNode(index, session, message.clone()));
                } else if let Some(&index) = self.unnoticed.get(&session)
                    && self.nodes[index].cut_off_until.max(self.isolated_until) <= self.now
                {
                    // The node's host resets a connection that it no longer has.
                    self.send(Input::NodeGone(session));
                }
            }
            Effect::Disconnect(session) => {
                if let Some(index) = node_of(self, session) {
                    self.transmit(session, false, || Event::HangUp(index, session));
                }
            }
            Effect::Hook { kind: HookKind::Prolog, job, .. } => {
                self.send(Input::PrologDone { job: job.key(), failure: None })
            }
            Effect::Power { program, nodelist, .. } => self.power_runs.push((program, nodelist)),
            _ => {}
        }
    }

    fn dial(&mut self, index: usize) {
        let node = &self.nodes[index];
        if node.session.is_some() {
            return;
        }
        if self.core.is_none()
            || self.now < node.cut_off_until.max(self.isolated_until)
            || !node.is_wanted_by(&self.config)
        {
            return self.at(self.now + REDIAL_MILLIS, Event::Dial(index));
        }
        let session = self.new_id();
        self.nodes[index].session = Some(session);
        self.nodes[index].register(self.now);
        let strays = checker::strays(&self.nodes[index], &self.snapshot);
        if !strays.is_empty() {
            self.at(self.now + CATCH_UP_MILLIS, Event::StraysDue(index, session, strays));
        }
        self.beat(index, session);
    }

    fn beat(&mut self, index: usize, session: SessionId) {
        if self.timing().lease_ms().is_some() {
            self.nodes[index].next_beat = self.now + self.timing_of(index).beat_ms() as Millis;
            self.at(self.nodes[index].next_beat, Event::Heartbeat(index, session));
        }
    }

    pub fn flush(&mut self, index: usize) {
        if self.now < self.nodes[index].hung_until {
            return;
        }
        let generation = self.generation;
        for message in std::mem::take(&mut self.nodes[index].outbox) {
            if let Some(session) = self.nodes[index].session {
                self.transmit(session, true, || {
                    Event::Input(generation, Box::new(Input::Node { session, message: message.clone() }))
                });
            }
        }
    }

    /// Breaks a node's connection and loses what was on its way. The controller may or may not notice.
    pub fn cut(&mut self, index: usize, noticed: bool) {
        let Some(session) = self.nodes[index].session.take() else { return };
        let is_on_it = |input: &Input| matches!(input, Input::Node { session: theirs, .. } if *theirs == session);
        self.events.retain(|_, event| !matches!(event, Event::Input(_, input) if is_on_it(input)));
        if noticed {
            self.send(Input::NodeGone(session));
        } else {
            self.unnoticed.insert(session, index);
        }
        let time = self.now + Millis::from(self.random.within(1..=REDIAL_MILLIS as u32));
        self.at(time, Event::Dial(index));
    }

    /// Takes the controller's host off the network, while the nodes still reach each other.
    pub fn isolate(&mut self, millis: Millis) {
        self.isolated_until = self.now + millis;
        for index in 0..self.nodes.len() {
            self.cut(index, false);
        }
    }

    /// Stops a node's daemon, and starts another on an empty spool.
    pub fn lose_spool(&mut self, index: usize) {
        let is_reachable = self.nodes[index].cut_off_until.max(self.isolated_until) <= self.now;
        if let Some(session) = self.nodes[index].session.filter(|_| is_reachable) {
            self.send(Input::NodeHungUp(session));
        }
        self.cut(index, is_reachable);
        self.nodes[index].hung_until = 0;
        self.nodes[index].lose_spool();
    }

    pub fn is_up(&self) -> bool {
        self.core.is_some()
    }

    pub fn is_committing(&self) -> bool {
        self.committing.is_some()
    }

    /// Kills the controller. A commit that is under way reaches the disk or not; its effects are lost either way.
    pub fn crash(&mut self, commit_lands: bool) {
        if commit_lands {
            self.commit();
        }
        (self.core, self.committing) = (None, None);
        self.generation += 1;
        self.paused_until = 0;
        (0..self.nodes.len()).for_each(|index| self.cut(index, false));
    }

    pub fn restart(&mut self) {
        self.crash(false);
        let core = Core::new(self.config.clone(), self.disk.open(), self.now + self.skew).unwrap();
        self.snapshot = core.snapshot();
        self.core = Some(core);
    }
}
