//! The controller, its disk and its nodes, joined by a network that takes its time.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use conf::Config;
use ctld::core::{ClientId, Core, Effect, HookKind, Input, Millis, Output, PowerProgram, SessionId};
use ctld::model::Snapshot;
use proto::node::{FromNode, ToNode};
use proto::{JobKey, Response};

use crate::checker;
use crate::disk::Disk;
use crate::node::Node;
use crate::random::Random;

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
    pub skew: Millis,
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
    pub bug: Option<Bug>,
    core: Option<Core>,
    /// Rises with each crash.
    pub generation: u32,
    committing: Option<(Output, Snapshot)>,
    events: BTreeMap<(Millis, u64), Event>,
    last_id: u64,
    /// When the last message in each direction of a connection arrives: those on one connection keep their order.
    arrivals: BTreeMap<(SessionId, bool), Millis>,
}

impl World {
    pub fn new(config: Config, seed: u64, mut disk: Disk) -> Self {
        let config = Arc::new(config);
        let core = Core::new(config.clone(), disk.open(), START).unwrap();
        let mut world = Self {
            now: START,
            skew: 0,
            random: Random::new(seed),
            nodes: Vec::new(),
            snapshot: core.snapshot(),
            core: Some(core),
            config: config.clone(),
            disk,
            responses: BTreeMap::new(),
            power_runs: Vec::new(),
            noisy: false,
            bug: None,
            generation: 0,
            committing: None,
            events: BTreeMap::new(),
            last_id: 0,
            arrivals: BTreeMap::new(),
        };
        for node in config.nodes.iter().filter(|node| node.state != conf::NodeState::Cloud) {
            world.start_node(Node::new(node));
        }
        world.run_for(1);
        world
    }

    pub fn start_node(&mut self, node: Node) {
        self.nodes.push(node);
        self.at(self.now, Event::Dial(self.nodes.len() - 1));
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
        let event = self.events.keys().next().map(|&(time, _)| time);
        let exits = self.nodes.iter().filter_map(Node::next_exit);
        let Some(time) = exits.chain(wakeup).chain(event).min().filter(|&time| time <= end) else { return false };
        self.now = self.now.max(time);
        if let Some(entry) = self.events.first_entry().filter(|entry| entry.key().0 <= time) {
            let event = entry.remove();
            self.happen(event);
        }
        for index in 0..self.nodes.len() {
            self.nodes[index].reap(self.now);
            self.flush(index);
        }
        self.run_core();
        true
    }

    fn run_core(&mut self) {
        let Some(core) = &mut self.core else { return };
        core.advance(self.now + self.skew);
        core.note_cycle(50);
        if self.committing.is_some() {
            return;
        }
        let (mut output, snapshot) = (core.take_output(), core.snapshot());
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
                output.changes.retain(|change| !matches!(change, ctld::store::Change::Step(_)))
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
            Event::Input(generation, input) if generation == self.generation => {
                if let Some(core) = &mut self.core {
                    core.handle(self.now + self.skew, *input);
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
                self.nodes[index].hear(self.now, message);
                checker::check_node(&self.nodes[index], &self.snapshot);
            }
            Event::HangUp(index, session) if is_open(self, index, session) => self.cut(index, false),
            Event::Dial(index) => self.dial(index),
            Event::Heartbeat(index, session) if is_open(self, index, session) => {
                self.nodes[index].outbox.push(FromNode::Heartbeat { load: 0, free_memory_mb: 0 });
                self.beat(index, session);
            }
            Event::StraysDue(index, session, jobs) if is_open(self, index, session) => {
                checker::check_ended(&self.nodes[index], &jobs)
            }
            _ => {}
        }
    }

    fn commit(&mut self) -> Vec<Effect> {
        let Some((output, snapshot)) = self.committing.take() else { return Vec::new() };
        self.disk.commit(output.changes);
        self.snapshot = snapshot;
        checker::check_snapshot(&self.snapshot);
        self.disk.check_holds(&self.snapshot);
        output.effects
    }

    fn perform(&mut self, effect: Effect) {
        let node_of = |world: &Self, session| world.nodes.iter().position(|node| node.session == Some(session));
        match effect {
            Effect::Client(client, response) => self.responses.entry(client).or_default().push(response),
            Effect::StartBatch { session, start, .. } => self.perform(Effect::Node(session, ToNode::StartStep(start))),
            Effect::Node(session, message) => {
                if let Some(index) = node_of(self, session) {
                    self.transmit(session, false, || Event::ToNode(index, session, message.clone()));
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
            Effect::Power { program, nodelist } => self.power_runs.push((program, nodelist)),
            _ => {}
        }
    }

    fn dial(&mut self, index: usize) {
        let node = &self.nodes[index];
        if node.session.is_some() {
            return;
        }
        if self.core.is_none() || self.now < node.cut_off_until || !node.is_wanted_by(&self.config) {
            return self.at(self.now + REDIAL_MILLIS, Event::Dial(index));
        }
        let session = self.new_id();
        self.nodes[index].session = Some(session);
        self.nodes[index].register();
        let strays = checker::strays(&self.nodes[index], &self.snapshot);
        if !strays.is_empty() {
            self.at(self.now + CATCH_UP_MILLIS, Event::StraysDue(index, session, strays));
        }
        self.beat(index, session);
    }

    fn beat(&mut self, index: usize, session: SessionId) {
        let timeout = Millis::from(self.config.daemons.slurmd_timeout_secs) * 1000;
        if timeout > 0 {
            self.at(self.now + timeout / 3, Event::Heartbeat(index, session));
        }
    }

    pub fn flush(&mut self, index: usize) {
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
        }
        let time = self.now + Millis::from(self.random.within(1..=REDIAL_MILLIS as u32));
        self.at(time, Event::Dial(index));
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
        (0..self.nodes.len()).for_each(|index| self.cut(index, false));
    }

    pub fn restart(&mut self) {
        self.crash(false);
        let core = Core::new(self.config.clone(), self.disk.open(), self.now + self.skew).unwrap();
        self.snapshot = core.snapshot();
        self.core = Some(core);
    }
}
