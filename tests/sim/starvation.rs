//! The job that is next starts, whatever it waits for and whether or not anybody has a time limit.

use JobState::{Pending, Running};
use proto::control::{Entity, JobAction, Verb};
use proto::{JobId, JobState};

use crate::users::{cluster, job};
use crate::world::World;

const LONG: u32 = 1_000_000;

fn nodes(count: u32) -> World {
    cluster(&format!(
        "Licenses=solver:4\nNodeName=n[1-{count}] CPUs=8 RealMemory=8000 Gres=gpu:4\nPartitionName=main Nodes=ALL Default=YES"
    ))
}

/// Starts small jobs that end at different times, and then has a big one wait with an endless stream behind it.
fn is_overtaken_for_ever(world: &mut World, small: &str, running: u32, big: &str) -> bool {
    for index in 0..running {
        let id = world.submit(50 + 7 * index, small);
        assert_eq!(world.state(id), Running);
    }
    let big = world.submit(10, big);
    assert_eq!(world.state(big), Pending);
    world.submit(101, &format!("{small} array=1-1000"));
    world.run_for(800);
    world.state(big) == Pending
}

#[test]
fn nothing_is_waited_for_for_ever() {
    for (small, running, big) in [
        ("cpus=2", 8, "nodes=2 exclusive="),
        ("cpus=2", 8, "cpus=8"),
        ("mem=2000", 8, "mem=6000"),
        ("gres=gpu:1", 8, "gres=gpu:3"),
        ("gres=gpu:1 time=600", 8, "nodes=2 gres=gpu:4"),
        ("licenses=solver", 4, "licenses=solver:3"),
        ("licenses=solver time=600", 4, "licenses=solver:4"),
        ("licenses=solver cpus=4", 4, "licenses=solver:2 nodes=2 cpus=8"),
        ("gres=gpu:1", 8, "gres=gpu:4 : gres=gpu:4"),
        ("mem=2000", 8, "mem=3000 nodelist=n1 : mem=3000 nodelist=n1"),
        ("licenses=solver", 4, "licenses=solver:2 : licenses=solver:2"),
    ] {
        assert!(!is_overtaken_for_ever(&mut nodes(2), small, running, big), "{big} behind {small}");
    }
}

#[test]
fn a_job_that_never_ends_is_not_waited_for_where_others_do() {
    let mut world = nodes(3);
    world.submit(LONG, "gres=gpu:4 nodes=2");
    assert!(!is_overtaken_for_ever(&mut world, "gres=gpu:1", 4, "gres=gpu:4"), "on other nodes");
    for (small, running, big) in [("gres=gpu:1", 3, "gres=gpu:3"), ("mem=2000", 3, "mem=6000")] {
        let mut world = nodes(1);
        world.submit(LONG, small);
        assert!(!is_overtaken_for_ever(&mut world, small, running, big), "{big} on the same node");
    }
}

#[test]
fn small_jobs_use_what_the_next_one_cannot() {
    for (holder, waiting, harmless, harmful) in [
        ("gres=gpu:3", "gres=gpu:4", "cpus=2", "gres=gpu:1"),
        ("gres=gpu:3", "gres=gpu:3", "gres=gpu:1 time=60", "cpus=8"),
        ("mem=5000", "mem=5000", "mem=2000", "mem=1000 : mem=1"),
        ("licenses=solver:2", "licenses=solver:3", "licenses=solver:1", "licenses=solver:1"),
        ("licenses=solver:1", "licenses=solver:4", "cpus=6", "licenses=solver:1"),
        ("gres=gpu:3", "gres=gpu:2 : gres=gpu:2", "cpus=2", "gres=gpu:1"),
    ] {
        let mut world = nodes(1);
        let ids = [holder, waiting, harmless, harmful].map(|options| world.submit(LONG, options));
        assert_eq!(ids.map(|id| world.state(id)), [Running, Pending, Running, Pending], "{waiting}");
    }
}

#[test]
fn only_as_many_nodes_are_kept_as_it_needs() {
    let mut world = nodes(8);
    world.submit(LONG, "nodes=8 gres=gpu:3");
    world.submit(10, "gres=gpu:4 nodes=2");
    let small: Vec<JobId> = (0..7).map(|_| world.submit(LONG, "gres=gpu:1")).collect();
    assert_eq!(small.iter().filter(|&&id| world.state(id) == Running).count(), 6);
}

#[test]
fn a_job_with_a_limit_passes_one_without_that_is_held_back() {
    let mut world = nodes(2);
    world.submit(LONG, "exclusive=");
    let ids = ["nodes=2 exclusive=", "exclusive=", "exclusive= time=60"].map(|options| world.submit(LONG, options));
    assert_eq!(ids.map(|id| world.state(id)), [Pending, Pending, Running]);
}

#[test]
fn licenses_are_backfilled_by_time_limits() {
    let mut world = nodes(1);
    world.submit(590, "licenses=solver time=10");
    let all = world.submit(100, "licenses=solver:4 time=10");
    let [long, short, shortened] =
        ["time=20", "time=5", "time=20 time-min=2"].map(|time| world.submit(200, &format!("licenses=solver {time}")));
    assert_eq!([all, long].map(|id| world.reason(id)), ["Licenses", "Priority"]);
    assert_eq!((world.state(short), world.job(shortened).time_limit), (Running, Some(9)));
    world.run_for(600);
    assert_eq!([all, long].map(|id| world.state(id)), [Running, Pending]);
}

#[test]
fn no_licenses_are_kept_for_a_job_that_could_not_use_them() {
    let mut world = nodes(2);
    world.administer(Verb::Update, Entity::Node, "NodeName=n2 State=DRAIN Reason=test").unwrap();
    world.submit(LONG, "licenses=solver");
    world.submit(10, "licenses=solver:4 nodelist=n2");
    let cancelled = world.submit(10, "licenses=solver:4");
    let small = world.submit(LONG, "licenses=solver");
    assert_eq!(world.state(small), Pending);
    world.act(cancelled, JobAction::Cancel).unwrap();
    assert_eq!(world.state(small), Running);
}

#[test]
fn any_number_of_jobs_wait_for_licenses_without_holding_nodes() {
    let mut world = cluster(
        "SchedulerType=sched/builtin\nLicenses=solver:1\nNodeName=n1 CPUs=8 RealMemory=8000\nPartitionName=main Nodes=ALL Default=YES",
    );
    for minutes in 1..=80 {
        world.try_submit("first", &job(50, &format!("licenses=solver time={minutes}"))).unwrap();
    }
    let other = world.submit(10, "");
    assert_eq!(world.state(other), Running);
    world.run_for(80 * 52);
    assert!(world.snapshot.jobs.unfinished_ids().is_empty());
}

#[test]
fn a_suspended_job_gets_its_cpus_back() {
    for limit in ["", "time=60"] {
        let mut world = cluster(
            "NodeName=n1 CPUs=6 RealMemory=8000\nPreemptType=preempt/partition_prio\nPreemptMode=SUSPEND,GANG
             PartitionName=low Nodes=ALL Default=YES\nPartitionName=high Nodes=ALL PriorityTier=2",
        );
        let suspended = world.submit(LONG, "cpus=4");
        let urgent = world.submit(100, &format!("partition=high cpus=3 {limit}"));
        assert_eq!(world.state(suspended), JobState::Suspended);
        world.submit(333, &format!("array=1-100 {limit}"));
        assert_eq!(
            world.state(world.snapshot.jobs.array(urgent + 1).unwrap().single[&1]),
            Running,
            "other CPUs are open"
        );
        world.run_for(110);
        assert_eq!(world.state(suspended), Running, "{limit}");
    }
}

#[test]
fn only_a_job_of_up_to_a_day_takes_what_is_kept() {
    for (holder, waiting, small) in
        [("gres=gpu:3", "gres=gpu:4", "gres=gpu:1"), ("licenses=solver:3", "licenses=solver:4", "licenses=solver")]
    {
        for (time, limit) in [("time=1440", Some(1440)), ("time=100000", None), ("time=100000 time-min=60", Some(1440))]
        {
            let mut world = nodes(1);
            world.submit(LONG, holder);
            world.submit(10, waiting);
            let lower = world.submit(LONG, &format!("{small} {time}"));
            let started_with = if world.state(lower) == Running { world.job(lower).time_limit } else { None };
            assert_eq!(started_with, limit, "{small} {time}");
        }
    }
}

#[test]
fn long_jobs_together_take_only_what_the_next_one_can_spare() {
    for (holder, waiting, small) in
        [("gres=gpu:2", "gres=gpu:3", "gres=gpu:1"), ("licenses=solver:2", "licenses=solver:3", "licenses=solver")]
    {
        let mut world = nodes(1);
        let long = format!("{small} time=100000");
        let ids = [holder, waiting, &long, &long].map(|options| world.submit(LONG, options));
        assert_eq!(ids.map(|id| world.state(id)), [Running, Pending, Running, Pending], "{waiting}");
    }
}

#[test]
fn a_stream_of_jobs_with_limits_ends_with_the_job_that_has_none() {
    let mut world = nodes(1);
    world.submit(300, "gres=gpu:2");
    assert!(!is_overtaken_for_ever(&mut world, "gres=gpu:1 time=2", 2, "gres=gpu:4"));
}
