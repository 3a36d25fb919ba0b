//! When the controller asks about a hang, and what it spares. A modelled step never writes.

use proto::control::{JobAction, Request};
use proto::{JobId, JobState, StepRequest, Submission};

use crate::users::{cluster, job};
use crate::world::World;

const TWO_NODES: &str = "NodeName=n[1-2] CPUs=4 RealMemory=8000\nPartitionName=main Nodes=ALL Default=YES";

fn watched_job(world: &mut World, options: &str) -> JobId {
    let mut submission: Submission = job(10_000, options);
    submission.options.hang_timeout = Some(100);
    let id = world.try_submit("first", &submission).unwrap();
    world.run_for(1);
    id
}

#[test]
fn a_script_is_judged_only_a_whole_timeout_after_its_last_step() {
    let mut world = cluster(TWO_NODES);
    let id = watched_job(&mut world, "nodes=2");
    let request = StepRequest { request_id: 1, job: id, hang_timeout: Some(250), ..StepRequest::default() };
    world.send_request("first", Request::CreateStep(Box::new(request)));
    world.run_for(245);
    assert_eq!(world.snapshot.steps.iter().count(), 2);
    world.run_for(100);
    assert_eq!((world.snapshot.steps.iter().count(), world.state(id)), (1, JobState::Running));
    world.run_for(15);
    assert_eq!((world.state(id), world.reason(id).as_str()), (JobState::Timeout, "Hang"));
}

#[test]
fn the_watch_outlasts_the_controller_spares_a_suspended_job_and_restarts_a_replica() {
    let mut world = cluster(TWO_NODES);
    let suspended = watched_job(&mut world, "");
    let replica = watched_job(&mut world, "service=chat");
    world.act(suspended, JobAction::Suspend).unwrap();
    world.restart();
    world.run_for(150);
    assert_eq!(world.state(suspended), JobState::Suspended);
    assert_eq!((world.job(replica).attempt, world.state(replica)), (1, JobState::Running));
}
