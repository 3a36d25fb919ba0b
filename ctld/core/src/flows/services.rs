//! Submitting, scaling and stopping a service, and keeping its replicas as they should be.
//!
//! A replica that ends is requeued by its own life cycle, so none has to be made in its place.

use std::collections::BTreeSet;
use std::sync::Arc;

use proto::service::{Endpoint, ServiceAction};
use proto::{Caller, JobId, JobKey, Refusal};
use select_tres::NodeId;

use super::replicas::{self, own_node};
use crate::change::Payload;
use crate::description::Spec;
use crate::model::{Definition, Job, NodeName, ServiceKey};
use crate::owners::Owners;
use crate::refusal::Refused;
use crate::services::{Replicas, check_count};

/// The controller keeps each one's script and environment in memory.
const MOST_PER_USER: usize = 100;

/// Makes the admitted `job` the newest version of its service, and gives the id of that version's first replica.
pub(super) fn submit(
    core: &mut Owners,
    mut job: Job,
    payload: Arc<Payload>,
    replicas: Replicas,
) -> Result<JobId, Refusal> {
    let key = job.service().unwrap_or_default();
    let before = core.services.get(&key).cloned();
    if before.is_none() && core.services.of_user(job.uid()).count() >= MOST_PER_USER {
        return Err(Refused::Service.note(format!("a user may have at most {MOST_PER_USER} services")));
    }
    if job.dependency.as_ref().is_some_and(|dependency| dependency.waits_for_namesakes()) {
        return Err(Refused::Service.note(
            "with --dependency=singleton, no second replica or new version could start; a service does not need it",
        ));
    }
    let version = before.as_ref().map_or(1, |before| before.version().wrapping_add(1));
    Arc::make_mut(&mut job.spec).details.service_version = version;
    // A repeat of the request finds the first replica by its id.
    let spec = Arc::new(Spec { request_id: 0, ..Spec::clone(&job.spec) });
    let mut definition = Definition { spec, payload, begin: job.begin, every_node: None, has_served: false };
    let places: Vec<Option<NodeName>> = match replicas {
        Replicas::Count(count) => vec![None; count as usize],
        Replicas::EveryNode(every_node) => {
            core.nodes.named_in(every_node.only.as_deref(), None, &core.config)?;
            definition.every_node = Some(every_node);
            let all = core.nodes.all();
            replicas::fitting_nodes(core, &definition, all.iter()).into_iter().map(Some).collect()
        }
    };
    let Some((first_place, other_places)) = places.split_first() else {
        return Err(Refused::NodesUnavailable.note("no node that the service fits on takes jobs now"));
    };
    replicas::check_room(core, &definition, places.len())?;

    let first = replicas::add(core, &definition, &job, first_place.as_ref())?;
    job.spec = definition.spec.clone();
    for place in other_places {
        if let Err(refusal) = replicas::add(core, &definition, &job, place.as_ref()) {
            log_refusal(core, &key, &refusal);
        }
    }
    // A version that nobody has been served by may hold just what its mended successor needs.
    if let Some(before) = before.filter(|before| !before.has_served) {
        let mut unproven = replicas::of(core, &key);
        unproven.retain(|replica| before.has_made(replica));
        if unproven.iter().all(|replica| replica.ready_port().is_none()) {
            replicas::keep_at_most(core, unproven, 0, key.0);
        }
    }
    core.services.define(&mut core.cx, definition);
    Ok(first)
}

/// `trestle service scale` and `stop`.
pub(crate) fn act(core: &mut Owners, caller: &Caller, key: ServiceKey, action: ServiceAction) -> Result<(), Refusal> {
    let (uid, name) = &key;
    let is_own = *uid == caller.uid;
    if !is_own && !core.admission.is_operator(caller) {
        return Err(Refusal::access_denied().note("only an operator may change another user's service"));
    }
    let definition = core.services.get(&key).cloned().ok_or_else(|| proto::service::unknown(name))?;
    let all = replicas::of(core, &key);
    match action {
        ServiceAction::Stop => {
            replicas::keep_at_most(core, all, 0, caller.uid);
            core.services.remove(&mut core.cx, &key);
        }
        ServiceAction::Scale(_) if definition.every_node.is_some() => {
            return Err(Refused::Service.note(format!("{name} has --replicas=all; submit it again with a number")));
        }
        ServiceAction::Scale(0) => replicas::keep_at_most(core, all, 0, caller.uid),
        ServiceAction::Scale(count) => {
            check_count(count)?;
            let (current, old): (Vec<_>, Vec<_>) = all.into_iter().partition(|replica| definition.has_made(replica));
            let missing = (count as usize).saturating_sub(current.len());
            if missing > 0 {
                replicas::check_room(core, &definition, missing)?;
            }
            let pattern = replicas::pattern(core, &definition);
            for _ in 0..missing {
                replicas::add(core, &definition, &pattern, None)?;
            }
            replicas::keep_at_most(core, current, count as usize, caller.uid);
            // During an update, these may be all that serve.
            replicas::keep_at_most(core, old, count as usize, caller.uid);
            roll(core, &definition);
        }
    }
    if !is_own {
        core.cx.log_change(caller, &format!("service {name} of uid {uid}: {action:?}"));
    }
    Ok(())
}

/// A node's word on a replica whose script it runs.
pub(super) fn serving(core: &mut Owners, node: NodeId, key: JobKey, endpoint: Endpoint) {
    let Some((job, 0)) = core.site().holder(node, key) else {
        return core.cx.log_dropped(format!("the endpoint of job {}, since the job has moved on", key.job));
    };
    if job.run().is_some_and(|run| run.endpoint != Some(endpoint)) {
        core.jobs.edit_run(key.job, |run| run.endpoint = Some(endpoint));
    }
}

/// Looks at the services whose replicas or nodes have changed.
pub(super) fn tend(core: &mut Owners) {
    let due = core.services.take_due();
    let offered: Vec<NodeId> =
        if due.all_nodes { core.nodes.all().iter().collect() } else { due.nodes.into_iter().collect() };
    for key in due.services {
        follow_cancellations(core, &key);
        let Some(definition) = core.services.get(&key).cloned() else {
            // `scontrol requeue` can bring back a replica of a service that has been stopped.
            replicas::keep_at_most(core, replicas::of(core, &key), 0, key.0);
            continue;
        };
        if definition.every_node.is_some() {
            follow_nodes(core, &definition, &offered);
        }
        roll(core, &definition);
    }
}

/// A replica that is cancelled is not replaced, and the last takes its service with it.
fn follow_cancellations(core: &mut Owners, key: &ServiceKey) {
    let is_gone = |&id: &JobId| core.jobs.get(id).is_none_or(|job| !job.goes_on());
    let cancelled: Vec<JobId> = core.services.replicas(key).filter(is_gone).collect();
    if cancelled.is_empty() {
        return;
    }
    for &id in &cancelled {
        core.services.forget_replica(key, id);
    }
    if core.services.replicas(key).next().is_none() {
        return core.services.remove(&mut core.cx, key);
    }
    let Some(definition) = core.services.get(key).filter(|definition| definition.every_node.is_some()) else { return };
    let current = cancelled.iter().filter_map(|&id| core.jobs.get(id)).filter(|job| definition.has_made(job));
    let nodes: Vec<String> = current.filter_map(|job| own_node(job).map(str::to_owned)).collect();
    core.services.edit(&mut core.cx, key, |definition| {
        definition.every_node.get_or_insert_default().except.extend(nodes);
    });
}

/// For `--replicas=all`: gives a replica to each offered node that lacks one, and drops those that wait for a node
/// which is out of service.
fn follow_nodes(core: &mut Owners, definition: &Definition, offered: &[NodeId]) {
    let key = definition.key();
    let mut served = BTreeSet::new();
    for job in replicas::of(core, &key).iter().filter(|job| definition.has_made(job)) {
        match own_node(job).and_then(|name| core.nodes.named(name)) {
            Some(node) if !job.is_pending() || !(node.is_down() || node.drain) => {
                served.insert(node.id);
            }
            _ => replicas::retire(core, job, key.0),
        }
    }
    let unserved = offered.iter().copied().filter(|node| !served.contains(node));
    let pattern = replicas::pattern(core, definition);
    for node in replicas::fitting_nodes(core, definition, unserved) {
        if let Err(refusal) = replicas::add(core, definition, &pattern, Some(&node)) {
            return log_refusal(core, &key, &refusal);
        }
    }
}

fn log_refusal(core: &mut Owners, (uid, name): &ServiceKey, refusal: &Refusal) {
    let notes = refusal.notes.join("; ");
    core.cx.log_info(format!("service {name} of uid {uid} gets no further replica for now: {refusal}; {notes}"));
    core.services.retry_later(&mut core.cx);
}

/// Once a replica of the newest version is ready, an older one stays only in the place of a new one that is not.
fn roll(core: &mut Owners, definition: &Definition) {
    let key = definition.key();
    let (new, old): (Vec<_>, Vec<_>) = replicas::of(core, &key).into_iter().partition(|job| definition.has_made(job));
    let unready: Vec<_> = new.iter().filter(|job| job.ready_port().is_none()).collect();
    if unready.len() == new.len() {
        return;
    }
    if !definition.has_served {
        core.services.edit(&mut core.cx, &key, |definition| definition.has_served = true);
    }
    if definition.every_node.is_none() {
        return replicas::keep_at_most(core, old, unready.len(), key.0);
    }
    let waiting: BTreeSet<&str> = unready.iter().filter_map(|job| own_node(job)).collect();
    for job in &old {
        let runs_on = job.run().and_then(|run| run.placement.nodes.first()).map(|name| &**name);
        if runs_on.or(own_node(job)).is_none_or(|node| !waiting.contains(node)) {
            replicas::retire(core, job, key.0);
        }
    }
}
