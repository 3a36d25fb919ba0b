use crate::devices::rig::{NVML_IS_CLOSED, Rig, node, with_smi};

#[test]
fn a_drained_node_lets_go_of_the_driver_once_its_gpus_are_free() {
    let mut rig = Rig::prepare(with_smi(node("gpu:2", "AutoDetect=nvml", "")), 2).started();
    let job = rig.hold("-G1");
    rig.out("scontrol update nodename=g1 state=drain reason=reset");
    rig.write("nvml/recovery/GPU-1", "1");
    rig.await_health("healthy warning");
    assert!(rig.sh("nvidia-smi -r -i GPU-1").stdout.contains("In use"));
    rig.end(&job);
    rig.out(&format!("await {NVML_IS_CLOSED}"));

    // A daemon that starts on a drained node learns of it too.
    rig.kill("slurmd.g1");
    rig.start_node("g1");
    rig.await_out("grep -c 'started for node' ../log/slurmd.g1.log", "2");
    rig.out("await nvidia-smi -r -i GPU-1; scontrol update nodename=g1 state=resume");
    assert_eq!(rig.out("srun -G2 printenv SLURM_STEP_GPUS"), "0,1");
}

#[test]
fn an_epilog_resets_its_card_while_other_jobs_run_and_start() {
    let epilog = "#!/bin/sh\ncd @ROOT@/work; [ $SLURM_JOB_GPUS = 1 ] || exit 0\ntouch began\n\
                  until [ -e go ]; do sleep 0.1; done; exec ../etc/nvidia-smi -r -i GPU-1\n";
    let builder = with_smi(node("gpu:3", "AutoDetect=nvml", "")).script("epilog", epilog);
    let mut rig = Rig::prepare(builder.conf("Epilog=@ROOT@/etc/epilog"), 3).started();
    let [neighbour, job] = [rig.hold("-G1"), rig.hold("-G1")];
    rig.write("nvml/recovery/GPU-1", "1");
    rig.await_health("healthy warning healthy");
    rig.out(&format!("scancel {job}; await test -e began"));
    rig.hold("-G1");
    rig.out(&format!("touch go; await_end {job}"));
    assert_eq!(rig.out("cat resets; sinfo -h -o %T"), "GPU-1\nmixed");
    rig.await_health("healthy healthy healthy");
    assert_eq!(rig.out(&format!("field {neighbour} JobState")), "JobState=RUNNING");
    rig.set(0, &[("xids", "[95]")]);
    rig.await_health("failed healthy healthy");
}

#[test]
fn no_job_gets_a_card_that_asked_for_a_reset_during_another_jobs_epilog() {
    let epilog = "#!/bin/sh\ncd @ROOT@/work; touch began.$SLURM_JOB_ID\n\
                  [ $SLURM_JOB_ID != 1 ] || until [ -e go ]; do sleep 0.1; done\n";
    let builder = node("gpu:3", "AutoDetect=nvml", "gpu.driver_timeout_seconds = 3").script("epilog", epilog);
    let rig = Rig::prepare(builder.conf("Epilog=@ROOT@/etc/epilog"), 3).started();
    let [first, second] = [rig.hold("-G1"), rig.hold("-G1")];
    rig.out(&format!("scancel {first}; await test -e began.{first}"));
    rig.write("nvml/recovery/GPU-1", "1");
    rig.write("nvml/recovery/GPU-2", "1");
    rig.write("dev/kmsg", "4,1,0,-;NVRM: Xid (PCI:0000:03:00): 154, GPU recovery action changed\n");
    rig.await_health("healthy healthy warning");

    let next = rig.out("submit -G1 --wrap 'echo $SLURM_JOB_GPUS >>used'");
    rig.out(&format!("scancel {second}; await test -e began.{second}"));
    // A job without GPUs comes and goes, and outlasts the driver's time limit.
    rig.out("await_end $(submit --wrap 'sleep 4')");
    assert_eq!(rig.out(&format!("squeue -h -j {second} -o %T")), "COMPLETING");
    assert_eq!(rig.out(&format!("touch go; await_state {next} COMPLETED; cat used")), "0");
    rig.await_health("healthy warning warning");
}

#[test]
fn a_driver_that_crashes_takes_down_neither_slurmd_nor_a_job() {
    let mut rig = Rig::prepare(node("gpu:1", "AutoDetect=nvml", ""), 1).started();
    let job = rig.hold("-G1");
    rig.set(0, &[("crashing", "['Ecc']")]);
    rig.await_out("trestle gpus | grep -c 'helper ended'", "1");
    rig.set(0, &[("crashing", "[]")]);
    rig.await_health("healthy");
    assert_eq!(rig.out(&format!("field {job} JobState Restarts | xargs")), "JobState=RUNNING Restarts=0");
    rig.kill("slurmd.g1");
    rig.out(&format!("await {NVML_IS_CLOSED}"));
}
