//! Services: their restarts, spreading and updates, and what the fault simulation does with them.

use std::collections::BTreeSet;

use proto::control::{Entity, JobAction, Request, Verb};
use proto::service::ServiceAction::{self, Scale, Stop};
use proto::{JobId, JobState, Refusal, Submission};
use trestle_core::{Job, Snapshot};

use crate::node::FAILING_PROBE;
use crate::users::{USERS, caller, cluster, job};
use crate::world::World;

const FOR_EVER: u32 = 1_000_000;
const THREE_NODES: &str = "NodeName=n[1-3] CPUs=4 RealMemory=8000 Gres=gpu:2\nPartitionName=main Nodes=ALL Default=YES";

/// Whatever has happened, a replica's last attempt is one that was cancelled.
pub fn check_booking(job: &Job) {
    let is_restarted = job.requeue().is_some();
    assert!(is_restarted || job.state() == JobState::Cancelled, "replica {} ended as {:?}", job.id, job.state());
}

/// Submits, updates, scales or stops a service at random, and does not wait for the answer.
pub fn meddle(world: &mut World) {
    let random = &mut world.random;
    let user = random.pick(&USERS[1..]).unwrap();
    let name = random.pick(&["chat", "agent"]).unwrap();
    let action = match random.within(0..=5) {
        0 => Stop,
        1 => Scale(random.within(0..=3)),
        _ => {
            let replicas = random.pick(&["1", "2", "3", "all"]).unwrap();
            let probe = random.pick(&["tcp", "tcp", FAILING_PROBE]).unwrap();
            let extra = random.pick(&["", "gres=gpu:1", "gres=shard:1", "time=1", "status=3"]).unwrap();
            let seconds = random.pick(&[3, 40, FOR_EVER]).unwrap();
            let options = format!("service={name} replicas={replicas} ready={probe} mem=500 {extra}");
            let submission = Submission { request_id: world.new_id(), ..job(seconds, &options) };
            world.send_submission(user, &submission);
            return;
        }
    };
    world.send_request(user, Request::Service { uid: caller(user).uid, name: name.into(), action });
}

/// For a cluster that has been mended, and left alone for a while.
pub fn check_and_stop_all(world: &mut World) {
    let snapshot = world.snapshot.clone();
    for job in snapshot.jobs.iter().filter(|job| job.goes_on()) {
        let Some(key) = job.service() else { continue };
        assert!(snapshot.services.get(&key).is_some(), "replica {} has outlived its service", job.id);
        assert!(snapshot.services.replicas(&key).any(|id| id == job.id), "replica {} is not its service's", job.id);
    }
    for definition in snapshot.services.iter() {
        let (uid, name) = definition.key();
        if let Some(every_node) = &definition.every_node {
            let current = replicas(&snapshot, uid, &name).into_iter().filter(|job| definition.has_made(job));
            let own_nodes: Vec<_> = current.map(|job| job.spec.ask.nodelist().clone().unwrap()).collect();
            for node in snapshot.nodes.iter() {
                let count = own_nodes.iter().filter(|own| **own == *node.name).count();
                let is_wanted = node.takes_jobs() && !every_node.except.contains(&*node.name);
                assert!(count == 1 || (count == 0 && !is_wanted), "{name} has {count} replicas for {}", node.name);
            }
        }
        world.send_request("root", Request::Service { uid, name, action: Stop });
    }
}

fn replicas<'a>(snapshot: &'a Snapshot, uid: u32, name: &str) -> Vec<&'a Job> {
    snapshot.services.replicas(&(uid, name.into())).map(|id| &*snapshot.jobs.by_id()[&id]).collect()
}

impl World {
    fn steer(&mut self, user: &str, action: ServiceAction) -> Result<(), Refusal> {
        let client = self.send_request(user, Request::Service { uid: 1, name: "chat".into(), action });
        let reply = self.await_reply(client);
        self.run_for(2);
        reply.map(drop)
    }

    /// `VERSION@NODE` for each replica of chat that is ready.
    fn ready(&self) -> Vec<String> {
        let ready = replicas(&self.snapshot, 1, "chat").into_iter().filter(|job| job.ready_port().is_some());
        let mut ready: Vec<_> =
            ready.map(|job| format!("{}@{}", job.details().service_version, self.nodelist(job.id))).collect();
        ready.sort();
        ready
    }

    pub fn starts_of(&self, id: JobId) -> Vec<i64> {
        self.disk.history.iter().filter(|job| job.id == id).map(|job| job.run().unwrap().start).collect()
    }
}

#[test]
fn the_pause_before_a_restart_grows_to_a_limit_and_a_steady_run_ends_that() {
    let mut world = cluster(THREE_NODES);
    let crashing = world.submit(0, "service=chat status=1");
    let steady = world.submit(600, "service=other");
    world.run_for(1900);
    let gaps = |starts: Vec<i64>| starts.windows(2).map(|pair| pair[1] - pair[0]).collect::<Vec<_>>();
    assert_eq!(gaps(world.starts_of(crashing))[..11], [1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300]);
    assert_eq!(gaps(world.starts_of(steady)), [601, 601]);
}

#[test]
fn a_replica_starts_again_after_its_time_limit_and_the_loss_of_its_node() {
    let mut world = cluster(THREE_NODES);
    let id = world.submit(FOR_EVER, "service=chat time=1");
    world.run_for(65);
    assert_eq!((world.job(id).attempt, world.ready()), (1, vec!["1@n1".into()]));
    world.administer(Verb::Update, Entity::Node, "NodeName=n1 State=DOWN Reason=test").unwrap();
    world.run_for(3);
    assert_eq!((world.job(id).attempt, world.ready()), (2, vec!["1@n2".into()]));
}

#[test]
fn replicas_spread_evenly_and_share_a_node_only_when_they_must() {
    let mut world = cluster(THREE_NODES);
    world.submit(FOR_EVER, "service=chat replicas=3");
    assert_eq!(world.ready(), ["1@n1", "1@n2", "1@n3"]);
    world.steer("first", Scale(6)).unwrap();
    assert_eq!(world.ready(), ["1@n1", "1@n1", "1@n2", "1@n2", "1@n3", "1@n3"]);
    world.steer("first", Scale(0)).unwrap();
    assert!(world.snapshot.jobs.unfinished_ids().is_empty());
    world.restart();
    world.run_for(5);
    world.steer("first", Scale(2)).unwrap();
    assert_eq!(world.ready(), ["1@n1", "1@n2"]);
}

#[test]
fn an_old_replica_stops_only_for_a_new_one_that_is_ready() {
    let mut world = cluster(THREE_NODES);
    world.submit(FOR_EVER, "service=chat replicas=2 nodes=1 gres=gpu:2");
    let broken = world.submit(FOR_EVER, &format!("service=chat replicas=2 gres=gpu:2 ready={FAILING_PROBE}"));
    world.run_for(600);
    assert_eq!((world.ready(), world.state(broken)), (vec!["1@n1".into(), "1@n2".into()], JobState::Running));

    // There is room for one more, so they are replaced one at a time.
    world.try_submit("first", &job(FOR_EVER, "service=chat replicas=2 gres=gpu:2")).unwrap();
    let end = world.now + 10_000;
    while world.step(end) {
        assert!(world.ready().len() >= 2, "{:?}", world.ready());
    }
    assert!(world.ready().iter().all(|replica| replica.starts_with("3@")));
    assert_eq!(world.snapshot.jobs.unfinished_ids().len(), 2);
}

#[test]
fn scaling_down_makes_room_for_an_update_that_waits() {
    let mut world = cluster(THREE_NODES);
    world.submit(FOR_EVER, "service=chat replicas=3 nodes=1 gres=gpu:2");
    world.submit(FOR_EVER, "service=chat replicas=3 nodes=1 gres=gpu:2");
    world.run_for(60);
    assert_eq!(world.ready(), ["1@n1", "1@n2", "1@n3"]);
    world.steer("first", Scale(2)).unwrap();
    world.run_for(60);
    assert_eq!(world.ready().len(), 2);
    assert!(world.ready().iter().all(|replica| replica.starts_with("2@")), "{:?}", world.ready());
}

#[test]
fn every_node_that_fits_has_a_replica_while_it_is_in_service() {
    let mut world = cluster(&format!("NodeName=c1 CPUs=4 RealMemory=8000\n{THREE_NODES}"));
    world.administer(Verb::Update, Entity::Node, "NodeName=n3 State=DRAIN Reason=test").unwrap();
    let first = world.submit(FOR_EVER, "service=chat replicas=all gres=gpu:1");
    assert_eq!(world.ready(), ["1@n1", "1@n2"]);
    world.administer(Verb::Update, Entity::Node, "NodeName=n3 State=RESUME").unwrap();
    world.administer(Verb::Update, Entity::Node, "NodeName=n2 State=DOWN Reason=test").unwrap();
    world.run_for(5);
    assert_eq!(world.ready(), ["1@n1", "1@n3"]);
    assert_eq!(world.snapshot.jobs.unfinished_ids().len(), 2);

    world.act(first, JobAction::Cancel).unwrap();
    world.administer(Verb::Update, Entity::Node, "NodeName=n2 State=RESUME").unwrap();
    world.restart();
    world.run_for(15);
    assert_eq!(world.ready(), ["1@n2", "1@n3"]);
    world.submit(FOR_EVER, "service=chat replicas=all nodelist=c1,n[1-2]");
    world.run_for(2);
    assert_eq!(world.ready(), ["2@c1", "2@n1", "2@n2"]);
}

#[test]
fn a_name_is_its_users_and_a_cancelled_replica_stays_gone() {
    let mut world = cluster(THREE_NODES);
    let first = world.submit(FOR_EVER, "service=chat replicas=2");
    let theirs = world.try_submit("second", &job(FOR_EVER, "service=chat")).unwrap();
    assert_eq!(world.steer("second", Stop).unwrap_err().phrase, Refusal::access_denied().phrase);
    world.act(first, JobAction::Cancel).unwrap();
    world.run_for(600);
    assert_eq!(world.ready(), ["1@n2"]);

    world.act(first + 1, JobAction::Cancel).unwrap();
    assert!(world.steer("first", Scale(1)).is_err());
    world.act(first, JobAction::Requeue { hold: false }).unwrap();
    world.run_for(5);
    assert_eq!(BTreeSet::from_iter(world.snapshot.jobs.unfinished_ids().iter().copied()), [theirs].into());
}

#[test]
fn replicas_count_against_the_limits_on_submitted_jobs() {
    let mut world = cluster(&format!("MaxJobCount=3\n{THREE_NODES}"));
    assert!(world.try_submit("first", &job(FOR_EVER, "service=chat replicas=4")).is_err());
    assert!(world.snapshot.jobs.by_id().is_empty() && world.snapshot.services.iter().next().is_none());
    world.submit(FOR_EVER, "service=chat replicas=2");
    assert!(world.steer("first", Scale(4)).is_err());
    assert_eq!(world.ready().len(), 2);
}
