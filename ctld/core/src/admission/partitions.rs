//! Partitions: as configured, with what scontrol has done to them since.

use std::collections::BTreeMap;
use std::sync::Arc;

use conf::{Access, Config, PartitionConfig};
use proto::Refusal;
use proto::control::{Settings, Verb};
use select_tres::NodeId;

use super::Admission;
use crate::change::Change;
use crate::context::Context;
use crate::jobs::JobTable;
use crate::model::Partition;
use crate::nodes::NodeTable;
use crate::refusal::Refused;
use crate::saved::PartitionEdits;
use crate::settings::{self, Setting};

const NAME_KEYS: &[&str] = &["partitionname", "partition"];

impl Admission {
    /// Builds the partitions from the configuration and the edits. An edit that no longer applies is left out.
    pub(super) fn index_partitions(&mut self, nodes: &NodeTable) {
        let mut configs = self.config.partitions.clone();
        for edits in &self.partition_edits {
            if edits.deleted || edits.created {
                configs.retain(|config| config.name != edits.name);
            }
            if edits.created && !edits.deleted {
                configs.push(PartitionConfig::new(&edits.name));
            }
            let Some(index) = configs.iter().position(|config| config.name == edits.name) else { continue };
            for (key, value) in &edits.edits {
                if configs[index].set(key, value).is_ok() && key == "default" && configs[index].default {
                    configs.iter_mut().for_each(|other| other.default = other.name == edits.name);
                }
            }
        }
        self.policy.default_partition = configs.iter().find(|config| config.default).map(|config| config.name.clone());
        let mut selectors = BTreeMap::new();
        let mut partitions = Vec::new();
        for config in configs {
            let same = self.partitions.iter().find(|old| old.config.nodes == config.nodes);
            let (selector, members) = match self.selectors.get(&config.nodes).zip(same) {
                Some((selector, old)) => (selector.clone(), old.nodes.clone()),
                None => {
                    let selector = self.config.selector(&config.nodes).unwrap_or_default();
                    let members = nodes.selected_by(&selector);
                    (Arc::new(selector), members)
                }
            };
            selectors.insert(config.nodes.clone(), selector);
            partitions.push(Arc::new(Partition { nodes: members, config }));
        }
        self.selectors = selectors;
        self.policy.partitions = Arc::new(partitions);
        self.measure(nodes);
    }

    /// Takes up a new configuration, and drops what it does not keep of scontrol's changes to partitions.
    pub fn reconfigure(&mut self, cx: &mut Context, config: Arc<Config>, nodes: &NodeTable) {
        let kept = self.edits_kept_under(&config);
        if kept != self.partition_edits {
            cx.store(Change::Partitions(kept.clone()));
            self.partition_edits = kept;
        }
        if !config.node_sets.iter().map(meaning).eq(self.config.node_sets.iter().map(meaning)) {
            self.selectors.clear();
        }
        self.policy.config = config;
        self.index_partitions(nodes);
        self.policy.ledger.reset_usage_if_told();
    }

    /// For a node that is new, has new features, or has been removed.
    pub fn sort_into_partitions(&mut self, id: NodeId, nodes: &NodeTable) {
        let node = nodes.get(id);
        for partition in Arc::make_mut(&mut self.policy.partitions) {
            let selector = self.selectors.get(&partition.config.nodes);
            let belongs = selector.zip(node).is_some_and(|(selector, node)| selector.matches(&node.config));
            if belongs != partition.nodes.contains(id) {
                let members = &mut Arc::make_mut(partition).nodes;
                if belongs { members.insert(id) } else { members.remove(id) }
            }
        }
    }

    pub fn administer_partition(
        &mut self,
        cx: &mut Context,
        jobs: &JobTable,
        nodes: &NodeTable,
        verb: Verb,
        settings: &Settings,
    ) -> Result<(), Refusal> {
        let name = settings::find(settings, NAME_KEYS).unwrap_or_default();
        let earlier = self.partition_edits.iter().find(|edits| edits.name == name);
        let mut record = PartitionEdits { name: name.into(), ..earlier.cloned().unwrap_or_default() };
        match verb {
            Verb::Create if name.is_empty() || name.contains(',') || name.eq_ignore_ascii_case("DEFAULT") => {
                return Err(Refused::PartitionName.into());
            }
            Verb::Create if self.partition(name).is_some() => {
                return Err(Refused::PartitionName.note(format!("{name} exists already")));
            }
            Verb::Create => {
                record = PartitionEdits { name: name.into(), created: true, ..PartitionEdits::default() };
                self.add_edits(PartitionConfig::new(name), settings, nodes, &mut record.edits)?;
            }
            Verb::Update => {
                self.add_edits(self.partition_named(name)?.config.clone(), settings, nodes, &mut record.edits)?
            }
            Verb::Delete => {
                self.partition_named(name)?;
                if let Some(job) = jobs.unfinished().find(|job| job.partitions().iter().any(|theirs| theirs == name)) {
                    return Err(Refused::PartitionInUse.note(format!("job {} is in it", job.label())));
                }
                record.deleted = true;
                record.edits.clear();
            }
        }
        self.partition_edits.retain(|edits| edits.name != name);
        self.partition_edits.push(record);
        cx.store(Change::Partitions(self.partition_edits.clone()));
        self.index_partitions(nodes);
        Ok(())
    }

    /// Checks each word against the partition as it stands, and adds it to `edits` in a form that can be replayed.
    fn add_edits(
        &self,
        mut config: PartitionConfig,
        settings: &Settings,
        nodes: &NodeTable,
        edits: &mut Settings,
    ) -> Result<(), Refusal> {
        for setting in settings::read(settings).filter(|setting| !NAME_KEYS.contains(&setting.key.as_str())) {
            let value = match (setting.key.as_str(), setting.sign) {
                ("nodes", Some(sign)) => self.edited_nodes(&config, nodes, &format!("{sign}{}", setting.value))?,
                ("nodes", None) if setting.value.starts_with(['+', '-']) => {
                    self.edited_nodes(&config, nodes, setting.value)?
                }
                (_, Some(_)) => edited_names(&config, &setting)?,
                (_, None) => setting.value.into(),
            };
            if setting.key == "nodes" {
                let selector = self.config.selector(&value).map_err(|cause| setting.invalid(cause))?;
                if let Some(name) = selector.names().filter(|name| nodes.id_of(name).is_none()).min() {
                    return Err(Refused::NodeName.note(format!("there is no node {name}")));
                }
            }
            config.set(&setting.key, &value).map_err(|cause| setting.invalid(cause))?;
            self.config.topologies.check_name(config.topology.as_deref()).map_err(|cause| setting.invalid(cause))?;
            edits.retain(|(key, _)| *key != setting.key);
            edits.push((setting.key, value));
        }
        Ok(())
    }

    /// The partition's nodes after changes such as `+g[1-2],g5,-c1`, where a sign holds until the next.
    fn edited_nodes(&self, config: &PartitionConfig, nodes: &NodeTable, changes: &str) -> Result<String, Refusal> {
        let mut members = nodes.matching(&config.nodes, &self.config);
        for change in changes.replace(",+", " +").replace(",-", " -").split(' ') {
            let named = nodes.listed(change.trim_start_matches(['+', '-']), &self.config)?.into_iter().collect();
            if change.starts_with('-') { members.subtract(&named) } else { members.union_with(&named) }
        }
        Ok(nodes.hostlist(members.iter()))
    }

    /// What ReconfigFlags keeps of scontrol's changes to partitions.
    fn edits_kept_under(&self, config: &Config) -> Vec<PartitionEdits> {
        if config.daemons.keep_partition_info {
            return self.partition_edits.clone();
        }
        let is_listed = |name: &str| config.partitions.iter().any(|partition| partition.name == name);
        let state_of = |partition: &PartitionEdits| {
            let state = partition.edits.iter().find(|(key, _)| key == "state")?.clone();
            let is_kept = config.daemons.keep_partition_state && is_listed(&partition.name);
            is_kept.then(|| PartitionEdits {
                name: partition.name.clone(),
                edits: vec![state],
                ..PartitionEdits::default()
            })
        };
        self.partition_edits.iter().filter_map(state_of).collect()
    }
}

/// A node set without the line that it stands on.
fn meaning(set: &conf::NodeSet) -> (&String, &Vec<String>, &Option<String>) {
    (&set.name, &set.nodes, &set.feature)
}

/// A list of accounts, groups or QOS after `Key+=` or `Key-=`.
fn edited_names(config: &PartitionConfig, setting: &Setting) -> Result<String, Refusal> {
    let mut names = match (setting.key.as_str(), &config.accounts, &config.qos_access) {
        ("allowaccounts", Access::Allow(names), _)
        | ("denyaccounts", Access::Deny(names), _)
        | ("allowqos", _, Access::Allow(names))
        | ("denyqos", _, Access::Deny(names)) => names.clone(),
        ("allowaccounts" | "denyaccounts" | "allowqos" | "denyqos", ..) => Vec::new(),
        ("allowgroups", ..) => config.allow_groups.clone().unwrap_or_default(),
        _ => return Err(setting.invalid("only nodes, accounts, groups and QOS can be added or taken away")),
    };
    setting.edit_list(&mut names);
    if names.is_empty() && setting.key.starts_with("allow") {
        return Err(setting.invalid("an empty list would let everyone in; set ALL for that, or use a Deny key"));
    }
    Ok(names.join(","))
}
