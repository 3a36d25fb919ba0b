//! What must hold after a change.

use std::collections::BTreeSet;

use proto::Refusal;

use super::editor::Editor;
use crate::accounts::directory::Qos;

/// What one edit may break and a later one mend.
pub(super) fn check_whole(editor: &Editor) -> Result<(), Refusal> {
    let directory = &editor.ledger.directory;
    for (name, user) in &directory.users {
        if !directory.of_user(name).any(|association| association.account == user.default_account) {
            let default = &user.default_account;
            return Err(Refusal::new(format!("User {name} would not be in their default account '{default}'.")).note(
                format!("add the user to it, or first run: sacctmgr modify user {name} set DefaultAccount=NAME"),
            ));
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
