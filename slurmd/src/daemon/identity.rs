//! Which node this is, and what it says of its host.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use conf::{Config, NodeConfig, Topology};
use proto::lease::Beat;
use proto::node::{FromNode, Registration};
use service::short_hostname;

use crate::{devices, plan, processes};

#[derive(Debug, thiserror::Error)]
pub enum NodeError {
    #[error("Unable to determine this slurmd's NodeName: {path} lists no node {name}")]
    UnknownName { path: PathBuf, name: String },
    #[error("Unable to determine this slurmd's NodeName: no node in {path} has the host name {host}; name one with -N")]
    UnknownHost { path: PathBuf, host: String },
    #[error("--conf: {0}")]
    Words(#[from] conf::Invalid),
    #[error("--conf: a slurmd serves one node")]
    SeveralNodes,
}

/// The node that `-N` names, else this host's. With `dynamic`, the words of `-Z --conf`, it need not be in slurm.conf.
pub fn find_node(config: &Config, name: Option<&str>, dynamic: Option<&str>) -> Result<NodeConfig, NodeError> {
    let host = nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into_owned();
    let listed = match name {
        Some(name) => config.node(name),
        None => config.node_on_host(&host).or_else(|| config.node_on_host("localhost")),
    };
    let path = config.path.clone();
    match (listed, dynamic, name) {
        (_, Some(words), _) => dynamic_node(config, &name.map_or_else(short_hostname, str::to_owned), words),
        (Some(node), None, _) => Ok(node.clone()),
        (None, None, Some(name)) => Err(NodeError::UnknownName { path, name: name.into() }),
        (None, None, None) => Err(NodeError::UnknownHost { path, host }),
    }
}

/// What the words leave out is taken from the hardware.
fn dynamic_node(config: &Config, name: &str, words: &str) -> Result<NodeConfig, NodeError> {
    let found = devices::hardware(Path::new("/tmp"));
    let shape_keys = ["CPUs", "Procs", "Boards", "Sockets", "SocketsPerBoard", "CoresPerSocket", "ThreadsPerCore"];
    let pairs = conf::split_pairs(words)?;
    let mut line = format!("NodeName={name} RealMemory={}", found.memory_mb);
    if !pairs.iter().any(|(key, _)| shape_keys.iter().any(|shape| key.eq_ignore_ascii_case(shape))) {
        line += &format!(" Sockets={} CoresPerSocket={}", found.sockets, found.cores_per_socket);
        line += &format!(" ThreadsPerCore={}", found.threads_per_core);
    }
    let nodes = config.dynamic_nodes(&format!("{line} {words}"))?;
    <[NodeConfig; 1]>::try_from(nodes).map(|[node]| node).map_err(|_| NodeError::SeveralNodes)
}

/// The parts of a registration that never change.
pub fn introduction(name: &str, port: u16, dynamic: Option<String>, rebooted: bool) -> Registration {
    let kernel = |name: &str| read(&format!("/proc/sys/kernel/{name}")).trim().to_owned();
    let now = plan::now();
    let booted = if rebooted { None } else { processes::labelled(&read("/proc/stat"), "btime") };
    Registration {
        name: name.to_owned(),
        version: proto::SLURM_VERSION.to_owned(),
        architecture: std::env::consts::ARCH.to_owned(),
        operating_system: ["ostype", "osrelease", "version"].map(kernel).join(" "),
        boot_time: booted.map_or(now, u64::cast_signed),
        daemon_start: now,
        hostname: short_hostname(),
        port,
        dynamic,
        ..Registration::default()
    }
}

/// The values of `SLURM_TOPOLOGY_ADDR` and its `_PATTERN`, such as `root.leaf2.n5` and `switch.switch.node`.
pub fn topology_address(config: &Config, node: &str) -> (String, String) {
    let holds = |nodes: &[String]| nodes.iter().any(|name| name == node);
    let (mut names, kind) = match config.topologies.cluster_default() {
        Topology::Flat | Topology::Cliques { .. } => (Vec::new(), ""),
        Topology::Tree(switches) => {
            let mut levels = BTreeMap::<u32, Vec<&str>>::new();
            for switch in switches.iter().filter(|switch| holds(&switch.nodes)) {
                levels.entry(switch.level).or_default().push(&switch.name);
            }
            (levels.values().rev().map(|names| names.join(",")).collect(), "switch.")
        }
        Topology::Blocks { blocks, .. } => {
            (blocks.iter().filter(|block| holds(&block.nodes)).map(|block| block.name.clone()).collect(), "block.")
        }
    };
    let pattern = kind.repeat(names.len()) + "node";
    names.push(node.to_owned());
    (names.join("."), pattern)
}

pub fn heartbeat(beat: Beat) -> FromNode {
    // The mean over five minutes, as Slurm shows it.
    let load: f64 = read("/proc/loadavg").split(' ').nth(1).and_then(|word| word.parse().ok()).unwrap_or_default();
    let free_kb = processes::labelled(&read("/proc/meminfo"), "MemFree:").unwrap_or(0);
    FromNode::Heartbeat { load: (load * 100.0).round() as u32, free_memory_mb: free_kb >> 10, beat: Some(beat) }
}

fn read(path: &str) -> String {
    fs::read_to_string(path).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_leads_from_the_top_switch_to_the_node() {
        let switches = "SwitchName=left Nodes=n1\nSwitchName=right Nodes=n2\nSwitchName=top Switches=left,right";
        let files = [("slurm.conf", "TopologyPlugin=topology/tree\nNodeName=n[1-2]"), ("topology.conf", switches)];
        let address = topology_address(&Config::from_texts(&files).unwrap(), "n2");
        assert_eq!(address, ("top.right.n2".into(), "switch.switch.node".into()));
    }

    #[test]
    fn a_dynamic_node_need_not_be_listed_and_its_words_beat_the_hardware() {
        let config = Config::from_text("NodeName=n1").unwrap();
        assert!(find_node(&config, Some("d1"), None).unwrap_err().to_string().contains("lists no node d1"));
        let node = find_node(&config, Some("d1"), Some("CPUs=77 RealMemory=5")).unwrap();
        assert_eq!((node.name.as_str(), node.cpus, node.memory_mb), ("d1", 77, 5));
    }
}
