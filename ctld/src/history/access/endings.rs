//! The facts of a job's end, from its record and those of its steps.

use std::collections::BTreeMap;
use std::mem::discriminant;

use conf::TaskSet;
use proto::access::{Cause, Ending, Explanation, FailedStep, SHELL_STEP};
use proto::accounting::{JobRecord, StepRecord};
use proto::control::Target;
use proto::{JobId, JobState, Refusal, StepId};

use super::logs;
use super::selection::{self, Found};
use crate::history::context::Context;

const MOST_ATTEMPTS: usize = 4;

pub fn explain(context: &Context, target: &Target) -> Result<Explanation, Refusal> {
    let mut explanation = Explanation { is_over: true, ..Explanation::default() };
    let mut first_task = None;
    let mut task_count = 0_u32;
    selection::visit(context, target, |found| {
        explanation.is_over &= found.is_over;
        task_count = task_count.saturating_add(found.tasks.len());
        if found.tasks.is_empty() {
            explanation.endings.extend(endings_of(context, &found));
        } else {
            first_task.get_or_insert_with(|| endings_of(context, &found));
            add_tasks(&mut explanation, context, &found);
        }
    })?;
    if task_count == 1 {
        let endings = first_task.unwrap_or_default();
        return Ok(Explanation { is_over: explanation.is_over, endings, ..Explanation::default() });
    }
    for (tasks, _) in &mut explanation.groups {
        *tasks = TaskSet::from_runs(std::mem::take(tasks)).runs().to_vec();
    }
    Ok(explanation)
}

fn endings_of(context: &Context, found: &Found) -> Vec<Ending> {
    let ended = found.attempts.iter().rev().filter(|attempt| attempt.end.is_some());
    ended.take(MOST_ATTEMPTS).map(|attempt| ending(context, found, attempt)).collect()
}

fn add_tasks(explanation: &mut Explanation, context: &Context, found: &Found) {
    if !found.is_over {
        explanation.unfinished = explanation.unfinished.saturating_add(found.tasks.len());
        return;
    }
    let cause = cause_of(context, found.last);
    match explanation.groups.iter_mut().find(|(_, example)| are_alike(&example.cause, &cause)) {
        Some((tasks, _)) => tasks.extend_from_slice(found.tasks.runs()),
        None => explanation.groups.push((found.tasks.runs().to_vec(), ending(context, found, found.last))),
    }
}

/// Particulars that differ from task to task, such as a file's name, make no group of their own.
fn are_alike(one: &Cause, other: &Cause) -> bool {
    match one {
        Cause::Exited(_) | Cause::Cancelled(_) => one == other,
        _ => discriminant(one) == discriminant(other),
    }
}

fn ending(context: &Context, found: &Found, record: &JobRecord) -> Ending {
    let end = record.end.unwrap_or(context.now);
    let failed = first_to_fail(record);
    let ran_out = work(record).find(|step| step.state == JobState::OutOfMemory);
    let measured = ran_out.or(failed).or_else(|| work(record).find(|step| step.notes.memory.is_some()));
    Ending {
        job: label(found),
        attempt: record.attempt,
        was_requeued: record.attempt < found.last.attempt,
        state: record.state,
        cause: cause_of(context, record),
        reason: record.notes.reason.clone(),
        end,
        elapsed: record.start.map(|start| end.abs_diff(start).saturating_sub(record.suspended_seconds)),
        nodes: record.nodes.clone(),
        failed_step: failed.map(|step| FailedStep {
            step: step.id,
            name: step.name.clone(),
            state: step.state,
            notes: step.notes.clone(),
        }),
        memory: measured.and_then(|step| Some((step.id, step.notes.memory.clone()?))),
        gpu_errors: gpu_errors(record),
        logs: logs::files_of(context, record),
    }
}

fn label(found: &Found) -> String {
    let record = found.last;
    match (found.tasks.first(), record.het_offset()) {
        (Some(task), _) => format!("{}_{task}", record.family()),
        (None, Some(offset)) => format!("{}+{offset}", record.family()),
        (None, None) => record.id.to_string(),
    }
}

/// The job's own steps.
fn work(record: &JobRecord) -> impl Iterator<Item = &StepRecord> {
    record.steps.iter().filter(|step| step.name != SHELL_STEP && step.id != StepId::Extern)
}

/// A script ends its steps when it fails, so a step that failed by itself did so before the script.
fn first_to_fail(record: &JobRecord) -> Option<&StepRecord> {
    let has_failed = |step: &&StepRecord| {
        let notes = &step.notes;
        let was_stopped = step.state == JobState::Timeout || step.cancelled_by.is_some();
        notes.first_failure.is_some()
            || notes.launch_failure.is_some()
            || notes.node_failure.is_some()
            || notes.has_hung
            || step.state == JobState::OutOfMemory
            || (was_stopped && step.state != record.state)
    };
    let time_ms = |step: &StepRecord| match &step.notes.first_failure {
        Some((_, task)) => task.time_ms,
        None => step.end.unwrap_or(step.start).saturating_mul(1000),
    };
    work(record).filter(has_failed).min_by_key(|step| (step.id == StepId::Batch, time_ms(step)))
}

/// A script and its steps may have seen the same errors.
fn gpu_errors(record: &JobRecord) -> Vec<(String, u32, u64)> {
    let mut errors = BTreeMap::new();
    for gpu in record.steps.iter().filter_map(|step| step.measured.as_ref()).flat_map(|measured| &measured.gpus) {
        if gpu.errors > 0 {
            let most = errors.entry((&gpu.node, gpu.device)).or_insert(0);
            *most = gpu.errors.max(*most);
        }
    }
    errors.into_iter().map(|((node, device), count)| (node.clone(), device, count)).collect()
}

/// Why an attempt ended, for anyone who may see its record. The record must have its steps.
pub fn open_cause(context: &Context, record: &JobRecord) -> Cause {
    match cause_of(context, record) {
        cause if context.may_look_into(record.uid) => cause,
        Cause::NotLaunched(_) => Cause::NotLaunched(String::new()),
        Cause::DeviceFault(_) => Cause::DeviceFault(String::new()),
        Cause::Preempted { .. } => Cause::Preempted { job: None, user: None },
        cause => cause,
    }
}

fn cause_of(context: &Context, record: &JobRecord) -> Cause {
    let notes = &record.notes;
    // While a job is on its way back to the queue, its state does not say why.
    let is_or_requeued = |state| record.state == state || record.state == JobState::Requeued;
    if let Some(fault) = &notes.device_fault
        && is_or_requeued(JobState::NodeFail)
    {
        return Cause::DeviceFault(fault.clone());
    }
    if let Some(failure) = launch_failure(record)
        && is_or_requeued(JobState::Failed)
    {
        return Cause::NotLaunched(failure.clone());
    }
    match record.state {
        JobState::Completed => Cause::Completed,
        JobState::OutOfMemory => Cause::OutOfMemory,
        JobState::Timeout if main_step(record).is_some_and(|step| step.notes.has_hung) => Cause::Hang,
        JobState::Timeout => Cause::TimeLimit(record.time_limit),
        JobState::Deadline => Cause::Deadline,
        JobState::Cancelled => Cause::Cancelled(record.cancelled_by.map(|uid| user_name(context, uid))),
        JobState::NodeFail | JobState::BootFail => Cause::NodeFailure(record.failed_node.clone()),
        JobState::Preempted => preempted(context, notes.preempted_for),
        JobState::Requeued if notes.preempted_for.is_some() => preempted(context, notes.preempted_for),
        JobState::Requeued if record.exit.is_success() => Cause::Requeued,
        _ => Cause::Exited(record.exit),
    }
}

/// The step that the job was made for.
fn main_step(record: &JobRecord) -> Option<&StepRecord> {
    let main = if selection::is_batch(record) { StepId::Batch } else { StepId::Number(0) };
    record.steps.iter().find(|step| step.id == main)
}

fn launch_failure(record: &JobRecord) -> Option<&String> {
    // Under salloc the first step is one of many.
    let is_whole_job = selection::is_batch(record) || work(record).count() == 1;
    let of_step = if is_whole_job { main_step(record) } else { None };
    record.notes.prolog_failure.as_ref().or_else(|| of_step?.notes.launch_failure.as_ref())
}

fn user_name(context: &Context, uid: u32) -> String {
    match context.snapshot.policy.ledger.identities().person(uid) {
        Some(person) => person.name.clone(),
        None if uid == context.caller.uid => context.caller.user.clone(),
        None => service::find_user(&uid.to_string()).map_or_else(|_| format!("uid {uid}"), |user| user.name),
    }
}

/// PrivateData may hide the other job, which is then not named.
fn preempted(context: &Context, preemptor: Option<JobId>) -> Cause {
    let user = preemptor.and_then(|job| selection::visible_user(context, job));
    let is_private = context.restricted_to(context.snapshot.config.accounting.private_data.jobs).is_some();
    let job = if is_private && user.is_none() { None } else { preemptor };
    Cause::Preempted { job, user }
}
