//! The log's lines about what administrators, operators and coordinators have changed.

use itertools::Itertools;
use proto::control::{Entity, JobAction, Settings, Verb};
use proto::{Caller, accounting};

use crate::context::Context;

/// How many jobs one line names.
const MOST_NAMED: usize = 64;
/// How many lines one change by sacctmgr gets. Its transactions have all of it.
const MOST_EDITS: usize = 200;

pub(super) fn words(settings: &Settings) -> String {
    settings.iter().map(|(key, value)| format!("{key}={value}")).join(" ")
}

pub(super) fn log_admin(cx: &mut Context, caller: &Caller, verb: Verb, entity: Entity, settings: &Settings) {
    let deed = format!("{verb:?} {entity:?}").to_lowercase();
    cx.log_change(caller, &format!("{deed} {}", words(settings)));
}

/// For the jobs that one request has changed with more than their owner's say.
pub(super) fn log_jobs(cx: &mut Context, caller: &Caller, action: &JobAction, labels: &[String]) {
    let named = labels.iter().take(MOST_NAMED).join(" ");
    let jobs = match labels.len() {
        0 => return,
        1 => format!("job {named}"),
        2..=MOST_NAMED => format!("jobs {named}"),
        count => format!("jobs {named} and {} more", count - MOST_NAMED),
    };
    let action = match action {
        JobAction::Update(settings) => format!("update with {}", words(settings)),
        JobAction::Signal { signal, .. } => format!("send signal {signal}"),
        JobAction::Notify(_) => "notify".into(),
        JobAction::Hold { as_user: false } => "hold".into(),
        JobAction::Hold { as_user: true } => "uhold".into(),
        JobAction::Requeue { hold: false } => "requeue".into(),
        JobAction::Requeue { hold: true } => "requeuehold".into(),
        JobAction::SpecialExit => "requeuehold State=SpecialExit".into(),
        other => format!("{other:?}").to_lowercase(),
    };
    cx.log_change(caller, &format!("{jobs}: {action}"));
}

pub(super) fn log_accounts(cx: &mut Context, caller: &Caller, change: &accounting::Change) {
    for edit in change.edits.iter().take(MOST_EDITS) {
        let mut text = format!("sacctmgr {:?} {:?}", edit.verb, edit.entity).to_lowercase();
        if !edit.conditions.is_empty() {
            text += &format!(" where {}", words(&edit.conditions));
        }
        if !edit.settings.is_empty() {
            text += &format!(" set {}", words(&edit.settings));
        }
        cx.log_change(caller, &text);
    }
    if change.edits.len() > MOST_EDITS {
        let more = change.edits.len() - MOST_EDITS;
        cx.log_change(caller, &format!("sacctmgr: {more} more edits, which `sacctmgr show transactions` lists"));
    }
}
