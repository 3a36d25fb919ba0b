//! Puts a [`Config`] together from its files.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use crate::config::stands_for_several;
use crate::error::{invalid, unknown};
use crate::gres::gres_name;
use crate::lexer::{Files, Reader};
use crate::logins::Logins;
use crate::mcs::Mcs;
use crate::node::NodeLine;
use crate::power::ActionLines;
use crate::sections::{self, Parameters};
use crate::time::TimeZone;
use crate::units::{choose, items, spellings};
use crate::values::Values;
use crate::{
    CgroupConfig, ClientConfig, Config, DownNodes, Error, Extras, GresConfig, Imex, Invalid, NodeConfig, NodeSet,
    NodeState, Note, PartitionConfig, Place, Topologies, hostlist, lint,
};

impl Config {
    /// Reads a slurm.conf, and the files beside it.
    pub fn load_from(path: &Path) -> Result<Self, Error> {
        load(Files::Disk, &std::path::absolute(path).unwrap_or_else(|_| path.to_owned()))
    }

    /// Reads files held in memory, by name, as if from /etc/slurm. `SlurmctldHost` and `ClusterName` may be left out.
    pub fn from_texts(files: &[(&str, &str)]) -> Result<Self, Error> {
        load(Files::Memory(files), Path::new("/etc/slurm/slurm.conf"))
    }

    /// [`Self::from_texts`] with slurm.conf alone.
    pub fn from_text(slurm_conf: &str) -> Result<Self, Error> {
        Self::from_texts(&[("slurm.conf", slurm_conf)])
    }
}

fn load(files: Files<'_>, path: &Path) -> Result<Config, Error> {
    let mut reader = Reader::new(files);
    let mut values = Values::new(path);
    let mut records = Records::default();
    reader.read(path, &mut |line| {
        let pairs = line.pairs()?;
        if line.is_record() {
            return records.add(&pairs, line.place).map_err(|why| line.place.error(why));
        }
        for (key, value) in pairs {
            if !values.insert(key, value, line.place) {
                return Err(line.place.error(Values::unknown_key(key)));
            }
        }
        Ok(())
    })?;
    let has_controller = values.optional("SlurmctldHost").or(values.optional("ControlMachine")).is_some();
    if matches!(files, Files::Memory(_)) && !has_controller {
        values.insert("SlurmctldHost", "localhost", &Place::whole(path));
    }
    let Records { mut nodes, node_sets, down_nodes, partitions, power_actions, mut notes, .. } = records;
    let client = ClientConfig::build(path, &mut values)?;
    for node in nodes.iter_mut().filter(|node| node.port == 0) {
        node.port = client.slurmd_port;
    }
    nodes.sort_by(|a, b| hostlist::compare(&a.name, &b.name));
    let parameters = Parameters::read(&mut values)?;
    let prolog_flags = sections::prolog_flags(&mut values)?;
    let mut config = Config {
        daemons: sections::daemons(&mut values, &parameters)?,
        jobs: sections::jobs(&mut values, &parameters, &prolog_flags)?,
        select: sections::select(&mut values)?,
        defaults: sections::defaults(&mut values)?,
        scheduler: sections::scheduler(&values, &parameters)?,
        priority: sections::priority(&mut values)?,
        preempt: sections::preempt(&mut values, &parameters)?,
        accounting: sections::accounting(&mut values)?,
        mcs: Mcs::read(&mut values)?,
        hooks: sections::hooks(&mut values, &prolog_flags, path)?,
        logins: Logins::read(&mut reader, &client, &mut values, &prolog_flags)?,
        power: sections::power(&values, &parameters, power_actions)?,
        health_check: sections::health_check(&mut values)?,
        tasks: sections::tasks(&mut values)?,
        licenses: sections::licenses(&values)?,
        gres_types: gres_types(&values, &nodes, &mut notes),
        node_index: index_nodes(&nodes)?,
        nodes,
        node_sets,
        down_nodes,
        partitions,
        gres: GresConfig::read(&mut reader, &client.beside("gres.conf"), &mut notes)?,
        cgroup: CgroupConfig::read(&mut reader, &client.beside("cgroup.conf"), &mut notes)?,
        topologies: Topologies::read(&mut reader, &client, &mut values, &mut notes)?,
        imex: Imex::read(&mut values)?,
        extras: Extras::read(&mut reader, &client.beside("trestle.toml"))?,
        pyxis: crate::Pyxis::read(&mut reader, &client, &values, &mut notes)?,
        time_zone: if matches!(files, Files::Disk) { TimeZone::system() } else { TimeZone::UTC },
        notes: Vec::new(),
        files: Vec::new(),
        listing: values.listing(),
        client,
    };
    if config.extras.repair.reboot && config.power.reboot_program.is_none() {
        return Err(
            Place::whole(&config.beside("trestle.toml")).error("repair.reboot needs RebootProgram in slurm.conf")
        );
    }
    for plugin in &config.extras.device_plugins {
        if !config.gres_types.contains(&plugin.name) {
            config.gres_types.push(plugin.name.clone());
        }
    }
    check_references(&config)?;
    take_nodes_down(&mut config)?;
    keep_last_default(&mut config.partitions, &mut notes);
    if let Some(entry) = config.listing.iter_mut().find(|(key, _)| *key == "JobDefaults") {
        entry.1 = config.defaults.job_defaults();
    }
    values.note_unhonoured();
    lint::unread_files(&config, &reader, &mut notes);
    lint::mistakes(&config, &values, &mut notes);
    notes.extend(values.notes.into_iter().chain(reader.notes));
    notes.sort_by_cached_key(|note| (reader.files.iter().position(|file| **file == *note.place.file), note.place.line));
    config.notes = notes;
    config.files = reader.files;
    Ok(config)
}

/// The lines that describe nodes, partitions and power actions.
#[derive(Default)]
struct Records {
    node_defaults: NodeLine,
    partition_defaults: Option<PartitionConfig>,
    nodes: Vec<NodeConfig>,
    node_sets: Vec<NodeSet>,
    down_nodes: Vec<DownNodes>,
    partitions: Vec<PartitionConfig>,
    power_actions: ActionLines,
    notes: Vec<Note>,
}

impl Records {
    fn add(&mut self, pairs: &[(&str, &str)], place: &Place) -> Result<(), Invalid> {
        let Some((&(kind, name), pairs)) = pairs.split_first() else { return Ok(()) };
        if name.is_empty() || name.contains('=') {
            return Err(invalid!("{kind} has no value"));
        }
        match kind.to_ascii_lowercase().as_str() {
            "nodename" => self.add_nodes(name, pairs, place),
            "partitionname" => self.add_partition(name, pairs, place),
            "nodeset" => self.add_node_set(name, pairs, place),
            "downnodes" => self.add_down_nodes(name, pairs, place),
            "poweraction" => self.power_actions.add(name, pairs, place),
            _ => Err(invalid!("{kind}: there are no front-end nodes; run slurmd on each node")),
        }
    }

    fn add_nodes(&mut self, names: &str, pairs: &[(&str, &str)], place: &Place) -> Result<(), Invalid> {
        let mut line = self.node_defaults.clone();
        let mut remarks = Vec::new();
        for (key, value) in pairs {
            if let Some(remark) = line.set(key, value)? {
                remarks.push(remark);
            }
        }
        if names.eq_ignore_ascii_case("DEFAULT") {
            self.node_defaults = line;
        } else {
            self.nodes.extend(line.nodes(names, place, &mut remarks)?);
        }
        if self.nodes.len() > hostlist::MAX_HOSTS {
            return Err(invalid!("there are more nodes than the limit of {}", hostlist::MAX_HOSTS));
        }
        self.notes.extend(remarks.into_iter().map(|(kind, text)| place.note(kind, text)));
        Ok(())
    }

    fn add_partition(&mut self, name: &str, pairs: &[(&str, &str)], place: &Place) -> Result<(), Invalid> {
        if let Some(first) = self.partitions.iter().find(|partition| partition.name == name) {
            return Err(invalid!("partition {name} is already defined at {}", first.place));
        }
        if name.contains([',', ' ']) {
            return Err(invalid!("\"{name}\" cannot be a partition's name; a line defines one partition"));
        }
        let mut partition = self.partition_defaults.clone().unwrap_or_else(|| PartitionConfig::new(name));
        partition.name = name.to_owned();
        partition.place = place.clone();
        for (key, value) in pairs {
            if let Some((kind, text)) = partition.set_noting(key, value)? {
                self.notes.push(place.note(kind, text));
            }
        }
        if name.eq_ignore_ascii_case("DEFAULT") {
            self.partition_defaults = Some(partition);
        } else {
            self.partitions.push(partition);
        }
        Ok(())
    }

    fn add_node_set(&mut self, name: &str, pairs: &[(&str, &str)], place: &Place) -> Result<(), Invalid> {
        let mut set = NodeSet { name: name.to_owned(), nodes: Vec::new(), feature: None, place: place.clone() };
        for &(key, value) in pairs {
            match key.to_ascii_lowercase().as_str() {
                "nodes" => set.nodes = hostlist::expand(value)?,
                "feature" => set.feature = Some(value.to_owned()),
                _ => return Err(unknown("node set key", key, ["Feature", "Nodes"])),
            }
        }
        if let Some(first) = self.node_sets.iter().find(|set| set.name == name) {
            return Err(invalid!("node set {name} is already defined at {}", first.place));
        }
        self.node_sets.push(set);
        Ok(())
    }

    fn add_down_nodes(&mut self, nodes: &str, pairs: &[(&str, &str)], place: &Place) -> Result<(), Invalid> {
        let mut down =
            DownNodes { nodes: nodes.to_owned(), state: NodeState::Down, reason: None, place: place.clone() };
        for &(key, value) in pairs {
            match key.to_ascii_lowercase().as_str() {
                "state" => down.state = choose(value, &spellings())?,
                "reason" => down.reason = Some(value.to_owned()),
                _ => return Err(unknown("key of DownNodes", key, ["Reason", "State"])),
            }
        }
        self.down_nodes.push(down);
        Ok(())
    }
}

fn index_nodes(nodes: &[NodeConfig]) -> Result<HashMap<String, usize>, Error> {
    let mut index = HashMap::with_capacity(nodes.len());
    for (position, node) in nodes.iter().enumerate() {
        if let Some(first) = index.insert(node.name.clone(), position) {
            return Err(node.place.error(format!("node {} is already defined at {}", node.name, nodes[first].place)));
        }
    }
    Ok(index)
}

fn gres_types(values: &Values, nodes: &[NodeConfig], notes: &mut Vec<Note>) -> Vec<String> {
    let mut types: Vec<String> = items(&values.text("GresTypes")).map(gres_name).collect();
    for node in nodes {
        for gres in &node.gres {
            if !types.contains(&gres.name) {
                let text = format!("GresTypes does not list {}, which Slurm would refuse", gres.name);
                notes.push(node.place.warning(text));
                types.push(gres.name.clone());
            }
        }
    }
    types
}

/// Refuses a list of nodes that names one that is not defined.
fn check_references(config: &Config) -> Result<(), Error> {
    let check = |what: String, names: &mut dyn Iterator<Item = &str>, place: &Place| {
        let missing: Vec<&str> =
            names.filter(|name| config.node(name).is_none() && !stands_for_several(name)).collect();
        if missing.is_empty() {
            return Ok(());
        }
        let missing = hostlist::compress_sorted(missing);
        Err(place.error(format!("{what} names {missing}, which no NodeName or NodeSet line defines")))
    };
    for set in &config.node_sets {
        if config.node(&set.name).is_some() {
            return Err(set.place.error(format!("node set {} has the name of a node", set.name)));
        }
        check(format!("node set {}", set.name), &mut set.nodes.iter().map(String::as_str), &set.place)?;
    }
    for partition in &config.partitions {
        let known = config.topologies.check_name(partition.topology.as_deref());
        known.map_err(|why| partition.place.error(format!("partition {}: {why}", partition.name)))?;
    }
    let of_partitions = config.partitions.iter().map(|own| (format!("partition {}", own.name), &own.nodes, &own.place));
    let of_down = config.down_nodes.iter().map(|down| ("DownNodes".to_owned(), &down.nodes, &down.place));
    for (what, nodes, place) in of_partitions.chain(of_down) {
        let selector = config.selector(nodes).map_err(|why| place.error(format!("{what}: {why}")))?;
        check(what, &mut selector.names(), place)?;
    }
    Ok(())
}

fn take_nodes_down(config: &mut Config) -> Result<(), Error> {
    for down in &config.down_nodes {
        let selector = config.selector(&down.nodes).map_err(|why| down.place.error(why))?;
        for node in config.nodes.iter_mut().filter(|node| selector.matches(node)) {
            let spec = Arc::make_mut(&mut node.spec);
            spec.state = down.state;
            spec.reason.clone_from(&down.reason);
        }
    }
    Ok(())
}

fn keep_last_default(partitions: &mut [PartitionConfig], notes: &mut Vec<Note>) {
    let mut defaults: Vec<&mut PartitionConfig> = partitions.iter_mut().filter(|partition| partition.default).collect();
    let Some(last) = defaults.pop() else { return };
    for partition in defaults {
        partition.default = false;
        let text =
            format!("several partitions say Default=YES: {} gives way to the last, {}", partition.name, last.name);
        notes.push(partition.place.warning(text));
    }
}
