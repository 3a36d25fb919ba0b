//! scontrol: shows every field of jobs, nodes and the rest, and changes them.

mod assoc_mgr;
mod cluster;
mod job;
mod keys;
mod local;
mod power;
mod reboot;
mod record;
mod reservation;
mod resize;
mod session;
mod settings;
mod show;
mod steer;
mod token;
mod update;

use std::io::{self, IsTerminal};

use proto::control::{JobAction, Request, Verb};

use self::session::{Keyword, Session, miscounted};
use super::document::{self, Syntax};
use super::listing::{self, variable};
use crate::command::{Command, Outcome, VERSION, print};
use crate::failure::Failure;
use crate::options::{Args, Opt, nearest};

pub(super) const COMMAND: Command = Command {
    name: "scontrol",
    about: "Show and change jobs, nodes, partitions and reservations",
    operands: "[COMMAND]",
    options: &[OPTIONS, document::OPTIONS, listing::ONE_CLUSTER],
    details: DETAILS,
    run,
    ..Command::SLURM
};

const OPTIONS: &[Opt] = &[
    Opt::flag("d,details", "also show the CPUs, memory and GRES in use on each node"),
    Opt::flag("o,oneliner", "give each record one line"),
    Opt::flag("a,all", "also show partitions that are hidden or closed to you, with their jobs and nodes"),
    Opt::flag("hide", "leave those out, which is the default"),
    Opt::flag("F,future", "also show nodes in state FUTURE"),
    Opt::flag("Q,quiet", "print no confirmations"),
    Opt::value("u,uid", "USER", "act as this user; for root"),
    Opt::flag("v,verbose", "print confirmations, which is the default"),
];

const DETAILS: &str = "\
Commands, which may be abbreviated; without one they are read from standard input:
  show job|step|node|partition|reservation|licenses|topology [NAME]
  show assoc_mgr [users=] [accounts=] [qos=] [flags=users,assoc,qos]     each limit, and its use
  show config | daemons | aliases [HOST]
  show hostnames [LIST]             a name on each line; by default, the current job's nodes
  show hostlist|hostlistsorted LIST the reverse
  update JobId=ID KEY=VALUE...      also NodeName=, PartitionName= or ReservationName=
  create PartitionName=NAME KEY=VALUE...       also reservation or NodeName=
  delete PartitionName=NAME         also ReservationName= or NodeName=
  hold|uhold|release JOBS           uhold is a hold that the job's owner may release
  suspend|resume JOBS
  requeue [Incomplete] JOBS         Incomplete passes over the jobs that are not running or suspended
  requeuehold [Incomplete] [State=SpecialExit] JOBS
  top JOBS                          put jobs ahead of their owner's others
  notify JOB TEXT                   write a message to the job's srun or output file
  wait_job JOB                      return once the job's nodes are ready
  write batch_script JOB [FILE]     FILE may be - for standard output
  power up|down [asap|force] NODES [action=NAME]
  reboot [ASAP] [nextstate=RESUME|DOWN] [reason=TEXT] ALL|NODES     once they are idle; ASAP drains them
  cancel_reboot NODES
  completing                        list the jobs that are being cleaned away
  listjobs|liststeps [NODE]         what runs on this host; also show slurmd
  listpids [JOB[.STEP]] [NODE]      its processes
  pidinfo PID                       the job of a process on this host, and when it ends
  getaddrs NODES                    the address and port of each
  setdebug LEVEL                    the controller's log level, until the next reconfigure
  token [username=USER] [lifespan=SECONDS]     a token for the REST API
  token revoke [username=USER | all]           end the tokens given so far; by default, your own
  ping | reconfigure | shutdown [slurmctld] | version

Variables: SCONTROL_ALL, SCONTROL_FUTURE and SLURM_TIME_FORMAT.

Examples:
  scontrol -d show job 7
  scontrol update JobId=7 TimeLimit=+30
  scontrol update NodeName=g[1-2] State=DRAIN Reason='new fans'
  scontrol create reservation Users=ann Nodes=g1 StartTime=now Duration=2:00:00";

type Handler = fn(&mut Session, &[String]) -> Outcome;

const ANY: usize = usize::MAX;

/// Each command with the fewest and the most arguments that it takes.
const COMMANDS: &[(Keyword, usize, usize, Handler)] = &[
    (Keyword("show", 3), 1, ANY, show::show),
    (Keyword("update", 1), 1, ANY, |session, words| update::change(session, Verb::Update, words)),
    (Keyword("create", 2), 1, ANY, |session, words| update::change(session, Verb::Create, words)),
    (Keyword("delete", 3), 1, ANY, |session, words| update::change(session, Verb::Delete, words)),
    (Keyword("hold", 4), 1, ANY, |session, words| steer::act(session, words, JobAction::Hold { as_user: false })),
    (Keyword("holdu", 5), 1, ANY, |session, words| steer::act(session, words, JobAction::Hold { as_user: true })),
    (Keyword("uhold", 5), 1, ANY, |session, words| steer::act(session, words, JobAction::Hold { as_user: true })),
    (Keyword("release", 3), 1, ANY, |session, words| steer::act(session, words, JobAction::Release)),
    (Keyword("requeue", 3), 1, ANY, |session, words| steer::requeue(session, words, false)),
    (Keyword("requeuehold", 8), 1, ANY, |session, words| steer::requeue(session, words, true)),
    (Keyword("suspend", 2), 1, ANY, |session, words| steer::act(session, words, JobAction::Suspend)),
    (Keyword("resume", 3), 1, ANY, |session, words| steer::act(session, words, JobAction::Resume)),
    (Keyword("top", 3), 1, ANY, |session, words| steer::act(session, words, JobAction::Top)),
    (Keyword("notify", 1), 2, ANY, steer::notify),
    (Keyword("wait_job", 2), 1, 1, steer::wait_job),
    (Keyword("write", 5), 1, 3, steer::write),
    (Keyword("power", 2), 2, 5, power::power),
    (Keyword("reboot_nodes", 3), 0, 4, reboot::reboot),
    (Keyword("cancel_reboot", 3), 1, 1, reboot::cancel),
    (Keyword("completing", 2), 0, 0, show::completing),
    (Keyword("listpids", 1), 0, 2, local::list_pids),
    (Keyword("listjobs", 5), 0, 1, local::list_jobs),
    (Keyword("liststeps", 5), 0, 1, local::list_steps),
    (Keyword("pidinfo", 3), 1, 1, local::pid_info),
    (Keyword("getaddrs", 4), 1, 1, show::addresses),
    (Keyword("setdebug", 3), 1, 2, set_log_level),
    (Keyword("token", 3), 0, 2, token::token),
    (Keyword("ping", 3), 0, 0, show::ping),
    (Keyword("reconfigure", 3), 0, 0, |session, _| {
        session.control(Request::Reconfigure, "slurm_reconfigure error").map(|_| 0)
    }),
    (Keyword("shutdown", 8), 0, 1, shut_down),
    (Keyword("version", 4), 0, 0, |_, _| print(format!("{VERSION}\n")).map(|()| 0)),
    (Keyword("help", 2), 0, ANY, |_, _| print(COMMAND.help()).map(|()| 0)),
    (Keyword("all", 3), 0, 0, |session, _| session.switch(|session| session.all = true)),
    (Keyword("hide", 2), 0, 0, |session, _| session.switch(|session| session.all = false)),
    (Keyword("details", 3), 0, 0, |session, _| session.switch(|session| session.details = true)),
    (Keyword("oneliner", 1), 0, 0, |session, _| session.switch(|session| session.oneliner = true)),
    (Keyword("quiet", 4), 0, 0, |session, _| session.switch(|session| session.quiet = true)),
    (Keyword("verbose", 4), 0, 0, |session, _| session.switch(|session| session.quiet = false)),
];

/// Slurm's commands that Trestle lacks, and what to do instead.
const UNSUPPORTED: &[(&str, &str)] = &[
    ("abort", "use scontrol shutdown"),
    ("setdebugflags schedloglevel", "there is one log, with no flags; use scontrol setdebug"),
    ("errnumstr", "refusals have phrases, and no numbers"),
    ("fsdampeningfactor", "Fair Tree has no dampening factor"),
    ("getent", "run getent in a step, where it shows the names that the step was sent"),
    ("callerid", "logins join a job by its user alone; scontrol listjobs lists the jobs on this host"),
    ("takeover", "stop the active controller, and a backup takes over"),
];

fn run(args: &Args) -> Outcome {
    if let Some(name) = args.text("uid") {
        let became = service::find_user(&name).and_then(|user| service::become_user(&user));
        became.map_err(|error| Failure::error(format!("--uid={name}: {error}")))?;
    }
    let loudness = args.iter().rfind(|given| matches!(given.name, "quiet" | "verbose"));
    let mut session = Session {
        controller: None,
        syntax: Syntax::of(args)?,
        details: args.has("details"),
        oneliner: args.has("oneliner"),
        all: listing::shows_hidden(args, "SCONTROL_ALL"),
        future: args.has("future") || variable("SCONTROL_FUTURE").is_some(),
        quiet: loudness.is_some_and(|given| given.name == "quiet"),
    };
    match args.words().split_first() {
        Some((command, words)) => execute(&mut session, command, words),
        None => run_from_input(&mut session),
    }
}

fn execute(session: &mut Session, command: &str, words: &[String]) -> Outcome {
    let Some(&(_, fewest, most, handler)) = COMMANDS.iter().find(|(keyword, ..)| keyword.matches(command)) else {
        let is_named = |(names, _): &&(&str, &str)| names.split(' ').any(|name| name.eq_ignore_ascii_case(command));
        if let Some((_, instead)) = UNSUPPORTED.iter().find(is_named) {
            return Err(Failure::error(format!("{command} is not supported")).note(instead));
        }
        let near = nearest(command, COMMANDS.iter().map(|(keyword, ..)| keyword.0));
        let advice = near.map_or("--help lists the commands".to_owned(), |near| format!("did you mean {near}?"));
        return Err(Failure::plain(format!("invalid keyword: {command}")).note(advice));
    };
    match words.len() {
        count if count < fewest => Err(miscounted("few", command)),
        count if count > most => Err(miscounted("many", command)),
        _ => handler(session, words),
    }
}

/// Runs the commands on standard input. The status says whether any of them failed.
fn run_from_input(session: &mut Session) -> Outcome {
    let mut status = 0;
    let mut last_line = Vec::new();
    loop {
        if io::stdin().is_terminal() {
            print("scontrol: ")?;
        }
        // The lock is not kept, since `show hostlist -` reads standard input too.
        let line = conf::bounded::read_line(io::stdin().lock())?;
        if line.is_empty() {
            return Ok(status);
        }
        if line.trim_ascii() != b"!!" {
            last_line = line;
        }
        let outcome = match settings::split_line(&String::from_utf8_lossy(&last_line)).as_deref() {
            None => Err(Failure::error("a quote is not closed")),
            Some([]) => Ok(0),
            Some([command]) if Keyword("exit", 1).matches(command) || Keyword("quit", 4).matches(command) => {
                return Ok(status);
            }
            Some([command, words @ ..]) => execute(session, command, words),
        };
        status = status.max(outcome.unwrap_or_else(|failure| failure.report()));
    }
}

fn set_log_level(session: &mut Session, words: &[String]) -> Outcome {
    let [level] = words else {
        return Err(Failure::error("setdebug for nodes is not supported")
            .note("change SlurmdDebug in slurm.conf, and run scontrol reconfigure"));
    };
    session.control(Request::SetLogLevel(level.clone()), "slurm_set_debug_level error").map(|_| 0)
}

fn shut_down(session: &mut Session, words: &[String]) -> Outcome {
    let nodes = match words.first() {
        None => true,
        Some(word) if ["slurmctld", "controller"].iter().any(|name| name.eq_ignore_ascii_case(word)) => false,
        Some(word) => {
            return Err(Failure::error(format!("invalid shutdown argument:{word}")).note("give slurmctld, or nothing"));
        }
    };
    session.control(Request::Shutdown { nodes }, "slurm_shutdown error").map(|_| 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_abbreviation_hides_a_command() {
        for (Keyword(name, least), ..) in COMMANDS {
            for typed in [*name, &name[..*least], &name.to_uppercase()] {
                assert_eq!(COMMANDS.iter().find(|(keyword, ..)| keyword.matches(typed)).unwrap().0.0, *name);
            }
        }
        assert!(!Keyword("show", 3).matches("shé"));
    }
}
