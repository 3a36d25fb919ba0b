//! Everything about a step that can be settled before it is asked for, and then its launch.

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use conf::ClientConfig;
use gres::task_bind::{CpuBind, MemBind};
use proto::stream::{Command, Input, Launch, Mpi, Terminal, ToStep, World};
use proto::{Bytes, Environment, JobId, StepGrant, StepNode, StepRequest};

use super::background::Background;
use super::hooks::Hooks;
use super::multi_prog::Roles;
use super::port::HeldPort;
use super::streams::Routes;
use super::{image, resume, world};
use crate::client::Client;
use crate::command::Outcome;
use crate::failure::{self, Failure};
use crate::submit::chosen::Chosen;
use crate::submit::relay::{self, Audience, Feed, Interrupt, Printer, Relay, Rules};
use crate::submit::step::{self, Waiting};
use crate::submit::x11::Forwarding;
use crate::submit::{container, environment, request, sbcast, values};

pub struct Plan {
    launch: Launch,
    pub roles: Option<Roles>,
    routes: Routes,
    rules: Rules,
    pub hooks: Hooks,
    /// `--bcast`: the program here, and where its copies go.
    pub broadcast: Option<(PathBuf, PathBuf)>,
    x11: Option<Forwarding>,
    appends_by_default: bool,
    verbose: bool,
}

/// Runs a step, given as its parts, and asks for it unless it is `granted`. The first part's plan says how this command
/// behaves.
pub fn run(
    client: &mut Client,
    parts: Vec<(Plan, StepRequest)>,
    granted: Option<StepGrant>,
    waiting: Waiting<'_>,
    mut background: Background,
) -> Outcome {
    let (mut plans, mut requests): (Vec<Plan>, Vec<StepRequest>) = parts.into_iter().unzip();
    let port = HeldPort::take().ok();
    for (plan, request) in plans.iter_mut().zip(&requests) {
        if let Some(HeldPort { number, .. }) = &port {
            let names = ["SLURM_SRUN_COMM_PORT", "SLURM_STEP_LAUNCHER_PORT"];
            plan.launch.overrides.extend(names.map(|name| format!("{name}={number}").into()));
        }
        plan.copy_program(client, request.job, waiting)?;
    }
    let Some((first, later)) = plans.split_first_mut() else { return Ok(0) };
    first.rules.owns_job = requests[0].whole_job;
    first.rules.auto_resumes = requests[0].auto_resume;
    let others = requests.split_off(1);
    let request = StepRequest { others, ..requests.remove(0) };
    let mut grant = match granted {
        Some(grant) => {
            step::show_warnings(&grant);
            grant
        }
        None => step::create_or_queue(client, request.clone(), waiting, &mut |step| background.announce(step))?,
    };
    crate::submit::cli_filter::after_submission(grant.step.job.job, Some(grant.step.step));
    for plan in later.iter_mut() {
        plan.routes.beside(&first.routes).tell_nodes(&mut plan.launch);
    }
    if grant.all_nodes().count() > 1 || request.auto_resume {
        let launches = later.iter_mut().map(|plan| &mut plan.launch).chain([&mut first.launch]);
        image::pin(launches, client.config());
    }
    let began = Instant::now();
    loop {
        for (plan, part) in std::iter::once(&*first).chain(&*later).zip(grant.parts()) {
            if let Some(x11) = &plan.x11 {
                x11.start(part);
            }
        }
        let worlds = world::join(&mut grant);
        if first.verbose {
            tell_launch(&grant);
        }
        let relay = first.relay(later, worlds, client, &grant).inspect_err(|_| step::withdraw(client, &grant))?;
        background.announce(grant.step)?;
        first.hooks.before(&grant);
        let ended = relay.follow(client, waiting.signals);
        first.hooks.after(&grant);
        let ended = ended?;
        if !ended.may_resume {
            return Ok(ended.status);
        }
        grant = resume::next_step(client, &request, &grant, ended.suspicion, began.elapsed(), waiting)
            .map_err(|failure| failure.status(ended.status.max(1)))?;
        resume::go_on(&mut first.launch);
        first.copy_program(client, request.job, waiting)?;
    }
}

impl Plan {
    pub fn new(chosen: &Chosen, words: &[OsString], config: &ClientConfig, own: Environment) -> Result<Self, Failure> {
        let overrides = overrides(chosen, &own).entries();
        let mut variables = environment::export(chosen, own)?.variables;
        let terminal = terminal(chosen)?;
        let routes = Routes::new(chosen, terminal.is_some())?;
        let work_dir = request::work_dir(chosen, &request::current_dir()?);
        if chosen.has("chdir") {
            variables.set("PWD", &work_dir);
        }
        let mut arguments: Vec<Bytes> = words.iter().cloned().map(Bytes::from).collect();
        let program = &words[0];
        let container = container::of_step(chosen, &request::current_dir()?)?;
        // With --export=NONE the tasks have no PATH to find the program by.
        if variables.get("PATH").is_none()
            && container.is_none()
            && let Some(path) = environment::search_path(program, 0o111)
        {
            arguments[0] = path.into();
        }
        let x11 = Forwarding::chosen(chosen)?;
        let mut launch = Launch {
            commands: vec![Command { ranks: Vec::new(), arguments }],
            environment: variables.entries(),
            overrides,
            work_dir: work_dir.into(),
            umask: environment::current_umask(),
            limits: environment::limits(chosen, config)?,
            append: chosen.read("open-mode", values::open_mode)?,
            label: chosen.has("label"),
            unbuffered: chosen.has("unbuffered"),
            terminal,
            cpu_bind: chosen.read("cpu-bind", CpuBind::parse)?.and(chosen.text("cpu-bind")),
            mem_bind: chosen.read("mem-bind", MemBind::parse)?.and(chosen.text("mem-bind")),
            mpi: mpi(chosen, config)?,
            display: x11.as_ref().map(|x11| x11.nodes),
            task_prolog: task_hook(chosen, "task-prolog"),
            task_epilog: task_hook(chosen, "task-epilog"),
            sample_seconds: chosen.read("acctg-freq", values::sample_seconds)?.flatten(),
            silence_seconds: Some(silence_limit(config).as_secs()),
            oom_kill_step: chosen.read("oom-kill-step", values::zero_or_one)?,
            wait_for_children: chosen.has("wait-for-children"),
            reports_start: chosen.has("verbose"),
            container,
            ..Launch::default()
        };
        routes.tell_nodes(&mut launch);
        Ok(Self {
            launch,
            roles: if chosen.has("multi-prog") { Some(Roles::load(Path::new(program), &words[1..])?) } else { None },
            routes,
            rules: rules(chosen, config)?,
            hooks: Hooks::new(chosen, config, words),
            broadcast: broadcast(chosen, program)?,
            x11,
            appends_by_default: config.job_file_append,
            verbose: chosen.has("verbose"),
        })
    }

    pub fn has_container(&self) -> bool {
        self.launch.container.is_some()
    }

    fn copy_program(&mut self, client: &mut Client, job: JobId, waiting: Waiting<'_>) -> Result<(), Failure> {
        let Some((program, place)) = &self.broadcast else { return Ok(()) };
        let mut destination = self.launch.work_dir.as_path().join(place);
        if destination.as_os_str().as_encoded_bytes().ends_with(b"/") {
            destination.push(format!("slurm_bcast_{job}.{}", std::process::id()));
        }
        let copy = sbcast::Copy { force: true, ..sbcast::Copy::default() };
        match copy.run(program, &destination, client, job, waiting)? {
            0 => self.launch.commands[0].arguments[0] = destination.into(),
            status => return Err(Failure::error("Failed to broadcast the program").status(status)),
        }
        Ok(())
    }

    fn relay<'a>(
        &self,
        later: &[Self],
        worlds: Vec<World>,
        client: &Client,
        grant: &'a StepGrant,
    ) -> Result<Relay<'a>, Failure> {
        let launch = &self.launch;
        let has_rank = |rank| grant.all_nodes().any(|node| node.ranks.contains(&rank));
        if let Some(Terminal { rank, .. }) = launch.terminal.filter(|terminal| !has_rank(terminal.rank)) {
            return Err(Failure::error("Invalid --pty specification").note(format!("the step has no task {rank}")));
        }
        let mut openings = Vec::new();
        let mut worlds = worlds.into_iter();
        for (plan, part) in std::iter::once(self).chain(later).zip(grant.parts()) {
            let mut launch = plan.launch.clone();
            if let Some(world) = worlds.next() {
                world::enter(&mut launch, world, part);
            }
            for node in &part.nodes {
                openings.push(plan.opening(launch.clone(), node)?);
            }
        }
        let append = launch.append.unwrap_or(self.appends_by_default || grant.step.job.attempt > 0);
        let [input, output, error] = self.routes.open(client, grant, launch.work_dir.as_path(), append)?;
        let audience = match (&launch.stdin, launch.terminal) {
            (Input::Relay, _) => Audience::All,
            (_, Some(Terminal { rank, .. })) | (&Input::RelayTo(rank), _) => Audience::Task(rank),
            _ => Audience::Nobody,
        };
        let labelled_tasks = if launch.label { Some(relay::task_count(grant)) } else { None };
        let printer = Printer::new(output, error, labelled_tasks);
        Ok(Relay::new(grant, openings, Feed::new(input, audience), printer, self.rules))
    }

    fn opening(&self, mut launch: Launch, node: &StepNode) -> Result<ToStep, Failure> {
        let offset = launch.rank_offset();
        if let Some(roles) = &self.roles {
            let command = |&rank| match roles.command(rank) {
                Some(arguments) => Ok(Command { ranks: vec![rank - offset], arguments }),
                None => Err(roles.no_record(rank)),
            };
            launch.commands = node.ranks.iter().map(command).collect::<Result<_, _>>()?;
        }
        Ok(ToStep::Launch(Box::new(launch)))
    }
}

/// What srun says in place of its job. Launchers such as Lightning steer by the first two, and users set them to do so.
fn overrides(chosen: &Chosen, own: &Environment) -> Environment {
    let name = chosen.value("job-name").or(own.get("SLURM_JOB_NAME"));
    let host = OsString::from(service::short_hostname());
    let values = [
        ("SLURM_JOB_NAME", name.filter(|name| !name.is_empty())),
        ("SLURM_NTASKS_PER_NODE", chosen.value("ntasks-per-node")),
        ("SLURM_SRUN_COMM_HOST", Some(&*host)),
        ("SLURM_MPI_TYPE", chosen.value("mpi")),
        ("SLURM_LABELIO", chosen.has("label").then_some("1".as_ref())),
    ];
    values.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

fn terminal(chosen: &Chosen) -> Result<Option<Terminal>, Failure> {
    let rank = |text: &str| if text.is_empty() { Ok(0) } else { text.parse().map_err(|_| "a task's rank is expected") };
    let Some(rank) = chosen.read("pty", rank)? else { return Ok(None) };
    if !io::stdin().is_terminal() {
        failure::warn("Not using a pseudo-terminal, disregarding --pty option: standard input is not a terminal");
        return Ok(None);
    }
    Ok(Some(Terminal { rank, size: relay::window_size() }))
}

fn mpi(chosen: &Chosen, config: &ClientConfig) -> Result<Mpi, Failure> {
    let known = chosen.get("mpi").map(|choice| {
        let text = choice.given.text();
        conf::Mpi::parse(&text).map_err(|cause| {
            choice.refuse(format!("Invalid MPI type '{text}', --mpi=list for acceptable types"), cause).status(1)
        })
    });
    Ok(match known.transpose()?.unwrap_or(config.mpi_default) {
        conf::Mpi::None => Mpi::None,
        conf::Mpi::Pmi2 => Mpi::Pmi2,
        conf::Mpi::Pmix => Mpi::Pmix,
    })
}

fn task_hook(chosen: &Chosen, option: &str) -> Option<Bytes> {
    chosen.bytes(option).filter(|program| !program.is_empty() && !program.eq_ignore_ascii_case(b"none"))
}

fn broadcast(chosen: &Chosen, program: &OsString) -> Result<Option<(PathBuf, PathBuf)>, Failure> {
    let Some(choice) = chosen.get("bcast") else { return Ok(None) };
    if chosen.has("multi-prog") {
        return Err(choice.refuse("--bcast and --multi-prog are mutually exclusive.", "copy the programs with sbcast"));
    }
    let source = environment::search_path(program, 0o111).unwrap_or_else(|| program.into());
    if !source.exists() {
        return Err(Failure::fatal(format!("Can not execute {}", source.display())));
    }
    Ok(Some((source, choice.given.value.clone().unwrap_or_default().into())))
}

fn rules(chosen: &Chosen, config: &ClientConfig) -> Result<Rules, Failure> {
    let seconds = |seconds: u32| Duration::from_secs(seconds.into());
    let interrupt = match chosen.last_of(&["disable-status", "quit-on-interrupt"]).map(|choice| choice.given.name) {
        Some("disable-status") => Interrupt::Forward,
        Some(_) => Interrupt::Quit,
        None => Interrupt::ShowState,
    };
    Ok(Rules {
        kill_on_bad_exit: chosen.read("kill-on-bad-exit", values::switch)?.unwrap_or(config.kill_on_bad_exit),
        survive_node_failure: chosen.read("no-kill", values::switch)?.unwrap_or(false),
        after_first_exit: Some(chosen.number("wait", 0)?.unwrap_or(config.wait_time_secs))
            .filter(|secs| *secs > 0)
            .map(seconds),
        dial_timeout: seconds(chosen.number("msg-timeout", 1)?.unwrap_or(config.message_timeout_secs)),
        silence_limit: silence_limit(config),
        interrupt,
        ignored_signals: chosen.read("ignore-signals", values::signal_set)?.unwrap_or(0),
        quiet: chosen.has("quiet"),
        verbose: chosen.has("verbose"),
        raw_terminal: chosen.has("pty") && io::stdin().is_terminal(),
        hides_exit_codes: false,
        attached: false,
        owns_job: false,
        auto_resumes: false,
    })
}

/// On a node of its job, srun leaves a silent node to the controller, which may be slow or away. If it gave up first,
/// its script would fail, and the job would not be requeued.
fn silence_limit(config: &ClientConfig) -> Duration {
    const TIMES_LONGER_ON_A_NODE: u32 = 8;
    let is_on_a_node = std::env::var_os("SLURMD_NODENAME").is_some();
    config.silence_limit() * if is_on_a_node { TIMES_LONGER_ON_A_NODE } else { 1 }
}

/// For `--verbose`, in Slurm's words.
fn tell_launch(grant: &StepGrant) {
    for part in grant.parts() {
        for node in &part.nodes {
            let tasks = node.ranks.len();
            let ranks = conf::units::format_indexes(node.ranks.clone());
            let ranks = if tasks > 1 { format!("[{ranks}]") } else { ranks };
            failure::info(format_args!("launching StepId={} on host {}, {tasks} tasks: {ranks}", part.step, node.name));
        }
    }
}
