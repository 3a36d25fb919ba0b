//! A whole configuration, as the daemons hold it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use crate::error::invalid;
use crate::mcs::Mcs;
use crate::node::NodeLine;
use crate::time::TimeZone;
use crate::{
    Accounting, CgroupConfig, ClientConfig, Daemons, Defaults, Extras, GresConfig, HealthCheck, Hooks, Imex, Invalid,
    Jobs, License, NodeConfig, NodeState, Note, PartitionConfig, Place, Power, Preempt, Priority, Scheduler, Select,
    Tasks, Topologies, hostlist,
};

/// The fields and methods of [`ClientConfig`] can be used as its own.
#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    pub client: ClientConfig,
    pub daemons: Daemons,
    pub jobs: Jobs,
    pub select: Select,
    pub defaults: Defaults,
    pub scheduler: Scheduler,
    pub priority: Priority,
    pub preempt: Preempt,
    pub accounting: Accounting,
    pub mcs: Mcs,
    pub hooks: Hooks,
    pub logins: crate::Logins,
    pub power: Power,
    pub health_check: HealthCheck,
    pub tasks: Tasks,
    pub licenses: Vec<License>,
    /// `GresTypes`, and any other name that a node or a device plugin has.
    pub gres_types: Vec<String>,
    /// In the natural order of their names.
    pub nodes: Vec<NodeConfig>,
    pub node_sets: Vec<NodeSet>,
    /// Their state and reason are already in `nodes`.
    pub down_nodes: Vec<DownNodes>,
    /// In the file's order.
    pub partitions: Vec<PartitionConfig>,
    pub gres: GresConfig,
    pub cgroup: CgroupConfig,
    pub topologies: Topologies,
    pub imex: Option<Imex>,
    pub extras: Extras,
    pub pyxis: crate::Pyxis,
    /// This host's, in which reservations repeat. It is UTC for files that are held in memory.
    pub time_zone: TimeZone,
    /// What has no effect, is not supported or looks like a mistake. Daemons log these.
    pub notes: Vec<Note>,
    /// Every file that was read, slurm.conf first.
    pub files: Vec<PathBuf>,
    /// What `scontrol show config` lists: each honoured or given key, in order, with its value or default.
    pub listing: Vec<(&'static str, String)>,
    pub(crate) node_index: HashMap<String, usize>,
}

impl std::ops::Deref for Config {
    type Target = ClientConfig;

    fn deref(&self) -> &ClientConfig {
        &self.client
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct NodeSet {
    pub name: String,
    pub nodes: Vec<String>,
    /// Nodes with this feature belong too.
    pub feature: Option<String>,
    pub place: Place,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DownNodes {
    pub nodes: String,
    pub state: NodeState,
    pub reason: Option<String>,
    pub place: Place,
}

/// What a `Nodes=` expression stands for. It can be put to nodes that join later.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodeSelector {
    all: bool,
    names: HashSet<String>,
    features: BTreeSet<String>,
}

impl NodeSelector {
    pub fn matches(&self, node: &NodeConfig) -> bool {
        self.all
            || self.names.contains(&node.name)
            || node.features.iter().any(|feature| self.features.contains(feature))
    }

    /// The nodes that it lists by name, in no order. They need not exist.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(String::as_str)
    }
}

/// `a100` from `feature{a100}`.
fn feature_in(item: &str) -> Option<&str> {
    item.strip_prefix("feature{")?.strip_suffix('}')
}

pub(crate) fn stands_for_several(item: &str) -> bool {
    item.eq_ignore_ascii_case("ALL") || feature_in(item).is_some()
}

impl Config {
    pub fn node(&self, name: &str) -> Option<&NodeConfig> {
        self.nodes.get(*self.node_index.get(name)?)
    }

    /// The node that runs on a host, by its full or short name.
    pub fn node_on_host(&self, host: &str) -> Option<&NodeConfig> {
        fn short(name: &str) -> &str {
            name.split('.').next().unwrap_or(name)
        }
        let with = |wanted: &dyn Fn(&str) -> bool| self.nodes.iter().find(|node| wanted(&node.hostname));
        with(&|name| name == host)
            .or_else(|| with(&|name| short(name).eq_ignore_ascii_case(short(host))))
            .or_else(|| self.node(short(host)))
            .or_else(|| self.node("localhost"))
    }

    pub fn partition(&self, name: &str) -> Option<&PartitionConfig> {
        self.partitions.iter().find(|partition| partition.name == name)
    }

    pub fn default_partition(&self) -> Option<&PartitionConfig> {
        self.partitions.iter().find(|partition| partition.default)
    }

    /// Reads a list of nodes, node sets, `feature{NAME}` and `ALL`.
    pub fn selector(&self, expression: &str) -> Result<NodeSelector, Invalid> {
        let mut selector = NodeSelector::default();
        for name in hostlist::expand(expression)? {
            let names = match self.node_sets.iter().find(|set| set.name == name) {
                Some(set) => {
                    selector.features.extend(set.feature.clone());
                    set.nodes.clone()
                }
                None => vec![name],
            };
            for name in names {
                if name.eq_ignore_ascii_case("ALL") {
                    selector.all = true;
                } else if let Some(feature) = feature_in(&name) {
                    selector.features.insert(feature.to_owned());
                } else {
                    selector.names.insert(name);
                }
            }
        }
        Ok(selector)
    }

    /// Nodes that slurm.conf does not list, from the `Key=Value` words of `slurmd -Z --conf` or `scontrol create`. One
    /// of them is `NodeName`; of a repeated key the last wins.
    pub fn dynamic_nodes(&self, words: &str) -> Result<Vec<NodeConfig>, Invalid> {
        let mut line = NodeLine::default();
        let mut names = None;
        for (key, value) in crate::split_pairs(words)? {
            if key.eq_ignore_ascii_case("NodeName") {
                names = Some(value);
            } else if let Some((_, remark)) = line.set(key, value)? {
                return Err(Invalid(remark));
            }
        }
        let mut nodes =
            line.nodes(names.ok_or_else(|| invalid!("NodeName is missing"))?, &Place::default(), &mut Vec::new())?;
        for node in nodes.iter_mut().filter(|node| node.port == 0) {
            node.port = self.slurmd_port;
        }
        Ok(nodes)
    }
}
