//! Turns the controller's jobs and steps into records, for the history and for those still in the queue alike.

use std::mem::take;

use conf::Config;
use proto::accounting::{Consumption, JobRecord, StepRecord};
use proto::{Component, Exit, JobOptions, JobState, Usage};
use trestle_core::accounts::TresName;
use trestle_core::{Job, Spec, Step, Tasks};

use super::{measure, notes};

/// Slurm marks a kill for memory with a signal number of its own.
fn shown_exit(state: JobState, exit: Exit) -> Exit {
    if state == JobState::OutOfMemory { Exit { code: 0, signal: 125 } } else { exit }
}

pub(super) fn job_record(job: &Job, config: &Config) -> JobRecord {
    let Spec { details, owner, ask, .. } = &*job.spec;
    let ask = ask.to_resources();
    let run = job.run();
    // What the record has in fields of its own is taken out of these, so that it is stored once.
    let mut options = JobOptions { begin: job.begin, ..details.to_options() };
    let comment = options.comment.take().unwrap_or_default();
    let text = |text: &Option<String>| text.clone().unwrap_or_default();
    let is_requeued = job.requeue().is_some();
    let batch_only = |pattern: proto::Bytes| if job.is_batch() { pattern } else { proto::Bytes::default() };
    JobRecord {
        id: job.id,
        attempt: job.attempt,
        array_id: job.array.as_ref().map(|part| part.id),
        array_task: job.task_index(),
        het_id: job.spec.het.map(|het| het.job),
        array_pending: job.array.as_ref().and_then(|part| match &part.tasks {
            Tasks::Folded(set) => Some(set.to_string()),
            Tasks::One(_) => None,
        }),
        name: take(&mut options.name),
        uid: owner.uid,
        gid: owner.gid,
        user: owner.user.clone(),
        group: owner.group.clone(),
        account: text(&details.account),
        association: job.standing.association,
        partition: job.partition(),
        qos: text(&details.qos),
        qos_id: job.standing.qos,
        qos_requested: text(&details.qos),
        wckey: text(&details.wckey),
        mcs_label: text(&ask.mcs_label),
        reservation: job.reservation().unwrap_or_default().to_owned(),
        state: match job.state() {
            JobState::Preempted | JobState::NodeFail => job.state(),
            _ if is_requeued => JobState::Requeued,
            state => state,
        },
        cancelled_by: job.cancelled_by(),
        reason: match job.reason() {
            Some(reason) if run.is_none() => reason.to_string(),
            _ => String::new(),
        },
        exit: shown_exit(job.state(), job.exit()),
        derived_exit: run.map(|run| run.derived_exit).unwrap_or_default(),
        failed_node: run.and_then(|run| run.failed_node.as_deref()).unwrap_or_default().to_owned(),
        priority: details.priority.or(run.map(|run| run.placement.priority)).unwrap_or(0),
        backfilled: run.is_some_and(|run| run.placement.backfilled),
        submit: job.submitted,
        eligible: job.eligible,
        start: run.map(|run| run.start),
        end: job.ended(),
        suspended_seconds: run.map_or(0, |run| run.suspended_seconds.max(0) as u64),
        suspensions: run.map(|run| run.suspensions.clone()).unwrap_or_default(),
        time_limit: job.time_limit,
        nodes: run.map(|run| run.placement.nodelist.clone()).unwrap_or_default(),
        requested: job.requested.to_amounts(),
        allocated: run.map(|run| run.placement.tres.to_amounts()).unwrap_or_default(),
        gpu_mem: ask.gpu_mem,
        gpu_constraint: text(&ask.gpu_constraint),
        gpu_prefer: text(&ask.gpu_prefer),
        gpu_power: ask.gpu_power,
        constraints: text(&ask.constraint),
        licenses: text(&options.licenses),
        comment: if config.accounting.store_job_comment { comment } else { String::new() },
        admin_comment: options.admin_comment.take().unwrap_or_default(),
        extra: options.extra.take().unwrap_or_default(),
        work_dir: take(&mut options.work_dir),
        submit_line: take(&mut options.submit_line),
        stdin: batch_only(details.stdin.clone().unwrap_or_else(|| "/dev/null".into())),
        stdout: batch_only(job.stdout_pattern()),
        stderr: batch_only(details.stderr.clone().unwrap_or_default()),
        restarts: job.recovery().restarts.clone(),
        resumes: job.recovery().resumes,
        earlier_sizes: run
            .iter()
            .flat_map(|run| &run.healing().earlier_sizes)
            .map(|(until, tres)| (*until, tres.to_amounts()))
            .collect(),
        rest_of_request: Some(Box::new(Component { resources: ask, options })),
        notes: notes::of_job(job),
        exclusive: exclusivity(&job.request).to_owned(),
        shares_cpus: job.request.terms().shares_cpus,
        ..JobRecord::default()
    }
}

fn exclusivity(request: &select_tres::Request) -> &'static str {
    let terms = request.terms();
    if terms.exclusive_topology.is_some() {
        "TOPO"
    } else if request.is_exclusive() {
        "NODE"
    } else if terms.exclusive_user {
        "USER"
    } else if select_tres::is_exclusive_by_label(request.ask()) {
        "MCS"
    } else {
        ""
    }
}

/// About how many bytes a record's request adds to it.
pub(super) fn request_size(record: &JobRecord) -> usize {
    let Some(Component { resources, options }) = record.rest_of_request.as_deref() else { return 0 };
    job::OPTIONS.iter().map(|option| 4 + option.get(resources, options).bytes().len()).sum()
}

pub(super) fn step_record(step: &Step) -> StepRecord {
    let usage: Vec<(&str, &Usage)> = step.usage.iter().map(|(node, usage)| (&**node, usage)).collect();
    let is_block = step.layout.tasks.iter().flatten().map(|task| task.rank).is_sorted();
    let origin = step.origin.as_deref().cloned().unwrap_or_default();
    StepRecord {
        id: step.key.step,
        name: step.name.clone(),
        state: step.state,
        cancelled_by: step.cancelled_by,
        exit: shown_exit(step.state, step.exit),
        start: step.start,
        end: step.ended,
        time_limit: step.time_limit,
        nodes: step.nodelist.clone(),
        tasks: step.tasks,
        stdin: origin.stdin,
        stdout: origin.stdout,
        stderr: origin.stderr,
        distribution: if is_block { "Block" } else { "Cyclic" }.into(),
        allocated: step.tres.filtered(|name| *name != TresName::Billing).to_amounts(),
        submit_line: step.submit_line.clone(),
        measured: if step.ended.is_some() { measure(&usage, step.tasks) } else { None },
        image_digests: step.image_digests.clone(),
        notes: notes::of_step(step),
    }
}

/// What a job's steps used together. A GPU that steps shared, as `srun` does with its batch script, counts once.
pub(super) fn consumed(steps: &[StepRecord]) -> Consumption {
    let mut total = Consumption::default();
    let mut joules = std::collections::BTreeMap::<_, [u64; 2]>::new();
    for (step, measured) in steps.iter().filter_map(|step| Some((step, step.measured.as_ref()?))) {
        total.user_micros = total.user_micros.saturating_add(measured.consumed.user_micros);
        total.system_micros = total.system_micros.saturating_add(measured.consumed.system_micros);
        for gpu in &measured.gpus {
            let is_numbered = matches!(step.id, proto::StepId::Number(_));
            let sum = &mut joules.entry((&gpu.node, gpu.device)).or_default()[usize::from(is_numbered)];
            *sum = sum.saturating_add(gpu.energy_joules.unwrap_or(0));
        }
    }
    total.energy_joules = joules.values().fold(0, |sum: u64, [script, steps]| sum.saturating_add(*script.max(steps)));
    total
}
