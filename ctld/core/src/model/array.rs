//! Job arrays. Tasks stay folded in one job record until something sets one apart.

use conf::TaskSet;
use imbl::{OrdMap, OrdSet};
use proto::{Exit, JobId};

use super::folded::FoldedTasks;

/// What an array's tasks have in common. It lasts as long as any of their records.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Array {
    pub id: JobId,
    pub first: u32,
    pub last: u32,
    pub stride: u32,
    pub count: u32,
    /// The most tasks that may run at once.
    pub throttle: Option<u32>,
    pub worst_exit: Exit,
    /// Whether any task ended other than by completing.
    pub any_failed: bool,
    /// The records that stand for one task each, by index.
    pub single: OrdMap<u32, JobId>,
    /// The records that stand for several.
    pub folded: OrdSet<JobId>,
    /// The records that wait to start.
    pub pending: OrdSet<JobId>,
    /// How many tasks hold resources.
    pub active: u32,
}

impl Array {
    /// What is stored of it. The rest is worked out again from its jobs.
    pub(crate) fn without_tasks(self) -> Self {
        Self { single: OrdMap::new(), folded: OrdSet::new(), pending: OrdSet::new(), active: 0, ..self }
    }

    pub fn records(&self) -> impl Iterator<Item = JobId> + '_ {
        self.folded.iter().chain(self.single.values()).copied()
    }

    pub fn is_over(&self) -> bool {
        self.active == 0 && self.pending.is_empty()
    }

    pub fn is_throttled(&self) -> bool {
        self.room() == Some(0)
    }

    /// How many more tasks its throttle lets start.
    pub fn room(&self) -> Option<u32> {
        Some(self.throttle?.saturating_sub(self.active))
    }
}

/// The tasks that a job record stands for.
#[derive(Clone, Debug, PartialEq)]
pub struct ArrayPart {
    pub id: JobId,
    pub tasks: Tasks,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Tasks {
    One(u32),
    /// Not yet started, or cancelled together. It may be down to a single index.
    Folded(Box<FoldedTasks>),
}

impl Tasks {
    pub fn folded(set: TaskSet) -> Self {
        Self::Folded(Box::new(set.into()))
    }

    pub fn has_any_of(&self, wanted: &TaskSet) -> bool {
        match self {
            Self::One(index) => wanted.contains(*index),
            Self::Folded(set) => set.has_any_of(wanted),
        }
    }

    pub fn to_set(&self) -> TaskSet {
        match self {
            Self::One(index) => TaskSet::single(*index),
            Self::Folded(set) => set.to_set(),
        }
    }
}
