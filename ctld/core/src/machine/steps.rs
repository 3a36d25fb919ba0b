//! Starting a step on its nodes.

use std::net::IpAddr;
use std::sync::Arc;

use imbl::Vector;
use proto::control::Reply;
use proto::node::{BatchStart, DeviceShare, JobOnNode, Share, StartStep, TaskShare, ToNode};
use proto::{Bytes, Caller, Exit, JobId, JobState, Refusal, StepGrant, StepId, StepKey, StepNode};
use select_tres::{Allocation, NodeShare, StepLayout, Task};
use sha2::{Digest, Sha256};

use super::environment::launcher_variables;
use super::shapes::tres_of;
use super::timers::Timer;
use super::{Core, Effect};
use crate::model::{Job, Node, Step};

fn wire_share(share: &NodeShare) -> Share {
    let device = |device: &select_tres::DeviceShare| DeviceShare {
        device: device.device,
        name: device.name.to_string(),
        units: device.units,
        capacity: device.capacity,
        tiles: device.tiles.clone(),
        memory_mb: device.memory_mb,
    };
    Share {
        cpus: share.cpus.iter().collect(),
        memory_mb: share.memory_mb,
        devices: share.devices.iter().map(device).collect(),
    }
}

/// One task with all that the job has on its first node, and that keeps nothing from other steps.
pub(super) fn shell_layout(job: &Job) -> Option<StepLayout> {
    shell_layout_on(job, *job.run.as_ref()?.held.get_min()?)
}

/// The same on the node at this position.
pub(super) fn shell_layout_on(job: &Job, position: u32) -> Option<StepLayout> {
    let allocation = &job.run.as_ref()?.placement.allocation;
    let share = NodeShare { tasks: 1, ..allocation.nodes.get(position as usize)?.clone() };
    let task =
        Task { rank: 0, cpus: share.cpus.clone(), devices: share.devices.iter().map(|device| device.device).collect() };
    Some(StepLayout {
        allocation: Allocation { nodes: vec![share], terms: allocation.terms },
        tasks: vec![vec![task]],
        gpu_freq: job.spec.ask.gpu_freq.clone(),
        gpu_power: job.spec.ask.gpu_power,
        ..StepLayout::default()
    })
}

impl Core {
    /// A step with nothing set but what follows from its layout.
    pub(super) fn new_step(&self, job: &Job, id: StepId, layout: StepLayout) -> Step {
        let ids = || layout.allocation.nodes.iter().map(|share| share.node);
        let nodes: Vec<u32> = ids().filter_map(|node| self.positions.get(&(job.id, node)).copied()).collect();
        Step {
            key: StepKey { job: job.key(), step: id },
            request_id: 0,
            name: id.to_string(),
            submit_line: Bytes::default(),
            start: self.now,
            start_shift: 0,
            time_limit: None,
            running_on: nodes.iter().copied().collect(),
            nodes,
            nodelist: self.nodelist(ids()),
            tasks: layout.tasks.iter().map(|tasks| tasks.len() as u32).sum(),
            tres: tres_of(&layout.allocation.totals()),
            environment: Arc::default(),
            ends_job: false,
            kill_on_bad_exit: false,
            ending: None,
            cancelled_by: None,
            state: JobState::Running,
            ended: None,
            exit: Exit::default(),
            out_of_memory: false,
            usage: Vector::new(),
            layout: Arc::new(layout),
        }
    }

    pub(super) fn start_batch_step(&mut self, id: JobId) {
        let Some(job) = self.job(id) else { return };
        let Some(layout) = shell_layout(&job) else { return };
        let step = self.new_step(&job, StepId::Batch, layout);
        drop(job);
        self.start_step(Step { ends_job: true, ..step });
    }

    pub(super) fn start_step(&mut self, step: Step) -> Option<Arc<Step>> {
        let step = Arc::new(step);
        let job = self.edit_run(step.key.job.job, |run| {
            run.visited.extend(step.nodes.iter().copied());
            if let StepId::Number(number) = step.key.step {
                run.next_step = number + 1;
            }
        })?;
        self.add_step(step.clone());
        self.dirty.steps.insert(step.key);
        self.send_step(&job, &step, None);
        Some(step)
    }

    pub(super) fn add_step(&mut self, step: Arc<Step>) {
        let end = step.time_limit.filter(|_| step.ending.is_none()).map(|minutes| step.start + i64::from(minutes) * 60);
        self.timers.set(Timer::StepLimit(step.key), end);
        self.state.steps.insert(step.key, step);
    }

    pub(super) fn job_on_node(&self, job: &Job, position: u32, environment: Vec<(String, Bytes)>) -> JobOnNode {
        let placement = job.run.as_ref().map(|run| &run.placement);
        let share = placement.and_then(|placement| placement.allocation.nodes.get(position as usize));
        let owner = &job.spec.owner;
        let person = self.state.ledger.identities().person(owner.uid).map(Arc::as_ref);
        JobOnNode {
            key: job.key(),
            name: job.details().name.clone(),
            uid: owner.uid,
            gid: owner.gid,
            user: person.map_or(&owner.user, |person| &person.name).clone(),
            groups: person.map(|person| person.groups.clone()).unwrap_or_default(),
            home: person.map(|person| person.home.as_str().into()).unwrap_or_default(),
            shell: person.map(|person| person.shell.as_str().into()).unwrap_or_default(),
            array: job.task_index().map(|index| (job.submitted_id(), index)),
            work_dir: job.details().work_dir.clone(),
            share: share.map(wire_share).unwrap_or_default(),
            environment,
        }
    }

    /// To all its nodes, or to the one at this position in the job.
    pub(super) fn send_step(&mut self, job: &Job, step: &Step, only: Option<u32>) {
        let (layout, is_batch) = (&step.layout, step.key.step == StepId::Batch);
        let ranks: Vec<(String, Vec<u32>)> = self.step_nodes(step).map(|node| (node.name, node.ranks)).collect();
        let (environment, secret) = (self.job_environment(job), self.step_secret(step));
        let mut own_environment = step.environment.to_vec();
        if !matches!(step.key.step, StepId::Number(_)) {
            own_environment.extend(launcher_variables().map(|(name, value)| (name, Some(value))));
        }
        let parts = step.nodes.iter().zip(layout.allocation.nodes.iter().zip(&layout.tasks)).zip(0..);
        for ((&position, (share, tasks)), node_index) in
            parts.filter(|((at, _), _)| only.is_none_or(|only| only == **at))
        {
            let Some(session) = self.sessions.of(share.node) else { continue };
            let task = |task: &Task| TaskShare {
                rank: task.rank,
                cpus: task.cpus.iter().collect(),
                devices: task.devices.clone(),
            };
            let start = Box::new(StartStep {
                step: step.key,
                job: self.job_on_node(job, position, environment.clone()),
                share: wire_share(share),
                tasks: tasks.iter().map(task).collect(),
                node_index,
                layout: ranks.clone(),
                environment: own_environment.clone(),
                secret: secret.clone(),
                ends_job: step.ends_job,
                gpu_bind: layout.gpu_bind.clone(),
                gpu_freq: layout.gpu_freq.clone(),
                gpu_power: layout.gpu_power,
                batch: is_batch.then(|| BatchStart {
                    stdin: job.details().stdin.clone().unwrap_or_else(|| "/dev/null".into()),
                    stdout: job.stdout_pattern(),
                    stderr: job.details().stderr.clone(),
                    ..BatchStart::default()
                }),
            });
            self.output.effects.push(match is_batch {
                true => Effect::StartBatch { session, start, payload: job.submitted_id() },
                false => Effect::Node(session, ToNode::StartStep(start)),
            });
        }
    }

    /// Derived, so that it need not be stored and is the same after a restart.
    fn step_secret(&self, step: &Step) -> Bytes {
        let first_start = step.start - step.start_shift;
        let name = format!("{}.{}.{first_start}.{}", step.key, step.key.job.attempt, step.request_id);
        Sha256::new().chain_update(&self.secret).chain_update(name).finalize().to_vec().into()
    }

    fn step_nodes<'a>(&'a self, step: &'a Step) -> impl Iterator<Item = StepNode> + 'a {
        step.layout.allocation.nodes.iter().zip(&step.layout.tasks).map(|(share, tasks)| {
            let ranks = tasks.iter().map(|task| task.rank).collect();
            let Some(node) = self.state.node(share.node) else { return StepNode { ranks, ..StepNode::default() } };
            let (address, fallback_address) = self.addresses(node);
            let port = node.daemon.as_ref().map(|daemon| daemon.port).filter(|&port| port > 0);
            let port = port.unwrap_or(node.config.port);
            StepNode { name: node.name.to_string(), address, fallback_address, port, ranks }
        })
    }

    /// Where other hosts reach a node, and what they try if that is a name which does not resolve for them.
    ///
    /// The address that the node registered from may be a gateway's, or on a network that only the controller is on.
    /// So it comes first only for a node that slurm.conf does not describe, or whose address changes as it boots.
    pub(super) fn addresses(&self, node: &Node) -> (String, Option<String>) {
        let configured = node.config.address.clone();
        let seen = node.daemon.as_ref().map(|daemon| daemon.address.clone()).filter(|seen| !seen.is_empty());
        let is_cloud = node.config.state == conf::NodeState::Cloud;
        let moves = node.dynamic.is_some() || (is_cloud && self.state.config.daemons.cloud_reg_addrs);
        match seen {
            Some(seen) if moves && configured == *node.name => (seen, None),
            Some(seen) if configured.parse::<IpAddr>().is_err() => (configured, Some(seen)),
            _ => (configured, None),
        }
    }

    pub(super) fn step_grant(&self, step: &Step) -> StepGrant {
        let (secret, warnings) = (self.step_secret(step), step.layout.warnings.clone());
        StepGrant { step: step.key, secret, nodes: self.step_nodes(step).collect(), warnings, others: Vec::new() }
    }

    pub(super) fn running_step(&self, job: &Job, step: StepId) -> Result<Arc<Step>, Refusal> {
        let found = self.state.steps.get(&StepKey { job: job.key(), step }).cloned();
        found.ok_or_else(|| Refusal::unknown_job().note(format!("job {} has no running step {step}", job.id)))
    }

    pub(super) fn attach(&self, caller: &Caller, job: JobId, step: StepId) -> Result<Reply, Refusal> {
        let job = self.enterable_job(caller, job)?;
        Ok(Reply::Step(self.step_grant(self.running_step(&job, step)?.as_ref())))
    }

    /// A step runs as the job's user, so not even an operator may start or join one of another's.
    pub(super) fn enterable_job(&self, caller: &Caller, id: JobId) -> Result<Arc<Job>, Refusal> {
        let job = self.job(id).ok_or_else(Refusal::unknown_job)?;
        if caller.uid != job.uid() && caller.uid != 0 {
            return Err(Refusal::access_denied().note(format!("job {id} belongs to another user")));
        }
        Ok(job)
    }
}
