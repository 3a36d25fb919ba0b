//! Everything that a query may read, at one moment.

use std::collections::BTreeMap;
use std::sync::Arc;

use conf::Config;
use imbl::{OrdMap, OrdSet, Vector};
use proto::{Caller, JobId, JobKey, StepId, StepKey, Time};
use select_tres::{Cluster, NodeId};

use super::{Array, Job, Node, NodeName, Owner, Partition, Reason, Reservation, Step, Tasks};
use crate::accounts::{AdminLevel, Claim, Factors, Ledger, Member};

/// Names a set of waiting jobs that differ in nothing but their age.
pub type BucketId = u64;

#[derive(Clone)]
pub struct Snapshot {
    pub config: Arc<Config>,
    /// When the controller started.
    pub started: Time,
    /// Signs tokens where controllers have only the state in common.
    pub token_key: [u8; 32],
    pub next_job_id: JobId,
    /// Every job until MinJobAge after its end.
    pub jobs: OrdMap<JobId, Arc<Job>>,
    /// Those of them that are pending, running or completing.
    pub unfinished: OrdSet<JobId>,
    /// All of them, by their user's id.
    pub by_user: OrdSet<(u32, JobId)>,
    pub arrays: OrdMap<JobId, Array>,
    /// The steps that run now.
    pub steps: OrdMap<StepKey, Arc<Step>>,
    /// By id, which follows the configuration's order.
    pub nodes: Vector<Arc<Node>>,
    pub node_ids: Arc<BTreeMap<NodeName, NodeId>>,
    /// Who holds what on each node. A holder is a job's id.
    pub cluster: Cluster,
    /// In the configuration's order.
    pub partitions: Arc<Vec<Arc<Partition>>>,
    pub default_partition: Option<String>,
    pub reservations: OrdMap<String, Arc<Reservation>>,
    pub licenses: OrdMap<String, License>,
    pub ledger: Ledger,
    /// The moment for which waiting jobs' ages, and so their priorities, are worked out.
    pub ranked_at: Time,
    /// Buckets that wait for something other than their turn.
    pub stalled: OrdMap<BucketId, Reason>,
    /// Jobs whose turn it is, and that do not fit.
    pub short_of_resources: OrdSet<JobId>,
    pub estimates: OrdMap<JobId, Estimate>,
    pub stats: Stats,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct License {
    pub total: u32,
    pub used: u32,
}

/// When and where backfill has planned a job.
#[derive(Clone, Debug, PartialEq)]
pub struct Estimate {
    pub start: Time,
    pub nodelist: String,
}

/// Counts since the controller started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stats {
    pub submitted: u64,
    pub started: u64,
    pub completed: u64,
    pub cancelled: u64,
    pub failed: u64,
    pub backfilled: u64,
    /// Passes of the scheduler and of backfill, and how many jobs they looked at in all and last time.
    pub passes: u64,
    pub pass_depth: u64,
    pub last_pass_depth: u64,
    pub sweeps: u64,
    pub sweep_depth: u64,
    pub last_sweep_depth: u64,
    pub last_sweep: Time,
    /// Filled in by whoever runs the core, which has no clock: microseconds spent scheduling.
    pub last_cycle_micros: u64,
    pub max_cycle_micros: u64,
    pub total_cycle_micros: u64,
    pub cycles: u64,
}

impl Snapshot {
    pub fn node(&self, id: NodeId) -> Option<&Arc<Node>> {
        self.nodes.get(id as usize)
    }

    pub fn node_named(&self, name: &str) -> Option<&Arc<Node>> {
        self.node(*self.node_ids.get(name)?)
    }

    pub fn partition(&self, name: &str) -> Option<&Arc<Partition>> {
        self.partitions.iter().find(|partition| partition.config.name == name)
    }

    /// One user's jobs with ids above `after`.
    pub fn jobs_of(&self, uid: u32, after: JobId) -> impl Iterator<Item = &Arc<Job>> {
        let ids = self.by_user.range((uid, after)..=(uid, JobId::MAX)).map(|(_, id)| id);
        ids.filter(move |&&id| id > after).filter_map(|id| self.jobs.get(id))
    }

    /// Each once, at a cost that follows their number.
    pub fn users_with_jobs(&self) -> Vec<u32> {
        let first_from = |uid: u32| self.by_user.range((uid, 0)..).next().map(|&(uid, _)| uid);
        std::iter::successors(first_from(0), |uid| first_from(uid.checked_add(1)?)).collect()
    }

    pub fn steps_of(&self, job: JobKey) -> impl Iterator<Item = &Arc<Step>> {
        let key = |step| StepKey { job, step };
        self.steps.range(key(StepId::Batch)..=key(StepId::Number(u32::MAX))).map(|(_, step)| step)
    }

    /// The record that stands for one task of an array.
    pub fn array_task(&self, array: JobId, index: u32) -> Option<&Arc<Job>> {
        let array = self.arrays.get(&array)?;
        if let Some(id) = array.single.get(&index) {
            return self.jobs.get(id);
        }
        let holds_index = |job: &&Arc<Job>| {
            job.array.as_ref().is_some_and(|part| matches!(&part.tasks, Tasks::Folded(set) if set.contains(index)))
        };
        array.folded.iter().filter_map(|id| self.jobs.get(id)).find(holds_index)
    }

    /// The records that an id stands for: all of an array's or of a heterogeneous job's, or else one.
    pub fn records(&self, id: JobId) -> Vec<&Arc<Job>> {
        match (self.arrays.get(&id), self.jobs.get(&id)) {
            (Some(array), _) => array.records().filter_map(|id| self.jobs.get(&id)).collect(),
            (None, Some(job)) if job.spec.het.is_some_and(|het| het.offset == 0) => self.components(job).collect(),
            (None, job) => job.into_iter().collect(),
        }
    }

    /// All the components of the heterogeneous job that this is one of; none for another job.
    pub fn components<'a>(&'a self, job: &Job) -> impl Iterator<Item = &'a Arc<Job>> + use<'a> {
        job.spec.het.map_or(0..0, |het| het.ids()).filter_map(|id| self.jobs.get(&id))
    }

    /// The job that `ID+OFFSET` names.
    pub fn component(&self, id: JobId, offset: u32) -> Option<&Arc<Job>> {
        self.jobs.get(&id.checked_add(offset)?).filter(|job| job.spec.het.is_some_and(|het| het.job == id))
    }

    /// The reason that squeue and scontrol show.
    pub fn reason(&self, job: &Job) -> Reason {
        if let Some(reason) = &job.reason {
            return reason.clone();
        }
        if !job.is_pending() {
            return Reason::NONE;
        }
        // Components wait for each other, and the first stands in the queue for all.
        if let Some(reason) = self.components(job).find_map(|part| part.reason.as_ref().filter(|_| part.is_pending())) {
            return reason.clone();
        }
        let job = self.components(job).next().map_or(job, Arc::as_ref);
        if self.short_of_resources.contains(&job.id) {
            return Reason::RESOURCES;
        }
        let stalls: Option<Vec<&Reason>> = job.buckets.iter().map(|bucket| self.stalled.get(bucket)).collect();
        stalls.and_then(|stalls| stalls.first().copied().cloned()).unwrap_or(Reason::PRIORITY)
    }

    /// The priority that squeue and scontrol show: zero for a held job.
    pub fn priority(&self, job: &Job) -> u32 {
        match (&job.run, job.hold) {
            (Some(run), _) => job.details().priority.unwrap_or(run.placement.priority),
            (None, Some(_)) => 0,
            (None, None) => {
                let partitions = job.details().partitions.iter().filter_map(|name| self.partition(name));
                partitions.map(|partition| self.priority_in(job, partition)).max().unwrap_or(0)
            }
        }
    }

    pub fn priority_in(&self, job: &Job, partition: &Partition) -> u32 {
        job.details().priority.unwrap_or_else(|| self.factors(job, partition).priority())
    }

    pub fn factors(&self, job: &Job, partition: &Partition) -> Factors {
        let claim = Claim {
            standing: job.standing,
            partition: &partition.config.name,
            tres: &job.requested,
            per_node: None,
            time_limit: job.time_limit,
        };
        self.ledger.factors(&claim, (self.ranked_at - self.aging_since(job)).max(0), job.details().nice)
    }

    /// From when a job's wait counts toward its priority.
    pub fn aging_since(&self, job: &Job) -> Time {
        if self.config.priority.flags.accrue_always { job.submitted } else { job.eligible.unwrap_or(Time::MAX) }
    }

    /// Root, SlurmUser, or an administrator by sacctmgr.
    pub fn is_admin(&self, caller: &Caller) -> bool {
        self.owns_cluster(caller) || self.ledger.admin_level(self.ledger.name_of(caller)) == AdminLevel::Administrator
    }

    /// May see and change every job and reservation.
    pub fn is_operator(&self, caller: &Caller) -> bool {
        self.owns_cluster(caller) || self.ledger.admin_level(self.ledger.name_of(caller)) != AdminLevel::None
    }

    /// An operator, or a coordinator of some account.
    pub fn manages_accounts(&self, caller: &Caller) -> bool {
        self.is_operator(caller) || self.ledger.is_coordinator(self.ledger.name_of(caller))
    }

    /// Root or SlurmUser.
    pub fn owns_cluster(&self, caller: &Caller) -> bool {
        caller.uid == 0 || self.ledger.identities().is_user(&self.config.client.slurm_user, caller.into())
    }

    /// A job's owner, in the groups that they are in now.
    pub fn member<'a>(&'a self, owner: &'a Owner) -> Member<'a> {
        let Owner { uid, gid, user, group, groups: group_names } = owner;
        let groups = self.ledger.identities().person(*uid).map_or(&[][..], |person| &person.groups);
        Member { uid: *uid, user, gid: *gid, group, groups, group_names }
    }

    /// Whether the partition's AllowGroups lets the user in.
    pub fn is_in_allowed_group(&self, member: Member<'_>, partition: &Partition) -> bool {
        let Some(allowed) = &partition.config.allow_groups else { return true };
        member.uid == 0 || allowed.iter().any(|group| self.ledger.identities().is_in_group(group, member))
    }
}
