//! Which ranks of a step run on which node.
//!
//! Every node of the step is told, so a list of them all would make a launch cost the square of its width.

message! {
    pub struct RankMap {
        /// The step's nodes in its own order, as a hostlist.
        pub nodelist: String,
        pub groups: Vec<RankGroup>,
    }

    /// Nodes in a row, each of which has the ranks of the one before it plus `shift`.
    pub struct RankGroup {
        pub nodes: u32,
        /// Those of its first node.
        pub ranks: Vec<u32>,
        pub shift: u32,
    }
}

impl RankMap {
    pub fn new(nodelist: String, ranks_by_node: impl IntoIterator<Item = Vec<u32>>) -> Self {
        let mut groups: Vec<RankGroup> = Vec::new();
        for ranks in ranks_by_node {
            if !groups.last_mut().is_some_and(|group| group.try_add(&ranks)) {
                groups.push(RankGroup { nodes: 1, ranks, shift: 0 });
            }
        }
        Self { nodelist, groups }
    }

    pub fn by_node(&self) -> impl Iterator<Item = Vec<u32>> {
        self.groups.iter().flat_map(|group| (0..group.nodes).map(|node| group.ranks_at(node, group.shift)))
    }
}

impl RankGroup {
    fn ranks_at(&self, node: u32, shift: u32) -> Vec<u32> {
        self.ranks.iter().map(|rank| rank.wrapping_add(node.wrapping_mul(shift))).collect()
    }

    /// Takes the next node in, if its ranks go on with the pattern. The second node sets the pattern.
    fn try_add(&mut self, ranks: &[u32]) -> bool {
        let shift = match (self.ranks.first(), ranks.first()) {
            (Some(first), Some(next)) if self.nodes == 1 => next.wrapping_sub(*first),
            _ => self.shift,
        };
        let follows = self.ranks_at(self.nodes, shift) == ranks;
        if follows {
            self.shift = shift;
            self.nodes += 1;
        }
        follows
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn block_and_cyclic_distributions_take_one_group_each() {
        let block = (0..1000).map(|node| vec![2 * node, 2 * node + 1]);
        let cyclic = (0..1000).map(|node| vec![node, node + 1000]);
        assert_eq!(RankMap::new(String::new(), block).groups, [RankGroup { nodes: 1000, ranks: vec![0, 1], shift: 2 }]);
        assert_eq!(RankMap::new(String::new(), cyclic).groups.len(), 1);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_ranks_come_back_as_they_were(nodes in prop::collection::vec(prop::collection::vec(0..4u32, 0..3), 0..12)) {
            let map = RankMap::new(String::new(), nodes.clone());
            prop_assert_eq!(map.by_node().collect::<Vec<_>>(), nodes);
        }
    }
}
