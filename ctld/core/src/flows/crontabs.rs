//! Replacing a user's crontab, and its jobs with it.

use std::sync::Arc;

use conf::cron::Schedule;
use proto::crontab::{CronEntry, CrontabUpdate};
use proto::{Caller, Component, JobKind, Refusal};

use super::ending;
use super::submit::{self, Draft};
use crate::change::{Change, Payload};
use crate::model::{Cause, Crontab, Job};
use crate::owners::Owners;
use crate::refusal::Refused;

/// `payloads` are those of the entries. The shell has checked that the command's user may act for `owner`.
pub(crate) fn replace(
    core: &mut Owners,
    owner: &Caller,
    update: CrontabUpdate,
    payloads: Vec<Arc<Payload>>,
) -> Result<(), Refusal> {
    let before = core.services.crontab(owner.uid).into_iter().flat_map(|crontab| &crontab.entries);
    let mut old: Vec<_> = before.filter_map(|(id, _)| core.jobs.cloned(*id)).collect();
    old.retain(|job| job.uid() == owner.uid && job.details().crontab.is_some() && job.goes_on());
    let drafts = draft_all(core, owner, &update.entries, &old)?;

    core.services.remove_crontab(&mut core.cx, owner.uid);
    let cause = Cause::Cancelled { by: Some(owner.uid) };
    for job in old {
        if job.is_started() {
            core.jobs.redescribe(job.id, |spec| spec.details.crontab = None);
        } else if job.is_pending() {
            ending::end_job(core, &job, cause);
        } else {
            core.jobs.set_requeue(&job, None);
        }
    }
    let mut entries = Vec::new();
    for ((draft, entry), payload) in drafts.into_iter().zip(update.entries).zip(payloads) {
        match submit::enter(core, vec![draft]) {
            Ok(id) => {
                core.cx.store(Change::Payload(id, payload));
                entries.push((id, entry.lines));
            }
            Err(refusal) => core.cx.log_error(format!("an entry of {}'s crontab has no job: {refusal}", owner.user)),
        }
    }
    if let Some(text) = update.text {
        core.services.set_crontab(&mut core.cx, Crontab { uid: owner.uid, text, entries });
    }
    Ok(())
}

/// The new jobs count against the limits on submitted jobs, and the waiting ones that they replace do not.
fn draft_all(
    core: &mut Owners,
    owner: &Caller,
    entries: &[CronEntry],
    old: &[Arc<Job>],
) -> Result<Vec<Draft>, Refusal> {
    if entries.is_empty() {
        return Ok(Vec::new());
    }
    let replaced: Vec<_> = old.iter().filter(|job| job.is_pending()).map(|job| job.standing).collect();
    core.admission.check_room(core.jobs.unfinished_ids().len() - replaced.len(), entries.len() as u32)?;
    for &standing in &replaced {
        core.admission.uncount_submitted(standing, 1);
    }
    let mut drafts = Vec::new();
    let outcome = entries.iter().try_for_each(|entry| {
        let draft = draft(core, owner, entry).map_err(|refusal| refusal.note(entry.place()))?;
        core.admission.count_submitted(draft.job.standing, 1);
        drafts.push(draft);
        Ok(())
    });
    for draft in &drafts {
        core.admission.uncount_submitted(draft.job.standing, 1);
    }
    for standing in replaced {
        core.admission.count_submitted(standing, 1);
    }
    outcome.map(|()| drafts)
}

fn draft(core: &mut Owners, owner: &Caller, entry: &CronEntry) -> Result<Draft, Refusal> {
    let mut options = entry.job.options.clone();
    let unsuitable = [
        (options.array.is_some(), "--array"),
        (options.begin.is_some(), "--begin"),
        (options.deadline.is_some(), "--deadline"),
        (options.service.is_some() || options.replicas.is_some() || options.ready.is_some(), "a service's options"),
        (!entry.job.components.is_empty(), "several components"),
    ];
    if let Some((_, what)) = unsuitable.into_iter().find(|(applies, _)| *applies) {
        return Err(Refused::Crontab.note(format!("a recurring job cannot have {what}")));
    }
    let schedule: Schedule = entry.schedule.parse().map_err(|cause| Refused::Crontab.note(cause))?;
    options.begin = schedule.next(core.cx.now, &core.config.time_zone);
    if options.begin.is_none() {
        return Err(Refused::Crontab.note(format!("no day matches {}", entry.schedule)));
    }
    let component = Component { resources: entry.job.resources.clone(), options };
    let mut draft = submit::draft(core, owner, JobKind::Batch, 0, component)?;
    Arc::make_mut(&mut draft.job.spec).details.crontab = Some(entry.schedule.clone());
    Ok(draft)
}
