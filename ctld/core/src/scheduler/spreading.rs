//! Keeping a service's replicas apart, so that the loss of one node takes few of them.

use std::collections::{BTreeMap, BTreeSet};

use proto::JobId;
use select_tres::{NodeId, NodeSet};

use crate::site::Site;

/// For a replica, those of the nodes that have the fewest others of its version and among which it still `fits`.
/// Any other job keeps them all.
pub(super) fn narrow(site: &Site, job: JobId, nodes: NodeSet, fits: impl Fn(&NodeSet) -> bool) -> NodeSet {
    let Some(job) = site.jobs.get(job).filter(|job| job.spec.ask.nodelist().is_none()) else { return nodes };
    let Some(service) = job.service() else { return nodes };
    let mut counts = BTreeMap::<NodeId, u32>::new();
    for other in site.services.replicas(&service).filter_map(|id| site.jobs.get(id)) {
        if let Some(run) = other.run()
            && other.is_started()
            && other.details().service_version == job.details().service_version
        {
            for node in run.nodes_at(&run.held) {
                *counts.entry(node).or_default() += 1;
            }
        }
    }
    for level in counts.values().collect::<BTreeSet<_>>() {
        let crowded: NodeSet = counts.iter().filter(|(_, count)| *count >= level).map(|(&node, _)| node).collect();
        let emptier = nodes.difference(&crowded);
        if fits(&emptier) {
            return emptier;
        }
    }
    nodes
}
