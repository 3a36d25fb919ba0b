//! Where each setting of an association or a QOS lies in JSON. Documents are written, and requests read, by these tables.

use conf::units::{parse_minutes, parse_seconds};
use proto::accounting::{Record, get};
use serde_json::{Value, json};

use self::Form::{Count, Factor, Flags, Minutes, Modes, Names, Seconds, SecondsOrInfinite, Shares, Text, Tres};
use super::tres::TresIds;
use crate::limit;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Text,
    Names,
    /// These four are numbers that may be infinite.
    Count,
    Minutes,
    SecondsOrInfinite,
    Factor,
    Seconds,
    /// A number, of which the largest stands for `parent`.
    Shares,
    Tres,
    /// A QOS's flags, and its modes of preemption.
    Flags,
    Modes,
}

/// The path of keys in JSON, sacctmgr's key, and the form of the value.
pub type Setting = (&'static str, &'static str, Form);

pub const ASSOCIATION: &[Setting] = &[
    ("comment", "Comment", Text),
    ("qos", "QOS", Names),
    ("default.qos", "DefaultQOS", Text),
    ("guaranteed_tres", "GuaranteedTRES", Tres),
    ("max.jobs.per.count", "GrpJobs", Count),
    ("max.jobs.per.accruing", "GrpJobsAccrue", Count),
    ("max.jobs.per.submitted", "GrpSubmitJobs", Count),
    ("max.jobs.per.wall_clock", "MaxWallDurationPerJob", Minutes),
    ("max.jobs.active", "MaxJobs", Count),
    ("max.jobs.accruing", "MaxJobsAccrue", Count),
    ("max.jobs.total", "MaxSubmitJobs", Count),
    ("max.tres.total", "GrpTRES", Tres),
    ("max.tres.group.minutes", "GrpTRESMins", Tres),
    ("max.tres.group.active", "GrpTRESRunMins", Tres),
    ("max.tres.minutes.per.job", "MaxTRESMinsPerJob", Tres),
    ("max.tres.per.job", "MaxTRESPerJob", Tres),
    ("max.tres.per.node", "MaxTRESPerNode", Tres),
    ("max.per.account.wall_clock", "GrpWall", Minutes),
    ("min.priority_threshold", "MinPrioThreshold", Count),
    ("priority", "Priority", Count),
    ("shares_raw", "Fairshare", Shares),
];

pub const QOS: &[Setting] = &[
    ("description", "Description", Text),
    ("flags", "Flags", Flags),
    ("limits.grace_time", "GraceTime", Seconds),
    ("limits.factor", "LimitFactor", Factor),
    ("limits.max.active_jobs.accruing", "GrpJobsAccrue", Count),
    ("limits.max.active_jobs.count", "GrpJobs", Count),
    ("limits.max.accruing.per.account", "MaxJobsAccruePerAccount", Count),
    ("limits.max.accruing.per.user", "MaxJobsAccruePerUser", Count),
    ("limits.max.jobs.count", "GrpSubmitJobs", Count),
    ("limits.max.jobs.active_jobs.per.account", "MaxJobsPerAccount", Count),
    ("limits.max.jobs.active_jobs.per.user", "MaxJobsPerUser", Count),
    ("limits.max.jobs.per.account", "MaxSubmitJobsPerAccount", Count),
    ("limits.max.jobs.per.user", "MaxSubmitJobsPerUser", Count),
    ("limits.max.tres.total", "GrpTRES", Tres),
    ("limits.max.tres.minutes.total", "GrpTRESMins", Tres),
    ("limits.max.tres.minutes.per.qos", "GrpTRESRunMins", Tres),
    ("limits.max.tres.minutes.per.job", "MaxTRESMinsPerJob", Tres),
    ("limits.max.tres.minutes.per.account", "MaxTRESRunMinsPerAccount", Tres),
    ("limits.max.tres.minutes.per.user", "MaxTRESRunMinsPerUser", Tres),
    ("limits.max.tres.per.account", "MaxTRESPerAccount", Tres),
    ("limits.max.tres.per.job", "MaxTRESPerJob", Tres),
    ("limits.max.tres.per.node", "MaxTRESPerNode", Tres),
    ("limits.max.tres.per.user", "MaxTRESPerUser", Tres),
    ("limits.max.wall_clock.per.qos", "GrpWall", Minutes),
    ("limits.max.wall_clock.per.job", "MaxWallDurationPerJob", Minutes),
    ("limits.min.priority_threshold", "MinPrioThreshold", Count),
    ("limits.min.tres.per.job", "MinTRESPerJob", Tres),
    ("preempt.list", "Preempt", Names),
    ("preempt.mode", "PreemptMode", Modes),
    ("preempt.exempt_time", "PreemptExemptTime", SecondsOrInfinite),
    ("priority", "Priority", Count),
    ("usage_factor", "UsageFactor", Factor),
    ("usage_threshold", "UsageThreshold", Factor),
];

/// sacctmgr's word, and JSON's.
pub const QOS_FLAGS: [(&str, &str); 12] = [
    ("DenyOnLimit", "DENY_LIMIT"),
    ("EnforceUsageThreshold", "ENFORCE_USAGE_THRESHOLD"),
    ("NoDecay", "NO_DECAY"),
    ("NoReserve", "NO_RESERVE"),
    ("OverPartQOS", "OVERRIDE_PARTITION_QOS"),
    ("PartitionMaxNodes", "PARTITION_MAXIMUM_NODE"),
    ("PartitionMinNodes", "PARTITION_MINIMUM_NODE"),
    ("PartitionQOS", "PARTITION_QOS"),
    ("PartitionTimeLimit", "PARTITION_TIME_LIMIT"),
    ("Relative", "RELATIVE"),
    ("RequiresReservation", "REQUIRED_RESERVATION"),
    ("UsageFactorSafe", "USAGE_FACTOR_SAFE"),
];

pub(super) fn names<'a>(record: &'a Record, key: &str) -> Vec<&'a str> {
    get(record, key).split_terminator(',').collect()
}

pub(super) fn whole(record: &Record, key: &str) -> u64 {
    get(record, key).parse().unwrap_or(0)
}

pub(super) fn show(settings: &[Setting], record: &Record, ids: &TresIds) -> Value {
    let mut object = json!({});
    for &(path, key, form) in settings {
        *path.split('.').fold(&mut object, |holder, part| &mut holder[part]) = value(record, key, form, ids);
    }
    object
}

fn value(record: &Record, key: &str, form: Form, ids: &TresIds) -> Value {
    let text = get(record, key);
    let flag =
        |word: &'_ str| QOS_FLAGS.iter().find(|(typed, _)| *typed == word).map_or(word, |(_, own)| own).to_owned();
    match form {
        Text => text.into(),
        Names => names(record, key).into(),
        Count => limit(text.parse::<u64>().ok()),
        Minutes => limit(parse_minutes(text).ok().flatten()),
        SecondsOrInfinite => limit(parse_seconds(text).ok().flatten()),
        Factor => limit(text.parse::<f64>().ok()),
        Seconds => parse_seconds(text).ok().flatten().unwrap_or(0).into(),
        Shares => text.parse().unwrap_or(i64::from(i32::MAX)).into(),
        Tres => ids.limit(record, key),
        Flags => names(record, key).into_iter().map(flag).collect(),
        // JSON has no word for `within`.
        Modes => {
            let modes = names(record, key).into_iter().filter(|mode| *mode != "within");
            modes.map(|mode| mode.replace("cluster", "disabled").to_uppercase()).collect()
        }
    }
}
