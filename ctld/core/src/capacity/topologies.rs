//! Giving the selector the topologies: as they are configured, or as the nodes report their NVLink domains.

use conf::Topology;

use super::Capacity;
use crate::nodes::NodeTable;

impl Capacity {
    /// Call it when nodes have come or gone.
    pub fn index_topology(&mut self, nodes: &NodeTable) {
        self.set_topologies(nodes, |_| true);
    }

    /// Call it after [`Self::set_node`].
    pub fn index_cliques(&mut self, nodes: &NodeTable) {
        if std::mem::take(&mut self.have_cliques_changed) {
            self.set_topologies(nodes, |topology| matches!(topology, Topology::Cliques { .. }));
        }
    }

    fn set_topologies(&mut self, nodes: &NodeTable, is_due: impl Fn(&Topology) -> bool) {
        let topologies = &self.config.topologies;
        for (name, topology) in topologies.all().filter(|(_, topology)| is_due(topology)) {
            let built = match topology {
                Topology::Flat => select_tres::Topology::default(),
                Topology::Tree(switches) => {
                    select_tres::Topology::tree(switches.iter().map(|it| (it.level, nodes.set_of(&it.nodes))).collect())
                }
                Topology::Blocks { blocks, sizes } => {
                    select_tres::Topology::blocks(blocks.iter().map(|it| nodes.set_of(&it.nodes)).collect(), sizes)
                }
                Topology::Cliques { sizes, enforced } => {
                    let cliques = self.cluster.cliques().into_iter().map(|(_, nodes)| nodes).collect();
                    select_tres::Topology::cliques(cliques, sizes, *enforced)
                }
            };
            if name == topologies.default_name() {
                self.cluster.set_topology(built.clone());
            }
            self.cluster.set_named_topology(name, built);
        }
    }
}
