//! A cluster whose node g1 has stand-in GPUs, which a test can change while it runs.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};

use harness::{Builder, Cluster};

/// Prints the minors of the stand-in files that the fence lets it reach. They have no driver, so no open succeeds.
pub const REACHABLE: &str = r#"#!/bin/bash
for file in "$LAB_ROOT"/dev/${1:-nvidia[0-4]}; do (: <"$file") 2>&1 | grep -q 'not permitted' || echo "${file##*[a-zA-Z]}"; done | xargs
"#;

/// One node with this `Gres=`, whose devices are looked for under the cluster's own folder.
pub fn node(gres: &str, gres_conf: &str, extras: &str) -> Builder {
    let settings = "gpu.root = '@ROOT@'\ngpu.nvml_library = '@ROOT@/nvml/libnvidia-ml.so.1'\ngpu.sample_seconds = 1\n\
                    health.interval_seconds = 1";
    let conf = format!(
        "SelectTypeParameters=CR_Core_Memory\nDefMemPerCPU=100\nKillWait=1\nSchedulerParameters=requeue_delay=0\n\
         NodeName=g1 Sockets=2 CoresPerSocket=4 ThreadsPerCore=1 RealMemory=4000 Gres={gres}\n\
         PartitionName=main Nodes=g1 Default=YES"
    );
    let builder = Cluster::builder().conf(&conf).file("gres.conf", gres_conf).script("reachable", REACHABLE);
    builder.file("trestle.toml", &format!("{settings}\n{extras}\n"))
}

pub fn fenced(builder: Builder) -> Builder {
    builder.conf("ProctrackType=proctrack/cgroup\nTaskPlugin=task/cgroup").file("cgroup.conf", "ConstrainDevices=yes\n")
}

/// Succeeds while no process has the stand-in NVML open.
pub const NVML_IS_CLOSED: &str = "flock -n $LAB_ROOT/nvml/open true";

/// A warning of `dcgmi diag`, for the file `dcgm/diag.ID`.
pub const FAULTY_MEMORY: &str =
    r#"{"error_id": 52, "error_severity": 2, "warning": "Found 3 faulty memory elements on the GPU"}"#;

/// tests/nvml/dcgmi says which files steer it.
pub fn with_dcgm(builder: Builder) -> Builder {
    builder.script("dcgmi", include_str!("../../nvml/dcgmi"))
}

/// An `nvidia-smi` that can only reset a card.
pub fn with_smi(builder: Builder) -> Builder {
    builder.script("nvidia-smi", include_str!("../../nvml/nvidia-smi"))
}

pub struct Rig {
    cluster: Cluster,
    /// The keys of tests/nvml/src/machine.rs, with their values in TOML.
    gpus: Vec<BTreeMap<&'static str, String>>,
}

impl Rig {
    /// GPU n is `GPU-n`, with minor n. Nothing is started.
    pub fn prepare(builder: Builder, count: usize) -> Self {
        let mut cluster = builder.prepare();
        let library = std::env::current_exe().unwrap().with_file_name("libnvml_stand_in.so");
        std::fs::create_dir(cluster.path("nvml")).unwrap();
        std::os::unix::fs::symlink(library, cluster.path("nvml/libnvidia-ml.so.1")).unwrap();
        let path = [cluster.path("etc"), cluster.path("bin")].map(|folder| folder.display().to_string()).join(":");
        cluster.set_env("PATH", &format!("{path}:{}", std::env::var("PATH").unwrap()));
        cluster.write("sys/devices/system/cpu/online", "0-7");
        let gpu =
            |n: usize| [("uuid", format!("'GPU-{n}'")), ("minor", n.to_string()), ("bus", (n + 1).to_string())].into();
        let rig = Self { cluster, gpus: (0..count).map(gpu).collect() };
        rig.save();
        rig
    }

    /// Four GPUs, found by NVML, and running daemons.
    pub fn start(extras: &str) -> Self {
        Self::prepare(node("gpu:4", "AutoDetect=nvml", extras), 4).started()
    }

    pub fn started(mut self) -> Self {
        self.cluster.start_daemons();
        self
    }

    pub fn set(&mut self, gpu: usize, values: &[(&'static str, &str)]) {
        self.gpus[gpu].extend(values.iter().map(|(key, value)| (*key, (*value).to_owned())));
        self.save();
    }

    fn save(&self) {
        let table = |gpu: &BTreeMap<&str, String>| {
            gpu.iter().fold("[[gpu]]\n".to_owned(), |text, (key, value)| format!("{text}{key} = {value}\n"))
        };
        self.cluster.write("nvml/nvml.toml", &self.gpus.iter().map(table).collect::<String>());
    }

    /// Starts a job that runs until it is cancelled, and gives its id once its script has begun. The script's pid and its
    /// GPUs are in `work/ID.pid` and `work/ID.gpus`, and its errors in `work/ID.err`.
    pub fn hold(&self, options: &str) -> String {
        let script = "echo $$ >$SLURM_JOB_ID.pid; echo $SLURM_JOB_GPUS >$SLURM_JOB_ID.gpus; exec sleep 300";
        self.out(&format!("job=$(submit -e %j.err {options} --wrap '{script}'); await test -s $job.gpus; echo $job"))
    }

    pub fn pid_of(&self, job: &str) -> String {
        self.read(&format!("work/{job}.pid")).trim().to_owned()
    }

    pub fn end(&self, job: &str) {
        self.out(&format!("scancel {job}; await_end {job}"));
    }

    /// Waits until a whole round of checks, DCGM's too, has begun and been reported. `gpu` must be healthy, and is made
    /// to overheat and cool down as the sign of it.
    #[track_caller]
    pub fn await_checks(&mut self, gpu: usize) {
        let is_hot = format!("trestle gpus --noheader | sed -n {}p | grep -c overheating", gpu + 1);
        for (celsius, expected) in [("91", "1"), ("35", "0")] {
            self.set(gpu, &[("celsius", celsius)]);
            self.await_out(&is_hot, expected);
        }
    }

    /// Gives a card two MIG instances, `MIG-1` and `MIG-2`, of the profile 3g.20gb.
    pub fn slice(&mut self, gpu: usize) {
        let instance = |id| format!("{{ uuid = 'MIG-{id}', profile = '3g.20gb', id = {id}, memory_mb = 20096 }}");
        let minors = |id| format!("gpu{gpu}/gi{id}/access {id}1\ngpu{gpu}/gi{id}/ci0/access {id}2\n");
        self.write("proc/driver/nvidia-caps/mig-minors", &(minors(1) + &minors(2)));
        for minor in [11, 12, 21, 22] {
            self.write(&format!("dev/nvidia-caps/nvidia-cap{minor}"), "");
        }
        self.set(gpu, &[("mig", &format!("[{}, {}]", instance(1), instance(2)))]);
    }

    /// Waits until `trestle gpus` gives the GPUs these conditions.
    #[track_caller]
    pub fn await_health(&self, conditions: &str) {
        self.await_out("trestle gpus --noheader | awk -F '  +' '{ print $4 }' | xargs", conditions);
    }
}

impl Deref for Rig {
    type Target = Cluster;

    fn deref(&self) -> &Cluster {
        &self.cluster
    }
}

impl DerefMut for Rig {
    fn deref_mut(&mut self) -> &mut Cluster {
        &mut self.cluster
    }
}
