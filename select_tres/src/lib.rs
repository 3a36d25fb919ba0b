//! Chooses cores and GPUs together. Nothing here does I/O or reads a clock.
//!
//! An [`Resources`] resolves to a [`Request`]. A [`Cluster`] places it as an [`Allocation`] and then holds that for a job.
//! A [`Plan`] does the same for the future, and [`Cluster::place_step`] within a job.
//!
//! Inside, `search` gathers nodes from the `cluster`'s index and picks among them, and `fit` decides on one node.
//! docs/placement.md gives the rules.

mod allocation;
mod apart;
mod bits;
mod cliques;
mod cluster;
mod explain;
mod fences;
mod fit;
mod job_mix;
mod kept_nodes;
mod node;
mod plan;
mod preempt;
mod rejection;
mod replacement;
mod request;
mod room;
mod search;
mod specialized;
mod step;
mod topology;

pub use allocation::{Allocation, DeviceShare, GresCount, Holding, NodeShare, Terms, Totals};
pub use bits::Bits;
pub use cliques::clique_of;
pub use cluster::Cluster;
pub use explain::Explanation;
pub use fences::{Fence, Fenced, NodePart};
pub use gres::Invalid;
pub use job::{Ask, Resources};
pub use kept_nodes::{Claimant, LONGEST_PASS};
pub use node::class::{Hardware, NodeSpec};
pub use node::{Node, Status};
pub use plan::Plan;
pub use preempt::{Preemptable, Shortlist};
pub use rejection::Rejection;
pub use request::constraint::Constraint;
pub use request::resolve::{
    Defaults, Named, check_resources, is_exclusive_by_label, resolve, resolve_shared, resource_warnings,
};
pub use request::shape::Memory;
pub use request::{Request, RequestParts, TresText, tres_text};
pub use room::{Lack, Room};
pub use search::Scope;
pub use step::{StepAsk, StepError, StepLayout, Task};
pub use topology::Topology;

/// Small and dense. Where all else is equal, the lowest is chosen.
pub type NodeId = u32;
pub type NodeSet = Bits;
/// Whoever holds an allocation: a job.
pub type Holder = u64;
/// Seconds.
pub type Time = i64;

/// The end of a job that has no time limit. Adding durations to it does not overflow.
pub const FOREVER: Time = 1 << 60;
