//! When each node was last heard, and which nodes are each other's witnesses.

use std::collections::{BTreeMap, BTreeSet};

use proto::Time;
use proto::lease::{Beat, MOST_WITNESSES, Timing};
use select_tres::{NodeId, NodeSet};

use crate::io::Millis;

#[derive(Default)]
pub(super) struct Liveness {
    pub contacts: BTreeMap<NodeId, Contact>,
    /// The connected nodes that can be witnesses.
    pub candidates: BTreeSet<NodeId>,
    /// The nodes of which the log has said that they are silent and cannot be given up.
    pub doubted: BTreeSet<NodeId>,
    /// No node is given up before this, since the silence may have been the controller's own.
    pub excused_until: Time,
}

/// What is known of a node that has been heard since the controller started.
#[derive(Clone, Default)]
pub(super) struct Contact {
    pub heard_ms: Millis,
    /// Missing if its daemon keeps no lease.
    pub beat: Option<Beat>,
    /// The witnesses that it was last told of.
    pub witnesses: Vec<NodeId>,
    /// Its daemon closed the connection, which shows that the network carries its packets.
    pub has_hung_up: bool,
    /// Whether it was last given a short lease.
    pub is_short: bool,
    /// Since when it has been told to beat quickly.
    pub quick_since_ms: Option<Millis>,
    /// It has been asked for a heartbeat since.
    pub was_prompted: bool,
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

    pub fn forget(&mut self, removed: &NodeSet) {
        let mut was_any_heard = false;
        for node in removed.iter() {
            was_any_heard |= self.contacts.remove(&node).is_some();
            self.candidates.remove(&node);
            self.doubted.remove(&node);
        }
        if was_any_heard {
            for contact in self.contacts.values_mut() {
                contact.witnesses.retain(|&witness| !removed.contains(witness));
            }
        }
    }

    pub fn follow_clock(&mut self, step_ms: Millis) {
        for contact in self.contacts.values_mut() {
            contact.heard_ms += step_ms;
            contact.quick_since_ms = contact.quick_since_ms.map(|since| since + step_ms);
        }
        self.excused_until += step_ms / 1000;
    }

    /// Evenly spread over the cluster's order, in which neighbours tend to share a rack.
    pub fn witnesses_for(&self, node: NodeId, node_count: usize) -> Vec<NodeId> {
        let mut chosen = Vec::new();
        for turn in 1..=MOST_WITNESSES {
            let aim = ((node as usize + turn * node_count / (MOST_WITNESSES + 1)) % node_count) as NodeId;
            let mut from_aim_round = self.candidates.range(aim..).chain(self.candidates.range(..aim)).copied();
            if let Some(next) = from_aim_round.find(|other| *other != node && !chosen.contains(other)) {
                chosen.push(next);
            }
        }
        chosen
    }

    /// Whether the witness would have told any node, for the whole of the last SlurmdTimeout, that a controller serves.
    pub fn vouches(&self, witness: NodeId, timing: Timing, now_ms: Millis) -> bool {
        let Some(contact) = self.contacts.get(&witness) else { return false };
        let Ok(since_ms) = u64::try_from(now_ms - contact.heard_ms) else { return false };
        since_ms + timing.beat_ms() <= timing.touch_ms()
            && since_ms.saturating_add(contact.beat.map_or(0, |beat| beat.in_touch_ms)) >= timing.timeout_ms()
    }
}
