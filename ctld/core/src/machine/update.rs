//! `scontrol update` of a job or a step. All the words are applied, or none.

use std::sync::Arc;

use proto::control::Settings;
use proto::{Caller, Refusal, Time};

use super::wants::Prospect;
use super::{Core, settings};
use crate::description::{Facts, Phase, Update};
use crate::model::{Common, Job, Spec, Step};

fn denied(what: &str) -> Refusal {
    Refusal::access_denied().note(format!("only an operator may {what}"))
}

impl Core {
    pub(super) fn update_job(&mut self, caller: &Caller, job: &Arc<Job>, settings: &Settings) -> Result<(), Refusal> {
        let phase = match job.ended {
            Some(_) => Phase::Ended,
            None if job.is_pending() => Phase::Waiting,
            None => Phase::Started,
        };
        let facts = Facts {
            phase,
            is_operator: self.state.is_operator(caller),
            now: self.now,
            time_limit: job.time_limit,
            counted_from: job.run.as_ref().map(|run| run.start + run.suspended_seconds),
        };
        let Update { mut spec, time_limit, begin, licenses, dependency, cpus, array_throttle, hold } =
            Update::read(&job.spec, settings, facts)?;
        let begin = begin.or(job.begin);
        if let Some(text) = licenses {
            spec.details.licenses = self.read_licenses(&text)?;
        }
        let dependency = match dependency {
            Some(text) => self.read_dependency(&text, Some(job))?,
            None => job.dependency.clone(),
        };
        // The account decides who may lift a coordinator's hold.
        if spec.details.account != job.details().account {
            self.check_may_lift_hold(caller, job)?;
        }
        if let Some(cpus) = cpus {
            let tasks = self.tasks_of(&spec);
            spec.share_cpus(cpus, tasks);
        }
        if job.is_pending() {
            self.check_update(job, &mut spec, begin)?;
        }
        self.shapes.parts.share(&mut spec);
        let is_open = !job.is_over();
        self.dependents.remove(job);
        let edited = self.edit_job(job.id, |job| {
            (job.spec, job.begin, job.dependency, job.time_limit) = (Arc::new(spec), begin, dependency, time_limit)
        });
        if let Some(edited) = edited.filter(|_| is_open) {
            self.dependents.add(&edited);
            self.wake_namesakes(job);
        }
        self.unassessed.insert(job.id);
        if job.is_started() && time_limit != job.time_limit {
            self.edit_run(job.id, |run| run.warned &= time_limit.is_some_and(|new| Some(new) <= job.time_limit));
            self.end_time_changed(job.id);
        }
        if let Some(throttle) = array_throttle {
            self.set_array_throttle(job, throttle);
        }
        match hold {
            Some(true) => self.hold(caller, job, false)?,
            Some(false) => self.set_hold(job.id, None),
            None => {}
        }
        Ok(())
    }

    /// The tasks that were asked for or implied, or else one on each node.
    fn tasks_of(&mut self, spec: &Spec) -> u32 {
        let prospects = self.wants(spec);
        let request = prospects.iter().find_map(Prospect::usable).map(|wanted| &wanted.want.request);
        let implied = request.map(|request| request.ntasks().unwrap_or(request.node_range().0));
        implied.or(spec.ask.ntasks).or(spec.ask.min_nodes).unwrap_or(1).max(1)
    }

    /// Admits the job again if anything that admission looks at has changed.
    fn check_update(&mut self, job: &Job, spec: &mut Spec, begin: Option<Time>) -> Result<(), Refusal> {
        let admitted = |spec: &Spec| {
            let Common { partitions, account, qos, reservation, licenses, time_min, deadline, .. } =
                Common::clone(&spec.details);
            let time_limit = spec.details.asked_time_limit;
            (spec.ask.clone(), partitions, account, qos, reservation, licenses, time_limit, time_min, deadline)
        };
        if admitted(spec) == admitted(&job.spec) {
            return Ok(());
        }
        self.check_ask(&spec.ask)?;
        if spec.details.partitions != job.details().partitions {
            self.route(spec)?;
        }
        self.follow_account(&job.spec, spec)?;
        // It is checked as a new job would be, so it must not count against itself.
        self.state.ledger.retired(job.standing, job.task_count());
        let admitted = self.admit(spec, job.task_count());
        self.state.ledger.submitted(job.standing, job.task_count());
        admitted?;
        self.check_deadline(&spec.details, begin)
    }

    pub(super) fn update_step(&mut self, caller: &Caller, step: &Step, settings: &Settings) -> Result<(), Refusal> {
        let mut limit = step.time_limit;
        for setting in settings::read(settings) {
            limit = if setting.key == "timelimit" {
                setting.minutes(limit)?
            } else {
                return Err(setting.unknown("a step"));
            };
        }
        if limit.unwrap_or(u32::MAX) > step.time_limit.unwrap_or(u32::MAX) && !self.state.is_operator(caller) {
            return Err(denied("extend a step"));
        }
        if let Some(step) = self.edit_step(step.key, |step| step.time_limit = limit) {
            self.add_step(step);
        }
        Ok(())
    }
}
