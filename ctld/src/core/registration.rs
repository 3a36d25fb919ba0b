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

impl Core {
    pub(super) fn register(&mut self, session: SessionId, registration: Registration) {
        let node = match self.admit_node(&registration) {
            Ok(node) => node,
            Err(cause) => {
                self.log_error(format!("node {} is turned away: {cause}", registration.name));
                return self
                    .output
                    .effects
                    .extend([Effect::Node(session, ToNode::Rejected(cause)), Effect::Disconnect(session)]);
            }
        };
        let id = node.id;
        self.output.effects.extend(self.sessions.open(session, id).map(Effect::Disconnect));
        self.send(id, ToNode::Welcome { epoch: self.epoch });
        self.expect_word_from(id);
        self.scheduler.expected_nodes.remove(&id);

        let booted = registration.boot_time;
        let boots_later = node.daemon.as_ref().is_some_and(|old| booted > old.boot_time + BOOT_TIME_SLACK_SECONDS);
        // A step that still runs shows that only the node's clock was set.
        let rebooted = boots_later && registration.running.is_empty();
        let daemon = Daemon {
            version: registration.version,
            architecture: registration.architecture,
            operating_system: registration.operating_system,
            boot_time: booted,
            started: registration.daemon_start,
            spool_id: registration.spool_id,
            address: registration.peer_address,
            port: registration.port,
        };
        self.take_into_service(&node, daemon, rebooted);
        self.take_report(id, registration.report);

        let mut known: BTreeSet<JobKey> = registration.jobs.into_iter().collect();
        let running: BTreeSet<StepKey> = registration.running.into_iter().collect();
        known.extend(running.iter().map(|step| step.job));
        self.pass_over_ids(known.iter().copied().chain(registration.ended.iter().map(|end| end.step.job)));
        for end in registration.ended {
            self.step_ended_on(id, end);
        }
        self.sessions.strays.retain(|&(holder, _)| holder != id);
        for job in known.iter().copied().filter(|&job| self.holder(id, job).is_none()).collect::<Vec<_>>() {
            self.sessions.strays.insert((id, job));
            self.send(id, ToNode::EndJob { job, cause: EndCause::NodeFailure });
        }
        // Jobs that have lost their CPUs are stopped before those that have taken them start.
        let mut jobs: Vec<JobId> = node.jobs.iter().copied().collect();
        jobs.sort_by_key(|id| self.state.jobs.get(id).is_some_and(|job| job.state == JobState::Running));
        for job in jobs {
            self.catch_up(id, job, &running, rebooted);
        }
        self.availability_changed(id);
    }

    /// After the state was reset or restored, a node may know jobs under ids that have yet to be given out.
    fn pass_over_ids(&mut self, jobs: impl Iterator<Item = JobKey>) {
        let last = jobs.map(|key| key.job).filter(|id| !self.state.jobs.contains_key(id)).max();
        if let Some(last) = last.filter(|&last| last >= self.state.next_job_id) {
            (self.state.next_job_id, self.dirty.next_job_id) = (last.saturating_add(1), true);
        }
    }

    fn admit_node(&mut self, registration: &Registration) -> Result<Arc<Node>, String> {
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
    fn catch_up(&mut self, node: NodeId, id: JobId, running: &BTreeSet<StepKey>, rebooted: bool) {
        let Some((job, position)) = self.job(id).and_then(|job| self.holder(node, job.key())) else { return };
        let Some(run) = &job.run else { return };
        if rebooted && run.visited.contains(&position) {
            self.node_failed_job(node, &job);
            return self.release(id, &[position]);
        }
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
        } else if run.suspended_seconds > 0 {
            self.send(node, ToNode::Resume(job.key()));
        }
    }
}
