//! Devices offered by another program. docs/plugins.md gives the protocol.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Fault, Found, Process, Stats, one_line, program, sysfs};

const VERSION: u64 = 1;
const MAX_DEVICES: usize = 256;
const MAX_ATTRIBUTES: usize = 64;

#[derive(Clone, Debug)]
pub struct Plugin {
    /// The GRES name of its devices.
    pub name: String,
    pub node: String,
    pub program: PathBuf,
    pub arguments: Vec<String>,
    pub limit: Duration,
}

#[derive(Debug, Default, PartialEq)]
pub struct Fingerprint {
    pub devices: Vec<(Found, Option<Fault>)>,
    /// Files of no single device, which only a step that is given them may open.
    pub files: Vec<PathBuf>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Reservation {
    pub environment: Vec<(String, String)>,
    pub files: Vec<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
#[error("the {call} call of plugin {plugin} {cause}")]
pub struct Error {
    call: &'static str,
    plugin: String,
    cause: Cause,
}

#[derive(Debug, thiserror::Error)]
enum Cause {
    #[error(transparent)]
    Program(#[from] program::Error),
    #[error("printed bad JSON: {}", one_line(&.0.to_string()))]
    Json(#[from] serde_json::Error),
    #[error("failed: {}", one_line(.0))]
    Failed(String),
    #[error("answered with version {0}, not {VERSION}")]
    Version(u64),
    #[error("gave the {what} \"{}\"; use letters, digits and {punctuation}", one_line(.text))]
    Word { what: &'static str, text: String, punctuation: &'static str },
    #[error("gave {0:?}, which is not an absolute path")]
    Path(PathBuf),
    #[error("gave no list of devices")]
    NoDevices,
    #[error("gave more than {0} {1}")]
    TooMany(usize, &'static str),
    #[error("gave the id {0} twice")]
    RepeatedId(String),
    #[error("gave the health \"{}\"; use healthy, warning or failed", one_line(.0))]
    Health(String),
    #[error("gave cpus that are not a list such as 0-7,16")]
    Cpus,
    #[error("gave {0} a value with a zero byte")]
    ZeroByte(String),
}

/// The replies to all three calls have this shape. Fields that are not known are ignored.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Reply {
    version: u64,
    error: Option<String>,
    devices: Option<Vec<Entry>>,
    files: Vec<PathBuf>,
    environment: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    id: String,
    r#type: Option<String>,
    files: Vec<PathBuf>,
    cpus: String,
    attributes: BTreeMap<String, Value>,
    health: Option<String>,
    reason: String,
    utilization: Option<f64>,
    memory_used_mb: Option<f64>,
    power_watts: Option<f64>,
    energy_joules: Option<f64>,
    celsius: Option<f64>,
    errors: Option<u64>,
    pids: Vec<u32>,
}

impl Plugin {
    fn call<T>(&self, call: &'static str, mut request: Value, read: fn(Reply) -> Result<T, Cause>) -> Result<T, Error> {
        request["version"] = VERSION.into();
        request["node"] = self.node.as_str().into();
        self.run(call, &request).and_then(read).map_err(|cause| Error { call, plugin: self.name.clone(), cause })
    }

    fn run(&self, call: &str, request: &Value) -> Result<Reply, Cause> {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).arg(call);
        read_reply(&program::run(&mut command, format!("{request}\n").as_bytes(), self.limit)?.success()?)
    }

    pub fn fingerprint(&self) -> Result<Fingerprint, Error> {
        self.call("fingerprint", json!({}), read_fingerprint)
    }

    pub fn reserve(&self, devices: &[String], job: u32, uid: u32) -> Result<Reservation, Error> {
        self.call("reserve", json!({"devices": devices, "job": job, "uid": uid}), read_reservation)
    }

    pub fn stats(&self) -> Result<Vec<(String, Stats)>, Error> {
        let entries = self.call("stats", json!({}), |reply| Ok(reply.devices.unwrap_or_default()))?;
        Ok(entries.into_iter().take(MAX_DEVICES).map(read_stats).collect())
    }
}

fn read_reply(bytes: &[u8]) -> Result<Reply, Cause> {
    let reply: Reply = serde_json::from_slice(bytes)?;
    match (&reply.error, reply.version) {
        (Some(error), _) => Err(Cause::Failed(error.clone())),
        (None, VERSION) => Ok(reply),
        (None, other) => Err(Cause::Version(other)),
    }
}

fn word(what: &'static str, text: &str, punctuation: &'static str) -> Result<(), Cause> {
    let fits =
        (1..=128).contains(&text.len()) && text.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c));
    if fits { Ok(()) } else { Err(Cause::Word { what, text: text.to_owned(), punctuation }) }
}

fn absolute(files: Vec<PathBuf>) -> Result<Vec<PathBuf>, Cause> {
    match files.iter().find(|file| !file.is_absolute() || file.to_string_lossy().contains(char::is_control)) {
        Some(file) => Err(Cause::Path(file.clone())),
        None => Ok(files),
    }
}

fn read_fingerprint(reply: Reply) -> Result<Fingerprint, Cause> {
    let entries = reply.devices.ok_or(Cause::NoDevices)?;
    if entries.len() > MAX_DEVICES {
        return Err(Cause::TooMany(MAX_DEVICES, "devices"));
    }
    let mut devices = Vec::new();
    let mut ids = BTreeSet::new();
    for (ordinal, entry) in (0..).zip(entries) {
        word("id", &entry.id, "_-.:/")?;
        if !ids.insert(entry.id.clone()) {
            return Err(Cause::RepeatedId(entry.id));
        }
        if let Some(name) = &entry.r#type {
            word("type", name, "_-.")?;
        }
        if entry.attributes.len() > MAX_ATTRIBUTES {
            return Err(Cause::TooMany(MAX_ATTRIBUTES, "attributes"));
        }
        let reason =
            Some(one_line(&entry.reason)).filter(|r| !r.is_empty()).unwrap_or_else(|| "its plugin says so".into());
        let fault = match entry.health.as_deref() {
            None | Some("healthy") => None,
            Some("warning") => Some(Fault::warning(reason)),
            Some("failed") => Some(Fault::failure(reason)),
            Some(other) => return Err(Cause::Health(other.to_owned())),
        };
        let cpus = sysfs::parse_list(&entry.cpus).ok_or(Cause::Cpus)?;
        let files = absolute(entry.files)?;
        let mut found = Found { id: entry.id, type_name: entry.r#type, ordinal, files, cpus, ..Found::default() };
        for (key, value) in entry.attributes {
            word("attribute", &key, "_-.")?;
            let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            found.describe(&key.to_ascii_lowercase(), one_line(&text));
        }
        devices.push((found, fault));
    }
    Ok(Fingerprint { devices, files: absolute(reply.files)? })
}

fn read_reservation(reply: Reply) -> Result<Reservation, Cause> {
    for (name, value) in &reply.environment {
        word("variable", name, "_")?;
        if value.contains('\0') {
            return Err(Cause::ZeroByte(name.clone()));
        }
    }
    Ok(Reservation { environment: reply.environment.into_iter().collect(), files: absolute(reply.files)? })
}

fn read_stats(entry: Entry) -> (String, Stats) {
    let stats = Stats {
        utilization: entry.utilization.map(|percent| (percent.round() as u32).min(100)),
        memory_used_mb: entry.memory_used_mb.map(|mb| mb as u64),
        milliwatts: entry.power_watts.map(|watts| (watts * 1000.0) as u64),
        millijoules: entry.energy_joules.map(|joules| (joules * 1000.0) as u64),
        celsius: entry.celsius.map(|degrees| degrees as u32),
        errors: entry.errors,
        processes: entry.pids.into_iter().take(1024).map(|pid| Process { pid, ..Process::default() }).collect(),
        ..Stats::default()
    };
    (entry.id, stats)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fingerprint(devices: &str) -> Result<Fingerprint, Cause> {
        read_reply(format!(r#"{{"version":1,"devices":[{devices}]}}"#).as_bytes()).and_then(read_fingerprint)
    }

    #[test]
    fn a_fingerprint_gives_attributes_and_health() {
        let entry =
            r#"{"id":"f0","cpus":"2-3","attributes":{"Luts":9},"health":"warning","reason":"hot\u001b\nnow","new":1}"#;
        let (found, fault) = fingerprint(entry).unwrap().devices.remove(0);
        assert_eq!((found.cpus, found.attributes), (vec![2, 3], vec![("luts".to_owned(), "9".to_owned())]));
        assert_eq!(fault, Some(Fault::warning("hot now")));
    }

    #[test]
    fn rubbish_is_refused_with_its_cause() {
        for (devices, cause) in [
            ("nonsense", "bad JSON"),
            (r#"{"id":"a"},{"id":"a"}"#, "twice"),
            (r#"{"id":"a,b"}"#, "the id"),
            (r#"{"id":"a","files":["dev/x"]}"#, "absolute"),
            (r#"{"id":"a","health":"fine"}"#, "the health"),
            (r#"{"id":"a","cpus":"0-4000000000"}"#, "cpus"),
        ] {
            assert!(fingerprint(devices).unwrap_err().to_string().contains(cause), "{devices}");
        }
        assert!(read_reply(br#"{"version":2}"#).err().unwrap().to_string().contains("version 2"));
        assert!(read_reply(br#"{"version":1,"environment":{"A=B":""}}"#).and_then(read_reservation).is_err());
    }
}
