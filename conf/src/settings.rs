//! The cluster-wide settings of slurm.conf, by subject. Fields are named after their keys.

use std::path::PathBuf;

use crate::error::invalid;
use crate::units::{choose, is_unlimited, items, parse_megabytes, parse_number};
use crate::{Invalid, NodePath};

#[derive(Clone, Debug, PartialEq)]
pub struct Daemons {
    pub state_save_location: PathBuf,
    pub slurmctld_log_file: Option<PathBuf>,
    pub slurmctld_debug: LogLevel,
    pub allow_user_triggers: bool,
    pub slurmd_spool_dir: NodePath,
    pub slurmd_log_file: Option<NodePath>,
    pub slurmd_debug: LogLevel,
    /// A node not heard from for this long is down. Zero is never.
    pub slurmd_timeout_secs: u32,
    /// 0: a down node stays down. 1: it returns if it was only unresponsive. 2: it returns whenever it registers.
    pub return_to_service: u8,
    /// `SlurmdParameters=config_overrides`: believe slurm.conf over the hardware found.
    pub config_overrides: bool,
    /// ReconfigFlags: a reconfiguration keeps all that scontrol has done to partitions, or just their states.
    pub keep_partition_info: bool,
    pub keep_partition_state: bool,
    /// Every reservation is as if it had `USER_DELETE`.
    pub user_resv_delete: bool,
    pub enable_configless: bool,
    /// False under `NoCtldInAddrAny`: listen on the controller's own address only.
    pub slurmctld_listens_on_any: bool,
    /// False under `NoInAddrAny`: listen on the node's own address only.
    pub slurmd_listens_on_any: bool,
    pub tmp_fs: NodePath,
    /// Bounds configured and dynamic nodes together.
    pub max_node_count: Option<u32>,
    /// A cloud node is reached at the address that it registers from.
    pub cloud_reg_addrs: bool,
    /// `node_reg_mem_percent`: how much of its `RealMemory` a node must have.
    pub least_memory_percent: Option<u8>,
    /// How often the names of users and groups are resolved again. Zero is only at a reconfiguration.
    pub group_update_secs: u32,
    pub tokens: Tokens,
}

/// `AuthAltTypes` and `AuthAltParameters`.
#[derive(Clone, Debug, PartialEq)]
pub struct Tokens {
    /// Unset, the controller makes a key of its own.
    pub key_file: Option<PathBuf>,
    /// Without `key_file`, jwt_hs256.key in StateSaveLocation is used if it is there.
    pub takes_slurms_key: bool,
    /// The public keys of an identity provider, whose RS256 tokens are accepted.
    pub key_set_file: Option<PathBuf>,
    /// The claim that names the user in a token with neither `sun` nor `username`.
    pub user_claim: Option<String>,
    /// The next two bind everyone but root and SlurmUser.
    pub users_may_create: bool,
    pub max_lifespan_secs: Option<u32>,
}

/// A level may also be given as a number, which counts these words from zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::EnumMessage, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum LogLevel {
    #[strum(serialize = "quiet", serialize = "fatal")]
    Quiet,
    Error,
    Info,
    #[strum(serialize = "verbose", serialize = "debug")]
    Debug,
    #[strum(serialize = "debug2", serialize = "debug3", serialize = "debug4", serialize = "debug5")]
    Trace,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Jobs {
    pub first_job_id: u32,
    pub max_job_id: u32,
    /// Only where slurm.conf sets it: Slurm's default of 10,000 is not applied.
    pub max_job_count: Option<u32>,
    /// Array indexes are below this. Zero forbids arrays.
    pub max_array_size: u32,
    /// `SchedulerParameters=max_array_tasks`.
    pub max_array_tasks: Option<u32>,
    pub max_step_count: u32,
    pub max_tasks_per_node: u32,
    /// Whether `--core-spec` and `--thread-spec` count.
    pub allow_spec_resources: bool,
    /// `SchedulerParameters=max_script_size`, in bytes.
    pub max_script_size: u64,
    /// How long an ended job stays in the queue. Zero is for ever.
    pub min_job_age_secs: u32,
    pub kill_wait_secs: u32,
    /// `None` is unlimited.
    pub over_time_limit_mins: Option<u32>,
    pub requeue: bool,
    pub requeue_exit: Vec<u32>,
    pub requeue_exit_hold: Vec<u32>,
    pub max_batch_requeue: u32,
    pub enforce_part_limits: EnforcePartLimits,
    pub disable_root_jobs: bool,
    pub file_append: bool,
    /// Ends an allocation whose srun or salloc has been gone this long. Zero is never.
    pub inactive_limit_secs: u32,
    /// From `DependencyParameters` or `SchedulerParameters`.
    pub kill_invalid_depend: bool,
    /// These two are from `ScronParameters`.
    pub enable_scrontab: bool,
    pub explicit_scancel: bool,
    /// How long a job may outlast its reservation. `None` is unlimited.
    pub resv_over_run_mins: Option<u32>,
    /// These two are from `JobSubmitPlugins`.
    pub require_time_limit: bool,
    pub default_to_all_partitions: bool,
    /// `requeue_on_resume_failure` and `PrologFlags=ForceRequeueOnFail`: `--no-requeue` does not count then.
    pub requeue_on_resume_failure: bool,
    pub requeue_on_prolog_failure: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EnforcePartLimits {
    No,
    Any,
    All,
}

/// `SelectType` and `SelectTypeParameters`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Select {
    pub unit: SelectUnit,
    /// Memory is a consumable resource.
    pub memory: bool,
    /// `select/linear`: every job gets whole nodes.
    pub whole_nodes: bool,
    pub least_loaded: bool,
    pub pack_nodes: bool,
    pub one_task_per_core: bool,
    pub core_default_dist_block: bool,
    pub enforce_binding_gres: bool,
    pub one_task_per_sharing_gres: bool,
    pub multiple_sharing_gres: bool,
    /// `LL_SHARED_GRES`: shares go to the least loaded card.
    pub least_loaded_shared_gres: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum SelectUnit {
    Cpu,
    #[default]
    Core,
    Socket,
}

/// Megabytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Memory {
    PerCpu(u64),
    PerNode(u64),
}

/// What a job gets if it does not say, and the most memory it may ask for. The cluster and each partition have these.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Defaults {
    pub memory: Option<Memory>,
    pub max_memory: Option<Memory>,
    pub cpus_per_gpu: Option<u32>,
    pub mem_per_gpu_mb: Option<u64>,
}

impl Defaults {
    /// A partition's values, with the cluster's where it has none.
    pub fn or(&self, cluster: &Self) -> Self {
        Self {
            memory: self.memory.or(cluster.memory),
            max_memory: self.max_memory.or(cluster.max_memory),
            cpus_per_gpu: self.cpus_per_gpu.or(cluster.cpus_per_gpu),
            mem_per_gpu_mb: self.mem_per_gpu_mb.or(cluster.mem_per_gpu_mb),
        }
    }

    /// What scontrol shows as `JobDefaults`.
    pub fn job_defaults(&self) -> String {
        let cpus = self.cpus_per_gpu.map(|cpus| format!("DefCpuPerGPU={cpus}"));
        let memory = self.mem_per_gpu_mb.map(|memory| format!("DefMemPerGPU={memory}"));
        let parts: Vec<String> = cpus.into_iter().chain(memory).collect();
        if parts.is_empty() { "(null)".to_owned() } else { parts.join(",") }
    }

    /// Reads `JobDefaults`.
    pub(crate) fn set_listed(&mut self, list: &str) -> Result<(), Invalid> {
        for item in items(list) {
            let (key, value) = item.split_once('=').ok_or_else(|| invalid!("\"{item}\" is not KEY=VALUE"))?;
            self.set(&key.to_ascii_lowercase(), value)?;
        }
        Ok(())
    }

    /// Sets one of the six keys, named in lower case. Zero and UNLIMITED unset it.
    pub(crate) fn set(&mut self, key: &str, value: &str) -> Result<(), Invalid> {
        let unset = is_unlimited(value) || value == "0";
        let size = || if unset { Ok(None) } else { parse_megabytes(value).map(Some) };
        let replace = |old: &mut Option<Memory>, kind: fn(u64) -> Memory| {
            let same_kind = old.is_some_and(|old| std::mem::discriminant(&old) == std::mem::discriminant(&kind(0)));
            if !unset || same_kind {
                *old = size()?.map(kind);
            }
            Ok::<(), Invalid>(())
        };
        match key {
            "defmempercpu" => replace(&mut self.memory, Memory::PerCpu)?,
            "defmempernode" => replace(&mut self.memory, Memory::PerNode)?,
            "maxmempercpu" => replace(&mut self.max_memory, Memory::PerCpu)?,
            "maxmempernode" => replace(&mut self.max_memory, Memory::PerNode)?,
            "defmempergpu" => self.mem_per_gpu_mb = size()?,
            "defcpupergpu" | "defcpuspergpu" if unset => self.cpus_per_gpu = None,
            "defcpupergpu" | "defcpuspergpu" => self.cpus_per_gpu = Some(parse_number::<u16>(value)?.into()),
            _ => return Err(invalid!("\"{key}\" is not a default for jobs")),
        }
        Ok(())
    }
}

/// `SchedulerType` and `SchedulerParameters`.
#[derive(Clone, Debug, PartialEq)]
pub struct Scheduler {
    /// False under `sched/builtin`.
    pub backfill: bool,
    /// Only where slurm.conf sets it; otherwise the plan reaches as far as the queue does.
    pub bf_window_mins: Option<u32>,
    pub requeue_delay_secs: u32,
    pub nohold_on_prolog_fail: bool,
    pub max_switch_wait_secs: u32,
    /// Users may run `scontrol top`.
    pub enable_user_top: bool,
    /// Users may not take nodes from their running jobs.
    pub disable_job_shrink: bool,
    /// A job may ask for more of a license than there is, and waits.
    pub allow_zero_lic: bool,
    /// A job may name a feature that no node has yet.
    pub ignore_constraint_validation: bool,
    pub ignore_prefer_validation: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Priority {
    /// False under `priority/basic`.
    pub multifactor: bool,
    pub weight_age: u32,
    pub weight_assoc: u32,
    pub weight_fairshare: u32,
    pub weight_job_size: u32,
    pub weight_partition: u32,
    pub weight_qos: u32,
    /// By TRES name in lower case: `cpu`, `mem`, `gres/gpu`. A weight may be negative.
    pub weight_tres: Vec<(String, f64)>,
    /// Zero is no decay.
    pub decay_half_life_secs: u64,
    pub calc_period_secs: u64,
    pub max_age_secs: u64,
    pub favor_small: bool,
    pub usage_reset_period: ResetPeriod,
    pub flags: PriorityFlags,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PriorityFlags {
    pub accrue_always: bool,
    pub max_tres: bool,
    pub max_tres_gres: bool,
    pub small_relative_to_time: bool,
    pub no_normal_assoc: bool,
    pub no_normal_part: bool,
    pub no_normal_qos: bool,
    pub no_normal_tres: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumMessage, strum::VariantArray)]
#[strum(serialize_all = "UPPERCASE")]
pub enum ResetPeriod {
    None,
    Now,
    Daily,
    Weekly,
    Monthly,
    Quarterly,
    Yearly,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Preempt {
    pub kind: PreemptType,
    pub mode: PreemptMode,
    pub gang: bool,
    /// Jobs of one QOS may preempt each other.
    pub within: bool,
    /// `PreemptMode=PRIORITY`: only a job of a lower priority is preempted.
    pub by_priority: bool,
    /// A job of this priority or more is not preempted.
    pub min_exempt_priority: Option<u32>,
    pub exempt_time_secs: u64,
    /// Send the job's `--signal` when it is chosen.
    pub send_user_signal: bool,
    pub youngest_first: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumMessage, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum PreemptType {
    None,
    PartitionPrio,
    Qos,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, strum::IntoStaticStr)]
#[strum(serialize_all = "UPPERCASE")]
pub enum PreemptMode {
    #[default]
    Off,
    Cancel,
    Requeue,
    Suspend,
}

impl PreemptMode {
    /// Reads a list such as `SUSPEND,GANG`, and gives the mode in it.
    pub fn parse(text: &str) -> Result<Self, Invalid> {
        let words = [
            ("OFF", Some(Self::Off)),
            ("CANCEL", Some(Self::Cancel)),
            ("REQUEUE", Some(Self::Requeue)),
            ("SUSPEND", Some(Self::Suspend)),
            ("ON", Some(Self::Suspend)),
            ("CLUSTER", None),
            ("GANG", None),
            ("WITHIN", None),
            ("PRIORITY", None),
        ];
        let mut found = None;
        for word in items(text) {
            if let Some(mode) = choose(word, &words)?
                && found.replace(mode).is_some()
            {
                return Err(invalid!("\"{text}\" names more than one way to preempt"));
            }
        }
        Ok(found.unwrap_or_default())
    }

    pub fn name(self) -> &'static str {
        self.into()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Accounting {
    /// `AccountingStorageType` names slurmdbd. History is kept either way.
    pub storage: bool,
    pub enforce: Enforce,
    /// What `AccountingStorageTRES` adds to the built-in ones, such as `gres/gpu:a100`. The kind is in lower case.
    pub tres: Vec<String>,
    pub store_job_comment: bool,
    pub store_job_script: bool,
    pub store_job_env: bool,
    /// `TrackWCKey`: a job that names no wckey gets its user's default.
    pub track_wckey: bool,
    /// How often a step's use is sampled. Zero is only at its end.
    pub gather_frequency_secs: u32,
    pub private_data: PrivateData,
}

/// `AccountingStorageEnforce`, with what each word implies filled in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Enforce {
    pub associations: bool,
    pub limits: bool,
    pub qos: bool,
    pub safe: bool,
    pub wckeys: bool,
    pub no_jobs: bool,
    pub no_steps: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PrivateData {
    pub accounts: bool,
    pub events: bool,
    pub jobs: bool,
    pub nodes: bool,
    pub partitions: bool,
    pub reservations: bool,
    pub usage: bool,
    pub users: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct License {
    pub name: String,
    pub count: u32,
}

/// Reads `TRESBillingWeights` or `PriorityWeightTRES`. Names come back with their kind in lower case, and a unit
/// divides the weight: memory's is per megabyte, so `Mem=0.25G` gives 0.25 / 1,024.
pub fn parse_tres_weights(text: &str) -> Result<Vec<(String, f64)>, Invalid> {
    let parse = |item: &str| {
        let (name, value) = item.split_once('=')?;
        let name = tres_name(name)?;
        let digits = value.trim_end_matches(|letter: char| letter.is_ascii_alphabetic());
        let unit = &value[digits.len()..];
        let power =
            ["", "K", "M", "G", "T", "P"].iter().zip(0..).find(|(known, _)| known.eq_ignore_ascii_case(unit))?.1;
        let power = if name == "mem" && power > 0 { power - 2 } else { power };
        let weight = digits.parse::<f64>().ok().filter(|weight| weight.is_finite())?;
        Some((name, weight / 1024_f64.powi(power)))
    };
    items(text)
        .map(|item| parse(item).ok_or_else(|| invalid!("\"{item}\" is not a weight such as CPU=1.0 or GRES/gpu=8")))
        .collect()
}

/// The name with its kind in lower case, if it is a TRES.
pub(crate) fn tres_name(text: &str) -> Option<String> {
    let (kind, name) = text.split_once('/').unwrap_or((text, ""));
    let kind = kind.to_ascii_lowercase();
    match kind.as_str() {
        "cpu" | "mem" | "node" | "energy" | "billing" | "vmem" | "pages" if name.is_empty() => Some(kind),
        "gres" | "license" | "bb" | "fs" | "ic" if !name.is_empty() => Some(format!("{kind}/{name}")),
        _ => None,
    }
}

/// The site's programs. The four lists hold glob patterns, and every match of each is run.
#[derive(Clone, Debug, PartialEq)]
pub struct Hooks {
    pub prolog: Vec<String>,
    pub epilog: Vec<String>,
    pub prolog_slurmctld: Vec<String>,
    pub epilog_slurmctld: Vec<String>,
    pub resv_prolog: Option<PathBuf>,
    pub resv_epilog: Option<PathBuf>,
    pub task_prolog: Option<PathBuf>,
    pub task_epilog: Option<PathBuf>,
    /// `PrologTimeout`, else `PrologEpilogTimeout`. `None` is unlimited.
    pub prolog_timeout_secs: Option<u32>,
    pub epilog_timeout_secs: Option<u32>,
    /// `PrologFlags=Serial`: one prolog or epilog at a time on a node.
    pub serial: bool,
    pub mail_prog: PathBuf,
    pub mail_domain: Option<String>,
    /// job_submit.lua beside slurm.conf, if `JobSubmitPlugins` names `lua`.
    pub job_submit_lua: Option<PathBuf>,
    pub completion: Option<crate::Completion>,
    pub unkillable_step_program: Option<PathBuf>,
    /// Run when a controller starts to serve, and when it stops.
    pub primary_on_prog: Option<PathBuf>,
    pub primary_off_prog: Option<PathBuf>,
    /// The nodes' prologs and epilogs that slurm.conf gives by a bare name. Configless hosts are sent them.
    pub scripts_beside: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct HealthCheck {
    pub program: Option<PathBuf>,
    /// Zero runs it only when slurmd starts.
    pub interval_secs: u32,
    pub timeout_secs: u32,
    /// `HealthCheckNodeState`: run it on a node with no job, with some CPUs held, and with all held.
    pub when_idle: bool,
    pub when_mixed: bool,
    pub when_allocated: bool,
}

/// How a node runs tasks.
#[derive(Clone, Debug, PartialEq)]
pub struct Tasks {
    /// `ProctrackType=proctrack/cgroup`.
    pub proctrack_cgroup: bool,
    /// `TaskPlugin` names `task/cgroup`.
    pub cgroup: bool,
    /// `TaskPlugin` names `task/affinity`.
    pub affinity: bool,
    /// The default for `--cpu-bind` from `TaskPluginParam`, in that option's words: `cores`, `none,verbose`.
    pub cpu_bind: Option<String>,
    /// `TaskPluginParam=OOMKillStep`: one task out of memory ends its whole step.
    pub oom_kill_step: bool,
    pub gpu_freq_def: Option<String>,
    pub unkillable_step_timeout_secs: u32,
    /// `JobAcctGatherParams=OverMemoryKill`.
    pub over_memory_kill: bool,
    /// Address space may be this percentage of allocated memory. Zero is no limit.
    pub vsize_factor: u32,
}
