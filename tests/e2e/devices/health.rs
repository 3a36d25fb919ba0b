mod cards;
mod dcgm;
mod helper;
mod load;
mod xids;

use super::rig::{Rig, node};

#[test]
fn a_failure_moves_the_job_and_costs_one_gpu() {
    let mut rig = Rig::start("");
    let job = rig.hold("-G1");
    assert_eq!(rig.read(&format!("work/{job}.gpus")), "0\n");
    rig.set(0, &[("ecc_errors", "2")]);
    rig.await_out(&format!("cat {job}.gpus"), "1");
    rig.await_health("failed healthy healthy healthy");
    let node = rig.out("scontrol show node g1");
    for told in [rig.read("log/slurmctld.log"), node, rig.read(&format!("work/{job}.err"))] {
        assert!(told.contains("GPU-0") && told.contains("2 uncorrectable ECC errors"), "{told}");
    }
    assert_eq!(rig.out("srun -G2 printenv SLURM_STEP_GPUS"), "2,3");
    rig.set(0, &[("ecc_errors", "0")]);
    assert_eq!(rig.out("srun -G3 printenv SLURM_STEP_GPUS"), "0,2,3");
}

#[test]
fn warnings_close_a_gpu_and_spare_its_job() {
    let mut rig = Rig::prepare(node("gpu:5", "AutoDetect=nvml", "health.max_temperature = 80"), 5);
    rig.set(0, &[("links", "[2]")]);
    rig.set(1, &[("links", "[1]")]);
    let mut rig = rig.started();
    let job = rig.hold("-G5");
    rig.set(0, &[("links_down", "[0]")]);
    rig.set(1, &[("celsius", "85")]);
    rig.set(2, &[("remap_pending", "true")]);
    rig.set(3, &[("retirement_pending", "true")]);
    rig.set(4, &[("xids", "[13, 31]")]);
    rig.await_out("grep -c 'Xid 31' ../log/slurmd.g1.log", "1");
    rig.await_health("warning warning warning warning healthy");
    rig.await_out(&format!("grep -c 'NVLink 0 is down\\|limit of 80 C\\|at the next reset' {job}.err"), "4");
    assert_eq!(rig.out(&format!("field {job} JobState Restarts | xargs")), "JobState=RUNNING Restarts=0");
}

#[test]
fn a_hardware_xid_and_a_lost_card_are_remembered_across_a_restart() {
    let mut rig = Rig::start("");
    rig.set(1, &[("xids", "[79]")]);
    rig.set(2, &[("lost", "true")]);
    rig.await_health("healthy failed failed healthy");
    rig.kill("slurmd.g1");
    rig.set(1, &[("xids", "[]")]);
    rig.start_node("g1");
    // CUDA does not count the card that is lost.
    assert_eq!(rig.out("srun -G2 sh -c 'echo $SLURM_STEP_GPUS $CUDA_VISIBLE_DEVICES'"), "0,3 0,2");
    rig.write("etc/trestle.toml", &(rig.read("etc/trestle.toml") + "health.ignore_xids = [79]\n"));
    rig.set(2, &[("lost", "false")]);
    rig.out("scontrol reconfigure");
    rig.await_health("healthy healthy healthy healthy");
}

#[test]
fn a_gpu_is_checked_before_a_job_starts() {
    let mut rig = Rig::prepare(node("gpu:2", "AutoDetect=nvml", ""), 2);
    rig.write(
        "etc/trestle.toml",
        &rig.read("etc/trestle.toml").replace("interval_seconds = 1", "interval_seconds = 999"),
    );
    rig.start_daemons();
    rig.set(0, &[("remap_failed", "true")]);
    let job = rig.hold("-G1");
    assert_eq!(rig.out(&format!("cat {job}.gpus; sinfo -h -o %T")), "1\nmixed");
    rig.set(1, &[("remap_pending", "true")]);
    rig.end(&job);
    rig.await_health("failed warning");
}

#[test]
fn a_call_that_hangs_costs_only_its_gpu() {
    let mut rig = Rig::start("gpu.driver_timeout_seconds = 1");
    rig.set(0, &[("hanging", "['nvml']")]);
    rig.await_out("trestle gpus | grep -c 'did not answer'", "1");
    assert_eq!(rig.out("srun -G3 printenv SLURM_STEP_GPUS"), "1,2,3");
    rig.set(0, &[("hanging", "[]")]);
    rig.await_health("healthy healthy healthy healthy");
}

#[test]
fn the_admin_may_have_whole_nodes_drained() {
    let mut rig = Rig::start("health.drain_node = true");
    rig.set(3, &[("celsius", "91")]);
    rig.await_out(
        "sinfo -h -o '%T %E' | sed 's/(.*)//'",
        "drained gpu 3  has a warning: overheating: at its slowdown limit of 90 C",
    );
}

#[test]
fn the_health_check_program_runs_with_the_nodes_name() {
    let program =
        "#!/bin/sh\n[ -e @ROOT@/work/ill ] && scontrol update nodename=$SLURMD_NODENAME state=drain reason=ill\n";
    let conf = "HealthCheckProgram=@ROOT@/etc/check\nHealthCheckInterval=1";
    let cluster = node("gpu:0", "", "").script("check", program).conf(conf).start();
    cluster.await_out("touch ill; sinfo -h -o %E", "ill");
}
