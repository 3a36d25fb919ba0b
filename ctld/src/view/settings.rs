//! The listing of `scontrol show config`. Tools read its values, so they have Slurm's units and letter case.

use conf::units::format_seconds;
use conf::{Config, Memory};

/// Keys whose number is followed by a unit.
const UNITS: [(&str, &str); 5] = [
    (
        "sec",
        "AcctGatherNodeFreq BatchStartTimeout CompleteWait GetEnvTimeout GroupUpdateTime HealthCheckInterval \
         InactiveLimit KillWait MessageTimeout MinJobAge ResumeTimeout SchedulerTimeSlice SlurmctldTimeout \
         SlurmdTimeout SuspendTime SuspendTimeout TCPTimeout UnkillableStepTimeout WaitTime",
    ),
    ("min", "OverTimeLimit ResvOverRun"),
    ("nodes/min", "ResumeRate SuspendRate"),
    ("percent", "VSizeFactor"),
    ("usec", "EpilogMsgTime"),
];

const UPPER_CASE: [&str; 7] = [
    "EnforcePartLimits",
    "HealthCheckNodeState",
    "PreemptMode",
    "PriorityFlags",
    "PriorityUsageResetPeriod",
    "PropagateResourceLimits",
    "SelectTypeParameters",
];

/// Keys that [`derived`] gives under another name, or only where they apply.
const REPLACED: [&str; 5] = ["DefMemPerCPU", "DefMemPerNode", "MaxMemPerCPU", "MaxMemPerNode", "SlurmctldHost"];

pub(super) fn listing(config: &Config, next_job_id: u32) -> Vec<(String, String)> {
    let mut settings = derived(config, next_job_id);
    for (key, value) in &config.listing {
        if !REPLACED.contains(key) && settings.iter().all(|(own, _)| own != key) {
            settings.push(((*key).to_owned(), shown(key, value)));
        }
    }
    settings.sort_by_cached_key(|(key, _)| key.to_lowercase());
    settings
}

/// Puts what scontrol has set in the place of slurm.conf's values.
pub(super) fn show_edits(settings: &mut [(String, String)], edits: &[(String, String)]) {
    for (key, value) in settings {
        if let Some((_, edited)) = edits.iter().find(|(own, _)| own == key) {
            *value = if edited.is_empty() { "(null)".to_owned() } else { edited.clone() };
        }
    }
}

fn shown(key: &str, value: &str) -> String {
    match UNITS.iter().find(|(_, keys)| keys.split(' ').any(|own| own == key)) {
        Some((unit, _)) if value.parse::<u64>().is_ok() => format!("{value} {unit}"),
        _ if UPPER_CASE.contains(&key) && value != "(null)" => value.to_uppercase(),
        _ => value.to_owned(),
    }
}

/// What is shown as it took effect rather than as it was written.
fn derived(config: &Config, next_job_id: u32) -> Vec<(String, String)> {
    let tres = ["cpu", "mem", "energy", "node", "billing"].map(str::to_owned);
    let added = config.accounting.tres.iter().filter(|name| !tres.contains(name));
    let values = [
        ("AccountingStorageTRES", tres.iter().chain(added).cloned().collect::<Vec<_>>().join(",")),
        ("MaxJobCount", config.jobs.max_job_count.unwrap_or(config.jobs.max_job_id).to_string()),
        ("NEXT_JOB_ID", next_job_id.to_string()),
        ("PriorityCalcPeriod", format_seconds(config.priority.calc_period_secs)),
        ("PriorityDecayHalfLife", format_seconds(config.priority.decay_half_life_secs)),
        ("PriorityMaxAge", format_seconds(config.priority.max_age_secs)),
        ("SLURM_CONF", config.path.display().to_string()),
        ("SLURM_VERSION", proto::SLURM_VERSION.to_owned()),
        ("SlurmdUser", with_uid(&config.slurmd_user)),
        ("SlurmUser", with_uid(&config.slurm_user)),
        ("TRESTLE_VERSION", env!("CARGO_PKG_VERSION").to_owned()),
    ];
    let memory =
        [("Def", config.defaults.memory), ("Max", config.defaults.max_memory)].map(|(kind, size)| match size {
            Some(Memory::PerCpu(size)) => (format!("{kind}MemPerCPU"), size.to_string()),
            Some(Memory::PerNode(size)) => (format!("{kind}MemPerNode"), size.to_string()),
            None => (format!("{kind}MemPerNode"), "UNLIMITED".to_owned()),
        });
    let hosts = config.controllers.iter().enumerate().map(|(place, conf::Controller { host, address })| {
        (format!("SlurmctldHost[{place}]"), if host == address { host.clone() } else { format!("{host}({address})") })
    });
    values.into_iter().map(|(key, value)| (key.to_owned(), value)).chain(memory).chain(hosts).collect()
}

fn with_uid(name: &str) -> String {
    service::find_user(name).map_or_else(|_| name.to_owned(), |user| format!("{}({})", user.name, user.uid))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_have_slurms_units_and_forms() {
        let text = "SlurmctldHost=a(10.0.0.1)\nKillWait=3\nOverTimeLimit=UNLIMITED\nDefMemPerCPU=2G\n\
                    SelectTypeParameters=cr_core\nPriorityMaxAge=1-0\nAccountingStorageTRES=gres/gpu";
        let settings = listing(&Config::from_text(text).unwrap(), 7);
        let values = |key| settings.iter().filter(|(own, _)| own == key).map(|(_, value)| value).collect::<Vec<_>>();
        for (key, expected) in [
            ("AccountingStorageTRES", "cpu,mem,energy,node,billing,gres/gpu"),
            ("DefMemPerCPU", "2048"),
            ("KillWait", "3 sec"),
            ("MaxMemPerNode", "UNLIMITED"),
            ("MinJobAge", "300 sec"),
            ("OverTimeLimit", "UNLIMITED"),
            ("PriorityMaxAge", "1-00:00:00"),
            ("SelectTypeParameters", "CR_CORE"),
            ("SlurmctldHost[0]", "a(10.0.0.1)"),
            ("SlurmUser", "root(0)"),
        ] {
            assert_eq!(values(key), [expected], "{key}");
        }
        assert!(values("DefMemPerNode").is_empty());
    }
}
