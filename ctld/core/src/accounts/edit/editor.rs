//! A change under way: the copy of the ledger, who may change what, and the report.

use std::collections::BTreeSet;

use itertools::Itertools;
use proto::accounting::{Changed, Entity, Transaction, Tres, TresName};
use proto::{Refusal, Time};

use crate::accounts::directory::{AdminLevel, Association, Qos, ROOT_ASSOCIATION};
use crate::accounts::keys::{Settings, Word};
use crate::accounts::ledger::Ledger;
use crate::accounts::limits::{Count, Limits};

pub(super) const IN_USE: &str = "Job(s) active, cancel job(s) before remove";
/// TRES that Slurm lists and that no job asks for.
const NEVER_ASKED_FOR: [&str; 4] = ["energy", "fs/disk", "vmem", "pages"];

pub(super) struct Editor<'a> {
    pub ledger: Ledger,
    pub user: &'a str,
    pub level: AdminLevel,
    pub now: Time,
    pub report: Changed,
    /// `modify` succeeds when a value is set already, as tools that configure a cluster expect. `load` lists only news.
    pub reports_unchanged: bool,
    pub transactions: Vec<Transaction>,
    /// The associations and QOS that `Ensure` has named.
    pub ensured: BTreeSet<u32>,
    pub ensured_qos: BTreeSet<u32>,
}

impl Editor<'_> {
    pub fn needs(&self, level: AdminLevel) -> Result<(), Refusal> {
        if self.level >= level {
            return Ok(());
        }
        Err(Refusal::access_denied().note(format!("this needs AdminLevel={level}")))
    }

    /// Whether the caller may change what lies beneath an account's association.
    pub fn may_manage(&self, account: u32) -> Result<(), Refusal> {
        if self.level >= AdminLevel::Operator || self.ledger.directory.coordinates(self.user, account) {
            return Ok(());
        }
        Err(Refusal::access_denied().note("a coordinator may change only what lies beneath their own accounts"))
    }

    /// A coordinator hands out no more than the account above has.
    pub fn check_grant(&self, old: &Association, new: &Association) -> Result<(), Refusal> {
        let directory = &self.ledger.directory;
        let Some(parent) = directory.association(new.parent) else { return Ok(()) };
        if self.level >= AdminLevel::Operator {
            return Ok(());
        }
        let parent = self.ledger.effective(parent);
        let more_jobs = new.limits.counts.iter().any(|(count, value)| {
            let is_laxer = |bound| if *count == Count::MinPriorityToReserve { value < bound } else { value > bound };
            old.limits.counts.get(count) != Some(value) && parent.limits.counts.get(count).is_some_and(is_laxer)
        });
        let more_tres = new.limits.quotas.iter().any(|(quota, tres)| {
            let find = |limits: &Limits, name| limits.quotas.get(quota)?.find(name);
            tres.counts().any(|(name, n)| {
                find(&old.limits, name) != Some(n) && find(&parent.limits, name).is_some_and(|most| n > most)
            })
        });
        let more_qos =
            new.qos != old.qos && !directory.granted_qos(new.id).is_subset(&directory.granted_qos(parent.id));
        let more_priority = new.priority != old.priority && new.priority > parent.priority;
        if more_jobs || more_tres || more_qos || more_priority {
            return Err(
                Refusal::access_denied().note(format!("a coordinator cannot give more than {} has", parent.label()))
            );
        }
        Ok(())
    }

    pub fn check_cluster<'w>(&self, words: impl Iterator<Item = Word<'w>>) -> Result<(), Refusal> {
        let own = &self.ledger.config.cluster_name;
        match words.flat_map(Word::items).find(|name| !name.eq_ignore_ascii_case(own)) {
            Some(other) => Err(Refusal::new(format!("This cluster '{other}' doesn't exist."))
                .note(format!("each controller keeps the accounts of its own cluster, and this is {own}"))),
            None => Ok(()),
        }
    }

    /// Refuses a limit on a TRES that the cluster lacks, unless it was there before.
    pub fn check_limits(&mut self, old: &Limits, new: &Limits) -> Result<(), Refusal> {
        if old == new {
            return Ok(());
        }
        let known = self.ledger.tres_names();
        for (quota, tres) in &new.quotas {
            let is_new = |name: &TresName| old.quotas.get(quota).and_then(|tres: &Tres| tres.find(name)).is_none();
            for (name, _) in tres.counts().filter(|(name, _)| is_new(name)) {
                if !known.contains(name) {
                    return Err(Refusal::new(format!("Invalid TRES in {}: no TRES known by type {name}", quota.key()))
                        .note(format!("the cluster has: {}", known.iter().join(","))));
                }
                if NEVER_ASKED_FOR.contains(&name.as_str()) {
                    self.warn(format!("a limit on {name} has no effect, because no job asks for it"));
                }
            }
        }
        if !self.ledger.config.accounting.enforce.limits && !new.is_empty() {
            self.warn("limits have no effect until slurm.conf has AccountingStorageEnforce=limits".to_owned());
        }
        Ok(())
    }

    pub fn qos_named(&self, name: &str) -> Result<&Qos, Refusal> {
        let directory = &self.ledger.directory;
        directory.qos_named(name).ok_or_else(|| {
            Refusal::new(format!("You gave a bad qos '{name}'."))
                .note(format!("there are: {}", directory.qos.values().map(|qos| &qos.name).join(",")))
        })
    }

    pub fn account_id(&self, name: &str) -> Result<u32, Refusal> {
        self.find_account(name, |cluster| format!("No account {name} on cluster {cluster}"))
    }

    pub fn parent_id(&self, name: &str) -> Result<u32, Refusal> {
        self.find_account(name, |cluster| format!("No parent account '{name}' on cluster '{cluster}'"))
    }

    fn find_account(&self, name: &str, phrase: impl Fn(&str) -> String) -> Result<u32, Refusal> {
        self.ledger.directory.of_account(name).map(|association| association.id).ok_or_else(|| {
            Refusal::new(phrase(&self.ledger.config.cluster_name))
                .note(format!("the account '{name}' doesn't exist; sacctmgr show account lists those that do"))
        })
    }

    pub fn association(&self, id: u32) -> Association {
        self.ledger.directory.association(id).cloned().unwrap_or_default()
    }

    /// The ids of the QOS, or else of the associations, that the conditions describe.
    pub fn selected(&self, entity: Entity, conditions: &[Word]) -> Vec<u32> {
        if entity == Entity::Qos {
            return self.ledger.select_qos(conditions).iter().map(|qos| qos.id).collect();
        }
        if entity == Entity::Cluster {
            return vec![ROOT_ASSOCIATION];
        }
        let found = self.ledger.select(entity, conditions).into_iter();
        found.filter(|a| entity != Entity::Account || !a.is_user()).map(|association| association.id).collect()
    }

    pub fn take_users(&self, settings: &mut Settings, keys: &[&str]) -> Result<Vec<String>, Refusal> {
        Ok(settings.take_names(keys)?.iter().map(|typed| self.ledger.spelling(typed)).collect())
    }

    /// Takes `RawUsage=0`. If it is there, running jobs' use is booked first so that it goes too.
    pub fn take_reset(&mut self, settings: &mut Settings) -> Result<bool, Refusal> {
        let Some(word) = settings.take("RawUsage") else { return Ok(false) };
        if word.value != "0" {
            return Err(Refusal::new("Raw usage can only be set to 0 (zero)"));
        }
        self.needs(AdminLevel::Operator)?;
        self.ledger.tick(self.now);
        Ok(true)
    }

    /// Reports the items under a heading, if there are any.
    pub fn report_items(&mut self, heading: &str, items: Vec<String>) {
        if !items.is_empty() {
            self.report.lines.push(format!(" {heading}"));
            self.report.lines.extend(items.iter().map(|item| format!("  {item}")));
        }
    }

    pub fn report_settings(&mut self, words: &[Word]) {
        self.report_items("Settings", words.iter().map(|word| format!("{:<13} = {}", word.key, word.value)).collect());
    }

    pub fn warn(&mut self, warning: String) {
        if !self.report.warnings.contains(&warning) {
            self.report.warnings.push(warning);
        }
    }
}
