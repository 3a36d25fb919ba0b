//! Backfill, limits, fair-share, preemption and reservations over hours of virtual time.

use std::collections::BTreeMap;

use proto::accounting::Entity::{Account, Qos, User};
use proto::control::{Entity, JobAction, Verb};
use proto::{JobId, JobState, Time};

use crate::checker::{GPUS_IN_ALL, GPUS_PER_USER, LIMITED_QOS};
use crate::random::Random;
use crate::users::{USERS, cluster, job};
use crate::world::World;

const FOUR_NODES: &str =
    "NodeName=n[1-4] Sockets=2 CoresPerSocket=4 RealMemory=8000 Gres=gpu:4\nPartitionName=main Nodes=ALL Default=YES";
const ACCOUNTING: &str = "AccountingStorageType=accounting_storage/slurmdbd\nAccountingStorageEnforce=limits,qos\nAccountingStorageTRES=gres/gpu";

/// A job of any size, which ends before its time limit.
fn random_job(random: &mut Random, options: &str) -> proto::Submission {
    let (minutes, nodes) = (random.within(1..=30), random.pick(&[1, 1, 1, 2, 4]).unwrap());
    let size = format!("nodes={nodes} cpus={} gres=gpu:{} time={minutes}", random.within(1..=8), random.within(0..=4));
    job(random.within(1..=minutes * 60 - 5), &format!("{size} {options}"))
}

fn start_of(world: &World, id: JobId) -> Option<Time> {
    world.job(id).run().map(|run| run.start)
}

#[test]
fn backfill_never_delays_a_reserved_start() {
    let (mut promises_kept, mut backfilled) = (0, 0);
    for seed in 0..12 {
        let (mut world, mut random) = (cluster(FOUR_NODES), Random::new(seed));
        let mut promised = BTreeMap::<JobId, Time>::new();
        for round in 0.. {
            if round < 30 {
                world.try_submit("first", &random_job(&mut random, "")).unwrap();
            }
            world.run_for(random.within(2..=120).into());
            let Some(&first) = world.snapshot.jobs.unfinished_ids().iter().find(|&&id| world.job(id).is_pending())
            else {
                if round >= 30 { break } else { continue }
            };
            // The promise stands from when nothing ranks above the job and the estimates have caught up with that.
            world.run_for(7);
            if let Some(estimate) = world.snapshot.queue.estimates().get(&first) {
                let earliest = promised.entry(first).or_insert(estimate.start);
                *earliest = estimate.start.min(*earliest);
            }
        }
        for (id, promise) in promised {
            assert!(start_of(&world, id).unwrap() <= promise, "seed {seed}: job {id} started late");
            promises_kept += 1;
        }
        backfilled += world.snapshot.stats.backfilled;
    }
    assert!(promises_kept > 60 && backfilled > 60, "{promises_kept} promises, {backfilled} jobs backfilled");
}

#[test]
fn a_job_passes_only_if_it_delays_none_above_it() {
    let mut world = cluster(FOUR_NODES);
    world.submit(3590, "nodes=3 exclusive= time=60");
    let first = world.submit(60, "nodes=3 exclusive= time=10");
    let second = world.submit(60, "nodes=4 exclusive= time=10");
    // The first leaves the idle node alone, and the second needs it in 70 minutes.
    let too_long = world.submit(60, "time=75");
    let short_enough = world.submit(60, "time=65");
    assert_eq!([first, second, too_long].map(|id| world.reason(id)), ["Resources", "Priority", "Priority"]);
    assert_eq!(world.state(short_enough), JobState::Running);
    assert!(world.why(too_long).contains("would delay a job of higher priority"));
}

#[test]
fn backfill_reaches_the_end_of_a_long_queue() {
    let mut world = cluster(FOUR_NODES);
    world.submit(3590, "nodes=4 cpus=7 time=60");
    for minutes in 1..=1000 {
        world.send_submission("first", &job(1, &format!("cpus=2 time={minutes}")));
    }
    world.run_for(1);
    let last = world.submit(100, "time=5");
    assert_eq!(world.state(last), JobState::Running);
}

#[test]
fn a_stream_of_small_jobs_does_not_starve_a_wide_one() {
    for seed in 0..4 {
        let (mut world, mut random) = (cluster(FOUR_NODES), Random::new(seed));
        let mut stream = |world: &mut World, jobs| {
            for _ in 0..jobs {
                let minutes = random.within(1..=10);
                world.try_submit("first", &job(minutes * 60 - 5, &format!("gres=gpu:1 time={minutes}"))).unwrap();
                world.run_for(15);
            }
        };
        stream(&mut world, 16);
        let wide = world.submit(60, "nodes=4 gres=gpu:4 time=2");
        stream(&mut world, 45);
        let waited = start_of(&world, wide).expect("the wide job starves") - world.job(wide).submitted;
        assert!(waited <= 600, "seed {seed}: it waited {waited} s, longer than any job that was ahead of it runs");
    }
}

/// The checker tests the limits at every commit.
#[test]
fn no_limit_is_exceeded_and_each_is_reached() {
    for seed in 0..5 {
        let (mut world, mut random) = (
            cluster(&format!("{FOUR_NODES}\n{ACCOUNTING}\nLicenses=solver:3\nSchedulerParameters=bf_window=5")),
            Random::new(seed),
        );
        world.add(
            Qos,
            &format!("Name={LIMITED_QOS} MaxTRESPerUser=gres/gpu={GPUS_PER_USER} GrpTRES=gres/gpu={GPUS_IN_ALL}"),
        );
        world.add(Account, "Name=team");
        world.add(User, &format!("Name=first,second Account=team QOS={LIMITED_QOS}"));
        let mut reasons = std::collections::BTreeSet::new();
        for _ in 0..80 {
            let options = format!("gres=gpu:{} time=10 licenses=solver:{}", random.within(1..=4), random.within(0..=2));
            world.try_submit(random.pick(&USERS[1..]).unwrap(), &job(random.within(1..=300), &options)).unwrap();
            world.run_for(20);
            reasons.extend(world.snapshot.jobs.unfinished_ids().iter().map(|&id| world.reason(id)));
        }
        world.run_for(80 * 300);
        assert!(world.snapshot.jobs.unfinished_ids().is_empty(), "seed {seed}");
        assert!(
            ["QOSMaxGRESPerUser", "QOSGrpGRES", "Licenses"].iter().all(|reason| reasons.contains(*reason)),
            "seed {seed}: {reasons:?}"
        );
    }
}

#[test]
fn usage_converges_on_the_shares() {
    for (seed, shares) in [(1, 3), (2, 1), (3, 7)] {
        let priority = "PriorityType=priority/multifactor\nPriorityWeightFairshare=10000\nPriorityDecayHalfLife=6:00:00\nPriorityCalcPeriod=1\nSchedulerParameters=bf_window=1";
        let (mut world, mut random) = (cluster(&format!("{FOUR_NODES}\n{ACCOUNTING}\n{priority}")), Random::new(seed));
        for (user, shares) in [("first", shares), ("second", 1)] {
            world.add(Account, &format!("Name=of_{user} Fairshare={shares}"));
            world.add(User, &format!("Name={user} Account=of_{user}"));
            for _ in 0..10 {
                world
                    .try_submit(user, &job(random.within(300..=900), "cpus=8 gres=gpu:4 time=20 array=1-100"))
                    .unwrap();
            }
        }
        world.run_for(24 * 3600);
        let used = |uid| {
            world.disk.history.iter().filter(|job| job.uid() == uid).map(|job| job.elapsed(0)).sum::<i64>() as f64
        };
        let (got, owed) = (used(1) / (used(1) + used(2)), f64::from(shares) / f64::from(shares + 1));
        assert!((got - owed).abs() < 0.02, "seed {seed}: {got:.3} of the time for {owed:.3} of the shares");
    }
}

#[test]
fn a_victim_has_its_grace_and_nobody_else_is_taken_meanwhile() {
    let partitions = "PartitionName=low Nodes=ALL GraceTime=120\nPartitionName=high Nodes=ALL PriorityTier=2";
    let mut world =
        cluster(&format!("{FOUR_NODES}\nPreemptType=preempt/partition_prio\nPreemptMode=REQUEUE\n{partitions}"));
    let low: Vec<JobId> = (0..4).map(|_| world.submit(9000, "partition=low gres=gpu:4")).collect();
    let high = world.submit(50, "partition=high gres=gpu:4");
    world.submit(1, "partition=low");
    world.run_for(110);
    assert!(low.iter().all(|&id| world.state(id) == JobState::Running));
    world.run_for(15);
    assert_eq!(world.state(high), JobState::Running);
    assert_eq!(
        low.iter().map(|&id| world.job(id).attempt).collect::<Vec<_>>(),
        [0, 0, 0, 1],
        "the youngest alone goes"
    );
}

#[test]
fn a_suspended_job_keeps_its_gpus_and_its_time() {
    let conf =
        "NodeName=n1 CPUs=4 RealMemory=8000 Gres=gpu:2\nPreemptType=preempt/partition_prio\nPreemptMode=SUSPEND,GANG
                PartitionName=low Nodes=ALL Default=YES\nPartitionName=high Nodes=ALL PriorityTier=2";
    let mut world = cluster(conf);
    let low = world.submit(100, "cpus=4 gres=gpu:1 time=2");
    let both_gpus = world.submit(10, "partition=high cpus=4 gres=gpu:2");
    assert_eq!([world.state(low), world.state(both_gpus)], [JobState::Running, JobState::Pending]);
    world.act(both_gpus, JobAction::Cancel).unwrap();
    world.submit(600, "partition=high cpus=4 gres=gpu:1");
    assert_eq!(world.state(low), JobState::Suspended);
    world.restart();
    world.run_for(720);
    assert_eq!(world.state(low), JobState::Completed);
}

#[test]
fn a_daily_reservation_comes_again_and_ends_its_jobs() {
    let mut world = cluster(FOUR_NODES);
    let settings = "ReservationName=class Users=first NodeCnt=4 StartTime=now+1hour Duration=60 Flags=DAILY";
    world.administer(Verb::Create, Entity::Reservation, settings).unwrap();
    let (inside, outside) = (world.submit(9000, "reservation=class"), world.submit(60, "time=90"));
    assert_eq!(
        [world.reason(inside), world.reason(outside)],
        ["Reservation", "ReqNodeNotAvail, May be reserved for other job"]
    );
    let refusal = world.try_submit("second", &job(1, "reservation=class")).unwrap_err();
    assert_eq!(refusal.phrase, "Access denied to requested reservation");
    world.run_for(3600);
    assert_eq!(world.state(inside), JobState::Running);
    world.run_for(3610);
    assert_eq!([world.state(inside), world.state(outside)], [JobState::Timeout, JobState::Running]);
    assert_eq!(world.snapshot.reservations["class"].start / 3600, (world.now / 1000 + 23 * 3600) / 3600);
}

#[test]
fn reserved_licenses_are_kept_from_other_jobs() {
    let mut world = cluster(&format!("{FOUR_NODES}\nLicenses=solver:3"));
    world
        .administer(Verb::Create, Entity::Reservation, "ReservationName=own Users=first Licenses=solver:2 Duration=60")
        .unwrap();
    let outside = world.submit(100, "licenses=solver:2");
    let inside = world.submit(100, "licenses=solver:2 reservation=own");
    assert_eq!((world.reason(outside).as_str(), world.state(inside)), ("Licenses", JobState::Running));
}

#[test]
fn a_job_that_can_no_longer_meet_its_deadline_is_dropped() {
    let mut world = cluster(FOUR_NODES);
    world.submit(3000, "nodes=4 exclusive= time=60");
    let now = world.now / 1000;
    let late = world.submit(60, &format!("time=10 deadline={}", now + 1200));
    let flexible = world.submit(60, &format!("time=100 time-min=5 deadline={}", now + 3600));
    assert!(world.try_submit("first", &job(1, &format!("time=30 deadline={}", now + 1200))).is_err());
    world.run_for(3010);
    assert_eq!([world.state(late), world.state(flexible)], [JobState::Deadline, JobState::Running]);
    assert_eq!(world.job(flexible).time_limit, Some(10));
}

#[test]
fn a_job_that_ended_while_the_controller_was_down_spends_no_budget() {
    let mut world = cluster(&format!("{FOUR_NODES}\n{ACCOUNTING}"));
    world.add(Account, "Name=team GrpTRESMins=cpu=100");
    world.add(User, "Name=first Account=team");
    let long = world.submit(86_400, "cpus=1");
    let short = world.submit(60, "cpus=8");
    world.crash(true);
    world.run_for(3600);
    world.restart();
    // About 61 and 8 minutes of the 100 are spent.
    world.run_for(20 * 60);
    assert_eq!([long, short].map(|id| world.state(id)), [JobState::Running, JobState::Completed]);
    world.run_for(20 * 60);
    assert_eq!(world.state(long), JobState::Timeout);
}

#[test]
fn a_job_that_ended_while_the_controller_was_stopped_is_not_timed_out() {
    let mut world = cluster(FOUR_NODES);
    let id = world.submit(30, "time=1");
    // The controller does nothing for ten minutes, and then its timers fire before it has read what its nodes said.
    world.now += 600_000;
    world.run_for(10);
    assert_eq!(world.state(id), JobState::Completed);
}

#[test]
fn a_limit_on_nodes_counts_a_shared_node_once() {
    for limit in ["GrpTRES=node=1", "MaxTRESPerUser=node=1"] {
        let mut world = cluster(&format!("{FOUR_NODES}\n{ACCOUNTING}"));
        world.add(Qos, &format!("Name=narrow {limit}"));
        world.add(Account, "Name=team");
        world.add(User, "Name=first,second Account=team QOS=normal,narrow DefaultQOS=normal");
        world.submit(1000, "nodelist=n1 cpus=6");
        world.try_submit("second", &job(50, "nodelist=n3 cpus=2")).unwrap();
        let ids = ["nodelist=n3 cpus=2", "cpus=2", "cpus=2", "cpus=2", "cpus=2"]
            .map(|options| world.submit(1000, &format!("qos=narrow {options}")));
        assert_eq!(ids.map(|id| world.nodelist(id)), ["n3", "n3", "n3", "", ""], "{limit}");
        assert!(world.reason(ids[3]).contains("Node"), "{}", world.reason(ids[3]));
        world.restart();
        world.run_for(60);
        assert_eq!(ids.map(|id| world.nodelist(id)), ["n3", "n3", "n3", "n3", ""], "{limit}");
    }
}
