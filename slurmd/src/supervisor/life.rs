//! A supervisor's life, in order.

use std::time::{Duration, Instant};

use proto::stream::{self, Command, Launch};

use super::children::Helper;
use super::events::{serve_until, serve_while_user_may_delay};
use super::fork::describe;
use super::stages::Stages;
use super::step::Step;
use crate::cgroupfs;
use crate::journal::{Entry, Journal};
use crate::plan::{Failure, Plan, Report};

/// How long srun may take to send the command.
const LAUNCH_PATIENCE: Duration = Duration::from_secs(60);
/// How long a command that has been dismissed may take to read the rest.
const LINGER: Duration = Duration::from_secs(600);
/// How long forwarded connections may take to pass on what the tasks have written to them.
const LAST_BYTES: Duration = Duration::from_secs(2);

pub(super) fn run(mut step: Step, mut journal: Journal) {
    if let Err(failure) = begin(&step.plan, &mut journal) {
        step.fail(failure);
    }
    await_launch(&mut step);
    serve_until(&mut step, None, |step| !step.is_frozen() || step.is_ending());
    let mut stages = Stages::new();
    stages.start_tasks(&mut step, &mut journal);
    if let Some(text) = step.plan.start.batch.as_ref().and_then(|batch| batch.notice.clone()) {
        step.notice(&text);
    }
    while !step.children.all_tasks_ended() {
        serve_until(&mut step, None, |step| !step.newly_ended_tasks.is_empty());
        for local_id in std::mem::take(&mut step.newly_ended_tasks) {
            stages.start_epilogs(&mut step, local_id);
        }
    }
    step.signals.stop_killing();
    serve_while_user_may_delay(&mut step, |step| step.children.has_helper(Helper::Epilog));
    stages.release(&mut step);
    kill_leftovers(&mut step);
    stages.undo(&mut step);
    serve_while_user_may_delay(&mut step, |step| step.clients.backlog() > 0);
    report_end(&mut step, &mut journal);
    step.daemon.close();
    // Closing a socket with unread input in it would throw away the output that is still on its way.
    serve_until(&mut step, Some(Instant::now() + LINGER), |step| step.clients.is_empty());
}

fn begin(plan: &Plan, journal: &mut Journal) -> Result<(), Failure> {
    let joined = cgroupfs::join(&plan.confinement.scope);
    // Once the session is recorded, a login may join this process's view.
    let entered = super::job_view::enter(plan);
    journal
        .add(&Entry::Session(std::process::id()))
        .map_err(|error| Failure::Node(format!("cannot write to the spool folder: {}", describe(&error))))?;
    joined.map_err(|error| Failure::Node(format!("cannot join the systemd scope for jobs: {error}")))?;
    plan.failure.clone().map_or(entered, Err)
}

fn await_launch(step: &mut Step) {
    // It only keeps its cgroup open to logins, which are then killed as leftovers.
    if step.plan.is_extern() {
        serve_until(step, None, |step| step.may_start().is_err());
        return;
    }
    if let Some(launch) = launch_of_batch(&step.plan) {
        step.launch = Some(launch.into());
        return;
    }
    let deadline = Instant::now() + LAUNCH_PATIENCE;
    if !serve_until(step, Some(deadline), |step| step.launch.is_some() || step.is_ending()) {
        step.fail(Failure::Launch(format!("srun did not reach {} within a minute", step.plan.settings.node)));
    }
}

/// A batch script is a step of one task, whose streams are files. Its variables stay in the plan.
fn launch_of_batch(plan: &Plan) -> Option<Launch> {
    let batch = plan.start.batch.as_ref()?;
    let payload = &batch.payload;
    let arguments = [plan.script().into()].into_iter().chain(payload.arguments.iter().cloned()).collect();
    let no_input = batch.stdin.is_empty() || *batch.stdin == *b"/dev/null";
    Some(Launch {
        commands: vec![Command { ranks: Vec::new(), arguments }],
        work_dir: plan.start.job.work_dir.clone(),
        umask: payload.umask,
        limits: payload.limits.clone(),
        stdin: if no_input { stream::Input::None } else { stream::Input::File(batch.stdin.clone()) },
        stdout: stream::Output::File(batch.stdout.clone()),
        stderr: stream::Output::File(batch.stderr.as_ref().unwrap_or(&batch.stdout).clone()),
        append: payload.append,
        sample_seconds: payload.sample_seconds,
        oom_kill_step: batch.oom_kill_step,
        container: payload.container.clone(),
        ..Launch::default()
    })
}

/// Kills what the tasks have left behind.
fn kill_leftovers(step: &mut Step) {
    let is_empty = |step: &Step| step.children.is_empty && step.plan.confinement.pids().is_empty();
    if is_empty(step) {
        return;
    }
    step.kill_now();
    // Writers end by themselves once the last process that could feed them is gone.
    serve_while_user_may_delay(step, |step| step.children.has_helper(Helper::Writer));
    serve_until(step, Some(Instant::now() + LAST_BYTES), |step| !step.children.has_helper(Helper::Tunnel));
    step.children.forget_helpers();
    step.kill_now();
    serve_until(step, None, is_empty);
    step.signals.stop_killing();
}

fn report_end(step: &mut Step, journal: &mut Journal) {
    let end = Box::new(step.finish());
    let is_recorded = journal.add(&Entry::Ended(end.clone())).is_ok();
    let report = Report::Ended(end);
    // The daemon hears first, so that the step's resources are free by the time that srun has returned.
    let mut is_reported = step.daemon.report(&report);
    step.clients.dismiss_all();
    step.clients.flush();
    if is_recorded && !is_reported {
        let _ = journal.sync();
    }
    // With a full disk, only this process knows how the step ended.
    while !is_recorded && !is_reported {
        serve_until(step, None, |step| step.daemon.is_connected());
        is_reported = step.daemon.report(&report);
    }
}
