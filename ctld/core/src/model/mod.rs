//! What the controller knows: jobs, steps, nodes and the rest, as cheaply cloned values.
//!
//! The core changes a [`Snapshot`] in place and publishes clones of it, which share all that did not change.

mod array;
mod dependency;
mod job;
mod mcs;
mod node;
mod reason;
mod reservation;
mod run;
mod snapshot;

pub use array::{Array, ArrayPart, Tasks};
pub use conf::TaskSet;
pub use dependency::{Condition, Dependency, Outcome, Term};
pub use job::{Authority, Hold, Job, short_name};
pub use node::{ClosedDevice, Daemon, Node, NodeReason, Partition, Power, Service};
pub use reason::Reason;
pub use reservation::{Reservation, ReservationFlags};
pub use run::{Abandoned, Placement, Run, Stage, Step};
pub use snapshot::{BucketId, Estimate, License, Snapshot, Stats};

pub use crate::description::{Common, Details, Owner, Spec, SpecParts};

/// A node's name, shared by everything that mentions the node.
pub type NodeName = std::sync::Arc<str>;
