//! Which records a query of sacct asks for.

use std::collections::BTreeSet;

use proto::accounting::{JobQuery, JobRecord, count_of};
use proto::{JobState, Refusal, Time};

pub(super) struct Filter<'a> {
    query: &'a JobQuery,
    nodes: Option<BTreeSet<String>>,
    pub start: Time,
    pub end: Time,
    now: Time,
}

fn count(job: &JobRecord, name: &str) -> u64 {
    let tres = if job.allocated.is_empty() { &job.requested } else { &job.allocated };
    count_of(tres, name)
}

/// The job's suspensions, of which one that is under way has no end.
fn suspensions(job: &JobRecord) -> impl Iterator<Item = (Time, Time)> {
    job.suspensions.iter().enumerate().map(|(index, &(began, ended))| {
        let is_under_way = job.state == JobState::Suspended && index + 1 == job.suspensions.len();
        (began, if is_under_way { Time::MAX } else { ended })
    })
}

impl<'a> Filter<'a> {
    /// A query for states that names no job and no start asks about this moment.
    pub fn new(query: &'a JobQuery, now: Time) -> Result<Self, Refusal> {
        let nodes = query.nodes.as_deref().map(conf::hostlist::expand).transpose();
        let nodes = nodes.map_err(|cause| Refusal::new("Invalid node name specified").note(cause.to_string()))?;
        let end = query.end.unwrap_or(Time::MAX);
        let is_instant = query.asks_for_states() && query.jobs.is_empty();
        let start = query.start.unwrap_or(if is_instant { now.min(end) } else { 0 });
        Ok(Self { query, nodes: nodes.map(BTreeSet::from_iter), start, end, now })
    }

    pub fn passes(&self, job: &JobRecord) -> bool {
        let query = self.query;
        let among = |numbers: &[u32], number| numbers.is_empty() || numbers.contains(&number);
        let named =
            |names: &[String], name: &str| names.is_empty() || names.iter().any(|n| n.eq_ignore_ascii_case(name));
        let within = |range: Option<(u64, u64)>, value| range.is_none_or(|(low, high)| (low..=high).contains(&value));
        among(&query.uids, job.uid)
            && among(&query.gids, job.gid)
            && among(&query.associations, job.association)
            && named(&query.accounts, &job.account)
            && named(&query.qos, &job.qos)
            && named(&query.names, &job.name)
            && named(&query.wckeys, &job.wckey)
            && named(&query.reasons, if job.reason.is_empty() { "None" } else { &job.reason })
            && job.partition.split(',').any(|partition| named(&query.partitions, partition))
            && query.constraints.iter().all(|wanted| job.constraints.contains(wanted.as_str()))
            && within(query.cpus, count(job, "cpu"))
            && within(query.node_count, count(job, "node"))
            && within(query.time_limit, job.time_limit.map_or(u64::MAX, u64::from))
            && self.is_in_period(job)
            && self.nodes.as_ref().is_none_or(|wanted| {
                conf::hostlist::expand(&job.nodes).is_ok_and(|nodes| nodes.iter().any(|node| wanted.contains(node)))
            })
    }

    fn is_in_period(&self, job: &JobRecord) -> bool {
        let lasts_into_it = |until: Option<Time>| until.is_none_or(|until| until > self.start);
        let ran = job.start.is_some_and(|start| start <= self.end) && lasts_into_it(job.end);
        let last = self.end.min(self.now);
        let was_in = |&state: &JobState| match state {
            JobState::Pending => job.submit <= self.end && lasts_into_it(job.start.or(job.end)),
            JobState::Running => ran && !suspensions(job).any(|(began, ended)| began <= self.start && ended > last),
            JobState::Suspended if job.suspensions.is_empty() => ran && job.suspended_seconds > 0,
            JobState::Suspended => suspensions(job).any(|(began, ended)| began <= self.end && ended > self.start),
            _ => job.state == state && job.end.is_none_or(|end| (self.start..=self.end).contains(&end)),
        };
        if !self.query.asks_for_states() {
            let since = job.eligible.unwrap_or(job.submit).min(job.start.unwrap_or(Time::MAX));
            since <= self.end && job.end.is_none_or(|end| end >= self.start)
        } else {
            let is_then = |(resized, _): &(Time, _)| (self.start..=self.end).contains(resized);
            self.query.states.iter().any(was_in) || (self.query.resized && job.earlier_sizes.iter().any(is_then))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passes(job: &JobRecord, states: &[JobState], start: Option<Time>, end: Option<Time>) -> bool {
        let query = JobQuery { states: states.to_vec(), start, end, ..JobQuery::default() };
        Filter::new(&query, 400).unwrap().passes(job)
    }

    #[test]
    fn a_state_matches_while_the_job_was_in_it() {
        use JobState::{Failed, Pending, Running};
        let job = JobRecord { state: Failed, submit: 100, start: Some(200), end: Some(300), ..JobRecord::default() };
        for (moment, expected) in
            [(50, None), (150, Some(Pending)), (250, Some(Running)), (300, Some(Failed)), (350, None)]
        {
            for state in [Pending, Running, Failed] {
                assert_eq!(
                    passes(&job, &[state], Some(moment), Some(moment)),
                    expected == Some(state),
                    "{state:?} at {moment}"
                );
            }
            assert_eq!(passes(&job, &[], Some(moment), Some(moment)), expected.is_some());
        }
    }

    #[test]
    fn a_suspension_is_found_in_its_own_time_only() {
        use JobState::{Running, Suspended};
        let suspensions = vec![(220, 240), (380, 400)];
        let job = JobRecord { state: Suspended, start: Some(200), suspensions, ..JobRecord::default() };
        for (start, end, expected) in [
            (Some(200), Some(219), [true, false]),
            (Some(210), Some(230), [true, true]),
            (Some(220), Some(239), [false, true]),
            (Some(240), Some(300), [true, false]),
            (None, None, [false, true]),
        ] {
            assert_eq!([Running, Suspended].map(|state| passes(&job, &[state], start, end)), expected, "{start:?}");
        }
    }

    #[test]
    fn states_without_a_period_mean_now() {
        let running = JobRecord { state: JobState::Running, start: Some(200), ..JobRecord::default() };
        let just_ended = JobRecord { state: JobState::Completed, end: Some(400), ..running.clone() };
        assert!(passes(&running, &[JobState::Running], None, None));
        assert!(!passes(&running, &[JobState::Pending], None, None));
        assert!(!passes(&just_ended, &[JobState::Running], None, None));
    }
}
