//! Partitions: as configured, with what scontrol has done to them since.

use std::sync::Arc;

use conf::{PartitionConfig, Topology};
use proto::Refusal;
use proto::control::{Reply, Settings, Verb};
use select_tres::{NodeId, NodeSet};

use super::nodes::capacity_of;
use super::{Core, settings};
use crate::accounts::{Tres, TresName};
use crate::model::Partition;
use crate::{Change, HistoryEntry, PartitionEdits};

const NAME_KEYS: &[&str] = &["partitionname", "partition"];

impl Core {
    /// Builds the partitions from the configuration and the edits. An edit that no longer applies is left out.
    pub(super) fn index_partitions(&mut self) {
        let mut configs = self.state.config.partitions.clone();
        for edits in &self.partition_edits {
            configs.retain(|config| config.name != edits.name || !(edits.deleted || edits.created));
            configs.extend((edits.created && !edits.deleted).then(|| PartitionConfig::new(&edits.name)));
            let Some(index) = configs.iter().position(|config| config.name == edits.name) else { continue };
            for (key, value) in &edits.edits {
                if configs[index].set(key, value).is_ok() && key == "default" && configs[index].default {
                    configs.iter_mut().for_each(|other| other.default = other.name == edits.name);
                }
            }
        }
        self.state.default_partition = configs.iter().find(|config| config.default).map(|config| config.name.clone());
        let partition =
            |config: PartitionConfig| Arc::new(Partition { nodes: self.nodes_matching(&config.nodes), config });
        self.state.partitions = Arc::new(configs.into_iter().map(partition).collect());

        let power = &self.state.config.power;
        let parts =
            power.suspend_exc_parts.iter().filter_map(|name| Some((self.state.partition(name)?.nodes.clone(), None)));
        self.power.kept_up = power
            .suspend_exc_nodes
            .iter()
            .map(|(nodes, count)| (self.nodes_matching(nodes), *count))
            .chain(parts)
            .collect();
        self.configure_ledger();
    }

    fn nodes_matching(&self, expression: &str) -> NodeSet {
        let Ok(selector) = self.state.config.selector(expression) else { return NodeSet::new() };
        self.state.nodes.iter().filter(|node| selector.matches(&node.config)).map(|node| node.id).collect()
    }

    /// For a node that is new, or has new features.
    pub(super) fn sort_into_partitions(&mut self, id: NodeId) {
        let Some(node) = self.state.node(id).cloned() else { return };
        for partition in Arc::make_mut(&mut self.state.partitions) {
            let belongs = self
                .state
                .config
                .selector(&partition.config.nodes)
                .is_ok_and(|selector| selector.matches(&node.config));
            if belongs != partition.nodes.contains(id) {
                let nodes = &mut Arc::make_mut(partition).nodes;
                if belongs { nodes.insert(id) } else { nodes.remove(id) }
            }
        }
    }

    pub(super) fn index_topology(&mut self) {
        let set = |names: &[String]| {
            names.iter().filter_map(|name| self.state.node_ids.get(name.as_str()).copied()).collect()
        };
        let topology = match &self.state.config.topology {
            Topology::Flat => return,
            Topology::Tree(switches) => {
                select_tres::Topology::tree(switches.iter().map(|it| (it.level, set(&it.nodes))).collect())
            }
            Topology::Blocks { blocks, sizes } => {
                select_tres::Topology::blocks(blocks.iter().map(|it| set(&it.nodes)).collect(), sizes)
            }
        };
        self.state.cluster.set_topology(topology);
    }

    /// Tells the ledger what each partition and the cluster have.
    pub(super) fn configure_ledger(&mut self) {
        let capacities: Vec<Tres> = self.state.nodes.iter().map(|node| capacity_of(node)).collect();
        let sum = |nodes: &mut dyn Iterator<Item = &Tres>| {
            let mut total = Tres::default();
            nodes.for_each(|node| total.add_all(node));
            total
        };
        let mut cluster = sum(&mut capacities.iter());
        for (name, license) in &self.state.licenses {
            cluster.set(TresName::license(name), license.total.into());
        }
        let partitions = self.state.partitions.iter();
        let partitions =
            partitions.map(|it| (&it.config, sum(&mut it.nodes.iter().filter_map(|id| capacities.get(id as usize)))));
        self.state.ledger.configure(self.state.config.clone(), partitions, cluster);
        self.shapes.forget();
        self.tallies.size_is_stale = true;
    }

    /// Tells the history what the cluster has, if that may have changed.
    pub(super) fn record_size(&mut self) {
        // Until the nodes have registered again, the types of their GPUs may be unknown.
        if !self.tallies.size_is_stale || self.awaits_nodes() || self.scheduler.capacity_changed {
            return;
        }
        self.tallies.size_is_stale = false;
        self.tell_history(HistoryEntry::Cluster(self.state.nodes.clone(), self.state.ledger.capacity(), self.now));
    }

    pub(super) fn administer_partition(&mut self, verb: Verb, settings: &Settings) -> Result<Reply, Refusal> {
        let name = settings::find(settings, NAME_KEYS).unwrap_or_default();
        let mut record = self.partition_edits.iter().find(|edits| edits.name == name).cloned().unwrap_or_default();
        record.name = name.into();
        let config = match verb {
            Verb::Create if name.is_empty() || name.contains(',') || name.eq_ignore_ascii_case("DEFAULT") => {
                return Err(Refusal::new("Invalid partition name specified"));
            }
            Verb::Create if self.state.partition(name).is_some() => {
                return Err(Refusal::new("Invalid partition name specified").note(format!("{name} exists already")));
            }
            Verb::Create => {
                record = PartitionEdits { name: name.into(), created: true, ..PartitionEdits::default() };
                PartitionConfig::new(name)
            }
            _ => self.partition_named(name)?.config.clone(),
        };
        if verb == Verb::Delete {
            let mut jobs = self.state.unfinished.iter().filter_map(|id| self.state.jobs.get(id));
            if let Some(job) = jobs.find(|job| job.partition().split(',').any(|theirs| theirs == name)) {
                return Err(Refusal::new("Partition is in use").note(format!("job {} is in it", job.label())));
            }
            (record.deleted, record.edits) = (true, Vec::new());
        } else {
            self.edit_partition(config, settings, &mut record.edits)?;
        }
        self.partition_edits.retain(|edits| edits.name != name);
        self.partition_edits.push(record);
        self.output.changes.push(Change::Partitions(self.partition_edits.clone()));
        self.index_partitions();
        self.scheduler.nodes_changed();
        self.review_queue();
        Ok(Reply::Done)
    }

    /// Checks each word against the partition as it stands, and adds it to `edits` in a form that can be replayed.
    fn edit_partition(
        &self,
        mut config: PartitionConfig,
        settings: &Settings,
        edits: &mut Settings,
    ) -> Result<(), Refusal> {
        for setting in settings::read(settings).filter(|setting| !NAME_KEYS.contains(&setting.key.as_str())) {
            let value = match (setting.key.as_str(), setting.sign) {
                ("nodes", Some(sign)) => {
                    let (mut nodes, named) =
                        (self.nodes_matching(&config.nodes), self.node_ids(setting.value)?.into_iter().collect());
                    if sign == '+' {
                        nodes.union_with(&named)
                    } else {
                        nodes.subtract(&named)
                    }
                    self.nodelist(nodes.iter())
                }
                (_, Some(_)) => return Err(setting.invalid("only Nodes can be added to or taken from")),
                (_, None) => setting.value.into(),
            };
            if setting.key == "nodes" {
                let selector = self.state.config.selector(&value).map_err(|cause| setting.invalid(cause))?;
                if let Some(name) = selector.names().filter(|name| !self.state.node_ids.contains_key(*name)).min() {
                    return Err(Refusal::new("Invalid node name specified").note(format!("there is no node {name}")));
                }
            }
            config.set(&setting.key, &value).map_err(|cause| setting.invalid(cause))?;
            edits.retain(|(key, _)| *key != setting.key);
            edits.push((setting.key, value));
        }
        Ok(())
    }
}
