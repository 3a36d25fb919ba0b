//! Chooses the jobs that must give way to another.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use itertools::Itertools;

use crate::fit::matcher::Attempt;
use crate::search::gather::Gatherer;
use crate::{Allocation, Cluster, Holder, Holding, Node, NodeSet, Request, Scope};

/// Up to this many preemptable jobs on a node, every set of them is considered.
const MAX_EXHAUSTIVE: usize = 8;

/// A job that may be preempted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Preemptable {
    pub holder: Holder,
    /// It would only be suspended, which frees its CPUs alone.
    pub suspend: bool,
}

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
    fn evict(&self, trial: &mut Cluster, victim: usize) {
        let Preemptable { holder, suspend } = self.preemptable[victim];
        if suspend { trial.suspend(holder) } else { trial.release(holder) }
    }

    /// The most expendable, until the request fits.
    fn in_order(&self) -> Option<(BTreeSet<usize>, Allocation)> {
        let mut trial = self.cluster.clone();
        let mut victims = BTreeSet::new();
        for victim in self.relevant.values().copied().sorted_unstable() {
            self.evict(&mut trial, victim);
            victims.insert(victim);
            let is_due = victims.len() <= 16 || victims.len().is_power_of_two() || victims.len() == self.relevant.len();
            if is_due && let Ok(allocation) = trial.place(self.request, self.scope) {
                return Some((victims, allocation));
            }
        }
        None
    }

    /// The fewest victims that make room on one node for an even share of the request.
    fn on_node(&self, gatherer: &mut Gatherer, node: &Node, share: &[u32]) -> Option<Vec<usize>> {
        let own = node.holdings().filter_map(|holding| self.relevant.get(&holding.holder).copied());
        let mut own = own.sorted_unstable().collect_vec();
        let mut fits = |victims: &[usize]| {
            let fate = |holding: &Holding| {
                victims.iter().map(|at| self.preemptable[*at]).find(|own| own.holder == holding.holder)
            };
            let stopped = node.holdings().filter(|holding| fate(holding).is_some_and(|victim| victim.suspend));
            let stopped: Vec<Holding> = stopped.map(|holding| Holding { suspended: true, ..holding.clone() }).collect();
            let staying = node.holdings_and_earmarks().filter(|holding| fate(holding).is_none());
            let free = node.free_with(staying.chain(&stopped));
            gatherer.group(&node.class, false, Arc::new(free), 0.into()).is_some_and(|group| group.holds(share))
        };
        if !fits(&own) {
            return None;
        }
        if own.len() <= MAX_EXHAUSTIVE {
            let sets = (0..1u32 << own.len()).sorted_by_key(|set| set.count_ones());
            let members = |set: u32| (0..own.len()).filter(|at| set >> at & 1 == 1).map(|at| own[at]).collect_vec();
            return sets.map(members).find(|victims| fits(victims));
        }
        for at in (0..own.len()).rev() {
            let spared = own.remove(at);
            if !fits(&own) {
                own.insert(at, spared);
            }
        }
        Some(own)
    }

    /// From the nodes that need fewest victims each.
    fn by_node(&self, candidates: &NodeSet) -> Option<(BTreeSet<usize>, Allocation)> {
        let span = &self.request.span;
        let share = self.request.shape.even_share(span.min);
        let mut gatherer = Gatherer::new(self.cluster, Attempt::last(self.request, self.scope.uid), span);
        let mut seen = NodeSet::new();
        let mut options = Vec::new();
        let mut cheap = 0;
        for id in self.preemptable.iter().flat_map(|own| self.cluster.nodes_of(own.holder)) {
            if candidates.contains(*id) && !seen.contains(*id) && (cheap < span.min || span.required.contains(id)) {
                seen.insert(*id);
                let Some(victims) = self.on_node(&mut gatherer, self.cluster.node(*id)?, &share) else { continue };
                cheap += u32::from(victims.len() == 1);
                options.push((!span.required.contains(id), victims.len(), victims));
            }
        }
        options.sort();
        let mut trial = self.cluster.clone();
        let mut victims = BTreeSet::new();
        for (_, _, more) in options.into_iter().take(span.min as usize + MAX_EXHAUSTIVE) {
            for victim in more {
                if victims.insert(victim) {
                    self.evict(&mut trial, victim);
                }
            }
            if let Ok(allocation) = trial.place(self.request, self.scope) {
                return Some((victims, allocation));
            }
        }
        None
    }

    /// Spares whoever can be spared, the least expendable first.
    fn pruned(&self, (mut victims, mut allocation): (BTreeSet<usize>, Allocation)) -> (BTreeSet<usize>, Allocation) {
        let nodes = allocation.node_set();
        let bears_on_nodes = self.cluster.bears_on(self.request, &nodes);
        victims.retain(|victim| bears_on_nodes(self.preemptable[*victim].holder));
        let mut trial = self.cluster.clone();
        for victim in &victims {
            self.evict(&mut trial, *victim);
        }
        for victim in victims.clone().into_iter().rev() {
            let mut spared = trial.clone();
            spared.restore(self.cluster, self.preemptable[victim].holder);
            if let Ok(other) = spared.place(self.request, &Scope { candidates: &nodes, ..*self.scope }) {
                trial = spared;
                allocation = other;
                victims.remove(&victim);
            }
        }
        (victims, allocation)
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
        let is_best = by_node.as_ref().is_some_and(|(victims, _)| victims.len() == 1 && request.span.max == 1);
        let in_order = if is_best { None } else { search.in_order().map(|found| search.pruned(found)) };
        let (victims, allocation) =
            by_node.into_iter().chain(in_order).min_by_key(|(victims, _)| (victims.len(), victims.last().copied()))?;
        Some((victims.into_iter().map(|victim| preemptable[victim].holder).collect(), allocation))
    }
}
