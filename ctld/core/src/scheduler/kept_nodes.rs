//! The nodes that are kept for a gang which has no planned start, because jobs without a time limit are in its way.
//!
//! It is first given just enough nodes, so that the others stay in use. One of those may hold a job that never ends, so
//! it is given more for as long as it is being overtaken.

use proto::JobId;
use select_tres::{Claimant, NodeSet};

use super::placing::{self, Choices};
use super::queue::{Bucket, KeptNodes};
use crate::model::{Gang, Part};
use crate::site::Site;

impl KeptNodes {
    /// The nodes that were kept for the bucket while they still do, or else new ones.
    pub fn for_bucket(site: &Site, bucket: &Bucket) -> Option<Self> {
        let will_do = |(part, nodes): (&Part, &NodeSet)| {
            part.iter().any(|demand| {
                let open = nodes.intersection(&site.open_nodes(demand));
                site.cluster().could_fit_available(&demand.request, &open).is_ok()
            })
        };
        match bucket.kept.as_deref() {
            Some(kept) if bucket.gang.parts().iter().zip(&kept.nodes).all(will_do) => Some(kept.clone()),
            _ => Some(Self { nodes: choose(site, &bucket.gang, bucket.jobs.first()?.job)?, overtaken: 0 }),
        }
    }

    /// What a plan must leave room for.
    pub fn claimants(&self, site: &Site, gang: &Gang) -> Vec<Claimant> {
        let mut claimants = Vec::new();
        for (part, kept) in gang.parts().iter().zip(&self.nodes) {
            let mut left = kept.clone();
            for demand in part {
                let nodes = left.intersection(&demand.request.narrow(&site.open_nodes(demand)));
                left.subtract(&nodes);
                claimants.push(Claimant { request: demand.request.clone(), uid: demand.standing.uid, nodes });
            }
        }
        claimants
    }

    /// Notes that a long job has passed the gang on these nodes; true if they are now kept for it too. That is after as
    /// many such jobs as there are nodes that the gang could use and does not keep.
    pub fn note_overtaken(&mut self, site: &Site, gang: &Gang, nodes: &NodeSet) -> bool {
        let mut others = NodeSet::new();
        for (part, kept) in gang.parts().iter().zip(&self.nodes) {
            for demand in part {
                others.union_with(&demand.request.narrow(&site.candidates(demand)).difference(kept));
            }
        }
        if !others.intersects(nodes) {
            return false;
        }
        self.overtaken += 1;
        if self.overtaken < others.len() {
            return false;
        }
        self.overtaken = 0;
        for kept in &mut self.nodes {
            kept.union_with(nodes);
        }
        true
    }
}

/// Nodes of its own for each part. Where there are too few for that, each keeps all that are open to it.
fn choose(site: &Site, gang: &Gang, first: JobId) -> Option<Vec<NodeSet>> {
    let parts = placing::choices(site, gang, first);
    // The nodes that are open to the part, and enough of them.
    let find = |part: &Choices, taken: &NodeSet| {
        part.demands.iter().find_map(|demand| {
            let open = site.open_nodes(demand).difference(taken);
            let enough = site.cluster().nodes_to_keep(&demand.request, &site.scope(demand, &open, part.job))?;
            Some((open, enough))
        })
    };
    let apart = placing::in_some_order(&parts, |order| {
        let mut taken = NodeSet::new();
        let mut kept = vec![NodeSet::new(); order.len()];
        for (index, part) in order.iter().enumerate() {
            let (_, enough) = find(part, &taken).ok_or(index)?;
            taken.union_with(&enough);
            kept[part.job.wrapping_sub(first) as usize] = enough;
        }
        Ok(kept)
    });
    apart.or_else(|| parts.iter().map(|part| find(part, &NodeSet::new()).map(|(open, _)| open)).collect())
}
