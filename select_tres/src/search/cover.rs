//! Picks nodes, in order of preference, until their capacities cover a request.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;

use super::gather::{Group, Tier};
use crate::bits::Sparse;
use crate::request::shape::{Portion, Shape, Span, even_share};
use crate::{NodeId, NodeSet};

/// Bounds the search when both tasks and GPUs must be spread over a limited number of nodes.
const MAX_BRANCHES: u32 = 2000;

pub(crate) type Picked<'l> = Vec<(NodeId, &'l Group<'l>)>;

/// Some of a group's nodes.
#[derive(Clone)]
pub(crate) struct Subset<'l> {
    pub group: &'l Group<'l>,
    pub nodes: Sparse,
}

impl<'l> Subset<'l> {
    pub fn each(&self) -> impl Iterator<Item = (NodeId, &'l Group<'l>)> {
        self.nodes.iter().map(|node| (node, self.group))
    }
}

pub(crate) fn within<'l>(subsets: &[Subset<'l>], nodes: &NodeSet) -> Vec<Subset<'l>> {
    let narrowed = subsets.iter().map(|subset| Subset { group: subset.group, nodes: subset.nodes.within(nodes) });
    narrowed.filter(|subset| !subset.nodes.is_empty()).collect()
}

pub(crate) fn nodes_in(subsets: &[Subset]) -> NodeSet {
    let mut nodes = NodeSet::new();
    for subset in subsets {
        subset.nodes.add_to(&mut nodes);
    }
    nodes
}

pub(crate) fn nodes_of(picked: &Picked) -> NodeSet {
    picked.iter().map(|(node, _)| *node).collect()
}

/// The highest tier that is used, and how many nodes of it. Less is better.
pub(crate) fn cost(picked: &Picked) -> (Tier, usize) {
    let highest = picked.iter().map(|(_, group)| group.tier).max().unwrap_or_default();
    (highest, picked.iter().filter(|(_, group)| group.tier == highest).count())
}

pub(super) fn minus(need: &[u32], capacity: &[u32], times: u32) -> Portion {
    need.iter().zip(capacity).map(|(need, room)| need.saturating_sub(room.saturating_mul(times))).collect()
}

/// How many nodes there are of each capacity.
#[derive(Default)]
pub(crate) struct Pool(BTreeMap<Portion, u32>);

impl Pool {
    pub fn add(&mut self, capacity: &Portion, nodes: u32) {
        *self.0.entry(capacity.clone()).or_default() += nodes;
    }

    pub fn remove(&mut self, capacity: &Portion) {
        self.0.entry(capacity.clone()).and_modify(|nodes| *nodes -= 1);
    }

    pub fn nodes(&self) -> u32 {
        self.0.values().sum()
    }

    /// The most of one amount that so many nodes can give.
    pub fn most(&self, slot: usize, nodes: u32) -> u64 {
        most(&self.0.iter().map(|(capacity, count)| (capacity, *count)).collect::<Vec<_>>(), slot, nodes)
    }

    /// Whether at most so many of its nodes can give all of `need`.
    pub fn covers(&self, need: &[u32], nodes: u32) -> bool {
        let groups = self.0.iter().rev().filter(|(_, count)| **count > 0).map(|(capacity, count)| (capacity, *count));
        need.iter().all(|need| *need == 0) || covers(&groups.collect::<Vec<_>>(), need, nodes, &mut { MAX_BRANCHES })
    }
}

fn most(groups: &[(&Portion, u32)], slot: usize, mut nodes: u32) -> u64 {
    let rooms = groups.iter().map(|(capacity, count)| (capacity[slot], *count));
    let mut sum = 0;
    for (room, count) in rooms.sorted_unstable().rev() {
        let taken = count.min(nodes);
        nodes -= taken;
        sum += u64::from(room) * u64::from(taken);
    }
    sum
}

fn covers(groups: &[(&Portion, u32)], need: &[u32], nodes: u32, budget: &mut u32) -> bool {
    let wanted = || need.iter().enumerate().filter(|(_, need)| **need > 0);
    if wanted().any(|(slot, need)| most(groups, slot, nodes) < u64::from(*need)) {
        return false;
    }
    // The bound is exact for one amount, and when every node may be used. Past the budget it is taken on trust.
    if wanted().count() < 2 || groups.iter().map(|(_, count)| count).sum::<u32>() <= nodes || *budget == 0 {
        return true;
    }
    *budget -= 1;
    let (capacity, count) = groups[0];
    (0..=count.min(nodes)).rev().any(|taken| covers(&groups[1..], &minus(need, capacity, taken), nodes - taken, budget))
}

/// What the picked nodes must add up to.
#[derive(Clone)]
pub(crate) struct Goal {
    pub need: Portion,
    pub min: u32,
    pub max: u32,
    pub greedy: bool,
    pub least_loaded: bool,
}

struct Picker<'g, 'l> {
    goal: &'g Goal,
    target: u32,
    picked: Picked<'l>,
    left: Portion,
    pool: Pool,
}

impl<'l> Picker<'_, 'l> {
    fn is_done(&self) -> bool {
        self.picked.len() as u32 >= self.target && self.left.iter().all(|left| *left == 0)
    }

    fn share(&self) -> Portion {
        even_share(&self.goal.need, &self.left, self.target.saturating_sub(self.picked.len() as u32))
    }

    /// Takes a node unless the rest could then not be found.
    fn take(&mut self, node: NodeId, group: &'l Group<'l>) -> bool {
        let Some(slots) = self.goal.max.checked_sub(self.picked.len() as u32 + 1) else { return false };
        let left = minus(&self.left, &group.capacity, 1);
        self.pool.remove(&group.capacity);
        if !self.pool.covers(&left, slots) {
            self.pool.add(&group.capacity, 1);
            return false;
        }
        self.left = left;
        self.picked.push((node, group));
        true
    }

    /// Those that can take an even share come first, by rank; then the others, the largest first.
    fn sort(&self, subsets: &mut [Subset<'l>]) {
        let share = self.share();
        let contested = subsets.iter().filter(|subset| subset.group.holds(&share)).nth(1).is_some();
        subsets.sort_by_cached_key(|Subset { group, nodes }| {
            let short = minus(&share, &group.capacity, 1);
            let relative = |(short, share): (&u32, &u32)| (u64::from(*short) << 20).div_ceil(u64::from(*share).max(1));
            let shortfall: u64 = short.iter().zip(&share).map(relative).sum();
            let load = Reverse(if self.goal.least_loaded { group.fit.free.cpus.len() } else { 0 });
            let rank = if shortfall == 0 && contested { group.rank(&share) } else { None };
            (shortfall, load, rank.is_none(), rank, !group.favoured, nodes.iter().next())
        });
    }

    fn take_from(&mut self, tier: &mut [Subset<'l>]) {
        self.sort(tier);
        for at in 0..tier.len() {
            while !self.is_done() && !tier[at].nodes.is_empty() {
                // A node that is added for the rest may have a smaller part than the others, which a fuller one can take.
                if self.picked.len() as u32 >= self.target && tier[at].group.holds(&self.left) {
                    self.sort(&mut tier[at..]);
                }
                let Subset { group, nodes } = &mut tier[at];
                let Some(node) = nodes.first() else { break };
                if !self.take(node, group) {
                    break;
                }
                nodes.remove(node);
            }
        }
    }
}

impl Goal {
    pub fn new(shape: &Shape, span: &Span) -> Self {
        Self { need: shape.need(), min: span.min, max: span.max, greedy: span.greedy, least_loaded: span.least_loaded }
    }

    pub fn even_share(&self, nodes: u32) -> Portion {
        even_share(&self.need, &self.need, nodes)
    }

    /// Adds nodes from `subsets` to those that are `given`.
    pub fn cover<'l>(&self, subsets: &[Subset<'l>], given: &Picked<'l>) -> Option<Picked<'l>> {
        let mut pool = Pool::default();
        for subset in subsets {
            pool.add(&subset.group.capacity, subset.nodes.len());
        }
        let left = given.iter().fold(self.need.clone(), |left, (_, group)| minus(&left, &group.capacity, 1));
        let available = pool.nodes() + given.len() as u32;
        if available < self.min || !pool.covers(&left, self.max.checked_sub(given.len() as u32)?) {
            return None;
        }
        let target = if self.greedy { self.max.min(available) } else { self.min };
        let mut picker = Picker { goal: self, target, picked: given.clone(), left, pool };
        let mut subsets = subsets.to_vec();
        subsets.sort_by_key(|subset| subset.group.tier);
        for tier in subsets.chunk_by_mut(|a, b| a.group.tier == b.group.tier) {
            if !picker.is_done() {
                picker.take_from(tier);
            }
        }
        picker.is_done().then_some(picker.picked)
    }
}
