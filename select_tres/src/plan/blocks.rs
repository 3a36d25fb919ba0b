//! Whole nodes that are set aside, once or in rounds.

use std::collections::BTreeMap;
use std::sync::Arc;

use smallvec::SmallVec;

use super::window::Window;
use crate::bits::Sparse;
use crate::{NodeId, NodeSet, Scope, Time};

/// No job enters a block with this tag.
pub(super) const NOBODYS: u64 = u64::MAX;

/// Starts and ends that rise, and do not overlap.
#[derive(Clone, Debug)]
pub(super) struct Rounds(Arc<[(Time, Time)]>);

impl Rounds {
    fn new(rounds: impl IntoIterator<Item = (Time, Time)>) -> Self {
        let mut rounds: Vec<_> = rounds.into_iter().filter(|(start, end)| start < end).collect();
        rounds.sort_unstable();
        rounds.dedup_by(|later, earlier| {
            let is_joined = later.0 <= earlier.1;
            if is_joined {
                earlier.1 = earlier.1.max(later.1);
            }
            is_joined
        });
        Self(rounds.into())
    }

    /// The first that is not over at this time.
    fn next(&self, time: Time) -> Option<(Time, Time)> {
        self.0.get(self.0.partition_point(|(_, end)| *end <= time)).copied()
    }

    fn overlap(&self, window: Window) -> Option<(Time, Time)> {
        self.next(window.start).filter(|(start, _)| *start < window.end)
    }
}

#[derive(Clone, Debug)]
struct Block {
    tag: u64,
    nodes: Sparse,
    rounds: Rounds,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Blocks {
    blocks: Vec<Block>,
    /// By tag: its precedence, and its nodes.
    precedences: BTreeMap<u64, (u8, NodeSet)>,
}

impl Blocks {
    pub fn len(&self) -> usize {
        self.blocks.len()
    }

    pub fn push(&mut self, tag: u64, nodes: &NodeSet, rounds: impl IntoIterator<Item = (Time, Time)>) {
        self.blocks.push(Block { tag, nodes: nodes.into(), rounds: Rounds::new(rounds) });
    }

    pub fn pop(&mut self) {
        self.blocks.pop();
    }

    pub fn give_precedence(&mut self, tag: u64, precedence: u8, nodes: &NodeSet) {
        self.precedences.insert(tag, (precedence, nodes.clone()));
    }

    pub fn rounds(&self) -> impl Iterator<Item = (Time, Time)> {
        self.blocks.iter().flat_map(|block| block.rounds.0.iter().copied())
    }

    /// The nodes that a block keeps from a job.
    fn closed_by(&self, block: &Block, scope: &Scope) -> Sparse {
        if Some(block.tag) == scope.admitted_to {
            return Sparse::default();
        }
        let theirs = || self.precedences.get(&block.tag).map_or(0, |(precedence, _)| *precedence);
        match scope.admitted_to.and_then(|tag| self.precedences.get(&tag)) {
            Some((precedence, nodes)) if block.tag != NOBODYS && *precedence >= theirs() => block.nodes.outside(nodes),
            _ => block.nodes.clone(),
        }
    }

    /// The nodes that are kept from a job at some time in the window.
    pub fn closed_during(&self, scope: &Scope, window: Window) -> NodeSet {
        let mut closed = NodeSet::new();
        for block in self.blocks.iter().filter(|block| block.rounds.overlap(window).is_some()) {
            self.closed_by(block, scope).add_to(&mut closed);
        }
        closed
    }

    pub fn by_node(&self, scope: &Scope) -> Closures<'_> {
        let mut by_node: Vec<SmallVec<[&Rounds; 2]>> = Vec::new();
        for block in &self.blocks {
            for id in self.closed_by(block, scope).within(scope.candidates).iter() {
                by_node.resize(by_node.len().max(id as usize + 1), SmallVec::new());
                by_node[id as usize].push(&block.rounds);
            }
        }
        Closures(by_node)
    }
}

/// When each node is closed to one job.
pub(super) struct Closures<'a>(Vec<SmallVec<[&'a Rounds; 2]>>);

impl Closures<'_> {
    pub fn on(&self, id: NodeId) -> &[&Rounds] {
        self.0.get(id as usize).map_or(&[], SmallVec::as_slice)
    }

    /// The first window from this one on in which the node is not closed.
    pub fn first_gap(&self, id: NodeId, mut window: Window) -> Window {
        while let Some((_, end)) = self.on(id).iter().filter_map(|rounds| rounds.overlap(window)).max() {
            window = window.moved_to(end);
        }
        window
    }

    /// For a node that is open at this time: when it is next closed.
    pub fn next_start(&self, id: NodeId, time: Time) -> Option<Time> {
        self.on(id).iter().filter_map(|rounds| rounds.next(time)).map(|(start, _)| start).min()
    }
}
