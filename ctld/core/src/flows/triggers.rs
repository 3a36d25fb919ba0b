//! strigger: setting and clearing triggers, and what jobs and idle nodes mean for them.

use std::collections::BTreeSet;

use proto::trigger::{MOST_OFFSET, Trigger, TriggerChoice, TriggerEvent};
use proto::{Caller, JobId, JobState, Refusal};

use crate::model::{ArmedTrigger, Job, Node, Power, Service};
use crate::owners::Owners;
use crate::refusal::Refused;
use crate::timers::Timer;

/// These bound what one event costs. The first is for a job, or for all the triggers that name none.
const MOST_TOGETHER: usize = 1024;
const MOST_FOR_A_USER: usize = 64;
const LONGEST_PROGRAM: usize = 4096;
/// How often an `Idle` trigger looks at its nodes.
const IDLE_CHECK_SECONDS: i64 = 15;

pub(crate) fn set(core: &mut Owners, caller: &Caller, mut trigger: Trigger) -> Result<(), Refusal> {
    let owns_cluster = core.admission.owns_cluster(caller);
    if !owns_cluster && !core.config.daemons.allow_user_triggers {
        return Err(Refusal::access_denied().note("users need SlurmctldParameters=allow_user_triggers for that"));
    }
    trigger.uid = caller.uid;
    trigger.user = caller.user.clone();
    trigger.events = Vec::from_iter(BTreeSet::from_iter(trigger.events));
    check_form(&trigger)?;
    if let Some(list) = &trigger.nodes {
        trigger.nodes = Some(core.nodes.hostlist(core.nodes.listed(list, &core.config)?));
    }
    check_subject(core, caller, &trigger)?;
    if core.triggers.twin_of(&trigger).is_some_and(|twin| !twin.is_spent) {
        return Err(Refused::DuplicateTrigger.into());
    }
    let others = core.triggers.of(trigger.job);
    let own = others.iter().filter(|other| other.trigger.uid == caller.uid).count();
    if own >= MOST_TOGETHER || (!owns_cluster && (own >= MOST_FOR_A_USER || others.len() >= MOST_TOGETHER)) {
        return Err(Refused::QueueFull.note("there are too many triggers already; strigger --clear removes some"));
    }
    let job = trigger.job;
    let program = trigger.program.clone();
    let id = core.triggers.set(&mut core.cx, trigger);
    core.cx.log_change(caller, &format!("set trigger {id}: {program}"));
    if let Some(job) = job {
        follow_job(core, job);
    }
    Ok(())
}

fn check_form(trigger: &Trigger) -> Result<(), Refusal> {
    let refuse = |note: &str| Err(Refused::Argument.note(note));
    let events = &trigger.events;
    if events.is_empty() {
        return refuse("a trigger needs an event");
    }
    if !trigger.program.starts_with('/') || trigger.program.len() > LONGEST_PROGRAM {
        return refuse("the program must be an absolute path, and with its arguments at most 4096 bytes");
    }
    if !(-MOST_OFFSET..=MOST_OFFSET).contains(&trigger.offset) {
        return refuse("the offset is out of range");
    }
    if trigger.job.is_some() && trigger.nodes.is_some() {
        return refuse("a trigger is for a job or for nodes, not for both");
    }
    if events.len() > 1 && events.contains(&TriggerEvent::Idle) {
        return refuse("--idle has an offset of its own kind, and needs a trigger to itself");
    }
    let is_of_the_cluster = |event: &TriggerEvent| *event >= TriggerEvent::Reconfig || *event == TriggerEvent::Idle;
    match trigger.job {
        Some(_) if events.iter().any(is_of_the_cluster) => refuse("that event does not happen to a job"),
        None if events.iter().any(|event| event.is_of_a_job()) => refuse("that event needs a job"),
        _ => Ok(()),
    }
}

/// A trigger must not tell its user what they could not ask.
fn check_subject(core: &Owners, caller: &Caller, trigger: &Trigger) -> Result<(), Refusal> {
    let Some(id) = trigger.job else {
        if core.config.accounting.private_data.nodes && !core.admission.is_operator(caller) {
            return Err(Refusal::access_denied().note("slurm.conf has PrivateData=nodes"));
        }
        return Ok(());
    };
    let records = core.jobs.records(id);
    let job = records.first().ok_or_else(Refusal::unknown_job)?;
    if core.admission.authority(caller, job).is_none() {
        return Err(Refusal::access_denied().note("the job is another user's"));
    }
    if has_finished(core, id) { Err(Refusal::already_done()) } else { Ok(()) }
}

pub(crate) fn clear(core: &mut Owners, caller: &Caller, choice: &TriggerChoice) -> Result<(), Refusal> {
    if *choice == TriggerChoice::default() {
        return Err(Refused::Argument.note("name the triggers by id, job or user"));
    }
    let matching: Vec<_> = core.triggers.values().filter(|armed| choice.matches(&armed.trigger)).cloned().collect();
    if matching.iter().all(|armed| armed.is_spent) {
        return Err(Refused::NoTrigger.note("there is no such trigger"));
    }
    let is_admin = core.admission.is_admin(caller);
    let own: Vec<_> = matching.iter().filter(|armed| is_admin || armed.trigger.uid == caller.uid).collect();
    if own.is_empty() {
        return Err(Refusal::access_denied().note("only its user or an administrator may clear a trigger"));
    }
    for armed in own {
        core.triggers.remove(&mut core.cx, armed.trigger.id);
        core.cx.log_change(caller, &format!("clear trigger {}", armed.trigger.id));
    }
    Ok(())
}

/// An array's id stands for all its tasks.
fn has_finished(core: &Owners, id: JobId) -> bool {
    match core.jobs.array(id) {
        Some(array) => array.is_over(),
        None => core.jobs.get(id).is_none_or(|job| job.is_over()),
    }
}

/// For every job that has changed.
pub(super) fn job_changed(core: &mut Owners, id: JobId) {
    if core.triggers.is_empty() {
        return;
    }
    follow_job(core, id);
    if let Some(array) = core.jobs.get(id).and_then(|job| job.array.as_ref()).map(|part| part.id) {
        follow_job(core, array);
    }
}

fn follow_job(core: &mut Owners, id: JobId) {
    let job = core.jobs.cloned(id);
    for armed in core.triggers.of(Some(id)) {
        let trigger = armed.trigger.id;
        if !armed.news.is_empty() {
            continue;
        }
        if let Some(run) = job.as_ref().and_then(|job| job.run()) {
            core.triggers.watch(trigger, run.placement.nodes.iter().map(ToString::to_string).collect());
        } else {
            core.triggers.watch(trigger, BTreeSet::new());
        }
        if !has_finished(core, id) {
            let due = job.as_deref().and_then(|job| time_due(&armed, job));
            core.triggers.edit(&mut core.cx, trigger, |armed| armed.due = due);
            continue;
        }
        let has_timed_out = job.as_ref().is_some_and(|job| job.state() == JobState::Timeout);
        if armed.awaits(TriggerEvent::Fini) {
            let now = core.cx.now;
            core.triggers.note(&mut core.cx, trigger, TriggerEvent::Fini.word(), now);
        } else if armed.due.is_none() || !has_timed_out {
            core.triggers.remove(&mut core.cx, trigger);
        }
    }
}

/// A job's clock stands still while it is suspended.
fn time_due(armed: &ArmedTrigger, job: &Job) -> Option<proto::Time> {
    let is_counting = matches!(job.state(), JobState::Running | JobState::Timeout);
    if !armed.awaits(TriggerEvent::Time) || !is_counting {
        return None;
    }
    Some(job.limit_time()? + i64::from(armed.trigger.offset))
}

pub(super) fn fell_due(core: &mut Owners, id: u32) {
    let Some(armed) = core.triggers.get(&id).cloned() else { return };
    if armed.is_spent {
        core.triggers.remove(&mut core.cx, id);
    } else if armed.awaits(TriggerEvent::Idle) {
        look_for_idle_nodes(core, &armed);
    } else {
        core.triggers.fire(&mut core.cx, id);
        // One that stays may have outlived its job.
        if let Some(job) = armed.trigger.job {
            follow_job(core, job);
        }
    }
}

/// Each node is named once for each spell that it idles.
fn look_for_idle_nodes(core: &mut Owners, armed: &ArmedTrigger) {
    let id = armed.trigger.id;
    let now = core.cx.now;
    let is_idle = |node: &Node| {
        node.jobs.is_empty()
            && node.service == Service::Up
            && node.power == Power::On
            && node.last_busy + i64::from(armed.trigger.offset) <= now
    };
    let idle = core.nodes.iter().filter(|node| is_idle(node) && core.triggers.watches(&armed.trigger, &node.name));
    let idle: BTreeSet<String> = idle.map(|node| node.name.to_string()).collect();
    let news: BTreeSet<String> = idle.difference(&armed.reported).cloned().collect();
    let has_news = !news.is_empty();
    core.triggers.edit(&mut core.cx, id, |armed| {
        armed.news = news;
        armed.reported = idle;
    });
    if has_news {
        core.triggers.fire(&mut core.cx, id);
    }
    if !has_news || armed.trigger.is_permanent {
        // Only the timer moves on, so that a look that finds nothing costs no commit.
        core.triggers.edit(&mut core.cx, id, |armed| armed.due = armed.due.or(Some(now)));
        core.cx.timers.set(Timer::Trigger(id), now + IDLE_CHECK_SECONDS);
    }
}

/// For a controller that has just begun to serve.
pub(crate) fn took_control(core: &mut Owners, is_primary: bool) {
    let events = if is_primary {
        [TriggerEvent::PrimarySlurmctldResumed, TriggerEvent::PrimarySlurmctldResumedControl]
    } else {
        [TriggerEvent::PrimarySlurmctldFailure, TriggerEvent::BackupSlurmctldAssumedControl]
    };
    for event in events.into_iter().chain([TriggerEvent::Reconfig]) {
        core.triggers.happened(&mut core.cx, event);
    }
}
