//! A cluster's topologies: those of topology.yaml, or else the one of `TopologyPlugin` and topology.conf.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::error::{invalid, unknown};
use crate::lexer::Reader;
use crate::topology::fill_tree;
use crate::units::choose_name;
use crate::values::{Values, plugin};
use crate::{Block, ClientConfig, Error, Invalid, Note, NoteKind, Place, Switch, Topology, hostlist};

/// What Slurm calls the topology of topology.conf.
const UNNAMED: &str = "default";

/// There is at least one.
#[derive(Clone, Debug, PartialEq)]
pub struct Topologies {
    by_name: BTreeMap<String, Topology>,
    default: String,
}

impl Topologies {
    /// For the partitions that name none.
    pub fn cluster_default(&self) -> &Topology {
        &self.by_name[&self.default]
    }

    pub fn default_name(&self) -> &str {
        &self.default
    }

    pub fn all(&self) -> impl Iterator<Item = (&str, &Topology)> {
        self.by_name.iter().map(|(name, topology)| (name.as_str(), topology))
    }

    /// Refuses a partition's `Topology` that is none of these.
    pub fn check_name(&self, name: Option<&str>) -> Result<(), Invalid> {
        match name {
            Some(name) if !self.by_name.contains_key(name) => {
                Err(unknown("topology", name, self.all().map(|(known, _)| known)))
            }
            _ => Ok(()),
        }
    }

    fn only(topology: Topology) -> Self {
        Self { by_name: [(UNNAMED.to_owned(), topology)].into(), default: UNNAMED.to_owned() }
    }

    pub(crate) fn read(
        reader: &mut Reader<'_>,
        client: &ClientConfig,
        values: &mut Values,
        notes: &mut Vec<Note>,
    ) -> Result<Self, Error> {
        let conf = client.beside("topology.conf");
        let yaml = client.beside("topology.yaml");
        let is_plugin_given = values.optional("TopologyPlugin").is_some();
        let mut note_unread = |reader: &Reader<'_>, why: &str| {
            if reader.exists(&conf) {
                notes.push(Place::whole(&conf).note(NoteKind::NoEffect, why));
            }
        };
        if let Some(text) = reader.text_if_there(&yaml)? {
            note_unread(reader, "topology.yaml takes its place");
            if is_plugin_given {
                values.note("TopologyPlugin", NoteKind::NoEffect, "TopologyPlugin: topology.yaml takes its place");
            }
            return Self::from_yaml(&text, &yaml, notes);
        }
        let kinds = ["flat", "none", "default", "tree", "block", "3d_torus", "torus3d", "ring"];
        match values.parse("TopologyPlugin", |text| choose_name(plugin(text), &kinds))? {
            kind @ ("tree" | "block") => return Topology::read(reader, &conf, kind, notes).map(Self::only),
            "flat" | "none" | "default" => {}
            kind => values.unsupported("TopologyPlugin", format!("topology/{kind}: the network is taken to be flat")),
        }
        note_unread(reader, "TopologyPlugin names neither topology/tree nor topology/block");
        let found = Topology::Cliques { sizes: Vec::new(), enforced: false };
        Ok(Self::only(if is_plugin_given { Topology::Flat } else { found }))
    }

    fn from_yaml(text: &str, path: &Path, notes: &mut Vec<Note>) -> Result<Self, Error> {
        let file = Place::whole(path);
        let entries: Option<Vec<Entry>> = serde_norway::from_str(text).map_err(|error| {
            let line = error.location().map_or(0, |location| location.line() as u32);
            Place { line, ..file.clone() }.error(error)
        })?;
        let entries = entries.unwrap_or_default();
        let Some(default) = entries.iter().find(|entry| entry.cluster_default).or(entries.first()) else {
            notes.push(file.warning("it lists no topology, so the network is taken to be flat"));
            return Ok(Self::only(Topology::Flat));
        };
        let mut topologies = Self { by_name: BTreeMap::new(), default: default.topology.clone() };
        for entry in entries {
            let name = entry.topology.clone();
            let topology = entry.build(&file, notes).map_err(|why| file.error(format!("topology {name}: {why}")))?;
            if topologies.by_name.insert(name.clone(), topology).is_some() {
                return Err(file.error(format!("topology {name} is defined twice")));
            }
        }
        Ok(topologies)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an entry that starts with `topology: NAME`")]
struct Entry {
    topology: String,
    #[serde(default)]
    cluster_default: bool,
    block: Option<BlocksEntry>,
    tree: Option<TreeEntry>,
    flat: Option<FlatEntry>,
    ring: Option<IgnoredAny>,
    torus3d: Option<IgnoredAny>,
    enable_one_node_select: Option<bool>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "flat takes true, false or options")]
enum FlatEntry {
    Chosen(bool),
    Options(BTreeMap<String, IgnoredAny>),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "`blocks` and `block_sizes`")]
struct BlocksEntry {
    #[serde(default)]
    block_sizes: Vec<u32>,
    #[serde(default)]
    blocks: Vec<BlockEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an entry that starts with `block: NAME`")]
struct BlockEntry {
    block: String,
    nodes: Option<Names>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "`switches`")]
struct TreeEntry {
    switches: Vec<SwitchEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an entry that starts with `switch: NAME`")]
struct SwitchEntry {
    switch: String,
    children: Option<Names>,
    nodes: Option<Names>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "names must be a hostlist, or a list of hostlists")]
enum Names {
    One(String),
    Several(Vec<String>),
}

fn expand(names: Option<Names>) -> Result<Vec<String>, Invalid> {
    match names {
        None => Ok(Vec::new()),
        Some(Names::One(list)) => hostlist::expand(&list),
        Some(Names::Several(lists)) => hostlist::expand(&lists.join(",")),
    }
}

impl Entry {
    fn build(self, file: &Place, notes: &mut Vec<Note>) -> Result<Topology, Invalid> {
        let name = &self.topology;
        let is_flat = !matches!(self.flat, None | Some(FlatEntry::Chosen(false)));
        let is_unsupported = self.ring.is_some() || self.torus3d.is_some();
        let kinds = [self.block.is_some(), self.tree.is_some(), is_flat, self.ring.is_some(), self.torus3d.is_some()];
        if kinds.into_iter().filter(|is_given| *is_given).count() != 1 {
            return Err(invalid!("it must have exactly one of block, tree and flat"));
        }
        if is_unsupported {
            let text = format!("topology {name}: a ring or torus is taken to be flat");
            notes.push(file.note(NoteKind::Unsupported, text));
        }
        let mut without_effect = Vec::new();
        if let Some(FlatEntry::Options(options)) = self.flat {
            without_effect.extend(options.into_keys());
        }
        if self.enable_one_node_select.is_some() {
            without_effect.push("enable_one_node_select".to_owned());
        }
        if !without_effect.is_empty() {
            notes.push(file.note(NoteKind::NoEffect, format!("topology {name}: {}", without_effect.join(", "))));
        }
        match (self.block, self.tree) {
            (Some(blocks), _) => blocks.build(file),
            (_, Some(tree)) => tree.build(file),
            _ => Ok(Topology::Flat),
        }
    }
}

impl BlocksEntry {
    fn build(self, file: &Place) -> Result<Topology, Invalid> {
        if self.block_sizes.contains(&0) {
            return Err(invalid!("block_sizes must be at least 1"));
        }
        let mut names = HashSet::new();
        let mut blocks = Vec::new();
        for BlockEntry { block: name, nodes } in self.blocks {
            if !names.insert(name.clone()) {
                return Err(invalid!("block {name} is defined twice"));
            }
            blocks.push(Block { name, nodes: expand(nodes)?, place: file.clone() });
        }
        Ok(Topology::of_blocks(blocks, self.block_sizes))
    }
}

impl TreeEntry {
    fn build(self, file: &Place) -> Result<Topology, Invalid> {
        let mut tree = Vec::new();
        for SwitchEntry { switch: name, children, nodes } in self.switches {
            let nodes = expand(nodes)?;
            let switches = expand(children)?;
            if !nodes.is_empty() && !switches.is_empty() {
                return Err(invalid!("switch {name} has both nodes and children"));
            }
            tree.push(Switch { name, nodes, switches, level: 0, link_speed: 1, place: file.clone() });
        }
        fill_tree(&mut tree).map_err(|error| Invalid(error.cause))?;
        Ok(Topology::Tree(tree))
    }
}

#[cfg(test)]
mod tests {
    use crate::{Config, Topology};

    const YAML: &str = "---
- topology: network
  tree:
    switches:
      - switch: top
        children: s[1-2]
      - switch: s1
        nodes: n[1-2]
      - switch: s2
        nodes: [n3, n4]
- topology: racks
  cluster_default: true
  block:
    block_sizes: [2, 4]
    blocks:
      - block: 1
        nodes: n[1,3]  # the left rack
      - block: 2
        nodes: n[2,4]
- topology: found
  block: {}
- topology: none
  flat: true
";

    fn load(slurm_conf: &str, yaml: &str) -> Result<Config, String> {
        let slurm_conf = format!("NodeName=n[1-4]\n{slurm_conf}");
        let loaded = Config::from_texts(&[("slurm.conf", &slurm_conf), ("topology.yaml", yaml)]);
        loaded.map_err(|error| error.to_string().replace("/etc/slurm/", ""))
    }

    #[test]
    fn topology_yaml_names_several_topologies_however_it_was_saved() {
        for yaml in [YAML.to_owned(), format!("\u{feff}{}", YAML.replace('\n', "\r\n"))] {
            let config = load("PartitionName=p Nodes=ALL Topology=network", &yaml).unwrap();
            let all: Vec<_> = config.topologies.all().collect();
            let [("found", found), ("network", Topology::Tree(switches)), ("none", Topology::Flat), ("racks", racks)] =
                all[..]
            else {
                panic!("{all:?}")
            };
            assert_eq!(*found, Topology::Cliques { sizes: Vec::new(), enforced: true });
            assert_eq!((switches[0].level, switches[0].nodes.join(" ")), (1, "n1 n2 n3 n4".into()));
            assert_eq!(config.topologies.cluster_default(), racks);
            let Topology::Blocks { blocks, sizes } = racks else { panic!("{racks:?}") };
            assert_eq!((&*blocks[0].name, blocks[0].nodes.join(" "), &sizes[..]), ("1", "n1 n3".into(), &[2, 4][..]));
        }
    }

    #[test]
    fn a_mistake_in_topology_yaml_is_named() {
        for (old, new, cause) in [
            ("block_sizes", "blok_sizes", "topology.yaml:14: .[1].block: unknown field `blok_sizes`"),
            ("[2, 4]", "[0]", "topology racks: block_sizes must be at least 1"),
            ("block: 2", "block: 1", "topology racks: block 1 is defined twice"),
            ("s[1-2]", "s[1-3]", "topology network: switch s3 is not defined"),
            ("topology: none", "topology: found", "topology found is defined twice"),
            ("flat: true", "flat: false", "topology none: it must have exactly one of"),
            ("  flat", "\tflat", "topology.yaml:23:"),
        ] {
            let error = load("", &YAML.replace(old, new)).unwrap_err();
            assert!(error.contains(cause), "{error}");
        }
        let error = load("PartitionName=p Nodes=ALL Topology=rack", YAML).unwrap_err();
        assert_eq!(error, "slurm.conf:2: partition p: unknown topology \"rack\"; did you mean racks?");
    }
}
