//! `NodeName=` lines.

use std::sync::Arc;

use crate::error::{invalid, unknown};
use crate::power::parse_suspend_time;
use crate::units::{choose, items, owned_items, parse_indexes, parse_megabytes, parse_number, spellings};
use crate::{GresSpec, Invalid, NoteKind, Place, hostlist};

#[derive(Clone, Debug, PartialEq)]
pub struct NodeConfig {
    pub name: String,
    /// `NodeHostname`, else the name.
    pub hostname: String,
    /// `NodeAddr`, else the host name.
    pub address: String,
    /// `Port`, else `SlurmdPort`.
    pub port: u16,
    /// Shared by the nodes of one line. Its fields can be read as the node's own.
    pub spec: Arc<NodeSpec>,
}

impl std::ops::Deref for NodeConfig {
    type Target = NodeSpec;

    fn deref(&self) -> &NodeSpec {
        &self.spec
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodeSpec {
    /// One per thread, one per core or one per socket.
    pub cpus: u32,
    pub boards: u32,
    /// On all boards together.
    pub sockets: u32,
    pub cores_per_socket: u32,
    pub threads_per_core: u32,
    /// `RealMemory`, which is 1 if the line leaves it out.
    pub memory_mb: u64,
    pub tmp_disk_mb: u64,
    pub weight: u32,
    pub features: Vec<String>,
    pub gres: Vec<GresSpec>,
    pub state: NodeState,
    pub reason: Option<String>,
    pub comment: Option<String>,
    pub extra: Option<String>,
    /// Zero if `cpu_spec_list` is given.
    pub core_spec_count: u32,
    /// Indexes of threads: thread `t` of core `c` is `c * threads_per_core + t`.
    pub cpu_spec_list: Vec<u32>,
    pub mem_spec_limit_mb: u64,
    pub restricted_cores_per_gpu: u32,
    /// In the words of `--cpu-bind`.
    pub cpu_bind: Option<&'static str>,
    /// The outer `None` follows the node's partitions; the inner is never.
    pub suspend_time_secs: Option<Option<u32>>,
    /// `Parameters=config_overrides`.
    pub config_overrides: bool,
    pub place: Place,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumMessage, strum::VariantArray)]
#[strum(serialize_all = "UPPERCASE")]
pub enum NodeState {
    #[default]
    #[strum(serialize = "UNKNOWN", serialize = "IDLE")]
    Unknown,
    Cloud,
    Down,
    #[strum(serialize = "DRAIN", serialize = "DRAINED")]
    Drain,
    #[strum(serialize = "FAIL", serialize = "FAILING")]
    Fail,
    Future,
}

impl NodeSpec {
    pub fn cores(&self) -> u32 {
        self.sockets * self.cores_per_socket
    }

    /// How many of a generic resource it has, of all types.
    pub fn gres_count(&self, name: &str) -> u64 {
        self.gres.iter().filter(|gres| gres.name == name).fold(0, |sum, gres| sum.saturating_add(gres.count))
    }
}

pub(crate) fn parse_cpu_bind(text: &str) -> Result<Option<&'static str>, Invalid> {
    let words = [
        ("off", None),
        ("none", Some("none")),
        ("socket", Some("sockets")),
        ("ldom", Some("ldoms")),
        ("core", Some("cores")),
        ("thread", Some("threads")),
    ];
    choose(text.trim_end_matches(['s', 'S']), &words)
}

pub(crate) const KEYS: [&str; 29] = [
    "BcastAddr",
    "Boards",
    "Comment",
    "CoreSpecCount",
    "CoresPerSocket",
    "CpuBind",
    "CPUs",
    "CpuSpecList",
    "Extra",
    "Feature",
    "Features",
    "Gres",
    "MemSpecLimit",
    "NodeAddr",
    "NodeHostname",
    "Parameters",
    "Port",
    "Procs",
    "RealMemory",
    "Reason",
    "RestrictedCoresPerGPU",
    "Sockets",
    "SocketsPerBoard",
    "State",
    "SuspendTime",
    "ThreadsPerCore",
    "TmpDisk",
    "Topology",
    "Weight",
];

const MAX_THREADS: u64 = 65_535;

/// What a line has said so far, on top of `NodeName=DEFAULT`.
#[derive(Clone, Default)]
pub(crate) struct NodeLine {
    hostnames: Option<String>,
    addresses: Option<String>,
    ports: Option<String>,
    cpus: Option<u32>,
    boards: Option<u32>,
    sockets: Option<u32>,
    /// The count in `sockets` came from `SocketsPerBoard`.
    sockets_are_per_board: bool,
    cores: Option<u32>,
    threads: Option<u32>,
    memory_mb: Option<u64>,
    weight: Option<u32>,
    /// The fields that need no default and follow from no other.
    stated: NodeSpec,
}

pub(crate) type Remark = (NoteKind, String);

impl NodeLine {
    pub(crate) fn set(&mut self, key: &str, value: &str) -> Result<Option<Remark>, Invalid> {
        self.apply(&key.to_ascii_lowercase(), value).map_err(|why| match why {
            Some(why) => invalid!("{key}: {why}"),
            None => unknown("node key", key, KEYS),
        })
    }

    /// The error is `None` for a key that is not known.
    fn apply(&mut self, key: &str, value: &str) -> Result<Option<Remark>, Option<Invalid>> {
        let text = || Some(value.to_owned()).filter(|text| !text.is_empty());
        let positive = || match parse_number::<u16>(value)? {
            0 => Err(invalid!("it must be at least 1")),
            count => Ok(Some(u32::from(count))),
        };
        let remark = |kind, text: &str| Ok(Some((kind, text.to_owned())));
        match key {
            "nodehostname" => self.hostnames = text(),
            "nodeaddr" => self.addresses = text(),
            "port" => self.ports = text(),
            "cpus" | "procs" => self.cpus = positive()?,
            "boards" => self.boards = positive()?,
            "sockets" | "socketsperboard" => {
                self.sockets = positive()?;
                self.sockets_are_per_board = key == "socketsperboard";
            }
            "corespersocket" => self.cores = positive()?,
            "threadspercore" => self.threads = positive()?,
            "realmemory" => self.memory_mb = Some(parse_megabytes(value)?),
            "tmpdisk" => self.stated.tmp_disk_mb = parse_megabytes(value)?,
            "weight" if crate::units::is_unlimited(value) => self.weight = Some(u32::MAX),
            "weight" => self.weight = Some(parse_number(value)?),
            "feature" | "features" => self.stated.features = owned_items(value),
            "gres" => self.stated.gres = GresSpec::parse_list(value)?,
            "state" => self.stated.state = choose(value, &spellings())?,
            "reason" => self.stated.reason = text(),
            "comment" => self.stated.comment = text(),
            "extra" => self.stated.extra = text(),
            "corespeccount" => self.stated.core_spec_count = parse_number(value)?,
            "cpuspeclist" => self.stated.cpu_spec_list = parse_indexes(value)?,
            "memspeclimit" => self.stated.mem_spec_limit_mb = parse_megabytes(value)?,
            "restrictedcorespergpu" => self.stated.restricted_cores_per_gpu = parse_number(value)?,
            "cpubind" => self.stated.cpu_bind = parse_cpu_bind(value)?,
            "bcastaddr" => return remark(NoteKind::NoEffect, "BcastAddr: sbcast uses NodeAddr"),
            "tresweights" => return remark(NoteKind::NoEffect, "TRESWeights is obsolete"),
            "suspendtime" => self.stated.suspend_time_secs = Some(parse_suspend_time(value)?),
            "parameters" => {
                let is_override = |word: &str| word.eq_ignore_ascii_case("config_overrides");
                self.stated.config_overrides = items(value).any(is_override);
                if !items(value).all(is_override) {
                    return remark(NoteKind::Unsupported, "of a node's Parameters, only config_overrides is read");
                }
            }
            "gresconf" => {
                return remark(NoteKind::Unsupported, "GresConf is not read; describe the devices in gres.conf");
            }
            "topology" => {
                return remark(NoteKind::Unsupported, "a node's Topology is not read; list it in topology.yaml");
            }
            _ => return Err(None),
        }
        Ok(None)
    }

    /// The nodes that the line defines. A port of zero stands for `SlurmdPort`.
    pub(crate) fn nodes(
        &self,
        names: &str,
        place: &Place,
        remarks: &mut Vec<Remark>,
    ) -> Result<Vec<NodeConfig>, Invalid> {
        let names = hostlist::expand(names)?;
        if names.is_empty() {
            return Err(invalid!("NodeName names no node"));
        }
        let usable = |name: &String| {
            let plain = name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_.+@:".contains(letter));
            let is_keyword = name.eq_ignore_ascii_case("ALL") || name.eq_ignore_ascii_case("DEFAULT");
            plain && !name.starts_with('.') && !is_keyword
        };
        if let Some(name) = names.iter().find(|name| !usable(name)) {
            return Err(invalid!("\"{name}\" cannot be a node's name"));
        }
        let hostnames = one_each("NodeHostname", self.hostnames.as_deref(), names.len())?;
        let addresses = one_each("NodeAddr", self.addresses.as_deref(), names.len())?;
        let ports = self.ports.as_ref().map(|ports| format!("[{}]", ports.trim_matches(['[', ']'])));
        let ports = one_each("Port", ports.as_deref(), names.len())?;
        let spec = Arc::new(self.spec(place, remarks)?);
        let node = |(index, name): (usize, String)| {
            let pick = |list: &[String]| list.get(index).or(list.first()).cloned();
            let hostname = pick(&hostnames).unwrap_or_else(|| name.clone());
            let address = pick(&addresses).unwrap_or_else(|| hostname.clone());
            let port = pick(&ports).map_or(Ok(0), |port| parse_number(&port)).map_err(|why| invalid!("Port: {why}"))?;
            Ok(NodeConfig { name, hostname, address, port, spec: spec.clone() })
        };
        names.into_iter().enumerate().map(node).collect()
    }

    fn spec(&self, place: &Place, remarks: &mut Vec<Remark>) -> Result<NodeSpec, Invalid> {
        let stated = &self.stated;
        let boards = self.boards.unwrap_or(1);
        let cores_per_socket = self.cores.unwrap_or(1);
        let threads_per_core = self.threads.unwrap_or(1);
        let implied = self.cpus.map_or(boards, |cpus| (cpus / (cores_per_socket * threads_per_core)).max(1));
        let sockets =
            self.sockets.map_or(implied, |count| if self.sockets_are_per_board { count * boards } else { count });
        let threads = u64::from(sockets) * u64::from(cores_per_socket) * u64::from(threads_per_core);
        if threads > MAX_THREADS {
            return Err(invalid!("{threads} threads on one node are more than the limit of {MAX_THREADS}"));
        }
        let cores = sockets * cores_per_socket;
        let threads = cores * threads_per_core;
        let cpus = match self.cpus {
            Some(cpus) if [threads, cores, sockets].contains(&cpus) => cpus,
            Some(cpus) => {
                let shape = format!("{sockets} sockets of {cores_per_socket} cores of {threads_per_core} threads");
                remarks.push((NoteKind::Warning, format!("CPUs={cpus} does not match {shape}; {threads} is used")));
                threads
            }
            None => threads,
        };
        let memory_mb = self.memory_mb.unwrap_or(1);
        if stated.mem_spec_limit_mb >= memory_mb.max(1) {
            return Err(invalid!("MemSpecLimit={} leaves nothing of RealMemory={memory_mb}", stated.mem_spec_limit_mb));
        }
        if let Some(cpu) = stated.cpu_spec_list.last().filter(|&&cpu| cpu >= threads) {
            return Err(invalid!("CpuSpecList names CPU {cpu}, and the node's last is {}", threads - 1));
        }
        if stated.core_spec_count >= cores {
            return Err(invalid!("CoreSpecCount={} leaves none of the node's {cores} cores", stated.core_spec_count));
        }
        if stated.core_spec_count > 0 && !stated.cpu_spec_list.is_empty() {
            remarks.push((NoteKind::Warning, "CoreSpecCount gives way to CpuSpecList".into()));
        }
        Ok(NodeSpec {
            cpus,
            boards,
            sockets,
            cores_per_socket,
            threads_per_core,
            memory_mb,
            weight: self.weight.unwrap_or(1),
            core_spec_count: if stated.cpu_spec_list.is_empty() { stated.core_spec_count } else { 0 },
            place: place.clone(),
            ..stated.clone()
        })
    }
}

/// A list that gives one value for all nodes, or one for each.
fn one_each(key: &str, list: Option<&str>, nodes: usize) -> Result<Vec<String>, Invalid> {
    let Some(list) = list else { return Ok(Vec::new()) };
    let values = hostlist::expand(list).map_err(|why| invalid!("{key}: {why}"))?;
    if values.len() != 1 && values.len() < nodes {
        let count = values.len();
        return Err(invalid!(
            "{key} gives {count} values for the {nodes} nodes of NodeName; give one, or one for each"
        ));
    }
    Ok(values)
}
