//! Lays out each of sreport's reports from the controller's sums.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use proto::accounting::{UsageReport, UsageRow, count_of};

use super::conditions::{Conditions, Scale};
use super::{idle_gpus, sizes};
use crate::accounting::table::{Named, choose_named, field};
use crate::failure::Failure;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Utilization,
    AccountByUser,
    AccountByQos,
    UserByAccount,
    UserByWckey,
    WckeyByUser,
    TopUsage,
    IdleGpus,
    SizesByAccount,
    SizesByAccountAndWckey,
    SizesByWckey,
    Guarantees,
}

impl Kind {
    pub fn is_by_size(self) -> bool {
        matches!(self, Self::SizesByAccount | Self::SizesByAccountAndWckey | Self::SizesByWckey)
    }
}

pub(super) struct Sheet {
    pub title: String,
    pub columns: Vec<(String, i32)>,
    pub rows: Vec<Vec<String>>,
}

/// `amount` is the width of a column of amounts.
fn fields(amount: i32, is_tree: bool) -> [Named<()>; 18] {
    [
        (&["Cluster"], field("Cluster", 9, ())),
        (&["Accounts"], field("Account", if is_tree { -20 } else { 15 }, ())),
        (&["Login"], field("Login", 9, ())),
        (&["Proper"], field("Proper Name", 15, ())),
        (&["WCKey"], field("WCKey", 15, ())),
        (&["QOS"], field("QOS", 12, ())),
        (&["TresName"], field("TRES Name", 14, ())),
        (&["TresCount", "CPUCount", "Count"], field("TRES Count", 10, ())),
        (&["Used"], field("Used", amount, ())),
        (&["Energy"], field("Energy", 10, ())),
        (&["Allocated"], field("Allocated", amount, ())),
        (&["Down"], field("Down", amount, ())),
        (&["Planned"], field("Planned", amount, ())),
        (&["PlannedDown"], field("PLND Down", amount, ())),
        (&["Idle"], field("Idle", amount, ())),
        (&["OverCommitted"], field("Over Comm", amount, ())),
        (&["Reported"], field("Reported", amount, ())),
        (&["Reserved"], field("Planned", amount, ())),
    ]
}

/// Whose use a line of a report sums.
#[derive(Clone, Default)]
pub(super) struct Line<'a> {
    pub account: String,
    pub user: &'a str,
    wckey: &'a str,
    pub rows: Vec<&'a UsageRow>,
}

pub(super) fn sum(rows: &[&UsageRow], tres: &str) -> u64 {
    rows.iter().fold(0, |sum: u64, row| sum.saturating_add(count_of(&row.seconds, tres)))
}

pub(super) fn grouped<'a, K: Ord>(
    rows: impl IntoIterator<Item = &'a UsageRow>,
    key: impl Fn(&'a UsageRow) -> K,
) -> BTreeMap<K, Vec<&'a UsageRow>> {
    let mut groups = BTreeMap::<K, Vec<_>>::new();
    for row in rows {
        groups.entry(key(row)).or_default().push(row);
    }
    groups
}

/// An empty list lets every name pass.
pub(super) fn among(names: &[String], name: &str) -> bool {
    names.is_empty() || names.iter().any(|known| known == name)
}

pub(super) fn proper_name(user: &str) -> String {
    let entry = nix::unistd::User::from_name(user).ok().flatten();
    entry.and_then(|entry| Some(entry.gecos.to_str().ok()?.split(',').next()?.to_owned())).unwrap_or_default()
}

pub(super) struct Report<'a> {
    pub usage: &'a UsageReport,
    pub conditions: &'a Conditions,
    pub scale: Scale,
    /// Empty for CPUs alone, with no column to name them.
    pub tres: &'a [String],
}

impl<'a> Report<'a> {
    pub fn first_tres(&self) -> &str {
        self.tres.first().map_or("cpu", String::as_str)
    }

    pub fn rows(&self) -> Vec<&'a UsageRow> {
        let wanted = self.conditions;
        let lineages = self.usage.lineages();
        let passes = |row: &&UsageRow| {
            among(&wanted.users, &row.user)
                && among(&wanted.wckeys, &row.wckey)
                && among(&wanted.qos, &row.qos)
                && lineages[row.account.as_str()].iter().any(|account| among(&wanted.accounts, account))
        };
        self.usage.rows.iter().filter(passes).collect()
    }

    /// Each account with all that lies beneath it: for each QOS, or else in one line that its own users follow.
    fn account_lines(&self, by_qos: bool) -> Vec<Line<'a>> {
        let lineages = self.usage.lineages();
        let by_account = grouped(self.rows(), |row| row.account.as_str());
        let mut beneath = BTreeMap::<&[&str], Vec<&UsageRow>>::new();
        for (account, rows) in &by_account {
            let lineage = &lineages[account];
            for depth in 1..=lineage.len() {
                beneath.entry(&lineage[..depth]).or_default().extend(rows);
            }
        }
        let wanted = self.conditions;
        let mut lines = Vec::new();
        for (lineage, rows) in beneath {
            if !lineage.iter().any(|name| among(&wanted.accounts, name)) {
                continue;
            }
            let name = lineage[lineage.len() - 1];
            let indented = |extra| " ".repeat(if wanted.is_tree { lineage.len() - 1 + extra } else { 0 }) + name;
            if by_qos {
                let parts = grouped(rows, |row| row.qos.as_str()).into_values();
                lines.extend(parts.map(|rows| Line { account: indented(0), rows, ..Line::default() }));
                continue;
            }
            if wanted.users.is_empty() {
                lines.push(Line { account: indented(0), rows, ..Line::default() });
            }
            let users = grouped(by_account.get(name).into_iter().flatten().copied(), |row| row.user.as_str());
            lines.extend(users.into_iter().map(|(user, rows)| Line { account: indented(1), user, rows, wckey: "" }));
        }
        lines
    }

    /// A line for each user and account, or wckey, the largest first.
    pub fn user_lines(&self, by_wckey: bool, by_account: bool) -> Vec<Line<'a>> {
        let only = |keep: bool, text: &'a String| if keep { text.as_str() } else { "" };
        let groups =
            grouped(self.rows(), |row| (row.user.as_str(), only(by_account, &row.account), only(by_wckey, &row.wckey)));
        let line = |((user, _, wckey), rows): (_, Vec<&'a UsageRow>)| {
            let accounts: BTreeSet<&str> = rows.iter().map(|row| row.account.as_str()).collect();
            Line { account: Vec::from_iter(accounts).join(", "), user, wckey, rows }
        };
        let mut lines: Vec<Line<'a>> = groups.into_iter().map(line).collect();
        lines.sort_by_cached_key(|line| std::cmp::Reverse(sum(&line.rows, self.first_tres())));
        lines
    }

    fn wckey_lines(&self) -> Vec<Line<'a>> {
        let mut lines = Vec::new();
        for (wckey, rows) in grouped(self.rows(), |row| row.wckey.as_str()) {
            lines.push(Line { wckey, rows: rows.clone(), ..Line::default() });
            let users = grouped(rows, |row| row.user.as_str());
            lines.extend(users.into_iter().map(|(user, rows)| Line { user, wckey, rows, ..Line::default() }));
        }
        lines
    }

    fn cell(&self, heading: &str, line: &Line<'_>, tres: &str) -> String {
        let usage = self.usage;
        let [capacity, allocated, down, planned_down] =
            [&usage.capacity, &usage.allocated, &usage.down, &usage.planned_down].map(|counts| count_of(counts, tres));
        // Jobs may run on a drained node, and that time counts as allocated.
        let free = capacity.saturating_sub(allocated);
        let down = down.min(free);
        let planned_down = planned_down.min(free - down);
        let unused = free - down - planned_down;
        let planned = count_of(&usage.planned, tres).min(unused);
        let amount = match heading {
            "Cluster" => return usage.cluster.clone(),
            "Account" => return line.account.clone(),
            "Login" => return line.user.to_owned(),
            "Proper Name" => return proper_name(line.user),
            "WCKey" => return line.wckey.to_owned(),
            "QOS" => return line.rows.iter().map(|row| &row.qos).sorted().dedup().join(","),
            "TRES Count" if line.rows.is_empty() => return count_of(&usage.size, tres).to_string(),
            "TRES Name" => return tres.to_owned(),
            "Energy" => return sum(&line.rows, "energy").to_string(),
            "Used" => sum(&line.rows, tres),
            "Allocated" => allocated,
            "Down" => down,
            "PLND Down" => planned_down,
            "Planned" => planned,
            "Idle" => unused - planned,
            "Over Comm" => count_of(&usage.overcommitted, tres) + count_of(&usage.planned, tres) - planned,
            "Reported" => capacity,
            _ => return String::new(),
        };
        self.scale.show(amount, capacity)
    }

    pub fn build(&self, kind: Kind) -> Result<Sheet, Failure> {
        let wanted = self.conditions;
        let top = wanted.top_count.unwrap_or(10);
        let (title, names, mut lines) = match kind {
            Kind::Utilization => ("Cluster Utilization", "", vec![Line::default()]),
            Kind::AccountByUser => {
                ("Cluster/Account/User Utilization", "Accounts,Login,Proper", self.account_lines(false))
            }
            Kind::AccountByQos => ("Cluster/Account/QOS Utilization", "Accounts,QOS", self.account_lines(true)),
            Kind::UserByAccount => {
                ("Cluster/User/Account Utilization", "Login,Proper,Accounts", self.user_lines(false, true))
            }
            Kind::UserByWckey => ("Cluster/User/WCKey Utilization", "Login,Proper,WCKey", self.user_lines(true, false)),
            Kind::WckeyByUser => ("Cluster/WCKey/User Utilization", "WCKey,Login,Proper", self.wckey_lines()),
            Kind::TopUsage => {
                (&*format!("Top {top} Users"), "Login,Proper,Accounts", self.user_lines(false, !wanted.groups_accounts))
            }
            Kind::SizesByAccount | Kind::SizesByAccountAndWckey | Kind::SizesByWckey => {
                return sizes::build(self, kind);
            }
            Kind::IdleGpus => return idle_gpus::build(self),
            Kind::Guarantees => return self.guarantees(),
        };
        if kind == Kind::TopUsage {
            lines.truncate(top);
        }
        let (tres_name, energy) = if self.tres.is_empty() { ("", "Energy") } else { ("TresName", "") };
        let default = match kind {
            Kind::Utilization => format!("Cluster,{tres_name},Allocated,Down,PlannedDown,Idle,Planned,Reported"),
            Kind::UserByWckey | Kind::WckeyByUser => format!("Cluster,{names},{tres_name},Used"),
            _ => format!("Cluster,{names},{tres_name},Used,{energy}"),
        };
        let amount_width = self.scale.show(count_of(&self.usage.capacity, self.first_tres()), 0).len() + 2;
        let all = fields(amount_width.max(9) as i32, wanted.is_tree);
        let chosen = choose_named(&all, wanted.format.as_ref().unwrap_or(&default))?;
        let columns = chosen.iter().map(|field| (field.name.to_owned(), field.width)).collect();
        let all_tres: Vec<&str> =
            if self.tres.is_empty() { vec!["cpu"] } else { self.tres.iter().map(String::as_str).collect() };
        let mut rows = Vec::new();
        for line in &lines {
            for tres in &all_tres {
                rows.push(chosen.iter().map(|field| self.cell(field.name, line, tres)).collect());
            }
        }
        Ok(Sheet { title: title.to_owned(), columns, rows })
    }

    fn guarantees(&self) -> Result<Sheet, Failure> {
        let all: [Named<usize>; 7] = [
            (&["Cluster"], field("Cluster", 9, 0)),
            (&["Accounts"], field("Account", 15, 1)),
            (&["TresName"], field("TRES Name", 14, 2)),
            (&["Guaranteed"], field("Guaranteed", 14, 3)),
            (&["Used"], field("Used", 14, 4)),
            (&["Borrowed"], field("Borrowed", 14, 5)),
            (&["Lent"], field("Lent", 14, 6)),
        ];
        let format = self.conditions.format.as_deref();
        let chosen = choose_named(&all, format.unwrap_or("Cluster,Accounts,TresName,Guaranteed,Used,Borrowed,Lent"))?;
        let mut rows = Vec::new();
        for row in &self.usage.quotas {
            if among(&self.conditions.accounts, &row.account) && among(self.tres, &row.tres) {
                let capacity = count_of(&self.usage.capacity, &row.tres);
                let amounts = [row.share, row.used, row.borrowed, row.lent];
                let mut cells = vec![self.usage.cluster.clone(), row.account.clone(), row.tres.clone()];
                cells.extend(amounts.map(|amount| self.scale.show(amount.round(), capacity)));
                rows.push(chosen.iter().map(|field| cells[field.read].clone()).collect());
            }
        }
        let columns = chosen.iter().map(|field| (field.name.to_owned(), field.width)).collect();
        Ok(Sheet { title: "Cluster Guarantees".to_owned(), columns, rows })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gpu_hours(hours: u64) -> Vec<(String, u64)> {
        vec![("gres/gpu".to_owned(), hours * 3600)]
    }

    fn lines(kind: Kind, words: &str) -> Vec<String> {
        let row = |account: &str, user: &str, cpus, hours| UsageRow {
            account: account.into(),
            user: user.into(),
            cpus,
            jobs: 1,
            seconds: gpu_hours(hours),
            measured_gpu_seconds: hours.min(10) * 3600,
            idle_gpu_seconds: hours / 5 * 3600,
            ..UsageRow::default()
        };
        let usage = UsageReport {
            cluster: "c".into(),
            capacity: gpu_hours(100),
            down: gpu_hours(10),
            allocated: gpu_hours(40),
            rows: vec![row("gone", "ada", 1, 5), row("optics", "ada", 64, 20), row("science", "bob", 1, 15)],
            tree: [("root", ""), ("science", "root"), ("optics", "science")]
                .map(|(a, p)| (a.into(), p.into()))
                .to_vec(),
            ..UsageReport::default()
        };
        let words: Vec<String> = words.split_whitespace().map(str::to_owned).collect();
        let (conditions, scale) = (&Conditions::read(&words, "c", 0).unwrap(), Scale::parse("hour").unwrap());
        let sheet = Report { usage: &usage, conditions, scale, tres: &["gres/gpu".into()] }.build(kind).unwrap();
        sheet.rows.iter().map(|row| row.join("|")).collect()
    }

    #[test]
    fn utilization_adds_up_to_what_was_there() {
        assert_eq!(lines(Kind::Utilization, ""), ["c|gres/gpu|40|10|0|50|0|100"]);
    }

    #[test]
    fn an_account_sums_all_beneath_it() {
        assert_eq!(
            lines(Kind::AccountByUser, "tree format=account,login,used"),
            [
                "root||40",
                " gone||5",
                "  gone|ada|5",
                " science||35",
                "  science|bob|15",
                "  optics||20",
                "   optics|ada|20"
            ]
        );
        assert_eq!(lines(Kind::AccountByUser, "account=optics format=account,used"), ["optics|20", "optics|20"]);
    }

    #[test]
    fn top_users_are_ranked_by_the_chosen_tres() {
        assert_eq!(lines(Kind::TopUsage, "topcount=2 format=login,used"), ["ada|20", "bob|15"]);
        assert_eq!(lines(Kind::TopUsage, "group format=login,account,used"), ["ada|gone, optics|25", "bob|science|15"]);
    }

    #[test]
    fn sizes_fall_into_their_columns() {
        let sizes = |words| lines(Kind::SizesByAccount, words);
        assert_eq!(sizes("grouping=8"), ["c|root|20|20|40|100.00%"]);
        assert_eq!(sizes("grouping=8 AcctAsParent"), ["c|gone|5|0|5|12.50%", "c|science|15|20|35|87.50%"]);
        assert_eq!(sizes("grouping=individual accounts=science printjobcount"), ["c|science|1|1|2|100.00%"]);
    }

    #[test]
    fn idle_gpus_are_ranked_and_set_against_what_was_measured() {
        let expected = ["ada|optics|20|10|4|40.00%", "ada|gone|5|5|1|20.00%"];
        assert_eq!(lines(Kind::IdleGpus, "users=ada format=login,account,allocated,measured,idle,percent"), expected);
    }
}
