//! Gives users workload keys, and takes them away.

use std::collections::BTreeSet;

use proto::Refusal;

use super::editor::Editor;
use crate::accounts::directory::{AdminLevel, User};
use crate::accounts::keys::{Settings, Word};

/// The keys that `add user` names. The default is one of them.
pub(super) fn take_keys<'a>(settings: &mut Settings<'a>, default: Option<Word<'a>>) -> Result<Vec<String>, Refusal> {
    settings.0.extend(default.filter(|word| !word.clears()).map(|word| Word { key: "WCKeys", ..word }));
    let keys = settings.take_lower_names(&["WCKeys"])?;
    match keys.iter().find(|key| key.starts_with('*')) {
        Some(key) => Err(Refusal::new(format!("Invalid value for WCKeys ({key})")).note("* marks a job's default key")),
        None => Ok(keys),
    }
}

fn line(editor: &Editor, user: &str, key: &str) -> String {
    format!("C = {:<10} W = {key:<10} U = {user}", editor.ledger.config.cluster_name)
}

/// A coordinator may do it for the users beneath their accounts.
fn may_change(editor: &Editor, user: &str) -> Result<(), Refusal> {
    if editor.ledger.directory.of_user(user).any(|own| editor.may_manage(own.parent).is_ok()) {
        return Ok(());
    }
    editor.needs(AdminLevel::Operator)
}

/// Gives a line for each key that is new. A user's first key becomes their default.
pub(super) fn add_wckeys(editor: &mut Editor, name: &str, keys: &[String]) -> Result<Vec<String>, Refusal> {
    let mut lines = Vec::new();
    for key in keys {
        may_change(editor, name)?;
        let directory = &mut editor.ledger.directory;
        let Some(user) = directory.users.get_mut(name).filter(|user| !user.wckeys.contains_key(key)) else { continue };
        if user.wckeys.is_empty() {
            user.default_wckey.clone_from(key);
        }
        directory.last_wckey += 1;
        user.wckeys.insert(key.clone(), directory.last_wckey);
        lines.push(line(editor, name, key));
    }
    if !lines.is_empty() && !editor.ledger.config.accounting.track_wckey {
        editor.warn("wckeys have no effect until slurm.conf has TrackWCKey=yes".to_owned());
    }
    Ok(lines)
}

/// Reads `DefaultWCKey`, which must be one of the user's keys.
pub(super) fn default_key(name: &str, user: &User, word: Word) -> Result<String, Refusal> {
    if word.clears() {
        return Ok(String::new());
    }
    let key = word.value.to_lowercase();
    if user.wckeys.contains_key(&key) {
        return Ok(key);
    }
    Err(Refusal::new(format!("Can't modify because these users aren't associated with new default wckey '{key}'..."))
        .note(format!("an admin can run: sacctmgr add user {name} WCKey={key}")))
}

/// `delete user NAME WCKey=KEY`, which leaves the user and their associations.
pub(super) fn delete_wckeys(editor: &mut Editor, ids: &[u32], mut conditions: Settings) -> Result<(), Refusal> {
    let keys = conditions.take_lower_names(&["WCKeys"])?;
    let names: BTreeSet<String> = ids.iter().map(|&id| editor.association(id).user).collect();
    let mut lines = Vec::new();
    for name in &names {
        may_change(editor, name)?;
        for key in &keys {
            let Some(user) = editor.ledger.directory.users.get_mut(name) else { continue };
            if user.default_wckey == *key {
                user.default_wckey.clear();
            }
            if user.wckeys.remove(key).is_some() {
                lines.push(line(editor, name, key));
            }
        }
    }
    editor.report_items("Deleting user WCKeys...", lines);
    Ok(())
}
