//! `--hang-timeout` on real supervisors. tests/sim/hangs.rs has the controller's side, and `devices` the GPUs'.

use harness::Cluster;

/// Each check waits for a verdict, and the one that must not come lasts as long as all of them.
#[test]
fn a_quiet_step_or_script_is_described_and_ended_and_one_that_writes_is_not() {
    let cluster = Cluster::start("gpu");
    let writers = ["", "-o own.%t", "-l -o labelled", "-o none"].map(|options| {
        let script = "until [ -e done ]; do [ $SLURM_PROCID = 0 ] && echo alive; sleep 0.2; done";
        cluster.out(&format!(
            "submit -n2 --mem=100 --hang-timeout=0:05 --wrap 'srun {options} sh -c \"{}\"'",
            script.replace('$', "\\$")
        ))
    });
    let script =
        cluster.out("submit -o script --mem=100 --hang-timeout=0:06 --wrap 'trap \"exit 0\" TERM; sleep 300 & wait'");

    let stuck =
        r#"trap "exit 0" TERM; echo started; if [ $SLURM_PROCID = 2 ]; then kill -STOP $$; fi; sleep 300 & wait"#;
    let output = cluster.sh(&format!("srun -N2 -n4 --mem=100 --hang-timeout=0:02 sh -c '{stuck}'"));
    for words in
        ["hangs: no progress for", "rank 2 on", "stopped first", "sh is stopped", "ranks 0-1,3 on", "HANG TIMEOUT"]
    {
        output.refused(words);
    }

    let leaving = "srun -N2 --mem=100 --hang-timeout=0:02 sh -c '[ $SLURM_PROCID = 1 ] || sleep 300'";
    cluster.sh(leaving).refused("rank 1: exited");

    cluster.await_out(&format!("field {script} JobState Reason | xargs"), "JobState=TIMEOUT Reason=Hang");
    assert!(cluster.read("work/script").contains("sleep is sleeping"));
    cluster.out("touch done");
    for job in writers {
        assert_eq!(cluster.out(&format!("await_end {job}; field {job} JobState")), "JobState=COMPLETED");
    }
}
