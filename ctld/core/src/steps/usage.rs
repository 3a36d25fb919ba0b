//! sstat: asking a step's nodes what it has used so far.

use std::collections::{BTreeMap, BTreeSet};

use proto::Usage;
use proto::control::Reply;
use proto::node::ToNode;
use select_tres::NodeId;

use crate::context::Context;
use crate::io::ClientId;
use crate::model::Step;
use crate::nodes::Nodes;

/// By the command that asked, whose id is also the token that the nodes send back.
#[derive(Default)]
pub(crate) struct Polls(BTreeMap<ClientId, Poll>);

struct Poll {
    awaited: BTreeSet<NodeId>,
    answers: Vec<(String, Usage)>,
}

impl Poll {
    fn finish(mut self, cx: &mut Context, client: ClientId) {
        self.answers.sort_by(|(a, _), (b, _)| conf::hostlist::compare(a, b));
        cx.answer(client, Ok(Reply::Usage(self.answers)));
    }
}

impl Polls {
    pub fn begin(&mut self, cx: &mut Context, nodes: &Nodes, client: ClientId, step: &Step) {
        let poll = Poll {
            awaited: step.running_nodes().filter(|&node| nodes.session(node).is_some()).collect(),
            answers: step.usage.iter().map(|(node, usage)| (node.to_string(), usage.clone())).collect(),
        };
        if poll.awaited.is_empty() {
            return poll.finish(cx, client);
        }
        for &node in &poll.awaited {
            nodes.send(cx, node, ToNode::AskUsage { token: client, step: step.key });
        }
        self.0.insert(client, poll);
    }

    pub fn take_answer(
        &mut self,
        cx: &mut Context,
        nodes: &Nodes,
        node: NodeId,
        client: ClientId,
        usage: Option<Usage>,
    ) {
        let Some(mut poll) = self.0.remove(&client) else {
            return cx.log_dropped(format!("a step's usage from {}, since nobody waits for it", nodes.name(node)));
        };
        if poll.awaited.remove(&node)
            && let Some(usage) = usage
        {
            poll.answers.push((nodes.name(node).to_string(), usage));
        }
        if poll.awaited.is_empty() {
            poll.finish(cx, client);
        } else {
            self.0.insert(client, poll);
        }
    }

    /// Nobody waits for a node that is gone.
    pub fn node_gone(&mut self, cx: &mut Context, nodes: &Nodes, node: NodeId) {
        for client in self.0.keys().copied().collect::<Vec<_>>() {
            self.take_answer(cx, nodes, node, client, None);
        }
    }

    /// Answers every poll with what has come so far.
    pub fn finish_all(&mut self, cx: &mut Context) {
        for (client, poll) in std::mem::take(&mut self.0) {
            poll.finish(cx, client);
        }
    }
}
