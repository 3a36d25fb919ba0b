//! Modifies, moves and deletes associations.

use std::collections::BTreeSet;
use std::sync::Arc;

use proto::Refusal;
use proto::accounting::Entity;

use super::editor::{Editor, IN_USE};
use crate::accounts::directory::{Association, ROOT, ROOT_ASSOCIATION};
use crate::accounts::fields::signed_items;
use crate::accounts::keys::{Settings, Word};
use crate::accounts::meters::Meter;

fn is_built_in(association: &Association) -> bool {
    association.account == ROOT && association.partition.is_empty() && ["", ROOT].contains(&association.user.as_str())
}

/// The line by which Slurm reports an association.
pub(super) fn line(editor: &Editor, association: &Association) -> String {
    let Association { account, user, partition, .. } = association;
    let mut line = format!("C = {:<10} A = {account:<20}", editor.ledger.config.cluster_name);
    if association.is_user() {
        line += &format!(" U = {user:<9}");
    }
    if !partition.is_empty() {
        line += &format!(" P = {partition}");
    }
    line.trim_end().to_owned()
}

/// The same for a change, in which an account is named with its parent.
pub(super) fn line_with_parent(editor: &Editor, association: &Association) -> String {
    match editor.ledger.directory.parent_name(association) {
        "" => line(editor, association),
        parent => format!("{} of {parent}", line(editor, association)),
    }
}

/// Stores the association with the settings applied, and says whether they changed it.
pub(super) fn set_association(editor: &mut Editor, old: &Association, words: &[Word]) -> Result<bool, Refusal> {
    let mut new = old.clone();
    for &word in words {
        if matches!(word.key, "QOS" | "DefaultQOS") {
            for (_, name) in signed_items(word) {
                editor.qos_named(&name).map_err(|refusal| match word.key {
                    "DefaultQOS" => Refusal { phrase: format!("You gave a bad default qos '{name}'."), ..refusal },
                    _ => refusal,
                })?;
            }
        }
        if !new.set(word)? {
            return Err(word.misplaced("an association"));
        }
    }
    if new.id == ROOT_ASSOCIATION && new.qos.own.is_none() {
        new.qos.own = Some(["normal".to_owned()].into());
    }
    editor.may_manage(new.parent)?;
    editor.check_limits(&old.limits, &new.limits)?;
    editor.ledger.directory.put(new.clone());
    editor.check_grant(old, &new)?;
    Ok(new != *old)
}

pub(super) fn move_account(editor: &mut Editor, account: &Association, parent: u32) -> Result<(), Refusal> {
    editor.may_manage(parent)?;
    if editor.ledger.directory.lineage(parent).any(|above| above.id == account.id) {
        return Err(Refusal::new(format!("Account {} cannot be moved beneath itself", account.account)));
    }
    editor.ledger.tick(editor.now);
    pass_usage_up(editor, account.id, -1.0);
    editor.ledger.directory.put(Association { parent, ..account.clone() });
    pass_usage_up(editor, account.id, 1.0);
    editor.ledger.meters.rebuild(&editor.ledger.directory);
    Ok(())
}

/// Adds an association's use to those above it, or takes it from them.
fn pass_usage_up(editor: &mut Editor, id: u32, sign: f64) {
    let ledger = &mut editor.ledger;
    let Some(used) = ledger.meters.used.get(&Meter::Association(id)).cloned() else { return };
    for above in ledger.directory.lineage(id).skip(1) {
        ledger.meters.book(Meter::Association(above.id), used.iter().map(|(measure, n)| (measure, n * sign)));
    }
}

/// The associations and all beneath them, children first.
fn subtrees(editor: &Editor, ids: &[u32]) -> Vec<Association> {
    let directory = &editor.ledger.directory;
    let tops = BTreeSet::from_iter(ids);
    let all = directory.tree().into_iter().rev().map(|(_, association)| association);
    all.filter(|a| directory.lineage(a.id).any(|above| tops.contains(&above.id))).cloned().collect()
}

/// `entity` is what the command named.
pub(super) fn modify_associations(
    editor: &mut Editor,
    ids: &[u32],
    mut settings: Settings,
    entity: Entity,
) -> Result<(), Refusal> {
    let resets = editor.take_reset(&mut settings)?;
    if resets {
        for association in subtrees(editor, ids) {
            pass_usage_up(editor, association.id, -1.0);
            editor.ledger.meters.forget(Meter::Association(association.id));
        }
    } else if settings.0.is_empty() {
        return Ok(());
    }
    let mut changed = Vec::new();
    for &id in ids {
        let association = editor.association(id);
        if set_association(editor, &association, &settings.0)? || resets || editor.reports_unchanged {
            changed.push(line_with_parent(editor, &association));
        }
    }
    let heading = match entity {
        Entity::Account => "Modified account associations...",
        Entity::User => "Modified user associations...",
        Entity::Cluster => "Modified cluster defaults for associations...",
        _ => "Modified associations...",
    };
    editor.report_items(heading, changed);
    Ok(())
}

pub(super) fn prune_associations(editor: &mut Editor) -> Result<(), Refusal> {
    let directory = &editor.ledger.directory;
    let kept: BTreeSet<u32> = editor.ensured.iter().flat_map(|&id| directory.lineage(id)).map(|a| a.id).collect();
    let unnamed = directory.associations.values().filter(|a| !kept.contains(&a.id) && !is_built_in(a));
    delete_associations(editor, &unnamed.map(|association| association.id).collect::<Vec<_>>())
}

/// All that lies beneath goes too, and so does a user who is left in no account.
pub(super) fn delete_associations(editor: &mut Editor, ids: &[u32]) -> Result<(), Refusal> {
    let mut lines = Vec::new();
    let mut accounts = Vec::new();
    let mut users = Vec::new();
    for association in subtrees(editor, ids) {
        editor.may_manage(association.parent)?;
        if is_built_in(&association) {
            return Err(Refusal::new("You are not allowed to remove the root account.").note("nor its user root"));
        }
        if editor.ledger.meters.is_in_use(Meter::Association(association.id)) {
            return Err(Refusal::new(IN_USE).note(format!("{} has jobs", association.label())));
        }
        lines.push(line(editor, &association));
        editor.ledger.meters.forget(Meter::Association(association.id));
        editor.ledger.directory.remove(association.id);
        if !association.is_user() {
            editor.ledger.directory.accounts.remove(&association.account);
            accounts.push(association.account);
        } else if editor.ledger.directory.of_user(&association.user).next().is_none() {
            editor.needs(editor.ledger.admin_level(&association.user))?;
            editor.ledger.directory.users.remove(&association.user);
            replace_coordinator(editor, &association.user, None);
            users.push(association.user);
        }
    }
    let of_lines =
        if accounts.is_empty() { "Deleting user associations..." } else { "Deleting account associations..." };
    for (heading, mut items) in [(of_lines, lines), ("Deleting users...", users), ("Deleting accounts...", accounts)] {
        items.reverse();
        editor.report_items(heading, items);
    }
    Ok(())
}

pub(super) fn replace_coordinator(editor: &mut Editor, old: &str, new: Option<&str>) {
    let accounts = &mut editor.ledger.directory.accounts;
    for (name, mut account) in accounts.clone().into_iter().filter(|(_, a)| a.coordinators.contains(old)) {
        let coordinators = &mut Arc::make_mut(&mut account).coordinators;
        coordinators.remove(old);
        if let Some(new) = new {
            coordinators.insert(new.to_owned());
        }
        accounts.insert(name, account);
    }
}
