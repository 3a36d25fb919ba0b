//! sbatch, srun, salloc, sattach, sbcast and `trestle wait`.

use harness::{Cluster, have_program};

#[test]
fn cases() {
    harness::cases::run_file("commands/submit");
}

#[test]
fn waiting_commands_ride_out_a_restart_of_the_controller() {
    let mut cluster = Cluster::start("tiny");
    let script = "
        gate='touch $0.runs; until [ -e go ]; do sleep 0.05; done'
        (srun sh -c \"$gate; echo srun\" srun; echo $?) >srun.out &
        (salloc -Q sh -c \"$gate; srun echo salloc\" salloc; echo $?) >salloc.out &
        (sbatch -Q -W -H -J held --wrap 'exit 3'; echo $?) >sbatch.out &
        (srun -Q -H -J held echo released; echo $?) >held.out &
        wait";
    cluster.write("work/script", script);
    cluster.spawn("users", &["sh", "-c", "cd @ROOT@/work && exec sh script"]);
    cluster.await_out("ls *.runs | wc -l; squeue -h -n held | wc -l", "2\n2");

    cluster.kill("slurmctld");
    cluster.write("work/go", "");
    cluster.await_out("cat srun.out", "srun\n0");
    cluster.start_controller();
    cluster.out("scontrol release $(squeue -h -n held -o %i | paste -sd,)");
    cluster.await_out("cat salloc.out sbatch.out held.out", "salloc\n0\n3\nreleased\n0");
    cluster.await_out("sacct -nXP -o State | sort | xargs", "COMPLETED COMPLETED COMPLETED FAILED");
}

#[test]
fn a_node_that_cannot_be_reached_fails_the_launch_and_frees_the_step() {
    let mut cluster = Cluster::start("tiny");
    let job = cluster.out("salloc -Q --no-shell -w n1; squeue -h -o %i");
    cluster.kill("slurmd.n1");
    cluster.sh(&format!("srun --jobid={job} --msg-timeout=1 true")).refused("cannot reach slurmd");
    cluster.start_node("n1");
    assert_eq!(cluster.out(&format!("srun --jobid={job} echo again")), "again");
}

#[test]
fn salloc_opens_its_shell_on_the_node_when_the_site_says_so() {
    if !have_program("script") {
        return;
    }
    let cluster = Cluster::builder().layout("tiny").conf("LaunchParameters=use_interactive_step").start();
    cluster.write(
        "work/shell",
        "#!/bin/sh\necho \"$SLURM_JOB_NAME $SLURMD_NODENAME $(srun echo step </dev/null)\" >seen\n",
    );
    let session =
        "await test -e over | { script -qec 'SHELL=./shell salloc -w n1' /dev/null >&2; touch over; }; cat seen";
    assert_eq!(cluster.out(session), "interactive n1 step");
}

#[test]
fn a_closed_stream_is_not_taken_over_by_the_connection() {
    let cluster = Cluster::builder().layout("tiny").start();
    assert_eq!(cluster.out("srun sh -c 'cat; echo hello; echo ran >ran' <&- >&-; cat ran"), "ran");
}
