use crate::devices::rig::{Rig, node};

fn processes(list: &[(&str, u64)]) -> String {
    let tables: Vec<String> = list.iter().map(|(pid, held)| format!("{{ pid = {pid}, memory_mb = {held} }}")).collect();
    format!("[{}]", tables.join(", "))
}

#[test]
fn services_and_windows_are_not_foreign() {
    let mut rig = Rig::prepare(node("gpu:5", "AutoDetect=nvml", "gpu.system_processes = ['site-monitor']"), 5);
    let mut services = ["gnome-remote-desktop-daemon", "site-monitor"].map(|name| {
        std::os::unix::fs::symlink("/bin/sh", rig.path(name)).unwrap();
        std::process::Command::new(rig.path(name)).stdin(std::process::Stdio::piped()).spawn().unwrap()
    });
    let [desktop, monitor] = services.each_ref().map(|child| child.id().to_string());
    let user = std::process::id().to_string();
    rig.set(0, &[("processes", &processes(&[(&desktop, 300), (&monitor, 300)]))]);
    rig.set(1, &[("graphics_processes", &processes(&[(&user, 200)]))]);
    rig.set(2, &[("graphics_processes", &processes(&[(&user, 9000)]))]);
    rig.set(3, &[("mps_processes", &processes(&[(&user, 200)]))]);
    let rig = rig.started();
    rig.await_out("trestle gpus --noheader | grep -n 'by pid' | cut -d: -f1 | xargs", "3 4");
    assert_eq!(rig.out("srun -G3 printenv SLURM_STEP_GPUS"), "0,1,4");
    for service in &mut services {
        // This closes its input.
        service.wait().unwrap();
    }
}

#[test]
fn graphics_and_mps_processes_are_charged_to_their_jobs() {
    let mut rig = Rig::prepare(node("gpu:1,shard:4", "AutoDetect=nvml", ""), 1).started();
    let jobs = [rig.hold("--gpus=0.25"), rig.hold("--gpus=0.25"), rig.hold("--gpus=0.25")];
    let [draws, client, both] = jobs.each_ref().map(|job| rig.pid_of(job));
    rig.set(
        0,
        &[
            ("graphics_processes", &processes(&[(&draws, 1024), (&both, 3072)])),
            ("mps_processes", &processes(&[(&client, 2048)])),
            ("processes", &processes(&[(&both, 3072)])),
        ],
    );
    for (job, expected) in jobs.iter().zip(["gpumem=1G", "gpumem=2G", "gpumem=3G"]) {
        rig.await_out(&format!("sstat -nP -j {job}.batch -o TRESUsageInMax | grep -o 'gpumem=[^,]*'"), expected);
    }
}

#[test]
fn unified_memory_is_what_the_processes_hold() {
    let mut rig = Rig::prepare(node("gpu:3", "AutoDetect=nvml", "gpu.avoid_foreign_processes = false"), 3);
    rig.write("proc/meminfo", "MemTotal: 8388608 kB\n");
    for gpu in 0..3 {
        rig.set(gpu, &[("memory_used_mb", "30000"), ("processes", &processes(&[("1", 500)]))]);
    }
    rig.set(1, &[("coherent", "true")]);
    rig.set(2, &[("unsupported", "['MemoryInfo']")]);
    rig.started().await_out("trestle gpus | grep -o '[0-9]*/[0-9]*M' | xargs", "30000/40960M 500/40960M 500/8192M");
}
