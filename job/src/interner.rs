//! Keeping one copy of a value that many jobs have.

use std::collections::HashSet;
use std::hash::Hash;
use std::sync::Arc;

use foldhash::fast::RandomState;

const FEWEST_KEPT: usize = 256;
/// Past this many values in use it starts again, which costs only some sharing.
const MOST_KEPT: usize = 32 << 10;

pub struct Interner<T> {
    values: HashSet<Arc<T>, RandomState>,
    /// At this many, those that no job has any more are dropped.
    prune_at: usize,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self { values: HashSet::default(), prune_at: FEWEST_KEPT }
    }
}

impl<T: Eq + Hash> Interner<T> {
    /// Replaces the value by an equal one that it has seen, or else remembers it.
    pub fn share(&mut self, value: &mut Arc<T>) {
        if let Some(shared) = self.values.get(value) {
            *value = shared.clone();
            return;
        }
        if self.values.len() >= self.prune_at {
            self.values.retain(|value| Arc::strong_count(value) > 1);
            if self.values.len() > MOST_KEPT {
                self.values.clear();
            }
            self.prune_at = FEWEST_KEPT.max(2 * self.values.len());
        }
        self.values.insert(value.clone());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_in_use_stay_shared_while_the_others_are_dropped() {
        let mut interner = Interner::default();
        let mut kept = Arc::new(0);
        interner.share(&mut kept);
        for passing in 1..100_000 {
            interner.share(&mut Arc::new(passing));
        }
        let mut again = Arc::new(0);
        interner.share(&mut again);
        assert!(Arc::ptr_eq(&kept, &again));
        assert!(interner.values.len() <= FEWEST_KEPT);
    }
}
