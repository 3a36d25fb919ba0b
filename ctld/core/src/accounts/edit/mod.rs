//! Applies sacctmgr's changes. They are made to a copy of the ledger, which replaces it only if all of them are sound.

mod accounts;
mod associations;
mod editor;
mod guarantees;
mod qos;
mod transactions;
mod users;
mod wckeys;

use std::collections::BTreeSet;

use editor::Editor;
use proto::accounting::{Change, Changed, Edit, Entity, Transaction, Verb};
use proto::{Refusal, Time};
use transactions::Changes;

use super::directory::{AdminLevel, Directory, Qos, ROOT_ASSOCIATION};
use super::keys::{Settings, Word};
use super::ledger::Ledger;

impl Ledger {
    /// Applies all of the change or none of it. `is_admin` says that the user is root or SlurmUser.
    pub fn apply(
        &mut self,
        change: &Change,
        user: &str,
        is_admin: bool,
        now: Time,
    ) -> Result<(Changed, Vec<Transaction>), Refusal> {
        let level = if is_admin { AdminLevel::Administrator } else { self.admin_level(user) };
        let is_own_choice = |edit| users::chooses_own_defaults(edit, user);
        if level == AdminLevel::None && !self.is_coordinator(user) && !change.edits.iter().all(is_own_choice) {
            return Err(Refusal::access_denied().note("only administrators, operators and coordinators may do this"));
        }
        let mut editor = Editor {
            ledger: self.clone(),
            user,
            level,
            now,
            report: Changed::default(),
            reports_unchanged: false,
            transactions: Vec::new(),
            ensured: BTreeSet::new(),
            ensured_qos: BTreeSet::new(),
        };
        for edit in &change.edits {
            apply_and_record(&mut editor, edit).map_err(|refusal| match &edit.origin {
                Some(origin) => refusal.note(format!("at {origin}; nothing was changed")),
                None => refusal,
            })?;
        }
        check_whole(&editor, &self.directory)?;
        guarantees::check(&editor, &self.directory)?;
        let Editor { mut ledger, report, transactions, .. } = editor;
        if change.dry_run || report.lines.is_empty() {
            return Ok((report, Vec::new()));
        }
        ledger.stored.get_or_insert_with(|| self.directory.clone());
        ledger.directory.edited = true;
        ledger.rank();
        *self = ledger;
        Ok((report, transactions))
    }
}

fn apply_and_record(editor: &mut Editor, edit: &Edit) -> Result<(), Refusal> {
    let settings = Settings(Word::read_all(&edit.settings)?);
    let conditions = Word::read_conditions(&edit.conditions)?;
    let before = editor.ledger.directory.clone();
    let mut changes = Changes::default();
    // Usage is not in the directory, so no comparison shows a reset.
    if settings.0.iter().any(|word| word.key == "RawUsage") {
        changes.note_resets(&before, edit.entity, &editor.selected(edit.entity, &conditions));
    }
    apply_edit(editor, edit, conditions, settings)?;
    changes.compare_directories(&before, &editor.ledger.directory);
    for transaction in changes.into_transactions() {
        editor.transactions.push(Transaction { time: editor.now, actor: editor.user.to_owned(), ..transaction });
    }
    Ok(())
}

fn apply_edit(editor: &mut Editor, edit: &Edit, conditions: Vec<Word>, mut settings: Settings) -> Result<(), Refusal> {
    match edit.verb {
        Verb::Modify if settings.0.is_empty() => return Err(Refusal::new("You didn't give me anything to set")),
        Verb::Delete if conditions.is_empty() => {
            return Err(Refusal::new("No conditions given to remove, not executing."));
        }
        _ => {}
    }
    editor.reports_unchanged = matches!((edit.verb, edit.entity), (Verb::Modify, _) | (Verb::Add, Entity::Coordinator));
    let keys: &[&str] = if edit.entity == Entity::Cluster { &["Cluster", "Name"] } else { &["Cluster"] };
    let clusters = settings.take_all(keys).into_iter().chain(conditions.iter().copied());
    editor.check_cluster(clusters.filter(|word| keys.contains(&word.key)))?;
    let ensure = edit.verb == Verb::Ensure;
    let picks = matches!(edit.verb, Verb::Modify | Verb::Delete);
    let selected = if picks { editor.selected(edit.entity, &conditions) } else { Vec::new() };
    match (edit.verb, edit.entity) {
        (Verb::Add | Verb::Ensure, Entity::Account) => accounts::add_accounts(editor, settings, ensure),
        (Verb::Add | Verb::Ensure, Entity::User) => users::add_users(editor, settings, ensure),
        (Verb::Add | Verb::Ensure, Entity::Qos) => qos::add_qos(editor, settings, ensure),
        (Verb::Add | Verb::Ensure, Entity::Coordinator) => accounts::set_coordinators(editor, settings, true),
        (Verb::Add | Verb::Ensure | Verb::Modify, Entity::Cluster) => {
            associations::modify_associations(editor, &[ROOT_ASSOCIATION], settings, Entity::Cluster)
        }
        (Verb::Modify, Entity::Account) => accounts::change_accounts(editor, &selected, settings),
        (Verb::Modify, Entity::User) => users::modify_users(editor, &selected, settings),
        (Verb::Modify, Entity::Association) => {
            associations::modify_associations(editor, &selected, settings, edit.entity)
        }
        (Verb::Modify, Entity::Qos) => qos::modify_qos(editor, &selected, settings),
        (Verb::Delete, Entity::User) if conditions.iter().any(|word| word.key == "WCKeys") => {
            wckeys::delete_wckeys(editor, &selected, Settings(conditions))
        }
        (Verb::Delete, Entity::Account | Entity::User | Entity::Association) => {
            associations::delete_associations(editor, &selected)
        }
        (Verb::Delete, Entity::Qos) => qos::delete_qos(editor, &selected),
        (Verb::Delete, Entity::Coordinator) => accounts::set_coordinators(editor, Settings(conditions), false),
        (Verb::Prune, Entity::Qos) => qos::prune_qos(editor),
        (Verb::Prune, _) => associations::prune_associations(editor),
        (_, Entity::Tres) => Err(Refusal::new("TRES cannot be edited").note("slurm.conf and gres.conf define them")),
        (_, Entity::Cluster) => Err(Refusal::new("The cluster cannot be deleted")),
        (_, Entity::Association) => Err(Refusal::new("Add a user or an account, which makes its association")),
        (_, Entity::Coordinator) => Err(Refusal::new("A coordinator can only be added or deleted")),
    }
}

/// What one edit may break and a later one mend.
fn check_whole(editor: &Editor, before: &Directory) -> Result<(), Refusal> {
    let directory = &editor.ledger.directory;
    for (name, user) in &directory.users {
        if !directory.of_user(name).any(|association| association.account == user.default_account) {
            let default = &user.default_account;
            let refusal = if before.users.get(name).is_some_and(|old| old.default_account == *default) {
                Refusal::new("You can not remove the default account of a user")
                    .note(format!("first run: sacctmgr modify user {name} set DefaultAccount=NAME"))
            } else {
                let phrase = "Can't modify because these users aren't associated with new default account";
                Refusal::new(format!("{phrase} '{default}'...")).note(format!("user {name} is not in that account"))
            };
            return Err(refusal);
        }
    }
    for association in directory.associations.values() {
        let default = directory.default_qos(association.id);
        if let Some(name) = default.filter(|name| !directory.granted_qos(association.id).contains(name)) {
            return Err(Refusal::new("These associations don't have access to their default qos.")
                .note(format!("{} would have DefaultQOS={name} without QOS+={name}", association.label())));
        }
    }
    directory.qos.values().try_for_each(|qos| check_preemption(editor, qos))
}

fn check_preemption(editor: &Editor, top: &Qos) -> Result<(), Refusal> {
    let mut seen = BTreeSet::new();
    let mut open = Vec::from_iter(&top.preempts);
    while let Some(name) = open.pop() {
        if *name == top.name {
            return Err(Refusal::new("QOS Preemption loop detected")
                .note(format!("{name} would preempt itself, directly or through others")));
        }
        if seen.insert(name) {
            open.extend(&editor.qos_named(name)?.preempts);
        }
    }
    Ok(())
}
