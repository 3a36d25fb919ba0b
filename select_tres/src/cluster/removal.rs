//! What a reconfiguration takes out of a cluster.

use super::Cluster;
use crate::{NodeId, Status};

impl Cluster {
    /// Whatever is still held on the node goes with it. The other nodes keep their ids.
    pub fn remove_node(&mut self, id: NodeId) {
        self.set_status(id, Status::Unavailable);
        self.set_unreliable(id, false);
        self.leave_class(id);
        self.nodes.remove(&id);
    }

    pub fn forget_named_topologies(&mut self) {
        self.named_topologies.clear();
    }
}
