use std::sync::Arc;

use proto::control::Event;
use proto::node::{EndCause, StepEnd};
use proto::{Exit, JobOptions, JobState, Response, StepRequest};

use super::{Plan, Request, Steps};
use crate::io::Effect;
use crate::model::{Job, Step};
use crate::testing::{Bench, NOW, context, spec};

fn with_job() -> (Bench, Arc<Job>) {
    let mut bench = Bench::new("");
    let job = bench.run(spec(&bench.config, 2, JobOptions::default()));
    (bench, job)
}

fn request(bench: &Bench, job: &Job, client: u64) -> Request {
    Request::read(&bench.site(), client, job, StepRequest { job: job.id, ..StepRequest::default() }).unwrap()
}

fn plan(bench: &Bench, steps: &Steps, job: &Job) -> Plan<Vec<Step>> {
    request(bench, job, 1).plan(&bench.site(), |job| steps.of(job.key()).cloned().collect()).unwrap()
}

fn start(bench: &Bench, steps: &mut Steps, job: &Job) -> Arc<Step> {
    let Plan::Ready(mut planned) = plan(bench, steps, job) else { panic!("the step waits") };
    steps.start(&mut context(), &bench.site(), job, planned.remove(0))
}

#[test]
fn a_step_waits_for_the_one_that_has_its_cpus() {
    let (bench, job) = with_job();
    let mut steps = Steps::default();
    let first = start(&bench, &mut steps, &job);
    let Plan::Waits(wait) = plan(&bench, &steps, &job) else { panic!("the step does not wait") };
    assert_eq!(wait.cause, format!("what it needs is held by step {}.0", job.id));

    assert!(steps.close(&mut context(), first.key, false).is_none());
    steps.ended_on(0, "n1".into(), &StepEnd { step: first.key, ..StepEnd::default() }, NOW);
    assert_eq!(steps.close(&mut context(), first.key, false).unwrap().state, JobState::Completed);
    assert!(matches!(plan(&bench, &steps, &job), Plan::Ready(_)));
}

#[test]
fn a_container_is_refused_on_a_node_that_would_pass_it_over() {
    let (mut bench, job) = with_job();
    let plan = |bench: &Bench, needs_container| {
        let asked = StepRequest { job: job.id, needs_container, ..StepRequest::default() };
        Request::read(&bench.site(), 1, &job, asked).unwrap().plan(&bench.site(), |_| Vec::new())
    };
    bench.nodes.heard_from(&mut context(), 0, None);
    assert!(plan(&bench, false).is_ok());
    assert_eq!(plan(&bench, true).err().unwrap().notes, ["slurmd on n1 is too old to run containers; upgrade it"]);
    bench.nodes.heard_from(&mut context(), 0, Some(Default::default()));
    assert!(plan(&bench, true).is_ok());
}

#[test]
fn the_first_cause_of_an_ending_decides_the_state() {
    let (bench, job) = with_job();
    let mut steps = Steps::default();
    let key = start(&bench, &mut steps, &job).key;
    let cx = &mut context();
    steps.end(cx, &bench.nodes, key, EndCause::TimeLimit, None);
    steps.end(cx, &bench.nodes, key, EndCause::Cancelled, Some(0));
    assert_eq!(cx.output.effects.len(), 1);
    steps.ended_on(
        0,
        "n1".into(),
        &StepEnd { step: key, exit: Exit { code: 0, signal: 15 }, ..StepEnd::default() },
        NOW,
    );
    assert_eq!(steps.close(cx, key, false).unwrap().state, JobState::Timeout);
}

#[test]
fn waiting_requests_are_refused_when_their_job_ends() {
    let (bench, job) = with_job();
    let mut steps = Steps::default();
    for client in [1, 2, 3] {
        steps.requests.add(job.id, request(&bench, &job, client));
    }
    steps.requests.withdraw(2);
    let cx = &mut context();
    steps.requests.refuse(cx, job.id, job.id);
    assert!(matches!(
        cx.output.effects[..],
        [Effect::Client(1, Response::Refused(_)), Effect::Client(3, Response::Refused(_))]
    ));
}

#[test]
fn a_watcher_hears_of_an_end_once() {
    let mut steps = Steps::default();
    let cx = &mut context();
    steps.watchers.add(cx, 1, 7);
    let end = Event::Ended { job: 7, state: JobState::Completed, exit: Exit::default() };
    steps.watchers.dismiss(cx, 7, &end);
    steps.watchers.dismiss(cx, 7, &end);
    assert_eq!(cx.output.effects.len(), 1);
    assert!(steps.watchers.remove(1).is_empty());
}
