//! Renewing leases, and when a silent node may be given up. [`proto::lease`] has the node's side of the bargain.

use std::net::IpAddr;
use std::sync::Arc;

use conf::NodeState;
use proto::lease::{Beat, MOST_WITNESSES, Renewal, Terms, Timing, Witness, vouchers_needed};
use proto::node::ToNode;
use select_tres::NodeId;
use sha2::{Digest, Sha256};

use super::Nodes;
use super::liveness::Contact;
use crate::context::Context;
use crate::io::{Millis, SessionId};
use crate::model::{Node, Power, Service};
use crate::timers::Timer;

/// The controller takes itself to have been stopped once a timer is this late, or a quarter of SlurmdTimeout.
const LATE_SECONDS: i64 = 10;

/// Whether the node has had a daemon, which may dial at any moment.
fn is_awaited(node: &Node) -> bool {
    node.power == Power::On && node.daemon.is_some() && !node.responding
}

impl Nodes {
    fn timing(&self) -> Timing {
        Timing::new(self.config.daemons.slurmd_timeout_secs)
    }

    /// SlurmdTimeout; zero if nodes are never given up.
    pub fn timeout_seconds(&self) -> i64 {
        self.config.daemons.slurmd_timeout_secs.into()
    }

    pub fn keep_leases(&self) -> bool {
        self.timing().lease_ms().is_some()
    }

    pub fn heartbeat(&mut self, cx: &mut Context, id: NodeId, load: u32, free_memory_mb: u64, beat: Option<Beat>) {
        self.annotate(id, |node| {
            node.load = load;
            node.free_memory_mb = Some(free_memory_mb);
        });
        self.heard_from(cx, id, beat);
    }

    /// For each registration and heartbeat.
    pub fn heard_from(&mut self, cx: &mut Context, node: NodeId, beat: Option<Beat>) {
        if let Some(terms) = beat.and_then(|beat| beat.terms) {
            self.keep_terms(node, terms);
        }
        self.expect_word_from(cx, node);
        let liveness = &mut self.liveness;
        liveness.doubted.remove(&node);
        liveness.contacts.insert(node, Contact { heard_ms: cx.now_ms, beat, ..Contact::default() });
        let is_new_witness = beat.is_some_and(|beat| beat.can_witness) && liveness.candidates.insert(node);
        // The first nodes to connect were given too few witnesses, and should not wait a heartbeat for more.
        if is_new_witness && liveness.candidates.len() <= MOST_WITNESSES + 1 {
            for candidate in liveness.candidates.clone() {
                self.renew(cx, candidate);
            }
        } else {
            self.renew(cx, node);
        }
    }

    fn renew(&mut self, cx: &mut Context, node: NodeId) {
        let witnesses = self.liveness.witnesses_for(node, self.len());
        let addresses = witnesses.iter().filter_map(|&witness| self.witness(witness)).collect();
        let may_join = |other: &Arc<Node>| other.id != node && is_awaited(other) && !other.is_down();
        let alone = witnesses.is_empty() && !self.iter().any(may_join);
        let Some(contact) = self.liveness.contacts.get_mut(&node) else { return };
        let Some(beat) = contact.beat else { return };
        contact.witnesses = witnesses;
        let renewal = Renewal {
            sent_ms: beat.sent_ms,
            timeout_secs: self.config.daemons.slurmd_timeout_secs,
            witnesses: addresses,
            secret: Sha256::new().chain_update(&self.secret).chain_update("witnesses").finalize().to_vec().into(),
            alone,
        };
        self.keep_terms(node, self.terms_of(node).or(renewal.terms()));
        self.send(cx, node, ToNode::Renew(Box::new(renewal)));
    }

    fn terms_of(&self, node: NodeId) -> Terms {
        self.get(node).and_then(|node| node.daemon.as_ref()).map_or_else(Terms::default, |daemon| daemon.terms)
    }

    /// The terms are stored, since they bind the next controller too.
    fn keep_terms(&mut self, node: NodeId, terms: Terms) {
        if terms == self.terms_of(node) {
            return;
        }
        self.edit(node, |node| {
            if let Some(daemon) = &mut node.daemon {
                daemon.terms = terms;
            }
        });
    }

    fn witness(&self, id: NodeId) -> Option<Witness> {
        let node = self.get(id)?;
        let (address, fallback_address) = self.addresses(node);
        Some(Witness { address, fallback_address, port: node.daemon.as_ref()?.port })
    }

    /// Where other hosts reach a node, and what they try if that is a name which does not resolve for them.
    ///
    /// The address that the node registered from may be a gateway's, or on a network that only the controller is on.
    /// So it comes first only for a node that slurm.conf does not describe, or whose address changes as it boots.
    pub fn addresses(&self, node: &Node) -> (String, Option<String>) {
        let configured = node.config.address.clone();
        let seen = node.daemon.as_ref().map(|daemon| daemon.address.clone()).filter(|seen| !seen.is_empty());
        let is_cloud = node.config.state == NodeState::Cloud;
        let moves = node.dynamic.is_some() || (is_cloud && self.config.daemons.cloud_reg_addrs);
        match seen {
            Some(seen) if moves && configured == *node.name => (seen, None),
            Some(seen) if configured.parse::<IpAddr>().is_err() => (configured, Some(seen)),
            _ => (configured, None),
        }
    }

    /// Whether the node's heartbeats are coming in.
    pub(super) fn is_heard(&self, node: NodeId, now_ms: Millis) -> bool {
        let recent_ms = self.timing().touch_ms().cast_signed();
        self.liveness.contacts.get(&node).is_some_and(|contact| now_ms - contact.heard_ms <= recent_ms)
    }

    pub(super) fn expect_word_from(&self, cx: &mut Context, node: NodeId) {
        let timeout = self.timeout_seconds();
        // The node may not have heard that the timeout was lowered.
        let wait = timeout.max(self.terms_of(node).timeout_secs.into());
        // Timers go by whole seconds, and this one must never be early.
        cx.timers.set(Timer::Silence(node), (timeout > 0).then_some(cx.now + wait + 1));
    }

    /// Makes sure that the node's silence will be noticed, for a job that waits for its word.
    pub fn watch_for_silence(&self, cx: &mut Context, node: NodeId) {
        if cx.timers.get(Timer::Silence(node)).is_none() {
            self.expect_word_from(cx, node);
        }
    }

    fn pulse_seconds(&self) -> Option<i64> {
        let timeout = self.timeout_seconds();
        (timeout > 0).then_some((timeout / 4).max(1))
    }

    pub fn set_pulse(&self, cx: &mut Context) {
        cx.timers.set(Timer::Pulse, self.pulse_seconds().map(|seconds| cx.now + seconds));
    }

    /// True if the controller has just been stopped or starved for a while. Nodes then get time to be heard.
    pub fn excuse_own_absence(&mut self, cx: &Context) -> bool {
        let late = self.pulse_seconds().unwrap_or(LATE_SECONDS).min(LATE_SECONDS);
        let was_away = cx.timers.next().is_some_and(|due| due.saturating_add(late).saturating_mul(1000) < cx.now_ms);
        if was_away {
            self.liveness.excused_until = cx.now + self.timeout_seconds() + 1;
        }
        was_away
    }

    /// True if the node's silence does not count yet. It is then looked at again when it would.
    pub fn put_off_if_excused(&self, cx: &mut Context, id: NodeId) -> bool {
        let is_excused = cx.now < self.liveness.excused_until;
        if is_excused {
            cx.timers.set(Timer::Silence(id), self.liveness.excused_until);
        }
        is_excused
    }

    pub fn hung_up(&mut self, session: SessionId) {
        if let Some(node) = self.node_on(session) {
            self.liveness.contacts.entry(node).or_default().has_hung_up = true;
        }
    }

    /// For a node that has been silent for SlurmdTimeout: whether it cannot have extended its lease meanwhile.
    pub fn has_lease_lapsed(&self, node: &Node, now_ms: Millis) -> bool {
        let liveness = &self.liveness;
        let vouches = |witness: &NodeId| liveness.vouches(*witness, self.timing(), now_ms);
        match liveness.contacts.get(&node.id) {
            Some(contact) if contact.has_hung_up => true,
            Some(contact) if !node.is_down() && !contact.witnesses.is_empty() => {
                contact.witnesses.iter().filter(|witness| vouches(witness)).count()
                    >= vouchers_needed(contact.witnesses.len())
            }
            // An earlier controller chose its witnesses, or an administrator has called it down. It is enough that the
            // controller is not the one that is cut off, or that no other node could be a witness.
            _ if liveness.candidates.is_empty() => !self.iter().any(|other| other.id != node.id && is_awaited(other)),
            _ => liveness.candidates.iter().any(vouches),
        }
    }

    /// Whether the node's tasks may run on however long it is silent, for all that anyone has said.
    pub fn may_never_freeze(&self, node: &Node) -> bool {
        let has_hung_up = self.liveness.contacts.get(&node.id).is_some_and(|contact| contact.has_hung_up);
        let is_written_off = node.service == Service::Down || node.power != Power::On;
        self.terms_of(node.id).is_unbounded && !has_hung_up && !is_written_off
    }

    /// For a silent node that cannot be given up yet. The text is logged once in a silence.
    pub fn leave_in_doubt(&mut self, cx: &mut Context, id: NodeId, text: String) {
        let retry_seconds = (self.timing().beat_ms() / 4000).max(1).cast_signed();
        cx.timers.set(Timer::Silence(id), cx.now + retry_seconds);
        if self.liveness.doubted.insert(id) {
            cx.log_error(text);
        }
    }

    /// Takes a silent node down; false if it was not in service.
    pub fn mark_unresponsive(&mut self, cx: &mut Context, node: &Node) -> bool {
        if node.power != Power::On || !matches!(node.service, Service::Up | Service::Unknown) {
            return false;
        }
        cx.log_error(format!("node {} is down: it has not answered for SlurmdTimeout", node.name));
        let reason = self.own_reason("Not responding", cx.now);
        self.edit(node.id, |node| {
            node.service = Service::Unresponsive;
            node.reason.get_or_insert(reason);
        });
        self.status_changed(cx, node.id);
        true
    }
}
