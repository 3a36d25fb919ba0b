//! Workload keys: which one a job has, and whether its user may name it.

use itertools::Itertools;
use proto::Refusal;

use super::ledger::Ledger;

/// Stands before a key that the job did not name itself.
const BY_DEFAULT: char = '*';

impl Ledger {
    /// The key to store with a job that has asked for this one. `user` is what the user database calls the uid.
    pub fn settle_wckey(&self, uid: u32, user: &str, asked: Option<&str>) -> Result<Option<String>, Refusal> {
        let accounting = &self.config.accounting;
        if !accounting.track_wckey {
            return Ok(asked.map(str::to_owned));
        }
        let known = self.directory.users.get(self.name_for(uid, user));
        let default = known.map_or("", |known| &known.default_wckey);
        // A job that is submitted from another, or run again, may bring the mark along.
        let asked = asked.filter(|key| !key.is_empty() && !key.starts_with(BY_DEFAULT));
        let key = asked.unwrap_or(default);
        if accounting.enforce.wckeys && self.wckey_id(uid, user, key).is_none() {
            let own = known.iter().flat_map(|known| known.wckeys.keys()).join(", ");
            let note = if own.is_empty() {
                format!("user {user} has no wckey; an admin can run: sacctmgr add user {user} WCKey=NAME")
            } else {
                format!("the wckeys of user {user} are: {own}")
            };
            return Err(Refusal::new("Invalid wckey specification").note(note));
        }
        Ok(Some(asked.map_or_else(|| format!("{BY_DEFAULT}{default}"), str::to_owned)))
    }

    /// Nothing unless sacctmgr has given the user that key.
    pub fn wckey_id(&self, uid: u32, user: &str, key: &str) -> Option<u32> {
        let known = self.directory.users.get(self.name_for(uid, user))?;
        known.wckeys.get(&key.trim_start_matches(BY_DEFAULT).to_lowercase()).copied()
    }
}
