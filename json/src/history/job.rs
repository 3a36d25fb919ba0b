//! Jobs and their steps.

use proto::accounting::{Figure, JobRecord, Reading, Row, StepRecord, count_of};
use proto::stream::FileNames;
use proto::{Bytes, JobState, StepId};
use serde_json::{Value, json};

use super::search::user_name;
use super::tres::TresIds;
use crate::{exit_code, limit, number};

fn duration(micros: u64) -> Value {
    json!({"seconds": micros / 1_000_000, "microseconds": micros % 1_000_000})
}

fn states(state: JobState) -> Value {
    if state == JobState::Requeued { json!(["PENDING", "REQUEUED"]) } else { json!([state.name()]) }
}

/// The file that a pattern of the batch script came to.
pub fn expanded_path(job: &JobRecord, pattern: &Bytes) -> String {
    first_tasks_path(job, StepId::Batch, &job.nodes, pattern)
}

fn first_tasks_path(job: &JobRecord, step: StepId, nodes: &str, pattern: &Bytes) -> String {
    if pattern.is_empty() {
        return String::new();
    }
    let nodes = conf::hostlist::expand(nodes).unwrap_or_default();
    let names = FileNames {
        job: job.id,
        sluid: Some(job.sluid()),
        step,
        array: job.array_id.zip(job.array_task),
        restarts: job.attempt,
        job_name: &job.name,
        user: &job.user,
        node: nodes.first().map_or("", String::as_str),
        node_index: 0,
        rank: 0,
    };
    job.work_dir.as_path().join(names.expand(pattern).as_path()).to_string_lossy().into_owned()
}

pub fn job(row: Row<'_>, ids: &TresIds) -> Value {
    let job = row.job;
    let consumed = row.consumed();
    let (tasks, throttle) = job.array_pending.as_deref().map_or(("", 0), |text| {
        text.split_once('%').map_or((text, 0), |(tasks, most)| (tasks, most.parse().unwrap_or(0)))
    });
    let scheduler = if job.backfilled { "STARTED_ON_BACKFILL" } else { "STARTED_ON_SCHEDULE" };
    let request = job.request();
    let resources = request.as_ref().map(|request| &request.resources);
    let memory_per_cpu = resources.and_then(|resources| resources.mem_per_cpu);
    let memory_per_node = count_of(&job.requested, "mem") / count_of(&job.requested, "node").max(1);
    let segment_size = resources.and_then(|resources| resources.segment);
    let oversubscribe = match resources {
        Some(resources) if resources.oversubscribe => "YES",
        _ if job.shares_cpus => "OK",
        _ => "NO",
    };
    let exclusive = if job.exclusive.is_empty() { "NO" } else { &job.exclusive };
    let reason = if job.reason.is_empty() { "None" } else { &job.reason };
    json!({
        "account": job.account,
        "comment": {"administrator": job.admin_comment, "job": job.comment, "system": job.system_comment},
        "allocation_nodes": count_of(&job.allocated, "node"),
        "array": {
            "job_id": job.array_id.unwrap_or(0),
            "limits": {"max": {"running": {"tasks": throttle}}},
            "task_id": number(job.array_task),
            "task": tasks,
        },
        "association": {
            "account": job.account, "cluster": row.cluster, "partition": "", "user": job.user, "id": job.association,
        },
        "block": "",
        "cluster": row.cluster,
        "constraints": job.constraints,
        "container": row.image_digests(),
        "derived_exit_code": exit_code(job.derived_exit),
        "time": {
            "elapsed": row.elapsed(),
            "eligible": job.eligible.unwrap_or(0),
            "end": job.end.unwrap_or(0),
            "planned": number(job.eligible.map(|_| row.planned())),
            "start": job.start.unwrap_or(0),
            "submission": job.submit,
            "suspended": row.suspended(),
            "system": duration(consumed.system_micros),
            "limit": limit(job.time_limit),
            "total": duration(consumed.user_micros.saturating_add(consumed.system_micros)),
            "user": duration(consumed.user_micros),
        },
        "exit_code": exit_code(job.exit),
        "extra": job.extra,
        "failed_node": job.failed_node,
        "flags": job.start.map_or(json!([]), |_| json!([scheduler, "START_RECEIVED"])),
        "gpu_constraint": job.gpu_constraint,
        "gpu_memory": number(job.gpu_mem),
        "gpu_power": number(job.gpu_power),
        "gpu_prefer": job.gpu_prefer,
        "group": job.group,
        "het": {"job_id": job.het_id.unwrap_or(0), "job_offset": number(job.het_offset())},
        "job_id": job.id,
        "name": job.name,
        "licenses": job.licenses,
        "mcs": {"label": job.mcs_label},
        "nodes": row.nodes(),
        "partition": job.partition,
        "hold": job.state == JobState::Pending && job.priority == 0,
        "priority": number(Some(job.priority)),
        "qos": job.qos,
        "qosreq": job.qos_requested,
        "required": {
            "CPUs": count_of(&job.requested, "cpu"),
            "memory_per_cpu": number(memory_per_cpu),
            "memory_per_node": number(memory_per_cpu.is_none().then_some(memory_per_node)),
        },
        "kill_request_user": job.cancelled_by.map(user_name).unwrap_or_default(),
        "request": request.map_or(Value::Null, crate::job::whole_request),
        "restart_cnt": job.attempt,
        "reservation": {"id": job.reservation_id, "name": job.reservation, "requested": job.reservation},
        "script": "",
        "sluid": job.sluid().to_string(),
        "original_sluid": job.sluid().to_string(),
        "segment_size": segment_size.unwrap_or(0),
        "exclusive": exclusive,
        "oversubscribe": oversubscribe,
        "stdin_expanded": expanded_path(job, &job.stdin),
        "stdout_expanded": expanded_path(job, &job.stdout),
        "stderr_expanded": expanded_path(job, &job.stderr),
        "stdout": job.stdout.lossy(),
        "stderr": job.stderr.lossy(),
        "stdin": job.stdin.lossy(),
        "state": {"current": states(job.state), "reason": reason},
        "steps": job.steps.iter().map(|each| step(Row { step: Some(each), ..row }, each, ids)).collect::<Value>(),
        "submit_line": job.submit_line.lossy(),
        "tres": {"allocated": ids.list(&job.allocated), "requested": ids.list(&job.requested)},
        "used_gres": "",
        "user": job.user,
        "wckey": {"wckey": job.wckey, "flags": []},
        "working_directory": job.work_dir.lossy(),
    })
}

fn step(row: Row<'_>, step: &StepRecord, ids: &TresIds) -> Value {
    let consumed = row.consumed();
    let figures = |outward| {
        let kinds =
            [("max", Figure::Most), ("min", Figure::Least), ("average", Figure::Mean), ("total", Figure::Total)];
        let list = |figure| -> Value {
            let entry = |reading: &Reading<'_>| {
                let mut entry = ids.one(reading.name, reading.value);
                if matches!(figure, Figure::Most | Figure::Least) {
                    entry["task"] = reading.task.unwrap_or(0).into();
                    entry["node"] = reading.node.into();
                }
                entry
            };
            row.readings(figure, outward).iter().map(entry).collect()
        };
        kinds.into_iter().map(|(name, figure)| (name, list(figure))).collect::<Value>()
    };
    let path = |pattern: &Bytes| first_tasks_path(row.job, step.id, &step.nodes, pattern);
    let nodes = conf::hostlist::expand(&step.nodes).unwrap_or_default();
    json!({
        "time": {
            "elapsed": row.elapsed(),
            "end": number(Some(step.end.unwrap_or(0))),
            "start": number(Some(step.start)),
            "suspended": row.suspended(),
            "system": duration(consumed.system_micros),
            "limit": limit(step.time_limit),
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
        "step": {
            "id": format!("{}.{}", row.job.id, step.id),
            "name": step.name,
            "stdin": step.stdin.lossy(),
            "stdout": step.stdout.lossy(),
            "stderr": step.stderr.lossy(),
            "stdin_expanded": path(&step.stdin),
            "stdout_expanded": path(&step.stdout),
            "stderr_expanded": path(&step.stderr),
        },
        "submit_line": step.submit_line.lossy(),
        "task": {"distribution": step.distribution},
        "tres": {"requested": figures(false), "consumed": figures(true), "allocated": ids.list(&step.allocated)},
    })
}
