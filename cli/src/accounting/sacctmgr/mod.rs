//! sacctmgr: shows and edits accounts, users and QOS. The controller reads the keys and checks every change.

mod audit;
mod file;
mod show;
mod words;

use std::io::IsTerminal;
use std::os::fd::AsFd;

pub(crate) use file::read as read_dump;
use nix::poll::{PollFd, PollFlags, poll};
use proto::accounting::{Change, Changed, Edit, Entity, Reply, Request, Verb};
use words::Words;

use super::table;
use crate::accounting::requests::{ask, unexpected};
use crate::client::Client;
use crate::command::{Command, Outcome, VERSION, print};
use crate::failure::{self, Failure};
use crate::options::{Args, Opt};
use crate::query::document;
use crate::text::{abbreviates, clean};

const SECONDS_TO_DECIDE: u16 = 30;

const COMMANDS: [&str; 13] = [
    "add", "create", "modify", "update", "delete", "remove", "show", "list", "dump", "load", "help", "version", "ping",
];

const OPTIONS: &[Opt] = &[
    Opt::flag("i,immediate", "commit changes without asking"),
    Opt::flag("Q,quiet", "do not list what was changed"),
    Opt::flag("r,readonly", "refuse to change anything"),
    Opt::flag("s,associations", "show the associations of accounts and users, as WithAssoc does"),
];

pub(super) const COMMAND: Command = Command {
    name: "sacctmgr",
    about: "Show and edit accounts, users and QOS",
    operands: "[COMMAND]",
    options: &[OPTIONS, table::OPTIONS, document::OPTIONS],
    details: "Commands, which are read from standard input if none is given:\n  \
        add ENTITY NAMES [KEY=VALUE...]\n  \
        modify ENTITY [where] CONDITIONS set KEY=VALUE...\n  \
        delete ENTITY [where] CONDITIONS\n  \
        show ENTITY [CONDITIONS] [WithAssoc] [WithCoord] [WithSubAccounts] [WOPLimits] [Tree] [Format=FIELDS]\n  \
        show transactions [Actor= Action= Accounts= Users= ID= Start= End=] [WithAssoc] [Format=FIELDS]\n  \
        show event [Event= Nodes= States= Reason= User= MinCPUs= MaxCPUs= CondFlags=Open Start= End=] [All_Time]\n  \
        dump [CLUSTER] [File=PATH]\n  \
        load [File=]PATH [clean]\n  \
        ping, help, version, quit\n\n\
        Entities: account, association, cluster, coordinator, qos, tres, user. A value of -1 clears a setting.\n\n\
        Examples:\n  \
        sacctmgr add account vision Parent=science Fairshare=30 GrpTRES=gres/gpu=16\n  \
        sacctmgr add user ada Account=vision\n  \
        sacctmgr modify qos normal set MaxTRESPerUser=gres/gpu:a100=4 MaxWall=2-0\n",
    run,
    ..Command::SLURM
};

fn run(args: &Args) -> Outcome {
    if !args.operands.is_empty() {
        return execute(args, &args.words());
    }
    let mut status = 0;
    loop {
        if std::io::stdin().is_terminal() {
            print("sacctmgr: ")?;
        }
        let Some(line) = read_line()? else { return Ok(status) };
        if line.starts_with('#') {
            continue;
        }
        let Some(words) = words::split_line(&line) else {
            status = status.max(Failure::error("a quote is not closed").report());
            continue;
        };
        match words.first() {
            Some(word) if abbreviates(word, "exit", 1) || abbreviates(word, "quit", 1) => return Ok(status),
            _ => status = status.max(execute(args, &words).unwrap_or_else(|failure| failure.report())),
        }
    }
}

fn read_line() -> Result<Option<String>, Failure> {
    let line = conf::bounded::read_line(std::io::stdin().lock())?;
    Ok((!line.is_empty()).then(|| String::from_utf8_lossy(&line).trim_start_matches('\u{feff}').trim().to_owned()))
}

fn execute(args: &Args, words: &[String]) -> Outcome {
    let Some((command, rest)) = words.split_first() else { return Ok(0) };
    match COMMANDS.into_iter().find(|name| abbreviates(command, name, 2)) {
        Some("add" | "create") => edit(args, Verb::Add, rest),
        Some("modify" | "update") => edit(args, Verb::Modify, rest),
        Some("delete" | "remove") => edit(args, Verb::Delete, rest),
        Some("show" | "list") => match rest.split_first() {
            Some((entity, words)) if abbreviates(entity, "events", 1) => audit::show_events(args, words),
            Some((entity, words)) if abbreviates(entity, "transactions", 3) || abbreviates(entity, "txn", 2) => {
                audit::show_transactions(args, words)
            }
            _ => show::run(args, &Words::read(None, rest)?),
        },
        Some("dump") => file::dump(rest),
        Some("load") => commit(args, file::load(rest)?, None),
        Some("help") => print(COMMAND.help()).map(|()| 0),
        Some("version") => print(format!("{VERSION}\n")).map(|()| 0),
        Some("ping") => ping(),
        _ => Err(Failure::plain(format!("invalid keyword: {command}"))
            .note("the commands are add, modify, delete, show, dump, load and ping")),
    }
}

fn edit(args: &Args, verb: Verb, words: &[String]) -> Outcome {
    let Words { entity, conditions, settings, .. } = Words::read(Some(verb), words)?;
    let edit = Edit { verb, entity, conditions, settings, origin: None };
    if verb == Verb::Add && entity == Entity::User {
        warn_of_unknown_users(&edit);
    }
    let nothing = match verb {
        Verb::Add if entity == Entity::Cluster => " This cluster already exists.  Not adding.",
        Verb::Add => " Nothing new added.",
        Verb::Modify => " Nothing modified",
        _ => " Nothing deleted",
    };
    commit(args, vec![edit], Some(nothing))
}

fn ping() -> Outcome {
    let mut client = Client::new()?;
    let answer = client.ping();
    let host =
        client.config().controllers.get(*answer.as_ref().unwrap_or(&0)).map_or("", |controller| &controller.host);
    print(format!("slurmdbd(primary) at {host} is {}\n", if answer.is_ok() { "UP" } else { "DOWN" }))?;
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

/// Shows what the edits will do, asks unless `-i` was given, and applies them. `nothing` is the failure to report if
/// they change nothing.
fn commit(args: &Args, edits: Vec<Edit>, nothing: Option<&str>) -> Outcome {
    if args.has("readonly") {
        return Err(Failure::plain("Can't run this command in readonly mode."));
    }
    let mut client = Client::new()?;
    let mut send = |dry_run| match ask(&mut client, Request::Change(Change { edits: edits.clone(), dry_run }))? {
        Reply::Changed(changed) => Ok(changed),
        _ => Err(unexpected()),
    };
    let asks = !args.has("immediate");
    let Changed { lines, warnings } = send(asks)?;
    warnings.iter().for_each(failure::warn);
    if lines.is_empty() {
        return nothing.map_or_else(|| print(" Nothing new added.\n").map(|()| 0), |line| Err(Failure::plain(line)));
    }
    if asks || !args.has("quiet") {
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
    Ok(read_line()?.is_some_and(|answer| answer.starts_with(['y', 'Y'])))
}
