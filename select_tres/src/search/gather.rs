//! Gathers the nodes that could take part of a request, in groups of interchangeable ones.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use crate::bits::Sparse;
use crate::cluster::index::{Bin, Bucket};
use crate::fit::matcher::{Attempt, Matcher};
use crate::fit::{Fit, Rank};
use crate::node::class::Class;
use crate::node::free::Free;
use crate::request::shape::{Portion, Span};
use crate::{Bits, Cluster, Fenced, NodeId, NodeSet, Status};

/// How many groups with one class and number of free GPUs are compared. They are the fullest that fit.
const GROUPS_PER_BIN: u32 = 16;

/// Nodes of a lower tier are all used first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Tier {
    weight: u32,
    unreliable: bool,
    asleep: bool,
    wastes_gpus: bool,
}

impl Tier {
    pub fn of_weight(weight: u32) -> Self {
        Self { weight, ..Self::default() }
    }
}

/// Nodes of one class with the same resources free.
#[derive(Clone)]
pub(crate) struct Group<'a> {
    pub fit: Fit<'a>,
    pub tier: Tier,
    pub capacity: Portion,
    pub nodes: Sparse,
    /// They come before others that are as good.
    pub favoured: bool,
    ranks: RefCell<Vec<(Portion, Option<Rank>)>>,
}

impl<'a> Group<'a> {
    /// `None` if the nodes can take no part.
    pub fn new(fit: Fit<'a>, tier: Tier, nodes: Sparse) -> Option<Self> {
        Some(Self { capacity: fit.capacity().ok()?, fit, tier, nodes, favoured: false, ranks: RefCell::default() })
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
pub(crate) enum Availability<'a> {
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
    pub groups: Vec<Group<'a>>,
    pub fenced: Fenced<'a>,
}

impl<'a> Gatherer<'a> {
    pub fn new(cluster: &'a Cluster, attempt: Attempt<'a>, span: &'a Span) -> Self {
        Self { cluster, attempt, span, matchers: BTreeMap::new(), groups: Vec::new(), fenced: Fenced::default() }
    }

    fn matcher(&mut self, class: &Arc<Class>) -> Option<Rc<Matcher<'a>>> {
        let stranding = if self.span.least_loaded { None } else { self.cluster.job_mix.stranding(class) };
        let new = || Matcher::new(self.attempt, class, stranding).ok().map(Rc::new);
        self.matchers.entry(class.id).or_insert_with(new).clone()
    }

    fn tier(&self, class: &Class, asleep: bool) -> Tier {
        let wastes_gpus = !class.gpus.is_empty() && !self.attempt.shape.uses_gpus() && !self.span.least_loaded;
        Tier { weight: class.spec.weight, unreliable: false, asleep, wastes_gpus }
    }

    /// The nodes that come last within their weight. One bad node costs a job of several the work of all.
    fn unreliable(&self) -> Option<&'a NodeSet> {
        if self.span.max > 1 { Some(&self.cluster.unreliable) } else { None }
    }

    /// Divides the groups, so that unreliable nodes and `favoured` ones are in groups of their own.
    pub fn tell_apart(&mut self, favoured: Option<&NodeSet>) {
        if let Some(nodes) = self.unreliable() {
            self.mark(nodes, |group| group.tier.unreliable = true);
        }
        if let Some(nodes) = favoured {
            self.mark(nodes, |group| group.favoured = true);
        }
    }

    /// A group that has other nodes too leaves them to a new group at the end.
    fn mark(&mut self, nodes: &NodeSet, mark: impl Fn(&mut Group)) {
        let mut unmarked = Vec::new();
        for group in &mut self.groups {
            let within = group.nodes.within(nodes);
            if within.is_empty() {
                continue;
            }
            let outside = group.nodes.outside(nodes);
            if !outside.is_empty() {
                unmarked.push(Group { nodes: outside, ..group.clone() });
            }
            group.nodes = within;
            mark(group);
        }
        self.groups.append(&mut unmarked);
    }

    pub fn group(&mut self, class: &Arc<Class>, asleep: bool, free: Arc<Free>, nodes: Sparse) -> Option<Group<'a>> {
        Group::new(Fit::new(self.matcher(class)?, free), self.tier(class, asleep), nodes)
    }

    /// Adds a group for this node alone, and says whether it can take a part.
    pub fn gather_node(&mut self, availability: Availability, id: NodeId) -> bool {
        let Some((node, free)) = self.cluster.node(id).zip(self.free_on(availability, id)) else { return false };
        self.add(&node.class, node.status == Status::Asleep, free, id.into())
    }

    fn free_on(&self, availability: Availability, id: NodeId) -> Option<Arc<Free>> {
        let node = self.cluster.node(id)?;
        let free = match availability {
            Availability::Idle => Some(Arc::new(Free::idle(&node.class, &Bits::new()))),
            _ if !node.is_available() => None,
            Availability::Listed(nodes) => nodes.get(&id).cloned(),
            Availability::Promised(nodes, free) if nodes.contains(id) => free(id),
            Availability::Now | Availability::Promised(..) => Some(node.free.clone()),
        };
        Some(self.fenced.narrow(id, node, free?, matches!(availability, Availability::Idle)))
    }

    fn add(&mut self, class: &Arc<Class>, asleep: bool, free: Arc<Free>, nodes: Sparse) -> bool {
        let Some(group) = self.group(class, asleep, free, nodes) else { return false };
        self.groups.push(group);
        true
    }

    pub fn gather(&mut self, availability: Availability, candidates: &NodeSet, enough: Option<Enough>) {
        if self.fenced.fences.is_empty() {
            return self.gather_unfenced(availability, candidates, enough);
        }
        // The index knows nothing of fences.
        let fenced = self.fenced.nodes().intersection(candidates);
        let narrowed: Vec<_> = fenced.iter().filter_map(|id| Some((id, self.free_on(availability, id)?))).collect();
        self.gather_each(narrowed.into_iter());
        self.gather_unfenced(availability, &candidates.difference(&fenced), enough);
    }

    fn gather_unfenced(&mut self, availability: Availability, candidates: &NodeSet, enough: Option<Enough>) {
        match availability {
            Availability::Now | Availability::Promised(..) => self.gather_indexed(availability, candidates, enough),
            Availability::Listed(nodes) => {
                let listed = nodes.iter().filter(|(id, _)| candidates.contains(**id));
                self.gather_each(listed.map(|(id, free)| (*id, free.clone())));
            }
            Availability::Idle => {
                for members in self.cluster.classes_of(candidates) {
                    let free = Arc::new(Free::idle(&members.class, &Bits::new()));
                    self.add(&members.class, false, free, Sparse::from(&members.nodes).within(candidates));
                }
            }
        }
    }

    fn gather_each(&mut self, nodes: impl Iterator<Item = (NodeId, Arc<Free>)>) {
        let mut alike = BTreeMap::<_, (&Arc<Class>, Sparse)>::new();
        for (id, free) in nodes {
            let Some(node) = self.cluster.node(id) else { continue };
            let key = (node.class.id, node.status, free);
            let (_, nodes) = alike.entry(key).or_insert_with(|| (&node.class, Sparse::default()));
            nodes.insert(id);
        }
        for ((_, status, free), (class, nodes)) in alike {
            self.add(class, status == Status::Asleep, free, nodes);
        }
    }

    fn gather_indexed(&mut self, availability: Availability, candidates: &NodeSet, enough: Option<Enough>) {
        let cluster = self.cluster;
        let mut tier = Tier::default();
        let mut ample = 0;
        for bucket in cluster.index.buckets() {
            let own = self.tier(&bucket.class, bucket.asleep);
            if own != tier && enough.is_some_and(|enough| ample >= enough.nodes) {
                break;
            }
            tier = own;
            if cluster.classes.get(&bucket.class.id).is_some_and(|members| members.nodes.intersects(candidates)) {
                let Some(matcher) = self.matcher(&bucket.class) else { continue };
                let (lowest, cpus) = matcher.least_free();
                for bin in bucket.bins(lowest) {
                    ample += self.gather_bin(availability, (bucket, bin, cpus), candidates, enough);
                }
            }
        }
    }

    /// Returns how many of the nodes that it added can take an even share.
    fn gather_bin(
        &mut self,
        availability: Availability,
        (bucket, bin, cpus): (&Bucket, Bin, u32),
        candidates: &NodeSet,
        enough: Option<Enough>,
    ) -> u32 {
        let mut ample_groups = 0;
        let mut ample_nodes = 0;
        for (free, nodes) in bucket.groups(bin, cpus) {
            let nodes = nodes.within(candidates);
            if nodes.is_empty() {
                continue;
            }
            let Some(mut group) = self.group(&bucket.class, bucket.asleep, free.clone(), nodes) else { continue };
            let first = self.groups.len();
            if let Availability::Promised(promised, free) = availability {
                let narrowed = group.nodes.within(promised);
                group.nodes = group.nodes.outside(promised);
                self.gather_each(narrowed.iter().filter_map(|id| Some((id, free(id)?))));
            }
            if !group.nodes.is_empty() {
                self.groups.push(group);
            }
            let Some(Enough { nodes, each }) = enough else { continue };
            let is_ample =
                |group: &&Group| group.holds(each) && (!group.fit.is_particular() || group.fit.check(each).is_ok());
            for group in self.groups[first..].iter().filter(is_ample) {
                ample_groups += 1;
                let unreliable = self.unreliable().map_or(0, |nodes| group.nodes.within(nodes).len());
                ample_nodes += group.nodes.len() - unreliable;
            }
            if ample_groups >= GROUPS_PER_BIN && ample_nodes >= nodes {
                break;
            }
        }
        ample_nodes
    }
}
