//! sshare: shares, usage and fair-share factors.

use itertools::Itertools;
use json::history::{uid_of, user_name};
use proto::accounting::{Reply, Request, ShareQuery, ShareRow};

use super::requests::{ask, unexpected};
use super::table::{self, Field, Table, field};
use crate::client::Client;
use crate::command::{Command, Outcome, print};
use crate::failure::{self, Failure};
use crate::options::{Args, CLUSTERS, Opt};
use crate::query::document::{self, Syntax};

const OPTIONS: &[Opt] = &[
    Opt::value("A,accounts", "ACCOUNTS", "only these accounts"),
    Opt::flag("a,all", "every user, not only yourself"),
    Opt::value("u,users", "USERS", "these users"),
    Opt::flag("U,Users", "only users' rows"),
    Opt::flag("l,long", "more columns"),
    Opt::flag("m,partition", "add the column Partition"),
    Opt::value("o,format", "FIELDS", "the columns, as in Account%30,User,FairShare"),
    Opt::flag("e,helpformat", "list the fields"),
    Opt::flag("v,verbose", "say which users and accounts are asked for"),
    CLUSTERS,
];

pub(super) const COMMAND: Command = Command {
    name: "sshare",
    about: "Show the shares, usage and fair-share of accounts and users",
    options: &[OPTIONS, table::OPTIONS, document::OPTIONS],
    run,
    ..Command::SLURM
};

struct Line<'a> {
    row: &'a ShareRow,
    indent: usize,
    cluster: &'a str,
}

type Read = fn(&Line<'_>) -> String;

fn fraction(value: impl Into<Option<f64>>) -> String {
    value.into().map(|value| format!("{value:.6}")).unwrap_or_default()
}

fn counts(counts: &[(String, u64)]) -> String {
    counts.iter().map(|(name, count)| format!("{name}={count}")).join(",")
}

const FIELDS: &[Field<Read>] = &[
    field("Account", -20, |line| format!("{:1$}{2}", "", line.indent, line.row.account)),
    field("Cluster", 10, |line| line.cluster.to_owned()),
    field("EffectvUsage", 13, |line| fraction(line.row.effective_usage)),
    field("FairShare", 10, |line| fraction(line.row.fair_share)),
    field("GrpTRESMins", 30, |line| counts(&line.row.minutes_limit)),
    field("GrpTRESRaw", 30, |line| counts(&line.row.minutes_used)),
    field("ID", 6, |line| line.row.id.to_string()),
    field("LevelFS", 10, |line| fraction(line.row.level_fair_share)),
    field("NormShares", 11, |line| fraction(line.row.norm_shares)),
    field("NormUsage", 11, |line| fraction((line.row.depth > 0).then_some(line.row.norm_usage))),
    field("Partition", 12, |line| line.row.partition.clone()),
    field("RawShares", 10, |line| match line.row.raw_shares {
        _ if line.row.depth == 0 => String::new(),
        Some(shares) => shares.to_string(),
        None => "parent".to_owned(),
    }),
    field("RawUsage", 11, |line| (line.row.raw_usage as u64).to_string()),
    field("TRESRunMins", 30, |line| counts(&line.row.minutes_running)),
    field("User", 10, |line| line.row.user.clone()),
];

fn format(args: &Args) -> String {
    if args.has("format") {
        return args.list("format").join(",");
    }
    let partition = if args.has("partition") { "Partition" } else { "" };
    let [usage, more] = if args.has("long") { ["NormUsage", "LevelFS,GrpTRESMins,TRESRunMins"] } else { ["", ""] };
    format!("Account,User,{partition},RawShares,NormShares,RawUsage,{usage},EffectvUsage,FairShare,{more}")
}

fn run(args: &Args) -> Outcome {
    if args.has("helpformat") {
        return print(table::field_list(FIELDS)).map(|()| 0);
    }
    if let Some(word) = args.words().first() {
        return Err(
            Failure::error(format!("Unknown arguments: {word}")).note("name accounts with -A and users with -u")
        );
    }
    let fields = table::choose(FIELDS, &format(args))?;
    // A user of the tree need not be known to this host, and one who is may go by another name there.
    let mut users = args.list("users");
    let mut uids: Vec<u32> = users.iter().filter_map(|name| uid_of(name).ok()).collect();
    if users.is_empty() && !args.has("all") {
        uids.push(service::own_ids().0);
    }
    users.extend(uids.into_iter().flat_map(|uid| [uid.to_string(), user_name(uid)]));
    if args.has("verbose") {
        let named =
            |names: &[String]| if names.is_empty() { "all".to_owned() } else { names.iter().unique().join(", ") };
        failure::say(format_args!("Users requested:\n\t: {}", named(&users)));
        failure::say(format_args!("Accounts requested:\n\t: {}", named(&args.list("accounts"))));
    }
    let syntax = Syntax::of(args)?;
    let query = ShareQuery { accounts: args.list("accounts"), users, quotas_only: false };
    let Reply::Shares(shares) = ask(&mut Client::new()?, Request::Shares(query))? else { return Err(unexpected()) };
    let mut lines = Vec::new();
    let mut above = Vec::<&ShareRow>::new();
    for row in shares.rows.iter().filter(|row| !args.has("Users") || !row.user.is_empty()) {
        above.retain(|other| other.depth < row.depth);
        lines.push(Line { row, indent: above.len(), cluster: &shares.cluster });
        if row.user.is_empty() {
            above.push(row);
        }
    }
    if let Some(syntax) = syntax {
        let body = json::history::shares(lines.iter().map(|line| line.row), &shares.cluster);
        return syntax.print(&shares.cluster, body).map(|()| 0);
    }
    let mut table = Table::new(args, table::headings(&fields));
    for line in &lines {
        table.row(fields.iter().map(|field| (field.read)(line)));
    }
    table.finish().map(|()| 0)
}
