//! Jobs that heal: auto-resume, expedited requeues, spares and resizing.

use conf::Config;
use proto::control::{Entity, JobAction, Verb};
use proto::device::Health;
use proto::node::FromNode;
use proto::restart::RestartCause;
use proto::{JobId, JobState};

use crate::disk::Disk;
use crate::users::{job, words};
use crate::world::World;

const LONG: u32 = 100_000;
const WHOLE: &str = "gres=gpu:2";

fn config(nodes: u32, more: &str) -> Config {
    Config::from_text(&format!(
        "SelectType=select/cons_tres\nSelectTypeParameters=CR_Core_Memory\nDefMemPerCPU=100\nGresTypes=gpu\nMinJobAge=0
         PreemptType=preempt/partition_prio\nPreemptMode=REQUEUE\nReturnToService=2\n{more}
         NodeName=g[1-{nodes}] CPUs=4 RealMemory=8000 Gres=gpu:2
         PartitionName=main Nodes=ALL PriorityTier=2 PreemptMode=OFF Default=YES\nPartitionName=scavenge Nodes=ALL"
    ))
    .unwrap()
}

fn world(nodes: u32, more: &str) -> World {
    World::new(config(nodes, more), 0, Disk::default())
}

/// A job whose script runs an auto-resuming step.
fn train(world: &mut World, options: &str) -> JobId {
    let id = world.submit(LONG, options);
    world.auto_resume(id, None);
    world.run_for(3);
    id
}

fn set_state(world: &mut World, node: &str, state: &str) {
    world.administer(Verb::Update, Entity::Node, &format!("NodeName={node} State={state} Reason=fault")).unwrap();
}

fn fail_gpu(world: &mut World, index: usize, device: usize) {
    let node = &mut world.nodes[index];
    node.report.devices[device].health = Health::Failed;
    node.outbox.push(FromNode::Report(Box::new(node.report.clone())));
    world.flush(index);
    world.run_for(1);
}

fn cut_off(world: &mut World, index: usize) {
    world.nodes[index].cut_off_until = i64::MAX;
    world.cut(index, false);
}

/// The nodes where tasks of an auto-resuming step are at work.
fn training(world: &World) -> String {
    let trains = |node: &&crate::node::Node| {
        node.active_steps(world.now).any(|key| node.running[&key].auto_resumes && node.running[&key].exit.signal == 0)
    };
    conf::hostlist::compress(world.nodes.iter().filter(trains).map(|node| &node.name))
}

/// Its attempt, its restart count and its nodes.
fn standing(world: &World, id: JobId) -> (u32, u32, &str) {
    (world.job(id).attempt, world.job(id).restart_count(), world.nodelist(id))
}

#[test]
fn a_replacement_takes_the_lost_nodes_place_and_the_script_keeps_rank_0() {
    let mut world = world(4, "Prolog=/prolog\nPrologFlags=Contain");
    let first = world.submit(LONG, WHOLE);
    let id = train(&mut world, &format!("nodes=3 {WHOLE}"));
    world.act(first, JobAction::Cancel).unwrap();
    set_state(&mut world, "g3", "DOWN");
    assert_eq!(standing(&world, id), (0, 1, "g[2,1,4]"));
    let step = world.snapshot.steps.iter().find(|step| step.auto_resume).unwrap();
    assert_eq!(step.nodelist, "g[2,1,4]");
    assert!(world.nodes[0].running.keys().any(|key| key.job.job == id && key.step == proto::StepId::Extern));
    assert_eq!(world.job(id).recovery().restarts[0].to_string(), "node g3 went down (fault)");
}

#[test]
fn a_failed_gpu_is_swapped_for_another_of_its_node() {
    let mut world = world(2, "");
    let id = train(&mut world, "gres=gpu:1");
    fail_gpu(&mut world, 0, 0);
    assert_eq!(standing(&world, id), (0, 1, "g1"));
    assert_eq!(world.job(id).run().unwrap().placement.allocation.nodes[0].devices[0].device, 1);
    // With none left there, its script must move too.
    fail_gpu(&mut world, 0, 1);
    assert_eq!(standing(&world, id), (1, 2, "g2"));
    assert_eq!(training(&world), "g2");
}

#[test]
fn a_silent_node_freezes_and_is_replaced_within_30_seconds() {
    let mut world = world(8, "");
    let id = train(&mut world, &format!("nodes=3 {WHOLE}"));
    let bystander = world.submit(LONG, WHOLE);
    cut_off(&mut world, 1);
    cut_off(&mut world, 3);
    world.run_for(14);
    assert_eq!(standing(&world, id), (0, 0, "g[1-3]"));
    world.run_for(11);
    assert_eq!((standing(&world, id), &*training(&world)), ((0, 1, "g[1,5,3]"), "g[1,3,5]"));
    let restart = &world.job(id).recovery().restarts[0];
    assert!(restart.cause == RestartCause::NodeSilent && (20..25).contains(&restart.lost_seconds), "{restart:?}");
    assert_eq!(world.state(bystander), JobState::Running, "other jobs' nodes keep SlurmdTimeout");
}

#[test]
fn a_replacement_that_is_silent_already_is_replaced_in_turn() {
    for (more, options) in [("", ""), ("Prolog=/prolog", ""), ("", "expedite=1")] {
        let mut world = world(8, more);
        let id = world.submit(LONG, &format!("nodes=2 {WHOLE} {options}"));
        if options.is_empty() {
            world.auto_resume(id, None);
        }
        world.run_for(3);
        cut_off(&mut world, 2);
        set_state(&mut world, "g2", "DOWN");
        assert_eq!((world.nodelist(id), &*world.reason(id)), ("g[1,3]", "WaitingForReplacement"));
        world.run_for(25);
        assert_eq!((world.nodelist(id), &*world.reason(id)), ("g[1,4]", "None"), "{more} {options}");
        assert_eq!(world.job(id).restart_count(), 1);
    }
}

#[test]
fn a_node_that_is_set_down_while_silent_is_waited_out() {
    let mut world = world(4, "");
    let id = train(&mut world, &format!("nodes=2 {WHOLE}"));
    cut_off(&mut world, 1);
    set_state(&mut world, "g2", "DOWN");
    world.run_for(10);
    assert_eq!((&*world.reason(id), &*training(&world)), ("WaitingForReplacement", "g2"));
    world.run_for(15);
    assert_eq!(training(&world), "g[1,3]");
}

#[test]
fn an_outage_of_the_controller_freezes_no_short_lease() {
    let mut world = world(20, "");
    let id = train(&mut world, &format!("nodes=2 {WHOLE}"));
    world.submit(LONG, &format!("nodes=18 {WHOLE}"));
    for seconds in [9, 15, 25, 400] {
        world.isolate(seconds * 1000);
        world.run_for(seconds + 30);
        world.paused_until = world.now + seconds * 1000;
        world.run_for(seconds + 30);
        world.crash(false);
        world.run_for(seconds);
        world.restart();
        world.run_for(30);
    }
    assert!(world.nodes.iter().all(|node| !node.has_frozen_tasks));
    assert_eq!(standing(&world, id), (0, 0, "g[1-2]"));
}

#[test]
fn a_replacement_comes_before_waiting_jobs_even_across_a_restart() {
    let mut world = World::new(config(3, ""), 0, Disk::real());
    let id = train(&mut world, &format!("nodes=2 {WHOLE}"));
    let halves = [world.submit(LONG, "gres=gpu:1"), world.submit(LONG, "gres=gpu:1")];
    let rival = world.submit(10, "gres=gpu:1 time=1");
    set_state(&mut world, "g2", "DOWN");
    assert!(world.why(id).contains("waits for a replacement for g2"));
    world.restart();
    world.run_for(5);
    set_state(&mut world, "g2", "DRAIN");
    world.act(halves[0], JobAction::Cancel).unwrap();
    assert_eq!((world.state(rival), &*world.reason(id)), (JobState::Pending, "WaitingForReplacement"));
    world.act(halves[1], JobAction::Cancel).unwrap();
    assert_eq!((standing(&world, id), &*training(&world)), ((0, 1, "g[1,3]"), "g[1,3]"));
}

#[test]
fn without_a_replacement_the_job_is_requeued_and_keeps_off_the_node() {
    let mut world = world(3, "SlurmdTimeout=0");
    let id = train(&mut world, &format!("nodes=2 {WHOLE}"));
    let filler = world.submit(LONG, WHOLE);
    set_state(&mut world, "g2", "DOWN");
    set_state(&mut world, "g2", "RESUME");
    world.run_for(1700);
    assert_eq!((world.state(id), &*training(&world)), (JobState::Running, ""));
    world.run_for(110);
    assert_eq!((world.state(id), world.job(id).spec.ask.exclude().as_deref()), (JobState::Pending, Some("g2")));
    world.act(filler, JobAction::Cancel).unwrap();
    assert_eq!(standing(&world, id), (1, 1, "g[1,3]"));
    assert!(world.job(id).recovery().restarts[0].lost_seconds > 1800);
}

#[test]
fn an_expedited_job_keeps_its_nodes_and_its_end_time() {
    let mut world = world(4, "SchedulerParameters=requeue_delay=120\nMaxBatchRequeue=0");
    let id = world.submit(LONG, &format!("nodes=3 {WHOLE} expedite=1 time=60"));
    let rival = world.submit(LONG, &format!("nodes=2 {WHOLE}"));
    world.run_for(600);
    set_state(&mut world, "g1", "DOWN");
    assert_eq!((standing(&world, id), world.job(id).time_limit), ((1, 1, "g[2-4]"), Some(50)));
    assert_eq!((world.state(id), world.state(rival)), (JobState::Running, JobState::Pending));
}

#[test]
fn a_script_that_fails_is_expedited_only_if_a_fault_is_found() {
    let mut world = world(3, "Epilog=/epilog");
    let own = world.submit(5, &format!("nodes=2 {WHOLE} expedite=1 status=1"));
    world.run_for(10);
    assert_eq!((world.state(own), world.job(own).attempt), (JobState::Failed, 0));
    let hit = world.submit(5, &format!("nodes=2 {WHOLE} expedite=1 status=1"));
    cut_off(&mut world, 1);
    world.run_for(24);
    assert_eq!(standing(&world, hit), (1, 1, "g[1,3]"));
}

#[test]
fn a_drain_just_before_a_script_fails_counts_as_the_cause() {
    for more in ["", "Epilog=/epilog"] {
        let mut world = world(3, more);
        let id = world.submit(10, &format!("nodes=2 {WHOLE} expedite=1 status=1"));
        set_state(&mut world, "g2", "DRAIN");
        world.run_for(12);
        assert_eq!(standing(&world, id), (1, 1, "g[1,3]"), "{more}");
    }
}

#[test]
fn restarts_end_at_their_limit() {
    let mut world = world(4, "");
    let id = world.submit(LONG, &format!("{WHOLE} expedite=1 max-restarts=1"));
    set_state(&mut world, "g1", "DOWN");
    assert_eq!(standing(&world, id), (1, 1, "g2"));
    set_state(&mut world, "g2", "DOWN");
    assert_eq!(world.state(id), JobState::NodeFail);
}

#[test]
fn a_spare_is_lent_taken_back_and_made_up() {
    let mut world = world(5, "");
    let other = world.submit(LONG, WHOLE);
    assert!(world.try_submit("first", &job(1, "nodes=5 spares=1")).is_err());
    let id = train(&mut world, &format!("nodes=3 {WHOLE} spares=1"));
    let equals = [world.submit(LONG, WHOLE), world.submit(LONG, &format!("{WHOLE} time=1"))];
    let borrower = world.submit(LONG, &format!("{WHOLE} partition=scavenge"));
    assert_eq!((world.nodelist(id), world.nodelist(borrower)), ("g[2-4]", "g5"));
    set_state(&mut world, "g3", "DOWN");
    assert_eq!((standing(&world, id), world.state(borrower)), ((0, 1, "g[2,5,4]"), JobState::Pending));
    world.act(other, JobAction::Cancel).unwrap();
    assert_eq!((world.nodelist(borrower), equals.map(|id| world.state(id))), ("g1", [JobState::Pending; 2]));
    world.act(id, JobAction::Cancel).unwrap();
    assert_eq!(equals.map(|id| world.state(id)), [JobState::Running; 2]);
}

#[test]
fn a_job_with_a_range_of_nodes_goes_on_with_fewer() {
    let mut world = world(3, "");
    let id = train(&mut world, &format!("nodes=2 max-nodes=3 {WHOLE}"));
    set_state(&mut world, "g2", "DOWN");
    assert_eq!((standing(&world, id), &*training(&world)), ((0, 1, "g[1,3]"), "g[1,3]"));
    set_state(&mut world, "g3", "DOWN");
    assert_eq!(world.reason(id), "WaitingForReplacement");
}

#[test]
fn scontrol_shrinks_a_job_and_never_grows_it() {
    let mut world = world(4, "");
    let id = train(&mut world, &format!("nodes=4 {WHOLE}"));
    let next = world.submit(LONG, WHOLE);
    for refused in ["NumNodes=5", "NumNodes=0", "NodeList=g[2-3]", "NumNodes=2 Partition=scavenge"] {
        assert!(world.act(id, JobAction::Update(words(refused))).is_err(), "{refused}");
    }
    world.act(id, JobAction::Update(words("NodeList=g[1,3-4]"))).unwrap();
    assert_eq!((&*training(&world), world.nodelist(next)), ("g[1,3-4]", "g2"));
    world.act(id, JobAction::Update(words("NumNodes=2"))).unwrap();
    assert_eq!(standing(&world, id), (0, 2, "g[1,3]"));
}

#[test]
fn a_replacement_respects_the_topology() {
    for (plugin, topology, expected) in [
        ("tree", "SwitchName=a Nodes=g[1-3]\nSwitchName=b Nodes=g[4-6]\nSwitchName=top Switches=a,b", "g[1,4]"),
        ("block", "BlockName=a Nodes=g[1-3]\nBlockName=b Nodes=g[4-6]\nBlockSizes=3", ""),
    ] {
        let text = format!(
            "TopologyPlugin=topology/{plugin}\nGresTypes=gpu\nDefMemPerCPU=100
             NodeName=g[1-2] CPUs=4 RealMemory=8000 Gres=gpu:2\nNodeName=g3 CPUs=4 RealMemory=8000 Gres=gpu:2 Weight=9
             NodeName=g[4-6] CPUs=4 RealMemory=8000 Gres=gpu:2 Weight=5\nPartitionName=main Nodes=ALL Default=YES"
        );
        let config = Config::from_texts(&[("slurm.conf", &text), ("topology.conf", topology)]).unwrap();
        let mut world = World::new(config, 0, Disk::default());
        train(&mut world, &format!("nodes=2 {WHOLE}"));
        set_state(&mut world, "g2", "DOWN");
        assert_eq!(training(&world), "g[1,3]", "the nearest, under {plugin}");
        set_state(&mut world, "g3", "DOWN");
        assert_eq!(training(&world), expected, "{plugin}");
    }
}
