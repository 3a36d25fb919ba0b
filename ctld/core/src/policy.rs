//! The site's rules as Admission publishes them: partitions, accounts, and who may do what.

use std::sync::Arc;

use conf::{Config, McsPlugin};
use itertools::Itertools;
use proto::{Caller, Refusal, Time};

use crate::accounts::{AdminLevel, Claim, Factors, Guarantees, Ledger, Member};
use crate::description::Owner;
use crate::model::{Authority, Demand, Job, Partition};
use crate::refusal::Refused;

/// A clone shares all that does not change.
#[derive(Clone)]
pub struct Policy {
    pub config: Arc<Config>,
    /// In the configuration's order.
    pub partitions: Arc<Vec<Arc<Partition>>>,
    pub default_partition: Option<String>,
    pub ledger: Ledger,
    pub guarantees: Arc<Guarantees>,
    /// The moment for which waiting jobs' ages, and so their priorities, are worked out.
    pub ranked_at: Time,
}

impl Policy {
    pub fn partition(&self, name: &str) -> Option<&Arc<Partition>> {
        self.partitions.iter().find(|partition| partition.config.name == name)
    }

    /// The same for a name that a user gave.
    pub(crate) fn partition_named(&self, name: &str) -> Result<&Arc<Partition>, Refusal> {
        self.partition(name).ok_or_else(|| {
            let mut note = format!("there is no partition {name}");
            if !self.config.accounting.private_data.partitions {
                let shown = self.partitions.iter().filter(|partition| !partition.config.hidden);
                note += &format!("; there are {}", shown.map(|partition| &partition.config.name).join(", "));
            }
            let limit = Some(format!("invalid partition specified: {name}"));
            Refusal { limit, ..Refused::PartitionName.note(note) }
        })
    }

    /// How long a job may outlast its limit; `None` is for ever.
    pub(crate) fn overtime_minutes(&self, partition: &str) -> Option<u32> {
        let own = self.partition(partition).and_then(|partition| partition.config.over_time_limit_mins);
        own.unwrap_or(self.config.jobs.over_time_limit_mins)
    }

    /// The priority that squeue and scontrol show: zero for a held job.
    pub fn priority(&self, job: &Job) -> u32 {
        match (job.run(), job.hold) {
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
            time_by_operator: job.details().time_by_operator,
        };
        self.ledger.factors(&claim, (self.ranked_at - self.aging_since(job)).max(0), job.spec.priority_drop())
    }

    /// From when a job's wait counts toward its priority.
    pub fn aging_since(&self, job: &Job) -> Time {
        if self.config.priority.flags.accrue_always { job.submitted } else { job.accrues_since().unwrap_or(Time::MAX) }
    }

    /// Whether backfill keeps resources for a job that makes this demand.
    pub(crate) fn may_reserve(&self, demand: &Demand, job: Option<&Arc<Job>>) -> bool {
        let least = self.ledger.least_priority_to_reserve(demand.standing, &demand.lane.partition);
        !self.ledger.exemptions(demand.standing).no_reserve
            && least.zip(job).is_none_or(|(least, job)| u64::from(self.priority(job)) >= least)
    }

    /// Root or SlurmUser.
    pub fn owns_cluster(&self, caller: &Caller) -> bool {
        caller.uid == 0 || self.ledger.identities().is_user(&self.config.client.slurm_user, caller.into())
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

    /// How much say the caller has over the job, if any.
    pub fn authority(&self, caller: &Caller, job: &Job) -> Option<Authority> {
        if self.is_operator(caller) {
            Some(Authority::Operator)
        } else if self.ledger.coordinates(self.ledger.name_of(caller), job.standing) {
            Some(Authority::Coordinator)
        } else {
            (caller.uid == job.uid()).then_some(Authority::Owner)
        }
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

    /// Whether MCSParameters lists the group, and the user is in it.
    pub(crate) fn is_in_label_group(&self, member: Member<'_>, group: &str) -> bool {
        self.config.mcs.groups.iter().any(|listed| listed == group)
            && self.ledger.identities().is_in_group(group, member)
    }

    /// Whether `MCSParameters=privatedata` shows the caller this job for its label.
    pub fn shares_label(&self, caller: &Caller, job: &Job) -> bool {
        let Some(label) = job.spec.ask.mcs_label() else { return false };
        if !self.config.mcs.private_data {
            return false;
        }
        match self.config.mcs.plugin {
            McsPlugin::Account => self.ledger.is_member(self.ledger.name_of(caller), label),
            McsPlugin::Group => self.is_in_label_group(caller.into(), label),
            McsPlugin::User => *label == caller.user,
            // Anyone may take a free label, so it proves nothing.
            McsPlugin::Label | McsPlugin::None => false,
        }
    }
}
