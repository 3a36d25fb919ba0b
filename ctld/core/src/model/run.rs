//! An attempt that has started. It names a node by that node's position in its [`Placement`].

use std::borrow::Cow;
use std::sync::Arc;

use imbl::OrdSet;
use proto::{Exit, Time};
use select_tres::{Allocation, NodeId, NodeShare};

use super::healing_state::Healing;
use super::hold::Authority;
use super::node::NodeName;
use crate::accounts::Tres;
use crate::reason::Reason;

/// The id of a node that a stored job names and the configuration no longer has.
pub(crate) const GONE: NodeId = NodeId::MAX;

/// Where an attempt runs. It changes only when a node or device is replaced, or the job shrinks.
#[derive(Clone, Debug, Default)]
pub struct Placement {
    pub partition: String,
    /// Read it with `Job::reservation`.
    pub reservation: Option<String>,
    /// The names of the allocation's nodes, in its order. The first runs the batch script.
    pub nodes: Vec<NodeName>,
    /// The same as a hostlist.
    pub nodelist: String,
    pub allocation: Allocation,
    pub tres: Tres,
    /// The priority that the job started with.
    pub priority: u32,
    pub backfilled: bool,
    pub imex_channel: Option<u32>,
}

#[derive(Clone, Debug, Default)]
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
    /// It is beyond its account's guarantee, and gives way to owners.
    pub borrows: bool,
    /// The length of the suspensions that are over.
    pub suspended_seconds: i64,
    /// When each of those began and ended. A state of format 1 knows only their length.
    pub suspensions: Vec<(Time, Time)>,
    /// Who suspended it by hand. It stays if the job ends while suspended.
    pub suspended_by: Option<Authority>,
    /// It has been sent SIGSTOP, and no SIGCONT since.
    pub stopped: bool,
    /// Set once it has been chosen for preemption.
    pub notice: Option<Notice>,
    /// Whether `--signal` has been sent.
    pub warned: bool,
    /// The highest `TIME_LIMIT_` percentage that has been mailed.
    pub mailed_percent: u8,
    pub failed_node: Option<NodeName>,
    /// What its node has said of a service's replica.
    pub endpoint: Option<proto::service::Endpoint>,
    /// What a node has said of a step that will not die.
    pub stuck: Option<Reason>,
    /// It comes from a backup, and no node has yet said that it still runs. If none does, it may have ended in any way.
    pub unconfirmed: bool,
    /// Nodes that it was taken off without their word, and where its tasks may not be frozen yet.
    pub lingers_on: Vec<NodeName>,
    pub notes: proto::notes::RunNotes,
    /// Read it with [`Run::healing`].
    pub healing: Option<Box<Healing>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// Waits for nodes to power up.
    #[default]
    Booting,
    ControllerProlog,
    NodeProlog,
    Ready,
}

/// A notice of preemption.
#[derive(Clone, Copy, Debug)]
pub struct Notice {
    pub given: Time,
    pub grace_ends: Time,
    pub requeues: bool,
    /// A node has said that the notice reached the job's programs.
    pub was_received: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Suspension {
    pub since: Time,
    /// The job resumes as soon as its CPUs are free, as one does that was preempted.
    pub ends_by_itself: bool,
}

/// An attempt that was given up without word from its nodes. It may still run there, or turn out to have finished.
#[derive(Clone, Debug)]
pub struct Abandoned {
    pub attempt: u32,
    pub run: Run,
    pub submitted: Time,
    pub eligible: Option<Time>,
    pub ended: Time,
    /// It was ended for a node's failure, and for nothing that its script knew of.
    pub lost_node: bool,
}

impl Run {
    pub fn new(placement: Arc<Placement>, start: Time) -> Self {
        Self { held: (0..placement.nodes.len() as u32).collect(), placement, start, ..Self::default() }
    }

    pub fn share_at(&self, position: u32) -> Option<&NodeShare> {
        self.placement.allocation.nodes.get(position as usize)
    }

    /// Nothing if the node has left the configuration.
    pub fn node_at(&self, position: u32) -> Option<NodeId> {
        self.share_at(position).map(|share| share.node).filter(|&node| node != GONE)
    }

    pub fn nodes_at<'a>(&'a self, positions: &'a OrdSet<u32>) -> impl Iterator<Item = NodeId> + 'a {
        positions.iter().filter_map(|&position| self.node_at(position))
    }

    pub(super) fn book_suspension(&mut self, suspension: Suspension, now: Time) {
        // Never zero seconds, which would tell a node that reconnects that the job was never suspended.
        let until = now.max(suspension.since + 1);
        self.suspended_seconds += until - suspension.since;
        self.suspensions.push((suspension.since, until));
        // A suspension ends with SIGCONT.
        self.stopped = false;
    }
}

/// The selector wants shares by rising node id, which a placement is in unless the nodes were numbered anew.
pub(crate) fn in_node_order(allocation: &Allocation) -> Cow<'_, Allocation> {
    let mut allocation = Cow::Borrowed(allocation);
    if !allocation.nodes.is_sorted_by_key(|share| share.node) {
        allocation.to_mut().nodes.sort_by_key(|share| share.node);
    }
    allocation
}
