//! A started job and its steps. Both name a node by its position in the job's [`Placement`].

use std::sync::Arc;

use imbl::OrdSet;
use proto::node::EndCause;
use proto::{Bytes, Exit, JobId, JobState, StepKey, Time, Usage};
use select_tres::{Allocation, StepLayout};

use super::{Authority, Hold, NodeName};
use crate::accounts::Tres;

/// Where an attempt runs. It is fixed at the start.
#[derive(Clone, Debug)]
pub struct Placement {
    pub partition: String,
    /// The names of the allocation's nodes, in its order. The first runs the batch script.
    pub nodes: Vec<NodeName>,
    /// The same as a hostlist.
    pub nodelist: String,
    pub allocation: Allocation,
    pub tres: Tres,
    /// The priority that the job started with.
    pub priority: u32,
    pub backfilled: bool,
}

#[derive(Clone, Debug)]
pub struct Run {
    pub placement: Arc<Placement>,
    pub start: Time,
    pub stage: Stage,
    /// The nodes whose resources it still holds.
    pub held: OrdSet<u32>,
    /// The nodes that were told of the job, and have not confirmed that it is gone.
    pub visited: OrdSet<u32>,
    /// The nodes that the stage waits for.
    pub awaited: OrdSet<u32>,
    pub next_step: u32,
    /// The worst exit among its steps.
    pub derived_exit: Exit,
    pub out_of_memory: bool,
    pub suspended_at: Option<Time>,
    /// The length of earlier suspensions.
    pub suspended_seconds: i64,
    /// When each of those began and ended. A state of format 1 knows only their length.
    pub suspensions: Vec<(Time, Time)>,
    /// The job that it was suspended for.
    pub suspended_for: Option<JobId>,
    /// Who suspended it by hand. It stays if the job ends while suspended.
    pub suspended_by: Option<Authority>,
    /// When it was chosen for preemption, and when its grace ends.
    pub preempted: Option<(Time, Time)>,
    /// The notice of that reached its programs, by a node's word.
    pub had_notice: bool,
    /// Whether `--signal` has been sent.
    pub warned: bool,
    /// The highest `TIME_LIMIT_` percentage that has been mailed.
    pub mailed_percent: u8,
    pub end_cause: EndCause,
    /// Set when the attempt ends in a requeue, with the hold that the next one gets.
    pub requeue: Option<Option<Hold>>,
    pub failed_node: Option<NodeName>,
    /// It comes from a backup, and no node has yet said that it still runs. If none does, it may have ended in any way.
    pub unconfirmed: bool,
    /// Nodes that it was taken off without their word, and where its tasks may not be frozen yet.
    pub lingers_on: Vec<NodeName>,
}

/// An attempt that was given up for a node's failure. It may still run there, or turn out to have finished.
#[derive(Clone, Debug)]
pub struct Abandoned {
    pub attempt: u32,
    pub run: Run,
    pub submitted: Time,
    pub eligible: Option<Time>,
    pub ended: Time,
}

impl Run {
    /// Books the suspension that is under way, if there is one.
    pub fn end_suspension(&mut self, now: Time) {
        let Some(since) = self.suspended_at.take() else { return };
        // Never zero seconds, which would tell a node that reconnects that the job was never suspended.
        let until = now.max(since + 1);
        self.suspended_seconds += until - since;
        self.suspensions.push((since, until));
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// Waits for nodes to power up.
    Booting,
    ControllerProlog,
    NodeProlog,
    Ready,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub key: StepKey,
    pub request_id: u64,
    pub name: String,
    pub submit_line: Bytes,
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
    /// From each node where it has ended.
    pub usage: imbl::Vector<(NodeName, Usage)>,
}
