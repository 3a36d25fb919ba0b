//! slurmrestd's descriptions of a job and of a node, read as sbatch's options and scontrol's settings.

use std::sync::LazyLock;

use job::JobOption;
use job::RestForm::{self, Flag, Gpu, Gres, List, Minutes, Number, Text, Time};
use proto::control::Settings;
use serde_json::{Map, Value};

use super::Problem;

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
    fields.sort_by_key(|field| field.name);
    fields
});

const fn of_a_node(name: &'static str, form: RestForm, key: &'static str) -> Field {
    Field { name, form, flag: None, key: Some(key) }
}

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
];

pub(super) const NODE: &[Field] = &[
    of_a_node("state", List, "State"),
    of_a_node("reason", Text, "Reason"),
    of_a_node("resume_after", Number, "ResumeAfter"),
    of_a_node("comment", Text, "Comment"),
    of_a_node("extra", Text, "Extra"),
    of_a_node("features", List, "AvailableFeatures"),
    of_a_node("features_act", List, "ActiveFeatures"),
    of_a_node("weight", Number, "Weight"),
];

/// The value as one would type it, or nothing if it is not set.
fn read(name: &str, form: RestForm, value: &Value) -> Result<Option<String>, Problem> {
    let wrong = |expected: &str| Problem::bad(format!("{name} must be {expected}"));
    let text = match (form, value) {
        (_, Value::Null) => return Ok(None),
        (Minutes, Value::Object(parts)) if parts.get("infinite") == Some(&Value::Bool(true)) => "UNLIMITED".to_owned(),
        (_, Value::Object(parts)) if parts.get("infinite") == Some(&Value::Bool(true)) => return Err(wrong("finite")),
        (Number | Minutes | Time, Value::Object(parts)) => match parts.get("number") {
            _ if parts.get("set") == Some(&Value::Bool(false)) => return Ok(None),
            Some(number @ Value::Number(_)) => return read(name, form, number),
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

fn take(job: &mut Map<String, Value>, name: &str, form: RestForm) -> Result<Option<String>, Problem> {
    Ok(read(name, form, &job.remove(name).unwrap_or_default())?.filter(|text| !text.is_empty()))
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
    pick: fn(&Field) -> Option<&'static str>,
) -> Result<Vec<(&'static str, RestForm, String)>, Problem> {
    let mut found = Vec::new();
    for (name, value) in object {
        let field = fields.iter().find(|field| field.name == name);
        match field.zip(field.and_then(pick)) {
            Some((field, spelling)) => {
                if let Some(text) = read(name, field.form, value)? {
                    found.push((spelling, field.form, text));
                }
            }
            None if value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty) => {}
            None => {
                let near = conf::nearest(name, fields.iter().map(|field| field.name), (name.len() / 3).clamp(1, 3))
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
    Ok(translate(fields, object, |field| field.key)?.into_iter().map(|(key, _, text)| (key.to_owned(), text)).collect())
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
            None => job.insert("tasks".into(), cpus.div_ceil(each).max(1).into()),
            Some(tasks) => job.insert("cpus_per_task".into(), cpus.div_ceil(tasks).max(each).into()),
        };
    }
    match take(&mut job, "shared", List)?.map(|text| text.to_lowercase()).as_deref() {
        None => {}
        Some("none") => words.push("--exclusive".to_owned()),
        Some("oversubscribe") => words.push("--oversubscribe".to_owned()),
        Some(who) => words.push(format!("--exclusive={who}")),
    }
    let delay = take(&mut job, "kill_warning_delay", Number)?.map(|seconds| format!("@{seconds}")).unwrap_or_default();
    let target = match take(&mut job, "kill_warning_flags", List)?.as_deref() {
        None => "",
        Some("BATCH_JOB") => "B:",
        Some(_) => return Err(Problem::bad("the only one of kill_warning_flags is BATCH_JOB")),
    };
    if let Some(signal) = take(&mut job, "kill_warning_signal", Text)? {
        words.push(format!("--signal={target}{signal}{delay}"));
    }
    for (flag, form, text) in translate(&JOB, &job, |field| field.flag)? {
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
