//! Heterogeneous jobs and steps, through the real commands.

use harness::Cluster;

const SCRIPT: &str = r#"#!/bin/bash
#SBATCH -J pair -t 5 -w g1 -n1 -c2 --gpus=1
#SBATCH hetjob
#SBATCH -p cpu -N2 -n2
echo $SLURM_HET_SIZE $SLURM_JOB_NODELIST $SLURM_JOB_NODELIST_HET_GROUP_1 $SLURM_NTASKS_HET_GROUP_1 $SLURM_JOB_NAME_HET_GROUP_1
show='echo $SLURM_PROCID/$SLURM_NTASKS $SLURMD_NODENAME step $SLURM_STEP_ID cpus ${SLURM_CPUS_PER_TASK-none} gpus ${SLURM_GPUS-none}'
srun sh -c "$show"
srun --het-group=1 sh -c "$show" | sort
srun --het-group=0,1 sh -c "$show" | sort
srun -l echo one : -n1 echo two | sort
srun --het-group=1 -n1 sh -c 'echo $((SLURM_JOB_ID - SLURM_JOB_ID_HET_GROUP_0)); srun --overlap printenv SLURMD_NODENAME'
srun --het-group=2 true 2>&1 | grep -c 'exceeds highest hetjob index'
"#;

const PRINTED: &str = "2 g1 c[1-2] 2 pair
0/1 g1 step 0 cpus 2 gpus 1
0/2 c1 step 1 cpus none gpus none
1/2 c2 step 1 cpus none gpus none
0/3 g1 step 2 cpus 2 gpus 1
1/3 c1 step 2 cpus none gpus none
2/3 c2 step 2 cpus none gpus none
0: one
1: two
0
c1
1";

#[test]
fn a_batch_job_is_shown_steered_run_and_accounted_by_component() {
    let cluster = Cluster::builder().layout("daily").accounting().start();
    cluster.write("work/job", SCRIPT);
    let id = cluster.out("sbatch --parsable -H -o out job");
    let second = id.parse::<u32>().unwrap() + 1;
    let out = |script: &str| cluster.out(&script.replace("ID", &id)).replace(&id, "ID");
    assert_eq!(out("squeue -h -S i -j ID -o '%i %P %j %l'"), "ID+0 gpu pair 5:00\nID+1 cpu pair 5:00");
    assert_eq!(out("squeue -h -j ID+1 -O hetjobid:,hetjoboffset:"), "ID1");
    let shown = out("scontrol -o show job ID+1");
    assert!(shown.contains(&format!("HetJobId=ID HetJobOffset=1 JobName=pair HetJobIdSet=ID-{second} ")), "{shown}");
    cluster.sh(&format!("scancel {id}+1")).refused("individual component of heterogeneous job");
    cluster.sh(&format!("squeue -j {id}+2")).refused("Invalid job id");

    out("scontrol release ID");
    cluster.await_out("squeue -h", "");
    assert_eq!(cluster.read("work/out").trim_end(), PRINTED);
    assert_eq!(out("sacct -XnP -j ID -o jobid,state"), "ID+0|COMPLETED\nID+1|COMPLETED");
    assert_eq!(out("sacct -nP -j ID+1 -o jobid | xargs"), "ID+1 ID+1.1 ID+1.2 ID+1.3 ID+1.4 ID+1.5");
    assert_eq!(out(&format!("sacct -XnP -j {second} --whole-hetjob -o jobid | xargs")), "ID+0 ID+1");
    assert_eq!(out("sacct -XnP -j ID --whole-hetjob=no -o jobid"), "ID+0");
    cluster.sh("sbatch -a 1-2 : -n1 --wrap true").refused("Invalid job array specification");
}

#[test]
fn srun_and_salloc_take_components_on_the_command_line() {
    let cluster = Cluster::start("daily");
    let out = |script: &str| cluster.out(&format!("set -o pipefail; {script}"));
    assert_eq!(out("srun -l -w g1 : -p cpu -w c2 -n2 printenv SLURMD_NODENAME | sort"), "0: g1\n1: c2\n2: c2");
    // The second component goes on after the first has ended.
    let outlasts = "until [ $(squeue -h -t R | wc -l) = 1 ]; do sleep 0.05; done; exit 4";
    let failed = cluster.sh(&format!("srun true : sh -c '{outlasts}'"));
    assert!(failed.status == 4 && failed.stderr.contains("task 1: Exited with exit code 4"), "{}", failed.stderr);
    assert_eq!(out("echo word | srun -l -i 2 cat : -n2 cat"), "2: word");
    assert_eq!(out("srun -o a echo one : -o b echo two; cat a b"), "one\ntwo");
    assert_eq!(out("salloc -Q -n1 : -p cpu -n2 srun --het-group=1 printenv SLURM_JOB_PARTITION"), "cpu\ncpu");

    // In an ordinary job, the parts of a step divide its nodes.
    assert_eq!(out("salloc -Q -N2 srun -l -N1 -n1 : -N1 -n1 printenv SLURMD_NODENAME | sort"), "0: g1\n1: g2");
    cluster.sh("salloc -Q -N1 srun true : true").refused("do not fit in job");
    cluster.sh("srun --het-group=1 true").refused("expected to be used within an HetJob allocation");

    let id = out("salloc -Q --no-shell -n1 : -p cpu -w c1; squeue -h -t R -O hetjobid: | uniq");
    assert_eq!(out(&format!("srun --jobid={id} --het-group=1 printenv SLURMD_NODENAME")), "c1");
    assert_eq!(out(&format!("sbcast --jobid={id} a copy.%N; cat copy.g? copy.c1")), "one\none");
    out(&format!("scancel {id}"));
    cluster.await_out("squeue -h; find ../spool -name 'job*'", "");
}
