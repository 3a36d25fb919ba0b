//! The ladder of repairs. The reset and RebootProgram are scripts, and `slurmd -b` stands for a boot.

use super::rig::{FAULTY_MEMORY, Rig, node, with_dcgm, with_smi};
use crate::reboot::boot;

const RANKING: &str = "trestle faults --noheader | awk '{ print $1, $2, $3, $4, $5 }'";

#[test]
fn a_card_that_asks_for_a_reset_is_emptied_reset_tested_and_used_again() {
    let builder = with_smi(with_dcgm(node("gpu:2", "AutoDetect=nvml", "repair.reset = true").accounting()));
    let rig = Rig::prepare(builder, 2).started();
    let neighbour = rig.hold("-G1");
    rig.out("submit -G1 --wrap 'touch began; until [ -e saved ]; do sleep 0.1; done'; await test -e began");
    let waiting = rig.out("submit -G1 --wrap 'echo $SLURM_JOB_GPUS | cat - resets ../dcgm/runs >seen'");

    rig.write("nvml/recovery/GPU-1", "1");
    rig.await_health("healthy warning");
    assert_eq!(rig.read("work/resets"), "", "the card's job is waited for");
    rig.write("work/saved", "");
    let seen = rig.out(&format!("await_state {waiting} COMPLETED; cat seen"));
    assert!(seen.starts_with("1\nGPU-1\n") && seen.contains("-r 1 -i 1"), "{seen}");

    assert_eq!(rig.out(&format!("field {neighbour} JobState Restarts | xargs")), "JobState=RUNNING Restarts=0");
    rig.out(&format!("kill -0 {}", rig.pid_of(&neighbour)));
    assert_eq!(
        rig.out("sacctmgr -nP show event Reason=GPU-1 format=NodeName,State | xargs"),
        "g1|FAULT g1|REPAIR g1|REPAIR"
    );
    assert_eq!(rig.out(RANKING), "g1 - 1 0 1\ng1 GPU-1 1 0 1");
}

#[test]
fn a_card_that_nothing_repairs_is_left_out_though_both_daemons_restart() {
    let reset =
        "#!/bin/sh\ncd @ROOT@/work; echo $1 >>tries; until [ -e go ]; do sleep 0.1; done; echo in use; exit 1\n";
    let settings =
        "repair.reset = true\nrepair.reset_program = 'reset-gpu'\nrepair.reboot = true\nrepair.wait_seconds = 0";
    let builder = with_dcgm(node("gpu:2", "AutoDetect=nvml", settings))
        .conf("RebootProgram=@ROOT@/etc/reboot-stand-in\nResumeTimeout=600")
        .script("reboot-stand-in", "#!/bin/sh\nrm @ROOT@/nvml/recovery/GPU-0; touch @ROOT@/work/rebooted\n")
        .script("reset-gpu", reset);
    let mut rig = Rig::prepare(builder, 2).started();
    let job = rig.hold("-G1 --no-requeue");
    rig.write("dcgm/diag.0", FAULTY_MEMORY);
    rig.write("nvml/recovery/GPU-0", "1");
    rig.await_out("cat tries", "GPU-0");
    rig.out(&format!("await_state {job} NODE_FAIL; grep 'GPU-0 must be repaired' {job}.err"));
    assert!(rig.out(&format!("trestle why {job}")).contains("GPU-0 must be repaired"));

    rig.kill("slurmd.g1");
    rig.restart_controller();
    rig.start_node("g1");
    rig.await_out("wc -l <tries", "2");
    rig.out("touch go; await test -e rebooted");
    rig.restart_controller();
    boot(&mut rig, "g1");
    rig.await_out("trestle gpus | grep -c 'left out: .*did not help: .*in use; .*3 faulty memory elements'", "1");
    assert_eq!(rig.out("sinfo -h -o %T; srun -G1 printenv SLURM_STEP_GPUS"), "idle\n1");
    assert_eq!(rig.out(RANKING), "g1 - 1 1 0\ng1 GPU-0 1 1 0");

    rig.out("trestle gpus resume g1:0");
    assert_eq!(rig.out("srun -G2 printenv SLURM_STEP_GPUS"), "0,1");
}
