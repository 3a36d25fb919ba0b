//! Finds nodes with room without looking at those that have none.
//!
//! Nodes are in buckets by weight and class. Within a bucket they are grouped by what is free on them, in order of free
//! GPUs and then free CPUs. A thousand idle nodes are one group.

use std::sync::Arc;

use imbl::OrdMap;

use crate::bits::Sparse;
use crate::node::class::Class;
use crate::node::free::{Card, Free};
use crate::{Node, NodeId, Status};

/// Twice the idle GPUs, plus one if a shared card has room.
pub(crate) type Bin = u32;

#[derive(Clone, Debug)]
pub(crate) struct Bucket {
    pub class: Arc<Class>,
    pub asleep: bool,
    groups: OrdMap<(Bin, u32, Arc<Free>), Arc<Sparse>>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Index(OrdMap<(u32, Status, bool, u32), Bucket>);

type Keys = ((u32, Status, bool, u32), (Bin, u32, Arc<Free>));

/// `None` for a node that can take no job.
fn keys(node: &Node) -> Option<Keys> {
    let Node { class, free, .. } = node;
    if !node.is_available() || (free.cpus.is_empty() && free.shared_cpus.is_empty()) {
        return None;
    }
    let has_shared_card = free.cards.iter().any(|card| matches!(card, Card::Shared(_)));
    let bin = 2 * free.idle_gpus(class) + u32::from(has_shared_card);
    Some(((class.spec.weight, node.status, !class.gpus.is_empty(), class.id), (bin, free.cpus.len(), free.clone())))
}

impl Index {
    pub fn insert(&mut self, id: NodeId, node: &Node) {
        let Some((bucket, group)) = keys(node) else { return };
        let new = || Bucket { class: node.class.clone(), asleep: node.status == Status::Asleep, groups: OrdMap::new() };
        let bucket = self.0.entry(bucket).or_insert_with(new);
        Arc::make_mut(bucket.groups.entry(group).or_default()).insert(id);
    }

    pub fn remove(&mut self, id: NodeId, node: &Node) {
        let Some((key, group)) = keys(node) else { return };
        let Some(bucket) = self.0.get_mut(&key) else { return };
        let Some(nodes) = bucket.groups.get_mut(&group).map(Arc::make_mut) else { return };
        nodes.remove(id);
        if nodes.is_empty() {
            bucket.groups.remove(&group);
        }
        if bucket.groups.is_empty() {
            self.0.remove(&key);
        }
    }

    /// By rising weight; within a weight, nodes that are up first, and then those without GPUs.
    pub fn buckets(&self) -> impl Iterator<Item = &Bucket> {
        self.0.values()
    }
}

impl Bucket {
    /// The bins from `lowest` up that have any group.
    pub fn bins(&self, lowest: Bin) -> impl Iterator<Item = Bin> {
        let nothing = Arc::<Free>::default();
        let from = move |bin| self.groups.range((bin, 0, nothing.clone())..).next().map(|((bin, ..), _)| *bin);
        std::iter::successors(from(lowest), move |bin| from(bin + 1))
    }

    /// The groups of a bin that have at least so many idle CPUs, the fullest first.
    pub fn groups(&self, bin: Bin, cpus: u32) -> impl Iterator<Item = (&Arc<Free>, &Sparse)> {
        let groups = self.groups.range((bin, cpus, Arc::default())..).take_while(move |((own, ..), _)| *own == bin);
        groups.map(|((.., free), nodes)| (free, &**nodes))
    }
}
