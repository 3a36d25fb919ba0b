//! Making a service's replicas, and retiring them.

use std::cmp::Reverse;
use std::sync::Arc;

use proto::{JobId, Refusal};
use select_tres::{NodeId, NodeSet};

use super::ending;
use crate::change::Change;
use crate::description::Spec;
use crate::model::{Cause, Definition, Job, NodeName, Power, ServiceKey};
use crate::owners::Owners;
use crate::refusal::Refused;

/// The service's replicas that run or will, of every version.
pub(super) fn of(core: &Owners, key: &ServiceKey) -> Vec<Arc<Job>> {
    core.services.replicas(key).filter_map(|id| core.jobs.cloned(id)).filter(|job| job.goes_on()).collect()
}

/// What a replica is made from after the service's submission.
pub(super) fn pattern(core: &Owners, definition: &Definition) -> Job {
    let mut job = Job { begin: definition.begin, ..Job::new(0, definition.spec.clone(), core.cx.now) };
    // What those submitted with it still wait for, it waits for too.
    let mut siblings = core.services.replicas(&definition.key()).filter_map(|id| core.jobs.get(id));
    if let Some(sibling) = siblings.find(|sibling| definition.has_made(sibling) && sibling.dependency.is_some()) {
        job.dependency = sibling.dependency.clone();
    }
    job
}

/// Whether the user's limits and the queue have room for so many more.
pub(super) fn check_room(core: &mut Owners, definition: &Definition, count: usize) -> Result<(), Refusal> {
    let count = u32::try_from(count).unwrap_or(u32::MAX);
    core.admission.check_room(core.jobs.unfinished_ids().len(), count)?;
    let (admission, machines) = core.admission_and_machines();
    admission.admit_new(&mut Spec::clone(&definition.spec), count, machines).map(drop)
}

/// Enters a job like `pattern`, tied to a node if one is given.
pub(super) fn add(
    core: &mut Owners,
    definition: &Definition,
    pattern: &Job,
    node: Option<&NodeName>,
) -> Result<JobId, Refusal> {
    let mut spec = Spec::clone(&pattern.spec);
    if let Some(node) = node {
        spec.edit_ask(|ask| ask.nodelist = Some(node.to_string()));
    }
    core.admission.check_room(core.jobs.unfinished_ids().len(), 1)?;
    let (admission, machines) = core.admission_and_machines();
    let demand = admission.admit_new(&mut spec, 1, machines)?.leading;
    let id = core.jobs.take_ids(1).ok_or_else(|| Refused::QueueFull.note("every job id is in use"))?;
    let mut job = Job { id, spec: core.jobs.intern(spec), ..pattern.clone() };
    demand.show_in(&mut job);
    core.capacity.observe(&job);
    core.admission.count_submitted(job.standing, 1);
    core.cx.stats.submitted += 1;
    core.cx.store(Change::Payload(id, definition.payload.clone()));
    core.services.job_changed(&mut core.cx, &job);
    core.jobs.add(job);
    Ok(id)
}

/// Ends a replica for good, at the wish of the user `by`.
pub(super) fn retire(core: &mut Owners, job: &Job, by: u32) {
    if let Some(key) = job.service() {
        core.services.forget_replica(&key, job.id);
    }
    let cause = Cause::Cancelled { by: Some(by) };
    if job.has_ended() { core.jobs.call_off_requeue(job, cause) } else { ending::end_job(core, job, cause) }
}

/// Keeps `count` of them: first those that are ready, then those that run, then the oldest.
pub(super) fn keep_at_most(core: &mut Owners, mut replicas: Vec<Arc<Job>>, count: usize, by: u32) {
    replicas.sort_by_key(|job| (Reverse((job.ready_port().is_some(), job.is_started())), job.id));
    for job in replicas.iter().skip(count) {
        retire(core, job, by);
    }
}

/// The node that a replica of `--replicas=all` is tied to.
pub(super) fn own_node(job: &Job) -> Option<&str> {
    job.spec.ask.nodelist().as_deref()
}

/// Those of the `offered` nodes that a service with `--replicas=all` fits on, and that are up. None is woken for it.
pub(super) fn fitting_nodes(
    core: &mut Owners,
    definition: &Definition,
    offered: impl Iterator<Item = NodeId>,
) -> Vec<NodeName> {
    let Some(every_node) = &definition.every_node else { return Vec::new() };
    // A node that has left the configuration since the submission is passed over.
    let only =
        every_node.only.as_ref().map(|list| core.nodes.set_of(&conf::hostlist::expand(list).unwrap_or_default()));
    let verdicts = core.verdicts(&definition.spec);
    let site = core.site();
    let demands: Vec<_> = verdicts.usable().map(|demand| (demand, site.candidates(demand))).collect();
    let mut fitting = Vec::new();
    for node in offered.filter_map(|id| site.nodes.get(id)) {
        let is_asked_for =
            only.as_ref().is_none_or(|only| only.contains(node.id)) && !every_node.except.contains(&*node.name);
        if !is_asked_for || !node.takes_jobs() || node.power != Power::On {
            continue;
        }
        let alone = NodeSet::from_iter([node.id]);
        if demands.iter().any(|(demand, candidates)| {
            candidates.contains(node.id) && site.cluster().could_ever_fit(&demand.request, &alone).is_ok()
        }) {
            fitting.push(node.name.clone());
        }
    }
    fitting
}
