//! Security labels: `MCSPlugin`, `MCSParameters`, `--mcs-label` and `--exclusive=mcs`.

use harness::{Cluster, have_root, wait_until};

const INVALID: &str = "Invalid mcs_label specified";
const SLEEPER: &str = "-w n1 --mem=10 --wrap 'exec sleep 300'";

fn start(conf: &str) -> Cluster {
    Cluster::builder().layout("tiny").conf(conf).start()
}

fn running(cluster: &Cluster, options: &str) -> String {
    cluster.out(&format!("job=$(submit {options} {SLEEPER}); await_state $job RUNNING; echo $job"))
}

/// Submits a job that only labels keep from starting.
fn kept_out(cluster: &Cluster, options: &str) -> String {
    let job = cluster.out(&format!("submit {options} {SLEEPER}"));
    let why = cluster.out(&format!("trestle why {job}"));
    assert!(why.contains("MCS label"), "{options}: {why}");
    job
}

fn label(cluster: &Cluster, job: &str) -> String {
    cluster.out(&format!("squeue -h -j {job} -O mcslabel")).trim().to_owned()
}

#[test]
fn a_node_is_shared_within_one_label_across_a_restart() {
    let mut cluster = start("MCSPlugin=mcs/label\nMCSParameters=select");
    let first = running(&cluster, "--mcs-label=red");
    cluster.stop("slurmctld");
    cluster.start_controller();
    let second = running(&cluster, "--mcs-label=red");
    cluster.out(&format!("scancel {second}; await_state {second} CANCELLED"));
    let plain = kept_out(&cluster, "");
    cluster.out(&format!("scancel {plain}"));
    let blue = kept_out(&cluster, "--mcs-label=blue");

    for command in [format!("scontrol show job {first}"), "scontrol show node n1".to_owned()] {
        assert!(cluster.out(&command).contains("MCS_label=red"), "{command}");
    }
    assert!(cluster.out(&format!("squeue --json -j {blue}")).contains("\"mcs_label\": \"blue\""));
    cluster.out(&format!("scancel {first}; await_state {blue} RUNNING"));
    assert!(cluster.out("scontrol show node n1").contains("MCS_label=blue"));
    wait_until("the history", || cluster.out(&format!("sacct -nPX -j {first} -o McsLabel")) == "red");
}

#[test]
fn on_demand_only_exclusive_jobs_are_labelled_and_kept_apart() {
    let cluster = start("MCSPlugin=mcs/account");
    cluster.out("sacctmgr -i add account red,blue; sacctmgr -i add user $(id -un) Account=red,blue");
    cluster.sh("sbatch -A red --mcs-label=blue --wrap true").refused(INVALID);
    let plain = running(&cluster, "-A red");
    assert_eq!(label(&cluster, &plain), "(null)");
    let apart = kept_out(&cluster, "-A red --exclusive=mcs");
    assert_eq!(label(&cluster, &apart), "red");
    cluster.out(&format!("scontrol update job {apart} Account=blue"));
    assert_eq!(label(&cluster, &apart), "blue");
    cluster.sh(&format!("scontrol update job {apart} MCSLabel=red")).refused(INVALID);
}

#[test]
fn enforced_labels_follow_the_plugin() {
    let cluster = start("");
    for option in ["--mcs-label=red", "--exclusive=mcs"] {
        cluster.sh(&format!("sbatch {option} --wrap true")).refused("need an MCSPlugin");
    }
    let early = cluster.out("submit -H --wrap true");
    let configure = |plugin: &str, groups: &str| {
        cluster.out(&format!(
            "sed -i /^MCS/d $SLURM_CONF
             printf '%s\\n' MCSPlugin=mcs/{plugin} \"MCSParameters=enforced{groups}\" >>$SLURM_CONF
             scontrol reconfigure"
        ))
    };

    configure("user", "");
    wait_until("the waiting job's label", || label(&cluster, &early) == cluster.out("id -un"));
    cluster.sh("sbatch --mcs-label=nobody --wrap true").refused(INVALID);

    configure("group", ":daemon|$(id -gn)");
    assert_eq!(label(&cluster, &cluster.out("submit -H --wrap true")), cluster.out("id -gn"));
    cluster.sh("sbatch --mcs-label=daemon --wrap true").refused(INVALID);
    configure("group", ":daemon");
    cluster.sh("sbatch --wrap true").refused(INVALID);

    configure("label", "");
    cluster.sh("sbatch --wrap true").refused(INVALID);
}

#[test]
fn private_data_goes_by_label() {
    if !have_root() {
        return;
    }
    let cluster = start("MCSPlugin=mcs/account\nMCSParameters=enforced,select,privatedata\nPrivateData=jobs,nodes");
    cluster.out("sacctmgr -i add account red,blue; sacctmgr -i add user root Account=red,blue");
    cluster.out("sacctmgr -i add user nobody Account=red");
    let seen = || cluster.sh_as("nobody", "squeue -h -o %a; sinfo -hN -n n1 -o %N").success();
    assert_eq!(seen(), "n1");
    let blue = running(&cluster, "-A blue");
    assert_eq!(seen(), "");
    cluster.out(&format!("scancel {blue}"));
    running(&cluster, "-A red");
    assert_eq!(seen(), "red\nn1");
}
