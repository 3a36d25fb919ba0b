//! Jobs and steps.

use nix::sys::signal::Signal;
use proto::query::{JobInfo, JobList, JobShare, StepInfo};
use proto::{Bytes, Exit, JobKind, JobState};
use serde_json::{Value, json};

use super::{limit, list, merged, number, set, time};

pub fn jobs(jobs: &JobList) -> Value {
    merged(list("jobs", jobs.jobs.iter().map(job)), json!({"last_update": set(jobs.now)}))
}

fn text(text: &Option<String>) -> &str {
    text.as_deref().unwrap_or_default()
}

fn job(job: &JobInfo) -> Value {
    [progress(job), request(job), description(job)].into_iter().fold(identity(job), merged)
}

fn identity(job: &JobInfo) -> Value {
    let (detail, options, array) = (job.detail(), &job.detail().options, job.array.as_ref());
    let priorities =
        detail.priorities.iter().map(|(partition, priority)| json!({"partition": partition, "priority": priority}));
    object! {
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
        "account": text(&options.account),
        "association_id": detail.association,
        "qos": text(&options.qos),
        "wckey": text(&options.wckey),
        "mcs_label": text(&detail.resources.mcs_label),
        "cluster": detail.cluster,
        "partition": job.partition,
        "resv_name": text(&options.reservation),
        "priority": set(job.priority),
        "priority_by_partition": priorities.collect::<Value>(),
        "nice": options.nice,
    }
}

fn progress(job: &JobInfo) -> Value {
    let (detail, options) = (job.detail(), &job.detail().options);
    // Slurm has these two as flags on another state.
    let states = match job.state {
        JobState::Configuring => vec![JobState::Running, job.state],
        JobState::Completing => detail.ending_as.into_iter().chain([job.state]).collect(),
        state => vec![state],
    };
    let is_word = !job.reason.contains(' ');
    let gres = detail.shares.iter().filter(|share| !share.gres.is_empty()).map(|share| &share.gres);
    object! {
        "job_state": states.into_iter().map(JobState::name).collect::<Vec<_>>(),
        "state_reason": job.reason.split(", ").next(),
        "state_description": if is_word { "" } else { &job.reason },
        "hold": options.hold,
        "dependency": text(&options.dependency),
        "requeue": options.requeue == Some(true),
        "restart_cnt": detail.restarts,
        "exit_code": exit(detail.exit),
        "derived_exit_code": exit(detail.derived_exit),
        "submit_time": set(detail.submit),
        "eligible_time": time(detail.eligible),
        "accrue_time": time(detail.eligible),
        "start_time": time(detail.start),
        "end_time": time(detail.end),
        "deadline": time(options.deadline),
        "suspend_time": time(detail.suspended),
        "pre_sus_time": set(detail.seconds_before_suspend),
        "preempt_time": time(detail.preempted),
        "time_limit": limit(job.time_limit),
        "time_minimum": set(options.time_min.unwrap_or(0)),
        "nodes": job.nodelist,
        "scheduled_nodes": detail.planned_nodes,
        "batch_host": detail.batch_host,
        "failed_node": detail.failed_node,
        "job_resources": resources(job),
        "gres_detail": gres.collect::<Vec<_>>(),
        "licenses_allocated": job.held_licenses(),
        "tres_alloc_str": detail.allocated_tres,
        "flags": detail.backfilled.then_some("BACKFILLED").into_iter().collect::<Vec<_>>(),
    }
}

fn request(job: &JobInfo) -> Value {
    let (detail, options, resources) = (job.detail(), &job.detail().options, &job.detail().resources);
    let shared: &[&str] = match detail.oversubscribe.as_str() {
        "NO" => &["none"],
        "YES" => &["oversubscribe"],
        "USER" => &["user"],
        "MCS" => &["mcs"],
        _ => &[],
    };
    object! {
        "node_count": set(job.nodes),
        "max_nodes": set(resources.max_nodes.unwrap_or(0)),
        "cpus": set(detail.cpus),
        "cpus_per_task": set(detail.cpus_per_task),
        "minimum_cpus_per_node": set(detail.min_cpus_per_node),
        "tasks": set(detail.tasks),
        "tasks_per_node": set(resources.ntasks_per_node.unwrap_or(0)),
        "tasks_per_socket": limit(resources.ntasks_per_socket),
        "tasks_per_core": limit(resources.ntasks_per_core),
        "tasks_per_tres": set(resources.ntasks_per_gpu.unwrap_or(0)),
        "sockets_per_node": number(resources.sockets_per_node),
        "cores_per_socket": number(resources.cores_per_socket),
        "threads_per_core": number(resources.threads_per_core),
        "memory_per_cpu": number(detail.mem_per_cpu),
        "memory_per_node": number(detail.mem_per_node),
        "minimum_tmp_disk_per_node": set(resources.tmp_disk.unwrap_or(0)),
        "features": text(&resources.constraint),
        "prefer": text(&resources.prefer),
        "required_nodes": text(&resources.nodelist),
        "excluded_nodes": text(&resources.exclude),
        "contiguous": resources.contiguous,
        "required_switches": resources.switches.unwrap_or(0),
        "maximum_switch_wait_time": options.switch_wait.unwrap_or(0),
        "segment_size": resources.segment.unwrap_or(0),
        "shared": shared,
        "licenses": text(&options.licenses),
        "tres_req_str": detail.requested_tres,
        "tres_per_job": detail.tres_option("TresPerJob"),
        "tres_per_node": detail.tres_option("TresPerNode"),
        "tres_per_socket": detail.tres_option("TresPerSocket"),
        "tres_per_task": detail.tres_option("TresPerTask"),
        "tres_bind": detail.tres_option("TresBind"),
        "tres_freq": detail.tres_option("TresFreq"),
        "cpus_per_tres": detail.tres_option("CpusPerTres"),
        "memory_per_tres": detail.tres_option("MemPerTres"),
        "gpu_memory": number(resources.gpu_mem),
        "gpu_constraint": text(&resources.gpu_constraint),
        "gpu_prefer": text(&resources.gpu_prefer),
        "gpu_power": number(resources.gpu_power),
    }
}

fn description(job: &JobInfo) -> Value {
    let (detail, options) = (job.detail(), &job.detail().options);
    // The pattern, if it has letters to expand; otherwise the whole path.
    let pattern = |typed: &Option<Bytes>, path: &Bytes| {
        let full = |typed: &Bytes| options.work_dir.as_path().join(typed.as_path()).to_string_lossy().into_owned();
        typed.as_ref().filter(|typed| typed.contains(&b'%')).map_or_else(|| path.lossy().into_owned(), full)
    };
    object! {
        "batch_flag": detail.kind == JobKind::Batch,
        "allocating_node": detail.submit_host,
        "command": options.command.lossy(),
        "submit_line": options.submit_line.lossy(),
        "current_working_directory": options.work_dir.lossy(),
        "standard_input": pattern(&options.stdin, &detail.stdin),
        "standard_output": pattern(&options.stdout, &detail.stdout),
        "standard_error": pattern(&options.stderr, &detail.stderr),
        "stdin_expanded": detail.stdin.lossy(),
        "stdout_expanded": detail.stdout.lossy(),
        "stderr_expanded": detail.stderr.lossy(),
        "comment": text(&options.comment),
        "admin_comment": text(&options.admin_comment),
        "extra": text(&options.extra),
        "mail_type": options.mail_types,
        "mail_user": options.mail_user.as_ref().unwrap_or(&job.user),
    }
}

fn exit(exit: Exit) -> Value {
    let signal =
        Signal::try_from(i32::from(exit.signal)).map_or("", |signal| signal.as_str().trim_start_matches("SIG"));
    let status = match exit {
        Exit { signal: 1.., .. } => "SIGNALED",
        Exit { code: 1.., .. } => "ERROR",
        _ => "SUCCESS",
    };
    json!({
        "status": [status],
        "return_code": number((exit.signal == 0).then_some(exit.code)),
        "signal": {"id": number((exit.signal > 0).then_some(exit.signal)), "name": signal},
    })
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
