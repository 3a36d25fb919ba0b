//! The parts of waiting jobs' priorities, for sprio.

use proto::Refusal;
use proto::accounting::{PriorityPage, PriorityQuery, PriorityRow};
use trestle_core::{Job, Partition, Snapshot};

use super::context::Context;

const PAGE_ROWS: usize = 20_000;

pub(super) fn list(context: &Context, query: &PriorityQuery) -> Result<PriorityPage, Refusal> {
    let snapshot = context.snapshot;
    let weights = &snapshot.config.priority;
    if !weights.multifactor {
        return Err(Refusal::new("You are not running a supported priority plugin")
            .note("slurm.conf has PriorityType=priority/basic, and only priority/multifactor has factors"));
    }
    let weights = PriorityRow {
        age: weights.weight_age.into(),
        association: weights.weight_assoc.into(),
        fair_share: weights.weight_fairshare.into(),
        job_size: weights.weight_job_size.into(),
        partition_factor: weights.weight_partition.into(),
        qos: weights.weight_qos.into(),
        tres: weights.weight_tres.clone(),
        ..PriorityRow::default()
    };
    let mut page = PriorityPage { cluster: context.cluster(), weights, rows: Vec::new(), next: None };
    if query.weights_only {
        return Ok(page);
    }
    let is_wanted = |job: &Job| {
        job.is_pending()
            && job.hold.is_none()
            && (job.eligible.is_some() || snapshot.config.priority.flags.accrue_always)
            && (query.jobs.is_empty() || query.jobs.contains(&job.id) || query.jobs.contains(&job.submitted_id()))
            && (query.uids.is_empty() || query.uids.contains(&job.uid()))
            && context.may_see_job(job.uid(), job.details().account.as_deref().unwrap_or_default())
    };
    for (&id, job) in snapshot.jobs.by_id().range(query.from..).filter(|(_, job)| is_wanted(job)) {
        if page.rows.len() >= PAGE_ROWS {
            page.next = Some(id);
            break;
        }
        for name in &job.details().partitions {
            let is_asked = query.partitions.is_empty() || query.partitions.contains(name);
            if is_asked && let Some(partition) = snapshot.policy.partition(name) {
                page.rows.push(row(snapshot, job, partition));
            }
        }
    }
    Ok(page)
}

fn row(snapshot: &Snapshot, job: &Job, partition: &Partition) -> PriorityRow {
    let factors = snapshot.policy.factors(job, partition);
    PriorityRow {
        job: job.id,
        partition: partition.config.name.clone(),
        user: job.spec.owner.user.clone(),
        account: job.details().account.clone().unwrap_or_default(),
        qos_name: job.details().qos.clone().unwrap_or_default(),
        priority: snapshot.policy.priority_in(job, partition),
        nice: job.details().nice,
        site_factor: job.details().site_factor,
        age: factors.age,
        association: factors.association,
        fair_share: factors.fair_share,
        job_size: factors.job_size,
        partition_factor: factors.partition,
        qos: factors.qos,
        tres: factors.tres.iter().map(|(name, factor)| (name.to_string(), *factor)).collect(),
    }
}
