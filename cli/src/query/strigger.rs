//! strigger: has the controller run a program when something happens to a node or a job.

use std::path::Path;

use itertools::Itertools;
use nix::unistd::{AccessFlags, access};
use proto::control::Request;
use proto::trigger::{MOST_OFFSET, Trigger, TriggerChoice, TriggerEvent};
use strum::VariantArray;

use super::controller::{self, Controller};
use super::{listing, selection};
use crate::command::{Command, Outcome};
use crate::failure::{self, Failure};
use crate::options::{Args, CLUSTERS, Opt};
use crate::text::{Output, clean};

pub(super) const COMMAND: Command = Command {
    name: "strigger",
    about: "Run a program when something happens to a node, a job or the controller",
    options: &[OPTIONS, EVENTS, UNSEEN_EVENTS],
    details: DETAILS,
    run,
    ..Command::SLURM
};

const OPTIONS: &[Opt] = &[
    Opt::flag("set", "set a trigger"),
    Opt::flag("get", "list triggers; the other options choose which"),
    Opt::flag("clear", "remove the triggers that --id, --jobid or --user names"),
    Opt::value("p,program", "PATH", "the program, and any arguments after blanks"),
    Opt::optional("n,node", "HOSTS", "these nodes; by default, all"),
    Opt::value("j,jobid", "JOB", "this job, or for an event of nodes, this job's nodes"),
    Opt::value("o,offset", "SECONDS", "run the program this long after the event; below 0, before a time limit"),
    Opt::value("flags", "PERM", "keep the trigger after it has fired"),
    Opt::value("i,id", "ID", "the trigger with this id"),
    Opt::value("user", "USER", "this user's triggers"),
    Opt::flag("N,noheader", "print no header"),
    Opt::flag("Q,quiet", "do not mind if there is no trigger to clear"),
    Opt::flag("v,verbose", "confirm what was done"),
    CLUSTERS,
];

/// Named by the words of [`TriggerEvent`].
const EVENTS: &[Opt] = &[
    Opt::flag("d,down", "when a node goes down"),
    Opt::flag("u,up", "when a node that was down is up"),
    Opt::flag("draining", "when a node that has jobs is drained"),
    Opt::flag("D,drained", "when a drained node has no jobs left"),
    Opt::flag("F,fail", "when a node is set to FAIL"),
    Opt::flag("R,resume", "when a node is back in service"),
    Opt::flag("I,idle", "when a node has been idle for --offset"),
    Opt::flag("f,fini", "when the job has ended"),
    Opt::flag("t,time", "at the job's time limit"),
    Opt::flag("r,reconfig", "when the configuration is read, or a node is updated"),
    Opt::flag("a,primary_slurmctld_failure", "when a backup controller starts to serve"),
    Opt::flag("C,backup_slurmctld_assumed_control", "the same"),
    Opt::flag("A,primary_slurmctld_resumed_operation", "when the primary controller starts to serve"),
    Opt::flag("b,primary_slurmctld_resumed_control", "the same"),
];

/// Slurm's events that nothing here would ever see. Each help says why.
const UNSEEN_EVENTS: &[Opt] = &[
    Opt::flag("B,backup_slurmctld_failure", "refused: no controller watches a backup; see scontrol ping"),
    Opt::flag("c,backup_slurmctld_resumed_operation", "refused: no controller watches a backup; see scontrol ping"),
    Opt::flag("e,primary_slurmctld_acct_buffer_full", "refused: the history is committed with the state"),
    Opt::flag("g,primary_slurmdbd_failure", "refused: there is no slurmdbd"),
    Opt::flag("G,primary_slurmdbd_resumed_operation", "refused: there is no slurmdbd"),
    Opt::flag("h,primary_database_failure", "refused: a controller without its database does not serve"),
    Opt::flag("H,primary_database_resumed_operation", "refused: a controller without its database does not serve"),
    Opt::flag("burst_buffer", "refused: there are no burst buffers"),
];

const DETAILS: &str = "\
The program runs on the controller's host as the user who set the trigger, for at most five minutes.
Its last argument is the job's id, or else the nodes as a hostlist.

Examples:
  strigger --set --node --down --flags=PERM --program=/usr/local/sbin/page-admin
  strigger --set --jobid=7 --time --offset=-600 --program=/home/ann/save";

fn run(args: &Args) -> Outcome {
    listing::refuse_operands(args)?;
    match ["set", "get", "clear"].map(|mode| args.has(mode)) {
        [true, false, false] => set(args),
        [false, true, false] => get(args),
        [false, false, true] => clear(args),
        _ => Err(Failure::error("You must use exactly one of the following options: --set, --get or --clear")),
    }
}

fn events(args: &Args) -> Vec<TriggerEvent> {
    TriggerEvent::VARIANTS.iter().copied().filter(|event| args.has(event.word())).collect()
}

fn unseen_event(args: &Args) -> Option<&'static Opt> {
    UNSEEN_EVENTS.iter().find(|option| args.has(option.name()))
}

fn confirm(args: &Args, text: &str) -> Outcome {
    if args.has("verbose") {
        failure::info(text);
    }
    Ok(0)
}

fn set(args: &Args) -> Outcome {
    if let Some(option) = unseen_event(args) {
        let cause = option.help.trim_start_matches("refused: ");
        return Err(Failure::error(format!("--{} is not supported", option.name())).note(cause));
    }
    let events = events(args);
    if events.is_empty() {
        return Err(Failure::error("You must specify a trigger").note("such as --down, --drained or --fini"));
    }
    let program = program(args)?;
    let job = args.number("jobid")?;
    if job.is_none() && events.iter().any(|event| event.is_of_a_job()) {
        return Err(Failure::error("You must specify a --jobid value"));
    }
    let offset: i32 = args.number("offset")?.unwrap_or(0);
    if !(-MOST_OFFSET..=MOST_OFFSET).contains(&offset) {
        return Err(Failure::error(format!("The --offset parameter must be between +/-{MOST_OFFSET}")));
    }
    let flags = args.list("flags");
    if let Some(flag) = flags.iter().find(|flag| !flag.to_lowercase().starts_with("perm")) {
        return Err(Failure::error(format!("Invalid flags {flag}")).note("the only flag is PERM"));
    }
    let nodes = args.text("node").filter(|list| !list.is_empty());
    let trigger =
        Trigger { events, job, nodes, offset, is_permanent: !flags.is_empty(), program, ..Trigger::default() };
    let request = Request::SetTrigger(Box::new(trigger));
    Controller::new()?.control(request).map_err(|refusal| controller::failure("slurm_set_trigger", &refusal))?;
    confirm(args, "trigger set")
}

/// The controller's host may have other files, but a mistyped path would otherwise show only when the trigger fires.
fn program(args: &Args) -> Result<String, Failure> {
    let program = args.text("program").ok_or_else(|| Failure::error("You must specify a --program value"))?;
    if !program.starts_with('/') {
        return Err(Failure::error("The --program value must start with \"/\""));
    }
    let path = Path::new(program.split_whitespace().next().unwrap_or_default());
    if !path.is_file() {
        return Err(Failure::error("Invalid --program value, file not found"));
    }
    if access(path, AccessFlags::X_OK).is_err() {
        return Err(Failure::plain("slurm_set_trigger: Access/permission denied").note("the program is not executable"));
    }
    Ok(program)
}

fn choice(args: &Args) -> Result<TriggerChoice, Failure> {
    let uid = |user: String| selection::uid(&user).ok_or_else(|| Failure::error(format!("Invalid user {user}")));
    Ok(TriggerChoice {
        id: args.number("id")?,
        job: args.number("jobid")?,
        uid: args.text("user").map(uid).transpose()?,
    })
}

fn clear(args: &Args) -> Outcome {
    let choice = choice(args)?;
    let what = match choice {
        TriggerChoice { job: Some(job), .. } => format!("triggers for job {job}"),
        TriggerChoice { uid: Some(uid), .. } => format!("triggers for user {uid}"),
        TriggerChoice { id: Some(id), .. } => format!("trigger {id}"),
        _ => return Err(Failure::error("You must specify a --id, --jobid, or --user to clear")),
    };
    match Controller::new()?.control(Request::ClearTriggers(choice)) {
        Ok(_) => confirm(args, &format!("{what} cleared")),
        Err(refusal) if args.has("quiet") && refusal.code == proto::Code::AlreadyDone => Ok(0),
        Err(refusal) => Err(controller::failure("slurm_clear_trigger", &refusal)),
    }
}

fn get(args: &Args) -> Outcome {
    let choice = choice(args)?;
    let events = events(args);
    let wants_any_event = events.is_empty() && unseen_event(args).is_none();
    let expand = |list: &str| conf::hostlist::expand(list).unwrap_or_default();
    let named = expand(&args.text("node").unwrap_or_default());
    let is_on_named_nodes = |trigger: &Trigger| match &trigger.nodes {
        Some(list) if !named.is_empty() => expand(list).iter().any(|node| named.contains(node)),
        _ => !args.has("node") || kind(trigger) == "node",
    };
    let mut triggers = Controller::new()?.triggers()?;
    triggers.retain(|trigger| {
        choice.matches(trigger)
            && is_on_named_nodes(trigger)
            && (wants_any_event || trigger.events.iter().any(|event| events.contains(event)))
    });
    let mut out = Output::default();
    let mut line = |[id, kind, subject, event, offset, user, flags, program]: [&str; 8]| {
        out.line(&format!("{id:>7} {kind:<9} {subject:>7} {event:<35} {offset:>6} {user:<8} {flags:<5} {program}"));
    };
    if !triggers.is_empty() && !args.has("noheader") {
        line(["TRIG_ID", "RES_TYPE", "RES_ID", "TYPE", "OFFSET", "USER", "FLAGS", "PROGRAM"]);
    }
    for trigger in &triggers {
        let subject = trigger.job.map(|job| job.to_string()).or_else(|| trigger.nodes.clone());
        line([
            &trigger.id.to_string(),
            kind(trigger),
            subject.as_deref().unwrap_or("*"),
            &trigger.events.iter().map(|event| event.word()).join(","),
            &trigger.offset.to_string(),
            &clean(&trigger.user),
            if trigger.is_permanent { "PERM" } else { "" },
            &clean(&trigger.program),
        ]);
    }
    out.finish()?;
    Ok(0)
}

fn kind(trigger: &Trigger) -> &'static str {
    if trigger.job.is_some() {
        "job"
    } else if trigger.events.iter().any(|event| event.is_of_a_controller()) {
        "slurmctld"
    } else {
        "node"
    }
}
