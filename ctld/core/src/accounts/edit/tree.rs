//! Adds, modifies and deletes accounts, users and their associations.

use std::collections::BTreeSet;
use std::sync::Arc;

use proto::Refusal;
use proto::accounting::Entity;

use super::{Editor, Settings};
use crate::accounts::directory::{Account, AdminLevel, Association, ROOT, ROOT_ASSOCIATION, User};
use crate::accounts::fields::signed_items;
use crate::accounts::keys::Word;
use crate::accounts::meters::Meter;

pub(super) const IN_USE: &str = "Job(s) active, cancel job(s) before remove";

fn is_built_in(association: &Association) -> bool {
    association.account == ROOT && association.partition.is_empty() && ["", ROOT].contains(&association.user.as_str())
}

impl Editor<'_> {
    pub(super) fn account_id(&self, name: &str) -> Result<u32, Refusal> {
        self.ledger.directory.of_account(name).map(|association| association.id).ok_or_else(|| {
            Refusal::new(format!("This account '{name}' doesn't exist.")).note("sacctmgr show account lists them")
        })
    }

    fn association(&self, id: u32) -> Association {
        self.ledger.directory.association(id).cloned().unwrap_or_default()
    }

    /// The line by which Slurm reports an association.
    fn line(&self, association: &Association) -> String {
        let Association { account, user, partition, .. } = association;
        let mut line = format!("C = {:<10} A = {account:<20}", self.ledger.config.cluster_name);
        if association.is_user() {
            line += &format!(" U = {user:<9}");
        }
        if !partition.is_empty() {
            line += &format!(" P = {partition}");
        }
        line.trim_end().to_owned()
    }

    /// Stores the association with the settings applied, and says whether they changed it.
    fn set_association(&mut self, old: &Association, words: &[Word<'_>]) -> Result<bool, Refusal> {
        let mut new = old.clone();
        for &word in words {
            if matches!(word.key, "QOS" | "DefaultQOS") {
                signed_items(word).try_for_each(|(_, name)| self.qos_named(&name).map(drop))?;
            }
            if !new.set(word)? {
                return Err(word.misplaced("an association"));
            }
        }
        if new.id == ROOT_ASSOCIATION && new.qos.own.is_none() {
            new.qos.own = Some(["normal".to_owned()].into());
        }
        self.may_manage(new.parent)?;
        self.check_limits(&old.limits, &new.limits)?;
        self.ledger.directory.put(new.clone());
        self.check_grant(old, &new)?;
        Ok(new != *old)
    }

    pub(super) fn add_accounts(&mut self, mut settings: Settings<'_>, ensure: bool) -> Result<(), Refusal> {
        let names = settings.take_lower_names(&["Name", "Account"])?;
        if names.is_empty() {
            return Err(Refusal::new("Need name of account to add."));
        }
        let (mut added, mut lines) = (Vec::new(), Vec::new());
        for name in names {
            let mut own = Settings(settings.0.clone());
            if let Some(id) = self.ledger.directory.of_account(&name).map(|association| association.id) {
                match ensure {
                    true => self.change_accounts(&[id], own)?,
                    false => self.warn(format!("account {name} exists already and was left as it is")),
                }
                self.ensured.insert(id);
                continue;
            }
            let parent = own.take("Parent").map_or_else(|| ROOT.to_owned(), |word| word.value.to_lowercase());
            let parent_id = self.account_id(&parent)?;
            let mut text = |key, default: &str| own.take(key).map_or(default, |word| word.value).to_lowercase();
            let account = Account {
                description: text("Description", &name),
                organization: text("Organization", if parent == ROOT { &name } else { &parent }),
                ..Account::default()
            };
            self.ledger.directory.accounts.insert(name.clone(), Arc::new(account));
            let association = self.ledger.directory.new_association(parent_id, &name, "", "");
            self.set_association(&association, &own.0)?;
            self.ensured.insert(association.id);
            lines.push(self.line(&association));
            added.push(name);
        }
        if !added.is_empty() {
            self.tell("Adding Account(s)", added);
            self.tell("Associations =", lines);
            self.tell_settings(&settings.0);
        }
        Ok(())
    }

    pub(super) fn modify_accounts(&mut self, conditions: &[Word<'_>], settings: Settings<'_>) -> Result<(), Refusal> {
        self.change_accounts(&self.selected(Entity::Account, conditions), settings)
    }

    fn change_accounts(&mut self, ids: &[u32], mut settings: Settings<'_>) -> Result<(), Refusal> {
        let (description, organization) = (settings.take("Description"), settings.take("Organization"));
        let parent = settings.take("Parent").map(|word| self.account_id(&word.value.to_lowercase())).transpose()?;
        let mut changed = Vec::new();
        for &id in ids {
            let association = self.association(id);
            self.may_manage(association.parent)?;
            let old = self.ledger.directory.accounts.get(&association.account).cloned().unwrap_or_default();
            let text = |word: Option<Word<'_>>, old: &str| word.map_or(old, |word| word.value).to_lowercase();
            let new = Account {
                description: text(description, &old.description),
                organization: text(organization, &old.organization),
                coordinators: old.coordinators.clone(),
            };
            let moves = parent.filter(|&parent| parent != association.parent);
            if let Some(parent) = moves {
                self.move_account(&association, parent)?;
            }
            if new != *old || moves.is_some() {
                self.ledger.directory.accounts.insert(association.account.clone(), Arc::new(new));
                changed.push(association.account);
            }
        }
        self.tell("Modified accounts...", changed);
        self.modify_associations(ids, settings)
    }

    fn move_account(&mut self, account: &Association, parent: u32) -> Result<(), Refusal> {
        self.may_manage(parent)?;
        if self.ledger.directory.lineage(parent).any(|above| above.id == account.id) {
            return Err(Refusal::new(format!("Account {} cannot be moved beneath itself", account.account)));
        }
        self.ledger.tick(self.now);
        self.pass_usage_up(account.id, -1.0);
        self.ledger.directory.put(Association { parent, ..account.clone() });
        self.pass_usage_up(account.id, 1.0);
        self.ledger.meters.rebuild(&self.ledger.directory);
        Ok(())
    }

    /// Adds an association's use to those above it, or takes it from them.
    fn pass_usage_up(&mut self, id: u32, sign: f64) {
        let ledger = &mut self.ledger;
        let Some(used) = ledger.meters.used.get(&Meter::Association(id)).cloned() else { return };
        for above in ledger.directory.lineage(id).skip(1) {
            ledger.meters.book(Meter::Association(above.id), used.iter().map(|(measure, n)| (measure, n * sign)));
        }
    }

    /// Takes `RawUsage=0`. If it is there, running jobs' use is booked first so that it goes too.
    pub(super) fn take_reset(&mut self, settings: &mut Settings<'_>) -> Result<bool, Refusal> {
        let Some(word) = settings.take("RawUsage") else { return Ok(false) };
        if word.value != "0" {
            return Err(word.bad("usage can only be reset, with RawUsage=0"));
        }
        self.needs(AdminLevel::Operator)?;
        self.ledger.tick(self.now);
        Ok(true)
    }

    /// The associations and all beneath them, children first.
    fn subtrees(&self, ids: &[u32]) -> Vec<Association> {
        let (directory, tops) = (&self.ledger.directory, BTreeSet::from_iter(ids));
        let all = directory.tree().into_iter().rev().map(|(_, association)| association);
        all.filter(|a| directory.lineage(a.id).any(|above| tops.contains(&above.id))).cloned().collect()
    }

    pub(super) fn modify_associations(&mut self, ids: &[u32], mut settings: Settings<'_>) -> Result<(), Refusal> {
        let resets = self.take_reset(&mut settings)?;
        if resets {
            for association in self.subtrees(ids) {
                self.pass_usage_up(association.id, -1.0);
                self.ledger.meters.forget(Meter::Association(association.id));
            }
        }
        let mut changed = Vec::new();
        for &id in ids.iter().filter(|_| resets || !settings.0.is_empty()) {
            let association = self.association(id);
            if self.set_association(&association, &settings.0)? || resets {
                changed.push(self.line(&association));
            }
        }
        self.tell("Modified associations...", changed);
        Ok(())
    }

    pub(super) fn take_users(&self, settings: &mut Settings<'_>, keys: &[&str]) -> Result<Vec<String>, Refusal> {
        Ok(settings.take_names(keys)?.iter().map(|typed| self.ledger.spelling(typed)).collect())
    }

    pub(super) fn add_users(&mut self, mut settings: Settings<'_>, ensure: bool) -> Result<(), Refusal> {
        let shown = settings.0.clone();
        let names = self.take_users(&mut settings, &["Name", "User"])?;
        let (default, level) = (settings.take("DefaultAccount"), settings.take("AdminLevel"));
        let mut accounts = settings.take_lower_names(&["Account"])?;
        let mut partitions = settings.take_lower_names(&["Partition"])?;
        if accounts.is_empty() {
            accounts.extend(default.map(|word| word.value.to_lowercase()));
        }
        let (Some(first), false) = (accounts.first(), names.is_empty()) else {
            return Err(Refusal::new("Need name of user and of account to add the user to.")
                .note("for example: sacctmgr add user ada Account=physics"));
        };
        for name in &partitions {
            if !self.ledger.site.partitions.keys().any(|known| known.eq_ignore_ascii_case(name)) {
                self.warn(format!("there is no partition {name} at present"));
            }
        }
        if partitions.is_empty() {
            partitions.push(String::new());
        }
        let (mut added, mut lines, mut existing) = (Vec::new(), Vec::new(), Vec::new());
        for name in &names {
            let (is_new, before) = (!self.ledger.directory.users.contains_key(name), lines.len());
            if is_new {
                let user = User { default_account: first.clone(), admin: AdminLevel::None };
                self.ledger.directory.users.insert(name.clone(), user);
                added.push(name.clone());
            }
            for (account, partition) in accounts.iter().flat_map(|a| partitions.iter().map(move |p| (a, p))) {
                let parent = self.account_id(account)?;
                if let Some(found) = self.ledger.directory.find(name, account, partition).cloned() {
                    match ensure {
                        true => existing.push(found.id),
                        false => self.warn(format!("{} exists already and was left as it is", found.label())),
                    }
                    continue;
                }
                let association = self.ledger.directory.new_association(parent, account, name, partition);
                self.set_association(&association, &settings.0)?;
                self.ensured.insert(association.id);
                lines.push(self.line(&association));
            }
            if (ensure || lines.len() > before) && self.set_user(name, default, level, is_new)? && !is_new {
                self.tell("Modified users...", vec![name.clone()]);
            }
        }
        if !lines.is_empty() {
            self.tell("Adding User(s)", added);
            self.tell("Associations =", lines);
            let is_place = |word: &Word<'_>| matches!(word.key, "Name" | "User" | "Account" | "Partition");
            self.tell_settings(&shown.into_iter().filter(|word| !is_place(word)).collect::<Vec<_>>());
        }
        self.ensured.extend(&existing);
        self.modify_associations(&existing, settings)
    }

    fn set_user(
        &mut self,
        name: &str,
        default: Option<Word<'_>>,
        level: Option<Word<'_>>,
        is_new: bool,
    ) -> Result<bool, Refusal> {
        let old = self.ledger.directory.users.get(name).cloned().unwrap_or_default();
        let mut new = old.clone();
        if let Some(word) = default {
            new.default_account = word.value.to_lowercase();
        }
        if let Some(word) = level {
            new.admin =
                AdminLevel::parse(word.value).ok_or_else(|| word.bad("give None, Operator or Administrator"))?;
        }
        if new.admin != old.admin {
            self.needs(new.admin.max(old.admin))?;
        }
        if new.default_account != old.default_account && !is_new && name != self.user {
            self.needs(AdminLevel::Operator)?;
        }
        self.ledger.directory.users.insert(name.to_owned(), new.clone());
        Ok(new != old)
    }

    pub(super) fn modify_users(&mut self, conditions: &[Word<'_>], mut settings: Settings<'_>) -> Result<(), Refusal> {
        let ids = self.selected(Entity::User, conditions);
        let names: BTreeSet<String> = ids.iter().map(|&id| self.association(id).user).collect();
        let (default, level) = (settings.take("DefaultAccount"), settings.take("AdminLevel"));
        let new_name = self.take_users(&mut settings, &["NewName"])?.pop();
        if new_name.is_some() && names.len() > 1 {
            return Err(Refusal::new("NewName needs conditions that only one user meets"));
        }
        let mut changed = Vec::new();
        for name in names {
            if self.set_user(&name, default, level, false)? || new_name.is_some() {
                changed.push(name.clone());
            }
            if let Some(new_name) = &new_name {
                self.rename_user(&name, new_name)?;
            }
        }
        self.tell("Modified users...", changed);
        self.modify_associations(&ids, settings)
    }

    fn rename_user(&mut self, old: &str, new: &str) -> Result<(), Refusal> {
        self.needs(self.ledger.admin_level(old).max(AdminLevel::Operator))?;
        let directory = &mut self.ledger.directory;
        if old == ROOT || directory.users.contains_key(new) {
            let cause = if old == ROOT { "root keeps its name".to_owned() } else { format!("{new} exists already") };
            return Err(Refusal::new(format!("User {old} cannot be renamed")).note(cause));
        }
        for association in directory.of_user(old).cloned().collect::<Vec<_>>() {
            if self.ledger.meters.is_in_use(Meter::Association(association.id)) {
                return Err(Refusal::new(IN_USE).note(format!("{} has jobs", association.label())));
            }
            directory.remove(association.id);
            directory.put(Association { user: new.to_owned(), ..association });
        }
        let user = directory.users.remove(old).unwrap_or_default();
        directory.users.insert(new.to_owned(), user);
        self.replace_coordinator(old, Some(new));
        Ok(())
    }

    fn replace_coordinator(&mut self, old: &str, new: Option<&str>) {
        let accounts = &mut self.ledger.directory.accounts;
        for (name, mut account) in accounts.clone().into_iter().filter(|(_, a)| a.coordinators.contains(old)) {
            let coordinators = &mut Arc::make_mut(&mut account).coordinators;
            coordinators.remove(old);
            coordinators.extend(new.map(str::to_owned));
            accounts.insert(name, account);
        }
    }

    pub(super) fn prune_associations(&mut self) -> Result<(), Refusal> {
        let directory = &self.ledger.directory;
        let kept: BTreeSet<u32> = self.ensured.iter().flat_map(|&id| directory.lineage(id)).map(|a| a.id).collect();
        let unnamed = directory.associations.values().filter(|a| !kept.contains(&a.id) && !is_built_in(a));
        self.delete_associations(&unnamed.map(|association| association.id).collect::<Vec<_>>())
    }

    /// All that lies beneath goes too, and so does a user who is left in no account.
    pub(super) fn delete_associations(&mut self, ids: &[u32]) -> Result<(), Refusal> {
        let (mut lines, mut accounts, mut users) = (Vec::new(), Vec::new(), Vec::new());
        for association in self.subtrees(ids) {
            self.may_manage(association.parent)?;
            if is_built_in(&association) {
                return Err(Refusal::new("You are not allowed to remove the root account or its user root."));
            }
            if self.ledger.meters.is_in_use(Meter::Association(association.id)) {
                return Err(Refusal::new(IN_USE).note(format!("{} has jobs", association.label())));
            }
            lines.push(self.line(&association));
            self.ledger.meters.forget(Meter::Association(association.id));
            self.ledger.directory.remove(association.id);
            if !association.is_user() {
                self.ledger.directory.accounts.remove(&association.account);
                accounts.push(association.account);
            } else if self.ledger.directory.of_user(&association.user).next().is_none() {
                self.needs(self.ledger.admin_level(&association.user))?;
                self.ledger.directory.users.remove(&association.user);
                self.replace_coordinator(&association.user, None);
                users.push(association.user);
            }
        }
        for (heading, mut items) in
            [("Deleting associations...", lines), ("Deleting users...", users), ("Deleting accounts...", accounts)]
        {
            items.reverse();
            self.tell(heading, items);
        }
        Ok(())
    }
}
