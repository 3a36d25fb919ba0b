//! Long dependencies, large arrays and requests about many jobs: they act as small ones do, outlast a restart, and an
//! event touches few records at a time.

use std::sync::Arc;

use conf::{Config, TaskSet};
use proto::JobState::{Cancelled, Completed, Pending, Running};
use proto::accounting::{JobQuery, JobSelector};
use proto::control::{JobAction, JobFilter, Request, Target};
use proto::{JobId, Submission};

use crate::disk::Disk;
use crate::users::{caller, job, words};
use crate::world::World;

const HOLD: JobAction = JobAction::Hold { as_user: true };
/// No commit may hold more jobs than this, however many a request or an event concerns.
const MOST_IN_A_COMMIT: usize = 900;

fn world_on(disk: Disk, more: &str) -> World {
    let common = "SelectType=select/cons_tres\nSelectTypeParameters=CR_Core_Memory\nDefMemPerCPU=100\nSlurmdTimeout=0
        MaxArraySize=100000\nMaxJobCount=100000\nSchedulerParameters=requeue_delay=0\nNodeName=n1 CPUs=4 RealMemory=8000
        PartitionName=main Nodes=ALL Default=YES\nPartitionName=shut Nodes=ALL State=DOWN";
    let mut world = World::new(Config::from_text(&format!("{common}\n{more}")).unwrap(), 0, disk);
    world.is_checked = false;
    world
}

fn world() -> World {
    world_on(Disk::default(), "MinJobAge=0")
}

fn submit_all(world: &mut World, submissions: impl IntoIterator<Item = Submission>) -> Vec<JobId> {
    submissions.into_iter().map(|submission| world.try_submit("first", &submission).unwrap()).collect()
}

fn held_jobs(world: &mut World, count: usize) -> Vec<JobId> {
    let mut held = job(1, "");
    held.options.hold = true;
    submit_all(world, vec![held; count])
}

fn terms(kind: &str, join: &str, ids: &[JobId]) -> String {
    ids.iter().map(|id| format!("{kind}:{id}")).collect::<Vec<_>>().join(join)
}

fn send_for_tasks(world: &mut World, array: JobId, tasks: impl IntoIterator<Item = u32>, action: JobAction) {
    let target = |task: u32| Target { job: array, tasks: Some(task.to_string()), ..Target::default() };
    let targets = tasks.into_iter().map(target).collect();
    world.send_request("root", Request::Jobs { targets, filter: JobFilter::default(), action });
}

fn act_on_tasks(world: &mut World, array: JobId, tasks: impl IntoIterator<Item = u32>, action: JobAction) {
    send_for_tasks(world, array, tasks, action);
    world.run_for(1);
}

fn task(world: &World, array: JobId, index: u32) -> JobId {
    world.snapshot.jobs.array_task(array, index).unwrap().id
}

fn shown_dependency(world: &World, id: JobId) -> String {
    world.snapshot.jobs.whole_dependency(world.job(id)).map(|it| it.to_string()).unwrap_or_default()
}

/// Lets some seconds go by, and gives the most records that changed from one snapshot to the next.
fn most_changed(world: &mut World, seconds: i64) -> usize {
    let end = world.now + seconds * 1000;
    let mut most = 0;
    loop {
        let before = world.snapshot.jobs.by_id().clone();
        if !world.step(end) {
            world.now = end;
            return most;
        }
        let after = world.snapshot.jobs.by_id();
        if before.ptr_eq(after) {
            continue;
        }
        let is_kept = |(id, job): &(&JobId, &Arc<_>)| before.get(*id).is_some_and(|old| Arc::ptr_eq(old, job));
        most = most.max(before.len().max(after.len()) - after.iter().filter(is_kept).count());
    }
}

#[test]
fn the_tasks_of_an_array_share_a_long_dependency_and_a_restart_keeps_it() {
    let world = &mut world_on(Disk::real(), "MinJobAge=2");
    let named = held_jobs(world, 100);
    let typed = terms("afterok", ",", &named);
    let array = world.submit(1, &format!("array=1-30 dependency={typed},singleton"));
    act_on_tasks(world, array, 1..=20, JobAction::Update(words("TimeLimit=5")));

    let waiting: Vec<_> = world.snapshot.jobs.records(array).into_iter().cloned().collect();
    for &id in &named[..98] {
        world.send_action(id, JobAction::Release);
    }
    world.run_for(60);
    assert!(waiting.iter().all(|job| Arc::ptr_eq(job, world.snapshot.jobs.get(job.id).unwrap())));
    assert!(world.snapshot.jobs.get(named[0]).is_none());

    world.restart();
    world.run_for(3);
    let first = task(world, array, 1);
    let left = format!("afterok:{}(unfulfilled),afterok:{}(unfulfilled),singleton(unfulfilled)", named[98], named[99]);
    assert_eq!((shown_dependency(world, first), world.reason(first)), (left, "Dependency".into()));
    assert_eq!(world.job(first).details().dependency, Some(format!("{typed},singleton")));

    world.act(named[98], JobAction::Release).unwrap();
    world.run_for(3);
    assert_eq!(world.state(first), Pending);
    world.act(named[99], JobAction::Release).unwrap();
    world.run_for(200);
    assert!(world.snapshot.jobs.by_id().is_empty());
    assert!(world.disk.open().term_blocks.is_empty());

    // The history keeps one copy of the text, and shows it for each task.
    let query = JobQuery { jobs: vec![JobSelector { job: array, ..JobSelector::default() }], ..JobQuery::default() };
    let request = proto::accounting::Request::Jobs(Box::new(query));
    let reply =
        ctld::history::answer(&world.snapshot, &world.disk.reader(), &caller("root"), &request, world.now / 1000);
    let Ok(proto::accounting::Reply::Jobs(page)) = reply else { panic!("{reply:?}") };
    let texts: Vec<_> = page.jobs.into_iter().map(|it| it.rest_of_request.unwrap().options.dependency).collect();
    assert_eq!(texts, vec![Some(format!("{typed},singleton")); 30]);
}

#[test]
fn a_long_dependency_comes_out_as_a_short_one_does() {
    for count in [3, 40] {
        let world = &mut world_on(Disk::real(), "MinJobAge=0");
        let named = held_jobs(world, count);
        let mut waits_for = |kind, join| world.submit(1, &format!("dependency={}", terms(kind, join, &named)));
        let [all_ok, any_ok, any_failed, all_over] =
            [("afterok", ","), ("afterok", "?"), ("afternotok", "?"), ("afterany", ",")].map(|(a, b)| waits_for(a, b));
        let delayed = world
            .submit(1, &format!("dependency={}+10,{}", terms("after", ",", &named[..1]), terms("after", ",", &named)));

        world.act(named[0], JobAction::Cancel).unwrap();
        world.restart();
        world.run_for(10);
        assert_eq!(world.reason(all_ok), "DependencyNeverSatisfied");
        assert_eq!([any_ok, any_failed, all_over].map(|id| world.state(id)), [Pending, Completed, Pending]);

        // Whoever asks after a requeue waits for the job again.
        let typed = format!("dependency={}", terms("afternotok", "?", &named));
        world.submit(1, &typed);
        world.act(named[0], JobAction::Requeue { hold: true }).unwrap();
        let late = world.submit(1, &typed);
        assert_eq!(world.reason(late), "Dependency");

        for &id in &named {
            world.send_action(id, JobAction::Release);
        }
        world.run_for(60);
        assert_eq!([any_ok, all_over].map(|id| world.state(id)), [Completed; 2]);
        assert_eq!([late, delayed].map(|id| world.reason(id)), ["DependencyNeverSatisfied", "BeginTime"]);
        world.run_for(600);
        assert_eq!(world.state(delayed), Completed);
    }
}

#[test]
fn a_cancelled_job_that_is_requeued_waits_for_its_long_dependency_again() {
    let world = &mut world();
    let named = held_jobs(world, 20);
    let dependent = world.submit(1, &format!("dependency={}", terms("afterany", ",", &named)));
    let circle = JobAction::Update(words(&format!("Dependency=afterok:{dependent}")));
    assert!(world.act(named[7], circle).unwrap_err().phrase.contains("Circular"));
    for &id in [dependent].iter().chain(&named[1..]) {
        world.act(id, JobAction::Cancel).unwrap();
    }
    world.act(dependent, JobAction::Requeue { hold: false }).unwrap();
    assert_eq!(shown_dependency(world, dependent), format!("afterany:{}(unfulfilled)", named[0]));
    world.act(named[0], JobAction::Cancel).unwrap();
    world.run_for(3);
    assert_eq!(world.state(dependent), Completed);
}

#[test]
fn scattered_tasks_outlast_a_restart_and_none_runs_twice() {
    let world = &mut world_on(Disk::real(), "MinJobAge=2");
    let listed: Vec<u32> = (0..2500).filter(|index| index * index % 7 < 2).collect();
    let typed = listed.iter().map(ToString::to_string).collect::<Vec<_>>().join(",");
    let mut submission = job(10, &format!("array={typed}"));
    submission.options.submit_line = format!("sbatch --array={typed}").into_bytes().into();
    let array = world.try_submit("first", &submission).unwrap();
    let mut expected = TaskSet::parse(&typed, 2500).unwrap();
    // A few are noted in the record, and many make a new list.
    for cancelled in [&listed[500..520], &listed[100..1000]] {
        act_on_tasks(world, array, cancelled.iter().copied().step_by(2), JobAction::Cancel);
        world.run_for(25);
        let before = world.job(array).clone();
        world.restart();
        assert_eq!((&world.job(array).array, &world.job(array).spec), (&before.array, &before.spec));
    }
    world.run_for(30);
    world.act(array, JobAction::Cancel).unwrap();
    world.run_for(5);
    for ended in &world.disk.history {
        let tasks = ended.array.as_ref().unwrap().tasks.to_set();
        assert_eq!(tasks.intersection(&expected), tasks);
        expected = expected.without(&tasks);
    }
    assert!(expected.is_empty());
}

#[test]
fn a_throttle_moves_few_of_the_tasks_that_are_ready() {
    let world = &mut world();
    // Only the first task has a counterpart to wait for.
    let first = world.submit(1, "array=1 partition=shut");
    world.send_submission("first", &job(10, &format!("array=1-2000%2 dependency=aftercorr:{first}")));
    assert!(most_changed(world, 2) < MOST_IN_A_COMMIT);
    let array = first + 1;
    assert_eq!(world.snapshot.jobs.records(array).len(), 2000);
    assert!(most_changed(world, 25) < 10);
    let states = [1, 5, 6, 7, 8].map(|index| world.state(task(world, array, index)));
    assert_eq!(states, [Pending, Completed, Running, Running, Pending]);
    assert_eq!([8, 2000].map(|index| world.reason(task(world, array, index))), ["JobArrayTaskLimit"; 2]);

    // Tasks that cannot start keep no place from those that can.
    act_on_tasks(world, array, 8..=20, JobAction::Update(words("Partition=shut")));
    act_on_tasks(world, array, [21], HOLD);
    world.run_for(5);
    assert_eq!([22, 23].map(|index| world.state(task(world, array, index))), [Running; 2]);

    send_for_tasks(world, array, [2000], JobAction::Update(words("ArrayTaskThrottle=6")));
    world.run_for(1);
    assert_eq!(world.snapshot.jobs.array(array).unwrap().active, 4);
    assert_eq!(world.reason(task(world, array, 2000)), "Priority");
    send_for_tasks(world, array, [2000], JobAction::Update(words("ArrayTaskThrottle=0")));
    assert!(most_changed(world, 2) < MOST_IN_A_COMMIT);
    assert!(world.job(task(world, array, 2000)).reason().is_none());
}

#[test]
fn a_throttle_holds_whatever_is_done_to_the_tasks() {
    let world = &mut world();
    world.noisy = true;
    let array = world.submit(7, "array=1-60%3");
    for _ in 0..150 {
        let actions =
            [HOLD, JobAction::Release, JobAction::Requeue { hold: false }, JobAction::Update(words("TimeLimit=9"))];
        let action = actions[world.random.within(0..=3) as usize].clone();
        let index = world.random.within(1..=60);
        act_on_tasks(world, array, [index], action);
        assert!(world.snapshot.jobs.array(array).unwrap().active <= 3);
    }
    world.send_action(array, JobAction::Release);
    world.run_for(600);
    assert!(world.snapshot.jobs.records(array).iter().all(|task| task.state() == Completed));
}

#[test]
fn singletons_take_turns_and_wait_for_a_later_job_that_has_started() {
    let world = &mut world();
    let gate = held_jobs(world, 1)[0];
    let first = world.submit(1000, "partition=shut");
    let singletons = submit_all(world, vec![job(1000, "dependency=singleton"); 50]);
    let later = world.submit(1000, &format!("dependency=afterany:{gate}"));
    world.act(gate, JobAction::Cancel).unwrap();
    world.act(first, JobAction::Cancel).unwrap();
    assert_eq!([later, singletons[0]].map(|id| world.state(id)), [Running, Pending]);
    world.act(later, JobAction::Requeue { hold: true }).unwrap();
    for pair in singletons.windows(2) {
        assert_eq!([pair[0], pair[1]].map(|id| world.state(id)), [Running, Pending]);
        world.act(pair[0], JobAction::Cancel).unwrap();
    }
}

#[test]
fn one_failure_that_sinks_many_jobs_takes_slices_and_so_does_forgetting_them() {
    for is_chain in [false, true] {
        let world = &mut world_on(Disk::default(), "MinJobAge=1\nDependencyParameters=kill_invalid_depend");
        let root = held_jobs(world, 1)[0];
        let dependent = |place| job(1, &format!("dependency=afterok:{}", if is_chain { root + place } else { root }));
        submit_all(world, (0..1500).map(dependent));
        world.send_action(root, JobAction::Cancel);
        assert!(most_changed(world, 5) < MOST_IN_A_COMMIT);
        assert!(world.snapshot.jobs.by_id().is_empty() && world.nodes[0].launched.is_empty());
    }
}

#[test]
fn a_request_about_many_jobs_keeps_pace_with_the_disk() {
    let world = &mut world();
    let ids = submit_all(world, vec![job(1, "partition=shut"); 1500]);
    let top = vec![Target { job: ids[1499], ..Target::default() }];
    let actions =
        [HOLD, JobAction::Release, JobAction::Update(words("TimeLimit=5")), JobAction::Top, JobAction::Cancel];
    for action in actions {
        let targets = if action == JobAction::Top { top.clone() } else { Vec::new() };
        let client = world.send_request("root", Request::Jobs { targets, filter: JobFilter::default(), action });
        assert!((1..MOST_IN_A_COMMIT).contains(&most_changed(world, 1)));
        world.await_reply(client).unwrap();
    }
    let is_done = |&id: &JobId| {
        let job = world.job(id);
        (job.state(), job.time_limit, job.details().nice > 0) == (Cancelled, Some(5), id != ids[1499])
    };
    assert!(ids.iter().all(is_done));
}

#[test]
fn a_cancel_reaches_the_tasks_that_start_while_it_goes_on() {
    let world = &mut world();
    let first = submit_all(world, vec![job(1000, "array=1-100 partition=shut"); 2500])[0];
    let filter = JobFilter { uids: vec![1], ..JobFilter::default() };
    let client = world.send_request("first", Request::Jobs { targets: Vec::new(), filter, action: JobAction::Cancel });
    while world.snapshot.jobs.iter().all(|job| !job.has_ended()) {
        world.step(world.now + 1000);
    }
    // The first array's turn comes last.
    world.send_action(first, JobAction::Update(words("Partition=main")));
    world.await_reply(client).unwrap();
    assert_eq!(world.snapshot.jobs.array(first).unwrap().single.len(), 4);
    assert!(world.snapshot.jobs.iter().all(|job| job.has_ended()));
}
