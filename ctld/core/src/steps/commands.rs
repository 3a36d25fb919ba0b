//! The commands that wait on a job or on its steps.

use std::collections::{BTreeMap, BTreeSet};

use proto::control::{Event, Reply};
use proto::node::ToNode;
use proto::{JobId, Refusal, Usage};
use select_tres::NodeId;

use super::layout::Request;
use crate::context::Context;
use crate::io::ClientId;
use crate::model::Step;
use crate::nodes::Nodes;
use crate::timers::Timer;

/// Commands that follow a job: sbatch --wait, srun and salloc.
#[derive(Default)]
pub(crate) struct Watchers {
    by_job: BTreeSet<(JobId, ClientId)>,
    by_client: BTreeSet<(ClientId, JobId)>,
}

impl Watchers {
    pub fn add(&mut self, cx: &mut Context, client: ClientId, job: JobId) {
        self.by_job.insert((job, client));
        self.by_client.insert((client, job));
        cx.timers.set(Timer::Unwatched(job), None);
    }

    fn of(&self, job: JobId) -> impl Iterator<Item = ClientId> + '_ {
        self.by_job.range((job, 0)..=(job, ClientId::MAX)).map(|&(_, client)| client)
    }

    pub fn is_watched(&self, job: JobId) -> bool {
        self.of(job).next().is_some()
    }

    pub fn tell(&self, cx: &mut Context, job: JobId, event: &Event) {
        for client in self.of(job) {
            cx.tell_client(client, event.clone());
        }
    }

    /// Tells a job's watchers of its end, and lets them go.
    pub fn dismiss(&mut self, cx: &mut Context, job: JobId, event: &Event) {
        self.tell(cx, job, event);
        for client in self.of(job).collect::<Vec<_>>() {
            self.by_job.remove(&(job, client));
            self.by_client.remove(&(client, job));
        }
    }

    /// Gives the jobs that the command watched.
    pub fn remove(&mut self, client: ClientId) -> Vec<JobId> {
        let jobs: Vec<JobId> = self.by_client.range((client, 0)..=(client, JobId::MAX)).map(|&(_, job)| job).collect();
        for &job in &jobs {
            self.by_job.remove(&(job, client));
            self.by_client.remove(&(client, job));
        }
        jobs
    }
}

/// srun's requests for steps that wait for other steps to end.
#[derive(Default)]
pub(crate) struct Requests {
    /// In the order of their arrival, under the first job of their gang.
    waiting: BTreeMap<JobId, Vec<Request>>,
    gangs: BTreeMap<ClientId, JobId>,
}

impl Requests {
    /// A command has one request at a time, so this replaces any that it had.
    pub fn add(&mut self, gang: JobId, request: Request) {
        self.withdraw(request.client);
        self.gangs.insert(request.client, gang);
        self.waiting.entry(gang).or_default().push(request);
    }

    pub fn withdraw(&mut self, client: ClientId) {
        if let Some(waiting) = self.gangs.remove(&client).and_then(|gang| self.waiting.get_mut(&gang)) {
            waiting.retain(|request| request.client != client);
        }
    }

    pub fn has_any(&self, gang: JobId) -> bool {
        self.waiting.get(&gang).is_some_and(|waiting| !waiting.is_empty())
    }

    /// The gang's waiting steps that have their numbers already, each with the command that asked.
    pub fn queued(&self, gang: JobId) -> impl Iterator<Item = (u32, ClientId)> + '_ {
        self.waiting.get(&gang).into_iter().flatten().filter_map(|request| Some((request.number?, request.client)))
    }

    /// Takes out a gang's requests. Those that must go on waiting are to be added again, in their order.
    pub fn take(&mut self, gang: JobId) -> Vec<Request> {
        let waiting = self.waiting.remove(&gang).unwrap_or_default();
        for request in &waiting {
            self.gangs.remove(&request.client);
        }
        waiting
    }

    /// Refuses the requests that have a part in a job which has ended.
    pub fn refuse(&mut self, cx: &mut Context, gang: JobId, ended: JobId) {
        for request in self.take(gang) {
            if request.parts.iter().any(|part| part.job == ended) {
                cx.answer(request.client, Err(Refusal::already_done()));
            } else {
                self.add(gang, request);
            }
        }
    }
}

/// sstat's questions to a step's nodes, by the command that asked, whose id is also the token that they send back.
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

    /// Takes in a node's answer.
    pub fn collect(&mut self, cx: &mut Context, nodes: &Nodes, node: NodeId, client: ClientId, usage: Option<Usage>) {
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
            self.collect(cx, nodes, node, client, None);
        }
    }

    /// Answers every poll with what has come so far.
    pub fn finish_all(&mut self, cx: &mut Context) {
        for (client, poll) in std::mem::take(&mut self.0) {
            poll.finish(cx, client);
        }
    }
}
