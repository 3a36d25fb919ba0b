//! Accounts, users, associations, QOS and shares.

use proto::accounting::{Entity, Record, ShareRow, get};
use serde_json::{Value, json};

use super::tres::TresIds;
use crate::{limit, number};

fn names(record: &Record, key: &str) -> Vec<String> {
    get(record, key).split_terminator(',').map(str::to_owned).collect()
}

fn count(record: &Record, key: &str) -> Value {
    limit(get(record, key).parse::<u64>().ok())
}

fn minutes(record: &Record, key: &str) -> Value {
    limit(conf::units::parse_minutes(get(record, key)).ok().flatten())
}

fn whole(record: &Record, key: &str) -> u64 {
    get(record, key).parse().unwrap_or(0)
}

fn short_association(record: &Record) -> Value {
    let text = |key| get(record, key);
    json!({
        "account": text("Account"), "cluster": text("Cluster"), "partition": text("Partition"), "user": text("User"),
        "id": whole(record, "ID"),
    })
}

/// An account or a user, from the records of its associations.
fn holder(entity: Entity, records: &[Record]) -> Value {
    let Some(first) = records.first() else { return Value::Null };
    let associations: Value = records.iter().filter(|record| whole(record, "ID") > 0).map(short_association).collect();
    let coordinators: Value =
        names(first, "Coordinators").iter().map(|name| json!({"name": name, "direct": true})).collect();
    match entity {
        Entity::User => json!({
            "administrator_level": [get(first, "AdminLevel")],
            "associations": associations,
            "coordinators": coordinators,
            "default": {"account": get(first, "DefaultAccount"), "wckey": ""},
            "flags": [],
            "name": get(first, "User"),
            "old_name": "",
            "wckeys": [],
        }),
        _ => json!({
            "associations": associations,
            "coordinators": coordinators,
            "description": get(first, "Description"),
            "name": get(first, "Account"),
            "organization": get(first, "Organization"),
            "flags": [],
        }),
    }
}

fn association(record: &Record, ids: &TresIds) -> Value {
    let text = |key| get(record, key);
    let tres = |key| ids.limit(record, key);
    json!({
        "accounting": [],
        "account": text("Account"),
        "cluster": text("Cluster"),
        "comment": text("Comment"),
        "default": {"qos": text("DefaultQOS")},
        "flags": [],
        "max": {
            "jobs": {
                "per": {
                    "count": count(record, "GrpJobs"),
                    "submitted": count(record, "GrpSubmitJobs"),
                    "wall_clock": minutes(record, "MaxWallDurationPerJob"),
                },
                "active": count(record, "MaxJobs"),
                "total": count(record, "MaxSubmitJobs"),
            },
            "tres": {
                "total": tres("GrpTRES"),
                "group": {"minutes": tres("GrpTRESMins"), "active": tres("GrpTRESRunMins")},
                "minutes": {"total": [], "per": {"job": tres("MaxTRESMinsPerJob")}},
                "per": {"job": tres("MaxTRESPerJob"), "node": tres("MaxTRESPerNode")},
            },
            "per": {"account": {"wall_clock": minutes(record, "GrpWall")}},
        },
        "id": whole(record, "ID"),
        "is_default": text("DefaultAccount") == text("Account"),
        "lineage": text("Lineage"),
        "parent_account": text("Parent"),
        "partition": text("Partition"),
        "priority": count(record, "Priority"),
        "qos": names(record, "QOS"),
        "shares_raw": text("Fairshare").parse().unwrap_or(i64::from(i32::MAX)),
        "user": text("User"),
    })
}

/// `DenyOnLimit` as `DENY_LIMIT`, and the like.
fn qos_flag(name: &str) -> &str {
    match name {
        "DenyOnLimit" => "DENY_LIMIT",
        "EnforceUsageThreshold" => "ENFORCE_USAGE_THRESHOLD",
        "NoDecay" => "NO_DECAY",
        "NoReserve" => "NO_RESERVE",
        "OverPartQOS" => "OVERRIDE_PARTITION_QOS",
        "PartitionMaxNodes" => "PARTITION_MAXIMUM_NODE",
        "PartitionMinNodes" => "PARTITION_MINIMUM_NODE",
        "PartitionTimeLimit" => "PARTITION_TIME_LIMIT",
        "RequiresReservation" => "REQUIRED_RESERVATION",
        "UsageFactorSafe" => "USAGE_FACTOR_SAFE",
        other => other,
    }
}

fn qos(record: &Record, ids: &TresIds) -> Value {
    let tres = |key| ids.limit(record, key);
    let seconds = |key| conf::units::parse_seconds(get(record, key)).ok().flatten();
    let factor = |key| limit(get(record, key).parse::<f64>().ok());
    let modes = names(record, "PreemptMode").into_iter().map(|mode| mode.replace("cluster", "disabled").to_uppercase());
    let max = json!({
        "active_jobs": {"count": count(record, "GrpJobs")},
        "jobs": {
            "count": count(record, "GrpSubmitJobs"),
            "active_jobs": {"per": {"account": count(record, "MaxJobsPerAccount"), "user": count(record, "MaxJobsPerUser")}},
            "per": {"account": count(record, "MaxSubmitJobsPerAccount"), "user": count(record, "MaxSubmitJobsPerUser")},
        },
        "tres": {
            "total": tres("GrpTRES"),
            "minutes": {
                "total": tres("GrpTRESMins"),
                "per": {
                    "qos": tres("GrpTRESRunMins"),
                    "job": tres("MaxTRESMinsPerJob"),
                    "account": tres("MaxTRESRunMinsPerAccount"),
                    "user": tres("MaxTRESRunMinsPerUser"),
                },
            },
            "per": {
                "account": tres("MaxTRESPerAccount"),
                "job": tres("MaxTRESPerJob"),
                "node": tres("MaxTRESPerNode"),
                "user": tres("MaxTRESPerUser"),
            },
        },
        "wall_clock": {"per": {"qos": minutes(record, "GrpWall"), "job": minutes(record, "MaxWallDurationPerJob")}},
    });
    json!({
        "description": get(record, "Description"),
        "flags": get(record, "Flags").split_terminator(',').map(qos_flag).collect::<Vec<_>>(),
        "id": whole(record, "ID"),
        "limits": {
            "grace_time": seconds("GraceTime").unwrap_or(0),
            "max": max,
            "factor": factor("LimitFactor"),
            "min": {"tres": {"per": {"job": tres("MinTRESPerJob")}}},
        },
        "name": get(record, "Name"),
        "preempt": {
            "list": names(record, "Preempt"),
            "mode": modes.collect::<Vec<_>>(),
            "exempt_time": number(seconds("PreemptExemptTime")),
        },
        "priority": count(record, "Priority"),
        "usage_factor": factor("UsageFactor"),
        "usage_threshold": factor("UsageThreshold"),
    })
}

fn tres(record: &Record) -> Value {
    json!({"type": get(record, "Type"), "name": get(record, "Name"), "id": whole(record, "ID"), "count": 0})
}

fn cluster(record: &Record, ids: &TresIds) -> Value {
    json!({
        "controller": {"host": get(record, "ControlHost"), "port": whole(record, "ControlPort")},
        "flags": [],
        "name": get(record, "Cluster"),
        "associations": {"root": short_association(record)},
        "tres": ids.limit(record, "TRES"),
    })
}

pub fn share(row: &ShareRow, parent: &str, cluster: &str) -> Value {
    let list = |counts: &[(String, u64)], scale: u64| -> Value {
        counts
            .iter()
            .map(|(name, count)| json!({"name": name, "value": number(Some(count.saturating_mul(scale)))}))
            .collect()
    };
    let used: Value = row.minutes_used.iter().map(|(name, count)| json!({"name": name, "value": count * 60})).collect();
    let is_user = !row.user.is_empty();
    json!({
        "id": row.id,
        "cluster": cluster,
        "name": if is_user { &row.user } else { &row.account },
        "parent": if is_user { &row.account } else { parent },
        "partition": row.partition,
        "shares_normalized": number(Some(row.norm_shares)),
        "shares": number(row.raw_shares),
        "tres": {"run_seconds": list(&row.minutes_running, 60), "group_minutes": list(&row.minutes_limit, 1), "usage": used},
        "effective_usage": number(Some(row.effective_usage)),
        "usage_normalized": number(Some(row.norm_usage)),
        "usage": row.raw_usage as u64,
        "fairshare": {"factor": number(row.fair_share), "level": limit(row.level_fair_share.filter(|level| level.is_finite()))},
        "type": [if is_user { "USER" } else { "ASSOCIATION" }],
    })
}

/// The body for the records of `sacctmgr show`.
pub fn listing(entity: Entity, records: &[Record], ids: &TresIds) -> Value {
    let each = |build: fn(&Record, &TresIds) -> Value| records.iter().map(|record| build(record, ids)).collect();
    let holders = |key| records.chunk_by(|a, b| get(a, key) == get(b, key)).map(|own| holder(entity, own)).collect();
    let (name, list): (&str, Value) = match entity {
        Entity::Account | Entity::Coordinator => ("accounts", holders("Account")),
        Entity::User => ("users", holders("User")),
        Entity::Association => ("associations", each(association)),
        Entity::Cluster => ("clusters", each(cluster)),
        Entity::Qos => ("qos", each(qos)),
        Entity::Tres => ("TRES", each(|record, _| tres(record))),
    };
    [(name, list)].into_iter().collect()
}
