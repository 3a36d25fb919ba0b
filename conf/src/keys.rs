//! Every cluster-wide key of slurm.conf, and what becomes of it.

use Support::{Honoured, NoEffect, Obsolete, Unsupported};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Support {
    Honoured,
    /// Tunes something that Trestle does not have. With the reason.
    NoEffect(&'static str),
    /// Asks for something that Trestle does not do. With what follows from that.
    Unsupported(&'static str),
    /// Slurm has dropped it too.
    Obsolete,
}

#[derive(Clone, Copy, Debug)]
pub struct Key {
    pub name: &'static str,
    pub default: &'static str,
    pub support: Support,
}

const fn key(name: &'static str, default: &'static str, support: Support) -> Key {
    Key { name, default, support }
}

const EMBEDDED: Support = NoEffect("the controller keeps the history itself");
const LINKS: Support = NoEffect("each node holds one connection to the controller");
const NO_PLUGINS: Support = NoEffect("there are no C plugins");
const LOG: Support = NoEffect("each daemon has one log, with one level");
const ENERGY: Support = Unsupported("only GPUs' energy is measured");
const COMPLETION: Support = Unsupported("no completion log is written; use sacct or EpilogSlurmctld");
const CPU_FREQUENCY: Support = Unsupported("CPU clocks are left alone");
const HTTP: Support = Unsupported("only the controller serves HTTP, as [http] in trestle.toml says");
const CERTIFICATES: Support = NoEffect("links are always encrypted, without certificates");
const NAMESPACES: Support = Unsupported("jobs get no private /tmp or other namespace");

/// In alphabetical order, whatever the case.
#[rustfmt::skip]
pub const KEYS: &[Key] = &[
    key("AccountingStorageBackupHost", "", EMBEDDED),
    key("AccountingStorageEnforce", "none", Honoured),
    key("AccountingStorageExternalHost", "", Unsupported("no records are sent to a slurmdbd")),
    key("AccountingStorageHost", "", EMBEDDED),
    key("AccountingStorageLoc", "", Obsolete),
    key("AccountingStorageParameters", "", EMBEDDED),
    key("AccountingStoragePass", "", EMBEDDED),
    key("AccountingStoragePort", "", EMBEDDED),
    key("AccountingStorageTRES", "", Honoured),
    key("AccountingStorageType", "", Honoured),
    key("AccountingStorageUser", "", EMBEDDED),
    key("AccountingStoreFlags", "", Honoured),
    key("AccountingStoreJobComment", "", Honoured),
    key("AcctGatherEnergyType", "", ENERGY),
    key("AcctGatherFilesystemType", "", Unsupported("file system traffic is not measured")),
    key("AcctGatherInfinibandType", "", Obsolete),
    key("AcctGatherInterconnectType", "", Unsupported("network traffic is not measured")),
    key("AcctGatherNodeFreq", "0", ENERGY),
    key("AcctGatherProfileType", "", Unsupported("no profiles are written")),
    key("AllowSpecResourcesUsage", "no", Unsupported("jobs never get a node's reserved cores")),
    key("AuthAltParameters", "", Honoured),
    key("AuthAltTypes", "", Honoured),
    key("AuthInfo", "", Honoured),
    key("AuthType", "auth/munge", Honoured),
    key("BackupAddr", "", Honoured),
    key("BackupController", "", Honoured),
    key("BatchStartTimeout", "10", NoEffect("a node confirms or fails each launch")),
    key("BcastExclude", "", NoEffect("sbcast sends no libraries")),
    key("BcastParameters", "", NoEffect("sbcast has no defaults to set")),
    key("BurstBufferType", "", Unsupported("#BB and #DW lines are not acted on")),
    key("CacheGroups", "", Obsolete),
    key("CertgenParameters", "", CERTIFICATES),
    key("CertgenType", "", CERTIFICATES),
    key("CertmgrParameters", "", CERTIFICATES),
    key("CertmgrType", "", CERTIFICATES),
    key("CheckpointType", "", Obsolete),
    key("ChosLoc", "", Obsolete),
    key("CliFilterParameters", "", Unsupported("no filter runs in commands")),
    key("CliFilterPlugins", "", Unsupported("no filter runs in commands; move its rules to job_submit.lua")),
    key("ClusterName", "cluster", Honoured),
    key("CommunicationParameters", "", Honoured),
    key("CompleteWait", "0", NoEffect("jobs start while others are cleaned away")),
    key("ControlAddr", "", Honoured),
    key("ControlMachine", "", Honoured),
    key("CoreSpecPlugin", "", Obsolete),
    key("CpuFreqDef", "", CPU_FREQUENCY),
    key("CpuFreqGovernors", "", CPU_FREQUENCY),
    key("CredType", "", NoEffect("launches travel over the authenticated link")),
    key("CryptoType", "", Obsolete),
    key("DataParserParameters", "", NoEffect("--json has one form")),
    key("DebugFlags", "", LOG),
    key("DefaultStorageHost", "", Obsolete),
    key("DefaultStorageLoc", "", Obsolete),
    key("DefaultStoragePass", "", Obsolete),
    key("DefaultStoragePort", "", Obsolete),
    key("DefaultStorageType", "", Obsolete),
    key("DefaultStorageUser", "", Obsolete),
    key("DefCpuPerGPU", "", Honoured),
    key("DefMemPerCPU", "", Honoured),
    key("DefMemPerGPU", "", Honoured),
    key("DefMemPerNode", "UNLIMITED", Honoured),
    key("DependencyParameters", "", Honoured),
    key("DisableRootJobs", "no", Honoured),
    key("EioTimeout", "60", NoEffect("srun reads a step's output to its end")),
    key("EnforcePartLimits", "NO", Honoured),
    key("Epilog", "", Honoured),
    key("EpilogMsgTime", "2000", LINKS),
    key("EpilogSlurmctld", "", Honoured),
    key("EpilogTimeout", "", Honoured),
    key("ExtSensorsFreq", "", Obsolete),
    key("ExtSensorsType", "", Obsolete),
    key("FairShareDampeningFactor", "1", NoEffect("Fair Tree does not use it")),
    key("FastSchedule", "", Obsolete),
    key("FederationParameters", "", Unsupported("clusters do not federate")),
    key("FirstJobId", "1", Honoured),
    key("GetEnvTimeout", "", Obsolete),
    key("GpuFreqDef", "", Honoured),
    key("GresTypes", "", Honoured),
    key("GroupUpdateForce", "1", NoEffect("names are looked up again whether or not /etc/group has changed")),
    key("GroupUpdateTime", "600", Honoured),
    key("HashPlugin", "", NO_PLUGINS),
    key("HealthCheckInterval", "0", Honoured),
    key("HealthCheckNodeState", "ANY", Honoured),
    key("HealthCheckProgram", "", Honoured),
    key("HealthCheckTimeout", "60", Unsupported("the program always has 60 seconds")),
    key("HttpParserType", "", NO_PLUGINS),
    key("InactiveLimit", "0", Honoured),
    key("InteractiveStepOptions", "--interactive --preserve-env --pty $SHELL", Honoured),
    key("JobAcctGatherFrequency", "30", Honoured),
    key("JobAcctGatherParams", "", Honoured),
    key("JobAcctGatherType", "", NoEffect("every step's use is measured")),
    key("JobCheckpointDir", "", Obsolete),
    key("JobCompHost", "", COMPLETION),
    key("JobCompLoc", "", COMPLETION),
    key("JobCompParams", "", COMPLETION),
    key("JobCompPass", "", COMPLETION),
    key("JobCompPassScript", "", COMPLETION),
    key("JobCompPort", "", COMPLETION),
    key("JobCompType", "", COMPLETION),
    key("JobCompUser", "", COMPLETION),
    key("JobContainerType", "", NAMESPACES),
    key("JobCredentialPrivateKey", "", Obsolete),
    key("JobCredentialPublicCertificate", "", Obsolete),
    key("JobDefaults", "", Honoured),
    key("JobFileAppend", "0", Honoured),
    key("JobRequeue", "1", Honoured),
    key("JobSubmitPlugins", "", Honoured),
    key("KeepAliveTime", "", Obsolete),
    key("KillOnBadExit", "0", Honoured),
    key("KillWait", "30", Honoured),
    key("LaunchParameters", "", Honoured),
    key("LaunchType", "", Obsolete),
    key("Layouts", "", Obsolete),
    key("LicenseParameters", "", Unsupported("there are no remote licenses")),
    key("Licenses", "", Honoured),
    key("LogTimeFormat", "", LOG),
    key("MailDomain", "", Honoured),
    key("MailProg", "/bin/mail", Honoured),
    key("MaxArraySize", "1001", Honoured),
    key("MaxBatchRequeue", "5", Honoured),
    key("MaxDBDMsgs", "", EMBEDDED),
    key("MaxJobCount", "", Honoured),
    key("MaxJobId", "67043328", Honoured),
    key("MaxMemPerCPU", "", Honoured),
    key("MaxMemPerNode", "UNLIMITED", Honoured),
    key("MaxNodeCount", "", Honoured),
    key("MaxStepCount", "40000", Honoured),
    key("MaxTasksPerNode", "512", Honoured),
    key("MCSParameters", "", Honoured),
    key("MCSPlugin", "", Honoured),
    key("MemLimitEnforce", "", Obsolete),
    key("MessageTimeout", "10", Honoured),
    key("MetricsAuth", "", Unsupported("no metrics are served; exporters can read sdiag and sinfo")),
    key("MetricsAuthUsers", "", Unsupported("no metrics are served; exporters can read sdiag and sinfo")),
    key("MetricsParameters", "", Unsupported("no metrics are served; exporters can read sdiag and sinfo")),
    key("MetricsType", "", Unsupported("no metrics are served; exporters can read sdiag and sinfo")),
    key("MinJobAge", "300", Honoured),
    key("MpiDefault", "none", Honoured),
    key("MpiParams", "", NoEffect("no ports are set aside for MPI")),
    key("MsgAggregationParams", "", Obsolete),
    key("NamespaceType", "", NAMESPACES),
    key("NodeFeaturesPlugins", "", Unsupported("features do not change with a reboot")),
    key("OverTimeLimit", "0", Honoured),
    key("PluginDir", "", NO_PLUGINS),
    key("PlugStackConfig", "", Unsupported("SPANK plugins are not loaded")),
    key("PowerParameters", "", Obsolete),
    key("PowerPlugin", "", Obsolete),
    key("PreemptExemptTime", "00:00:00", Honoured),
    key("PreemptMode", "OFF", Honoured),
    key("PreemptParameters", "", Honoured),
    key("PreemptType", "preempt/none", Honoured),
    key("PrEpParameters", "", NO_PLUGINS),
    key("PrEpPlugins", "prep/script", Unsupported("only prolog and epilog scripts run")),
    key("PriorityCalcPeriod", "00:05:00", Honoured),
    key("PriorityDecayHalfLife", "7-00:00:00", Honoured),
    key("PriorityFavorSmall", "no", Honoured),
    key("PriorityFlags", "", Honoured),
    key("PriorityMaxAge", "7-00:00:00", Honoured),
    key("PriorityParameters", "", NO_PLUGINS),
    key("PrioritySiteFactorParameters", "", NO_PLUGINS),
    key("PrioritySiteFactorPlugin", "", Unsupported("priority has no site factor")),
    key("PriorityType", "priority/multifactor", Honoured),
    key("PriorityUsageResetPeriod", "NONE", Honoured),
    key("PriorityWeightAge", "0", Honoured),
    key("PriorityWeightAssoc", "0", Honoured),
    key("PriorityWeightFairShare", "0", Honoured),
    key("PriorityWeightJobSize", "0", Honoured),
    key("PriorityWeightPartition", "0", Honoured),
    key("PriorityWeightQOS", "0", Honoured),
    key("PriorityWeightTRES", "", Honoured),
    key("PrivateData", "none", Honoured),
    key("ProctrackType", "proctrack/cgroup", Honoured),
    key("Prolog", "", Honoured),
    key("PrologEpilogTimeout", "", Honoured),
    key("PrologFlags", "", Honoured),
    key("PrologSlurmctld", "", Honoured),
    key("PrologTimeout", "", Honoured),
    key("PropagatePrioProcess", "0", Unsupported("tasks do not inherit the submitter's nice value")),
    key("PropagateResourceLimits", "ALL", Honoured),
    key("PropagateResourceLimitsExcept", "", Honoured),
    key("RebootProgram", "", Unsupported("nodes are not rebooted")),
    key("ReconfigFlags", "", Honoured),
    key("RequeueExit", "", Honoured),
    key("RequeueExitHold", "", Honoured),
    key("ResumeFailProgram", "", Honoured),
    key("ResumeProgram", "", Honoured),
    key("ResumeRate", "300", Honoured),
    key("ResumeTimeout", "60", Honoured),
    key("ResvEpilog", "", Unsupported("no program runs when a reservation ends")),
    key("ResvOverRun", "0", Honoured),
    key("ResvProlog", "", Unsupported("no program runs when a reservation starts")),
    key("ReturnToService", "0", Honoured),
    key("RoutePlugin", "", Obsolete),
    key("SallocDefaultCommand", "", Obsolete),
    key("SbcastParameters", "", Obsolete),
    key("SchedulerAuth", "", Obsolete),
    key("SchedulerParameters", "", Honoured),
    key("SchedulerPort", "", Obsolete),
    key("SchedulerRootFilter", "", Obsolete),
    key("SchedulerTimeSlice", "30", NoEffect("jobs do not take turns on a CPU")),
    key("SchedulerType", "sched/backfill", Honoured),
    key("ScronParameters", "", Unsupported("there is no scrontab")),
    key("SelectType", "select/cons_tres", Honoured),
    key("SelectTypeParameters", "CR_CORE_MEMORY", Honoured),
    key("SlurmctldAddr", "", NoEffect("each SlurmctldHost is dialled in turn")),
    key("SlurmctldDebug", "info", Honoured),
    key("SlurmctldHost", "", Honoured),
    key("SlurmctldHttpAuthParameters", "", HTTP),
    key("SlurmctldLogFile", "", Honoured),
    key("SlurmctldParameters", "", Honoured),
    key("SlurmctldPidFile", "/var/run/slurmctld.pid", Honoured),
    key("SlurmctldPlugstack", "", Obsolete),
    key("SlurmctldPort", "6817", Honoured),
    key("SlurmctldPrimaryOffProg", "", Unsupported("no program runs when a controller steps down")),
    key("SlurmctldPrimaryOnProg", "", Unsupported("no program runs when a controller takes over")),
    key("SlurmctldSyslogDebug", "", LOG),
    key("SlurmctldTimeout", "120", NoEffect("a backup controller waits for the store's lock")),
    key("SlurmdDebug", "info", Honoured),
    key("SlurmdHttpAuthParameters", "", HTTP),
    key("SlurmdLogFile", "", Honoured),
    key("SlurmdParameters", "", Honoured),
    key("SlurmdPidFile", "/var/run/slurmd.pid", Honoured),
    key("SlurmdPlugstack", "", Obsolete),
    key("SlurmdPort", "6818", Honoured),
    key("SlurmdSpoolDir", "/var/spool/slurmd", Honoured),
    key("SlurmdSyslogDebug", "", LOG),
    key("SlurmdTimeout", "300", Honoured),
    key("SlurmdUser", "root", Honoured),
    key("SlurmSchedLogFile", "", LOG),
    key("SlurmSchedLogLevel", "0", LOG),
    key("SlurmstepdParameters", "", NoEffect("the step supervisor has no settings")),
    key("SlurmUser", "root", Honoured),
    key("SrunEpilog", "", Honoured),
    key("SrunPortRange", "", NoEffect("srun listens on no port")),
    key("SrunProlog", "", Honoured),
    key("StateSaveLocation", "/var/spool", Honoured),
    key("SuspendExcNodes", "", Honoured),
    key("SuspendExcParts", "", Honoured),
    key("SuspendExcStates", "", Honoured),
    key("SuspendProgram", "", Honoured),
    key("SuspendRate", "60", Honoured),
    key("SuspendTime", "INFINITE", Honoured),
    key("SuspendTimeout", "30", Honoured),
    key("SwitchParameters", "", NO_PLUGINS),
    key("SwitchType", "", Unsupported("interconnects and IMEX channels are not set up")),
    key("TaskEpilog", "", Honoured),
    key("TaskPlugin", "", Honoured),
    key("TaskPluginParam", "", Honoured),
    key("TaskProlog", "", Honoured),
    key("TCPTimeout", "2", NoEffect("MessageTimeout covers connecting")),
    key("TLSParameters", "", CERTIFICATES),
    key("TLSType", "", CERTIFICATES),
    key("TmpFS", "/tmp", Honoured),
    key("TopologyParam", "", NoEffect("topology.conf alone guides placement")),
    key("TopologyPlugin", "topology/flat", Honoured),
    key("TrackWCKey", "no", Unsupported("workload keys are not checked")),
    key("TreeWidth", "16", LINKS),
    key("UnkillableStepProgram", "", Honoured),
    key("UnkillableStepTimeout", "60", Honoured),
    key("UrlParserType", "", NO_PLUGINS),
    key("UsePAM", "0", Unsupported("PAM sets no limits on tasks")),
    key("VSizeFactor", "0", Honoured),
    key("WaitTime", "0", Honoured),
    key("X11Parameters", "", Unsupported("X11 is not forwarded")),
];

/// Words of a list that ask for something that Trestle does not do, with their key and what follows.
#[rustfmt::skip]
pub const UNSUPPORTED_WORDS: &[(&str, &str, &str)] = &[
    ("AccountingStorageEnforce", "wckeys", "workload keys are not checked"),
    ("CommunicationParameters", "DisableIPv4", "whatever address a name has is used"),
    ("LaunchParameters", "enable_nss_slurm", "tasks get their ids and groups, but only the node's own database names them"),
    ("LaunchParameters", "ulimit_pam_adopt", "ssh sessions are not adopted into jobs"),
    ("PreemptParameters", "min_exempt_priority", "a job of any priority may be preempted"),
    ("PriorityFlags", "DEPTH_OBLIVIOUS", "Fair Tree is used"),
    ("PriorityFlags", "NO_FAIR_TREE", "Fair Tree is used"),
    ("PrologFlags", "Contain", "there is no extern step, and ssh sessions are not adopted into jobs"),
    ("PrologFlags", "RunInJob", "prolog and epilog run outside the job's cgroup"),
    ("PrologFlags", "X11", "X11 is not forwarded"),
    ("SchedulerParameters", "assoc_limit_stop", "a job held by a limit does not hold up those behind it"),
    ("SchedulerParameters", "max_submit_line_size", "only a message's own bound applies"),
    ("SlurmctldParameters", "rl_enable", "users' requests are not rate-limited"),
    ("SlurmdParameters", "l3cache_as_socket", "sockets are the hardware's"),
    ("SlurmdParameters", "numa_node_as_socket", "sockets are the hardware's; gres.conf's Cores may name a NUMA domain"),
];

pub(crate) fn find(name: &str) -> Option<&'static Key> {
    let name = if name.eq_ignore_ascii_case("DefCpusPerGPU") { "DefCpuPerGPU" } else { name };
    let digest = digest(name);
    DIGESTS.iter().zip(KEYS).find(|(own, key)| **own == digest && key.name.eq_ignore_ascii_case(name)).map(|it| it.1)
}

/// Every command looks up dozens of keys, and this spares it reading the names of all the others.
static DIGESTS: [u8; KEYS.len()] = {
    let (mut digests, mut index) = ([0; KEYS.len()], 0);
    while index < KEYS.len() {
        digests[index] = digest(KEYS[index].name);
        index += 1;
    }
    digests
};

/// The same in any letter case.
const fn digest(name: &str) -> u8 {
    match name.as_bytes() {
        [first, .., last] => (*first | 32).wrapping_mul(31) ^ (*last | 32).wrapping_mul(7) ^ name.len() as u8,
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_key_is_found_in_any_case() {
        for key in super::KEYS {
            assert_eq!(super::find(&key.name.to_uppercase()).map(|found| found.name), Some(key.name));
        }
    }
}
