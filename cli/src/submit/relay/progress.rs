//! What `srun --verbose` says as tasks end, in Slurm's words.

use std::collections::BTreeMap;

use proto::{Exit, StepKey, StepNode};

use super::exits::tasks;

/// The ranks that have ended, by node and by the status that wait(2) would give.
#[derive(Default)]
pub struct Progress(BTreeMap<String, BTreeMap<u32, Vec<u32>>>);

impl Progress {
    /// Gives a node's lines with the end of its last task.
    pub fn task_ended(&mut self, step: StepKey, node: &StepNode, rank: u32, exit: Exit) -> Vec<String> {
        let by_status = self.0.entry(node.name.clone()).or_default();
        by_status.entry(u32::from(exit.code) << 8 | u32::from(exit.signal)).or_default().push(rank);
        if by_status.values().map(Vec::len).sum::<usize>() < node.ranks.len() {
            return Vec::new();
        }
        let mut lines = Vec::new();
        for (status, ranks) in std::mem::take(by_status) {
            let count = ranks.len();
            let noun = if count == 1 { "task" } else { "tasks" };
            lines.push(format!(
                "Received task exit notification for {count} {noun} of StepId={step} (status={status:#06x})."
            ));
            if status == 0 {
                lines.push(format!("{}: {}: Completed", node.name, tasks(ranks)));
            }
        }
        lines
    }
}
