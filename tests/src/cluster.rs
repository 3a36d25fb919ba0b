//! A running cluster. Dropping it ends its processes and removes its folder.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tempfile::TempDir;

use crate::builder::set_mode;
use crate::{Builder, Output, comes_true, free_port, run, wait_until};

const SCRIPT_SECONDS: u32 = 150;
const HELPERS: [(&str, &str); 5] = [
    ("prelude.sh", include_str!("../lab/prelude.sh")),
    ("gpu.sh", include_str!("../lab/gpu.sh")),
    ("images.sh", include_str!("../lab/images.sh")),
    ("faults.sh", include_str!("../lab/faults.sh")),
    ("quotas.sh", include_str!("../lab/quotas.sh")),
];

/// Daemons go by `slurmctld`, `slurmd.NODE`, or the name given to [`Self::spawn`].
pub struct Cluster {
    folder: TempDir,
    env: BTreeMap<OsString, OsString>,
    nodes: Vec<String>,
    daemons: BTreeMap<String, Child>,
}

impl Cluster {
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// Starts a layout of tests/lab/layouts as it is.
    #[track_caller]
    pub fn start(layout: &str) -> Self {
        Self::builder().layout(layout).start()
    }

    pub(crate) fn empty(folder: TempDir) -> Self {
        let foreign = ["SLURM", "SBATCH", "SRUN", "SALLOC", "SQUEUE", "SINFO", "SACCT", "SCANCEL", "CUDA"];
        let env = std::env::vars_os()
            .filter(|(name, _)| !foreign.iter().any(|start| name.to_string_lossy().starts_with(start)));
        let mut cluster = Self { folder, env: env.collect(), nodes: Vec::new(), daemons: BTreeMap::new() };
        let path = format!("@ROOT@/bin:{}", std::env::var("PATH").unwrap_or_default());
        for (name, value) in
            [("SLURM_CONF", "@ROOT@/etc/slurm.conf"), ("LAB_ROOT", "@ROOT@"), ("TZ", "UTC"), ("PATH", &path)]
        {
            cluster.set_env(name, value);
        }
        for (name, text) in HELPERS {
            cluster.write(name, text);
        }
        cluster
    }

    /// Holds bin, dev, etc, log, spool, state, and work, where scripts run.
    pub fn root(&self) -> &Path {
        self.folder.path()
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.root().join(relative)
    }

    /// The nodes that have daemons.
    pub fn nodes(&self) -> &[String] {
        &self.nodes
    }

    fn fill(&self, text: &str) -> String {
        text.replace("@DEV@", "@ROOT@/dev").replace("@ROOT@", &self.root().to_string_lossy())
    }

    /// For daemons and commands started from now on.
    pub fn set_env(&mut self, name: &str, value: &str) {
        self.env.insert(name.into(), self.fill(value).into());
    }

    /// A file beneath the root, or nothing if it is not there.
    pub fn read(&self, relative: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path(relative)).unwrap_or_default()).into_owned()
    }

    /// Replaces a file beneath the root in one step, filling in `@ROOT@` and `@DEV@`. Text with `#!` is executable.
    pub fn write(&self, relative: &str, text: &str) {
        self.write_with_mode(relative, text, if text.starts_with("#!") { 0o755 } else { 0o644 });
    }

    pub(crate) fn write_with_mode(&self, relative: &str, text: &str, mode: u32) {
        let (path, fresh) = (self.path(relative), self.path(&format!("{relative}.new")));
        fs::create_dir_all(path.parent().expect("a path beneath the root")).expect("our own folder");
        fs::write(&fresh, self.fill(text))
            .and_then(|()| set_mode(&fresh, mode))
            .and_then(|()| fs::rename(&fresh, &path))
            .expect("our own file");
    }

    /// Adds lines to slurm.conf, with an address for each new node. Nothing is started or reconfigured.
    pub fn add_conf(&mut self, lines: &str) {
        let mut text = self.read("etc/slurm.conf");
        for line in lines.lines().map(str::trim) {
            text += line;
            let names = line.strip_prefix("NodeName=").and_then(|rest| rest.split(' ').next());
            let absent = line.contains("State=CLOUD") || line.contains("State=FUTURE");
            if let Some(names) = names.filter(|names| *names != "DEFAULT" && !absent) {
                let names = conf::hostlist::expand(names).expect("a hostlist");
                let ports: Vec<String> = names.iter().map(|_| free_port().to_string()).collect();
                text += &format!(" NodeHostname=localhost NodeAddr=127.0.0.1 Port=[{}]", ports.join(","));
                self.nodes.extend(names);
            }
            text.push('\n');
        }
        self.write("etc/slurm.conf", &text);
    }

    /// A program with the cluster's variables, its commands on PATH, and work as its folder.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.env).current_dir(self.path("work"));
        command
    }

    /// Runs a bash script, which may use the functions of tests/lab/prelude.sh and, after `. $LAB/gpu.sh`, gpu.sh.
    pub fn sh(&self, script: &str) -> Output {
        run(&mut self.bash(&[], script, SCRIPT_SECONDS))
    }

    /// The same as another user, for which the test must be root.
    pub fn sh_as(&self, user: &str, script: &str) -> Output {
        let user = nix::unistd::User::from_name(user).ok().flatten().expect("a user of that name");
        let ids = [format!("--reuid={}", user.uid), format!("--regid={}", user.gid)];
        run(&mut self.bash(&["setpriv", &ids[0], &ids[1], "--init-groups"], script, SCRIPT_SECONDS))
    }

    /// What a script prints, without its last newlines. The test fails at the first of its commands that does.
    #[track_caller]
    pub fn out(&self, script: &str) -> String {
        self.sh(&format!("set -e\n{script}")).success()
    }

    /// Runs a script again and again until it prints `expected`.
    #[track_caller]
    pub fn await_out(&self, script: &str, expected: &str) {
        let mut last = None;
        let printed =
            comes_true(crate::PATIENCE, || last.insert(self.sh(script)).stdout.trim_end_matches('\n') == expected);
        assert!(printed, "gave up waiting for {expected:?} from `{script}`: {last:#?}");
    }

    pub(crate) fn bash(&self, wrapper: &[&str], script: &str, seconds: u32) -> Command {
        let mut command = self.command("timeout");
        command.args(["-k", "2", &seconds.to_string()]).args(wrapper);
        command.args(["bash", "-c", &format!(". \"$LAB_ROOT/prelude.sh\"\n{script}")]);
        command
    }

    /// Cancels every job and waits for the queue to empty.
    pub fn clear(&self) -> Output {
        self.clear_within(60)
    }

    fn clear_within(&self, seconds: u32) -> Output {
        let script = r#"ids=$(squeue -ah -o %F | sort -u); [ -z "$ids" ] || scancel $ids
            while [ -n "$(squeue -ah)" ]; do sleep 0.02; done"#;
        run(&mut self.bash(&[], script, seconds))
    }

    /// Starts a process that lives until it is stopped or the cluster ends. It prints to `log/NAME.out`.
    pub fn spawn(&mut self, name: &str, words: &[&str]) {
        assert!(!self.daemons.contains_key(name), "{name} is already running");
        let log =
            fs::File::options().create(true).append(true).open(self.path(&format!("log/{name}.out"))).expect("a log");
        let mut command = self.command(self.fill(words[0]));
        command.args(words[1..].iter().map(|word| self.fill(word))).current_dir(self.root());
        command.stdin(Stdio::null()).stdout(log.try_clone().expect("a log")).stderr(log);
        self.daemons
            .insert(name.to_owned(), command.spawn().unwrap_or_else(|error| panic!("cannot start {name}: {error}")));
    }

    #[track_caller]
    pub fn pid(&self, name: &str) -> Pid {
        Pid::from_raw(self.daemons[name].id() as i32)
    }

    /// Whether a daemon has ended by itself. If so it can be started again.
    pub fn has_exited(&mut self, name: &str) -> bool {
        self.daemons.retain(|daemon, child| daemon != name || matches!(child.try_wait(), Ok(None)));
        !self.daemons.contains_key(name)
    }

    /// Sends SIGTERM and waits for the daemon to end.
    #[track_caller]
    pub fn stop(&mut self, name: &str) {
        self.end(name, Signal::SIGTERM);
    }

    /// The same with SIGKILL.
    #[track_caller]
    pub fn kill(&mut self, name: &str) {
        self.end(name, Signal::SIGKILL);
    }

    #[track_caller]
    fn end(&mut self, name: &str, signal: Signal) {
        kill(self.pid(name), signal).expect("our own child");
        wait_until(&format!("{name} to end"), || self.has_exited(name));
    }

    /// Returns once it answers.
    #[track_caller]
    pub fn start_controller(&mut self) {
        self.spawn("slurmctld", &["slurmctld", "-D"]);
        wait_until("the controller", || {
            assert!(!self.has_exited("slurmctld"), "slurmctld exited");
            run(self.command("scontrol").arg("ping")).stdout.contains(" is UP")
        });
        // It is up once it holds its port, while a query waits until it serves.
        run(&mut self.command("sinfo"));
    }

    /// Kills the controller and starts another.
    #[track_caller]
    pub fn restart_controller(&mut self) {
        self.kill("slurmctld");
        self.start_controller();
    }

    /// Returns at once; see [`Self::await_idle`].
    pub fn start_node(&mut self, node: &str) {
        fs::create_dir_all(self.path("spool").join(node)).expect("our own folder");
        self.spawn(&format!("slurmd.{node}"), &["slurmd", "-D", "-N", node]);
    }

    #[track_caller]
    pub fn start_daemons(&mut self) {
        self.start_controller();
        for node in self.nodes.clone() {
            self.start_node(&node);
        }
        self.await_idle();
    }

    /// Waits until every node that should have a daemon is idle.
    #[track_caller]
    pub fn await_idle(&mut self) {
        let nodes = self.nodes.clone();
        wait_until("idle nodes", || {
            for node in &nodes {
                assert!(!self.has_exited(&format!("slurmd.{node}")), "the daemon of {node} is not running");
            }
            let states = run(self.command("sinfo").args(["-ahN", "-o", "%T", "-n", &nodes.join(",")])).stdout;
            nodes.is_empty() || (!states.is_empty() && states.lines().all(|state| state == "idle"))
        });
    }

    /// Supervisors and tasks outlive daemons. They are known by this cluster's own binary and folder.
    fn strays(&self) -> Vec<Pid> {
        let mark = format!("LAB_ROOT={}", self.root().display());
        let ours = |process: &Path| {
            let marked =
                |environment: Vec<u8>| environment.split(|byte| *byte == 0).any(|entry| entry == mark.as_bytes());
            fs::read_link(process.join("exe")).is_ok_and(|binary| binary.starts_with(self.root()))
                || fs::read(process.join("environ")).is_ok_and(marked)
        };
        let processes = fs::read_dir("/proc").into_iter().flatten().flatten().filter(|entry| ours(&entry.path()));
        processes.filter_map(|entry| entry.file_name().to_str()?.parse().ok().map(Pid::from_raw)).collect()
    }

    /// The end of each daemon's log.
    pub fn logs(&self) -> String {
        let mut paths: Vec<PathBuf> =
            fs::read_dir(self.path("log")).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
        paths.sort();
        let tail = |path: &PathBuf| {
            let text = String::from_utf8_lossy(&fs::read(path).ok()?).into_owned();
            let lines: Vec<&str> = text.lines().collect();
            (!lines.is_empty())
                .then(|| format!("--- {}\n{}\n", path.display(), lines[lines.len().saturating_sub(15)..].join("\n")))
        };
        paths.iter().filter_map(tail).collect()
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprint!("{}", self.logs());
        }
        if !self.has_exited("slurmctld") {
            self.clear_within(5);
        }
        // Asked first, so that node daemons take their cgroups with them.
        for name in self.daemons.keys() {
            let _ = kill(self.pid(name), Signal::SIGTERM);
        }
        comes_true(Duration::from_secs(5), || {
            self.daemons.values_mut().all(|child| !matches!(child.try_wait(), Ok(None)))
        });
        for child in self.daemons.values_mut() {
            let _ = child.kill().and_then(|()| child.wait());
        }
        comes_true(Duration::from_secs(5), || {
            self.strays().into_iter().filter(|pid| kill(*pid, Signal::SIGKILL).is_ok()).count() == 0
        });
    }
}
