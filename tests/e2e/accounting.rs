//! Accounts and history on a running cluster, beyond what the lab's cases cover.

use harness::{Cluster, have_root};

fn cluster(conf: &str) -> Cluster {
    Cluster::builder().layout("accounting").accounting().conf(conf).start()
}

#[test]
fn a_dump_loads_into_another_cluster_and_survives_a_restart() {
    let (old, mut new) = (cluster(""), cluster(""));
    old.out(
        r#"sacctmgr -i <<'END'
        add qos low GraceTime=30
        add qos high Preempt=low MaxWall=2-0 MaxTRESPU=gres/gpu:a100=4 Flags=DenyOnLimit
        add account science Description="it's: #1" GrpTRES=gres/gpu=6,mem=2G
        add account optics Parent=science Fairshare=parent QOS+=high
        add user daemon Account=science,optics DefaultAccount=optics MaxJobs=3
        add user bin Account=optics Partition=gpu AdminLevel=Operator
        add coordinator Account=optics Names=daemon
END
        sacctmgr dump file=tree.cfg"#,
    );
    new.write("work/tree.cfg", &old.read("work/tree.cfg"));
    new.out("sacctmgr -i add account stale; sacctmgr -i load tree.cfg clean");
    new.restart_controller();
    let everything = "for what in qos assoc 'user withcoord' account; do sacctmgr -P show $what; done";
    assert_eq!(new.out(everything), old.out(everything));
    assert_eq!(new.out("sacctmgr -nP show account science format=Description"), "it's: #1");
}

#[test]
fn nothing_changes_without_consent_or_from_a_faulty_file() {
    let cluster = cluster("");
    cluster.sh("echo n | sacctmgr add account declined").refused("Changes Discarded");
    cluster.write("work/tree.cfg", "Account - 'fine'\nAccount - 'typo':GrpTRES=gres/gpus=4\n");
    cluster.sh("sacctmgr -i load tree.cfg").refused("tree.cfg:2");
    cluster.out("echo y | sacctmgr add account agreed");
    assert_eq!(cluster.out("sacctmgr -nP show account format=Account"), "agreed\nroot");
}

#[test]
fn a_gpu_job_shows_in_sstat_seff_sreport_and_sshare() {
    let cluster = cluster("");
    cluster.out("sacctmgr -i add account vision; sacctmgr -i add user $(id -un) Account=vision");
    let job = cluster.out(
        "job=$(submit -A vision --gpus=2 --wrap 'srun sh -c \"touch ready; until [ -e go ]; do sleep 0.1; done\"')
         await test -e ready; echo $job",
    );
    assert_eq!(cluster.out(&format!("sstat -anP -j {job} -o JobID,NTasks")), format!("{job}.batch|1\n{job}.0|1"));
    cluster.await_out(&format!("[ $(sacct -nXP -j {job} -o ElapsedRaw) -gt 0 ] && touch go && echo ran"), "ran");
    let seconds: u64 = cluster.out(&format!("await_end {job}; sacct -nXP -j {job} -o ElapsedRaw")).parse().unwrap();

    let report = "sreport -nP -T gres/gpu:a100 -t sec user top start=now-1hour end=now+1hour format=account,used";
    assert_eq!(cluster.out(report), format!("vision|{}", 2 * seconds));
    assert_eq!(cluster.out("sshare -nPU -A vision -o RawUsage"), seconds.to_string());
    let efficiency = cluster.out(&format!("seff {job}"));
    assert!(
        efficiency.contains("State: COMPLETED (exit code 0)") && efficiency.contains("GPUs: 2 (a100:2)"),
        "{efficiency}"
    );
    cluster.sh("seff 1").refused("Job not found.");
}

#[test]
fn sacct_agrees_with_squeue_and_outlasts_it() {
    let cluster = cluster("MinJobAge=2");
    cluster.out(
        "await_state $(submit -N2 --exclusive --wrap 'exec sleep 300') RUNNING
         submit -H --wrap true; submit -a 1-5%2 --wrap true; submit --begin=now+1day --wrap true",
    );
    let queue = cluster.out("squeue -h -o '%i|%T' | sort");
    assert_eq!(cluster.out("sacct -nXP -o JobID,State | sort"), queue);
    assert_eq!(cluster.out("sacct -nXP -s PD,R -o JobID,State | sort"), queue);
    cluster.out("scancel -t PD --me; scancel --me");
    cluster.await_out("squeue -h -t all", "");
    assert_eq!(cluster.out("sacct -nXP -S now-1day -o State | cut -d' ' -f1 | uniq -c | xargs"), "4 CANCELLED");
    assert!(cluster.out("sacct -B -j 70001").contains("exec sleep 300"));
}

#[test]
fn private_data_and_scripts_stay_with_their_owner() {
    if !have_root() {
        return;
    }
    let mut cluster = cluster("");
    let job = cluster.out("submit --wait --wrap 'true secret'");
    assert_eq!(cluster.sh_as("nobody", &format!("sacct -nXP -j {job} -o User")).success(), "root");
    cluster.sh_as("nobody", &format!("sacct -B -j {job}")).refused("Access/permission denied");
    cluster.add_conf("PrivateData=jobs");
    cluster.out("scontrol reconfigure");
    assert_eq!(cluster.sh_as("nobody", &format!("sacct -nXP -a; sacct -nXP -j {job}")).success(), "");
}

#[test]
fn a_drained_node_counts_as_down_time() {
    let cluster = cluster("");
    cluster.out("scontrol update NodeName=g1 State=DRAIN Reason=test");
    let report = "sreport -nP -T gres/gpu,node -t sec cluster util start=now-1hour end=now+1hour format=down";
    cluster.await_out(&format!("{report} | xargs | awk '$2 > 0 {{ print $1 / $2 }}'"), "4");
}

#[test]
fn an_array_starts_all_that_its_limit_allows_and_names_the_limit() {
    let cluster = cluster("AccountingStorageEnforce=limits");
    cluster.out("sacctmgr -i add account a MaxJobs=5; sacctmgr -i add user $(id -un) Account=a");
    cluster.out("submit -A a -a 1-7 --wrap 'exec sleep 300'");
    cluster.await_out("squeue -h -t PD -o '%K %r'", "6-7 AssocMaxJobsLimit");
}

#[test]
fn a_limit_on_one_type_of_gpu_sends_a_job_to_another() {
    let cluster = Cluster::builder()
        .accounting()
        .conf(
            "AccountingStorageEnforce=limits\nGresTypes=gpu\nNodeName=new CPUs=4 RealMemory=100 Gres=gpu:h100:2\n\
             NodeName=old CPUs=4 RealMemory=100 Gres=gpu:v100:1 Weight=9\nPartitionName=main Nodes=ALL Default=YES",
        )
        .file(
            "gres.conf",
            "NodeName=new Name=gpu Type=h100 File=@DEV@/nvidia[0-1]\nNodeName=old Name=gpu Type=v100 File=@DEV@/nvidia2\n",
        )
        .start();
    cluster.out("sacctmgr -i add account a GrpTRES=gres/gpu:h100=1; sacctmgr -i add user $(id -un) Account=a");
    cluster.out("for n in 1 2 3; do submit -A a --gpus=1 --mem-per-cpu=1 --wrap 'exec sleep 300'; done");
    cluster.await_out("squeue -h -S i -o %R", "new\nold\n(AssocGrpGRES)");
    assert!(cluster.out("trestle why 3").contains("GrpTRES=gres/gpu:h100=1; the job asks for 1, on top of 1"));
}

#[test]
fn use_lowers_a_priority_and_a_spent_budget_ends_a_job_across_a_restart() {
    let mut cluster = cluster(
        "AccountingStorageEnforce=limits\nPriorityWeightFairshare=1000\nPriorityCalcPeriod=0:01\nPriorityDecayHalfLife=0\nPriorityUsageResetPeriod=NONE",
    );
    cluster.out("sacctmgr -i add account busy,idle; sacctmgr -i add user $(id -un) Account=busy,idle");
    let holder = cluster
        .out("job=$(submit -A busy -N2 --exclusive --wrap 'exec sleep 300'); await_state $job RUNNING; echo $job");
    cluster.out("submit -A busy --wrap true; submit -A idle --wrap true");
    cluster.restart_controller();
    cluster.await_out("sprio -h -S -F -o %o", "idle\nbusy");
    cluster.out("sacctmgr -i modify account busy set GrpTRESMins=cpu=1");
    cluster.await_out(&format!("sacct -nXP -j {holder} -o State"), "TIMEOUT");
    cluster.await_out("squeue -h -o '%a %r'", "busy AssocGrpCPUMinutesLimit");
    cluster.out("sacctmgr -i modify account busy set RawUsage=0");
    cluster.await_out("squeue -h", "");
}
