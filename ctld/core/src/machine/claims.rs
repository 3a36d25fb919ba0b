//! What is kept for jobs that have no planned start, because jobs without a time limit are in their way.
//!
//! A job is first given just enough nodes, so that the others stay in use. One of those may hold a job that never ends,
//! so it is given more for as long as it is being overtaken.

use select_tres::{Claimant, NodeSet};

use super::Core;
use super::queue::Bucket;
use super::wants::Want;
use crate::model::BucketId;

/// The nodes that are kept for a bucket's head.
#[derive(Clone, Debug)]
pub(super) struct Kept {
    /// For each component.
    nodes: Vec<NodeSet>,
    /// How many jobs have passed it on other nodes since it was last given one.
    overtaken: u32,
}

impl Core {
    /// The nodes that were kept for it while they still do, or else new ones.
    pub(super) fn nodes_to_keep(&self, bucket: &Bucket) -> Option<Kept> {
        let (want, job) = (&bucket.want, bucket.jobs.first()?.job);
        let will_do = |(choices, nodes): (Vec<&Want>, &NodeSet)| {
            choices.iter().any(|choice| {
                let nodes = nodes.intersection(&self.open_nodes(choice));
                self.state.cluster.could_fit_available(&choice.request, &nodes).is_ok()
            })
        };
        if let Some(kept) = &bucket.kept
            && want.choices().zip(&kept.nodes).all(will_do)
        {
            return Some(kept.clone());
        }
        let nodes = if want.components.is_empty() {
            let open = self.open_nodes(want);
            vec![self.state.cluster.nodes_to_keep(&want.request, &self.scope(want, &open, job))?]
        } else {
            self.nodes_to_keep_together(want, job)?
        };
        Some(Kept { nodes, overtaken: 0 })
    }

    pub(super) fn claimants(&self, want: &Want, kept: &Kept) -> Vec<Claimant> {
        let mut claimants = Vec::new();
        for (choices, kept) in want.choices().zip(&kept.nodes) {
            let mut left = kept.clone();
            for choice in choices {
                let nodes = left.intersection(&choice.request.narrow(&self.open_nodes(choice)));
                left.subtract(&nodes);
                claimants.push(Claimant { request: choice.request.clone(), uid: choice.standing.uid, nodes });
            }
        }
        claimants
    }

    /// Notes that a long job has passed the bucket on these nodes; true if they are now kept for it
    /// too. That is after as many such jobs as there are nodes that it could use and does not keep.
    pub(super) fn note_overtaken(&mut self, id: BucketId, nodes: &NodeSet) -> bool {
        let Some(Bucket { want, kept: Some(kept), .. }) = self.queue.bucket(id) else { return false };
        let mut others = NodeSet::new();
        for (choices, kept) in want.choices().zip(&kept.nodes) {
            for choice in choices {
                others.union_with(&choice.request.narrow(&self.candidates(choice)).difference(kept));
            }
        }
        if !others.intersects(nodes) {
            return false;
        }
        let mut kept = kept.clone();
        kept.overtaken += 1;
        let grows = kept.overtaken >= others.len();
        if grows {
            kept.overtaken = 0;
            kept.nodes.iter_mut().for_each(|kept| kept.union_with(nodes));
        }
        self.queue.keep(id, Some(kept));
        grows
    }
}

impl Want {
    /// For itself and then for each later component, what is wanted of each partition that is open to it.
    pub(super) fn choices(&self) -> impl Iterator<Item = Vec<&Self>> {
        let later = self.components.iter().map(|choices| choices.iter().map(|(want, _)| want).collect());
        std::iter::once(vec![self]).chain(later)
    }
}
