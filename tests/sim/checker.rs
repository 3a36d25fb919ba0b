//! What must hold at every moment. None of it asks the selector or the ledger, whose work it checks.

use std::collections::{BTreeMap, BTreeSet};

use proto::{JobKey, JobState, StepId};
use trestle_core::{Job, Millis, Snapshot};

use crate::node::Node;

/// Limits that simulated clusters set under these names, on the GPUs of each user and of all together.
pub const LIMITED_QOS: &str = "limited";
pub const GPUS_PER_USER: u64 = 5;
pub const GPUS_IN_ALL: u64 = 8;

/// What is taken of one node.
#[derive(Default)]
struct Taken {
    cpus: BTreeSet<u32>,
    /// In millionths of each device.
    devices: BTreeMap<u32, u64>,
    memory_mb: u64,
}

impl Taken {
    fn take(&mut self, node: &str, cpus: impl Iterator<Item = u32>, devices: impl Iterator<Item = (u32, u64, u64)>) {
        for cpu in cpus {
            assert!(self.cpus.insert(cpu), "CPU {cpu} of {node} is held twice");
        }
        for (device, units, capacity) in devices {
            let taken = self.devices.entry(device).or_default();
            *taken += units * 1_000_000 / capacity;
            assert!(*taken <= 1_000_000, "device {device} of {node} is held twice");
        }
    }
}

/// By what the node really runs.
pub fn check_node(node: &Node, snapshot: &Snapshot) {
    let jobs: BTreeMap<_, _> = node.running.iter().map(|(key, step)| (key.job, step)).collect();
    let mut taken = Taken::default();
    for (key, step) in jobs {
        // A suspended job is woken to die, on CPUs that may be another's by then.
        let job = snapshot.jobs.attempt(key);
        let run = job.and_then(|job| job.run());
        let was_suspended =
            run.is_some_and(|run| run.suspended_seconds > 0) || job.is_some_and(|job| job.suspension().is_some());
        let has_lost_cpus = step.exit.signal != 0 && was_suspended;
        let is_forgotten = step.exit.signal != 0 && run.is_none() && node.has_outlived_state;
        // So does a step on a node that its job has left.
        let has_left = run.is_some_and(|run| run.healing().left.iter().any(|(name, _)| **name == node.name));
        let is_forgotten = is_forgotten || (step.exit.signal != 0 && has_left);
        // A script outlives the swap of a failed device.
        let barred = snapshot.jobs.get(key.job).into_iter().flat_map(|job| &job.recovery().barred);
        let swapped: Vec<u32> = barred.filter(|it| *it.node == node.name).filter_map(|it| it.device).collect();
        let devices = step.share.devices.iter().filter(|it| !swapped.contains(&it.device));
        let cpus = step
            .share
            .cpus
            .iter()
            .copied()
            .filter(|_| step.stopped_at.is_none() && !has_lost_cpus && !is_forgotten && !step.woken_to_die);
        taken.take(&node.name, cpus, devices.map(|it| (it.device, it.units, it.capacity)));
    }
    if let Some((last, earlier)) = node.launched.split_last() {
        assert!(!earlier.contains(last), "step {last} was started twice on {}", node.name);
    }
}

/// No attempt of a job runs beside another, on any node.
pub fn check_attempts(nodes: &[Node], now: Millis) {
    let (mut attempts, mut scripts) = (BTreeMap::new(), BTreeSet::new());
    let mut resumed = BTreeMap::new();
    for node in nodes {
        for step in node.active_steps(now) {
            let JobKey { job, attempt } = step.job;
            if let Some((other, there)) = attempts.insert(job, (attempt, &node.name)) {
                assert!(
                    other == attempt,
                    "attempts {other} and {attempt} of job {job} run on {there} and {}",
                    node.name
                );
            }
            assert!(step.step != StepId::Batch || scripts.insert(job), "the script of job {job} runs twice at once");
            // A job has one srun, so two such steps have the same ranks.
            if node.running[&step].auto_resumes
                && let Some(other) = resumed.insert(job, step)
            {
                assert!(other == step, "the ranks of step {other} run again as {step} on {}", node.name);
            }
        }
    }
}

/// The attempts that the node runs, and that the controller has given up there.
pub fn strays(node: &Node, snapshot: &Snapshot) -> Vec<JobKey> {
    let is_held = |key: &JobKey| {
        let run = snapshot.jobs.get(key.job).filter(|job| job.key() == *key).and_then(|job| job.run());
        run.is_some_and(|run| run.held.iter().any(|&at| *run.placement.nodes[at as usize] == node.name))
    };
    node.running.keys().map(|step| step.job).filter(|key| !is_held(key)).collect()
}

pub fn check_ended(node: &Node, strays: &[JobKey]) {
    for (key, step) in node.running.iter().filter(|(key, _)| strays.contains(&key.job)) {
        assert!(step.exit.signal != 0, "step {key} was given up, and still runs on {}", node.name);
    }
}

/// By what the controller has committed.
pub fn check_snapshot(snapshot: &Snapshot) {
    let started: Vec<&Job> = snapshot
        .jobs
        .unfinished_ids()
        .iter()
        .map(|id| &*snapshot.jobs.by_id()[id])
        .filter(|job| job.run().is_some())
        .collect();
    let mut nodes = BTreeMap::<&str, Taken>::new();
    for (job, run) in started.iter().filter_map(|job| Some((job, job.run()?))) {
        for &position in &run.held {
            let (name, share) =
                (&run.placement.nodes[position as usize], &run.placement.allocation.nodes[position as usize]);
            let taken = nodes.entry(name).or_default();
            let is_stopped = job.state() == JobState::Suspended || (job.has_ended() && run.suspended_seconds > 0);
            taken.take(
                name,
                share.cpus.iter().filter(|_| !is_stopped),
                share.devices.iter().map(|it| (it.device, it.units, it.capacity)),
            );
            taken.memory_mb += share.memory_mb;
            assert!(
                taken.memory_mb <= snapshot.nodes.named(name).unwrap().config.memory_mb,
                "the memory of {name} is overcommitted"
            );
        }
    }
    check_limits(snapshot, &started);
    check_healing(snapshot, &started);
    for job in started.iter().filter(|job| job.is_started()) {
        assert_eq!(snapshot.jobs.gang(job).count() as u32, job.spec.het.map_or(1, |het| het.size));
        assert!(
            snapshot.jobs.gang(job).all(|part| !part.is_pending()),
            "{} runs while another part waits",
            job.label()
        );
        let first = &snapshot.jobs.by_id()[&job.first_component()];
        assert!(first.is_started() || !job.is_batch(), "{} outlives its script", job.label());
    }
}

/// A job that heals has no node twice, and none that has failed it in this attempt.
fn check_healing(snapshot: &Snapshot, started: &[&Job]) {
    for (job, run) in started.iter().filter(|job| job.heals()).filter_map(|job| Some((job, job.run()?))) {
        let held: BTreeSet<_> = run.held.iter().map(|&position| &run.placement.nodes[position as usize]).collect();
        assert_eq!(held.len(), run.held.len(), "job {} has a node twice", job.id);
        assert!(run.healing().left.iter().all(|(name, _)| !held.contains(name)), "job {} is back on a node", job.id);
        assert!(run.healing().spares.len() as u32 <= job.spare_count(), "job {} has too many spares", job.id);
        assert!(held.iter().all(|name| snapshot.nodes.named(name).unwrap().jobs.contains(&job.id)));
    }
}

fn check_limits(snapshot: &Snapshot, started: &[&Job]) {
    for license in &snapshot.config.licenses {
        let held = started.iter().flat_map(|job| &job.details().licenses).filter(|(name, _)| *name == license.name);
        assert!(
            held.map(|(_, count)| count).sum::<u32>() <= license.count,
            "too many {} licenses are held",
            license.name
        );
    }
    for array in snapshot.jobs.arrays() {
        let running = started.iter().filter(|job| job.submitted_id() == array.id).count() as u32;
        assert!(running <= array.throttle.unwrap_or(u32::MAX), "array {} runs {running} tasks", array.id);
    }
    let mut gpus = BTreeMap::<u32, u64>::new();
    for job in started.iter().filter(|job| job.details().qos.as_deref() == Some(LIMITED_QOS)) {
        *gpus.entry(job.uid()).or_default() +=
            job.run().map_or(0, |run| run.placement.allocation.totals().gres_count("gpu"));
    }
    assert!(gpus.values().all(|&held| held <= GPUS_PER_USER), "a user is over the limit on GPUs: {gpus:?}");
    assert!(gpus.values().sum::<u64>() <= GPUS_IN_ALL, "the QOS is over its limit on GPUs: {gpus:?}");
}
