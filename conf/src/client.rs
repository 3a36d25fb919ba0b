//! The few settings that commands need, and where a command finds its configuration and its daemon.

use std::env;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::error::{invalid, unknown};
use crate::lexer::{Files, Reader};
use crate::units::{choose_name, items, parse_bool, parse_number};
use crate::values::{Values, plugin};
use crate::{Error, Invalid, NoteKind};

/// `trestle up` links its slurm.conf under this name beside its commands, so that they find it without `SLURM_CONF`.
pub const UP_MARKER: &str = ".trestle-up.conf";

/// The limits that can follow a job from where it was submitted.
pub const RESOURCE_LIMITS: [&str; 10] =
    ["AS", "CORE", "CPU", "DATA", "FSIZE", "MEMLOCK", "NOFILE", "NPROC", "RSS", "STACK"];

/// Packages of today, configless nodes, older Debian packages, and builds from source.
const USUAL_PLACES: [&str; 4] =
    ["/etc/slurm/slurm.conf", "/run/slurm/conf/slurm.conf", "/etc/slurm-llnl/slurm.conf", "/usr/local/etc/slurm.conf"];

/// Where slurm.conf is: `SLURM_CONF`, else with the `trestle up` whose commands are in use, else a usual place.
pub fn locate() -> PathBuf {
    if let Some(path) = env::var_os("SLURM_CONF").filter(|path| !path.is_empty()) {
        return path.into();
    }
    let beside_command = env::args_os().next().and_then(|command| Some(Path::new(&command).parent()?.to_owned()));
    let search_path = env::var_os("PATH").unwrap_or_default();
    let folders = beside_command.filter(|folder| !folder.as_os_str().is_empty()).into_iter();
    let mut folders = folders.chain(env::split_paths(&search_path).filter(|folder| folder.is_absolute()));
    folders
        .find_map(|folder| Some(folder.join(std::fs::read_link(folder.join(UP_MARKER)).ok()?)))
        .or_else(|| USUAL_PLACES.iter().map(PathBuf::from).find(|path| path.exists()))
        .unwrap_or_else(|| USUAL_PLACES[0].into())
}

#[derive(Clone, Debug, PartialEq)]
pub struct ClientConfig {
    /// Of slurm.conf; absolute.
    pub path: PathBuf,
    pub cluster_name: String,
    /// The name, controllers and authentication are those of a `[[cluster]]` in trestle.toml.
    pub is_other_cluster: bool,
    /// The primary first. Never empty.
    pub controllers: Vec<Controller>,
    pub slurmctld_port: u16,
    pub slurmd_port: u16,
    pub auth: Auth,
    /// A name or a number; it has not been looked up.
    pub slurm_user: String,
    pub slurmd_user: String,
    pub slurmctld_pid_file: PathBuf,
    pub slurmd_pid_file: NodePath,
    pub message_timeout_secs: u32,
    slurmd_timeout_secs: u32,
    pub mpi_default: Mpi,
    /// Those of [`RESOURCE_LIMITS`] that follow a job unless it says otherwise.
    pub propagate_limits: Vec<&'static str>,
    pub srun_prolog: Option<PathBuf>,
    pub srun_epilog: Option<PathBuf>,
    pub kill_on_bad_exit: bool,
    pub job_file_append: bool,
    /// The default for `srun --wait`. Zero is for ever.
    pub wait_time_secs: u32,
    /// srun's arguments for salloc's shell, if `LaunchParameters` has `use_interactive_step`.
    pub interactive_step_options: Option<String>,
    /// `enable_nss_slurm`: tasks learn their user's and groups' names from the controller.
    pub sends_names: bool,
    pub cli_filters: Vec<crate::CliFilter>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Controller {
    pub host: String,
    /// What to dial: the host's name unless slurm.conf gives another.
    pub address: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Auth {
    /// `auth/slurm`: daemons share slurm.key, and commands use a local socket.
    Slurm,
    /// The socket is from `AuthInfo`; without one, libmunge knows where munged is.
    Munge { socket: Option<PathBuf> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mpi {
    None,
    Pmi2,
    Pmix,
}

impl Mpi {
    /// Reads `MpiDefault` or `--mpi`.
    pub fn parse(text: &str) -> Result<Self, Invalid> {
        let lower = text.to_ascii_lowercase();
        match lower.strip_prefix("mpi/").unwrap_or(&lower) {
            "" | "none" | "openmpi" => Ok(Self::None),
            "pmi2" => Ok(Self::Pmi2),
            name if name == "pmix" || name.starts_with("pmix_v") => Ok(Self::Pmix),
            _ => Err(invalid!("\"{text}\" is not one of none, pmi2, pmix")),
        }
    }
}

/// A path in which `%n` stands for a node's name and `%h` for its host's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodePath(pub String);

impl NodePath {
    pub fn expand(&self, node: &str, host: &str) -> PathBuf {
        self.0.replace("%n", node).replace("%h", host).into()
    }
}

impl ClientConfig {
    /// Reads the slurm.conf that [`locate`] finds.
    pub fn load() -> Result<Self, Error> {
        Self::load_from(&locate())
    }

    /// Lines about nodes and partitions are skipped, and keys that commands do not use are not checked.
    pub fn load_from(path: &Path) -> Result<Self, Error> {
        let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        let mut values = Values::new(&path);
        let mut reader = Reader::new(Files::Disk);
        reader.read(&path, &mut |line| {
            if !line.is_record() {
                // A key that this command does not know must not keep it from reaching the controller.
                for (key, value) in line.pairs()? {
                    values.insert(key, value, line.place);
                }
            }
            Ok(())
        })?;
        Self::build(&path, &mut values)
    }

    /// How long a command bears with a silent host: a little longer than the controller does with a node, so that its
    /// verdict comes first. Where that is for ever, SlurmdTimeout's default stands in.
    pub fn silence_limit(&self) -> Duration {
        const USUAL_SECS: u32 = 300;
        let node = if self.slurmd_timeout_secs == 0 { USUAL_SECS } else { self.slurmd_timeout_secs };
        Duration::from_secs(u64::from(node) + u64::from(self.message_timeout_secs))
    }

    /// A file in slurm.conf's folder.
    pub fn beside(&self, name: &str) -> PathBuf {
        self.path.with_file_name(name)
    }

    pub fn key_file(&self) -> PathBuf {
        self.beside("slurm.key")
    }

    /// The controller's local socket, beside its pid file. Like the others, it may be too long for a socket address.
    pub fn controller_socket(&self) -> PathBuf {
        socket_beside(&self.slurmctld_pid_file)
    }

    /// A node daemon's local socket, beside its pid file.
    pub fn node_socket(&self, node: &str, host: &str) -> PathBuf {
        socket_beside(&self.slurmd_pid_file.expand(node, host))
    }

    /// sackd's socket, in the folder of slurmd's pid file or the nearest above it that is the same for all nodes.
    pub fn sackd_socket(&self) -> PathBuf {
        let mut folders = Path::new(&self.slurmd_pid_file.0).ancestors().skip(1);
        let shared = folders.find(|folder| !folder.to_string_lossy().contains('%'));
        shared.unwrap_or(Path::new("/run")).join("sackd.sock")
    }

    /// The sockets that a command may try, best first.
    pub fn local_sockets(&self) -> impl Iterator<Item = PathBuf> + '_ {
        let pattern = socket_beside(&NodePath(glob::Pattern::escape(&self.slurmd_pid_file.0)).expand("*", "*"));
        let pattern = self.socket_for_cluster(pattern);
        let of_nodes = glob::glob(&pattern.to_string_lossy()).into_iter().flatten().flatten();
        [self.controller_socket(), self.sackd_socket()]
            .map(|own| self.socket_for_cluster(own))
            .into_iter()
            .chain(of_nodes)
    }

    pub(crate) fn build(path: &Path, values: &mut Values) -> Result<Self, Error> {
        let launch = values.words("LaunchParameters", &["use_interactive_step", "enable_nss_slurm"])?;
        let step_options = values.text("InteractiveStepOptions");
        Ok(Self {
            path: path.to_owned(),
            cluster_name: values.text("ClusterName").to_lowercase(),
            is_other_cluster: false,
            controllers: controllers(values)?,
            slurmctld_port: values
                .parse("SlurmctldPort", |ports| parse_number(ports.split('-').next().unwrap_or("")))?,
            slurmd_port: values.number("SlurmdPort")?,
            auth: auth(values)?,
            slurm_user: values.text("SlurmUser"),
            slurmd_user: values.text("SlurmdUser"),
            slurmctld_pid_file: values.text("SlurmctldPidFile").into(),
            slurmd_pid_file: NodePath(values.text("SlurmdPidFile")),
            message_timeout_secs: values.number("MessageTimeout")?,
            slurmd_timeout_secs: values.number("SlurmdTimeout")?,
            mpi_default: values.parse("MpiDefault", Mpi::parse)?,
            propagate_limits: propagated_limits(values)?,
            srun_prolog: values.path("SrunProlog"),
            srun_epilog: values.path("SrunEpilog"),
            kill_on_bad_exit: values.parse("KillOnBadExit", parse_bool)?,
            sends_names: launch.has("enable_nss_slurm"),
            cli_filters: crate::CliFilter::read(values, path)?,
            job_file_append: values.parse("JobFileAppend", parse_bool)?,
            wait_time_secs: values.number("WaitTime")?,
            interactive_step_options: launch.has("use_interactive_step").then_some(step_options),
        })
    }
}

/// `slurmd.n1.pid` gives `slurmd.n1.sock`, and `slurmd.n1` gives the same.
fn socket_beside(pid_file: &Path) -> PathBuf {
    let text = pid_file.to_string_lossy();
    format!("{}.sock", text.strip_suffix(".pid").unwrap_or(&text)).into()
}

fn controllers(values: &mut Values) -> Result<Vec<Controller>, Error> {
    let mut controllers = Vec::new();
    for (text, place) in values.all("SlurmctldHost") {
        for item in items(&text) {
            let (host, address) = match item.split_once('(') {
                None => (item, Some(item)),
                Some((host, rest)) => (host, rest.strip_suffix(')')),
            };
            let address = address.filter(|address| !address.is_empty() && !host.is_empty());
            let address = address
                .ok_or_else(|| place.error(format!("SlurmctldHost: \"{item}\" is not HOST or HOST(ADDRESS)")))?;
            controllers.push(Controller { host: host.to_owned(), address: address.to_owned() });
        }
    }
    let modern = !controllers.is_empty();
    for (host_key, address_key) in [("ControlMachine", "ControlAddr"), ("BackupController", "BackupAddr")] {
        let address = values.optional(address_key);
        match values.optional(host_key) {
            Some(_) if modern => values.warn(host_key, format!("{host_key} gives way to SlurmctldHost")),
            Some(host) => {
                values.warn(host_key, format!("{host_key} is obsolete; it is read as SlurmctldHost"));
                controllers.push(Controller { address: address.unwrap_or_else(|| host.clone()), host });
            }
            None => {}
        }
    }
    if controllers.is_empty() {
        return Err(values.place("SlurmctldHost").error("no SlurmctldHost line says where the controller runs"));
    }
    Ok(controllers)
}

fn auth(values: &mut Values) -> Result<Auth, Error> {
    let info = values.text("AuthInfo");
    let (sockets, others): (Vec<&str>, Vec<&str>) =
        items(&info).partition(|item| item.starts_with('/') || item.starts_with("socket="));
    if !others.is_empty() {
        values.note("AuthInfo", NoteKind::NoEffect, format!("AuthInfo={}: only socket= is used", others.join(",")));
    }
    let socket = sockets.last().map(|socket| socket.trim_start_matches("socket=").into());
    let kind = values.parse("AuthType", |text| choose_name(plugin(text), &["munge", "slurm", "none"]))?;
    if kind == "none" {
        values.unsupported("AuthType", "auth/none: there is no trusting mode, so auth/slurm is used, with slurm.key");
    }
    Ok(if kind == "munge" { Auth::Munge { socket } } else { Auth::Slurm })
}

fn propagated_limits(values: &mut Values) -> Result<Vec<&'static str>, Error> {
    fn limits(text: &str) -> Result<Vec<&'static str>, Invalid> {
        let mut named = Vec::new();
        for item in items(text) {
            let upper = item.to_ascii_uppercase();
            match upper.trim_start_matches("RLIMIT_") {
                "ALL" => named.extend(RESOURCE_LIMITS),
                "NONE" => {}
                name => {
                    let known = RESOURCE_LIMITS.into_iter().find(|known| *known == name);
                    named.push(known.ok_or_else(|| unknown("limit", item, RESOURCE_LIMITS))?);
                }
            }
        }
        Ok(named)
    }
    let wanted = values.parse("PropagateResourceLimits", limits)?;
    let except = values.parse("PropagateResourceLimitsExcept", limits)?;
    Ok(RESOURCE_LIMITS.into_iter().filter(|limit| wanted.contains(limit) && !except.contains(limit)).collect())
}
