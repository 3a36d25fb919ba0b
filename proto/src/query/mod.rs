//! Read-only requests, which the controller answers from its last published snapshot.

mod cluster;
mod job;
mod node;
mod target;

use serde::{Deserialize, Serialize};

pub use cluster::{
    ConfigInfo, CycleStatistics, Diagnostics, LicenseInfo, PartitionInfo, PartitionPower, RequestCount,
    ReservationInfo, ReservedPart, SwitchInfo, TopologyInfo,
};
pub use job::{ArrayPart, JobDetail, JobGroup, JobInfo, JobList, JobQuery, JobShare, Level, StepInfo};
pub use node::{BaseState, DeviceHolder, DeviceInfo, Energy, NodeFlag, NodeInfo, NodeList, NodeQuery, NodeState};
pub use target::{JOB_FORMS, parse_target};

use crate::control::Target;
use crate::{Bytes, JobId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Request {
    /// Answered by `Pong`.
    Ping,
    /// Refused with `Code::UnknownJob` if there are targets and the caller can see none of their jobs.
    Jobs(Box<JobQuery>),
    /// The running steps of the jobs that the query selects.
    Steps(Box<JobQuery>),
    /// Nodes with their partitions.
    Nodes(NodeQuery),
    /// Hidden partitions, and those closed to the caller's groups, come only with `all`.
    Partitions {
        all: bool,
    },
    Reservations,
    Licenses,
    Topology,
    Config,
    Diagnostics,
    /// The devices of the nodes in a hostlist, or of every node.
    Devices {
        nodes: Option<String>,
    },
    /// The snapshot holds no scripts, so the view only checks the caller's right to this one: it answers `Script` with
    /// the job's id, and the server fills in the text from the store.
    Script(Target),
    Services(crate::service::ServiceQuery),
    Crontab {
        uid: u32,
    },
    Triggers,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Reply {
    Pong,
    Jobs(JobList),
    Steps(Vec<StepInfo>),
    Nodes(NodeList),
    Partitions(Vec<PartitionInfo>),
    Reservations(Vec<ReservationInfo>),
    Licenses(Vec<LicenseInfo>),
    Topology(TopologyInfo),
    Config(ConfigInfo),
    Diagnostics(Box<Diagnostics>),
    Devices(Vec<DeviceInfo>),
    Services(Vec<crate::service::ServiceInfo>),
    Crontab(Option<String>),
    Script { job: JobId, text: Bytes },
    Triggers(Vec<crate::trigger::Trigger>),
}
