//! The versions of Slurm's data parser, and how their documents differ.
//!
//! A body is built once, with the keys of the newest version, and [`Parser::adapt`] makes of it what another has.

use serde_json::{Value, json};

use self::Version::{V42, V43, V44, V45};
use crate::{merged, number};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Version {
    V42 = 42,
    V43,
    V44,
    #[default]
    V45,
}

impl Version {
    pub const ALL: [Self; 4] = [V42, V43, V44, V45];

    pub fn name(self) -> String {
        format!("v0.0.{}", self as u8)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Parser {
    pub version: Version,
    /// `+complex`: a number that may be unset is plain, null or `"Infinity"`.
    pub is_complex: bool,
}

/// Paths of keys, by the version that brought them.
type Additions = &'static [(Version, &'static str)];

const QUEUED_JOB: Additions = &[
    (V43, "licenses_allocated segment_size stdin_expanded stdout_expanded stderr_expanded"),
    (V44, "step_id submit_line"),
    (V45, "container_type memory_update_delay memory_update_margin"),
];
const RUNNING_STEP: Additions =
    &[(V43, "stdin stdout stderr stdin_expanded stdout_expanded stderr_expanded"), (V45, "container_type sluid")];
const PAST_JOB: Additions =
    &[(V43, "reservation.requested segment_size"), (V45, "exclusive oversubscribe sluid original_sluid")];
const PAST_STEP: Additions = &[(
    V43,
    "time.limit step.stdin step.stdout step.stderr step.stdin_expanded step.stdout_expanded step.stderr_expanded",
)];
const NODE: Additions = &[(V43, "cert_flags tls_cert_last_renewal topology"), (V45, "suspend_time")];
const PARTITION: Additions = &[(V43, "topology"), (V45, "preempt_mode partition.exclusive partition.oversubscribe")];

/// Words that a client made for an earlier version would refuse to read.
const JOB_FLAGS: Additions = &[(V44, "SPREAD_SEGMENTS CONSOLIDATE_SEGMENTS EXPEDITED_REQUEUE")];
const RESERVATION_FLAGS: Additions = &[(V44, "REPLACE_DOWN FORCE_START TRES_PER_NODE")];
const QOS_FLAGS: Additions = &[(V43, "PARTITION_QOS")];

/// The words of `select_type` before v0.0.45, which lack the prefix and the pairs with memory.
const EARLIER_SELECT_TYPES: [&str; 7] =
    ["CPU", "SOCKET", "CORE", "ONE_TASK_PER_CORE", "PACK_NODES", "CORE_DEFAULT_DIST_BLOCK", "LLN"];

/// Slurm's bits for what tasks are bound to, which were given as a number before v0.0.45.
const CPU_BINDINGS: [(&str, u32); 5] = [
    ("CPU_BIND_TO_THREADS", 0x2),
    ("CPU_BIND_TO_CORES", 0x4),
    ("CPU_BIND_TO_SOCKETS", 0x8),
    ("CPU_BIND_TO_LDOMS", 0x10),
    ("CPU_BIND_NONE", 0x20),
];

/// The bit for a value of `CpuBind`, such as `cores`.
pub(crate) fn cpu_binding(word: &str) -> u32 {
    let is_named = |name: &str| name.rsplit('_').next().is_some_and(|own| own.eq_ignore_ascii_case(word));
    CPU_BINDINGS.into_iter().find(|(name, _)| is_named(name)).map_or(0, |(_, bit)| bit)
}

impl From<Version> for Parser {
    fn from(version: Version) -> Self {
        Self { version, is_complex: false }
    }
}

impl Parser {
    /// Reads `v0.0.44`, `data_parser/v0.0.44`, `latest` or nothing, with any `+FLAG` after it.
    pub fn parse(text: &str) -> Option<Self> {
        let mut words = text.strip_prefix("data_parser/").unwrap_or(text).split('+');
        let version = match words.next()? {
            "" | "latest" => Version::default(),
            name => Version::ALL.into_iter().find(|version| version.name() == name)?,
        };
        let mut parser = Self::from(version);
        for flag in words {
            match flag.to_lowercase().as_str() {
                "complex" => parser.is_complex = true,
                // These change no document: they skip checks, or lay out the OpenAPI specification.
                "fast" | "prefer_refs" | "minimize_refs" | "inline_enums" => {}
                _ => return None,
            }
        }
        Some(parser)
    }

    pub fn adapt(self, body: &mut Value) {
        if self.version < V45 {
            self.version.adapt(body);
        }
        if self.is_complex {
            unwrap_numbers(body);
        }
    }
}

impl Version {
    fn adapt(self, body: &mut Value) {
        for (key, list) in body.as_object_mut().into_iter().flatten() {
            for item in items(Some(list)) {
                match key.as_str() {
                    "jobs" if item.get("job_state").is_some() => self.queued_job(item),
                    "jobs" => self.past_job(item),
                    "steps" => self.drop_keys(item, RUNNING_STEP),
                    "nodes" => self.node(item),
                    "partitions" => self.partition(item),
                    "sinfo" => {
                        self.partition(&mut item["partition"]);
                        self.drop_keys(item, &[(V45, "reason_set_by_user")]);
                    }
                    "reservations" => {
                        self.drop_flags(item, RESERVATION_FLAGS);
                        item["watts"] = number(None::<u32>);
                    }
                    "licenses" => self.drop_keys(item, &[(V44, "Nodes")]),
                    "pings" => self.drop_keys(item, &[(V45, "status")]),
                    "users" => self.drop_keys(item, &[(V44, "default.qos")]),
                    "qos" => self.drop_flags(item, QOS_FLAGS),
                    "clusters" => item["select_plugin"] = "".into(),
                    _ => {}
                }
            }
        }
        if let Some(statistics) = body.get_mut("statistics") {
            statistics["parts_packed"] = 1.into();
        }
    }

    fn queued_job(self, job: &mut Value) {
        self.drop_keys(job, QUEUED_JOB);
        self.drop_flags(job, JOB_FLAGS);
        earlier_select_type(job.pointer_mut("/job_resources/select_type"));
        job["power"] = json!({"flags": []});
    }

    fn past_job(self, job: &mut Value) {
        self.drop_keys(job, PAST_JOB);
        for step in items(job.get_mut("steps")) {
            self.drop_keys(step, PAST_STEP);
        }
    }

    fn node(self, node: &mut Value) {
        self.drop_keys(node, NODE);
        // Slurm no longer fills these.
        *node = merged(node.take(), json!({"external_sensors": {}, "power": {}, "tres_weighted": 0.0}));
    }

    fn partition(self, partition: &mut Value) {
        self.drop_keys(partition, PARTITION);
        earlier_select_type(partition.get_mut("select_type"));
        let binding = &mut partition["cpus"]["task_binding"];
        let bit = CPU_BINDINGS.into_iter().find(|(name, _)| binding[0] == *name).map_or(0, |(_, bit)| bit);
        *binding = bit.into();
    }

    fn later(self, additions: Additions) -> impl Iterator<Item = &'static str> {
        additions.iter().filter(move |(since, _)| *since > self).flat_map(|(_, names)| names.split(' '))
    }

    fn drop_keys(self, item: &mut Value, additions: Additions) {
        for path in self.later(additions) {
            let (holder, key) = match path.split_once('.') {
                Some((outer, key)) => (item.get_mut(outer), key),
                None => (Some(&mut *item), path),
            };
            if let Some(Value::Object(holder)) = holder {
                holder.shift_remove(key);
            }
        }
    }

    fn drop_flags(self, item: &mut Value, additions: Additions) {
        if let Some(Value::Array(flags)) = item.get_mut("flags") {
            flags.retain(|flag| self.later(additions).all(|word| flag != word));
        }
    }
}

fn items(list: Option<&mut Value>) -> impl Iterator<Item = &mut Value> {
    list.and_then(Value::as_array_mut).into_iter().flatten().filter(|item| item.is_object())
}

fn earlier_select_type(list: Option<&mut Value>) {
    let Some(list) = list else { return };
    let words = list.as_array().into_iter().flatten().filter_map(Value::as_str);
    let words = words.map(|word| word.trim_start_matches("CR_").trim_end_matches("_MEMORY"));
    let earlier: Value = words.filter(|word| EARLIER_SELECT_TYPES.contains(word)).collect();
    *list = earlier;
}

fn unwrap_numbers(value: &mut Value) {
    if value.get("set").is_some() && value.get("infinite").is_some() {
        *value = match (value["set"] == true, value["infinite"] == true) {
            (_, true) => "Infinity".into(),
            (true, false) => value["number"].take(),
            (false, false) => Value::Null,
        };
        return;
    }
    match value {
        Value::Object(parts) => parts.values_mut().for_each(unwrap_numbers),
        Value::Array(items) => items.iter_mut().for_each(unwrap_numbers),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_known_versions_and_flags_are_read() {
        assert_eq!(Parser::parse("data_parser/v0.0.42+fast"), Some(V42.into()));
        assert_eq!(Parser::parse("+complex"), Some(Parser { version: V45, is_complex: true }));
        assert_eq!([Parser::parse("v0.0.41"), Parser::parse("v0.0.44+quick")], [None; 2]);
    }

    #[test]
    fn an_earlier_version_has_its_own_keys_and_words() {
        let resources = json!({"select_type": ["CR_CORE_MEMORY", "CR_LLN", "LL_SHARED_GRES"]});
        let flags = ["SPREAD_JOB", "SPREAD_SEGMENTS"];
        let job =
            json!({"job_state": [], "step_id": {}, "segment_size": 2, "flags": flags, "job_resources": resources});
        let mut body = json!({"jobs": [job]});
        Parser::from(V43).adapt(&mut body);
        let expected = json!({
            "job_state": [], "segment_size": 2, "flags": ["SPREAD_JOB"], "job_resources": {"select_type": ["CORE", "LLN"]},
            "power": {"flags": []},
        });
        assert_eq!(body["jobs"][0], expected);
    }
}
