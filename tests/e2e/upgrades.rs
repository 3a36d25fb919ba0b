//! What earlier builds wrote, in tests/formats, and replacing the binary under a running job.

#[path = "../formats/lines.rs"]
mod lines;

use std::fs;

use harness::{Cluster, wait_until};
use proto::node::{FromNode, ToNode};
use proto::stream::{FromStep, ToStep, preface, read_preface};
use proto::transport::{ConfigFiles, Opening};
use proto::{Request, Response, Wire};

use self::lines::{Stored, formats};
use crate::state::WAITER;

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

fn rewrite(kind: &str, stored: Stored) -> Result<Vec<u8>, String> {
    fn again<'a, T: Wire>(
        stored: Stored<'a>,
        from_json: fn(&'a str) -> serde_json::Result<T>,
    ) -> Result<Vec<u8>, String> {
        let message = match stored {
            Stored::Json(text) => from_json(text).map_err(|error| error.to_string())?,
            Stored::Bytes(bytes) => T::decode(bytes).map_err(|error| error.to_string())?,
        };
        let mut frame = Vec::new();
        message.encode_into(&mut frame).unwrap();
        Ok(frame)
    }
    match (kind, stored) {
        ("Opening", stored) => again::<Opening>(stored, serde_json::from_str),
        ("ConfigFiles", stored) => again::<ConfigFiles>(stored, serde_json::from_str),
        ("Request", stored) => again::<Request>(stored, serde_json::from_str),
        ("Response", stored) => again::<Response>(stored, serde_json::from_str),
        ("FromNode", stored) => again::<FromNode>(stored, serde_json::from_str),
        ("ToNode", stored) => again::<ToNode>(stored, serde_json::from_str),
        ("FromStep", stored) => again::<FromStep>(stored, serde_json::from_str),
        ("ToStep", stored) => again::<ToStep>(stored, serde_json::from_str),
        ("Preface", Stored::Json(step)) => Ok(preface(serde_json::from_str(step).unwrap()).into()),
        ("Preface", Stored::Bytes(bytes)) => {
            Ok(preface(bytes.try_into().ok().and_then(read_preface).ok_or("it names no step")?).into())
        }
        _ => panic!("{kind} is no type of frame"),
    }
}

#[test]
fn the_frames_of_every_format_are_read_whole() {
    // Defaults are left out, so a field that was passed over is the only way to come out different.
    lines::check("frames.txt", rewrite, |stored, written| stored == written);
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
