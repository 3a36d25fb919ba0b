//! Applies sacctmgr's changes. They are made to a copy of the ledger, which replaces it only if all of them are sound.

mod checks;
mod qos;
mod transactions;
mod tree;

use std::collections::BTreeSet;
use std::sync::Arc;

use proto::accounting::{Change, Changed, Edit, Entity, Verb};
use proto::{Refusal, Time};

use super::Ledger;
use super::directory::{AdminLevel, ROOT_ASSOCIATION};
use super::keys::Word;

/// Keys that Slurm's dumps hold and that decide nothing here, with the reason.
const WITHOUT_EFFECT: [(&[&str], &str); 3] = [
    (
        &["GrpJobsAccrue", "MaxJobsAccrue", "MaxJobsAccruePerUser", "MaxJobsAccruePerAccount"],
        "every eligible job gains priority with age",
    ),
    (&["MinPrioThreshold"], "backfill keeps resources for jobs of any priority"),
    (&["DefaultWCKey", "WCKeys"], "a job's --wckey is recorded, and never checked"),
];

const LONGEST_NAME: usize = 255;

struct Editor<'a> {
    ledger: Ledger,
    user: &'a str,
    level: AdminLevel,
    now: Time,
    report: Changed,
    /// The associations and QOS that `Ensure` has named.
    ensured: BTreeSet<u32>,
    ensured_qos: BTreeSet<u32>,
}

/// An edit's settings, from which each part of the work takes the words that are its own.
struct Settings<'a>(Vec<Word<'a>>);

impl<'a> Settings<'a> {
    fn take_all(&mut self, keys: &[&str]) -> Vec<Word<'a>> {
        let (taken, left) = self.0.iter().partition(|word| keys.contains(&word.key));
        self.0 = left;
        taken
    }

    fn take(&mut self, key: &str) -> Option<Word<'a>> {
        self.take_all(&[key]).pop()
    }

    /// The names under any of the keys, each once. They must be fit to stand in lists, columns and dumps.
    fn take_names(&mut self, keys: &[&str]) -> Result<Vec<String>, Refusal> {
        let mut names: Vec<String> = Vec::new();
        for word in self.take_all(keys) {
            for name in word.items() {
                let is_unfit = |c: char| c.is_control() || "|:='\"".contains(c);
                if name.contains(is_unfit) || name.starts_with(['+', '-']) || name.len() > LONGEST_NAME {
                    return Err(word.bad(format!(
                        "a name has at most {LONGEST_NAME} bytes, no quotes, control characters, |, : or =, and no sign"
                    )));
                }
                if !names.iter().any(|known| known == name) {
                    names.push(name.to_owned());
                }
            }
        }
        Ok(names)
    }

    /// For accounts, partitions and QOS, whose names ignore letter case.
    fn take_lower_names(&mut self, keys: &[&str]) -> Result<Vec<String>, Refusal> {
        Ok(self.take_names(keys)?.iter().map(|name| name.to_lowercase()).collect())
    }
}

impl Ledger {
    /// Applies all of the change or none of it. `is_admin` says that the user is root or SlurmUser.
    pub fn apply(&mut self, change: &Change, user: &str, is_admin: bool, now: Time) -> Result<Changed, Refusal> {
        let level = if is_admin { AdminLevel::Administrator } else { self.admin_level(user) };
        if level == AdminLevel::None && !self.is_coordinator(user) {
            return Err(Refusal::access_denied().note("only administrators, operators and coordinators may do this"));
        }
        let mut editor = Editor {
            ledger: self.clone(),
            user,
            level,
            now,
            report: Changed::default(),
            ensured: BTreeSet::new(),
            ensured_qos: BTreeSet::new(),
        };
        for edit in &change.edits {
            editor.edit_and_record(edit).map_err(|refusal| match &edit.origin {
                Some(origin) => refusal.note(format!("at {origin}; nothing was changed")),
                None => refusal,
            })?;
        }
        editor.check_whole()?;
        let Editor { mut ledger, report, .. } = editor;
        if !change.dry_run && !report.lines.is_empty() {
            ledger.stored.get_or_insert_with(|| self.directory.clone());
            ledger.directory.edited = true;
            ledger.rank();
            *self = ledger;
        }
        Ok(report)
    }
}

impl Editor<'_> {
    fn edit(&mut self, edit: &Edit) -> Result<(), Refusal> {
        let conditions = Word::read_all(&edit.conditions)?;
        let mut settings = Settings(Word::read_all(&edit.settings)?);
        match edit.verb {
            Verb::Modify if settings.0.is_empty() => return Err(Refusal::new("You didn't give me anything to set")),
            Verb::Delete if conditions.is_empty() => {
                return Err(Refusal::new("No conditions given to remove, not executing."));
            }
            _ => {}
        }
        for (keys, cause) in WITHOUT_EFFECT {
            for word in settings.take_all(keys).into_iter().filter(|word| !word.clears()) {
                self.warn(format!("{} has no effect and is not kept: {cause}", word.key));
            }
        }
        let keys: &[&str] = if edit.entity == Entity::Cluster { &["Cluster", "Name"] } else { &["Cluster"] };
        let clusters = settings.take_all(keys).into_iter().chain(conditions.iter().copied());
        self.check_cluster(clusters.filter(|word| keys.contains(&word.key)))?;
        let ensure = edit.verb == Verb::Ensure;
        match (edit.verb, edit.entity) {
            (Verb::Add | Verb::Ensure, Entity::Account) => self.add_accounts(settings, ensure),
            (Verb::Add | Verb::Ensure, Entity::User) => self.add_users(settings, ensure),
            (Verb::Add | Verb::Ensure, Entity::Qos) => self.add_qos(settings, ensure),
            (Verb::Add | Verb::Ensure, Entity::Coordinator) => self.set_coordinators(settings, true),
            (Verb::Add | Verb::Ensure | Verb::Modify, Entity::Cluster) => {
                self.modify_associations(&[ROOT_ASSOCIATION], settings)
            }
            (Verb::Modify, Entity::Account) => self.modify_accounts(&conditions, settings),
            (Verb::Modify, Entity::User) => self.modify_users(&conditions, settings),
            (Verb::Modify, Entity::Association) => {
                self.modify_associations(&self.selected(Entity::Association, &conditions), settings)
            }
            (Verb::Modify, Entity::Qos) => self.modify_qos(&conditions, settings),
            (Verb::Delete, Entity::Account | Entity::User | Entity::Association) => {
                self.delete_associations(&self.selected(edit.entity, &conditions))
            }
            (Verb::Delete, Entity::Qos) => {
                self.delete_qos(&self.ledger.select_qos(&conditions).iter().map(|qos| qos.id).collect::<Vec<_>>())
            }
            (Verb::Delete, Entity::Coordinator) => self.set_coordinators(Settings(conditions), false),
            (Verb::Prune, Entity::Qos) => self.prune_qos(),
            (Verb::Prune, _) => self.prune_associations(),
            (_, Entity::Tres) => {
                Err(Refusal::new("TRES cannot be edited").note("slurm.conf and gres.conf define them"))
            }
            (_, Entity::Cluster) => Err(Refusal::new("The cluster cannot be deleted")),
            (_, Entity::Association) => Err(Refusal::new("Add a user or an account, which makes its association")),
            (_, Entity::Coordinator) => Err(Refusal::new("A coordinator can only be added or deleted")),
        }
    }

    fn selected(&self, entity: Entity, conditions: &[Word<'_>]) -> Vec<u32> {
        let found = self.ledger.select(entity, conditions).into_iter();
        found.filter(|a| entity != Entity::Account || !a.is_user()).map(|association| association.id).collect()
    }

    fn set_coordinators(&mut self, mut settings: Settings<'_>, adds: bool) -> Result<(), Refusal> {
        let users = self.take_users(&mut settings, &["Name", "User"])?;
        let accounts = settings.take_lower_names(&["Account"])?;
        if let Some(word) = settings.0.iter().find(|word| word.key != "Cluster") {
            return Err(word.misplaced("a coordinator"));
        }
        if users.is_empty() || accounts.is_empty() {
            return Err(Refusal::new("You need to specify a user list and an account list here.")
                .note("for example: sacctmgr add coordinator Account=physics Names=ada"));
        }
        let mut done = Vec::new();
        for account in &accounts {
            self.may_manage(self.account_id(account)?)?;
            for user in &users {
                if adds && !self.ledger.directory.users.contains_key(user) {
                    return Err(Refusal::new(format!("This user '{user}' doesn't exist.")));
                }
                let Some(entry) = self.ledger.directory.accounts.get_mut(account) else { continue };
                let coordinators = &mut Arc::make_mut(entry).coordinators;
                if if adds { coordinators.insert(user.clone()) } else { coordinators.remove(user) } {
                    done.push(format!("{user} for account {account}"));
                }
            }
        }
        self.tell(if adds { "Adding Coordinator User(s)" } else { "Removed Coordinators..." }, done);
        Ok(())
    }

    /// Reports the items under a heading, if there are any.
    fn tell(&mut self, heading: &str, items: Vec<String>) {
        if !items.is_empty() {
            self.report.lines.push(format!(" {heading}"));
            self.report.lines.extend(items.iter().map(|item| format!("  {item}")));
        }
    }

    fn tell_settings(&mut self, words: &[Word<'_>]) {
        self.tell("Settings", words.iter().map(|word| format!("{:<13} = {}", word.key, word.value)).collect());
    }

    fn warn(&mut self, warning: String) {
        if !self.report.warnings.contains(&warning) {
            self.report.warnings.push(warning);
        }
    }
}
