//! Entering the jobs that waited under Slurm, with their ids, and keeping them in step with later exports.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use conf::TaskSet;
use itertools::Itertools;
use proto::import::{Report, WaitingJob, WaitingRecord};
use proto::{HetPart, JobId, JobKind, Refusal};

use super::{restore, submit};
use crate::accounts::Finding;
use crate::change::Change;
use crate::import::{Arrival, Imported};
use crate::model::{ArrayPart, Condition, Dependency, Hold, Job, Outcome, Tasks, Term};
use crate::owners::Owners;
use crate::refusal::Refused;

/// No command has asked for an imported job, so none can ask again.
const IMPORTED_REQUEST: u64 = 0;

/// A submission that has passed admission.
struct Accepted {
    arrival: Arrival,
    /// One for each of the arrival's records.
    jobs: Vec<Job>,
    array_tasks: Option<TaskSet>,
}

/// A refusal on one line.
pub(super) fn cause(refusal: &Refusal) -> String {
    std::iter::once(&refusal.phrase).chain(&refusal.notes).join(": ")
}

/// A job comes only once. Until it is released here, a newer export replaces it or takes it away.
pub(super) fn bring(
    core: &mut Owners,
    arrivals: Vec<Arrival>,
    is_newer: bool,
    imported: &mut Imported,
    report: &mut Report,
) {
    let mut replaced = BTreeSet::new();
    if is_newer {
        replaced.extend(imported.jobs.keys().copied().filter(|&id| is_untouched(core, id, imported)));
    }
    if let Err(refusal) = withdraw(core, &replaced) {
        report.warnings.push(format!("the jobs of the earlier import stay as they are: {}", cause(&refusal)));
        replaced.clear();
    }
    imported.jobs.retain(|id, _| !replaced.contains(id));

    let mut accepted = Vec::new();
    let mut taken_ids = BTreeSet::new();
    for arrival in arrivals {
        let id = arrival.job.id;
        if imported.jobs.contains_key(&id) {
            continue;
        }
        let is_new = !replaced.remove(&id);
        match admit(core, arrival, &mut taken_ids) {
            Ok(one) => {
                report.waiting_jobs.added += u64::from(is_new);
                imported.jobs.insert(id, one.jobs.iter().map(Job::task_count).sum());
                accepted.push(one);
            }
            Err(refusal) => report.waiting_jobs.left_out.push((id.to_string(), cause(&refusal))),
        }
    }
    report.withdrawn = replaced.into_iter().collect();

    let queue = Queue::of(core, &accepted, imported);
    let mut stranded = BTreeSet::new();
    for one in &mut accepted {
        for job in &mut one.jobs {
            if queue.fail_unknowable_terms(job) {
                stranded.insert(one.arrival.job.id);
            }
        }
    }
    if !stranded.is_empty() {
        report.warnings.push(format!(
            "these jobs depend on jobs that did not come along, and wait until `scontrol update` changes their \
             Dependency: {}",
            stranded.iter().join(", ")
        ));
    }
    for one in accepted {
        enter(core, one);
    }
}

/// Whether all of an imported job is still held, and none of it has run or been cancelled here.
fn is_untouched(core: &Owners, id: JobId, imported: &Imported) -> bool {
    let records = core.jobs.records(id);
    // A requeue gives a job a new time of submission, and so does an id that has come round again.
    let is_as_it_came = |job: &Job| job.is_pending() && job.hold.is_some() && job.submitted <= imported.taken;
    let count = records.iter().map(|job| job.task_count()).sum::<u32>();
    records.iter().all(|job| is_as_it_came(job)) && imported.jobs.get(&id) == Some(&count)
}

/// Takes jobs out as if they had never been here, since Slurm's history tells how they went on.
fn withdraw(core: &mut Owners, ids: &BTreeSet<JobId>) -> Result<(), Refusal> {
    if ids.is_empty() {
        return Ok(());
    }
    let mut saved = restore::export(core);
    let jobs = saved.jobs.extract_if(.., |job| ids.contains(&job.submitted_id()));
    let mut changes: Vec<Change> = jobs.map(|job| Change::JobGone(job.id)).collect();
    changes
        .extend(saved.arrays.extract_if(.., |array| ids.contains(&array.id)).map(|array| Change::ArrayGone(array.id)));
    changes.extend(ids.iter().copied().map(Change::PayloadGone));
    restore::rebuild(core, core.config.clone(), saved)?;
    for change in changes {
        core.cx.store(change);
    }
    Ok(())
}

/// Judges the job as if its owner submitted it now. `taken_ids` are those of the jobs that were admitted before it.
fn admit(core: &mut Owners, arrival: Arrival, taken_ids: &mut BTreeSet<JobId>) -> Result<Accepted, Refusal> {
    let waiting = &arrival.job;
    let ids: BTreeSet<JobId> = waiting.records.iter().map(|record| record.id).chain([waiting.id]).collect();
    let is_in_use =
        |id: &&JobId| taken_ids.contains(id) || core.jobs.get(**id).is_some() || core.jobs.array(**id).is_some();
    if let Some(id) = ids.iter().find(is_in_use) {
        return Err(Refusal::new(format!("another job has the id {id}")));
    }
    check_ids(waiting)?;
    core.admission.check_room(core.jobs.unfinished_ids().len() + taken_ids.len(), waiting.records.len() as u32)?;
    if let Some(person) = &arrival.person {
        core.admission.learn(Finding::Person(waiting.uid, Arc::clone(person)));
    }
    let array_tasks = waiting.array.as_ref().map(|array| core.jobs.read_array(&array.tasks)).transpose()?;
    let mut jobs = Vec::new();
    for record in &waiting.records {
        jobs.push(draft(core, &arrival, record)?);
    }
    taken_ids.extend(ids);
    Ok(Accepted { arrival, jobs, array_tasks: array_tasks.map(|(tasks, _)| tasks) })
}

fn check_ids(waiting: &WaitingJob) -> Result<(), Refusal> {
    let ids = || waiting.records.iter().map(|record| record.id);
    let is_sound = match waiting.array {
        Some(_) => ids().all_unique(),
        None => ids().zip(0..).all(|(id, offset)| id.checked_sub(waiting.id) == Some(offset)),
    };
    if !is_sound || waiting.records.is_empty() || ids().any(|id| id == 0) {
        return Err(Refusal::new("the ids of its parts do not fit together"));
    }
    Ok(())
}

fn draft(core: &mut Owners, arrival: &Arrival, record: &WaitingRecord) -> Result<Job, Refusal> {
    let waiting = &arrival.job;
    let mut request = record.request.clone();
    // The jobs that it names may be yet to come.
    let text = request.options.dependency.take();
    let mut job = submit::draft(core, &arrival.owner, JobKind::Batch, IMPORTED_REQUEST, request)?.job;
    let read = |text: &str| Dependency::parse(text).map_err(|cause| Refused::Dependency.note(cause));
    job.dependency = read(text.as_deref().unwrap_or_default())?;
    let failed = read(&record.failed_terms.join(","))?.map(|failed| failed.terms).unwrap_or_default();
    for term in job.dependency.iter_mut().flat_map(|dependency| &mut dependency.terms) {
        if failed.contains(term) {
            term.outcome = Outcome::Failed;
        }
    }
    job.id = record.id;
    job.submitted = record.submitted;
    job.attempt = record.restarts;
    job.hold = job.hold.or(Some(Hold::Imported));
    let spec = Arc::make_mut(&mut job.spec);
    spec.details.dependency = text;
    if waiting.array.is_some() {
        let (tasks, _) = core.jobs.read_array(record.tasks.as_deref().unwrap_or_default())?;
        let tasks = match tasks.first() {
            Some(index) if tasks.len() == 1 => Tasks::One(index),
            _ => Tasks::folded(tasks),
        };
        job.array = Some(ArrayPart { id: waiting.id, tasks });
    } else if waiting.records.len() > 1 {
        let size = waiting.records.len() as u32;
        spec.het = Some(HetPart { job: waiting.id, offset: record.id - waiting.id, size });
    }
    Ok(job)
}

/// The jobs from Slurm whose outcome will be seen here.
struct Queue {
    ids: BTreeSet<JobId>,
    /// An array's id, with some of its tasks.
    tasks: BTreeMap<JobId, Vec<TaskSet>>,
    failed_arrays: BTreeSet<JobId>,
}

impl Queue {
    fn of(core: &Owners, accepted: &[Accepted], imported: &Imported) -> Self {
        let mut queue = Self { ids: BTreeSet::new(), tasks: BTreeMap::new(), failed_arrays: BTreeSet::new() };
        let earlier = imported.jobs.keys().flat_map(|&id| core.jobs.records(id)).map(Arc::as_ref);
        for job in earlier.chain(accepted.iter().flat_map(|one| &one.jobs)) {
            queue.ids.extend([job.id, job.submitted_id()]);
            if let Some(part) = &job.array {
                queue.tasks.entry(part.id).or_default().push(part.tasks.to_set());
            }
        }
        let arriving = accepted.iter().map(|one| &one.arrival.job);
        queue
            .failed_arrays
            .extend(arriving.filter(|it| it.array.as_ref().is_some_and(|it| it.any_failed)).map(|it| it.id));
        queue.failed_arrays.extend(core.jobs.arrays().filter(|array| array.any_failed).map(|array| array.id));
        queue
    }

    fn can_decide(&self, term: &Term) -> bool {
        match (term.condition, term.task) {
            (Condition::Singleton, _) => true,
            // It is not known which of the tasks that have gone did complete.
            (Condition::AfterCorresponding, _) if self.failed_arrays.contains(&term.job) => false,
            (_, Some(task)) => self.tasks.get(&term.job).is_some_and(|sets| sets.iter().any(|set| set.contains(task))),
            (_, None) => self.ids.contains(&term.job),
        }
    }

    /// A term that names no job would count as fulfilled. True if the job can then never start as it is.
    fn fail_unknowable_terms(&self, job: &mut Job) -> bool {
        let Some(dependency) = &mut job.dependency else { return false };
        let before = dependency.outcome();
        for term in dependency.terms.iter_mut().filter(|term| !self.can_decide(term)) {
            term.outcome = Outcome::Failed;
        }
        let is_stranded = before != Outcome::Failed && dependency.outcome() == Outcome::Failed;
        if is_stranded {
            // The move is at fault and not the job, so its owner gets the chance to mend it.
            Arc::make_mut(&mut job.spec).details.kill_on_invalid_dependency = false;
        }
        is_stranded
    }
}

fn enter(core: &mut Owners, accepted: Accepted) {
    let Accepted { arrival: Arrival { job: waiting, payload, .. }, jobs, array_tasks } = accepted;
    if let Some((array, tasks)) = waiting.array.zip(array_tasks) {
        core.jobs.adopt_array(&mut core.cx, waiting.id, tasks, array.throttle, array.any_failed);
    }
    core.cx.store(Change::Payload(waiting.id, payload));
    for job in jobs {
        core.capacity.observe(&job);
        core.admission.count_submitted(job.standing, job.task_count());
        core.jobs.add(job);
    }
}
