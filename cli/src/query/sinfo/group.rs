//! sinfo's lines: groups of nodes that look alike in the chosen fields.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use proto::query::{NodeInfo, NodeList, PartitionInfo};

use super::state;
use crate::query::cell::Style;
use crate::query::format::Field;

/// When a field's differing values put nodes on separate lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Splits {
    /// Always, and a partition gets a line even without nodes.
    Partition,
    Always,
    /// Under `--exact`; otherwise the line shows the least value and `+`.
    IfExact,
    /// It counts or lists the nodes.
    Never,
}

pub(super) struct Group {
    pub partition: Rc<PartitionInfo>,
    /// The partition's place in the configuration.
    pub place: usize,
    pub cluster: Rc<str>,
    pub nodes: Vec<Rc<NodeInfo>>,
}

/// Allocated, idle, other and total.
pub(super) type Counts = [u64; 4];

impl Group {
    pub fn node_counts(&self) -> Counts {
        let count = |test: &dyn Fn(&NodeInfo) -> bool| self.nodes.iter().filter(|node| test(node)).count() as u64;
        let busy = count(&|node| state::is_busy(&node.state));
        let other = count(&|node| !state::is_busy(&node.state) && state::is_closed(&node.state));
        let total = self.nodes.len() as u64;
        [busy, total - busy - other, other, total]
    }

    pub fn cpu_counts(&self) -> Counts {
        let mut counts = Counts::default();
        for node in &self.nodes {
            counts[0] += u64::from(node.allocated_cpus);
            counts[if state::is_closed(&node.state) { 2 } else { 1 }] +=
                u64::from(node.effective_cpus.saturating_sub(node.allocated_cpus));
            counts[3] += u64::from(node.effective_cpus);
        }
        counts
    }

    /// The least and the greatest of a figure, among the nodes that have it.
    pub fn range(&self, figure: impl Fn(&NodeInfo) -> Option<u64>) -> Option<(u64, u64)> {
        let figures = || self.nodes.iter().filter_map(|node| figure(node));
        figures().min().zip(figures().max())
    }
}

/// Nodes share a group if they agree in `fields`, unless `each_node` gives each a line for each of its partitions.
pub(super) fn groups(list: NodeList, fields: &[&Field<Group>], each_node: bool, style: &Style) -> Vec<Group> {
    let cluster: Rc<str> = list.cluster.into();
    let nodes: Vec<_> = list.nodes.into_iter().map(Rc::new).collect();
    let names_partitions = fields.iter().any(|field| field.tag == Splits::Partition);
    let key = |single: &Group| -> Vec<String> {
        fields.iter().map(|field| (field.value)(single).show(style).into_owned()).collect()
    };
    let mut groups: Vec<Group> = Vec::new();
    let mut places = HashMap::new();
    // A node in two partitions counts once on a line that covers both.
    let mut counted = HashSet::new();
    for (place, partition) in list.partitions.into_iter().map(Rc::new).enumerate() {
        let group_of = |nodes| Group { partition: partition.clone(), place, cluster: cluster.clone(), nodes };
        let mut members =
            nodes.iter().enumerate().filter(|(_, node)| node.partitions.contains(&partition.name)).peekable();
        if members.peek().is_none() && names_partitions && !each_node {
            groups.push(group_of(Vec::new()));
        }
        for (index, node) in members {
            let single = group_of(vec![node.clone()]);
            let line = if each_node { groups.len() } else { *places.entry(key(&single)).or_insert(groups.len()) };
            if line == groups.len() {
                groups.push(group_of(Vec::new()));
            }
            if counted.insert((line, index)) {
                groups[line].nodes.extend(single.nodes);
            }
        }
    }
    groups
}
