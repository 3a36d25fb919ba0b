//! Who may preempt whom, and how.

use conf::{PreemptMode, PreemptType};

use super::claim::Standing;
use super::ledger::Ledger;

/// A job, as far as preemption cares.
#[derive(Clone, Copy, Debug)]
pub struct Contender<'a> {
    pub standing: Standing,
    pub partition: &'a str,
    pub priority: u32,
}

/// What may be done to a victim.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Preemption {
    /// Never `Off`.
    pub mode: PreemptMode,
    pub grace_seconds: u64,
    /// How long it must have run first.
    pub exempt_seconds: u64,
    /// The PriorityTier of its partition or the priority of its QOS. The lowest goes first.
    pub rank: u32,
}

impl Ledger {
    /// False if there is no job that this one could preempt, whatever runs.
    pub fn may_preempt(&self, job: &Contender<'_>) -> bool {
        match self.config.preempt.kind {
            PreemptType::None => false,
            PreemptType::PartitionPrio => {
                let tier = self.site.partitions.get(job.partition).map_or(0, |rules| rules.config.priority_tier);
                self.site.partitions.values().any(|rules| rules.config.priority_tier < tier)
            }
            PreemptType::Qos => self
                .directory
                .qos(job.standing.qos)
                .is_some_and(|qos| !qos.preempts.is_empty() || qos.preempts_within || self.config.preempt.within),
        }
    }

    /// What is done to a borrower whose room an owner needs, whatever `PreemptType` says.
    pub(crate) fn reclaiming(&self, standing: Standing, partition: &str) -> Preemption {
        let of_partition = self.site.partitions.get(partition).map_or(0, |rules| rules.config.grace_time_secs.into());
        let grace_seconds = self.directory.qos(standing.qos).map_or(0, |qos| qos.grace_seconds).max(of_partition);
        Preemption { mode: PreemptMode::Requeue, grace_seconds, exempt_seconds: 0, rank: 0 }
    }

    /// How long a job runs before it can be cancelled or requeued for another.
    pub fn exempt_seconds(&self, standing: Standing, partition: &str) -> u64 {
        let of_qos = self.governing_qos(standing, partition).find_map(|qos| qos.exempt_seconds);
        of_qos.unwrap_or(self.config.preempt.exempt_time_secs)
    }

    pub fn preemption(&self, job: &Contender<'_>, victim: &Contender<'_>) -> Option<Preemption> {
        let settings = &self.config.preempt;
        let partition = |name: &str| self.site.partitions.get(name).map(|rules| &rules.config);
        let (mode, grace_seconds, rank) = match settings.kind {
            PreemptType::None => return None,
            PreemptType::PartitionPrio => {
                let low = partition(victim.partition)?;
                if partition(job.partition)?.priority_tier <= low.priority_tier {
                    return None;
                }
                (low.preempt_mode, low.grace_time_secs.into(), low.priority_tier.into())
            }
            PreemptType::Qos => {
                let high = self.directory.qos(job.standing.qos)?;
                let low = self.directory.qos(victim.standing.qos)?;
                let outranked = if high.id == low.id {
                    (high.preempts_within || settings.within) && job.priority > victim.priority
                } else {
                    high.preempts.contains(&low.name)
                };
                if !outranked {
                    return None;
                }
                (low.preempt_mode, low.grace_seconds, low.priority)
            }
        };
        let by_priority = settings.by_priority
            || (settings.kind == PreemptType::PartitionPrio && partition(victim.partition)?.preempt_by_priority);
        let is_exempt = settings.min_exempt_priority.is_some_and(|least| victim.priority >= least);
        if is_exempt || (by_priority && job.priority <= victim.priority) {
            return None;
        }
        let mode = mode.unwrap_or(settings.mode);
        if mode == PreemptMode::Off {
            return None;
        }
        let exempt_seconds =
            if mode == PreemptMode::Suspend { 0 } else { self.exempt_seconds(victim.standing, victim.partition) };
        Some(Preemption { mode, grace_seconds, exempt_seconds, rank })
    }
}
