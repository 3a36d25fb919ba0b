use harness::have_root;

use super::rig::{Rig, fenced, node};

const SHOW: &str = r#"sh -c 'echo $(reachable) / $CUDA_VISIBLE_DEVICES / $SLURM_STEP_GPUS ${ROCR_VISIBLE_DEVICES-}'"#;

fn column(rig: &Rig, key: &str) -> String {
    rig.out(&format!("slurmd -G -N g1 | grep -o ' {key}=[^ ]*' | cut -d= -f2 | xargs"))
}

#[test]
fn slurmd_prints_types_cores_and_links() {
    let mut rig = Rig::prepare(node("gpu:a100:4", "AutoDetect=nvml", ""), 4);
    for (gpu, links, cpus) in
        [(0, "[2, 2]", "[0, 1]"), (1, "[1, 1]", "[0, 1]"), (2, "[4]", "[6, 7]"), (3, "[3]", "[6, 7]")]
    {
        rig.set(gpu, &[("links", links), ("cpus", cpus)]);
    }
    assert_eq!(column(&rig, "Links"), "-1,2,0,0 2,-1,0,0 0,0,-1,1 0,0,1,-1");
    assert_eq!(column(&rig, "Cores"), "0-1 0-1 6-7 6-7");
    assert_eq!(column(&rig, "Type"), "a100 a100 a100 a100");
    (0..4).for_each(|gpu| rig.set(gpu, &[("links", "[-1, -1, -1]")]));
    assert_eq!(column(&rig, "Links"), "-1,3,3,3 3,-1,3,3 3,3,-1,3 3,3,3,-1");

    let host = rig.out("LD_LIBRARY_PATH=$LAB_ROOT/nvml slurmd -C");
    assert!(host.contains(" RealMemory=") && host.contains(" Gres=gpu:nvidia_a100-sxm4-40gb:4\n"), "{host}");
    std::fs::remove_file(rig.path("nvml/nvml.toml")).unwrap();
    assert!(rig.sh("slurmd -G -N g1").stdout.contains("error: cannot load NVML"));
}

#[test]
fn the_fence_and_the_variables_name_the_same_cards_whatever_their_minors() {
    if !have_root() {
        return;
    }
    let mut rig = Rig::prepare(fenced(node("gpu:4", "AutoDetect=nvml", "")), 5);
    for (gpu, minor) in ["2", "0", "3", "1"].into_iter().enumerate() {
        rig.set(gpu, &[("minor", minor), ("memory_mb", if gpu < 2 { "40960" } else { "81920" })]);
    }
    let rig = rig.started();
    assert_eq!(rig.out(&format!("srun -G2 --gpu-mem=60G {SHOW}")), "1 3 / 0,1 / 2,3");
    assert_eq!(rig.out(&format!("srun -G1 --gpu-constraint='memory<60G,cc>=8.0' {SHOW}")), "2 / 0 / 0");
    // The fifth card is beyond slurm.conf's count, and is no job's either.
    assert_eq!(rig.out(&format!("srun {SHOW}")), "/ /");
    let job = rig.hold("-G2 --gpu-mem=60G");
    assert!(rig.out(&format!("scontrol -d show job {job}")).contains("(IDX:2-3)"));
}

#[test]
fn detected_attributes_choose_rank_and_refuse() {
    let mut rig = Rig::prepare(node("gpu:3", "AutoDetect=nvml", ""), 3);
    rig.set(1, &[("name", "'NVIDIA H100'"), ("cc", "[9, 0]"), ("memory_mb", "81920")]);
    let rig = rig.started();
    let chosen = |options: &str| {
        rig.await_out("squeue -h", "");
        rig.out(&format!("srun {options} printenv SLURM_STEP_GPUS"))
    };
    assert_eq!(chosen("-G1 --gpu-prefer='model~h100'"), "1");
    assert_eq!(chosen("-G2 --gpu-constraint='cc<9,driver>=550.9'"), "0,2");
    assert_eq!(chosen("-G3 --gpu-prefer='cc>=9'"), "0,1,2");
    let refusal = rig.sh("sbatch -G1 --gpu-constraint='cc>=10' --wrap true");
    refusal.refused("Requested node configuration is not available");
    assert!(refusal.stderr.contains("9.0"), "{}", refusal.stderr);
    rig.sh("sbatch -G1 --gpu-power=200 --wrap true").refused("allow_power_cap");
}

#[test]
fn mig_instances_are_devices_with_their_own_files() {
    if !have_root() {
        return;
    }
    let mut rig = Rig::prepare(fenced(node("gpu:a100:1,gpu:3g.20gb:2", "AutoDetect=nvml", "")), 2);
    let instance = |id| format!("{{ uuid = 'MIG-{id}', profile = '3g.20gb', id = {id}, memory_mb = 20096 }}");
    rig.set(1, &[("mig", &format!("[{}, {}]", instance(1), instance(2)))]);
    let minors = "gpu1/gi1/access 11\ngpu1/gi1/ci0/access 12\ngpu1/gi2/access 21\ngpu1/gi2/ci0/access 22\n";
    rig.write("proc/driver/nvidia-caps/mig-minors", minors);
    rig.out("cd ../dev; mkdir nvidia-caps; for n in 11 12 21 22; do mknod nvidia-caps/nvidia-cap$n c 195 1$n; done");
    let rig = rig.started();
    let show = "sh -c 'echo $CUDA_VISIBLE_DEVICES $(reachable nvidia[01]) $(reachable nvidia-caps/*)'";
    rig.hold("-G 3g.20gb:1");
    assert_eq!(rig.out(&format!("srun -G 3g.20gb:1 {show}")), "MIG-2 1 21 22");
    assert_eq!(rig.out(&format!("srun -G a100:1 {show}")), "0 0");
    rig.sh("sbatch -G2 --wrap true").refused("Requested node configuration is not available");
}

#[test]
fn too_few_files_drain_the_node_with_the_cause() {
    let mut cluster = node("gpu:4", "Name=gpu File=@DEV@/nvidia[0-1]", "").prepare();
    cluster.start_controller();
    cluster.start_node("g1");
    cluster.await_out("sinfo -h -o %E", "gres/gpu count reported lower than configured (2 < 4)");
}
