//! GPUs and network cards in a fenced step's container. The drivers and NVIDIA's programs are stand-ins.

use harness::{Cluster, have_program};

use super::{can_run, out};

const PATHS: &str = "ENROOT_ROOTFS_WRITABLE y\nENROOT_CACHE_PATH @ROOT@/work\nENROOT_DATA_PATH @ROOT@/work\n";
/// Prints the GPUs in a folder that the fence lets through.
const OPEN: &str =
    r#"OPEN='for n in 0 1 2 3; do cat $0/nvidia$n 2>&1 | grep -q "not permitted" || echo $n; done | xargs'"#;

const CDI: &str = r#"cdiVersion: 0.5.0
kind: nvidia.com/gpu
devices:
- name: "0"
  containerEdits: {deviceNodes: [{path: /dev/card, hostPath: @DEV@/nvidia0}]}
containerEdits:
  env: [FROM_CDI=1]
  mounts: [{hostPath: @ROOT@/etc/libcuda, containerPath: /usr/lib/libcuda.so.5, options: [ro, nosuid, nodev, bind]}]
  hooks: [{hookName: createContainer, path: @ROOT@/etc/hook, args: [hook, libcuda.so.5]}]
"#;
const HOOK: &str = "#!/bin/sh\nln -s $1 $(jq -r .root.path $(jq -r .bundle)/config.json)/usr/lib/libcuda.so.1";
const NVIDIA_CLI: &str = r#"#!/bin/sh
for root; do :; done
echo "$*" | sed 's/ --ldconfig=@[^ ]*//; s/ [^ ]*$//' >$root/arguments
touch $root/libcuda && mount --bind $LAB_ROOT/etc/libcuda $root/libcuda
"#;

fn fenced() -> harness::Builder {
    Cluster::builder().layout("gpu-fenced").file("enroot.conf", PATHS)
}

#[test]
fn a_step_gets_its_driver_and_stays_fenced() {
    if !can_run() || !have_program("jq") {
        return;
    }
    let cluster = fenced()
        .file("trestle.toml", "[gpu]\nroot = '@ROOT@'")
        .file("libcuda", "driver\n")
        .file("nvidia.yaml", CDI)
        .script("hook", HOOK)
        .script("nvidia-container-cli", NVIDIA_CLI)
        .start();
    let run = |script: &str| out(&cluster, &format!("{OPEN}; export ENROOT_RESTRICT_DEV=y\n{script}"));
    run("sqsh; mkdir ../etc/cdi ../dev/dri; mv ../etc/nvidia.yaml ../etc/cdi; touch ../dev/kfd ../dev/dri/renderD128");

    assert_eq!(run(r#"inside --container-remap-root --gpus=2 sh -c "$OPEN" /dev"#), "0 1");
    assert_eq!(run(r#"inside --container-mounts=../dev:/gpus sh -c "$OPEN" /gpus"#), "");
    let hook = r#"mkdir -p own/hooks.d; printf '#!/bin/sh\necho "SAW=$(sh -c "$OPEN" $LAB_ROOT/dev)" >>$ENROOT_ENVIRON' \
        >own/hooks.d/a.sh; chmod +x own/hooks.d/a.sh
        OPEN=$OPEN ENROOT_CONFIG_PATH=$PWD/own inside --gpus=1 sh -c 'echo $SAW'"#;
    assert_eq!(run(hook), "0", "a user's hook is fenced too");

    let look =
        "sh -c 'echo $(cat /usr/lib/libcuda.so.1 /libcuda /arguments; ls /dev/card /dev/kfd /dev/dri/*) $FROM_CDI'";
    assert_eq!(run(&format!("inside --gpus=1 {look}")), "driver /dev/card /dev/dri/renderD128 /dev/kfd 1");
    assert_eq!(run(&format!("NVIDIA_VISIBLE_DEVICES=all inside {look}")), "");

    run("mv ../etc/nvidia-container-cli ../bin; rm -r ../dev/kfd ../dev/dri");
    for (variables, arguments) in [
        ("", "--device=all --compute --utility"),
        (
            "NVIDIA_VISIBLE_DEVICES=none NVIDIA_DRIVER_CAPABILITIES=video NVIDIA_REQUIRE_A='cuda>=12'",
            "--video --require=cuda>=12",
        ),
        ("NVIDIA_VISIBLE_DEVICES=0 NVIDIA_REQUIRE_A=x NVIDIA_DISABLE_REQUIRE=1", "--device=0 --compute --utility"),
    ] {
        let expected = format!("driver --user configure --no-cgroups {arguments}");
        assert_eq!(run(&format!("{variables} inside --gpus=1 {look}")), expected);
    }
    assert_eq!(run(&format!("NVIDIA_VISIBLE_DEVICES=void inside --gpus=1 {look}")), "");

    let cards = "cd ..; mkdir dev/infiniband; touch dev/infiniband/{rdma_cm,uverbs0,uverbs1}
        for n in 0 1; do mkdir -p sys/class/infiniband/mlx5_$n/device/infiniband_verbs/uverbs$n; done; cd work
        for cards in '' all 1 mlx5_0; do MELLANOX_VISIBLE_DEVICES=$cards inside ls /dev/infiniband | xargs; done";
    assert_eq!(run(cards), "\nrdma_cm uverbs0 uverbs1\nrdma_cm uverbs1\nrdma_cm uverbs0");
}

#[test]
fn apptainer_runs_under_a_fenced_step() {
    if !can_run() || !have_program("apptainer") {
        return;
    }
    let mut cluster = fenced().prepare();
    cluster.start_controller();
    // Apptainer lets devices be opened only beneath /dev, so the node alone sees the stand-ins there.
    let daemon = "mount --bind @DEV@ /dev/shm && exec slurmd -D -N f1";
    cluster.spawn("slurmd.f1", &["unshare", "--mount", "sh", "-c", daemon]);
    cluster.await_idle();
    let script = r#"rootfs; mkdir root/{proc,sys,dev}
        as daemon srun --gpus=2 --mem=1G apptainer exec root \
            sh -c "cat /etc/lab; id -u; echo \$CUDA_VISIBLE_DEVICES; $OPEN" /dev/shm"#;
    assert_eq!(out(&cluster, &format!("{OPEN}\n{script}")), "the lab image\n1\n0,1\n0 1");
}
