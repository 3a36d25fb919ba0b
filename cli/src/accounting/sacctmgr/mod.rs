//! sacctmgr: shows and edits accounts, users and QOS. The controller reads the keys and checks every change.

mod audit;
mod conditions;
mod file;
mod job;
mod others;
mod show;
mod words;

use std::io::IsTerminal;
use std::os::fd::AsFd;

pub(crate) use file::read as read_dump;
use nix::poll::{PollFd, PollFlags, poll};
use proto::accounting::{AmendJobs, Change, Changed, Edit, Entity, Reply, Request, Verb};
use proto::{Code, Response};
use words::Words;

use super::{prompt, table};
use crate::accounting::requests::unexpected;
use crate::client::Client;
use crate::command::{Command, Outcome, VERSION, print};
use crate::failure::{self, Failure};
use crate::options::{Args, Opt};
use crate::query::document;
use crate::text::{abbreviates, clean};

const SECONDS_TO_DECIDE: u16 = 30;

/// A word that several begin with means the earliest.
#[rustfmt::skip]
const COMMANDS: [&str; 22] = [
    "add", "create", "modify", "update", "delete", "remove", "show", "list", "dump", "load", "help", "version", "ping",
    "archive", "associations", "clear", "quiet", "readonly", "reconfigure", "rollup", "shutdown", "verbose",
];

type Show = fn(&Args, &[String]) -> Outcome;

/// What `show` has beside the tree, each with the fewest letters that name it.
const LISTINGS: [(&str, usize, Show); 14] = [
    ("configuration", 3, others::configuration),
    ("events", 1, audit::show_events),
    ("federations", 1, others::federations),
    ("instances", 1, |_, _| unsupported("show instance", "the history keeps no instance ids")),
    ("orphanjobs", 1, others::runaway_jobs),
    ("problems", 1, others::problems),
    ("reservations", 5, others::reservations),
    ("resv", 4, others::reservations),
    ("resources", 3, others::resources),
    ("runawayjobs", 2, others::runaway_jobs),
    ("stats", 1, |_, _| unsupported("show stats", "there is no slurmdbd; sdiag has the controller's figures")),
    ("transactions", 3, audit::show_transactions),
    ("txn", 2, audit::show_transactions),
    ("wckeys", 1, others::wckeys),
];

const OPTIONS: &[Opt] = &[
    Opt::flag("i,immediate", "commit changes without asking"),
    Opt::flag("Q,quiet", "do not list what was changed"),
    Opt::flag("v,verbose", "list what was changed, which is the default"),
    Opt::flag("r,readonly", "refuse to change anything"),
    Opt::flag("s,associations", "show the associations of accounts and users, as WithAssoc does"),
    // Every record has one line anyway.
    Opt::flag("o,oneliner", ""),
];

pub(super) const COMMAND: Command = Command {
    name: "sacctmgr",
    about: "Show and edit accounts, users and QOS",
    operands: "[COMMAND]",
    options: &[OPTIONS, table::OPTIONS, document::OPTIONS],
    details: "Commands, which are read from standard input if none is given:\n  \
        add ENTITY NAMES [KEY=VALUE...]\n  \
        modify ENTITY [where] CONDITIONS set KEY=VALUE...\n  \
        modify job [JobID= User= WCKey= StartTime= EndTime=] set KEY=VALUE...\n  \
        delete ENTITY [where] CONDITIONS\n  \
        show ENTITY [CONDITIONS] [WithAssoc] [WithCoord] [WithSubAccounts] [WOPLimits] [Tree] [Format=FIELDS]\n  \
        show transactions [Actor= Action= Accounts= Users= ID= Start= End=] [WithAssoc] [Format=FIELDS]\n  \
        show event [Event= Nodes= States= Reason= User= MinCPUs= MaxCPUs= CondFlags=Open Start= End=] [All_Time]\n  \
        show reservation [Names= ID= Nodes= Start= End=] [Format=FIELDS]\n  \
        show wckey | problem | configuration\n  \
        dump [CLUSTER] [File=PATH]\n  \
        load [File=]PATH [clean]\n  \
        ping, help, version, quit; at the prompt also quiet, verbose, readonly, associations and !!\n\n\
        Entities: account, association, cluster, coordinator, qos, tres, user. A value of -1 clears a setting.\n\n\
        Examples:\n  \
        sacctmgr add account vision Parent=science Fairshare=30 GrpTRES=gres/gpu=16\n  \
        sacctmgr add user ada Account=vision\n  \
        sacctmgr modify account vision set GrpTRES=gres/gpu+=8\n  \
        sacctmgr modify qos normal set MaxTRESPerUser=gres/gpu:a100=4 MaxWall=2-0\n",
    run,
    ..Command::SLURM
};

fn run(args: &Args) -> Outcome {
    prompt::run(args, execute)
}

fn execute(args: &mut Args, words: &[String]) -> Outcome {
    let Some((command, rest)) = words.split_first() else { return Ok(0) };
    match COMMANDS.into_iter().find(|name| abbreviates(command, name, 2)) {
        Some("add" | "create") => edit(args, Verb::Add, rest),
        Some("modify" | "update") => edit(args, Verb::Modify, rest),
        Some("delete" | "remove") => edit(args, Verb::Delete, rest),
        Some("show" | "list") => {
            let typed = rest.first().map_or("", String::as_str);
            match LISTINGS.iter().find(|(name, least, _)| abbreviates(typed, name, *least)) {
                Some((.., show)) => show(args, &rest[1..]),
                None => show::run(args, &Words::read(None, rest)?),
            }
        }
        Some("dump") => file::dump(rest),
        Some("load") => change(args, &file::load(rest)?, None),
        Some("help") => print(COMMAND.help()).map(|()| 0),
        Some("version") => print(format!("{VERSION}\n")).map(|()| 0),
        Some("ping") => ping(args),
        Some(option @ ("associations" | "quiet" | "readonly" | "verbose")) => {
            args.set(option, None);
            Ok(0)
        }
        Some("rollup") => needless("rollup", "reports are summed from the jobs themselves, up to the second"),
        Some("reconfigure") => needless("reconfigure", "there is no slurmdbd; scontrol reconfigure reads all settings"),
        Some("archive") => unsupported("archive", "trestle backup copies the history, and trestle.toml purges it"),
        Some(name @ ("clear" | "shutdown")) => unsupported(name, "there is no slurmdbd"),
        _ => Err(Failure::plain(format!("invalid keyword: {command}")).note("sacctmgr --help lists the commands")),
    }
}

/// For a command whose aim is met already.
fn needless(command: &str, cause: &str) -> Outcome {
    failure::warn(format_args!("{command} has no effect: {cause}"));
    Ok(0)
}

fn unsupported(command: &str, cause: &str) -> Outcome {
    Err(Failure::error(format!("{command} is not supported")).note(cause))
}

fn edit(args: &Args, verb: Verb, words: &[String]) -> Outcome {
    let typed = words.first().map_or("", String::as_str);
    if verb == Verb::Modify && abbreviates(typed, "jobs", 1) {
        let request = job::read(&words[1..])?;
        let request = |dry_run| Request::Amend(Box::new(AmendJobs { dry_run, ..request.clone() }));
        return commit(args, request, Some(" Nothing modified"));
    }
    if abbreviates(typed, "federations", 1) {
        return unsupported("a federation", "-M sends a command to another cluster");
    }
    if abbreviates(typed, "resources", 3) {
        return unsupported("a resource", "Licenses in slurm.conf counts this cluster's licenses");
    }
    let Words { entity, conditions, settings, .. } = Words::read(Some(verb), words)?;
    let edit = Edit { verb, entity, conditions, settings, origin: None };
    if verb == Verb::Add && entity == Entity::User {
        warn_of_unknown_users(&edit);
    }
    let cluster_exists = format!(" This cluster {} already exists.  Not adding.", Client::new()?.config().cluster_name);
    let nothing = match (verb, entity) {
        (Verb::Add, Entity::Cluster) => cluster_exists.as_str(),
        (Verb::Add, Entity::User) => "Request didn't affect anything\nNothing added.",
        (Verb::Add, _) => " Nothing new added.",
        (Verb::Modify, _) => " Nothing modified",
        (_, Entity::Coordinator) => " Nothing removed",
        _ => " Nothing deleted",
    };
    change(args, &[edit], Some(nothing))
}

fn change(args: &Args, edits: &[Edit], nothing: Option<&str>) -> Outcome {
    commit(args, |dry_run| Request::Change(Change { edits: edits.to_vec(), dry_run }), nothing)
}

fn ping(args: &Args) -> Outcome {
    let syntax = document::Syntax::of(args)?;
    let mut client = Client::new()?;
    let started = std::time::Instant::now();
    let answer = client.ping();
    let micros = started.elapsed().as_micros() as u64;
    let host =
        client.config().controllers.get(*answer.as_ref().unwrap_or(&0)).map_or("", |controller| &controller.host);
    let ping = json::Ping { host: host.to_owned(), role: "primary".to_owned(), is_up: answer.is_ok(), micros };
    match syntax {
        Some(syntax) => syntax.print(&client.config().cluster_name, json::pings(&[ping]))?,
        None => print(format!("slurmdbd(primary) at {host} is {}\n", if ping.is_up { "UP" } else { "DOWN" }))?,
    }
    Ok(answer.is_err().into())
}

fn warn_of_unknown_users(edit: &Edit) {
    let is_name = |key: &str| matches!(proto::accounting::canonical_key(key), Some("Name" | "User"));
    let names = edit.settings.iter().filter(|(key, _)| is_name(key));
    for name in names.flat_map(|(_, names)| names.split_terminator(',')) {
        if matches!(nix::unistd::User::from_name(name), Ok(None)) {
            failure::warn(format_args!("There is no uid for user '{name}' on this host"));
        }
    }
}

/// Shows what a request will do, asks unless `-i` was given, and sends it. `request` makes it, for a dry run or not.
/// `nothing` is what to say, with a failure, if it would change nothing.
fn commit(args: &Args, request: impl Fn(bool) -> Request, nothing: Option<&str>) -> Outcome {
    if args.has("readonly") {
        return Err(Failure::plain("Can't run this command in readonly mode."));
    }
    let mut client = Client::new()?;
    let mut send = |dry_run| match client.call(&proto::Request::Accounting(request(dry_run))) {
        Ok(Response::Accounting(Reply::Changed(changed))) => Ok(changed),
        Ok(_) => Err(unexpected()),
        Err(refusal) if refusal.code == Code::AccessDenied => {
            Err(Failure::error("Your user doesn't have privilege to perform this action")
                .and_plain(format!(" Error with request: {refusal}"))
                .note(refusal.notes.join("\n")))
        }
        Err(refusal) => Err(refusal.into()),
    };
    let asks = !args.has("immediate");
    let Changed { lines, warnings } = send(asks)?;
    // Tools that configure a cluster look for these lines on standard output.
    if lines.is_empty()
        && let Some(nothing) = nothing
    {
        let causes: String = warnings.iter().map(|warning| format!(" {}\n", clean(warning))).collect();
        return print(format!("{causes}{nothing}\n")).map(|()| 1);
    }
    warnings.iter().for_each(failure::warn);
    if lines.is_empty() {
        return print(" Nothing new added.\n").map(|()| 0);
    }
    let loudness = args.iter().rfind(|given| matches!(given.name, "quiet" | "verbose"));
    if asks || loudness.is_none_or(|given| given.name == "verbose") {
        print(lines.iter().map(|line| format!("{}\n", clean(line))).collect::<String>())?;
    }
    if asks {
        if !confirm()? {
            return Err(Failure::plain(" Changes Discarded"));
        }
        send(false)?;
    }
    Ok(0)
}

fn confirm() -> Result<bool, Failure> {
    print(format!("Would you like to commit changes? (You have {SECONDS_TO_DECIDE} seconds to decide)\n(N/y): "))?;
    let stdin = std::io::stdin();
    // From a pipe the answer may already lie in the buffer, where poll cannot see it.
    if stdin.is_terminal()
        && poll(&mut [PollFd::new(stdin.as_fd(), PollFlags::POLLIN)], SECONDS_TO_DECIDE * 1000) == Ok(0)
    {
        return print("timeout\n").map(|()| false);
    }
    Ok(prompt::read_line()?.is_some_and(|answer| answer.starts_with(['y', 'Y'])))
}
