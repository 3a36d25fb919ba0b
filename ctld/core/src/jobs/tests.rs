use std::sync::Arc;

use conf::TaskSet;
use proto::{Exit, JobId, JobOptions, JobState};

use super::{Due, Jobs};
use crate::model::{Cause, Hold, Job, Requeue, Suspension};
use crate::reason::Reason;
use crate::testing::{Bench, NOW, config, context, spec};

const FAILURE: Exit = Exit { code: 3, signal: 0 };

fn empty(more: &str) -> Jobs {
    Jobs::new(config(more), 0, Vec::new(), std::iter::empty())
}

fn add(jobs: &mut Jobs, edit: impl FnOnce(&mut Job)) -> JobId {
    let id = jobs.take_ids(1).unwrap();
    let mut job = Job::new(id, Arc::new(spec(&jobs.config, 1, JobOptions::default())), NOW);
    edit(&mut job);
    jobs.add(job);
    id
}

fn end(jobs: &mut Jobs, id: JobId, cause: Cause, exit: Exit) -> Option<Arc<Job>> {
    let end = jobs.get(id).unwrap().end_by(cause, exit, NOW + 10, &jobs.config);
    jobs.end(id, end)
}

fn running(more: &str) -> (Jobs, JobId) {
    let mut bench = Bench::new(more);
    let job = bench.run(spec(&bench.config, 1, JobOptions { time_limit: Some(10), ..JobOptions::default() }));
    (bench.jobs, job.id)
}

#[test]
fn a_job_completes_until_its_last_node_is_released() {
    let (mut jobs, id) = running("");
    let job = end(&mut jobs, id, Cause::Exited, FAILURE).unwrap();
    assert_eq!((job.shown_state(), job.state()), (JobState::Completing, JobState::Failed));
    assert_eq!(job.reason(), Some(Reason::NonZeroExitCode));
    assert!(jobs.release(id, &[0], NOW + 11).unwrap().is_over());
}

#[test]
fn a_phase_allows_only_its_own_transitions() {
    let mut jobs = empty("");
    let id = add(&mut jobs, |_| {});
    assert!(jobs.suspend(id, Suspension { since: NOW, ends_by_itself: false }).is_none());
    assert!(jobs.resume(id, NOW).is_none());
    assert!(jobs.get(id).unwrap().is_pending());
    assert!(end(&mut jobs, id, Cause::Cancelled { by: Some(7) }, Exit::default()).is_some());
    assert!(end(&mut jobs, id, Cause::TimeLimit, Exit::default()).is_none());
    assert_eq!(jobs.get(id).unwrap().cancelled_by(), Some(7));
}

#[test]
fn the_requeue_follows_from_the_cause() {
    let (jobs, id) = running("RequeueExit=3");
    let requeue = |cause, exit| jobs.get(id).unwrap().end_by(cause, exit, NOW, &jobs.config).requeue;
    assert_eq!(requeue(Cause::NodeFailed, Exit::default()), Some(Requeue { hold: None }));
    assert_eq!(requeue(Cause::PrologFailed, FAILURE), Some(Requeue { hold: Some(Hold::Failure) }));
    assert_eq!(requeue(Cause::Exited, FAILURE), Some(Requeue { hold: None }));
    for cause in [Cause::Exited, Cause::TimeLimit, Cause::SupervisorLost, Cause::Evicted] {
        assert_eq!(requeue(cause, Exit::default()), None, "{cause:?}");
    }
}

#[test]
fn an_attempt_that_lost_its_node_can_turn_out_to_have_finished() {
    let (mut jobs, id) = running("MaxBatchRequeue=0");
    let cx = &mut context();
    end(&mut jobs, id, Cause::NodeFailed, Exit::default());
    let over = jobs.release(id, &[0], NOW + 10).unwrap();
    jobs.requeue(cx, &over, None);
    let waiting = jobs.cloned(id).unwrap();
    assert_eq!((waiting.attempt, waiting.hold), (1, Some(Hold::Failure)));
    let own_end = waiting.end_by(Cause::Exited, Exit::default(), NOW + 5, &jobs.config);
    let finished = jobs.correct(cx, &waiting, own_end).unwrap();
    assert_eq!((finished.attempt, finished.state(), finished.hold), (0, JobState::Completed, None));
}

#[test]
fn a_suspension_puts_off_the_time_limit() {
    let (mut jobs, id) = running("");
    let due = |jobs: &Jobs| jobs.next_due(jobs.get(id).unwrap(), NOW, |_, limit| Some(limit));
    assert_eq!(due(&jobs), Some((NOW + 600, Due::TimeUp)));
    jobs.suspend(id, Suspension { since: NOW + 100, ends_by_itself: false });
    assert_eq!(due(&jobs), None);
    jobs.resume(id, NOW + 150);
    assert_eq!(due(&jobs), Some((NOW + 650, Due::TimeUp)));
}

#[test]
fn an_end_wakes_only_the_jobs_that_depend_on_it() {
    let mut jobs = empty("");
    let first = add(&mut jobs, |_| {});
    let dependency = jobs.read_dependency(&format!("afterok:{first}"), None, NOW).unwrap();
    let dependent = add(&mut jobs, |job| job.dependency = dependency);
    add(&mut jobs, |_| {});
    while jobs.next_to_assess().is_some() {}

    let cancelled = end(&mut jobs, first, Cause::Cancelled { by: None }, Exit::default()).unwrap();
    jobs.close(&mut context(), &cancelled);
    assert_eq!(Vec::from_iter(std::iter::from_fn(|| jobs.next_to_assess())), [first, dependent]);
    jobs.update_dependency(dependent, NOW);
    assert_eq!(Jobs::own_wait(jobs.get(dependent).unwrap(), NOW), Some(Reason::DependencyNeverSatisfied));
}

#[test]
fn the_last_task_of_an_array_keeps_its_id() {
    let mut jobs = empty("");
    let array = jobs.take_ids(1).unwrap();
    let part = jobs.create_array(&mut context(), array, TaskSet::parse("4-5", 10).unwrap(), None);
    let spec = Arc::new(spec(&jobs.config, 1, JobOptions::default()));
    jobs.add(Job { array: Some(part), ..Job::new(array, spec, NOW) });
    assert_eq!(jobs.unfold_first(array), Some(2));
    assert_eq!(jobs.unfold_first(array), Some(array));
    assert_eq!(jobs.array_task(array, 4).unwrap().id, 2);
    assert_eq!(jobs.get(array).unwrap().label(), "1_5");
}

#[test]
fn ids_start_again_and_pass_over_those_in_use() {
    let mut jobs = empty("FirstJobId=1\nMaxJobId=4");
    jobs.take_ids(1);
    add(&mut jobs, |_| {});
    assert_eq!(jobs.take_ids(2), Some(3));
    assert_eq!(jobs.take_ids(2), Some(3), "1 and 2 are not both free");
    assert_eq!(jobs.take_ids(3), None);
}
