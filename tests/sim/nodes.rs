//! Nodes that sleep, join, fail and come back.

use proto::JobState;
use proto::control::{Entity, Verb};
use proto::device::Health;
use proto::node::FromNode;
use trestle_core::Power;
use trestle_core::PowerProgram::{Resume, ResumeFail, Suspend};

use crate::node::Node;
use crate::users::{cluster, job};

const TWO_NODES: &str = "NodeName=n[1-2] CPUs=4 RealMemory=8000 Gres=gpu:2\nPartitionName=main Nodes=ALL Default=YES";
const CLOUD: &str =
    "ResumeProgram=/resume\nSuspendProgram=/suspend\nResumeFailProgram=/fail\nSuspendTime=300\nResumeTimeout=120
                     SuspendTimeout=30\nNodeName=c[1-2] CPUs=4 RealMemory=8000 Gres=gpu:2 State=CLOUD
                     PartitionName=main Nodes=ALL Default=YES";

#[test]
fn a_cloud_node_wakes_for_a_job_and_sleeps_when_idle() {
    let mut world = cluster(CLOUD);
    let id = world.submit(100, "gres=gpu:1 time=2");
    assert_eq!((world.state(id), &world.power_runs[..]), (JobState::Configuring, &[(Resume, "c1".into())][..]));
    world.run_for(90);
    world.start_node(Node::new(&world.config.nodes[0]));
    world.run_for(110);
    assert_eq!(world.state(id), JobState::Completed, "booting does not count against the time limit");
    world.nodes[0].cut_off_until = i64::MAX;
    world.run_for(340);
    assert_eq!(world.power_runs[1..], [(Suspend, "c1".into())]);
    assert_eq!(world.snapshot.nodes.in_order()[0].power, Power::Off);
}

#[test]
fn a_node_that_does_not_wake_costs_its_job_only_time() {
    let mut world = cluster(CLOUD);
    let id = world.submit(10, "");
    world.run_for(300);
    assert_eq!(world.power_runs[..3], [(Resume, "c1".into()), (Resume, "c2".into()), (ResumeFail, "c1".into())]);
    assert!(world.snapshot.nodes.in_order()[0].is_down() && world.job(id).ended().is_none());
}

#[test]
fn a_dynamic_node_joins_grows_and_outlasts_a_restart() {
    let mut world = cluster(&format!("MaxNodeCount=3\n{TWO_NODES}"));
    assert!(world.try_submit("first", &job(1, "nodes=3")).is_err());
    for name in ["d1", "d2"] {
        let mut node = Node::new(&world.config.nodes[0]);
        (node.name, node.dynamic) = (name.into(), Some("Feature=new".into()));
        world.start_node(node);
        world.run_for(1);
    }
    assert_eq!(world.snapshot.nodes.len(), 3, "MaxNodeCount keeps the second out");
    let id = world.submit(100, "nodes=3 gres=gpu:2");
    world.restart();
    world.run_for(200);
    assert_eq!((world.state(id), world.nodelist(id)), (JobState::Completed, "n[1-2],d1"));

    world.nodes[2].report.hardware.cores_per_socket *= 4;
    world.cut(2, true);
    world.run_for(5);
    let id = world.submit(1, "cpus=16");
    assert_eq!(world.nodelist(id), "d1");
    world.run_for(5);
    world.nodes.iter_mut().skip(2).for_each(|node| node.cut_off_until = i64::MAX);
    world.administer(Verb::Delete, Entity::Node, "NodeName=d1").unwrap();
    world.restart();
    assert_eq!(world.snapshot.nodes.len(), 2);
}

#[test]
fn a_node_may_register_more_gpus() {
    let mut world = cluster(TWO_NODES);
    assert!(world.try_submit("first", &job(1, "gres=gpu:3")).is_err());
    let devices = &mut world.nodes[1].report.devices;
    devices.push(proto::device::DeviceReport {
        id: "new".into(),
        files: vec!["/dev/nvidia9".into()],
        ..devices[0].clone()
    });
    world.cut(1, true);
    world.run_for(5);
    let id = world.submit(10, "gres=gpu:3");
    assert_eq!(world.nodelist(id), "n2");
}

#[test]
fn a_failed_gpu_moves_its_job_and_spares_the_rest() {
    let mut world = cluster(&format!("SchedulerParameters=requeue_delay=0\n{TWO_NODES}"));
    let (hit, spared) = (world.submit(1000, "gres=gpu:1"), world.submit(1000, "gres=gpu:1"));
    let node = &mut world.nodes[0];
    (node.report.devices[0].health, node.report.devices[0].fault) = (Health::Failed, "ECC".into());
    node.outbox.push(FromNode::Report(Box::new(node.report.clone())));
    world.flush(0);
    world.run_for(2);
    assert_eq!([hit, spared].map(|id| (world.nodelist(id), world.job(id).attempt)), [("n2", 1), ("n1", 0)]);
    assert!(
        !world.snapshot.nodes.in_order()[0].drain
            && world.snapshot.nodes.in_order()[0].comment.as_ref().unwrap().contains("ECC")
    );
}

#[test]
fn a_silent_node_is_given_up_and_cleaned_before_it_is_used_again() {
    let mut world =
        cluster(&format!("SlurmdTimeout=30\nReturnToService=1\nSchedulerParameters=requeue_delay=0\n{TWO_NODES}"));
    let id = world.submit(1000, "cpus=4");
    world.nodes[0].cut_off_until = world.now + 100_000;
    world.cut(0, false);
    world.run_for(40);
    assert_eq!((world.nodelist(id), world.job(id).attempt), ("n2", 1));
    let next = world.submit(1000, "cpus=4");
    world.run_for(70);
    assert_eq!((world.nodelist(next), world.nodes[0].running.len()), ("n1", 1));
}

#[test]
fn a_jump_of_the_clock_takes_no_node_down() {
    let mut world = cluster(&format!("SlurmdTimeout=30\n{TWO_NODES}"));
    let id = world.submit(100, "nodes=2");
    world.step_clock(3_600_000);
    world.run_for(200);
    assert_eq!((world.state(id), world.job(id).attempt), (JobState::Completed, 0));
}

#[test]
fn a_bad_update_changes_no_node() {
    let mut world = cluster(TWO_NODES);
    for settings in ["NodeName=n[1-3] Weight=5", "NodeName=n1 Weight=5 Colour=red", "NodeName=n1 Weight=5 State=DRAIN"]
    {
        assert!(world.administer(Verb::Update, Entity::Node, settings).is_err(), "{settings}");
    }
    assert_eq!(world.snapshot.nodes.in_order()[0].config.weight, 1);
    world.administer(Verb::Update, Entity::Node, "NodeName=n1 Weight=5").unwrap();
    let id = world.submit(10, "");
    assert_eq!(world.nodelist(id), "n2");
}

#[test]
fn a_misspelt_gres_takes_no_gpus_away() {
    let mut world = cluster("NodeName=n1 CPUs=4 RealMemory=8000 Gres=gpu:4\nPartitionName=main Nodes=ALL Default=YES");
    assert!(world.administer(Verb::Update, Entity::Node, "NodeName=n1 Gres=gpus:4").is_err());
    let id = world.submit(1000, "gres=gpu:4");
    assert_eq!(world.state(id), JobState::Running);
}

#[test]
fn resume_after_leaves_an_unfit_node_drained() {
    let mut world = cluster("NodeName=n1 CPUs=4 RealMemory=8000 Gres=gpu:4\nPartitionName=main Nodes=ALL Default=YES");
    world.run_for(1);
    world.nodes[0].report.problem = Some("cgroups cannot be used".into());
    world.restart();
    world.run_for(10);
    world.administer(Verb::Update, Entity::Node, "NodeName=n1 State=DRAIN Reason=test ResumeAfter=5").unwrap();
    world.run_for(10);
    assert!(world.snapshot.nodes.in_order()[0].drain);
}
