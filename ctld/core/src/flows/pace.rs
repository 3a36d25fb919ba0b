//! How much of the administrators' work goes into one commit.
//!
//! The costs count the writer's time with the core's. A whole slice takes either a few milliseconds.

/// A node that is added, changed or removed, and so is stored.
pub(super) const CHANGE: i64 = 16;
/// A node or a job that has something worked out again.
pub(super) const CHECK: i64 = 4;
/// One that turns out to need nothing.
pub(super) const GLANCE: i64 = 1;
const SLICE: i64 = 128 * CHANGE;

pub(super) struct Budget(i64);

impl Default for Budget {
    fn default() -> Self {
        Self(SLICE)
    }
}

impl Budget {
    pub fn spend(&mut self, cost: i64) {
        self.0 -= cost;
    }

    pub fn is_spent(&self) -> bool {
        self.0 <= 0
    }

    /// A request begins only with this much left, so that a small one is committed whole.
    pub fn is_ample(&self) -> bool {
        self.0 > SLICE / 2
    }

    /// The next of the items, unless the budget is spent.
    pub fn next<I: Iterator>(&self, items: &mut I) -> Option<I::Item> {
        if self.is_spent() { None } else { items.next() }
    }
}
