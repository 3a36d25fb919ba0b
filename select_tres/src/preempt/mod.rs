//! Chooses the jobs that must give way to another.

mod gauge;
mod shortlist;

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use self::gauge::Gauge;
pub use self::gauge::Preemptable;
pub use self::shortlist::Shortlist;
use crate::search::usable::Usable;
use crate::{Allocation, Cluster, Holder, Node, NodeId, NodeSet, Request, Scope};

/// Up to this many preemptable jobs on a node, every set of them is considered.
const MAX_EXHAUSTIVE: usize = 8;
/// Up to so many victims, or nodes, a placement is tried after each. Beyond that it would take quadratic time.
const FEW: usize = 16;
/// With more victims than this, the nodes that need fewest are taken without looking for another way.
const MANY: usize = 256;

type Found = (BTreeSet<usize>, Allocation);

/// Victims are named by their position in `preemptable`.
struct Search<'a> {
    cluster: &'a Cluster,
    request: &'a Request,
    scope: &'a Scope<'a>,
    preemptable: &'a [Preemptable],
    /// Those that have a node which the request could use.
    relevant: BTreeMap<Holder, usize>,
}

impl Search<'_> {
    fn evict(&self, cluster: &Cluster, victims: impl IntoIterator<Item = usize>) -> Cluster {
        let mut stopped = BTreeSet::new();
        let mut gone = BTreeSet::new();
        for Preemptable { holder, suspend } in victims.into_iter().map(|victim| self.preemptable[victim]) {
            let fate = if suspend { &mut stopped } else { &mut gone };
            fate.insert(holder);
        }
        cluster.without(&stopped, &gone)
    }

    /// Has the lots of victims give way in turn, until the request fits. A placement is tried after the first few,
    /// after `expected` of them, and from then on ever more rarely.
    fn first_fit(&self, lots: &[Vec<usize>], expected: usize) -> Option<Found> {
        let mut trial = self.cluster.clone();
        let mut victims = BTreeSet::new();
        let mut taken = 0;
        while taken < lots.len() {
            let more = match taken.checked_sub(expected) {
                _ if taken < FEW => 1,
                Some(beyond) => beyond.max(1),
                None => taken.min(expected - taken),
            };
            let fresh = lots[taken..].iter().take(more).flatten().copied().filter(|victim| victims.insert(*victim));
            trial = self.evict(&trial, fresh);
            taken += more;
            if let Ok(allocation) = trial.place(self.request, self.scope) {
                return Some((victims, allocation));
            }
        }
        None
    }

    /// The most expendable, until the request fits.
    fn in_order(&self) -> Option<Found> {
        self.first_fit(&self.relevant.values().sorted_unstable().map(|victim| vec![*victim]).collect_vec(), 0)
    }

    /// For each of a node's holdings and earmarks, which victim it would be.
    fn victims_on(&self, node: &Node) -> Vec<Option<usize>> {
        node.holdings_and_earmarks().map(|holding| self.relevant.get(&holding.holder).copied()).collect()
    }

    fn fates(&self, on_node: &[Option<usize>], is_chosen: impl Fn(&usize) -> bool) -> Vec<Option<Preemptable>> {
        on_node.iter().map(|victim| victim.filter(&is_chosen).map(|victim| self.preemptable[victim])).collect()
    }

    /// The fewest victims that make room on one node for an even share of the request.
    fn on_node(&self, gauge: &mut Gauge, node: &Node) -> Option<Vec<usize>> {
        let on_node = self.victims_on(node);
        let own = on_node.iter().flatten().copied().sorted_unstable().collect_vec();
        let mut fits_sparing =
            |spared: &[usize]| gauge.capacity(node, &self.fates(&on_node, |victim| !spared.contains(victim))).is_some();
        if !fits_sparing(&[]) {
            return None;
        }
        let mut spared = Vec::new();
        if own.len() <= MAX_EXHAUSTIVE && self.request.span.min as usize <= FEW {
            let optional = own.iter().copied().filter(|victim| fits_sparing(&[*victim])).collect_vec();
            let sets = (0..1u32 << optional.len()).sorted_by_key(|set| set.count_ones());
            let outside = |set: u32| (0..optional.len()).filter(move |at| set >> at & 1 == 0).map(|at| optional[at]);
            spared = sets.map(|set| outside(set).collect_vec()).find(|spared| fits_sparing(spared))?;
        } else {
            for &victim in own.iter().rev() {
                spared.push(victim);
                if !fits_sparing(&spared) {
                    spared.pop();
                }
            }
        }
        Some(own.into_iter().filter(|victim| !spared.contains(victim)).collect())
    }

    /// From the nodes that need fewest victims each.
    fn by_node(&self, candidates: &NodeSet) -> Option<Found> {
        let span = &self.request.span;
        let fewest = self.cluster.fewest_nodes(self.request, self.scope.uid, candidates);
        let mut gauge = Gauge::new(self.cluster, self.request, self.scope.uid, self.request.shape.even_share(fewest));
        let mut seen = NodeSet::new();
        let mut options = Vec::new();
        let mut cheap = 0;
        for id in self.preemptable.iter().flat_map(|own| self.cluster.nodes_of(own.holder)) {
            let is_required = span.required.binary_search(id).is_ok();
            if candidates.contains(*id) && !seen.contains(*id) && (cheap < fewest || is_required) {
                seen.insert(*id);
                let Some(victims) = self.on_node(&mut gauge, self.cluster.node(*id)?) else { continue };
                cheap += u32::from(victims.len() == 1);
                options.push((!is_required, victims.len(), victims));
            }
        }
        options.sort();
        let lots = options.into_iter().take(fewest as usize + MAX_EXHAUSTIVE).map(|(.., victims)| victims);
        self.first_fit(&lots.collect_vec(), fewest as usize)
    }

    /// Spares whoever can be spared, the least expendable first. Where they are many, the counts decide for each, and a
    /// placement only for the outcome.
    fn pruned(&self, (mut victims, mut allocation): Found) -> Found {
        let nodes = allocation.node_set();
        let bears_on_nodes = self.cluster.bears_on(self.request, &nodes);
        victims.retain(|victim| bears_on_nodes(self.preemptable[*victim].holder));
        let place = |victims: &BTreeSet<usize>| {
            let scope = Scope { candidates: &nodes, ..*self.scope };
            self.evict(self.cluster, victims.iter().copied()).place(self.request, &scope).ok()
        };
        let mut gauge = Gauge::new(self.cluster, self.request, self.scope.uid, self.request.shape.least());
        let on_nodes: BTreeMap<NodeId, _> = nodes
            .iter()
            .filter_map(|id| self.cluster.node(id).map(|node| (id, (node, self.victims_on(node)))))
            .collect();
        let mut capacity = |id: NodeId, victims: &BTreeSet<usize>| {
            let (node, on_node) = on_nodes.get(&id)?;
            gauge.capacity(node, &self.fates(on_node, |victim| victims.contains(victim)))
        };
        let mut usable = Usable::default();
        for id in nodes.iter() {
            usable.set(id, capacity(id, &victims));
        }

        let are_few = victims.len() <= 2 * FEW;
        let mut needed = victims.clone();
        for &victim in victims.iter().rev() {
            needed.remove(&victim);
            let own = self.cluster.nodes_of(self.preemptable[victim].holder).iter().filter(|id| nodes.contains(**id));
            let before = own.map(|&id| (id, usable.set(id, capacity(id, &needed)))).collect_vec();
            if usable.suffice_for(self.request) {
                if !are_few {
                    continue;
                }
                if let Some(other) = place(&needed) {
                    allocation = other;
                    continue;
                }
            }
            needed.insert(victim);
            for (id, capacity) in before {
                usable.set(id, capacity);
            }
        }
        if are_few || needed.len() == victims.len() {
            return (needed, allocation);
        }
        place(&needed).map_or((victims, allocation), |other| (needed, other))
    }
}

impl Cluster {
    /// As few of `preemptable`, which has the most expendable first, as must give way, and where the request would
    /// then go. `None` if it would not fit even without all of them.
    pub fn victims(
        &self,
        request: &Request,
        scope: &Scope,
        preemptable: &[Preemptable],
    ) -> Option<(Vec<Holder>, Allocation)> {
        let candidates = request.span.narrow(scope.candidates).intersection(&self.available);
        let bears_on_candidates = self.bears_on(request, &candidates);
        let is_relevant = |own: &Preemptable| bears_on_candidates(own.holder);
        let relevant =
            preemptable.iter().enumerate().filter(|(_, own)| is_relevant(own)).map(|(at, own)| (own.holder, at));
        let search = Search { cluster: self, request, scope, preemptable, relevant: relevant.collect() };
        if let Ok(allocation) = self.place(request, scope) {
            return Some((Vec::new(), allocation));
        }
        let by_node = search.by_node(&candidates).map(|found| search.pruned(found));
        let count = by_node.as_ref().map_or(0, |(victims, _)| victims.len());
        let will_do = (count == 1 && request.span.max == 1) || count > MANY;
        let in_order = if will_do { None } else { search.in_order().map(|found| search.pruned(found)) };
        let (victims, allocation) =
            by_node.into_iter().chain(in_order).min_by_key(|(victims, _)| (victims.len(), victims.last().copied()))?;
        Some((victims.into_iter().map(|victim| preemptable[victim].holder).collect(), allocation))
    }
}
