//! Remembers what was worked out for one job, for others that share all the parts which admission looks at.

use std::sync::Arc;

use super::shapes::Lookup;
use crate::description::Spec;

const MOST_REMEMBERED: usize = 16 << 10;

/// Addresses stand for the parts. Each entry keeps its parts alive, so no address comes to mean another.
type Key = (usize, usize, Option<Asked>);
/// The resources, and the time limit.
type Asked = (usize, Option<u32>);

/// It is to be dropped before the site's rules can change.
pub(crate) struct Memo<T>(Lookup<Key, (Arc<Spec>, T)>);

impl<T: Clone> Memo<T> {
    pub fn new() -> Self {
        Self(Lookup::default())
    }

    pub fn get(&mut self, spec: &Arc<Spec>, work_out: impl FnOnce() -> T) -> T {
        self.get_for(spec, Some((Arc::as_ptr(&spec.ask).addr(), spec.details.asked_time_limit)), work_out)
    }

    /// For what depends neither on a job's resources nor on its time limit.
    pub fn get_for_any_ask(&mut self, spec: &Arc<Spec>, work_out: impl FnOnce() -> T) -> T {
        self.get_for(spec, None, work_out)
    }

    fn get_for(&mut self, spec: &Arc<Spec>, asked: Option<Asked>, work_out: impl FnOnce() -> T) -> T {
        let key = (Arc::as_ptr(&spec.owner).addr(), Arc::as_ptr(&spec.details.common).addr(), asked);
        if let Some((known, outcome)) = self.0.get(&key)
            && known.kind == spec.kind
            && known.submit_host == spec.submit_host
        {
            return outcome.clone();
        }
        if self.0.len() >= MOST_REMEMBERED {
            self.0.clear();
        }
        let outcome = work_out();
        self.0.insert(key, (spec.clone(), outcome.clone()));
        outcome
    }
}
