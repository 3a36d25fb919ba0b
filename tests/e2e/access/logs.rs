//! `trestle logs`.

use harness::{Cluster, have_root};

use super::fails_in_one_line;

#[test]
fn logs_are_followed_through_a_requeue_and_found_after_the_end() {
    let mut cluster = Cluster::builder().layout("tiny").conf("SchedulerParameters=requeue_delay=0").start();
    for files in ["-o same.out", "-o run-%r.out", "-o same.out --open-mode=truncate"] {
        let seen = cluster.out(&format!(
            r#"rm -f go; job=$(submit -H {files} --wrap 'echo run ${{SLURM_RESTART_COUNT-0}}; until [ -e go ]; do sleep 0.05; done')
            trestle logs -f $job >seen &
            scontrol release $job
            await grep -q 'run 0' seen
            scontrol requeue $job
            await grep -q 'run 1' seen
            touch go; wait $!; grep '^run' seen"#
        ));
        assert_eq!(seen, "run 0\nrun 1", "{files}");
    }

    let array = cluster.out("submit -W -a1-2 -e %A-%a.err --wrap 'echo out $SLURM_ARRAY_TASK_ID; echo err >&2'");
    let task = cluster.sh(&format!("trestle logs {array}_2"));
    assert_eq!((task.stdout.as_str(), task.stderr.as_str()), ("out 2\n", "err\n"));
    let whole = cluster.out(&format!("trestle logs {array}"));
    assert_eq!(whole, format!("==> {array}_1 <==\nout 1\n==> {array}_2 <==\nout 2"));

    let script = "head -c 1000000 /dev/urandom; scontrol update JobId=$SLURM_JOB_ID Name=later";
    let renamed = cluster.out(&format!("submit -W -J first -o %x.out --wrap '{script}'"));
    cluster.restart_controller();
    cluster.out(&format!("trestle logs {renamed} | cmp - first.out"));

    let held = cluster.out("submit -H --wrap true");
    let silent = cluster.out("submit -W -o /dev/null --wrap true");
    let interactive = cluster.out("srun printenv SLURM_JOB_ID");
    for (job, cause) in [
        ("999", "Invalid job id specified for job 999"),
        ("x", "Invalid job id x"),
        (&held, "has not started"),
        (&silent, "goes to /dev/null"),
        (&interactive, "not a batch job"),
    ] {
        fails_in_one_line(&cluster.sh(&format!("trestle logs {job}")), cause);
    }

    cluster.stop("slurmd.n1");
    cluster.out(&format!("trestle logs {renamed} | cmp - first.out"));
    fails_in_one_line(&cluster.sh(&format!("rm first.out; trestle logs {renamed}")), "first.out on n1");
}

#[test]
fn only_the_owner_and_administrators_look_into_a_job_and_with_the_owners_rights() {
    if !have_root() {
        return;
    }
    let cluster = Cluster::start("tiny");
    let job = cluster.sh_as("nobody", "submit -W -o own.out --wrap 'id -un; exit 1' || true").success();
    assert_eq!(cluster.sh_as("nobody", &format!("trestle logs {job}")).success(), "nobody");
    assert_eq!(cluster.out(&format!("trestle logs {job}")), "nobody");
    let running = cluster.sh_as("nobody", ". $LAB/gpu.sh; start").success();
    for command in [
        format!("logs {job}"),
        format!("why {job}"),
        format!("rerun {job}"),
        format!("shell {running}"),
        format!("forward {running} 0:80"),
    ] {
        fails_in_one_line(&cluster.sh_as("daemon", &format!("trestle {command}")), "belongs to another user");
    }
    assert!(cluster.sh_as("daemon", &format!("trestle why {running}")).success().contains("is running"));
    let inside = cluster.out(&format!("SECRET=1 trestle shell {running} sh -c 'id -un; echo ${{SECRET-none}}'"));
    assert_eq!(inside, "nobody\nnone");
    cluster.clear();
    assert_eq!(cluster.out(&format!("trestle rerun {job} -QW -o again.out || true; cat again.out")), "nobody");

    cluster.out("echo secret >private; chmod 600 private; ln -sf private own.out");
    fails_in_one_line(&cluster.sh(&format!("trestle logs {job}")), "own.out on n1: Permission denied");
    assert!(!cluster.out(&format!("trestle why {job}")).contains("secret"));
}
