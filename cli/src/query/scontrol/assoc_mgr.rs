//! `scontrol show assoc_mgr`: users, and each limit of associations and QOS with what counts against it.

use itertools::Itertools;
use proto::Response;
use proto::accounting::{
    Amount, AssociationLimits, Gauge, LimitsQuery, LimitsReport, QosLimits, Record, Reply, Request, get,
};

use super::session::Session;
use crate::command::{Outcome, print};
use crate::failure::Failure;
use crate::query::cell::NULL;
use crate::query::controller;
use crate::text::{abbreviates, clean};

/// What Slurm prints for a user whom the host does not know.
const NO_UID: &str = "4294967294";
/// And for `Fairshare=parent`.
const SHARES_OF_PARENT: &str = "2147483647";

fn read_query(words: &[String]) -> Result<LimitsQuery, Failure> {
    let mut query = LimitsQuery::default();
    for word in words {
        let Some((key, value)) = word.split_once('=') else {
            return Err(Failure::plain(format!("No value given for option {word}")));
        };
        let items = value.split(',').filter(|item| !item.is_empty()).map(str::to_owned);
        let is = |name| abbreviates(key, name, 1);
        if is("accounts") {
            query.accounts.extend(items);
        } else if is("users") {
            query.users.extend(items);
        } else if is("qos") {
            query.qos.extend(items);
        } else if is("flags") {
            for flag in items {
                let is = |name| abbreviates(&flag, name, 1);
                if !(is("users") || is("associations") || is("qos")) {
                    let valid = "valid options are 'Assoc, QOS, and/or Users'";
                    return Err(Failure::plain(format!("invalid flag '{flag}', {valid}")));
                }
                query.with_users |= is("users");
                query.with_associations |= is("associations");
                query.with_qos |= is("qos");
            }
        } else {
            return Err(Failure::plain(format!("invalid entity: {word} for keyword:show assoc_mgr")));
        }
    }
    if !(query.with_users || query.with_associations || query.with_qos) {
        query = LimitsQuery { with_users: true, with_associations: true, with_qos: true, ..query };
    }
    Ok(query)
}

pub(super) fn show(session: &mut Session, words: &[String]) -> Outcome {
    if session.syntax.is_some() {
        return Err(Failure::error("assoc_mgr has no JSON or YAML form").note("sacctmgr and sshare have one"));
    }
    let query = read_query(words)?;
    let answer = session.controller()?.0.call(&proto::Request::Accounting(Request::Limits(query.clone())));
    let answer = answer.map_err(|refusal| controller::failure("slurm_load_assoc_mgr_info error", &refusal))?;
    let Response::Accounting(Reply::Limits(report)) = answer else {
        return Err(Failure::error("Unexpected message received"));
    };
    let layout = Layout { report: &report, oneliner: session.oneliner };
    let mut text = "Current Association Manager state\n".to_owned();
    if query.with_users {
        text += &layout.section("User", "users", report.users.iter().map(user).collect());
    }
    if query.with_associations {
        let records = report.associations.iter().map(|association| layout.association(association));
        text += &layout.section("Association", "associations", records.collect());
    }
    if query.with_qos {
        text += &layout.section("QOS", "QOS", report.qos.iter().map(|qos| layout.qos(qos)).collect());
    }
    print(text).map(|()| 0)
}

fn or<'a>(text: &'a str, absent: &'a str) -> &'a str {
    if text.is_empty() { absent } else { text }
}

/// `ada(1001)`, or nothing for an account's record.
fn user_and_uid(record: &Record) -> String {
    match get(record, "User") {
        "" => String::new(),
        name => format!("{name}({})", or(get(record, "UID"), NO_UID)),
    }
}

fn user(record: &Record) -> String {
    let line = format!(
        "UserName={} DefAccount={} DefWckey={} AdminLevel={}",
        user_and_uid(record),
        get(record, "DefaultAccount"),
        or(get(record, "DefaultWCKey"), NULL),
        get(record, "AdminLevel")
    );
    clean(&line).to_string()
}

/// The gauges of an association or a QOS, or of one user or account in a QOS.
#[derive(Clone, Copy)]
struct Gauges<'a> {
    all: &'a [Gauge],
    tres: &'a [String],
}

impl Gauges<'_> {
    fn find(self, key: &str, tres: &str) -> (Option<u64>, f64) {
        let found = self.all.iter().find(|gauge| gauge.key == key && gauge.tres == tres);
        found.map_or((None, 0.0), |gauge| (gauge.limit, gauge.used))
    }

    /// The limit, or `N`, and its use in brackets.
    fn gauge(self, key: &str, tres: &str) -> String {
        let (limit, used) = self.find(key, tres);
        let limit = limit.map_or_else(|| "N".to_owned(), |limit| limit.to_string());
        if key == "GrpWall" { format!("{limit}({used:.2})") } else { format!("{limit}({})", Amount::from_f64(used)) }
    }

    fn count(self, key: &str) -> String {
        self.gauge(key, "")
    }

    /// The same, but empty without a limit.
    fn count_if_set(self, key: &str) -> String {
        if self.find(key, "").0.is_some() { self.count(key) } else { String::new() }
    }

    fn limit(self, key: &str) -> String {
        self.find(key, "").0.map(|limit| limit.to_string()).unwrap_or_default()
    }

    fn each_tres(self, key: &str) -> String {
        self.tres.iter().map(|name| format!("{name}={}", self.gauge(key, name))).join(",")
    }

    fn tres_limits(self, key: &str) -> String {
        self.tres.iter().filter_map(|name| Some(format!("{name}={}", self.find(key, name).0?))).join(",")
    }

    fn group_lines(self) -> [String; 3] {
        ["GrpTRES", "GrpTRESMins", "GrpTRESRunMins"].map(|key| format!("{key}={}", self.each_tres(key)))
    }

    fn job_lines(self) -> [String; 3] {
        [("MaxTRESPJ", "MaxTRESPerJob"), ("MaxTRESPN", "MaxTRESPerNode"), ("MaxTRESMinsPJ", "MaxTRESMinsPerJob")]
            .map(|(shown, key)| format!("{shown}={}", self.tres_limits(key)))
    }

    /// `short` is `PA` or `PU`, and `long` is how the keys end.
    fn member_lines(self, short: &str, long: &str) -> [String; 3] {
        let count = |key| format!("{key}{short}={}", self.count(&format!("{key}{long}")));
        let tres = |key| format!("{key}{short}={}", self.each_tres(&format!("{key}{long}")));
        [["MaxJobs", "MaxJobsAccrue", "MaxSubmitJobs"].map(count).join(" "), tres("MaxTRES"), tres("MaxTRESRunMins")]
    }
}

struct Layout<'a> {
    report: &'a LimitsReport,
    oneliner: bool,
}

impl Layout<'_> {
    fn gauges<'a>(&'a self, all: &'a [Gauge]) -> Gauges<'a> {
        Gauges { all, tres: &self.report.tres }
    }

    fn section(&self, title: &str, plural: &str, records: Vec<String>) -> String {
        let gap = if self.oneliner { "" } else { "\n" };
        if records.is_empty() {
            return format!("{gap}No {plural} currently cached in Slurm.{gap}\n");
        }
        format!("{gap}{title} Records{gap}\n{}\n", records.join("\n"))
    }

    fn paragraph(&self, lines: &[String]) -> String {
        lines.iter().map(|line| clean(line)).join(if self.oneliner { " " } else { "\n    " })
    }

    fn association(&self, row: &AssociationLimits) -> String {
        let text = |key| get(&row.settings, key);
        let gauges = self.gauges(&row.gauges);
        let parent = match text("Parent") {
            "" => String::new(),
            name => format!("{name}({})", text("ParentID")),
        };
        let shares = if text("Fairshare") == "parent" { SHARES_OF_PARENT } else { text("Fairshare") };
        let is_default = if text("DefaultAccount") == text("Account") { "Yes" } else { "No" };
        let AssociationLimits { norm_shares, level_shares, fair_share, raw_usage, norm_usage, effective_usage, .. } =
            row;
        let mut lines = vec![
            format!(
                "ClusterName={} Account={} UserName={} Partition={} Priority={} ID={}",
                text("Cluster"),
                text("Account"),
                user_and_uid(&row.settings),
                text("Partition"),
                or(text("Priority"), "0"),
                text("ID")
            ),
            format!("SharesRaw/Norm/Level/Factor={shares}/{norm_shares:.2}/{level_shares}/{fair_share:.2}"),
            format!("UsageRaw/Norm/Efctv={raw_usage:.2}/{norm_usage:.2}/{effective_usage:.2}"),
            format!("ParentAccount={parent} Lineage={} DefAssoc={is_default}", text("Lineage")),
            format!("GrpJobs={} GrpJobsAccrue={}", gauges.count("GrpJobs"), gauges.count("GrpJobsAccrue")),
            format!("GrpSubmitJobs={} GrpWall={}", gauges.count("GrpSubmitJobs"), gauges.count("GrpWall")),
        ];
        lines.extend(gauges.group_lines());
        let counts =
            ["MaxJobs", "MaxJobsAccrue", "MaxSubmitJobs"].map(|key| format!("{key}={}", gauges.count_if_set(key)));
        lines.push(format!("{} MaxWallPJ={}", counts.join(" "), gauges.limit("MaxWallDurationPerJob")));
        lines.extend(gauges.job_lines());
        lines.push(format!("MinPrioThresh={}", gauges.limit("MinPrioThreshold")));
        lines.push(format!("Comment={}", or(text("Comment"), NULL)));
        self.paragraph(&lines)
    }

    fn qos(&self, row: &QosLimits) -> String {
        let text = |key| get(&row.settings, key);
        let gauges = self.gauges(&row.gauges);
        let counts = ["GrpJobs", "GrpJobsAccrue", "GrpSubmitJobs", "GrpWall"];
        let mut lines = vec![
            format!("QOS={}({})", text("Name"), text("ID")),
            format!("UsageRaw={:.6}", row.raw_usage),
            counts.map(|key| format!("{key}={}", gauges.count(key))).join(" "),
        ];
        lines.extend(gauges.group_lines());
        lines.push(format!("MaxWallPJ={}", gauges.limit("MaxWallDurationPerJob")));
        lines.extend(gauges.job_lines());
        lines.extend([
            format!("MinPrioThresh={} ", gauges.limit("MinPrioThreshold")),
            format!("MinTRESPJ={}", gauges.tres_limits("MinTRESPerJob")),
            format!("PreemptMode={}", text("PreemptMode").replace("cluster", "off").to_uppercase()),
            format!("Priority={}", text("Priority")),
        ]);
        let accounts =
            row.accounts.iter().map(|(name, own)| (name.clone(), self.gauges(own).member_lines("PA", "PerAccount")));
        lines.extend(self.members("Account", accounts.collect()));
        let users = row
            .users
            .iter()
            .map(|(name, uid, own)| (format!("{name}({uid})"), self.gauges(own).member_lines("PU", "PerUser")));
        lines.extend(self.members("User", users.collect()));
        self.paragraph(&lines)
    }

    /// The accounts or users that have jobs in a QOS, each with its lines.
    fn members(&self, kind: &str, members: Vec<(String, [String; 3])>) -> Vec<String> {
        let mut lines = vec![format!("{kind} Limits{}", if self.oneliner { "=" } else { "" })];
        if members.is_empty() {
            lines.push(if self.oneliner { "{}".to_owned() } else { format!("    No {kind}s") });
        }
        for (name, own) in members {
            if self.oneliner {
                lines.push(format!("{name}={{{}}}", own.join(" ")));
            } else {
                lines.push(format!("  {name}"));
                lines.extend(own.map(|line| format!("    {line}")));
            }
        }
        lines
    }
}
