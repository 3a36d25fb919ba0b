//! Which nodes are heard, and when a silent one may be given up. [`proto::lease`] has the node's side of the bargain.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use proto::Time;
use proto::lease::{Beat, MOST_WITNESSES, Renewal, Terms, Timing, Witness, vouchers_needed};
use proto::node::ToNode;
use select_tres::NodeId;
use sha2::{Digest, Sha256};

use super::timers::Timer;
use super::{Core, Millis};
use crate::model::{Node, Power, Service};

/// The controller takes itself to have been stopped once a timer is this late, or a quarter of SlurmdTimeout.
const LATE_SECONDS: i64 = 10;

#[derive(Default)]
pub(super) struct Liveness {
    contacts: BTreeMap<NodeId, Contact>,
    /// The connected nodes that can be witnesses.
    candidates: BTreeSet<NodeId>,
    /// The nodes of which the log has said that they are silent and cannot be given up.
    doubted: BTreeSet<NodeId>,
    excused_until: Time,
}

/// What is known of a node that has been heard since the controller started.
#[derive(Clone, Default)]
struct Contact {
    heard_ms: Millis,
    /// Missing if its daemon keeps no lease.
    beat: Option<Beat>,
    /// Those that it was last told of.
    witnesses: Vec<NodeId>,
    /// Its daemon closed the connection, which shows that the network carries its packets.
    has_hung_up: bool,
}

impl Liveness {
    /// The same, after the nodes have been numbered anew.
    pub fn renumbered(&self, id: impl Fn(NodeId) -> Option<NodeId>) -> Self {
        let renumber = |(&node, contact): (&NodeId, &Contact)| {
            let witnesses = contact.witnesses.iter().filter_map(|&witness| id(witness)).collect();
            Some((id(node)?, Contact { witnesses, ..contact.clone() }))
        };
        Self {
            contacts: self.contacts.iter().filter_map(renumber).collect(),
            candidates: self.candidates.iter().filter_map(|&node| id(node)).collect(),
            doubted: self.doubted.iter().filter_map(|&node| id(node)).collect(),
            excused_until: self.excused_until,
        }
    }

    pub fn disconnected(&mut self, node: NodeId) {
        self.candidates.remove(&node);
    }

    pub fn hung_up(&mut self, node: NodeId) {
        self.contacts.entry(node).or_default().has_hung_up = true;
    }

    pub fn follow_clock(&mut self, step_ms: Millis) {
        for contact in self.contacts.values_mut() {
            contact.heard_ms += step_ms;
        }
        self.excused_until += step_ms / 1000;
    }

    /// Evenly spread over the cluster's order, in which neighbours tend to share a rack.
    fn witnesses_for(&self, node: NodeId, node_count: usize) -> Vec<NodeId> {
        let mut chosen = Vec::new();
        for turn in 1..=MOST_WITNESSES {
            let aim = ((node as usize + turn * node_count / (MOST_WITNESSES + 1)) % node_count) as NodeId;
            let mut from_aim_round = self.candidates.range(aim..).chain(self.candidates.range(..aim)).copied();
            let next = from_aim_round.find(|other| *other != node && !chosen.contains(other));
            chosen.extend(next);
        }
        chosen
    }
}

/// Whether it has had a daemon, which may dial at any moment.
fn is_awaited(node: &Node) -> bool {
    node.power == Power::On && node.daemon.is_some() && !node.responding
}

impl Core {
    pub(super) fn timing(&self) -> Timing {
        Timing::new(self.state.config.daemons.slurmd_timeout_secs)
    }

    /// For each registration and heartbeat.
    pub(super) fn heard_from(&mut self, node: NodeId, beat: Option<Beat>) {
        if let Some(terms) = beat.and_then(|beat| beat.terms) {
            self.keep_terms(node, terms);
        }
        self.expect_word_from(node);
        let liveness = &mut self.sessions.liveness;
        liveness.doubted.remove(&node);
        liveness.contacts.insert(node, Contact { heard_ms: self.now_ms, beat, ..Contact::default() });
        let is_new = beat.is_some_and(|beat| beat.can_witness) && liveness.candidates.insert(node);
        // The first nodes to connect were given too few witnesses, and should not wait a heartbeat for more.
        if is_new && liveness.candidates.len() <= MOST_WITNESSES + 1 {
            for candidate in liveness.candidates.clone() {
                self.renew(candidate);
            }
        } else {
            self.renew(node);
        }
    }

    fn renew(&mut self, node: NodeId) {
        let witnesses = self.sessions.liveness.witnesses_for(node, self.state.nodes.len());
        let addresses = witnesses.iter().filter_map(|&witness| self.witness(witness)).collect();
        let may_join = |other: &Arc<Node>| other.id != node && is_awaited(other) && !other.is_down();
        let alone = witnesses.is_empty() && !self.state.nodes.iter().any(may_join);
        let Some(contact) = self.sessions.liveness.contacts.get_mut(&node) else { return };
        let Some(beat) = contact.beat else { return };
        contact.witnesses = witnesses;
        let renewal = Renewal {
            sent_ms: beat.sent_ms,
            timeout_secs: self.state.config.daemons.slurmd_timeout_secs,
            witnesses: addresses,
            secret: Sha256::new().chain_update(&self.secret).chain_update("witnesses").finalize().to_vec().into(),
            alone,
        };
        self.keep_terms(node, self.terms_of(node).or(renewal.terms()));
        self.send(node, ToNode::Renew(Box::new(renewal)));
    }

    fn terms_of(&self, node: NodeId) -> Terms {
        let daemon = self.state.node(node).and_then(|node| node.daemon.as_ref());
        daemon.map_or_else(Terms::default, |daemon| daemon.terms)
    }

    /// They are stored, since they bind the next controller too.
    fn keep_terms(&mut self, node: NodeId, terms: Terms) {
        if terms == self.terms_of(node) {
            return;
        }
        self.edit_node(node, |node| {
            if let Some(daemon) = &mut node.daemon {
                Arc::make_mut(daemon).terms = terms;
            }
        });
    }

    fn witness(&self, id: NodeId) -> Option<Witness> {
        let node = self.state.node(id)?;
        let (address, fallback_address) = self.addresses(node);
        Some(Witness { address, fallback_address, port: node.daemon.as_ref()?.port })
    }

    /// Whether its heartbeats are coming in.
    pub(super) fn is_in_touch(&self, node: NodeId) -> bool {
        let touch_ms = self.timing().touch_ms().cast_signed();
        self.sessions.liveness.contacts.get(&node).is_some_and(|contact| self.now_ms - contact.heard_ms <= touch_ms)
    }

    pub(super) fn expect_word_from(&mut self, node: NodeId) {
        let timeout = i64::from(self.state.config.daemons.slurmd_timeout_secs);
        // The node may not have heard that the timeout was lowered.
        let wait = timeout.max(self.terms_of(node).timeout_secs.into());
        // Timers go by whole seconds, and this one must never be early.
        self.timers.set(Timer::Silence(node), (timeout > 0).then_some(self.now + wait + 1));
    }

    fn pulse_seconds(&self) -> Option<i64> {
        let timeout = i64::from(self.state.config.daemons.slurmd_timeout_secs);
        (timeout > 0).then_some((timeout / 4).max(1))
    }

    pub(super) fn set_pulse(&mut self) {
        self.timers.set(Timer::Pulse, self.pulse_seconds().map(|seconds| self.now + seconds));
    }

    /// Whether the controller has just been stopped or starved for a while.
    pub(super) fn has_been_away(&self) -> bool {
        let late = self.pulse_seconds().unwrap_or(LATE_SECONDS).min(LATE_SECONDS);
        self.timers.next().is_some_and(|due| due.saturating_add(late).saturating_mul(1000) < self.now_ms)
    }

    /// Gives nodes time to be heard, when the silence may have been the controller's own.
    pub(super) fn excuse_silence(&mut self) {
        self.sessions.liveness.excused_until = self.now + i64::from(self.state.config.daemons.slurmd_timeout_secs) + 1;
    }

    pub(super) fn node_fell_silent(&mut self, id: NodeId) {
        if self.now < self.sessions.liveness.excused_until {
            return self.timers.set(Timer::Silence(id), self.sessions.liveness.excused_until);
        }
        self.disconnect(id);
        let Some(node) = self.state.node(id).cloned() else { return };
        let has_work = !node.jobs.is_empty() || self.may_run_tasks(&node);
        if has_work && !self.lease_has_lapsed(&node) {
            return self.leave_in_doubt(&node);
        }
        if node.power == Power::On && matches!(node.service, Service::Up | Service::Unknown) {
            self.log_error(format!("node {} is down: it has not answered for SlurmdTimeout", node.name));
            let reason = node.reason.clone().unwrap_or_else(|| self.own_reason("Not responding"));
            self.edit_node(id, |node| {
                node.service = Service::Unresponsive;
                node.reason = Some(reason);
            });
            self.availability_changed(id);
            self.give_up_jobs_on(id);
        }
        if self.may_never_freeze(&node) && self.state.node(id).is_some_and(|node| self.may_run_tasks(node)) {
            return self.wait_for_word_of(&node);
        }
        self.stop_lingering_on(id, |_| true);
    }

    /// Whether its tasks may run on however long it is silent, for all that anyone has said.
    fn may_never_freeze(&self, node: &Node) -> bool {
        let has_hung_up = self.sessions.liveness.contacts.get(&node.id).is_some_and(|contact| contact.has_hung_up);
        let is_written_off = node.service == Service::Down || node.power != Power::On;
        self.terms_of(node.id).is_unbounded && !has_hung_up && !is_written_off
    }

    fn wait_for_word_of(&mut self, node: &Node) {
        if self.look_again_at(node.id) {
            self.log_error(format!(
                "node {0} had no witnesses and may still run its jobs, so they do not start again until it is heard; \
                 'scontrol update NodeName={0} State=DOWN' says that it is off",
                node.name
            ));
        }
    }

    /// True the first time in a silence.
    fn look_again_at(&mut self, node: NodeId) -> bool {
        let retry_seconds = (self.timing().beat_ms() / 4000).max(1).cast_signed();
        self.timers.set(Timer::Silence(node), self.now + retry_seconds);
        self.sessions.liveness.doubted.insert(node)
    }

    /// For a node that has been silent for SlurmdTimeout: whether it cannot have extended its lease meanwhile.
    fn lease_has_lapsed(&self, node: &Node) -> bool {
        let liveness = &self.sessions.liveness;
        match liveness.contacts.get(&node.id) {
            Some(contact) if contact.has_hung_up => true,
            Some(contact) if !node.is_down() && !contact.witnesses.is_empty() => {
                let vouchers = contact.witnesses.iter().filter(|&&witness| self.vouches(witness)).count();
                vouchers >= vouchers_needed(contact.witnesses.len())
            }
            // An earlier controller chose its witnesses, or an administrator has called it down. It is enough that the
            // controller is not the one that is cut off.
            _ => liveness.candidates.iter().any(|&other| self.vouches(other)) || !self.expects_other_than(node.id),
        }
    }

    /// Whether the node would have told any other, for the whole of the last SlurmdTimeout, that a controller serves.
    fn vouches(&self, witness: NodeId) -> bool {
        let timing = self.timing();
        let Some(contact) = self.sessions.liveness.contacts.get(&witness) else { return false };
        let Ok(since_ms) = u64::try_from(self.now_ms - contact.heard_ms) else { return false };
        since_ms + timing.beat_ms() <= timing.touch_ms()
            && since_ms.saturating_add(contact.beat.map_or(0, |beat| beat.in_touch_ms)) >= timing.timeout_ms()
    }

    /// Whether another node could be a witness, now or once the controller reaches it.
    fn expects_other_than(&self, id: NodeId) -> bool {
        let liveness = &self.sessions.liveness;
        !liveness.candidates.is_empty() || self.state.nodes.iter().any(|node| node.id != id && is_awaited(node))
    }

    fn leave_in_doubt(&mut self, node: &Node) {
        if self.look_again_at(node.id) {
            self.log_error(format!(
                "node {0} is silent, but keeps its jobs until enough other nodes are heard, since the controller may be \
                 the one that is cut off; 'scontrol update NodeName={0} State=DOWN' gives them up",
                node.name
            ));
        }
    }
}
