//! slurmrestd's descriptions of a job and of a node, read as sbatch's options and scontrol's settings.

use proto::control::Settings;
use serde_json::{Map, Value};

use super::Problem;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Text,
    /// An array, or text with commas.
    List,
    /// Plain, or as `{"set": true, "number": 5}`.
    Number,
    /// A number that may be infinite.
    Minutes,
    /// Seconds since 1970.
    Time,
    Flag,
    /// `gres/NAME:COUNT,...`.
    Gres,
    /// `gres/gpu:COUNT`, of which the option takes what follows `gpu`.
    Gpu,
}

/// A field, its kind, sbatch's option for it and scontrol's key. Where either is empty, the field is refused there.
pub(super) struct Field(pub &'static str, pub Kind, pub &'static str, pub &'static str);

use Kind::{Flag, Gpu, Gres, List, Minutes, Number, Text, Time};

pub(super) const JOB: &[Field] = &[
    Field("account", Text, "account", "Account"),
    Field("admin_comment", Text, "", "AdminComment"),
    Field("array", Text, "array", ""),
    Field("begin_time", Time, "begin", "StartTime"),
    Field("comment", Text, "comment", "Comment"),
    Field("constraints", Text, "constraint", "Features"),
    Field("contiguous", Flag, "contiguous", "Contiguous"),
    Field("cpus_per_task", Number, "cpus-per-task", "CPUsPerTask"),
    Field("cpus_per_tres", Gpu, "cpus-per-gpu", ""),
    Field("current_working_directory", Text, "chdir", "WorkDir"),
    Field("deadline", Time, "deadline", "Deadline"),
    Field("dependency", Text, "dependency", "Dependency"),
    Field("distribution", Text, "distribution", ""),
    Field("end_time", Time, "", "EndTime"),
    Field("excluded_nodes", List, "exclude", "ExcNodeList"),
    Field("extra", Text, "extra", "Extra"),
    Field("gpu_constraint", Text, "gpu-constraint", ""),
    Field("gpu_frequency", Text, "gpu-freq", ""),
    Field("gpu_memory", Number, "gpu-mem", ""),
    Field("hold", Flag, "hold", ""),
    Field("licenses", Text, "licenses", "Licenses"),
    Field("mail_type", List, "mail-type", "MailType"),
    Field("mail_user", Text, "mail-user", "MailUser"),
    Field("mcs_label", Text, "mcs-label", "MCSLabel"),
    Field("memory_per_cpu", Number, "mem-per-cpu", "MinMemoryCPU"),
    Field("memory_per_node", Number, "mem", "MinMemoryNode"),
    Field("memory_per_tres", Gpu, "mem-per-gpu", ""),
    Field("minimum_cpus", Number, "", "NumCPUs"),
    Field("minimum_cpus_per_node", Number, "mincpus", "MinCPUsNode"),
    Field("name", Text, "job-name", "JobName"),
    Field("nice", Number, "nice", "Nice"),
    Field("nodes", Text, "nodes", "NumNodes"),
    Field("ntasks_per_tres", Number, "ntasks-per-gpu", ""),
    Field("open_mode", List, "open-mode", ""),
    Field("overcommit", Flag, "overcommit", ""),
    Field("partition", Text, "partition", "Partition"),
    Field("prefer", Text, "prefer", "Prefer"),
    Field("priority", Number, "priority", "Priority"),
    Field("qos", Text, "qos", "QOS"),
    Field("requeue", Flag, "requeue", "Requeue"),
    Field("required_nodes", List, "nodelist", "ReqNodeList"),
    Field("required_switches", Number, "switches", "Switches"),
    Field("reservation", Text, "reservation", "Reservation"),
    Field("segment_size", Number, "segment", ""),
    Field("sockets_per_node", Number, "sockets-per-node", ""),
    Field("standard_error", Text, "error", "StdErr"),
    Field("standard_input", Text, "input", "StdIn"),
    Field("standard_output", Text, "output", "StdOut"),
    Field("tasks", Number, "ntasks", "NumTasks"),
    Field("tasks_per_core", Number, "ntasks-per-core", ""),
    Field("tasks_per_node", Number, "ntasks-per-node", "TasksPerNode"),
    Field("tasks_per_socket", Number, "ntasks-per-socket", ""),
    Field("temporary_disk_per_node", Number, "tmp", "MinTmpDiskNode"),
    Field("threads_per_core", Number, "threads-per-core", ""),
    Field("time_limit", Minutes, "time", "TimeLimit"),
    Field("time_minimum", Minutes, "time-min", "TimeMin"),
    Field("tres_bind", Text, "tres-bind", ""),
    Field("tres_per_job", Gpu, "gpus", ""),
    Field("tres_per_node", Gres, "gres", "Gres"),
    Field("tres_per_socket", Gpu, "gpus-per-socket", ""),
    Field("tres_per_task", Text, "tres-per-task", ""),
    Field("wckey", Text, "wckey", "WCKey"),
];

/// The options of sbatch that fields become.
pub fn sbatch_options() -> impl Iterator<Item = &'static str> {
    JOB.iter().map(|field| field.2).filter(|option| !option.is_empty())
}

/// Fields of a submission that do not become an option by themselves.
pub(super) const COMBINED: &[(&str, Kind)] = &[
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
];

pub(super) const NODE: &[Field] = &[
    Field("state", List, "", "State"),
    Field("reason", Text, "", "Reason"),
    Field("resume_after", Number, "", "ResumeAfter"),
    Field("comment", Text, "", "Comment"),
    Field("extra", Text, "", "Extra"),
    Field("features", List, "", "AvailableFeatures"),
    Field("features_act", List, "", "ActiveFeatures"),
    Field("weight", Number, "", "Weight"),
];

/// The value as one would type it, or nothing if it is not set.
fn read(name: &str, kind: Kind, value: &Value) -> Result<Option<String>, Problem> {
    let wrong = |expected: &str| Problem::bad(format!("{name} must be {expected}"));
    let text = match (kind, value) {
        (_, Value::Null) => return Ok(None),
        (Minutes, Value::Object(parts)) if parts.get("infinite") == Some(&Value::Bool(true)) => "UNLIMITED".to_owned(),
        (_, Value::Object(parts)) if parts.get("infinite") == Some(&Value::Bool(true)) => return Err(wrong("finite")),
        (Number | Minutes | Time, Value::Object(parts)) => match parts.get("number") {
            _ if parts.get("set") == Some(&Value::Bool(false)) => return Ok(None),
            Some(number @ Value::Number(_)) => return read(name, kind, number),
            _ => return Err(wrong("a number")),
        },
        (Time, Value::Number(seconds)) if seconds.as_u64() == Some(0) => return Ok(None),
        (Time, Value::Number(seconds)) => format!("@{seconds}"),
        (Flag, Value::Bool(flag)) => (if *flag { "1" } else { "0" }).to_owned(),
        (Flag, _) => return Err(wrong("true or false")),
        (Text | Number | Minutes, Value::Number(number)) => number.to_string(),
        (List, Value::Array(_)) => texts(name, Some(value.clone()))?.join(","),
        (Gres, Value::String(list)) => gres_items(list).collect::<Vec<_>>().join(","),
        (Gpu, Value::String(list)) => {
            let counts: Option<Vec<_>> =
                gres_items(list).map(|item| Some(item.strip_prefix("gpu:")?.to_owned())).collect();
            counts.ok_or_else(|| wrong("like gres/gpu:2"))?.join(",")
        }
        (_, Value::String(text)) => text.clone(),
        (Number | Minutes | Time, _) => return Err(wrong("a number")),
        _ => return Err(wrong("text")),
    };
    if text.contains('\0') { Err(wrong("free of NUL characters")) } else { Ok(Some(text)) }
}

fn gres_items(list: &str) -> impl Iterator<Item = String> {
    let items = list.split(',').filter(|item| !item.is_empty());
    items.map(|item| item.trim_start_matches("gres/").trim_start_matches("gres:").replace('=', ":"))
}

fn take(job: &mut Map<String, Value>, name: &str, kind: Kind) -> Result<Option<String>, Problem> {
    Ok(read(name, kind, &job.remove(name).unwrap_or_default())?.filter(|text| !text.is_empty()))
}

pub(super) fn flag(name: &str, value: Option<Value>) -> Result<Option<bool>, Problem> {
    Ok(read(name, Flag, &value.unwrap_or_default())?.map(|text| text == "1"))
}

pub(super) fn texts(name: &str, value: Option<Value>) -> Result<Vec<String>, Problem> {
    let texts = serde_json::from_value::<Option<Vec<String>>>(value.unwrap_or_default()).map(Option::unwrap_or_default);
    let texts = texts.ok().filter(|texts| texts.iter().all(|text| !text.contains('\0')));
    texts.ok_or_else(|| Problem::bad(format!("{name} must be an array of text, without NUL characters")))
}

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

pub(super) fn join_node_counts(job: &mut Map<String, Value>) -> Result<(), Problem> {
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
    fields: &'static [Field],
    object: &Map<String, Value>,
    pick: fn(&Field) -> &'static str,
) -> Result<Vec<(&'static str, Kind, String)>, Problem> {
    let mut found = Vec::new();
    for (name, value) in object {
        match fields.iter().find(|field| field.0 == name && !pick(field).is_empty()) {
            Some(field) => found.extend(read(name, field.1, value)?.map(|text| (pick(field), field.1, text))),
            None if value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty) => {}
            None => {
                let near = conf::nearest(name, fields.iter().map(|field| field.0), (name.len() / 3).clamp(1, 3))
                    .filter(|near| near != name);
                let advice =
                    near.map_or("/openapi/v3 lists those that are".to_owned(), |near| format!("did you mean {near}?"));
                return Err(Problem::bad(format!("the field {name} is not supported here; {advice}")));
            }
        }
    }
    Ok(found)
}

pub(super) fn settings(fields: &'static [Field], object: &Map<String, Value>) -> Result<Settings, Problem> {
    Ok(translate(fields, object, |field| field.3)?.into_iter().map(|(key, _, text)| (key.to_owned(), text)).collect())
}

/// The words of an sbatch that would submit this job.
pub(super) fn options(mut job: Map<String, Value>) -> Result<Vec<String>, Problem> {
    join_node_counts(&mut job)?;
    let mut words = Vec::new();
    if let Some(cpus) = take(&mut job, "minimum_cpus", Number)? {
        let count = |name: &str| job.get(name).and_then(Value::as_u64);
        let cpus: u64 = cpus.parse().map_err(|_| Problem::bad("minimum_cpus must be a whole number"))?;
        let each = count("cpus_per_task").unwrap_or(1).max(1);
        match count("tasks").filter(|tasks| *tasks > 0) {
            None => drop(job.insert("tasks".into(), cpus.div_ceil(each).max(1).into())),
            Some(tasks) => drop(job.insert("cpus_per_task".into(), cpus.div_ceil(tasks).max(each).into())),
        }
    }
    words.extend(match take(&mut job, "shared", List)?.map(|text| text.to_lowercase()).as_deref() {
        None => None,
        Some("none") => Some("--exclusive".to_owned()),
        Some("oversubscribe") => Some("--oversubscribe".to_owned()),
        Some(who) => Some(format!("--exclusive={who}")),
    });
    let delay = take(&mut job, "kill_warning_delay", Number)?.map(|seconds| format!("@{seconds}")).unwrap_or_default();
    let target = match take(&mut job, "kill_warning_flags", List)?.as_deref() {
        None => "",
        Some("BATCH_JOB") => "B:",
        Some(_) => return Err(Problem::bad("the only one of kill_warning_flags is BATCH_JOB")),
    };
    words
        .extend(take(&mut job, "kill_warning_signal", Text)?.map(|signal| format!("--signal={target}{signal}{delay}")));
    for (option, kind, text) in translate(JOB, &job, |field| field.2)? {
        words.extend(match (kind, text.as_str()) {
            (Flag, "1") => Some(format!("--{option}")),
            (Flag, _) => (option == "requeue").then(|| "--no-requeue".to_owned()),
            (_, "") => None,
            _ => Some(format!("--{option}={text}")),
        });
    }
    Ok(words)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn line(job: Value) -> Result<String, String> {
        let mut words = options(serde_json::from_value(job).unwrap()).map_err(|problem| problem.description)?;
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
        assert!(line(json!({"user_id": "0"})).unwrap_err().contains("user_id is not supported"));
        assert!(line(json!({"time_limt": 5})).unwrap_err().contains("did you mean time_limit?"));
        assert!(line(json!({"tres_per_job": "gres/fpga:1"})).unwrap_err().contains("gres/gpu:2"));
        assert!(line(json!({"name": ["a"]})).unwrap_err().contains("must be text"));
        assert!(line(json!({"name": "a\0"})).is_err());
        assert!(environment(Some(json!(["PATH"]))).is_err());
        assert_eq!(environment(Some(json!({"A": 1, "B": "x=y"}))), Ok(vec!["A=1".into(), "B=x=y".into()]));
    }
}
