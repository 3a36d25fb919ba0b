//! The settings of `scontrol show config`, each in the type that Slurm's JSON gives it.

use proto::query::ConfigInfo;
use serde_json::{Map, Value, json};

use crate::{limit, number};

const LISTS: &str = "AccountingStorageEnforce AccountingStorageParameters AccountingStorageTRES AccountingStoreFlags \
    AcctGatherEnergyType AuthAltTypes BcastExclude BcastParameters CertgenParameters CliFilterParameters \
    CliFilterPlugins CommunicationParameters CpuFreqGovernors DebugFlags DependencyParameters EnforcePartLimits Epilog \
    EpilogSlurmctld FederationParameters GresTypes HealthCheckNodeState JobAcctGatherFrequency JobAcctGatherParams \
    JobSubmitPlugins LaunchParameters LicenseParameters Licenses MCSParameters MetricsAuthUsers MetricsParameters \
    MpiParams NodeFeaturesPlugins PreemptMode PreemptParameters PrEpPlugins PriorityFlags PrivateData Prolog \
    PrologFlags PrologSlurmctld PropagateResourceLimits PropagateResourceLimitsExcept ReconfigFlags RequeueExit \
    RequeueExitHold SchedulerParameters ScronParameters SelectTypeParameters SlurmctldHttpAuthParams \
    SlurmctldParameters SlurmdHttpAuthParams SlurmdParameters SuspendExcParts SuspendExcStates SwitchParameters \
    TaskPlugin TaskPluginParam TLSParameters TopologyParam X11Parameters";

const INTEGERS: &str = "AccountingStoragePort AcctGatherNodeFreq BatchStartTimeout CompleteWait EioTimeout \
    EpilogMsgTime FairShareDampeningFactor FirstJobId GroupUpdateTime HealthCheckInterval HealthCheckTimeout \
    InactiveLimit JobCompPort KillWait MaxArraySize MaxBatchRequeue MaxDBDMsgs MaxJobCount MaxJobId MaxNodeCount \
    MaxStepCount MaxTasksPerNode MessageTimeout MinJobAge OverTimeLimit PriorityWeightAge PriorityWeightAssoc \
    PriorityWeightFairshare PriorityWeightJobSize PriorityWeightPartition PriorityWeightQOS ResumeRate ResumeTimeout \
    ResvOverRun SchedulerTimeSlice SlurmctldPort SlurmctldTimeout SlurmdPort SlurmdTimeout SlurmSchedLogLevel \
    SuspendRate SuspendTimeout TCPTimeout TreeWidth UnkillableStepTimeout VSizeFactor WaitTime";

const SWITCHES: &str = "GroupUpdateForce JobFileAppend JobRequeue KillOnBadExit PriorityFavorSmall";

const OPTIONAL_NUMBERS: &str =
    "DefMemPerCPU DefMemPerNode EpilogTimeout MaxMemPerCPU MaxMemPerNode NEXT_JOB_ID PrologTimeout SuspendTime";

/// What is not a setting of slurm.conf.
const ABOUT_THE_CONTROLLER: &str = "NEXT_JOB_ID SLURM_CONF SLURM_VERSION TRESTLE_VERSION";

fn is_among(keys: &str, key: &str) -> bool {
    keys.split(' ').any(|own| own.eq_ignore_ascii_case(key))
}

pub fn config(config: &ConfigInfo) -> Value {
    let mut settings = Map::new();
    let mut about = Map::new();
    let mut controllers = Vec::new();
    for (key, text) in &config.settings {
        let (name, in_brackets) = text.trim_end_matches(')').split_once('(').unwrap_or((text, text));
        if key.starts_with("SlurmctldHost[") {
            controllers.push(json!({"address": in_brackets, "machine": name}));
        } else if key == "SlurmUser" || key == "SlurmdUser" {
            settings.insert(key.clone(), name.into());
            settings.extend(in_brackets.parse::<u32>().ok().map(|uid| (format!("{key}Id"), uid.into())));
        } else if is_among(ABOUT_THE_CONTROLLER, key) {
            about.insert(key.clone(), typed(key, text));
        } else {
            settings.insert(key.replace("WeightFairShare", "WeightFairshare"), typed(key, text));
        }
    }
    if !controllers.is_empty() {
        settings.insert("controllers".to_owned(), controllers.into());
    }
    json!({"slurm_conf": settings, "slurm_conf_meta": about})
}

fn typed(key: &str, text: &str) -> Value {
    let text = if text == "(null)" { "" } else { text };
    // A unit may follow the number.
    let count = |text: &str| text.split([' ', '-']).next()?.parse::<u64>().ok();
    let is_endless = conf::units::is_unlimited(text);
    let items = || text.split(',').filter(|item| !item.is_empty() && !item.eq_ignore_ascii_case("none"));
    match key {
        "PreemptExemptTime" => number(conf::units::parse_seconds(text).ok().flatten()),
        "PreemptMode" => items().map(|mode| mode.replace("OFF", "DISABLED")).collect(),
        "SuspendExcNodes" => conf::hostlist::split(text).unwrap_or_default().into_iter().collect(),
        "JobDefaults" => {
            let pairs = items().filter_map(|item| item.split_once('='));
            pairs.map(|(kind, value)| json!({"type": kind, "value": count(value).unwrap_or(0)})).collect()
        }
        "SrunPortRange" => {
            let (least, most) = text.split_once('-').unwrap_or_default();
            let [least, most] = [least, most].map(|port| count(port).unwrap_or(0));
            json!({"minimum": least, "maximum": most, "set": most > 0})
        }
        _ if is_among(LISTS, key) => items().collect(),
        _ if is_among(SWITCHES, key) => conf::units::parse_bool(text).unwrap_or(false).into(),
        _ if is_among(OPTIONAL_NUMBERS, key) && is_endless => limit(None::<u64>),
        _ if is_among(OPTIONAL_NUMBERS, key) => number(count(text)),
        // Those that may be unlimited have 16 bits in Slurm.
        _ if is_among(INTEGERS, key) && is_endless => u16::MAX.into(),
        _ if is_among(INTEGERS, key) => count(text).unwrap_or(0).into(),
        _ => text.into(),
    }
}
