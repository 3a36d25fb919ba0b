//! The next attempt of a job that heals: at once on the nodes that it has kept, or else through the queue.

use conf::hostlist::{compress_sorted, expand};
use imbl::OrdSet;
use proto::{Component, JobId, Refusal};

use super::{launch, mail};
use crate::change::Change;
use crate::description::Spec;
use crate::model::{Healing, Job, Lane, Run, Shortfall};
use crate::owners::Owners;
use crate::refusal::Refused;

/// Refuses a new job's options for healing where they could have no effect.
pub(super) fn check_options(component: &Component, is_heterogeneous: bool) -> Result<(), Refusal> {
    let options = &component.options;
    let has_spares = component.resources.spares > Some(0);
    let note = if is_heterogeneous && has_spares {
        "a heterogeneous job cannot have --spares"
    } else if options.service.is_some() && (has_spares || options.expedite || options.max_restarts.is_some()) {
        "a service starts its replicas again by itself, without --spares, --requeue=expedite or --max-restarts"
    } else if options.expedite && options.requeue == Some(false) {
        "a job that may not be requeued cannot be expedited"
    } else {
        return Ok(());
    };
    Err(Refused::Disabled.note(note))
}

/// For a job that has just been put back in the queue. `before` is its last attempt, which holds nothing any more.
pub(super) fn start_again(core: &mut Owners, before: &Job) {
    if !before.keeps_nodes() || start_in_place(core, before).is_none() {
        exclude_barred(core, before.id);
    }
}

/// Nothing if the job could not start in its partition now, even with nodes to be had.
fn start_in_place(core: &mut Owners, before: &Job) -> Option<()> {
    let old = before.run()?;
    let job = core.jobs.cloned(before.id).filter(|job| job.is_pending() && job.hold.is_none())?;
    let verdicts = core.verdicts(&job.spec);
    let lane = Lane { partition: before.partition(), reservation: before.reservation().map(Into::into) };
    let demand = verdicts.usable().find(|demand| demand.lane == lane)?;

    let is_in_service = |&position: &u32| {
        let node = old.node_at(position).and_then(|node| core.nodes.get(node));
        !old.is_vacant(position) && node.is_some_and(|node| !node.is_down() && !node.drain)
    };
    let positions = 0..old.placement.nodes.len() as u32;
    let held: OrdSet<u32> = positions.clone().filter(is_in_service).collect();
    let shortfall = Shortfall {
        since: core.cx.now,
        fault: job.recovery().pending.clone(),
        vacant: positions.filter(|position| !held.contains(position)).collect(),
        was_announced: false,
    };
    let Healing { stopping, spares, spare_tres, .. } = old.healing().clone();
    let healing = Healing { shortfall: Some(shortfall), stopping, spares, spare_tres, ..Healing::default() };
    let run = Run {
        held,
        lingers_on: job.lingers_on().to_vec(),
        healing: Some(Box::new(healing)),
        ..Run::new(old.placement.clone(), core.cx.now)
    };

    // It keeps the end that reservations and other jobs' plans were made around.
    let time_limit = before.minutes_left(core.cx.now);
    core.admission.recount(&job, demand);
    let job = core.jobs.start(&mut core.cx, job.id, run, demand, time_limit)?;
    core.cx.stats.started += 1;
    core.cx.store(Change::Placement(job.id, old.placement.clone()));
    launch::occupy(core, &job);
    mail::began(core, &job);
    Some(())
}

/// Keeps a waiting job off the nodes that have failed it, unless it could never start without them.
fn exclude_barred(core: &mut Owners, id: JobId) {
    let Some(job) = core.jobs.cloned(id).filter(|job| !job.recovery().barred.is_empty()) else { return };
    let excluding = |names: &[String]| {
        let mut spec = Spec::clone(&job.spec);
        spec.edit_ask(|ask| ask.exclude = Some(compress_sorted(names)).filter(|list| !list.is_empty()));
        spec
    };
    let mut bars = job.recovery().barred.clone();
    let mut names = job.spec.ask.exclude().as_deref().and_then(|list| expand(list).ok()).unwrap_or_default();
    names.retain(|name| !bars.iter().any(|barred| barred.is_excluded && *barred.node == **name));
    bars.retain(|barred| !barred.has_lapsed(core.cx.now));
    for barred in &mut bars {
        let name = barred.node.to_string();
        let with_it = [&names[..], std::slice::from_ref(&name)].concat();
        barred.is_excluded = !names.contains(&name) && core.verdicts(&excluding(&with_it)).usable().next().is_some();
        if barred.is_excluded {
            names = with_it;
        }
    }
    core.jobs.redescribe(id, |spec| *spec = excluding(&names));
    core.jobs.edit_recovery(id, |recovery| recovery.barred = bars);
}
