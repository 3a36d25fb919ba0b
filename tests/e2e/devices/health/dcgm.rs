use crate::devices::rig::{FAULTY_MEMORY, Rig, node, with_dcgm};

const DOUBLE_BIT: &str = "Memory system|Failure|Detected 1 volatile double-bit ECC error(s) in GPU 2.";

fn prepare(count: usize, extras: &str) -> Rig {
    Rig::prepare(with_dcgm(node(&format!("gpu:{count}"), "AutoDetect=nvml", extras)), count)
}

#[test]
fn each_incident_is_judged_by_its_cause() {
    let mut rig = prepare(5, "");
    rig.set(4, &[("joules", "9000")]);
    let mut rig = rig.started();
    let job = rig.hold("-G2");
    rig.write(
        "dcgm/health.0",
        "Power system|Warning|Detected clocks event due to power violation in GPU 0.\n\
         Thermal system|Warning|Detected clocks event due to thermal violation in GPU 0.\n\
         Driver|Warning|Detected XID 31 for GPU 0, Detected XID 43 for GPU 0\n",
    );
    rig.write(
        "dcgm/health.1",
        "NVLINK system|Failure|GPU 1's NvLink link 0 is currently down, \
         Detected 1 nvlink_replay_error_count_total NvLink errors on GPU 1's NVLink (should be 0)\n",
    );
    rig.write("dcgm/health.2", DOUBLE_BIT);
    rig.write("dcgm/health.3", "InfoROM system|Warning|A corrupt InfoROM has been detected in GPU 3.");
    rig.write("dcgm/health.4", "Memory system|Failure|GPU had an uncontained error (XID 95)");
    rig.await_health("healthy healthy failed warning failed");
    assert_eq!(rig.out(&format!("field {job} JobState Restarts | xargs")), "JobState=RUNNING Restarts=0");

    // DCGM goes on reporting an Xid after the reset.
    rig.set(4, &[("joules", "3")]);
    rig.await_health("healthy healthy failed warning healthy");
    rig.out("rm ../dcgm/health.3");
    rig.await_health("healthy healthy failed healthy healthy");
}

#[test]
fn dcgms_ids_stay_when_a_card_is_lost() {
    let mut rig = prepare(4, "").started();
    rig.set(0, &[("lost", "true")]);
    rig.await_health("failed healthy healthy healthy");
    rig.write("dcgm/gpus", "");
    rig.write("dcgm/health.2", DOUBLE_BIT);
    rig.await_health("failed healthy failed healthy");
    // It was started again, and has counted the cards that are left.
    rig.write("dcgm/gpus", "GPU-1 GPU-2 GPU-3");
    rig.await_health("failed healthy healthy failed");
}

#[test]
fn diagnostics_take_turns_and_a_remark_fails_no_card() {
    let rig = prepare(3, "health.dcgm_diag_level = 2\nhealth.xid_hold_seconds = 0").started();
    let remark = r#"{"error_id": 29, "error_severity": 5, "warning": "Persistence mode for GPU 0 is disabled."}"#;
    rig.write("dcgm/diag.0", remark);
    rig.write("dcgm/diag.1", FAULTY_MEMORY);
    rig.write("dcgm/slow", "");
    let jobs = [rig.hold("-G1"), rig.hold("-G1")].join(" ");
    rig.out(&format!("scancel {jobs}; await test -s ../dcgm/runs"));
    rig.await_out("grep -c '\"jobs\":\\[\\]' ../spool/g1/devices/ledger.json", "1");
    rig.out("rm ../dcgm/slow");
    rig.await_out("squeue -h", "");
    assert_eq!(rig.out("sort ../dcgm/runs | xargs"), "diag -r 2 -i 0 -j diag -r 2 -i 1 -j");
    rig.await_health("healthy failed healthy");

    rig.write("dcgm/version3", "");
    rig.write("dcgm/diag.2", FAULTY_MEMORY);
    rig.out("srun -G2 true");
    rig.await_health("healthy failed failed");
}
