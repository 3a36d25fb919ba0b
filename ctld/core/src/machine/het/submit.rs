//! Accepting all of a heterogeneous job's components, or none.

use std::sync::Arc;

use proto::{Caller, Component, HetPart, JobKind, Refusal};

use crate::machine::Core;
use crate::machine::submit::Draft;
use crate::machine::wants::{Alternative, Prospect};
use crate::model::Job;

pub(super) fn alternatives(prospects: &[Prospect]) -> Vec<Alternative> {
    prospects.iter().filter_map(Prospect::usable).map(|wanted| (wanted.want.clone(), wanted.tres.clone())).collect()
}

/// Adds the later components to what the first wants. False if one of them can use no partition.
pub(super) fn attach(first: &mut [Prospect], components: &[Vec<Alternative>]) -> bool {
    for wanted in first.iter_mut().filter_map(|prospect| prospect.wanted.as_mut()) {
        wanted.want.components = components.to_vec();
    }
    components.iter().all(|choices| !choices.is_empty())
}

impl Core {
    /// The first component, which speaks for all, and the others.
    pub(in crate::machine) fn draft_together(
        &mut self,
        caller: &Caller,
        kind: JobKind,
        request_id: u64,
        first: Component,
        later: Vec<Component>,
    ) -> Result<(Draft, Vec<Job>), Refusal> {
        if later.iter().chain([&first]).any(|component| component.options.array.is_some()) {
            return Err(Refusal::new("Invalid job array specification").note("a heterogeneous job cannot be an array"));
        }
        // Each counts against the limits on submitted jobs when the next is checked.
        let ledger = self.state.ledger.clone();
        let draft = |(component, offset)| {
            let draft = self.draft(caller, kind, request_id, component);
            let draft =
                draft.map_err(|refusal| refusal.note(format!("this concerns component {offset} of the job")))?;
            self.state.ledger.submitted(draft.job.standing, 1);
            Ok(draft)
        };
        let drafts: Result<Vec<Draft>, Refusal> = std::iter::once(first).chain(later).zip(0u32..).map(draft).collect();
        self.state.ledger = ledger;

        let mut later = drafts?;
        let mut first = later.remove(0);
        let components: Vec<_> = later.iter().map(|draft| alternatives(&draft.prospects)).collect();
        first.warnings.extend(later.iter_mut().flat_map(|draft| std::mem::take(&mut draft.warnings)));
        if attach(&mut first.prospects, &components) {
            let mut wants = first.prospects.iter().filter_map(Prospect::usable).map(|wanted| &wanted.want).peekable();
            if wants.peek().is_some() && !wants.any(|want| self.could_fit_together(want, true)) {
                return Err(Refusal::new("Requested node configuration is not available")
                    .note("each component fits by itself, but the nodes cannot hold them all at once"));
            }
        }
        Ok((first, later.into_iter().map(|draft| draft.job).collect()))
    }

    /// `first` has its id, and the ids after it are taken for the others.
    pub(in crate::machine) fn enter_together(&mut self, first: Job, later: Vec<Job>) {
        let (id, size) = (first.id, 1 + later.len() as u32);
        for (mut job, offset) in std::iter::once(first).chain(later).zip(0..) {
            job.id = id + offset;
            Arc::make_mut(&mut job.spec).het = Some(HetPart { job: id, offset, size });
            self.enter(job);
        }
    }
}
