//! `trestle import`, on an export of a real Slurm that tests/lab/import_check.py has recorded.

use std::fs;

use harness::{Cluster, have_program, have_root, repository, wait_until};

const COPY: &str = r#"cp -r "$RECORDED/export" .; find export -type f -exec sed -i "s#@ROOT@#$LAB_ROOT#g" {} +"#;
/// All that an import may change.
const STATE: &str = "sacct -aDnP -S 2024-01-01 -o JobID,State; sacctmgr -nP show association; sacctmgr -nP show qos
    sacctmgr -nP show event All_Time; sshare -anP; squeue -h; scontrol show reservation; sinfo -hR";
/// Makes the export one that was collected a second later.
const LATER: &str = r#"awk '/^Configuration/ { $NF += 1 } 1' export/config.txt >config && mv config export/config.txt"#;
/// Writes the file `more`, with rows for the history that fill two slices.
const MORE: &str =
    "awk -F'|' -v OFS='|' 'NR == 2 { for (id = 1000; id < 9100; id++) { $1 = $2 = id; print } }' export/jobs.txt >more";

/// Nothing unless the test is root, since the export's jobs are other users'.
fn cluster_with_export() -> Option<Cluster> {
    if !have_root() {
        return None;
    }
    let recorded = repository("tests/lab/import");
    let cluster = Cluster::builder().layout("import").env("RECORDED", &recorded.to_string_lossy()).accounting().start();
    cluster.out(COPY);
    Some(cluster)
}

/// A line of the report, with single spaces.
fn counts(report: &str, title: &str) -> String {
    let line = report.lines().find_map(|line| line.strip_prefix(title)).expect("a line of the report");
    line.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn id_of(cluster: &Cluster, name: &str) -> String {
    cluster.out(&format!("squeue -h -n {name} -o %F | sort | head -1"))
}

fn past_jobs(cluster: &Cluster) -> usize {
    cluster.out("sacct -aXDn -S 2024-03-04 -E 2024-03-05 -o JobID").lines().count()
}

#[test]
fn the_commands_print_what_slurm_printed_however_often_it_is_imported() {
    let Some(cluster) = cluster_with_export() else { return };
    let expected = fs::read_to_string(repository("tests/lab/import/printed.txt")).unwrap();
    let expected = expected.replace("@ROOT@", &cluster.root().to_string_lossy());
    let before = cluster.out(STATE);
    let foreseen = cluster.out("trestle import --dry-run export");
    assert_eq!(cluster.out(STATE), before);

    let report = cluster.out("trestle import export");
    assert_eq!(foreseen, format!("{report}\nThis was a dry run, and nothing was changed."));
    assert_eq!(counts(&report, "Jobs in the queue"), "7 7 0 0");
    assert_eq!(cluster.out("bash $RECORDED/queries.sh"), expected.trim_end());

    let again = cluster.out("trestle import export");
    assert!(again.lines().skip(1).take(9).all(|line| line.split_whitespace().rev().nth(2) == Some("0")), "{again}");
    cluster.out(&format!("{LATER}; trestle import export"));
    assert_eq!(cluster.out("bash $RECORDED/queries.sh"), expected.trim_end());
    let next = cluster.out("awk '/NEXT_JOB_ID/ { print $3 }' export/config.txt");
    assert_eq!(cluster.out("submit -H --wrap true"), next);
}

#[test]
fn waiting_jobs_run_as_their_owners_once_they_are_released_and_never_again() {
    let Some(mut cluster) = cluster_with_export() else { return };
    cluster.out("trestle import export");
    cluster.restart_controller();
    let reasons = "squeue -h -o '%j %r' | sort -u";
    assert_eq!(cluster.out(reasons).matches("imported from Slurm").count(), 5);
    let train = id_of(&cluster, "train");
    let shown = cluster.out(&format!("field {train} TimeLimit Requeue MinMemoryNode NumTasks MailType | xargs"));
    assert_eq!(shown, "TimeLimit=00:20:00 Requeue=0 MinMemoryNode=1.50G NumTasks=2 MailType=END,FAIL");

    assert_eq!(cluster.out("trestle import --release"), "Jobs released: 5");
    let held = "admin-hold JobHeldAdmin\nlater BeginTime\nown-hold JobHeldUser";
    cluster.await_out(reasons, held);
    let printed = cluster.out(&format!("cat part* 'train {train}.txt' after.txt pair.txt"));
    assert_eq!(printed, "2 of 4\n3 of 4\n4 of 4\ndaemon 1 data X=7 cpus=2 umask=0027\n2 GPUs\n2 components");

    let report = cluster.out(&format!("{LATER}; trestle import export"));
    assert_eq!(counts(&report, "Jobs in the queue"), "7 0 7 0");
    assert_eq!(cluster.out(reasons), held);
}

#[test]
fn a_newer_export_replaces_or_withdraws_the_jobs_that_are_still_held() {
    let Some(cluster) = cluster_with_export() else { return };
    cluster.out("trestle import export; cp -r export older");
    let [train, part, after, pair] = ["train", "part", "after", "pair"].map(|name| id_of(&cluster, name));
    let imported = cluster.sh(&format!(
        "{LATER}; sed -i '/^{train}|/s/PENDING/RUNNING/' export/queue.txt; scancel {pair}
         sed -i 's/ArrayTaskId=2-4/ArrayTaskId=4/' export/waiting/{part}.job; trestle import export"
    ));
    let report = imported.success();
    assert!(report.contains(&format!("no longer wait in Slurm: {train}")), "{report}");
    assert!(report.contains(&format!("it was running; collect again once it has ended ({train})")), "{report}");
    assert!(imported.stderr.contains(&format!("changes their Dependency: {after}")), "{}", imported.stderr);
    assert_eq!(cluster.out("squeue -hr -n train,part,pair -o %i"), format!("{part}_4"));
    assert_eq!(cluster.out(&format!("sacct -n -j {train}")), "");

    cluster.out(&format!("trestle import --release; await_reason {after} DependencyNeverSatisfied"));
    cluster.sh("trestle import older").refused("older than one that has been imported");
}

#[test]
fn an_import_that_is_refused_changes_nothing() {
    let Some(cluster) = cluster_with_export() else { return };
    let before = cluster.out(STATE);
    cluster.sh_as("daemon", "trestle import export").refused("only root and SlurmUser");
    cluster.sh_as("daemon", "trestle import --release").refused("only root and SlurmUser");
    cluster.sh("trestle import .").refused("has none of config.txt");
    for (damage, phrase) in [
        ("echo \"Account - 'x':GrpTRES=gres/tpu=1\" >>bad/accounts.cfg", "bad/accounts.cfg:"),
        ("sed -i '1s/AllocTRES/Alloc/' bad/jobs.txt", "it lacks AllocTRES"),
        ("sed -i '2,$s/|17[0-9]*|/|01-02-2024|/' bad/jobs.txt", "none of its jobs can be read"),
        ("echo 'x|1|N/A|1|1|PENDING' >>bad/queue.txt", "JOBID is \"x\""),
        // After some slices have been written.
        ("cat more >>bad/jobs.txt; truncate -s 70M bad/jobs.txt", "over the limit"),
    ] {
        cluster.out(&format!("rm -rf bad; cp -r export bad; {MORE}; {damage}"));
        cluster.sh("trestle import bad").refused(phrase);
        assert_eq!(cluster.out(STATE), before, "{damage}");
    }
}

#[test]
fn an_import_that_is_cut_off_is_undone() {
    let Some(mut cluster) = cluster_with_export() else { return };
    // The history comes through a pipe that stays open, so the import never reaches its end.
    cluster.out(&format!("{MORE}; cat more >>export/jobs.txt; mv export/jobs.txt .; mkfifo export/jobs.txt"));
    let stalled = "cd work; exec 3<>export/jobs.txt; cat jobs.txt >export/jobs.txt & exec trestle import export";
    for victim in ["import", "slurmctld"] {
        cluster.spawn("import", &["sh", "-c", stalled]);
        wait_until("some of the history", || past_jobs(&cluster) > 4000);
        cluster.out("scancel $(submit -H --wrap true)");
        cluster.kill(victim);
        if victim == "slurmctld" {
            cluster.kill("import");
            cluster.start_controller();
        }
        wait_until("the history to be as it was", || past_jobs(&cluster) == 0);
        assert_eq!(cluster.out("sacctmgr -nP show account format=Account"), "root");
    }
}

#[test]
fn what_cannot_be_used_is_counted_and_explained() {
    let Some(cluster) = cluster_with_export() else { return };
    let report = cluster.out(
        r#"job() { grep -l "JobName=$1" export/waiting/*.job; }
        sed -i 's/Partition=gpu/Partition=gone/' $(job later)
        sed -i 's/JobName=own-hold/&\n   Account=speech/' $(job own-hold)
        sed -i 's/^g3/g9/' export/nodes.txt
        sed -i '2s/|COMPLETED|/|DONE|/; $a 7|too short' export/jobs.txt
        trestle import export"#,
    );
    assert_eq!(counts(&report, "Jobs in the queue"), "7 5 0 2");
    for remark in [
        "Past jobs, 1 left out: unreadable State (first at jobs.txt:2: State is \"DONE\"",
        "Past jobs, 1 left out: not a row of the table",
        "Steps, 2 left out: its job is left out",
        "Closed nodes, 1 left out: Invalid node name",
        "there is no partition gone",
        "poses as a line of scontrol's",
    ] {
        assert!(report.contains(remark), "{remark}\n{report}");
    }
    let mended = cluster.out(&format!("rm -r export; {COPY}; trestle import export"));
    assert_eq!([counts(&mended, "Jobs in the queue"), counts(&mended, "Closed nodes")], ["7 2 5 0", "1 1 0 0"]);
}

#[test]
fn a_job_name_cannot_turn_an_administrators_hold_into_its_owners() {
    let Some(cluster) = cluster_with_export() else { return };
    let report = cluster.out(
        r"sed -i 's/JobName=admin-hold/&\n   Reason=JobHeldUser/' export/waiting/*.job
        trestle import export",
    );
    assert_eq!(counts(&report, "Jobs in the queue"), "7 6 0 1");
    assert!(report.contains("poses as a line of scontrol's"), "{report}");
}

#[test]
fn a_job_keeps_steps_that_lie_in_several_slices() {
    let Some(cluster) = cluster_with_export() else { return };
    let report = cluster.out(
        r#"mkdir steps; { echo 'JobID|JobIDRaw|User|Account|Partition|Submit|Start|End|State|AllocTRES'
        for id in 9 $(seq -f 9.%g 0 4499); do echo "$id|$id|root|root|gpu|1000|1000|1060|COMPLETED|cpu=1"; done; } >steps/jobs.txt
        trestle import steps"#,
    );
    assert_eq!([counts(&report, "Past jobs"), counts(&report, "Steps")], ["1 1 0 0", "4500 4500 0 0"]);
    assert_eq!(cluster.out("sacct -n -j 9 | wc -l; submit -H --wrap true"), "4501\n10");
}

#[test]
fn a_weekly_reservation_that_has_begun_keeps_its_hour() {
    let Some(cluster) = cluster_with_export() else { return };
    let printed = cluster.out(
        r#"export TZ=UTC SLURM_TIME_FORMAT=%s; start=$(($(date +%s) - 600)); mkdir some
        echo "ReservationName=r StartTime=$start EndTime=$((start + 3600)) Nodes=g1 Users=bin Flags=WEEKLY" >some/reservations.txt
        trestle import some >/dev/null
        scontrol show reservation r | grep -oE "StartTime=$start |State=\w+" | sed "s/$start /kept/""#,
    );
    assert_eq!(printed, "StartTime=kept\nState=ACTIVE");
}

#[test]
fn the_recorded_history_can_be_replayed() {
    let Some(cluster) = cluster_with_export() else { return };
    if !have_program("jq") {
        return;
    }
    cluster.out("trestle import export");
    let fields = "JobID,User,Account,QOS,Partition,Submit,Eligible,Start,ElapsedRaw,Timelimit,ReqTRES,AllocTRES,State";
    let replayed = cluster.out(&format!(
        "sacct -aXDP -S 2024-03-04 -E 2024-03-05 -o {fields} |
         trestle replay --conf $SLURM_CONF --accounts export/accounts.cfg --json - | jq -c '.[0] | [.jobs, .refused]'"
    ));
    assert_eq!(replayed, "[11,[]]");
}
