//! Jobs and steps.

use job::{JobOption, JsonNumber, Kind, OPTIONS};
use proto::query::{JobDetail, JobInfo, JobList, JobShare, StepInfo};
use proto::{Bytes, Component, JobKind, JobState};
use serde_json::{Map, Value, json};

use super::{exit_code, limit, list, merged, number, set, time};

pub fn jobs(jobs: &JobList) -> Value {
    merged(list("jobs", jobs.jobs.iter().map(job)), json!({"last_update": set(jobs.now)}))
}

pub fn job(job: &JobInfo) -> Value {
    let detail = job.detail();
    let array = job.array.as_ref();
    let priorities =
        detail.priorities.iter().map(|(partition, priority)| json!({"partition": partition, "priority": priority}));
    // Slurm has these two as flags on another state.
    let states = match job.state {
        JobState::Configuring => vec![JobState::Running, job.state],
        JobState::Completing => detail.ending_as.into_iter().chain([job.state]).collect(),
        state => vec![state],
    };
    let is_word = !job.reason.contains(' ');
    let gres = detail.shares.iter().filter(|share| !share.gres.is_empty()).map(|share| &share.gres);
    let shared: &[&str] = match detail.oversubscribe.as_str() {
        "NO" => &["none"],
        "YES" => &["oversubscribe"],
        "USER" => &["user"],
        "MCS" => &["mcs"],
        "TOPO" => &["topo"],
        _ => &[],
    };
    let options = &detail.options;
    // The pattern, if it has letters to expand; otherwise the whole path.
    let pattern = |typed: &Option<Bytes>, path: &Bytes| {
        let full = |typed: &Bytes| options.work_dir.as_path().join(typed.as_path()).to_string_lossy().into_owned();
        typed.as_ref().filter(|typed| typed.contains(&b'%')).map_or_else(|| path.lossy().into_owned(), full)
    };
    let own = json!({
        "job_id": job.id,
        "name": job.name,
        "array_job_id": set(array.map_or(0, |part| part.job)),
        "array_task_id": number(array.filter(|part| !part.folded).and_then(|part| part.indexes().next())),
        "array_max_tasks": set(array.and_then(|part| part.throttle).unwrap_or(0)),
        "array_task_string": array.filter(|part| part.folded).map(ToString::to_string).unwrap_or_default(),
        "het_job_id": set(job.het.map_or(0, |het| het.job)),
        "het_job_id_set": job.het.map(|het| het.id_set()).unwrap_or_default(),
        "het_job_offset": set(job.het.map_or(0, |het| het.offset)),
        "user_id": job.uid,
        "user_name": job.user,
        "group_id": detail.gid,
        "group_name": detail.group,
        "association_id": detail.association,
        "cluster": detail.cluster,
        "partition": job.partition,
        "priority": set(job.priority),
        "priority_by_partition": priorities.collect::<Value>(),

        "job_state": states.into_iter().map(JobState::name).collect::<Vec<_>>(),
        "state_reason": job.reason.split(", ").next(),
        "state_description": if is_word { "" } else { &job.reason },
        "restart_cnt": detail.restarts,
        "exit_code": exit_code(detail.exit),
        "derived_exit_code": exit_code(detail.derived_exit),
        "submit_time": set(detail.submit),
        "eligible_time": time(detail.eligible),
        "accrue_time": time(detail.eligible),
        "start_time": time(detail.start),
        "end_time": time(detail.end),
        "suspend_time": time(detail.suspended),
        "pre_sus_time": set(detail.seconds_before_suspend),
        "preempt_time": time(detail.preempted),
        "time_limit": limit(job.time_limit),
        "nodes": job.nodelist,
        "scheduled_nodes": detail.planned_nodes,
        "batch_host": detail.batch_host,
        "failed_node": detail.failed_node,
        "job_resources": resources(job),
        "gres_detail": gres.collect::<Vec<_>>(),
        "licenses_allocated": job.held_licenses(),
        "tres_alloc_str": detail.allocated_tres,
        "flags": if detail.backfilled { vec!["BACKFILLED"] } else { Vec::new() },

        "node_count": set(job.nodes),
        "cpus": set(detail.cpus),
        "cpus_per_task": set(detail.cpus_per_task),
        "minimum_cpus_per_node": set(detail.min_cpus_per_node),
        "tasks": set(detail.tasks),
        "memory_per_cpu": number(detail.mem_per_cpu),
        "memory_per_node": number(detail.mem_per_node),
        "shared": shared,
        "tres_req_str": detail.requested_tres,
        "tres_per_job": detail.tres_option("TresPerJob"),
        "tres_per_node": detail.tres_option("TresPerNode"),
        "tres_per_socket": detail.tres_option("TresPerSocket"),
        "tres_per_task": detail.tres_option("TresPerTask"),
        "tres_bind": detail.tres_option("TresBind"),
        "tres_freq": detail.tres_option("TresFreq"),
        "cpus_per_tres": detail.tres_option("CpusPerTres"),
        "memory_per_tres": detail.tres_option("MemPerTres"),

        "batch_flag": detail.kind == JobKind::Batch,
        "allocating_node": detail.submit_host,
        "standard_input": pattern(&options.stdin, &detail.stdin),
        "standard_output": pattern(&options.stdout, &detail.stdout),
        "standard_error": pattern(&options.stderr, &detail.stderr),
        "stdin_expanded": detail.stdin.lossy(),
        "stdout_expanded": detail.stdout.lossy(),
        "stderr_expanded": detail.stderr.lossy(),
        "mail_user": options.mail_user.as_ref().unwrap_or(&job.user),
    });
    merged(own, keyed_options(detail))
}

/// The options whose rows give them a key.
fn keyed_options(detail: &JobDetail) -> Value {
    let entry = |option: &JobOption| {
        let (key, form) = option.json?;
        let value = option.get(&detail.resources, &detail.options);
        let json = match (form, value.number()) {
            (JsonNumber::Plain, _) => plain(option.kind, value),
            (JsonNumber::OrInfinite, count) => limit(count),
            (JsonNumber::OrZero, count) => set(count.unwrap_or(0)),
            (JsonNumber::OrUnset, count) => number(count),
        };
        Some((key, json))
    };
    OPTIONS.iter().filter_map(entry).collect()
}

/// Every option that is set, under the name of its field.
pub(crate) fn whole_request(request: Component) -> Value {
    let mut fields = Map::new();
    for option in OPTIONS {
        let value = option.get(&request.resources, &request.options);
        if let Some(field) = option.field
            && value != job::Value::Unset
        {
            fields.insert(field.name.to_owned(), plain(option.kind, value));
        }
    }
    fields.into()
}

fn plain(kind: Kind, value: job::Value) -> Value {
    match (value, kind) {
        (job::Value::Flag(is_on), _) => is_on.into(),
        (job::Value::Number(number), _) => number.into(),
        (job::Value::List(items), _) => items.into(),
        (job::Value::Unset, Kind::Flag) => false.into(),
        (job::Value::Unset, Kind::MailTypes) => json!([]),
        (job::Value::Unset, Kind::Count | Kind::Number | Kind::Megabytes | Kind::Minutes | Kind::Nice) => 0.into(),
        (other, _) => other.text().into(),
    }
}

fn resources(job: &JobInfo) -> Value {
    let detail = job.detail();
    if detail.shares.is_empty() {
        return json!({});
    }
    let allocation: Value = detail.shares.iter().enumerate().map(|(index, share)| self::share(index, share)).collect();
    json!({
        "nodes": {"count": job.nodes, "list": job.nodelist, "whole": detail.oversubscribe == "NO", "allocation": allocation},
        "cpus": detail.cpus,
        "threads_per_core": number(detail.resources.threads_per_core),
    })
}

fn share(index: usize, share: &JobShare) -> Value {
    let socket = |socket: u32| {
        let core = |core: u32| {
            let is_held = share.cores.binary_search(&(socket * share.cores_per_socket + core)).is_ok();
            json!({"index": core, "status": [if is_held { "ALLOCATED" } else { "UNALLOCATED" }]})
        };
        json!({"index": socket, "cores": (0..share.cores_per_socket).map(core).collect::<Value>()})
    };
    json!({
        "index": index,
        "name": share.node,
        "cpus": {"count": share.cpus},
        "memory": {"allocated": share.memory_mb},
        "sockets": (0..share.sockets).map(socket).collect::<Value>(),
    })
}

pub fn steps(steps: &[StepInfo]) -> Value {
    list("steps", steps.iter().map(step))
}

fn step(step: &StepInfo) -> Value {
    json!({
        "id": step.label(),
        "job_id": step.job,
        "array": {"job_id": step.array.map_or(0, |array| array.0), "task_id": number(step.array.map(|array| array.1))},
        "name": step.name,
        "user": step.user,
        "cluster": step.cluster,
        "partition": step.partition,
        "state": [step.state.name()],
        "start_time": set(step.start),
        "time_running": set(step.elapsed),
        "time_limit": limit(step.time_limit),
        "nodes": step.nodelist,
        "number_cpus": step.cpus,
        "number_tasks": step.tasks,
        "submit_line": step.submit_line.lossy(),
        "tres": {
            "allocation": step.tres,
            "binding": step.tres_option("TresBind"),
            "frequency": step.tres_option("TresFreq"),
            "per": {"step": step.tres_option("TresPerStep"), "task": step.tres_option("TresPerTask")},
        },
    })
}
