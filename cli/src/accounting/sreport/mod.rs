//! sreport: what was allocated over a period, by cluster, account and user.

mod reports;

use proto::Time;
use proto::accounting::{Reply, Request, UsageQuery};

use super::table::{self, Style, Table};
use super::{abbreviates, ask, past_time, tres_ids, uid_of, unexpected, user_name, yesterday};
use crate::client::Client;
use crate::command::{Command, Outcome, print};
use crate::failure::Failure;
use crate::options::{Args, CLUSTERS, Opt};
use crate::text::Clock;
use reports::{Kind, Report};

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
        UserUtilizationByWCKey | WCKeyUtilizationByUser\n  \
        user TopUsage\n  \
        job SizesByAccount | SizesByWCKey\n\n\
        Keys: Start and End (yesterday by default), Accounts, Users, WCKeys, Format, Tree,\n\
        TopCount and Group for TopUsage, and Grouping, PrintJobCount and FlatView for job sizes.\n\n\
        Example, in GPU-hours:\n  sreport -T gres/gpu -t hours user top start=now-30days end=now\n",
    run,
    ..Command::SLURM
};

/// How an amount of TRES-seconds is written.
#[derive(Clone, Copy)]
struct Scale {
    name: &'static str,
    /// Seconds in a unit; unset for a percentage alone.
    unit: Option<u64>,
    with_percent: bool,
}

impl Scale {
    fn parse(typed: &str) -> Result<Self, Failure> {
        let all = [
            ("Seconds", "Seconds", Some(1), false),
            ("Minutes", "Minutes", Some(60), false),
            ("Hours", "Hours", Some(3600), false),
            ("Percent", "Percentage of Total", None, true),
            ("SecPer", "Seconds/Percentage of Total", Some(1), true),
            ("MinPer", "Minutes/Percentage of Total", Some(60), true),
            ("HourPer", "Hours/Percentage of Total", Some(3600), true),
        ];
        let found = all.iter().find(|(word, ..)| abbreviates(typed, word, 1));
        found.map(|&(_, name, unit, with_percent)| Self { name, unit, with_percent }).ok_or_else(|| {
            Failure::error(format!("unknown time format {typed}")).note(all.map(|(word, ..)| word).join(", "))
        })
    }

    fn show(self, seconds: u64, of: u64) -> String {
        let percent = if of > 0 { seconds as f64 / of as f64 * 100.0 } else { 0.0 };
        match self.unit.map(|unit| (seconds as f64 / unit as f64).round()) {
            Some(count) if self.with_percent => format!("{count}({percent:.2}%)"),
            Some(count) => count.to_string(),
            None => format!("{percent:.2}%"),
        }
    }
}

/// What the words after a report's name ask for.
#[derive(Default)]
struct Conditions {
    start: Option<Time>,
    end: Option<Time>,
    accounts: Vec<String>,
    users: Vec<String>,
    wckeys: Vec<String>,
    format: Option<String>,
    is_tree: bool,
    top_count: Option<usize>,
    groups_accounts: bool,
    /// The CPU counts at which a new column of job sizes begins.
    grouping: Option<Vec<u64>>,
    counts_jobs: bool,
    is_flat: bool,
}

impl Conditions {
    fn read(words: &[String], cluster: &str, now: Time) -> Result<Self, Failure> {
        let mut all = Self::default();
        for word in words {
            let (key, value) = word.split_once('=').map_or((word.as_str(), None), |(key, value)| (key, Some(value)));
            let is = |name| abbreviates(key, name, 1);
            let list = || value.unwrap_or_default().split(',').filter(|item| !item.is_empty()).map(str::to_owned);
            let bad = || Failure::error(format!("Unknown condition: {word}")).note("sreport --help lists the keys");
            match value {
                Some(_) if is("Accounts") => all.accounts.extend(list().map(|name| name.to_lowercase())),
                Some(_) if is("Users") => {
                    // History has the name that the user database gives, whichever of a user's names was typed.
                    all.users.extend(list().filter_map(|name| uid_of(&name).ok()).map(user_name).chain(list()));
                }
                Some(_) if is("WCKeys") => all.wckeys.extend(list()),
                Some(text) if is("Start") => all.start = Some(past_time(text, now)?),
                Some(text) if is("End") => all.end = Some(past_time(text, now)?),
                Some(text) if is("Format") => all.format = Some(text.to_owned()),
                Some(text) if is("TopCount") => all.top_count = Some(text.parse().map_err(|_| bad())?),
                Some(_) if is("Grouping") => {
                    let mut sizes =
                        list().map(|size| size.parse().map_err(|_| bad())).collect::<Result<Vec<u64>, _>>()?;
                    sizes.sort_unstable();
                    all.grouping = Some(sizes);
                }
                Some(_) if is("Clusters") => {
                    if let Some(other) = list().find(|name| name != "all" && !name.eq_ignore_ascii_case(cluster)) {
                        return Err(Failure::error(format!("No cluster '{other}' known by database.")));
                    }
                }
                None if is("Tree") => all.is_tree = true,
                None if is("Group") => all.groups_accounts = true,
                None if is("PrintJobCount") => all.counts_jobs = true,
                None if is("FlatView") => all.is_flat = true,
                None if is("where") || is("all_clusters") => {}
                _ => return Err(bad()),
            }
        }
        Ok(all)
    }
}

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
    let (clock, mut client) = (Clock::from_environment(), Client::new()?);
    let conditions = Conditions::read(rest, &client.config().cluster_name, clock.now())?;
    let midnight = past_time("today", clock.now())?;
    let (start, end) = (conditions.start.unwrap_or(yesterday(clock.now())?), conditions.end.unwrap_or(midnight));
    if start >= end {
        let cause =
            if conditions.end.is_none() { "the period ends at last midnight unless you give End=now" } else { "" };
        return Err(Failure::error("Start time requested is after end time.").note(cause));
    }
    let (scale, tres) = (Scale::parse(&args.text("t").unwrap_or("Minutes".into()))?, tres_names(args, &mut client)?);
    let query = UsageQuery { start, end, by_size: kind.is_by_size() };
    let Reply::Usage(usage) = ask(&mut client, Request::Usage(query))? else { return Err(unexpected()) };
    let sheet = Report { usage: &usage, conditions: &conditions, scale, tres: &tres }.build(kind)?;
    let style = Style::of(args);
    if style.has_heading {
        let (rule, what) = ("-".repeat(80), if tres.is_empty() { "CPU" } else { "TRES" });
        let length = if kind == Kind::Utilization { String::new() } else { format!(" ({} secs)", end - start) };
        let period = format!("{} - {}{length}", clock.format(start), clock.format(end - 1));
        let units = match conditions.counts_jobs {
            true => "Units are in number of jobs ran".to_owned(),
            false => format!("Usage reported in {what} {}", scale.name),
        };
        print(format!("{rule}\n{} {period}\n{units}\n{rule}\n", sheet.title))?;
    }
    let mut table = Table::new(&style, sheet.columns.iter().map(|(name, width)| (name.as_str(), *width)));
    sheet.rows.iter().for_each(|row| table.row(row));
    table.finish().map(|()| 0)
}
