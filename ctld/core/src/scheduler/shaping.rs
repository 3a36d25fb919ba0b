//! Placing owners and borrowers so that whole nodes can be taken back.

use select_tres::NodeSet;

use crate::model::Demand;
use crate::site::Site;

/// The first part of the nodes that guarantees prefer, and in which the job `fits` on one node; or else all of them.
pub(super) fn narrow(site: &Site, demand: &Demand, nodes: NodeSet, fits: impl Fn(&NodeSet) -> bool) -> NodeSet {
    let loans = site.admission.loans();
    let (fewest, most) = demand.request.node_range();
    if !loans.bear_on(demand) || fewest > 1 || demand.request.is_exclusive() {
        return nodes;
    }
    // No job is to be spread over more nodes for this.
    let fits_on_one = |part: &NodeSet| {
        most == Some(1)
            || site.cluster().place(&demand.request, &site.scope(demand, part, 0)).is_ok_and(|it| it.nodes.len() == 1)
    };
    loans.preferred_nodes(demand, &nodes).into_iter().find(|part| fits_on_one(part) && fits(part)).unwrap_or(nodes)
}
