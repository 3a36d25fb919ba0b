//! Changes to jobs that heal.

use std::sync::Arc;

use proto::{JobId, Time};

use super::Jobs;
use crate::model::{Barred, End, Healing, Job, NodeName, Recovery, Transition};

impl Jobs {
    pub fn edit_healing<T>(&mut self, id: JobId, edit: impl FnOnce(&mut Healing) -> T) -> Option<Arc<Job>> {
        self.edit_run(id, |run| edit(run.healing_mut()))
    }

    pub fn edit_recovery<T>(&mut self, id: JobId, edit: impl FnOnce(&mut Recovery) -> T) -> Option<Arc<Job>> {
        self.edit(id, |job| edit(job.recovery_mut()))
    }

    /// Keeps a node, or one of its devices, from the job.
    pub fn bar(&mut self, id: JobId, node: &NodeName, device: Option<u32>, now: Time) {
        self.edit_recovery(id, |recovery| {
            match recovery.barred.iter_mut().find(|barred| barred.node == *node && barred.device == device) {
                Some(barred) => barred.since = now,
                None => recovery.barred.push(Barred { node: node.clone(), device, since: now, is_excluded: false }),
            }
        });
    }

    /// Gives a completing job the end that a fault, found since, leads to.
    pub fn amend(&mut self, id: JobId, end: End) {
        let time = end.time;
        self.edit(id, |job| job.apply(Transition::Amend(end), time));
    }

    /// Has it looked at whether the job can go on, or has waited long enough.
    pub fn review_healing(&mut self, id: JobId) {
        self.to_heal.insert(id);
    }

    pub fn next_to_heal(&mut self) -> Option<JobId> {
        self.to_heal.pop_first()
    }
}
