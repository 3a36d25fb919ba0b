//! Backups, restoring them, and a damaged state.

use std::os::unix::fs::FileExt;

use harness::{Cluster, have_root};

/// Submits a job that ends with status 3 once there is a file `go`, waits until it runs, and prints its id.
pub const WAITER: &str = "j=$(submit -J waiter --wrap 'echo once >>up; until [ -e go ]; do sleep 0.05; done; exit 3')
                          await test -e up; echo $j";

#[test]
fn a_restored_cluster_has_what_was_backed_up_and_its_nodes_accept_it() {
    let mut cluster = Cluster::builder().layout("tiny").accounting().start();
    cluster.out("sacctmgr -i add account physics; sbatch -W -J done --wrap true; sbatch -H -J held --wrap 'echo kept'");
    // More than one piece.
    cluster.out(
        "for n in 1 2; do (echo '#!/bin/sh'; head -c 2000000 /dev/urandom | base64) >big$n; sbatch -H big$n; done",
    );
    let waiter = cluster.out(WAITER);
    assert_eq!(cluster.out("trestle backup saved >/dev/null; stat -c %a saved*"), "600");

    // The node sees epochs that the backup knows nothing of.
    for _ in 0..2 {
        cluster.restart_controller();
        cluster.out("srun -J later true");
    }
    cluster.sh("trestle restore --replace saved").refused("stop every slurmctld first");
    cluster.kill("slurmctld");
    cluster.sh("trestle restore saved").refused("with --replace it is set aside");
    assert!(cluster.out("trestle restore --replace saved").contains("next job id 8\nthe former state is kept in"));
    cluster.out("rm $LAB_ROOT/state/*");
    assert!(cluster.out("trestle restore --next-job-id=100 saved").ends_with("next job id 100"));

    cluster.start_controller();
    cluster.out("touch go; scontrol release 2; await_end 2; scontrol write batch_script 4 - | cmp - big2");
    cluster.await_out(&format!("field {waiter} ExitCode"), "ExitCode=3:0");
    assert_eq!(cluster.out("cat slurm-2.out up; srun printenv SLURM_JOB_ID"), "kept\nonce\n100");
    assert_eq!(cluster.out("sacct -nXP -o jobname | xargs"), "done held big1 big2 waiter printenv");
    assert_eq!(cluster.out("sacctmgr -nP show account physics format=account"), "physics");
}

#[test]
fn only_administrators_back_up_and_the_restored_state_is_slurm_users() {
    if !have_root() {
        return;
    }
    let mut cluster = Cluster::builder().layout("tiny").conf("SlurmUser=daemon").prepare();
    cluster.out("chown daemon $LAB_ROOT/state $LAB_ROOT/etc/slurm.key");
    cluster.start_controller();
    cluster.sh_as("nobody", "trestle backup theirs").refused("only an administrator");
    assert_eq!(cluster.out("ls; sbatch -QH -J held --wrap true >/dev/null; trestle backup saved >/dev/null"), "");
    cluster.stop("slurmctld");
    cluster.out("trestle restore --replace saved");
    cluster.start_controller();
    assert_eq!(cluster.out("squeue -h -o %j; stat -c %U:%a $LAB_ROOT/state/* | sort -u"), "held\ndaemon:600");
}

#[test]
fn a_damaged_state_is_refused_with_advice_that_works() {
    let mut cluster = Cluster::builder().layout("tiny").prepare();
    cluster.start_controller();
    cluster.out("sbatch -H -J held --wrap true; trestle backup saved");
    cluster.stop("slurmctld");
    let path = cluster.path("state/trestle.db");
    let database = || rusqlite::Connection::open(&path).unwrap();
    let scribble = |offset| std::fs::File::options().write(true).open(&path).unwrap().write_all_at(&[0x55; 99], offset);
    let scribble_on = |table: &str| {
        let sql = "SELECT (rootpage - 1) * page_size FROM sqlite_schema, pragma_page_size WHERE name = ?";
        let offset = database().query_row(sql, [table], |row| row.get(0)).unwrap();
        scribble(offset).unwrap();
    };
    let damages: [&dyn Fn(); 7] = [
        &|| drop(cluster.out("rm $LAB_ROOT/state/trestle.db")),
        &|| drop(cluster.out("truncate -s 0 $LAB_ROOT/state/trestle.db")),
        &|| drop(cluster.out("truncate -s 20000 $LAB_ROOT/state/trestle.db")),
        &|| scribble(0).unwrap(),
        &|| scribble_on("live_jobs"),
        &|| scribble_on("blobs"),
        &|| database().execute_batch("UPDATE live_jobs SET record = substr(record, 1, 20)").unwrap(),
    ];
    for damage in damages {
        damage();
        cluster.sh("timeout 60 slurmctld -D").refused("put a backup in place with `trestle restore --replace FILE`");
        cluster.out("trestle restore --replace saved");
    }
    for bad in [": >bad", "echo text >bad", "head -c 20000 saved >bad"] {
        cluster.sh(&format!("{bad}; trestle restore --replace bad")).refused("bad is not a whole state");
    }
    cluster.start_controller();
    assert_eq!(cluster.out("squeue -h -o %j"), "held");
    cluster.stop("slurmctld");
    database().pragma_update(None, "user_version", 999).unwrap();
    cluster.sh("timeout 60 slurmctld -D").refused("run a newer Trestle");
}
