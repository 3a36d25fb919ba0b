use crate::devices::rig::{Rig, node};

#[test]
fn a_card_off_the_bus_costs_only_itself() {
    let mut rig = Rig::prepare(node("gpu:4", "AutoDetect=nvml", ""), 4);
    rig.set(0, &[("links", "[2, 2]")]);
    rig.set(1, &[("links", "[1, 1]")]);
    let mut rig = rig.started();
    let job = rig.hold("-G1");
    assert_eq!(rig.out(&format!("cat {job}.gpus")), "2");
    rig.set(1, &[("lost", "true")]);
    rig.set(3, &[("lost", "true"), ("mute", "true")]);
    rig.await_health("healthy failed healthy failed");
    assert_eq!(rig.out("srun -G1 --gpu-freq=low sh -c 'echo $SLURM_STEP_GPUS; cat ../nvml/set/*' | xargs"), "0 210");
    assert_eq!(rig.out(&format!("field {job} JobState Restarts | xargs")), "JobState=RUNNING Restarts=0");
}

#[test]
fn the_drivers_verdict_and_the_fabric_close_a_card_until_they_clear() {
    let mut rig = Rig::prepare(node("gpu:5", "AutoDetect=nvml", ""), 5);
    let registered = "{ state = 3, cluster = '00112233-4455-6677-8899-aabbccddeeff', clique = 7 }";
    rig.write("nvml/recovery/GPU-0", "1");
    rig.write("nvml/recovery/GPU-1", "2");
    rig.set(2, &[("fabric", "{ state = 2 }")]);
    rig.set(3, &[("fabric", "{ state = 3, status = 10 }")]);
    rig.set(4, &[("fabric", "{ state = 3 }")]);
    let mut rig = rig.started();
    rig.await_health("warning warning warning warning healthy");
    assert_eq!(rig.out("slurmd -G -N g1 | grep -o 'Remedy=[^ ]*' | cut -d= -f2 | xargs"), "Reset Reboot Wait Wait");
    assert_eq!(rig.out("srun -G1 printenv SLURM_STEP_GPUS"), "4");

    rig.out("rm ../nvml/recovery/*");
    rig.set(2, &[("fabric", registered)]);
    rig.set(3, &[("fabric", "{}")]);
    rig.await_health("healthy healthy healthy healthy healthy");
    let attributes = rig.out("slurmd -G -N g1 | grep -o 'fabric_[^,]*' | xargs");
    assert_eq!(attributes, "fabric_clique=7 fabric_cluster=00112233-4455-6677-8899-aabbccddeeff");
}

#[test]
fn a_job_goes_elsewhere_if_its_card_has_just_asked_for_a_reset() {
    let mut rig = Rig::prepare(node("gpu:2", "AutoDetect=nvml", ""), 2);
    let seldom = rig.read("etc/trestle.toml").replace("interval_seconds = 1", "interval_seconds = 999");
    rig.write("etc/trestle.toml", &seldom);
    rig.start_daemons();
    rig.write("nvml/recovery/GPU-0", "1");
    let job = rig.hold("-G1");
    assert_eq!(rig.out(&format!("cat {job}.gpus; sinfo -h -o %T")), "1\nmixed");
}

#[test]
fn links_that_train_late_are_waited_for_and_then_watched() {
    let mut rig = Rig::prepare(node("gpu:5", "AutoDetect=nvml", ""), 5);
    rig.set(0, &[("links", "[-1, -1, -1]"), ("links_asleep", "[0, 1]")]);
    rig.set(1, &[("links", "[-1, -1, -1]"), ("links_down", "[2]")]);
    // A pair whose bridge trains late, and a card without one.
    for (gpu, links) in [(2, "[4]"), (3, "[3]"), (4, "[0, 0]")] {
        rig.set(gpu, &[("name", "'NVIDIA A100 PCIe'"), ("links", links), ("links_down", "[0, 1]")]);
    }
    let mut rig = rig.started();
    rig.await_health("healthy warning healthy healthy healthy");
    rig.set(2, &[("links_down", "[]")]);
    rig.set(1, &[("links_down", "[]")]);
    rig.await_health("healthy healthy healthy healthy healthy");
    rig.await_checks(4);
    rig.set(2, &[("links_down", "[0]")]);
    rig.await_health("healthy healthy warning healthy healthy");
}

#[test]
fn links_are_given_time_to_train_after_a_reset() {
    let reset = "#!/bin/sh\ncd @ROOT@/work; touch began; until [ -e go ]; do sleep 0.1; done\n";
    let settings = "repair.reset = true\nrepair.reset_program = 'reset-gpu'";
    let mut rig = Rig::prepare(node("gpu:2", "AutoDetect=nvml", settings).script("reset-gpu", reset), 2);
    rig.set(0, &[("links", "[2]")]);
    rig.set(1, &[("links", "[1]")]);
    let mut rig = rig.started();
    rig.write("nvml/recovery/GPU-1", "1");
    rig.out("await test -e began; rm ../nvml/recovery/GPU-1");
    rig.set(0, &[("links_down", "[0]")]);
    rig.set(1, &[("links_down", "[0]")]);
    rig.out("touch go");
    rig.await_out("trestle gpus --json | grep -c 'NVLink 0 has not come up'", "1");
    rig.set(0, &[("links_down", "[]")]);
    rig.set(1, &[("links_down", "[]")]);
    assert_eq!(rig.out("srun -G2 printenv SLURM_STEP_GPUS"), "0,1");
    rig.await_out(
        "trestle faults --log --noheader | awk '{ print $3, $4 }' | xargs",
        "fault GPU-1: progress GPU-1: repaired GPU-1:",
    );
}

#[test]
fn hopper_is_judged_by_t_limit_and_by_its_hardwares_brakes() {
    let mut rig = Rig::prepare(node("gpu:5", "AutoDetect=nvml", ""), 5);
    // The power cap and the software's thermal limit, then the power brake, and a thermal slow-down.
    for (gpu, (celsius, reasons)) in [(87, 0x24), (89, 0), (95, 0), (50, 0x88), (50, 0x48)].into_iter().enumerate() {
        rig.set(gpu, &[("hopper", "true"), ("celsius", &celsius.to_string()), ("clock_reasons", &reasons.to_string())]);
    }
    assert_eq!(
        rig.out("slurmd -G -N g1 | grep -o 'Health=.*'").lines().collect::<Vec<_>>(),
        [
            "Health=Warning Reason=overheating: at its slowdown limit of T.Limit -2 C",
            "Health=Failed Reason=overheating: at its shutdown limit of T.Limit -8 C",
            "Health=Warning Reason=slowed down by the power brake",
            "Health=Warning Reason=overheating: slowed down by its hardware",
        ]
    );
}

#[test]
fn a_card_that_supports_nothing_but_its_name_is_healthy() {
    let mut rig = Rig::prepare(node("gpu:1", "AutoDetect=nvml", ""), 1);
    let calls =
        "['Ecc', 'Temp', 'Memory', 'Field', 'Fabric', 'Link', 'Mig', 'Re', 'Clock', 'Power', 'Energy', 'Proc', 'Util']";
    rig.set(0, &[("unsupported", calls)]);
    let rig = rig.started();
    assert_eq!(rig.out("srun -G1 printenv SLURM_STEP_GPUS"), "0");
    rig.await_health("healthy");
}

#[test]
fn autodetect_nvidia_checks_and_measures_through_nvml() {
    let mut rig = Rig::prepare(node("gpu:2", "AutoDetect=nvidia", ""), 2);
    for gpu in 0..2 {
        let information = format!("Model: \t Tesla T4\nGPU UUID: \t GPU-{gpu}\nDevice Minor: \t {gpu}\n");
        rig.write(&format!("proc/driver/nvidia/gpus/0000:0{}:00.0/information", gpu + 1), &information);
    }
    rig.set(0, &[("utilization", "70")]);
    let mut rig = rig.started();
    rig.await_out("trestle gpus | grep -c 70%", "1");
    rig.set(1, &[("xids", "[95]")]);
    rig.await_health("healthy failed");
}
