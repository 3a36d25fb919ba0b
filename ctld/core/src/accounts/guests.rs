//! What the accounts say about a reservation's lists of accounts and QOS.

use proto::Refusal;

use super::enforce::BAD_ACCOUNT;
use super::ledger::Ledger;
use crate::refusal::Refused;

/// One of a user's associations.
pub(crate) struct Membership<'a> {
    /// Its account, and those above.
    pub accounts: Vec<&'a str>,
    pub qos: Vec<&'a str>,
}

impl Ledger {
    pub(crate) fn memberships<'a>(&'a self, user: &'a str) -> impl Iterator<Item = Membership<'a>> {
        self.directory.of_user(user).map(|association| Membership {
            accounts: self.directory.lineage(association.id).map(|above| above.account.as_str()).collect(),
            qos: self.directory.granted_qos(association.id).into_iter().collect(),
        })
    }

    /// Any name will do where jobs may give any.
    pub(crate) fn check_account_exists(&self, name: &str) -> Result<(), Refusal> {
        if self.config.accounting.enforce.associations && self.directory.of_account(&name.to_lowercase()).is_none() {
            return Err(Refusal::new(BAD_ACCOUNT).note(format!("there is no account {name}")));
        }
        Ok(())
    }

    pub(crate) fn check_qos_exists(&self, name: &str) -> Result<(), Refusal> {
        if self.is_active() && self.directory.qos_named(name).is_none() {
            return Err(Refused::Qos.note(format!("there is no QOS {name}")));
        }
        Ok(())
    }
}
