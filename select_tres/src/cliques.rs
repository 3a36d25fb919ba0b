//! The NVLink domains that nodes report.

use std::collections::BTreeMap;

use gres::{FABRIC_CLIQUE, FABRIC_CLUSTER, Inventory};
use itertools::Itertools;

use crate::{Cluster, NodeSet};

/// Names a node's NVLink domain, as `CLUSTER.CLIQUE`. A node whose GPUs disagree is in none.
pub fn clique_of(inventory: &Inventory) -> Option<String> {
    let attributes = inventory.devices.iter().map(|device| &device.attributes);
    let mut ids = attributes.filter_map(|own| own.get(FABRIC_CLUSTER).zip(own.get(FABRIC_CLIQUE)));
    let (cluster, clique) = ids.all_equal_value().ok()?;
    Some(format!("{cluster}.{clique}"))
}

impl Cluster {
    /// Each domain's name and nodes, in the order of their first nodes.
    pub fn cliques(&self) -> Vec<(String, NodeSet)> {
        let mut cliques = BTreeMap::<String, NodeSet>::new();
        for members in self.classes.values() {
            if let Some(name) = clique_of(&members.class.spec.inventory) {
                cliques.entry(name).or_default().union_with(&members.nodes);
            }
        }
        cliques.into_iter().sorted_by_cached_key(|(_, nodes)| nodes.first()).collect()
    }
}
