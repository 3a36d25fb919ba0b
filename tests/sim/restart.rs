//! What a restart makes of the waiting jobs.

use std::sync::Arc;

use proto::control::{Entity, JobAction, Reply, Verb};
use proto::{Batch, Caller, JobState};
use trestle_core::{Input, Payload};

use crate::users::{caller, cluster, job};

#[test]
fn a_long_queue_is_filled_while_the_controller_answers_and_no_job_starts_out_of_turn() {
    let mut world = cluster(
        "MaxJobCount=100000\nPriorityType=priority/multifactor\nPriorityWeightPartition=1000
        NodeName=n1 CPUs=1 RealMemory=8000\nPartitionName=main Nodes=n1 Default=YES
        PartitionName=urgent Nodes=n1 PriorityTier=2\nPartitionName=closed Nodes=n1 State=DOWN",
    );
    world.is_checked = false;
    let running = world.submit(1000, "");
    let oldest = world.submit(1000, "");
    for _ in 0..10_000 {
        world.send_submission("first", &job(1000, ""));
    }
    world.run_for(1);
    let held = world.submit(1000, "");
    world.act(held, JobAction::Hold { as_user: true }).unwrap();
    let closed = world.submit(1000, "partition=closed mem=200");
    let urgent = world.submit(1000, "partition=urgent");
    // The node is free as the controller comes back.
    world.send_action(running, JobAction::Cancel);
    while !world.job(running).has_ended() {
        world.step(world.now + 1000);
    }

    world.restart();
    assert_eq!([held, closed, urgent].map(|id| world.reason(id)), ["JobHeldUser", "None", "None"]);
    assert_eq!(world.job(closed).requested.to_string(), "cpu=1,mem=200M,node=1,billing=1");
    // An explanation waits for the whole queue.
    world.why(urgent);
    world.step(world.now + 10);
    assert_eq!(world.reason(closed), "PartitionDown");
    world.run_for(30);
    assert_eq!([urgent, oldest].map(|id| world.state(id)), [JobState::Running, JobState::Pending]);
    assert_eq!([held, closed].map(|id| world.reason(id)), ["JobHeldUser", "PartitionDown"]);
}

#[test]
fn jobs_that_differ_only_in_their_host_are_judged_apart() {
    let mut world = cluster("NodeName=n1 CPUs=1 RealMemory=8000\nPartitionName=main Nodes=n1 Default=YES");
    world.submit(1000, "");
    let ids = ["inside", "outside"].map(|host| {
        let client = world.new_id();
        let caller = Arc::new(Caller { host: host.into(), ..Caller::clone(&caller("first")) });
        let payload = Some(Arc::new(Payload::new(Batch::default())));
        world.send(Input::Submit { client, caller, submission: Box::new(job(1000, "")), payload });
        let Ok(Reply::Submitted(submitted)) = world.await_reply(client) else { panic!("the job was refused") };
        submitted.job
    });
    world.administer(Verb::Update, Entity::Partition, "PartitionName=main AllocNodes=inside").unwrap();
    assert_eq!(ids.map(|id| world.reason(id)), ["Resources", "PartitionConfig"]);
    world.restart();
    world.run_for(30);
    assert_eq!(ids.map(|id| world.reason(id)), ["Resources", "PartitionConfig"]);
}
