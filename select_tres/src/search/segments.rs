//! `--segment`: a job in groups of equal size, each within one block.

use super::cover::{Goal, Picked, Subset, nodes_in, nodes_of, within};
use crate::NodeSet;
use crate::request::shape::Span;
use crate::topology::{Switch, Topology};

pub(super) struct Segments<'a> {
    pub goal: &'a Goal,
    pub span: &'a Span,
    pub topology: &'a Topology,
    /// In nodes.
    pub size: u32,
}

impl Segments<'_> {
    /// `free` is how many nodes the job would get if it had no segments.
    pub fn pick<'l>(&self, subsets: &[Subset<'l>], given: &Picked<'l>, free: u32) -> Option<Picked<'l>> {
        if !self.goal.greedy {
            let rounded_down = free - free % self.size;
            let nodes = if rounded_down >= self.goal.min { rounded_down } else { free.next_multiple_of(self.size) };
            return self.exactly(subsets, given, nodes);
        }
        let mut usable = nodes_in(subsets);
        usable.union_with(&nodes_of(given));
        let most = self.room(&usable).min(free) / self.size;
        (self.goal.min.div_ceil(self.size)..=most)
            .rev()
            .find_map(|segments| self.exactly(subsets, given, segments * self.size))
    }

    /// The blocks of the smallest size that holds a segment.
    fn blocks(&self) -> &[Switch] {
        self.topology.levels().find(|level| level[0].size >= self.size).unwrap_or_default()
    }

    /// At most how many of these nodes make whole segments.
    fn room(&self, nodes: &NodeSet) -> u32 {
        let base = self.topology.leaves().first().map_or(1, |block| block.size);
        let segments_in = |block: &Switch| {
            let segments = block.nodes.common(nodes) / self.size;
            let apart = (block.size / base) / self.size.div_ceil(base);
            if self.span.spread_segments { segments.min(apart) } else { segments }
        };
        self.blocks().iter().map(segments_in).sum::<u32>() * self.size
    }

    fn exactly<'l>(&self, subsets: &[Subset<'l>], given: &Picked<'l>, nodes: u32) -> Option<Picked<'l>> {
        let share = self.goal.even_share(nodes);
        let subsets: Vec<Subset> = subsets.iter().filter(|subset| subset.group.holds(&share)).cloned().collect();
        if !self.span.consolidate_segments {
            return self.fill(&subsets, given, nodes);
        }
        // The job waits for a block of the smallest size that could hold it, as one without segments does.
        let could_hold = |block: &Switch| self.room(&block.nodes) >= nodes;
        let level = self.topology.levels().find(|level| level.iter().any(could_hold))?;
        let required = nodes_of(given);
        let usable = nodes_in(&subsets);
        let mut blocks: Vec<&Switch> = level.iter().filter(|block| required.is_subset(&block.nodes)).collect();
        blocks.sort_by_cached_key(|block| block.nodes.common(&usable));
        blocks.into_iter().find_map(|block| self.fill(&within(&subsets, &block.nodes), given, nodes))
    }

    /// Takes segments from the blocks that the job names nodes in, and then from those with least to spare.
    fn fill<'l>(&self, subsets: &[Subset<'l>], given: &Picked<'l>, nodes: u32) -> Option<Picked<'l>> {
        let share = self.goal.even_share(nodes);
        let mut usable = nodes_in(subsets);
        // The nodes that the job names, and that are in no segment yet.
        let mut required = nodes_of(given);
        let mut blocks: Vec<&Switch> = self.blocks().iter().collect();
        blocks.sort_by_cached_key(|block| (!block.nodes.intersects(&required), block.nodes.common(&usable)));
        let mut picked = Picked::new();
        for block in blocks {
            loop {
                let mut named = required.intersection(&block.nodes);
                let allowed = nodes.checked_sub(picked.len() as u32 + self.owed(&required.difference(&named)))?;
                let mut count = (block.nodes.common(&usable) + named.len()).min(allowed) / self.size * self.size;
                if self.span.spread_segments {
                    count = count.min(self.size);
                    named = named.lowest(self.size);
                }
                if count == 0 {
                    break;
                }
                let need = share.iter().map(|each| each.saturating_mul(count)).collect();
                let goal = Goal { need, min: count, max: count, ..self.goal.clone() };
                let own: Picked = given.iter().filter(|(node, _)| named.contains(*node)).copied().collect();
                let taken = goal.cover(&within(subsets, &block.nodes.intersection(&usable)), &own)?;
                required.subtract(&named);
                let mut used = nodes_of(&taken);
                if self.span.spread_segments {
                    used = self.topology.around(used.iter());
                }
                if used.intersects(&required) {
                    return None;
                }
                usable.subtract(&used);
                picked.extend(taken);
            }
        }
        let is_complete = picked.len() as u32 == nodes && required.is_empty();
        is_complete.then_some(picked)
    }

    /// How many nodes the segments around these named ones will take.
    fn owed(&self, named: &NodeSet) -> u32 {
        if named.is_empty() {
            return 0;
        }
        self.blocks().iter().map(|block| block.nodes.common(named).next_multiple_of(self.size)).sum()
    }
}
