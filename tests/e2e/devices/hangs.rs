//! `--hang-timeout` on a GPU whose power is measured.

use super::rig::Rig;

#[test]
fn a_silent_job_hangs_only_once_its_gpu_has_stopped_drawing_power() {
    let mut rig = Rig::start("");
    // The stand-in's power follows its utilization, and its limit is 400 W.
    rig.set(0, &[("utilization", "80")]);
    rig.set(1, &[("utilization", "10")]);
    rig.await_out("trestle gpus --noheader | grep -c ' 300W\\| 90W'", "2");
    let working = rig.hold("-G1 --hang-timeout=0:02");
    let spinning = rig.hold("-G1 --hang-timeout=0:04");
    rig.await_out(&format!("field {spinning} Reason"), "Reason=Hang");
    assert!(rig.read(&format!("work/{spinning}.err")).contains("GPUs busy without progress"));
    assert_eq!(rig.out(&format!("field {working} JobState")), "JobState=RUNNING");

    rig.set(0, &[("utilization", "10")]);
    rig.await_out(&format!("field {working} Reason"), "Reason=Hang");
}
