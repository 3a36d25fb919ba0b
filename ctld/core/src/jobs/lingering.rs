//! Attempts that were taken off a node without its word. Such a job does not start again while they may still run.

use proto::JobId;

use super::Jobs;
use crate::model::NodeName;

impl Jobs {
    pub fn linger(&mut self, id: JobId, node: &NodeName) {
        self.edit_run(id, |run| run.lingers_on.push(node.clone()));
        self.lingering.insert((node.clone(), id));
    }

    /// The node is known to run nothing of the job.
    pub fn stop_lingering(&mut self, id: JobId, node: &NodeName) {
        if !self.lingering.remove(&(node.clone(), id)) {
            return;
        }
        self.edit(id, |job| {
            if let Some(run) = job.last_run_mut() {
                run.lingers_on.retain(|other| other != node);
            }
        });
        self.to_assess.insert(id);
    }

    pub fn lingering_on(&self, node: &NodeName) -> Vec<JobId> {
        self.lingering.range((node.clone(), 0)..=(node.clone(), JobId::MAX)).map(|&(_, id)| id).collect()
    }

    pub fn all_lingering(&self) -> Vec<(NodeName, JobId)> {
        self.lingering.iter().cloned().collect()
    }
}
