//! `trestle why` and `trestle rerun`, for jobs that have ended.

use harness::Cluster;

use super::fails_in_one_line;

const NODES: &str = "SelectTypeParameters=CR_Core_Memory
    DefMemPerCPU=100
    KillWait=2
    NodeName=n[1-2] CPUs=4 RealMemory=4000
    PartitionName=main Nodes=n[1-2] Default=YES";

#[track_caller]
fn explains(cluster: &Cluster, job: &str, parts: &[&str]) {
    let why = cluster.out(&format!("trestle why {job}"));
    for part in parts {
        assert!(why.contains(&part.replace("JOB", job)), "{part:?} is not in:\n{why}");
    }
}

#[test]
fn why_names_what_ended_a_job_even_after_a_restart() {
    let mut cluster = Cluster::builder()
        .conf(NODES)
        .conf("JobAcctGatherType=jobacct_gather/linux\nJobAcctGatherParams=OverMemoryKill\nJobAcctGatherFrequency=1")
        .conf("PreemptType=preempt/partition_prio\nPreemptMode=REQUEUE")
        .conf("PartitionName=urgent Nodes=n[1-2] PriorityTier=9")
        .start();
    let user = cluster.out("id -un");
    let ended = |options: &str| cluster.out(&format!("submit -W {options} || true"));
    cluster.write("work/task", "#!/bin/sh\n[ $SLURM_PROCID = 3 ] || exec sleep 300\necho bad shape >&2; kill -SEGV $$");
    let crashed = ended("-N2 --ntasks-per-node=2 -e crash.err --wrap 'srun true; srun -K ./task'");
    cluster.write("work/greedy", "#!/bin/bash\nprintf -v text %30000000s; sleep 300; true");
    let greedy = ended("--mem=20 greedy");
    let hung = ended("--hang-timeout=0:1 --no-requeue --wrap 'sleep 300'");
    let unlaunched = ended("-o /dev/null/out --wrap true");
    let misspelt = ended("-o /dev/null --wrap 'srun pyton'");
    cluster.write("work/foreign", "#!/no/such/shell\ntrue");
    let foreign = ended("foreign");
    let array = ended("-a0-5 --wrap 'echo task $SLURM_ARRAY_TASK_ID; exit $((SLURM_ARRAY_TASK_ID % 4 == 1 ? 3 : 0))'");
    let cancelled = cluster.out(". $LAB/gpu.sh; job=$(start); stop $job; echo $job");
    let victim = cluster.out(". $LAB/gpu.sh; start -N2 --exclusive");
    let urgent = cluster.out(". $LAB/gpu.sh; start -p urgent");

    cluster.restart_controller();
    let failed_first = "Step JOB.1 (task) failed first: rank 3 on n2 was killed by signal 11 (SIGSEGV).";
    explains(&cluster, &crashed, &["Job JOB has ended: FAILED.", failed_first, "crash.err:\n", "  | bad shape"]);
    explains(&cluster, &greedy, &["It ran out of memory", "Step JOB.batch reached ", "against a limit of 20M."]);
    explains(&cluster, &hung, &["It ran into the hang timeout"]);
    explains(&cluster, &unlaunched, &["It could not be launched", "Could not open stdout file /dev/null/out"]);
    explains(
        &cluster,
        &misspelt,
        &["Step JOB.0 (pyton) failed first: it could not be launched: execve(): pyton: No such"],
    );
    explains(&cluster, &foreign, &["It could not be launched", "its first line names \"/no/such/shell\""]);
    explains(&cluster, &cancelled, &[&format!("It was cancelled by {user}")]);
    let preempted = format!("Run 1 of job JOB was preempted by job {urgent} of {user}");
    explains(&cluster, &victim, &["Job JOB is pending", &preempted]);
    let groups =
        "All 6 tasks of job JOB have ended.\n4 tasks (0,2-4): completed.\n2 tasks (1,5): exited with status 3.";
    explains(&cluster, &array, &[groups, "| task 1"]);
    explains(&cluster, &format!("{array}_5"), &["Job JOB has ended: FAILED.\nIt exited with status 3", "| task 5"]);
}

#[test]
fn why_names_the_fault_of_a_gpu() {
    let cluster = Cluster::builder()
        .conf("GresTypes=gpu\nNodeName=n1 Gres=gpu:2\nPartitionName=main Nodes=n1 Default=YES")
        .file("gres.conf", "Name=gpu File=@DEV@/nvidia[0-1]")
        .file("trestle.toml", "health.interval_seconds = 1")
        .start();
    let script = "job=$(submit -W -G2 --no-requeue --wrap 'rm $LAB_ROOT/dev/nvidia1; sleep 300') || echo $job";
    explains(&cluster, &cluster.out(script), &["It was ended by a GPU fault", "The fault: n1: ", "nvidia1"]);
}

#[test]
fn a_reruns_gpus_replace_the_old_ones_however_either_is_asked_for() {
    let cluster = Cluster::start("daily");
    for (old, new) in [("--gres=gpu:a100:1", "-G2"), ("--gres=gpu", "--gpus-per-node=2"), ("-G1", "--gres=gpu:2")] {
        let job = cluster.out(&format!("submit -W {old} --wrap 'echo $SLURM_NNODES $SLURM_GPUS_ON_NODE'"));
        assert_eq!(cluster.out(&format!("trestle logs -f $(trestle rerun --parsable {job} {new})")), "1 2", "{new}");
    }
}

#[test]
fn rerun_repeats_what_was_submitted_for_as_long_as_the_site_keeps_it() {
    let mut cluster = Cluster::builder().conf(NODES).conf("MinJobAge=1\nSchedulerParameters=bf_interval=1").start();
    cluster.write(
        "work/sub/job.sh",
        "#!/bin/sh\n#SBATCH --mem-per-cpu=50\necho $1 $WORD ${SLURM_MEM_PER_NODE-none} ${PWD##*/}",
    );
    let job = cluster.out("cd sub; WORD=kept submit -W -J fit -o %j.out job.sh argument; rm job.sh");
    let array = cluster.out("submit -W -a1-5%2 --comment=seeds --wrap '[ $((SLURM_ARRAY_TASK_ID % 2)) = 1 ]' || true");
    let both = cluster.out("submit -W -n1 : -n2 --wrap 'echo $SLURM_NTASKS_HET_GROUP_1'");
    cluster.await_out("squeue -h -t all", "");
    cluster.restart_controller();

    let rerun = |words: &str| cluster.out(&format!("trestle logs -f $(WORD=other trestle rerun --parsable {words})"));
    assert_eq!(rerun(&format!("{job} --mem=200")), "argument kept 200 sub");
    assert_eq!(rerun(&format!("{job} --export=ALL,WORD=new")), "argument new none sub");
    assert_eq!(rerun(&format!("{both} : -n3")), "3");
    let held = cluster.out(&format!("trestle rerun {array} -H --failed --parsable"));
    assert_eq!(cluster.out(&format!("squeue -h -j {held} -o '%K %k'")), "2,4%2 seeds");
    assert_eq!(cluster.out(&format!("squeue -h -o %K -j $(trestle rerun {array} -H --parsable)")), "1-5%2");
    let slow = "job=$(submit --wrap 'trap \"\" TERM; touch deaf; sleep 300'); await test -e deaf; scancel $job";
    cluster.out(&format!("{slow}; trestle rerun $job -H"));
    assert!(!cluster.sh(&format!("sacct -j {job} --env-vars")).stdout.contains("kept"));

    for (words, cause) in [
        ("999".to_owned(), "Invalid job id specified for job 999"),
        (held, "has not ended"),
        (format!("{job} --failed"), "nothing that has failed"),
        (format!("{job} other.sh"), "only options may follow"),
        (cluster.out("srun printenv SLURM_JOB_ID"), "not a batch job"),
    ] {
        fails_in_one_line(&cluster.sh(&format!("trestle rerun {words}")), cause);
    }
    cluster.write("etc/trestle.toml", "[history]\nrerun_days = 0\n");
    fails_in_one_line(&cluster.sh(&format!("scontrol reconfigure; trestle rerun {job}")), "no longer kept");
}
