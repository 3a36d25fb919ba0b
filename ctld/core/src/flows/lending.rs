//! Guarantees: telling jobs and the scheduler who owns and who borrows, and telling users.

use proto::accounting::QuotaRow;
use select_tres::NodeId;

use crate::admission::{Machines, Stake};
use crate::model::Job;
use crate::owners::Owners;
use crate::timers::Timer;

/// For nodes whose state or devices may have changed.
pub(super) fn follow_nodes(core: &mut Owners, ids: impl Iterator<Item = NodeId>) {
    if core.admission.loans().is_active() {
        for node in ids.filter_map(|id| core.nodes.get(id)) {
            core.admission.follow_node(core.capacity.cluster(), node);
        }
    }
}

/// For a job that is about to start, which must not find the room that was kept for it taken.
pub(super) fn follow_earmarks(core: &mut Owners) {
    if core.admission.loans().is_active() && core.scheduler.take_earmarks_changed() {
        core.admission.expect_owners(core.scheduler.owners_earmarks());
    }
}

pub(super) fn settle(core: &mut Owners) {
    let awaited_until = core.nodes.awaited_until(core.cx.now);
    let machines = Machines { nodes: &core.nodes, capacity: &core.capacity };
    let is_reopened = core.admission.reopen_loans(&core.jobs, machines, awaited_until.is_some());
    if !is_reopened && !core.admission.loans().is_active() {
        return;
    }
    if core.scheduler.take_earmarks_changed() || is_reopened {
        core.admission.expect_owners(core.scheduler.owners_earmarks());
    }
    if let Some(until) = awaited_until {
        core.cx.timers.set_no_later_than(Timer::Schedule, until);
    }
    let changes = core.admission.settle_loans(&core.jobs, awaited_until.is_some());
    for id in changes.moved {
        let borrows = core.admission.loans().borrows(id);
        if core.jobs.get(id).is_some_and(|job| job.is_started() && job.run().is_some_and(|run| run.borrows != borrows))
        {
            core.jobs.edit_run(id, |run| run.borrows = borrows);
        }
    }
    for circle in changes.eased {
        core.scheduler.share_eased(circle);
    }
}

/// For `trestle why`: where a job stands toward its account's guarantee. Nothing for one that no guarantee bears on.
pub(super) fn explain(core: &mut Owners, job: &Job) -> Vec<String> {
    if !core.admission.loans().is_active() || job.has_ended() {
        return Vec::new();
    }
    let standing = if job.is_pending() { of_waiting(core, job) } else { of_started(core, job) };
    let Some(standing) = standing else { return Vec::new() };
    let rows = core.admission.loans().rows_for(job.standing);
    let mut lines = vec![standing.to_owned()];
    if job.standing.association == 0 {
        lines.push("Its user has no association with that account, so it draws on no guarantee.".into());
    } else if rows.is_empty() {
        lines.push("Its account has no guarantee.".into());
    }
    lines.extend(rows.iter().map(describe));
    lines
}

fn of_started(core: &Owners, job: &Job) -> Option<&'static str> {
    let loans = core.admission.loans();
    if loans.borrows(job.id) {
        let line = if job.may_requeue() {
            "It borrows, and is requeued if an owner needs the room."
        } else {
            "It borrows, and is ended if an owner needs the room."
        };
        return Some(line);
    }
    loans.owns(job.id).then_some("It is within its account's guarantee.")
}

fn of_waiting(core: &mut Owners, job: &Job) -> Option<&'static str> {
    let demand = core.verdicts(&job.spec).leading()?.clone();
    let loans = core.admission.loans();
    let nodes = core.site().candidates(&demand);
    if loans.would_be(Stake::Owned, &demand, &nodes) {
        Some("It is within its account's guarantee, so no borrower goes before it.")
    } else {
        loans.would_be(Stake::Borrowed, &demand, &nodes).then_some("It is beyond its account's guarantee.")
    }
}

fn describe(row: &QuotaRow) -> String {
    let QuotaRow { account, tres, .. } = row;
    let [guarantee, share, used, borrowed, lent] = row.texts();
    let left = if row.share == row.guarantee { String::new() } else { format!(", of which it has {share} at present") };
    format!(
        "Account {account} is guaranteed {tres}={guarantee}{left}; it uses {used}, borrows {borrowed} and lends {lent}."
    )
}
