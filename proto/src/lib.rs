//! Wire messages, framing and authentication.

#[macro_use]
mod macros;

pub mod accounting;
pub mod control;
pub mod device;
mod environment;
mod error;
#[doc(hidden)]
pub mod fields;
mod ids;
mod job;
pub mod lease;
pub mod node;
pub mod query;
mod resources;
mod step;
pub mod stream;
#[cfg(feature = "transport")]
pub mod transport;

pub use environment::Environment;
pub use error::{Code, Refusal};
pub use ids::{Bytes, Caller, HetPart, JobId, JobKey, StepId, StepKey, Time};
pub use job::{
    Batch, Component, Exit, Grant, JobKind, JobOptions, JobState, Limit, Submission, Submitted, WarningSignal,
    WouldStart,
};
pub use resources::Resources;
use serde::{Deserialize, Serialize};
pub use step::{Spread, StepGrant, StepNode, StepRequest, TaskUsage, Usage};

/// The Slurm release whose commands, output and files Trestle follows.
pub const SLURM_VERSION: &str = "26.05.3";

/// What a command sends.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Request {
    Control(control::Request),
    Query(query::Request),
    Accounting(accounting::Request),
}

/// What a command receives: one reply or refusal for each request, and events around it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Response {
    Control(control::Reply),
    Query(query::Reply),
    Accounting(accounting::Reply),
    Refused(Refusal),
    Event(control::Event),
}

/// A message that fills a frame, as MessagePack with named fields.
pub trait Wire: Sized {
    fn encode_into(&self, buffer: &mut Vec<u8>) -> Result<(), WireError>;
    fn decode(bytes: &[u8]) -> Result<Self, WireError>;
}

#[derive(Debug, thiserror::Error)]
#[error("malformed message: {0}")]
pub struct WireError(String);

wire!(Request, Response, node::FromNode, node::ToNode);
