//! Reboots, the ladder of repairs, and nodes that keep failing. The tests play the nodes' part in an order themselves.

use conf::Config;
use proto::JobState;
use proto::control::{Entity, Request, Verb};
use proto::device::{CardOrder, Health, Remedy};
use proto::node::{FromNode, ToNode};
use trestle_core::{PowerProgram, Rung};

use crate::disk::Disk;
use crate::users::job;
use crate::world::World;

const NODES: &str =
    "SelectType=select/cons_tres\nSelectTypeParameters=CR_Core_Memory\nDefMemPerCPU=100\nGresTypes=gpu\nMinJobAge=0
    SlurmdTimeout=40\nRebootProgram=/reboot\nResumeTimeout=300\nSchedulerParameters=requeue_delay=0
    NodeName=n[1-3] CPUs=4 RealMemory=8000 Gres=gpu:2\nPartitionName=main Nodes=ALL Default=YES";
const DAY: i64 = 86_400;

fn cluster(more: &str, repair: &str) -> World {
    let files = [("slurm.conf", &*format!("{NODES}\n{more}")), ("trestle.toml", &format!("[repair]\n{repair}"))];
    World::new(Config::from_texts(&files).unwrap(), 0, Disk::default())
}

impl World {
    fn scontrol(&mut self, settings: &str) {
        self.administer(Verb::Update, Entity::Node, settings).unwrap();
    }

    /// `up`, `down` or `drain`, and the reason.
    fn standing(&self, index: usize) -> String {
        let node = &self.snapshot.nodes.in_order()[index];
        let state = if node.is_down() {
            "down"
        } else if node.drain {
            "drain"
        } else {
            "up"
        };
        node.reason.as_ref().map_or(state.to_owned(), |reason| format!("{state}: {}", reason.text))
    }

    /// The node is away for so long, and comes back with a later boot time.
    fn boot(&mut self, index: usize, seconds: i64) {
        self.nodes[index].cut_off_until = self.now + seconds * 1000;
        self.cut(index, true);
        self.run_for(seconds - 1);
        self.nodes[index].reboot(self.now);
        self.nodes[index].orders.clear();
        self.run_for(5);
    }

    fn report(&mut self, index: usize, gpu: usize, health: Health, remedy: Remedy) {
        let node = &mut self.nodes[index];
        let device = &mut node.report.devices[gpu];
        device.detected = true;
        device.health = health;
        device.remedy = remedy;
        device.fault = if health == Health::Healthy { String::new() } else { "Xid".to_owned() };
        node.outbox.push(FromNode::Report(Box::new(node.report.clone())));
        self.flush(index);
        self.run_for(2);
    }

    fn rung(&self, index: usize) -> Option<Rung> {
        self.snapshot.nodes.in_order()[index].faulty_cards.first().map(|card| card.rung)
    }

    fn closed(&self, index: usize) -> Vec<String> {
        self.snapshot.nodes.in_order()[index].closed_devices.values().map(|closed| closed.reason.clone()).collect()
    }

    fn is_told_to_reboot(&self, index: usize) -> bool {
        matches!(self.nodes[index].orders.last(), Some(ToNode::Reboot { .. }))
    }

    /// Carries out the last order about the node's first GPU, and gives it.
    fn answer(&mut self, index: usize, failure: Option<&str>) -> CardOrder {
        let Some(ToNode::RepairCard(order)) = self.nodes[index].orders.pop() else {
            panic!("no card is to be repaired")
        };
        if failure.is_none() {
            self.report(index, 0, Health::Healthy, Remedy::Wait);
        }
        self.nodes[index]
            .outbox
            .push(FromNode::CardRepaired { order: order.clone(), failure: failure.map(Into::into) });
        self.flush(index);
        self.run_for(2);
        order
    }

    fn restart_and_wait(&mut self) {
        self.restart();
        self.run_for(5);
    }
}

#[test]
fn a_reboot_waits_for_jobs_and_outlasts_restarts() {
    let mut world = cluster("", "");
    let running = world.submit(100, "nodelist=n1");
    world.scontrol("NodeName=n1 State=REBOOT_ASAP");
    let waiting = world.submit(10, "nodelist=n1");
    world.restart_and_wait();
    assert_eq!((&*world.standing(0), world.is_told_to_reboot(0)), ("drain: Reboot ASAP", false));
    world.run_for(100);
    assert_eq!((world.state(running), world.state(waiting)), (JobState::Completed, JobState::Pending));
    assert_eq!(world.standing(0), "down: Reboot ASAP : reboot issued");

    world.restart_and_wait();
    let [first, second] = &world.nodes[0].orders[..] else { panic!("the order is not repeated") };
    assert_eq!(first, second);
    assert_eq!(world.standing(0), "down: Reboot ASAP : reboot issued", "a reconnection is no reboot");
    world.boot(0, 200);
    assert_eq!((&*world.standing(0), world.state(waiting)), ("up", JobState::Running));
}

#[test]
fn a_reboot_ends_in_the_state_that_was_asked_for() {
    let mut world = cluster("", "");
    for (words, expected) in [
        (&["State=REBOOT"][..], "up"),
        (&["State=REBOOT NextState=DOWN Reason=dimm"], "down: dimm : reboot issued : reboot complete"),
        (&["State=DRAIN Reason=fan", "State=REBOOT"], "drain: fan"),
        (&["State=DRAIN Reason=fan", "State=REBOOT NextState=RESUME"], "up"),
        (&["State=REBOOT_ASAP", "State=DRAIN Reason=check"], "drain: check"),
        (&["State=DOWN Reason=hung", "State=REBOOT"], "up"),
    ] {
        for settings in words {
            world.scontrol(&format!("NodeName=n1 {settings}"));
        }
        assert!(world.is_told_to_reboot(0), "{words:?}");
        world.boot(0, 10);
        assert_eq!(world.standing(0), expected, "{words:?}");
        world.scontrol("NodeName=n1 State=IDLE");
    }
    assert!(world.snapshot.nodes.in_order()[0].fault_times.is_empty());
}

#[test]
fn a_reboot_can_be_cancelled_until_it_is_issued_and_then_times_out() {
    let mut world = cluster("", "");
    let cancel = |world: &mut World| world.administer(Verb::Update, Entity::Node, "NodeName=ALL State=CANCEL_REBOOT");
    world.submit(100, "nodelist=n1");
    world.scontrol("NodeName=n1 State=REBOOT_ASAP Reason=kernel");
    cancel(&mut world).unwrap();
    world.run_for(200);
    assert_eq!((&*world.standing(0), world.is_told_to_reboot(0)), ("up", false));

    world.scontrol("NodeName=n1 State=REBOOT_ASAP");
    assert!(cancel(&mut world).is_err());
    world.step_clock(DAY * 1000);
    world.run_for(290);
    assert_eq!(world.standing(0), "down: Reboot ASAP : reboot issued");
    world.run_for(20);
    assert_eq!(world.standing(0), "down: Reboot ASAP : reboot issued : reboot timed out");
}

#[test]
fn the_controller_can_run_the_reboot_program_itself() {
    let mut world = cluster("SlurmctldParameters=reboot_from_controller", "");
    world.nodes[1].cut_off_until = i64::MAX;
    world.cut(1, true);
    world.scontrol("NodeName=n[1-2] State=REBOOT");
    assert_eq!(world.power_runs, [(PowerProgram::Reboot, "n[1-2]".to_owned())]);
    assert!(!world.is_told_to_reboot(0));
}

#[test]
fn a_job_that_asks_for_a_reboot_starts_once_all_its_nodes_are_back() {
    let mut world = cluster("", "");
    let mut submission = job(50, "nodelist=n[1-2] nodes=2 time=1");
    submission.options.reboot = true;
    assert!(world.try_submit("first", &submission).is_err());
    let earlier = world.submit(20, "nodelist=n2");
    let id = world.try_submit("root", &submission).unwrap();
    world.run_for(10);
    assert_eq!((world.state(id), world.is_told_to_reboot(0)), (JobState::Pending, false));
    world.run_for(20);
    world.restart_and_wait();
    assert_eq!((world.state(earlier), world.state(id)), (JobState::Completed, JobState::Configuring));
    assert!(world.is_told_to_reboot(0) && world.is_told_to_reboot(1));
    world.boot(0, 100);
    assert_eq!((world.state(id), world.is_told_to_reboot(0)), (JobState::Configuring, false));
    world.boot(1, 100);
    world.run_for(60);
    assert_eq!((world.state(id), world.job(id).attempt), (JobState::Completed, 0));
    assert_eq!([world.standing(0), world.standing(1)], ["up", "up"]);
}

#[test]
fn a_job_leaves_a_node_that_does_not_come_back_from_its_reboot() {
    let mut world = cluster("", "");
    let mut submission = job(50, "");
    submission.options.reboot = true;
    let id = world.try_submit("root", &submission).unwrap();
    world.run_for(320);
    assert_eq!((&*world.standing(0), world.nodelist(id)), ("down: reboot timed out", "n2"));
}

#[test]
fn by_default_a_faulty_card_is_only_closed() {
    let mut world = cluster("", "");
    world.report(0, 0, Health::Warning, Remedy::Reset);
    world.report(1, 0, Health::Failed, Remedy::Reboot);
    world.run_for(600);
    assert!(world.nodes.iter().all(|node| node.orders.is_empty()));
    world.report(0, 0, Health::Healthy, Remedy::Wait);
    assert_eq!((world.rung(0), world.closed(0)), (None, Vec::new()));
}

#[test]
fn a_card_climbs_the_whole_ladder_through_restarts_and_is_left_out_with_its_story() {
    let mut world = cluster("", "reset = true\nreboot = true");
    let on_card = world.submit(50, "nodelist=n1 gres=gpu:1");
    let beside = world.submit(200, "nodelist=n1 gres=gpu:1");
    world.report(0, 0, Health::Warning, Remedy::Reset);
    assert_eq!(world.rung(0), Some(Rung::Waiting));
    world.run_for(50);
    assert_eq!((world.state(on_card), world.rung(0)), (JobState::Completed, Some(Rung::Resetting)));
    world.nodes[0].orders.clear();
    world.restart_and_wait();
    assert!(world.answer(0, Some("in use")).reset);

    world.restart_and_wait();
    assert_eq!((&*world.standing(0), world.is_told_to_reboot(0)), ("drain: Repair of GPU-0: Xid", false));
    world.run_for(150);
    assert_eq!((world.state(beside), world.is_told_to_reboot(0)), (JobState::Completed, true));
    world.report(0, 0, Health::Healthy, Remedy::Wait);
    world.boot(0, 100);
    assert_eq!((&*world.standing(0), world.rung(0), world.closed(0).len()), ("up", Some(Rung::Testing), 1));
    assert!(!world.answer(0, Some("bad memory")).reset);

    world.restart_and_wait();
    assert_eq!(world.closed(0), ["left out: Xid; a reset did not help: in use; a reboot did not help: bad memory"]);
    world.send_request("root", Request::DrainDevice { node: "n1".into(), device: 0, reason: None });
    world.run_for(1);
    assert!(!world.answer(0, None).test);
    assert_eq!((world.rung(0), world.closed(0)), (None, Vec::new()));
}

#[test]
fn the_driver_can_ask_for_a_reboot_at_once_and_jobs_are_waited_for_only_so_long() {
    let mut world = cluster("", "reset = true\nreboot = true\nwait_seconds = 60\nmax_nodes = 2");
    let jobs = ["n1", "n1", "n2", "n2"].map(|node| world.submit(1000, &format!("nodelist={node} gres=gpu:1")));
    world.report(0, 0, Health::Warning, Remedy::Reboot);
    world.report(1, 0, Health::Warning, Remedy::Reset);
    world.run_for(50);
    assert_eq!(jobs.map(|id| world.job(id).attempt), [0; 4]);
    world.run_for(20);
    assert_eq!(jobs.map(|id| world.job(id).attempt), [1, 1, 1, 0]);
    assert!(world.is_told_to_reboot(0) && world.answer(1, None).reset);
}

#[test]
fn a_bad_driver_costs_no_more_nodes_than_the_cap() {
    let mut world = cluster("", "reboot = true\nmax_nodes = 1");
    for index in 0..3 {
        world.report(index, 0, Health::Failed, Remedy::Reboot);
    }
    let told = |world: &World| [0, 1, 2].map(|index| world.is_told_to_reboot(index));
    world.restart_and_wait();
    assert_eq!(told(&world), [true, false, false]);
    world.boot(0, 60);
    assert_eq!(told(&world), [false; 3], "the test is part of the repair");
    world.answer(0, None);
    assert_eq!(told(&world), [false, true, false]);

    world.nodes[1].cut_off_until = i64::MAX;
    world.cut(1, true);
    world.run_for(1000);
    assert_eq!((&*world.standing(2), world.is_told_to_reboot(2)), ("up", false), "a node that is lost keeps its turn");
    world.scontrol("NodeName=n2 State=DOWN Reason=dead");
    assert_eq!((world.rung(1), world.is_told_to_reboot(2)), (Some(Rung::LeftOut), true));
}

#[test]
fn a_card_that_keeps_needing_repairs_is_left_out() {
    let mut world = cluster("", "reset = true\nmax_repairs = 2");
    for _ in 0..2 {
        world.report(0, 0, Health::Failed, Remedy::Reset);
        world.answer(0, None);
        assert_eq!(world.rung(0), None);
    }
    world.report(0, 0, Health::Failed, Remedy::Reset);
    assert_eq!(world.closed(0), ["left out: Xid; it has been repaired 2 times in 7 days"]);
}

#[test]
fn a_person_can_keep_the_ladder_off_a_card_and_have_the_last_word() {
    let mut world = cluster("", "reset = true\nreboot = true\nresume = false");
    world.send_request("root", Request::DrainDevice { node: "n1".into(), device: 0, reason: Some("mine".into()) });
    world.run_for(1);
    world.report(0, 0, Health::Failed, Remedy::Reset);
    assert_eq!(world.rung(0), Some(Rung::Waiting));

    world.report(1, 0, Health::Failed, Remedy::Reset);
    world.answer(1, None);
    assert_eq!(world.closed(1), ["left out: Xid; a reset has repaired it, and repair.resume is off"]);

    world.submit(100, "nodelist=n3");
    world.report(2, 0, Health::Failed, Remedy::Reboot);
    world.scontrol("NodeName=n3 State=CANCEL_REBOOT");
    assert_eq!((&*world.standing(2), world.rung(2)), ("up", Some(Rung::LeftOut)));
}

#[test]
fn a_node_that_keeps_failing_comes_last_within_its_weight_until_it_is_forgiven() {
    let mut world = cluster("NodeName=spare CPUs=4 RealMemory=8000 Weight=9\nSlurmdTimeout=0", "memory_days = 1");
    let placed = |world: &mut World, options| {
        let id = world.submit(5, options);
        let nodes = world.nodelist(id).to_owned();
        world.run_for(10);
        nodes
    };
    let fail = |world: &mut World, health| {
        world.report(0, 0, health, Remedy::Wait);
        world.report(0, 0, Health::Healthy, Remedy::Wait);
    };
    fail(&mut world, Health::Failed);
    fail(&mut world, Health::Warning);
    assert_eq!(placed(&mut world, "nodes=2"), "n[1-2]");
    fail(&mut world, Health::Failed);
    world.restart_and_wait();
    assert_eq!(placed(&mut world, "nodes=2"), "n[2-3]");
    assert_eq!(placed(&mut world, "nodes=3"), "n[1-3]");
    assert_eq!(placed(&mut world, "nodes=1"), "n1");
    world.run_for(DAY);
    assert_eq!(placed(&mut world, "nodes=2"), "n[1-2]");
}

#[test]
fn silence_and_a_reboot_unasked_are_faults_of_the_node() {
    let mut world = cluster("", "");
    world.boot(0, 10);
    world.boot(1, 100);
    let faults: Vec<usize> = world.snapshot.nodes.iter().map(|node| node.fault_times.len()).collect();
    assert_eq!(faults, [1, 1, 0]);
}
