//! Wire messages, framing and authentication.

#[macro_use(message)]
extern crate job as options;
#[macro_use]
mod macros;

pub mod access;
pub mod accounting;
pub mod activity;
pub mod container;
pub mod control;
pub mod crontab;
pub mod device;
mod environment;
mod error;
mod ids;
pub mod import;
mod job;
pub mod lease;
pub mod node;
pub mod node_status;
pub mod notes;
pub mod query;
pub mod ranks;
pub mod restart;
pub mod service;
mod sluid;
mod step;
pub mod stream;
#[cfg(feature = "transport")]
pub mod transport;
pub mod trigger;

pub use environment::Environment;
pub use error::{Code, Refusal};
pub use ids::{Caller, HetPart, JobId, JobKey, StepId, StepKey};
pub use job::{Batch, Exit, Grant, JobKind, JobState, Limit, Submission, Submitted, WouldStart};
pub use options::{Bytes, Component, JobOptions, Resources, Time, WarningSignal, fields, named_fields};
use serde::{Deserialize, Serialize};
pub use sluid::Sluid;
pub use step::{Spread, StepGrant, StepNode, StepOrigin, StepRequest, TaskUsage, Usage};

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

wire!(Request, Response, node::FromNode, node::ToNode, node_status::NodeStatus);
