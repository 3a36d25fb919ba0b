//! Jobs in the queue.

use job::{JobOption, JsonNumber, Kind, OPTIONS};
use proto::query::{JobDetail, JobInfo, JobList, JobShare};
use proto::{Bytes, Component, JobKind, JobState};
use serde_json::{Map, Value, json};

use super::{exit_code, flags, limit, list, merged, number, set, time};

/// The types of mail that JSON spells otherwise than `--mail-type` does: the option's word, and then JSON's.
pub const MAIL_TYPES: [(&str, &str); 5] = [
    ("TIME_LIMIT", "TIME=100%"),
    ("TIME_LIMIT_90", "TIME=90%"),
    ("TIME_LIMIT_80", "TIME=80%"),
    ("TIME_LIMIT_50", "TIME=50%"),
    ("INVALID_DEPEND", "INVALID_DEPENDENCY"),
];

/// What Slurm gives a job without `--thread-spec`.
const NO_THREAD_SPEC: u32 = 32766;

pub fn jobs(jobs: &JobList) -> Value {
    let times = json!({"last_backfill": time(jobs.last_backfill), "last_update": set(jobs.now)});
    merged(list("jobs", jobs.jobs.iter().map(job)), times)
}

/// Only ids and states, with each waiting task of an array by itself.
pub fn job_states(jobs: &[JobInfo]) -> Value {
    let labels = |job: &JobInfo| match &job.array {
        Some(part) => part.indexes().map(|index| format!("{}_{index}", part.job)).collect(),
        None => vec![job.label()],
    };
    let entries = jobs
        .iter()
        .flat_map(|job| labels(job).into_iter().map(move |label| json!({"job_id": label, "state": states(job)})));
    list("jobs", entries)
}

/// Slurm has some states as flags on another.
fn states(job: &JobInfo) -> Value {
    let base = match job.state {
        JobState::Configuring | JobState::Stopped => Some(JobState::Running),
        JobState::Completing => job.detail().ending_as,
        _ => None,
    };
    let names = base.into_iter().chain([job.state]).map(JobState::name);
    names.chain(job.special_exit.then_some("SPECIAL_EXIT")).collect()
}

pub fn job(job: &JobInfo) -> Value {
    let detail = job.detail();
    let array = job.array.as_ref();
    let priorities =
        detail.priorities.iter().map(|(partition, priority)| json!({"partition": partition, "priority": priority}));
    let sluid = detail.sluid.map(|sluid| sluid.to_string()).unwrap_or_default();
    let sizes: Vec<&str> = detail.resources.node_counts.iter().flat_map(|list| list.split(',')).collect();
    let billing = detail.allocated_tres.split(',').find_map(|item| item.strip_prefix("billing=")?.parse::<f64>().ok());
    let is_word = !job.reason.contains(' ');
    let gres = detail.shares.iter().filter(|share| !share.gres.is_empty()).map(|share| &share.gres);
    let shared: &[&str] = match detail.exclusive.as_str() {
        "NODE" => &["none"],
        "USER" => &["user"],
        "MCS" => &["mcs"],
        "TOPO" => &["topo"],
        _ if detail.oversubscribe != "NO" => &["oversubscribe"],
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
        "step_id": {"sluid": sluid, "job_id": set(job.id), "step_het_component": number(None::<u32>), "step_id": "entire"},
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

        "job_state": states(job),
        "state_reason": job.reason.split(", ").next(),
        "state_description": if is_word { "" } else { &job.reason },
        "restart_cnt": detail.restarts,
        "exit_code": exit_code(detail.exit),
        "derived_exit_code": exit_code(detail.derived_exit),
        "submit_time": set(detail.submit),
        "eligible_time": time(detail.eligible),
        "accrue_time": time(detail.accrue),
        "start_time": time(detail.start),
        "end_time": time(detail.end),
        "suspend_time": time(detail.suspended),
        "pre_sus_time": set(detail.seconds_before_suspend),
        "preempt_time": time(detail.preempted),
        "preemptable_time": time(detail.preemptable),
        "resize_time": time(detail.resized),
        "last_sched_evaluation": set(detail.last_considered),
        "time_limit": limit(job.time_limit),
        "nodes": job.nodelist,
        "scheduled_nodes": detail.planned_nodes,
        "batch_host": detail.batch_host,
        "failed_node": detail.failed_node,
        "job_resources": resources(job),
        "gres_detail": gres.collect::<Vec<_>>(),
        "licenses_allocated": job.held_licenses(),
        "tres_alloc_str": detail.allocated_tres,
        "flags": job_flags(job),
        "billable_tres": number(billing),

        "node_count": set(job.nodes),
        "cpus": set(detail.cpus),
        "cpus_per_task": set(detail.cpus_per_task),
        "minimum_cpus_per_node": set(detail.min_cpus_per_node),
        "tasks": set(detail.tasks),
        "memory_per_cpu": number(detail.mem_per_cpu),
        "memory_per_node": number(detail.mem_per_node),
        "job_size_str": sizes,
        "core_spec": detail.resources.core_spec.unwrap_or(0),
        "thread_spec": detail.resources.thread_spec.unwrap_or(NO_THREAD_SPEC),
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
        "cron": options.crontab.as_deref().unwrap_or_default(),
    });
    merged(merged(unsupported(), own), keyed_options(detail))
}

/// What no job can ask for here, with the values that Slurm gives a job that has not asked for it.
fn unsupported() -> Value {
    let unset = number(None::<u32>);
    json!({
        "batch_features": "", "system_comment": "",
        "burst_buffer": "", "burst_buffer_state": "",
        "container": "", "container_id": "", "container_type": "", "selinux_context": "",
        "cluster_features": "", "federation_origin": "", "federation_siblings_active": "", "federation_siblings_viable": "",
        "cpu_frequency_minimum": unset, "cpu_frequency_maximum": unset, "cpu_frequency_governor": unset,
        "delay_boot": set(0), "max_cpus": set(0), "sockets_per_board": 0, "tasks_per_board": set(0),
        "memory_update_delay": 0, "memory_update_margin": 0, "profile": ["NOT_SET"],
    })
}

fn job_flags(job: &JobInfo) -> Value {
    let detail = job.detail();
    let JobDetail { options, resources, .. } = detail;
    let names_memory = resources.mem_per_node.or(resources.mem_per_cpu).or(resources.mem_per_gpu).is_some();
    flags([
        ("KILL_INVALID_DEPENDENCY", options.kill_on_invalid_dependency == Some(true)),
        ("GRES_BINDING_ENFORCED", detail.tres_option("GresEnforceBind") == "Yes"),
        ("SPREAD_JOB", resources.spread_job),
        ("PREFER_MINIMUM_NODE_COUNT", resources.use_min_nodes),
        ("HETEROGENEOUS_JOB", job.het.is_some()),
        ("EXACT_TASK_COUNT_REQUESTED", resources.ntasks.is_some()),
        ("EXACT_CPU_COUNT_REQUESTED", resources.cpus_per_task.is_some()),
        ("GRES_BINDING_DISABLED", detail.tres_option("GresEnforceBind") == "No"),
        ("JOB_WAS_RUNNING", !detail.allocated_tres.is_empty()),
        ("CRON_JOB", options.crontab.is_some()),
        ("EXACT_MEMORY_REQUESTED", names_memory),
        ("DEPENDENT", options.dependency.is_some()),
        ("BACKFILL_ATTEMPTED", detail.backfilled),
        ("SPREAD_SEGMENTS", resources.spread_segments),
        ("CONSOLIDATE_SEGMENTS", resources.consolidate_segments),
        ("EXPEDITED_REQUEUE", options.expedite),
    ])
}

fn mail_types(words: &[String]) -> Value {
    let spelling = |word: &String| MAIL_TYPES.iter().find(|(typed, _)| typed == word).map(|(_, own)| *own);
    words.iter().map(|word| spelling(word).unwrap_or(word.as_str())).collect()
}

/// The options whose rows give them a key.
fn keyed_options(detail: &JobDetail) -> Value {
    let entry = |option: &JobOption| {
        let (key, form) = option.json?;
        let value = option.get(&detail.resources, &detail.options);
        let json = match (form, value.number()) {
            _ if matches!(option.kind, Kind::MailTypes) => mail_types(&detail.options.mail_types),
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
        return Value::Null;
    }
    let allocation: Value = detail.shares.iter().enumerate().map(|(index, share)| self::share(index, share)).collect();
    let sharing = match detail.oversubscribe.as_str() {
        _ if detail.exclusive == "NODE" => "RESERVED",
        "NO" => "ONE_ROW",
        _ => "AVAILABLE",
    };
    json!({
        "select_type": detail.select_type,
        "nodes": {
            "count": job.nodes,
            "select_type": [sharing],
            "list": job.nodelist,
            "whole": detail.exclusive == "NODE",
            "allocation": allocation,
        },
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
        "cpus": {"count": share.cpus, "used": share.used_cpus},
        "memory": {"allocated": share.memory_mb, "used": share.used_memory_mb},
        "sockets": (0..share.sockets).map(socket).collect::<Value>(),
    })
}
