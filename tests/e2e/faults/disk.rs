//! Full file systems, and state that has been damaged.

use std::fs;
use std::path::PathBuf;

use harness::{Cluster, have_program, have_root, wait_until};

const GATED: &str = "echo $PPID >up; until [ -e go ]; do sleep 0.05; done; exit 3";

/// Starts a daemon with a small file system of its own at `folder`, and gives a path that reaches it from here.
fn start_on_small_disk(cluster: &mut Cluster, name: &str, folder: &str, daemon: &str) -> PathBuf {
    let script = format!("mount -t tmpfs -o size=4m,mode=755 none {folder}; touch mounted; exec {daemon}");
    cluster.spawn(name, &["unshare", "--mount", "sh", "-ec", &script]);
    wait_until("the file system", || cluster.path("mounted").exists());
    format!("/proc/{}/root{}", cluster.pid(name), cluster.path(folder).display()).into()
}

fn fill(disk: &std::path::Path) -> PathBuf {
    let filler = disk.join("filler");
    assert_eq!(fs::write(&filler, vec![1; 4 << 20]).unwrap_err().kind(), std::io::ErrorKind::StorageFull);
    filler
}

#[test]
fn a_controller_with_a_full_disk_refuses_work_answers_queries_and_loses_no_end() {
    if !have_root() || !have_program("unshare") {
        return;
    }
    let mut cluster = Cluster::builder().layout("tiny").prepare();
    let disk = start_on_small_disk(&mut cluster, "slurmctld", "state", "slurmctld -D");
    cluster.start_node("n1");
    cluster.await_idle();
    cluster.out(&format!("sbatch -J old --wrap '{GATED}'; await test -s up"));

    let filler = fill(&disk);
    cluster.add_conf("MessageTimeout=3");
    cluster.sh("sbatch -J refused --wrap true").refused("disk is full");
    cluster.add_conf("MessageTimeout=60");
    cluster.out("touch go; await test ! -e /proc/$(cat up)/cwd");
    assert_eq!(cluster.out("squeue -h -t all -o '%j %T'"), "old RUNNING");

    fs::remove_file(filler).unwrap();
    cluster.out("sbatch -W -J new --wrap true");
    cluster.await_out("sacct -nXP -o JobName,ExitCode", "old|3:0\nnew|0:0");
}

#[test]
fn a_node_with_a_full_spool_keeps_its_ends_and_hands_new_jobs_back() {
    if !have_root() || !have_program("unshare") {
        return;
    }
    let conf = "NodeName=n[1-2] CPUs=4 RealMemory=1000\nPartitionName=main Nodes=ALL Default=YES\nDefMemPerCPU=10\n\
                SchedulerParameters=requeue_delay=0";
    let mut cluster = Cluster::builder().conf(conf).prepare();
    cluster.start_controller();
    let disk = start_on_small_disk(&mut cluster, "slurmd.n1", "spool", "slurmd -D -N n1");
    cluster.start_node("n2");
    cluster.await_idle();
    cluster.out(&format!("sbatch -J old -w n1 --wrap '{GATED}'; await test -s up"));

    // The fuller node is chosen first, so without care it would swallow the whole queue.
    let filler = fill(&disk);
    cluster.out("sbatch -W -J new -a 1-12 -o /dev/null --wrap 'echo $SLURM_ARRAY_TASK_ID >>runs'");
    cluster.out("sort -n runs | cmp - <(seq 12)");
    assert!(cluster.out("sinfo -h -n n1 -o %E").contains("No space left on device"));
    cluster.out("touch go");
    cluster.await_out("sacct -nXDP --name old -o State,ExitCode", "FAILED|3:0");

    fs::remove_file(filler).unwrap();
    assert_eq!(cluster.out("scontrol update NodeName=n1 State=RESUME; srun -w n1 echo back"), "back");
}

#[test]
fn damaged_state_stops_the_controller_and_is_never_taken_for_an_empty_cluster() {
    let mut cluster = Cluster::builder().layout("tiny").prepare();
    cluster.start_controller();
    cluster.out("for job in 1 2 3; do sbatch -H --wrap true; done");
    cluster.stop("slurmctld");
    cluster.out("cp -a ../state sound");
    for damage in [
        "rm trestle.db*",
        "rm -f trestle.db-wal; : >trestle.db",
        "rm -f trestle.db-wal; truncate -s 6000 trestle.db",
        "rm -f trestle.db-wal; echo 'some other file, and long enough to have a header' >trestle.db",
        "rm -f trestle.db-wal; yes | dd of=trestle.db bs=4096 seek=2 count=2 conv=notrunc iflag=fullblock",
    ] {
        let said = cluster.sh(&format!("cd ../state; {damage}; timeout 60 slurmctld -D"));
        assert!(said.status == 1 && said.stderr.contains("`trestle restore --replace FILE`"), "{damage}: {said:#?}");
        cluster.out("rm ../state/*; cp -a sound/* ../state");
    }
    cluster.start_controller();
    assert_eq!(cluster.out("squeue -h -o %i | sort | xargs"), "1 2 3");
}

#[test]
fn a_log_that_is_lost_after_a_crash_stops_the_controller_until_it_is_back_or_given_up() {
    let mut cluster = Cluster::builder().layout("tiny").prepare();
    cluster.start_controller();
    cluster.out("sbatch -H -J old --wrap true; trestle backup saved");
    cluster.stop("slurmctld");
    cluster.start_controller();
    cluster.out("sbatch -H -J new --wrap true");
    cluster.kill("slurmctld");
    // Looking at the state must not pass for losing its log.
    cluster.sh("trestle restore saved").refused("holds a state already");
    cluster.out("cp -a ../state crashed; rm ../state/trestle.db-wal");
    cluster.sh("timeout 60 slurmctld -D").refused("trestle.db-wal is missing");

    for (remedy, jobs) in [
        ("cp -a crashed/trestle.db-wal ../state", "old\nnew"),
        ("truncate -s 0 ../state/trestle.in-use", "old"),
        ("trestle restore --replace saved", "old"),
    ] {
        cluster.out(&format!("rm ../state/*; cp -a crashed/trestle.db crashed/trestle.in-use ../state; {remedy}"));
        cluster.start_controller();
        assert_eq!(cluster.out("squeue -h -S i -o %j"), jobs, "{remedy}");
        cluster.stop("slurmctld");
    }
}
