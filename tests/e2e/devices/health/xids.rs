use crate::devices::rig::{Rig, node};
use crate::reboot::boot;

#[test]
fn xids_that_the_catalogue_calls_harmless_close_nothing() {
    let mut rig = Rig::prepare(node("gpu:3", "AutoDetect=nvml", ""), 3);
    rig.set(1, &[("old", "true")]);
    let mut rig = rig.started();
    rig.set(0, &[("xids", "[8, 32, 63, 69, 92, 94, 121, 137, 48, 74, 145, 109, 154]")]);
    rig.set(1, &[("xids", "[8, 32, 63, 69, 92, 94, 121, 137, 45, 109, 154]")]);
    rig.await_out("grep -c 'Xid 154' ../log/slurmd.g1.log", "2");
    rig.await_checks(2);
    assert_eq!(rig.out("grep -c 'GPU-[01] \\(failed\\|has a\\)' ../log/slurmd.g1.log || true"), "0");
    // Without the driver's verdict to settle them, these close the card.
    rig.set(1, &[("xids", "[74]")]);
    rig.await_health("healthy failed healthy");
}

#[test]
fn an_xid_that_needs_a_reset_closes_the_card_until_one_is_seen() {
    let mut rig = Rig::prepare(node("gpu:5", "AutoDetect=nvml", "health.xid_hold_seconds = 0"), 5);
    rig.set(1, &[("old", "true"), ("joules", "9000")]);
    rig.write("nvml/recovery/GPU-0", "1");
    let mut rig = rig.started();
    for (gpu, xid) in ["[119]", "[62]", "[95]", "[79]"].into_iter().enumerate() {
        rig.set(gpu, &[("xids", xid)]);
    }
    rig.await_health("failed failed failed failed healthy");
    rig.await_checks(4);
    assert_eq!(rig.out("trestle gpus | grep -c Xid"), "4");

    rig.write("nvml/recovery/GPU-0", "0");
    rig.set(1, &[("joules", "3")]);
    rig.await_health("healthy healthy failed failed healthy");

    // A restart of slurmd is no reset, but a boot is.
    rig.kill("slurmd.g1");
    rig.start_node("g1");
    rig.await_checks(4);
    rig.await_health("healthy healthy failed failed healthy");
    boot(&mut rig, "g1");
    rig.await_health("healthy healthy healthy healthy healthy");
}

#[test]
fn the_kernels_log_is_read_once_from_slurmds_first_start() {
    let mut rig = Rig::prepare(node("gpu:3", "AutoDetect=nvml", ""), 3);
    let log = |rig: &Rig, sequence: u32, gpu: u32, xid: u32| {
        let text = format!("NVRM: Xid (PCI:0000:0{}:00): {xid}, pid=1, name=x, Timeout", gpu + 1);
        rig.out(&format!("echo '4,{sequence},0,-;{text}' >>../dev/kmsg"));
    };
    log(&rig, 1, 0, 119);
    rig.set(1, &[("joules", "9000")]);
    let mut rig = rig.started();
    log(&rig, 2, 1, 120);
    rig.await_health("healthy failed healthy");
    rig.set(1, &[("joules", "3")]);
    rig.await_health("healthy healthy healthy");

    rig.kill("slurmd.g1");
    log(&rig, 3, 2, 79);
    rig.start_node("g1");
    rig.await_health("healthy healthy failed");
}

#[test]
fn a_memory_error_that_is_then_called_contained_requeues_nothing() {
    let mut rig = Rig::prepare(node("gpu:2", "AutoDetect=nvml", ""), 2);
    let seldom = rig.read("etc/trestle.toml").replace("interval_seconds = 1", "interval_seconds = 999");
    rig.write("etc/trestle.toml", &seldom);
    rig.start_daemons();
    let job = rig.hold("-G1");
    rig.set(0, &[("ecc_errors", "1")]);
    let line = |bus: u32, xid: u32| format!("4,{xid},0,-;NVRM: Xid (PCI:0000:0{bus}:00): {xid}, pid=1\n");
    rig.write("dev/kmsg", &[line(1, 48), line(1, 94), line(2, 119)].concat());
    rig.await_health("healthy failed");
    assert_eq!(rig.out(&format!("field {job} JobState Restarts | xargs")), "JobState=RUNNING Restarts=0");
}

#[test]
fn an_error_in_one_mig_instance_spares_the_job_in_the_other() {
    let mut rig = Rig::prepare(node("gpu:3g.20gb:2,gpu:a100:1", "AutoDetect=nvml", ""), 2);
    rig.slice(0);
    rig.set(0, &[("old", "true")]);
    let mut rig = rig.started();
    let jobs = [rig.hold("-G 3g.20gb:1"), rig.hold("-G 3g.20gb:1")];
    rig.set(0, &[("xids", "[94]"), ("xid_instance", "1"), ("ecc_errors", "1")]);
    rig.await_out("grep -c 'Xid 94' ../log/slurmd.g1.log", "1");
    rig.set(1, &[("remap_pending", "true")]);
    rig.await_health("healthy healthy warning");
    assert_eq!(rig.out(&format!("field {} Restarts", jobs[0])), "Restarts=0");

    rig.set(0, &[("xids", "[48]")]);
    rig.await_health("failed warning warning");
    rig.await_out(&format!("field {} Restarts", jobs[0]), "Restarts=1");
    assert_eq!(rig.out(&format!("field {} JobState Restarts | xargs", jobs[1])), "JobState=RUNNING Restarts=0");
}
