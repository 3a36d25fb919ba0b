//! Answers queries from a published [`Snapshot`], away from the core's thread.

mod access;
mod cluster;
mod detail;
mod devices;
pub mod glance;
mod groups;
mod jobs;
mod nodes;
mod settings;

use proto::query::{Reply, Request};
use proto::{Caller, Refusal, Time};
use trestle_core::Snapshot;

use self::access::View;

/// What `caller` may know of the snapshot. The server completes `Reply::Script` and `Reply::Diagnostics`.
pub fn answer(snapshot: &Snapshot, caller: &Caller, request: &Request, now: Time) -> Result<Reply, Refusal> {
    let view = View::new(snapshot, caller, now);
    Ok(match request {
        Request::Ping => Reply::Pong,
        Request::Jobs(query) => Reply::Jobs(view.jobs(query)?),
        Request::Steps(query) => Reply::Steps(view.steps(query)?),
        Request::Script(target) => Reply::Script { job: view.script_owner(target)?, text: Default::default() },
        Request::Nodes(query) => Reply::Nodes(view.nodes(query)?),
        Request::Devices { nodes } => Reply::Devices(view.devices(nodes.as_deref())?),
        Request::Partitions { all } => Reply::Partitions(view.partitions(*all)?),
        Request::Reservations => Reply::Reservations(view.reservations()),
        Request::Licenses => Reply::Licenses(view.licenses()),
        Request::Topology => Reply::Topology(view.topology()),
        Request::Config => Reply::Config(view.config()),
        Request::Diagnostics => Reply::Diagnostics(Box::new(view.diagnostics())),
        _ => return Err(Refusal::new("Requested operation not supported on this system")),
    })
}
