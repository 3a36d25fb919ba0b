//! Commands and supervisors whose peer vanishes without a word, and those whose peer is only stopped or away.

use harness::{Cluster, have_program, have_root, wait_until};

use crate::hosts::{boot, enter};

/// It runs until the file `go` appears, whatever signal it is sent.
const TASK: &str = "#!/bin/sh\ntrap 'touch $1.term' TERM\ntouch $1.runs\nuntil [ -e go ]; do sleep 0.1; done\n";

/// Only the commands that read `etc/hasty.conf` soon give up on a silent host. The controller keeps its patience.
fn start() -> Option<Cluster> {
    if !have_root() || !["ip", "unshare", "nsenter"].into_iter().all(have_program) {
        return None;
    }
    let cluster = boot("MessageTimeout=5\nKillWait=300");
    cluster.write("etc/hasty.conf", &format!("{}SlurmdTimeout=1\n", cluster.read("etc/slurm.conf")));
    cluster.write("work/task", TASK);
    Some(cluster)
}

/// Runs a command on the login host. Its last line of output is its status.
fn spawn(cluster: &mut Cluster, name: &str, command: &str) {
    let login = enter(cluster, "login");
    let script = format!("cd work; export SLURM_CONF=@ROOT@/etc/hasty.conf; {login} {command}; echo status $?");
    cluster.spawn(name, &["bash", "-c", &script]);
}

#[track_caller]
fn await_end(cluster: &mut Cluster, name: &str, words: &str, status: u8) {
    wait_until(name, || cluster.has_exited(name));
    let said = cluster.read(&format!("log/{name}.out"));
    assert!(said.contains(words) && said.ends_with(&format!("status {status}\n")), "{name}: {said}");
}

fn await_file(cluster: &Cluster, name: &str) {
    wait_until(name, || cluster.path("work").join(name).exists());
}

fn unplug(cluster: &Cluster, host: &str) {
    cluster.out(&format!("{} ip link set to-{host} nomaster", enter(cluster, "head")));
}

/// Job 1 is held, and `sbatch` and `wait` wait for it; `queued` and `salloc` wait for jobs of their own.
fn start_waiting(cluster: &mut Cluster) {
    let queue = format!("{} squeue -h | wc -l", enter(cluster, "head"));
    spawn(cluster, "sbatch", "sbatch -W -H -o /dev/null --wrap true");
    cluster.await_out(&queue, "1");
    // It reports the unknown job only once it is waiting for the other.
    spawn(cluster, "wait", "trestle wait 1 99");
    spawn(cluster, "queued", "srun -H true");
    spawn(cluster, "salloc", "salloc -H true");
    for (name, words) in [("sbatch", "Submitted"), ("wait", "job 99"), ("queued", "queued"), ("salloc", "queued")] {
        wait_until(name, || cluster.read(&format!("log/{name}.out")).contains(words));
    }
}

#[test]
fn commands_on_a_host_that_is_cut_off_give_up_and_so_does_their_step() {
    let Some(mut cluster) = start() else { return };
    start_waiting(&mut cluster);
    spawn(&mut cluster, "srun", "srun sh -c 'echo begun; exec ./task step'");
    await_file(&cluster, "step.runs");
    spawn(&mut cluster, "sattach", "sattach 4.0");
    wait_until("sattach", || cluster.read("log/sattach.out").contains("begun"));

    unplug(&cluster, "login");
    for name in ["srun", "sattach"] {
        await_end(&mut cluster, name, "has been silent", 1);
    }
    await_file(&cluster, "step.term");
    for name in ["sbatch", "wait", "queued", "salloc"] {
        await_end(&mut cluster, name, "this host is cut off", 1);
    }
    assert_eq!(cluster.out(&format!("{} squeue -h -j 1 -o %T", enter(&cluster, "head"))), "PENDING");
    cluster.write("work/go", "");
}

#[test]
fn srun_ends_when_its_job_is_cancelled_and_the_node_then_vanishes() {
    let Some(mut cluster) = start() else { return };
    spawn(&mut cluster, "srun", "srun -w n1 ./task step");
    await_file(&cluster, "step.runs");
    cluster.out(&format!("{} scancel 1", enter(&cluster, "head")));
    await_file(&cluster, "step.term");

    unplug(&cluster, "n1");
    await_end(&mut cluster, "srun", "Node failure on n1", 1);
    cluster.write("work/go", "");
}

#[test]
fn nothing_ends_over_a_vanished_controller_a_suspended_job_or_a_reader_that_pauses() {
    let Some(mut cluster) = start() else { return };
    let head = enter(&cluster, "head");
    start_waiting(&mut cluster);
    spawn(&mut cluster, "suspended", "srun -w n1 ./task suspended");
    await_file(&cluster, "suspended.runs");
    cluster.out(&format!("{head} scontrol suspend 4"));
    let paused = "srun -w n2 sh -c 'touch paused.runs; head -c 30000000 /dev/zero' | { ./task reader; wc -c; }";
    spawn(&mut cluster, "paused", paused);
    await_file(&cluster, "paused.runs");
    // This one knows of no node that answers. Once it has given up, the others have had more than their time to.
    let lonely = cluster.read("etc/slurm.conf").replace("NodeName=n[1-2]", "NodeName=n1 NodeAddr=192.0.2.9");
    cluster.write("etc/lonely.conf", &format!("{lonely}SlurmdTimeout=3\n"));
    spawn(&mut cluster, "lonely", "env SLURM_CONF=@ROOT@/etc/lonely.conf trestle wait 1 99");
    wait_until("lonely", || cluster.read("log/lonely.out").contains("job 99"));

    cluster.out(&format!("{head} ip address del 192.0.2.1/24 dev eth0"));
    await_end(&mut cluster, "lonely", "this host is cut off", 1);
    cluster.out(&format!("{head} ip address add 192.0.2.1/24 dev eth0"));
    cluster.write("work/go", "");
    cluster.out(&format!("{head} scontrol resume 4; {head} scontrol release 1,2,3"));
    for name in ["sbatch", "queued", "salloc", "suspended"] {
        await_end(&mut cluster, name, "", 0);
    }
    await_end(&mut cluster, "wait", "1 COMPLETED", 1);
    await_end(&mut cluster, "paused", "30000000", 0);
}
