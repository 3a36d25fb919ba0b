//! Where a job's logs are, and the tickets with which their nodes let them be read.

use conf::TaskSet;
use proto::access::{LogFiles, Logs, Ticket};
use proto::accounting::JobRecord;
use proto::control::Target;
use proto::stream::FileNames;
use proto::transport::logs;
use proto::{Bytes, JobKey, Refusal, StepNode, Time, Wire};
use trestle_core::{Power, Stage};

use super::selection::{self, Found};
use crate::history::context::Context;

/// Long enough for a node whose clock is somewhat ahead.
const TICKET_SECONDS: Time = 3600;

pub fn find_logs(context: &Context, target: &Target) -> Result<Logs, Refusal> {
    let target = &selection::with_script(context, target)?;
    let mut first = None;
    let mut tasks = Vec::new();
    let mut started_tasks = Vec::new();
    selection::visit(context, target, |found| {
        tasks.extend_from_slice(found.tasks.runs());
        if found.attempts.iter().any(|attempt| attempt.start.is_some()) {
            started_tasks.extend_from_slice(found.tasks.runs());
        }
        first.get_or_insert_with(|| logs_of(context, &found));
    })?;
    let tasks = TaskSet::from_runs(tasks);
    if tasks.len() > 1 {
        let started_tasks = TaskSet::from_runs(started_tasks).runs().to_vec();
        return Ok(Logs { tasks: tasks.runs().to_vec(), started_tasks, ..Logs::default() });
    }
    first.flatten().ok_or_else(|| {
        Refusal::new(format!("job {target} has no log: it is not a batch job, so its output goes to srun or salloc"))
    })
}

fn logs_of(context: &Context, found: &Found) -> Option<Logs> {
    if !selection::is_batch(found.last) {
        return None;
    }
    let attempts = found.attempts.iter().filter_map(|attempt| files_of(context, attempt)).collect();
    Some(Logs { is_over: found.is_over, attempts, ..Logs::default() })
}

/// Nothing unless the attempt has come as far as its script.
pub(super) fn files_of(context: &Context, record: &JobRecord) -> Option<LogFiles> {
    let start = record.start?;
    let run = selection::queued(context, record).and_then(|job| job.run());
    let is_prepared = run.is_none_or(|run| run.stage == Stage::Ready) && record.notes.prolog_failure.is_none();
    let is_later_component = record.het_offset().is_some_and(|offset| offset > 0);
    if !is_prepared || is_later_component || !selection::is_batch(record) {
        return None;
    }
    let snapshot = context.snapshot;
    let node = conf::hostlist::expand(&record.nodes).ok()?.into_iter().next()?;
    let person = snapshot.policy.ledger.identities().person(record.uid);
    let names = FileNames {
        job: record.id,
        sluid: Some(record.sluid()),
        array: record.array_id.zip(record.array_task),
        restarts: record.attempt,
        job_name: record.notes.first_name.as_deref().unwrap_or(&record.name),
        user: person.map_or(&record.user, |person| &person.name),
        node: &node,
        ..FileNames::default()
    };
    let output = path_of(record, &names, &record.stdout);
    let mut error = path_of(record, &names, &record.stderr);
    if error == output {
        error = None;
    }
    let mut ticket = Vec::new();
    let terms = Ticket {
        node: node.clone(),
        expires: context.now + TICKET_SECONDS,
        uid: record.uid,
        gid: record.gid,
        groups: person.map(|person| person.groups.clone()).unwrap_or_default(),
        paths: output.iter().chain(&error).cloned().collect(),
        job: Some(JobKey { job: record.id, attempt: record.attempt }),
    };
    terms.encode_into(&mut ticket).ok()?;
    // Just after a restart of the controller no node responds, though all may be well.
    let known =
        snapshot.nodes.named(&node).filter(|known| known.responding || (known.power == Power::On && !known.is_down()));
    Some(LogFiles {
        attempt: record.attempt,
        start,
        is_over: selection::is_over(context, record),
        uid: record.uid,
        output,
        error,
        node: known.map_or(StepNode { name: node, ..StepNode::default() }, |known| known.contact(&snapshot.config)),
        secret: logs::secret(&snapshot.nodes_secret, &logs::digest(&ticket)).to_vec().into(),
        ticket: ticket.into(),
    })
}

fn path_of(record: &JobRecord, names: &FileNames, pattern: &[u8]) -> Option<Bytes> {
    if pattern.is_empty() || pattern == b"/dev/null" {
        return None;
    }
    Some(record.work_dir.as_path().join(names.expand(pattern).as_path()).into())
}
