//! The nodes that are kept for a job that heals.

use select_tres::NodeSet;

/// Nodes that a job does not hold, and that others may not have as they like.
#[derive(Clone, Default)]
pub(crate) struct Kept {
    /// Open to the jobs that it could preempt.
    pub spares: NodeSet,
    /// Where it looks for replacements. These are open to no other job.
    pub wanted: NodeSet,
}
