//! From a placement to running processes: booting, prologs, and then the batch script or the grant.

use std::sync::Arc;

use imbl::OrdSet;
use proto::node::{EndCause, ToNode};
use proto::{Exit, JobId, JobKey, JobState};
use select_tres::NodeId;

use super::ending::Ending;
use super::{Core, Effect, HookKind};
use crate::Change;
use crate::model::{Hold, Job, Placement, Power, Reason, Run, Stage};

impl Core {
    /// Starts a pending job, which must stand for one task.
    pub(super) fn start_job(&mut self, id: JobId, placement: Placement, edit: impl FnOnce(&mut Job)) {
        self.dequeue(id);
        let placement = Arc::new(placement);
        let ids = || placement.allocation.nodes.iter().map(|share| share.node).zip(0u32..);
        let asleep = |node: &NodeId| self.state.node(*node).is_some_and(|node| node.power != Power::On);
        let run = Run {
            placement: placement.clone(),
            start: self.now,
            stage: Stage::Booting,
            held: ids().map(|(_, position)| position).collect(),
            visited: OrdSet::new(),
            awaited: ids().filter(|(node, _)| asleep(node)).map(|(_, position)| position).collect(),
            next_step: 0,
            derived_exit: Exit::default(),
            out_of_memory: false,
            suspended_at: None,
            suspended_seconds: 0,
            suspensions: Vec::new(),
            suspended_for: None,
            suspended_by: None,
            preempted: None,
            had_notice: false,
            warned: false,
            mailed_percent: 0,
            end_cause: EndCause::Finished,
            requeue: None,
            failed_node: None,
            unconfirmed: false,
            lingers_on: Vec::new(),
        };
        let now = self.now;
        let started = self.edit_job(id, |job| {
            (job.state, job.run, job.reason, job.dependency) = (JobState::Running, Some(Box::new(run)), None, None);
            job.abandoned = None;
            job.eligible.get_or_insert(now);
            edit(job);
        });
        let Some(job) = started else { return };
        self.output.changes.push(Change::Placement(id, placement.clone()));
        self.state.stats.started += 1;
        self.state.stats.backfilled += u64::from(placement.backfilled);
        self.occupy(&job);
        for (node, _) in ids() {
            self.power_up(node);
        }
        self.array_task_started(&job);
        self.wake_dependents(&job);
        self.mail_begin(&job);
        if !self.proceed(id) {
            self.announce_grant(id);
        }
    }

    /// Enters a started job in the selector, the nodes and the limits.
    pub(super) fn occupy(&mut self, job: &Job) {
        let Some(run) = &job.run else { return };
        self.hold_resources(job, run);
        for &position in &run.held {
            let Some(node) = self.node_at(job, position) else { continue };
            self.positions.insert((job.id, node), position);
            self.annotate_node(node, |node| {
                node.jobs.insert(job.id);
                node.completing += u32::from(job.ended.is_some());
            });
            self.node_use_changed(node);
        }
        self.count_running(job);
    }

    /// Moves on through the stages that have nothing to wait for; true if the job became ready.
    pub(super) fn proceed(&mut self, id: JobId) -> bool {
        while let Some(job) = self.job(id).filter(|job| job.is_started()) {
            let Some(run) = job.run.as_ref().filter(|run| run.awaited.is_empty()) else { break };
            let (hooks, now) = (&self.state.config.hooks, self.now);
            match run.stage {
                Stage::Booting => {
                    // The time limit runs from when the nodes are up.
                    self.edit_run(id, |run| (run.stage, run.start) = (Stage::ControllerProlog, now));
                    if run.start != now {
                        self.end_time_changed(id);
                    }
                    if self.run_controller_prolog(id) {
                        break;
                    }
                }
                Stage::ControllerProlog => {
                    // A node that gets the batch script knows from that to run the epilog.
                    let has_only_script = job.is_batch() && job.spec.het.is_none() && run.held.len() == 1;
                    let told = if hooks.prolog.is_empty() && (hooks.epilog.is_empty() || has_only_script) {
                        OrdSet::new()
                    } else {
                        run.held.clone()
                    };
                    self.edit_run(id, |run| {
                        (run.stage, run.visited, run.awaited) = (Stage::NodeProlog, told.clone(), told.clone())
                    });
                    for &position in &told {
                        self.send_prepare(&job, position);
                    }
                }
                Stage::NodeProlog if self.awaits_components(&job) => break,
                Stage::NodeProlog => {
                    self.edit_run(id, |run| run.stage = Stage::Ready);
                    if job.is_later_component() {
                        self.component_is_ready(&job);
                    } else if job.is_batch() {
                        self.start_batch_step(id);
                    }
                    self.announce_grant(id);
                    self.serve_step_requests(id);
                    return true;
                }
                Stage::Ready => break,
            }
        }
        false
    }

    /// False if there is none to wait for.
    pub(super) fn run_controller_prolog(&mut self, id: JobId) -> bool {
        let Some(job) = self.job(id).filter(|_| !self.state.config.hooks.prolog_slurmctld.is_empty()) else {
            return false;
        };
        let environment = self.job_environment(&job);
        self.output.effects.push(Effect::Hook { kind: HookKind::Prolog, job, environment });
        true
    }

    pub(super) fn controller_prolog_done(&mut self, key: JobKey, failure: Option<String>) {
        let waits = |job: &Arc<Job>| {
            job.key() == key && job.run.as_ref().is_some_and(|run| run.stage == Stage::ControllerProlog)
        };
        let Some(job) = self.job(key.job).filter(waits) else { return };
        match failure {
            None => drop(self.proceed(job.id)),
            Some(failure) => self.prolog_failed(&job, &format!("PrologSlurmctld of job {} failed: {failure}", job.id)),
        }
    }

    pub(super) fn send_prepare(&mut self, job: &Job, position: u32) {
        if let Some(node) = self.node_at(job, position) {
            let on_node = self.job_on_node(job, position, self.job_environment(job));
            self.send(node, ToNode::PrepareJob(Box::new(on_node)));
        }
    }

    pub(super) fn node_prepared(&mut self, node: NodeId, key: JobKey, failure: Option<String>) {
        let holder = self.holder(node, key);
        let holder = holder.filter(|(job, _)| job.run.as_ref().is_some_and(|run| run.stage == Stage::NodeProlog));
        if failure.is_some() {
            self.drain_for_fault(node, "Prolog error");
        }
        match (holder, failure) {
            (Some((job, position)), None) => self.node_is_ready(job.id, position),
            (Some((job, _)), Some(failure)) => {
                self.prolog_failed(
                    &job,
                    &format!("the prolog of job {} failed on {}: {failure}", job.id, self.node_name(node)),
                );
            }
            (None, _) => {}
        }
    }

    /// The node has done what the job's stage waited for.
    pub(super) fn node_is_ready(&mut self, id: JobId, position: u32) {
        self.edit_run(id, |run| run.awaited.remove(&position));
        self.proceed(id);
    }

    fn prolog_failed(&mut self, job: &Job, text: &str) {
        self.log_error(text.into());
        self.announce(job.id, &proto::control::Event::Message(text.into()));
        let retry = self.state.config.scheduler.nohold_on_prolog_fail;
        let failed = Ending::new(JobState::Failed, EndCause::Finished, Some(Reason::LAUNCH_FAILURE));
        let ending = Ending { exit: Exit { code: 1, signal: 0 }, ..failed };
        self.end_job(job.id, ending.or_requeue(job, (!retry).then_some(Hold::Failure)));
    }

    /// Fails or requeues the jobs of a node that is down, and frees it of them unless it can confirm that itself.
    pub(super) fn give_up_jobs_on(&mut self, id: NodeId) {
        let Some(node) = self.state.node(id).cloned() else { return };
        for job in node.jobs.iter().filter_map(|&job| self.job(job)).collect::<Vec<_>>() {
            self.node_failed_job(id, &job);
            let Some((job, position)) = self.holder(id, job.key()) else { continue };
            if node.responding && job.ended.is_none() {
                self.sessions.strays.insert((id, job.key()));
                self.send(id, ToNode::EndJob { job: job.key(), cause: EndCause::NodeFailure });
            }
            if !node.responding || job.ended.is_none() {
                self.abandon(&job, &[position]);
            }
        }
    }

    /// Ends a job that has lost a node, unless `--no-kill` lets it go on with the others.
    pub(super) fn node_failed_job(&mut self, node: NodeId, job: &Job) {
        let Some(run) = job.run.as_ref().filter(|_| job.ended.is_none()) else { return };
        let name = self.node_name(node);
        let runs_script = job.is_batch() && !job.is_later_component() && run.placement.nodes.first() == Some(&name);
        self.log_error(format!("job {} has lost node {name}", job.id));
        self.edit_run(job.id, |run| run.failed_node = Some(name));
        if !job.details().no_kill || runs_script || run.held.len() == 1 || run.stage != Stage::Ready {
            let ending = Ending::new(JobState::NodeFail, EndCause::NodeFailure, Some(Reason::NODE_DOWN));
            self.end_job(job.id, ending.or_requeue(job, None));
        }
    }
}
