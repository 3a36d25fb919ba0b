//! Remembers what was worked out for one job, for others that share all the parts which admission looks at.

use std::sync::Arc;

use super::shapes::Lookup;
use crate::description::Spec;

const MOST_REMEMBERED: usize = 16 << 10;

/// Addresses stand for the parts. Each entry keeps its parts alive, so no address comes to mean another.
type Key = ([usize; 3], Option<u32>);

/// It is to be dropped before the site's rules can change.
pub(crate) struct Memo<T>(Lookup<Key, (Arc<Spec>, T)>);

impl<T: Clone> Memo<T> {
    pub fn new() -> Self {
        Self(Lookup::default())
    }

    pub fn get(&mut self, spec: &Arc<Spec>, work_out: impl FnOnce() -> T) -> T {
        let parts =
            [Arc::as_ptr(&spec.owner).addr(), Arc::as_ptr(&spec.ask).addr(), Arc::as_ptr(&spec.details.common).addr()];
        if self.0.len() >= MOST_REMEMBERED {
            self.0.clear();
        }
        self.0.entry((parts, spec.details.asked_time_limit)).or_insert_with(|| (spec.clone(), work_out())).1.clone()
    }
}
