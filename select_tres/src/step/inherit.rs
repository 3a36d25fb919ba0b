//! What a step asks for, from its own options, its variables and its job's request.

use gres::{Amount, GPU, Invalid};

use super::StepAsk;
use crate::request::options::Options;
use crate::{Memory, Resources, check_resources, tres_text};

/// A step's options, with those that it inherits filled in.
pub(super) struct Merged {
    /// Without a number of nodes.
    pub ask: Resources,
    /// It takes the GPUs that the job asked for on each of its nodes, and likewise the other GRES.
    pub inherits_gpus: bool,
    pub inherits_others: bool,
    /// It counts its own tasks or GPUs, so it need not use all the nodes that it inherits.
    pub is_own_size: bool,
}

/// Which binding holds for a step that gives none, and whose counts imply one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Binding {
    Inherited,
    Implied,
}

pub(super) fn implies_binding(own: &Resources) -> bool {
    own.ntasks_per_gpu.is_some() || own.gpus_per_task.is_some() || counts(own).tres_per_task.is_some()
}

/// What another launcher's daemons inherit: nothing that divides the job's CPUs and GPUs among tasks.
fn undivided(ask: &Resources) -> Resources {
    Resources {
        ntasks: ask.ntasks,
        ntasks_per_node: ask.ntasks_per_node,
        distribution: ask.distribution.clone(),
        gpu_freq: ask.gpu_freq.clone(),
        gpu_power: ask.gpu_power,
        overcommit: true,
        ..Resources::default()
    }
}

/// The options that count GRES.
fn counts(ask: &Resources) -> Resources {
    Resources {
        gres: ask.gres.clone(),
        gpus: ask.gpus.clone(),
        gpus_per_node: ask.gpus_per_node.clone(),
        gpus_per_socket: ask.gpus_per_socket.clone(),
        gpus_per_task: ask.gpus_per_task.clone(),
        tres_per_task: ask.tres_per_task.as_deref().and_then(gres_per_task),
        ..Resources::default()
    }
}

/// The GRES of a `--tres-per-task`, without its CPUs.
fn gres_per_task(text: &str) -> Option<String> {
    let entries: Vec<&str> = text.split(',').filter(|entry| entry.trim_start().starts_with("gres")).collect();
    if entries.is_empty() { None } else { Some(entries.join(",")) }
}

fn cpus_per_task(ask: &Resources) -> Result<Option<u32>, Invalid> {
    let listed = ask.tres_per_task.as_deref().map(gres::parse_tres_per_task).transpose()?;
    Ok(ask.cpus_per_task.or(listed.and_then(|(cpus, _)| cpus)))
}

/// Whether these options say anything about GPUs, and about other GRES; a count of zero says something.
fn mentions(ask: &Resources) -> Result<(bool, bool), Invalid> {
    if ask.gres.as_deref().is_some_and(|text| text.trim().eq_ignore_ascii_case("none")) {
        return Ok((true, true));
    }
    let options = Options::parse(ask)?;
    let lists = options.lists();
    let on_gpu = |item: &gres::Item| item.name == GPU || gres::is_sharing(&item.name);
    Ok((lists.into_iter().flatten().any(on_gpu), !lists.into_iter().flatten().all(on_gpu)))
}

/// The GRES variables that the user has set, as against those that only repeat the job's request.
fn changed(inherited: &Resources, job: &Resources) -> Result<Resources, Invalid> {
    let own = counts(inherited);
    let job = counts(job);
    let unless_same = |own: Option<String>, job: &Option<String>| own.filter(|own| Some(own) != job.as_ref());
    let per_task = |ask: &Resources| -> Result<Vec<(String, Amount)>, Invalid> {
        let ask = Resources {
            gpus_per_task: ask.gpus_per_task.clone(),
            tres_per_task: ask.tres_per_task.clone(),
            ..Resources::default()
        };
        Ok(Options::parse(&ask)?.per_task.into_iter().map(|item| (item.name, item.amount)).collect())
    };
    // SLURM_TRES_PER_TASK is always set, so a SLURM_GPUS_PER_TASK beside it is the one that may be the user's.
    let gpus_per_task = unless_same(own.gpus_per_task, &job.gpus_per_task);
    let listed = Resources { tres_per_task: own.tres_per_task, ..Resources::default() };
    let is_new = gpus_per_task.is_none() && per_task(&listed)? != per_task(&job)?;
    Ok(Resources {
        gres: unless_same(own.gres, &job.gres),
        gpus: unless_same(own.gpus, &job.gpus),
        gpus_per_node: unless_same(own.gpus_per_node, &job.gpus_per_node),
        gpus_per_socket: unless_same(own.gpus_per_socket, &job.gpus_per_socket),
        gpus_per_task,
        tres_per_task: if is_new { listed.tres_per_task } else { None },
        ..Resources::default()
    })
}

fn merge_gres(own: &Resources, inherited: &Resources, job: &Resources) -> Result<Merged, Invalid> {
    let tasks_per_gpu = own.ntasks_per_gpu;
    let own = counts(own);
    let job = counts(job);
    let (own_gpus, own_others) = mentions(&own)?;
    let mut ask = if own_gpus || own_others { own } else { changed(inherited, &job)? };
    let (gpus, others) = mentions(&ask)?;
    let mut inherits_gpus = !gpus;
    // GPUs per task follow the step's tasks; the job's other counts describe the job.
    if !gpus && ask.tres_per_task.is_none() && tasks_per_gpu.is_none() {
        ask.gpus_per_task = job.gpus_per_task;
        ask.tres_per_task = job.tres_per_task;
        inherits_gpus = !mentions(&ask)?.0;
    }
    Ok(Merged { ask, inherits_gpus, inherits_others: !others && !gpus, is_own_size: gpus })
}

/// A job states its binding in a variable for each of the two options, so one that differs is the user's.
fn inherit_binding(ask: &mut Resources, inherited: &Resources, job: &Resources) {
    let is_new = |own: &Option<String>, job: &Option<String>| own.is_some() && own != job;
    if is_new(&inherited.gpu_bind, &job.gpu_bind) {
        copy_binding(ask, inherited);
    } else if is_new(&inherited.tres_bind, &job.tres_bind) && inherited.tres_bind != tres_text(job).bind {
        ask.tres_bind.clone_from(&inherited.tres_bind);
    } else {
        copy_binding(ask, job);
    }
}

fn copy_binding(ask: &mut Resources, source: &Resources) {
    ask.gpu_bind.clone_from(&source.gpu_bind);
    ask.tres_bind.clone_from(&source.tres_bind);
}

/// The step's own word on a thing silences every inherited way of saying it.
pub(super) fn merge(step: &StepAsk, binding: Binding) -> Result<Merged, Invalid> {
    let of_job = &step.job.ask().to_resources();
    let (inherited, job) =
        if step.launcher { (&undivided(step.inherited), &undivided(of_job)) } else { (step.inherited, of_job) };
    let own = step.own;
    check_resources(own)?;
    let mut merged = merge_gres(own, inherited, job)?;
    let counts_gpus = merged.is_own_size;
    let ask = &mut merged.ask;
    let first = |field: fn(&Resources) -> &Option<String>| field(own).clone().or_else(|| field(inherited).clone());
    let or_job = |field: fn(&Resources) -> &Option<String>| first(field).or_else(|| field(job).clone());

    let counts_tasks = own.ntasks.or(own.ntasks_per_node).or(own.ntasks_per_gpu).is_some();
    let has_both = |ask: &Resources| ask.gpus_per_task.is_some() && (ask.gpus.is_some() || ask.gpus_per_node.is_some());
    let inherits_tasks = !(counts_tasks || (counts_gpus && has_both(ask)));
    let divides_gpus = ask.gpus_per_task.is_some() || ask.gpus_per_socket.is_some() || ask.tres_per_task.is_some();
    ask.ntasks = own.ntasks;
    ask.ntasks_per_node = own.ntasks_per_node;
    ask.ntasks_per_socket = own.ntasks_per_socket;
    ask.ntasks_per_gpu = own.ntasks_per_gpu;
    if inherits_tasks {
        if !divides_gpus {
            ask.ntasks_per_gpu = inherited.ntasks_per_gpu.or(job.ntasks_per_gpu);
        }
        if ask.ntasks_per_gpu.is_none() {
            ask.ntasks = inherited.ntasks;
            ask.ntasks_per_node = inherited.ntasks_per_node;
        }
        ask.ntasks_per_socket = own.ntasks_per_socket.or(inherited.ntasks_per_socket);
    }
    ask.ntasks_per_core = own.ntasks_per_core.or(inherited.ntasks_per_core);
    ask.sockets_per_node = own.sockets_per_node;

    let counts_cpus = cpus_per_task(own)?.or(own.cpus_per_gpu).is_some();
    let source = if counts_cpus { own } else { inherited };
    ask.cpus_per_task = cpus_per_task(source)?;
    if ask.cpus_per_task.is_none() {
        ask.cpus_per_gpu = source.cpus_per_gpu;
    }
    let names_threads = |ask: &Resources| ask.threads_per_core.is_some() || ask.hint.is_some();
    let repeats_job = inherited.threads_per_core == job.threads_per_core && inherited.hint == job.hint;
    if names_threads(own) || (names_threads(inherited) && !repeats_job) {
        let source = if names_threads(own) { own } else { inherited };
        ask.threads_per_core = source.threads_per_core;
        ask.hint.clone_from(&source.hint);
    } else {
        ask.threads_per_core = step.job.shape.threads_per_core;
    }
    ask.overcommit = own.overcommit || inherited.overcommit || job.overcommit;

    let is_jobs = |memory: &Memory| [Memory::named_by(job), Some(step.job.memory())].contains(&Some(*memory));
    match Memory::named_by(own).or(Memory::named_by(inherited).filter(|memory| !is_jobs(memory))) {
        Some(Memory::PerNode(memory)) => ask.mem_per_node = Some(memory),
        Some(Memory::PerCpu(memory)) => ask.mem_per_cpu = Some(memory),
        Some(Memory::PerGpu(memory)) => ask.mem_per_gpu = Some(memory),
        Some(Memory::All) | None => {}
    }

    if own.gpu_bind.is_some() || own.tres_bind.is_some() {
        copy_binding(ask, own);
    } else if binding == Binding::Inherited {
        inherit_binding(ask, inherited, job);
    }
    if ask.gpu_bind.is_some() && check_resources(ask).is_err() {
        ask.tres_bind = None;
    }
    ask.gres_flags = first(|ask| &ask.gres_flags);
    ask.distribution = first(|ask| &ask.distribution);
    ask.gpu_freq = or_job(|ask| &ask.gpu_freq);
    ask.gpu_power = own.gpu_power.or(inherited.gpu_power).or(job.gpu_power);
    ask.gpu_mem = own.gpu_mem;
    ask.gpu_constraint.clone_from(&own.gpu_constraint);
    ask.gpu_prefer.clone_from(&own.gpu_prefer);
    ask.constraint.clone_from(&own.constraint);
    merged.is_own_size |= counts_tasks;
    Ok(merged)
}
