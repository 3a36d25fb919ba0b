//! One holder's part of a node.

use crate::{Holder, NodeShare, Terms, Time};

/// Holders from this one on are [earmarks](crate::Cluster::earmark).
pub(crate) const FIRST_EARMARK: Holder = 1 << 63;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Holding {
    pub holder: Holder,
    pub uid: u32,
    pub share: NodeShare,
    pub terms: Terms,
    pub until: Time,
    /// It keeps its memory and devices, but not its CPUs.
    pub suspended: bool,
}

impl Holding {
    pub(crate) fn new(holder: Holder, uid: u32, share: NodeShare, terms: Terms, until: Time) -> Self {
        Self { holder, uid, share, terms, until, suspended: false }
    }

    pub(super) fn is_earmark(&self) -> bool {
        self.holder >= FIRST_EARMARK
    }
}
