//! Changes to the configuration, the nodes and the accounts. Each must leave what a restart would.

use std::sync::Arc;

use conf::Config;
use proto::JobState::{Pending, Running, Timeout};
use proto::accounting::{self, Change, Edit};
use proto::control::{Entity, Reply, Request, Verb};
use proto::{Refusal, Response};
use trestle_core::{ClientId, Input, Snapshot};

use crate::disk::Disk;
use crate::node::Node;
use crate::users::{caller, job, words};
use crate::world::World;

const LONG: u32 = 1_000_000;
const SITE: &str = "SelectType=select/cons_tres\nSelectTypeParameters=CR_Core_Memory\nDefMemPerCPU=100\nGresTypes=gpu
    SlurmdTimeout=0\nMinJobAge=0\nLicenses=solver:2\nAccountingStorageType=accounting_storage/slurmdbd
    PriorityType=priority/multifactor\nPriorityWeightJobSize=1000\nPriorityWeightPartition=100
    NodeName=n[1-3] CPUs=4 RealMemory=8000 Features=old\nNodeName=n4 CPUs=4 RealMemory=8000
    NodeSet=chosen Feature=old
    PartitionName=main Nodes=ALL Default=YES\nPartitionName=few Nodes=chosen MaxTime=600\n";
/// Enough nodes for several slices, and for ids to stay as they are. None has a daemon.
const CLOUD: &str = "ResumeProgram=/on\nSuspendProgram=/off\nSuspendTime=100000\nResumeTimeout=60000
    NodeName=z[1-400] CPUs=1 RealMemory=1000 State=CLOUD\nPartitionName=cloud Nodes=z[1-400]\n";

fn world(text: &str) -> World {
    World::new(Config::from_text(text).unwrap(), 0, Disk::default())
}

impl World {
    fn send_configuration(&mut self, text: &str) -> (ClientId, Arc<Config>) {
        let (client, config) = (self.new_id(), Arc::new(Config::from_text(text).unwrap()));
        self.send(Input::Reconfigure { client: Some(client), config: config.clone() });
        (client, config)
    }

    fn reconfigure(&mut self, text: &str) -> Result<Reply, Refusal> {
        let (client, config) = self.send_configuration(text);
        let reply = self.await_reply(client)?;
        for node in config.nodes.iter().filter(|node| node.state != conf::NodeState::Cloud) {
            if self.nodes.iter().all(|known| known.name != node.name) {
                self.start_node(Node::new(node));
            }
        }
        self.config = config;
        self.run_for(3);
        Ok(reply)
    }

    fn send_for_nodes(&mut self, verb: Verb, settings: &str) -> ClientId {
        self.send_request("root", Request::Admin { verb, entity: Entity::Node, settings: words(settings) })
    }

    /// Gives the values that `figure` goes through in the commits up to the answer.
    fn figures_until_answer(&mut self, client: ClientId, figure: impl Fn(&Snapshot) -> usize) -> Vec<usize> {
        let mut seen = vec![figure(&self.snapshot)];
        while !self.responses.contains_key(&client) {
            assert!(self.step(self.now + 1000));
            seen.push(figure(&self.snapshot));
        }
        seen.dedup();
        seen
    }

    fn check_against_a_restart(&mut self, what: &str) {
        self.core().audit().unwrap_or_else(|difference| panic!("{what}: {difference}"));
        let before = state(&self.snapshot);
        self.restart();
        self.run_for(12);
        let after = state(&self.snapshot);
        assert_eq!(before.len(), after.len(), "{what}");
        for (before, after) in before.iter().zip(&after) {
            assert_eq!(before, after, "{what}");
        }
    }
}

/// All that follows from the configuration, with no node's id in it.
fn state(snapshot: &Snapshot) -> Vec<String> {
    let Snapshot { nodes, policy, cluster, .. } = snapshot;
    let mut lines = vec![format!("{:?} {:?}", policy.ledger.capacity(), snapshot.licenses)];
    for node in nodes.iter() {
        let known = cluster.node(node.id).unwrap();
        let marks = (node.service, node.drain, node.power, &node.jobs);
        lines.push(format!("{:?} {marks:?} {:?} {:?} {:?}", node.config, known.spec(), known.status(), known.used()));
    }
    for partition in policy.partitions.iter() {
        let mut names: Vec<_> = partition.nodes.iter().map(|id| &nodes.get(id).unwrap().name).collect();
        names.sort();
        lines.push(format!("{:?} {names:?}", partition.config));
    }
    for job in snapshot.jobs.iter() {
        let reason = snapshot.reason(job);
        // A job whose partition or node is gone goes on showing what its request last came to.
        let is_resolved = reason != trestle_core::Reason::PartitionConfig;
        let waiting = job.is_pending().then(|| (reason, is_resolved.then(|| (policy.priority(job), &job.requested))));
        lines.push(format!("{} {:?} {:?} {:?} {waiting:?}", job.id, job.state(), job.standing, job.time_limit));
    }
    lines
}

#[test]
fn a_reconfiguration_leaves_what_a_restart_would() {
    let changes = [
        ("", ""),
        ("MaxTime=600", "MaxTime=5 PriorityJobFactor=7"),
        ("MaxTime=600", "MaxTime=600 State=DOWN"),
        ("MaxTime=600", "MaxTime=600 QOS=small\nAccountingStorageEnforce=limits"),
        ("PartitionName=few Nodes=chosen MaxTime=600", ""),
        ("NodeSet=chosen Feature=old", "NodeSet=chosen Nodes=n4"),
        ("solver:2", "solver:3,other"),
        ("solver:2", "other"),
        ("DefMemPerCPU=100", "DefMemPerCPU=3000"),
        ("AccountingStorageType=accounting_storage/slurmdbd", ""),
        ("n4 CPUs=4 RealMemory=8000", "n4 CPUs=2 RealMemory=4000 Weight=9 Features=old"),
        ("n4 CPUs=4", "n4 State=DRAIN Reason=fan CPUs=4"),
        ("NodeName=n4 CPUs=4 RealMemory=8000", ""),
        ("NodeName=n4", "NodeName=a1,n[4-5]"),
        ("NodeName=n4", "NodeName=a1"),
    ];
    for (index, (old, new)) in changes.into_iter().enumerate() {
        // Among many nodes, one that is added keeps an id that is out of order.
        let site = if index + 3 < changes.len() { SITE.to_owned() } else { format!("{SITE}{CLOUD}") };
        let mut world = world(&site);
        world.add(accounting::Entity::Qos, "Name=small MaxJobsPerUser=1");
        for options in [
            "partition=few nodes=3 cpus=3 time=60 licenses=solver:2",
            "partition=few cpus=2 time=60",
            "partition=few,main nodes=3 cpus=4 time=60",
            "nodelist=n4 licenses=solver time=60",
        ] {
            world.submit(LONG, options);
        }
        world.administer(Verb::Update, Entity::Node, "NodeName=n[1-2] Weight=7 Features=old,new").unwrap();
        world.administer(Verb::Update, Entity::Partition, "PartitionName=main MaxTime=100").unwrap();
        world.is_checked = false;
        world.reconfigure(&site.replacen(old, new, 1)).unwrap();
        assert_eq!(world.snapshot.nodes.named("n1").unwrap().config.weight, 1);
        world.check_against_a_restart(new);
    }
}

#[test]
fn started_jobs_follow_new_times() {
    let mut world = world(&format!("{SITE}OverTimeLimit=100"));
    let late = world.submit(LONG, "time=1");
    world.run_for(120);
    assert_eq!(world.state(late), Running);
    world.reconfigure(SITE).unwrap();
    world.run_for(60);
    assert_eq!(world.state(late), Timeout);
    world.reconfigure(&SITE.replace("MinJobAge=0", "MinJobAge=10")).unwrap();
    assert!(world.snapshot.jobs.get(late).is_none());
}

#[test]
fn a_node_that_leaves_and_comes_back_has_its_place_and_its_jobs_again() {
    let site = format!("{SITE}{CLOUD}");
    let mut world = world(&site);
    let first = world.submit(LONG, "nodelist=n4 licenses=solver:2");
    let without = site.replace("NodeName=n4 CPUs=4 RealMemory=8000", "");
    assert!(world.reconfigure(&without).is_err());
    let second = world.submit(LONG, "nodelist=n4 licenses=solver");
    world.act(second, proto::control::JobAction::Hold { as_user: false }).unwrap();
    world.act(first, proto::control::JobAction::Cancel).unwrap();
    let id = world.snapshot.nodes.id_of("n4");
    world.reconfigure(&without).unwrap();
    world.act(second, proto::control::JobAction::Release).unwrap();
    assert_eq!((world.state(second), world.snapshot.nodes.id_of("n4")), (Pending, None));
    world.reconfigure(&site).unwrap();
    assert_eq!((world.nodelist(second), world.snapshot.nodes.id_of("n4")), ("n4", id));
    world.check_against_a_restart("n4 is back");
}

#[test]
fn changes_to_many_nodes_go_in_slices() {
    let site = format!("{SITE}{CLOUD}");
    let mut world = world(&site);
    let heavy = |snapshot: &Snapshot| snapshot.nodes.iter().filter(|node| node.config.weight == 5).count();
    let count = |snapshot: &Snapshot| snapshot.nodes.len();
    let check = |seen: Vec<usize>, last: usize| {
        assert!(seen.windows(2).all(|pair| pair[0].abs_diff(pair[1]) <= 128), "{seen:?}");
        assert_eq!(seen.last(), Some(&last));
    };
    let client = world.send_for_nodes(Verb::Update, "NodeName=z[1-400] Weight=5");
    check(world.figures_until_answer(client, heavy), 400);
    let client = world.send_for_nodes(Verb::Create, "NodeName=d[1-300] NodeAddr=h[1-300] CPUs=2 State=CLOUD");
    check(world.figures_until_answer(client, count), 704);
    let (client, _) = world.send_configuration(&site);
    check(world.figures_until_answer(client, heavy), 0);
    let client = world.send_for_nodes(Verb::Delete, "NodeName=d[1-290]");
    check(world.figures_until_answer(client, count), 414);
    world.run_for(1);
    assert_eq!(world.snapshot.nodes.named("d300").unwrap().config.address, "h300");
    world.check_against_a_restart("many nodes");
}

#[test]
fn a_refusal_of_the_last_node_changes_none() {
    let mut world = world(&format!("{SITE}{CLOUD}"));
    world.submit(LONG, "nodelist=n1");
    assert!(world.administer(Verb::Update, Entity::Node, "NodeName=z[1-400],z[1-400],n1 State=FUTURE").is_err());
    let id = world.submit(LONG, "partition=cloud nodes=400");
    assert_eq!(world.nodelist(id), "z[1-400]");
}

#[test]
fn a_job_does_not_move_on_to_nodes_that_a_later_slice_sets_down() {
    let mut world = world(&format!("{SITE}{CLOUD}SchedulerParameters=requeue_delay=0"));
    let id = world.submit(LONG, "partition=cloud requeue=1");
    world.administer(Verb::Update, Entity::Node, "NodeName=z[1-400] State=DOWN Reason=power").unwrap();
    assert_eq!((world.state(id), world.job(id).attempt), (Pending, 1));
}

#[test]
fn a_partition_that_opens_starts_no_job_on_a_node_that_the_same_file_sets_down() {
    let site = format!("{SITE}{CLOUD}PartitionName=late Nodes=z400");
    let mut world = world(&format!("{site} State=DOWN"));
    let id = world.submit(LONG, "partition=late");
    let heavier = site.replace("State=CLOUD", "Weight=5 State=CLOUD");
    world.reconfigure(&format!("{heavier}\nDownNodes=z400 State=DOWN Reason=fan")).unwrap();
    assert_eq!((world.state(id), world.job(id).attempt), (Pending, 0));
}

#[test]
fn a_job_that_starts_on_a_node_about_to_go_keeps_all_the_nodes() {
    let mut world = world(&format!("{SITE}{CLOUD}"));
    world.administer(Verb::Create, Entity::Node, "NodeName=d[1-600] CPUs=1 RealMemory=1000 State=CLOUD").unwrap();
    // Both come before the output is taken, and so between two slices.
    let (delete, submit, now) = (world.new_id(), world.new_id(), world.now);
    let request = Request::Admin { verb: Verb::Delete, entity: Entity::Node, settings: words("NodeName=d[1-600]") };
    world.core().handle(now, Input::Request { client: delete, caller: caller("root"), request });
    let payload = Some(Arc::new(trestle_core::Payload::new(proto::Batch::default())));
    let submission = Box::new(job(LONG, "nodelist=d600"));
    world.core().handle(now, Input::Submit { client: submit, caller: caller("first"), submission, payload });
    assert!(world.await_reply(delete).is_err());
    world.run_for(1);
    assert_eq!(world.snapshot.nodes.len(), 1004);
    let next = world.submit(LONG, "nodelist=d1");
    assert_eq!(world.nodelist(next), "d1");
}

#[test]
fn a_draft_of_the_accounts_counts_only_while_it_holds() {
    let mut world = world(&format!("{SITE}AccountingStorageEnforce=associations,limits"));
    let draft = |world: &mut World, verb, entity, conditions: &str, settings: &str| {
        let edit = Edit { verb, entity, conditions: words(conditions), settings: words(settings), origin: None };
        let change = Box::new(Change { edits: vec![edit], dry_run: false });
        let (client, caller, now) = (world.new_id(), caller("root"), world.now);
        let drafted = Box::new(world.core().draft(&caller, now).work_out(&change));
        (client, Input::Drafted { client, caller, change, drafted })
    };
    let is_adopted = |world: &mut World, (client, input): (ClientId, Input)| {
        world.send(input);
        let response = world.await_response(client);
        world.run_for(1);
        matches!(response, Response::Accounting(_))
    };
    use accounting::Entity::{Account, User};
    use accounting::Verb::{Add, Delete, Modify};

    let one = draft(&mut world, Add, Account, "", "Name=one");
    let two = draft(&mut world, Add, Account, "", "Name=two");
    assert!(is_adopted(&mut world, one) && is_adopted(&mut world, two));
    let user = draft(&mut world, Add, User, "", "Name=first Account=one,two MaxJobs=1");
    assert!(is_adopted(&mut world, user));

    let deletion = draft(&mut world, Delete, Account, "Name=two", "");
    world.submit(LONG, "account=two");
    assert!(!is_adopted(&mut world, deletion), "the account has got a job since");

    let second = world.submit(LONG, "account=two");
    assert_eq!(world.state(second), Pending);
    let raise = draft(&mut world, Modify, User, "Name=first", "MaxJobs=2");
    assert!(is_adopted(&mut world, raise));
    assert_eq!(world.state(second), Running);
    world.check_against_a_restart("drafts");
}
