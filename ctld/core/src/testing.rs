//! What the owners' unit tests build on.

use std::sync::Arc;

use conf::Config;
use proto::control::Settings;
use proto::node::Registration;
use proto::{Caller, Component, JobId, JobKind, JobOptions, Resources, Time};
use select_tres::{Allocation, NodeSet, Scope};

use crate::admission::{Admission, Machines};
use crate::capacity::Capacity;
use crate::context::Context;
use crate::description::{self, Spec};
use crate::jobs::Jobs;
use crate::model::{Demand, Job, Placement, Run, Stage};
use crate::nodes::Nodes;
use crate::saved::Saved;
use crate::services::Services;
use crate::site::Site;

pub const NOW: Time = 1_800_000_000;

/// Two nodes of four CPUs in one partition, and whatever else is given.
pub fn config(more: &str) -> Arc<Config> {
    let text = format!(
        "SelectType=select/cons_tres\nSelectTypeParameters=CR_Core\nSlurmdParameters=config_overrides
         NodeName=n[1-2] CPUs=4\nPartitionName=main Nodes=ALL Default=YES\n{more}"
    );
    Arc::new(Config::from_text(&text).unwrap())
}

pub fn context() -> Context {
    Context::at(NOW * 1000)
}

pub fn words(text: &str) -> Settings {
    text.split(' ').map(|word| word.split_once('=').unwrap()).map(|(key, value)| (key.into(), value.into())).collect()
}

/// A batch job of one task, from a user who is not root.
pub fn spec(config: &Config, cpus: u32, options: JobOptions) -> Spec {
    let caller = Caller { uid: 1000, user: "ada".into(), ..Caller::default() };
    let component = Component { resources: Resources { cpus_per_task: Some(cpus), ..Resources::default() }, options };
    let site = description::Site { jobs: &config.jobs, partition: Some("main"), is_operator: false };
    Spec::submitted(&caller, JobKind::Batch, 0, component, &site).unwrap()
}

pub fn registration(name: &str) -> Registration {
    Registration { name: name.into(), boot_time: NOW - 1000, spool_id: 1, ..Registration::default() }
}

/// The four owners that a [`Site`] shows, with every node up.
pub struct Bench {
    pub cx: Context,
    pub config: Arc<Config>,
    pub jobs: Jobs,
    pub nodes: Nodes,
    pub capacity: Capacity,
    pub admission: Admission,
    pub services: Services,
}

impl Bench {
    pub fn new(more: &str) -> Self {
        let config = config(more);
        let mut cx = context();
        let mut nodes = Nodes::new(&mut cx, config.clone(), &mut Saved::default());
        let mut capacity = Capacity::new(config.clone(), Vec::new());
        for (node, session) in config.nodes.iter().zip(1..) {
            nodes.register(&mut cx, session, &registration(&node.name), false).unwrap();
        }
        for node in nodes.iter() {
            capacity.set_node(node);
            capacity.set_status(node.id, nodes.status(node));
        }
        let admission = Admission::new(config.clone(), &Saved::default(), &nodes, NOW).unwrap();
        let jobs = Jobs::new(config.clone(), 0, Vec::new(), std::iter::empty());
        Self { cx: context(), config, jobs, nodes, capacity, admission, services: Services::default() }
    }

    pub fn site(&self) -> Site<'_> {
        let Self { config, jobs, nodes, capacity, admission, .. } = self;
        Site { now: NOW, now_ms: NOW * 1000, config, jobs, nodes, capacity, admission, services: &self.services }
    }

    pub fn demand(&mut self, spec: &Spec) -> Arc<Demand> {
        let machines = Machines { nodes: &self.nodes, capacity: &self.capacity };
        Arc::new(self.admission.demand(spec, &spec.details.partitions[0], machines).unwrap())
    }

    /// Enters a waiting job.
    pub fn add(&mut self, spec: Spec) -> (JobId, Arc<Demand>) {
        let demand = self.demand(&spec);
        let id = self.jobs.take_ids(1).unwrap();
        self.jobs.add(Job::new(id, Arc::new(spec), NOW));
        (id, demand)
    }

    pub fn place(&self, demand: &Demand) -> Option<Allocation> {
        let nodes = NodeSet::range(0..self.nodes.len() as u32);
        self.capacity.cluster().place(&demand.request, &Scope::new(&nodes, demand.standing.uid)).ok()
    }

    /// Enters a job, and starts it wherever it fits.
    pub fn run(&mut self, spec: Spec) -> Arc<Job> {
        let (id, demand) = self.add(spec);
        let allocation = self.place(&demand).unwrap();
        let placement = Placement {
            partition: demand.lane.partition.clone(),
            reservation: demand.lane.reservation.clone(),
            nodes: allocation.nodes.iter().map(|share| self.nodes.name(share.node)).collect(),
            nodelist: String::new(),
            tres: self.admission.tres_for(&demand, &allocation),
            allocation,
            priority: 1,
            backfilled: false,
            imex_channel: None,
        };
        let run = Run { stage: Stage::Ready, ..Run::new(Arc::new(placement), NOW) };
        let job = self.jobs.start(&mut self.cx, id, run, &demand, demand.time_limit).unwrap();
        self.capacity.occupy(&job);
        job
    }
}
