//! Random work under random faults: an acknowledged job is never lost, nothing is held twice, and no restart of a
//! daemon harms a running job.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use conf::Config;
use proto::accounting::Entity::{Account, Qos, User};
use proto::control::{Entity, JobAction, Reply, Request, Verb};
use proto::device::Health;
use proto::node::FromNode;
use proto::{JobId, JobState, Resources, Response, StepId, StepRequest, Submission};
use trestle_core::{ClientId, Input, Millis};

use crate::checker::{GPUS_IN_ALL, GPUS_PER_USER, LIMITED_QOS};
use crate::disk::Disk;
use crate::node::Node;
use crate::users::{USERS, het_job, words};
use crate::world::{Bug, World};
use crate::{crontabs, owners, services};

/// Most seeds are short, so that many can run.
const ROUNDS: u32 = 18;
const SEEDS_PER_LONG_RUN: u64 = 31;
const SEEDS_PER_REAL_STORE: u64 = 50;

/// Seeds differ in their hooks and their way to preempt. The extra node sorts first, which renumbers the others.
fn config(seed: u64, with_extra_node: bool) -> Config {
    let hooks = if seed.is_multiple_of(3) { "Prolog=/prolog\nPrologSlurmctld=/prolog" } else { "" };
    let preemption = ["REQUEUE", "CANCEL", "SUSPEND"][(seed / 3 % 3) as usize];
    let nodes = if with_extra_node { "a1,n[1-3]" } else { "n[1-3]" };
    Config::from_text(&format!(
        "SelectType=select/cons_tres\nSelectTypeParameters=CR_Core_Memory\nDefMemPerCPU=100\nGresTypes=gpu,shard
         SlurmdTimeout=60\nReturnToService=2\nMinJobAge=300\nLicenses=solver:3\nMaxBatchRequeue=1000
         AccountingStorageType=accounting_storage/slurmdbd\nAccountingStorageEnforce=limits,qos\nAccountingStorageTRES=gres/gpu
         PriorityType=priority/multifactor\nPriorityWeightAge=1000\nPriorityWeightFairshare=1000\nPriorityCalcPeriod=1
         PreemptType=preempt/partition_prio\nPreemptMode={preemption},GANG\n{hooks}
         NodeName={nodes} Sockets=2 CoresPerSocket=4 RealMemory=8000 Gres=gpu:4,shard:16
         PartitionName=main Nodes=ALL Default=YES\nPartitionName=urgent Nodes=ALL PriorityTier=2"
    ))
    .unwrap()
}

/// Never where the run is gentle, since borrowers are requeued.
fn has_guarantees(seed: u64) -> bool {
    seed % 4 >= 2
}

struct Submitter {
    user: &'static str,
    submission: Submission,
    auto_resumes: bool,
    /// Its connection, and the generation of the controller at the other end.
    connection: (ClientId, u32),
}

struct Run {
    seed: u64,
    world: World,
    /// Only daemons and connections fail, so every job must run once and to its end.
    gentle: bool,
    unanswered: Vec<Submitter>,
    /// How many tasks or components each acknowledged job has.
    acknowledged: BTreeMap<JobId, u32>,
    /// Jobs that were told to run again after their end.
    revived: BTreeSet<JobId>,
    /// A backup has replaced a state that was lost, so the books are incomplete. Nobody lets a held job run again.
    has_lost_state: bool,
}

impl Run {
    fn new(seed: u64, bug: Option<Bug>) -> Self {
        let disk = if seed.is_multiple_of(SEEDS_PER_REAL_STORE) { Disk::real() } else { Disk::default() };
        let mut world = World::new(config(seed, false), seed, disk);
        world.start_node(Node::new(&config(seed, true).nodes[0]));
        world.add(
            Qos,
            &format!("Name={LIMITED_QOS} MaxTRESPerUser=gres/gpu={GPUS_PER_USER} GrpTRES=gres/gpu={GPUS_IN_ALL}"),
        );
        world.add(Account, "Name=team");
        world.add(User, &format!("Name=first,second Account=team QOS=normal,{LIMITED_QOS}"));
        if has_guarantees(seed) {
            owners::promise(&mut world);
        }
        (world.noisy, world.bug) = (true, bug);
        Self {
            seed,
            world,
            gentle: seed % 4 == 1,
            unanswered: Vec::new(),
            acknowledged: BTreeMap::new(),
            revived: BTreeSet::new(),
            has_lost_state: false,
        }
    }

    fn play(mut self) {
        for _ in 0..ROUNDS * if self.seed.is_multiple_of(SEEDS_PER_LONG_RUN) { 4 } else { 1 } {
            match self.world.random.within(0..=9) {
                0..=4 => self.submit(),
                5 if !self.gentle && !self.has_lost_state => self.meddle(),
                6 if !self.gentle => self.break_node(),
                7 => self.start_step(),
                8 if self.seed.is_multiple_of(5) => self.back_up_or_restore(),
                _ => self.break_daemon(),
            }
            if self.seed % 7 < 3 && self.world.random.one_in(3) {
                services::meddle(&mut self.world);
            }
            if self.seed % 7 == 3 && self.world.random.one_in(6) {
                crontabs::meddle(&mut self.world);
            }
            if has_guarantees(self.seed) && self.world.random.one_in(12) {
                owners::meddle(&mut self.world);
            }
            let most = if self.world.random.one_in(3) { 8000 } else { 20 };
            let pause = self.world.random.within(0..=most);
            self.world.run_to(self.world.now + Millis::from(pause));
            self.follow_up();
        }
        self.heal();
        self.check_launches();
        if !self.has_lost_state {
            self.check_accounts();
        }
    }

    fn known_job(&mut self) -> Option<JobId> {
        let ids: Vec<JobId> = self.world.snapshot.jobs.by_id().keys().copied().collect();
        self.world.random.pick(&ids)
    }

    fn submit(&mut self) {
        let after = self.world.random.pick(&Vec::from_iter(self.acknowledged.keys().copied()));
        let random = &mut self.world.random;
        let mut options = format!(
            "nodes={} cpus={} mem={}",
            [1, 1, 2][random.within(0..=2) as usize],
            random.within(1..=6),
            random.within(1..=4) * 1000
        );
        let gres = [
            String::new(),
            format!("gres=shard:{}", random.within(1..=3)),
            format!("gres=gpu:{}", random.within(1..=2)),
        ];
        let extras = [
            (1, random.pick(&gres).unwrap()),
            (3, format!("qos={LIMITED_QOS}")),
            (6, format!("licenses=solver:{}", random.within(1..=2))),
            (6, format!("array=1-{}%2", random.within(2..=5))),
            (
                6,
                after
                    .map(|id| format!("dependency=afterany{}", format!(":{id}").repeat(1 + id as usize % 2 * 20)))
                    .unwrap_or_default(),
            ),
            (6, "status=3".into()),
            (if self.gentle { u32::MAX - 1 } else { 2 }, "time=1".into()),
            (if self.gentle { u32::MAX - 1 } else { 5 }, "partition=urgent".into()),
            (if self.gentle { u32::MAX - 1 } else { 6 }, "hang-timeout=25".into()),
        ];
        for (_, option) in extras.iter().filter(|(times, _)| random.one_in(*times)) {
            options += &format!(" {option}");
        }
        // Jobs that heal would be frozen by an outage that began before their nodes' witnesses had been told to beat.
        let heals = self.seed % 8 != 1 && random.one_in(3);
        if heals {
            let extras = ["expedite=1", "spares=1", "max-nodes=3", "max-restarts=1"];
            for option in extras.into_iter().filter(|_| random.one_in(3)) {
                options += &format!(" {option}");
            }
            // With its spares and all its nodes, it might never be within the limit.
            if options.contains("spares") || options.contains("max-nodes") {
                options = options.replace(&format!("qos={LIMITED_QOS}"), "");
            }
        }
        let auto_resumes = heals && !random.one_in(4);
        if !heals && !options.contains("array") && random.one_in(5) {
            for _ in 0..random.within(1..=2) {
                let extras = ["", "gres=shard:2", "licenses=solver:1", "time=1"];
                // Few enough licenses for them all, and no time limit where every job must run to its end.
                let extra = random.pick(&extras[..if self.gentle { 3 } else { 4 }]).unwrap();
                let extra = if options.contains("licenses") && extra.contains("licenses") { "" } else { extra };
                options += &format!(" : cpus={} mem=1000 {extra}", random.within(1..=2));
            }
        }
        if has_guarantees(self.seed) && !random.one_in(3) {
            options = owners::options(random);
        }
        let (user, seconds) = (random.pick(&USERS[1..]).unwrap(), random.within(0..=70) * if heals { 3 } else { 1 });
        let submission = Submission { request_id: self.world.new_id(), ..het_job(seconds, &options) };
        let connection = (self.world.send_submission(user, &submission), self.world.generation);
        self.unanswered.push(Submitter { user, submission, auto_resumes, connection });
    }

    /// Takes in replies, and sends again what a crash has left without one.
    fn follow_up(&mut self) {
        for mut submitter in std::mem::take(&mut self.unanswered) {
            match self.world.responses.remove(&submitter.connection.0).as_deref() {
                Some([Response::Control(Reply::Submitted(submitted))]) => {
                    let last = submitter.submission.options.array.as_deref().map_or("1", |array| &array[2..3]);
                    // A component that has ended alone runs again when the others are requeued.
                    self.revived.extend(
                        submitter.submission.components.first().map(|_| submitted.job).filter(|_| !self.gentle),
                    );
                    if submitter.auto_resumes && !self.has_lost_state {
                        self.world.auto_resume(submitted.job, None);
                    }
                    let count = last.parse::<u32>().unwrap() + submitter.submission.components.len() as u32;
                    assert!(
                        self.acknowledged.insert(submitted.job, count).is_none(),
                        "id {} was given twice",
                        submitted.job
                    );
                    continue;
                }
                Some(other) => panic!("a submission was answered with {other:?}"),
                None if submitter.connection.1 != self.world.generation && self.world.is_up() => {
                    submitter.connection =
                        (self.world.send_submission(submitter.user, &submitter.submission), self.world.generation);
                }
                None => {}
            }
            self.unanswered.push(submitter);
        }
    }

    fn start_step(&mut self) {
        let Some(job) = self.known_job() else { return };
        let own = Resources { min_nodes: Some(1), ..Resources::default() };
        let own = if self.world.random.one_in(2) { own } else { Resources::default() };
        let mut request = StepRequest { request_id: self.world.new_id(), job, own, ..StepRequest::default() };
        if let Some(het) = self.world.job(job).spec.het {
            request.others.push(StepRequest { request_id: self.world.new_id(), job: het.job, ..request.clone() });
        }
        self.world.send_request("root", Request::CreateStep(Box::new(request)));
    }

    fn meddle(&mut self) {
        let Some(job) = self.known_job() else { return };
        let actions = [
            JobAction::Cancel,
            JobAction::Requeue { hold: false },
            JobAction::Hold { as_user: false },
            JobAction::Release,
            JobAction::Suspend,
            JobAction::Resume,
            JobAction::Top,
            JobAction::Update(words("NumNodes=1")),
            JobAction::Update(words("TimeLimit=2 Nice=5")),
            JobAction::Update(words("Partition=main,urgent")),
        ];
        let action = self.world.random.pick(&actions).unwrap();
        if matches!(action, JobAction::Requeue { .. }) {
            self.revived.extend(self.world.snapshot.jobs.get(job).map(|job| job.submitted_id()));
        }
        self.world.send_action(job, action);
    }

    fn break_daemon(&mut self) {
        let world = &mut self.world;
        let node = world.random.within(0..=3) as usize;
        match world.random.within(0..=6) {
            0..=2 => {
                let limit = world.now + 2000;
                while !world.is_committing() && world.step(limit) {}
                let (lands, outage) = (world.random.one_in(2), world.random.within(0..=90));
                world.crash(lands);
                world.run_for(outage.into());
                world.restart();
            }
            3 => {
                let noticed = world.random.one_in(2);
                world.cut(node, noticed);
            }
            4 => {
                // The extra node never leaves again, so a controller that restarts reads what was in force.
                world.config = Arc::new(config(self.seed, true));
                world.send(Input::Reconfigure { client: None, config: world.config.clone() });
            }
            5 => {
                let outage = Millis::from(world.random.within(1..=150_000));
                if world.random.one_in(2) {
                    world.isolate(outage);
                } else {
                    world.paused_until = world.paused_until.max(world.now + outage);
                }
                // A second fault on top could leave a node without evidence.
                if self.gentle {
                    world.run_for(outage / 1000 + 10);
                }
            }
            // No further ahead than MinJobAge, past which a retry may no longer find its job.
            _ if world.now >= world.paused_until => {
                let step = Millis::from(world.random.within(0..=200_000)) - 100_000;
                world.step_clock(step);
            }
            _ => {}
        }
    }

    fn back_up_or_restore(&mut self) {
        let world = &mut self.world;
        if !world.disk.has_backup() {
            return world.disk.back_up();
        }
        let is_state_lost = !self.gentle && world.random.one_in(2);
        world.crash(false);
        world.disk.restore(is_state_lost);
        let outage = world.random.within(0..=90);
        world.run_for(outage.into());
        world.restart();
        if is_state_lost {
            world.nodes.iter_mut().for_each(|node| node.has_outlived_state = true);
            world.sruns.clear();
            self.has_lost_state = true;
            self.unanswered.clear();
            self.acknowledged.clear();
        }
    }

    fn check_launches(&self) {
        let mut launched = BTreeSet::new();
        for step in self.world.nodes.iter().flat_map(|node| &node.launched).filter(|step| step.step == StepId::Batch) {
            assert!(launched.insert(step.job), "the script of {:?} was started twice", step.job);
        }
    }

    fn break_node(&mut self) {
        let world = &mut self.world;
        let (index, now) = (world.random.within(0..=3) as usize, world.now);
        let is_healing = |node: &Node| node.running.values().any(|step| step.auto_resumes);
        let index =
            if world.random.one_in(2) { world.nodes.iter().rposition(is_healing).unwrap_or(index) } else { index };
        let (outage, device) = (Millis::from(world.random.within(1..=120_000)), world.random.within(0..=3) as usize);
        let set_state = |world: &mut World, state: &str| {
            let settings = words(&format!("NodeName={} State={state} Reason=test", world.nodes[index].name));
            world.send_request("root", Request::Admin { verb: Verb::Update, entity: Entity::Node, settings });
        };
        match world.random.within(0..=7) {
            0 | 5 => {
                world.nodes[index].cut_off_until = now + outage;
                world.cut(index, false);
            }
            6 => world.nodes[index].hung_until = now + outage,
            7 => world.lose_spool(index),
            1 if now - world.nodes[index].booted > 60_000 => {
                world.nodes[index].reboot(now);
                world.nodes[index].cut_off_until = now + outage;
                world.cut(index, false);
            }
            2 => {
                let node = &mut world.nodes[index];
                (node.report.devices[device].health, node.report.devices[device].fault) =
                    (Health::Failed, "ECC".into());
                node.outbox.push(FromNode::Report(Box::new(node.report.clone())));
                world.flush(index);
            }
            // Few jobs outlast SlurmdTimeout, so this is what brings a node back with jobs that were given up.
            3 => {
                world.nodes[index].cut_off_until = now + outage / 10;
                world.cut(index, true);
                set_state(world, "DOWN");
            }
            _ => {
                let state = world.random.pick(&["DOWN", "DRAIN", "IDLE"]).unwrap();
                set_state(world, state);
            }
        }
    }

    /// Mends everything, and waits for the queue to empty.
    fn heal(&mut self) {
        let hangs_end = self.world.nodes.iter().map(|node| node.hung_until).max().unwrap_or(0);
        self.world.run_to(self.world.now.max(self.world.paused_until).max(hangs_end));
        for index in 0..self.world.nodes.len() {
            let node = &mut self.world.nodes[index];
            node.report
                .devices
                .iter_mut()
                .for_each(|device| (device.health, device.fault) = (Health::Healthy, String::new()));
            node.cut_off_until = 0;
            self.world.cut(index, true);
        }
        for round in 0.. {
            self.world.run_for(60);
            self.follow_up();
            let left: Vec<_> = self
                .world
                .snapshot
                .jobs
                .unfinished_ids()
                .iter()
                .map(|&id| (id, self.world.state(id), self.world.reason(id)))
                .collect();
            let has_services = self.world.snapshot.services.iter().next().is_some();
            if round > 2 {
                services::check_and_stop_all(&mut self.world);
                crontabs::remove_all(&mut self.world);
            }
            if left.is_empty() && self.unanswered.is_empty() && !has_services {
                break;
            }
            assert!(round < 200, "these jobs never end: {left:?}");
            if !self.gentle {
                self.world.administer(Verb::Update, Entity::Node, "NodeName=ALL State=IDLE").unwrap();
                for (id, state, reason) in left {
                    if self.has_lost_state && state == JobState::Pending && reason != "Cleaning" {
                        self.world.send_action(id, JobAction::Cancel);
                    } else if state == JobState::Suspended || reason.contains("Held") {
                        self.world.send_action(
                            id,
                            if state == JobState::Suspended { JobAction::Resume } else { JobAction::Release },
                        );
                    }
                }
            }
        }
        // A restored state may have no job to wait for, while its controller is still cut off.
        self.world.run_to(self.world.now.max(self.world.isolated_until));
        self.world.run_for(10);
        assert!(self.world.nodes.iter().all(|node| node.running.is_empty()), "a step outlives its job");
        assert!(
            self.world.snapshot.steps.iter().next().is_none()
                && self.world.snapshot.nodes.iter().all(|node| node.jobs.is_empty())
        );
    }

    fn check_accounts(&self) {
        let (mut booked, mut finished) = (BTreeSet::new(), BTreeMap::<JobId, u32>::new());
        let launched: BTreeSet<_> = self
            .world
            .nodes
            .iter()
            .flat_map(|node| &node.launched)
            .filter(|step| step.step == StepId::Batch)
            .map(|step| step.job)
            .collect();
        assert!(self.seed % 8 != 1 || self.world.nodes.iter().all(|node| !node.has_frozen_tasks), "tasks were frozen");
        for job in self.world.disk.last_bookings() {
            booked.insert(job.key());
            if job.service().is_some() {
                services::check_booking(job);
                continue;
            }
            if job.details().comment.as_deref() == Some(crontabs::COMMENT) {
                continue;
            }
            if job.requeue().is_none() {
                *finished.entry(job.submitted_id()).or_default() += job.task_count();
            }
            if matches!(job.state(), JobState::Completed | JobState::Failed) {
                assert!(job.is_later_component() || launched.contains(&job.key()), "job {} never ran", job.id);
                assert!(
                    job.details().name.ends_with(&format!(":{}", job.exit().code)),
                    "job {} has another's status",
                    job.id
                );
            } else {
                assert!(!self.gentle, "job {} ended as {:?}", job.id, job.state());
            }
        }
        assert!(launched.is_subset(&booked), "these ran and were never booked: {:?}", launched.difference(&booked));
        for (id, tasks) in &self.acknowledged {
            let ended = finished.remove(id).unwrap_or(0);
            assert!(
                ended == *tasks || (ended > *tasks && self.revived.contains(id)),
                "{ended} of the {tasks} tasks of job {id} ended"
            );
        }
        assert!(finished.is_empty(), "nobody was told of these jobs: {finished:?}");
    }
}

fn passes(seed: u64, bug: Option<Bug>) -> bool {
    catch_unwind(AssertUnwindSafe(|| Run::new(seed, bug).play())).is_ok()
}

/// Half of the seeds, so that two threads share them.
fn run_seeds(parity: u64) {
    let range = std::env::var("TRESTLE_SEEDS").unwrap_or_else(|_| "0..200".into());
    let (first, end) = range.split_once("..").expect("TRESTLE_SEEDS is FIRST..END");
    for seed in (first.parse().unwrap()..end.parse().unwrap()).filter(|seed: &u64| seed % 2 == parity) {
        assert!(passes(seed, None), "seed {seed} failed; TRESTLE_SEEDS={seed}..{} repeats it", seed + 1);
    }
}

#[test]
fn even_seeds_keep_the_promise() {
    run_seeds(0);
}

#[test]
fn odd_seeds_keep_the_promise() {
    run_seeds(1);
}

/// A victim is requeued before any node has heard of it, and starts again in the same pass.
#[test]
fn an_owner_does_not_wait_for_a_victim_that_left_at_once() {
    assert!(passes(18774, None));
}

#[test]
fn a_seed_always_gives_the_same_run() {
    let history = || {
        let mut run = Run::new(7, None);
        for _ in 0..20 {
            run.submit();
            run.break_daemon();
        }
        run.heal();
        run.world.disk.history.iter().map(|job| format!("{job:?}")).collect::<Vec<_>>()
    };
    assert_eq!(history(), history());
}

#[test]
fn planted_bugs_are_caught() {
    for bug in [Bug::EffectsBeforeCommit, Bug::StepsNotStored, Bug::ReleasedEarly] {
        assert!((1..200).any(|seed| !passes(seed, Some(bug))));
    }
}
