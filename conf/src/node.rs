//! `NodeName=` lines.

use std::sync::Arc;

use crate::error::{invalid, unknown};
use crate::units::{choose, owned_items, parse_indexes, parse_megabytes, parse_number};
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

#[derive(Clone, Debug, PartialEq)]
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
    pub place: Place,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum NodeState {
    #[default]
    Unknown,
    Cloud,
    Down,
    Drain,
    Fail,
    Future,
}

impl NodeState {
    pub(crate) fn parse(text: &str) -> Result<Self, Invalid> {
        use NodeState::{Cloud, Down, Drain, Fail, Future, Unknown};
        let states = [
            ("UNKNOWN", Unknown),
            ("IDLE", Unknown),
            ("CLOUD", Cloud),
            ("DOWN", Down),
            ("DRAIN", Drain),
            ("DRAINED", Drain),
            ("FAIL", Fail),
            ("FAILING", Fail),
            ("FUTURE", Future),
        ];
        choose(text, &states)
    }
}

impl NodeSpec {
    pub fn cores(&self) -> u32 {
        self.sockets * self.cores_per_socket
    }

    /// How many of a generic resource it has, of all types.
    pub fn gres_count(&self, name: &str) -> u64 {
        self.gres.iter().filter(|gres| gres.name == name).fold(0, |sum, gres| sum.saturating_add(gres.count))
    }

    /// The cores that `CoreSpecCount` or `CpuSpecList` keep from jobs, in rising order. A count takes the last core of
    /// each socket in turn, from the last socket down.
    pub fn reserved_cores(&self) -> Vec<u32> {
        let counted = (0..self.core_spec_count.min(self.cores())).map(|turn| {
            let socket = self.sockets - 1 - turn % self.sockets;
            (socket + 1) * self.cores_per_socket - 1 - turn / self.sockets
        });
        let mut cores: Vec<u32> =
            self.cpu_spec_list.iter().map(|cpu| cpu / self.threads_per_core).chain(counted).collect();
        cores.sort_unstable();
        cores.dedup();
        cores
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

pub(crate) const KEYS: [&str; 27] = [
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
    "Port",
    "Procs",
    "RealMemory",
    "Reason",
    "RestrictedCoresPerGPU",
    "Sockets",
    "SocketsPerBoard",
    "State",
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
    sockets_per_board: Option<u32>,
    cores: Option<u32>,
    threads: Option<u32>,
    memory_mb: Option<u64>,
    tmp_disk_mb: u64,
    weight: Option<u32>,
    features: Vec<String>,
    gres: Vec<GresSpec>,
    state: NodeState,
    reason: Option<String>,
    comment: Option<String>,
    extra: Option<String>,
    core_spec_count: u32,
    cpu_spec_list: Vec<u32>,
    mem_spec_limit_mb: u64,
    restricted_cores_per_gpu: u32,
    cpu_bind: Option<&'static str>,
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
        match key {
            "nodehostname" => self.hostnames = text(),
            "nodeaddr" => self.addresses = text(),
            "port" => self.ports = text(),
            "cpus" | "procs" => self.cpus = positive()?,
            "boards" => self.boards = positive()?,
            "sockets" => (self.sockets, self.sockets_per_board) = (positive()?, None),
            "socketsperboard" => (self.sockets, self.sockets_per_board) = (None, positive()?),
            "corespersocket" => self.cores = positive()?,
            "threadspercore" => self.threads = positive()?,
            "realmemory" => self.memory_mb = Some(parse_megabytes(value)?),
            "tmpdisk" => self.tmp_disk_mb = parse_megabytes(value)?,
            "weight" if crate::units::is_unlimited(value) => self.weight = Some(u32::MAX),
            "weight" => self.weight = Some(parse_number(value)?),
            "feature" | "features" => self.features = owned_items(value),
            "gres" => self.gres = GresSpec::parse_list(value)?,
            "state" => self.state = NodeState::parse(value)?,
            "reason" => self.reason = text(),
            "comment" => self.comment = text(),
            "extra" => self.extra = text(),
            "corespeccount" => self.core_spec_count = parse_number(value)?,
            "cpuspeclist" => self.cpu_spec_list = parse_indexes(value)?,
            "memspeclimit" => self.mem_spec_limit_mb = parse_megabytes(value)?,
            "restrictedcorespergpu" => self.restricted_cores_per_gpu = parse_number(value)?,
            "cpubind" => self.cpu_bind = parse_cpu_bind(value)?,
            "bcastaddr" => return Ok(Some((NoteKind::NoEffect, "BcastAddr: sbcast uses NodeAddr".into()))),
            "tresweights" => return Ok(Some((NoteKind::NoEffect, "TRESWeights is obsolete".into()))),
            "parameters" => {
                return Ok(Some((
                    NoteKind::Unsupported,
                    "a node's Parameters are not read; use SlurmdParameters".into(),
                )));
            }
            "topology" => {
                return Ok(Some((
                    NoteKind::Unsupported,
                    "a node's Topology is not read; list it in topology.conf".into(),
                )));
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
            plain
                && !name.starts_with('.')
                && !name.eq_ignore_ascii_case("ALL")
                && !name.eq_ignore_ascii_case("DEFAULT")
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
        let (boards, cores_per_socket, threads_per_core) =
            (self.boards.unwrap_or(1), self.cores.unwrap_or(1), self.threads.unwrap_or(1));
        let implied = self.cpus.map_or(boards, |cpus| (cpus / (cores_per_socket * threads_per_core)).max(1));
        let sockets = self.sockets_per_board.map(|sockets| sockets * boards).or(self.sockets).unwrap_or(implied);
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
        if self.mem_spec_limit_mb >= memory_mb.max(1) {
            return Err(invalid!("MemSpecLimit={} leaves nothing of RealMemory={memory_mb}", self.mem_spec_limit_mb));
        }
        if let Some(cpu) = self.cpu_spec_list.last().filter(|&&cpu| cpu >= threads) {
            return Err(invalid!("CpuSpecList names CPU {cpu}, and the node's last is {}", threads - 1));
        }
        if self.core_spec_count >= cores {
            return Err(invalid!("CoreSpecCount={} leaves none of the node's {cores} cores", self.core_spec_count));
        }
        if self.core_spec_count > 0 && !self.cpu_spec_list.is_empty() {
            remarks.push((NoteKind::Warning, "CoreSpecCount gives way to CpuSpecList".into()));
        }
        Ok(NodeSpec {
            cpus,
            boards,
            sockets,
            cores_per_socket,
            threads_per_core,
            memory_mb,
            tmp_disk_mb: self.tmp_disk_mb,
            weight: self.weight.unwrap_or(1),
            features: self.features.clone(),
            gres: self.gres.clone(),
            state: self.state,
            reason: self.reason.clone(),
            comment: self.comment.clone(),
            extra: self.extra.clone(),
            core_spec_count: if self.cpu_spec_list.is_empty() { self.core_spec_count } else { 0 },
            cpu_spec_list: self.cpu_spec_list.clone(),
            mem_spec_limit_mb: self.mem_spec_limit_mb,
            restricted_cores_per_gpu: self.restricted_cores_per_gpu,
            cpu_bind: self.cpu_bind,
            place: place.clone(),
        })
    }
}

/// A list that gives one value for all nodes, or one for each.
fn one_each(key: &str, list: Option<&str>, nodes: usize) -> Result<Vec<String>, Invalid> {
    let Some(list) = list else { return Ok(Vec::new()) };
    let values = hostlist::expand(list).map_err(|why| invalid!("{key}: {why}"))?;
    if values.len() != 1 && values.len() < nodes {
        return Err(invalid!(
            "{key} gives {} values for the {nodes} nodes of NodeName; give one, or one for each",
            values.len()
        ));
    }
    Ok(values)
}
