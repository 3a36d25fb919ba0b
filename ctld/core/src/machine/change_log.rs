//! The log's lines about what administrators, operators and coordinators have changed.

use proto::control::{JobAction, Request, Settings};
use proto::{Caller, accounting};

use super::Core;
use crate::model::Job;

/// How many jobs one line names.
const MOST_NAMED: usize = 64;

fn words(settings: &Settings) -> String {
    let words: Vec<String> = settings.iter().map(|(key, value)| format!("{key}={value}")).collect();
    words.join(" ")
}

/// What a request that only the privileged may make does, for the log. `None` for any other.
pub(super) fn describe(request: &Request) -> Option<String> {
    Some(match request {
        Request::Admin { verb, entity, settings } => {
            format!("{} {}", format!("{verb:?} {entity:?}").to_lowercase(), words(settings))
        }
        Request::DrainDevice { node, device, reason: Some(reason) } => {
            format!("drain device {device} of {node}: {reason}")
        }
        Request::DrainDevice { node, device, reason: None } => format!("resume device {device} of {node}"),
        Request::Shutdown { nodes: true } => "shut down the controller and the node daemons".into(),
        Request::Shutdown { nodes: false } => "shut down the controller".into(),
        _ => return None,
    })
}

fn describe_action(action: &JobAction) -> String {
    match action {
        JobAction::Update(settings) => format!("update with {}", words(settings)),
        JobAction::Signal { signal, .. } => format!("send signal {signal}"),
        JobAction::Notify(_) => "notify".into(),
        JobAction::Hold { as_user: false } => "hold".into(),
        JobAction::Hold { as_user: true } => "uhold".into(),
        JobAction::Requeue { hold: false } => "requeue".into(),
        JobAction::Requeue { hold: true } => "requeuehold".into(),
        other => format!("{other:?}").to_lowercase(),
    }
}

/// The jobs that one request has changed with more than their owner's say.
#[derive(Default)]
pub(super) struct ChangedJobs {
    labels: Vec<String>,
    count: usize,
}

impl ChangedJobs {
    pub fn add(&mut self, job: &Job) {
        self.count += 1;
        if self.labels.len() < MOST_NAMED {
            self.labels.push(job.label());
        }
    }
}

impl Core {
    pub(super) fn log_change(&mut self, caller: &Caller, change: &str) {
        self.log_info(format!("change by {}({}) on {}: {change}", caller.user, caller.uid, caller.host));
    }

    pub(super) fn log_job_changes(&mut self, caller: &Caller, action: &JobAction, changed: &ChangedJobs) {
        let jobs = match changed.count {
            0 => return,
            1 => format!("job {}", changed.labels.join(" ")),
            2..=MOST_NAMED => format!("jobs {}", changed.labels.join(" ")),
            count => format!("jobs {} and {} more", changed.labels.join(" "), count - MOST_NAMED),
        };
        self.log_change(caller, &format!("{jobs}: {}", describe_action(action)));
    }

    pub(super) fn log_account_changes(&mut self, caller: &Caller, change: &accounting::Change) {
        if change.dry_run {
            return;
        }
        for edit in &change.edits {
            let mut text = format!("sacctmgr {:?} {:?}", edit.verb, edit.entity).to_lowercase();
            if !edit.conditions.is_empty() {
                text += &format!(" where {}", words(&edit.conditions));
            }
            if !edit.settings.is_empty() {
                text += &format!(" set {}", words(&edit.settings));
            }
            self.log_change(caller, &text);
        }
    }
}
