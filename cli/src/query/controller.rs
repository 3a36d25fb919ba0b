//! Typed requests to the controller, which fail with the lines that Slurm's commands print.

use proto::control::{self, JobAction, JobFilter, Outcome, Target};
use proto::query::{
    ConfigInfo, DeviceInfo, Diagnostics, JobList, JobQuery, LicenseInfo, NodeList, NodeQuery, PartitionInfo, Reply,
    Request, ReservationInfo, StepInfo, TopologyInfo,
};
use proto::service::{ServiceInfo, ServiceQuery};
use proto::{Bytes, Code, JobId, Refusal, Response};

use crate::client::Client;
use crate::failure::Failure;

pub(super) struct Controller(pub Client);

/// `LEAD: PHRASE`, such as `slurm_load_jobs error: Invalid job id specified`, and the notes.
pub(super) fn failure(lead: &str, refusal: &Refusal) -> Failure {
    Failure::plain(format_args!("{lead}: {refusal}")).note(refusal.notes.join("\n"))
}

const LOAD_JOBS: &str = "slurm_load_jobs error";

fn unexpected() -> Refusal {
    Refusal::new("Unexpected message received").note("the controller's answer does not fit the request")
}

/// Sends a query and takes the one kind of reply that fits it.
macro_rules! ask {
    ($controller:expr, $request:expr, $reply:pat => $value:expr) => {
        match $controller.0.call(&proto::Request::Query($request)) {
            Ok(Response::Query($reply)) => Ok($value),
            Ok(_) => Err(unexpected()),
            Err(refusal) => Err(refusal),
        }
    };
}

impl Controller {
    pub fn new() -> Result<Self, Failure> {
        Client::new().map(Self)
    }

    pub fn cluster(&self) -> String {
        self.0.config().cluster_name.clone()
    }

    /// Every page of the answer.
    pub fn jobs(&mut self, query: &JobQuery) -> Result<JobList, Failure> {
        self.try_jobs(query).map_err(|refusal| failure(LOAD_JOBS, &refusal))
    }

    /// The same, but jobs that are unknown make an empty list.
    pub fn known_jobs(&mut self, query: &JobQuery) -> Result<JobList, Failure> {
        match self.try_jobs(query) {
            Err(refusal) if refusal.code == Code::UnknownJob => Ok(JobList::default()),
            result => result.map_err(|refusal| failure(LOAD_JOBS, &refusal)),
        }
    }

    fn try_jobs(&mut self, query: &JobQuery) -> Result<JobList, Refusal> {
        let mut page = |after| {
            let query = Box::new(JobQuery { after, ..query.clone() });
            ask!(self, Request::Jobs(query), Reply::Jobs(list) => list)
        };
        let mut list = page(0)?;
        while let Some(after) = list.more_after {
            let next = page(after)?;
            list.jobs.extend(next.jobs);
            list.groups.extend(next.groups);
            list.more_after = next.more_after;
        }
        Ok(list)
    }

    pub fn steps(&mut self, query: &JobQuery) -> Result<Vec<StepInfo>, Failure> {
        ask!(self, Request::Steps(Box::new(query.clone())), Reply::Steps(steps) => steps)
            .map_err(|refusal| failure("slurm_get_job_steps error", &refusal))
    }

    pub fn nodes(&mut self, query: &NodeQuery) -> Result<NodeList, Failure> {
        ask!(self, Request::Nodes(query.clone()), Reply::Nodes(list) => list)
            .map_err(|refusal| failure("slurm_load_node error", &refusal))
    }

    pub fn partitions(&mut self, all: bool) -> Result<Vec<PartitionInfo>, Failure> {
        ask!(self, Request::Partitions { all }, Reply::Partitions(list) => list)
            .map_err(|refusal| failure("slurm_load_partitions error", &refusal))
    }

    pub fn reservations(&mut self) -> Result<Vec<ReservationInfo>, Failure> {
        ask!(self, Request::Reservations, Reply::Reservations(list) => list)
            .map_err(|refusal| failure("slurm_load_reservations error", &refusal))
    }

    pub fn licenses(&mut self) -> Result<Vec<LicenseInfo>, Failure> {
        ask!(self, Request::Licenses, Reply::Licenses(list) => list)
            .map_err(|refusal| failure("slurm_load_licenses error", &refusal))
    }

    pub fn topology(&mut self) -> Result<TopologyInfo, Failure> {
        ask!(self, Request::Topology, Reply::Topology(topology) => topology)
            .map_err(|refusal| failure("slurm_load_topo error", &refusal))
    }

    pub fn config(&mut self) -> Result<ConfigInfo, Failure> {
        ask!(self, Request::Config, Reply::Config(config) => config)
            .map_err(|refusal| failure("slurm_load_ctl_conf error", &refusal))
    }

    pub fn diagnostics(&mut self) -> Result<Diagnostics, Failure> {
        ask!(self, Request::Diagnostics, Reply::Diagnostics(diagnostics) => *diagnostics)
            .map_err(|refusal| failure("slurm_get_statistics", &refusal))
    }

    pub fn triggers(&mut self) -> Result<Vec<proto::trigger::Trigger>, Failure> {
        ask!(self, Request::Triggers, Reply::Triggers(list) => list)
            .map_err(|refusal| failure("slurm_get_triggers", &refusal))
    }

    pub fn devices(&mut self, nodes: Option<String>) -> Result<Vec<DeviceInfo>, Refusal> {
        ask!(self, Request::Devices { nodes }, Reply::Devices(list) => list)
    }

    pub fn services(&mut self, query: ServiceQuery) -> Result<Vec<ServiceInfo>, Refusal> {
        ask!(self, Request::Services(query), Reply::Services(list) => list)
    }

    pub fn script(&mut self, target: Target) -> Result<(JobId, Bytes), Refusal> {
        ask!(self, Request::Script(target), Reply::Script { job, text } => (job, text))
    }

    /// Returns the jobs that were refused.
    pub fn act(&mut self, targets: Vec<Target>, filter: JobFilter, action: JobAction) -> Result<Vec<Outcome>, Refusal> {
        match self.0.call(&proto::Request::Control(control::Request::Jobs { targets, filter, action }))? {
            Response::Control(control::Reply::Outcomes(outcomes)) => Ok(outcomes),
            _ => Err(unexpected()),
        }
    }

    /// For a request that is answered by nothing or by lines of text.
    pub fn control(&mut self, request: control::Request) -> Result<Vec<String>, Refusal> {
        match self.0.call(&proto::Request::Control(request))? {
            Response::Control(control::Reply::Done) => Ok(Vec::new()),
            Response::Control(control::Reply::Lines(lines)) => Ok(lines),
            _ => Err(unexpected()),
        }
    }
}
