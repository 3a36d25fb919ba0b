//! Nodes that are always up and answer at once. A job's script does nothing but take its time.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use conf::{Config, NodeConfig, NodeState};
use gres::discovery::{self, Findings};
use gres::{Counted, Device};
use proto::device::{CountedReport, DeviceReport, Hardware, NodeReport};
use proto::node::{FromNode, Registration, StepEnd, ToNode};
use proto::{Exit, JobKey, StepKey, Time};
use trestle_core::SessionId;

struct Script {
    session: SessionId,
    step: StepKey,
    /// When it ends, unless it is suspended.
    ends: Time,
    suspended_since: Option<Time>,
}

#[derive(Default)]
pub(super) struct Nodes {
    scripts: BTreeMap<JobKey, Script>,
    ends: BTreeSet<(Time, JobKey)>,
    pub outbox: VecDeque<(SessionId, FromNode)>,
}

/// Takes out of a configuration what needs a real host: programs, leases, power saving, groups and submit hosts.
pub(super) fn modelled(mut config: Config) -> Config {
    config.daemons.slurmd_timeout_secs = 0;
    config.hooks.prolog.clear();
    config.hooks.epilog.clear();
    config.hooks.prolog_slurmctld.clear();
    config.hooks.epilog_slurmctld.clear();
    config.logins.extern_step = false;
    config.logins.private_folders = None;
    config.power.suspend_program = None;
    config.extras.history.purge_jobs_after_days = None;
    config.extras.history.purge_steps_after_days = None;
    // The core would otherwise keep every job that has ended.
    config.jobs.min_job_age_secs = 1;
    for node in config.nodes.iter_mut().filter(|node| node.state == NodeState::Cloud) {
        Arc::make_mut(&mut node.spec).state = NodeState::Unknown;
    }
    for partition in &mut config.partitions {
        partition.allow_groups = None;
        partition.alloc_nodes = None;
        partition.req_resv = false;
    }
    config
}

impl Nodes {
    /// Every node registers with just what the configuration says it has.
    pub fn new(config: &Config) -> Self {
        let mut nodes = Self::default();
        for (node, session) in config.nodes.iter().filter(|node| node.state != NodeState::Future).zip(1..) {
            let registration =
                Registration { name: node.name.clone(), report: report(config, node), ..Registration::default() };
            nodes.outbox.push_back((session, FromNode::Register(Box::new(registration))));
        }
        nodes
    }

    pub fn start(&mut self, session: SessionId, step: StepKey, ends: Time) {
        self.scripts.insert(step.job, Script { session, step, ends, suspended_since: None });
        self.ends.insert((ends, step.job));
    }

    /// A script takes no notice of signals, so it runs on until its grace is over.
    pub fn hear(&mut self, now: Time, session: SessionId, message: &ToNode) {
        match *message {
            ToNode::EndJob { job, .. } => {
                if self.scripts.get(&job).is_some_and(|script| script.session == session) {
                    self.end(now, job, Exit { code: 0, signal: libc::SIGTERM as u8 });
                }
                self.outbox.push_back((session, FromNode::JobReleased { job, epilog_failure: None }));
            }
            ToNode::Suspend(job) => {
                if let Some(script) = self.scripts.get_mut(&job) {
                    self.ends.remove(&(script.ends, job));
                    script.suspended_since.get_or_insert(now);
                }
            }
            ToNode::Resume(job) => {
                if let Some(script) = self.scripts.get_mut(&job)
                    && let Some(since) = script.suspended_since.take()
                {
                    script.ends += now - since;
                    self.ends.insert((script.ends, job));
                }
            }
            _ => {}
        }
    }

    pub fn next_end(&self) -> Option<Time> {
        self.ends.first().map(|&(time, _)| time)
    }

    /// Ends the scripts that have done their work.
    pub fn reap(&mut self, now: Time) {
        while let Some(&(time, job)) = self.ends.first()
            && time <= now
        {
            self.end(now, job, Exit::default());
        }
    }

    fn end(&mut self, now: Time, job: JobKey, exit: Exit) {
        let Some(script) = self.scripts.remove(&job) else { return };
        self.ends.remove(&(script.ends, job));
        let end = StepEnd { step: script.step, time: now, exit, by_itself: exit.is_success(), ..StepEnd::default() };
        self.outbox.push_back((script.session, FromNode::StepEnded(Box::new(end))));
    }
}

fn report(config: &Config, node: &NodeConfig) -> NodeReport {
    let inventory = discovery::merge(config, node, &Findings::default()).inventory();
    let device = |(place, device): (usize, Device)| {
        let id = format!("{}-{place}", node.name);
        DeviceReport {
            parent: device.slice.then(|| id.clone()),
            id,
            name: device.name,
            type_name: device.kind,
            files: device.files,
            flags: device.flags,
            cores: device.cores,
            links: device.links.into_iter().map(u32::cast_signed).collect(),
            attributes: device.attributes.into_iter().collect(),
            shares: device.sharings.into_iter().map(|sharing| (sharing.name, sharing.units)).collect(),
            ..DeviceReport::default()
        }
    };
    let counted = |own: Counted| CountedReport {
        name: own.name,
        type_name: own.kind,
        count: own.count,
        no_consume: own.no_consume,
    };
    NodeReport {
        hardware: Hardware {
            boards: node.boards,
            sockets: node.sockets,
            cores_per_socket: node.cores_per_socket,
            threads_per_core: node.threads_per_core,
            memory_mb: node.memory_mb,
            tmp_disk_mb: node.tmp_disk_mb,
        },
        devices: inventory.devices.into_iter().enumerate().map(device).collect(),
        counted: inventory.counted.into_iter().map(counted).collect(),
        problem: None,
    }
}
