//! Who may submit, under which account and QOS, and to which partition.

use conf::Access;
use itertools::Itertools;
use proto::Refusal;

use super::claim::Standing;
use super::directory::{Association, NORMAL_QOS, Qos, QosFlag};
use super::enforce::{BAD_ACCOUNT, Blocked};
use super::ledger::Ledger;
use crate::reason::Reason;
use crate::refusal::Refused;

#[derive(Clone, Copy, Debug)]
pub struct Applicant<'a> {
    pub uid: u32,
    pub user: &'a str,
    pub account: Option<&'a str>,
    pub qos: Option<&'a str>,
    /// The job may have that QOS even if its association does not.
    pub qos_by_operator: bool,
    /// The first that the job names.
    pub partition: &'a str,
}

/// A job's standing, and the names to store with it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Admission {
    pub standing: Standing,
    pub account: Option<String>,
    pub qos: Option<String>,
}

/// What a job's QOS changes about the scheduler's own rules.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Exemptions {
    /// The partition's MaxTime, MaxNodes or MinNodes does not bind it.
    pub time_limit: bool,
    pub max_nodes: bool,
    pub min_nodes: bool,
    /// Backfill keeps no resources for it.
    pub no_reserve: bool,
    /// It must name a reservation.
    pub needs_reservation: bool,
}

impl Ledger {
    /// Finds the association and QOS of a new job, or of one whose account, QOS or partition is being changed.
    pub fn admit(&self, applicant: &Applicant<'_>) -> Result<Admission, Refusal> {
        if !self.is_active() {
            let account = applicant.account.map(str::to_lowercase);
            let qos = applicant.qos.map(str::to_lowercase);
            return Ok(Admission { standing: self.standing(applicant), account, qos });
        }
        let association = self.association_of(applicant);
        if association.is_none() && self.config.accounting.enforce.associations {
            return Err(Refusal::new(BAD_ACCOUNT).note(self.accounts_of(applicant)));
        }
        let qos = self.choose_qos(applicant, association)?;
        let account = association.map(|found| found.account.clone()).or(applicant.account.map(str::to_lowercase));
        let standing = self.standing_with(applicant, association, Some(qos));
        Ok(Admission { standing, account, qos: Some(qos.name.clone()) })
    }

    /// What a job that was accepted once has lost since: its association or its QOS.
    pub(crate) fn withdrawn(&self, applicant: &Applicant<'_>) -> Option<(Reason, Refusal)> {
        let refusal = self.admit(applicant).err()?;
        let reason = if self.association_of(applicant).is_some() { Reason::InvalidQos } else { Reason::InvalidAccount };
        Some((reason, refusal))
    }

    /// The same from a job's stored names. Nothing is refused: the job was accepted once.
    pub fn standing(&self, applicant: &Applicant<'_>) -> Standing {
        if !self.is_active() {
            return self.standing_with(applicant, None, None);
        }
        let qos = applicant.qos.and_then(|name| self.directory.qos_named(name)).or(self.directory.qos(NORMAL_QOS));
        self.standing_with(applicant, self.association_of(applicant), qos)
    }

    fn standing_with(&self, applicant: &Applicant, association: Option<&Association>, qos: Option<&Qos>) -> Standing {
        Standing {
            association: association.map_or(0, |association| association.id),
            qos: qos.map_or(0, |qos| qos.id),
            partition_qos: self.partition_qos(applicant.partition).map_or(0, |qos| qos.id),
            uid: applicant.uid,
        }
    }

    pub(super) fn association_of(&self, applicant: &Applicant<'_>) -> Option<&Association> {
        let user = self.name_for(applicant.uid, applicant.user);
        let account = match applicant.account {
            Some(account) => account.to_lowercase(),
            None => self.directory.users.get(user)?.default_account.clone(),
        };
        let find = |partition: &str| self.directory.find(user, &account, partition);
        find(&applicant.partition.to_lowercase()).or_else(|| find("")).filter(|association| association.is_user())
    }

    fn accounts_of(&self, applicant: &Applicant<'_>) -> String {
        let user = applicant.user;
        let own = self.name_for(applicant.uid, user);
        let name = |association: &Association| match association.partition.as_str() {
            "" => association.account.clone(),
            partition => format!("{} (in partition {partition})", association.account),
        };
        let accounts: Vec<String> = self.directory.of_user(own).map(name).collect();
        if accounts.is_empty() {
            format!("user {user} is in no account; an admin can run: sacctmgr add user {user} Account=NAME")
        } else {
            format!("the accounts of user {user} are: {}", accounts.join(", "))
        }
    }

    fn choose_qos(&self, applicant: &Applicant<'_>, association: Option<&Association>) -> Result<&Qos, Refusal> {
        let id = association.map_or(0, |association| association.id);
        let granted = self.directory.granted_qos(id);
        let only = if granted.len() == 1 { granted.first().copied() } else { None };
        let name = applicant.qos.or(self.directory.default_qos(id)).or(only).unwrap_or("normal");
        let Some(qos) = self.directory.qos_named(name) else {
            let known = self.directory.qos.values().map(|qos| &qos.name).join(", ");
            return Err(Refused::Qos.note(format!("there is no QOS {name}; there are: {known}")));
        };
        match association {
            _ if applicant.qos_by_operator => Ok(qos),
            Some(association) if self.config.accounting.enforce.qos && !granted.contains(qos.name.as_str()) => {
                let granted = granted.iter().join(", ");
                Err(Refused::Qos.note(format!("{} may not use QOS {name}, only: {granted}", association.label())))
            }
            _ => Ok(qos),
        }
    }

    /// Checks a partition's AllowAccounts, DenyAccounts, AllowQos and DenyQos against a job's stored names. An account
    /// in a list stands for those beneath it too.
    pub fn check_access(
        &self,
        standing: Standing,
        account: Option<&str>,
        qos: Option<&str>,
        partition: &str,
    ) -> Result<(), Blocked> {
        let Some(rules) = self.site.partitions.get(partition) else { return Ok(()) };
        let is = |name: Option<&str>, listed: &str| name.is_some_and(|name| name.eq_ignore_ascii_case(listed));
        let refuse = |reason: Reason, what: &str, name: Option<&str>| {
            let name = name.map_or_else(|| format!("jobs with no {what}"), |name| format!("{what} {name}"));
            Err(Blocked::for_ever(reason, format!("partition {partition} is closed to {name}")))
        };
        if !admits(&rules.config.accounts, |listed| is(account, listed) || self.is_within(standing, listed)) {
            return refuse(Reason::AccountNotAllowed, "account", account);
        }
        if !admits(&rules.config.qos_access, |listed| is(qos.or(Some("normal")), listed)) {
            return refuse(Reason::QosNotAllowed, "QOS", qos);
        }
        Ok(())
    }

    pub fn exemptions(&self, standing: Standing) -> Exemptions {
        self.directory.qos(standing.qos).map_or_else(Exemptions::default, |qos| Exemptions {
            time_limit: qos.has(QosFlag::PartitionTimeLimit),
            max_nodes: qos.has(QosFlag::PartitionMaxNodes),
            min_nodes: qos.has(QosFlag::PartitionMinNodes),
            no_reserve: qos.has(QosFlag::NoReserve),
            needs_reservation: qos.has(QosFlag::RequiresReservation),
        })
    }
}

fn admits(access: &Access, matches: impl Fn(&str) -> bool) -> bool {
    match access {
        Access::All => true,
        Access::Allow(names) => names.iter().any(|name| matches(name)),
        Access::Deny(names) => !names.iter().any(|name| matches(name)),
    }
}
