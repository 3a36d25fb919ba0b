//! The jobs of each user and name, for `singleton`.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use proto::JobId;

use crate::model::Job;

/// A hash of the user and the name, the id that sbatch printed, and the record's own.
type Entry = (u64, JobId, JobId);

#[derive(Default)]
pub(super) struct Namesakes {
    unfinished: BTreeSet<Entry>,
    /// Those of them that do not wait.
    started: BTreeSet<Entry>,
}

fn entry(job: &Job) -> Entry {
    let mut hasher = DefaultHasher::new();
    (job.uid(), &job.details().name).hash(&mut hasher);
    (hasher.finish(), job.submitted_id(), job.id)
}

impl<'a> FromIterator<&'a Job> for Namesakes {
    fn from_iter<I: IntoIterator<Item = &'a Job>>(jobs: I) -> Self {
        let mut unfinished = Vec::new();
        let mut started = Vec::new();
        for job in jobs {
            let entry = entry(job);
            unfinished.push(entry);
            if !job.is_pending() {
                started.push(entry);
            }
        }
        Self { unfinished: unfinished.into_iter().collect(), started: started.into_iter().collect() }
    }
}

impl Namesakes {
    /// Enters a job, or notes that it has started or waits again.
    pub fn set(&mut self, job: &Job) {
        let entry = entry(job);
        self.unfinished.insert(entry);
        if job.is_pending() {
            self.started.remove(&entry);
        } else {
            self.started.insert(entry);
        }
    }

    pub fn remove(&mut self, job: &Job) {
        let entry = entry(job);
        self.unfinished.remove(&entry);
        self.started.remove(&entry);
    }

    /// The jobs that may have this one's user and name, and that were submitted before it or have started.
    pub fn ahead_of(&self, job: &Job) -> impl Iterator<Item = JobId> + '_ {
        let (key, submission, _) = entry(job);
        let earlier = self.unfinished.range((key, 0, 0)..(key, submission, 0));
        earlier.chain(self.started_after(key, submission)).map(|&(_, _, id)| id)
    }

    /// The submission of this job's user and name that has nothing ahead of it.
    pub fn first_in_line(&self, job: &Job) -> Option<JobId> {
        let (key, ..) = entry(job);
        let &(_, first, _) = self.unfinished.range((key, 0, 0)..=(key, JobId::MAX, JobId::MAX)).next()?;
        self.started_after(key, first).next().is_none().then_some(first)
    }

    fn started_after(&self, key: u64, submission: JobId) -> impl Iterator<Item = &Entry> {
        self.started.range((key, submission, JobId::MAX)..=(key, JobId::MAX, JobId::MAX))
    }
}
