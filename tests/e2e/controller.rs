//! The daemons as services: detaching, logs, shutdown, a full disk, crashes, failover and configless hosts.

use harness::{Cluster, have_program, have_root, wait_until};
use nix::sys::signal::{Signal, kill};

#[test]
fn daemons_detach_and_scontrol_shuts_them_down() {
    let cluster = Cluster::builder().layout("tiny").prepare();
    cluster.out("slurmctld; slurmd -N n1");
    assert_eq!(cluster.out("srun echo hello"), "hello");
    cluster.sh("slurmctld").refused("already running");
    assert!(cluster.read("slurmctld.pid").trim().parse::<u32>().is_ok());
    cluster.out("scontrol shutdown");
    for file in ["slurmctld.pid", "slurmctld.sock", "slurmd.n1.pid"] {
        wait_until(file, || !cluster.path(file).exists());
    }
    assert!(cluster.sh("scontrol ping").stdout.contains(" is DOWN"));
}

#[test]
fn signals_reopen_the_log_and_reread_the_configuration() {
    let mut cluster = Cluster::start("tiny");
    cluster.out("mv $LAB_ROOT/log/slurmctld.log $LAB_ROOT/log/old.log");
    kill(cluster.pid("slurmctld"), Signal::SIGUSR2).unwrap();
    wait_until("a new log", || cluster.path("log/slurmctld.log").exists());
    cluster.add_conf("PartitionName=late Nodes=n1");
    kill(cluster.pid("slurmctld"), Signal::SIGHUP).unwrap();
    cluster.await_out("sinfo -h -p late -o %R", "late");
    assert!(cluster.read("log/slurmctld.log").contains("the configuration has been read again"));

    cluster.add_conf("StateSaveLocation=@ROOT@/elsewhere");
    cluster.sh("scontrol reconfigure").refused("a change of StateSaveLocation needs a restart");
}

#[test]
fn the_controller_runs_as_slurm_user() {
    if !have_root() {
        return;
    }
    let mut cluster = Cluster::builder()
        .layout("tiny")
        .conf("SlurmUser=daemon\nPrologSlurmctld=@ROOT@/etc/whoami")
        .script("whoami", "#!/bin/sh\nid -un >@ROOT@/work/hook-user")
        .prepare();
    cluster.out("chown daemon $LAB_ROOT/state $LAB_ROOT/etc/slurm.key");
    cluster.start_daemons();
    assert_eq!(cluster.sh_as("nobody", "srun id -un").success(), "nobody");
    assert_eq!(cluster.out("cat hook-user; stat -c %U $LAB_ROOT/log/slurmctld.log"), "daemon\ndaemon");
    cluster.restart_controller();
}

#[test]
fn a_failed_commit_acknowledges_nothing_and_harms_no_running_job() {
    if !have_program("prlimit") {
        return;
    }
    let mut cluster = Cluster::start("tiny");
    let running = cluster
        .out("j=$(submit -J old --wrap 'touch up; until [ -e go ]; do sleep 0.05; done'); await test -e up; echo $j");
    let controller = cluster.pid("slurmctld");
    cluster.out(&format!("prlimit --pid {controller} --fsize=0:"));
    cluster.add_conf("MessageTimeout=3");
    cluster.sh("sbatch -J refused --wrap true").refused("cannot save its state, so nothing was changed");
    assert_eq!(cluster.out("squeue -h -t all -o '%j %T'"), "old RUNNING");
    cluster.add_conf("MessageTimeout=60");
    cluster.out(&format!("touch go; prlimit --pid {controller} --fsize=unlimited:"));
    cluster.await_out(&format!("field {running} JobState"), "JobState=COMPLETED");
    cluster.out("sbatch -W -J new --wrap true");
    assert_eq!(cluster.out("sacct -nXP -o jobname"), "old\nnew");
}

#[test]
fn kills_during_a_burst_lose_no_job_and_make_none_twice() {
    let mut cluster = Cluster::builder().layout("tiny").conf("MessageTimeout=60").start();
    let burst = "for n in 1 2 3; do (i=0; until [ -e work/stop ]; do i=$((i+1))
                 echo $(sbatch --parsable -H -J $n.$i --wrap true) $n.$i; done >>work/acknowledged) & done; wait";
    cluster.spawn("burst", &["bash", "-c", burst]);
    for _ in 0..3 {
        let before = cluster.read("work/acknowledged").lines().count();
        wait_until("more submissions", || cluster.read("work/acknowledged").lines().count() > before + 20);
        cluster.restart_controller();
    }
    cluster.write("work/stop", "");
    wait_until("the burst to end", || cluster.has_exited("burst"));
    assert_eq!(cluster.out("squeue -h -o '%i %j' | sort"), cluster.out("sort acknowledged"));
}

#[test]
fn waiting_commands_ride_out_a_stop_and_a_kill() {
    let mut cluster = Cluster::builder().layout("tiny").conf("MessageTimeout=60").start();
    let task = "touch up; until [ -e go ]; do sleep 0.05; done; exit 3";
    let commands = format!(
        "cd work; (srun -G4 sh -c '{task}'; echo srun $?) & until [ -e up ]; do sleep 0.05; done
         (srun -G4 true; echo queued $?) & (sbatch -QW -G4 --wrap 'exit 4' >/dev/null; echo sbatch $?) & wait"
    );
    cluster.spawn("commands", &["bash", "-c", &commands]);
    cluster.await_out("squeue -h | wc -l", "3");
    cluster.stop("slurmctld");
    cluster.start_controller();
    cluster.restart_controller();
    cluster.out("touch go");
    wait_until("the commands", || cluster.has_exited("commands"));
    assert_eq!(cluster.out("grep -v : $LAB_ROOT/log/commands.out | sort"), "queued 0\nsbatch 4\nsrun 3");
}

#[test]
fn a_node_joins_a_controller_whose_state_was_reset() {
    let mut cluster = Cluster::start("tiny");
    cluster.restart_controller();
    cluster.out("srun true");
    cluster.stop("slurmctld");
    cluster.out("rm -r $LAB_ROOT/state/*");
    cluster.start_controller();
    cluster.await_idle();
    assert_eq!(cluster.out("srun echo again"), "again");
}

/// A primary, and a backup on 127.0.0.2 whose copy of slurm.conf makes this host the second of the two.
fn with_backup() -> Cluster {
    let mut cluster =
        Cluster::builder().layout("tiny").conf("SlurmctldHost=spare(127.0.0.2)\nMessageTimeout=60").start();
    let host = service::short_hostname();
    let conf = cluster
        .read("etc/slurm.conf")
        .replace(&format!("={host}("), "=first(")
        .replace("=spare(", &format!("={host}("));
    cluster.write("etc/backup.conf", &conf.replace("/slurmctld.", "/backup."));
    cluster.spawn("backup", &["slurmctld", "-D", "-f", "@ROOT@/etc/backup.conf"]);
    wait_until("the backup", || cluster.read("log/backup.log").contains("standing by"));
    cluster
}

#[test]
fn a_backup_takes_over_and_hands_back() {
    let mut cluster = with_backup();
    assert_eq!(cluster.out("scontrol ping | grep -c 'is UP'"), "2");
    assert_eq!(cluster.out("SLURM_CONF=$LAB_ROOT/etc/backup.conf sinfo -h -o %T"), "idle");
    let job = cluster
        .out("j=$(submit --wrap 'touch up; until [ -e go ]; do sleep 0.05; done; exit 3'); await test -e up; echo $j");

    cluster.kill("slurmctld");
    assert_eq!(cluster.out("touch go; srun echo through the backup"), "through the backup");
    cluster.await_out(&format!("field {job} ExitCode"), "ExitCode=3:0");

    cluster.spawn("slurmctld", &["slurmctld", "-D"]);
    wait_until("the primary", || cluster.read("log/slurmctld.log").matches("serves cluster").count() == 2);
    assert_eq!(cluster.out("srun true; sacct -nXP -o state | head -2"), "FAILED\nCOMPLETED");

    wait_until("the backup", || cluster.read("log/backup.log").matches("standing by").count() == 2);
    cluster.out("scontrol shutdown");
    wait_until("both to stop", || cluster.has_exited("slurmctld") && cluster.has_exited("backup"));
}

#[test]
fn triggers_outlast_a_crash_and_tell_of_the_takeover() {
    let mut cluster = with_backup();
    cluster.out(
        r#"printf '#!/bin/sh\necho "$1" >> %s/seen\n' "$PWD" > note; chmod +x note
        strigger --set --backup_slurmctld_assumed_control --program="$PWD/note"
        strigger --set --node --drained --flags=PERM --program="$PWD/note""#,
    );
    cluster.kill("slurmctld");
    cluster.await_out("cat seen", "backup_slurmctld_assumed_control");
    cluster.out("scontrol update NodeName=n1 State=DRAIN Reason=fans");
    cluster.await_out("tail -n 1 seen", "n1");
    assert_eq!(cluster.out("strigger --get -N | awk '{print $1, $4}'"), "2 drained");
}

#[test]
fn a_configless_node_fetches_its_files_and_follows_changes() {
    let mut cluster =
        Cluster::builder().layout("tiny").conf("Include partitions.conf").file("partitions.conf", "").prepare();
    cluster.start_controller();
    let port = conf::ClientConfig::load_from(&cluster.path("etc/slurm.conf")).unwrap().slurmctld_port;
    let slurmd = format!(
        "SLURM_CONF= exec slurmd -D -N n1 --conf-server 127.0.0.1:{port} --conf-cache $LAB_ROOT/cache --key-file $LAB_ROOT/etc/slurm.key"
    );
    cluster.sh(&slurmd).refused("enable_configless");

    cluster.add_conf("SlurmctldParameters=enable_configless");
    cluster.out("scontrol reconfigure");
    cluster.spawn("slurmd.n1", &["bash", "-c", &slurmd]);
    cluster.await_idle();
    assert_eq!(cluster.out("srun --gpus=4 printenv CUDA_VISIBLE_DEVICES"), "0,1,2,3");
    assert_eq!(cluster.out("ls $LAB_ROOT/cache | xargs"), "gres.conf partitions.conf slurm.conf");

    cluster.write("etc/partitions.conf", "PartitionName=late Nodes=n1\n");
    cluster.out("scontrol reconfigure");
    wait_until("the new copy", || cluster.read("cache/partitions.conf").contains("late"));
}
