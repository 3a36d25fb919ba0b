//! Nodes that were out of service under Slurm.

use select_tres::NodeId;

use super::Nodes;
use crate::model::NodeReason;

impl Nodes {
    /// For a reason that was given earlier, and by someone else, than the update that has just set it.
    pub fn restore_reason(&mut self, id: NodeId, reason: NodeReason) {
        self.edit(id, |node| node.reason = Some(reason));
    }
}
