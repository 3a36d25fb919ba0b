//! Accounts, users, associations and QOS.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use conf::PreemptMode;
use imbl::OrdMap;
use proto::accounting::Tres;

use super::limits::Limits;

pub(super) const ROOT: &str = "root";
pub(super) const ROOT_ASSOCIATION: u32 = 1;
pub(super) const NORMAL_QOS: u32 = 1;

/// What a user may do beyond their own jobs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::VariantArray)]
pub enum AdminLevel {
    #[default]
    None,
    /// May act on any job and reservation, and edit accounts and users.
    Operator,
    /// May do all that root may.
    Administrator,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Account {
    pub description: String,
    pub organization: String,
    pub coordinators: BTreeSet<String>,
    /// `Flags=UsersAreCoords`.
    pub users_coordinate: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct User {
    pub default_account: String,
    pub admin: AdminLevel,
    /// Each with its id.
    pub wckeys: BTreeMap<String, u32>,
    /// Empty for none.
    pub default_wckey: String,
}

/// A place in the tree: an account, or a user in an account and perhaps in one partition only.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Association {
    pub id: u32,
    /// Zero for the root.
    pub parent: u32,
    pub account: String,
    pub user: String,
    pub partition: String,
    /// Unset for `Fairshare=parent`.
    pub shares: Option<u32>,
    pub priority: Option<u32>,
    pub qos: QosList,
    pub default_qos: Option<String>,
    pub comment: String,
    pub limits: Limits,
    pub guarantee: Tres,
}

/// An association's own list or, without one, its changes to its parent's.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct QosList {
    pub own: Option<BTreeSet<String>>,
    pub added: BTreeSet<String>,
    pub removed: BTreeSet<String>,
}

/// In the order that sacctmgr shows them.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString, strum::VariantNames,
)]
#[strum(ascii_case_insensitive)]
pub(super) enum QosFlag {
    DenyOnLimit,
    EnforceUsageThreshold,
    NoReserve,
    PartitionMaxNodes,
    PartitionMinNodes,
    #[strum(to_string = "OverPartQOS")]
    OverPartQos,
    PartitionTimeLimit,
    RequiresReservation,
    NoDecay,
    Relative,
    UsageFactorSafe,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Qos {
    pub id: u32,
    pub name: String,
    pub description: String,
    pub priority: u32,
    pub flags: BTreeSet<QosFlag>,
    pub preempts: BTreeSet<String>,
    /// Unset follows the cluster.
    pub preempt_mode: Option<PreemptMode>,
    /// `PreemptMode=WITHIN`: a job may preempt one of lower priority in this same QOS.
    pub preempts_within: bool,
    pub grace_seconds: u64,
    pub exempt_seconds: Option<u64>,
    pub usage_factor: Option<f64>,
    pub usage_threshold: Option<f64>,
    pub limit_factor: Option<f64>,
    pub limits: Limits,
}

/// User, account and partition.
type Key = (String, String, String);

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Directory {
    pub accounts: OrdMap<String, Arc<Account>>,
    pub users: OrdMap<String, User>,
    pub associations: OrdMap<u32, Arc<Association>>,
    pub qos: OrdMap<u32, Arc<Qos>>,
    by_key: OrdMap<Key, u32>,
    /// Ids are never used twice, so that history cannot confuse two holders of one.
    pub last_association: u32,
    pub last_qos: u32,
    pub last_wckey: u32,
    pub edited: bool,
}

impl Default for Directory {
    /// What a new Slurm database holds: the account root, the user root and the QOS normal.
    fn default() -> Self {
        let account =
            Account { description: "default root account".into(), organization: ROOT.into(), ..Account::default() };
        let user = User { default_account: ROOT.into(), admin: AdminLevel::Administrator, ..User::default() };
        let normal =
            Qos { id: NORMAL_QOS, name: "normal".into(), description: "Normal QOS default".into(), ..Qos::default() };
        let mut directory = Self {
            accounts: OrdMap::unit(ROOT.to_owned(), Arc::new(account)),
            users: OrdMap::unit(ROOT.to_owned(), user),
            associations: OrdMap::new(),
            qos: OrdMap::unit(NORMAL_QOS, Arc::new(normal)),
            by_key: OrdMap::new(),
            last_association: 0,
            last_qos: NORMAL_QOS,
            last_wckey: 0,
            edited: false,
        };
        let mut root = directory.new_association(0, ROOT, "", "");
        root.qos.own = Some(BTreeSet::from(["normal".to_owned()]));
        directory.put(root);
        let root_user = directory.new_association(ROOT_ASSOCIATION, ROOT, ROOT, "");
        directory.put(root_user);
        directory
    }
}

impl Directory {
    /// Whether one is a copy of the other that neither has changed since. It compares no entries.
    pub fn is_copy_of(&self, other: &Self) -> bool {
        self.accounts.ptr_eq(&other.accounts)
            && self.users.ptr_eq(&other.users)
            && self.associations.ptr_eq(&other.associations)
            && self.qos.ptr_eq(&other.qos)
            && self.edited == other.edited
    }

    pub fn new_association(&mut self, parent: u32, account: &str, user: &str, partition: &str) -> Association {
        self.last_association += 1;
        Association {
            id: self.last_association,
            parent,
            account: account.into(),
            user: user.into(),
            partition: partition.into(),
            shares: Some(1),
            ..Association::default()
        }
    }

    pub fn put(&mut self, association: Association) {
        self.by_key.insert(association.key(), association.id);
        self.associations.insert(association.id, Arc::new(association));
    }

    pub fn remove(&mut self, id: u32) {
        if let Some(association) = self.associations.remove(&id) {
            self.by_key.remove(&association.key());
        }
    }

    pub fn association(&self, id: u32) -> Option<&Association> {
        self.associations.get(&id).map(Arc::as_ref)
    }

    pub fn find(&self, user: &str, account: &str, partition: &str) -> Option<&Association> {
        self.association(*self.by_key.get(&(user.to_owned(), account.to_owned(), partition.to_owned()))?)
    }

    pub fn of_account(&self, account: &str) -> Option<&Association> {
        self.find("", account, "")
    }

    pub fn of_user<'a>(&'a self, user: &'a str) -> impl Iterator<Item = &'a Association> {
        let from = (user.to_owned(), String::new(), String::new());
        let found = self.by_key.range(from..).take_while(move |((name, ..), _)| name == user);
        found.filter_map(|(_, &id)| self.association(id))
    }

    /// The account above an account. Empty for a user's association.
    pub fn parent_name(&self, association: &Association) -> &str {
        match self.association(association.parent) {
            Some(parent) if !association.is_user() => &parent.account,
            _ => "",
        }
    }

    /// The association and then each above it.
    pub fn lineage(&self, id: u32) -> impl Iterator<Item = &Association> {
        std::iter::successors(self.association(id), |association| self.association(association.parent))
    }

    /// Every association with its depth, parents first, and an account's users before its sub-accounts.
    pub fn tree(&self) -> Vec<(u32, &Association)> {
        let mut sorted: Vec<&Association> = self.associations.values().map(Arc::as_ref).collect();
        sorted.sort_by_key(|&a| (a.parent, a.user.is_empty(), &a.account, &a.user, &a.partition));
        let children = |parent: u32| {
            &sorted[sorted.partition_point(|a| a.parent < parent)..sorted.partition_point(|a| a.parent <= parent)]
        };
        let mut stack: Vec<_> = children(0).iter().map(|&root| (0, root)).collect();
        let mut tree = Vec::with_capacity(sorted.len());
        while let Some((depth, association)) = stack.pop() {
            tree.push((depth, association));
            stack.extend(children(association.id).iter().rev().map(|&child| (depth + 1, child)));
        }
        tree
    }

    pub fn qos(&self, id: u32) -> Option<&Qos> {
        self.qos.get(&id).map(Arc::as_ref)
    }

    pub fn qos_named(&self, name: &str) -> Option<&Qos> {
        self.qos.values().map(Arc::as_ref).find(|qos| qos.name.eq_ignore_ascii_case(name))
    }

    pub fn granted_qos(&self, id: u32) -> BTreeSet<&str> {
        let mut granted = BTreeSet::new();
        let lists: Vec<&QosList> = self.lineage(id).map(|association| &association.qos).collect();
        for list in lists.into_iter().rev() {
            if let Some(own) = &list.own {
                granted = own.iter().map(String::as_str).collect();
            }
            granted.extend(list.added.iter().map(String::as_str));
            granted.retain(|&name| !list.removed.contains(name));
        }
        granted
    }

    pub fn default_qos(&self, id: u32) -> Option<&str> {
        self.lineage(id).find_map(|association| association.default_qos.as_deref())
    }

    pub fn priority(&self, id: u32) -> Option<u32> {
        self.lineage(id).find_map(|association| association.priority)
    }

    /// Whether the user coordinates the association's account or one above it.
    pub fn coordinates(&self, user: &str, id: u32) -> bool {
        self.lineage(id).any(|above| {
            self.accounts.get(&above.account).is_some_and(|account| {
                account.coordinators.contains(user)
                    || (account.users_coordinate && self.of_user(user).any(|own| own.account == above.account))
            })
        })
    }

    /// Whether the user coordinates any account.
    pub fn is_coordinator(&self, user: &str) -> bool {
        let is_flagged = |own: &Association| self.accounts.get(&own.account).is_some_and(|it| it.users_coordinate);
        self.accounts.values().any(|account| account.coordinators.contains(user)) || self.of_user(user).any(is_flagged)
    }

    /// Everyone who coordinates the association's account or one above it.
    pub fn coordinators_of(&self, id: u32) -> BTreeSet<&str> {
        let mut names = BTreeSet::new();
        for above in self.lineage(id).filter(|above| !above.is_user()) {
            let Some(account) = self.accounts.get(&above.account) else { continue };
            names.extend(account.coordinators.iter().map(String::as_str));
            if account.users_coordinate {
                let members = self.associations.values().filter(|a| a.parent == above.id && a.is_user());
                names.extend(members.map(|member| member.user.as_str()));
            }
        }
        names
    }
}

impl Association {
    fn key(&self) -> Key {
        (self.user.clone(), self.account.clone(), self.partition.clone())
    }

    pub fn is_user(&self) -> bool {
        !self.user.is_empty()
    }

    pub fn label(&self) -> String {
        match (self.user.as_str(), self.partition.as_str()) {
            ("", _) => format!("account {}", self.account),
            (user, "") => format!("user {user} in account {}", self.account),
            (user, partition) => format!("user {user} in account {} and partition {partition}", self.account),
        }
    }
}

impl Qos {
    pub fn has(&self, flag: QosFlag) -> bool {
        self.flags.contains(&flag)
    }
}
