use super::rig::{Rig, node};

#[test]
fn a_jobs_use_reaches_sstat_and_sacct() {
    let mut rig = Rig::start("");
    rig.set(0, &[("joules", "5000"), ("utilization", "70")]);
    let job = rig.hold("-G1");
    let process = format!("[{{ pid = {} }}]", rig.pid_of(&job));
    // The step and the batch script watch the same GPU, whose energy the job must be charged once.
    rig.out(&format!("srun --jobid={job} sh -c 'touch began; exec sleep 300' & await test -e began"));
    rig.set(0, &[("joules", "5900"), ("xids", "[31]"), ("memory_used_mb", "3072"), ("processes", &process)]);
    let figures = "tr , '\\n' | grep gres/gpu | xargs";
    rig.await_out(&format!("sstat -nP -j {job}.batch -o TRESUsageInMax | {figures}"), "gres/gpumem=3G gres/gpuutil=70");
    rig.await_out("trestle gpus --noheader | head -1 | grep -o '70%.*' | xargs", "70% 3072/40960M 270W");
    rig.await_out("grep -c 'Xid 31' ../log/slurmd.g1.log", "1");
    rig.set(0, &[("memory_used_mb", "0"), ("processes", "[]")]);
    rig.end(&job);
    rig.await_out(&format!("sacct -nP -j {job}.batch -o TRESUsageInMax | {figures}"), "gres/gpumem=3G gres/gpuutil=70");
    assert_eq!(rig.out(&format!("sacct -nP -j {job} -o ConsumedEnergyRaw | xargs")), "900 900 900");
    let efficiency = rig.out(&format!("seff {job} | grep 'GPU g1:0'"));
    assert!(
        ["% busy", "3.00 GB of 40.00 GB", "0.25 Wh", "1 error"].iter().all(|part| efficiency.contains(part)),
        "{efficiency}"
    );
}

#[test]
fn a_gpu_that_a_job_held_and_left_idle_is_reported() {
    let mut rig = Rig::start("");
    rig.set(0, &[("utilization", "90")]);
    rig.set(1, &[("utilization", "0")]);
    let job = rig.hold("-G2");
    rig.await_out(&format!("[ $(sacct -nXP -j {job} -o ElapsedRaw) -ge 4 ] && echo ran"), "ran");
    rig.end(&job);
    let seconds = |field: &str| rig.out(&format!("sacct -nXP -j {job} -o {field}")).parse::<u64>().unwrap();
    let elapsed = seconds("ElapsedRaw");
    let idle = seconds("GPUIdleRaw");
    // The busy GPU is idle too, for as long as the script took to start. One second may be lost to rounding.
    assert!((elapsed - 1..2 * elapsed).contains(&idle), "{idle} in {elapsed}");
    let report = "sreport -nP -t sec user IdleGPUs start=now-1hour end=now+1hour format=Allocated,Measured,Idle";
    assert_eq!(rig.out(report), format!("{0}|{0}|{idle}", 2 * elapsed));
}

#[test]
fn jobs_on_one_card_are_each_charged_their_own() {
    let mut rig = Rig::prepare(node("gpu:1,shard:4", "AutoDetect=nvml", ""), 1).started();
    let jobs = [rig.hold("--gpus=0.25"), rig.hold("--gpus=0.5")];
    let [first, second] = jobs.each_ref().map(|job| rig.pid_of(job));
    let processes = format!("[{{ pid = {first}, memory_mb = 1024 }}, {{ pid = {second}, memory_mb = 2048 }}]");
    rig.set(0, &[("memory_used_mb", "3072"), ("processes", &processes)]);
    for (job, expected) in jobs.iter().zip(["gpumem=1G", "gpumem=2G"]) {
        rig.await_out(&format!("sstat -nP -j {job}.batch -o TRESUsageInMax | grep -o 'gpumem=[^,]*'"), expected);
    }
}

#[test]
fn a_gpu_with_a_foreign_process_is_passed_over() {
    let mut rig = Rig::start("");
    rig.set(0, &[("processes", &format!("[{{ pid = {} }}]", std::process::id()))]);
    rig.await_out(&format!("trestle gpus | grep -c 'pid {}'", std::process::id()), "1");
    assert_eq!(rig.out("srun -G3 printenv SLURM_STEP_GPUS"), "1,2,3");
    rig.set(0, &[("processes", "[]")]);
    assert_eq!(rig.out("srun -G4 printenv SLURM_STEP_GPUS"), "0,1,2,3");
}

#[test]
fn a_job_with_only_idle_gpus_is_warned_and_then_cancelled() {
    let mut rig = Rig::start("idle_gpus = { warn_after_seconds = 1, cancel_after_seconds = 2 }");
    rig.set(1, &[("utilization", "50")]);
    let (busy, idle) = (rig.hold("-G2"), rig.hold("-G2"));
    rig.out(&format!("await_state {idle} CANCELLED"));
    assert!(rig.read(&format!("work/{idle}.err")).contains("idle"));
    assert_eq!(rig.out(&format!("squeue -h -j {busy} -o %T; cat {busy}.err")), "RUNNING");
}
