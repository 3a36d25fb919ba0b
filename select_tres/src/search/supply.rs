//! Gathers the nodes that could take part of a request, in groups of interchangeable ones.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use crate::bits::Sparse;
use crate::cluster::index::{Bin, Shelf};
use crate::fit::matcher::{Attempt, Matcher};
use crate::fit::{Fit, Rank};
use crate::node::class::Class;
use crate::node::free::Free;
use crate::request::shape::{Portion, Span};
use crate::{Bits, Cluster, NodeId, NodeSet, Status};

/// How many groups with one class and number of free GPUs are compared. They are the fullest that fit.
const LOTS_PER_BIN: u32 = 16;

/// Nodes of a lower tier are all used first: by weight, then those that are up, then those where no GPU is wasted.
pub(crate) type Tier = (u32, bool, bool);

/// Nodes of one class with the same resources free.
pub(crate) struct Lot<'a> {
    pub fit: Fit<'a>,
    pub tier: Tier,
    pub capacity: Portion,
    pub nodes: Sparse,
    ranks: RefCell<Vec<(Portion, Option<Rank>)>>,
}

impl<'a> Lot<'a> {
    /// `None` if the nodes can take no part.
    pub fn new(fit: Fit<'a>, tier: Tier, nodes: Sparse) -> Option<Self> {
        Some(Self { capacity: fit.capacity().ok()?, fit, tier, nodes, ranks: RefCell::default() })
    }

    pub fn holds(&self, portion: &[u32]) -> bool {
        self.capacity.iter().zip(portion).all(|(room, wanted)| room >= wanted)
    }

    pub fn rank(&self, portion: &Portion) -> Option<Rank> {
        let mut ranks = self.ranks.borrow_mut();
        if let Some((_, rank)) = ranks.iter().find(|(own, _)| own == portion) {
            return *rank;
        }
        let rank = self.fit.best(portion).map(|choice| choice.rank);
        ranks.push((portion.clone(), rank));
        rank
    }
}

/// What counts as free.
#[derive(Clone, Copy)]
pub(crate) enum Supply<'a> {
    /// What is free now.
    Now,
    /// The same, except that these nodes have only what the function says.
    Promised(&'a NodeSet, &'a dyn Fn(NodeId) -> Option<Arc<Free>>),
    /// Only these nodes, with this much.
    Listed(&'a BTreeMap<NodeId, Arc<Free>>),
    /// Everything, as if every node were up and idle.
    Idle,
}

/// Gathering may stop once so many nodes can each take this much.
#[derive(Clone, Copy)]
pub(crate) struct Enough<'a> {
    pub nodes: u32,
    pub each: &'a [u32],
}

pub(crate) struct Gatherer<'a> {
    cluster: &'a Cluster,
    attempt: Attempt<'a>,
    span: &'a Span,
    matchers: BTreeMap<u32, Option<Rc<Matcher<'a>>>>,
    pub lots: Vec<Lot<'a>>,
}

impl<'a> Gatherer<'a> {
    pub fn new(cluster: &'a Cluster, attempt: Attempt<'a>, span: &'a Span) -> Self {
        Self { cluster, attempt, span, matchers: BTreeMap::new(), lots: Vec::new() }
    }

    fn matcher(&mut self, class: &Arc<Class>) -> Option<Rc<Matcher<'a>>> {
        let outlook = if self.span.least_loaded { None } else { self.cluster.mix.outlook(class) };
        let new = || Matcher::new(self.attempt, class, outlook).ok().map(Rc::new);
        self.matchers.entry(class.id).or_insert_with(new).clone()
    }

    fn tier(&self, class: &Class, asleep: bool) -> Tier {
        let wastes_gpus = !class.gpus.is_empty() && !self.attempt.shape.uses_gpus() && !self.span.least_loaded;
        (class.spec.weight, asleep, wastes_gpus)
    }

    pub fn lot(&mut self, class: &Arc<Class>, asleep: bool, free: Arc<Free>, nodes: Sparse) -> Option<Lot<'a>> {
        Lot::new(Fit::new(self.matcher(class)?, free), self.tier(class, asleep), nodes)
    }

    /// Adds a group for this node alone, and says whether it can take a part.
    pub fn gather_node(&mut self, supply: Supply, id: NodeId) -> bool {
        let Some(node) = self.cluster.node(id) else { return false };
        let free = match supply {
            Supply::Idle => Some(Arc::new(Free::idle(&node.class, &Bits::new()))),
            _ if !node.is_available() => None,
            Supply::Listed(nodes) => nodes.get(&id).cloned(),
            Supply::Promised(nodes, free) if nodes.contains(id) => free(id),
            Supply::Now | Supply::Promised(..) => Some(node.free.clone()),
        };
        let Some(free) = free else { return false };
        self.add(&node.class, node.status == Status::Asleep, free, id.into())
    }

    fn add(&mut self, class: &Arc<Class>, asleep: bool, free: Arc<Free>, nodes: Sparse) -> bool {
        let Some(lot) = self.lot(class, asleep, free, nodes) else { return false };
        self.lots.push(lot);
        true
    }

    pub fn gather(&mut self, supply: Supply, candidates: &NodeSet, enough: Option<Enough>) {
        match supply {
            Supply::Now | Supply::Promised(..) => self.gather_indexed(supply, candidates, enough),
            Supply::Listed(nodes) => {
                let listed = nodes.iter().filter(|(id, _)| candidates.contains(**id));
                self.gather_each(listed.map(|(id, free)| (*id, free.clone())));
            }
            Supply::Idle => {
                for members in self.cluster.classes_of(candidates) {
                    let free = Arc::new(Free::idle(&members.class, &Bits::new()));
                    self.add(&members.class, false, free, Sparse::from(&members.nodes).within(candidates));
                }
            }
        }
    }

    fn gather_each(&mut self, nodes: impl Iterator<Item = (NodeId, Arc<Free>)>) {
        let mut groups = BTreeMap::<_, (&Arc<Class>, Sparse)>::new();
        for (id, free) in nodes {
            let Some(node) = self.cluster.node(id) else { continue };
            let key = (node.class.id, node.status, free);
            let (_, nodes) = groups.entry(key).or_insert_with(|| (&node.class, Sparse::default()));
            nodes.insert(id);
        }
        for ((_, status, free), (class, nodes)) in groups {
            self.add(class, status == Status::Asleep, free, nodes);
        }
    }

    fn gather_indexed(&mut self, supply: Supply, candidates: &NodeSet, enough: Option<Enough>) {
        let cluster = self.cluster;
        let mut tier = Tier::default();
        let mut ample = 0;
        for shelf in cluster.index.shelves() {
            let own = self.tier(&shelf.class, shelf.asleep);
            if own != tier && enough.is_some_and(|enough| ample >= enough.nodes) {
                break;
            }
            tier = own;
            if cluster.classes.get(&shelf.class.id).is_some_and(|members| members.nodes.intersects(candidates)) {
                let Some(matcher) = self.matcher(&shelf.class) else { continue };
                let (lowest, cpus) = matcher.least_free();
                for bin in shelf.bins(lowest) {
                    ample += self.gather_bin(supply, (shelf, bin, cpus), candidates, enough);
                }
            }
        }
    }

    /// Returns how many of the nodes that it added can take an even share.
    fn gather_bin(
        &mut self,
        supply: Supply,
        (shelf, bin, cpus): (&Shelf, Bin, u32),
        candidates: &NodeSet,
        enough: Option<Enough>,
    ) -> u32 {
        let mut ample_lots = 0;
        let mut ample_nodes = 0;
        for (free, nodes) in shelf.groups(bin, cpus) {
            let nodes = nodes.within(candidates);
            if nodes.is_empty() {
                continue;
            }
            let Some(mut lot) = self.lot(&shelf.class, shelf.asleep, free.clone(), nodes) else { continue };
            let first = self.lots.len();
            if let Supply::Promised(promised, free) = supply {
                let narrowed = lot.nodes.within(promised);
                lot.nodes = lot.nodes.outside(promised);
                self.gather_each(narrowed.iter().filter_map(|id| Some((id, free(id)?))));
            }
            if !lot.nodes.is_empty() {
                self.lots.push(lot);
            }
            let Some(Enough { nodes, each }) = enough else { continue };
            let is_ample = |lot: &&Lot| lot.holds(each) && (!lot.fit.is_particular() || lot.fit.check(each).is_ok());
            for lot in self.lots[first..].iter().filter(is_ample) {
                ample_lots += 1;
                ample_nodes += lot.nodes.len();
            }
            if ample_lots >= LOTS_PER_BIN && ample_nodes >= nodes {
                break;
            }
        }
        ample_nodes
    }
}
