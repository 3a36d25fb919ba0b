use harness::{have_root, repository};

use super::rig::{Rig, fenced, node};

#[test]
fn the_example_plugins_devices_are_allocated_and_fenced() {
    if !have_root() {
        return;
    }
    let program = repository("etc/device-plugin.sh");
    let extras =
        format!("[[device_plugin]]\nname = 'fpga'\nprogram = {program:?}\nargs = ['@DEV@/nvidia[1-3]', 'FPGAS']");
    let rig = Rig::prepare(fenced(node("fpga:3", "", &extras)).conf("AccountingStorageTRES=gres/fpga"), 0).started();
    let job = rig.hold("--gres=fpga:1");
    rig.await_out(&format!("sacct -nPX -j {job} -o AllocTRES | grep -o 'gres/.*=1' | cut -d, -f1"), "gres/fpga=1");
    let show = "sh -c 'echo $(reachable nvidia[1-3]) $FPGAS' | sed \"s,$LAB_ROOT,,g\"";
    assert_eq!(rig.out(&format!("srun --gres=fpga:2 {show}")), "2 3 /dev/nvidia2,/dev/nvidia3");
    assert_eq!(rig.out(&format!("srun {show}")), "");
}

#[test]
fn a_plugin_that_misbehaves_costs_only_its_own_devices() {
    let plugin = r#"#!/bin/sh
        [ -e @ROOT@/work/mood ] && . @ROOT@/work/mood
        echo '{"version": 1, "devices": [{"id": "a", "type": "big", "utilization": 40}]}'"#;
    let extras = "[[device_plugin]]\nname = 'npu'\nprogram = 'plugin'\ntimeout_seconds = 1";
    let rig = Rig::prepare(node("gpu:1", "AutoDetect=nvml", extras).script("plugin", plugin), 1).started();
    let job = rig.hold("--gres=npu:big:1");
    rig.await_out("trestle gpus --gres=npu | grep -c 40%", "1");
    for (mood, cause) in [("echo rubbish", "bad JSON"), ("kill -9 $$", "SIGKILL"), ("exec sleep 300", "did not answer")]
    {
        rig.write("work/mood", mood);
        rig.await_out(&format!("trestle gpus --gres=npu | grep -c '{cause}'"), "1");
        rig.out("srun -G1 true");
    }
    rig.write("work/mood", "");
    rig.await_out("trestle gpus --gres=npu --noheader | awk '{ print tolower($4), $5 }'", &format!("healthy {job}"));
}
