//! How long from a fault until an auto-resuming step runs again, with a replacement free:
//! `cargo bench -p trestle-tests --bench healing [-- NODES]`.
//!
//! First with real daemons and tasks, and then for a job of NODES modelled nodes under the real controller.

#[allow(dead_code, reason = "the simulator uses the rest")]
#[path = "../../sim/lease.rs"]
mod lease;
mod modelled;

use std::time::{Duration, Instant};

use harness::Cluster;

const NODES: u32 = 3;

fn report(what: &str, time: Duration) {
    println!("{what:<56}{:>10.3} s", time.as_secs_f64());
}

/// `fault` is a command, in which `$1` is the process id of g2's slurmd.
fn time_real(what: &str, fault: &str) {
    let cluster = Cluster::start("healing");
    let job = format!("-N{NODES} --gpus-per-node=2 --wrap 'srun --auto-resume=1 sh -c \"$TRAIN\"'");
    cluster.out(&format!(". $LAB/faults.sh; submit {job}; await has_lines {NODES} try.0"));
    let began = Instant::now();
    cluster.out(&format!("set -- {}; {fault}", cluster.pid("slurmd.g2")));
    let has_resumed =
        || std::fs::read_to_string(cluster.path("work/try.1")).is_ok_and(|text| text.lines().count() == NODES as usize);
    while !has_resumed() {
        assert!(began.elapsed() < Duration::from_secs(120), "the step was not resumed:\n{}", cluster.logs());
        std::thread::sleep(Duration::from_millis(2));
    }
    report(&format!("{NODES} real nodes, {what}"), began.elapsed());
    cluster.out(&format!("kill -CONT {}", cluster.pid("slurmd.g2")));
}

fn main() {
    // `cargo test --all-targets` runs this without --bench, and then only tries it out.
    let is_measuring = std::env::args().any(|word| word == "--bench");
    let nodes = std::env::args().find_map(|word| word.parse().ok()).unwrap_or(if is_measuring { 1000 } else { 10 });
    service::raise_file_limit();
    time_real("State=DOWN", "scontrol update NodeName=g2 State=DOWN Reason=fault");
    if is_measuring {
        time_real(
            "a GPU's file vanishes",
            "rm $(sed -n 's/.*=g2.*File=\\(.*\\)\\[.*/\\12/p' ${SLURM_CONF%/*}/gres.conf)",
        );
        time_real("silence", "kill -STOP $1");
    }
    for (what, time) in modelled::measure(nodes, is_measuring) {
        report(&format!("{nodes} modelled nodes, {what}"), time);
    }
}
