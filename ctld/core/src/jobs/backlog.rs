//! Work that one event can bring to any number of jobs. Only so much of it is done for each output, so that neither the
//! core's turn nor the commit grows with their number.

use std::collections::{BTreeSet, VecDeque};

use proto::JobId;

use super::Jobs;

/// In jobs that are assessed or forgotten.
const PER_OUTPUT: usize = 256;

#[derive(Default)]
pub(super) struct Backlog {
    /// The jobs that each event has woken. The events take turns, so a few jobs do not wait for another's many.
    woken: VecDeque<std::vec::IntoIter<JobId>>,
    /// Jobs that ended more than MinJobAge ago.
    expired: BTreeSet<JobId>,
    spent: usize,
}

impl Backlog {
    pub fn wake(&mut self, ids: impl IntoIterator<Item = JobId>) {
        let ids = Vec::from_iter(ids);
        if !ids.is_empty() {
            self.woken.push_back(ids.into_iter());
        }
    }

    pub fn next_woken(&mut self) -> Option<JobId> {
        if self.spent >= PER_OUTPUT {
            return None;
        }
        let mut ids = self.woken.pop_front()?;
        let id = ids.next();
        if ids.len() > 0 {
            self.woken.push_back(ids);
        }
        self.spent += 1;
        id
    }

    /// For a woken job that took as long as so many more.
    pub fn spend(&mut self, jobs: usize) {
        self.spent += jobs;
    }

    pub fn is_expired(&self, id: JobId) -> bool {
        self.expired.contains(&id)
    }

    /// The output has been taken.
    pub fn renew(&mut self) {
        self.spent = 0;
    }
}

impl Jobs {
    /// Whether some job's reason, or its place in the queue, may be out of date until a later slice.
    pub fn has_woken(&self) -> bool {
        !self.backlog.woken.is_empty()
    }

    /// Whether there is a backlog to work on before the next output is taken.
    pub fn has_work(&self) -> bool {
        self.backlog.spent < PER_OUTPUT && (self.has_woken() || !self.backlog.expired.is_empty())
    }

    pub fn expire(&mut self, id: JobId) {
        self.backlog.expired.insert(id);
    }

    /// Nothing while jobs are woken: they may have yet to see how these ended.
    pub fn next_expired(&mut self) -> Option<JobId> {
        if self.has_woken() || !self.has_work() {
            return None;
        }
        self.backlog.spend(1);
        self.backlog.expired.pop_first()
    }
}
