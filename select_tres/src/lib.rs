//! Chooses cores and GPUs together. Nothing here does I/O or reads a clock.
//!
//! An [`Ask`] resolves to a [`Request`]. A [`Cluster`] places it as an [`Allocation`] and then holds that for a job.
//! A [`Plan`] does the same for the future, and [`Cluster::place_step`] within a job.

mod allocation;
mod api;
mod bits;
mod node {
    pub mod spec;
}
mod rejection;
mod request {
    pub mod ask;
}

pub use allocation::{Allocation, DeviceShare, GresCount, NodeShare, Terms, Totals};
pub use api::*;
pub use bits::Bits;
pub use gres::Invalid;
pub use node::spec::{Hardware, NodeSpec, Status};
pub use rejection::Rejection;
pub use request::ask::{Ask, Defaults, Named, OverSubscribe, Unit};

/// Small and dense. Where all else is equal, the lowest is chosen.
pub type NodeId = u32;
pub type NodeSet = Bits;
/// Whoever holds an allocation: a job.
pub type Holder = u64;
/// Seconds.
pub type Time = i64;

/// The end of a job that has no time limit. Adding durations to it does not overflow.
pub const FOREVER: Time = 1 << 60;
