//! `trestle up`, `trestle check`, the example files and the package.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use harness::{Output, have_program, have_root, repository, run, scratch, wait_until};
use tempfile::TempDir;

const README_JOB: &str = "up --virtual 2x4 -- srun -l -n6 --gpus-per-task=1 printenv CUDA_VISIBLE_DEVICES";

/// A folder that holds the binary, and the temporary files of whatever it runs.
struct Machine(TempDir);

impl Machine {
    fn new() -> Self {
        let folder = scratch();
        fs::create_dir(folder.path().join("tmp")).unwrap();
        fs::set_permissions(folder.path().join("tmp"), PermissionsExt::from_mode(0o1777)).unwrap();
        Self(folder)
    }

    fn root(&self) -> &Path {
        self.0.path()
    }

    fn trestle(&self, words: &str) -> Command {
        let mut command = Command::new(self.root().join("trestle"));
        command.args(words.split(' ')).current_dir(self.root().join("tmp")).env("TMPDIR", self.root().join("tmp"));
        command.env("STARTED_IN", self.root());
        command
    }

    fn up(&self, options: &[&str], script: &str) -> Output {
        let script = format!("{}\nset -e\n{script}", include_str!("../lab/prelude.sh"));
        run(self.trestle("up").args(options).args(["--", "bash", "-c", &script]))
    }

    /// The command lines of the processes that were started here and still live.
    fn processes(&self) -> Vec<String> {
        let text = |path: &Path| String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).replace('\0', " ");
        let processes = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path());
        let ours = processes.filter(|process| {
            text(&process.join("environ")).contains(&format!("STARTED_IN={} ", self.root().display()))
                || fs::read_link(process.join("exe")).is_ok_and(|binary| binary.starts_with(self.root()))
        });
        ours.map(|process| text(&process.join("cmdline"))).collect()
    }

    fn folders(&self) -> usize {
        let entries = fs::read_dir(self.root().join("tmp")).unwrap().flatten();
        entries.filter(|entry| entry.file_name().to_string_lossy().starts_with("trestle-up")).count()
    }

    #[track_caller]
    fn assert_clean(&self) {
        assert_eq!((self.processes(), self.folders()), (Vec::new(), 0));
    }
}

#[track_caller]
fn assert_six_tasks_with_a_gpu_each(output: &Output) {
    let stdout = output.success();
    let mut lines: Vec<(&str, u8)> = stdout
        .lines()
        .map(|line| line.split_once(": ").unwrap())
        .map(|(task, gpu)| (task, gpu.parse().unwrap()))
        .collect();
    lines.sort_unstable();
    assert_eq!(lines.iter().map(|line| line.0).collect::<String>(), "012345");
    assert!((0..4).all(|gpu| lines.iter().filter(|line| line.1 == gpu).count() <= 2), "{stdout}");
    assert!(output.stderr.contains("stand-ins"), "{}", output.stderr);
}

#[test]
fn the_readme_s_first_command_prints_six_gpus() {
    let readme = fs::read_to_string(repository("README.md")).unwrap();
    assert!(readme.contains(&format!("cargo run --release -- {README_JOB}")));
    let machine = Machine::new();
    assert_six_tasks_with_a_gpu_each(&run(&mut machine.trestle(README_JOB)));
    machine.assert_clean();
}

#[test]
fn up_needs_no_privileges_and_says_what_it_cannot_enforce() {
    if !have_root() {
        return;
    }
    let machine = Machine::new();
    assert_six_tasks_with_a_gpu_each(&run(machine.trestle(README_JOB).uid(65_534).gid(65_534)));
    let output = run(machine.trestle("up -- srun id -u").uid(65_534).gid(65_534));
    assert_eq!((&*output.success(), output.stderr.matches("not enforced").count()), ("65534", 1));
    machine.assert_clean();
}

#[test]
fn up_uses_this_machine_and_returns_the_command_s_status() {
    let machine = Machine::new();
    let output = machine.up(&[], "srun sh -c 'echo $SLURMD_NODENAME'; hostname -s; exit 7");
    let lines: Vec<&str> = output.stdout.lines().collect();
    assert!(output.status == 7 && lines.len() == 2 && lines[0] == lines[1], "{output:#?}");
    assert_eq!(run(&mut machine.trestle("up --virtual 1x0 -- no-such-program")).status, 127);
    machine.assert_clean();
}

#[test]
fn jobs_of_one_gpu_fill_a_node_and_end_with_the_cluster() {
    let script =
        "for _ in 1 2 3 4; do await_state $(submit --gpus=1 --wrap 'setsid sleep 300 & sleep 300') RUNNING; done
        sleep 300 &
        squeue -h -t R | wc -l";
    let machine = Machine::new();
    assert_eq!(machine.up(&["--virtual=1x4"], script).success(), "4");
    machine.assert_clean();
}

#[test]
fn nothing_outlives_an_up_that_is_killed() {
    let machine = Machine::new();
    let mut up = machine
        .trestle("up --virtual 1x1 -- srun sh -c")
        .arg("touch started; exec sleep 300")
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    wait_until("the job", || machine.root().join("tmp/started").exists());
    up.kill().and_then(|()| up.wait()).unwrap();
    wait_until("the cluster to go", || machine.processes().is_empty() && machine.folders() == 0);
}

#[test]
fn commands_find_the_cluster_without_slurm_conf() {
    let script = "env -u SLURM_CONF sinfo -h -o %N; env -i $(command -v srun) /bin/echo ran";
    assert_eq!(Machine::new().up(&["--virtual=2x1"], script).success(), "n[1-2]\nran");
}

#[test]
fn with_state_the_queue_and_the_history_outlast_the_cluster() {
    let machine = Machine::new();
    let up = |script| machine.up(&["--virtual=1x1", "--state", "my state"], script);
    let first = "srun -J done --gpus=1 true
        submit -J cut --gpus=1 --wrap '[ -e again ] || { touch again; sleep 300; }'
        await test -e again
        submit -J waiting --gpus=1 --wrap 'srun true'
        refused 'in use' trestle up --state 'my state' true";
    assert_eq!(up(first).success(), "2\n3\nrefused: in use");
    assert_eq!(machine.processes(), [""; 0]);
    let second = up("await_end 2; await_end 3; sacct -nXP -o JobName,State");
    assert_eq!(second.success(), "done|COMPLETED\ncut|COMPLETED\nwaiting|COMPLETED");
}

#[test]
fn up_refuses_bad_options_and_leaves_nothing() {
    let machine = Machine::new();
    run(&mut machine.trestle("up --virtual 2by4 true")).refused("NODESxGPUS");
    run(&mut machine.trestle("up --state /dev/null true")).refused("cannot create /dev/null");
    run(&mut machine.trestle("up --state a:b true")).refused("choose a --state");
    machine.assert_clean();
}

#[test]
fn help_succeeds_and_a_mistake_in_the_words_gives_status_1() {
    let machine = Machine::new();
    for (words, part) in [
        ("--help", "sbatch"),
        ("help restore", "--next-job-id"),
        ("help squeue", "SQUEUE_FORMAT"),
        ("gpus drain -h", "--reason"),
        ("--version", "slurm 26.05.3\ntrestle "),
        ("why -V", "slurm 26.05.3"),
    ] {
        let output = run(&mut machine.trestle(words));
        assert!(output.status == 0 && output.stdout.contains(part), "{words}: {output:#?}");
    }
    for (words, part) in [("sbach", "'sbatch'"), ("why", "<JOB>"), ("link a b", "'b'"), ("wait -t x 7", "--timeout")] {
        let output = run(&mut machine.trestle(words));
        assert!(output.status == 1 && output.stderr.contains(part), "{words}: {output:#?}");
    }
}

#[test]
fn check_lists_remarks_then_counts_or_names_the_error() {
    let machine = Machine::new();
    let check = |text: &str| {
        fs::write(machine.root().join("tmp/slurm.conf"), format!("SlurmctldHost=head.invalid\n{text}")).unwrap();
        run(&mut machine.trestle("check slurm.conf"))
    };
    let printed =
        check("FastSchedule=1\nNodeName=n[1-3] Gres=gpu:a:2,gpu:b:1,shard:9\nPartitionName=p Nodes=ALL").success();
    assert!(printed.contains("slurm.conf:2: warning: FastSchedule is obsolete"), "{printed}");
    assert_eq!(printed.lines().last(), Some("3 nodes, 9 GPUs, 1 partitions"));
    check("NodeName=n Wieght=1").refused("slurm.conf:2: unknown node key \"Wieght\"; did you mean Weight?");
    run(&mut machine.trestle("check gone.conf")).refused("gone.conf: No such file");
}

#[test]
fn the_example_files_load_without_a_warning() {
    let printed = run(Machine::new().trestle("check").arg(repository("etc"))).success();
    assert!(printed.ends_with("4 nodes, 32 GPUs, 2 partitions") && !printed.contains("warning"), "{printed}");
    assert_eq!(conf::Config::load_from(&repository("etc/slurm.conf")).unwrap().extras, conf::Extras::default());
}

/// Builds a package with one of the scripts in packaging, and gives its path.
fn build_package(script: &str, machine: &Machine) -> String {
    let mut build = Command::new(repository("packaging").join(script));
    build.arg(machine.root()).arg(harness::binary()).arg(crate::logins::pam_module());
    run(build.env("DPKG_DEB_COMPRESSOR_TYPE", "none").env("RPM_PAYLOAD", "w0.ufdio")).success()
}

#[test]
fn the_package_runs_the_readme_s_job_from_wherever_it_is_unpacked() {
    if !have_program("dpkg-deb") || !have_program("dpkg-shlibdeps") {
        return;
    }
    let machine = Machine::new();
    let tree = machine.root().join("tree");
    run(Command::new("dpkg-deb").arg("-x").arg(build_package("build-deb", &machine)).arg(&tree)).success();
    assert_package_works(&tree, "lib/systemd/system/slurmd.service");
}

#[test]
fn so_does_the_rpm_package() {
    if !have_program("rpmbuild") || !have_program("rpm2archive") {
        return;
    }
    let machine = Machine::new();
    let package = build_package("build-rpm", &machine);
    let tree = machine.root().join("tree");
    let unpack = r#"mkdir "$1" && rpm2archive -n - <"$0" | tar -x -C "$1""#;
    run(Command::new("sh").args(["-c", unpack, &package]).arg(&tree)).success();
    assert_package_works(&tree, "usr/lib/systemd/system/slurmd.service");
    let declared = run(Command::new("rpm").args(["-qp", "--requires", "--scripts", &package])).success();
    assert!(declared.contains("libc.so.6(GLIBC_") && declared.contains("useradd --system"), "{declared}");
}

fn assert_package_works(tree: &std::path::Path, unit: &str) {
    for file in [
        "usr/bin/sbatch",
        "usr/sbin/slurmd",
        unit,
        "usr/lib/tmpfiles.d/trestle.conf",
        "usr/share/man/man1/srun.1.gz",
        "usr/share/man/man8/slurmctld.8.gz",
        "usr/share/bash-completion/completions/squeue",
        "usr/share/doc/trestle/examples/slurm.conf",
    ] {
        assert!(tree.join(file).is_file(), "{file}");
    }
    let module = run(Command::new("find").arg(tree).args(["-path", "*/security/pam_slurm_adopt.so"])).success();
    assert!(!module.is_empty());
    crate::manual::assert_links_resolve(&tree.join("usr/share/doc/trestle"));
    assert_six_tasks_with_a_gpu_each(&run(Command::new(tree.join("usr/bin/trestle")).args(README_JOB.split(' '))));
}
