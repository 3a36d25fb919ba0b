use super::rig::{Rig, node};

/// Every setting of the stand-in that is not at its default.
const SETTINGS: &str = "cd $LAB_ROOT/nvml/set 2>/dev/null && grep -rs . | sort | xargs";

fn during(rig: &Rig, options: &str) -> (String, String) {
    let output = rig.sh(&format!("srun {options} sh -c '{SETTINGS}; true'"));
    (output.success(), output.stderr)
}

#[test]
fn clocks_are_set_for_the_steps_gpus_alone_and_put_back() {
    let mut rig = Rig::start("");
    rig.hold("-G1");
    for (option, expected) in [
        ("low", "GPU-1.graphics:210"),
        ("medium", "GPU-1.graphics:1260"),
        ("highm1", "GPU-1.graphics:2295"),
        ("1000", "GPU-1.graphics:1005"),
        ("high,memory=medium", "GPU-1.graphics:810 GPU-1.memory:810"),
    ] {
        assert_eq!(during(&rig, &format!("-G1 --gpu-freq={option}")).0, expected);
        rig.await_out("squeue -h | wc -l", "1");
    }
    assert_eq!(
        during(&rig, "-G1 --gpu-freq=9999,memory=high,verbose").1,
        "GpuFreq=memory_freq:1593,graphics_freq:2310\n"
    );
    rig.await_out("squeue -h | wc -l", "1");
    assert_eq!(rig.sh(SETTINGS).stdout.trim(), "");

    rig.set(1, &[("old", "true")]);
    rig.set(2, &[("failing", "['SetGpuLocked']")]);
    let (settings, said) = during(&rig, "-G2 --gpu-freq=low");
    assert_eq!(settings, "GPU-1.application:210");
    assert!(said.contains("GPU-2 could not be set"), "{said}");
    rig.await_out(SETTINGS, "");
}

#[test]
fn hopper_locks_its_graphics_clock_though_it_cannot_lock_its_memory() {
    let mut rig = Rig::prepare(node("gpu:1", "AutoDetect=nvml", ""), 1);
    rig.set(0, &[("hopper", "true")]);
    // The administrator's own application clocks.
    rig.write("nvml/set/GPU-0.application", "900");
    let rig = rig.started();
    let (settings, said) = during(&rig, "-G1 --gpu-freq=low,memory=high,verbose");
    assert_eq!(settings, "GPU-0.application:900 GPU-0.graphics:210");
    assert!(said.contains("cannot lock its memory clock") && said.contains("memory_freq:default"), "{said}");
    rig.await_out(SETTINGS, "GPU-0.application:900");
}

#[test]
fn a_step_inside_a_job_gives_the_jobs_clocks_back() {
    let rig = Rig::prepare(node("gpu:1", "AutoDetect=nvml", "").conf("GpuFreqDef=medium"), 1).started();
    let job = rig.hold("-G1");
    assert_eq!(during(&rig, &format!("--jobid={job} --gpu-freq=low")).0, "GPU-0.graphics:210");
    rig.await_out(SETTINGS, "GPU-0.graphics:1260");
}

#[test]
fn clocks_and_power_are_restored_after_any_kill() {
    let mut rig = Rig::start("gpu.allow_power_cap = true");
    let kill_supervisor = |rig: &Rig, job: &str| {
        rig.out(&format!("kill -9 $(awk '$1 == \"PPid:\" {{ print $2 }}' /proc/{0}/status) {0}", rig.pid_of(job)));
    };
    let options = "-G1 --no-requeue --gpu-freq=low --gpu-power=250";
    let tuned = "GPU-0.graphics:210 GPU-0.power:250000";

    let job = rig.hold(options);
    rig.kill("slurmd.g1");
    rig.start_node("g1");
    rig.out("srun true");
    assert_eq!(rig.out(SETTINGS), tuned);
    kill_supervisor(&rig, &job);
    rig.await_out(SETTINGS, "");
    rig.out(&format!("await_end {job}; scontrol update nodename=g1 state=resume 2>/dev/null || true"));

    let job = rig.hold(options);
    rig.kill("slurmd.g1");
    kill_supervisor(&rig, &job);
    assert_eq!(rig.out(SETTINGS), tuned);
    rig.start_node("g1");
    rig.await_out(SETTINGS, "");
}

#[test]
fn a_gpu_that_cannot_be_restored_is_closed_until_it_can() {
    let mut rig = Rig::start("gpu.allow_power_cap = true");
    let (settings, said) = during(&rig, "-G1 --gpu-power=10");
    assert_eq!(settings, "GPU-0.power:100000");
    assert!(said.contains("the cap is 100 W"), "{said}");
    rig.await_out("squeue -h", "");
    let job = rig.hold("-G1 --gpu-freq=low");
    rig.set(0, &[("failing", "['Reset']")]);
    rig.end(&job);
    rig.await_health("warning healthy healthy healthy");
    rig.set(0, &[("failing", "[]")]);
    rig.await_health("healthy healthy healthy healthy");
    assert_eq!(rig.out(SETTINGS), "");
}
