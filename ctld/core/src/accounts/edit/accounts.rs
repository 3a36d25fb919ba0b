//! Adds and modifies accounts, and sets their coordinators.

use std::sync::Arc;

use proto::Refusal;

use super::associations::{line, modify_associations, move_account, set_association};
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
                editor.warn(format!("account {name} exists already and was left as it is"));
            }
            editor.ensured.insert(id);
            continue;
        }
        let parent = own.take("Parent").map_or_else(|| ROOT.to_owned(), |word| word.value.to_lowercase());
        let parent_id = editor.account_id(&parent)?;
        let mut text = |key, default: &str| own.take(key).map_or(default, |word| word.value).to_lowercase();
        let account = Account {
            description: text("Description", &name),
            organization: text("Organization", if parent == ROOT { &name } else { &parent }),
            ..Account::default()
        };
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
    let parent = settings.take("Parent").map(|word| editor.account_id(&word.value.to_lowercase())).transpose()?;
    let mut changed = Vec::new();
    for &id in ids {
        let association = editor.association(id);
        editor.may_manage(association.parent)?;
        let old = editor.ledger.directory.accounts.get(&association.account).cloned().unwrap_or_default();
        let text = |word: Option<Word>, old: &str| word.map_or(old, |word| word.value).to_lowercase();
        let new = Account {
            description: text(description, &old.description),
            organization: text(organization, &old.organization),
            coordinators: old.coordinators.clone(),
        };
        let moves = parent.filter(|&parent| parent != association.parent);
        if let Some(parent) = moves {
            move_account(editor, &association, parent)?;
        }
        if new != *old || moves.is_some() {
            editor.ledger.directory.accounts.insert(association.account.clone(), Arc::new(new));
            changed.push(association.account);
        }
    }
    editor.report_items("Modified accounts...", changed);
    modify_associations(editor, ids, settings)
}

pub(super) fn set_coordinators(editor: &mut Editor, mut settings: Settings, adds: bool) -> Result<(), Refusal> {
    let users = editor.take_users(&mut settings, &["Name", "User"])?;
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
        editor.may_manage(editor.account_id(account)?)?;
        for user in &users {
            if adds && !editor.ledger.directory.users.contains_key(user) {
                return Err(Refusal::new(format!("This user '{user}' doesn't exist.")));
            }
            let Some(entry) = editor.ledger.directory.accounts.get_mut(account) else { continue };
            let coordinators = &mut Arc::make_mut(entry).coordinators;
            let is_changed = if adds { coordinators.insert(user.clone()) } else { coordinators.remove(user) };
            if is_changed {
                done.push(format!("{user} for account {account}"));
            }
        }
    }
    editor.report_items(if adds { "Adding Coordinator User(s)" } else { "Removed Coordinators..." }, done);
    Ok(())
}
