//! srun: runs a step, in the job that it is inside or in a job made for it.

mod background;
mod groups;
mod hooks;
mod image;
mod launch;
mod multi_prog;
mod port;
mod resume;
mod streams;
mod world;

use std::ffi::{OsStr, OsString};
use std::time::Duration;

use job::Scope;
use proto::control::Target;
use proto::{Environment, Exit, HetPart, JobId, JobKind, Resources, StepRequest};

use self::background::Background;
use self::launch::Plan;
use super::chosen::{Choice, Chosen, Source};
use super::signals::Signals;
use super::step::{self, Waiting};
use super::{allocate, choices, environment, het, jobs, request, values};
use crate::client::Client;
use crate::client::working::Working;
use crate::command::{Command, Outcome};
use crate::failure::{self, Failure};
use crate::options::Args;

pub(super) const COMMAND: Command = Command {
    name: "srun",
    about: "Run tasks in parallel, in the current job or in a new one",
    operands: "PROGRAM [ARGUMENTS...]",
    options: &[],
    details: "Inside a job, srun starts a step, and takes from the job whatever its own options do not say.\n\
              Its status is the highest of its tasks'.\n\n\
              Examples:\n  srun --ntasks=8 --gpus-per-task=1 python train.py\n  srun --gpus=1 --pty bash",
    submits: Some(job::Command::Srun),
    usage_status: 255,
    run,
};

fn run(args: &Args) -> Outcome {
    if choices::answer(&COMMAND, args)? {
        return Ok(0);
    }
    let lines = het::split(&COMMAND, args)?;
    let named = Chosen::gather(&COMMAND, Vec::new(), lines.iter().rfind(|line| line.has("jobid")).unwrap_or(args));
    let is_test = named.has("test-only") || lines.iter().any(|line| line.has("test-only"));
    let named_job = named.read("jobid", jobs::parse_target)?;
    if is_test && let Some(job) = named_job.clone().filter(|_| named.typed(&["jobid"]).is_some()) {
        return allocate::test_waiting(&mut super::soonest::client_of_job(&named)?, job);
    }
    let target = if is_test { None } else { named_job };
    let is_inside = target.is_some() && named.text("jobid") == std::env::var("SLURM_JOB_ID").ok();
    if is_inside {
        Working::follow_job();
    }

    let mut parts = Vec::new();
    let mut chosen = Vec::new();
    for (line, component) in groups::assign(&lines, target.as_ref(), is_inside)? {
        let variables = match component {
            _ if !is_inside => environment::for_new_job(),
            Some(component) => groups::variables_of(component, environment::for_step()),
            None => environment::for_step(),
        };
        let (own, inherited) = options(line, component.and(Some(&variables)), target.as_ref(), is_inside)?;
        parts.push(Part { words: &line.operands, component, inherited, variables });
        chosen.push(own);
    }
    het::share(&mut chosen, false);
    // Ranks follow the components' numbers, however the command line has them.
    let mut ordered: Vec<_> = parts.into_iter().zip(chosen).collect();
    ordered.sort_by_key(|(part, _)| part.component.map(|component| component.offset));
    let (parts, chosen): (Vec<_>, Vec<_>) = ordered.into_iter().unzip();
    let mut client = match target {
        Some(_) if is_inside => Client::new()?,
        Some(_) => super::soonest::client_of_job(&chosen[0])?,
        None => super::soonest::client(&chosen[0])?,
    };
    if lines[0].operands.is_empty() && !is_test {
        return Err(
            Failure::fatal("No command given to execute.").note("usage: srun [OPTIONS...] PROGRAM [ARGUMENTS...]")
        );
    }
    for chosen in &chosen {
        background::check(chosen, target.is_some())?;
        if target.is_none() && chosen.number("relative", 0)?.is_some() {
            return Err(Failure::fatal("--relative option invalid for job allocation request"));
        }
    }
    match target {
        Some(target) => run_in_job(&mut client, &target, &parts, &chosen),
        None => run_in_new_job(&mut client, &parts, &chosen, is_test),
    }
}

/// The whole of an ordinary step, or one part of a heterogeneous one.
struct Part<'a> {
    words: &'a [OsString],
    component: Option<HetPart>,
    inherited: Chosen,
    variables: Environment,
}

impl Part<'_> {
    fn name(&self) -> String {
        self.words.first().map_or_else(|| "srun".into(), request::base_name)
    }

    /// A file for `--multi-prog` counts the ranks of all the parts, so it gives a number of tasks only to one that `is_alone`.
    fn prepare(&self, chosen: &Chosen, client: &Client, is_alone: bool) -> Result<(Plan, StepRequest), Failure> {
        let plan = Plan::new(chosen, self.words, client.config(), self.variables.clone())?;
        let mut request = step_request(chosen, &self.name())?;
        request.needs_container = plan.has_container();
        if is_alone && request.own.ntasks.is_none() && !self.inherited.has("ntasks") {
            request.own.ntasks = plan.roles.as_ref().and_then(|roles| roles.task_count());
        }
        Ok((plan, request))
    }
}

/// A part's own options, and those that it inherits from its job. `variables` stand in for this command's.
fn options(
    line: &Args,
    variables: Option<&Environment>,
    job: Option<&Target>,
    is_inside: bool,
) -> Result<(Chosen, Chosen), Failure> {
    let mut chosen = match variables {
        Some(variables) => Chosen::gather_from(&COMMAND, Vec::new(), line, &|name| variables.get(name).map(Into::into)),
        None => Chosen::gather(&COMMAND, Vec::new(), line),
    };
    if std::env::var_os("SLURM_JOB_ID").is_some() && !is_inside {
        chosen.split_off(|choice| is_set_by(choice, environment::describes_a_job));
    }
    chosen.split_off(|choice| is_set_by(choice, environment::reports_a_binding));
    super::cli_filter::apply(&COMMAND, &mut chosen, &line.operands)?;
    if job.is_some() {
        // The job has had these already.
        chosen.split_off(|choice| super::cli_filter::has_made(choice) && scope(choice) == Some(Scope::Job));
    }
    let inherited = if job.is_some() { chosen.split_off(is_inherited) } else { Chosen::default() };
    chosen.settle(&COMMAND)?;
    if let Some(target) = job {
        warn_of_job_options(&chosen, target.job);
    }
    Ok((chosen, inherited))
}

fn run_in_new_job(client: &mut Client, parts: &[Part<'_>], chosen: &[Chosen], is_test: bool) -> Outcome {
    let mut steps = Vec::new();
    let mut components = Vec::new();
    for (part, chosen) in parts.iter().zip(chosen) {
        let mut submission = allocate::submission(chosen, JobKind::Run, &part.name())?;
        if let Some(program) = part.words.first() {
            let (plan, request) = part.prepare(chosen, client, parts.len() == 1)?;
            submission.resources = request.own.clone();
            submission.options.command = program.clone().into();
            // The job's own limit and patience will have done their work.
            let request = StepRequest { whole_job: true, time_limit: None, immediate: false, ..request };
            if parts.len() == 1 && plan.broadcast.is_none() && !is_test {
                submission.step = Some(Box::new(request.clone()));
            }
            steps.push((plan, request));
        }
        components.push(submission);
    }
    if is_test {
        return allocate::test(client, &chosen[0], het::join(components));
    }
    let allocate::Allocated { grant, step, signals } = allocate::allocate(client, &chosen[0], het::join(components))?;
    let first = grant.job.job;
    if chosen[0].has("verbose") {
        let cpus = grant.environment.iter().find(|(name, _)| name == "SLURM_JOB_CPUS_PER_NODE");
        tell_allocation(first, &grant.nodelist, &cpus.map(|(_, counts)| counts.lossy()).unwrap_or_default());
    }
    for ((plan, request), job) in steps.iter_mut().zip(first..) {
        plan.hooks.job_variables = grant.environment.clone();
        request.job = job;
    }
    let waiting = Waiting { signals: &signals, at_most: None, quiet: chosen[0].has("quiet") };
    launch::run(client, steps, step, waiting, Background::enter(&chosen[0])?)
        .inspect_err(|_| allocate::give_up(client, first, Exit { code: 1, signal: 0 }))
}

fn run_in_job(client: &mut Client, target: &Target, parts: &[Part<'_>], chosen: &[Chosen]) -> Outcome {
    let mut steps = Vec::new();
    for (part, chosen) in parts.iter().zip(chosen) {
        let (plan, mut request) = part.prepare(chosen, client, parts.len() == 1)?;
        request.job = match part.component {
            Some(component) => component.job.saturating_add(component.offset),
            None => jobs::resolve(client, target).map_err(|refusal| step::refused(target.job, refusal))?,
        };
        request.inherited = inherited_resources(&part.inherited)?;
        steps.push((plan, request));
    }
    if parts.len() > 1 && parts.iter().all(|part| part.component.is_none()) {
        share_nodes(steps.iter_mut().map(|(_, request)| request).collect());
    }
    let at_most = patience(&chosen[0])?.filter(|patience| !patience.is_zero());
    let variable = |name| parts[0].variables.get(name).map(OsStr::to_string_lossy);
    if chosen[0].has("verbose")
        && let Some((nodelist, cpus)) = variable("SLURM_JOB_NODELIST").zip(variable("SLURM_JOB_CPUS_PER_NODE"))
    {
        tell_allocation(steps[0].1.job, &nodelist, &cpus);
    }
    let background = Background::enter(&chosen[0])?;
    let waiting = Waiting { signals: &Signals::catch()?, at_most, quiet: chosen[0].has("quiet") };
    launch::run(client, steps, None, waiting, background)
}

/// The parts of a step in an ordinary job that do not size themselves divide the nodes that the others leave.
fn share_nodes(requests: Vec<&mut StepRequest>) {
    let Some(nodes) = requests.first().and_then(|request| request.inherited.min_nodes) else { return };
    let is_open = |request: &&mut StepRequest| {
        let own = &request.own;
        own.min_nodes.is_none() && own.ntasks.is_none() && own.nodelist.is_none() && !request.exact && !request.overlap
    };
    let (open, sized): (Vec<_>, Vec<_>) = requests.into_iter().partition(is_open);
    let taken = sized.iter().fold(0u32, |sum, request| sum.saturating_add(request.own.min_nodes.unwrap_or(1)));
    let each = nodes.saturating_sub(taken).checked_div(open.len() as u32).unwrap_or(0);
    if each == 0 {
        return;
    }
    for request in open {
        request.own.min_nodes = Some(each);
        request.own.max_nodes = Some(each);
        request.inherited.ntasks = request.inherited.ntasks.map(|tasks| (tasks / nodes).max(1) * each);
    }
}

fn patience(chosen: &Chosen) -> Result<Option<Duration>, Failure> {
    chosen.read("immediate", values::patience)
}

fn is_set_by(choice: &Choice, variable: fn(&str) -> bool) -> bool {
    matches!(&choice.source, Source::Variable(name) if variable(name))
}

fn scope(choice: &Choice) -> Option<Scope> {
    job::flags_of(job::Command::Srun).find(|(_, flag)| flag.name() == choice.given.name).map(|(row, _)| row.scope)
}

/// Whether a variable repeats the job's request, which the step's own options replace without a conflict.
fn is_inherited(choice: &Choice) -> bool {
    is_set_by(choice, |name| name.starts_with("SLURM_") && name != "SLURM_STEP_GRES")
        && scope(choice) != Some(Scope::Launch)
}

/// A job states its CPUs for each task twice. Scripts and outer steps change only SLURM_CPUS_PER_TASK, so that one counts.
fn inherited_resources(inherited: &Chosen) -> Result<Resources, Failure> {
    let mut resources = request::resources(inherited)?;
    if resources.cpus_per_task.is_some()
        && let Some(list) = resources.tres_per_task.take()
    {
        let others: Vec<_> = list.split(',').filter(|item| !item.starts_with("cpu=")).collect();
        resources.tres_per_task = Some(others.join(",")).filter(|list| !list.is_empty());
    }
    Ok(resources)
}

fn warn_of_job_options(chosen: &Chosen, job: JobId) {
    for choice in chosen.in_force().filter(|choice| scope(choice) == Some(Scope::Job)) {
        failure::warn(format!("--{} has no effect: the step runs in job {job}, which has started", choice.given.name));
    }
}

fn step_request(chosen: &Chosen, name: &str) -> Result<StepRequest, Failure> {
    let auto_resume = resume::is_asked_for(chosen)?;
    let mut own = request::own_resources(chosen)?;
    // These words say whom the job shares its nodes with, and leave the step all of the job.
    let is_of_the_job =
        |word: String| matches!(word.to_ascii_lowercase().as_str(), "allocation" | "mcs" | "topo" | "user");
    if chosen.text("exclusive").is_some_and(is_of_the_job) {
        own.exclusive = None;
    }
    Ok(StepRequest {
        auto_resume,
        is_async: chosen.has("async"),
        max_restarts: chosen.number("max-restarts", 0)?,
        request_id: request::request_id()?,
        interactive: chosen.has("interactive"),
        name: chosen.text("job-name").unwrap_or_else(|| name.to_owned()),
        submit_line: request::submit_line(),
        origin: Some(Box::new(streams::origin(chosen))),
        exact: chosen.has("exact") || own.exclusive.is_some() && !chosen.has("whole"),
        own,
        whole: chosen.has("whole"),
        overlap: chosen.has("overlap"),
        external_launcher: chosen.has("external-launcher"),
        preserve_environment: chosen.has("preserve-env"),
        immediate: patience(chosen)?.is_some_and(|patience| patience.is_zero()),
        time_limit: chosen.read("time", values::time_limit)?.filter(|minutes| *minutes > 0),
        hang_timeout: request::hang_timeout(chosen)?,
        kill_on_bad_exit: chosen.read("kill-on-bad-exit", values::switch)?,
        ..StepRequest::default()
    })
}

/// For `--verbose`, in Slurm's words.
fn tell_allocation(job: JobId, nodelist: &str, cpus: &str) {
    let nodes = conf::hostlist::expand(nodelist).map_or(0, |names| names.len());
    let with_repeats = |count: &str| if count.ends_with(')') { count.to_owned() } else { format!("{count}(x1)") };
    let counts: Vec<String> = cpus.split(',').map(with_repeats).collect();
    failure::info(format_args!("jobid {job}: nodes({nodes}):`{nodelist}', cpu counts: {}", counts.join(",")));
}
