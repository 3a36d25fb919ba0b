//! Accepting a job.

use std::sync::Arc;

use conf::EnforcePartLimits;
use proto::control::Reply;
use proto::{
    Caller, Component, Exit, JobId, JobKind, JobState, Refusal, Response, StepRequest, Submission, Submitted,
    WouldStart,
};
use select_tres::{Ask, FOREVER};

use super::ending::Ending;
use super::shapes::refusal_for;
use super::wants::{Gravity, Prospect, Wanted, applicant};
use super::{ClientId, Core, Effect};
use crate::description::Site;
use crate::model::{ArrayPart, Details, Hold, Job, Partition, Reason, Spec, TaskSet, Tasks};
use crate::{Change, Payload};

/// What `--test-only` reports for a start that waits on a job without a time limit.
const YEAR_SECONDS: i64 = 365 * 24 * 3600;

/// A job that may enter the queue.
pub(super) struct Admitted {
    pub prospects: Vec<Prospect>,
    pub leading: Wanted,
    pub warnings: Vec<String>,
}

/// A job that has passed every check, and has no id yet.
pub(super) struct Draft {
    pub job: Job,
    /// An array's indexes and throttle.
    pub tasks: Option<(TaskSet, Option<u32>)>,
    pub prospects: Vec<Prospect>,
    pub warnings: Vec<String>,
}

impl Core {
    pub(super) fn submit(
        &mut self,
        client: ClientId,
        caller: &Caller,
        mut submission: Submission,
        payload: Option<Arc<Payload>>,
    ) {
        let (watches, step) = (submission.watch, submission.step.take());
        let repeated = self.submissions.get(&(caller.uid, submission.request_id)).copied();
        let reply = match repeated {
            Some(job) => Ok(Reply::Submitted(Submitted { job, ..Submitted::default() })),
            None => self.accept(caller, submission, payload),
        };
        let Ok(Reply::Submitted(mut submitted)) = reply else { return self.answer(client, reply) };
        let id = submitted.job;
        submitted.grant = self.state.jobs.get(&id).and_then(|job| self.grant(job));
        if let Some(step) = step.filter(|_| submitted.grant.as_ref().is_some_and(|grant| grant.ready)) {
            let request = StepRequest { job: id, immediate: true, ..*step };
            if let Ok(Some(Reply::Step(grant))) = self.request_step(client, caller, request) {
                submitted.step = Some(grant);
            }
        }
        self.answer(client, Ok(Reply::Submitted(submitted)));
        match self.ended_event(id) {
            Some(event) => {
                self.output.effects.extend(watches.then_some(Effect::Client(client, Response::Event(event))))
            }
            None if watches => self.add_watcher(client, id),
            None => self.expect_watcher(id),
        }
    }

    fn accept(
        &mut self,
        caller: &Caller,
        submission: Submission,
        payload: Option<Arc<Payload>>,
    ) -> Result<Reply, Refusal> {
        let Submission { request_id, kind, resources, options, components, test_only, immediate, .. } = submission;
        if (kind == JobKind::Batch) != payload.is_some() && !test_only {
            return Err(
                Refusal::new("Job script not specified").note("a batch job, and only a batch job, has a script")
            );
        }
        let first = Component { resources, options };
        let (Draft { mut job, tasks, prospects, warnings }, later) = match components.is_empty() {
            true => (self.draft(caller, kind, request_id, first)?, Vec::new()),
            false => self.draft_together(caller, kind, request_id, first, components)?,
        };
        if test_only {
            return self.would_start(&job, &prospects, warnings).map(Reply::WouldStart);
        }
        let id = self.new_job_ids(1 + later.len() as u32)?;
        job.id = id;
        if let Some((tasks, throttle)) = tasks {
            self.create_array(id, &tasks, throttle);
            job.array = Some(ArrayPart { id, tasks: Tasks::Folded(tasks) });
        }
        self.submissions.extend((request_id != 0).then_some(((caller.uid, request_id), id)));
        self.output.changes.extend(payload.map(|payload| Change::Payload(id, payload)));
        if later.is_empty() {
            self.enter(job);
        } else {
            self.enter_together(job, later);
        }
        if immediate {
            self.start_or_withdraw(id)?;
        } else if kind != JobKind::Batch {
            self.schedule_now(false);
        }
        Ok(Reply::Submitted(Submitted { job: id, warnings, ..Submitted::default() }))
    }

    pub(super) fn enter(&mut self, job: Job) {
        self.state.cluster.observe(&job.request);
        self.state.ledger.submitted(job.standing, job.task_count());
        self.state.stats.submitted += u64::from(job.task_count());
        self.add_job(job);
    }

    pub(super) fn draft(
        &mut self,
        caller: &Caller,
        kind: JobKind,
        request_id: u64,
        component: Component,
    ) -> Result<Draft, Refusal> {
        let options = &component.options;
        self.check_ask(&component.resources)?;
        let tasks = options
            .array
            .as_deref()
            .filter(|_| kind == JobKind::Batch)
            .map(|text| self.read_array(text))
            .transpose()?;
        let dependency = options.dependency.as_deref().map_or(Ok(None), |text| self.read_dependency(text, None))?;
        let (begin, hold) = (options.begin, Hold::at_submission(options));
        let licenses = options.licenses.clone().unwrap_or_default();
        let reservation = options.reservation.as_ref().and_then(|name| self.state.reservations.get(name));
        let reserved = reservation.and_then(|reservation| reservation.partition.as_deref());
        let site = Site {
            jobs: &self.state.config.jobs,
            partition: reserved.or(self.state.default_partition.as_deref()),
            is_operator: self.state.is_operator(caller),
        };
        let mut spec = Spec::submitted(caller, kind, request_id, component, &site)?;
        spec.details.licenses = self.read_licenses(&licenses)?;
        let count = tasks.as_ref().map_or(1, |(tasks, _)| tasks.len());
        self.route(&mut spec)?;
        let Admitted { prospects, leading, warnings } = self.admit(&mut spec, count)?;
        self.check_deadline(&spec.details, begin)?;
        self.shapes.parts.share(&mut spec);
        let job = Job {
            id: self.state.next_job_id,
            attempt: 0,
            failures: 0,
            spec: Arc::new(spec),
            array: None,
            state: JobState::Pending,
            hold,
            dependency,
            submitted: self.now,
            begin,
            eligible: None,
            time_limit: leading.want.time_limit,
            run: None,
            abandoned: None,
            ended: None,
            exit: Exit::default(),
            cancelled_by: None,
            reason: None,
            buckets: Default::default(),
            standing: leading.want.standing,
            request: leading.want.request,
            requested: leading.tres,
        };
        Ok(Draft { job, tasks, prospects, warnings })
    }

    /// The first of so many in a row.
    fn new_job_ids(&mut self, count: u32) -> Result<JobId, Refusal> {
        self.check_room(count)?;
        self.take_job_ids(count).ok_or_else(|| {
            Refusal::new("Resource temporarily unavailable").note("every id from FirstJobId to MaxJobId is in use")
        })
    }

    fn start_or_withdraw(&mut self, id: JobId) -> Result<(), Refusal> {
        self.schedule_now(false);
        let is_blocked_by_others =
            |core: &Self| core.state.jobs.get(&id).is_some_and(|job| core.state.reason(job) == Reason::PRIORITY);
        if is_blocked_by_others(self) {
            self.schedule_now(true);
        }
        let Some(job) = self.job(id).filter(|job| job.run.is_none()) else { return Ok(()) };
        let reason = self.state.reason(&job);
        self.submissions.remove(&(job.uid(), job.spec.request_id));
        self.end_job(id, Ending { reason: Some(reason.clone()), ..Ending::cancelled(job.uid()) });
        Err(Refusal::busy().note(format!("it would have to wait ({reason})")))
    }

    pub(super) fn check_ask(&self, ask: &Ask) -> Result<(), Refusal> {
        select_tres::check_resources(ask).map_err(refusal_for)?;
        self.check_site_rules(ask)
    }

    /// Keeps the partitions that take the job, or their alternates. It is refused if none does.
    pub(super) fn route(&self, spec: &mut Spec) -> Result<(), Refusal> {
        let (mut open, mut refusal) = (Vec::new(), None);
        for name in &spec.details.partitions {
            let alternate =
                |partition: &Arc<Partition>| self.state.partition(partition.config.alternate.as_ref()?).cloned();
            let first = self.partition_named(name)?;
            let mut chain = std::iter::successors(Some(first.clone()), alternate).take(self.state.partitions.len());
            let partition = chain.find(|partition| partition.config.state.accepts_jobs()).unwrap_or(first);
            match self.check_arrival(spec, &partition) {
                Ok(()) if open.contains(&partition.config.name) => {}
                Ok(()) => open.push(partition.config.name.clone()),
                Err(cause) if self.state.config.jobs.enforce_part_limits == EnforcePartLimits::All => {
                    return Err(cause);
                }
                Err(cause) => refusal = refusal.or(Some(cause)),
            }
        }
        if open.is_empty() {
            return Err(refusal.unwrap_or_else(|| Refusal::new("Invalid partition name specified")));
        }
        spec.details.partitions = open;
        Ok(())
    }

    /// Settles the job's account and QOS, and checks it against each partition and the limits. `count` jobs are added.
    pub(super) fn admit(&mut self, spec: &mut Spec, count: u32) -> Result<Admitted, Refusal> {
        let first = spec.details.partitions.first().cloned().unwrap_or_default();
        let admission = self.state.ledger.admit(&applicant(spec, &first))?;
        (spec.details.account, spec.details.qos) = (admission.account, admission.qos);
        self.check_qos_entry(spec, admission.standing)?;
        let label_warning = self.admit_label(spec)?;
        if spec
            .details
            .time_min
            .zip(spec.details.asked_time_limit)
            .is_some_and(|(least, most)| most > 0 && least > most)
        {
            return Err(Refusal::new("Invalid time limit").note("--time-min is longer than --time"));
        }
        let prospects = self.wants(spec);
        let enforced = self.state.config.jobs.enforce_part_limits;
        let refused_from = if enforced == EnforcePartLimits::No { Gravity::Never } else { Gravity::PartitionLimit };
        let grave: Vec<_> =
            prospects.iter().filter_map(|it| it.unfit.as_ref()).filter(|it| it.gravity >= refused_from).collect();
        let is_refused = grave.len() == prospects.len() || enforced == EnforcePartLimits::All;
        if let Some(unfit) = grave.first().filter(|_| is_refused) {
            let mut refusal = unfit.refusal.clone();
            refusal.notes.extend(self.suggest_partition(spec));
            return Err(refusal);
        }
        let leading =
            Prospect::leading(&prospects).cloned().ok_or_else(|| Refusal::new("Invalid partition name specified"))?;
        let mut warnings =
            Vec::from_iter(self.state.ledger.check_submission(&leading.want.claim(&leading.tres), count)?);
        if prospects.iter().all(|prospect| prospect.unfit.as_ref().is_some_and(|unfit| unfit.gravity > Gravity::Waits))
        {
            let notes = prospects.iter().filter_map(|prospect| prospect.unfit.as_ref()?.refusal.notes.first());
            warnings.extend(notes.map(|note| format!("the job cannot start until that is changed: {note}")).take(1));
        }
        warnings.extend(select_tres::resource_warnings(&spec.ask));
        warnings.extend(label_warning);
        Ok(Admitted { prospects, leading, warnings })
    }

    fn suggest_partition(&mut self, spec: &Spec) -> Option<String> {
        let partitions = self.state.partitions.clone();
        let shown = |partition: &&Arc<Partition>| {
            !partition.config.hidden && !spec.details.partitions.contains(&partition.config.name)
        };
        let mut fitting = Vec::new();
        for partition in partitions.iter().filter(shown) {
            let name = partition.config.name.as_str();
            let fits = self.check_arrival(spec, partition).is_ok()
                && self.want_in(spec, name).is_ok_and(|wanted| self.check_fit(spec, &wanted).is_ok());
            fitting.extend(fits.then_some(name));
        }
        (!fitting.is_empty()).then(|| format!("it would fit in partition {}", fitting.join(" or ")))
    }

    pub(super) fn check_deadline(&self, details: &Details, begin: Option<i64>) -> Result<(), Refusal> {
        let least = i64::from(details.least_minutes()) * 60;
        if details.deadline.is_some_and(|deadline| begin.unwrap_or(0).max(self.now) + least > deadline) {
            let refusal = Refusal::new("Requested time limit is invalid (missing or exceeds some limit)");
            return Err(refusal.note("the job could not end by its deadline; shorten --time, or give --time-min"));
        }
        Ok(())
    }

    fn would_start(&mut self, job: &Job, prospects: &[Prospect], warnings: Vec<String>) -> Result<WouldStart, Refusal> {
        let forecast = |wanted| {
            let ways = self.forecast(job, wanted).into_iter().chain(self.forecast_preempting(job, wanted));
            ways.min_by_key(|(start, _)| *start).map(|(start, allocation)| (start, allocation, wanted))
        };
        let earliest =
            prospects.iter().filter_map(Prospect::usable).filter_map(forecast).min_by_key(|(start, ..)| *start);
        let Some((start, allocation, wanted)) = earliest else {
            let unfit =
                prospects.iter().find_map(|prospect| prospect.unfit.as_ref()).map(|unfit| unfit.refusal.clone());
            let unavailable = Refusal::new("Required node not available (down, drained or reserved)");
            let stall =
                prospects.iter().filter_map(Prospect::usable).find_map(|wanted| self.service_stall(&wanted.want));
            return Err(unfit
                .unwrap_or_else(|| Refusal { notes: Vec::from_iter(stall.map(|stall| stall.note)), ..unavailable }));
        };
        Ok(WouldStart {
            job: job.id,
            start: if start >= FOREVER { self.now + YEAR_SECONDS } else { start },
            cpus: u32::try_from(allocation.totals().cpus).unwrap_or(u32::MAX),
            nodelist: self.nodelist(allocation.nodes.iter().map(|share| share.node)),
            partition: wanted.want.lane.partition.clone(),
            warnings,
        })
    }

    /// An interactive job's command gives it up.
    pub(super) fn complete(&mut self, caller: &Caller, id: JobId, exit: Exit) -> Result<Reply, Refusal> {
        let job = self.own_job(caller, id)?;
        if job.is_batch() {
            return Err(Refusal::new("Requested operation is presently disabled")
                .note("a batch job ends with its script, or by scancel"));
        }
        let ending = if job.is_pending() {
            Ending::cancelled(caller.uid)
        } else {
            self.ending_by_exit(&job, exit, false, self.now)
        };
        match job.spec.het {
            Some(_) => self.end_whole(&job, &ending, self.now),
            None => self.end_job(id, ending),
        }
        Ok(Reply::Done)
    }
}
