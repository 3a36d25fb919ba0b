//! What earlier builds wrote, in tests/formats, and replacing the binary under a running job.

use std::fs;
use std::path::PathBuf;

use harness::{Cluster, repository, wait_until};
use proto::node::{FromNode, ToNode};
use proto::stream::{FromStep, ToStep};
use proto::transport::{ConfigFiles, Opening};
use proto::{Request, Response, Wire};

use crate::state::WAITER;

fn formats() -> Vec<PathBuf> {
    let entries = fs::read_dir(repository("tests/formats")).unwrap();
    entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect()
}

#[test]
fn the_state_of_every_format_shows_what_it_did() {
    for folder in formats() {
        let read = |name: &str| fs::read_to_string(folder.join(name)).unwrap();
        let mut cluster = Cluster::builder().conf(&read("nodes.conf")).file("gres.conf", &read("gres.conf")).prepare();
        fs::copy(folder.join("trestle.db"), cluster.path("state/trestle.db")).unwrap();
        cluster.start_controller();
        let shown = cluster.sh(&read("show.sh"));
        // Its jobs have no nodes to end them.
        cluster.kill("slurmctld");
        assert_eq!(shown.success(), read("shown.txt").trim_end_matches('\n'), "{}", folder.display());
    }
}

/// A line is a type and a frame in hex. To add one, write the message as JSON, and this fails with its frame.
#[test]
fn the_frames_of_every_format_are_read_whole() {
    fn again<T: Wire>(text: &str, from_json: fn(&'static str) -> serde_json::Result<T>) -> String {
        let message = if text.starts_with(['{', '"']) {
            from_json(text.to_owned().leak()).unwrap()
        } else {
            let bytes = (0..text.len()).step_by(2).map(|at| u8::from_str_radix(&text[at..at + 2], 16).unwrap());
            T::decode(&bytes.collect::<Vec<_>>()).unwrap_or_else(|error| panic!("{text}: {error}"))
        };
        let mut frame = Vec::new();
        message.encode_into(&mut frame).unwrap();
        frame.iter().map(|byte| format!("{byte:02x}")).collect()
    }
    for folder in formats() {
        for line in fs::read_to_string(folder.join("frames.txt")).unwrap().lines() {
            let (kind, frame) = line.split_once(' ').unwrap();
            // Defaults are left out, so a field that was passed over is the only way to come out different.
            let written = match kind {
                "Opening" => again::<Opening>(frame, serde_json::from_str),
                "ConfigFiles" => again::<ConfigFiles>(frame, serde_json::from_str),
                "Request" => again::<Request>(frame, serde_json::from_str),
                "Response" => again::<Response>(frame, serde_json::from_str),
                "FromNode" => again::<FromNode>(frame, serde_json::from_str),
                "ToNode" => again::<ToNode>(frame, serde_json::from_str),
                "FromStep" => again::<FromStep>(frame, serde_json::from_str),
                "ToStep" => again::<ToStep>(frame, serde_json::from_str),
                _ => panic!("{kind} is no type of frame"),
            };
            assert_eq!(format!("{kind} {written}"), line, "{}", folder.display());
        }
    }
}

#[test]
fn running_jobs_outlive_a_new_binary_and_a_restart_of_both_daemons() {
    let mut cluster = Cluster::builder().layout("tiny").conf("MessageTimeout=60").start();
    let waiter = cluster.out(WAITER);
    let task = "echo before; until [ -e go ]; do sleep 0.05; done; echo after; exit 4";
    cluster.spawn("srun", &["bash", "-c", &format!("cd work; srun -Q sh -c '{task}' 2>/dev/null; echo $?")]);
    wait_until("the step", || cluster.read("log/srun.out") == "before\n");

    // As a package manager does it. The supervisors run on from a file that has no name any more.
    cluster.out("cd $LAB_ROOT; cp trestle new; echo changed >>new; mv new trestle");
    assert_eq!(cluster.out("srun echo under the old daemons"), "under the old daemons");
    cluster.stop("slurmctld");
    cluster.stop("slurmd.n1");
    cluster.start_controller();
    cluster.start_node("n1");
    assert_eq!(cluster.out("srun echo under the new ones"), "under the new ones");

    cluster.out("touch go");
    wait_until("srun", || cluster.has_exited("srun"));
    assert_eq!(cluster.read("log/srun.out"), "before\nafter\n4\n");
    cluster.await_out(&format!("sacct -nXP -j {waiter} -o exitcode; cat up"), "3:0\nonce");
}
