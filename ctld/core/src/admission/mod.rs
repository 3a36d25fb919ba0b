//! The owner of the site's rules: partitions, associations, QOS, limits and priority.
//!
//! It answers whether a job may exist, and whether it may start. Submission, update, requeue and restore all ask here.

mod accounts;
mod accrual;
mod entry;
mod import;
mod labels;
mod lending;
mod loans;
mod memo;
mod partitions;
mod probing;
mod reservations;
mod resizing;
mod shapes;
mod submit_plugins;
#[cfg(test)]
mod tests;
mod verdicts;

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::Arc;

use conf::{Config, NodeSelector};
pub(crate) use entry::Admitted;
use loans::Loans;
pub(crate) use loans::{Counting, Reclaimable, ReclaimingOrder, Stake};
pub(crate) use memo::Memo;
pub(crate) use probing::Bar;
use proto::{Caller, JobId, Refusal, Time};
use select_tres::Allocation;
use shapes::Shapes;
pub(crate) use shapes::{per_node, tres_of};
pub(crate) use verdicts::{Verdict, Verdicts};

use crate::accounts::{Accruals, Blocked, Charge, Claim, Finding, Ledger, RestoreError, Row, Standing, Tres, TresName};
use crate::capacity::Capacity;
use crate::change::{Change, HistoryEntry};
use crate::context::Context;
use crate::model::{Demand, Job};
use crate::nodes::NodeTable;
use crate::policy::Policy;
use crate::saved::{PartitionEdits, Saved};

pub(crate) struct Admission {
    policy: Policy,
    partition_edits: Vec<PartitionEdits>,
    /// What each partition's `Nodes=` stands for, by its text.
    selectors: BTreeMap<String, Arc<NodeSelector>>,
    /// The ledger as stored, for a rebuild.
    ledger_rows: BTreeMap<String, Vec<u8>>,
    shapes: Shapes,
    /// What each job that holds resources counts against limits and fair-share.
    charges: BTreeMap<JobId, Charge>,
    /// The cluster's size and the generation of its nodes, as the history was last told.
    recorded_size: Option<(Tres, u64)>,
    is_size_unrecorded: bool,
    loans: Loans,
    accruals: Accruals,
    /// The accounts have changed since `loans` were opened.
    are_loans_stale: bool,
}

/// The machines that a request is judged against.
#[derive(Clone, Copy)]
pub(crate) struct Machines<'a> {
    pub nodes: &'a NodeTable,
    pub capacity: &'a Capacity,
}

/// Anyone may read the policy, and only `Admission` changes it.
impl Deref for Admission {
    type Target = Policy;

    fn deref(&self) -> &Policy {
        &self.policy
    }
}

impl Admission {
    pub fn new(config: Arc<Config>, saved: &Saved, nodes: &NodeTable, now: Time) -> Result<Self, RestoreError> {
        let ledger = Ledger::restore(config.clone(), &saved.ledger, now)?;
        let mut admission = Self {
            policy: Policy {
                config,
                partitions: Arc::default(),
                default_partition: None,
                ledger,
                guarantees: Arc::default(),
                ranked_at: now,
            },
            partition_edits: saved.partitions.clone(),
            selectors: BTreeMap::new(),
            ledger_rows: saved.ledger.iter().cloned().collect(),
            shapes: Shapes::default(),
            charges: BTreeMap::new(),
            recorded_size: None,
            is_size_unrecorded: true,
            loans: Loans::default(),
            accruals: Accruals::default(),
            are_loans_stale: true,
        };
        admission.index_partitions(nodes);
        Ok(admission)
    }

    pub fn copy_to_read(&self) -> Self {
        Self { loans: self.loans.clone(), ..Self::of_policy(self.policy.clone()) }
    }

    /// One that can judge requests, and knows of no job.
    pub fn of_policy(policy: Policy) -> Self {
        Self {
            policy,
            partition_edits: Vec::new(),
            selectors: BTreeMap::new(),
            ledger_rows: BTreeMap::new(),
            shapes: Shapes::default(),
            charges: BTreeMap::new(),
            recorded_size: None,
            is_size_unrecorded: false,
            loans: Loans::default(),
            accruals: Accruals::default(),
            are_loans_stale: false,
        }
    }

    /// For when nodes, partitions or accounts have changed.
    pub fn forget_resolved_requests(&mut self) {
        self.shapes.clear();
    }

    /// Tells the ledger what each partition and the cluster have.
    pub fn measure(&mut self, nodes: &NodeTable) {
        let partitions = self.policy.partitions.iter().map(|it| (&it.config, nodes.total_of(&it.nodes)));
        self.policy.ledger.configure(self.policy.config.clone(), partitions, nodes.total_of(&nodes.all()));
        self.forget_resolved_requests();
        self.is_size_unrecorded = true;
    }

    /// Tells the history what the cluster has, if that may have changed.
    pub fn record_size(&mut self, cx: &mut Context, nodes: &NodeTable) {
        if !std::mem::take(&mut self.is_size_unrecorded) {
            return;
        }
        let size = (self.ledger.capacity(), nodes.generation());
        if self.recorded_size.as_ref() != Some(&size) {
            cx.tell_history(HistoryEntry::Cluster(nodes.in_order().clone(), size.0.clone(), cx.now));
        }
        if self.recorded_size.replace(size).is_none() {
            cx.tell_history(HistoryEntry::AllNodes(nodes.in_order().clone()));
        }
    }

    /// Counts jobs, or an array's tasks, against the limits on submitted jobs.
    pub fn count_submitted(&mut self, standing: Standing, count: u32) {
        self.policy.ledger.count_submitted(standing, count.into());
    }

    /// The jobs have ended for good, or stand elsewhere now.
    pub fn uncount_submitted(&mut self, standing: Standing, count: u32) {
        self.policy.ledger.count_submitted(standing, -i64::from(count));
    }

    /// For a job that is about to take on this demand's standing.
    pub fn recount(&mut self, job: &Job, demand: &Demand) {
        if job.standing != demand.standing {
            self.uncount_submitted(job.standing, job.task_count());
            self.count_submitted(demand.standing, job.task_count());
        }
    }

    /// What an allocation counts as, with the job's licenses and billing. It may be more than was asked for, and it
    /// names GPUs by type.
    pub fn tres_for(&self, demand: &Demand, allocation: &Allocation) -> Tres {
        self.with_licenses(tres_of(&allocation.totals()), &demand.licenses, &demand.lane.partition)
    }

    fn with_licenses(&self, mut tres: Tres, licenses: &[(String, u32)], partition: &str) -> Tres {
        for (name, count) in licenses {
            tres.add(TresName::license(name), u64::from(*count));
        }
        self.ledger.bill(partition, &mut tres);
        tres
    }

    /// The limit that this allocation would break.
    pub fn limit_on(&self, demand: &Demand, allocation: &Allocation, now: Time) -> Option<Blocked> {
        let tres = self.tres_for(demand, allocation);
        let claim = Claim { tres: &tres, per_node: Some(&per_node(allocation)), ..demand.claim() };
        self.ledger.check_start(&claim, now).err()
    }

    /// Checks the claims in turn, each as if the `earlier` ones and those before it had started.
    pub fn check_together(&self, earlier: &[Claim], claims: &[Claim], now: Time) -> Result<(), Blocked> {
        let mut ledger = self.ledger.clone();
        for claim in earlier {
            ledger.started(claim, now);
        }
        for (index, claim) in claims.iter().enumerate() {
            ledger.check_start(claim, now)?;
            if index + 1 < claims.len() {
                ledger.started(claim, now);
            }
        }
        Ok(())
    }

    /// Counts what a started job holds against limits, and its use toward fair-share.
    pub fn charge(&mut self, job: &Job) {
        let Some(run) = job.run() else { return };
        // Only limits need to know the nodes.
        let placed = self.config.accounting.enforce.limits.then(|| per_node(&run.placement.allocation));
        let claim = Claim {
            standing: job.standing,
            partition: &run.placement.partition,
            tres: &run.with_spares(&run.placement.tres),
            per_node: placed.as_ref(),
            time_limit: job.time_limit,
            time_by_operator: job.details().time_by_operator,
        };
        let ledger = &mut self.policy.ledger;
        let mut charge = ledger.started(&claim, run.start);
        if job.has_ended() {
            // Its use was booked when it ended, so this books nothing.
            ledger.stopped(&mut charge, run.start.max(ledger.settled()));
        } else if run.suspended_seconds > 0 {
            ledger.retimed(&mut charge, run.start, job.limit_time());
        }
        self.charges.insert(job.id, charge);
        self.loans.enter(job);
    }

    /// For a job whose start or time limit has moved.
    pub fn retime(&mut self, job: &Job) {
        if let (Some(charge), Some(run)) = (self.charges.get_mut(&job.id), job.run()) {
            self.policy.ledger.retimed(charge, run.start, job.limit_time());
        }
    }

    /// Charges a job up to its end, and not for the time that the news or its cleaning away takes.
    pub fn stop_charging(&mut self, id: JobId, ended: Time) {
        if let Some(charge) = self.charges.get_mut(&id) {
            self.policy.ledger.stopped(charge, ended);
        }
    }

    /// For a job that holds nothing any more.
    pub fn discharge(&mut self, id: JobId, ended: Time) {
        self.loans.leave(id);
        if let Some(charge) = self.charges.remove(&id) {
            self.policy.ledger.ended(&charge, ended);
        }
    }

    /// The budget that a running job's account or QOS has used up, if any.
    pub fn exhausted_budget(&self, job: &Job, now: Time) -> Option<Blocked> {
        self.ledger.exhausted(self.charges.get(&job.id)?, &job.run()?.placement.partition, now)
    }

    /// Works out fair-share and ages anew. True if some budget with running jobs is used up.
    pub fn recalculate(&mut self, now: Time) -> bool {
        self.policy.ranked_at = now;
        self.policy.ledger.tick(now);
        self.ledger.is_overdrawn(now)
    }

    pub fn follow_clock(&mut self, seconds: i64) {
        self.policy.ledger.follow_clock(seconds, self.charges.values_mut());
    }

    /// Takes in what the user database has said.
    pub fn learn(&mut self, finding: Finding) {
        self.policy.ledger.edit_identities().note(finding);
    }

    /// Without a uid, everyone's.
    pub fn revoke_tokens(&mut self, cx: &mut Context, caller: &Caller, uid: Option<u32>) -> Result<(), Refusal> {
        if uid != Some(caller.uid) && !self.is_admin(caller) {
            return Err(Refusal::access_denied().note("only an administrator may revoke other users' tokens"));
        }
        self.policy.ledger.edit_identities().revoke_tokens(uid, cx.now);
        let whose = uid.map_or_else(|| "every user".to_owned(), |uid| format!("uid {uid}"));
        cx.log_change(caller, &format!("revoke the tokens of {whose}"));
        Ok(())
    }

    pub fn save(&mut self, cx: &mut Context) {
        let rows = self.policy.ledger.take_dirty();
        self.store_rows(cx, rows);
    }

    fn store_rows(&mut self, cx: &mut Context, rows: Vec<Row>) {
        for (key, record) in rows {
            match &record {
                Some(record) => self.ledger_rows.insert(key.clone(), record.clone()),
                None => self.ledger_rows.remove(&key),
            };
            cx.store(Change::Ledger(key, record));
        }
    }

    /// Adds the partitions' edits and the saved ledger to a state as a restart would find it.
    pub fn export(&self, saved: &mut Saved) {
        saved.partitions = self.partition_edits.clone();
        saved.ledger = self.ledger_rows.clone().into_iter().collect();
    }
}
