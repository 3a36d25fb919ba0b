//! Nodes that are cut off, hang, lose their spools or share a name, and a controller that is away.

use proto::control::{Entity, JobAction, Verb};
use proto::{JobKind, JobState, Submission};

use crate::node::Node;
use crate::users::{cluster, het_job, job};
use crate::world::World;

fn of_nodes(count: u32, settings: &str) -> World {
    let nodes = format!("NodeName=n[1-{count}] CPUs=4 RealMemory=8000 Gres=gpu:2");
    let mut world = cluster(&format!(
        "SlurmdTimeout=40\nReturnToService=1\n{nodes}\nPartitionName=main Nodes=ALL Default=YES\n{settings}"
    ));
    world.run_for(60);
    world
}

fn cut_off(world: &mut World, index: usize, seconds: i64) {
    world.nodes[index].cut_off_until = world.now + seconds * 1000;
    world.cut(index, false);
}

fn launches(world: &World) -> usize {
    world.nodes.iter().map(|node| node.launched.len()).sum()
}

#[test]
fn a_node_that_is_called_down_keeps_its_job_from_starting_again_until_its_lease_has_lapsed() {
    let mut world = of_nodes(2, "");
    let id = world.submit(1000, "");
    world.nodes[0].cut_off_until = i64::MAX;
    world.cut(0, true);
    world.administer(Verb::Update, Entity::Node, "NodeName=n1 State=DOWN Reason=test").unwrap();
    assert_eq!(world.reason(id), "Cleaning");
    world.restart();
    world.run_for(30);
    assert_eq!(world.reason(id), "Cleaning");
    world.run_for(30);
    assert_eq!(world.nodelist(id), "n2");
}

#[test]
fn a_job_that_finished_out_of_reach_counts_as_finished() {
    for may_requeue in [true, false] {
        let mut world = of_nodes(2, "");
        let mut submission = job(10, "nodelist=n1");
        submission.options.requeue = Some(may_requeue);
        let id = world.try_submit("first", &submission).unwrap();
        let next = world.submit(1, &format!("dependency=afterok:{id}"));
        cut_off(&mut world, 0, 100);
        world.run_for(60);
        assert_eq!(world.state(id), if may_requeue { JobState::Pending } else { JobState::NodeFail });
        world.restart();
        world.run_for(60);
        assert_eq!([id, next].map(|id| world.state(id)), [JobState::Completed; 2]);
        assert_eq!((world.job(id).attempt, world.job(id).elapsed(0), launches(&world)), (0, 10, 2));
        assert_eq!(world.disk.last_bookings().len(), 2);
    }
}

#[test]
fn a_late_end_leaves_a_component_that_had_timed_out_as_it_was_booked() {
    // With a prolog, something of the second component has run on its node.
    let mut world = of_nodes(2, "Prolog=/prolog\nPrologFlags=Alloc");
    let id = world.try_submit("first", &het_job(68, "nodelist=n1 time=10 : nodelist=n2 time=1")).unwrap();
    world.run_for(55);
    for (index, seconds) in [(0, 22), (1, 1000)] {
        world.nodes[index].cut_off_until = world.now + seconds * 1000;
        world.cut(index, true);
    }
    world.run_for(18);
    world.administer(Verb::Update, Entity::Node, "NodeName=n2 State=DOWN Reason=test").unwrap();
    assert_eq!(world.state(id + 1), JobState::Timeout);
    world.administer(Verb::Update, Entity::Node, "NodeName=n1 State=DOWN Reason=test").unwrap();
    assert!(world.job(id + 1).abandoned.is_some());

    world.run_for(60);
    assert_eq!(world.state(id), JobState::Completed);
    let bookings = world.disk.last_bookings();
    let first_attempt = bookings.iter().find(|job| job.id == id + 1 && job.attempt == 0).unwrap();
    assert_eq!(first_attempt.state(), JobState::Timeout);
}

#[test]
fn no_kind_of_outage_of_the_controller_ends_or_freezes_a_job() {
    let outages: [fn(&mut World); 3] = [
        |world| world.isolate(300_000),
        |world| world.paused_until = world.now + 300_000,
        |world| {
            world.crash(false);
            world.isolate(300_000);
            world.run_for(100);
            world.restart();
        },
    ];
    for (count, outage) in [2, 9].into_iter().flat_map(|count| outages.map(|outage| (count, outage))) {
        let mut world = of_nodes(count, "");
        let id = world.submit(500, &format!("nodes={count}"));
        outage(&mut world);
        world.run_for(600);
        assert_eq!((world.state(id), world.job(id).attempt), (JobState::Completed, 0));
        assert!(world.nodes.iter().all(|node| !node.has_frozen_tasks));
    }
}

#[test]
fn frozen_tasks_go_on_if_the_controller_has_kept_their_job() {
    let mut world = of_nodes(2, "");
    let id = world.submit(100, "");
    cut_off(&mut world, 0, 200);
    world.crash(false);
    world.run_for(220);
    assert!(world.nodes[0].is_frozen, "an outage does not thaw what may have been given away");
    world.restart();
    world.run_for(100);
    assert_eq!((world.state(id), launches(&world)), (JobState::Completed, 1));
}

#[test]
fn a_lost_spool_is_a_node_failure() {
    let mut world = of_nodes(1, "");
    let mut submission = job(100, "");
    submission.options.requeue = Some(false);
    let once = world.try_submit("first", &submission).unwrap();
    let again = world.submit(100, "");
    world.lose_spool(0);
    world.run_for(10);
    assert_eq!(
        (world.state(once), world.state(again), world.job(again).attempt),
        (JobState::NodeFail, JobState::Running, 1)
    );
}

#[test]
fn a_second_daemon_of_one_name_is_turned_away_even_if_it_dials_first() {
    let mut world = of_nodes(1, "");
    let id = world.submit(100, "");
    world.start_node(Node::new(&world.config.nodes[0]));
    world.run_for(10);
    assert!(world.nodes[1].refusal.take().unwrap().contains("is connected"));
    cut_off(&mut world, 0, 10);
    world.restart();
    world.run_for(8);
    assert!(world.nodes[1].refusal.take().unwrap().contains("has its jobs"));
    world.run_for(100);
    assert_eq!((world.state(id), launches(&world)), (JobState::Completed, 1));
}

#[test]
fn a_twin_with_a_copy_of_the_spool_is_turned_away() {
    let mut world = of_nodes(1, "");
    let mut twin = Node::new(&world.config.nodes[0]);
    twin.spool_id = world.nodes[0].spool_id;
    world.start_node(twin);
    world.run_for(10);
    assert!(world.nodes[1].refusal.take().unwrap().contains("is connected"));
}

#[test]
fn a_node_that_leaves_its_spool_behind_is_drained_and_its_job_waits_out_the_lease() {
    let mut world = of_nodes(2, "");
    let id = world.submit(1000, "");
    world.nodes[0].spool_path = "/elsewhere".into();
    world.lose_spool(0);
    world.run_for(35);
    assert!(world.snapshot.nodes.in_order()[0].drain);
    assert_eq!(world.state(id), JobState::Pending);
    world.run_for(10);
    assert_eq!(world.nodelist(id), "n2");
}

#[test]
fn a_job_of_a_node_without_witnesses_waits_until_that_is_known_to_be_off() {
    let mut world = of_nodes(1, "");
    let id = world.submit(10_000, "");
    cut_off(&mut world, 0, 10_000);
    world.run_for(100);
    world.restart();
    world.run_for(300);
    assert!(!world.nodes[0].is_frozen);
    assert_eq!(world.reason(id), "Cleaning");
    world.administer(Verb::Update, Entity::Node, "NodeName=n1 State=DOWN Reason=off").unwrap();
    world.run_for(10);
    assert_ne!(world.reason(id), "Cleaning");
}

#[test]
fn a_silent_node_has_the_timeout_that_it_was_last_told() {
    let mut world = of_nodes(2, "");
    let id = world.submit(1000, "");
    cut_off(&mut world, 0, 1000);
    std::sync::Arc::make_mut(&mut world.config).daemons.slurmd_timeout_secs = 8;
    world.restart();
    world.run_for(38);
    assert_eq!(world.nodelist(id), "n1");
    world.run_for(10);
    assert_eq!(world.nodelist(id), "n2");
}

#[test]
fn a_job_that_was_suspended_after_the_backup_goes_on() {
    let mut world = of_nodes(2, "");
    let id = world.submit(100, "");
    world.disk.back_up();
    world.act(id, JobAction::Suspend).unwrap();
    world.crash(false);
    world.disk.restore(true);
    world.restart();
    world.run_for(200);
    assert_eq!(world.state(id), JobState::Completed);
}

#[test]
fn a_step_that_the_backup_does_not_know_ends_with_its_job() {
    let mut world = of_nodes(2, "");
    let id = world.submit(1000, "nodes=2");
    world.disk.back_up();
    world.auto_resume(id, None);
    world.run_for(5);
    assert_eq!(world.nodes[1].running.len(), 1);
    world.crash(false);
    world.disk.restore(true);
    world.restart();
    world.run_for(10);
    world.act(id, JobAction::Cancel).unwrap();
    world.run_for(60);
    assert!(world.nodes[1].running.is_empty());
}

#[test]
fn reconfiguring_does_not_keep_a_dead_node_up() {
    let mut world = of_nodes(2, "");
    cut_off(&mut world, 0, 1000);
    for _ in 0..5 {
        world.send(trestle_core::Input::Reconfigure { client: None, config: world.config.clone() });
        world.run_for(10);
    }
    assert!(world.snapshot.nodes.in_order()[0].is_down());
}

#[test]
fn a_step_of_the_clock_is_no_time_run() {
    for step in [3_600_000, -3_600_000] {
        let mut world = of_nodes(1, "");
        let (short, long) = (world.submit(100, "time=2"), world.submit(1000, "time=2"));
        world.step_clock(step);
        world.run_for(130);
        assert_eq!([short, long].map(|id| world.state(id)), [JobState::Completed, JobState::Timeout]);
        assert_eq!(world.job(long).elapsed(0), 120);
    }
}

#[test]
fn only_failures_count_towards_max_batch_requeue() {
    let mut world = of_nodes(1, "MaxBatchRequeue=1");
    let id = world.submit(1000, "");
    for _ in 0..3 {
        world.act(id, JobAction::Requeue { hold: false }).unwrap();
    }
    for expected in ["None", "launch failed requeued held"] {
        world.lose_spool(0);
        world.run_for(10);
        assert_eq!(world.reason(id), expected);
    }
}

#[test]
fn without_an_inactive_limit_an_allocation_outlasts_its_command() {
    let mut world = of_nodes(1, "");
    let id = world.try_submit("first", &Submission { kind: JobKind::Allocation, ..job(1, "") }).unwrap();
    world.run_for(3600);
    assert_eq!(world.state(id), JobState::Running);
}

#[test]
fn a_backup_without_its_state_runs_nothing_again_and_bills_no_gap() {
    let mut world = of_nodes(2, "");
    let (short, long) = (world.submit(10, "cpus=4"), world.submit(1000, "cpus=4"));
    let waiting = world.submit(1000, "cpus=4");
    world.disk.back_up();
    world.run_for(100);
    cut_off(&mut world, 0, 20);
    world.crash(false);
    world.disk.restore(true);
    world.restart();
    world.run_for(5);
    world.act(waiting, JobAction::Release).unwrap();
    assert_eq!(world.reason(waiting), "BeginTime", "a node that has yet to be heard may be running it");
    world.run_for(100);
    assert_eq!(world.reason(short), "restored from a backup, and may have run since");
    let booking = world.disk.history.iter().rfind(|job| job.id == short);
    assert_eq!(booking.map(|job| job.elapsed(0)), Some(0));
    assert_eq!([long, waiting].map(|id| world.state(id)), [JobState::Running; 2]);
    assert_eq!(launches(&world), 4);
}
