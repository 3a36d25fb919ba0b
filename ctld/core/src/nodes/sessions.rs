//! Which node daemon is on which connection.

use proto::JobKey;
use proto::node::ToNode;
use select_tres::NodeId;

use super::Nodes;
use crate::context::Context;
use crate::io::{Effect, SessionId};

impl Nodes {
    pub fn session(&self, node: NodeId) -> Option<SessionId> {
        self.sessions_by_node.get(&node).copied()
    }

    pub fn node_on(&self, session: SessionId) -> Option<NodeId> {
        self.sessions.get(&session).copied()
    }

    /// A node that is not connected misses nothing: its registration brings it up to date.
    pub fn send(&self, cx: &mut Context, node: NodeId, message: ToNode) {
        if let Some(session) = self.session(node) {
            cx.effect(Effect::Node(session, message));
        }
    }

    /// Takes back the order to end a job, if it is among the last few effects. A node mostly reports a job's last step
    /// and its release together, and then need not be told.
    pub fn take_back_end(&self, cx: &mut Context, node: NodeId, key: JobKey) {
        const RECENT: usize = 4;
        let is_the_order = |effect: &Effect| match effect {
            Effect::Node(to, ToNode::EndJob { job, .. }) => Some(*to) == self.session(node) && *job == key,
            _ => false,
        };
        let effects = &mut cx.output.effects;
        if let Some(from_last) = effects.iter().rev().take(RECENT).position(is_the_order) {
            effects.remove(effects.len() - 1 - from_last);
        }
    }

    pub fn send_to_all(&self, cx: &mut Context, message: &ToNode) {
        for &session in self.sessions.keys() {
            cx.effect(Effect::Node(session, message.clone()));
        }
    }

    /// Closes any other connection that the node had.
    pub(super) fn open_session(&mut self, cx: &mut Context, session: SessionId, node: NodeId) {
        self.sessions.insert(session, node);
        if let Some(replaced) = self.sessions_by_node.insert(node, session).filter(|&old| old != session) {
            self.sessions.remove(&replaced);
            cx.effect(Effect::Disconnect(replaced));
        }
    }

    /// Gives the node that was on the connection.
    pub fn close_session(&mut self, cx: &mut Context, session: SessionId) -> Option<NodeId> {
        let id = self.sessions.remove(&session)?;
        self.sessions_by_node.remove(&id);
        self.liveness.candidates.remove(&id);
        self.annotate(id, |node| node.responding = false);
        self.status_changed(cx, id);
        Some(id)
    }
}
