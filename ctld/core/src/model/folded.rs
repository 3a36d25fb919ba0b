//! The tasks that a folded record still stands for.

use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use conf::TaskSet;

/// With more runs than this in `gone`, they are taken out of the base.
const MOST_GONE_RUNS: usize = 256;

/// A set that seldom changes, less a short list of what has left it. So a task leaves without the rest being copied or
/// stored again, however scattered the indexes are.
#[derive(Clone, Debug)]
pub struct FoldedTasks {
    base: Arc<TaskSet>,
    digest: u64,
    /// It may cover indexes that the base lacks. So tasks that leave in order make one run, whatever their stride.
    gone: TaskSet,
    len: u32,
}

impl From<TaskSet> for FoldedTasks {
    fn from(base: TaskSet) -> Self {
        let mut hasher = DefaultHasher::new();
        base.runs().hash(&mut hasher);
        Self { digest: hasher.finish(), len: base.len(), base: Arc::new(base), gone: TaskSet::default() }
    }
}

/// The first run that ends at or after `index`.
fn run_from(set: &TaskSet, index: u32) -> Option<(u32, u32)> {
    let runs = set.runs();
    runs.get(runs.partition_point(|run| run.1 < index)).copied()
}

impl FoldedTasks {
    pub fn len(&self) -> u32 {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn contains(&self, index: u32) -> bool {
        self.base.contains(index) && !self.gone.contains(index)
    }

    pub fn first(&self) -> Option<u32> {
        self.first_from(0)
    }

    pub fn first_from(&self, mut index: u32) -> Option<u32> {
        loop {
            index = index.max(run_from(&self.base, index)?.0);
            match run_from(&self.gone, index) {
                Some((first, last)) if first <= index => index = last.checked_add(1)?,
                _ => return Some(index),
            }
        }
    }

    pub fn has_any_of(&self, wanted: &TaskSet) -> bool {
        wanted.runs().iter().any(|&(first, last)| self.first_from(first).is_some_and(|index| index <= last))
    }

    pub fn to_set(&self) -> TaskSet {
        self.base.without(&self.gone)
    }

    /// Takes out those of `wanted` that it has, and gives them.
    pub(crate) fn take(&mut self, wanted: &TaskSet) -> TaskSet {
        let taken = wanted.intersection(&self.base).without(&self.gone);
        self.len -= taken.len();
        self.gone = TaskSet::from_runs([self.gone.runs(), taken.runs()].concat());
        if let Some(first @ 1..) = self.first() {
            self.gone = TaskSet::from_runs([&[(0, first - 1)], self.gone.runs()].concat());
        }
        if self.gone.runs().len() > MOST_GONE_RUNS {
            *self = self.to_set().into();
        }
        taken
    }

    /// For the store: the set that seldom changes, and a hash of it.
    pub fn base(&self) -> (&TaskSet, u64) {
        (&self.base, self.digest)
    }

    /// For the store: what is to be taken from the base.
    pub fn gone(&self) -> &TaskSet {
        &self.gone
    }
}

impl PartialEq for FoldedTasks {
    fn eq(&self, other: &Self) -> bool {
        self.to_set() == other.to_set()
    }
}

impl fmt::Display for FoldedTasks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_set().fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_a_plain_set_while_scattered_tasks_leave() {
        let mut plain = TaskSet::parse("0-999,1500-3000:3", 4000).unwrap();
        let mut folded = FoldedTasks::from(plain.clone());
        for round in 0..3001 {
            let first = round * 1237 % 3001;
            let wanted = TaskSet::from_runs(vec![(first, first + round % 2)]);
            let expected = wanted.intersection(&plain);
            assert_eq!(folded.has_any_of(&wanted), !expected.is_empty());
            assert_eq!(folded.take(&wanted), expected);
            plain = plain.without(&wanted);
            assert_eq!((folded.to_set(), folded.len(), folded.first()), (plain.clone(), plain.len(), plain.first()));
        }
        assert!(folded.is_empty());
    }

    #[test]
    fn tasks_that_leave_in_order_leave_the_base_alone() {
        let mut folded = FoldedTasks::from(TaskSet::parse("1-3000:2", 4000).unwrap());
        for index in (1..2000).step_by(2) {
            folded.take(&TaskSet::single(index));
        }
        assert_eq!((folded.base().0.len(), folded.gone().runs()), (1500, &[(0, 2000)][..]));
    }
}
