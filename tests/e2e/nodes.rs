//! What a node does for a step: its processes, its streams, and what it keeps through a fault.

use harness::{Cluster, have_root, wait_until};
use nix::unistd::Pid;

const GATE: &str = "until [ -e go ]; do sleep 0.02; done";

fn tiny(conf: &str) -> Cluster {
    Cluster::builder().layout("tiny").conf(conf).start()
}

/// The pid that a job writes to this file.
fn pid_in(cluster: &Cluster, file: &str) -> Pid {
    wait_until(file, || cluster.read(&format!("work/{file}")).ends_with('\n'));
    Pid::from_raw(cluster.read(&format!("work/{file}")).trim().parse().unwrap())
}

fn is_alive(pid: Pid) -> bool {
    std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

#[test]
fn a_job_and_its_srun_outlive_slurmd_and_can_still_be_signalled() {
    let mut cluster = tiny("");
    let task = "trap \"echo signalled; exit 4\" USR1; echo $$ >task; while :; do sleep 0.02; done 2>/dev/null";
    cluster.write("work/job", &format!("#!/bin/sh\nsrun bash -c '{task}' 2>/dev/null\necho srun gave $?\n"));
    let job = cluster.out("submit -o out job");
    pid_in(&cluster, "task");
    cluster.kill("slurmd.n1");
    cluster.start_node("n1");
    cluster.out("await srun true");
    let said = cluster.out(&format!("scancel -s USR1 {job}; await_end {job}; cat out; field {job} JobState Restarts"));
    assert_eq!(said, "signalled\nsrun gave 4\nJobState=COMPLETED\nRestarts=0");
}

#[test]
fn the_fork_server_is_replaced_if_it_dies_and_ends_with_slurmd() {
    let mut cluster = tiny("");
    cluster.write("work/job", "#!/bin/sh\ncut -d ' ' -f 4 /proc/$PPID/stat >$1\necho $PPID >supervisor\n");
    cluster.out("srun sh job first");
    let first = pid_in(&cluster, "first");
    let supervisor = format!("/proc/{}", pid_in(&cluster, "supervisor"));
    wait_until("the supervisor to be collected", || !std::path::Path::new(&supervisor).exists());
    cluster.out(&format!("kill -KILL {first}"));
    wait_until("the first server's end", || !is_alive(first));
    cluster.out("srun sh job second");
    let second = pid_in(&cluster, "second");
    assert!(is_alive(second));
    cluster.kill("slurmd.n1");
    wait_until("the second server's end", || !is_alive(second));
}

#[test]
fn an_end_is_kept_while_both_daemons_are_away_and_leaves_nothing_in_the_spool() {
    let mut cluster = tiny("");
    cluster.write("work/job", &format!("#!/bin/sh\necho ran >>runs\necho $PPID >supervisor\n{GATE}\nexit 7\n"));
    let job = cluster.out("submit job");
    let supervisor = pid_in(&cluster, "supervisor");
    cluster.kill("slurmctld");
    cluster.kill("slurmd.n1");
    cluster.write("work/go", "");
    wait_until("the supervisor's end", || !is_alive(supervisor));
    cluster.start_node("n1");
    cluster.start_controller();
    let said = cluster.out(&format!("await_end {job}; field {job} JobState ExitCode; cat runs"));
    assert_eq!(said, "JobState=FAILED\nExitCode=7:0\nran");
    cluster.await_out("find ../spool/n1 -name 'job*' -o -name '*.step' -o -name '*.sock' ! -name status.sock", "");
}

#[test]
fn every_job_runs_once_however_often_slurmd_is_killed() {
    let mut cluster = tiny("");
    cluster.out("submit -a 1-120 -o /dev/null --wrap 'echo $SLURM_ARRAY_TASK_ID >>runs'");
    for progress in (1..120).step_by(12) {
        wait_until("more jobs", || cluster.read("work/runs").lines().count() >= progress);
        cluster.kill("slurmd.n1");
        cluster.start_node("n1");
    }
    cluster.await_out("squeue -h", "");
    assert_eq!(cluster.out("sort -n runs | cmp - <(seq 120); sacct -nXP -o State | uniq -c | xargs"), "120 COMPLETED");
}

#[test]
fn a_killed_supervisor_takes_its_processes_along_and_fails_the_job() {
    let cluster = tiny("");
    let job = cluster.out("submit --no-requeue --wrap 'sleep 300 & echo $! >child; echo $PPID >supervisor; wait'");
    let child = pid_in(&cluster, "child");
    cluster.out(&format!("kill -KILL {}; await_end {job}", pid_in(&cluster, "supervisor")));
    assert!(!is_alive(child));
    assert_eq!(cluster.out(&format!("field {job} JobState")), "JobState=NODE_FAIL");
}

#[test]
fn a_step_that_loses_its_supervisor_is_a_node_failure_though_its_script_ends_first() {
    let cluster = tiny("");
    cluster.write("work/job", "#!/bin/sh\necho $PPID >outer\nsrun sh -c 'echo $PPID >inner; exec sleep 300'\n");
    let job = cluster.out("submit job");
    let (inner, outer, slurmd) = (pid_in(&cluster, "inner"), pid_in(&cluster, "outer"), cluster.pid("slurmd.n1"));
    // slurmd then finds the script's end waiting, and has yet to clear up after the step.
    cluster.out(&format!(
        "kill -STOP {slurmd}; kill -KILL {inner}; await eval '! grep -q . /proc/{outer}/task/{outer}/children'"
    ));
    cluster.out(&format!("kill -CONT {slurmd}; await_end {job}"));
    assert_eq!(cluster.out(&format!("sacct -nP -j {job}.0 -o State")), "NODE_FAIL");
}

#[test]
fn srun_does_not_fail_over_a_supervisor_that_is_killed_after_its_tasks_have_ended() {
    let cluster = Cluster::builder().layout("tiny").script("linger", "#!/bin/sh\nexec sleep 300\n").start();
    let said = cluster.out(
        "srun --task-epilog=../etc/linger sh -c 'echo $PPID >supervisor; exit 3' 2>said &
         await grep -qs Exited said; kill -KILL $(cat supervisor); wait $! || echo $?; cat said",
    );
    assert_eq!(said, "3\nsrun: error: n1: task 0: Exited with exit code 3");
}

#[test]
fn nothing_outlives_a_step_not_even_in_a_session_of_its_own() {
    let cluster = tiny("KillWait=1");
    cluster.out("srun bash -c \"(setsid sh -c 'echo \\$\\$ >stray; exec sleep 300' &); until [ -s stray ]; do sleep 0.02; done\"");
    assert!(!is_alive(pid_in(&cluster, "stray")));

    let job = cluster.out("submit --wrap 'trap \"\" TERM; echo $$ >deaf; exec sleep 300'");
    let deaf = pid_in(&cluster, "deaf");
    cluster.out(&format!("scancel {job}; await_end {job}"));
    assert!(!is_alive(deaf));

    cluster.out("salloc --no-shell -J held 2>/dev/null");
    cluster.out("srun --jobid=$(squeue -h -n held -o %i) sh -c 'echo $$ >orphan; exec sleep 300' & await test -s orphan; kill -KILL $!");
    let orphan = pid_in(&cluster, "orphan");
    wait_until("the end of a step whose srun was killed", || !is_alive(orphan));
}

#[test]
fn a_cancelled_scripts_program_may_save_its_work_after_the_shell_has_died() {
    let cluster = tiny("KillWait=300");
    let save = "while kill -0 $(cat shell) 2>/dev/null; do sleep 0.02; done; echo saved; exit";
    cluster.write("work/program", &format!("#!/bin/sh\ntrap '{save}' TERM\nsleep 300 &\ntouch ready\nwait\n"));
    for launcher in ["", "srun"] {
        let said = cluster.out(&format!(
            "rm -f ready; job=$(submit -o out --wrap 'echo $$ >shell; {launcher} ./program; echo never')
             await test -e ready; scancel $job; await_end $job; grep -xE 'saved|never' out"
        ));
        assert_eq!(said, "saved");
    }
}

#[test]
fn each_step_of_a_job_is_counted_by_itself() {
    let cluster = tiny("");
    let said = cluster.out(
        "job=$(submit --wait --wrap 'srun head -c 8M /dev/zero >/dev/null; srun true')
         sacct -nP -j $job.1 --noconvert -o MaxDiskWrite",
    );
    assert_eq!(said.trim_end_matches('M').parse(), Ok(0.0), "{said}");
}

#[test]
fn a_step_that_will_not_die_holds_back_only_its_own_share() {
    if !have_root() {
        return;
    }
    let cluster = Cluster::builder()
        .layout("tiny")
        .conf("KillWait=0\nUnkillableStepTimeout=1\nUnkillableStepProgram=@ROOT@/etc/stuck")
        .script("stuck", "#!/bin/sh\necho $SLURM_JOB_ID.$SLURM_STEP_ID >@ROOT@/work/stuck\n")
        .start();
    let job = cluster.out("submit --gpus=1 --wrap 'echo $$ >task; exec sleep 300'");
    let task = pid_in(&cluster, "task").as_raw();
    // Its parent cannot collect a traced process until the tracer has.
    // SAFETY: PTRACE_SEIZE follows no pointer.
    let seized = unsafe { libc::ptrace(libc::PTRACE_SEIZE, task, 0_usize, 0_usize) };
    assert_eq!(seized, 0);
    cluster.out(&format!("scancel {job}"));
    cluster.await_out("cat stuck", &format!("{job}.batch"));
    let said = cluster.out(&format!("squeue -h -j {job} -o %T; srun --gpus=3 printenv CUDA_VISIBLE_DEVICES"));
    assert_eq!(said, "COMPLETING\n1,2,3");
    wait_until("the traced task", || {
        nix::sys::wait::waitpid(Pid::from_raw(task), None).is_ok_and(|_| !is_alive(Pid::from_raw(task)))
    });
    cluster.out(&format!("await_end {job}"));
}

#[test]
fn a_task_has_its_users_limits_and_nothing_of_the_daemons() {
    let cluster = tiny("");
    let said = cluster.out(
        "ulimit -Sn 123; umask 037; srun sh -c 'ulimit -Sn; umask'
         srun grep -E '^Sig(Blk|Ign)' /proc/self/status | tr -d '\\t0'
         srun ls /proc/self/fd | xargs",
    );
    assert_eq!(said, "123\n0037\nSigBlk:\nSigIgn:\n0 1 2 3");
    if have_root() {
        let said =
            cluster.sh_as("nobody", "srun sh -c 'id -G >/dev/stdout; echo $TMPDIR; grep ^Uid /proc/self/status'");
        assert_eq!(said.success(), "65534\n/tmp\nUid:\t65534\t65534\t65534\t65534");
    }
}

#[test]
fn streams_carry_every_byte_past_a_slow_reader() {
    let cluster = tiny("");
    cluster.out(
        "head -c 1500000 /dev/urandom >in; srun cat <in | { sleep 0.2; cat; } | cmp - in; srun -u cat <in | cmp - in",
    );
    assert_eq!(cluster.out("srun -n2 sh -c '[ $SLURM_PROCID = 0 ] || wc -c' <in"), "1500000");
    assert_eq!(cluster.out("srun -n4 seq 100000 100999 | sort | uniq -c | awk '{ print $1 }' | uniq"), "4");
}

#[test]
fn tasks_share_a_file_that_is_emptied_once() {
    let cluster = tiny("");
    let said = cluster.out(
        "mkdir logs; echo old >logs/n1; srun -n3 -o logs/%N printenv SLURM_PROCID; sort logs/n1 | xargs
         srun -l -n2 -o new/folder/%N sh -c 'echo out; printf err >&2'; sort new/folder/n1",
    );
    assert_eq!(said, "0 1 2\n0: err\n0: out\n1: err\n1: out");
}

#[test]
fn what_cannot_be_started_says_why() {
    let cluster = tiny("KillWait=1");
    let missing = cluster.sh("srun no-such-program");
    missing.refused("execve(): no-such-program: No such file or directory");
    assert_eq!(missing.status, 2);
    cluster.sh("printf '#!/no/shell\\n' >odd; chmod +x odd; srun odd").refused("its first line names \"/no/shell\"");
    cluster.sh("touch plain; srun -n2 -o plain/%t true").refused("Could not open stdout file");
    let moved = cluster.sh("srun -D /no/folder pwd");
    assert_eq!(moved.success(), "/tmp");
    assert!(moved.stderr.contains("couldn't chdir to `/no/folder'"), "{}", moved.stderr);
    // Opening a FIFO that nobody reads never returns.
    cluster
        .out("mkfifo fifo; job=$(submit -o fifo --wrap true); await_state $job RUNNING; scancel $job; await_end $job");
}

#[test]
fn memory_and_output_are_measured_and_too_much_memory_kills() {
    let cluster =
        tiny("JobAcctGatherType=jobacct_gather/linux\nJobAcctGatherFrequency=1\nJobAcctGatherParams=OverMemoryKill");
    let hog = "dd if=/dev/zero bs=64M count=1 2>/dev/null";
    let job = cluster.out(&format!("submit --wait --mem=500 --wrap '{hog} >/dev/null'"));
    let used = cluster.out(&format!("sacct -nP -j {job}.batch --units=M -o MaxRSS,MaxDiskWrite"));
    let megabytes: Vec<f64> = used.split('|').map(|size| size.trim_end_matches('M').parse().unwrap()).collect();
    assert!(megabytes.len() == 2 && megabytes.iter().all(|size| (64.0..80.0).contains(size)), "{used}");

    let job = cluster.out(&format!("submit --mem=30 -o out --wrap '{hog} | sleep 300'"));
    let said = cluster.out(&format!("await_end {job}; field {job} JobState; grep -o 'exceeded memory limit' out"));
    assert_eq!(said, "JobState=OUT_OF_MEMORY\nexceeded memory limit");
}

#[test]
fn the_epilog_runs_once_after_a_restart_and_hooks_get_none_of_the_users_variables() {
    let mut cluster = Cluster::builder()
        .layout("tiny")
        .conf("Prolog=@ROOT@/etc/hook\nEpilog=@ROOT@/etc/hook\nTaskEpilog=@ROOT@/etc/hook")
        .script("hook", "#!/bin/sh\necho $SLURM_SCRIPT_CONTEXT $SLURM_PROCID $MINE >>$SLURM_JOB_WORK_DIR/log\n")
        .start();
    let job = cluster.out(&format!("MINE=mine submit --wrap 'echo $$ >task; {GATE}'"));
    pid_in(&cluster, "task");
    cluster.kill("slurmd.n1");
    cluster.start_node("n1");
    let said = cluster.out(&format!("touch go; await_end {job}; cat log"));
    assert_eq!(said, "prolog_slurmd\nepilog_task 0 mine\nepilog_slurmd");
}

#[test]
fn an_epilog_without_a_prolog_runs_for_a_script_that_ended_while_slurmd_was_away() {
    let mut cluster = Cluster::builder()
        .layout("tiny")
        .conf("Epilog=@ROOT@/etc/hook")
        .script("hook", "#!/bin/sh\necho $SLURM_JOB_NAME >>$SLURM_JOB_WORK_DIR/log\n")
        .start();
    cluster.out("sbatch -W -J first --wrap true");
    let job = cluster.out(&format!("submit -J second --wrap 'echo $PPID >supervisor; {GATE}'"));
    let supervisor = pid_in(&cluster, "supervisor");
    cluster.kill("slurmd.n1");
    cluster.write("work/go", "");
    wait_until("the supervisor's end", || !is_alive(supervisor));
    cluster.start_node("n1");
    assert_eq!(cluster.out(&format!("await_end {job}; cat log")), "first\nsecond");
    cluster.await_out("find ../spool/n1 -name '*.job' -o -name '*.step'", "");
}

#[test]
fn a_prolog_past_its_limit_is_killed_and_a_failed_task_prolog_stops_the_task() {
    let cluster = Cluster::builder()
        .layout("tiny")
        .conf("Prolog=@ROOT@/etc/prolog\nPrologEpilogTimeout=2")
        .script(
            "prolog",
            "#!/bin/sh\n[ $SLURM_JOB_NAME != slow ] || { sleep 300 & echo $! >@ROOT@/work/sleeper; wait; }\n",
        )
        .start();
    cluster.sh("srun --task-prolog=/bin/false touch ran").refused("TaskProlog failed status=1");
    cluster.out("submit -J slow --wrap 'touch ran'");
    let sleeper = pid_in(&cluster, "sleeper");
    cluster.await_out("sinfo -h -o %E", "Prolog error");
    wait_until("the prolog's child", || !is_alive(sleeper));
    assert!(!cluster.path("work/ran").exists());
}

#[test]
fn scripts_start_while_the_daemon_forks_hooks() {
    let cluster = Cluster::builder()
        .conf("Epilog=/bin/true\nDefMemPerCPU=1\nNodeName=n1 CPUs=32 RealMemory=100\nPartitionName=all Nodes=ALL Default=YES")
        .start();
    assert_eq!(
        cluster.out("sbatch -Q --wait -a 1-400 --wrap 'echo ran'; cat slurm-*.out | uniq -c | xargs"),
        "400 ran"
    );
}
