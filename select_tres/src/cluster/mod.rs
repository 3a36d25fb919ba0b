//! Every node, and who holds what until when.

pub mod index;
mod removal;

use std::collections::BTreeSet;
use std::sync::Arc;

use imbl::{OrdMap, OrdSet};
use itertools::{EitherOrBoth, Itertools};

use self::index::Index;
use crate::allocation::FIRST_EARMARK;
use crate::job_mix::JobMix;
use crate::node::class::{self, Class, Members};
use crate::request::resolve::wide_fingerprint;
use crate::{Allocation, Holder, Holding, Node, NodeId, NodeSet, NodeSpec, Request, Status, Time, Topology};

#[derive(Clone, Debug)]
struct Held {
    nodes: Arc<Vec<NodeId>>,
    until: Time,
}

/// Every node, and who holds what until when. A clone costs nothing and shares its parts.
#[derive(Clone, Debug, Default)]
pub struct Cluster {
    nodes: OrdMap<NodeId, Arc<Node>>,
    class_ids: OrdMap<Arc<NodeSpec>, u32>,
    pub(crate) classes: OrdMap<u32, Arc<Members>>,
    /// The nodes that are not [`Status::Unavailable`].
    pub(crate) available: Arc<NodeSet>,
    /// The nodes that keep failing.
    pub(crate) unreliable: Arc<NodeSet>,
    pub(crate) index: Index,
    held: OrdMap<Holder, Held>,
    ends: OrdSet<(Time, Holder)>,
    earmarks_made: u64,
    /// The holders that have their blocks to themselves.
    pub(crate) block_holders: OrdSet<Holder>,
    default_topology: Arc<Topology>,
    named_topologies: OrdMap<u64, Arc<Topology>>,
    pub(crate) job_mix: JobMix,
}

impl Cluster {
    /// Adds a node, which is [`Status::Unavailable`] at first, or changes one. What is held on it stays held.
    pub fn set_node(&mut self, id: NodeId, spec: NodeSpec) {
        if self.node(id).is_some_and(|node| *node.spec == spec) {
            return;
        }
        self.leave_class(id);
        let class = self.join_class(id, &spec);
        let spec = Arc::new(spec);
        self.nodes.entry(id).or_insert_with(|| Arc::new(Node::new(spec.clone(), class.clone())));
        self.change(id, |node| {
            node.spec = spec;
            node.class = class;
        });
    }

    pub fn set_status(&mut self, id: NodeId, status: Status) {
        if self.node(id).is_none_or(|node| node.status == status) {
            return;
        }
        self.change(id, |node| node.status = status);
        let available = Arc::make_mut(&mut self.available);
        if status == Status::Unavailable { available.remove(id) } else { available.insert(id) }
    }

    /// Replaces the set of devices, by place, that get no new jobs.
    pub fn set_closed(&mut self, id: NodeId, places: &[u32]) {
        self.change(id, |node| node.closed = places.iter().copied().collect());
    }

    /// An unreliable node comes last within its weight, for a job that may have several nodes.
    pub fn set_unreliable(&mut self, id: NodeId, is_unreliable: bool) {
        let unreliable = Arc::make_mut(&mut self.unreliable);
        if is_unreliable { unreliable.insert(id) } else { unreliable.remove(id) }
    }

    pub fn set_topology(&mut self, topology: Topology) {
        self.default_topology = Arc::new(topology);
    }

    pub fn set_named_topology(&mut self, name: &str, topology: Topology) {
        self.named_topologies.insert(wide_fingerprint(name), Arc::new(topology));
    }

    /// The default one stands in for a name that is gone.
    pub(crate) fn topology(&self, id: u64) -> &Topology {
        self.named_topologies.get(&id).unwrap_or(&self.default_topology)
    }

    pub fn node(&self, id: NodeId) -> Option<&Node> {
        self.nodes.get(&id).map(Arc::as_ref)
    }

    /// Takes an allocation out of what is free, replacing whatever the holder had. It is not checked, so a stored
    /// one can be held again: parts that the nodes no longer have are ignored.
    pub fn hold(&mut self, holder: Holder, uid: u32, allocation: &Allocation, until: Time) {
        self.release(holder);
        let mut nodes = Vec::with_capacity(allocation.nodes.len());
        for share in &allocation.nodes {
            let holding = Holding::new(holder, uid, share.clone(), allocation.terms, until);
            self.change(share.node, |node| {
                node.holdings.push(Arc::new(holding));
                nodes.push(share.node);
            });
        }
        if allocation.terms.exclusive_topology.is_some() {
            self.block_holders.insert(holder);
        }
        self.held.insert(holder, Held { nodes: Arc::new(nodes), until });
        self.ends.insert((until, holder));
    }

    /// Keeps an allocation from everybody while the holders in `leaving` still have some of it. It shows in no node's
    /// use. Gives the holder by which to [release](Self::release) it.
    pub fn earmark(&mut self, uid: u32, allocation: &Allocation, until: Time, leaving: &[Holder]) -> Holder {
        let earmark = FIRST_EARMARK + self.earmarks_made;
        self.earmarks_made += 1;
        self.hold(earmark, uid, allocation, until);
        let leaving = BTreeSet::from_iter(leaving);
        for share in &allocation.nodes {
            self.change(share.node, |node| {
                node.leaving.extend(node.holdings.iter().map(|own| own.holder).filter(|own| leaving.contains(own)));
            });
        }
        earmark
    }

    pub fn release(&mut self, holder: Holder) {
        let Some(held) = self.held.remove(&holder) else { return };
        self.block_holders.remove(&holder);
        self.ends.remove(&(held.until, holder));
        for &id in held.nodes.iter() {
            self.change(id, |node| node.holdings.retain(|own| own.holder != holder));
        }
    }

    pub fn release_node(&mut self, holder: Holder, node: NodeId) {
        let Some(nodes) = self.held.get_mut(&holder).map(|held| Arc::make_mut(&mut held.nodes)) else { return };
        nodes.retain(|own| *own != node);
        if nodes.is_empty() {
            self.release(holder);
        }
        self.change(node, |node| node.holdings.retain(|own| own.holder != holder));
    }

    pub fn set_end(&mut self, holder: Holder, until: Time) {
        let Some(held) = self.held.get_mut(&holder) else { return };
        self.ends.remove(&(held.until, holder));
        held.until = until;
        self.ends.insert((until, holder));
        self.change_holdings(holder, |holding| holding.until = until);
    }

    pub fn end_of(&self, holder: Holder) -> Option<Time> {
        self.held.get(&holder).map(|held| held.until)
    }

    pub fn holds_any(&self, holder: Holder, nodes: &NodeSet) -> bool {
        self.nodes_of(holder).iter().any(|id| nodes.contains(*id))
    }

    /// Frees the holder's CPUs, and nothing else.
    pub fn suspend(&mut self, holder: Holder) {
        self.change_holdings(holder, |holding| holding.suspended = true);
    }

    /// Whether nobody else has the CPUs of this suspended holder.
    pub fn can_resume(&self, holder: Holder) -> bool {
        self.on_cpus_of(holder).next().is_none()
    }

    /// The holdings that a suspended holder waits for.
    pub(crate) fn on_cpus_of(&self, holder: Holder) -> impl Iterator<Item = &Holding> {
        self.holdings_of(holder).flat_map(move |(node, own)| {
            let others = node.holdings_and_earmarks().filter(move |other| other.holder != holder && !other.suspended);
            others.filter(|other| {
                !(own.terms.shares_cpus && other.terms.shares_cpus) && own.share.cpus.intersects(&other.share.cpus)
            })
        })
    }

    pub(crate) fn holdings_of(&self, holder: Holder) -> impl Iterator<Item = (&Node, &Holding)> {
        let nodes = self.nodes_of(holder).iter().filter_map(|id| self.node(*id));
        nodes.filter_map(move |node| Some((node, node.holdings().find(|own| own.holder == holder)?)))
    }

    pub fn resume(&mut self, holder: Holder) {
        self.change_holdings(holder, |holding| holding.suspended = false);
    }

    /// Counts a submitted request toward the mix of shapes that placement keeps room for. Call it once for each
    /// submission, also one that is then refused as busy.
    pub fn observe(&mut self, request: &Request) {
        self.job_mix.observe(request, &self.classes);
    }

    /// Keeps the mix that another cluster has learnt, across a reconfiguration. Add the nodes first.
    pub fn adopt_mix(&mut self, earlier: &Self) {
        self.job_mix = earlier.job_mix.clone();
        self.job_mix.refresh(&self.classes);
    }

    /// A copy in which nothing is held on these nodes, to try placements in. With `mended` they are all in service too.
    #[must_use]
    pub fn vacated(&self, nodes: &NodeSet, mended: bool) -> Self {
        let mut copy = self.clone();
        for id in nodes.iter() {
            copy.change(id, |node| node.holdings.clear());
            if mended {
                copy.set_closed(id, &[]);
                copy.set_status(id, Status::Up);
            }
        }
        copy
    }

    /// A copy in which these holders have given up their CPUs, or all that they have, to try placements in. It changes
    /// each node once, and goes on listing them as holders.
    #[must_use]
    pub fn without(&self, stopped: &BTreeSet<Holder>, gone: &BTreeSet<Holder>) -> Self {
        let mut copy = self.clone();
        let nodes: NodeSet = stopped.iter().chain(gone).flat_map(|holder| self.nodes_of(*holder)).copied().collect();
        for id in nodes.iter() {
            copy.change(id, |node| {
                node.holdings.retain(|own| !gone.contains(&own.holder));
                for holding in node.holdings.iter_mut().filter(|own| stopped.contains(&own.holder)) {
                    Arc::make_mut(holding).suspended = true;
                }
            });
        }
        for holder in self.block_holders.iter().filter(|holder| gone.contains(holder)) {
            copy.block_holders.remove(holder);
        }
        copy
    }

    /// The nodes that may differ from those of an earlier clone.
    pub(crate) fn changed_since(&self, earlier: &Self) -> Vec<NodeId> {
        if self.nodes.ptr_eq(&earlier.nodes) {
            return Vec::new();
        }
        let pairs = self.nodes.iter().merge_join_by(&earlier.nodes, |(a, _), (b, _)| a.cmp(b));
        let changed = pairs.filter(|pair| !matches!(pair, EitherOrBoth::Both((_, a), (_, b)) if Arc::ptr_eq(a, b)));
        changed.map(|pair| *pair.into_left().0).collect()
    }

    /// The classes that have any of these nodes.
    pub(crate) fn classes_of(&self, nodes: &NodeSet) -> impl Iterator<Item = &Arc<Members>> {
        self.classes.values().filter(|members| members.nodes.intersects(nodes))
    }

    pub(crate) fn nodes_of(&self, holder: Holder) -> &[NodeId] {
        self.held.get(&holder).map_or(&[], |held| &held.nodes)
    }

    /// Every holder with its end, the first to end first.
    pub(crate) fn ends(&self) -> impl Iterator<Item = (Time, Holder)> {
        self.ends.iter().copied()
    }

    /// The only way in which a node changes, so that the index cannot fall behind.
    fn change(&mut self, id: NodeId, edit: impl FnOnce(&mut Node)) {
        let Some(node) = self.nodes.get_mut(&id).map(Arc::make_mut) else { return };
        self.index.remove(id, node);
        edit(node);
        node.leaving.retain(|holder| node.holdings.iter().any(|holding| holding.holder == *holder));
        node.free = Arc::new(node.free_with(node.holdings_and_earmarks()));
        self.index.insert(id, node);
    }

    fn change_holdings(&mut self, holder: Holder, edit: impl Fn(&mut Holding)) {
        for id in self.nodes_of(holder).to_vec() {
            self.change(id, |node| {
                for holding in node.holdings.iter_mut().filter(|own| own.holder == holder) {
                    edit(Arc::make_mut(holding));
                }
            });
        }
    }

    fn join_class(&mut self, node: NodeId, spec: &NodeSpec) -> Arc<Class> {
        let spec = Arc::new(class::anonymous(spec));
        let unused = self.classes.get_max().map_or(0, |(id, _)| id + 1);
        let id = *self.class_ids.entry(spec.clone()).or_insert(unused);
        let new = || Arc::new(Members { class: Arc::new(Class::new(id, spec)), nodes: NodeSet::new() });
        let members = Arc::make_mut(self.classes.entry(id).or_insert_with(new));
        members.nodes.insert(node);
        members.class.clone()
    }

    fn leave_class(&mut self, node: NodeId) {
        let Some(class) = self.node(node).map(|node| node.class.clone()) else { return };
        let Some(members) = self.classes.get_mut(&class.id).map(Arc::make_mut) else { return };
        members.nodes.remove(node);
        if members.nodes.is_empty() {
            self.classes.remove(&class.id);
            self.class_ids.remove(&class.spec);
        }
    }
}
