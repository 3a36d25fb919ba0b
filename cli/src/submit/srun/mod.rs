//! srun: runs a step, in the job that it is inside or in a job made for it.

mod hooks;
mod launch;
mod multi_prog;
mod streams;

use std::time::Duration;

use proto::{Exit, JobId, JobKind, Resources, StepRequest};

use self::launch::Plan;
use super::chosen::{Choice, Chosen, Source};
use super::signals::Signals;
use super::step::{self, Waiting};
use super::{allocate, choices, environment, jobs, request, table, values};
use crate::client::Client;
use crate::command::{Command, Outcome};
use crate::failure::{self, Failure};
use crate::options::Args;

pub(super) const COMMAND: Command = Command {
    name: "srun",
    about: "Run tasks in parallel, in the current job or in a new one",
    operands: "PROGRAM [ARGUMENTS...]",
    options: table::SRUN,
    details: "Inside a job, srun starts a step, and takes from the job whatever its own options do not say.\n\
              Its status is the highest of its tasks'.\n\n\
              Examples:\n  srun --ntasks=8 --gpus-per-task=1 python train.py\n  srun --gpus=1 --pty bash",
    stop_at_operand: true,
    usage_status: 255,
    run,
    ..Command::SLURM
};

fn run(args: &Args) -> Outcome {
    if choices::answer(&COMMAND, args)? {
        return Ok(0);
    }
    let mut chosen = Chosen::gather(&COMMAND, Vec::new(), args);

    request::check_operands(&args.operands, true)?;
    let target = chosen.read("jobid", jobs::parse_target)?.filter(|_| !chosen.has("test-only"));
    let own_job = std::env::var("SLURM_JOB_ID").ok();
    let is_inside = target.is_some() && chosen.text("jobid") == own_job;
    if own_job.is_some() && !is_inside {
        chosen.split_off(|choice| is_set_by(choice, environment::describes_a_job));
    }
    chosen.split_off(|choice| is_set_by(choice, environment::reports_a_binding));
    let inherited = if target.is_some() { chosen.split_off(is_inherited) } else { Chosen::default() };
    chosen.settle(&COMMAND)?;
    let mut client = allocate::client(&chosen)?;

    let Some(program) = args.operands.first() else {
        if chosen.has("test-only") {
            return allocate::test(&mut client, allocate::submission(&chosen, JobKind::Run, "srun")?);
        }
        return Err(
            Failure::error("No command given to execute.").note("usage: srun [OPTIONS...] PROGRAM [ARGUMENTS...]")
        );
    };
    let name = request::base_name(program);
    let variables = if is_inside { environment::for_step() } else { environment::for_new_job() };
    let mut plan = Plan::new(&chosen, &args.operands, client.config(), variables)?;
    let mut request = step_request(&chosen, &name)?;
    if request.own.ntasks.is_none() && !inherited.has("ntasks") {
        request.own.ntasks = plan.task_count();
    }

    let Some(target) = target else {
        let mut submission = allocate::submission(&chosen, JobKind::Run, &name)?;
        submission.resources = Resources { relative: None, ..request.own.clone() };
        submission.options.command = program.clone().into();
        if chosen.has("test-only") {
            return allocate::test(&mut client, submission);
        }
        let (grant, signals) = allocate::allocate(&mut client, &chosen, submission)?;
        let job = grant.job.job;
        plan.note_job_variables(grant.environment);
        // The job's own limit and patience have done their work.
        let request = StepRequest { job, whole_job: true, time_limit: None, immediate: false, ..request };
        let waiting = Waiting { signals: &signals, at_most: None, quiet: chosen.has("quiet") };
        return plan
            .run(&mut client, request, waiting)
            .inspect_err(|_| allocate::give_up(&mut client, job, Exit { code: 1, signal: 0 }));
    };
    request.job = jobs::resolve(&mut client, &target).map_err(|refusal| step::refused(target.job, refusal))?;
    request.inherited = inherited_resources(&inherited)?;
    run_in_job(&mut client, &chosen, plan, request)
}

fn run_in_job(client: &mut Client, chosen: &Chosen, plan: Plan, request: StepRequest) -> Outcome {
    warn_of_job_options(chosen, request.job);
    let at_most = patience(chosen)?.filter(|patience| !patience.is_zero());
    plan.run(client, request, Waiting { signals: &Signals::catch()?, at_most, quiet: chosen.has("quiet") })
}

fn patience(chosen: &Chosen) -> Result<Option<Duration>, Failure> {
    chosen.read("immediate", values::patience)
}

fn is_set_by(choice: &Choice, variable: fn(&str) -> bool) -> bool {
    matches!(&choice.source, Source::Variable(name) if variable(name))
}

/// Whether a variable repeats the job's request, which the step's own options replace without a conflict.
fn is_inherited(choice: &Choice) -> bool {
    is_set_by(choice, |name| name.starts_with("SLURM_") && name != "SLURM_STEP_GRES")
        && !table::steers_srun(choice.given.name)
}

/// A job states its CPUs for each task twice. Scripts and outer steps change only SLURM_CPUS_PER_TASK, so that one counts.
fn inherited_resources(inherited: &Chosen) -> Result<Resources, Failure> {
    let mut resources = request::resources(inherited)?;
    if let Some(list) = resources.tres_per_task.take_if(|_| resources.cpus_per_task.is_some()) {
        let others: Vec<_> = list.split(',').filter(|item| !item.starts_with("cpu=")).collect();
        resources.tres_per_task = (!others.is_empty()).then(|| others.join(","));
    }
    Ok(resources)
}

fn warn_of_job_options(chosen: &Chosen, job: JobId) {
    for choice in chosen.in_force().filter(|choice| table::is_for_jobs_only(choice.given.name)) {
        failure::warn(format!("--{} has no effect: the step runs in job {job}, which has started", choice.given.name));
    }
}

fn step_request(chosen: &Chosen, name: &str) -> Result<StepRequest, Failure> {
    let mut own = request::resources(chosen)?;
    request::apply_host_file(&mut own)?;
    Ok(StepRequest {
        request_id: request::request_id()?,
        interactive: chosen.has("interactive"),
        name: chosen.text("job-name").unwrap_or_else(|| name.to_owned()),
        submit_line: request::submit_line(),
        own,
        exact: chosen.has("exact") || chosen.has("exclusive") && !chosen.has("whole"),
        whole: chosen.has("whole"),
        overlap: chosen.has("overlap"),
        external_launcher: chosen.has("external-launcher"),
        preserve_environment: chosen.has("preserve-env"),
        immediate: patience(chosen)?.is_some_and(|patience| patience.is_zero()),
        time_limit: chosen.read("time", values::time_limit)?.filter(|minutes| *minutes > 0),
        kill_on_bad_exit: chosen.read("kill-on-bad-exit", values::switch)?,
        ..StepRequest::default()
    })
}
