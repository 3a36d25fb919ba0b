//! `PartitionName=` lines.

use crate::error::{invalid, unknown};
use crate::node::{Remark, parse_cpu_bind};
use crate::power::{parse_suspend_time, parse_timeout};
use crate::units::{
    choose, choose_name, is_unlimited, items, owned_items, parse_bool, parse_count, parse_minutes, parse_number,
    spellings,
};
use crate::{Defaults, Invalid, NoteKind, Place, PreemptMode, Select, SelectUnit, parse_tres_weights};

/// Start from [`Self::new`], which has Slurm's defaults.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PartitionConfig {
    pub name: String,
    /// As written: give it to [`Config::selector`](crate::Config::selector), since it may name `ALL` or a node set.
    pub nodes: String,
    /// In a loaded configuration, at most one partition has this.
    pub default: bool,
    pub state: PartitionState,
    pub hidden: bool,
    pub root_only: bool,
    /// `None` follows the cluster.
    pub disable_root_jobs: Option<bool>,
    /// Jobs must name a reservation.
    pub req_resv: bool,
    /// `None` is unlimited, here and in the other maximums.
    pub max_time_mins: Option<u32>,
    /// `None` gives jobs `max_time_mins`.
    pub default_time_mins: Option<u32>,
    /// The outer `None` follows the cluster; the inner is unlimited.
    pub over_time_limit_mins: Option<Option<u32>>,
    pub min_nodes: u32,
    pub max_nodes: Option<u32>,
    pub max_cpus_per_node: Option<u32>,
    pub max_cpus_per_socket: Option<u32>,
    /// Only its own; see [`Defaults::or`].
    pub defaults: Defaults,
    pub over_subscribe: OverSubscribe,
    /// A node runs one user's jobs at a time.
    pub exclusive_user: bool,
    /// Every job is as if it had `--exclusive=topo`.
    pub exclusive_topology: bool,
    /// A name in [`Config::topologies`](crate::Config::topologies). `None` follows the cluster.
    pub topology: Option<String>,
    pub least_loaded: bool,
    /// `SelectTypeParameters`: the unit, and whether memory is consumed. See [`Self::select`].
    pub select_parameters: Option<(SelectUnit, bool)>,
    pub priority_tier: u16,
    pub priority_job_factor: u16,
    /// `None` follows the cluster.
    pub preempt_mode: Option<PreemptMode>,
    /// `PreemptMode=PRIORITY`: its jobs give way only to those of a higher priority.
    pub preempt_by_priority: bool,
    pub grace_time_secs: u32,
    pub qos: Option<String>,
    pub accounts: Access,
    pub qos_access: Access,
    /// `None` is all.
    pub allow_groups: Option<Vec<String>>,
    /// The hosts that jobs may be submitted from, expanded. `None` is all.
    pub alloc_nodes: Option<Vec<String>>,
    /// Where jobs go while this one is draining or inactive.
    pub alternate: Option<String>,
    /// As [`parse_tres_weights`] gives them.
    pub tres_billing_weights: Vec<(String, f64)>,
    /// The same, as written.
    pub tres_billing_weights_text: Option<String>,
    /// The outer `None` follows the cluster; the inner is never.
    pub suspend_time_secs: Option<Option<u32>>,
    pub resume_timeout_secs: Option<u32>,
    pub suspend_timeout_secs: Option<u32>,
    /// A node that has run one of its jobs is powered down as soon as it is idle.
    pub power_down_on_idle: bool,
    /// In the words of `--cpu-bind`. A node's own comes first.
    pub cpu_bind: Option<&'static str>,
    pub place: Place,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumMessage, strum::VariantArray, strum::IntoStaticStr)]
#[strum(serialize_all = "UPPERCASE")]
pub enum PartitionState {
    #[default]
    Up,
    /// Takes jobs and starts none.
    Down,
    /// Starts the jobs it has and takes no more.
    Drain,
    Inactive,
}

impl PartitionState {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn accepts_jobs(self) -> bool {
        matches!(self, Self::Up | Self::Down)
    }

    pub fn starts_jobs(self) -> bool {
        matches!(self, Self::Up | Self::Drain)
    }
}

/// The numbers are how many jobs may share a CPU.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "UPPERCASE")]
pub enum OverSubscribe {
    #[default]
    No,
    Exclusive,
    #[strum(to_string = "YES:{0}")]
    Yes(u16),
    #[strum(to_string = "FORCE:{0}")]
    Force(u16),
}

impl OverSubscribe {
    fn parse(text: &str) -> Result<Self, Invalid> {
        let (word, count) = text.split_once(':').unwrap_or((text, "4"));
        let count = parse_number::<u16>(count)?.max(1);
        use OverSubscribe::{Exclusive, Force, No, Yes};
        choose(word, &[("NO", No), ("EXCLUSIVE", Exclusive), ("YES", Yes(count)), ("FORCE", Force(count))])
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Access {
    #[default]
    All,
    Allow(Vec<String>),
    Deny(Vec<String>),
}

impl Access {
    fn allow(list: &str) -> Self {
        listed(list).map_or(Self::All, Self::Allow)
    }

    /// A list of those allowed wins over a list of those denied.
    fn deny(&mut self, key: &str, list: &str) -> Option<Remark> {
        if matches!(self, Self::Allow(_)) {
            return Some((NoteKind::Warning, format!("{key} is not used where there is a list of those allowed")));
        }
        *self = if list.is_empty() { Self::All } else { Self::Deny(owned_items(list)) };
        None
    }
}

fn listed(list: &str) -> Option<Vec<String>> {
    (!list.is_empty() && !list.eq_ignore_ascii_case("ALL")).then(|| owned_items(list))
}

pub const KEYS: [&str; 45] = [
    "AllocNodes",
    "AllowAccounts",
    "AllowGroups",
    "AllowQos",
    "Alternate",
    "CpuBind",
    "Default",
    "DefaultTime",
    "DefCpuPerGPU",
    "DefMemPerCPU",
    "DefMemPerGPU",
    "DefMemPerNode",
    "DenyAccounts",
    "DenyQos",
    "DisableRootJobs",
    "Exclusive",
    "ExclusiveTopo",
    "ExclusiveUser",
    "GraceTime",
    "Hidden",
    "LLN",
    "MaxCPUsPerNode",
    "MaxCPUsPerSocket",
    "MaxMemPerCPU",
    "MaxMemPerNode",
    "MaxNodes",
    "MaxTime",
    "MinNodes",
    "Nodes",
    "OverSubscribe",
    "OverTimeLimit",
    "PowerDownOnIdle",
    "PreemptMode",
    "PriorityJobFactor",
    "PriorityTier",
    "QOS",
    "ReqResv",
    "ResumeTimeout",
    "RootOnly",
    "SelectTypeParameters",
    "State",
    "SuspendTime",
    "SuspendTimeout",
    "Topology",
    "TRESBillingWeights",
];

impl PartitionConfig {
    /// A partition with no nodes and no limits.
    pub fn new(name: &str) -> Self {
        Self { name: name.to_owned(), priority_tier: 1, priority_job_factor: 1, ..Self::default() }
    }

    /// The cluster's way of selecting, with what this partition changes.
    pub fn select(&self, cluster: &Select) -> Select {
        let (unit, memory) = self.select_parameters.unwrap_or((cluster.unit, cluster.memory));
        Select { unit, memory, least_loaded: cluster.least_loaded || self.least_loaded, ..*cluster }
    }

    /// Applies one `Key=Value` of `scontrol update` or `create`. What would not be honoured is refused. `Nodes` is not
    /// checked against the cluster.
    pub fn set(&mut self, key: &str, value: &str) -> Result<(), Invalid> {
        self.set_noting(key, value)?.map_or(Ok(()), |(_, remark)| Err(Invalid(remark)))
    }

    pub(crate) fn set_noting(&mut self, key: &str, value: &str) -> Result<Option<Remark>, Invalid> {
        self.apply(&key.to_ascii_lowercase(), value).map_err(|why| match why {
            Some(why) => invalid!("{key}: {why}"),
            None => unknown("partition key", key, KEYS),
        })
    }

    /// The error is `None` for a key that is not known.
    fn apply(&mut self, key: &str, value: &str) -> Result<Option<Remark>, Option<Invalid>> {
        let text = || Some(value.to_owned()).filter(|text| !text.is_empty());
        let count = || u32::try_from(parse_count(value)?).map_err(|_| invalid!("{value} is too large"));
        let limit = || if is_unlimited(value) { Ok(None) } else { count().map(Some) };
        match key {
            "nodes" => self.nodes = value.trim().to_owned(),
            "default" => self.default = parse_bool(value)?,
            "state" => self.state = choose(value, &spellings())?,
            "hidden" => self.hidden = parse_bool(value)?,
            "rootonly" => self.root_only = parse_bool(value)?,
            "disablerootjobs" => self.disable_root_jobs = Some(parse_bool(value)?),
            "reqresv" => self.req_resv = parse_bool(value)?,
            "maxtime" => self.max_time_mins = parse_minutes(value)?,
            "defaulttime" if value.eq_ignore_ascii_case("NONE") => self.default_time_mins = None,
            "defaulttime" => self.default_time_mins = parse_minutes(value)?,
            "overtimelimit" => self.over_time_limit_mins = Some(limit()?),
            "minnodes" => self.min_nodes = count()?,
            "maxnodes" => self.max_nodes = limit()?,
            "maxcpuspernode" => self.max_cpus_per_node = limit()?,
            "maxcpuspersocket" => self.max_cpus_per_socket = limit()?,
            "defmempercpu" | "defmempernode" | "maxmempercpu" | "maxmempernode" | "defmempergpu" | "defcpupergpu"
            | "defcpuspergpu" => {
                self.defaults.set(key, value)?;
            }
            "jobdefaults" => {
                let mut defaults = Defaults { cpus_per_gpu: None, mem_per_gpu_mb: None, ..self.defaults };
                defaults.set_listed(value)?;
                self.defaults = defaults;
            }
            "oversubscribe" | "shared" => self.over_subscribe = OverSubscribe::parse(value)?,
            "exclusiveuser" => self.exclusive_user = parse_bool(value)?,
            "exclusive" => match choose_name(value, &["NO", "USER", "NODE", "TOPO"])? {
                "NO" => {
                    self.exclusive_user = false;
                    self.exclusive_topology = false;
                }
                "USER" => self.exclusive_user = true,
                "NODE" => self.over_subscribe = OverSubscribe::Exclusive,
                _ => self.exclusive_topology = true,
            },
            "lln" => self.least_loaded = parse_bool(value)?,
            "selecttypeparameters" => {
                use SelectUnit::{Core, Socket};
                let words = [
                    ("CR_Core", (Core, false)),
                    ("CR_Core_Memory", (Core, true)),
                    ("CR_Socket", (Socket, false)),
                    ("CR_Socket_Memory", (Socket, true)),
                ];
                self.select_parameters = Some(choose(value, &words)?);
            }
            "priority" => {
                self.priority_tier = parse_number(value)?;
                self.priority_job_factor = self.priority_tier;
            }
            "prioritytier" => self.priority_tier = parse_number(value)?,
            "priorityjobfactor" => self.priority_job_factor = parse_number(value)?,
            "preemptmode" => {
                self.preempt_mode = Some(PreemptMode::parse(value)?);
                self.preempt_by_priority = items(value).any(|word| word.eq_ignore_ascii_case("PRIORITY"));
            }
            "gracetime" => self.grace_time_secs = parse_number(value)?,
            "qos" => self.qos = text().map(|qos| qos.to_lowercase()),
            "allowaccounts" => self.accounts = Access::allow(value),
            "denyaccounts" => return Ok(self.accounts.deny("DenyAccounts", value)),
            "allowqos" => self.qos_access = Access::allow(value),
            "denyqos" => return Ok(self.qos_access.deny("DenyQos", value)),
            "allowgroups" => self.allow_groups = listed(value),
            "allocnodes" if listed(value).is_none() => self.alloc_nodes = None,
            "allocnodes" => self.alloc_nodes = Some(crate::hostlist::expand(value)?),
            "alternate" => self.alternate = text(),
            "tresbillingweights" => {
                self.tres_billing_weights = parse_tres_weights(value)?;
                self.tres_billing_weights_text = text();
            }
            "cpubind" => self.cpu_bind = parse_cpu_bind(value)?,
            "suspendtime" => self.suspend_time_secs = Some(parse_suspend_time(value)?),
            "resumetimeout" => self.resume_timeout_secs = Some(parse_timeout(value)?),
            "suspendtimeout" => self.suspend_timeout_secs = Some(parse_timeout(value)?),
            "exclusivetopo" => self.exclusive_topology = parse_bool(value)?,
            "powerdownonidle" => self.power_down_on_idle = parse_bool(value)?,
            "topology" => self.topology = text(),
            _ => return Err(None),
        }
        Ok(None)
    }
}
