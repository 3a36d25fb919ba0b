//! Large requests go in slices, and others are served between them.

use proto::JobState;
use proto::Submission;
use proto::control::{JobAction, JobFilter, Request};
use trestle_core::ClientId;

use crate::users::{cluster, job};
use crate::world::World;

const TWO_PARTITIONS: &str = "AccountingStorageType=accounting_storage/slurmdbd\nMaxJobCount=100000
    NodeName=n[1-2] CPUs=2 RealMemory=8000\nPartitionName=main Nodes=n1 Default=YES\nPartitionName=other Nodes=n2";

/// The first two of them run.
fn deep_queue(count: usize) -> World {
    let mut world = cluster(TWO_PARTITIONS);
    world.is_checked = false;
    for _ in 0..count {
        world.send_submission("first", &job(1000, ""));
    }
    world.run_for(1);
    world
}

#[test]
fn a_large_cancel_lets_others_in_and_starts_none_of_its_jobs() {
    let mut world = deep_queue(3000);
    let cancel = cancel_all(&mut world, Vec::new());
    let mut counts = vec![3000];
    while !world.responses.contains_key(&cancel) {
        world.step(world.now + 1000);
        counts.push(world.snapshot.jobs.unfinished_ids().len());
    }
    counts.dedup();
    assert!(counts.len() > 2, "{counts:?}");
    world.run_for(2);
    assert!(world.snapshot.jobs.unfinished_ids().is_empty());
    assert_eq!(world.nodes[0].launched.len(), 2);
}

#[test]
fn a_job_starts_while_changes_of_policy_keep_arriving() {
    let mut world = deep_queue(12_000);
    let late = world.send_submission("second", &job(1000, "partition=other"));
    // Each arrives before the last one's review of the queue is over.
    for round in 0..40 {
        world.send_account_change("root", &format!("Fairshare={}", round + 2));
        for _ in 0..4 {
            world.step(world.now + 10);
        }
    }
    assert!(world.responses.contains_key(&late));
    assert!(world.snapshot.nodes.named("n2").unwrap().jobs.len() == 1);
}

#[test]
fn an_immediate_job_is_answered_once_backfill_has_come_to_it() {
    let mut world = cluster(TWO_PARTITIONS);
    world.is_checked = false;
    world.submit(6000, "time=100");
    for minutes in 1..=600 {
        world.send_submission("first", &job(1000, &format!("cpus=2 time={minutes}")));
    }
    world.run_for(1);
    let immediate = |options| Submission { immediate: true, ..job(10, options) };
    let refusal = world.try_submit("second", &immediate("time=101")).unwrap_err();
    assert_eq!(refusal.notes, ["it would have to wait (Priority)"]);
    let short = world.try_submit("second", &immediate("time=5")).unwrap();
    assert_eq!(world.nodelist(short), "n1");
    assert_eq!(world.snapshot.jobs.unfinished_ids().len(), 602);
}

fn cancel_all(world: &mut World, states: Vec<JobState>) -> ClientId {
    let filter = JobFilter { uids: vec![1], states, ..JobFilter::default() };
    world.send_request("first", Request::Jobs { targets: Vec::new(), filter, action: JobAction::Cancel })
}

#[test]
fn cancelling_waiting_jobs_spares_one_that_starts_between_two_slices() {
    let mut world = deep_queue(0);
    let mut held = job(1000, "");
    held.options.hold = true;
    let oldest = world.try_submit("first", &held).unwrap();
    for _ in 0..1500 {
        world.send_submission("first", &job(1000, &format!("dependency=afterany:{oldest}")));
    }
    world.run_for(1);
    cancel_all(&mut world, vec![JobState::Pending]);
    while world.snapshot.jobs.unfinished_ids().len() > 1500 {
        world.step(world.now + 1000);
    }
    world.send_action(oldest, JobAction::Release);
    world.run_for(2);
    assert_eq!(world.snapshot.jobs.unfinished_ids().iter().collect::<Vec<_>>(), [&oldest]);
}

#[test]
fn cancelling_an_array_does_not_start_its_dependent_that_is_cancelled_too() {
    let mut world = deep_queue(2);
    let array = world.submit(1000, "array=1-5");
    world.submit(1000, &format!("partition=other dependency=afterany:{array}"));
    for _ in 0..900 {
        world.send_submission("first", &job(1000, ""));
    }
    world.run_for(1);
    cancel_all(&mut world, Vec::new());
    world.run_for(2);
    assert!(world.nodes[1].launched.is_empty());
}
