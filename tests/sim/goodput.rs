//! Replays a trace of faults under one large training job, and reports the share of time in which it made progress.
//!
//! `TRESTLE_FAULTS=faults.json cargo test --release --test sim goodput -- --ignored --nocapture`
//!
//! The trace is a JSON list of `node_id`, `event_time` in days, `event_type` (`fault_start` or `fault_end`) and
//! `fault_type.Class`. A GPU's fault is reported at once. Any other silences its node. A year of heartbeats would take
//! too long, so such a node is set down when its timeout would have run out.

use std::collections::BTreeMap;

use conf::Config;
use proto::control::{Entity, Request, Verb};
use proto::device::Health;
use proto::node::FromNode;
use proto::{JobId, StepKey};
use serde_json::Value;
use trestle_core::Millis;

use crate::disk::Disk;
use crate::random::Random;
use crate::users::{job, words};
use crate::world::World;

const MINUTE: Millis = 60_000;
const CHECKPOINT_PERIOD: Millis = 30 * MINUTE;
const LOADING: Millis = 2 * MINUTE;
/// How often the queue is filled up again, and to how many waiting jobs.
const REFILL_PERIOD: Millis = 15 * MINUTE;
const WAITING_JOBS: usize = 10;
const MOST_CHECKED_NODES: u32 = 50;

#[derive(Clone, Copy)]
struct Setup {
    nodes: u32,
    job_nodes: u32,
    auto_resumes: bool,
    spares: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    GpuFails,
    FallsSilent,
    IsGivenUp,
    IsRepaired,
    Refill,
}

struct Replay {
    setup: Setup,
    world: World,
    job: JobId,
    /// For the other jobs, which are the same in every setup.
    random: Random,
    /// How many faults each node has, and whether one of them has silenced it.
    faults: Vec<(u32, bool)>,
    /// The last step that trained, and since when if it still does.
    step: Option<StepKey>,
    since: Option<Millis>,
    productive: Millis,
    interruptions: u32,
}

fn read_trace(text: &str) -> Vec<(Millis, Event, usize)> {
    let entries: Vec<Value> = serde_json::from_str(text).unwrap();
    let mut ids: Vec<&str> = entries.iter().map(|entry| entry["node_id"].as_str().unwrap()).collect();
    ids.sort_unstable();
    ids.dedup();
    let event = |entry: &Value| {
        let kind = match (entry["event_type"].as_str().unwrap(), entry["fault_type"]["Class"].as_str()) {
            ("fault_end", _) => Event::IsRepaired,
            (_, Some("GPU")) => Event::GpuFails,
            _ => Event::FallsSilent,
        };
        let time = (entry["event_time"].as_f64().unwrap() * 86_400_000.0) as Millis;
        (time, kind, ids.binary_search(&entry["node_id"].as_str().unwrap()).unwrap())
    };
    entries.iter().map(event).collect()
}

impl Replay {
    fn new(setup: Setup) -> Self {
        let Setup { nodes, job_nodes, spares, .. } = setup;
        let config = Config::from_text(&format!(
            "SelectType=select/cons_tres\nSelectTypeParameters=CR_Core_Memory\nDefMemPerCPU=100\nGresTypes=gpu
             SlurmdTimeout=0\nMaxBatchRequeue=100000\nPriorityType=priority/multifactor\nPriorityWeightAge=10000
             PriorityCalcPeriod=30\nNodeName=g[1-{nodes}] CPUs=8 RealMemory=8000 Gres=gpu:8
             PartitionName=main Nodes=ALL Default=YES"
        ));
        let mut world = World::new(config.unwrap(), 0, Disk::default());
        world.is_checked = nodes <= MOST_CHECKED_NODES;
        world.forgo_estimates();
        let id = world.submit(u32::MAX, &format!("nodes={job_nodes} gres=gpu:8 spares={spares} max-restarts=100000"));
        if setup.auto_resumes {
            world.auto_resume(id, None);
        }
        let faults = vec![(0, false); nodes as usize];
        Self {
            setup,
            world,
            job: id,
            random: Random::new(1),
            faults,
            step: None,
            since: None,
            productive: 0,
            interruptions: 0,
        }
    }

    /// Gives the productive share of the time, and how often the job was interrupted.
    fn play(mut self, trace: &[(Millis, Event, usize)]) -> (f64, u32) {
        let start = self.world.now;
        let end = start + trace.iter().map(|&(time, ..)| time).max().unwrap();
        let silence = if self.setup.auto_resumes { 21_000 } else { 301_000 };
        let mut events = BTreeMap::new();
        // The servers that fail are spread among those that never do.
        let listed = trace.iter().map(|&(.., node)| node + 1).max().unwrap();
        for (order, &(time, event, node)) in trace.iter().enumerate() {
            let node = node * self.setup.nodes as usize / listed;
            events.insert((start + time, order), (event, node));
            if event == Event::FallsSilent {
                events.insert((start + time + silence, order), (Event::IsGivenUp, node));
            }
        }
        events
            .extend((start..end).step_by(REFILL_PERIOD as usize).map(|time| ((time, usize::MAX), (Event::Refill, 0))));
        for ((time, _), (event, node)) in events.into_iter().take_while(|((time, _), _)| *time <= end) {
            while self.world.step(time) {
                self.watch();
            }
            self.world.now = self.world.now.max(time);
            self.happen(event, node);
        }
        let last = self.since.map_or(0, |since| (end - since - LOADING).max(0));
        ((self.productive + last) as f64 / (end - start) as f64, self.interruptions)
    }

    fn is_on(&self, node: usize) -> bool {
        self.world.snapshot.nodes.named(&self.world.nodes[node].name).unwrap().jobs.contains(&self.job)
    }

    /// Training begins with a new step, unless one of its nodes is silent.
    fn watch(&mut self) {
        let job = self.world.job(self.job);
        let steps = self.world.snapshot.steps.of(job.key()).filter(|step| step.ending.is_none());
        let key = steps.filter(|step| step.auto_resume == self.setup.auto_resumes).map(|step| step.key).last();
        if key == self.step {
            return;
        }
        self.stop();
        self.step = key;
        if key.is_some() && !(0..self.faults.len()).any(|node| self.faults[node].1 && self.is_on(node)) {
            self.since = Some(self.world.now);
        }
    }

    /// What was done since the last checkpoint is lost.
    fn stop(&mut self) {
        if let Some(since) = self.since.take() {
            self.productive += (self.world.now - since - LOADING).max(0) / CHECKPOINT_PERIOD * CHECKPOINT_PERIOD;
            self.interruptions += 1;
        }
    }

    fn happen(&mut self, event: Event, node: usize) {
        match event {
            Event::Refill => self.refill(),
            Event::GpuFails | Event::FallsSilent => {
                self.faults[node].0 += 1;
                self.faults[node].1 |= event == Event::FallsSilent;
                if self.is_on(node) {
                    self.stop();
                }
                if event == Event::GpuFails {
                    self.set_gpu(node, Health::Failed);
                }
            }
            // A node that was back sooner has lost its tasks all the same.
            Event::IsGivenUp => {
                self.set_state(node, "DOWN");
                self.faults[node].1 = false;
                self.resume_if_repaired(node);
            }
            Event::IsRepaired => {
                self.faults[node].0 = self.faults[node].0.saturating_sub(1);
                self.resume_if_repaired(node);
            }
        }
    }

    fn resume_if_repaired(&mut self, node: usize) {
        if self.faults[node] == (0, false) {
            self.set_gpu(node, Health::Healthy);
            self.world.run_for(1);
            self.set_state(node, "RESUME");
        }
    }

    fn set_gpu(&mut self, index: usize, health: Health) {
        let node = &mut self.world.nodes[index];
        node.report.devices[0].health = health;
        node.outbox.push(FromNode::Report(Box::new(node.report.clone())));
        self.world.flush(index);
    }

    fn set_state(&mut self, node: usize, state: &str) {
        let settings = words(&format!("NodeName={} State={state} Reason=fault", self.world.nodes[node].name));
        self.world.send_request("root", Request::Admin { verb: Verb::Update, entity: Entity::Node, settings });
    }

    /// Jobs of 1 to 8 nodes and 1 to 12 hours, which cannot be preempted.
    fn refill(&mut self) {
        let waiting = self.world.snapshot.jobs.unfinished().filter(|job| job.is_pending()).count();
        for _ in waiting..WAITING_JOBS {
            let (nodes, minutes) = (1 << self.random.within(0..=3), self.random.within(60..=720));
            let options = format!("nodes={nodes} gres=gpu:8 time={}", minutes * 3 / 2);
            self.world.send_submission("second", &job(minutes * 60, &options));
        }
    }
}

#[test]
#[ignore = "it needs a trace, and takes minutes"]
fn a_trace_of_faults() {
    let path = std::env::var("TRESTLE_FAULTS").expect("TRESTLE_FAULTS names the trace");
    let trace = read_trace(&std::fs::read_to_string(path).unwrap());
    for (name, auto_resumes, spares) in [("requeue", false, 0), ("auto-resume", true, 0), ("4 spares", true, 4)] {
        let (share, stops) = Replay::new(Setup { nodes: 400, job_nodes: 256, auto_resumes, spares }).play(&trace);
        println!("{name:12} {:.2}% productive, {stops} interruptions", share * 100.0);
    }
}

#[test]
fn a_spare_loses_only_the_work_since_the_checkpoint() {
    // The second of 20 nodes falls silent 47 minutes in, and the last one is repaired after 10 hours.
    let trace = [(47 * MINUTE, Event::FallsSilent, 1), (600 * MINUTE, Event::IsRepaired, 19)];
    let play = |auto_resumes, spares| Replay::new(Setup { nodes: 20, job_nodes: 8, auto_resumes, spares }).play(&trace);
    let (share, interruptions) = play(true, 1);
    // Two loads, 15 minutes of work, and 21 seconds to notice.
    let lost_minutes = (1.0 - share) * 600.0;
    assert!((19.3..19.4).contains(&lost_minutes) && interruptions == 1, "{lost_minutes}");
    assert!(play(false, 0).0 < share);
}
