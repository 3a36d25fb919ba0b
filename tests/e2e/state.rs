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

/// Changes one bit of each place in the state's file that holds `text`.
fn damage(cluster: &Cluster, file: &str, text: &str) {
    let path = cluster.path("state").join(file);
    let mut bytes = std::fs::read(&path).unwrap();
    let places: Vec<usize> = (0..bytes.len()).filter(|&at| bytes[at..].starts_with(text.as_bytes())).collect();
    assert!(!places.is_empty(), "{file} does not hold {text}");
    places.into_iter().for_each(|at| bytes[at + text.len() - 1] ^= 1);
    std::fs::write(path, bytes).unwrap();
}

#[test]
fn a_job_whose_script_or_environment_is_damaged_fails_once_and_alone() {
    let conf = "RequeueExit=1\nAccountingStoreFlags=job_script,job_env";
    let mut cluster = Cluster::builder().layout("tiny").accounting().conf(conf).start();
    cluster.write("work/script", "#!/bin/sh\necho script-0 >>ran\n");
    cluster.out("sbatch -H script; COLOUR=blue-0 sbatch -H --wrap 'echo $COLOUR >>ran'; trestle backup sound");
    cluster.stop("slurmctld");
    damage(&cluster, "trestle.db", "script-0");
    damage(&cluster, "trestle.db", "blue-0");
    cluster.start_controller();
    cluster.sh("scontrol write batch_script 1 -").refused("the stored script of job 1 fails its checksum");
    cluster.sh("trestle backup saved").refused("the stored environment of job 2 fails its checksum");

    cluster.out("scontrol release 1,2");
    cluster.await_out("sacct -nXDP -o state,exitcode", "FAILED|0:53\nFAILED|0:53");
    assert!(cluster.read("log/slurmctld.log").contains("job 1 is not run: the stored script of job 1 fails"));
    assert_eq!(cluster.out("sbatch -QW script >/dev/null; cat ran"), "script-0");
}

#[test]
fn a_damaged_record_of_the_history_is_named_and_a_backup_mends_it() {
    let mut cluster = Cluster::builder().layout("tiny").accounting().conf("MinJobAge=1").start();
    cluster.out("sbatch -W -J name-0 --export=NONE --wrap true; trestle backup sound; srun -J later true");
    cluster.await_out("squeue -h -t all", "");
    cluster.stop("slurmctld");
    damage(&cluster, "trestle.db", "name-0");
    cluster.start_controller();
    cluster.sh("sacct -j 1").refused("fails its checksum");
    cluster.sh("trestle backup saved").refused("a record of 1 in history_jobs fails its checksum");
    cluster.stop("slurmctld");
    cluster.out("trestle restore --replace sound");
    cluster.start_controller();
    assert_eq!(cluster.out("sacct -nXP -o jobname"), "name-0\nlater");
}

#[test]
fn jobs_that_lost_commits_may_have_started_are_held() {
    let mut cluster = Cluster::builder().layout("tiny").prepare();
    cluster.start_controller();
    cluster.out("sbatch -J waits --wrap true; sbatch -J lost-0 --wrap true; sbatch --wrap true");
    cluster.kill("slurmctld");
    damage(&cluster, "trestle.db-wal", "lost-0");
    cluster.sh("timeout 60 slurmctld -D").refused("with jobs 2 to 3");
    cluster.out("truncate -s 0 $LAB_ROOT/state/trestle.in-use");
    cluster.start_controller();
    cluster.await_out("squeue -h -o '%i %r'", "1 restored from a backup, and may have run since");
    assert_eq!(cluster.out("submit -H --wrap true"), "4");
}

#[test]
fn a_restore_undoes_what_administrators_did_and_nothing_that_jobs_did() {
    let conf =
        "MinJobAge=1\nSchedulerParameters=requeue_delay=0\nPriorityType=priority/multifactor\nPriorityDecayHalfLife=0";
    let mut cluster = Cluster::builder().layout("tiny").accounting().conf(conf).start();
    cluster.out(
        "sacctmgr -i add account physics,chemistry; sacctmgr -i add user $(id -un) account=physics
         sbatch -H -A physics -J array -a 1-3 --wrap 'sleep 1; echo $SLURM_ARRAY_TASK_ID >>ran'
         sbatch -H -J het -n1 --mem=1 : -n1 --mem=1 --wrap 'echo het >>ran'
         sbatch -H -J fails --wrap false
         sbatch -J never -d afterok:4 --wrap 'echo never >>ran'
         sbatch -J again --wrap 'echo again$SLURM_RESTART_COUNT >>ran; until [ -e go ]; do sleep 0.05; done'
         await grep -qs again ran; trestle backup saved
         scontrol requeue 6; await grep -q again1 ran
         scontrol release 1_2,2,4; scancel 1_3; await_end 2; await_end 4; await grep -q 2 ran
         sbatch -J new -d afterok:6 --wrap 'echo new >>ran'
         sacctmgr -i delete account chemistry; sacctmgr -i add account biology",
    );
    cluster.await_out("squeue -h -t all -o %j | sort -u | xargs", "again array never new");
    cluster.await_out("sacct -nXP -j 1_2 -o state", "COMPLETED");
    let facts = "sacct -nXDP -o jobid,state,start,end; sshare -nP -A physics -o rawusage | head -1";
    let before = cluster.out(facts);
    assert!(!before.ends_with("\n0"), "{before}");
    cluster.stop("slurmctld");
    assert_eq!(cluster.sh("trestle restore --replace saved").stderr, "");
    cluster.start_controller();
    assert_eq!(cluster.out(facts), before);
    assert_eq!(cluster.out("sacctmgr -nP show account format=account | sort | xargs"), "chemistry physics root");

    cluster.out("touch go; scontrol release 1");
    cluster.await_out("squeue -h -o '%j %r'", "never DependencyNeverSatisfied");
    assert_eq!(cluster.out("sort ran | xargs"), "1 2 again again1 het new");
}

#[test]
fn jobs_come_back_held_unless_the_replaced_state_knows_their_fate() {
    const HELD: &str = "restored from a backup, and may have run since";
    let mut cluster = Cluster::builder().layout("tiny").prepare();
    cluster.start_controller();
    cluster.out(
        "sbatch -b now+1day --wrap true; sbatch -H --wrap true; trestle backup first
         sbatch -b now+1day --wrap true; trestle backup second; sbatch --wrap true",
    );
    let mut restore = |before: &str, words: &str, warning: &str, queue: &str| {
        cluster.stop("slurmctld");
        let restored = cluster.sh(&format!("{before}; trestle restore --replace {words}"));
        assert!(restored.status == 0 && restored.stderr.contains(warning), "{restored:#?}");
        cluster.start_controller();
        cluster.await_out("squeue -h -S i -o %r | paste -sd'|'", queue);
    };
    restore("rm $LAB_ROOT/state/trestle.*", "first", "jobs 3 to 4 are forgotten", &format!("{HELD}|JobHeldUser"));
    // The state that this replaces is the later one, and has never heard of job 3.
    restore("true", "second", "no continuation", &format!("{HELD}|JobHeldUser|{HELD}"));
    restore("truncate -s 20000 $LAB_ROOT/state/trestle.db", "first", "cannot be read", &format!("{HELD}|JobHeldUser"));
    restore("true", "--as-is second", "job 4 is forgotten", "BeginTime|JobHeldUser|BeginTime");
    assert_eq!(cluster.out("submit -H --wrap true"), "5");
}

#[test]
fn a_damaged_record_costs_no_other_job() {
    let mut cluster = Cluster::builder().layout("tiny").prepare();
    cluster.start_controller();
    cluster.out(
        "sbatch -H -J old-0 -a 1-4 --wrap true; trestle backup saved; scontrol update JobId=1_2 Name=apart
         sbatch -H -J new-0 --wrap true; sbatch -H -J het-0 -n1 : -n1 -J fellow --wrap true; sbatch -J sound --wrap true",
    );
    cluster.stop("slurmctld");
    // As a name is stored, which the command lines do not match.
    for name in ["old-0", "new-0", "het-0"] {
        let sql = "UPDATE live_jobs SET record = unhex(replace(hex(record), 'A5' || hex(?1), 'A5' || hex(upper(?1))))";
        rusqlite::Connection::open(cluster.path("state/trestle.db")).unwrap().execute(sql, [name]).unwrap();
    }
    cluster.sh("timeout 60 slurmctld -D").refused("the record of job 1 fails its checksum");
    cluster.out("cp -a $LAB_ROOT/state damaged");
    for (words, lost, queue) in
        [("saved", "3 4 5", "1_1 1_2 1_3 1_4 6"), ("--salvage $LAB_ROOT/state/trestle.db", "1 3 4 5", "1_2 6")]
    {
        cluster.out("rm $LAB_ROOT/state/*; cp -a damaged/* $LAB_ROOT/state");
        let named = cluster
            .out(&format!("trestle restore --replace {words} 2>&1 | grep -oP 'job \\K\\d+(?= is lost)' | xargs"));
        assert_eq!(named, lost);
        cluster.start_controller();
        assert_eq!(cluster.out("squeue -hr -o %i | sort | xargs"), queue);
        cluster.await_out("squeue -h -j 6 -o %r", "restored from a backup, and may have run since");
        cluster.stop("slurmctld");
    }
}

#[test]
fn a_backup_mends_the_long_command_line_of_an_array() {
    let mut cluster = Cluster::builder().layout("tiny").accounting().start();
    cluster.out(
        "long=\"true $(printf %02000d 0)\"; sbatch -H -a 1-3 --wrap \"$long\"; sbatch -W -a 1-2 --wrap \"$long\"
         trestle backup sound",
    );
    cluster.stop("slurmctld");
    let sql = "UPDATE records SET record = x'00' WHERE kind = 'part' AND key LIKE '1/text/%/000001';
               UPDATE history_array_texts SET record = x'00'";
    rusqlite::Connection::open(cluster.path("state/trestle.db")).unwrap().execute_batch(sql).unwrap();
    cluster.out("trestle restore --replace sound");
    cluster.start_controller();
    cluster.out("scontrol update JobId=1 Comment=again");
    cluster.restart_controller();
    assert_eq!(cluster.out("sacct -nXP -j 1,2_1 -o submitline | grep -c '0\\{2000\\}'"), "2");
}
