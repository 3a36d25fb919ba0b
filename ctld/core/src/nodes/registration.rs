//! Admitting a node daemon, and what it still runs of attempts that were given up.

use std::sync::Arc;

use proto::JobKey;
use proto::node::{EndCause, Registration, ToNode};
use select_tres::NodeId;

use super::Nodes;
use super::dynamic::DefinitionError;
use super::reboot::{BOOT_TIME_SLACK_SECONDS, has_obeyed};
use crate::context::Context;
use crate::io::{Effect, SessionId};
use crate::model::{Daemon, Node, Power, Service};

const MOST_REFUSALS_KEPT: usize = 16 << 10;

/// What a registration shows of the time that the node was away.
pub(crate) struct Arrival {
    /// The node as it was before.
    pub node: Arc<Node>,
    pub has_rebooted: bool,
    /// It has no record of what it was given before.
    pub has_new_spool: bool,
    /// The spool that it has left for a new one, where supervisors may still run.
    pub left_spool: Option<String>,
}

impl Arrival {
    /// Whether it has been rebooted or powered up since it last registered.
    pub fn has_booted(&self) -> bool {
        self.has_rebooted || self.node.power != Power::On
    }
}

#[derive(Debug, thiserror::Error)]
enum Unwelcome {
    #[error("another slurmd of that name is connected, from {0}")]
    TwinConnected(String),
    #[error("another slurmd of that name, at {0}, has its jobs; it is given up after SlurmdTimeout")]
    TwinHasJobs(String),
    #[error("the controller's slurm.conf does not list it")]
    Unlisted,
    #[error("it is being powered down")]
    PoweringDown,
    #[error(transparent)]
    Definition(#[from] DefinitionError),
}

impl Nodes {
    /// Welcomes a daemon, or turns it away. `may_run_tasks` is whether the node of that name has tasks unaccounted for.
    pub fn register(
        &mut self,
        cx: &mut Context,
        session: SessionId,
        registration: &Registration,
        may_run_tasks: bool,
    ) -> Option<Arrival> {
        let node = match self.admit(cx, session, registration, may_run_tasks) {
            Ok(node) => node,
            Err(cause) => {
                self.turn_away(cx, session, registration, &cause);
                return None;
            }
        };
        self.open_session(cx, session, node.id);
        self.send(cx, node.id, ToNode::Welcome { epoch: self.epoch });
        self.expected.remove(&node.id);

        let old = node.daemon.as_ref();
        let daemon = Daemon {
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
        };
        let boots_later = old.is_some_and(|old| daemon.boot_time > old.boot_time + BOOT_TIME_SLACK_SECONDS);
        // A step that still runs shows that only the node's clock was set.
        let has_rebooted = (boots_later || has_obeyed(&node, daemon.boot_time)) && registration.running.is_empty();
        // A spool from before they had ids gets one, and keeps its steps.
        let has_new_spool =
            old.is_some_and(|old| old.spool_id != 0 && daemon.spool_id != 0 && old.spool_id != daemon.spool_id);
        let left_spool = match old {
            Some(old) if has_new_spool && !has_rebooted && old.spool_path != daemon.spool_path => {
                Some(old.spool_path.clone())
            }
            _ => None,
        };
        self.take_into_service(cx, &node, daemon, has_rebooted && !node.expects_reboot());
        self.take_instance(&node, registration);
        self.note_heard_drain(node.id, registration.drained);
        let arrival = Arrival { node, has_rebooted, has_new_spool, left_spool };
        self.follow_reboot(cx, &arrival.node, has_rebooted);
        self.take_up_repairs(cx, arrival.node.id, arrival.has_booted());
        Some(arrival)
    }

    fn admit(
        &mut self,
        cx: &mut Context,
        session: SessionId,
        registration: &Registration,
        may_run_tasks: bool,
    ) -> Result<Arc<Node>, Unwelcome> {
        if let Some(node) = self.named(&registration.name) {
            self.check_for_twin(cx, session, node, registration, may_run_tasks)?;
        }
        if let Some(words) = &registration.dynamic
            && self.config.node(&registration.name).is_none()
        {
            self.add_registered(cx, registration, words)?;
        }
        let node = self.named(&registration.name).ok_or(Unwelcome::Unlisted)?;
        if node.power == Power::PoweringDown {
            return Err(Unwelcome::PoweringDown);
        }
        Ok(node.clone())
    }

    /// Refuses a second daemon under a node's name, as from a cloned host, while the first may still be there.
    fn check_for_twin(
        &self,
        cx: &mut Context,
        session: SessionId,
        node: &Node,
        registration: &Registration,
        may_run_tasks: bool,
    ) -> Result<(), Unwelcome> {
        let Some(old) = node.daemon.as_ref() else { return Ok(()) };
        let has_moved = old.address != registration.peer_address || old.port != registration.port;
        // A copy of a spool has its id too.
        let has_same_spool = old.spool_id == registration.spool_id;
        if has_same_spool && !has_moved {
            return Ok(());
        }
        let place = format!("{}:{}", old.address, old.port);
        if self.session(node.id).is_some_and(|other| other != session) && self.is_heard(node.id, cx.now_ms) {
            // If its host has rebooted, writing to the connection shows that, and the next try is let in.
            self.send(cx, node.id, ToNode::Welcome { epoch: self.epoch });
            return Err(Unwelcome::TwinConnected(place));
        }
        if has_moved && !has_same_spool && old.spool_id != 0 && may_run_tasks {
            return Err(Unwelcome::TwinHasJobs(place));
        }
        Ok(())
    }

    /// A daemon that is turned away tries again every second, which the log need not repeat.
    fn turn_away(&mut self, cx: &mut Context, session: SessionId, registration: &Registration, cause: &Unwelcome) {
        let Registration { name, peer_address, port, .. } = registration;
        let text = format!("node {name} at {peer_address}:{port} is turned away: {cause}");
        if self.refusals.len() >= MOST_REFUSALS_KEPT {
            self.refusals.clear();
        }
        if self.refusals.insert(name.clone(), text.clone()).as_ref() != Some(&text) {
            cx.log_error(text);
        }
        cx.effect(Effect::Node(session, ToNode::Rejected(cause.to_string())));
        cx.effect(Effect::Disconnect(session));
    }

    fn take_into_service(&mut self, cx: &mut Context, node: &Node, daemon: Daemon, has_rebooted: bool) {
        let policy = self.config.daemons.return_to_service;
        let was_off = node.power != Power::On;
        let is_same_daemon = node.daemon.as_ref().is_some_and(|old| old.started == daemon.started);
        let (service, reason) = match node.service {
            // Only the end of its reboot brings it back.
            Service::Down if node.reboot.is_some() => (Service::Down, node.reason.clone()),
            Service::Up | Service::Unknown if has_rebooted && !was_off && policy < 2 && !node.drain => {
                (Service::Down, Some(self.own_reason("Node unexpectedly rebooted", cx.now)))
            }
            Service::Unresponsive if policy == 0 || (policy == 1 && has_rebooted) => {
                (Service::Down, node.reason.clone())
            }
            // A reconnection is no sign of repair: only a daemon that has started anew is.
            Service::Down if policy < 2 || is_same_daemon => (Service::Down, node.reason.clone()),
            Service::Future if node.dynamic.is_none() => (Service::Future, None),
            _ if node.drain || node.expects_reboot() => (Service::Up, node.reason.clone()),
            _ => (Service::Up, None),
        };
        if service != node.service || reason != node.reason || was_off || node.daemon.as_ref() != Some(&daemon) {
            self.edit(node.id, |node| {
                node.service = service;
                node.reason = reason;
                node.daemon = Some(daemon);
            });
        }
        self.annotate(node.id, |node| node.responding = true);
        if was_off {
            self.annotate(node.id, |node| node.last_busy = cx.now);
            self.set_power(cx, node.id, Power::On);
        }
        self.status_changed(cx, node.id);
    }

    pub(super) fn has_leftovers(&self, id: NodeId) -> bool {
        self.leftovers.range((id, JobKey::default())..).next().is_some_and(|&(node, _)| node == id)
    }

    /// A registration says anew what the node runs.
    pub fn forget_leftovers(&mut self, id: NodeId) {
        self.leftovers.retain(|&(node, _)| node != id);
        self.changes.status.insert(id);
    }

    /// Has the node end an attempt that was given up.
    pub fn end_leftover(&mut self, cx: &mut Context, id: NodeId, job: JobKey) {
        self.leftovers.insert((id, job));
        self.changes.status.insert(id);
        self.send(cx, id, ToNode::EndJob { job, cause: EndCause::NodeFailure });
    }

    /// The node has released an attempt. True if that was the last of the job's leftovers there.
    pub fn leftover_gone(&mut self, id: NodeId, key: JobKey) -> bool {
        if !self.leftovers.remove(&(id, key)) {
            return false;
        }
        self.tend_soon(id);
        self.changes.status.insert(id);
        let attempts = (id, JobKey { attempt: 0, ..key })..=(id, JobKey { attempt: u32::MAX, ..key });
        self.leftovers.range(attempts).next().is_none()
    }
}
