//! A job's step. It names a node by that node's position in the job's placement.

use std::sync::Arc;

use imbl::OrdSet;
use proto::node::EndCause;
use proto::{Bytes, Exit, JobState, StepId, StepKey, Time, Usage};
use select_tres::{NodeId, StepLayout};

use super::node::NodeName;
use crate::accounts::Tres;

#[derive(Clone, Debug, Default)]
pub struct Step {
    pub key: StepKey,
    pub request_id: u64,
    pub name: String,
    pub submit_line: Bytes,
    pub origin: Option<Box<proto::StepOrigin>>,
    pub start: Time,
    /// How far `start` has been moved since, to follow steps of the clock.
    pub start_shift: i64,
    /// In minutes.
    pub time_limit: Option<u32>,
    pub layout: Arc<StepLayout>,
    /// The job's nodes that it runs on, in its own order, and their names as a hostlist.
    pub nodes: Vec<u32>,
    pub nodelist: String,
    pub tasks: u32,
    pub tres: Tres,
    /// What its nodes are told beside their share.
    pub environment: Arc<Vec<(String, Option<Bytes>)>>,
    pub ends_job: bool,
    pub kill_on_bad_exit: bool,
    pub hang_watch: Option<HangWatch>,
    pub auto_resume: bool,
    /// The fewest nodes of its job on which it could start again.
    pub fewest_nodes: u32,
    /// The nodes where it has not ended.
    pub running_on: OrdSet<u32>,
    /// Set once it has been told to end.
    pub ending: Option<EndCause>,
    pub cancelled_by: Option<u32>,
    /// Running until it has ended everywhere, or a node has failed it.
    pub state: JobState,
    pub ended: Option<Time>,
    pub exit: Exit,
    pub out_of_memory: bool,
    /// Of the container image that its nodes ran. There are several only if they differed.
    pub image_digests: Vec<String>,
    /// From each node where it has ended.
    pub usage: imbl::Vector<(NodeName, Usage)>,
    pub notes: proto::notes::StepNotes,
}

/// `--hang-timeout`. The parts of a heterogeneous step have the same, and hang only together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct HangWatch {
    pub seconds: u32,
    /// That of the first part.
    pub request_id: u64,
}

impl Step {
    /// The nodes where the step has not ended.
    pub fn running_nodes(&self) -> impl Iterator<Item = NodeId> + '_ {
        let shares = self.nodes.iter().zip(&self.layout.allocation.nodes);
        shares.filter(|(position, _)| self.running_on.contains(position)).map(|(_, share)| share.node)
    }

    /// The state of a step that has ended on all its nodes.
    pub(crate) fn final_state(&self, has_job_ended: bool) -> JobState {
        match self.ending {
            _ if self.out_of_memory => JobState::OutOfMemory,
            _ if self.state == JobState::NodeFail => JobState::NodeFail,
            _ if self.key.step == StepId::Extern => JobState::Completed,
            Some(EndCause::NodeFailure) if !has_job_ended => JobState::NodeFail,
            Some(EndCause::TimeLimit | EndCause::Hang) if !has_job_ended => JobState::Timeout,
            None | Some(EndCause::Finished | EndCause::TaskFailure) if self.exit.is_success() => JobState::Completed,
            Some(EndCause::TaskFailure) => JobState::Failed,
            None | Some(EndCause::Finished) if self.exit.signal == 0 => JobState::Failed,
            _ => JobState::Cancelled,
        }
    }
}
