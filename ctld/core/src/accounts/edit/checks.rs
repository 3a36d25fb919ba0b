//! Who may make a change, and what must hold after it.

use std::collections::BTreeSet;

use proto::Refusal;

use super::Editor;
use crate::accounts::directory::{AdminLevel, Association, Qos};
use crate::accounts::fields::joined;
use crate::accounts::keys::Word;
use crate::accounts::limits::Limits;
use crate::accounts::tres::{Tres, TresName};

/// TRES that Slurm lists and that no job asks for.
const NEVER_ASKED_FOR: [&str; 4] = ["energy", "fs/disk", "vmem", "pages"];

impl Editor<'_> {
    pub(super) fn needs(&self, level: AdminLevel) -> Result<(), Refusal> {
        if self.level >= level {
            return Ok(());
        }
        Err(Refusal::access_denied().note(format!("this needs AdminLevel={}", level.name())))
    }

    /// Whether the caller may change what lies beneath an account's association.
    pub(super) fn may_manage(&self, account: u32) -> Result<(), Refusal> {
        if self.level >= AdminLevel::Operator || self.ledger.directory.coordinates(self.user, account) {
            return Ok(());
        }
        Err(Refusal::access_denied().note("a coordinator may change only what lies beneath their own accounts"))
    }

    /// A coordinator hands out no more than the account above has.
    pub(super) fn check_grant(&self, old: &Association, new: &Association) -> Result<(), Refusal> {
        let directory = &self.ledger.directory;
        let Some(parent) = directory.association(new.parent).filter(|_| self.level < AdminLevel::Operator) else {
            return Ok(());
        };
        let parent = self.ledger.effective(parent);
        let (most, had, has) = (&parent.limits, &old.limits, &new.limits);
        let more_jobs = has.counts.iter().any(|(count, value)| {
            had.counts.get(count) != Some(value) && most.counts.get(count).is_some_and(|most| value > most)
        });
        let more_tres = has.quotas.iter().any(|(quota, tres)| {
            let find = |limits: &Limits, name| limits.quotas.get(quota)?.find(name);
            tres.counts().any(|(name, n)| find(had, name) != Some(n) && find(most, name).is_some_and(|most| n > most))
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

    pub(super) fn check_cluster<'w>(&self, words: impl Iterator<Item = Word<'w>>) -> Result<(), Refusal> {
        let own = &self.ledger.config.cluster_name;
        match words.flat_map(Word::items).find(|name| !name.eq_ignore_ascii_case(own)) {
            Some(other) => Err(Refusal::new(format!("This cluster '{other}' doesn't exist."))
                .note(format!("each controller keeps the accounts of its own cluster, and this is {own}"))),
            None => Ok(()),
        }
    }

    /// Refuses a limit on a TRES that the cluster lacks, unless it was there before.
    pub(super) fn check_limits(&mut self, old: &Limits, new: &Limits) -> Result<(), Refusal> {
        if old == new {
            return Ok(());
        }
        let known = self.ledger.tres_names();
        for (quota, tres) in &new.quotas {
            let is_new = |name: &TresName| old.quotas.get(quota).and_then(|tres: &Tres| tres.find(name)).is_none();
            for (name, _) in tres.counts().filter(|(name, _)| is_new(name)) {
                if !known.contains(name) {
                    return Err(Refusal::new(format!("Invalid TRES in {}: {name}", quota.key()))
                        .note(format!("the cluster has: {}", joined(known.iter().map(TresName::as_str)))));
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

    pub(super) fn qos_named(&self, name: &str) -> Result<&Qos, Refusal> {
        let directory = &self.ledger.directory;
        directory.qos_named(name).ok_or_else(|| {
            Refusal::new(format!("You gave a bad qos '{name}'."))
                .note(format!("there are: {}", joined(directory.qos.values().map(|qos| &qos.name))))
        })
    }

    /// What one edit may break and a later one mend.
    pub(super) fn check_whole(&self) -> Result<(), Refusal> {
        let directory = &self.ledger.directory;
        for (name, user) in &directory.users {
            if !directory.of_user(name).any(|association| association.account == user.default_account) {
                let default = &user.default_account;
                return Err(Refusal::new(format!("User {name} would not be in their default account '{default}'."))
                    .note(format!(
                        "add the user to it, or first run: sacctmgr modify user {name} set DefaultAccount=NAME"
                    )));
            }
        }
        for association in directory.associations.values() {
            let default = directory.default_qos(association.id);
            if let Some(name) = default.filter(|name| !directory.granted_qos(association.id).contains(name)) {
                return Err(Refusal::new("These associations don't have access to their default qos.")
                    .note(format!("{} would have DefaultQOS={name} without QOS+={name}", association.label())));
            }
        }
        directory.qos.values().try_for_each(|qos| self.check_preemption(qos))
    }

    fn check_preemption(&self, top: &Qos) -> Result<(), Refusal> {
        let (mut seen, mut open) = (BTreeSet::new(), Vec::from_iter(&top.preempts));
        while let Some(name) = open.pop() {
            if *name == top.name {
                return Err(Refusal::new("QOS Preemption loop detected")
                    .note(format!("{name} would preempt itself, directly or through others")));
            }
            if seen.insert(name) {
                open.extend(&self.qos_named(name)?.preempts);
            }
        }
        Ok(())
    }
}
