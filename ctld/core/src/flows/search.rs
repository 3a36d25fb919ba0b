//! Finding the jobs that a request is about, a slice at a time, and the order in which to act on them.

use std::collections::BTreeSet;
use std::sync::Arc;

use conf::TaskSet;
use proto::{JobId, Refusal};

use crate::jobs::JobTable;
use crate::model::{Job, Tasks};

/// So few jobs are dealt with in one slice, and keep the order in which they were named.
const FEW: usize = 64;

pub(super) struct Search {
    source: Source,
    /// Whether the request keeps its jobs from running.
    stops_them: bool,
    found: Vec<Turn>,
    /// The arrays of which tasks may be set apart, or start, before the request has reached their folded record.
    arrays: BTreeSet<JobId>,
    /// The next id to be given out, when such tasks were last looked for.
    next_id: JobId,
}

pub(super) enum Source {
    Named(std::vec::IntoIter<JobId>),
    /// One user's jobs, or else all that are unfinished, above an id.
    Queue {
        uid: Option<u32>,
        after: JobId,
    },
}

/// Jobs start between two slices. So those that could start go first, and of those the ones that may depend on others:
/// cancelling one job must not start another that is about to be cancelled.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Turn {
    /// For a job with a dependency, how far its submission's id is from the highest. Others have the most.
    place_in_chain: u32,
    is_single: bool,
    has_started: bool,
    /// How far its id is from the highest.
    seniority: u32,
    id: JobId,
}

impl Source {
    fn take<'a>(&mut self, jobs: &'a JobTable, most: usize) -> (Vec<&'a Arc<Job>>, bool) {
        match self {
            Self::Named(ids) => {
                let taken = ids.by_ref().take(most).filter_map(|id| jobs.get(id)).collect();
                (taken, ids.len() == 0)
            }
            Self::Queue { uid, after } => {
                let taken: Vec<_> = match *uid {
                    Some(uid) => jobs.of_user(uid, *after).take(most).collect(),
                    None => {
                        let ids = jobs.unfinished_ids().range(*after..).filter(|&&id| id > *after);
                        ids.filter_map(|&id| jobs.get(id)).take(most).collect()
                    }
                };
                let is_done = taken.len() < most;
                match taken.last() {
                    Some(last) if !is_done => *after = last.id,
                    _ => *self = Self::Named(Vec::new().into_iter()),
                }
                (taken, is_done)
            }
        }
    }
}

impl Search {
    pub fn new(jobs: &JobTable, source: Source, stops_them: bool) -> Self {
        Self { source, stops_them, found: Vec::new(), arrays: BTreeSet::new(), next_id: jobs.next_id() }
    }

    /// Looks at up to `most` jobs, and gives how many that was. After the last it also gives those that are wanted.
    /// A call after that gives the tasks that have since left their folded records.
    pub fn go_on(
        &mut self,
        jobs: &JobTable,
        tasks: Option<&TaskSet>,
        most: usize,
        is_wanted: impl Fn(&Job) -> Result<bool, Refusal>,
    ) -> Result<(usize, Option<Vec<JobId>>), Refusal> {
        let (taken, is_done) = self.source.take(jobs, most);
        for job in &taken {
            self.look_at(job, &is_wanted)?;
        }
        if !is_done {
            return Ok((taken.len(), None));
        }
        let found_before = self.found.len();
        for job in jobs.made_since(std::mem::replace(&mut self.next_id, jobs.next_id())) {
            let Some(part) = job.array.as_ref().filter(|part| self.arrays.contains(&part.id)) else { continue };
            if tasks.is_none_or(|tasks| part.tasks.has_any_of(tasks)) {
                self.look_at(job, &is_wanted)?;
            }
        }
        let mut found = std::mem::take(&mut self.found);
        if found.len() > FEW.min(found_before) {
            found.sort_unstable();
            found.dedup();
        }
        Ok((taken.len(), Some(found.into_iter().map(|turn| turn.id).collect())))
    }

    fn look_at(&mut self, job: &Job, is_wanted: impl Fn(&Job) -> Result<bool, Refusal>) -> Result<(), Refusal> {
        let is_folded = job.array.as_ref().is_some_and(|part| matches!(part.tasks, Tasks::Folded(_)));
        // All the tasks may have left a named record since it was named.
        if is_folded || job.array.as_ref().is_some_and(|part| part.id == job.id) {
            self.arrays.insert(job.submitted_id());
        }
        if is_wanted(job)? {
            let may_be_set_free = self.stops_them && job.is_pending() && job.dependency.is_some();
            let submission = job.submitted_id().min(job.first_component());
            self.found.push(Turn {
                place_in_chain: JobId::MAX - if may_be_set_free { submission } else { 0 },
                is_single: !is_folded,
                has_started: self.stops_them && !job.is_pending(),
                seniority: if self.stops_them { JobId::MAX - job.first_component() } else { 0 },
                id: job.id,
            });
        }
        Ok(())
    }
}
