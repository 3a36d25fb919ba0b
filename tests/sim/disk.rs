//! What outlasts a crash: a model of the store or, more slowly, the store itself.

use std::collections::BTreeMap;
use std::fs::File;
use std::sync::Arc;

use conf::Config;
use ctld::store::{self, Source, Store};
use proto::{JobId, JobKey, JobState, StepKey};
use tempfile::TempDir;
use trestle_core::{
    ArmedTrigger, Array, Change, Crontab, Definition, Hold, Job, PartitionEdits, Phase, Reservation, Saved, SavedNode,
    Service, ServiceKey, Snapshot, Step, TermBlock,
};

const BACKUP: &str = "backup";

#[derive(Default)]
pub struct Disk {
    real: Option<(Option<Store>, TempDir)>,
    epoch: u64,
    next_job_id: JobId,
    rows: Rows,
    backup: Option<Rows>,
    /// Every attempt that has been booked, in order.
    pub history: Vec<Arc<Job>>,
}

#[derive(Clone, Default)]
struct Rows {
    jobs: BTreeMap<JobId, Arc<Job>>,
    arrays: BTreeMap<JobId, Array>,
    term_blocks: BTreeMap<(u32, u32), Arc<TermBlock>>,
    steps: BTreeMap<StepKey, Arc<Step>>,
    nodes: BTreeMap<String, SavedNode>,
    reservations: BTreeMap<String, Arc<Reservation>>,
    services: BTreeMap<ServiceKey, Arc<Definition>>,
    crontabs: BTreeMap<u32, Arc<Crontab>>,
    triggers: BTreeMap<u32, Arc<ArmedTrigger>>,
    partitions: Vec<PartitionEdits>,
    exclusions: Vec<(String, String)>,
    ledger: BTreeMap<String, Vec<u8>>,
}

impl Disk {
    pub fn real() -> Self {
        // Memory spares the syncs, which the simulation has no use for.
        let folder = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap();
        Self { real: Some((None, folder)), ..Self::default() }
    }

    pub fn open(&mut self) -> Saved {
        if let Some((store, folder)) = &mut self.real {
            *store = None;
            return store.insert(Store::open(folder.path()).unwrap()).load().unwrap();
        }
        self.epoch += 1;
        Saved {
            epoch: self.epoch,
            next_job_id: self.next_job_id,
            secret: vec![7; 32],
            jobs: self.rows.jobs.values().map(|job| job.as_stored()).collect(),
            arrays: self.rows.arrays.values().cloned().collect(),
            term_blocks: self.rows.term_blocks.values().cloned().collect(),
            steps: self.rows.steps.values().map(|step| Step::clone(step)).collect(),
            nodes: self.rows.nodes.values().cloned().collect(),
            partitions: self.rows.partitions.clone(),
            exclusions: self.rows.exclusions.clone(),
            reservations: self.rows.reservations.values().map(|it| Reservation::clone(it)).collect(),
            services: self.rows.services.values().map(|it| Definition::clone(it)).collect(),
            crontabs: self.rows.crontabs.values().map(|it| Crontab::clone(it)).collect(),
            triggers: self.rows.triggers.values().map(|it| ArmedTrigger::clone(it)).collect(),
            ledger: self.rows.ledger.clone().into_iter().collect(),
        }
    }

    /// Only the real store has one.
    pub fn reader(&self) -> store::Reader {
        self.real.as_ref().and_then(|(store, _)| store.as_ref()).unwrap().reader()
    }

    pub fn back_up(&mut self) {
        self.backup = Some(self.rows.clone());
        if let Some((Some(store), folder)) = &self.real {
            let mut backup = File::create(folder.path().join(BACKUP)).unwrap();
            std::io::copy(&mut store.reader().copy().unwrap(), &mut backup).unwrap();
        }
    }

    pub fn has_backup(&self) -> bool {
        self.backup.is_some()
    }

    /// Puts the backup in place. With the replaced state at hand, jobs and nodes stay as that has them.
    pub fn restore(&mut self, is_state_lost: bool) {
        let backup = self.backup.take().unwrap();
        if let Some((store, folder)) = &mut self.real {
            *store = None;
            if is_state_lost {
                std::fs::remove_file(folder.path().join("trestle.db")).unwrap();
            }
            let config = Config::from_text(&format!("StateSaveLocation={}", folder.path().display())).unwrap();
            store::restore(&config, Source::open(&folder.path().join(BACKUP)).unwrap(), true, 0).unwrap();
        }
        if !is_state_lost {
            return;
        }
        self.rows = backup;
        for job in self.rows.jobs.values_mut().map(Arc::make_mut) {
            match &mut job.phase {
                Phase::Running(run) | Phase::Suspended(run, _) => run.unconfirmed = true,
                Phase::Completing(_, end) if job.hold.is_none() => {
                    if let Some(requeue) = &mut end.requeue {
                        requeue.hold = requeue.hold.or(Some(Hold::Restored));
                    }
                }
                Phase::Waiting(_) => job.hold = job.hold.or(Some(Hold::Restored)),
                _ => {}
            }
        }
    }

    /// Each attempt as it stands in the history. Only a node failure or an eviction is ever corrected.
    pub fn last_bookings(&self) -> Vec<&Job> {
        let mut last = BTreeMap::<JobKey, &Job>::new();
        for job in &self.history {
            if let Some(earlier) = last.insert(job.key(), job) {
                let is_correction = matches!(earlier.state(), JobState::NodeFail | JobState::Preempted)
                    && matches!(job.state(), JobState::Completed | JobState::Failed);
                assert!(is_correction, "{:?} was booked as {:?} and as {:?}", job.key(), earlier.state(), job.state());
            }
        }
        last.into_values().collect()
    }

    /// What a controller publishes must be what the next one would start from.
    pub fn check_holds(&self, snapshot: &Snapshot) {
        assert!(self.rows.jobs.keys().eq(snapshot.jobs.by_id().keys()), "a job has come or gone without being stored");
        for (stored, job) in self.rows.jobs.values().zip(snapshot.jobs.iter()) {
            let outcome = |job: &Job| {
                let run = job.run().map(|run| (run.stage, run.held.clone(), run.visited.clone(), job.requeue()));
                (job.attempt, job.state(), job.hold, job.ended(), job.exit(), run)
            };
            assert!(
                Arc::ptr_eq(stored, job) || outcome(stored) == outcome(job),
                "a change to job {} is not stored: {:?} became {:?}",
                job.id,
                outcome(stored),
                outcome(job)
            );
        }
        assert!(
            self.rows.steps.keys().copied().eq(snapshot.steps.iter().map(|step| step.key)),
            "a step has come or gone without being stored"
        );
        for (stored, step) in self.rows.steps.values().zip(snapshot.steps.iter()) {
            let is_same =
                (&stored.running_on, stored.ending, stored.exit) == (&step.running_on, step.ending, step.exit);
            assert!(is_same, "a change to step {} is not stored", step.key);
        }
        for node in snapshot.nodes.iter() {
            let Some(stored) = self.rows.nodes.get(&*node.name) else { continue };
            // A start forgets which nodes were up.
            let kept = |service| if service == Service::Unknown { Service::Up } else { service };
            assert!(
                (kept(stored.service), stored.drain, &stored.reason, &stored.closed_devices)
                    == (kept(node.service), node.drain, &node.reason, &node.closed_devices),
                "a change to node {} is not stored",
                node.name
            );
        }
    }

    pub fn commit(&mut self, changes: Vec<Change>) {
        if let Some((Some(store), _)) = &mut self.real {
            store.commit(&changes).unwrap();
        }
        for change in changes {
            match change {
                Change::NextJobId(id) => self.next_job_id = id,
                Change::Job(job) => drop(self.rows.jobs.insert(job.id, job)),
                Change::JobGone(id) => drop(self.rows.jobs.remove(&id)),
                Change::Array(array) => drop(self.rows.arrays.insert(array.id, array)),
                Change::ArrayGone(id) => drop(self.rows.arrays.remove(&id)),
                Change::TermBlock(block) => drop(self.rows.term_blocks.insert((block.list, block.number), block)),
                Change::TermListGone(gone) => self.rows.term_blocks.retain(|&(list, _), _| list != gone),
                Change::Step(step) => drop(self.rows.steps.insert(step.key, step)),
                Change::StepGone(key) => drop(self.rows.steps.remove(&key)),
                Change::Node(node) => {
                    drop(self.rows.nodes.insert(node.name.to_string(), SavedNode::clone(&node.saved)))
                }
                Change::NodeGone(name) => drop(self.rows.nodes.remove(&*name)),
                Change::Reservation(it) => drop(self.rows.reservations.insert(it.name.clone(), it)),
                Change::ReservationGone(name) => drop(self.rows.reservations.remove(&name)),
                Change::Service(it) => drop(self.rows.services.insert(it.key(), it)),
                Change::ServiceGone(key) => drop(self.rows.services.remove(&key)),
                Change::Crontab(it) => drop(self.rows.crontabs.insert(it.uid, it)),
                Change::CrontabGone(uid) => drop(self.rows.crontabs.remove(&uid)),
                Change::Trigger(it) => drop(self.rows.triggers.insert(it.trigger.id, it)),
                Change::TriggerGone(id) => drop(self.rows.triggers.remove(&id)),
                Change::Partitions(edits) => self.rows.partitions = edits,
                Change::Exclusions(edits) => self.rows.exclusions = edits,
                Change::Ledger(key, Some(record)) => drop(self.rows.ledger.insert(key, record)),
                Change::Ledger(key, None) => drop(self.rows.ledger.remove(&key)),
                Change::AttemptEnded(job, _) => self.history.push(job),
                _ => {}
            }
        }
    }
}
