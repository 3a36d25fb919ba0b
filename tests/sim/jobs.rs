//! Single jobs through updates, retries and restarts.

use proto::control::{Entity, JobAction, Reply, Request, Verb};
use proto::{JobKind, JobState, StepRequest, Submission};

use crate::users::{cluster, job, words};

const ONE_NODE: &str =
    "NodeName=n1 CPUs=4 RealMemory=8000 Gres=gpu:2\nPartitionName=main Nodes=ALL Default=YES MaxTime=60";

#[test]
fn a_step_with_a_container_waits_until_its_node_has_dialled() {
    let mut world = cluster("NodeName=n1 CPUs=4 RealMemory=8000\nPartitionName=main Nodes=ALL Default=YES");
    let id = world.submit(1000, "");
    world.nodes[0].cut_off_until = world.now + 10_000;
    world.restart();
    let request = StepRequest { request_id: 1, job: id, needs_container: true, ..StepRequest::default() };
    world.send_request("first", Request::CreateStep(Box::new(request)));
    world.run_for(5);
    assert_eq!(world.snapshot.steps.iter().count(), 1);
    world.run_for(10);
    assert_eq!(world.snapshot.steps.iter().count(), 2);
}

#[test]
fn a_retry_finds_its_job_even_after_a_restart() {
    let mut world = cluster(ONE_NODE);
    let submission = Submission { request_id: 9, ..job(1, "") };
    let id = world.try_submit("first", &submission).unwrap();
    world.run_for(10);
    world.restart();
    assert_eq!(world.try_submit("first", &submission), Ok(id));
    assert_ne!(world.try_submit("second", &submission), Ok(id));
}

#[test]
fn an_end_during_an_outage_keeps_its_status_and_its_time() {
    let mut world = cluster(ONE_NODE);
    let id = world.submit(100, "status=7");
    world.crash(true);
    world.run_for(1000);
    world.restart();
    world.run_for(5);
    assert_eq!((world.state(id), world.job(id).exit().code, world.job(id).elapsed(0)), (JobState::Failed, 7, 100));
}

#[test]
fn an_end_in_time_is_no_timeout_however_late_it_is_heard() {
    let mut world = cluster(ONE_NODE);
    let id = world.submit(100, "time=5");
    world.crash(true);
    world.run_for(1000);
    world.restart();
    world.run_for(5);
    assert_eq!(world.state(id), JobState::Completed);
}

#[test]
fn an_update_is_applied_whole_or_not_at_all() {
    let mut world = cluster(ONE_NODE);
    world.submit(1000, "cpus=4");
    let id = world.submit(10, "time=10");
    for settings in ["Comment=changed Gres=gpu:3", "Comment=changed Colour=red", "Comment=changed TimeLimit=-20"] {
        assert!(world.act(id, JobAction::Update(words(settings))).is_err(), "{settings}");
    }
    assert_eq!(world.job(id).details().comment, None);
    world.act(id, JobAction::Update(words("comm=changed TimeLimit+=5 Gres=gpu:2"))).unwrap();
    assert_eq!((world.job(id).time_limit, world.job(id).request.totals().gres_count("gpu")), (Some(15), 2));
}

#[test]
fn top_reorders_one_users_jobs() {
    let mut world = cluster(ONE_NODE);
    world.submit(100, "cpus=4");
    let (first, second) = (world.submit(100, "cpus=4"), world.submit(100, "cpus=4"));
    world.act(second, JobAction::Top).unwrap();
    world.run_for(100);
    assert_eq!([world.state(first), world.state(second)], [JobState::Pending, JobState::Running]);
}

#[test]
fn steps_wait_for_one_another_and_say_so() {
    let mut world = cluster(ONE_NODE);
    let id = world.submit(100, "cpus=2");
    let step =
        |request_id| Request::CreateStep(Box::new(StepRequest { request_id, job: id, ..StepRequest::default() }));
    let client = world.send_request("first", step(1));
    let granted = world.await_reply(client).unwrap();
    let client = world.send_request("first", step(2));
    assert!(format!("{:?}", world.await_response(client)).contains(&format!("{id}.0")));
    world.restart();
    world.run_for(5);
    let client = world.send_request("first", step(1));
    assert!(
        matches!(granted, Reply::Step(_)) && world.await_reply(client) == Ok(granted),
        "a retry gets the same step and secret"
    );
}

#[test]
fn an_allocation_that_nobody_follows_is_given_up() {
    let mut world = cluster(&format!("InactiveLimit=120\n{ONE_NODE}"));
    let id = world.try_submit("first", &Submission { kind: JobKind::Allocation, ..job(1, "") }).unwrap();
    let parked = world.try_submit("first", &Submission { kind: JobKind::Detached, ..job(1, "") }).unwrap();
    world.run_for(600);
    assert_eq!([world.state(id), world.state(parked)], [JobState::Cancelled, JobState::Running]);
}

#[test]
fn a_partition_made_by_scontrol_outlasts_a_restart() {
    let mut world = cluster(ONE_NODE);
    world.administer(Verb::Create, Entity::Partition, "PartitionName=new Nodes=n1 State=DOWN").unwrap();
    let id = world.submit(10, "partition=new");
    world.restart();
    world.run_for(5);
    assert_eq!(world.reason(id), "PartitionDown");
    assert_eq!(
        world.administer(Verb::Delete, Entity::Partition, "PartitionName=new").unwrap_err().phrase,
        "Partition is in use"
    );
    world.administer(Verb::Update, Entity::Partition, "PartitionName=new State=UP").unwrap();
    assert_eq!(world.state(id), JobState::Running);
}

#[test]
fn every_wait_has_its_explanation() {
    let mut world = cluster(&format!("Licenses=solver:1\n{ONE_NODE}"));
    let holder = world.submit(1000, "gres=gpu:2 licenses=solver time=30");
    let waits = [
        ("gres=gpu:1 time=5", format!("{holder}")),
        ("licenses=solver", "0 of 1 are free".into()),
        (&format!("dependency=afterok:{holder}"), format!("afterok:{holder}")),
        ("dependency=singleton", "has its name".into()),
        ("time=61", "allows at most 01:00:00".into()),
    ]
    .map(|(options, expected)| (options.to_owned(), expected));
    for (options, expected) in waits {
        let id = world.submit(1, &options);
        let why = world.why(id);
        assert!(why.lines().skip(1).any(|line| line.contains(&expected)), "{options}: {why}");
    }
}
