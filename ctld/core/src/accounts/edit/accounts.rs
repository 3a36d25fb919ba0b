//! Adds and modifies accounts, and sets their coordinators.

use std::sync::Arc;

use proto::Refusal;
use proto::accounting::Entity;

use super::associations::{line, line_with_parent, modify_associations, move_account, set_association};
use super::editor::Editor;
use crate::accounts::directory::{Account, ROOT};
use crate::accounts::keys::{Settings, Word};

pub(super) fn add_accounts(editor: &mut Editor, mut settings: Settings, ensure: bool) -> Result<(), Refusal> {
    let names = settings.take_lower_names(&["Name", "Account"])?;
    if names.is_empty() {
        return Err(Refusal::new("Need name of account to add."));
    }
    let mut added = Vec::new();
    let mut lines = Vec::new();
    for name in names {
        let mut own = Settings(settings.0.clone());
        if let Some(id) = editor.ledger.directory.of_account(&name).map(|association| association.id) {
            if ensure {
                change_accounts(editor, &[id], own)?;
            } else {
                editor
                    .warn(format!("Already existing account {name} on cluster {}", editor.ledger.config.cluster_name));
            }
            editor.ensured.insert(id);
            continue;
        }
        let parent = own.take("Parent").map_or_else(|| ROOT.to_owned(), |word| word.value.to_lowercase());
        let parent_id = editor.parent_id(&parent)?;
        let mut text = |key, default: &str| own.take(key).map_or(default, |word| word.value).to_lowercase();
        let mut account = Account {
            description: text("Description", &name),
            organization: text("Organization", if parent == ROOT { &name } else { &parent }),
            ..Account::default()
        };
        for word in own.take_all(&["Flags"]) {
            account.set_flags(word)?;
        }
        editor.ledger.directory.accounts.insert(name.clone(), Arc::new(account));
        let association = editor.ledger.directory.new_association(parent_id, &name, "", "");
        set_association(editor, &association, &own.0)?;
        editor.ensured.insert(association.id);
        lines.push(line(editor, &association));
        added.push(name);
    }
    if !added.is_empty() {
        editor.report_items("Adding Account(s)", added);
        editor.report_items("Associations =", lines);
        editor.report_settings(&settings.0);
    }
    Ok(())
}

pub(super) fn change_accounts(editor: &mut Editor, ids: &[u32], mut settings: Settings) -> Result<(), Refusal> {
    let description = settings.take("Description");
    let organization = settings.take("Organization");
    let flags = settings.take_all(&["Flags"]);
    let parent = settings.take("Parent").map(|word| editor.parent_id(&word.value.to_lowercase())).transpose()?;
    let is_given = description.is_some() || organization.is_some() || !flags.is_empty();
    let mut changed = Vec::new();
    let mut moved = Vec::new();
    for &id in ids {
        let association = editor.association(id);
        editor.may_manage(association.parent)?;
        let old = editor.ledger.directory.accounts.get(&association.account).cloned().unwrap_or_default();
        let text = |word: Option<Word>, old: &str| word.map_or(old, |word| word.value).to_lowercase();
        let mut new = Account {
            description: text(description, &old.description),
            organization: text(organization, &old.organization),
            ..Account::clone(&old)
        };
        for &word in &flags {
            new.set_flags(word)?;
        }
        let moves = parent.filter(|&parent| parent != association.parent);
        if let Some(parent) = moves {
            move_account(editor, &association, parent)?;
        }
        if moves.is_some() || (parent.is_some() && editor.reports_unchanged) {
            moved.push(line_with_parent(editor, &editor.association(id)));
        }
        if new != *old || (is_given && editor.reports_unchanged) {
            editor.ledger.directory.accounts.insert(association.account.clone(), Arc::new(new));
            changed.push(association.account);
        }
    }
    editor.report_items("Modified accounts...", changed);
    // With further settings, the same associations are listed for those.
    if settings.0.is_empty() || !editor.reports_unchanged {
        editor.report_items("Modified account associations...", moved);
    }
    modify_associations(editor, ids, settings, Entity::Account)
}

pub(super) fn set_coordinators(editor: &mut Editor, mut settings: Settings, adds: bool) -> Result<(), Refusal> {
    let users = editor.take_users(&mut settings, &["Name", "User"])?;
    let accounts = settings.take_lower_names(&["Account"])?;
    if let Some(word) = settings.0.iter().find(|word| word.key != "Cluster") {
        return Err(word.misplaced("a coordinator"));
    }
    if users.is_empty() || accounts.is_empty() {
        let missing = if users.is_empty() { "a user" } else { "an account" };
        return Err(Refusal::new(format!("You need to specify {missing} list here."))
            .note("for example: sacctmgr add coordinator Account=physics Names=ada"));
    }
    let mut done = Vec::new();
    for account in &accounts {
        editor.may_manage(editor.account_id(account)?)?;
        for user in &users {
            if adds && !editor.ledger.directory.users.contains_key(user) {
                return Err(Refusal::new(format!("You specified a non-existent user '{user}'.")));
            }
            let Some(entry) = editor.ledger.directory.accounts.get_mut(account) else { continue };
            let coordinators = &mut Arc::make_mut(entry).coordinators;
            let is_changed = if adds { coordinators.insert(user.clone()) } else { coordinators.remove(user) };
            if is_changed || (adds && editor.reports_unchanged) {
                done.push(format!("{user} for account {account}"));
            }
        }
    }
    editor.report_items(
        if adds { "Adding Coordinator User(s)" } else { "Removed Coordinators (sub accounts not listed)..." },
        done,
    );
    Ok(())
}
