//! Services, as `trestle service list --json` and the controller's HTTP server give them.

use proto::service::{ReplicaInfo, ServiceInfo};
use serde_json::{Value, json};

pub fn services(services: &[ServiceInfo]) -> Value {
    json!({"services": services.iter().map(service).collect::<Vec<_>>()})
}

pub fn service(service: &ServiceInfo) -> Value {
    json!({
        "name": service.name,
        "user": service.user,
        "version": service.version,
        "every_node": service.is_on_every_node,
        "endpoints": service.endpoints().collect::<Vec<_>>(),
        "replicas": service.replicas.iter().map(replica).collect::<Vec<_>>(),
    })
}

fn replica(replica: &ReplicaInfo) -> Value {
    json!({
        "job_id": replica.job,
        "version": replica.version,
        "state": replica.state.name(),
        "reason": replica.reason,
        "restarts": replica.restarts,
        "node": replica.node,
        "endpoint": replica.endpoint,
    })
}

/// What Prometheus's `http_sd_configs` reads: a group of one target for each replica that is ready.
pub fn service_targets(services: &[ServiceInfo]) -> Value {
    let mut groups = Vec::new();
    for service in services {
        for replica in service.replicas.iter().filter(|replica| replica.endpoint.is_some()) {
            let labels = json!({
                "__meta_trestle_service": service.name,
                "__meta_trestle_user": service.user,
                "__meta_trestle_version": replica.version.to_string(),
                "__meta_trestle_job_id": replica.job.to_string(),
                "__meta_trestle_node": replica.node,
            });
            groups.push(json!({"targets": [replica.endpoint], "labels": labels}));
        }
    }
    groups.into()
}
