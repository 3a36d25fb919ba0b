//! Finds what sacctmgr's conditions describe, and lists it as records.

use std::collections::BTreeSet;

use itertools::Itertools;
use proto::Refusal;
use proto::accounting::{Entity, Listing, Record, TresName, exact_size, get};

use super::directory::{AdminLevel, Association, Qos, QosList, ROOT_ASSOCIATION};
use super::fields::{SHORTHANDS, put};
use super::keys::Word;
use super::ledger::Ledger;
use super::limits::Limits;

/// What Slurm numbers from 1; other TRES are numbered from 1001.
const FIXED_TRES: [&str; 8] = ["cpu", "mem", "energy", "node", "billing", "fs/disk", "vmem", "pages"];

/// Whether any of the condition's values is in the list. An empty condition asks for an empty list.
fn meets(condition: Word<'_>, list: &str) -> bool {
    if condition.key == "AdminLevel" {
        return condition.items().any(|level| AdminLevel::parse(level) == AdminLevel::parse(list));
    }
    condition.value.eq_ignore_ascii_case(list)
        || condition.items().any(|wanted| list.split(',').any(|item| item.eq_ignore_ascii_case(wanted)))
}

fn record_meets(record: &Record, condition: Word<'_>) -> bool {
    meets(condition, get(record, condition.key))
}

fn put_shorthands(record: &mut Record, limits: &Limits) {
    for (key, quota, name) in SHORTHANDS {
        if let Some(count) = limits.quotas.get(&quota).and_then(|tres| tres.find(&name)) {
            put(record, key, if name == TresName::Mem { exact_size(count) } else { count.to_string() });
        }
    }
}

impl Ledger {
    /// Every TRES that a limit may name, in the order of their ids.
    pub fn tres_names(&self) -> Vec<TresName> {
        let present = self.site.capacity.counts().map(|(name, _)| name);
        let others: BTreeSet<&TresName> = self.site.tracked.iter().chain(present).collect();
        let others = others.into_iter().filter(|name| !FIXED_TRES.contains(&name.as_str())).cloned();
        FIXED_TRES.into_iter().map(TresName::new).chain(others).collect()
    }

    /// Each account and its parent, in tree order.
    pub fn account_tree(&self) -> Vec<(String, String)> {
        let accounts = self.directory.tree().into_iter().filter(|(_, association)| !association.is_user());
        accounts
            .map(|(_, association)| (association.account.clone(), self.directory.parent_name(association).into()))
            .collect()
    }

    /// Whether the user coordinates the account, or one above it.
    pub fn coordinates_account(&self, user: &str, account: &str) -> bool {
        self.directory.of_account(account).is_some_and(|association| self.directory.coordinates(user, association.id))
    }

    /// The association with all that it inherits filled in.
    pub(super) fn effective(&self, association: &Association) -> Association {
        let directory = &self.directory;
        let id = association.id;
        let granted = directory.granted_qos(id).into_iter().map(str::to_owned).collect();
        let mut effective = Association {
            qos: QosList { own: Some(granted), ..QosList::default() },
            default_qos: directory.default_qos(id).map(str::to_owned),
            priority: directory.priority(id),
            ..association.clone()
        };
        for ancestor in directory.lineage(association.parent) {
            effective.limits.inherit(&ancestor.limits);
        }
        effective
    }

    /// The association, with the fields of its user or else of its account.
    pub(super) fn association_record(&self, association: &Association, entity: Entity, own_only: bool) -> Record {
        let shown = if own_only { association.clone() } else { self.effective(association) };
        let mut record = shown.settings();
        put_shorthands(&mut record, &shown.limits);
        put(&mut record, "Cluster", &self.config.cluster_name);
        put(&mut record, "Partition", &association.partition);
        put(&mut record, "ID", association.id);
        put(&mut record, "ParentID", association.parent);
        put(&mut record, "Parent", self.directory.parent_name(association));
        let above = self.directory.lineage(association.id).filter(|a| !a.is_user() && a.id != ROOT_ASSOCIATION);
        let mut lineage = above.fold("/".to_owned(), |below, account| format!("/{}{below}", account.account));
        if association.is_user() {
            lineage += &format!("0-{}/", association.user);
        }
        put(&mut record, "Lineage", lineage);
        if entity == Entity::User || entity == Entity::Association && association.is_user() {
            put(&mut record, "Account", &association.account);
            record.extend(self.user_record(&association.user));
        } else {
            put(&mut record, "User", &association.user);
            record.extend(self.account_record(&association.account));
        }
        record
    }

    fn account_record(&self, name: &str) -> Record {
        let mut record = vec![("Account".to_owned(), name.to_owned())];
        if let Some(account) = self.directory.accounts.get(name) {
            record.extend(account.settings());
            put(&mut record, "Coordinators", account.coordinators.iter().join(","));
        }
        record
    }

    pub(super) fn user_record(&self, name: &str) -> Record {
        let mut record = vec![("User".to_owned(), name.to_owned())];
        if let Some(user) = self.directory.users.get(name) {
            record.extend(user.settings());
        }
        let coordinated = self.directory.accounts.iter().filter(|(_, account)| account.coordinators.contains(name));
        put(&mut record, "Coordinators", coordinated.map(|(account, _)| account).join(","));
        record
    }

    pub(super) fn qos_record(qos: &Qos) -> Record {
        let mut record = qos.settings();
        put(&mut record, "Name", &qos.name);
        put(&mut record, "ID", qos.id);
        put_shorthands(&mut record, &qos.limits);
        record
    }

    /// The associations that meet the conditions, in tree order. `Name` means the entity's own.
    pub(super) fn select(&self, entity: Entity, conditions: &[Word<'_>]) -> Vec<&Association> {
        let name = if entity == Entity::User { "User" } else { "Account" };
        let renamed = conditions.iter().map(|&word| if word.key == "Name" { Word { key: name, ..word } } else { word });
        let (quick, slow): (Vec<_>, Vec<_>) = renamed.partition(|word| matches!(word.key, "User" | "Account"));
        let passes = |a: &&Association| {
            (entity != Entity::User || a.is_user())
                && quick.iter().all(|&word| meets(word, if word.key == "User" { &a.user } else { &a.account }))
                && (slow.is_empty() || {
                    let record = self.association_record(a, entity, false);
                    slow.iter().all(|&word| record_meets(&record, word))
                })
        };
        self.directory.tree().into_iter().map(|(_, association)| association).filter(passes).collect()
    }

    pub(super) fn select_qos(&self, conditions: &[Word<'_>]) -> Vec<&Qos> {
        let passes = |qos: &&Qos| {
            let record = Self::qos_record(qos);
            let renamed = |word: Word<'_>| if word.key == "QOS" { "Name" } else { word.key };
            conditions.iter().all(|&word| record_meets(&record, Word { key: renamed(word), ..word }))
        };
        self.directory.qos.values().map(AsRef::as_ref).filter(passes).collect()
    }

    /// What `sacctmgr show` prints. `viewer` is the caller, unless that is an operator.
    pub fn list(&self, listing: &Listing, viewer: Option<&str>) -> Result<Vec<Record>, Refusal> {
        let conditions = Word::read_conditions(&listing.conditions)?;
        let meets_all = |record: &Record| conditions.iter().all(|&word| record_meets(record, word));
        Ok(match listing.entity {
            Entity::Qos => self.select_qos(&conditions).into_iter().map(Self::qos_record).collect(),
            Entity::Tres => self.tres_records().filter(meets_all).collect(),
            Entity::Cluster => self.cluster_record(listing.own_limits_only).into_iter().filter(meets_all).collect(),
            Entity::Account | Entity::User | Entity::Association | Entity::Coordinator => {
                self.list_tree(listing, &conditions, viewer)
            }
        })
    }

    fn list_tree(&self, listing: &Listing, conditions: &[Word<'_>], viewer: Option<&str>) -> Vec<Record> {
        let entity = listing.entity;
        let mut found = self.select(entity, conditions);
        if listing.with_sub_accounts {
            let tops: BTreeSet<u32> = found.iter().map(|association| association.id).collect();
            found = self.select(entity, &[]);
            found.retain(|association| self.directory.lineage(association.id).any(|above| tops.contains(&above.id)));
        }
        if let Some(user) = viewer {
            found.retain(|association| self.may_list(user, association));
        }
        let name = |a: &Association| if entity == Entity::User { a.user.clone() } else { a.account.clone() };
        if entity != Entity::Association {
            found.sort_by_cached_key(|association| name(association));
        }
        let with_associations = entity == Entity::Association || listing.with_associations;
        if !with_associations {
            found.dedup_by_key(|association| name(association));
        }
        let mut records = Vec::new();
        for alike in found.chunk_by(|a, b| name(a) == name(b)) {
            let coordinators = self.coordination(entity, alike[0]);
            for association in alike {
                let mut record = match entity {
                    _ if with_associations => self.association_record(association, entity, listing.own_limits_only),
                    Entity::User => self.user_record(&association.user),
                    _ => self.account_record(&association.account),
                };
                put(&mut record, "AllCoordinators", &coordinators);
                if entity == Entity::User {
                    put(&mut record, "WCKeyCluster", &self.config.cluster_name);
                }
                records.push(record);
            }
        }
        records
    }

    /// The accounts that a user coordinates, or the coordinators of an account, whether they were named or follow.
    fn coordination(&self, entity: Entity, association: &Association) -> String {
        let user = &association.user;
        match entity {
            Entity::Account | Entity::Coordinator => self.directory.coordinators_of(association.id).iter().join(","),
            Entity::User if self.is_coordinator(user) => {
                self.directory.accounts.keys().filter(|account| self.coordinates_account(user, account)).join(",")
            }
            _ => String::new(),
        }
    }

    /// Whether `PrivateData=users` and `accounts` show the user this association.
    pub(super) fn may_list(&self, user: &str, association: &Association) -> bool {
        let private = self.config.accounting.private_data;
        let hides_user = private.users && association.is_user() && association.user != user;
        let hides_account = private.accounts && !self.is_member(user, &association.account);
        !(hides_user || hides_account) || self.directory.coordinates(user, association.id)
    }

    /// The ids of the users' associations in the accounts. An empty list stands for all, unless both are empty.
    pub fn association_ids(&self, users: &[String], accounts: &[String]) -> Vec<u32> {
        let is_in =
            |a: &&Association| accounts.is_empty() || accounts.iter().any(|name| name.eq_ignore_ascii_case(&a.account));
        let found: Vec<&Association> = if users.is_empty() {
            accounts.iter().filter_map(|name| self.directory.of_account(&name.to_lowercase())).collect()
        } else {
            users.iter().flat_map(|user| self.directory.of_user(user)).filter(is_in).collect()
        };
        found.iter().map(|association| association.id).sorted().collect()
    }

    fn cluster_record(&self, own_only: bool) -> Option<Record> {
        let root = self.directory.association(ROOT_ASSOCIATION)?;
        let mut record = self.association_record(root, Entity::Cluster, own_only);
        put(&mut record, "Name", &self.config.cluster_name);
        put(&mut record, "TRES", self.capacity().sorted_text(exact_size));
        put(&mut record, "NodeCount", self.site.capacity.get(&TresName::Node));
        Some(record)
    }

    fn tres_records(&self) -> impl Iterator<Item = Record> {
        self.tres_names().into_iter().enumerate().map(|(index, name)| {
            let mut record = Record::new();
            put(&mut record, "Type", name.split().0);
            put(&mut record, "Name", name.split().1);
            put(&mut record, "ID", index.checked_sub(FIXED_TRES.len()).map_or(index + 1, |beyond| 1001 + beyond));
            record
        })
    }
}
