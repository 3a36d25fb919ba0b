//! What a change to a reservation means for jobs.

use proto::control::{Reply, Settings, Verb};
use proto::{Caller, JobId, Refusal, Time};

use super::launch;
use super::settle::review_queue;
use crate::capacity::Surroundings;
use crate::model::{Job, Reservation, reservation_names};
use crate::owners::Owners;

/// `scontrol create`, `update` or `delete`.
pub(super) fn administer(
    core: &mut Owners,
    caller: &Caller,
    verb: Verb,
    settings: &Settings,
) -> Result<Reply, Refusal> {
    let before = core.capacity.reservation_named_in(settings).cloned();
    let around = Surroundings { jobs: &core.jobs, nodes: &core.nodes, policy: &core.admission };
    around.check_may_change(caller, verb, settings, before.as_deref())?;
    let reply = core.capacity.administer_reservation(&mut core.cx, &around, verb, settings)?;
    if let Some(before) = before {
        follow_end(core, &before);
    }
    review(core);
    review_queue(core);
    Ok(reply)
}

pub(super) fn review(core: &mut Owners) {
    let around = Surroundings { jobs: &core.jobs, nodes: &core.nodes, policy: &core.admission };
    let review = core.capacity.review_reservations(&mut core.cx, &around);
    for ended in review.ended.iter().filter(|ended| ended.flags.no_hold_jobs) {
        let waiting = core.jobs.naming_reservations().filter(|job| job.is_pending());
        let ids: Vec<JobId> = waiting.filter(|job| job.is_in_reservation(&ended.name)).map(|job| job.id).collect();
        for id in ids {
            forget_deleted(core, id);
        }
    }
    if review.changes_fit || !review.ended.is_empty() {
        review_queue(core);
    }
    core.scheduler.reservations_changed();
}

/// Has a waiting job name only the reservations that are still there.
pub(super) fn forget_deleted(core: &mut Owners, id: JobId) {
    let Some(job) = core.jobs.get(id).filter(|job| job.is_pending()) else { return };
    let names = reservation_names(job.details().reservation.as_deref());
    let (left, deleted): (Vec<&str>, Vec<&str>) =
        names.partition(|name| core.capacity.reservations().contains_key(*name));
    if !deleted.is_empty() {
        let list = Some(left.join(",")).filter(|list| !list.is_empty());
        core.jobs.redescribe(id, |spec| spec.details.reservation = list);
    }
}

/// Cuts the time limits of a reservation's jobs to its new end, or gives back what its old end had cut off.
fn follow_end(core: &mut Owners, before: &Reservation) {
    let Some(after) = core.capacity.reservations().get(&before.name).cloned() else { return };
    let Some(overrun) = core.config.jobs.resv_over_run_mins.map(|minutes| i64::from(minutes) * 60) else { return };
    let is_same_round = after.start == before.start;
    if !is_same_round || !before.is_active(core.cx.now) || after.end == before.end || after.flags.flex {
        return;
    }
    let is_bound =
        |job: &Job| job.is_started() && job.details().reservation.is_some() && job.is_in_reservation(&after.name);
    let holders = core.capacity.holders().values().flatten().filter_map(|&id| core.jobs.cloned(id));
    for job in holders.filter(|job| is_bound(job)).collect::<Vec<_>>() {
        let Some(run) = job.run() else { continue };
        let minutes_until = |end: Time| {
            u32::try_from((end + overrun - run.start - run.suspended_seconds).max(60) / 60).unwrap_or(u32::MAX)
        };
        let was_cut = job.time_limit == Some(minutes_until(before.end));
        let (admission, machines) = core.admission_and_machines();
        let asked = admission.demand(&job.spec, &run.placement.partition, machines).map(|demand| demand.time_limit);
        let own_limit = if was_cut { asked.unwrap_or(job.time_limit) } else { job.time_limit };
        let limit = own_limit.into_iter().chain([minutes_until(after.end)]).min();
        if limit != job.time_limit {
            core.jobs.set_time_limit(job.id, limit);
            launch::end_time_changed(core, job.id);
        }
    }
}
