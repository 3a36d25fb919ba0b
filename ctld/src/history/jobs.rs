//! Lists jobs for sacct, a page at a time: those in the queue and those in the history, merged.

use std::collections::HashMap;

use conf::TaskSet;
use itertools::Itertools;
use proto::accounting::{Cursor, JobPage, JobQuery, JobRecord, JobSelector, StepRecord};
use proto::{Bytes, JobId, JobState, Refusal};
use rusqlite::{Connection, Result};
use trestle_core::{Job, Suspension};

use super::context::{Context, unreadable};
use super::describe::{consumed, job_record, request_size, step_record};
use super::filter::Filter;
use super::tables::{self, FOLDED, KEY_COLUMNS, Key};
use super::{amendments, idle_gpus, reservations};
use crate::database::payload::payload_of;

/// A page ends once it holds about this many bytes, which keeps its transaction short and its frame small.
const PAGE_BYTES: usize = 8 << 20;

/// The most attempts that one page looks at.
const MOST_CANDIDATES: usize = 50_000;

/// The first attempts from a cursor on. Those that are in the queue come with their job.
struct Candidates<'a> {
    from: Cursor,
    found: Vec<(Key, Option<&'a Job>)>,
    /// From here on some were dropped.
    cut: Option<Cursor>,
}

fn cursor(key: Key) -> Cursor {
    Cursor { family: key.family, task: key.task }
}

impl<'a> Candidates<'a> {
    fn add(&mut self, key: Key, live: Option<&'a Job>) {
        if cursor(key) >= self.from && self.cut.is_none_or(|cut| cursor(key) < cut) {
            self.found.push((key, live));
            if self.found.len().is_multiple_of(2 * MOST_CANDIDATES) {
                self.trim();
            }
        }
    }

    fn trim(&mut self) {
        if self.found.len() > MOST_CANDIDATES {
            let (_, (first_dropped, _), _) = self.found.select_nth_unstable_by_key(MOST_CANDIDATES, |(key, _)| *key);
            let cut = cursor(*first_dropped);
            if self.found.iter().any(|(key, _)| cursor(*key) < cut) {
                self.found.retain(|(key, _)| cursor(*key) < cut);
                self.cut = Some(cut);
            }
        }
    }

    fn add_stored(&mut self, connection: &Connection, condition: &str, params: impl rusqlite::Params) -> Result<()> {
        let mut select = connection.prepare_cached(&format!("SELECT {KEY_COLUMNS} FROM history_jobs {condition}"))?;
        for key in select.query_map(params, Key::read)? {
            self.add(key?, None);
        }
        Ok(())
    }

    /// In order, with the queue's version of an attempt in place of the history's.
    fn sort(&mut self) {
        self.trim();
        self.found.sort_unstable_by_key(|(key, live)| (*key, live.is_none()));
        self.found.dedup_by_key(|(key, _)| *key);
    }
}

/// The selectors by the id that they name.
struct Selection<'a>(HashMap<JobId, Vec<&'a JobSelector>>);

impl Selection<'_> {
    fn of(&self, job: &JobRecord) -> impl Iterator<Item = &JobSelector> {
        let named = [job.family(), job.id].into_iter().filter_map(|id| self.0.get(&id));
        named.flatten().copied().filter(|selector| selector.names(job))
    }

    fn names_an_attempt_of(&self, job: JobId) -> bool {
        self.0.get(&job).is_some_and(|selectors| selectors.iter().any(|selector| selector.sluid.is_some()))
    }

    /// The record if it is asked for or, if it stands for several tasks, those of them that are.
    fn pick(&self, job: JobRecord) -> Vec<JobRecord> {
        if self.0.is_empty() || self.of(&job).next().is_some() {
            return vec![job];
        }
        let folded = job.array_pending.as_deref().and_then(|text| TaskSet::parse(text.split('%').next()?, FOLDED).ok());
        let selectors = job.array_id.and_then(|id| self.0.get(&id));
        let (Some(set), Some(selectors)) = (folded, selectors) else { return Vec::new() };
        let tasks = selectors.iter().filter_map(|s| s.task).filter(|&task| set.contains(task)).sorted().dedup();
        tasks.map(|task| JobRecord { array_task: Some(task), array_pending: None, ..job.clone() }).collect()
    }

    /// False if only steps were asked for, and the job has none of them.
    fn keep_steps(&self, job: &mut JobRecord) -> bool {
        let wanted: Option<Vec<_>> = self.of(job).map(|selector| selector.step).collect();
        let Some(wanted) = wanted.filter(|wanted| !wanted.is_empty()) else { return true };
        job.steps.retain(|step| wanted.contains(&step.id));
        !job.steps.is_empty()
    }
}

fn rough_size(job: &JobRecord) -> usize {
    let texts =
        [&job.name, &job.nodes, &job.comment, &job.admin_comment, &job.system_comment, &job.extra].map(String::len);
    let step = |step: &StepRecord| {
        let texts = [&step.submit_line, &step.stdin, &step.stdout, &step.stderr].map(|text| text.len());
        600 + texts.iter().sum::<usize>() + step.nodes.len() + step.measured.as_ref().map_or(0, |m| m.gpus.len() * 100)
    };
    600 + texts.iter().sum::<usize>()
        + job.submit_line.len()
        + request_size(job)
        + job.steps.iter().map(step).sum::<usize>()
}

pub(super) fn list(context: &Context, query: &JobQuery) -> Result<JobPage, Refusal> {
    let filter = Filter::new(query, context.now)?;
    context.reader.read(|connection| page(context, connection, query, &filter)).map_err(unreadable)
}

fn page(context: &Context, connection: &Connection, query: &JobQuery, filter: &Filter<'_>) -> Result<JobPage> {
    let selection = Selection(query.jobs.iter().into_group_map_by(|selector| selector.job));
    let candidates = candidates(context, connection, query, filter, &selection)?;
    let mut page = JobPage { cluster: context.cluster(), now: context.now, jobs: Vec::new(), next: candidates.cut };
    let mut size = 0;
    for neighbours in candidates.found.chunk_by(|a, b| cursor(a.0) == cursor(b.0)) {
        if size > PAGE_BYTES {
            page.next = Some(cursor(neighbours[0].0));
            break;
        }
        for attempts in neighbours.chunk_by(|a, b| a.0.id == b.0.id) {
            let duplicates = query.duplicates || selection.names_an_attempt_of(attempts[0].0.id);
            for (key, live, job) in shown_attempts(context, connection, attempts, filter, duplicates)? {
                for mut job in selection.pick(job) {
                    job.steps = steps(context, connection, key, live)?;
                    job.consumed = consumed(&job.steps);
                    job.idle_gpu_seconds = idle_gpus::idle_seconds(&job, &job.steps);
                    job.reservation_id = reservations::id_for(connection, &job)?;
                    job.wckey_id = context.snapshot.policy.ledger.wckey_id(job.uid, &job.user, &job.wckey).unwrap_or(0);
                    if selection.keep_steps(&mut job) {
                        if !query.steps {
                            job.steps.clear();
                        }
                        size += rough_size(&job);
                        page.jobs.push(job);
                    }
                }
            }
        }
    }
    Ok(page)
}

/// Those of one job's attempts that pass the filter, the oldest first. Without `duplicates`, only the last of them.
fn shown_attempts<'a>(
    context: &Context,
    connection: &Connection,
    attempts: &[(Key, Option<&'a Job>)],
    filter: &Filter,
    duplicates: bool,
) -> Result<Vec<(Key, Option<&'a Job>, JobRecord)>> {
    let mut shown = Vec::new();
    for &(key, live) in attempts.iter().rev() {
        let record = match live {
            Some(job) => Some(live_record(context, job)),
            None => key.job(connection)?,
        };
        if let Some(job) = record.map(|job| amendments::apply(connection, job)).transpose()?
            && context.may_see_job(job.uid, &job.account)
            && filter.passes(&job)
        {
            shown.push((key, live, job));
            if !duplicates {
                break;
            }
        }
    }
    shown.reverse();
    Ok(shown)
}

fn candidates<'a>(
    context: &Context<'a>,
    connection: &Connection,
    query: &JobQuery,
    filter: &Filter<'_>,
    selection: &Selection<'_>,
) -> Result<Candidates<'a>> {
    let mut candidates = Candidates { from: query.from, found: Vec::new(), cut: None };
    let shows_queue = !context.snapshot.config.accounting.enforce.no_jobs;
    if selection.0.is_empty() {
        let is_wanted = |job: &Job| shows_queue && (query.uids.is_empty() || query.uids.contains(&job.uid()));
        for job in context.snapshot.jobs.iter().filter(|job| is_wanted(job)) {
            candidates.add(Key::of_job(job), Some(job));
        }
        for uid in if query.uids.is_empty() { tables::users(connection)? } else { query.uids.clone() } {
            let condition =
                "INDEXED BY history_by_user WHERE uid = ? AND ended >= ? AND submitted <= ? AND family >= ?";
            candidates.add_stored(connection, condition, (uid, filter.start, filter.end, query.from.family))?;
        }
    }
    for (&id, selectors) in &selection.0 {
        let tasks: Option<Vec<u32>> = selectors.iter().map(|selector| selector.task).collect();
        let live = match &tasks {
            Some(tasks) => tasks.iter().filter_map(|&task| context.snapshot.jobs.array_task(id, task)).collect(),
            None => context.snapshot.jobs.records(id),
        };
        if shows_queue {
            for job in live {
                candidates.add(Key::of_job(job), Some(job));
            }
        }
        if let Some(tasks) = tasks {
            for task in tasks.into_iter().chain([FOLDED]) {
                candidates.add_stored(connection, "WHERE family = ? AND task = ?", (id, task))?;
            }
        } else {
            candidates.add_stored(connection, "WHERE family = ?", [id])?;
            candidates.add_stored(connection, "INDEXED BY history_by_id WHERE id = ? AND id != family", [id])?;
        }
    }
    candidates.sort();
    Ok(candidates)
}

pub(super) fn live_record(context: &Context, job: &Job) -> JobRecord {
    let snapshot = context.snapshot;
    let mut record = job_record(job, &snapshot.config);
    if job.run().is_none() {
        if job.is_pending() {
            record.reason = snapshot.reason(job).to_string();
            record.priority = snapshot.policy.priority(job);
            let throttle = snapshot.jobs.array(job.submitted_id()).and_then(|array| array.throttle);
            if let Some((tasks, most)) = record.array_pending.as_mut().zip(throttle) {
                *tasks += &format!("%{most}");
            }
        }
        return record;
    }
    if let Some(Suspension { since, .. }) = job.suspension() {
        let until = context.now.max(since);
        record.suspended_seconds += until.abs_diff(since);
        record.suspensions.push((since, until));
    }
    // Clients take PREEMPTED and NODE_FAIL for the end, and this job is about to be pending again.
    if job.requeue().is_some() {
        record.state = JobState::Requeued;
    }
    record
}

fn steps(context: &Context, connection: &Connection, key: Key, live: Option<&Job>) -> Result<Vec<StepRecord>> {
    if live.is_some_and(|job| job.run().is_none()) {
        return Ok(Vec::new());
    }
    let mut steps = key.steps(connection)?;
    if let Some(job) = live
        && !context.snapshot.config.accounting.enforce.no_steps
    {
        let running = context.snapshot.steps.of(job.key()).map(|step| {
            let mut record = step_record(step);
            if job.state() == JobState::Suspended && record.state == JobState::Running {
                record.state = JobState::Suspended;
            }
            record
        });
        steps.splice(..0, running);
    }
    steps.sort_by_key(|step| step.id);
    steps.dedup_by_key(|step| step.id);
    Ok(steps)
}

/// A script or an environment may hold secrets, so only its owner and operators see it.
pub(super) fn stored_text(context: &Context, id: JobId, environment: bool) -> Result<Option<Bytes>, Refusal> {
    let accounting = &context.snapshot.config.accounting;
    let is_kept = if environment { accounting.store_job_env } else { accounting.store_job_script };
    let live = if is_kept { context.snapshot.jobs.records(id).first().copied() } else { None };
    let found = context.reader.read(|connection| {
        let Some(job) = live else { return tables::kept_text(connection, id, environment) };
        let Some(batch) = payload_of(connection, job.submitted_id())? else { return Ok(None) };
        let text = if environment { tables::environment_text(&batch.environment) } else { batch.script.0 };
        Ok(Some((job.uid(), text)))
    });
    match found.map_err(unreadable)? {
        Some((uid, _)) if uid != context.caller.uid && !context.is_operator => Err(Refusal::access_denied()),
        found => Ok(found.map(|(_, text)| text.into())),
    }
}
