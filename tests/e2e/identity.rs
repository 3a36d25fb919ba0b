//! Who a user is, which groups they are in, and what that lets them do.
//!
//! The controller gets a user database of its own: files that are mounted over /etc/passwd and /etc/group where only it
//! sees them. The node keeps the host's, which has none of these users.

use harness::{Cluster, have_program, have_root, wait_until};

const ADA: &str = "setpriv --reuid=40001 --regid=40001 --clear-groups";
const USERS: &str = "Ada:x:40001:40001::/home/ada:/bin/sh\nada@example.org:x:40001:40001::/home/ada:/bin/sh\n";
const GROUPS: &str = "ada:x:40001:\nlab:x:40100:Ada\nLAB@example.org:x:40100:Ada\n";

fn can_stand_in() -> bool {
    have_root() && have_program("unshare") && have_program("nsenter")
}

/// In place, so that the controller's mounts see it.
fn set_database(cluster: &Cluster, users: &str, groups: &str) {
    std::fs::write(cluster.path("etc/passwd"), format!("root:x:0:0::/root:/bin/sh\n{users}")).unwrap();
    std::fs::write(cluster.path("etc/group"), format!("root:x:0:\n{groups}")).unwrap();
}

fn start_controller(cluster: &mut Cluster) {
    let mounts = "for file in passwd group nsswitch.conf; do mount --bind etc/$file /etc/$file; done";
    cluster.spawn("slurmctld", &["unshare", "--mount", "sh", "-ec", &format!("{mounts}; exec slurmctld -D")]);
    wait_until("the controller", || cluster.sh("scontrol ping").stdout.contains(" is UP"));
}

fn start(conf: &str, groups: &str) -> Cluster {
    let sources = "passwd: files\ngroup: files\nhosts: files\n";
    let mut cluster = Cluster::builder().layout("tiny").conf(conf).file("nsswitch.conf", sources).prepare();
    set_database(&cluster, USERS, groups);
    start_controller(&mut cluster);
    cluster.start_node("n1");
    cluster.await_idle();
    cluster
}

/// Makes a command see the controller's database.
fn beside_controller(cluster: &Cluster) -> String {
    format!("nsenter --target={} --mount --wd=.", cluster.pid("slurmctld"))
}

#[test]
fn any_name_of_a_user_or_group_means_its_id() {
    if !can_stand_in() {
        return;
    }
    let conf = "AccountingStorageEnforce=associations\nPartitionName=lab Nodes=n1 AllowGroups=LAB@example.org";
    let cluster = start(conf, GROUPS);
    let there = beside_controller(&cluster);
    cluster.sh(&format!("{ADA} srun true")).refused("Invalid account");
    cluster.out("sacctmgr -i add account physics; sacctmgr -i add user ada@example.org Account=physics");
    assert_eq!(cluster.out(&format!("{ADA} srun -p lab printenv SLURM_JOB_ACCOUNT SLURM_JOB_USER")), "physics\nAda");
    assert_eq!(
        cluster.out(&format!("{ADA} sinfo -h -p lab,main -o %R | sort; {ADA} sshare -nPU -o User")),
        "lab\nmain\nada@example.org"
    );

    let reserve = format!("{there} scontrol create reservation StartTime=now Duration=60 Nodes=n1 Flags=OVERLAP");
    cluster.out(&format!(
        "{reserve} ReservationName=hers Users=ada@example.org
         {reserve} ReservationName=theirs Groups=LAB@example.org
         {reserve} ReservationName=others Users=-ada@example.org"
    ));
    cluster.out(&format!("{ADA} sbatch -H --reservation=hers,theirs --wrap true"));
    cluster.sh(&format!("{ADA} sbatch -H --reservation=others --wrap true")).refused("Access denied to requested");

    let roots = cluster.out("submit -H --wrap true");
    cluster.sh(&format!("{ADA} scontrol update JobId={roots} Comment=x")).refused("the job is another user's");
    cluster.out("sacctmgr -i add coordinator Account=root Names=ada@example.org");
    cluster.out(&format!("{ADA} scontrol update JobId={roots} Comment=x; {ADA} sacctmgr -i add account optics"));
    cluster.out("sacctmgr -i modify user ada@example.org set AdminLevel=Administrator");
    cluster.out(&format!("{ADA} scontrol update PartitionName=lab State=DOWN"));

    // The uid goes to someone else, who inherits nothing.
    set_database(&cluster, "bob:x:40001:40001::/:/bin/sh\n", "");
    cluster.out("scontrol reconfigure");
    cluster.sh(&format!("{ADA} scontrol update PartitionName=lab State=UP")).refused("only an administrator");
    cluster.sh(&format!("{ADA} sbatch -H --wrap true")).refused("Invalid account");
}

#[test]
fn sacctmgr_keeps_names_in_lower_case_unless_told_otherwise() {
    if !can_stand_in() {
        return;
    }
    let cluster = start("AccountingStorageEnforce=associations", GROUPS);
    let users = "sacctmgr -nP show user format=User | xargs";
    cluster.out("sacctmgr -i add account physics,optics; sacctmgr -i add user Ada Account=physics");
    assert_eq!(cluster.out(&format!("{users}; {ADA} srun printenv SLURM_JOB_ACCOUNT")), "ada root\nphysics");
    cluster.write("etc/trestle.toml", "users.preserve_case = true");
    cluster.out("scontrol reconfigure; sacctmgr -i add user Bob Account=physics");
    cluster.write("etc/trestle.toml", "");
    cluster.out("scontrol reconfigure; sacctmgr -i add user Bob Account=optics");
    assert_eq!(cluster.out(users), "Bob ada root");
}

#[test]
fn a_waiting_job_does_not_start_once_its_user_has_left_the_group() {
    if !can_stand_in() {
        return;
    }
    let mut cluster = start("PartitionName=lab Nodes=n1 AllowGroups=lab", GROUPS);
    let left = "ada:x:40001:\nlab:x:40100:\n";
    // Her session keeps the group, as after newgrp.
    let ada = "setpriv --reuid=40001 --regid=40100 --clear-groups";
    let job = cluster.out(&format!("{ada} sbatch --parsable -H -p lab -o /dev/null --wrap true"));
    set_database(&cluster, USERS, left);
    cluster.out(&format!("{ada} scontrol release {job}; has_reason {job} PartitionConfig"));
    assert!(cluster.out(&format!("trestle why {job}")).contains("Partition lab is for lab"));

    // Nobody has to tell the controller that she is back.
    cluster.add_conf("GroupUpdateTime=1");
    cluster.stop("slurmctld");
    start_controller(&mut cluster);
    cluster.out(&format!("has_reason {job} PartitionConfig"));
    set_database(&cluster, USERS, GROUPS);
    cluster.out(&format!("await_state {job} COMPLETED"));
}

#[test]
fn every_rule_of_entry_holds_while_a_job_waits() {
    if !have_root() {
        return;
    }
    let cluster = Cluster::builder().layout("tiny").accounting().start();
    cluster.out("sacctmgr -i add account physics; sacctmgr -i add user daemon Account=physics");
    let job = cluster.sh_as("daemon", "submit -H -o /dev/null --wrap true").success();
    let partition = "scontrol update PartitionName=main";
    let qos = "sacctmgr -i modify qos normal set";
    for (close, reason, open) in [
        (format!("{partition} RootOnly=YES"), "PartitionConfig", format!("{partition} RootOnly=NO")),
        (format!("{partition} ReqResv=YES"), "PartitionConfig", format!("{partition} ReqResv=NO")),
        (format!("{partition} AllocNodes=elsewhere"), "PartitionConfig", format!("{partition} AllocNodes=ALL")),
        (format!("{qos} Flags+=RequiresReservation"), "InvalidQOS", format!("{qos} Flags-=RequiresReservation")),
    ] {
        cluster
            .out(&format!("{close}; scontrol release {job}; has_reason {job} {reason}; scontrol hold {job}; {open}"));
    }
    cluster.out(&format!("scontrol release {job}; await_state {job} COMPLETED"));
}

#[test]
fn requeuing_a_finished_job_does_not_get_round_the_limit_on_submissions() {
    if !have_root() {
        return;
    }
    let cluster = Cluster::builder().layout("tiny").conf("AccountingStorageEnforce=limits").start();
    cluster.out(
        "sacctmgr -i modify qos normal set MaxSubmitPU=1
         await_state $(submit --wrap true) COMPLETED; submit -H --wrap true",
    );
    cluster.sh("scontrol requeue 1").refused("MaxSubmitJobsPerUser=1");
    cluster.out("scancel 2; scontrol requeue 1");
}

#[test]
fn a_task_has_all_of_300_groups_on_a_node_that_does_not_know_its_user() {
    if !can_stand_in() {
        return;
    }
    let groups: String = (41_000..41_300).map(|gid| format!("g{gid}:x:{gid}:Ada\n")).collect();
    let cluster = start("PartitionName=last Nodes=n1 AllowGroups=g41299", &groups);
    assert_eq!(cluster.out(&format!("{ADA} srun -p last id -G | wc -w")), "301");
    cluster.out(&format!("{ADA} sbatch -W --export=NONE -o out --wrap 'echo $USER $HOME'"));
    assert_eq!(cluster.read("work/out"), "Ada /home/ada\n");
}

#[test]
fn rules_and_groups_outlast_a_database_that_is_offline_or_hangs() {
    if !can_stand_in() {
        return;
    }
    let mut cluster =
        start("AccountingStorageEnforce=associations\nPartitionName=lab Nodes=n1 AllowGroups=lab", GROUPS);
    cluster.out("sacctmgr -i add account physics; sacctmgr -i add user ada@example.org Account=physics");
    let run = format!("{ADA} srun -p lab sh -c 'echo $SLURM_JOB_USER $SLURM_JOB_ACCOUNT $(id -G)'");
    let expected = "Ada physics 40001 40100";
    assert_eq!(cluster.out(&run), expected);

    set_database(&cluster, "", "");
    cluster.stop("slurmctld");
    start_controller(&mut cluster);
    cluster.await_idle();
    assert_eq!(cluster.out(&run), expected);

    // Opening a pipe that nobody writes to never returns.
    cluster.out(&format!("mkfifo pipe; {} mount --bind pipe /etc/passwd", beside_controller(&cluster)));
    cluster.out("scontrol reconfigure");
    assert_eq!(cluster.out(&run), expected);
}
