//! Conditions on the set of nodes as a whole: features in brackets, `--contiguous` and the network.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::cover::{Goal, Picked, Subset, cost, minus, nodes_in, nodes_of, within};
use super::segments::Segments;
use crate::request::constraint::{Constraint, Test};
use crate::request::shape::Span;
use crate::topology::Topology;
use crate::{NodeSet, Rejection};

/// How many sets of leaves under one switch are tried before all of them are.
const MAX_LEAF_TRIES: u32 = 16;

#[derive(Clone, Copy)]
pub(crate) struct Arranger<'a> {
    pub goal: &'a Goal,
    pub span: &'a Span,
    pub constraint: &'a Constraint,
    pub topology: &'a Topology,
    /// The most leaf switches to span.
    pub leaves: Option<u32>,
}

fn has(test: &Test, subset: &Subset) -> bool {
    test.holds(&subset.group.fit.class().spec.features)
}

impl Arranger<'_> {
    pub fn arrange<'l>(&self, subsets: &[Subset<'l>], given: &Picked<'l>) -> Result<Picked<'l>, Rejection> {
        if self.constraint.matching.is_empty() {
            return self.on_network(subsets, given);
        }
        let suits_given = |test: &&Test| given.iter().all(|(_, group)| test.holds(&group.fit.class().spec.features));
        let tests = self.constraint.matching.iter().filter(suits_given);
        let passing = |test| subsets.iter().filter(|subset| has(test, subset)).cloned().collect_vec();
        let outcomes = tests.map(|test| self.on_network(&passing(test), given));
        let order = |outcome: &Result<Picked, Rejection>| match outcome {
            Ok(picked) => Ok(self.preference(picked)),
            Err(rejection) => Err(*rejection == Rejection::Busy),
        };
        outcomes.min_by_key(order).unwrap_or(Err(Rejection::Busy))
    }

    /// Less is better.
    fn preference(&self, picked: &Picked) -> impl Ord + use<> {
        (if self.goal.greedy { usize::MAX - picked.len() } else { 0 }, cost(picked))
    }

    fn on_network<'l>(&self, subsets: &[Subset<'l>], given: &Picked<'l>) -> Result<Picked<'l>, Rejection> {
        let anywhere = self.anywhere(subsets, given).ok_or(Rejection::Busy)?;
        if anywhere.len() <= given.len().max(1) || !self.topology.knows(&nodes_of(&anywhere)) {
            return Ok(anywhere);
        }
        if let Some(segment) = self.span.segment
            && (segment as usize) < anywhere.len()
            && self.topology.is_blocks()
        {
            let segments = Segments { goal: self.goal, span: self.span, topology: self.topology, size: segment };
            let picked = segments.pick(subsets, given, anywhere.len() as u32);
            return picked.and_then(|picked| self.counted(&[], &picked)).ok_or(Rejection::Busy);
        }
        // Weight comes before the network, unless the job has said otherwise or there is no other way.
        let as_light =
            |picked: &Picked| cost(picked) <= cost(&anywhere) && (!self.goal.greedy || picked.len() == anywhere.len());
        let as_close =
            |picked: &Picked| self.leaves.is_none_or(|most| self.topology.leaves_of(&nodes_of(picked)) <= most);
        let nodes = anywhere.len() as u32;
        let found = self.under_switch(subsets, given, nodes, &|picked| as_light(picked) && as_close(picked));
        found.or_else(|| self.under_switch(subsets, given, self.goal.min, &as_close)).ok_or_else(|| {
            let only_switches =
                self.leaves.is_some() && self.under_switch(subsets, given, self.goal.min, &|_| true).is_some();
            if only_switches { Rejection::Switches } else { Rejection::Busy }
        })
    }

    /// Under the lowest switch that can take it; among those of one level, the one with fewest nodes to spare.
    fn under_switch<'l>(
        &self,
        subsets: &[Subset<'l>],
        given: &Picked<'l>,
        nodes: u32,
        accept: &dyn Fn(&Picked) -> bool,
    ) -> Option<Picked<'l>> {
        let required = nodes_of(given);
        let mut usable = nodes_in(subsets);
        usable.union_with(&required);
        let least = if self.goal.greedy { nodes } else { self.goal.min };
        self.topology.levels().find_map(|level| {
            let rooms = level.iter().map(|switch| (switch.nodes.common(&usable), switch));
            let rooms = rooms.filter(|(room, switch)| *room >= least && required.is_subset(&switch.nodes));
            rooms.sorted_by_key(|(room, _)| *room).find_map(|(_, switch)| {
                let accept = |picked: &Picked| accept(picked) && picked.len() as u32 >= switch.fewest;
                self.on_few_leaves(subsets, given, &switch.nodes.intersection(&usable), nodes, &accept)
            })
        })
    }

    /// Takes the leaves with most room until one can take the rest, and then the smallest that can.
    fn on_few_leaves<'l>(
        &self,
        subsets: &[Subset<'l>],
        given: &Picked<'l>,
        usable: &NodeSet,
        nodes: u32,
        accept: &dyn Fn(&Picked) -> bool,
    ) -> Option<Picked<'l>> {
        let required = nodes_of(given);
        let leaves = self.topology.leaves().iter().filter(|leaf| leaf.nodes.intersects(usable));
        let (first, mut others): (Vec<NodeSet>, Vec<NodeSet>) =
            leaves.map(|leaf| leaf.nodes.intersection(usable)).partition(|leaf| leaf.intersects(&required));
        others.sort_by_key(|leaf| std::cmp::Reverse(leaf.len()));
        let mut open = NodeSet::union(&first);
        let mut tries = 0;
        while !others.is_empty() && tries < MAX_LEAF_TRIES {
            let Some(missing) = nodes.checked_sub(open.len()).filter(|missing| *missing > 0) else {
                if let Some(picked) = self.anywhere(&within(subsets, &open), given).filter(accept) {
                    return Some(picked);
                }
                tries += 1;
                open.union_with(&others.remove(0));
                continue;
            };
            let enough = others.iter().enumerate().filter(|(_, leaf)| leaf.len() >= missing);
            open.union_with(&others.remove(enough.min_by_key(|(_, leaf)| leaf.len()).map_or(0, |(at, _)| at)));
        }
        self.anywhere(&within(subsets, usable), given).filter(accept)
    }

    fn anywhere<'l>(&self, subsets: &[Subset<'l>], given: &Picked<'l>) -> Option<Picked<'l>> {
        if self.span.contiguous && self.goal.max > 1 {
            self.contiguous(subsets, given)
        } else {
            self.counted(subsets, given)
        }
    }

    /// The lightest run of consecutive nodes that will do.
    fn contiguous<'l>(&self, subsets: &[Subset<'l>], given: &Picked<'l>) -> Option<Picked<'l>> {
        let by_id: BTreeMap<_, _> = subsets.iter().flat_map(Subset::each).chain(given.iter().copied()).collect();
        let all: Picked = by_id.into_iter().collect();
        let first = given.iter().map(|(node, _)| *node).min();
        let last = given.iter().map(|(node, _)| *node).max();
        let mut best: Option<Picked> = None;
        for run in all.chunk_by(|a, b| a.0 + 1 == b.0) {
            for start in (0..run.len()).take_while(|start| first.is_none_or(|first| run[*start].0 <= first)) {
                let longest = &run[start..run.len().min(start.saturating_add(self.goal.max as usize))];
                let mut left = self.goal.need.clone();
                let enough = (1..).zip(longest).position(|(count, (node, group))| {
                    left = minus(&left, &group.capacity, 1);
                    count >= self.goal.min
                        && left.iter().all(|left| *left == 0)
                        && last.is_none_or(|last| *node >= last)
                });
                let Some(end) = enough else { continue };
                let window = if self.goal.greedy { longest } else { &longest[..=end] }.to_vec();
                if best.as_ref().is_none_or(|best| self.preference(&window) < self.preference(best)) {
                    best = self.counted(&[], &window).or(best);
                }
            }
        }
        best
    }

    /// First finds nodes for the counts of `--constraint`, starting with the feature that has fewest to spare.
    fn counted<'l>(&self, subsets: &[Subset<'l>], given: &Picked<'l>) -> Option<Picked<'l>> {
        if self.constraint.counts.is_empty() {
            return self.goal.cover(subsets, given);
        }
        let mut counts: Vec<&(Test, u32)> = self.constraint.counts.iter().collect();
        let mut own: Vec<Subset> = given.iter().map(|&(node, group)| Subset { group, nodes: node.into() }).collect();
        let mut others = subsets.to_vec();
        let mut picked = given.clone();
        counts.sort_by_cached_key(|(test, count)| {
            let nodes = own.iter().chain(&others).filter(|subset| has(test, subset)).map(|subset| subset.nodes.len());
            nodes.sum::<u32>().saturating_sub(*count)
        });
        let share = self.goal.even_share(self.goal.max);
        for (index, (test, count)) in counts.iter().enumerate() {
            let wanted_later =
                |subset: &Subset| counts[index + 1..].iter().filter(|(test, _)| has(test, subset)).count();
            own.sort_by_cached_key(wanted_later);
            others.sort_by_cached_key(|subset| {
                (!subset.group.holds(&share), wanted_later(subset), subset.group.tier, subset.nodes.first())
            });
            for _ in 0..*count {
                let is_spare = |subset: &&mut Subset| !subset.nodes.is_empty() && has(test, subset);
                let subset = own.iter_mut().chain(&mut others).find(is_spare)?;
                let node = subset.nodes.first()?;
                subset.nodes.remove(node);
                if !given.iter().any(|(own, _)| *own == node) {
                    picked.push((node, subset.group));
                }
            }
        }
        others.retain(|subset| !subset.nodes.is_empty());
        self.goal.cover(&others, &picked)
    }
}
