//! The limits on gaining priority with age, and on having resources kept by backfill.

use proto::JobState;
use proto::accounting::Entity::{Account, Qos, User};
use proto::control::JobAction;

use crate::users::cluster;
use crate::world::World;

const CONF: &str = "NodeName=n[1-2] CPUs=8 RealMemory=8000\nPartitionName=main Nodes=ALL Default=YES\n\
    AccountingStorageEnforce=limits,qos\nPriorityType=priority/multifactor\nPriorityWeightAge=1000\n\
    PriorityMaxAge=1000\nPriorityCalcPeriod=1";

fn with_qos(settings: &str) -> World {
    let mut world = cluster(CONF);
    world.add(Qos, &format!("Name=bound {settings}"));
    world.add(Account, "Name=team");
    world.add(User, "Name=first Account=team QOS=normal,bound DefaultQOS=normal");
    world
}

#[test]
fn only_jobs_with_a_place_age_and_a_place_outlasts_a_restart() {
    for limit in ["MaxJobsAccruePU=2", "MaxJobsAccruePA=2", "GrpJobsAccrue=2"] {
        let mut world = with_qos(limit);
        world.submit(100_000, "nodes=2 exclusive=");
        let ids = [(); 4].map(|()| world.submit(60, "qos=bound"));
        // A priority is a job's age in minutes.
        let hundreds = |world: &World| ids.map(|id| (world.snapshot.policy.priority(world.job(id)) + 50) / 100);
        world.run_for(6000);
        assert_eq!(hundreds(&world), [1, 1, 0, 0], "{limit}");
        world.act(ids[0], JobAction::Hold { as_user: true }).unwrap();
        world.restart();
        world.run_for(6000);
        assert_eq!(hundreds(&world), [0, 2, 1, 0], "{limit}");
        world.act(ids[0], JobAction::Release).unwrap();
        world.act(ids[1], JobAction::Cancel).unwrap();
        world.run_for(6000);
        assert_eq!(hundreds(&world)[2..], [2, 1], "{limit}");
        assert_eq!(world.job(ids[0]).accrues_since(), None, "{limit}");
    }
}

#[test]
fn an_array_under_an_accrue_limit_runs_every_task() {
    let mut world = with_qos("MaxJobsAccruePU=3");
    let array = world.submit(60, "qos=bound array=1-20%5 cpus=8");
    world.run_for(2000);
    let states: Vec<JobState> = world.snapshot.jobs.records(array).iter().map(|task| task.state()).collect();
    assert_eq!(states, [JobState::Completed; 20]);
}

#[test]
fn backfill_keeps_nothing_for_a_job_below_its_threshold() {
    for (settings, expected) in [("MinPrioThreshold=1", JobState::Pending), ("MinPrioThreshold=500", JobState::Running)]
    {
        let mut world = with_qos(settings);
        world.submit(3000, "exclusive= time=60");
        world.submit(60, "qos=bound nodes=2 exclusive= time=5");
        let long = world.submit(3000, "time=600");
        world.run_for(60);
        assert_eq!(world.state(long), expected, "{settings}");
    }
}
