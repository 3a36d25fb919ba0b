//! The messages that start a step on its nodes, and the grant that lets srun reach it.

use std::collections::BTreeSet;
use std::sync::Arc;

use proto::node::{BatchStart, DeviceShare, JobOnNode, Share, StartStep, TaskShare, ToNode};
use proto::ranks::RankMap;
use proto::{Bytes, StepGrant, StepId, StepNode};
use select_tres::{NodeShare, Task};
use sha2::{Digest, Sha256};

use super::Steps;
use crate::context::Context;
use crate::environment::{job_variables, launcher_variables};
use crate::io::Effect;
use crate::model::{Job, Step};
use crate::site::Site;

impl Steps {
    pub fn start(&mut self, cx: &mut Context, site: &Site, job: &Job, step: Step) -> Arc<Step> {
        let step = Arc::new(step);
        self.insert(cx, step.clone());
        self.unsaved.insert(step.key);
        self.send_start(cx, site, job, &step, None);
        step
    }

    /// Starts a running step on the nodes of `whole`, its new layout, that it has not had.
    pub fn extend(&mut self, cx: &mut Context, site: &Site, job: &Job, whole: Step) {
        let Some(old) = self.get(whole.key).cloned() else {
            self.start(cx, site, job, whole);
            return;
        };
        let had: BTreeSet<u32> = old.nodes.iter().copied().collect();
        let added: Vec<u32> = whole.nodes.iter().copied().filter(|position| !had.contains(position)).collect();
        let Some(step) = self.edit(whole.key, |step| {
            step.running_on.extend(added.iter().copied());
            step.layout = whole.layout;
            step.nodes = whole.nodes;
            step.nodelist = whole.nodelist;
        }) else {
            return;
        };
        for position in added {
            self.send_start(cx, site, job, &step, Some(position));
        }
    }

    /// To all the step's nodes, or only to the one at this position in the job.
    pub fn send_start(&self, cx: &mut Context, site: &Site, job: &Job, step: &Step, only: Option<u32>) {
        let layout = &step.layout;
        let is_batch = step.key.step == StepId::Batch;
        let ranks_by_node = layout.tasks.iter().map(|tasks| tasks.iter().map(|task| task.rank).collect());
        let ranks = RankMap::new(step.nodelist.clone(), ranks_by_node);
        let job_environment = job_variables(site, job);
        let secret = self.secret_of(step);
        let mut environment = step.environment.to_vec();
        if !matches!(step.key.step, StepId::Number(_)) {
            environment.extend(launcher_variables().map(|(name, value)| (name, Some(value))));
        }
        let task_share = |task: &Task| TaskShare {
            rank: task.rank,
            cpus: task.cpus.iter().collect(),
            devices: task.devices.clone(),
        };
        let on_nodes = step.nodes.iter().zip(&layout.allocation.nodes).zip(&layout.tasks);
        for (((&position, share), tasks), node_index) in on_nodes.zip(0..) {
            if only.is_some_and(|only| only != position) {
                continue;
            }
            let Some(session) = site.nodes.session(share.node) else { continue };
            let is_of_format_1 = site.nodes.predates_containers(share.node);
            let mut start = Box::new(StartStep {
                step: step.key,
                job: job_on_node(site, job, position, job_environment.clone()),
                share: wire_share(share),
                tasks: tasks.iter().map(task_share).collect(),
                node_index,
                ranks: Some(ranks.clone()),
                layout: Vec::new(),
                environment: environment.clone(),
                secret: secret.clone(),
                // The job outlives a step that is resumed, so only the controller can tell.
                ends_job: step.ends_job && !step.auto_resume,
                check_at_end: step.auto_resume,
                gpu_bind: layout.gpu_bind.clone(),
                gpu_freq: layout.gpu_freq.clone(),
                gpu_power: layout.gpu_power,
                hang_timeout: step.hang_watch.map(|watch| watch.seconds),
                batch: is_batch.then(|| BatchStart {
                    stdin: job.details().stdin.clone().unwrap_or_else(|| "/dev/null".into()),
                    stdout: job.stdout_pattern(),
                    stderr: job.details().stderr.clone(),
                    is_replica: job.details().service.is_some(),
                    probe: job.details().ready.clone(),
                    notice: job.line_for_script(site.config),
                    oom_kill_step: job.details().oom_kill_step,
                    ..BatchStart::default()
                }),
            });
            if is_of_format_1 {
                start.layout = step_nodes(site, step).map(|node| (node.name, node.ranks)).collect();
            }
            if is_batch {
                let predates_containers = is_of_format_1;
                cx.effect(Effect::StartBatch { session, start, payload: job.submitted_id(), predates_containers });
            } else {
                cx.effect(Effect::Node(session, ToNode::StartStep(start)));
            }
        }
    }

    /// Has the nodes at these positions run the job's prolog.
    pub fn send_prepare(cx: &mut Context, site: &Site, job: &Job, positions: &[u32]) {
        if positions.is_empty() {
            return;
        }
        let environment = job_variables(site, job);
        for &position in positions {
            let Some(node) = job.run().and_then(|run| run.node_at(position)) else { continue };
            let on_node = job_on_node(site, job, position, environment.clone());
            site.nodes.send(cx, node, ToNode::PrepareJob(Box::new(on_node)));
        }
    }

    /// For a step with these parts; nothing if there is none.
    pub fn grant(&self, site: &Site, parts: &[Arc<Step>]) -> Option<StepGrant> {
        let mut grants = parts.iter().map(|step| StepGrant {
            step: step.key,
            secret: self.secret_of(step),
            nodes: step_nodes(site, step).collect(),
            warnings: step.layout.warnings.clone(),
            others: Vec::new(),
        });
        let first = grants.next()?;
        Some(StepGrant { others: grants.collect(), ..first })
    }

    /// Derived, so that it need not be stored and is the same after a restart.
    fn secret_of(&self, step: &Step) -> Bytes {
        let first_start = step.start - step.start_shift;
        let name = format!("{}.{}.{first_start}.{}", step.key, step.key.job.attempt, step.request_id);
        Sha256::new().chain_update(&self.secret).chain_update(name).finalize().to_vec().into()
    }
}

fn job_on_node(site: &Site, job: &Job, position: u32, environment: Vec<(String, Bytes)>) -> JobOnNode {
    let owner = &job.spec.owner;
    let person = site.admission.ledger.identities().person(owner.uid).map(Arc::as_ref);
    JobOnNode {
        key: job.key(),
        name: job.details().name.clone(),
        uid: owner.uid,
        gid: owner.gid,
        user: person.map_or(&owner.user, |person| &person.name).clone(),
        groups: person.map(|person| person.groups.clone()).unwrap_or_default(),
        group_names: person.map(|person| person.group_names.clone()).unwrap_or_default(),
        home: person.map(|person| person.home.as_str().into()).unwrap_or_default(),
        shell: person.map(|person| person.shell.as_str().into()).unwrap_or_default(),
        array: job.task_index().map(|index| (job.submitted_id(), index)),
        work_dir: job.details().work_dir.clone(),
        share: job.run().and_then(|run| run.share_at(position)).map(wire_share).unwrap_or_default(),
        environment,
        imex_channel: job.run().and_then(|run| run.placement.imex_channel),
        sluid: Some(job.sluid()),
        cpu_bind: job
            .run()
            .and_then(|run| site.admission.partition(&run.placement.partition)?.config.cpu_bind)
            .map(Into::into),
    }
}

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

fn step_nodes<'a>(site: &'a Site, step: &'a Step) -> impl Iterator<Item = StepNode> + 'a {
    step.layout.allocation.nodes.iter().zip(&step.layout.tasks).map(|(share, tasks)| {
        let ranks = tasks.iter().map(|task| task.rank).collect();
        let Some(node) = site.nodes.get(share.node) else { return StepNode { ranks, ..StepNode::default() } };
        StepNode { ranks, ..node.contact(site.config) }
    })
}
