//! Services, and where their replicas can be reached.

use conf::{Config, NodeState};
use proto::Refusal;
use proto::service::{self, ReplicaInfo, ServiceInfo, ServiceQuery};
use trestle_core::{Definition, Job, Node, Service, Snapshot};

use super::access::View;

/// Refused if the query names one user's service, and the caller can see none such.
pub fn services(view: &View, query: &ServiceQuery) -> Result<Vec<ServiceInfo>, Refusal> {
    let table = &view.snapshot.services;
    let mut chosen: Vec<_> = match query.uid {
        Some(uid) => table.of_user(uid).collect(),
        None => table.iter().collect(),
    };
    chosen.retain(|definition| query.name.is_none() || query.name == definition.spec.details.service);
    let visible: Vec<_> = chosen.into_iter().filter_map(|definition| describe(view, definition)).collect();
    match &query.name {
        Some(name) if query.uid.is_some() && visible.is_empty() => Err(service::unknown(name)),
        _ => Ok(visible),
    }
}

/// Nothing if PrivateData hides it. A service is shown to those who may see its jobs.
fn describe(view: &View, definition: &Definition) -> Option<ServiceInfo> {
    let snapshot = view.snapshot;
    let key = definition.key();
    let jobs = snapshot.services.replicas(&key).filter_map(|id| snapshot.jobs.get(id));
    let replicas: Vec<_> =
        jobs.filter(|job| job.goes_on() && view.sees_job(job)).map(|job| replica(snapshot, job)).collect();
    let (uid, name) = key;
    if replicas.is_empty() && view.private.jobs && uid != view.caller.uid {
        return None;
    }
    Some(ServiceInfo {
        name,
        user: definition.spec.owner.user.clone(),
        version: definition.version(),
        is_on_every_node: definition.every_node.is_some(),
        replicas,
    })
}

fn replica(snapshot: &Snapshot, job: &Job) -> ReplicaInfo {
    let node = job.run().and_then(|run| snapshot.nodes.get(run.node_at(0)?));
    let mut endpoint = None;
    // A node that has yet to dial a new controller is taken to be as it was, so that a restart drops no endpoint.
    if let Some((node, port)) = node.zip(job.ready_port())
        && (node.responding || node.service == Service::Unknown)
    {
        let host = address(node, &snapshot.config);
        endpoint = Some(if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") });
    }
    ReplicaInfo {
        job: job.id,
        version: job.details().service_version,
        state: job.shown_state(),
        reason: job.is_pending().then(|| snapshot.reason(job).to_string()),
        restarts: job.attempt,
        node: node.map(|node| node.name.to_string()),
        endpoint,
    }
}

/// NodeAddr or, for a node that has none and may move, the address that it dials from.
fn address<'a>(node: &'a Node, config: &Config) -> &'a str {
    let may_move = node.dynamic.is_some() || (node.config.state == NodeState::Cloud && config.daemons.cloud_reg_addrs);
    match &node.daemon {
        Some(daemon) if may_move && node.config.address == *node.name && !daemon.address.is_empty() => &daemon.address,
        _ => &node.config.address,
    }
}
