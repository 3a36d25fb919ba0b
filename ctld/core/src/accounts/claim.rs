//! A job, as limits and priority see it.

use proto::accounting::Tres;
use select_tres::NodeId;

/// Stands for the time limit of a job that has none, in minutes: a year.
pub(super) const ENDLESS: u32 = 365 * 24 * 60;

/// Where a job stands for limits and priority. Not stored: `Ledger::standing` gives it again after a restart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Standing {
    /// Zero for none, here and below.
    pub association: u32,
    pub qos: u32,
    /// The QOS of the partition that it was admitted to.
    pub(super) partition_qos: u32,
    pub uid: u32,
}

/// What a job would take in one partition.
#[derive(Clone, Copy, Debug)]
pub struct Claim<'a> {
    pub standing: Standing,
    pub partition: &'a str,
    /// For the whole job, after `Ledger::bill`.
    pub tres: &'a Tres,
    /// Without this the job is taken to be spread evenly, on nodes that it shares with no other.
    pub per_node: Option<&'a PerNode>,
    /// In minutes; unset is unlimited.
    pub time_limit: Option<u32>,
    /// MaxWall does not bind it.
    pub time_by_operator: bool,
}

/// What is known of a job once it has been placed.
#[derive(Debug)]
pub struct PerNode {
    pub nodes: Vec<NodeId>,
    /// The most on any one of them.
    pub most: Tres,
}

impl Claim<'_> {
    pub(super) fn nodes(&self) -> &[NodeId] {
        self.per_node.map_or(&[], |placed| &placed.nodes)
    }
}
