//! sreport: what was allocated over a period, by cluster, account and user.

mod conditions;
mod reports;

use json::history::past_time;
use proto::accounting::{Reply, Request, UsageQuery};

use self::conditions::{Conditions, Scale};
use self::reports::{Kind, Report};
use super::table::{self, Table};
use crate::accounting::requests::{ask, tres_ids, unexpected, yesterday};
use crate::client::Client;
use crate::command::{Command, Outcome, print};
use crate::failure::Failure;
use crate::options::{Args, CLUSTERS, Opt};
use crate::text::Clock;

const OPTIONS: &[Opt] = &[
    Opt::value("T,tres", "NAMES", "the resources to report, such as gres/gpu, or ALL; cpu by default"),
    Opt::value("t", "UNIT", "Seconds, Minutes, Hours, Percent, SecPer, MinPer or HourPer; Minutes by default"),
    Opt::flag("a,all_clusters", "all clusters, which is this one"),
    CLUSTERS,
    Opt::flag("local", ""),
    Opt::flag("federation", ""),
];

pub(super) const COMMAND: Command = Command {
    name: "sreport",
    about: "Report what was allocated over a period, by cluster, account and user",
    operands: "REPORT [KEY=VALUE...]",
    options: &[OPTIONS, table::OPTIONS],
    details: "Reports:\n  \
        cluster Utilization | AccountUtilizationByUser | UserUtilizationByAccount |\n          \
        UserUtilizationByWCKey | WCKeyUtilizationByUser | Guarantees\n  \
        user TopUsage\n  \
        job SizesByAccount | SizesByWCKey\n\n\
        Keys: Start and End (yesterday by default), Accounts, Users, WCKeys, Format, Tree,\n\
        TopCount and Group for TopUsage, and Grouping, PrintJobCount and FlatView for job sizes.\n\n\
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
    let words = args.words();
    let [subject, name, rest @ ..] = words.as_slice() else {
        return Err(Failure::error("too few arguments").note("name a report, as in: sreport cluster utilization"));
    };
    let kind = Kind::parse(subject, name)?;
    let clock = Clock::from_environment();
    let mut client = Client::new()?;
    let conditions = Conditions::read(rest, &client.config().cluster_name, clock.now())?;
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
    let query = UsageQuery { start, end, by_size: matches!(kind, Kind::SizesByAccount | Kind::SizesByWckey) };
    let Reply::Usage(usage) = ask(&mut client, Request::Usage(query))? else { return Err(unexpected()) };
    let sheet = Report { usage: &usage, conditions: &conditions, scale, tres: &tres }.build(kind)?;
    if !args.has("noheader") {
        let rule = "-".repeat(80);
        let what = if tres.is_empty() && kind != Kind::Guarantees { "CPU" } else { "TRES" };
        let length = if kind == Kind::Utilization { String::new() } else { format!(" ({} secs)", end - start) };
        let period = format!("{} - {}{length}", clock.format(start), clock.format(end - 1));
        let units = if conditions.counts_jobs {
            "Units are in number of jobs ran".to_owned()
        } else {
            format!("Usage reported in {what} {}", scale.name)
        };
        print(format!("{rule}\n{} {period}\n{units}\n{rule}\n", sheet.title))?;
    }
    let mut table = Table::new(args, sheet.columns.iter().map(|(name, width)| (name.as_str(), *width)));
    for row in &sheet.rows {
        table.row(row);
    }
    table.finish().map(|()| 0)
}
