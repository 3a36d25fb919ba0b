//! Changes to the accounts and to what is known of users, and which waiting jobs they bear on.

use proto::accounting::{Change, Reply};
use proto::{Caller, JobId, Refusal, Response};

use super::change_log;
use super::settle::review_queue;
use crate::accounts::{Difference, Drafted, Finding, Ledger};
use crate::io::{ClientId, Effect};
use crate::owners::Owners;

/// Beyond so many jobs, the scheduler's review takes them in slices.
const MOST_AT_ONCE: usize = 250;

/// `drafted` spares the core the work, if it still holds.
pub(crate) fn request(core: &mut Owners, client: ClientId, caller: &Caller, change: &Change, drafted: Option<Drafted>) {
    let outcome = carry_out(core, caller, change, drafted);
    core.cx.effect(Effect::Client(client, outcome.map_or_else(Response::Refused, Response::Accounting)));
}

fn carry_out(core: &mut Owners, caller: &Caller, change: &Change, drafted: Option<Drafted>) -> Result<Reply, Refusal> {
    // Anyone else can only choose their own defaults, which bear on no job that is in the queue.
    let is_manager = core.admission.manages_accounts(caller);
    let before = core.admission.ledger.clone();
    let adopted = drafted.and_then(|drafted| core.admission.adopt_accounts(&mut core.cx, drafted));
    let report = adopted.unwrap_or_else(|| core.admission.change_accounts(&mut core.cx, caller, change))?;
    if change.dry_run {
        return Ok(Reply::Changed(report));
    }
    if is_manager && (Ledger::resets_usage(change) || concerns_jobs(core, &before)) {
        review_queue(core);
    } else if core.admission.loans().is_active() || !core.admission.ledger.ranks_as(&before) {
        core.scheduler.priorities_changed();
    }
    change_log::log_accounts(&mut core.cx, caller, change);
    Ok(Reply::Changed(report))
}

fn concerns_jobs(core: &Owners, before: &Ledger) -> bool {
    let ledger = &core.admission.ledger;
    let difference = Difference::between(before, ledger);
    let mut one_job_of_each = core.jobs.users().into_iter().filter_map(|uid| core.jobs.of_user(uid, 0).next());
    difference.concerns_all || one_job_of_each.any(|job| difference.concerns(ledger, job.uid(), &job.spec.owner.user))
}

/// Takes in what was looked up about users and groups. The waiting jobs that a finding bears on are judged again.
pub(crate) fn learn_identities(core: &mut Owners, findings: Vec<Finding>) {
    let mut concerned: Vec<JobId> = Vec::new();
    let mut concerns_many = false;
    for finding in findings {
        let known = core.admission.ledger.identities();
        if !known.is_news(&finding) {
            continue;
        }
        let uids = match &finding {
            Finding::Person(uid, _) => vec![*uid],
            Finding::User(name, uid) => known.uid(name).into_iter().chain(*uid).collect(),
            Finding::Group(..) => {
                concerns_many = true;
                Vec::new()
            }
        };
        let jobs = uids.into_iter().flat_map(|uid| core.jobs.of_user(uid, 0));
        concerned.extend(jobs.map(|job| job.id).take(MOST_AT_ONCE + 1 - concerned.len()));
        core.admission.learn(finding);
    }
    if concerns_many || concerned.len() > MOST_AT_ONCE {
        review_queue(core);
    } else {
        core.jobs.reassess(concerned);
    }
}
