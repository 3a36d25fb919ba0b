//! No request costs more on a larger cluster than what it changes, and none keeps the core for longer over a deeper queue.
//!
//! A scene is played at two sizes, and the [work](crate::work) of each request is compared. Over a deep queue, it must
//! fit a slice.

use std::sync::Arc;

use proto::accounting::Entity::Account;
use proto::control::Entity::{Node, Partition, Reservation};
use proto::control::Verb::{Create, Delete, Update};
use proto::control::{JobAction, JobFilter, Request, Target};
use proto::{JobId, Resources, Response, StepId, StepRequest};
use trestle_core::Input;

use crate::users::{cluster, job, words};
use crate::work::Work;
use crate::world::World;

const GROWTH: u32 = 4;
/// Trees get deeper, and their nodes fuller.
const TOLERANCE: f64 = 2.0;
/// Nobody would notice a wait behind so little.
const TRIFLE: u64 = 1000;
/// The work of a slice. To look at each job of the deep queue again takes three times as much.
const SLICE: u64 = 30_000;
const DEEP_QUEUE: u32 = 2000;

/// What must not grow with the scene, for each request.
#[derive(Default)]
struct Costs(Vec<(&'static str, u64)>);

impl Costs {
    fn work_of(world: &mut World, request: impl FnOnce(&mut World)) -> Work {
        world.run_for(1);
        world.work = Work::default();
        request(world);
        world.run_for(2);
        world.work
    }

    /// For a request that may take many slices.
    fn longest(&mut self, label: &'static str, world: &mut World, request: impl FnOnce(&mut World)) {
        self.0.push((label, Self::work_of(world, request).longest));
    }

    /// For a request that names `count` things. The cost is that of a hundred of them.
    fn each(&mut self, label: &'static str, count: u32, world: &mut World, request: impl FnOnce(&mut World)) {
        self.0.push((label, Self::work_of(world, request).total * 100 / u64::from(count)));
    }
}

fn compare(size: u32, scene: impl Fn(u32, &mut Costs)) {
    let [small, large] = [size, size * GROWTH].map(|size| {
        let mut costs = Costs::default();
        scene(size, &mut costs);
        costs.0
    });
    let mut grown = Vec::new();
    for ((label, small), (_, large)) in small.into_iter().zip(large) {
        println!("{label}: {small}, then {large}");
        if large > TRIFLE && large as f64 > small as f64 * TOLERANCE {
            grown.push(label);
        }
    }
    assert!(grown.is_empty(), "the cost of these follows the size: {grown:?}");
}

fn unchecked(slurm_conf: &str) -> World {
    let common =
        "AccountingStorageType=accounting_storage/slurmdbd\nMaxJobCount=100000\nMaxArraySize=100000\nMaxNodeCount=9000";
    let mut world = cluster(&format!("{common}\n{slurm_conf}"));
    world.is_checked = false;
    world
}

fn administer(world: &mut World, verb: proto::control::Verb, entity: proto::control::Entity, settings: &str) {
    world.administer(verb, entity, settings).unwrap();
}

fn act_on_all(world: &mut World, action: JobAction) {
    let filter = JobFilter { uids: vec![1], ..JobFilter::default() };
    let client = world.send_request("root", Request::Jobs { targets: Vec::new(), filter, action });
    world.await_response(client);
}

fn submit_many(world: &mut World, count: u32, options: impl Fn(u32) -> String) -> Vec<JobId> {
    let known = world.snapshot.jobs.by_id().len();
    for number in 0..count {
        world.send_submission("first", &job(100_000, &options(number)));
        if number % 100 == 99 {
            world.run_to(world.now + 10);
        }
    }
    world.run_for(1);
    world.snapshot.jobs.by_id().keys().skip(known).copied().collect()
}

const TWO_NODES: &str =
    "PriorityCalcPeriod=0:20\nNodeName=n[1-2] CPUs=2 RealMemory=80000\nPartitionName=main Nodes=n[1-2] Default=YES";

#[test]
fn nobody_waits_for_a_pass_over_a_deep_queue() {
    let mut costs = Costs::default();
    let world = &mut unchecked(TWO_NODES);
    world.forgo_estimates();
    let ids = submit_many(world, DEEP_QUEUE, |number| format!("mem={} time=60", 100 + number));
    let (running, last) = (ids[0], ids[ids.len() - 1]);
    let reconfigure = |world: &mut World| {
        world.send(Input::Reconfigure { client: None, config: Arc::new(conf::Config::clone(&world.config)) });
    };
    costs.longest("a submission", world, |world| assert!(world.submit(1, "") > last));
    costs.longest("a job's end", world, |world| world.act(running, JobAction::Cancel).unwrap());
    costs.longest("why", world, |world| drop(world.why(last)));
    costs.longest("a reconfiguration", world, reconfigure);
    costs.longest("a new node", world, |world| administer(world, Create, Node, "NodeName=d1 State=FUTURE"));
    costs.longest("its deletion", world, |world| administer(world, Delete, Node, "NodeName=d1"));
    costs.longest("a drain", world, |world| administer(world, Update, Node, "NodeName=n2 State=DRAIN Reason=x"));
    costs.longest("a partition's limit", world, |world| {
        administer(world, Update, Partition, "PartitionName=main MaxTime=100");
    });
    costs.longest("a reservation", world, |world| {
        let settings = "ReservationName=r Users=root Nodes=n1 StartTime=now+2days Duration=60";
        administer(world, Create, Reservation, settings);
    });
    costs.longest("a new account", world, |world| world.add(Account, "Name=red"));
    costs.longest("new priorities", world, |world| world.run_for(20));
    costs.longest("holding all", world, |world| act_on_all(world, JobAction::Hold { as_user: false }));
    costs.longest("releasing all", world, |world| act_on_all(world, JobAction::Release));
    costs.longest("cancelling all", world, |world| act_on_all(world, JobAction::Cancel));
    costs.0.retain(|&(_, work)| work > SLICE);
    assert_eq!(costs.0, []);
}

#[test]
fn a_dependency_or_an_array_costs_the_same_however_long_it_is() {
    compare(500, |size, costs| {
        let world = &mut unchecked(TWO_NODES);
        let ids = submit_many(world, size, |_| String::new());
        let named: Vec<String> = ids.iter().map(ToString::to_string).collect();
        let array = world.submit(1, &format!("array=1-100 dependency=afterany:{}", named.join(":")));
        costs.longest("the end of one job of many", world, |world| world.act(ids[0], JobAction::Cancel).unwrap());
        costs.longest("a change to one dependent task", world, |world| {
            let targets = vec![Target { job: array, tasks: Some("7".into()), ..Target::default() }];
            let action = JobAction::Update(words("TimeLimit=5"));
            world.send_request("root", Request::Jobs { targets, filter: JobFilter::default(), action });
        });
        act_on_all(world, JobAction::Cancel);

        world.submit(1, &format!("array=1-{}:2", size * 20));
        costs.longest("tasks of an array with a stride", world, |world| world.run_for(3));
    });
}

#[test]
fn a_wide_job_or_change_costs_the_same_for_each_node() {
    compare(40, |size, costs| {
        let nodes = format!("NodeName=n[1-{size}] CPUs=8 RealMemory=8000\nPartitionName=main Nodes=ALL Default=YES");
        let world = &mut unchecked(&format!("Prolog=/bin/true\n{nodes}"));
        let mut id = 0;
        costs.each("a job", size, world, |world| id = world.submit(1000, &format!("nodes={size} exclusive=1")));
        costs.each("a step", size, world, |world| {
            let request = StepRequest { job: id, request_id: 1, ..StepRequest::default() };
            let client = world.send_request("first", Request::CreateStep(Box::new(request)));
            world.await_reply(client).unwrap();
        });
        costs.each("their end", size, world, |world| world.act(id, JobAction::Cancel).unwrap());
        for (label, change) in
            [("weights", "Weight=5"), ("drains", "State=DRAIN Reason=x"), ("resumes", "State=RESUME")]
        {
            let settings = format!("NodeName=n[1-{size}] {change}");
            costs.each(label, size, world, |world| administer(world, Update, Node, &settings));
        }
        let settings = format!("NodeName=d[1-{size}] State=FUTURE");
        costs.each("new nodes", size, world, |world| administer(world, Create, Node, &settings));
    });
}

#[test]
fn a_step_costs_the_same_however_many_others_run_and_wait() {
    compare(30, |size, costs| {
        let nodes = format!("NodeName=n[1-{size}] CPUs=1 RealMemory=8000\nPartitionName=main Nodes=ALL Default=YES");
        let world = &mut unchecked(&nodes);
        let id = world.submit(1000, &format!("nodes={size}"));
        let ask = |world: &mut World, node: Option<u32>| {
            let nodelist = node.map(|node| format!("n{node}"));
            let own = Resources { min_nodes: Some(1), ntasks: Some(1), nodelist, ..Resources::default() };
            let request = StepRequest { job: id, request_id: world.new_id(), own, ..StepRequest::default() };
            world.send_request("first", Request::CreateStep(Box::new(request)))
        };
        costs.each("steps that start", size, world, |world| {
            for _ in 0..size {
                ask(world, None);
            }
        });
        let waiting: Vec<_> = (1..=size).map(|node| ask(world, Some(node))).collect();
        costs.longest("the end of a step", world, |world| {
            let targets = vec![Target { job: id, step: Some(StepId::Number(4)), ..Target::default() }];
            let action = JobAction::Cancel;
            world.send_request("root", Request::Jobs { targets, filter: JobFilter::default(), action });
        });
        let is_granted = |client: &_| world.responses[client].iter().any(|it| matches!(it, Response::Control(_)));
        assert_eq!(
            waiting.iter().map(is_granted).collect::<Vec<_>>(),
            (1..=size).map(|node| node == 5).collect::<Vec<_>>()
        );
    });
}
