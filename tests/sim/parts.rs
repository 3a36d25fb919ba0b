//! Reservations of parts of nodes.

use JobState::{Pending, Running};
use proto::control::{Entity, JobAction, Verb};
use proto::{JobId, JobState};

use crate::users::{cluster, job};
use crate::world::World;

const LONG: u32 = 1_000_000;
const NODES: &str = "NodeName=n[1-2] Sockets=2 CoresPerSocket=4 RealMemory=8000 Gres=gpu:a100:4
                     PartitionName=main Nodes=ALL Default=YES";

/// Gives the refusal's words.
fn reserve(world: &mut World, verb: Verb, name: &str, settings: &str) -> Result<(), String> {
    let new = if verb == Verb::Create { "Users=first Duration=600" } else { "" };
    let outcome = world.administer(verb, Entity::Reservation, &format!("ReservationName={name} {new} {settings}"));
    outcome.map(drop).map_err(|refusal| format!("{} {}", refusal.phrase, refusal.notes.join(" ")))
}

/// Each node with its CPUs and devices.
fn parts(world: &World, name: &str) -> String {
    let parts = world.snapshot.reservations[name].parts();
    parts.map(|(node, part)| format!("{node}:{}:{}", part.cpus.len(), part.devices.len())).collect::<Vec<_>>().join(" ")
}

fn running(world: &World, ids: &[JobId]) -> usize {
    ids.iter().filter(|&&id| world.state(id) == Running).count()
}

fn submit_many(world: &mut World, count: usize, options: &str) -> Vec<JobId> {
    (0..count).map(|_| world.submit(LONG, options)).collect()
}

#[test]
fn a_course_has_two_gpus_of_each_node_and_no_more() {
    for course_is_first in [false, true] {
        let mut world = cluster(NODES);
        reserve(&mut world, Verb::Create, "course", "Nodes=ALL TRESPerNode=gres/gpu=2").unwrap();
        world.restart();
        world.run_for(5);
        let mut kinds = ["gres=gpu:1", "gres=gpu:1 reservation=course"];
        if course_is_first {
            kinds.reverse();
        }
        let [first, second] = kinds.map(|options| submit_many(&mut world, 6, options));
        assert_eq!((running(&world, &first), running(&world, &second)), (4, 4));
        let refusal = world.try_submit("first", &job(1, "gres=gpu:3 reservation=course")).unwrap_err();
        assert!(refusal.notes.concat().contains("reservation course"));
    }
}

#[test]
fn others_leave_the_course_its_cores_and_memory() {
    let mut world = cluster(NODES);
    reserve(&mut world, Verb::Create, "course", "Nodes=n1 TRESPerNode=gres/gpu:a100:1,mem=2000").unwrap();
    let by_cpus = submit_many(&mut world, 7, "nodelist=n1 mem=100");
    assert_eq!(running(&world, &by_cpus), 6);
    for id in by_cpus.into_iter().rev() {
        world.act(id, JobAction::Cancel).unwrap();
    }
    let inside = submit_many(&mut world, 2, "reservation=course mem=1500");
    let by_memory = submit_many(&mut world, 4, "nodelist=n1 mem=2000");
    assert_eq!((running(&world, &inside), running(&world, &by_memory)), (1, 3));
}

#[test]
fn only_a_job_that_would_reach_into_it_is_kept_out() {
    let mut world = cluster(NODES);
    reserve(&mut world, Verb::Create, "course", "Nodes=ALL CoreCnt=4 StartTime=now+30minutes").unwrap();
    let [long, short] = ["time=40", "time=20"].map(|time| world.submit(60, &format!("exclusive= {time}")));
    assert_eq!((world.state(long), world.state(short)), (Pending, Running));
    assert_eq!(world.reason(long), "ReqNodeNotAvail, May be reserved for other job");
    assert!(world.why(long).contains("reservation course"));
    world.run_for(1800 + 36_000 + 10);
    assert_ne!(world.state(long), Pending);
}

#[test]
fn sizes_become_parts() {
    for (settings, expected) in [
        ("Nodes=ALL TRESPerNode=gres/gpu=1", "n1:2:1 n2:2:1"),
        ("NodeCnt=1 TRESPerNode=gres/gpu=2,cpu=1", "n1:1:2"),
        ("TRES=gres/gpu=3", "n1:6:3"),
        ("TRES=gres/gpu=5", "n1:6:3 n2:4:2"),
        ("TRES=node=2,cpu=3", "n1:2:0 n2:1:0"),
        ("CoreCnt=2", "n1:2:0"),
        ("Nodes=n[1-2] CoreCnt=6", "n1:3:0 n2:3:0"),
        ("TRES=node=1", ""),
    ] {
        let mut world = cluster(NODES);
        reserve(&mut world, Verb::Create, "course", settings).unwrap();
        assert_eq!(parts(&world, "course"), expected, "{settings}");
    }
}

#[test]
fn parts_are_not_given_twice() {
    let mut world = cluster(NODES);
    let holder = world.submit(LONG, "nodelist=n1 gres=gpu:1");
    reserve(&mut world, Verb::Create, "course", "Nodes=n1 TRESPerNode=gres/gpu=2").unwrap();
    for (settings, cause) in [
        ("Nodes=n1 TRESPerNode=gres/gpu=2", "n1 does not have gres/gpu=2 free"),
        ("Nodes=n1 Flags=IGNORE_JOBS", "n1 is in reservation course"),
        ("TRES=gres/gpu=6", "do not have gres/gpu=6 free"),
        ("TRES=gres/fpga=1", "gres/fpga=1"),
        ("TRES=mem=1G", "only together with"),
        ("TRES=cpu=2 CoreCnt=2", "only one of"),
        ("TRES=billing=2", "cannot be reserved"),
        ("TRESPerNode=cpu=1", "needs Nodes"),
        ("Nodes=n2 CoreCnt=1 Flags=MAINT", "MAINT"),
    ] {
        let refusal = reserve(&mut world, Verb::Create, "other", settings).unwrap_err();
        assert!(refusal.contains(cause), "{settings}: {refusal}");
    }
    reserve(&mut world, Verb::Create, "other", "Nodes=n1 TRESPerNode=gres/gpu=1").unwrap();
    let devices = |world: &World, name: &str| world.snapshot.reservations[name].parts[0].devices.clone();
    assert_eq!([devices(&world, "course"), devices(&world, "other")], [vec![1, 2], vec![3]]);

    world.act(holder, JobAction::Cancel).unwrap();
    reserve(&mut world, Verb::Update, "course", "Duration=700").unwrap();
    assert_eq!(devices(&world, "course"), [1, 2]);
    reserve(&mut world, Verb::Update, "course", "TRESPerNode=gres/gpu=3").unwrap();
    assert_eq!(devices(&world, "course"), [0, 1, 2]);
}
