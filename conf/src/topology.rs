//! topology.conf.

use std::collections::HashMap;
use std::path::Path;

use itertools::Itertools;

use crate::error::{invalid, unknown};
use crate::lexer::Reader;
use crate::units::{items, parse_number};
use crate::{Error, Invalid, Note, Place, hostlist};

/// Node names here may include some that slurm.conf lacks, which draws a warning.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Topology {
    #[default]
    Flat,
    /// In the file's order.
    Tree(Vec<Switch>),
    Blocks {
        blocks: Vec<Block>,
        /// `BlockSizes`, in nodes. May be empty.
        sizes: Vec<u32>,
    },
    /// A block for each NVLink domain that the nodes report.
    Cliques {
        sizes: Vec<u32>,
        /// The site has asked for blocks, so a job that one could hold waits for one.
        enforced: bool,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Switch {
    pub name: String,
    /// Every node beneath it, at any depth, sorted.
    pub nodes: Vec<String>,
    /// Those directly beneath it. A leaf has none.
    pub switches: Vec<String>,
    /// Zero for a leaf.
    pub level: u32,
    pub link_speed: u32,
    pub place: Place,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Block {
    pub name: String,
    pub nodes: Vec<String>,
    pub place: Place,
}

const KEYS: [&str; 6] = ["BlockName", "BlockSizes", "LinkSpeed", "Nodes", "Switches", "SwitchName"];

#[derive(Default)]
struct Lines {
    switches: Vec<Switch>,
    blocks: Vec<Block>,
    sizes: Vec<u32>,
}

impl Topology {
    /// `plugin` is `tree` or `block`.
    pub(crate) fn read(
        reader: &mut Reader<'_>,
        path: &Path,
        plugin: &str,
        notes: &mut Vec<Note>,
    ) -> Result<Self, Error> {
        let mut lines = Lines::default();
        reader.read_if_there(path, &mut |line| {
            lines.add(&line.pairs()?, line.place).map_err(|why| line.place.error(why))
        })?;
        let Lines { mut switches, blocks, sizes } = lines;
        let (wanted, misplaced) = match plugin {
            "tree" => ("SwitchName", blocks.first().map(|block| &block.place)),
            _ => ("BlockName", switches.first().map(|switch| &switch.place)),
        };
        if let Some(place) = misplaced {
            return Err(place.error(format!("topology/{plugin} takes only {wanted} lines")));
        }
        if !switches.is_empty() {
            fill_tree(&mut switches)?;
            return Ok(Self::Tree(switches));
        }
        if plugin == "tree" {
            let text = "topology/tree finds no SwitchName line, so the network is taken to be flat";
            notes.push(Place::whole(path).warning(text));
            return Ok(Self::Flat);
        }
        Ok(Self::of_blocks(blocks, sizes))
    }

    pub(crate) fn of_blocks(blocks: Vec<Block>, sizes: Vec<u32>) -> Self {
        if blocks.is_empty() { Self::Cliques { sizes, enforced: true } } else { Self::Blocks { blocks, sizes } }
    }

    /// Each leaf switch or block: where it is defined, and its nodes.
    pub(crate) fn leaves(&self) -> Vec<(&Place, &[String])> {
        match self {
            Self::Flat | Self::Cliques { .. } => Vec::new(),
            Self::Tree(switches) => {
                let leaves = switches.iter().filter(|switch| switch.level == 0);
                leaves.map(|switch| (&switch.place, &switch.nodes[..])).collect()
            }
            Self::Blocks { blocks, .. } => blocks.iter().map(|block| (&block.place, &block.nodes[..])).collect(),
        }
    }
}

impl Lines {
    fn add(&mut self, pairs: &[(&str, &str)], place: &Place) -> Result<(), Invalid> {
        let mut switch = None;
        let mut block = None;
        let mut nodes = Vec::new();
        let mut switches = Vec::new();
        let mut link_speed = 1;
        for &(key, value) in pairs {
            match key.to_ascii_lowercase().as_str() {
                "switchname" => switch = Some(value.to_owned()),
                "blockname" => block = Some(value.to_owned()),
                "nodes" => nodes = hostlist::expand(value)?,
                "switches" => switches = hostlist::expand(value)?,
                "linkspeed" => link_speed = parse_number(value)?,
                "blocksizes" => self.sizes = items(value).map(parse_number).collect::<Result<_, _>>()?,
                _ => return Err(unknown("key", key, KEYS)),
            }
        }
        let place = place.clone();
        match (switch, block) {
            (Some(name), None) if !nodes.is_empty() && !switches.is_empty() => {
                return Err(invalid!("switch {name} has both Nodes and Switches"));
            }
            (Some(name), None) => self.switches.push(Switch { name, nodes, switches, level: 0, link_speed, place }),
            (None, Some(name)) if self.blocks.iter().any(|block| block.name == name) => {
                return Err(invalid!("block {name} is defined twice"));
            }
            (None, Some(name)) if switches.is_empty() => self.blocks.push(Block { name, nodes, place }),
            (None, None) if nodes.is_empty() && switches.is_empty() => {}
            _ => {
                let rule = "a line defines one switch, with SwitchName, or one block of nodes, with BlockName";
                return Err(Invalid(rule.into()));
            }
        }
        Ok(())
    }
}

/// Gives each switch its level and all the nodes beneath it, from the leaves up.
pub(crate) fn fill_tree(switches: &mut [Switch]) -> Result<(), Error> {
    let mut index = HashMap::new();
    for (position, switch) in switches.iter().enumerate() {
        if index.insert(switch.name.clone(), position).is_some() {
            return Err(switch.place.error(format!("switch {} is defined twice", switch.name)));
        }
    }
    let mut waiting = Vec::new();
    for (position, switch) in switches.iter().enumerate() {
        let find = |name: &String| {
            index.get(name).copied().ok_or_else(|| switch.place.error(format!("switch {name} is not defined")))
        };
        waiting.push((position, switch.switches.iter().map(find).collect::<Result<Vec<usize>, Error>>()?));
    }
    let mut done = vec![false; switches.len()];
    let mut level = 0;
    while let Some(&(first, _)) = waiting.first() {
        let (ready, rest): (Vec<_>, Vec<_>) =
            waiting.into_iter().partition(|(_, children)| children.iter().all(|&child| done[child]));
        if ready.is_empty() {
            let Switch { name, place, .. } = &switches[first];
            return Err(place.error(format!("the switches beneath {name} form a loop")));
        }
        for (position, children) in ready {
            let beneath = children.iter().chain([&position]).flat_map(|&member| &switches[member].nodes);
            switches[position].nodes = beneath.sorted_by(|a, b| hostlist::compare(a, b)).dedup().cloned().collect();
            switches[position].level = level;
            done[position] = true;
        }
        waiting = rest;
        level += 1;
    }
    Ok(())
}
