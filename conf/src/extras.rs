//! trestle.toml: the settings that only Trestle has. The file and all of its keys are optional.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use serde::Deserialize;

pub use crate::clusters::OtherCluster;
use crate::error::invalid;
use crate::lexer::Reader;
use crate::repair::Repair;
use crate::{Error, Invalid, Place, hostlist};

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Extras {
    pub gpu: Gpu,
    pub health: Health,
    pub healing: Healing,
    pub idle_gpus: IdleGpus,
    pub repair: Repair,
    pub history: History,
    pub state: State,
    pub http: Http,
    pub users: Users,
    #[serde(rename = "device_plugin")]
    pub device_plugins: Vec<DevicePlugin>,
    #[serde(rename = "device_attributes")]
    pub attributes: Vec<DeviceAttributes>,
    #[serde(rename = "cluster")]
    pub clusters: Vec<OtherCluster>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Gpu {
    /// Jobs may use `--gpu-power`.
    pub allow_power_cap: bool,
    /// Pass over a GPU that a process outside any job is using.
    pub avoid_foreign_processes: bool,
    /// Names of further processes that are never foreign.
    pub system_processes: Vec<String>,
    /// Close NVML while the epilog of a job with devices runs, so that it can reset a card.
    pub release_for_epilog: bool,
    /// How often live use is read.
    pub sample_seconds: u32,
    /// How long a call into a driver may take.
    pub driver_timeout_seconds: u32,
    /// Where NVML is, if the loader would not find it.
    pub nvml_library: Option<PathBuf>,
    /// Where the /dev, /sys and /proc that describe GPUs are looked for. Here and above, `%n` is the node's name.
    pub root: PathBuf,
}

impl Default for Gpu {
    fn default() -> Self {
        Self {
            allow_power_cap: false,
            avoid_foreign_processes: true,
            system_processes: Vec::new(),
            release_for_epilog: true,
            sample_seconds: 10,
            driver_timeout_seconds: 10,
            nvml_library: None,
            root: "/".into(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Health {
    pub interval_seconds: u32,
    /// One bad GPU drains its whole node.
    pub drain_node: bool,
    /// A GPU this hot takes no new job. By default it is the card's own slow-down point.
    pub max_temperature: Option<u32>,
    /// Xids that never close a GPU.
    pub ignore_xids: Vec<u32>,
    /// How long an Xid that names no remedy keeps its GPU closed.
    pub xid_hold_seconds: u32,
    /// Ask `dcgmi`, where it is installed.
    pub dcgm: bool,
    /// The level of `dcgmi diag` after each job, from 1 to 4. Zero runs none.
    pub dcgm_diag_level: u8,
}

impl Default for Health {
    fn default() -> Self {
        Self {
            interval_seconds: 30,
            xid_hold_seconds: 3600,
            drain_node: false,
            max_temperature: None,
            ignore_xids: Vec::new(),
            dcgm: true,
            dcgm_diag_level: 0,
        }
    }
}

/// For jobs with `--auto-resume`, `--requeue=expedite` or `--spares`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Healing {
    /// Their nodes are given up after this much silence, if that is less than SlurmdTimeout.
    pub silence_seconds: u32,
    /// How long one waits for a replacement before it is requeued.
    pub wait_seconds: u32,
    /// The default of `--max-restarts`.
    pub max_restarts: u32,
}

impl Default for Healing {
    fn default() -> Self {
        Self { silence_seconds: 20, wait_seconds: 1800, max_restarts: 20 }
    }
}

/// What becomes of a job that holds GPUs and does not use them. Nothing, unless a time is set.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct IdleGpus {
    pub warn_after_seconds: Option<u32>,
    pub cancel_after_seconds: Option<u32>,
    /// A GPU used less than this is idle.
    pub below_percent: u32,
}

impl Default for IdleGpus {
    fn default() -> Self {
        Self { warn_after_seconds: None, cancel_after_seconds: None, below_percent: 5 }
    }
}

/// Jobs and steps are kept for ever unless their times are set.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct History {
    pub purge_jobs_after_days: Option<u32>,
    pub purge_steps_after_days: Option<u32>,
    /// How long an ended job's script and environment are kept for `trestle rerun`.
    pub rerun_days: u32,
}

impl Default for History {
    fn default() -> Self {
        Self { purge_jobs_after_days: None, purge_steps_after_days: None, rerun_days: 7 }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct State {
    /// A libpq connection string or URL. Without one the state is a SQLite file in StateSaveLocation.
    pub postgresql: Option<String>,
}

fn holds_password(target: &str) -> bool {
    let authority = target.split_once("://").and_then(|(_, rest)| rest.split('/').next());
    let user = authority.and_then(|authority| authority.split_once('@'));
    user.is_some_and(|(user, _)| user.contains(':')) || target.replace(char::is_whitespace, "").contains("password=")
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Users {
    /// sacctmgr keeps new names as they are typed, as with `PreserveCaseUser` in slurmdbd.conf.
    pub preserve_case: bool,
}

/// The web page, the metrics and the REST API.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Http {
    /// Nothing is served without it.
    pub listen: Option<Listen>,
    /// PEM files, given together. Absolute once loaded.
    pub tls_certificate: Option<PathBuf>,
    pub tls_key: Option<PathBuf>,
    /// Whether the page and the metrics need a token too. Unset, they do on any address but loopback.
    pub require_token: Option<bool>,
    /// Whether plain HTTP is refused. Unset, it is on any address but loopback.
    pub require_tls: Option<bool>,
}

impl Http {
    fn faces_network(&self) -> bool {
        self.listen.as_ref().is_some_and(|listen| !listen.is_loopback())
    }

    pub fn needs_token(&self) -> bool {
        self.require_token.unwrap_or(self.faces_network())
    }

    /// Whether the controller may serve this. It is no part of reading the file, which nodes do too.
    pub fn check_tls(&self) -> Result<(), Invalid> {
        match &self.listen {
            Some(Listen(address)) if self.tls_key.is_none() && self.require_tls.unwrap_or(self.faces_network()) => {
                Err(invalid!(
                    "HTTP on {address} needs TLS, or tokens would cross the network in the clear; under [http] in \
                     trestle.toml give tls_certificate and tls_key, or set require_tls = false"
                ))
            }
            _ => Ok(()),
        }
    }
}

/// `ADDRESS:PORT`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Listen(pub String);

impl Listen {
    /// No name is looked up, so any but `localhost` counts as the network's.
    pub fn is_loopback(&self) -> bool {
        match self.0.parse::<SocketAddr>() {
            Ok(address) => address.ip().to_canonical().is_loopback(),
            Err(_) => self.0.rsplit_once(':').is_some_and(|(host, _)| host.eq_ignore_ascii_case("localhost")),
        }
    }
}

impl TryFrom<String> for Listen {
    type Error = Invalid;

    fn try_from(text: String) -> Result<Self, Invalid> {
        let is_name = |host: &str| host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte));
        let is_valid = text.rsplit_once(':').is_some_and(|(host, port)| {
            let is_host = text.parse::<SocketAddr>().is_ok() || !host.is_empty() && is_name(host);
            is_host && port.parse::<u16>().is_ok_and(|port| port > 0)
        });
        if is_valid { Ok(Self(text)) } else { Err(invalid!("{text:?} is not ADDRESS:PORT, such as 127.0.0.1:6820")) }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DevicePlugin {
    /// The GRES that its devices become.
    pub name: String,
    /// Absolute once loaded; the file may give it relative to its own folder.
    pub program: PathBuf,
    #[serde(default)]
    pub args: Vec<String>,
    #[serde(default)]
    pub nodes: Nodes,
    #[serde(default = "ten")]
    pub timeout_seconds: u32,
}

fn ten() -> u32 {
    10
}

/// Attributes for devices that are not detected, or beside those that are. Later entries win.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DeviceAttributes {
    #[serde(default)]
    pub nodes: Nodes,
    #[serde(default = "gpu")]
    pub gres: String,
    /// Only devices of this type.
    #[serde(rename = "type")]
    pub kind: Option<String>,
    /// Such as `memory = "80G"`. Numbers and booleans become text.
    #[serde(deserialize_with = "texts")]
    pub set: BTreeMap<String, String>,
}

fn gpu() -> String {
    "gpu".into()
}

fn texts<'de, D: serde::Deserializer<'de>>(from: D) -> Result<BTreeMap<String, String>, D::Error> {
    let text = |(name, value): (String, toml::Value)| match value {
        toml::Value::String(text) => Ok((name, text)),
        toml::Value::Integer(number) => Ok((name, number.to_string())),
        toml::Value::Float(number) => Ok((name, format!("{number:?}"))),
        toml::Value::Boolean(flag) => Ok((name, flag.to_string())),
        _ => Err(serde::de::Error::custom(format!("attribute {name} must be text, a number or a boolean"))),
    };
    BTreeMap::<String, toml::Value>::deserialize(from)?.into_iter().map(text).collect()
}

/// A hostlist. Left out, it is every node.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Nodes(Option<std::collections::BTreeSet<String>>);

impl Nodes {
    pub fn contains(&self, node: &str) -> bool {
        self.0.as_ref().is_none_or(|names| names.contains(node))
    }
}

impl TryFrom<String> for Nodes {
    type Error = Invalid;

    fn try_from(list: String) -> Result<Self, Self::Error> {
        Ok(Self(Some(hostlist::expand(&list)?.into_iter().collect())))
    }
}

impl Extras {
    pub(crate) fn read(reader: &mut Reader<'_>, path: &Path) -> Result<Self, Error> {
        let Some(text) = reader.text_if_there(path)? else { return Ok(Self::default()) };
        let mut extras: Self = toml::from_str(&text).map_err(|error| {
            let before = error.span().and_then(|span| text.get(..span.start));
            let line = before.map_or(0, |before| before.matches('\n').count() as u32 + 1);
            Place { file: path.into(), line }.error(error.message().trim_end())
        })?;
        let times = [
            ("gpu.sample_seconds", extras.gpu.sample_seconds),
            ("gpu.driver_timeout_seconds", extras.gpu.driver_timeout_seconds),
            ("health.interval_seconds", extras.health.interval_seconds),
            ("healing.silence_seconds", extras.healing.silence_seconds),
            ("healing.wait_seconds", extras.healing.wait_seconds),
        ];
        let of_plugins =
            extras.device_plugins.iter().map(|plugin| ("device_plugin.timeout_seconds", plugin.timeout_seconds));
        if let Some((key, _)) = times.into_iter().chain(of_plugins).find(|(_, seconds)| *seconds == 0) {
            return Err(Place::whole(path).error(format!("{key} must be at least 1")));
        }
        if extras.health.dcgm_diag_level > 4 {
            return Err(Place::whole(path).error("health.dcgm_diag_level must be from 0 to 4"));
        }
        if extras.repair.test_level > 4 {
            return Err(Place::whole(path).error("repair.test_level must be from 0 to 4"));
        }
        if let Some(program) = &mut extras.repair.reset_program {
            *program = path.with_file_name("").join(&program);
        }
        if extras.state.postgresql.as_deref().is_some_and(holds_password) {
            return Err(Place::whole(path).error(
                "state.postgresql holds a password, and every user can read this file; name a passfile instead",
            ));
        }
        let http = &mut extras.http;
        if http.tls_certificate.is_some() != http.tls_key.is_some() {
            return Err(Place::whole(path).error("http.tls_certificate and http.tls_key must be given together"));
        }
        for file in [&mut http.tls_certificate, &mut http.tls_key].into_iter().flatten() {
            *file = path.with_file_name("").join(&file);
        }
        for plugin in &mut extras.device_plugins {
            plugin.program = path.with_file_name("").join(&plugin.program);
        }
        crate::clusters::settle(&mut extras.clusters, path)
            .map_err(|cause| Place::whole(path).error(cause.to_string()))?;
        Ok(extras)
    }
}
