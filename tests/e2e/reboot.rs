//! RebootProgram only leaves a mark, and `slurmd -b` stands for the boot.

use harness::Cluster;

const STATE: &str = "sinfo -h -o '%T|%E'";

/// Boot times are in seconds, so the second of the last one must have passed.
pub fn boot(cluster: &mut Cluster, node: &str) {
    let daemon = format!("slurmd.{node}");
    cluster.out(&format!(
        "last=$(SLURM_TIME_FORMAT=%s scontrol show node {node} | grep -o 'BootTime=[0-9]*' | cut -d= -f2)
         await eval '[ $(date +%s) -gt $last ]'"
    ));
    cluster.kill(&daemon);
    cluster.spawn(&daemon, &["slurmd", "-D", "-b", "-N", node]);
}

#[test]
fn a_node_is_rebooted_for_an_administrator_and_for_a_job() {
    let script = "#!/bin/sh\necho \"$SLURMD_NODENAME $1\" >>@ROOT@/work/reboots\n";
    let mut cluster = Cluster::builder().layout("tiny").accounting().script("reboot-stand-in", script).start();
    cluster.sh("scontrol reboot n1").refused("RebootProgram isn't defined");
    cluster.sh("sbatch --reboot --wrap true").refused("RebootProgram isn't defined");
    cluster.add_conf("RebootProgram=\"@ROOT@/etc/reboot-stand-in now\"\nResumeTimeout=600");
    cluster.out("scontrol reconfigure");
    for (words, error) in [
        ("reboot ASAP", "Missing node list"),
        ("reboot nextstate=idle n1", "Invalid state: idle"),
        ("reboot n9", "Invalid node name specified"),
        ("cancel_reboot n1", "Invalid node state transition"),
    ] {
        cluster.sh(&format!("scontrol {words}")).refused(error);
    }

    let job = cluster.out("job=$(submit --wrap 'sleep 300'); await_state $job RUNNING; echo $job");
    assert_eq!(cluster.out(&format!("scontrol reboot n1; {STATE}")), "mixed@|reboot requested");
    assert_eq!(cluster.out(&format!("scontrol cancel_reboot n1; {STATE}")), "mixed|none");
    assert_eq!(cluster.out(&format!("scontrol reboot asap Reason='new kernel' ALL; {STATE}")), "draining@|new kernel");
    let shown = cluster.out("scontrol show node n1");
    assert!(shown.contains("State=MIXED+DRAIN+REBOOT_REQUESTED ") && shown.contains("NextState=RESUME"), "{shown}");
    cluster.restart_controller();
    cluster.out(&format!("scancel {job}"));
    cluster.await_out("cat reboots", "n1 now");

    // Neither restart is a reboot, and neither brings a second one.
    cluster.kill("slurmd.n1");
    cluster.restart_controller();
    cluster.start_node("n1");
    cluster.await_out("sinfo -h --responding -t reboot_issued -o '%T|%E'", "reboot^|new kernel : reboot issued");
    boot(&mut cluster, "n1");
    cluster.await_out(STATE, "idle|none");
    assert!(cluster.out("sacctmgr -nP show event format=State,Reason").contains("|new kernel : reboot issued"));

    let job = cluster.out("submit --reboot --wrap 'cp reboots seen'");
    cluster.await_out("wc -l <reboots", "2");
    assert_eq!(cluster.out("squeue -h -O State,Reboot,NumCPUs | xargs; sinfo -h -o %T"), "CONFIGURING 1 8\nallocated#");
    boot(&mut cluster, "n1");
    assert_eq!(cluster.out(&format!("await_state {job} COMPLETED; cat seen")), "n1 now\nn1 now");
    assert_eq!(cluster.out("trestle faults --noheader"), "");
}

#[test]
fn nodes_are_ranked_by_the_faults_that_the_controller_remembers() {
    let conf = "PrivateData=jobs\nNodeName=n[1-2] CPUs=1\nPartitionName=main Nodes=ALL Default=YES";
    let mut cluster = Cluster::builder().conf(conf).accounting().start();
    cluster.out(
        "job=$(submit -w n2 --no-requeue --wrap 'sleep 300'); await_state $job RUNNING
         scontrol update NodeName=n2 State=DOWN Reason=cable; await_end $job",
    );
    cluster.out(
        "for _ in 1 2; do for state in FAIL RESUME; do scontrol update NodeName=n1 State=$state Reason=fan; done; done",
    );
    cluster.restart_controller();
    let ranking = |by| cluster.out(&format!("trestle faults --noheader --by {by} | awk '{{ print $1, $3, $4, $7 }}'"));
    assert_eq!([ranking("faults"), ranking("jobs")], ["n1 2 0 fan\nn2 1 1 cable", "n2 1 1 cable\nn1 2 0 fan"]);
    assert_eq!(cluster.out("trestle faults --log --noheader -w n2 | awk '{ print $3 }' | xargs"), "fault job_hurt");
    assert!(cluster.out("trestle faults --json").contains("\"jobs_hurt\": 1"));
    assert_eq!(cluster.out("sacctmgr -nP show event Nodes=n2 format=State,Reason"), "DOWN|cable");
    if harness::have_root() {
        let last = cluster.sh_as("daemon", "trestle faults --log --noheader -w n2 | tail -1").success();
        assert!(last.ends_with(" a job has lost it"), "{last}");
    }
}
