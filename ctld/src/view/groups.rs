//! Sorts jobs into groups whose summaries are nearly the same, which makes a long listing a fraction of the size.

use std::collections::HashMap;

use foldhash::fast::RandomState;
use proto::query::{JobGroup, JobInfo};
use trestle_core::accounts::TresName;
use trestle_core::{Job, Reason, Snapshot};

/// What the other fields of a summary follow from.
#[derive(PartialEq, Eq, Hash)]
struct GroupKey<'a> {
    uid: u32,
    user: &'a str,
    named_partitions: &'a [String],
    partition: Option<&'a str>,
    state: u8,
    reason: Reason,
    nodes: u64,
}

#[derive(Default)]
pub(super) struct Groups<'a> {
    pub all: Vec<JobGroup>,
    places: HashMap<GroupKey<'a>, usize, RandomState>,
}

impl<'a> Groups<'a> {
    /// False for a job that needs a summary of its own.
    pub fn add(&mut self, snapshot: &Snapshot, job: &'a Job, now: i64, summary: impl FnOnce() -> JobInfo) -> bool {
        if job.array.is_some() || job.spec.het.is_some() || job.is_completing() || job.awaits_replacement() {
            return false;
        }
        if job.is_in_special_exit() {
            return false;
        }
        let placement = job.run().map(|run| &run.placement);
        let key = GroupKey {
            uid: job.uid(),
            user: &job.spec.owner.user,
            named_partitions: &job.details().partitions,
            partition: placement.map(|placement| placement.partition.as_str()),
            state: job.shown_state() as u8,
            reason: snapshot.reason(job),
            nodes: match placement {
                Some(placement) => placement.nodes.len() as u64,
                None => job.requested.get(&TresName::Node).saturating_sub(job.spare_count().into()),
            },
        };
        let place = *self.places.entry(key).or_insert_with(|| {
            self.all.push(JobGroup { like: summary(), ..JobGroup::default() });
            self.all.len() - 1
        });
        let group = &mut self.all[place];
        group.ids.push(job.id);
        group.names.push(job.details().name.clone());
        group.priorities.push(snapshot.policy.priority(job));
        group.time_limits.push(job.time_limit);
        if let Some(placement) = placement {
            group.nodelists.push(placement.nodelist.clone());
            group.elapsed.push(job.elapsed(now).unsigned_abs());
        }
        true
    }
}
