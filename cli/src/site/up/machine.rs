//! The nodes that `trestle up` configures: this machine as it is, or stand-ins.

use std::fs::{self, DirBuilder, File};
use std::io::Write;
use std::net::TcpListener;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

use conf::units::format_megabytes;
use conf::{Config, hostlist};
use nix::unistd::{User, geteuid};
use slurmd::Constraint;

use super::folder::Folder;
use crate::failure::Failure;

pub(super) const PARTITION: &str = "main";

const MAX_NODES: u32 = 256;
const MAX_GPUS: u32 = 64;

const UNCONFINED: &str = "ProctrackType=proctrack/linuxproc\n";
const CONFINED: &str = "ProctrackType=proctrack/cgroup\nTaskPlugin=task/cgroup,task/affinity\n";
const CONSTRAINTS: [(Constraint, &str, &str); 3] = [
    (Constraint::Cores, "CPUs", "ConstrainCores=yes\n"),
    (Constraint::Memory, "memory", "ConstrainRAMSpace=yes\nConstrainSwapSpace=yes\n"),
    (Constraint::Devices, "GPUs", "ConstrainDevices=yes\n"),
];

/// The value of `--virtual`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Size {
    nodes: u32,
    gpus: u32,
}

impl Size {
    pub fn parse(text: &str) -> Result<Self, Failure> {
        let size = text
            .split_once(['x', 'X', '×'])
            .and_then(|(nodes, gpus)| Some(Self { nodes: nodes.parse().ok()?, gpus: gpus.parse().ok()? }));
        size.filter(|size| (1..=MAX_NODES).contains(&size.nodes) && size.gpus <= MAX_GPUS).ok_or_else(|| {
            Failure::error(format!("invalid --virtual '{text}'")).note(format!(
                "give NODESxGPUS, as in 2x4: from 1 to {MAX_NODES} nodes, with up to {MAX_GPUS} GPUs each"
            ))
        })
    }
}

pub(super) struct Machine {
    pub nodes: Vec<String>,
    /// The rest of each node's line.
    shape: String,
    /// Cluster-wide lines of slurm.conf.
    settings: String,
    gres_conf: String,
    cgroup_conf: String,
    pub summary: String,
    /// What is not enforced.
    pub caveat: Option<String>,
}

impl Machine {
    pub fn stand_in(Size { nodes, gpus }: Size, folder: &Folder) -> Result<Self, Failure> {
        let cpus = 4 * gpus.max(2);
        let memory_mb = 16_384 * u64::from(gpus.max(1));
        let mut shape = format!("NodeHostname=localhost Sockets=1 CoresPerSocket={cpus} RealMemory={memory_mb}");
        let mut gres_conf = String::new();
        for index in 0..gpus {
            folder.write(&format!("dev/gpu{index}"), "")?;
        }
        if gpus > 0 {
            shape += &format!(" Gres=gpu:{gpus}");
            gres_conf = format!("Name=gpu File=\"{}/gpu[0-{}]\"\n", folder.path("dev").display(), gpus - 1);
        }
        let names: Vec<String> = (1..=nodes).map(|number| format!("n{number}")).collect();
        Ok(Self {
            summary: format!(
                "virtual cluster: {}, each with {}",
                hostlist::compress(&names),
                describe_size(cpus, memory_mb, gpus.into())
            ),
            caveat: Some("the nodes and GPUs are stand-ins: jobs run on this machine, and no limit is enforced".into()),
            nodes: names,
            shape,
            settings: UNCONFINED.to_owned() + &defaults(cpus, memory_mb, gpus.into()),
            gres_conf,
            cgroup_conf: String::new(),
        })
    }

    /// Writes the cluster's configuration files and its key.
    pub fn configure(&self, folder: &Folder) -> Result<(), Failure> {
        let ports = free_ports(self.nodes.len() + 1)?;
        let user = User::from_uid(geteuid()).ok().flatten().map_or_else(|| geteuid().to_string(), |user| user.name);
        let root = folder.root.display();
        let port = ports[0];
        let mut text = format!(
            "# Written anew by each trestle up.
ClusterName=trestle
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={port}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
AuthType=auth/slurm
SlurmUser={user}
SlurmdUser={user}
StateSaveLocation=\"{root}/state\"
SlurmdSpoolDir=\"{root}/spool/%n\"
SlurmctldPidFile=\"{root}/slurmctld.pid\"
SlurmdPidFile=\"{root}/slurmd.%n.pid\"
SlurmdParameters=config_overrides
SelectTypeParameters=CR_Core_Memory
AccountingStorageTRES=gres/gpu
GresTypes=gpu
ReturnToService=2
KillWait=5
{}",
            self.settings
        );
        for (name, port) in self.nodes.iter().zip(&ports[1..]) {
            text += &format!("NodeName={name} NodeAddr=127.0.0.1 Port={port} {}\n", self.shape);
            fs::create_dir_all(folder.path("spool").join(name))?;
        }
        folder.write("slurm.conf", &format!("{text}PartitionName={PARTITION} Nodes=ALL Default=YES\n"))?;
        folder.write("gres.conf", &self.gres_conf)?;
        folder.write("cgroup.conf", &self.cgroup_conf)?;
        for name in ["log", "state"] {
            DirBuilder::new().recursive(true).mode(0o700).create(folder.path(name))?;
        }
        let mut key = [0; 1024];
        getrandom::fill(&mut key).map_err(Failure::error)?;
        Ok(File::options()
            .write(true)
            .create(true)
            .truncate(true)
            .mode(0o600)
            .open(folder.path("slurm.key"))?
            .write_all(&key)?)
    }

    pub fn find(folder: &Folder) -> Result<Self, Failure> {
        let output = folder.command("slurmd").arg("-C").output()?;
        let printed = String::from_utf8_lossy(&output.stdout);
        let line = printed.lines().find(|line| line.starts_with("NodeName=")).unwrap_or_default();
        let found = Config::from_text(line).map_err(Failure::error)?;
        let node = found.nodes.first().ok_or_else(|| {
            Failure::error("cannot describe this machine").note(String::from_utf8_lossy(&output.stderr))
        })?;
        let mut shape = format!(
            "Sockets={} CoresPerSocket={} ThreadsPerCore={} RealMemory={}",
            node.sockets, node.cores_per_socket, node.threads_per_core, node.memory_mb
        );
        let mut gpus = node.gres_count("gpu");
        let mut gres_conf = String::new();
        let files = nvidia_files(Path::new("/dev"));
        if gpus > 0 {
            shape += &format!(" Gres={}", node.gres.iter().map(ToString::to_string).collect::<Vec<_>>().join(","));
            gres_conf += "AutoDetect=full\n";
        } else if !files.is_empty() {
            // No driver answers, so the device files are all there is to go by.
            gpus = files.len() as u64;
            shape += &format!(" Gres=gpu:{gpus}");
            gres_conf = format!("Name=gpu File={}\n", hostlist::compress_sorted(&files));
        }
        let (cgroup_conf, caveat) = confinement(Constraint::check);
        Ok(Self {
            summary: format!(
                "cluster of this machine: {}, with {}",
                node.name,
                describe_size(node.cpus, node.memory_mb, gpus)
            ),
            nodes: vec![node.name.clone()],
            shape,
            settings: if cgroup_conf.is_empty() { UNCONFINED } else { CONFINED }.to_owned()
                + &defaults(node.cpus, node.memory_mb, gpus),
            gres_conf,
            cgroup_conf,
            caveat,
        })
    }
}

/// The cgroup.conf that enforces all that can be, and a line on the rest. A container often lacks only some controllers.
fn confinement<E: ToString>(check: impl Fn(Constraint) -> Result<(), E>) -> (String, Option<String>) {
    let mut settings = String::new();
    let mut unenforced = Vec::new();
    let mut causes = Vec::new();
    for (constraint, noun, lines) in CONSTRAINTS {
        match check(constraint) {
            Ok(()) => settings += lines,
            Err(cause) => {
                unenforced.push(noun);
                causes.push(cause.to_string());
            }
        }
    }
    causes.dedup();
    let subject = match unenforced[..] {
        [] => return (settings, None),
        ["memory"] => "memory is".to_owned(),
        [one] => format!("{one} are"),
        [ref first @ .., last] => format!("{} and {last} are", first.join(", ")),
    };
    (settings, Some(format!("{subject} allocated but not enforced: {}", causes.join("; "))))
}

fn describe_size(cpus: u32, memory_mb: u64, gpus: u64) -> String {
    let plural = |count: u64| if count == 1 { "" } else { "s" };
    format!(
        "{cpus} CPU{}, {} of memory and {gpus} GPU{}",
        plural(cpus.into()),
        format_megabytes(memory_mb),
        plural(gpus)
    )
}

/// A share for each GPU and one more, so that a job without GPUs strands none.
fn defaults(cpus: u32, memory_mb: u64, gpus: u64) -> String {
    let share = |whole: u64, parts: u64| (whole / parts).max(1);
    let mut text = format!("DefMemPerCPU={}\n", share(memory_mb, cpus.max(1).into()));
    if gpus > 0 {
        text +=
            &format!("DefCpuPerGPU={}\nDefMemPerGPU={}\n", share(cpus.into(), gpus + 1), share(memory_mb, gpus + 1));
    }
    text
}

fn nvidia_files(dev: &Path) -> Vec<String> {
    let is_card = |name: &str| name.strip_prefix("nvidia").is_some_and(|minor| minor.parse::<u8>().is_ok());
    let cards = fs::read_dir(dev)
        .into_iter()
        .flatten()
        .flatten()
        .filter(|entry| entry.file_name().to_str().is_some_and(is_card));
    cards.map(|entry| entry.path().display().to_string()).collect()
}

/// Below the ephemeral range, so that no outgoing connection takes one before its daemon does.
fn free_ports(count: usize) -> Result<Vec<u16>, Failure> {
    const FIRST: u32 = 10_000;
    const SPAN: u32 = 22_000;
    let start = getrandom::u32().map_err(Failure::error)? % SPAN;
    let candidates = (0..SPAN).map(|step| (FIRST + (start + step) % SPAN) as u16);
    let ports: Vec<u16> =
        candidates.filter(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).take(count).collect();
    if ports.len() < count {
        return Err(
            Failure::error("there are not enough free ports on 127.0.0.1").note("is the loopback interface up?")
        );
    }
    Ok(ports)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_is_two_numbers_within_bounds() {
        assert_eq!(Size::parse("2x4"), Ok(Size { nodes: 2, gpus: 4 }));
        assert_eq!(Size::parse("1X0"), Ok(Size { nodes: 1, gpus: 0 }));
        for bad in ["", "2", "x4", "2x", "0x4", "257x1", "1x65", "2x4x1", "-1x4", "2x0.5"] {
            assert!(Size::parse(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn defaults_leave_room_for_every_gpu() {
        assert_eq!(defaults(64, 512_000, 7), "DefMemPerCPU=8000\nDefCpuPerGPU=8\nDefMemPerGPU=64000\n");
        assert_eq!(defaults(2, 900, 8), "DefMemPerCPU=450\nDefCpuPerGPU=1\nDefMemPerGPU=100\n");
        assert_eq!(defaults(2, 900, 0), "DefMemPerCPU=450\n");
    }

    #[test]
    fn a_missing_controller_costs_only_its_own_constraint() {
        let lacking = |missing: &[Constraint]| {
            confinement(|constraint| if missing.contains(&constraint) { Err("why") } else { Ok(()) })
        };
        assert_eq!((lacking(&[]).0.lines().count(), lacking(&[]).1), (4, None));
        assert_eq!(
            lacking(&[Constraint::Cores, Constraint::Memory]),
            ("ConstrainDevices=yes\n".into(), Some("CPUs and memory are allocated but not enforced: why".into()))
        );
        assert_eq!(lacking(&[Constraint::Memory]).1.unwrap(), "memory is allocated but not enforced: why");
        assert_eq!(
            lacking(&CONSTRAINTS.map(|(constraint, ..)| constraint)),
            (String::new(), Some("CPUs, memory and GPUs are allocated but not enforced: why".into()))
        );
    }

    #[test]
    fn only_numbered_files_are_cards() {
        let dev = tempfile::tempdir().unwrap();
        for name in ["nvidia0", "nvidia12", "nvidiactl", "nvidia-uvm", "nvidia-modeset", "null"] {
            fs::write(dev.path().join(name), "").unwrap();
        }
        assert_eq!(
            hostlist::compress_sorted(nvidia_files(dev.path())),
            format!("{}/nvidia[0,12]", dev.path().display())
        );
    }
}
