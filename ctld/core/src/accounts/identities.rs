//! What the host's user database has said: the ids behind the names that rules hold, and the groups of jobs' users.
//!
//! It is stored, so rules hold as they did when a controller starts while the database is out of reach.

use std::sync::Arc;

use imbl::{OrdMap, OrdSet};
use proto::{Caller, Time};

use super::directory::ROOT;

/// A user's entry in the database.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Person {
    pub name: String,
    pub gid: u32,
    /// The name of `gid`.
    pub group: String,
    /// Every group, `gid` among them, in rising order.
    pub groups: Vec<u32>,
    /// Their names, in the same order. Only `enable_nss_slurm` has them looked up.
    pub group_names: Vec<String>,
    pub home: String,
    pub shell: String,
}

/// The outcome of one look-up.
#[derive(Clone, Debug, PartialEq)]
pub enum Finding {
    User(String, Option<u32>),
    Group(String, Option<u32>),
    Person(u32, Arc<Person>),
}

/// A caller or a job's owner, as a list of users or groups sees them.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub uid: u32,
    pub user: &'a str,
    /// The group that the command ran under.
    pub gid: u32,
    pub group: &'a str,
    /// Empty if the database does not have the user.
    pub groups: &'a [u32],
    /// Consulted only until the ids are known.
    pub group_names: &'a [String],
}

impl<'a> From<&'a Caller> for Member<'a> {
    fn from(caller: &'a Caller) -> Self {
        let Caller { uid, gid, user, group, groups, .. } = caller;
        Self { uid: *uid, user, gid: *gid, group, groups, group_names: &[] }
    }
}

#[derive(Clone, Debug)]
pub struct Identities {
    pub(super) uids: OrdMap<String, u32>,
    /// The same, by uid. A user may have several names, such as `ada` and `Ada@example.org`.
    names: OrdSet<(u32, String)>,
    pub(super) gids: OrdMap<String, u32>,
    pub(super) people: OrdMap<u32, Arc<Person>>,
    /// A user's tokens that were issued up to this second are void, and so are everyone's up to `all_revoked`.
    pub(super) revoked: OrdMap<u32, Time>,
    pub(super) all_revoked: Option<Time>,
}

impl Default for Identities {
    fn default() -> Self {
        Self {
            uids: OrdMap::unit(ROOT.to_owned(), 0),
            names: OrdSet::unit((0, ROOT.to_owned())),
            gids: OrdMap::new(),
            people: OrdMap::new(),
            revoked: OrdMap::new(),
            all_revoked: None,
        }
    }
}

impl Identities {
    pub fn uid(&self, name: &str) -> Option<u32> {
        self.uids.get(name).copied()
    }

    pub fn gid(&self, name: &str) -> Option<u32> {
        self.gids.get(name).copied()
    }

    pub fn person(&self, uid: u32) -> Option<&Arc<Person>> {
        self.people.get(&uid)
    }

    /// Costs a pass over all people.
    pub fn person_named(&self, name: &str) -> Option<u32> {
        self.people.iter().find(|(_, person)| person.name == name).map(|(&uid, _)| uid)
    }

    /// The names that have been resolved to this uid.
    pub fn names_of(&self, uid: u32) -> impl Iterator<Item = &str> {
        self.names.range((uid, String::new())..).take_while(move |(own, _)| *own == uid).map(|(_, name)| name.as_str())
    }

    /// Whether a name or number in a rule means this user. A name that has yet to be resolved is compared as text.
    pub fn is_user(&self, name: &str, member: Member<'_>) -> bool {
        match self.uid(name) {
            Some(uid) => uid == member.uid,
            None => name == member.user || name.parse() == Ok(member.uid),
        }
    }

    /// The database decides, since a session keeps a group that its user has left.
    pub fn is_in_group(&self, name: &str, member: Member<'_>) -> bool {
        let gid = self.gid(name).or_else(|| name.parse().ok());
        match gid {
            Some(gid) if !member.groups.is_empty() => member.groups.contains(&gid),
            _ => gid == Some(member.gid) || name == member.group || member.group_names.iter().any(|own| own == name),
        }
    }

    /// The last second whose tokens are void for this user.
    pub fn tokens_revoked(&self, uid: u32) -> Option<Time> {
        self.revoked.get(&uid).copied().max(self.all_revoked)
    }

    pub fn is_news(&self, finding: &Finding) -> bool {
        match finding {
            Finding::User(name, uid) => self.uid(name) != *uid,
            Finding::Group(name, gid) => self.gid(name) != *gid,
            Finding::Person(uid, person) => self.person(*uid) != Some(person),
        }
    }

    /// Voids the tokens that a user, or else everyone, has been given so far.
    pub(crate) fn revoke_tokens(&mut self, uid: Option<u32>, now: Time) {
        // A token that was issued in the second of the last revocation is dated one later.
        let after = |last: Option<Time>| last.map_or(now, |last| now.max(last + 1));
        if let Some(uid) = uid {
            self.revoked.insert(uid, after(self.tokens_revoked(uid)));
        } else {
            self.all_revoked = Some(after(self.revoked.values().copied().max().max(self.all_revoked)));
        }
    }

    pub(crate) fn note(&mut self, finding: Finding) {
        match finding {
            Finding::User(name, uid) => {
                if let Some(old) = self.uids.remove(&name) {
                    self.names.remove(&(old, name.clone()));
                }
                if let Some(uid) = uid {
                    self.names.insert((uid, name.clone()));
                    self.uids.insert(name, uid);
                }
            }
            Finding::Group(name, Some(gid)) => {
                self.gids.insert(name, gid);
            }
            Finding::Group(name, None) => {
                self.gids.remove(&name);
            }
            Finding::Person(uid, person) => {
                self.people.insert(uid, person);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_stored_with_names_is_judged_by_them_until_its_users_ids_are_known() {
        let names = ["lab".to_owned()];
        let stored = Member { uid: 7, user: "ada", gid: 7, group: "ada", groups: &[], group_names: &names };
        let mut identities = Identities::default();
        assert!(identities.is_in_group("lab", stored) && !identities.is_in_group("staff", stored));
        identities.note(Finding::Group("lab".into(), Some(100)));
        assert!(identities.is_in_group("lab", stored));
        assert!(identities.is_in_group("lab", Member { groups: &[7, 100], ..stored }));
        assert!(!identities.is_in_group("lab", Member { groups: &[7], ..stored }));
    }
}
