//! Taking a Slurm site over: its accounts, usage, reservations, closed nodes and queue, in one commit.
//!
//! Only the accounts can be refused, and they go first. Any later item that does not fit is left out and reported.

use proto::control::{Entity, Verb};
use proto::import::{ClosedNode, Present, Report, Reservation, Tally, Usage};
use proto::{Caller, JobId, Refusal, Response, Time, accounting};

use super::imported_jobs::{self, cause};
use super::settle::review_queue;
use super::{admin, holds};
use crate::change::HistoryEntry;
use crate::import::{ImportEntry, ImportStep, Imported, Takeover};
use crate::io::{ClientId, Effect};
use crate::model::{Hold, NodeReason};
use crate::owners::Owners;

pub(crate) fn request(core: &mut Owners, client: ClientId, step: ImportStep) {
    let response = match take_step(core, step) {
        Ok(report) => Response::Accounting(accounting::Reply::Imported(Box::new(report))),
        Err(refusal) => Response::Refused(refusal),
    };
    core.cx.effect(Effect::Client(client, response));
}

fn take_step(core: &mut Owners, step: ImportStep) -> Result<Report, Refusal> {
    match step {
        ImportStep::Record(entry) => {
            core.cx.tell_history(HistoryEntry::Import(entry));
            Ok(Report::default())
        }
        ImportStep::TakeOver(takeover) => take_over(core, *takeover),
        ImportStep::Release(caller) => Ok(release(core, &caller)),
    }
}

fn take_over(core: &mut Owners, takeover: Takeover) -> Result<Report, Refusal> {
    let Takeover { caller, accounts, last_ids, taken, began, present, jobs, earlier: mut imported } = takeover;
    let Present { usage, reservations, nodes, events, next_job_id, has_queue } = present;
    if core.admission.ledger.last_ids() != last_ids {
        return Err(Refusal::new("The accounts have changed during the import").note("run it again"));
    }
    core.admission.change_accounts(&mut core.cx, &caller, &accounts)?;
    let mut report = Report::default();
    let (last_association, last_qos) = core.admission.ledger.last_ids();
    report.associations.added = (last_association - last_ids.0).into();
    report.qos.added = (last_qos - last_ids.1).into();

    let is_newer = taken.is_some_and(|taken| taken > imported.taken);
    let taken = taken.unwrap_or(core.cx.now);
    if !usage.is_empty() {
        report.usage = book_usage(core, usage, taken, &mut imported);
    }
    // Before the nodes are closed, since a reservation by count takes only nodes that are in service.
    for reservation in &reservations {
        let outcome = reserve(core, &caller, reservation, is_newer);
        count(&mut report.reservations, &reservation.name, outcome);
    }
    for node in &nodes {
        let outcome = close_node(core, &caller, node);
        count(&mut report.nodes, &node.name, outcome);
    }
    core.jobs.raise_next_id(next_job_id);
    if has_queue {
        imported_jobs::bring(core, jobs, is_newer, &mut imported, &mut report);
    }
    report.next_job_id = core.jobs.next_id();
    review_queue(core);

    if is_newer {
        imported.taken = taken;
    }
    if !events.is_empty() {
        imported.cut_events = events;
        for event in &mut imported.cut_events {
            event.end = Some(taken.max(event.start));
        }
    }
    core.cx.tell_history(HistoryEntry::Import(ImportEntry::Done { imported: Box::new(imported), began }));
    core.cx.log_change(&caller, &format!("import from Slurm, with {} new waiting jobs", report.waiting_jobs.added));
    Ok(report)
}

/// The outcome says whether the item is new.
fn count(tally: &mut Tally, name: &str, outcome: Result<bool, Refusal>) {
    match outcome {
        Ok(is_new) => tally.added += u64::from(is_new),
        Err(refusal) => tally.left_out.push((name.to_owned(), cause(&refusal))),
    }
}

fn book_usage(core: &mut Owners, usage: Vec<Usage>, taken: Time, imported: &mut Imported) -> Tally {
    let (known, unknown): (Vec<_>, Vec<_>) = usage.into_iter().partition(|it| core.admission.ledger.has_holder_of(it));
    core.admission.replace_imported_usage((&imported.usage, imported.usage_at), (&known, taken), core.cx.now);
    let repeated = if imported.usage_at == taken { imported.usage.len() } else { 0 };
    let added = known.len().saturating_sub(repeated) as u64;
    imported.usage = known;
    imported.usage_at = taken;
    let explain = |usage: Usage| {
        let kind = if usage.qos.is_empty() { "association" } else { "QOS" };
        let mut names = vec![usage.qos, usage.account, usage.user, usage.partition];
        names.retain(|name| !name.is_empty());
        (names.join("/"), format!("there is no such {kind}"))
    };
    Tally { added, left_out: unknown.into_iter().map(explain).collect() }
}

/// One that exists is changed only by a newer export.
fn reserve(core: &mut Owners, caller: &Caller, reservation: &Reservation, is_newer: bool) -> Result<bool, Refusal> {
    let exists = core.capacity.reservations().contains_key(&reservation.name);
    if exists && !is_newer {
        return Ok(false);
    }
    // It is made as of its start, because a start in the past is refused.
    let now = core.cx.now;
    core.cx.now = now.min(reservation.start);
    let verb = if exists { Verb::Update } else { Verb::Create };
    let outcome = admin::administer(core, caller, verb, Entity::Reservation, &reservation.settings);
    core.cx.now = now;
    core.capacity.note_last_use([reservation.name.as_str()], now);
    core.capacity.index_reservations(&mut core.cx, &core.nodes);
    outcome.map(|_| !exists)
}

fn close_node(core: &mut Owners, caller: &Caller, closed: &ClosedNode) -> Result<bool, Refusal> {
    let has_reason = |reason: &NodeReason| reason.text == closed.reason;
    if core.nodes.named(&closed.name).is_some_and(|node| node.reason.as_ref().is_some_and(has_reason)) {
        return Ok(false);
    }
    // Setting a node down would end the jobs that it has been given here.
    let is_busy = core.nodes.named(&closed.name).is_some_and(|node| !node.jobs.is_empty());
    let state = if is_busy { "DRAIN" } else { closed.state.as_str() };
    let words = [("NodeName", closed.name.as_str()), ("State", state), ("Reason", closed.reason.as_str())];
    let settings = words.map(|(key, value)| (key.to_owned(), value.to_owned())).to_vec();
    admin::administer(core, caller, Verb::Update, Entity::Node, &settings)?;
    if let Some(id) = core.nodes.id_of(&closed.name) {
        let time = closed.time.unwrap_or(core.cx.now);
        let reason = NodeReason { text: closed.reason.clone(), user: closed.user.clone(), uid: closed.uid, time };
        core.nodes.restore_reason(id, reason);
    }
    Ok(true)
}

fn release(core: &mut Owners, caller: &Caller) -> Report {
    let held: Vec<_> = core.jobs.unfinished().filter(|job| job.hold == Some(Hold::Imported)).cloned().collect();
    let mut submitted: Vec<JobId> = held.iter().map(|job| job.submitted_id()).collect();
    submitted.sort_unstable();
    submitted.dedup();
    for job in held {
        holds::set(core, &job, None);
    }
    core.cx.log_change(caller, &format!("release {} imported jobs", submitted.len()));
    Report { waiting_jobs: Tally { added: submitted.len() as u64, ..Tally::default() }, ..Report::default() }
}
