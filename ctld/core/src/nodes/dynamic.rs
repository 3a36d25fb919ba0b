//! Nodes that slurm.conf does not list: made by `scontrol create` or by `slurmd -Z`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use conf::{Config, NodeConfig, NodeState};
use itertools::Itertools;
use proto::Refusal;
use proto::control::Settings;
use proto::node::Registration;
use select_tres::NodeId;

use super::{Nodes, unheard_of};
use crate::context::Context;
use crate::model::{NodeName, Power, SavedNode};
use crate::refusal::Refused;
use crate::settings;

#[derive(Debug, thiserror::Error)]
pub(super) enum DefinitionError {
    #[error(transparent)]
    Words(#[from] conf::Invalid),
    #[error("MaxNodeCount allows {0} nodes")]
    TooMany(u32),
    #[error("its name is not that of one node")]
    Name,
}

/// A node that `scontrol create` is to add.
pub(crate) struct NewNode(NodeConfig);

/// Reads the words of stored nodes. Earlier releases stored a range's words with each of its nodes.
#[derive(Default)]
pub(super) struct Definitions(BTreeMap<String, BTreeMap<String, NodeConfig>>);

impl Definitions {
    pub fn config_of(&mut self, config: &Config, node: &SavedNode) -> Option<NodeConfig> {
        let words = node.dynamic.as_ref()?;
        let made = self.0.entry(words.clone()).or_insert_with(|| {
            let made = config.dynamic_nodes(words).unwrap_or_default();
            made.into_iter().map(|made| (made.name.clone(), made)).collect()
        });
        made.remove(&*node.name)
    }
}

impl Nodes {
    /// The nodes of an `scontrol create`, if all may be made.
    pub fn check_creation(&self, settings: &Settings) -> Result<Vec<NewNode>, Refusal> {
        let words = settings::read(settings).map(|word| format!("{}=\"{}\"", word.key, word.value)).join(" ");
        let configs = self.read_definition(&words).map_err(|cause| Refused::NodeDefinition.note(cause))?;
        if let Some(config) = configs.iter().find(|config| self.id_of(&config.name).is_some()) {
            return Err(Refused::NodeExists.note(format!("there is a node {}", config.name)));
        }
        if configs.iter().any(|config| !matches!(config.state, NodeState::Future | NodeState::Cloud)) {
            return Err(Refused::NodeState.note("a new node needs State=FUTURE or State=CLOUD"));
        }
        let mut names = BTreeSet::new();
        if let Some(name) = configs.iter().map(|config| &config.name).find(|&name| !names.insert(name)) {
            return Err(Refused::NodeExists.note(format!("{name} is named twice")));
        }
        Ok(configs.into_iter().map(NewNode).collect())
    }

    /// Other nodes may have registered since the check.
    pub fn create(&mut self, cx: &mut Context, settings: &Settings, NewNode(config): NewNode) -> Result<(), Refusal> {
        if self.named(&config.name).is_some() {
            return Err(Refused::NodeExists.note(format!("there is a node {}", config.name)));
        }
        self.check_room(1).map_err(|cause| Refused::NodeDefinition.note(cause))?;
        let words = words_for_one(settings, &config);
        self.add_dynamic(cx, config, words);
        Ok(())
    }

    /// The names of the nodes, if all may be deleted.
    pub fn check_deletion(&self, ids: &[NodeId]) -> Result<Vec<NodeName>, Refusal> {
        let nodes = || ids.iter().filter_map(|&id| self.get(id));
        if let Some(node) = nodes().find(|node| node.dynamic.is_none()) {
            let note = format!("{} is in slurm.conf; remove it there and run scontrol reconfigure", node.name);
            return Err(Refused::NodeState.note(note));
        }
        if let Some(node) = nodes().find(|node| !node.jobs.is_empty() || node.power == Power::PoweringUp) {
            return Err(Refusal::busy().note(format!("{} has jobs, or is powering up", node.name)));
        }
        Ok(nodes().map(|node| node.name.clone()).collect())
    }

    fn read_definition(&self, words: &str) -> Result<Vec<NodeConfig>, DefinitionError> {
        let configs = self.config.dynamic_nodes(words)?;
        let added = configs.iter().filter(|config| self.named(&config.name).is_none()).count();
        self.check_room(added)?;
        Ok(configs)
    }

    fn check_room(&self, added: usize) -> Result<(), DefinitionError> {
        match self.config.daemons.max_node_count {
            Some(most) if self.len() + added > most as usize => Err(DefinitionError::TooMany(most)),
            _ => Ok(()),
        }
    }

    fn add_dynamic(&mut self, cx: &mut Context, config: NodeConfig, words: String) {
        let saved = SavedNode { dynamic: Some(words), ..unheard_of(&config, cx.now) };
        let id = self.add(cx, config, saved);
        self.unsaved.insert(id);
        self.changes.partitions.insert(id);
    }

    /// For `slurmd -Z`: the node is what it found on its host, unless its own words say otherwise.
    pub(super) fn add_registered(
        &mut self,
        cx: &mut Context,
        registration: &Registration,
        own_words: &str,
    ) -> Result<(), DefinitionError> {
        let words = format!("{} {own_words} NodeName={}", found_words(registration, own_words), registration.name);
        let config = self.read_definition(&words)?.into_iter().find(|config| config.name == registration.name);
        let mut config = config.ok_or(DefinitionError::Name)?;
        let Some(node) = self.named(&registration.name).cloned() else {
            self.add_dynamic(cx, config, words);
            return Ok(());
        };
        // A cloud node must stay what scontrol made it, to be chosen and powered up again once this machine is gone.
        if node.dynamic.as_ref() != Some(&words) && node.config.state != NodeState::Cloud {
            let mut edits = node.edits.clone();
            edits.retain(|(key, value)| self.edit_config(&mut config, key, value).is_ok());
            self.annotate(node.id, |node| node.config = Arc::new(config));
            self.edit(node.id, |node| {
                node.dynamic = Some(words);
                node.edits = edits;
            });
            self.spec_changed(cx, node.id);
            self.changes.partitions.insert(node.id);
        }
        Ok(())
    }
}

/// The words that make this one of the nodes that `settings` describe.
fn words_for_one(settings: &Settings, config: &NodeConfig) -> String {
    let own = |word: settings::Setting| {
        let value = match word.key.as_str() {
            "nodename" => config.name.clone(),
            "nodehostname" => config.hostname.clone(),
            "nodeaddr" => config.address.clone(),
            "port" => config.port.to_string(),
            _ => word.value.to_owned(),
        };
        format!("{}=\"{value}\"", word.key)
    };
    settings::read(settings).map(own).join(" ")
}

/// What the daemon found, in slurm.conf's words, leaving out what its own words set.
fn found_words(registration: &Registration, own_words: &str) -> String {
    let own_words = own_words.to_ascii_lowercase();
    let hardware = registration.report.hardware;
    let mut words =
        format!("RealMemory={} TmpDisk={} Port={}", hardware.memory_mb.max(1), hardware.tmp_disk_mb, registration.port);
    if !["cpus=", "sockets", "corespersocket=", "threadspercore="].iter().any(|key| own_words.contains(key)) {
        words += &format!(
            " Sockets={} CoresPerSocket={} ThreadsPerCore={}",
            hardware.sockets.max(1),
            hardware.cores_per_socket.max(1),
            hardware.threads_per_core.max(1)
        );
    }
    let devices = &registration.report.devices;
    if !devices.is_empty() && !own_words.contains("gres=") {
        let labels = devices.iter().map(|device| gres::text::label(&device.name, device.type_name.as_deref()));
        let items = labels.sorted().dedup_with_count().map(|(count, label)| format!("{label}:{count}")).join(",");
        words += &format!(" Gres={items}");
    }
    words
}
