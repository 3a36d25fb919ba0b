//! All nodes, by id and by name. A clone shares all that does not change.

use std::collections::BTreeMap;
use std::sync::Arc;

use conf::Config;
use imbl::Vector;
use proto::Refusal;
use select_tres::{Named, NodeId, NodeSet};

use crate::model::{Node, NodeName};
use crate::refusal::Refused;

#[derive(Clone, Default)]
pub struct NodeTable {
    /// By id, which follows the configuration's order.
    pub(super) nodes: Vector<Arc<Node>>,
    pub(super) ids: Arc<BTreeMap<NodeName, NodeId>>,
    pub(super) exclusion_edits: Arc<Vec<(String, String)>>,
}

impl NodeTable {
    /// What scontrol has set SuspendExcNodes, SuspendExcParts and SuspendExcStates to, by key.
    pub fn exclusion_edits(&self) -> &[(String, String)] {
        &self.exclusion_edits
    }

    pub fn get(&self, id: NodeId) -> Option<&Arc<Node>> {
        self.nodes.get(id as usize)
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
        let Ok(selector) = config.selector(expression) else { return NodeSet::new() };
        self.iter().filter(|node| selector.matches(&node.config)).map(|node| node.id).collect()
    }
}
