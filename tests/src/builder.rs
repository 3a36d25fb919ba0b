//! Lays out a cluster's folder and configuration.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use nix::sys::stat::{Mode, SFlag, makedev, mknod};

use crate::{Cluster, free_port, is_root, repository, run};

const STAND_IN_GPUS: u64 = 16;

/// In all text given to it, `@ROOT@` stands for the cluster's folder and `@DEV@` for a folder of stand-in devices,
/// nvidia0 to nvidia15. Each node gets a port and a daemon, unless its line says `State=CLOUD` or `State=FUTURE`.
#[derive(Default)]
pub struct Builder {
    conf: String,
    files: Vec<(String, String, u32)>,
    env: Vec<(String, String)>,
}

impl Builder {
    /// Takes the files of a folder of tests/lab/layouts.
    pub fn layout(mut self, name: &str) -> Self {
        for entry in fs::read_dir(repository("tests/lab/layouts").join(name)).expect("a layout of that name") {
            let path = entry.expect("a layout's file").path();
            let text = fs::read_to_string(&path).expect("a layout's file");
            self = match path.file_name().and_then(|name| name.to_str()).expect("a plain name") {
                "nodes.conf" => self.conf(&text),
                name if text.starts_with("#!") => self.script(name, &text),
                name => self.file(name, &text),
            };
        }
        self
    }

    /// Adds lines to slurm.conf. They come after the harness's own, so they win.
    pub fn conf(mut self, lines: &str) -> Self {
        self.conf += &format!("{lines}\n");
        self
    }

    /// A file at `@ROOT@/etc/NAME`, beside slurm.conf.
    pub fn file(mut self, name: &str, text: &str) -> Self {
        self.files.push((name.to_owned(), text.to_owned(), 0o644));
        self
    }

    /// The same, executable.
    pub fn script(mut self, name: &str, text: &str) -> Self {
        self.files.push((name.to_owned(), text.to_owned(), 0o755));
        self
    }

    /// A variable for every daemon and command.
    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn accounting(self) -> Self {
        self.conf("AccountingStorageType=accounting_storage/slurmdbd")
    }

    /// Starts the controller and the node daemons, and waits until the nodes are idle.
    #[track_caller]
    pub fn start(self) -> Cluster {
        let mut cluster = self.prepare();
        cluster.start_daemons();
        cluster
    }

    /// Writes the files and starts nothing.
    pub fn prepare(self) -> Cluster {
        let mut cluster = Cluster::empty(crate::scratch());
        let root = cluster.root().to_owned();
        for (folder, mode) in [
            ("bin", 0o755),
            ("dev", 0o755),
            ("etc", 0o755),
            ("log", 0o755),
            ("spool", 0o755),
            ("state", 0o755),
            ("work", 0o1777),
        ] {
            fs::create_dir(root.join(folder))
                .and_then(|()| set_mode(&root.join(folder), mode))
                .expect("our own folder");
        }
        make_devices(&root.join("dev"));
        run(Command::new(root.join("trestle")).arg("link").arg(root.join("bin"))).success();
        std::os::unix::fs::symlink("../trestle", root.join("bin/trestle")).expect("our own folder");
        let mut key = [0; 1024];
        getrandom::fill(&mut key).expect("random bytes");
        fs::write(root.join("etc/slurm.key"), key)
            .and_then(|()| set_mode(&root.join("etc/slurm.key"), 0o600))
            .expect("our own folder");
        for (name, text, mode) in &self.files {
            cluster.write_with_mode(&format!("etc/{name}"), text, *mode);
        }
        for (name, value) in &self.env {
            cluster.set_env(name, value);
        }
        cluster.write("etc/slurm.conf", &common_conf());
        cluster.add_conf(&self.conf);
        cluster
    }
}

pub(crate) fn set_mode(path: &Path, mode: u32) -> std::io::Result<()> {
    fs::set_permissions(path, PermissionsExt::from_mode(mode))
}

/// Device nodes with NVIDIA's major number or, for an ordinary user, plain files.
fn make_devices(folder: &Path) {
    for minor in 0..STAND_IN_GPUS {
        let path = folder.join(format!("nvidia{minor}"));
        if !is_root() || mknod(&path, SFlag::S_IFCHR, Mode::empty(), makedev(195, minor)).is_err() {
            fs::write(&path, "").expect("our own folder");
        }
        set_mode(&path, 0o666).expect("our own file");
    }
}

fn common_conf() -> String {
    let host = nix::unistd::gethostname().expect("a host name").to_string_lossy().into_owned();
    let (host, port, user) = (host.split('.').next().unwrap_or_default(), free_port(), nix::unistd::geteuid());
    let user = nix::unistd::User::from_uid(user).ok().flatten().map_or(user.to_string(), |user| user.name);
    format!(
        "ClusterName=lab
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={port}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
AuthType=auth/slurm
SlurmUser={user}
SlurmdUser={user}
StateSaveLocation=@ROOT@/state
SlurmdSpoolDir=@ROOT@/spool/%n
SlurmctldPidFile=@ROOT@/slurmctld.pid
SlurmdPidFile=@ROOT@/slurmd.%n.pid
SlurmctldLogFile=@ROOT@/log/slurmctld.log
SlurmdLogFile=@ROOT@/log/slurmd.%n.log
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
MailProg=/bin/true
ReturnToService=2
"
    )
}
