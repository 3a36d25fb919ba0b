//! Adds, modifies and deletes QOS.

use std::sync::Arc;

use proto::Refusal;

use super::editor::{Editor, IN_USE};
use crate::accounts::directory::{AdminLevel, Association, NORMAL_QOS, Qos, ROOT_ASSOCIATION};
use crate::accounts::keys::{Settings, Word};
use crate::accounts::meters::Meter;

pub(super) fn add_qos(editor: &mut Editor, mut settings: Settings, ensure: bool) -> Result<(), Refusal> {
    editor.needs(AdminLevel::Operator)?;
    let names = settings.take_lower_names(&["Name", "QOS"])?;
    if names.is_empty() {
        return Err(Refusal::new("Need name of qos to add."));
    }
    let mut added = Vec::new();
    let mut existing = Vec::new();
    for name in names {
        let id = match editor.ledger.directory.qos_named(&name) {
            Some(_) if !ensure => {
                editor.warn(format!("QOS {name} exists already and was left as it is"));
                continue;
            }
            Some(qos) => {
                existing.push(qos.id);
                qos.id
            }
            None => {
                editor.ledger.directory.last_qos += 1;
                let id = editor.ledger.directory.last_qos;
                let qos = Qos { id, name: name.clone(), description: name.clone(), ..Qos::default() };
                set_qos(editor, qos, &settings.0)?;
                added.push(name);
                id
            }
        };
        editor.ensured_qos.insert(id);
    }
    if !added.is_empty() {
        editor.report_items("Adding QOS(s)", added);
        editor.report_settings(&settings.0);
    }
    change_qos(editor, &existing, &settings.0, false)
}

/// Stores the QOS with the settings applied, and says whether they changed it.
fn set_qos(editor: &mut Editor, old: Qos, words: &[Word]) -> Result<bool, Refusal> {
    let mut qos = old.clone();
    for &word in words {
        if !qos.set(word)? {
            return Err(word.misplaced("a QOS"));
        }
    }
    editor.check_limits(&old.limits, &qos.limits)?;
    let changed = qos.settings() != old.settings();
    editor.ledger.directory.qos.insert(qos.id, Arc::new(qos));
    Ok(changed)
}

pub(super) fn modify_qos(editor: &mut Editor, ids: &[u32], mut settings: Settings) -> Result<(), Refusal> {
    editor.needs(AdminLevel::Operator)?;
    let resets = editor.take_reset(&mut settings)?;
    change_qos(editor, ids, &settings.0, resets)
}

fn change_qos(editor: &mut Editor, ids: &[u32], words: &[Word], resets: bool) -> Result<(), Refusal> {
    let mut changed = Vec::new();
    for &id in ids {
        let Some(qos) = editor.ledger.directory.qos(id).cloned() else { continue };
        let name = qos.name.clone();
        if resets {
            editor.ledger.meters.forget(Meter::Qos(id));
        }
        if set_qos(editor, qos, words)? || resets || editor.reports_unchanged {
            changed.push(name);
        }
    }
    editor.report_items("Modified qos...", changed);
    Ok(())
}

pub(super) fn prune_qos(editor: &mut Editor) -> Result<(), Refusal> {
    let all = editor.ledger.directory.qos.keys().copied();
    delete_qos(editor, &all.filter(|id| *id != NORMAL_QOS && !editor.ensured_qos.contains(id)).collect::<Vec<_>>())
}

pub(super) fn delete_qos(editor: &mut Editor, ids: &[u32]) -> Result<(), Refusal> {
    editor.needs(AdminLevel::Operator)?;
    let mut deleted = Vec::new();
    for &id in ids {
        let Some(name) = editor.ledger.directory.qos(id).map(|qos| qos.name.clone()) else { continue };
        check_unused(editor, id, &name)?;
        editor.ledger.meters.forget(Meter::Qos(id));
        let directory = &mut editor.ledger.directory;
        directory.qos.remove(&id);
        for (id, qos) in directory.qos.clone().into_iter().filter(|(_, qos)| qos.preempts.contains(&name)) {
            let mut qos = Qos::clone(&qos);
            qos.preempts.remove(&name);
            directory.qos.insert(id, Arc::new(qos));
        }
        for association in directory.associations.clone().values() {
            let mut list = association.qos.clone();
            list.added.remove(&name);
            list.removed.remove(&name);
            if let Some(own) = &mut list.own {
                own.remove(&name);
            }
            if list != association.qos {
                // With its last QOS gone, an association follows its parent again, and the root has `normal`.
                list.own.take_if(|own| own.is_empty());
                if list.own.is_none() && association.id == ROOT_ASSOCIATION {
                    list.own = Some(["normal".to_owned()].into());
                }
                directory.put(Association { qos: list, ..Association::clone(association) });
            }
        }
        deleted.push(name);
    }
    editor.report_items("Deleting QOS(s)...", deleted);
    Ok(())
}

fn check_unused(editor: &Editor, id: u32, name: &str) -> Result<(), Refusal> {
    let ledger = &editor.ledger;
    let refuse = |cause: String| Err(Refusal::new(format!("QOS {name} cannot be deleted")).note(cause));
    if id == NORMAL_QOS {
        return refuse("it is the QOS of jobs that have no other".to_owned());
    }
    if let Some(partition) = ledger.site.partitions.keys().find(|p| ledger.partition_qos(p).is_some_and(|q| q.id == id))
    {
        return refuse(format!("partition {partition} has QOS={name}"));
    }
    if let Some(holder) = ledger.directory.associations.values().find(|a| a.default_qos.as_deref() == Some(name)) {
        return refuse(format!("it is the DefaultQOS of {}", holder.label()));
    }
    if ledger.meters.is_in_use(Meter::Qos(id)) {
        return Err(Refusal::new(IN_USE).note(format!("squeue -q {name} lists them")));
    }
    Ok(())
}
