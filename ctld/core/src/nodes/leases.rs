//! Renewing leases, and when a silent node may be given up. [`proto::lease`] has the node's side of the bargain.

use std::net::IpAddr;
use std::sync::Arc;

use conf::NodeState;
use proto::lease::{Beat, Haste, MOST_WITNESSES, Renewal, Terms, Timing, Witness, vouchers_needed};
use proto::node::ToNode;
use proto::{JobId, Time};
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

    /// Nothing where a short lease would be no shorter.
    pub(super) fn haste(&self) -> Option<Haste> {
        let short_secs = self.config.extras.healing.silence_seconds;
        let usual_secs = self.config.daemons.slurmd_timeout_secs;
        (short_secs < usual_secs).then_some(Haste { short_secs, usual_secs })
    }

    /// After how long a silence the node may be given up.
    pub fn silence_seconds(&self, node: NodeId) -> i64 {
        let wanted = match self.haste() {
            Some(haste) if self.short_leases.contains(node) => haste.short_secs,
            _ => self.config.daemons.slurmd_timeout_secs,
        };
        // The node may not have heard that its timeout was lowered.
        wanted.max(self.terms_of(node).timeout_secs).into()
    }

    fn timing_of(&self, node: NodeId) -> Timing {
        Timing::new(self.silence_seconds(node).min(self.timeout_seconds()) as u32)
    }

    /// For a node of a job that heals. Without a job, for one that may have such a lease from before.
    pub fn shorten_lease(&mut self, cx: &mut Context, node: NodeId, job: Option<JobId>) {
        let is_first = self.short_leases.is_empty();
        let Some(haste) = self.haste() else { return };
        if !self.short_leases.add(node, job) {
            return;
        }
        self.short_leases.to_prompt.insert(node);
        let has_usual_lease = self.liveness.contacts.get(&node).is_some_and(|it| it.beat.is_some() && !it.is_short);
        if has_usual_lease && self.get(node).is_some_and(|node| node.responding) {
            self.short_leases.unanswered.insert(node, cx.now + i64::from(haste.short_secs));
        }
        if cx.timers.get(Timer::Silence(node)).is_some() {
            cx.timers.set_no_later_than(Timer::Silence(node), cx.now + self.silence_seconds(node) + 1);
        }
        if is_first {
            self.set_pulse(cx);
        }
    }

    /// Asks for a heartbeat from the nodes whose terms are to change. It is not done while one of them registers, which
    /// must hear of the jobs that were given up before any renewal.
    pub fn prompt_heartbeats(&mut self, cx: &mut Context) {
        while let Some(node) = self.short_leases.to_prompt.pop_first() {
            let is_short = self.short_leases.contains(node);
            let Some(contact) = self.liveness.contacts.get_mut(&node) else { continue };
            let is_behind = contact.quick_since_ms.is_none() || (is_short && !contact.is_short);
            if is_behind && !std::mem::replace(&mut contact.was_prompted, true) {
                self.renew(cx, node);
            }
        }
    }

    /// The nodes that have yet to ask for their short lease, and so may be silent already. Each has its deadline.
    pub fn unanswered(&self) -> impl Iterator<Item = (NodeId, Time)> {
        let all = self.short_leases.unanswered.iter().map(|(&node, &deadline)| (node, deadline));
        all.filter(|&(node, _)| self.get(node).is_some_and(|node| node.power == Power::On))
    }

    /// For a silent node on which nothing can run any more.
    pub fn lease_is_over(&mut self, node: NodeId) {
        self.short_leases.unanswered.remove(&node);
        self.short_leases.drop_if_unused(node);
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
        if self.short_leases.unanswered.remove(&node).is_some() {
            for job in self.short_leases.jobs_on(node) {
                cx.timers.set_no_later_than(Timer::Healing(job), cx.now);
            }
        }
        self.short_leases.drop_if_unused(node);
        self.expect_word_from(cx, node);
        let haste = self.haste().and_then(|it| self.short_leases.haste_of(node, it, &self.liveness, self.id_bound()));
        let is_short = self.short_leases.contains(node);
        let liveness = &mut self.liveness;
        let quick_before = liveness.contacts.get(&node).and_then(|contact| contact.quick_since_ms);
        let quick_since_ms = haste.map(|_| quick_before.unwrap_or(cx.now_ms));
        liveness.doubted.remove(&node);
        liveness
            .contacts
            .insert(node, Contact { heard_ms: cx.now_ms, beat, is_short, quick_since_ms, ..Contact::default() });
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

    /// Repeats the terms that were settled when the node was last heard. A shorter lease that ran from that heartbeat
    /// might have lapsed already.
    fn renew(&mut self, cx: &mut Context, node: NodeId) {
        let Some(contact) = self.liveness.contacts.get(&node) else { return };
        let haste = contact.quick_since_ms.and(self.haste());
        let (timeout_secs, witnesses) = match haste {
            Some(haste) if contact.is_short => {
                let witnesses = self.short_leases.witnesses_for(node, &self.liveness, self.id_bound());
                self.short_leases.to_prompt.extend(&witnesses);
                (haste.short_secs, witnesses)
            }
            _ => (self.config.daemons.slurmd_timeout_secs, self.liveness.witnesses_for(node, self.id_bound())),
        };
        let addresses = witnesses.iter().filter_map(|&witness| self.witness(witness)).collect();
        let may_join = |other: &Arc<Node>| other.id != node && is_awaited(other) && !other.is_down();
        let alone = witnesses.is_empty() && !self.iter().any(may_join);
        let Some(contact) = self.liveness.contacts.get_mut(&node) else { return };
        let Some(beat) = contact.beat else { return };
        contact.witnesses = witnesses;
        let renewal = Renewal {
            sent_ms: beat.sent_ms,
            timeout_secs,
            haste,
            wants_beat: contact.was_prompted,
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
        let wait = self.silence_seconds(node);
        // Timers go by whole seconds, and this one must never be early.
        cx.timers.set(Timer::Silence(node), self.keep_leases().then_some(cx.now + wait + 1));
    }

    /// Makes sure that the node's silence will be noticed, for a job that waits for its word.
    pub fn watch_for_silence(&mut self, cx: &mut Context, node: NodeId) {
        if self.haste().is_some_and(|haste| self.terms_of(node).timeout_secs == haste.short_secs) {
            self.shorten_lease(cx, node, None);
        }
        if cx.timers.get(Timer::Silence(node)).is_none() {
            self.expect_word_from(cx, node);
        }
    }

    fn pulse_seconds(&self) -> Option<i64> {
        let timeout = match self.haste() {
            Some(haste) if !self.short_leases.is_empty() => haste.short_secs.into(),
            _ => self.timeout_seconds(),
        };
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
        let until = self.liveness.excused_until - (self.timeout_seconds() - self.silence_seconds(id)).max(0);
        let is_excused = cx.now < until;
        if is_excused {
            cx.timers.set(Timer::Silence(id), until);
        }
        is_excused
    }

    pub fn hung_up(&mut self, session: SessionId) {
        if let Some(node) = self.node_on(session) {
            self.liveness.contacts.entry(node).or_default().has_hung_up = true;
        }
    }

    /// For a node that has been silent for its timeout: whether it cannot have extended its lease meanwhile.
    pub fn has_lease_lapsed(&self, node: &Node, now_ms: Millis) -> bool {
        let liveness = &self.liveness;
        let timing = self.timing_of(node.id);
        let vouches = |witness: &NodeId| liveness.vouches(*witness, timing, now_ms);
        if let Some(contact) = liveness.contacts.get(&node.id) {
            let vouchers = contact.witnesses.iter().filter(|witness| vouches(witness)).count();
            let has_witnesses = !contact.witnesses.is_empty();
            if contact.has_hung_up || (has_witnesses && vouchers >= vouchers_needed(contact.witnesses.len())) {
                return true;
            }
            if has_witnesses && !node.is_down() {
                return false;
            }
        }
        // An earlier controller chose its witnesses, or an administrator has called it down. It is enough that the
        // controller is not the one that is cut off, or that no other node could be a witness.
        if liveness.candidates.is_empty() {
            return !self.iter().any(|other| other.id != node.id && is_awaited(other));
        }
        // A node that beats slowly does not notice an outage that is long enough to extend a short lease.
        let is_usual = timing.timeout_ms() == self.timing().timeout_ms();
        let would_notice = |witness: &NodeId| {
            let quick_since_ms = liveness.contacts.get(witness).and_then(|contact| contact.quick_since_ms);
            is_usual || quick_since_ms.is_some_and(|since| now_ms - since >= 2 * timing.timeout_ms().cast_signed())
        };
        liveness.candidates.iter().any(|witness| vouches(witness) && would_notice(witness))
    }

    /// Whether the node's tasks may run on however long it is silent, for all that anyone has said.
    pub fn may_never_freeze(&self, node: &Node) -> bool {
        let has_hung_up = self.liveness.contacts.get(&node.id).is_some_and(|contact| contact.has_hung_up);
        let is_written_off = node.service == Service::Down || node.power != Power::On;
        self.terms_of(node.id).is_unbounded && !has_hung_up && !is_written_off
    }

    /// For a silent node that cannot be given up yet. The text is logged once in a silence.
    pub fn leave_in_doubt(&mut self, cx: &mut Context, id: NodeId, text: String) {
        let retry_seconds = (self.timing_of(id).beat_ms() / 4000).max(1).cast_signed();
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
        let seconds = self.silence_seconds(node.id);
        let time = if seconds < self.timeout_seconds() { format!("{seconds} s") } else { "SlurmdTimeout".into() };
        cx.log_error(format!("node {} is down: it has not answered for {time}", node.name));
        if node.daemon.is_some() {
            self.note_node_fault(cx, node.id, "Not responding");
        }
        let reason = self.own_reason("Not responding", cx.now);
        self.edit(node.id, |node| {
            node.service = Service::Unresponsive;
            node.reason.get_or_insert(reason);
        });
        self.status_changed(cx, node.id);
        true
    }
}
