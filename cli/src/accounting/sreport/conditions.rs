//! What sreport's words ask for.

use json::history::{Filters, past_time, uid_of, user_name};
use proto::Time;
use proto::accounting::JobQuery;

use crate::failure::Failure;
use crate::text::abbreviates;

/// How an amount of TRES-seconds is written.
#[derive(Clone, Copy)]
pub(super) struct Scale {
    pub name: &'static str,
    /// Seconds in a unit; unset for a percentage alone.
    pub unit: Option<u64>,
    pub with_percent: bool,
}

impl Scale {
    pub fn parse(typed: &str) -> Result<Self, Failure> {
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

    pub fn show(self, seconds: u64, of: u64) -> String {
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
pub(super) struct Conditions {
    pub start: Option<Time>,
    pub end: Option<Time>,
    pub accounts: Vec<String>,
    pub users: Vec<String>,
    pub wckeys: Vec<String>,
    pub qos: Vec<String>,
    /// Of reservations.
    pub names: Vec<String>,
    /// Those that the controller tries on each job, under the names of sacct's options.
    pub of_jobs: Vec<(String, String)>,
    pub format: Option<String>,
    pub is_tree: bool,
    pub top_count: Option<usize>,
    pub groups_accounts: bool,
    /// The sizes at which a new column of job sizes begins.
    pub grouping: Option<Vec<u64>>,
    /// Each size that any job has gets a column.
    pub is_individual: bool,
    pub counts_jobs: bool,
    pub is_flat: bool,
    /// `AcctAsParent`: the rows are of the accounts beneath those that are named.
    pub lists_children: bool,
}

impl Conditions {
    pub fn read(words: &[String], cluster: &str, now: Time) -> Result<Self, Failure> {
        let mut all = Self::default();
        for word in words {
            let (key, value) = word.split_once('=').map_or((word.as_str(), None), |(key, value)| (key, Some(value)));
            let is = |name| abbreviates(key, name, 1);
            let list = || value.unwrap_or_default().split(',').filter(|item| !item.is_empty()).map(str::to_owned);
            let bad = || Failure::plain(format!(" Unknown condition: {word}")).note("sreport --help lists the keys");
            match value {
                Some(_) if is("Accounts") => all.accounts.extend(list().map(|name| name.to_lowercase())),
                Some(_) if is("Users") => {
                    // History has the name that the user database gives, whichever of a user's names was typed.
                    all.users.extend(list().filter_map(|name| uid_of(&name).ok()).map(user_name).chain(list()));
                }
                Some(_) if is("WCKeys") => all.wckeys.extend(list()),
                Some(text) if is("Start") => all.start = Some(past_time(text, now)?),
                Some(text) if is("End") => all.end = Some(past_time(text, now)?),
                Some(_) if is("QOS") => all.qos.extend(list().map(|name| name.to_lowercase())),
                Some(_) if is("Names") => all.names.extend(list()),
                Some(text) if is("Nodes") => all.of_jobs.push(("nodelist".to_owned(), text.to_owned())),
                Some(text) if is("Jobs") => all.of_jobs.push(("jobs".to_owned(), text.to_owned())),
                Some(text) if is("Partitions") => all.of_jobs.push(("partition".to_owned(), text.to_owned())),
                Some(text) if is("Format") => *all.format.get_or_insert_default() += &format!(",{text}"),
                Some(text) if is("Grouping") && abbreviates(text, "individual", 1) => all.is_individual = true,
                Some(text) if is("TopCount") => all.top_count = Some(text.parse().map_err(|_| bad())?),
                Some(_) if is("Grouping") => {
                    let mut sizes =
                        list().map(|size| size.parse().map_err(|_| bad())).collect::<Result<Vec<u64>, _>>()?;
                    sizes.sort_unstable();
                    all.grouping = Some(sizes);
                }
                Some(text) if is("GID") => all.of_jobs.push(("group".to_owned(), text.to_owned())),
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
                None if is("AcctAsParent") => all.lists_children = true,
                _ => return Err(bad()),
            }
        }
        Ok(all)
    }

    pub fn job_query(&self, now: Time) -> Result<Option<Box<JobQuery>>, Failure> {
        if self.of_jobs.is_empty() {
            return Ok(None);
        }
        let query = Filters(self.of_jobs.clone()).query(now)?;
        Ok(Some(Box::new(JobQuery { start: None, ..query })))
    }

    pub fn nodes(&self) -> Option<&str> {
        self.of_jobs.iter().rfind(|(option, _)| option == "nodelist").map(|(_, nodes)| nodes.as_str())
    }
}
