//! Entering all the saved jobs at once. Indexes are sorted first, and jobs that are alike are worked out once.

use std::collections::BTreeMap;
use std::sync::Arc;

use select_tres::{Ask, Defaults, Named, Request};

use super::Core;
use super::alike::Alike;
use super::dependencies::Dependents;
use super::restore::GONE;
use super::wants::applicant;
use crate::SavedJob;
use crate::accounts::{Standing, Tres};
use crate::model::{Job, Spec};

/// The fields of a job that are not stored.
type Derived = (Standing, Arc<Request>, Arc<Tres>);

impl Core {
    pub(super) fn restore_jobs(&mut self, saved: Vec<SavedJob>) -> Result<(), String> {
        // It stands in for a request that the configuration no longer makes sense of.
        let plain = select_tres::resolve(&Ask::default(), &Defaults::default(), &Named::default())
            .map_err(|cause| cause.to_string());
        let (plain, mut alike) = (Arc::new(plain?), Alike::default());
        let mut counts = BTreeMap::<Standing, u32>::new();
        let (mut by_user, mut submissions, mut pending, mut timed) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for saved in saved {
            let first = saved.spec.details.partitions.first().map_or("", String::as_str);
            let derived = match saved.run.as_ref().map(|run| &run.placement.partition).filter(|name| *name != first) {
                Some(other) => self.derive(&saved.spec, other, &plain),
                None => alike.get(&saved.spec, || self.derive(&saved.spec, first, &plain)),
            };
            let job = self.job_from(saved, derived);
            by_user.push((job.uid(), job.id));
            let request = job.spec.request_id;
            submissions.extend((request != 0).then_some(((job.uid(), request), job.submitted_id())));
            pending.extend(job.is_pending().then_some(job.id));
            timed.extend((!job.is_pending() || job.details().deadline.is_some()).then_some(job.id));
            self.join_array(&job);
            self.index_lingering(&job);
            if !job.is_over() {
                let count = counts.entry(job.standing).or_default();
                *count = count.saturating_add(job.task_count());
                self.state.unfinished.insert(job.id);
                self.occupy(&job);
            }
            self.state.jobs.insert(job.id, Arc::new(job));
        }
        counts.into_iter().for_each(|(standing, count)| self.state.ledger.submitted(standing, count));
        by_user.sort_unstable();
        self.state.by_user = by_user.into_iter().collect();
        self.submissions = submissions.into_iter().collect();
        self.dependents = Dependents::among(self.state.jobs.values().map(Arc::as_ref).filter(|job| !job.is_over()));
        self.unassessed.append(&mut pending.into_iter().collect());
        self.untimed.append(&mut timed.into_iter().collect());
        Ok(())
    }

    fn derive(&mut self, spec: &Spec, partition: &str, plain: &Arc<Request>) -> Derived {
        match self.want_in(spec, partition) {
            Ok(wanted) => (wanted.want.standing, wanted.want.request, wanted.tres),
            Err(_) => (self.state.ledger.standing(&applicant(spec, partition)), plain.clone(), Arc::default()),
        }
    }

    fn job_from(&self, saved: SavedJob, (standing, request, requested): Derived) -> Job {
        let SavedJob { id, attempt, state, hold, submitted, begin, eligible, time_limit, ended, exit, .. } = saved;
        let SavedJob { spec, array, dependency, mut run, mut abandoned, failures, cancelled_by, reason, .. } = saved;
        if let Some(run) = run.as_deref_mut().or(abandoned.as_mut().map(|abandoned| &mut abandoned.run)) {
            let placement = Arc::make_mut(&mut run.placement);
            for (share, name) in placement.allocation.nodes.iter_mut().zip(&placement.nodes) {
                share.node = self.state.node_ids.get(name).copied().unwrap_or(GONE);
            }
        }
        let buckets = Default::default();
        Job {
            id,
            attempt,
            failures,
            spec,
            array,
            state,
            hold,
            dependency,
            submitted,
            begin,
            eligible,
            time_limit,
            run,
            abandoned,
            ended,
            exit,
            cancelled_by,
            reason,
            buckets,
            standing,
            request,
            requested,
        }
    }
}
