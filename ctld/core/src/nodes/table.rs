//! All nodes, by id and by name. A clone shares all that does not change.
//!
//! A node keeps its id while the controller runs, since jobs, plans and timers name it by that. So ids have gaps where
//! nodes have been removed, and one that is added later has a higher id than its place in the list suggests.

use std::collections::BTreeMap;
use std::sync::Arc;

use conf::{Config, NodeSelector};
use imbl::Vector;
use itertools::Itertools;
use proto::Refusal;
use select_tres::{Named, NodeId, NodeSet};

use crate::accounts::Tres;
use crate::model::{Node, NodeName};
use crate::refusal::Refused;

#[derive(Clone, Default)]
pub struct NodeTable {
    /// In the configuration's order, and then those that it does not list.
    nodes: Vector<Arc<Node>>,
    /// By id. A node that has been removed has none.
    slots: Arc<Vec<Option<Slot>>>,
    pub(super) ids: Arc<BTreeMap<NodeName, NodeId>>,
    /// Rises when a node is added or removed.
    generation: u64,
    pub(super) exclusion_edits: Arc<Vec<(String, String)>>,
}

#[derive(Clone)]
struct Slot {
    /// Where the node stands in the list.
    place: usize,
    /// Its [`Node::capacity`], which is dear to work out for every node.
    size: Arc<Tres>,
}

impl NodeTable {
    /// What scontrol has set SuspendExcNodes, SuspendExcParts and SuspendExcStates to, by key.
    pub fn exclusion_edits(&self) -> &[(String, String)] {
        &self.exclusion_edits
    }

    pub fn get(&self, id: NodeId) -> Option<&Arc<Node>> {
        self.nodes.get(self.slot(id)?.place)
    }

    fn slot(&self, id: NodeId) -> Option<&Slot> {
        self.slots.get(id as usize)?.as_ref()
    }

    /// Every id is below this.
    pub(crate) fn id_bound(&self) -> usize {
        self.slots.len()
    }

    pub(crate) fn generation(&self) -> u64 {
        self.generation
    }

    pub(crate) fn all(&self) -> NodeSet {
        (0..self.id_bound() as NodeId).filter(|&id| self.slot(id).is_some()).collect()
    }

    /// The sum of what these nodes have.
    pub(crate) fn total_of(&self, ids: &NodeSet) -> Tres {
        let mut total = Tres::default();
        for (nodes, size) in ids.iter().filter_map(|id| Some(&self.slot(id)?.size)).dedup_with_count() {
            for (name, count) in size.counts() {
                total.add(name.clone(), count.saturating_mul(nodes as u64));
            }
        }
        total
    }

    pub fn id_of(&self, name: &str) -> Option<NodeId> {
        self.ids.get(name).copied()
    }

    pub fn named(&self, name: &str) -> Option<&Arc<Node>> {
        self.get(self.id_of(name)?)
    }

    pub fn in_order(&self) -> &Vector<Arc<Node>> {
        &self.nodes
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<Node>> {
        self.nodes.iter()
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    pub(crate) fn name(&self, id: NodeId) -> NodeName {
        self.get(id).map(|node| node.name.clone()).unwrap_or_default()
    }

    pub fn hostlist(&self, ids: impl IntoIterator<Item = NodeId>) -> String {
        conf::hostlist::compress(ids.into_iter().map(|id| self.name(id)))
    }

    /// The nodes of these names, leaving out those that there are not.
    pub(crate) fn set_of(&self, names: &[impl AsRef<str>]) -> NodeSet {
        names.iter().filter_map(|name| self.id_of(name.as_ref())).collect()
    }

    /// Reads a hostlist, in its own order and with its repeats.
    pub(crate) fn listed(&self, hostlist: &str, config: &Config) -> Result<Vec<NodeId>, Refusal> {
        // A list may name a node once for each task on it.
        let most = self.len() * config.jobs.max_tasks_per_node.max(1) as usize;
        let mut ids = Vec::new();
        let visited = conf::hostlist::visit(hostlist, |name| {
            ids.push(self.id_of(name).ok_or_else(|| conf::Invalid(format!("there is no node {name}")))?);
            if ids.len() > most {
                return Err(conf::Invalid(format!("the list has over {most} names, MaxTasksPerNode for each node")));
            }
            Ok(())
        });
        visited.map_err(|cause| Refused::NodeName.note(cause))?;
        Ok(ids)
    }

    /// Reads `--nodelist` and `--exclude`.
    pub(crate) fn named_in(
        &self,
        required: Option<&str>,
        excluded: Option<&str>,
        config: &Config,
    ) -> Result<Named, Refusal> {
        let ids = |list: Option<&str>| list.map_or(Ok(Vec::new()), |list| self.listed(list, config));
        Ok(Named { required: ids(required)?, excluded: ids(excluded)? })
    }

    /// The nodes that a `Nodes=` of slurm.conf stands for, with its node sets and `ALL`.
    pub(crate) fn matching(&self, expression: &str, config: &Config) -> NodeSet {
        self.selected_by(&config.selector(expression).unwrap_or_default())
    }

    pub(crate) fn selected_by(&self, selector: &NodeSelector) -> NodeSet {
        self.iter().filter(|node| selector.matches(&node.config)).map(|node| node.id).collect()
    }
}

impl NodeTable {
    pub(super) fn get_mut(&mut self, id: NodeId) -> Option<&mut Arc<Node>> {
        let place = self.slot(id)?.place;
        self.nodes.get_mut(place)
    }

    /// Lists the node last. Its id is [`Self::id_bound`], or one that is vacant.
    pub(super) fn insert(&mut self, node: Node) {
        let slot = Some(Slot { place: self.nodes.len(), size: Arc::default() });
        let slots = Arc::make_mut(&mut self.slots);
        match slots.get_mut(node.id as usize) {
            Some(vacant) => *vacant = slot,
            None => slots.push(slot),
        }
        Arc::make_mut(&mut self.ids).insert(node.name.clone(), node.id);
        self.nodes.push_back(Arc::new(node));
        self.generation += 1;
    }

    /// Call it when the node's configuration or inventory has changed.
    pub(super) fn measure(&mut self, id: NodeId) {
        let Some(size) = self.get(id).map(|node| node.capacity()) else { return };
        if self.slot(id).is_some_and(|slot| *slot.size == size) {
            return;
        }
        // Neighbours are mostly alike, and sums go faster where they share their size.
        let neighbour = id.checked_sub(1).and_then(|before| self.slot(before)).filter(|slot| *slot.size == size);
        let size = neighbour.map_or_else(|| Arc::new(size), |slot| slot.size.clone());
        if let Some(Some(slot)) = Arc::make_mut(&mut self.slots).get_mut(id as usize) {
            slot.size = size;
        }
    }

    pub(super) fn remove(&mut self, ids: &NodeSet) {
        for id in ids.iter() {
            let Some(name) = self.get(id).map(|node| node.name.clone()) else { continue };
            Arc::make_mut(&mut self.ids).remove(&name);
            Arc::make_mut(&mut self.slots)[id as usize] = None;
        }
        self.list(self.iter().filter(|node| !ids.contains(node.id)).cloned().collect());
        self.generation += 1;
    }

    /// Lists the nodes as a restart would: those of slurm.conf first, and each kind in the order of their names.
    pub(super) fn sort(&mut self) {
        let compare = |a: &&Arc<Node>, b: &&Arc<Node>| {
            a.dynamic.is_some().cmp(&b.dynamic.is_some()).then_with(|| conf::hostlist::compare(&a.name, &b.name))
        };
        if !self.iter().is_sorted_by(|a, b| compare(a, b).is_le()) {
            self.list(self.iter().sorted_by(compare).cloned().collect());
        }
    }

    fn list(&mut self, nodes: Vector<Arc<Node>>) {
        let slots = Arc::make_mut(&mut self.slots);
        for (place, node) in nodes.iter().enumerate() {
            if let Some(Some(slot)) = slots.get_mut(node.id as usize) {
                slot.place = place;
            }
        }
        self.nodes = nodes;
    }
}
