//! GPUs that are found in sysfs and /proc, on trees that the tests plant.

use super::rig::{Rig, node};

const VARIABLES: &str = "env | grep -E '^(CUDA_VISIBLE|ROCR_|ZE_AFF|GPU_DEVICE)'";

#[test]
fn amd_cards_are_chosen_by_their_links_and_named_to_rocr_alone() {
    let rig = Rig::prepare(node("gpu:mi210:3", "AutoDetect=rsmi", ""), 0);
    for card in 0..3 {
        let (folder, render) = (format!("sys/class/kfd/kfd/topology/nodes/{card}"), 128 + card);
        let properties = format!("simd_count 416\ndrm_render_minor {render}\nlocation_id {}\n", (card + 1) << 8);
        rig.write(&format!("{folder}/properties"), &properties);
        if card != 1 {
            rig.write(&format!("{folder}/io_links/0/properties"), &format!("type 11\nnode_to {}\n", 2 - card));
        }
        rig.write(&format!("sys/class/drm/renderD{render}/device/product_name"), "Instinct MI210");
        rig.write(&format!("dev/dri/renderD{render}"), "");
    }
    let rig = rig.started();
    assert_eq!(rig.out(&format!("srun -G2 --gpu-constraint=vendor=amd {VARIABLES}")), "ROCR_VISIBLE_DEVICES=0,2");
    rig.write("sys/class/drm/renderD129/device/ras/umc_err_count", "ue: 1\nce: 0");
    rig.await_health("healthy failed healthy");
}

#[test]
fn the_partitions_of_an_amd_card_are_named_by_number_and_fail_together() {
    let rig = Rig::prepare(node("gpu:mi300x:2", "AutoDetect=rsmi\nName=gpu Flags=env_uuid Count=2", ""), 0);
    for partition in 0..2 {
        let render = 128 + partition;
        let properties =
            format!("simd_count 152\ndrm_render_minor {render}\nlocation_id {}\nunique_id 9", 256 + partition);
        rig.write(&format!("sys/class/kfd/kfd/topology/nodes/{partition}/properties"), &properties);
        rig.write(&format!("dev/dri/renderD{render}"), "");
    }
    rig.write("sys/class/drm/renderD128/device/product_name", "Instinct MI300X");
    let rig = rig.started();
    assert_eq!(rig.out(&format!("srun -G2 {VARIABLES}")), "ROCR_VISIBLE_DEVICES=0,1");
    rig.write("sys/class/drm/renderD128/device/ras/aca_umc", "ue: 1\nce: 0\nde: 0");
    rig.await_health("failed failed");
}

#[test]
fn each_task_can_have_a_mig_instance() {
    let instance =
        |n| format!("Name=gpu Type=1g.10gb MultipleFiles=@ROOT@/dev/nvidia0,@ROOT@/dev/nvidia-caps/nvidia-cap{n}\n");
    let rig = Rig::prepare(node("gpu:1g.10gb:4", &(0..4).map(instance).collect::<String>(), ""), 0);
    for n in 0..4 {
        rig.write(&format!("dev/nvidia-caps/nvidia-cap{n}"), "");
    }
    let rig = rig.started();
    assert_eq!(rig.out("srun -n4 --gpus-per-task=1 printenv CUDA_VISIBLE_DEVICES | sort | xargs"), "0 1 2 3");
    rig.sh("srun -n2 --gpus-per-task=2 true").refused("one to a task");
}

#[test]
fn intel_cards_are_shared_by_tile() {
    let rig = Rig::prepare(node("gpu:2", "AutoDetect=oneapi", "").conf("GresTypes=gpu,tile"), 0);
    for card in 0..2 {
        for (file, text) in [("device/vendor", "0x8086"), ("gt/gt0/id", "0"), ("gt/gt1/id", "1")] {
            rig.write(&format!("sys/class/drm/card{card}/{file}"), text);
        }
        rig.write(&format!("dev/dri/card{card}"), "");
    }
    let rig = rig.started();
    rig.hold("--gres=tile:1");
    assert_eq!(rig.out(&format!("srun -G1 {VARIABLES}")), "ZE_AFFINITY_MASK=2,3");
    let composite = format!("ZE_FLAT_DEVICE_HIERARCHY=COMPOSITE srun --gres=tile:1 {VARIABLES}");
    assert_eq!(rig.out(&composite), "ZE_AFFINITY_MASK=0.1");
}

#[test]
fn nvidia_cards_are_found_without_nvml_and_take_declared_attributes() {
    let declared = "[[device_attributes]]\ntype = 't4'\nset = { memory = '16G' }";
    let rig = Rig::prepare(node("gpu:p4:1,gpu:t4:1", "AutoDetect=nvidia", declared), 0);
    for (slot, model, minor) in [("3b", "P4", 1), ("81", "T4", 0)] {
        let information = format!("Model: Tesla {model}\nGPU UUID: GPU-{slot}\nDevice Minor: {minor}\n");
        rig.write(&format!("proc/driver/nvidia/gpus/0000:{slot}:00.0/information"), &information);
    }
    assert_eq!(rig.started().out(&format!("srun -G1 --gpu-mem=12G {VARIABLES}")), "CUDA_VISIBLE_DEVICES=1");
}
