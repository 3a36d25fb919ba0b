//! What outlasts a crash: a model of the store or, more slowly, the store itself.

use std::collections::BTreeMap;
use std::sync::Arc;

use ctld::model::{Array, Job, Reservation, Step};
use ctld::store::{Change, PartitionEdits, Saved, SavedJob, SavedNode, Store};
use proto::{JobId, StepKey};
use tempfile::TempDir;

#[derive(Default)]
pub struct Disk {
    real: Option<(Option<Store>, TempDir)>,
    epoch: u64,
    next_job_id: JobId,
    jobs: BTreeMap<JobId, Arc<Job>>,
    arrays: BTreeMap<JobId, Array>,
    steps: BTreeMap<StepKey, Arc<Step>>,
    nodes: BTreeMap<String, SavedNode>,
    reservations: BTreeMap<String, Arc<Reservation>>,
    partitions: Vec<PartitionEdits>,
    ledger: BTreeMap<String, Vec<u8>>,
    /// Every attempt that has been booked, in order.
    pub history: Vec<Arc<Job>>,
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
            jobs: self.jobs.values().map(|job| SavedJob::from(&**job)).collect(),
            arrays: self.arrays.values().cloned().collect(),
            steps: self.steps.values().map(|step| Step::clone(step)).collect(),
            nodes: self.nodes.values().cloned().collect(),
            partitions: self.partitions.clone(),
            reservations: self.reservations.values().map(|it| Reservation::clone(it)).collect(),
            ledger: self.ledger.clone().into_iter().collect(),
        }
    }

    pub fn commit(&mut self, changes: Vec<Change>) {
        if let Some((Some(store), _)) = &mut self.real {
            store.commit(&changes).unwrap();
        }
        for change in changes {
            match change {
                Change::NextJobId(id) => self.next_job_id = id,
                Change::Job(job) => drop(self.jobs.insert(job.id, job)),
                Change::JobGone(id) => drop(self.jobs.remove(&id)),
                Change::Array(array) => drop(self.arrays.insert(array.id, array)),
                Change::ArrayGone(id) => drop(self.arrays.remove(&id)),
                Change::Step(step) => drop(self.steps.insert(step.key, step)),
                Change::StepGone(key) => drop(self.steps.remove(&key)),
                Change::Node(node) => drop(self.nodes.insert(node.name.to_string(), SavedNode::from(&*node))),
                Change::NodeGone(name) => drop(self.nodes.remove(&*name)),
                Change::Reservation(it) => drop(self.reservations.insert(it.name.clone(), it)),
                Change::ReservationGone(name) => drop(self.reservations.remove(&name)),
                Change::Partitions(edits) => self.partitions = edits,
                Change::Ledger(key, Some(record)) => drop(self.ledger.insert(key, record)),
                Change::Ledger(key, None) => drop(self.ledger.remove(&key)),
                Change::AttemptEnded(job, _) => self.history.push(job),
                _ => {}
            }
        }
    }
}
