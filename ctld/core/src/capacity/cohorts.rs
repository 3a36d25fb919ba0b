//! The jobs that hold resources, in the order in which preemption looks at them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use proto::{JobId, Time};

use crate::accounts::Standing;
use crate::model::Job;

/// Jobs that are preempted on the same terms, and have the same number of nodes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Cohort {
    pub standing: Standing,
    pub nodes: usize,
    pub partition: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Cohorts {
    /// Each job after its start.
    members: BTreeMap<Arc<Cohort>, BTreeSet<(Time, JobId)>>,
    places: BTreeMap<JobId, (Arc<Cohort>, Time)>,
}

impl Cohorts {
    pub fn iter(&self) -> impl Iterator<Item = (&Cohort, &BTreeSet<(Time, JobId)>)> {
        self.members.iter().map(|(cohort, jobs)| (&**cohort, jobs))
    }

    pub fn job_count(&self) -> usize {
        self.places.len()
    }

    pub(super) fn enter(&mut self, job: &Job) {
        self.leave(job.id);
        let Some(run) = job.run() else { return };
        let placement = &run.placement;
        let cohort =
            Cohort { standing: job.standing, nodes: placement.nodes.len(), partition: placement.partition.clone() };
        let cohort =
            self.members.get_key_value(&cohort).map_or_else(|| Arc::new(cohort.clone()), |(own, _)| own.clone());
        self.members.entry(cohort.clone()).or_default().insert((run.start, job.id));
        self.places.insert(job.id, (cohort, run.start));
    }

    /// For a job whose standing, size or start may have changed.
    pub(super) fn follow(&mut self, job: &Job) {
        let (Some((cohort, start)), Some(run)) = (self.places.get(&job.id), job.run()) else { return };
        if (cohort.standing, cohort.nodes, *start) != (job.standing, run.placement.nodes.len(), run.start) {
            self.enter(job);
        }
    }

    pub(super) fn leave(&mut self, id: JobId) {
        let Some((cohort, start)) = self.places.remove(&id) else { return };
        let Some(jobs) = self.members.get_mut(&cohort) else { return };
        jobs.remove(&(start, id));
        if jobs.is_empty() {
            self.members.remove(&cohort);
        }
    }
}
