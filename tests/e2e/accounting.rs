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

#[test]
fn a_fraction_counts_as_the_part_of_a_gpu_that_it_holds() {
    let mut cluster = Cluster::builder()
        .accounting()
        .conf(
            "AccountingStorageEnforce=limits\nGresTypes=gpu,shard\nAccountingStorageTRES=gres/gpu\n\
             PriorityType=priority/multifactor\nPriorityWeightTRES=gres/gpu=1000\n\
             NodeName=g CPUs=8 RealMemory=1000 Gres=gpu:a100:2,shard:8\nDefMemPerCPU=10\n\
             PartitionName=main Nodes=ALL Default=YES TRESBillingWeights=GRES/gpu=1,GRES/shard=5",
        )
        .file("gres.conf", "Name=gpu Type=a100 File=@DEV@/nvidia[0-1]\nName=shard Count=8\n")
        .start();
    cluster.out("sacctmgr -i add account a GrpTRES=gres/gpu:a100=1; sacctmgr -i add user $(id -un) Account=a");
    cluster.out("for part in 0.2 a100:0.25 0.5 0.25; do submit -A a --gpus=$part --wrap 'exec srun sleep 300'; done");
    cluster.out("submit -A a --gres=shard:2 --wrap 'exec sleep 300'");
    cluster.await_out("squeue -h -S i -o %R", "g\ng\ng\n(AssocGrpGRES)\ng");
    assert!(cluster.out("trestle why 4").contains("GrpTRES=gres/gpu:a100=1; the job asks for 0.25, on top of 1"));
    assert_eq!(cluster.out("sprio -h -j 4 -o %T | xargs"), "gres/gpu=125");

    let part = "gres/gpu:a100=0.25,gres/gpu=0.25,gres/shard:a100=1,gres/shard=1,mem=10M,node=1";
    let rows = format!("billing=0.25,cpu=1,{part}\ncpu=1,{part}\ncpu=1,{part}");
    cluster.await_out("sacct -nP -j 1 -o AllocTRES", &rows);
    cluster.restart_controller();
    assert_eq!(cluster.out("sacct -nP -j 1 -o AllocTRES"), rows);
    assert_eq!(cluster.out("sacct -nXP -j 1,5 -o ReqGRES"), "gpu:0.2\nshard:2");
    assert!(cluster.out("seff 1").contains("GPUs: 0.25 (a100:0.25)"));
}

#[test]
fn the_task_that_read_or_wrote_most_is_named_with_its_node() {
    let cluster = cluster("");
    cluster.write(
        "work/task",
        "case $SLURM_PROCID in 1) head -c 40M /dev/zero >/dev/null ;; 2) head -c 60M /dev/zero | tail -c 1 ;; esac
         touch done$SLURM_PROCID
         [ $SLURM_PROCID = 2 ] || until [ -e go ]; do sleep 0.5; done",
    );
    let job = cluster.out("submit -N2 --ntasks-per-node=2 --wrap 'srun sh task'");
    let fields = "-nP -o MaxDiskRead,MaxDiskReadNode,MaxDiskReadTask,MaxDiskWrite,MaxDiskWriteNode,MaxDiskWriteTask";
    let whole = r"sed 's/\.[0-9]*M/M/g'";
    cluster.await_out(&format!("sstat -j {job}.0 {fields} 2>&1 | {whole}"), "120M|g2|2|60M|g2|2");
    cluster.out(&format!("touch go; await_end {job}"));
    assert_eq!(cluster.out(&format!("sacct -j {job}.0 {fields} | {whole}")), "120M|g2|2|60M|g2|2");
    let least = cluster.out(&format!("sacct -nP -j {job}.0 -o TRESUsageOutMin | cut -d= -f2"));
    assert!(least.parse::<u64>().unwrap() < 1 << 20, "{least}");
}

#[test]
fn a_hold_leaves_the_time_that_was_planned_before_it() {
    let cluster = cluster("");
    cluster.out("await_state $(submit -N2 --exclusive --gres=none --wrap 'exec sleep 300') RUNNING");
    let job = cluster.out("submit -c1 --mem=1000 --wrap true");
    let planned = "sreport -nP -T mem -t sec cluster util start=now-1hour end=now+1hour format=planned";
    cluster.await_out(&format!("[ $({planned}) -ge 1000 ] && echo some"), "some");
    cluster.out(&format!("scontrol hold {job}"));
    let held = cluster.out(planned);
    assert_ne!(held, "0");
    cluster.out(&format!("scancel {job}"));
    assert_eq!(cluster.out(planned), held);
}

#[test]
fn every_change_through_sacctmgr_is_a_transaction() {
    let mut cluster = cluster("");
    cluster.out(
        "sacctmgr -i <<'END'
        add qos short MaxWall=10
        add account optics,vision
        add user daemon Account=optics
        modify account optics,vision set GrpTRES=gres/gpu=8
        modify user daemon set AdminLevel=Operator
        modify qos short set MaxWall=-1 Priority=3
        modify account vision set RawUsage=0
        add coordinator Account=optics Names=daemon
        delete user daemon
END
        echo n | sacctmgr delete qos short || true",
    );
    cluster.restart_controller();
    let shown = |words: &str| cluster.out(&format!("sacctmgr -nP show transactions {words}"));
    assert_eq!(
        shown("format=Action | uniq | paste -sd,"),
        "Add QOS,Add Accounts,Add Associations,Add Users,Add Associations,Modify Associations,Modify Users,Modify QOS,\
         Modify Associations,Add Account Coord,Remove Account Coords,Remove Associations,Remove Users"
    );
    assert_eq!(
        shown("Action='Modify Associations' Accounts=vision format=Account,Info"),
        "optics,vision|GrpTRES=gres/gpu=8\nvision|RawUsage=0"
    );
    assert_eq!(shown("Action='modify qos' format=Where,Info"), "(name='short')|Priority=3, MaxWallDurationPerJob=");
    assert_eq!(shown("Users=daemon Action='Modify Users' Start=now-1hour format=Info"), "AdminLevel=Operator");
    assert_eq!([shown("Actor=bin"), shown("End=now-1hour")], ["", ""]);
    cluster.sh("sacctmgr show transactions Action=add").refused("You gave a bad action 'add'.");
}

#[test]
fn events_tell_why_nodes_were_out_and_what_size_the_cluster_had() {
    let mut cluster = cluster("");
    cluster.out(
        "scontrol update NodeName=g1 State=DRAIN Reason=fans; scontrol update NodeName=g1 State=DRAIN Reason=pump
         scontrol update NodeName=g1 State=RESUME; scontrol update NodeName=g2 State=DOWN Reason=dead",
    );
    // A size that lasts less than a second is not kept.
    cluster.await_out("sacctmgr -nP show event Event=Cluster format=Duration | grep -vc 00:00:00", "1");
    cluster.add_conf("NodeName=later CPUs=4 NodeAddr=127.0.1.1 State=FUTURE");
    cluster.restart_controller();
    let shown = |words: &str| format!("sacctmgr -nP show event {words}");
    cluster.await_out(&shown("Event=Cluster format=ClusterNodes,CPUCount"), "g[1-2]|16\ng[1-2],later|20");
    let nodes = |words: &str| cluster.out(&shown(&format!("{words} format=NodeName,State,Reason")));
    assert_eq!(nodes("Event=Node"), "g1|DRAIN|fans\ng1|DRAIN|pump\ng2|DOWN|dead\nlater|FUTR|");
    assert_eq!(nodes("CondFlags=Open MinCPUs=8"), "g2|DOWN|dead");
    assert_eq!([nodes("States=drain"), nodes("States=drain All_Time Reason=ump")], ["", "g1|DRAIN|pump"]);
    assert_eq!(nodes("Nodes=g[2-3] User=$(id -un)"), "g2|DOWN|dead");
    cluster.sh("sacctmgr show event States=hot").refused("Invalid state: hot");
}

#[test]
fn private_data_hides_events_and_others_transactions() {
    if !have_root() {
        return;
    }
    let mut cluster = cluster("");
    cluster.out("sacctmgr -i add account secret");
    let transactions = "sacctmgr -nP show transactions ID=1 format=Where";
    assert_eq!(
        cluster.sh_as("nobody", &format!("sacctmgr show event >/dev/null && {transactions}")).success(),
        "secret"
    );
    cluster.add_conf("PrivateData=events,accounts");
    cluster.out("scontrol reconfigure");
    assert_eq!(cluster.sh_as("nobody", transactions).success(), "");
    cluster.sh_as("nobody", "sacctmgr show event").refused("Access/permission denied");
}

#[test]
fn a_job_is_not_charged_while_it_is_completing() {
    let mut cluster = cluster("PriorityDecayHalfLife=0\nPriorityUsageResetPeriod=NONE");
    let (epilog, gate) = (cluster.path("work/epilog"), cluster.path("work/go"));
    cluster.write("work/epilog", &format!("#!/bin/sh\nuntil [ -e {} ]; do sleep 0.1; done\n", gate.display()));
    cluster.add_conf(&format!("Epilog={}", epilog.display()));
    cluster.out("chmod +x epilog; scontrol reconfigure");
    cluster.out("sacctmgr -i add account a; sacctmgr -i add user $(id -un) Account=a");
    let job = cluster.out("job=$(submit -A a -c4 --wrap 'sleep 1'); await_state $job COMPLETING; echo $job");
    let is_later = format!("[ $(date +%s) -gt $(SLURM_TIME_FORMAT=%s sacct -nXP -j {job} -o End) ] && echo later");
    cluster.await_out(&is_later, "later");
    let (ran, charged) = (cluster.out(&format!("sacct -nXP -j {job} -o CPUTimeRaw")), "sshare -nPU -A a -o RawUsage");
    assert_eq!(cluster.out(charged), ran);
    cluster.restart_controller();
    cluster.out(&format!("touch go; await_end {job}"));
    assert_eq!(cluster.out(charged), ran);
}

#[test]
fn the_steps_of_a_suspended_job_are_suspended() {
    let cluster = Cluster::builder().layout("tiny").start();
    let job =
        cluster.out("j=$(submit --wrap 'srun sh -c \"touch ready; exec sleep 300\"'); await test -e ready; echo $j");
    for (verb, state) in [("suspend", "SUSPENDED"), ("resume", "RUNNING")] {
        cluster.out(&format!("scontrol {verb} {job}"));
        cluster.await_out(&format!("sacct -nP -j {job} -o State"), &[state; 3].join("\n"));
    }
}
