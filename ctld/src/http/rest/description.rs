//! slurmrestd's description of a job, read as sbatch's options or as scontrol's settings.

use std::sync::LazyLock;

use job::JobOption;
use job::RestForm::{self, Flag, Gpu, List, Number, Text};
use proto::control::Settings;
use serde_json::Value;

use super::body::{self, Object, Others, Remark, take, texts};
use crate::http::response::Problem;

/// A field of a request's body. Where it has no flag of sbatch or no key of scontrol, it is refused for that purpose.
pub(super) struct Field {
    pub name: &'static str,
    pub form: RestForm,
    pub flag: Option<&'static str>,
    pub key: Option<&'static str>,
}

/// By name.
pub(super) static JOB: LazyLock<Vec<Field>> = LazyLock::new(|| {
    let field = |option: &JobOption| {
        let (name, form) = option.rest?;
        let key = if form == Gpu { None } else { option.update_key() };
        Some(Field { name, form, flag: option.flag_name(), key })
    };
    let mut fields: Vec<Field> = job::OPTIONS.iter().filter_map(field).collect();
    let others = OTHER_SPELLINGS.iter().map(|&(name, form, flag, key)| Field { name, form, flag, key });
    let others: Vec<Field> = others.filter(|other| fields.iter().all(|field| field.name != other.name)).collect();
    fields.extend(others);
    fields.sort_by_key(|field| field.name);
    fields
});

type Spelling = (&'static str, RestForm, Option<&'static str>, Option<&'static str>);

/// Fields whose option has no row of its own, or has another name there.
const OTHER_SPELLINGS: &[Spelling] = &[
    ("account_gather_frequency", Text, Some("acctg-freq"), None),
    ("cores_per_socket", Number, Some("cores-per-socket"), Some("ReqCores")),
    ("site_factor", Number, None, Some("SiteFactor")),
    ("core_specification", Number, Some("core-spec"), None),
    ("thread_specification", Number, Some("thread-spec"), None),
    ("oom_kill_step", Number, Some("oom-kill-step"), None),
    ("wait_for_switch", Number, None, Some("wait-for-switch")),
];

/// The flags of a job that ask for something, with their options.
const FLAGS: [(&str, &str); 9] = [
    ("KILL_INVALID_DEPENDENCY", "--kill-on-invalid-dep=yes"),
    ("NO_KILL_INVALID_DEPENDENCY", "--kill-on-invalid-dep=no"),
    ("GRES_BINDING_ENFORCED", "--gres-flags=enforce-binding"),
    ("GRES_BINDING_DISABLED", "--gres-flags=disable-binding"),
    ("SPREAD_JOB", "--spread-job"),
    ("PREFER_MINIMUM_NODE_COUNT", "--use-min-nodes"),
    ("SPREAD_SEGMENTS", "--spread-segments"),
    ("CONSOLIDATE_SEGMENTS", "--consolidate-segments"),
    ("EXPEDITED_REQUEUE", "--requeue=expedite"),
];

/// These ask for something other than a job that runs its script.
const REFUSED_FLAGS: [&str; 3] = ["TEST_NOW_ONLY", "EXTERNAL_JOB", "CRON_JOB"];

const NO_EFFECT: &[Remark] = &[
    ("allocation_node_list allocation_node_port", "a job counts as submitted on the controller's host"),
    ("batch_features", "the script runs on the job's first node"),
    ("cluster_constraint", "there is no federation"),
    ("cpu_binding cpu_binding_flags memory_binding memory_binding_type", "it is for steps; give it to srun"),
    ("cpu_frequency", "CPU clocks are left as they are"),
    ("delay_boot", "nodes are not rebooted to change their features"),
    ("end_time", "a new job has a time_limit and a deadline"),
    ("hetjob_group job_id step_id", "the controller numbers jobs and their components"),
    ("memory_update_delay memory_update_margin", "a job keeps its memory until it ends"),
    ("minimum_boards_per_node minimum_sockets_per_board tasks_per_board", "boards do not count in placement"),
    ("power_flags", "node power is not capped"),
    ("profile", "no time series are kept"),
    ("reserve_ports", "no ports are reserved"),
    ("site_factor", "only job_submit.lua and a later update set it"),
    ("spank_environment", "there are no SPANK plugins"),
    ("wait_all_nodes", "work starts once every node is ready"),
    ("x11 x11_magic_cookie x11_target_host x11_target_port", "a batch job has no display"),
    ("script environment argv", "a job keeps what it was submitted with"),
];

const OTHERS: Others = Others {
    no_effect: NO_EFFECT,
    refused: &[
        ("burst_buffer", "there are no burst buffers"),
        ("container container_id container_type", "OCI bundles are not run; see container_image"),
        ("crontab", "see scrontab"),
        ("maximum_cpus", "a job gets the CPUs that its other fields come to"),
        ("selinux_context", "SELinux contexts are not set"),
    ],
};

/// Fields of a submission that do not become an option by themselves.
pub(super) const COMBINED: &[(&str, RestForm)] = &[
    ("script", Text),
    ("environment", List),
    ("argv", List),
    ("minimum_nodes", Number),
    ("maximum_nodes", Number),
    ("minimum_cpus", Number),
    ("shared", List),
    ("kill_warning_signal", Text),
    ("kill_warning_delay", Number),
    ("kill_warning_flags", List),
    ("kill_on_node_fail", Flag),
    ("flags", List),
    ("distribution_plane_size", Number),
    ("wait_for_switch", Number),
    ("tres_freq", Text),
    ("immediate", Flag),
    ("admin_comment", Text),
    ("clusters", Text),
    ("user_id", Text),
    ("group_id", Text),
];

/// From `["NAME=value"]` or `{"NAME": "value"}`.
pub(super) fn environment(value: Option<Value>) -> Result<Vec<String>, Problem> {
    let entry =
        |(name, value): (&String, &Value)| format!("{name}={}", value.as_str().map_or(value.to_string(), Into::into));
    let list = value.as_ref().and_then(Value::as_object).map(|variables| variables.iter().map(entry).collect());
    let mut entries = texts("environment", list.or(value))?;
    entries.retain(|entry| !entry.is_empty());
    match entries.iter().find(|entry| entry.find('=').is_none_or(|at| at == 0)) {
        Some(entry) => Err(Problem::bad(format!("{entry:?} in environment is not NAME=value"))),
        None => Ok(entries),
    }
}

fn join_node_counts(job: &mut Object) -> Result<(), Problem> {
    let range = match (take(job, "minimum_nodes", Number)?, take(job, "maximum_nodes", Number)?) {
        (None, None) => return Ok(()),
        (Some(least), None) => least,
        (least, Some(most)) => format!("{}-{most}", least.as_deref().unwrap_or("1")),
    };
    match job.insert("nodes".into(), range.into()) {
        None | Some(Value::Null) => Ok(()),
        Some(_) => Err(Problem::bad("give either nodes, or minimum_nodes and maximum_nodes")),
    }
}

/// Each field that is set, with its name for the purpose that `pick` stands for.
fn translate(
    mut job: Object,
    pick: fn(&Field) -> Option<&'static str>,
    warnings: &mut Vec<String>,
) -> Result<Vec<(&'static str, RestForm, String)>, Problem> {
    join_node_counts(&mut job)?;
    if job.get("mail_type").is_some_and(|types| !types.is_null()) {
        let typed = |word: &String| {
            let known = json::MAIL_TYPES.iter().find(|(_, own)| own == word);
            known.map_or_else(|| word.clone(), |(typed, _)| (*typed).to_owned())
        };
        // Only burst buffers stage out.
        let types = body::take_words(&mut job, "mail_type")?;
        job.insert("mail_type".into(), types.iter().filter(|word| *word != "STAGE_OUT").map(typed).collect());
    }
    let fields: Vec<(&Field, &str)> = JOB.iter().filter_map(|field| Some((field, pick(field)?))).collect();
    let names: Vec<&str> = fields.iter().map(|(field, _)| field.name).collect();
    let mut found = Vec::new();
    for (place, value) in body::given(&job, &names, &OTHERS, &Value::Null, warnings)? {
        let (field, spelling) = fields[place];
        found.extend(body::read(field.name, field.form, value)?.map(|text| (spelling, field.form, text)));
    }
    Ok(found)
}

/// The words of an `scontrol update` that would change a job so.
pub(super) fn settings(job: Object, warnings: &mut Vec<String>) -> Result<Settings, Problem> {
    let found = translate(job, |field| field.key, warnings)?;
    Ok(found.into_iter().map(|(key, _, text)| (key.to_owned(), text)).collect())
}

/// The options that several fields make together, or that a field's value names.
fn combined_options(job: &mut Object, warnings: &mut Vec<String>) -> Result<Vec<String>, Problem> {
    let mut words = Vec::new();
    if let Some(cpus) = take(job, "minimum_cpus", Number)? {
        let count = |name: &str| job.get(name).and_then(Value::as_u64);
        let cpus: u64 = cpus.parse().map_err(|_| Problem::bad("minimum_cpus must be a whole number"))?;
        let each = count("cpus_per_task").unwrap_or(1).max(1);
        match count("tasks").filter(|tasks| *tasks > 0) {
            None => job.insert("tasks".into(), cpus.div_ceil(each).max(1).into()),
            Some(tasks) => job.insert("cpus_per_task".into(), cpus.div_ceil(tasks).max(each).into()),
        };
    }
    match take(job, "shared", List)?.map(|text| text.to_lowercase()).as_deref() {
        None => {}
        Some("none") => words.push("--exclusive".to_owned()),
        Some("oversubscribe") => words.push("--oversubscribe".to_owned()),
        Some(who) => words.push(format!("--exclusive={who}")),
    }
    let delay = take(job, "kill_warning_delay", Number)?.map(|seconds| format!("@{seconds}")).unwrap_or_default();
    let target = match take(job, "kill_warning_flags", List)?.as_deref() {
        None => "",
        Some("BATCH_JOB") => "B:",
        Some(_) => return Err(Problem::bad("the only one of kill_warning_flags is BATCH_JOB")),
    };
    if let Some(signal) = take(job, "kill_warning_signal", Text)? {
        words.push(format!("--signal={target}{signal}{delay}"));
    }
    if body::take_flag(job, "kill_on_node_fail")? == Some(false) {
        words.push("--no-kill".to_owned());
    }
    if let Some(size) = take(job, "distribution_plane_size", Number)? {
        job.insert("distribution".into(), format!("plane={size}").into());
    }
    let wait = take(job, "wait_for_switch", Number)?.map(|seconds| format!("@0:{seconds}")).unwrap_or_default();
    if let Some(count) = take(job, "required_switches", Number)?.filter(|count| count != "0") {
        words.push(format!("--switches={count}{wait}"));
    }
    if let Some(clocks) = take(job, "tres_freq", Text)? {
        words.push(format!("--gpu-freq={}", clocks.trim_start_matches("gres/").trim_start_matches("gpu:")));
    }
    for flag in body::take_words(job, "flags")? {
        match FLAGS.iter().find(|(own, _)| *own == flag) {
            Some((_, option)) => words.push((*option).to_owned()),
            None if REFUSED_FLAGS.contains(&flag.as_str()) => {
                return Err(Problem::bad(format!("the flag {flag} is not supported")));
            }
            None => warnings.push(format!("the flag {flag} has no effect")),
        }
    }
    Ok(words)
}

/// The words of an sbatch that would submit this job.
pub(super) fn options(mut job: Object, warnings: &mut Vec<String>) -> Result<Vec<String>, Problem> {
    // Passed over, pyxis's options would leave the job outside its container.
    if job.get("spank_environment").is_some_and(|entries| entries.to_string().contains("pyxis")) {
        return Err(Problem::bad("pyxis's options are fields of their own, such as container_image"));
    }
    let combined = combined_options(&mut job, warnings)?;
    let mut words = Vec::new();
    for (flag, form, text) in translate(job, |field| field.flag, warnings)? {
        match (form, text.as_str()) {
            (Flag, "1") => words.push(format!("--{flag}")),
            (Flag, _) if flag == "requeue" || flag == "borrow" => words.push(format!("--no-{flag}")),
            (Flag, _) if flag == "container-writable" => words.push("--container-readonly".to_owned()),
            (Flag, _) if ["container-mount-home", "container-remap-root", "container-entrypoint"].contains(&flag) => {
                words.push(format!("--no-{flag}"));
            }
            (Flag, _) | (_, "") => {}
            _ => words.push(format!("--{flag}={text}")),
        }
    }
    Ok([words, combined].concat())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn line(job: Value) -> Result<String, String> {
        let mut words =
            options(serde_json::from_value(job).unwrap(), &mut Vec::new()).map_err(|problem| problem.description)?;
        words.sort();
        Ok(words.join(" "))
    }

    #[test]
    fn fields_become_options() {
        let job = json!({
            "time_limit": {"set": true, "number": 5}, "time_minimum": {"infinite": true}, "priority": {"set": false, "number": 0},
            "tres_per_job": "gres/gpu:a100=2", "tres_per_node": "gres/fpga:1,gres/nic=2", "requeue": false, "hold": true,
            "minimum_nodes": 1, "maximum_nodes": 3, "shared": ["none"], "begin_time": 99, "network": null, "qos": "",
        });
        let expected = "--begin=@99 --exclusive --gpus=a100:2 --gres=fpga:1,nic:2 --hold --no-requeue --nodes=1-3 \
                        --time-min=UNLIMITED --time=5";
        assert_eq!(line(job).as_deref(), Ok(expected));
    }

    #[test]
    fn what_cannot_be_honoured_is_refused() {
        assert!(line(json!({"selinux_context": "x"})).unwrap_err().contains("selinux_context is not supported"));
        assert!(line(json!({"time_limt": 5})).unwrap_err().contains("did you mean time_limit?"));
        assert!(line(json!({"tres_per_job": "gres/fpga:1"})).unwrap_err().contains("gres/gpu:2"));
        assert!(line(json!({"name": ["a"]})).unwrap_err().contains("must be text"));
        assert!(line(json!({"name": "a\0"})).is_err());
        assert!(environment(Some(json!(["PATH"]))).is_err());
        assert_eq!(environment(Some(json!({"A": 1, "B": "x=y"}))), Ok(vec!["A=1".into(), "B=x=y".into()]));
    }
}
