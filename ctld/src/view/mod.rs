//! Answers queries from a published [`Snapshot`], away from the core's thread.

mod access;
mod availability;
mod cluster;
mod crontab;
mod detail;
mod devices;
mod groups;
mod jobs;
mod nodes;
pub mod openings;
pub mod overview;
mod parts;
mod services;
mod settings;
mod triggers;

use proto::query::{ConfigInfo, NodeList, Reply, Request};
use proto::{Caller, Refusal, Time};
use trestle_core::Snapshot;

pub use self::access::{ANONYMOUS, View};
pub use self::availability::{GpuStatus, live_use};
pub use self::cluster::{licenses, partitions, reservations};
pub use self::crontab::require_scrontab;
pub use self::devices::devices;
pub use self::jobs::jobs;
pub use self::nodes::nodes;
pub use self::services::services;

/// What `caller` may know of the snapshot. The server completes `Reply::Script` and `Reply::Diagnostics`.
pub fn answer(snapshot: &Snapshot, caller: &Caller, request: &Request, now: Time) -> Result<Reply, Refusal> {
    let view = View::new(snapshot, caller, now);
    Ok(match request {
        Request::Ping => Reply::Pong,
        Request::Jobs(query) => Reply::Jobs(jobs(&view, query)?),
        Request::Steps(query) => Reply::Steps(jobs::steps(&view, query)?),
        Request::Script(target) => Reply::Script { job: jobs::script_owner(&view, target)?, text: Default::default() },
        Request::Nodes(query) => {
            let partitions = partitions(&view, query.all).unwrap_or_default();
            Reply::Nodes(NodeList { partitions, ..nodes(&view, query)? })
        }
        Request::Devices { nodes } => Reply::Devices(devices(&view, nodes.as_deref())?),
        Request::Partitions { all } => Reply::Partitions(partitions(&view, *all)?),
        Request::Reservations => Reply::Reservations(reservations(&view)),
        Request::Services(query) => Reply::Services(services(&view, query)?),
        Request::Crontab { uid } => Reply::Crontab(crontab::crontab(&view, *uid)?),
        Request::Licenses => Reply::Licenses(licenses(&view)),
        Request::Triggers => Reply::Triggers(triggers::triggers(&view)),
        Request::Topology => Reply::Topology(cluster::topology(snapshot)),
        Request::Config => {
            let mut settings = settings::listing(&snapshot.config, snapshot.jobs.next_id());
            settings::show_edits(&mut settings, snapshot.nodes.exclusion_edits());
            Reply::Config(ConfigInfo { taken: now, settings })
        }
        Request::Diagnostics => Reply::Diagnostics(Box::new(cluster::diagnostics(snapshot, now))),
        _ => return Err(Refusal::new("Requested operation not supported on this system")),
    })
}
