//! Admitting a node daemon, and squaring what it runs with what the controller believes.

use std::collections::BTreeSet;
use std::sync::Arc;

use proto::node::{EndCause, Registration, ToNode};
use proto::{JobId, JobKey, JobState, StepKey};
use select_tres::NodeId;

use super::{Core, Effect, SessionId};
use crate::model::{Daemon, Node, Power, Service, Stage};

/// A boot time is worked out from the uptime, so it wavers.
const BOOT_TIME_SLACK_SECONDS: i64 = 30;
/// How long supervisors take to notice that their spool is gone, and to kill their tasks.
const ORPHAN_SECONDS: i64 = 3;
const MOST_REFUSALS_KEPT: usize = 16 << 10;

fn daemon_of(registration: &Registration, old: Option<&Daemon>) -> Daemon {
    Daemon {
        version: registration.version.clone(),
        architecture: registration.architecture.clone(),
        operating_system: registration.operating_system.clone(),
        boot_time: registration.boot_time,
        started: registration.daemon_start,
        spool_id: registration.spool_id,
        spool_path: registration.spool_path.clone(),
        terms: old.map(|old| old.terms).unwrap_or_default(),
        address: registration.peer_address.clone(),
        port: registration.port,
    }
}

/// A spool from before they had ids gets one, and keeps its steps.
fn have_different_spools(old: &Daemon, new: &Daemon) -> bool {
    old.spool_id != 0 && new.spool_id != 0 && old.spool_id != new.spool_id
}

impl Core {
    pub(super) fn register(&mut self, session: SessionId, mut registration: Registration) {
        let node = match self.admit_node(session, &registration) {
            Ok(node) => node,
            Err(cause) => return self.turn_away(session, &registration, cause),
        };
        let id = node.id;
        self.output.effects.extend(self.sessions.open(session, id).map(Effect::Disconnect));
        self.send(id, ToNode::Welcome { epoch: self.epoch });
        self.scheduler.expected_nodes.remove(&id);

        let old = node.daemon.as_deref();
        let daemon = daemon_of(&registration, old);
        let boots_later = old.is_some_and(|old| daemon.boot_time > old.boot_time + BOOT_TIME_SLACK_SECONDS);
        // A step that still runs shows that only the node's clock was set.
        let rebooted = boots_later && registration.running.is_empty();
        let has_new_spool = old.is_some_and(|old| have_different_spools(old, &daemon));
        let left_spool = old.map(|old| &old.spool_path).filter(|&path| *path != daemon.spool_path);
        self.take_into_service(&node, daemon, rebooted);
        self.check_restored_jobs(id, &registration);

        let running: BTreeSet<StepKey> = registration.running.iter().copied().collect();
        let mut known: BTreeSet<JobKey> = registration.jobs.iter().copied().collect();
        known.extend(running.iter().map(|step| step.job));
        self.pass_over_ids(known.iter().copied().chain(registration.ended.iter().map(|end| end.step.job)));
        // A job that finished counts as that. One whose steps went down with the node is requeued like any it had.
        let (failures, ends): (Vec<_>, Vec<_>) =
            std::mem::take(&mut registration.ended).into_iter().partition(|end| end.node_failure.is_some());
        for end in ends {
            self.step_ended_on(id, end);
        }
        if let Some(path) = left_spool
            && has_new_spool
            && !rebooted
        {
            self.fence_left_spool(id, path);
        }
        if rebooted || has_new_spool {
            self.fail_lost_jobs(&node, &running, rebooted);
        }
        for end in failures {
            self.step_ended_on(id, end);
        }
        self.take_report(id, registration.report);
        self.end_strays(id, &known);
        self.heard_from(id, registration.beat);

        // Jobs that have lost their CPUs are stopped before those that have taken them start.
        let mut jobs: Vec<JobId> = node.jobs.iter().copied().collect();
        jobs.sort_by_key(|id| self.state.jobs.get(id).is_some_and(|job| job.state == JobState::Running));
        for job in jobs {
            self.catch_up(id, job, &running);
        }
        self.availability_changed(id);
    }

    /// A daemon that is turned away tries again every second, which the log need not repeat.
    fn turn_away(&mut self, session: SessionId, registration: &Registration, cause: String) {
        let Registration { name, peer_address, port, .. } = registration;
        let text = format!("node {name} at {peer_address}:{port} is turned away: {cause}");
        if self.sessions.refusals.len() >= MOST_REFUSALS_KEPT {
            self.sessions.refusals.clear();
        }
        if self.sessions.refusals.insert(name.clone(), text.clone()).as_ref() != Some(&text) {
            self.log_error(text);
        }
        self.output.effects.extend([Effect::Node(session, ToNode::Rejected(cause)), Effect::Disconnect(session)]);
    }

    /// Supervisors whose spool is still in place run on until their lease lapses, and then keep their tasks frozen.
    fn fence_left_spool(&mut self, id: NodeId, path: &str) {
        let Some(node) = self.state.node(id).cloned().filter(|node| self.may_run_tasks(node)) else { return };
        let jobs: Vec<JobId> = node.jobs.iter().copied().chain(self.lingering_on(id)).collect();
        for job in jobs {
            self.wait_out_lease(job);
        }
        self.drain_for_fault(id, &format!("SlurmdSpoolDir changed while jobs ran; remove {path} to kill their tasks"));
    }

    /// For a node that has no record of what it was given. Sending that again would run it a second time.
    fn fail_lost_jobs(&mut self, node: &Node, running: &BTreeSet<StepKey>, rebooted: bool) {
        for &id in &node.jobs {
            let Some((job, position)) = self.job(id).and_then(|job| self.holder(node.id, job.key())) else { continue };
            let was_told = job.run.as_ref().is_some_and(|run| run.visited.contains(&position));
            if !was_told || running.iter().any(|step| step.job == job.key()) {
                continue;
            }
            if !rebooted {
                self.log_error(format!("node {} has lost its spool, and with it job {id}", node.name));
                let orphans_gone = self.now + ORPHAN_SECONDS;
                self.edit_job(id, |job| job.begin = job.begin.max(Some(orphans_gone)));
            }
            self.node_failed_job(node.id, &job);
            self.release(id, &[position]);
        }
    }

    /// Has the node end what it still runs of attempts that were given up. Jobs of which it has none may start again.
    fn end_strays(&mut self, node: NodeId, known: &BTreeSet<JobKey>) {
        self.sessions.strays.retain(|&(holder, _)| holder != node);
        let strays: Vec<JobKey> = known.iter().copied().filter(|&job| self.holder(node, job).is_none()).collect();
        for &job in &strays {
            self.sessions.strays.insert((node, job));
            self.send(node, ToNode::EndJob { job, cause: EndCause::NodeFailure });
        }
        self.stop_lingering_on(node, |job| strays.iter().all(|stray| stray.job != job));
    }

    /// After the state was reset or restored, a node may know jobs under ids that have yet to be given out.
    fn pass_over_ids(&mut self, jobs: impl Iterator<Item = JobKey>) {
        let last = jobs.map(|key| key.job).filter(|id| !self.state.jobs.contains_key(id)).max();
        if let Some(last) = last.filter(|&last| last >= self.state.next_job_id) {
            (self.state.next_job_id, self.dirty.next_job_id) = (last.saturating_add(1), true);
        }
    }

    /// Refuses a second daemon under a node's name, as from a cloned host, while the first may still be there.
    fn check_claim(&mut self, session: SessionId, registration: &Registration) -> Result<(), String> {
        let Some(node) = self.state.node_named(&registration.name).cloned() else { return Ok(()) };
        let Some(old) = node.daemon.as_deref() else { return Ok(()) };
        let has_moved = (&old.address, old.port) != (&registration.peer_address, registration.port);
        // A copy of a spool has its id too.
        let has_same_spool = old.spool_id == registration.spool_id;
        if has_same_spool && !has_moved {
            return Ok(());
        }
        let place = format!("{}:{}", old.address, old.port);
        if self.sessions.of(node.id).is_some_and(|other| other != session) && self.is_in_touch(node.id) {
            // If its host has rebooted, writing to the connection shows that, and the next try is let in.
            self.send(node.id, ToNode::Welcome { epoch: self.epoch });
            return Err(format!("another slurmd of that name is connected, from {place}"));
        }
        if has_moved && !has_same_spool && old.spool_id != 0 && self.may_run_tasks(&node) {
            return Err(format!(
                "another slurmd of that name, at {place}, has its jobs; it is given up after SlurmdTimeout"
            ));
        }
        Ok(())
    }

    fn admit_node(&mut self, session: SessionId, registration: &Registration) -> Result<Arc<Node>, String> {
        self.check_claim(session, registration)?;
        let listed = self.state.config.node(&registration.name).is_some();
        if let Some(words) = registration.dynamic.as_ref().filter(|_| !listed) {
            self.add_registered_node(registration, words)?;
        }
        let node = self.state.node_named(&registration.name).ok_or("the controller's slurm.conf does not list it")?;
        if node.power == Power::PoweringDown {
            return Err("it is being powered down".into());
        }
        Ok(node.clone())
    }

    fn take_into_service(&mut self, node: &Node, daemon: Daemon, rebooted: bool) {
        let policy = self.state.config.daemons.return_to_service;
        let expected = node.power != Power::On;
        let (service, reason) = match node.service {
            Service::Up | Service::Unknown if rebooted && !expected && policy < 2 && !node.drain => {
                (Service::Down, Some(self.own_reason("Node unexpectedly rebooted")))
            }
            Service::Unresponsive if policy == 0 || (policy == 1 && rebooted) => (Service::Down, node.reason.clone()),
            // A reconnection is no sign of repair: only a daemon that has started anew is.
            Service::Down if policy < 2 || node.daemon.as_ref().is_some_and(|old| old.started == daemon.started) => {
                (Service::Down, node.reason.clone())
            }
            Service::Future if node.dynamic.is_none() => (Service::Future, None),
            _ => (Service::Up, node.reason.clone().filter(|_| node.drain)),
        };
        let now = self.now;
        let changed = (service, &reason, Power::On, Some(&daemon))
            != (node.service, &node.reason, node.power, node.daemon.as_deref());
        self.annotate_node(node.id, |node| {
            (node.service, node.reason, node.responding) = (service, reason, true);
            node.daemon = Some(Arc::new(daemon));
            if expected {
                (node.power, node.power_since, node.last_busy) = (Power::On, now, now);
            }
        });
        if changed {
            self.dirty.nodes.insert(node.id);
        }
    }

    /// Sends again whatever the node may have missed about one of its jobs.
    fn catch_up(&mut self, node: NodeId, id: JobId, running: &BTreeSet<StepKey>) {
        let Some((job, position)) = self.job(id).and_then(|job| self.holder(node, job.key())) else { return };
        let Some(run) = &job.run else { return };
        if job.ended.is_some() {
            return self.send(node, ToNode::EndJob { job: job.key(), cause: run.end_cause });
        }
        match run.stage {
            Stage::Booting => self.node_is_ready(id, position),
            Stage::NodeProlog if run.awaited.contains(&position) => self.send_prepare(&job, position),
            _ => {}
        }
        let steps: Vec<_> =
            self.state.steps_of(job.key()).filter(|step| step.running_on.contains(&position)).cloned().collect();
        for step in steps.iter().filter(|_| run.stage == Stage::Ready) {
            match step.ending {
                Some(cause) => self.send(node, ToNode::EndStep { step: step.key, cause }),
                None if running.contains(&step.key) => {}
                None => self.send_step(&job, step, Some(position)),
            }
        }
        if job.state == JobState::Suspended {
            self.send(node, ToNode::Suspend(job.key()));
        } else if steps.iter().any(|step| running.contains(&step.key)) {
            // A state from a backup may not know that the job was suspended.
            self.send(node, ToNode::Resume(job.key()));
        }
    }
}
