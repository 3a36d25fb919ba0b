//! The controller's hooks: job_submit.lua, PrologSlurmctld, mail and the power programs.

use harness::{Cluster, wait_until};

const POLICY: &str = r#"
function slurm_job_submit(job, partitions, uid)
    if job.name == "hang" then os.execute("touch @ROOT@/work/hung; sleep 600") end
    if job.name == "loop" then while true do end end
    if job.name == "count" then
        for id, other in pairs(slurm.jobs) do slurm.log_user("%s is %s", id, slurm.jobs[id].name) end
    end
    if job.partition == "gpu" and not job.gres and not job.tres_per_job then
        slurm.log_user("partition gpu is for GPU jobs")
        return slurm.ESLURM_INVALID_GRES
    end
    if job.time_limit == slurm.NO_VAL then
        job.time_limit = 10
        slurm.log_user("ten minutes it is")
    end
    job.environment.SITE = "here"
    return slurm.SUCCESS
end

function slurm_job_modify(job, record, partitions, uid)
    if job.partition == "gpu" and not record.gres then return slurm.ESLURM_ACCESS_DENIED end
    if record.partition == "gpu" and job.gres == "" then return slurm.ESLURM_INVALID_GRES end
    if job.min_cpus ~= slurm.NO_VAL and job.min_cpus > 2 then return slurm.ESLURM_BAD_TASK_COUNT end
    if job.time_limit ~= slurm.NO_VAL and job.time_limit > 60 then job.time_limit = 60 end
    return slurm.SUCCESS
end
"#;

fn with_policy(conf: &str) -> harness::Builder {
    let cluster = Cluster::builder().layout("tiny").conf("JobSubmitPlugins=lua\nPartitionName=gpu Nodes=n1");
    cluster.conf(conf).file("job_submit.lua", POLICY)
}

#[test]
fn job_submit_lua_refuses_and_amends() {
    let cluster = with_policy("").start();
    let refused = cluster.sh("sbatch -p gpu --wrap true");
    refused.refused(
        "sbatch: error: partition gpu is for GPU jobs\nsbatch: error: Batch job submission failed: Invalid generic",
    );
    cluster.sh("srun -p gpu true").refused("partition gpu is for GPU jobs");
    cluster.sh("salloc -p gpu true").refused("partition gpu is for GPU jobs");
    cluster.sh("sbatch -n1 : -p gpu --wrap true").refused("partition gpu is for GPU jobs");
    assert_eq!(cluster.out("squeue -h -t all"), "");

    let amended = cluster.sh("submit -W -J first -p gpu -G1 -o out --wrap 'echo $SITE'");
    assert_eq!(amended.stderr, "sbatch: ten minutes it is\n");
    let job = amended.success();
    assert_eq!(cluster.out(&format!("cat out; field {job} TimeLimit")), "here\nTimeLimit=00:10:00");
    assert_eq!(cluster.sh("srun -t1 -J count true").stderr, format!("srun: {job} is first\n"));

    let job = cluster.out("submit -H --wrap true");
    for key in ["Partition", "parti"] {
        cluster.sh(&format!("scontrol update JobId={job} {key}=gpu")).refused("Access/permission denied");
    }
    for (asked, given) in [("=30", "00:30:00"), ("+=45", "01:00:00"), ("=UNLIMITED", "01:00:00")] {
        let limit = cluster.out(&format!("scontrol update JobId={job} TimeLimit{asked}; field {job} TimeLimit"));
        assert_eq!(limit, format!("TimeLimit={given}"));
    }
    cluster.sh(&format!("scontrol update JobId={job} NumCPUs=3")).refused("Task count specification invalid");
    cluster.sh("scontrol update JobId=$(submit -H -p gpu --gres=gpu:1 --wrap true) Gres=").refused("Invalid generic");
    let running = cluster.out("j=$(submit --wrap 'sleep 600'); await_state $j RUNNING; echo $j");
    let limit = cluster.out(&format!("scontrol update JobId={running} EndTime=now+1days; field {running} TimeLimit"));
    assert_eq!(limit, "TimeLimit=01:00:00");
}

#[test]
fn the_manuals_script_keeps_cpu_work_off_gpu_nodes() {
    let manual = std::fs::read_to_string(harness::repository("docs/hooks.md")).unwrap();
    let script = manual.split("```").find_map(|block| block.strip_prefix("lua")).unwrap();
    let cluster = with_policy("").file("job_submit.lua", script).start();
    cluster.sh("sbatch -p main,gpu --wrap true").refused("partition gpu is for jobs that ask for a GPU");
    for option in ["--gres=gpu:1", "-G1", "--gpus-per-node=1", "-n1 --gpus-per-task=1"] {
        cluster.out(&format!("scontrol update JobId=$(submit -H -p gpu {option} --wrap true) Comment=fine"));
    }
    cluster.sh("scontrol update JobId=1 Gres=").refused("Invalid generic resource");
    cluster.sh("scontrol update JobId=$(submit -H --wrap true) Partition=gpu").refused("Invalid generic resource");
}

#[test]
fn a_script_that_hangs_holds_up_no_job_and_no_query() {
    let mut cluster = with_policy("MessageTimeout=4").start();
    let first = cluster.out("submit -H --wrap true");
    let job = cluster.out(&format!("submit -d afterany:{first} --wrap true"));
    cluster.spawn("hang", &["sbatch", "-J", "hang", "--wrap", "true"]);
    wait_until("the script", || cluster.path("work/hung").exists());
    cluster.out(&format!("scancel {first}; await_state {job} COMPLETED"));
    wait_until("the refusal", || cluster.has_exited("hang"));
    assert!(cluster.read("log/hang.out").contains("job_submit.lua failed: it did not finish in time"));
    cluster.sh("sbatch -J loop --wrap true").refused("it did not finish in time");
    assert_eq!(cluster.out("srun echo again"), "again");
}

#[test]
fn a_changed_script_is_taken_up_unless_it_is_broken() {
    let mut cluster = with_policy("").start();
    cluster.write("etc/job_submit.lua", "function slurm_job_submit() return slurm.ESLURM_INVALID_QOS end");
    cluster.sh("sbatch --wrap true").refused("Invalid qos specification");
    cluster.write("etc/job_submit.lua", "function slurm_job_submit(");
    cluster.sh("sbatch --wrap true").refused("Invalid qos specification");
    cluster.sh("scontrol reconfigure").refused("job_submit.lua:1:");
    cluster.stop("slurmctld");
    cluster.sh("slurmctld -D").refused("job_submit.lua:1:");
}

#[test]
fn controller_prologs_run_in_reverse_order_and_within_their_time() {
    let note = "#!/bin/sh\necho ${0##*/} $SLURM_JOB_NAME $SLURM_JOB_COMMENT ${FROM_USER-} ${SLURM_JOB_STDOUT##*/} >>@ROOT@/work/log\n\
                [ $SLURM_JOB_NAME != slow ] || sleep 600";
    let cluster = Cluster::builder()
        .layout("tiny")
        .conf("PrologSlurmctld=@ROOT@/etc/prolog-*\nPrologEpilogTimeout=3")
        .script("prolog-1", note)
        .script("prolog-2", note)
        .start();
    cluster.sh("FROM_USER=1 sbatch -W -J quick --comment=c -o %x.out --wrap true").success();
    assert_eq!(cluster.read("work/log"), "prolog-2 quick c quick.out\nprolog-1 quick c quick.out\n");
    let job = cluster.out("submit -J slow --wrap 'touch ran'");
    wait_until("the time limit", || cluster.read("log/slurmctld.log").contains("prolog-2 was killed after 3 s"));
    cluster.await_out(&format!("field {job} Restarts"), "Restarts=1");
    assert!(!cluster.path("work/ran").exists());
}

#[test]
fn mail_goes_out_as_asked_and_only_to_addresses() {
    let cluster = Cluster::builder()
        .layout("tiny")
        .conf("MailProg=@ROOT@/etc/mail\nMailDomain=site.test")
        .script("mail", "#!/bin/sh\necho \"$1|$2|$3|$SLURM_JOB_MAIL_TYPE\" >>@ROOT@/work/mail")
        .start();
    let sent = "sed 's/[0-9][0-9]:[0-9:]*/T/' mail | sort";
    cluster.sh("sbatch -W -J fit --mail-type=BEGIN,FAIL --mail-user=ann --wrap 'exit 2'");
    cluster.await_out(
        sent,
        "-s|Slurm Job_id=1 Name=fit Began, Queued time T|ann@site.test|Began\n\
         -s|Slurm Job_id=1 Name=fit Failed, Run time T, FAILED, ExitCode 2|ann@site.test|Failed",
    );
    cluster.out("rm mail; sbatch -W --mail-type=END --mail-user='|touch x' --wrap true");
    wait_until("the refusal", || cluster.read("log/slurmctld.log").contains("is not a mail address"));
    cluster.out("sbatch -W -J many -a 1-3 --mail-type=END --mail-user=b@lab.test --wrap true");
    let summary = "-s|Slurm Array Summary Job_id=3_* (3) Name=many Ended, COMPLETED, ExitCode [0-0]|b@lab.test|Ended";
    cluster.await_out(sent, summary);
}

/// Twenty tasks end, and each owes an epilog and a mail. Only those of the first can finish before there is a file `go`.
fn with_hooks_due() -> Cluster {
    let program = "#!/bin/sh\ncd @ROOT@/work; echo $$ >>began\n\
                   until [ $SLURM_ARRAY_TASK_ID = 1 -o -e go ]; do sleep 0.5; done\n\
                   echo ${0##*/} $SLURM_ARRAY_TASK_ID $SLURM_JOB_EXIT_CODE2 $3 >>done";
    let cluster = Cluster::builder()
        .layout("tiny")
        .conf("MailProg=@ROOT@/etc/mail\nEpilogSlurmctld=@ROOT@/etc/epilog\nMinJobAge=1")
        .script("mail", program)
        .script("epilog", program)
        .start();
    cluster
        .out("sbatch -a 1-20 --mail-type=END,ARRAY_TASKS --mail-user=ann --wrap 'exit 2'; await grep -qs epilog done");
    cluster.await_out("squeue -h -t all", "");
    cluster
}

const EACH_HOOK_ONCE: &str = "for task in $(seq 20); do echo epilog $task 2:0; echo mail $task 2:0 ann; done | sort";

#[test]
fn an_orderly_restart_neither_loses_nor_repeats_mail_and_epilogs() {
    let mut cluster = with_hooks_due();
    cluster.stop("slurmctld");
    cluster.out("touch go");
    cluster.start_controller();
    let expected = cluster.out(EACH_HOOK_ONCE);
    cluster.await_out("sort done", &expected);
    // Nothing is owed any more, so only the new job's epilog is started.
    cluster.stop("slurmctld");
    cluster.out("rm began");
    cluster.start_controller();
    cluster.out("sbatch -a 21 --wrap true; await grep -q 21 done");
    assert_eq!(cluster.out("wc -l <began"), "1");
}

#[test]
fn mail_and_epilogs_that_are_due_outlast_a_kill() {
    let mut cluster = with_hooks_due();
    cluster.restart_controller();
    cluster.out("touch go");
    cluster.await_out("sort -u done", &cluster.out(EACH_HOOK_ONCE));
}

#[test]
fn completion_scripts_that_are_due_outlast_a_kill() {
    let program = "#!/bin/sh\ncd @ROOT@/work; touch began; until [ -e go ]; do sleep 0.1; done\n\
                   echo $ARRAYTASKID $JOBNAME $JOBSTATE $EXITCODE $LIMIT $NODES $BATCH ${STDOUT##*/} >>done";
    let conf = "JobCompType=jobcomp/script\nJobCompLoc=@ROOT@/etc/completed";
    let mut cluster = Cluster::builder().layout("tiny").conf(conf).script("completed", program).start();
    cluster.out("sbatch -W -a 1-3 -w n1 -t5 -J 'a b' -o o%a --wrap 'exit 2' || await test -e began");
    cluster.restart_controller();
    cluster.out("touch go");
    let expected = cluster.out("for task in 1 2 3; do echo $task a b FAILED 2:0 00:05:00 n1 yes o$task; done");
    cluster.await_out("sort -u done", &expected);
}

#[test]
fn a_completion_record_that_cannot_be_written_is_logged() {
    let conf = "JobCompType=jobcomp/filetxt\nJobCompLoc=@ROOT@/missing/completed";
    let cluster = Cluster::builder().layout("tiny").conf(conf).start();
    cluster.out("srun -J kept true; await grep -rq 'the record was: JobId=1 .* Name=kept JobState=COMPLETED' ../log");
}

#[test]
fn power_programs_get_their_nodes() {
    let program = "#!/bin/sh\necho ${0##*/} $(scontrol show hostnames $1) >>@ROOT@/work/power\n\
                   [ -z $SLURM_RESUME_FILE ] || cp $SLURM_RESUME_FILE @ROOT@/work/resume.json";
    let cluster = Cluster::builder()
        .conf("ResumeProgram=@ROOT@/etc/resume\nSuspendProgram=@ROOT@/etc/suspend\nResumeFailProgram=@ROOT@/etc/failed")
        .conf("SuspendTime=600\nResumeTimeout=1\nNodeName=c[1-2] CPUs=1 State=CLOUD\nPartitionName=p Nodes=ALL Default=YES")
        .script("resume", program)
        .script("suspend", program)
        .script("failed", program)
        .start();
    cluster.out("sbatch -N2 --wrap true");
    cluster.await_out("grep -v suspend power | sort", "failed c1 c2\nresume c1 c2");
    cluster.out("await test -s resume.json");
    let file: serde_json::Value = serde_json::from_str(&cluster.read("work/resume.json")).unwrap();
    assert_eq!([&file["all_nodes_resume"], &file["jobs"][0]["nodes_resume"]], ["c[1-2]"; 2]);
    assert_eq!(file["jobs"][0]["job_id"], 1);
}
