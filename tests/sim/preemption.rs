//! Several urgent jobs at once, and who gets the room.

use JobState::{Pending, Running, Suspended};
use proto::accounting::Entity::{Account, Qos, User};
use proto::control::{Entity, JobAction, Verb};
use proto::{JobId, JobState, WarningSignal};

use crate::users::{cluster, job};
use crate::world::World;

const LONG: u32 = 1_000_000;
const NODES: &str = "NodeName=n[1-2] CPUs=4 RealMemory=8000 Gres=gpu:4\nLicenses=solver:2";
const ACCOUNTING: &str = "AccountingStorageType=accounting_storage/slurmdbd\nAccountingStorageEnforce=limits,qos";
const SMALL: &str = "gres=gpu:1 mem=2000";

fn tiers(more: &str) -> World {
    cluster(&format!(
        "{NODES}\n{more}\nPreemptType=preempt/partition_prio\nPreemptMode=CANCEL
         PartitionName=low Nodes=ALL GraceTime=100
         PartitionName=high Nodes=ALL PriorityTier=2 Default=YES"
    ))
}

fn fill(world: &mut World) -> Vec<JobId> {
    (0..8).map(|_| world.submit(LONG, &format!("partition=low {SMALL}"))).collect()
}

fn warned(world: &World, ids: &[JobId]) -> usize {
    ids.iter().filter(|&&id| world.job(id).notice().is_some()).count()
}

fn running_in(world: &World, partition: &str) -> usize {
    world.snapshot.jobs.iter().filter(|job| job.state() == Running && job.partition() == partition).count()
}

#[test]
fn victims_serve_their_grace_together() {
    let shapes: [(&[&str], usize, usize); 6] = [
        (&[SMALL; 5], 5, 5),
        (&["gres=gpu:1", "gres=gpu:2", "gres=gpu:1 time=5", "nodelist=n1 cpus=1"], 4, 5),
        (&["mem=2000 array=1-6"], 6, 6),
        (&["array=1-100"], 8, 8),
        (&["array=1-6%3"], 3, 3),
        (&["licenses=solver array=1-6"], 2, 2),
    ];
    for (urgent, started, victims) in shapes {
        let mut world = tiers("");
        let low = fill(&mut world);
        for options in urgent {
            world.submit(LONG, options);
        }
        assert_eq!(warned(&world, &low), victims, "{urgent:?}");
        world.restart();
        world.run_for(110);
        assert_eq!((running_in(&world, "high"), warned(&world, &low)), (started, victims), "{urgent:?}");
    }
}

#[test]
fn one_victim_makes_room_for_several() {
    let mut world = tiers("");
    let low = [(); 2].map(|()| world.submit(LONG, "partition=low cpus=4 gres=gpu:4 mem=8000"));
    let first = world.submit(LONG, SMALL);
    world.submit(LONG, &format!("{SMALL} array=1-3"));
    assert_eq!(warned(&world, &low), 1);
    assert!(world.why(first).contains(&format!("when these jobs have left: {}", low[1])));
    world.run_for(101);
    assert_eq!((running_in(&world, "high"), running_in(&world, "low")), (4, 1));
}

#[test]
fn all_components_of_a_victim_count_as_leaving() {
    let mut world = tiers("");
    let het = world.submit(LONG, "partition=low cpus=4 : partition=low cpus=2");
    let spared = world.submit(LONG, "partition=low cpus=2");
    let urgent = ["cpus=4", "cpus=2"].map(|options| world.submit(LONG, options));
    assert_eq!((warned(&world, &[het, het + 1]), warned(&world, &[spared])), (2, 0));
    world.run_for(101);
    assert_eq!(urgent.map(|id| world.state(id)), [Running; 2]);
}

#[test]
fn each_job_starts_when_its_own_victims_have_left() {
    let mut world = tiers("");
    let low = fill(&mut world);
    let [first, second] = [(); 2].map(|()| world.submit(LONG, &format!("nodelist=n2 {SMALL}")));
    world.act(low[6], JobAction::Cancel).unwrap();
    assert_eq!([first, second].map(|id| world.state(id)), [Pending, Running]);
    assert_eq!(warned(&world, &low), 2);
}

#[test]
fn nobody_is_preempted_for_a_job_that_a_limit_would_stop() {
    let mut world = tiers(ACCOUNTING);
    world.add(Qos, "Name=two MaxJobsPerUser=2");
    world.add(Account, "Name=team");
    world.add(User, "Name=first Account=team QOS=normal,two DefaultQOS=normal");
    let low = fill(&mut world);
    world.submit(LONG, "qos=two array=1-5");
    assert_eq!(warned(&world, &low), 2);
    world.submit(LONG, "");
    assert_eq!(warned(&world, &low), 3, "the job behind them does not wait for that");
}

#[test]
fn the_room_goes_to_the_job_that_it_was_made_for() {
    let mut world = cluster(&format!(
        "{NODES}\n{ACCOUNTING}\nPreemptType=preempt/qos\nPreemptMode=CANCEL
         PartitionName=main Nodes=ALL Default=YES\nPartitionName=top Nodes=ALL PriorityTier=2"
    ));
    world.add(Qos, "Name=low GraceTime=100");
    world.add(Qos, "Name=urgent Preempt=low");
    world.add(Account, "Name=team");
    world.add(User, "Name=first Account=team QOS=normal,low,urgent DefaultQOS=normal");
    world.submit(LONG, "cpus=4");
    let low = [(); 2].map(|()| world.submit(LONG, "qos=low cpus=2"));
    let urgent = world.submit(LONG, "qos=urgent cpus=4");
    let (above, short) = (world.submit(LONG, "partition=top"), world.submit(50, "time=1"));
    world.act(low[0], JobAction::Cancel).unwrap();
    assert_eq!([above, short].map(|id| world.state(id)), [Pending; 2]);
    assert_eq!(world.snapshot.cluster.node(1).unwrap().used_cpus().len(), 2, "a room is not shown as in use");
    world.run_for(100);
    assert_eq!([urgent, above].map(|id| world.state(id)), [Running, Pending]);
}

#[test]
fn a_room_is_given_up_with_its_job_or_its_node() {
    let mut world = tiers("");
    let low = fill(&mut world);
    let cancelled = world.submit(LONG, "");
    world.act(cancelled, JobAction::Cancel).unwrap();
    let heir = world.submit(LONG, "");
    assert_eq!(warned(&world, &low), 1);
    world.administer(Verb::Update, Entity::Node, "NodeName=n2 State=DRAIN Reason=test").unwrap();
    world.run_for(101);
    assert_eq!(world.nodelist(heir), "n1");
}

#[test]
fn a_victim_is_suspended_only_when_the_others_have_left() {
    let mut world = cluster(&format!(
        "{NODES}\nPreemptType=preempt/partition_prio\nPreemptMode=SUSPEND,GANG\nPartitionName=paused Nodes=n1
         PartitionName=low Nodes=n1 GraceTime=100 PreemptMode=CANCEL\nPartitionName=high Nodes=n1 PriorityTier=2"
    ));
    let paused = world.submit(LONG, "partition=paused cpus=2");
    world.submit(LONG, "partition=low cpus=2");
    let urgent = world.submit(LONG, "partition=high cpus=4");
    assert_eq!([paused, urgent].map(|id| world.state(id)), [Running, Pending]);
    world.run_for(101);
    assert_eq!([paused, urgent].map(|id| world.state(id)), [Suspended, Running]);
}

/// Preempts a job that exits with 0 after 20 seconds, and gives its state a while later.
fn state_of_victim(signals_script: bool, is_heard: bool) -> JobState {
    let mut world = tiers("PreemptParameters=send_user_signal");
    let mut submission = job(20, "partition=low nodelist=n1 cpus=4");
    if signals_script {
        submission.options.signal = Some(WarningSignal { signal: 10, batch_only: true, ..WarningSignal::default() });
    }
    let victim = world.try_submit("first", &submission).unwrap();
    world.run_for(18);
    if !is_heard {
        world.nodes[0].hung_until = world.now + 6000;
    }
    world.submit(LONG, "nodelist=n1");
    assert_eq!(warned(&world, &[victim]), 1);
    world.run_for(20);
    world.state(victim)
}

#[test]
fn a_victim_that_exits_with_0_has_finished_unless_its_notice_reached_it() {
    assert_eq!(state_of_victim(true, true), JobState::Preempted);
    assert_eq!(state_of_victim(false, true), JobState::Completed, "it has no step to signal");
    assert_eq!(state_of_victim(true, false), JobState::Completed, "the signal came too late");
}

fn many_nodes(nodes: u32) -> World {
    let mut world = cluster(&format!(
        "NodeName=n[1-{nodes}] CPUs=2 RealMemory=8000\nPreemptType=preempt/partition_prio\nPreemptMode=CANCEL
         PartitionName=low Nodes=ALL GraceTime=100\nPartitionName=high Nodes=ALL PriorityTier=2 Default=YES"
    ));
    world.is_checked = false;
    world
}

#[test]
fn among_many_nodes_the_smallest_and_youngest_jobs_give_way() {
    let mut world = many_nodes(160);
    world.submit(LONG, "partition=low cpus=2 array=1-79");
    let youngest_small = world.submit(LONG, "partition=low cpus=2");
    let wide = world.submit(LONG, "partition=low cpus=2 nodes=80");
    world.submit(LONG, "cpus=2");
    let all: Vec<JobId> = world.snapshot.jobs.iter().map(|job| job.id).collect();
    assert_eq!([&all[..], &[youngest_small], &[wide]].map(|ids| warned(&world, ids)), [1, 1, 0]);
}

#[test]
fn many_victims_get_notice_in_slices_and_their_room_goes_to_no_other() {
    let mut world = many_nodes(70);
    world.submit(LONG, "partition=low array=1-150");
    let all: Vec<JobId> = world.snapshot.jobs.iter().map(|job| job.id).collect();
    let urgent = world.submit(LONG, "nodes=65 cpus=2");
    assert_eq!(warned(&world, &all), 130);
    world.run_for(101);
    assert_eq!((world.state(urgent), running_in(&world, "low")), (Running, 10));
}
