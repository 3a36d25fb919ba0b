//! sstat: asking a step's nodes what it has used so far.

use std::collections::{BTreeMap, BTreeSet};

use proto::control::Reply;
use proto::node::ToNode;
use proto::{Caller, JobId, Refusal, StepId, Usage};
use select_tres::NodeId;

use super::{ClientId, Core};

/// By the command that asked, whose id is also the token that the nodes send back.
#[derive(Default)]
pub(super) struct Polls(BTreeMap<ClientId, Poll>);

struct Poll {
    awaited: BTreeSet<NodeId>,
    answers: Vec<(String, Usage)>,
}

impl Core {
    pub(super) fn poll_usage(
        &mut self,
        client: ClientId,
        caller: &Caller,
        job: JobId,
        step: StepId,
    ) -> Result<Option<Reply>, Refusal> {
        let step = self.running_step(self.own_job(caller, job)?.as_ref(), step)?;
        let running =
            step.nodes.iter().zip(&step.layout.allocation.nodes).filter(|(at, _)| step.running_on.contains(at));
        let awaited: BTreeSet<NodeId> =
            running.map(|(_, share)| share.node).filter(|&node| self.sessions.of(node).is_some()).collect();
        let answers = step.usage.iter().map(|(node, usage)| (node.to_string(), usage.clone())).collect();
        if awaited.is_empty() {
            return Ok(Some(Reply::Usage(answers)));
        }
        for &node in &awaited {
            self.send(node, ToNode::AskUsage { token: client, step: step.key });
        }
        self.usage_polls.0.insert(client, Poll { awaited, answers });
        Ok(None)
    }

    pub(super) fn usage_arrived(&mut self, node: NodeId, client: ClientId, usage: Option<Usage>) {
        let name = self.node_name(node).to_string();
        let Some(poll) = self.usage_polls.0.get_mut(&client) else { return };
        if poll.awaited.remove(&node) {
            poll.answers.extend(usage.map(|usage| (name, usage)));
        }
        if poll.awaited.is_empty() {
            self.finish_poll(client);
        }
    }

    /// The node is gone, so nobody waits for it any longer.
    pub(super) fn usage_unanswered(&mut self, node: NodeId) {
        for client in self.usage_polls.0.keys().copied().collect::<Vec<_>>() {
            self.usage_arrived(node, client, None);
        }
    }

    /// Answers every poll with what has come so far.
    pub(super) fn finish_polls(&mut self) {
        while let Some(&client) = self.usage_polls.0.keys().next() {
            self.finish_poll(client);
        }
    }

    fn finish_poll(&mut self, client: ClientId) {
        let Some(mut poll) = self.usage_polls.0.remove(&client) else { return };
        poll.answers.sort_by(|(a, _), (b, _)| conf::hostlist::compare(a, b));
        self.answer(client, Ok(Reply::Usage(poll.answers)));
    }
}
