//! What administrators changed, and what happened to nodes: `sacctmgr show transactions` and `show event`.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, IntoEnumIterator};

use super::TresCounts;
use crate::{JobId, Time};

message! {
    /// The period includes both its ends.
    #[derive(Copy)]
    pub struct LogQuery {
        pub start: Time,
        pub end: Time,
        /// From the last page's `next`.
        pub from: u64,
    }

    pub struct TransactionPage {
        pub transactions: Vec<Transaction>,
        pub next: Option<u64>,
    }

    /// One change through sacctmgr, to one or more things of a kind.
    pub struct Transaction {
        /// Zero until it is stored.
        pub id: u64,
        pub time: Time,
        pub actor: String,
        pub action: Action,
        /// What was changed: sacctmgr's `Where`.
        pub target: String,
        /// The settings that it got.
        pub info: String,
        /// Those that it concerns.
        pub accounts: Vec<String>,
        pub users: Vec<String>,
    }

    pub struct EventPage {
        pub now: Time,
        pub events: Vec<Event>,
        pub next: Option<u64>,
    }

    /// A time in which a node was out of service or, without a node, in which the cluster had one size.
    pub struct Event {
        pub node: Option<String>,
        pub start: Time,
        pub end: Option<Time>,
        /// The node's, in the numbers of [`node_state`].
        pub state: u32,
        pub reason: String,
        /// Who gave the reason.
        pub user: String,
        pub uid: Option<u32>,
        pub tres: TresCounts,
        /// The cluster's nodes, as a hostlist.
        pub cluster_nodes: String,
        /// Set for an entry in the memory of faults, which lasts no time and has no state.
        pub incident: Option<Incident>,
    }

    pub struct Incident {
        pub kind: IncidentKind,
        /// The card's UUID or device file. Empty for the node as a whole.
        pub card: String,
        pub job: Option<JobId>,
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display)]
#[strum(serialize_all = "snake_case")]
pub enum IncidentKind {
    #[default]
    Fault,
    /// A step of a repair, or another change in a fault.
    Progress,
    Repaired,
    JobHurt,
}

/// Slurm's numbers, which `StateRaw` shows: one base state, and flags.
pub mod node_state {
    pub const BASE: u32 = 0xf;
    pub const DOWN: u32 = 1;
    pub const IDLE: u32 = 2;
    pub const FUTURE: u32 = 6;
    pub const DRAIN: u32 = 0x200;
    pub const NOT_RESPONDING: u32 = 0x800;
    pub const POWERED_DOWN: u32 = 0x1000;
    pub const FAIL: u32 = 0x2000;
}

/// It travels and is stored as Slurm's number for it, and prints as sacctmgr names it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display, EnumIter)]
#[serde(into = "u32", try_from = "u32")]
#[strum(serialize_all = "title_case")]
pub enum Action {
    #[default]
    AddAccounts = 1402,
    #[strum(to_string = "Add Account Coord")]
    AddCoordinators = 1403,
    AddAssociations = 1404,
    AddUsers = 1406,
    #[strum(to_string = "Add QOS")]
    AddQos = 1447,
    ModifyAccounts = 1428,
    ModifyAssociations = 1429,
    ModifyUsers = 1431,
    #[strum(to_string = "Modify QOS")]
    ModifyQos = 1451,
    RemoveAccounts = 1435,
    #[strum(to_string = "Remove Account Coords")]
    RemoveCoordinators = 1436,
    RemoveAssociations = 1437,
    RemoveUsers = 1439,
    #[strum(to_string = "Remove QOS")]
    RemoveQos = 1450,
    ModifyJob = 1476,
}

impl From<Action> for u32 {
    fn from(action: Action) -> Self {
        action as Self
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{0} is the number of no action")]
pub struct UnknownAction(u32);

impl TryFrom<u32> for Action {
    type Error = UnknownAction;

    fn try_from(number: u32) -> Result<Self, UnknownAction> {
        Self::iter().find(|&action| u32::from(action) == number).ok_or(UnknownAction(number))
    }
}
