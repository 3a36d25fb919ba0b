//! The values that the owners keep and publish: jobs, steps, nodes and the rest.

mod array;
mod crontab;
mod demand;
mod dependency;
mod end;
mod filter;
mod folded;
mod healing;
mod healing_state;
mod hold;
mod job;
mod life_cycle;
mod node;
mod repair;
mod reservation;
mod reservation_flags;
mod run;
mod service;
mod stats;
mod step;
mod trigger;

pub use array::{Array, ArrayPart, Tasks};
pub use crontab::Crontab;
pub(crate) use demand::{Demand, Gang, Lane, Part};
pub use dependency::{Condition, Dependency, ListId, ListRef, Outcome, Term, TermBlock};
pub use end::{Cause, End, Requeue};
pub use folded::FoldedTasks;
pub(crate) use healing::NOWHERE;
pub use healing_state::{Barred, Healing, Interruption, Recovery, Shortfall};
pub use hold::{Authority, Hold};
pub use job::{Job, Phase};
pub(crate) use life_cycle::Transition;
pub use node::{
    ChosenActions, ClosedDevice, Daemon, Node, NodeName, NodeReason, Partition, Power, SavedNode, Service, short_name,
};
pub use repair::{FaultyCard, NextState, Reboot, RebootRequest, Rung};
pub(crate) use reservation::{Guest, reservation_names};
pub use reservation::{License, PartSize, Reservation};
pub(crate) use reservation_flags::Repeat;
pub use reservation_flags::ReservationFlags;
pub use run::{Abandoned, Notice, Placement, Run, Stage, Suspension};
pub(crate) use run::{GONE, in_node_order};
pub(crate) use service::restart_pause;
pub use service::{Definition, EveryNode, ServiceKey};
pub use stats::Stats;
pub use step::{HangWatch, Step};
pub use trigger::ArmedTrigger;
