//! What the clouds' cluster tools ask of power saving.

use conf::Config;
use proto::JobState;
use proto::control::{Entity, Reply, Request, Verb};
use proto::{JobId, Refusal};
use trestle_core::Power;
use trestle_core::PowerProgram::{Resume, Suspend};

use crate::disk::Disk;
use crate::node::Node;
use crate::users::{cluster, words};
use crate::world::World;

const PROGRAMS: &str = "ResumeProgram=/resume\nSuspendProgram=/suspend\nResumeTimeout=120\nSuspendTimeout=30";
const CLOUD: &str = "NodeName=c[1-2] CPUs=4 RealMemory=8000 State=CLOUD\nPartitionName=main Nodes=ALL Default=YES";
const STATIC: &str = "NodeName=n[1-3] CPUs=4 RealMemory=8000\nPartitionName=main Nodes=ALL Default=YES";

fn update(world: &mut World, settings: &str) {
    world.administer(Verb::Update, Entity::Node, settings).unwrap();
}

fn exclude(world: &mut World, user: &str, settings: &str) -> Result<Reply, Refusal> {
    let client = world.send_request(user, Request::SuspendExclusions(words(settings)));
    world.await_reply(client)
}

fn powered_down(world: &World) -> Vec<&str> {
    world.power_runs.iter().filter(|(program, _)| *program == Suspend).map(|(_, nodes)| nodes.as_str()).collect()
}

fn has_moved_on(world: &World, id: JobId) -> bool {
    (world.nodelist(id), world.job(id).attempt) == ("c2", 1)
}

#[test]
fn a_start_is_called_off_by_down_and_power_down_in_either_order() {
    for orders in [["State=DOWN Reason=full", "State=POWER_DOWN"], ["State=POWER_DOWN", "State=DOWN Reason=full"]] {
        let mut world = cluster(&format!("{PROGRAMS}\n{CLOUD}\nSlurmctldParameters=idle_on_node_suspend"));
        let id = world.submit(10, "");
        update(&mut world, "NodeName=c1 NodeAddr=10.0.0.9 InstanceId=vm-1");
        for order in orders {
            update(&mut world, &format!("NodeName=c1 {order}"));
        }
        assert!(powered_down(&world) == ["c1"] && has_moved_on(&world, id));
        world.run_for(31);
        let node = &world.snapshot.nodes.in_order()[0];
        assert_eq!((node.power, node.config.address.as_str(), node.instance_id.as_deref()), (Power::Off, "c1", None));
        assert!(node.takes_jobs() && node.reason.as_ref().is_some_and(|reason| reason.text == "full"));
    }
}

#[test]
fn the_job_of_a_starting_node_that_is_drained_goes_elsewhere() {
    let mut world = cluster(&format!("{PROGRAMS}\n{CLOUD}"));
    let id = world.submit(10, "");
    update(&mut world, "NodeName=c1 State=DRAIN Reason=quota");
    assert!(has_moved_on(&world, id));
}

#[test]
fn a_failed_start_requeues_any_batch_job_if_the_site_says_so() {
    for (parameters, is_requeued) in [("", false), ("requeue_on_resume_failure", true)] {
        let mut world = cluster(&format!("{PROGRAMS}\n{CLOUD}\nSchedulerParameters={parameters}"));
        let id = world.submit(10, "requeue=0");
        world.run_for(125);
        assert_eq!(has_moved_on(&world, id), is_requeued);
        assert!(world.snapshot.nodes.in_order()[0].failed_to_start);
    }
}

#[test]
fn a_node_that_powers_down_on_idle_runs_no_second_job() {
    let mut world = cluster(&format!("{PROGRAMS}\n{CLOUD} PowerDownOnIdle=YES OverSubscribe=EXCLUSIVE"));
    let first = world.submit(10, "nodelist=c1");
    let second = world.submit(10, "nodelist=c1");
    world.start_node(Node::new(&world.config.nodes[0]));
    world.run_for(2);
    world.restart();
    world.run_for(20);
    assert_eq!((world.state(first), world.state(second)), (JobState::Completed, JobState::Pending));
    assert_eq!(world.power_runs, [(Resume, "c1".into()), (Suspend, "c1".into())]);
}

#[test]
fn exclusions_outlast_a_restart_and_their_end_is_felt_at_once() {
    let text = format!("{PROGRAMS}\n{STATIC}\nSuspendTime=100\nNodeSet=two Nodes=n[1-2]\nSuspendExcNodes=two");
    let mut world = World::new(Config::from_text(&text).unwrap(), 0, Disk::real());
    exclude(&mut world, "root", "SuspendExcNodes+=n3").unwrap();
    world.restart();
    world.run_for(130);
    assert!(powered_down(&world).is_empty());
    exclude(&mut world, "root", "SuspendExcNodes-=n2").unwrap();
    world.run_for(1);
    assert_eq!(powered_down(&world), ["n2"]);
    assert_eq!(world.snapshot.nodes.exclusion_edits(), words("SuspendExcNodes=n[1,3]"));
}

#[test]
fn a_bad_exclusion_changes_nothing() {
    let mut world = cluster(&format!("{PROGRAMS}\n{STATIC}"));
    assert!(exclude(&mut world, "first", "SuspendExcNodes=n1").is_err());
    for bad in ["SuspendExcNodes+=n[9", "SuspendExcNodes+=n1:1", "SuspendTime=5", "SuspendExcStates=asleep"] {
        assert!(exclude(&mut world, "root", &format!("SuspendExcStates=down {bad}")).is_err(), "{bad}");
    }
    assert!(world.snapshot.nodes.exclusion_edits().is_empty());
}

#[test]
fn a_node_has_its_own_suspend_time_and_a_reserved_one_may_stay_up() {
    let nodes = "NodeName=n1 RealMemory=800 SuspendTime=20\nNodeName=n2 RealMemory=800 SuspendTime=INFINITE
                 NodeName=n[3-4] RealMemory=800\nPartitionName=main Nodes=ALL Default=YES SuspendTime=30";
    let mut world = cluster(&format!("{PROGRAMS}\n{nodes}\nSuspendExcStates=reserved"));
    world.administer(Verb::Create, Entity::Reservation, "ReservationName=r Users=first Nodes=n3 Duration=60").unwrap();
    world.run_for(45);
    assert_eq!(powered_down(&world), ["n1", "n4"]);
}
