//! `trestle why`: what a job waits for, in plain lines.

use conf::units::format_seconds;
use proto::control::Target;
use proto::{Caller, JobId, JobState, Refusal};
use select_tres::{FOREVER, Holder, NodeId};

use super::Core;
use super::queue::{Entry, Rank};
use super::wants::{Prospect, Wanted};
use crate::model::{ClosedDevice, Job, Reason, Stage};

/// Counting the jobs ahead stops after this many buckets.
const MOST_COUNTED: usize = 1000;
/// How many closed devices are named.
const MOST_NAMED: usize = 3;

const IN_THE_WAY: &str =
    "what it needs is free, but starting now would delay a job of higher priority; a shorter --time may pass";

pub(super) fn span(seconds: i64) -> String {
    format_seconds(u64::try_from(seconds).unwrap_or(0))
}

impl Core {
    pub(super) fn why(&mut self, caller: &Caller, target: &Target) -> Result<Vec<String>, Refusal> {
        let (records, _) = self.records_of(target)?;
        let job = records
            .iter()
            .find(|job| job.is_pending())
            .or(records.first())
            .cloned()
            .ok_or_else(Refusal::unknown_job)?;
        if !self.may_see(caller, &job) {
            return Err(Refusal::unknown_job());
        }
        if !job.is_pending() {
            return Ok(vec![format!("Job {} {}.", job.label(), self.doing(&job))]);
        }
        let mut lines = vec![format!("Job {} is pending: {}.", job.label(), self.state.reason(&job))];
        if job.spec.het.is_some() {
            lines.extend(self.why_together(&job));
            return Ok(lines);
        }
        if let Some(cause) = self.own_cause(&job) {
            lines.push(cause);
            return Ok(lines);
        }
        let prospects = self.wants(&job.spec);
        for (name, prospect) in job.details().partitions.iter().zip(&prospects) {
            let causes = self.causes_in(caller, &job, prospect).into_iter().map(sentence);
            lines.extend(causes.map(|line| if prospects.len() > 1 { format!("[{name}] {line}") } else { line }));
        }
        Ok(lines)
    }

    fn may_see(&self, caller: &Caller, job: &Job) -> bool {
        !self.state.config.accounting.private_data.jobs
            || self.may_manage(caller, job)
            || self.state.shares_label(caller, job)
    }

    fn doing(&self, job: &Job) -> String {
        let Some(run) = job.run.as_ref().filter(|_| !job.is_over()) else {
            return format!("has ended: {}", job.state.name());
        };
        let nodes =
            |positions: &imbl::OrdSet<u32>| self.nodelist(positions.iter().filter_map(|&at| self.node_at(job, at)));
        match (job.state, run.stage) {
            _ if job.is_completing() => {
                let stuck = job.reason.as_ref().filter(|reason| reason.as_str().contains("pids"));
                format!(
                    "is being cleaned away from {}{}",
                    nodes(&run.held),
                    stuck.map(|why| format!("; {why}")).unwrap_or_default()
                )
            }
            (JobState::Suspended, _) if run.suspended_for.is_some() => {
                "is suspended until the job that has its CPUs ends".into()
            }
            (JobState::Suspended, _) => "is suspended until an operator resumes it".into(),
            (_, Stage::Booting) => format!("waits for {} to power up", nodes(&run.awaited)),
            (_, Stage::ControllerProlog) => "waits for PrologSlurmctld".into(),
            (_, Stage::NodeProlog) => format!("waits for the prolog on {}", nodes(&run.awaited)),
            (_, Stage::Ready) => format!("is running on {}", run.placement.nodelist),
        }
    }

    pub(super) fn own_cause(&self, job: &Job) -> Option<String> {
        let (reason, id) = (job.reason.as_ref()?, job.label());
        let dependency = job.dependency.as_ref().map(ToString::to_string).unwrap_or_default();
        let namesake = self.namesake_ahead(job).filter(|_| dependency.contains("singleton"));
        let namesake = namesake.map(|other| format!(": job {} has its name", other.label())).unwrap_or_default();
        let throttle = self.state.arrays.get(&job.submitted_id()).and_then(|array| array.throttle).unwrap_or(0);
        let causes = [
            (Reason::HELD_BY_ADMIN, "An administrator holds it, and only one can release it.".into()),
            (Reason::HELD_BY_USER, format!("It is held; 'scontrol release {id}' lets it go.")),
            (Reason::HELD_AFTER_REQUEUE, format!("It was requeued and held; 'scontrol release {id}' lets it go.")),
            (
                Reason::HELD_AFTER_FAILURE,
                format!("It is held because it failed to start; 'scontrol release {id}' tries again."),
            ),
            (
                Reason::HELD_AFTER_RESTORE,
                format!(
                    "It comes from a backup, and may have run or been cancelled since; 'scontrol release {id}' runs it."
                ),
            ),
            (
                Reason::CLEANING,
                format!(
                    "Its last attempt may still run on {}. It waits for word from there, or for SlurmdTimeout.",
                    conf::hostlist::compress(job.lingers_on())
                ),
            ),
            (Reason::DEPENDENCY, format!("It waits for {dependency}{namesake}.")),
            (
                Reason::DEPENDENCY_NEVER,
                format!("It depends on {dependency}; cancel it, or 'scontrol update JobId={id} Dependency='."),
            ),
            (Reason::BEGIN_TIME, format!("Its begin time is in {}.", span(job.begin.unwrap_or(self.now) - self.now))),
            (Reason::ARRAY_TASK_LIMIT, format!("Its array runs as many tasks at once as it may, which is {throttle}.")),
        ];
        causes.into_iter().find(|(known, _)| known == reason).map(|(_, line)| line)
    }

    fn causes_in(&self, caller: &Caller, job: &Job, prospect: &Prospect) -> Vec<String> {
        let Some(wanted) = prospect.usable() else {
            return prospect.unfit.iter().flat_map(|unfit| unfit.refusal.notes.clone()).collect();
        };
        let want = &wanted.want;
        let bucket =
            job.buckets.iter().copied().find(|&id| self.queue.bucket(id).is_some_and(|bucket| *bucket.want == *want));
        let stall = bucket
            .and_then(|id| self.policy_stall(id))
            .or_else(|| self.service_stall(want))
            .or_else(|| self.reserved_nodes_stall(want))
            .or_else(|| self.license_stall(want));
        if let Some(stall) = stall {
            return vec![stall.note];
        }
        let name = |holder: Holder| {
            let other = JobId::try_from(holder).ok().and_then(|id| self.state.jobs.get(&id));
            other.filter(|other| self.may_see(caller, other)).map_or_else(|| "(private)".into(), |other| other.label())
        };
        if let Some(room) = self.scheduler.rooms.of(job.id).first() {
            let leaving: Vec<String> = room.awaited.iter().copied().map(name).collect();
            let (nodes, left) = (self.nodelist(room.nodes.iter()), span(room.ready - self.now));
            return vec![format!(
                "it starts on {nodes} within {left}, when these jobs have left: {}",
                leaving.join(", ")
            )];
        }
        let open = self.open_nodes(want);
        let scope = self.scope(want, &open, job.id);
        let mut lines = match self.state.cluster.place(&want.request, &scope) {
            Ok(allocation) => match self.limit_on(want, &allocation, want.time_limit) {
                Some(blocked) => return vec![blocked.note],
                None => vec![IN_THE_WAY.into()],
            },
            Err(_) => {
                let explanation = self.state.cluster.explain(&want.request, &scope, &name);
                [explanation.lines, self.why_closed(caller, &explanation.with_closed)].concat()
            }
        };
        lines.extend(self.jobs_ahead(job, wanted));
        lines.extend(self.forecast(job, wanted).map(|(start, allocation)| match start {
            FOREVER.. => "it has no planned start: a job in its way has no time limit".into(),
            _ => {
                let nodes = self.nodelist(allocation.nodes.iter().map(|share| share.node));
                format!("it is planned to start within {} on {nodes}, going by time limits", span(start - self.now))
            }
        }));
        lines
    }

    fn why_closed(&self, caller: &Caller, nodes: &[NodeId]) -> Vec<String> {
        if self.state.config.accounting.private_data.nodes && !self.state.is_operator(caller) {
            return Vec::new();
        }
        let lines = nodes.iter().filter_map(|&id| self.state.node(id)).flat_map(|node| {
            let line = |(place, closed): (_, &ClosedDevice)| {
                format!("Device {place} of {} is closed: {}", node.name, closed.reason)
            };
            node.closed_devices.iter().map(line)
        });
        lines.take(MOST_NAMED).collect()
    }

    pub(super) fn jobs_ahead(&self, job: &Job, wanted: &Wanted) -> Option<String> {
        let (want, state) = (&wanted.want, &self.state);
        let rank = Rank::of(state, want, &wanted.tres, Entry::of(state, job));
        let next = |cursor| self.queue.next(cursor, |lane| *lane == want.lane);
        let turns = std::iter::successors(next(None), |&turn| next(Some(turn))).take_while(|turn| turn.0 < rank);
        let entries = turns.filter_map(|(_, id)| self.queue.bucket(id)).flat_map(|bucket| {
            bucket.jobs.iter().take_while(move |&&entry| Rank::of(state, &bucket.want, &bucket.tres, entry) < rank)
        });
        let counts: Vec<u32> = entries
            .take(MOST_COUNTED)
            .filter_map(|entry| state.jobs.get(&entry.job))
            .map(|job| job.task_count())
            .collect();
        let (count, more) = (
            counts.iter().map(|&count| u64::from(count)).sum::<u64>(),
            if counts.len() == MOST_COUNTED { " or more" } else { "" },
        );
        let jobs = if count == 1 { "job is" } else { "jobs are" };
        (count > 0).then(|| format!("{count}{more} {jobs} ahead of it in partition {}", want.lane.partition))
    }
}

pub(super) fn sentence(mut text: String) -> String {
    if text.starts_with("it") || text.starts_with("the ") || text.starts_with("what ") || text.starts_with("partition ")
    {
        text[..1].make_ascii_uppercase();
    }
    if !text.ends_with(['.', ':']) {
        text.push('.');
    }
    text
}
