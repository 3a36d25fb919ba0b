//! The nodes whose reboots and repairs need attention. All of it follows from what is stored of the nodes.

use std::collections::BTreeSet;

use select_tres::NodeId;

#[derive(Default)]
pub(super) struct Agenda {
    /// To be looked at before the next input.
    pub due: BTreeSet<NodeId>,
    pub under_repair: BTreeSet<NodeId>,
    /// With a repair that could begin if fewer were under way.
    pub queued: BTreeSet<NodeId>,
}
