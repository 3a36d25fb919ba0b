//! Warnings about a configuration that loads, but may not do what its author meant.

use std::collections::{BTreeMap, HashSet};

use crate::lexer::Reader;
use crate::units::format_indexes;
use crate::values::Values;
use crate::{AutoDetect, Config, Memory, NodeConfig, Note, NoteKind, PartitionConfig, Place, hostlist};

/// Gathers a warning that holds for many nodes into one note, at its first place. `{nodes}` becomes their list.
#[derive(Default)]
struct Warnings<'a> {
    of_nodes: BTreeMap<String, (Place, Vec<&'a str>)>,
    others: Vec<Note>,
}

impl<'a> Warnings<'a> {
    fn about(&mut self, node: &'a str, place: &Place, text: String) {
        let (first, nodes) = self.of_nodes.entry(text).or_insert_with(|| (place.clone(), Vec::new()));
        if place.line < first.line {
            *first = place.clone();
        }
        nodes.push(node);
    }

    fn add(&mut self, place: &Place, text: impl std::fmt::Display) {
        self.others.push(place.warning(text));
    }
}

/// Slurm reads these files whenever they are there.
pub(crate) fn unread_files(config: &Config, reader: &Reader<'_>, notes: &mut Vec<Note>) {
    let files = [
        ("oci.conf", "OCI bundles are not run; see --container-image"),
        ("resources.yaml", "there are no hierarchical resources"),
    ];
    for (name, why) in files {
        let path = config.beside(name);
        if reader.exists(&path) {
            notes.push(Place::whole(&path).note(NoteKind::Unsupported, why));
        }
    }
}

pub(crate) fn mistakes(config: &Config, values: &Values, notes: &mut Vec<Note>) {
    let mut warnings = Warnings::default();
    for node in &config.nodes {
        devices(config, node, &mut warnings);
        if config.select.memory && node.memory_mb <= 1 {
            let text = "RealMemory is not set, so jobs on {nodes} have 1 MB to share";
            warnings.about(&node.name, &node.place, text.into());
        }
    }
    shared_devices(config, &mut warnings);
    partitions(config, values, &mut warnings);
    let gres_file = Place::whole(&config.beside("gres.conf"));
    for name in config.gres.named_nodes().filter(|name| config.node(name).is_none()) {
        let place = config.gres.node(name).lines.last().map_or(&gres_file, |line| &line.place);
        warnings.about(name, place, "slurm.conf does not define {nodes}".into());
    }
    for (place, nodes) in config.topologies.all().flat_map(|(_, topology)| topology.leaves()) {
        for name in nodes.iter().filter(|name| config.node(name).is_none()) {
            warnings.about(name, place, "slurm.conf does not define {nodes}".into());
        }
    }
    if config.cgroup.constrains() && !config.tasks.cgroup {
        let text = "cgroup.conf's Constrain keys are enforced, though Slurm would need TaskPlugin=task/cgroup for that";
        warnings.add(&values.place("TaskPlugin"), text);
    }
    if config.nodes.iter().any(|node| node.gres_count("gpu") > 1) && !config.cgroup.constrain_devices {
        let text = "a job can open GPUs that it was not given; set ConstrainDevices=yes in cgroup.conf";
        warnings.add(&values.place("GresTypes"), text);
    }
    notes.extend(warnings.others);
    for (text, (place, nodes)) in warnings.of_nodes {
        notes.push(place.warning(text.replace("{nodes}", &hostlist::compress_sorted(nodes))));
    }
}

/// Holds what gres.conf says of a node against its line in slurm.conf.
fn devices<'a>(config: &Config, node: &'a NodeConfig, warnings: &mut Warnings<'a>) {
    let found = config.gres.node(&node.name);
    let mut warn = |place: &Place, text: String| warnings.about(&node.name, place, text);
    let mut files = HashSet::new();
    let mut totals: BTreeMap<&str, (u64, &Place)> = BTreeMap::new();
    for line in &found.lines {
        let total = totals.entry(&line.name).or_insert((0, &line.place));
        total.0 = total.0.saturating_add(line.total());
        let limit = if line.cores_are_cpus { node.cores() * node.threads_per_core } else { node.cores() };
        let beyond = format_indexes(line.cores.iter().copied().filter(|&core| core >= limit));
        if !beyond.is_empty() {
            let (key, unit) = if line.cores_are_cpus { ("CPUs", "CPUs") } else { ("Cores", "cores") };
            warn(&line.place, format!("{key} names {beyond}, beyond the {limit} {unit} of {{nodes}}"));
        }
        for file in line.files.iter().filter(|file| !files.insert((&line.name, *file))) {
            warn(&line.place, format!("{} is given twice on {{nodes}}", file.display()));
        }
        let typed = |kind: &String| {
            node.gres.iter().any(|gres| {
                gres.name == line.name && gres.kind.as_ref().is_none_or(|own| own.eq_ignore_ascii_case(kind))
            })
        };
        if let Some(kind) = line.kind.as_ref().filter(|kind| node.gres_count(&line.name) > 0 && !typed(kind)) {
            warn(&line.place, format!("slurm.conf gives {{nodes}} no {} of type {kind}", line.name));
        }
    }
    for (name, (total, place)) in &totals {
        let configured = node.gres_count(name);
        let detected = found.auto_detect != AutoDetect::Off && *name == "gpu";
        if *total > configured || (*total < configured && !detected) {
            warn(place, format!("gres.conf gives {{nodes}} {name}:{total}, but slurm.conf says {configured}"));
        }
    }
    let declared = config.extras.device_plugins.iter().any(|plugin| plugin.name == "gpu");
    if node.gres_count("gpu") > 0 && !totals.contains_key("gpu") && found.auto_detect == AutoDetect::Off && !declared {
        warn(&node.place, "gres.conf names no file for the GPUs of {nodes}, and has no AutoDetect".into());
    }
    if node.gres_count("shard") > 0 && !totals.contains_key("shard") && totals.contains_key("gpu") {
        let text = "slurm.conf gives {nodes} shards, but gres.conf has no Name=shard line; they are spread evenly";
        warn(&node.place, text.into());
    }
}

/// Finds a GPU that two nodes of one host are both given. Names of hosts say which nodes share one; so does a
/// gres.conf that deals one machine's GPUs out, which shows in several nodes whose numbering does not start at zero.
fn shared_devices<'a>(config: &'a Config, warnings: &mut Warnings<'a>) {
    let gpus = |node: &NodeConfig| {
        let lines = config.gres.node(&node.name).lines.into_iter().filter(|line| line.name == "gpu");
        lines.flat_map(|line| line.files.iter().map(|file| (file.as_path(), &line.place))).collect::<Vec<_>>()
    };
    let gpus: Vec<_> = config.nodes.iter().map(gpus).collect();
    let late_starts = gpus.iter().filter(|files| !files.iter().any(|(file, _)| file.ends_with("nvidia0")));
    let late_starts = late_starts
        .filter_map(|files| files.first())
        .filter(|(file, _)| file.to_string_lossy().starts_with("/dev/nvidia"));
    let dealt_out = late_starts.map(|(file, _)| file).collect::<HashSet<_>>().len() > 1;
    let mut holders: BTreeMap<_, Vec<(&NodeConfig, &Place)>> = BTreeMap::new();
    for (node, files) in config.nodes.iter().zip(&gpus) {
        for (file, place) in files {
            holders.entry((if dealt_out { "" } else { &node.address }, *file)).or_default().push((node, place));
        }
    }
    for ((_, file), holders) in holders {
        let (first, first_place) = holders[0];
        let clashes = |(node, place): &(&NodeConfig, &Place)| {
            node.name != first.name && (node.address == first.address || *place != first_place)
        };
        if holders.iter().any(clashes) {
            for (node, place) in &holders {
                let text = format!("{} is given to each of {{nodes}}, which seem to share a host", file.display());
                warnings.about(&node.name, place, text);
            }
        }
    }
}

fn partitions<'a>(config: &'a Config, values: &Values, warnings: &mut Warnings<'a>) {
    let mut in_use = vec![false; config.nodes.len()];
    for partition in &config.partitions {
        let Ok(selector) = config.selector(&partition.nodes) else { continue };
        for (node, in_use) in config.nodes.iter().zip(&mut in_use).filter(|(node, _)| selector.matches(node)) {
            *in_use = true;
            if let Some(text) = stranding(config, partition, node) {
                warnings.about(&node.name, &partition.place, format!("partition {}: {text}", partition.name));
            }
        }
        if partition.default_time_mins.zip(partition.max_time_mins).is_some_and(|(default, most)| default > most) {
            warnings.add(&partition.place, "DefaultTime is above MaxTime, so a job that gives no time never starts");
        }
        if let Some(name) = partition.alternate.as_ref().filter(|name| config.partition(name).is_none()) {
            warnings.add(&partition.place, format!("Alternate names partition {name}, which is not defined"));
        }
    }
    for (node, _) in config.nodes.iter().zip(in_use).filter(|(_, in_use)| !in_use) {
        warnings.about(&node.name, &node.place, "no partition holds {nodes}".into());
    }
    if config.default_partition().is_none() {
        let place =
            config.partitions.first().map_or_else(|| Place::whole(&config.path), |partition| partition.place.clone());
        warnings.add(&place, "no partition says Default=YES, so every job must name one");
    }
    if config.power.suspend_time_secs.is_some() && !config.power.is_saved() {
        warnings.add(&values.place("SuspendTime"), "SuspendTime needs both SuspendProgram and ResumeProgram");
    }
}

/// Why jobs of one GPU each, asking for nothing else, could not fill the node's GPUs.
fn stranding(config: &Config, partition: &PartitionConfig, node: &NodeConfig) -> Option<String> {
    let gpus = node.gres_count("gpu");
    let select = partition.select(&config.select);
    if gpus < 2 || partition.over_subscribe == crate::OverSubscribe::Exclusive {
        return None;
    }
    if select.whole_nodes {
        return Some("under select/linear a job with one GPU takes all of {nodes}, and strands the other GPUs".into());
    }
    let defaults = partition.defaults.or(&config.defaults);
    let cpus = u64::from(defaults.cpus_per_gpu.unwrap_or(1));
    let strands = |what: String, jobs: u64| {
        (jobs < gpus).then(|| format!("{what} strands {} of the {gpus} GPUs of {{nodes}}", gpus - jobs))
    };
    let by_cpus =
        defaults.cpus_per_gpu.and_then(|_| strands(format!("DefCpuPerGPU={cpus}"), u64::from(node.cpus) / cpus.max(1)));
    const TAKES_ALL: &str =
        "a job that names no memory takes all of it on {nodes}, and strands the other GPUs; set DefMemPerGPU";
    let (what, each) = match (defaults.mem_per_gpu_mb, defaults.memory) {
        _ if !select.memory => return by_cpus,
        (Some(size), _) => (format!("DefMemPerGPU={size}"), size),
        (None, Some(Memory::PerCpu(size))) => (format!("DefMemPerCPU={size}"), size.saturating_mul(cpus)),
        (None, Some(Memory::PerNode(size))) => (format!("DefMemPerNode={size}"), size),
        (None, None) => return Some(TAKES_ALL.into()),
    };
    by_cpus.or_else(|| strands(what, (node.memory_mb - node.mem_spec_limit_mb) / each.max(1)))
}
