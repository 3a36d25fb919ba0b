//! scancel: ends or signals jobs and steps.

use std::io::BufRead;

use itertools::Itertools;
use nix::sys::signal::Signal;
use proto::control::{JobAction, JobFilter, Outcome as JobOutcome, Target};
use proto::query::{JobInfo, JobQuery, parse_target};
use proto::{Code, JobState};

use super::controller::Controller;
use super::listing::{items, setting, variable};
use super::selection;
use crate::command::{Command, Outcome, print};
use crate::failure::{self, Failure};
use crate::options::{Args, CLUSTERS, Opt};
use crate::text::clean;

pub(super) const COMMAND: Command = Command {
    name: "scancel",
    about: "End jobs and steps, or send them a signal",
    operands: "[JOB[_TASKS][.STEP]...]",
    options: &[OPTIONS],
    details: DETAILS,
    run,
    ..Command::SLURM
};

const OPTIONS: &[Opt] = &[
    Opt::flag("me", "only your own jobs"),
    Opt::value("u,user", "USER", "only this user's jobs"),
    Opt::value("t,state", "STATE", "only jobs that are PENDING, RUNNING or SUSPENDED"),
    Opt::value("n,name,jobname", "NAME", "only jobs with this name"),
    Opt::value("p,partition", "NAME", "only jobs in this partition"),
    Opt::value("A,account", "NAME", "only jobs charged to this account"),
    Opt::value("q,qos", "NAME", "only jobs with this QOS"),
    Opt::value("R,reservation", "NAME", "only jobs in this reservation"),
    Opt::value("w,nodelist", "HOSTS", "only jobs on these nodes"),
    Opt::value("wckey", "KEY", "only jobs with this wckey"),
    Opt::value("s,signal", "SIGNAL", "send this signal to the steps, and let the job go on"),
    Opt::flag("b,batch", "signal only the batch script's shell"),
    Opt::flag("f,full", "signal the batch script and its children as well as the steps"),
    Opt::flag("c,cron", "cancel scrontab's jobs too, where ScronParameters has explicit_scancel"),
    Opt::flag("i,interactive", "ask before each job"),
    Opt::flag("Q,quiet", "say nothing of jobs that are unknown or have ended"),
    Opt::flag("v,verbose", "name each job, and report those that are unknown or have ended"),
    Opt::flag("ctld", "no effect: every request goes through the controller"),
    Opt::flag("H,hurry", "no effect: there are no burst buffers to skip"),
    CLUSTERS,
];

const DETAILS: &str = "\
A job must pass every filter given. Without --signal it gets SIGTERM and, after KillWait, SIGKILL.

Variables, which options override: SCANCEL_ACCOUNT, SCANCEL_BATCH, SCANCEL_FULL, SCANCEL_INTERACTIVE,
SCANCEL_NAME, SCANCEL_PARTITION, SCANCEL_QOS, SCANCEL_STATE, SCANCEL_USER, SCANCEL_VERBOSE and
SCANCEL_WCKEY.

Examples:
  scancel 7 9_[2-5] 12.0
  scancel --me -t PENDING
  scancel --batch --signal=USR1 7";

fn run(args: &Args) -> Outcome {
    let filter = filter(args)?;
    let action = action(args)?;
    let words = args.words();
    let mut targets = selection::targets(&words, |text| Failure::error(format!("Invalid job id {text}")))?;
    // An empty "$JOB" beside a filter must not widen the request to every job that passes the filter.
    if targets.is_empty() && (filter == JobFilter::default() || !words.is_empty()) {
        return Err(Failure::error("No job identification provided").note("give job ids, or a filter such as --me"));
    }
    let mut controller = Controller::new()?;
    if is_on(args, "interactive", "SCANCEL_INTERACTIVE") {
        targets = confirmed(&mut controller, targets, &filter, &action)?;
        if targets.is_empty() {
            return Ok(0);
        }
    }
    let verbose = is_on(args, "verbose", "SCANCEL_VERBOSE");
    if verbose {
        announce(&mut controller, args, &targets, &filter, &action)?;
    }
    // A job that is already gone is what ending it was meant to achieve; a signal to it is lost.
    let ends = matches!(action, JobAction::Cancel | JobAction::Signal { signal: libc::SIGKILL, .. });
    let mut status = 0;
    for JobOutcome { job, refusal } in
        controller.act(targets, JobFilter { cron: args.has("cron"), ..filter }, action)?
    {
        let is_gone = matches!(refusal.code, Code::UnknownJob | Code::AlreadyDone);
        let is_failure = !is_gone || !(ends || args.has("quiet"));
        if is_failure || verbose {
            let noun = if job.contains('.') { "job step" } else { "job" };
            Failure::error(format!("Kill job error on {noun} id {job}: {refusal}"))
                .note(refusal.notes.join("\n"))
                .report();
        }
        status |= u8::from(is_failure);
    }
    Ok(status)
}

/// For `--verbose`: names what is about to be acted on, or says that the filters leave nothing.
fn announce(
    controller: &mut Controller,
    args: &Args,
    targets: &[Target],
    filter: &JobFilter,
    action: &JobAction,
) -> Result<(), Failure> {
    let mut chosen = targets.to_vec();
    if *filter != JobFilter::default() {
        let query = JobQuery { targets: chosen, filter: filter.clone(), all: true, ..JobQuery::default() };
        let found = controller.known_jobs(&query)?.jobs;
        // Unlike squeue, scancel heeds the letter case of a name.
        let is_named = |job: &&JobInfo| filter.names.is_empty() || filter.names.contains(&job.name);
        let passing = found.iter().filter(is_named).filter(|job| job.state.is_active());
        chosen = passing.filter_map(|job| parse_target(&job.label())).collect();
        if chosen.is_empty() {
            Failure::error(format!("No active jobs match ALL job filters, including: {}", described(args, filter)))
                .report();
        } else if targets.iter().any(|target| target.step.is_some()) {
            chosen = targets.to_vec();
        }
    }
    let verb = match action {
        JobAction::Signal { signal, .. } => format!("Signal {signal} to"),
        _ => "Terminating".to_owned(),
    };
    for target in chosen {
        let noun = if target.step.is_some() { "step" } else { "job" };
        failure::info(format!("{verb} {noun} {target}"));
    }
    Ok(())
}

/// The filters in Slurm's words, each followed by a blank.
fn described(args: &Args, filter: &JobFilter) -> String {
    let user = if args.has("me") { None } else { setting(args, "user", "SCANCEL_USER") };
    let values = [
        ("account", filter.accounts.join(",").to_lowercase()),
        ("job_name", filter.names.join(",")),
        ("nodelist", filter.nodes.clone().unwrap_or_default()),
        ("partition", filter.partitions.join(",")),
        ("qos", filter.qos.join(",").to_lowercase()),
        ("reservation", filter.reservations.join(",")),
        ("state", filter.states.iter().map(|state| state.name()).join(",")),
        ("user_name", user.unwrap_or_else(|| filter.uids.iter().join(","))),
        ("wckey", filter.wckeys.join(",")),
    ];
    values.iter().filter(|(_, value)| !value.is_empty()).map(|(key, value)| format!("{key}={value} ")).join("")
}

fn is_on(args: &Args, option: &str, name: &str) -> bool {
    let is_off = |value: &str| ["", "0", "f", "false", "no"].iter().any(|off| off.eq_ignore_ascii_case(value));
    args.has(option) || variable(name).is_some_and(|value| !is_off(&value))
}

fn action(args: &Args) -> Result<JobAction, Failure> {
    let batch = is_on(args, "batch", "SCANCEL_BATCH");
    let full = is_on(args, "full", "SCANCEL_FULL");
    let Some(text) = args.text("signal") else { return Ok(JobAction::Cancel) };
    let named = format!("SIG{}", text.to_ascii_uppercase().trim_start_matches("SIG")).parse::<Signal>();
    let numbered = text.parse().ok().filter(|number| (1..=libc::SIGRTMAX()).contains(number));
    let signal = named.ok().map(|signal| signal as i32).or(numbered).ok_or_else(|| {
        Failure::plain(format!("Unknown job signal: {text}")).note("give a name such as USR1, or a number")
    })?;
    Ok(JobAction::Signal { signal, batch, full })
}

fn filter(args: &Args) -> Result<JobFilter, Failure> {
    // Dropping a filter whose value came from an unset variable would cancel more than was meant.
    let is_filter = |name| !matches!(name, "signal" | "clusters");
    let is_blank = |text: String| text.trim_matches([',', ' ']).is_empty();
    if let Some(given) =
        args.iter().find(|given| is_filter(given.name) && given.value.is_some() && is_blank(given.text()))
    {
        return Err(Failure::error(format!("--{} needs a value", given.name)).note("no job was touched"));
    }
    let list = |option, name| items(setting(args, option, name));
    let uid = |user: &String| selection::uid(user).ok_or_else(|| Failure::error(format!("Invalid user name: {user}")));
    let state = |word: &String| {
        let can_end = |state: &JobState| matches!(state, JobState::Pending | JobState::Running | JobState::Suspended);
        JobState::parse(word).filter(can_end).ok_or_else(|| {
            Failure::plain(format!("Invalid job state specified: {word}"))
                .and_plain("Valid job states are PENDING, RUNNING, and SUSPENDED")
        })
    };
    let uids = if args.has("me") {
        vec![selection::own_uid()]
    } else {
        list("user", "SCANCEL_USER").iter().map(uid).collect::<Result<_, _>>()?
    };
    Ok(JobFilter {
        uids,
        names: setting(args, "name", "SCANCEL_NAME").into_iter().collect(),
        partitions: list("partition", "SCANCEL_PARTITION"),
        accounts: list("account", "SCANCEL_ACCOUNT"),
        qos: list("qos", "SCANCEL_QOS"),
        reservations: items(args.text("reservation")),
        wckeys: list("wckey", "SCANCEL_WCKEY"),
        states: list("state", "SCANCEL_STATE").iter().map(state).collect::<Result<_, _>>()?,
        nodes: args.text("nodelist"),
        cron: false,
    })
}

/// Asks about each job that the request covers. The end of input answers no.
fn confirmed(
    controller: &mut Controller,
    targets: Vec<Target>,
    filter: &JobFilter,
    action: &JobAction,
) -> Result<Vec<Target>, Failure> {
    let verb = if *action == JobAction::Cancel { "Cancel" } else { "Signal" };
    let requests = if targets.is_empty() { vec![None] } else { targets.into_iter().map(Some).collect() };
    let mut answers = std::io::stdin().lock().lines();
    let mut chosen = Vec::new();
    for request in requests {
        let step = request.as_ref().and_then(|target| target.step);
        let query = JobQuery {
            targets: request.into_iter().collect(),
            filter: filter.clone(),
            all: true,
            ..JobQuery::default()
        };
        for job in controller.known_jobs(&query)?.jobs.iter().filter(|job| job.state.is_active()) {
            let Some(target) = parse_target(&job.label()) else { continue };
            let target = Target { step, ..target };
            let name = clean(&job.name);
            print(format!("{verb} job_id={target} name={name} partition={} [y/n]? ", job.partition))?;
            if answers.next().transpose()?.is_some_and(|answer| answer.trim_start().starts_with(['y', 'Y'])) {
                chosen.push(target);
            }
        }
    }
    Ok(chosen)
}
