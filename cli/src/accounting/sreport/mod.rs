//! sreport: what was allocated over a period, by cluster, account and user.

mod catalog;
mod conditions;
mod idle_gpus;
mod reports;
mod reservations;
mod sizes;

use json::history::past_time;
use proto::accounting::{Reply, Request, UsageQuery};

use self::catalog::Source;
use self::conditions::{Conditions, Scale};
use self::reports::{Kind, Report};
use self::reservations::Layout;
use super::prompt;
use super::table::{self, Table};
use crate::accounting::requests::{self, ask, tres_ids, unexpected, yesterday};
use crate::client::Client;
use crate::command::{Command, Outcome, VERSION, print};
use crate::failure::{self, Failure};
use crate::options::{Args, CLUSTERS, Opt};
use crate::text::{Clock, abbreviates};

const OPTIONS: &[Opt] = &[
    Opt::value("T,tres", "NAMES", "the resources to report, such as gres/gpu, or ALL; cpu by default"),
    Opt::value("t", "UNIT", "Seconds, Minutes, Hours, Percent, SecPer, MinPer or HourPer; Minutes by default"),
    Opt::flag("a,all_clusters", "a report for each cluster"),
    Opt::flag("v,verbose", "say which period is asked for"),
    Opt::flag("Q,quiet", "do not, which is the default"),
    CLUSTERS,
    Opt::flag("local", ""),
    Opt::flag("federation", ""),
];

pub(super) const COMMAND: Command = Command {
    name: "sreport",
    about: "Report what was allocated over a period, by cluster, account and user",
    operands: "[REPORT [KEY=VALUE...]]",
    options: &[OPTIONS, table::OPTIONS],
    details: "Reports, which are read from standard input if none is given:\n  \
        cluster Utilization | AccountUtilizationByUser | AccountUtilizationByQOS |\n          \
        UserUtilizationByAccount | UserUtilizationByWCKey | WCKeyUtilizationByUser | Guarantees\n  \
        user TopUsage | IdleGPUs\n  \
        job SizesByAccount | SizesByAccountAndWCKey | SizesByWCKey\n  \
        reservation Utilization\n\n\
        Keys: Start and End (yesterday by default), Accounts, Users, WCKeys, QOS, Partitions, Nodes,\n\
        Jobs, GID, Format and Tree; TopCount and Group for users; Grouping, PrintJobCount, FlatView\n\
        and AcctAsParent for job sizes; Names and Nodes for reservations.\n\n\
        Example, in GPU-hours:\n  sreport -T gres/gpu -t hours user top start=now-30days end=now\n",
    run,
    ..Command::SLURM
};

fn tres_names(args: &Args, client: &mut Client) -> Result<Vec<String>, Failure> {
    let typed =
        Some(args.list("tres").join(",")).filter(|names| !names.is_empty()).or(std::env::var("SREPORT_TRES").ok());
    let Some(typed) = typed.map(|typed| typed.to_lowercase()) else { return Ok(Vec::new()) };
    let known = tres_ids(client)?.names();
    if typed == "all" {
        return Ok(known);
    }
    // A type of GPU that the cluster once had is still in its history.
    let is_known = |name: &str| known.iter().any(|known| Some(known.as_str()) == name.split(':').next());
    match typed.split(',').find(|name| !is_known(name)) {
        Some(name) => {
            Err(Failure::error(format!("No valid TRES given: {name}")).note(format!("there are: {}", known.join(", "))))
        }
        None => Ok(typed.split(',').map(str::to_owned).collect()),
    }
}

fn run(args: &Args) -> Outcome {
    prompt::run(args, execute)
}

fn execute(args: &mut Args, words: &[String]) -> Outcome {
    let Some((command, rest)) = words.split_first() else { return Ok(0) };
    let is = |name, least| abbreviates(command, name, least);
    if is("help", 1) {
        print(COMMAND.help())?;
    } else if is("version", 4) {
        print(format!("{VERSION}\n"))?;
    } else if is("time", 1) {
        let unit = rest.first().ok_or_else(|| Failure::plain(format!("too few arguments for keyword:{command}")))?;
        Scale::parse(unit)?;
        args.set("t", Some(unit));
    } else if is("parsable", 1) {
        args.set("parsable", None);
    } else if is("parsable2", 9) {
        args.set("parsable2", None);
    } else if is("nonparsable", 1) {
        args.unset("parsable");
        args.unset("parsable2");
    } else if is("quiet", 4) {
        args.set("quiet", None);
    } else if is("verbose", 4) {
        args.set("verbose", None);
    } else {
        let source = Source::parse(command, rest.first().map(String::as_str))?;
        report(args, source, rest.get(1..).unwrap_or_default())?;
    }
    Ok(0)
}

/// Refuses the conditions that would change nothing in this report, or falsify it.
fn check_conditions(source: Source, conditions: &Conditions) -> Result<(), Failure> {
    let (is_misplaced, cause) = match source {
        Source::Reservations => (
            conditions.of_jobs.iter().any(|(option, _)| option != "nodelist")
                || [&conditions.accounts, &conditions.users, &conditions.wckeys, &conditions.qos]
                    .iter()
                    .any(|it| !it.is_empty()),
            "reservations are chosen by Names and Nodes",
        ),
        Source::Usage(_) if !conditions.names.is_empty() => (true, "Names is for reservations"),
        Source::Usage(Kind::Utilization | Kind::Guarantees) => {
            (!conditions.of_jobs.is_empty() || !conditions.qos.is_empty(), "this report counts all jobs")
        }
        Source::Usage(_) => return Ok(()),
    };
    if is_misplaced { Err(Failure::plain(" Unknown condition for this report").note(cause)) } else { Ok(()) }
}

/// The lines between the rules, after the title.
fn units(source: Source, conditions: &Conditions, scale: Scale, tres: &[String]) -> String {
    let what = match source {
        Source::Usage(kind) if kind.is_by_size() => {
            let named = tres.first().map(|name| format!("TRES type is {name}\n")).unwrap_or_default();
            return if conditions.counts_jobs {
                format!("{named}Units are in number of jobs ran")
            } else {
                format!("{named}Time reported in {}", scale.name)
            };
        }
        Source::Usage(Kind::IdleGpus) => "GPU",
        Source::Usage(kind) if tres.is_empty() && kind != Kind::Guarantees => "CPU",
        _ => "TRES",
    };
    format!("Usage reported in {what} {}", scale.name)
}

fn report(args: &Args, source: Source, words: &[String]) -> Result<(), Failure> {
    let clock = Clock::from_environment();
    let mut client = Client::new()?;
    let cluster = client.config().cluster_name.clone();
    let conditions = Conditions::read(words, &cluster, clock.now())?;
    check_conditions(source, &conditions)?;
    let midnight = past_time("today", clock.now())?;
    let start = conditions.start.unwrap_or(yesterday(clock.now())?);
    let end = conditions.end.unwrap_or(midnight);
    if start >= end {
        let cause =
            if conditions.end.is_none() { "the period ends at last midnight unless you give End=now" } else { "" };
        return Err(Failure::error("Start time requested is after end time.").note(cause));
    }
    let scale = Scale::parse(&args.text("t").unwrap_or("Minutes".into()))?;
    let tres = tres_names(args, &mut client)?;
    let period = format!("{} - {}", clock.format(start), clock.format(end - 1));
    if args.iter().rfind(|given| matches!(given.name, "quiet" | "verbose")).is_some_and(|it| it.name == "verbose") {
        failure::info(format_args!("asking cluster {cluster} about {period}"));
    }
    let sheet = match source {
        Source::Usage(kind) => {
            let by_size = kind.is_by_size();
            if by_size && tres.len() > 1 {
                return Err(Failure::error("Job reports only support a single --tres type."));
            }
            let size_tres = if by_size { tres.first().cloned().unwrap_or_default() } else { String::new() };
            let query = UsageQuery { start, end, by_size, size_tres, jobs: conditions.job_query(clock.now())? };
            let Reply::Usage(usage) = ask(&mut client, Request::Usage(query))? else { return Err(unexpected()) };
            Report { usage: &usage, conditions: &conditions, scale, tres: &tres }.build(kind)?
        }
        Source::Reservations => {
            let found = requests::reservations(&mut client, start, end, &conditions.names, conditions.nodes())?;
            let format = conditions.format.as_deref();
            reservations::build(&found, &Layout { cluster: &cluster, clock: &clock, scale, tres: &tres, format })?
        }
    };
    if !args.has("noheader") {
        let rule = "-".repeat(80);
        let length = match source {
            Source::Usage(Kind::Utilization) | Source::Reservations => String::new(),
            Source::Usage(_) => format!(" ({} secs)", end - start),
        };
        let units = units(source, &conditions, scale, &tres);
        print(format!("{rule}\n{} {period}{length}\n{units}\n{rule}\n", sheet.title))?;
    }
    let mut table = Table::new(args, sheet.columns.iter().map(|(name, width)| (name.as_str(), *width)));
    for row in &sheet.rows {
        table.row(row);
    }
    table.finish()
}
