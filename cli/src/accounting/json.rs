//! Accounting records in the shapes of Slurm's data parser v0.0.44. The builders do no I/O.

use std::collections::BTreeMap;

use proto::accounting::{Entity, Listing, Record, Reply, Request, ShareRow, StepRecord};
use proto::{Exit, JobState};
use serde_json::{Value, json};

use super::fields::{Figure, Row};
use super::{ask, count_of, unexpected, user_name};
use crate::client::Client;
use crate::failure::Failure;

/// The numbers that Slurm's JSON gives to TRES.
#[derive(Default)]
pub(super) struct TresIds(BTreeMap<String, u32>);

impl TresIds {
    pub fn ask(client: &mut Client) -> Result<Self, Failure> {
        let listing = Listing { entity: Entity::Tres, ..Listing::default() };
        let Reply::Records(records) = ask(client, Request::List(listing))? else { return Err(unexpected()) };
        let entry = |record: &Record| {
            let name = format!("{}/{}", get(record, "Type"), get(record, "Name"));
            (name.trim_end_matches('/').to_owned(), get(record, "ID").parse().unwrap_or(0))
        };
        Ok(Self(records.iter().map(entry).collect()))
    }

    fn one(&self, full_name: &str, count: u64) -> Value {
        let (kind, name) = full_name.split_once('/').unwrap_or((full_name, ""));
        json!({"type": kind, "name": name, "id": self.0.get(full_name).unwrap_or(&0), "count": count})
    }

    fn list(&self, counts: &[(String, u64)]) -> Value {
        counts.iter().map(|(name, count)| self.one(name, *count)).collect()
    }

    /// From sacctmgr's text, such as `cpu=4,mem=2G`.
    fn limit(&self, record: &Record, key: &str) -> Value {
        let pairs = get(record, key).split(',').filter_map(|item| item.split_once('='));
        let count = |name: &str, text| ctld::policy::parse_count(&ctld::policy::TresName::new(name), text).unwrap_or(0);
        pairs.map(|(name, text)| self.one(name, count(name, text))).collect()
    }
}

pub(super) fn get<'a>(record: &'a Record, key: &str) -> &'a str {
    record.iter().find(|(known, _)| known == key).map_or("", |(_, value)| value)
}

fn number(value: Option<impl Into<Value>>) -> Value {
    json!({"set": value.is_some(), "infinite": false, "number": value.map_or(0.into(), Into::into)})
}

/// A number that is infinite when it is not set.
fn bound(value: Option<impl Into<Value>>) -> Value {
    json!({"set": value.is_some(), "infinite": value.is_none(), "number": value.map_or(0.into(), Into::into)})
}

fn duration(micros: u64) -> Value {
    json!({"seconds": micros / 1_000_000, "microseconds": micros % 1_000_000})
}

fn exit_code(exit: Exit) -> Value {
    let signal = nix::sys::signal::Signal::try_from(i32::from(exit.signal));
    let status = match exit {
        Exit { code: 0, signal: 0 } => "SUCCESS",
        Exit { signal: 0, .. } => "ERROR",
        _ => "SIGNALED",
    };
    json!({
        "status": [status],
        "return_code": number((exit.signal == 0).then_some(exit.code)),
        "signal": {
            "id": number((exit.signal != 0).then_some(exit.signal)),
            "name": signal.map_or("", |signal| signal.as_str().trim_start_matches("SIG")),
        },
    })
}

fn states(state: JobState) -> Value {
    if state == JobState::Requeued { json!(["PENDING", "REQUEUED"]) } else { json!([state.name()]) }
}

pub(super) fn job(row: Row<'_>, ids: &TresIds) -> Value {
    let (job, consumed) = (row.job, row.consumed());
    let (tasks, throttle) = job.array_pending.as_deref().map_or(("", 0), |text| {
        text.split_once('%').map_or((text, 0), |(tasks, most)| (tasks, most.parse().unwrap_or(0)))
    });
    let time = json!({
        "elapsed": row.elapsed(),
        "eligible": job.eligible.unwrap_or(0),
        "end": job.end.unwrap_or(0),
        "planned": number(job.eligible.map(|_| row.planned())),
        "start": job.start.unwrap_or(0),
        "submission": job.submit,
        "suspended": job.suspended_seconds,
        "system": duration(consumed.system_micros),
        "limit": bound(job.time_limit),
        "total": duration(consumed.user_micros.saturating_add(consumed.system_micros)),
        "user": duration(consumed.user_micros),
    });
    let scheduler = if job.backfilled { "STARTED_ON_BACKFILL" } else { "STARTED_ON_SCHEDULE" };
    let memory_per_node = count_of(&job.requested, "mem") / count_of(&job.requested, "node").max(1);
    let fields = [
        ("account", json!(job.account)),
        ("comment", json!({"administrator": job.admin_comment, "job": job.comment, "system": ""})),
        ("allocation_nodes", json!(count_of(&job.allocated, "node"))),
        (
            "array",
            json!({
                "job_id": job.array_id.unwrap_or(0),
                "limits": {"max": {"running": {"tasks": throttle}}},
                "task_id": number(job.array_task),
                "task": tasks,
            }),
        ),
        (
            "association",
            json!({
                "account": job.account, "cluster": row.cluster, "partition": "", "user": job.user, "id": job.association,
            }),
        ),
        ("block", json!("")),
        ("cluster", json!(row.cluster)),
        ("constraints", json!(job.constraints)),
        ("container", json!("")),
        ("derived_exit_code", exit_code(job.derived_exit)),
        ("time", time),
        ("exit_code", exit_code(job.exit)),
        ("extra", json!(job.extra)),
        ("failed_node", json!(job.failed_node)),
        ("flags", job.start.map_or(json!([]), |_| json!([scheduler, "START_RECEIVED"]))),
        ("group", json!(job.group)),
        ("het", json!({"job_id": 0, "job_offset": number(None::<u32>)})),
        ("job_id", json!(job.id)),
        ("name", json!(job.name)),
        ("licenses", json!(job.licenses)),
        ("mcs", json!({"label": ""})),
        ("nodes", json!(row.nodes())),
        ("partition", json!(job.partition)),
        ("hold", json!(job.state == JobState::Pending && job.priority == 0)),
        ("priority", number(Some(job.priority))),
        ("qos", json!(job.qos)),
        ("qosreq", json!(job.qos_requested)),
        (
            "required",
            json!({
                "CPUs": count_of(&job.requested, "cpu"),
                "memory_per_cpu": number(None::<u64>),
                "memory_per_node": number(Some(memory_per_node)),
            }),
        ),
        ("kill_request_user", json!(job.cancelled_by.map(user_name).unwrap_or_default())),
        ("restart_cnt", json!(job.attempt)),
        ("reservation", json!({"id": 0, "name": job.reservation, "requested": job.reservation})),
        ("script", json!("")),
        ("stdin_expanded", json!(row.expanded(&job.stdin))),
        ("stdout_expanded", json!(row.expanded(&job.stdout))),
        ("stderr_expanded", json!(row.expanded(&job.stderr))),
        ("stdout", json!(job.stdout.lossy())),
        ("stderr", json!(job.stderr.lossy())),
        ("stdin", json!(job.stdin.lossy())),
        (
            "state",
            json!({"current": states(job.state), "reason": if job.reason.is_empty() { "None" } else { &job.reason }}),
        ),
        ("steps", job.steps.iter().map(|each| step(Row { step: Some(each), ..row }, each, ids)).collect()),
        ("submit_line", json!(job.submit_line.lossy())),
        ("tres", json!({"allocated": ids.list(&job.allocated), "requested": ids.list(&job.requested)})),
        ("used_gres", json!("")),
        ("user", json!(job.user)),
        ("wckey", json!({"wckey": job.wckey, "flags": []})),
        ("working_directory", json!(job.work_dir.lossy())),
    ];
    fields.into_iter().collect()
}

fn step(row: Row<'_>, step: &StepRecord, ids: &TresIds) -> Value {
    let consumed = row.consumed();
    let figures = |outward| {
        let kinds =
            [("max", Figure::Most), ("min", Figure::Least), ("average", Figure::Mean), ("total", Figure::Total)];
        let list = |figure| -> Value {
            let entry = |reading: &super::fields::Reading<'_>| {
                let mut entry = ids.one(reading.name, reading.value);
                if matches!(figure, Figure::Most | Figure::Least) {
                    (entry["task"], entry["node"]) = (reading.task.unwrap_or(0).into(), reading.node.into());
                }
                entry
            };
            row.readings(figure, outward).iter().map(entry).collect()
        };
        kinds.into_iter().map(|(name, figure)| (name, list(figure))).collect::<Value>()
    };
    let nodes = conf::hostlist::expand(&step.nodes).unwrap_or_default();
    json!({
        "time": {
            "elapsed": row.elapsed(),
            "end": number(Some(step.end.unwrap_or(0))),
            "start": number(Some(step.start)),
            "suspended": row.suspended(),
            "system": duration(consumed.system_micros),
            "limit": number(step.time_limit),
            "total": duration(consumed.user_micros.saturating_add(consumed.system_micros)),
            "user": duration(consumed.user_micros),
        },
        "exit_code": exit_code(step.exit),
        "nodes": {"count": nodes.len(), "range": step.nodes, "list": nodes},
        "tasks": {"count": step.tasks},
        "pid": "",
        "CPU": {"requested_frequency": {"min": number(None::<u32>), "max": number(None::<u32>)}, "governor": "0"},
        "kill_request_user": step.cancelled_by.map(user_name).unwrap_or_default(),
        "state": states(step.state),
        "statistics": {"CPU": {"actual_frequency": 0}, "energy": {"consumed": number(Some(consumed.energy_joules))}},
        "step": {"id": format!("{}.{}", row.job.id, step.id), "name": step.name},
        "submit_line": step.submit_line.lossy(),
        "task": {"distribution": step.distribution},
        "tres": {"requested": figures(false), "consumed": figures(true), "allocated": ids.list(&step.allocated)},
    })
}

fn names(record: &Record, key: &str) -> Vec<String> {
    get(record, key).split_terminator(',').map(str::to_owned).collect()
}

fn count(record: &Record, key: &str) -> Value {
    bound(get(record, key).parse::<u64>().ok())
}

fn minutes(record: &Record, key: &str) -> Value {
    bound(conf::units::parse_minutes(get(record, key)).ok().flatten())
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
pub(super) fn holder(entity: Entity, records: &[Record]) -> Value {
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

pub(super) fn association(record: &Record, ids: &TresIds) -> Value {
    let (text, tres) = (|key| get(record, key), |key| ids.limit(record, key));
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

pub(super) fn qos(record: &Record, ids: &TresIds) -> Value {
    let tres = |key| ids.limit(record, key);
    let seconds = |key| conf::units::parse_seconds(get(record, key)).ok().flatten();
    let factor = |key| bound(get(record, key).parse::<f64>().ok());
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

pub(super) fn tres(record: &Record) -> Value {
    json!({"type": get(record, "Type"), "name": get(record, "Name"), "id": whole(record, "ID"), "count": 0})
}

pub(super) fn cluster(record: &Record, ids: &TresIds) -> Value {
    json!({
        "controller": {"host": get(record, "ControlHost"), "port": whole(record, "ControlPort")},
        "flags": [],
        "name": get(record, "Cluster"),
        "associations": {"root": short_association(record)},
        "tres": ids.limit(record, "TRES"),
    })
}

pub(super) fn share(row: &ShareRow, parent: &str, cluster: &str) -> Value {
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
        "fairshare": {"factor": number(row.fair_share), "level": bound(row.level_fair_share.filter(|level| level.is_finite()))},
        "type": [if is_user { "USER" } else { "ASSOCIATION" }],
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_has_slurms_shape() {
        let record = crate::accounting::fields::tests::sample();
        let ids = TresIds(BTreeMap::from([("gres/gpu".to_owned(), 1001)]));
        let job = job(Row { job: &record, step: None, cluster: "c", now: 0 }, &ids);
        assert_eq!(job["tres"]["allocated"][3], json!({"type": "gres", "name": "gpu", "id": 1001, "count": 2}));
        assert_eq!(job["time"]["limit"], json!({"set": false, "infinite": true, "number": 0}));
        assert_eq!((&job["array"]["task_id"]["number"], &job["time"]["elapsed"]), (&json!(3), &json!(100)));
        let most = job["steps"][0]["tres"]["requested"]["max"].as_array().unwrap();
        assert_eq!(most.iter().find(|tres| tres["type"] == "mem").unwrap()["count"], 300 << 20);
    }

    #[test]
    fn a_signal_leaves_the_return_code_unset() {
        let exit = exit_code(Exit { code: 0, signal: 9 });
        assert_eq!((&exit["status"][0], &exit["signal"]["name"]), (&json!("SIGNALED"), &json!("KILL")));
        assert_eq!(exit["return_code"]["set"], false);
    }
}
