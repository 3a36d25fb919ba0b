//! Taking up a new configuration by its difference from the old one, a slice at a time.
//!
//! The nodes that it drops are retired first, and until then it can still be refused. Then every owner takes up the new
//! rules at once. The nodes and the started jobs follow in slices, and the waiting jobs in the scheduler's review.

use std::sync::Arc;
use std::task::Poll;

use conf::Config;
use proto::node::ToNode;
use proto::trigger::TriggerEvent;
use proto::{JobId, Refusal};

use super::node_removal::{self, Removal};
use super::pace::{Budget, CHANGE, CHECK, GLANCE};
use super::settle::{follow_nodes, review_queue};
use super::{node_loss, watch};
use crate::model::{Job, NodeName};
use crate::nodes::Refresh;
use crate::owners::Owners;
use crate::refusal::Refused;
use crate::scheduler::Wake;
use crate::timers::Timer;

pub(super) struct Reconfiguration {
    config: Arc<Config>,
    removal: Removal,
    /// What is left to do, once the new rules are in force.
    rest: Option<Rest>,
}

struct Rest {
    old: Arc<Config>,
    refresh: Refresh,
    /// How many of the nodes that slurm.conf lists have been renewed.
    listed: usize,
    dynamic: std::vec::IntoIter<NodeName>,
    have_nodes_changed: bool,
    /// Every job from this id on has yet to be put under the new rules.
    jobs_from: Option<JobId>,
}

fn has_jobs(name: NodeName) -> Refusal {
    Refused::Configuration.note(format!("node {name} is no longer listed, and has jobs; drain it first"))
}

impl Reconfiguration {
    pub fn begin(core: &Owners, config: Arc<Config>) -> Result<Self, Refusal> {
        let mut dropped = Vec::new();
        for node in core.nodes.iter().filter(|node| node.dynamic.is_none() && config.node(&node.name).is_none()) {
            if !node.jobs.is_empty() {
                return Err(has_jobs(node.name.clone()));
            }
            dropped.push(node.name.clone());
        }
        Ok(Self { config, removal: Removal::of(dropped), rest: None })
    }

    /// Whether the new rules are in force while some nodes are still as the old file had them.
    pub fn has_stale_nodes(&self) -> bool {
        self.rest.as_ref().is_some_and(|rest| !rest.has_renewed_nodes(&self.config))
    }

    pub fn go_on(&mut self, core: &mut Owners, budget: &mut Budget) -> Poll<Result<(), Refusal>> {
        if !self.removal.retire(core, budget).map_err(has_jobs)? {
            return Poll::Pending;
        }
        let rest = self.rest.get_or_insert_with(|| take_up_rules(core, &self.config));
        let is_done =
            rest.renew_nodes(core, budget) && self.removal.remove(core, budget) && rest.renew_jobs(core, budget);
        if !is_done {
            return Poll::Pending;
        }
        core.nodes.put_in_order();
        follow_nodes(core);
        if rest.have_nodes_changed {
            review_queue(core);
        }
        node_removal::renumber_if_due(core);
        core.nodes.send_to_all(&mut core.cx, &ToNode::Reconfigure);
        core.triggers.happened(&mut core.cx, TriggerEvent::Reconfig);
        core.cx.log_info("the configuration was read again".into());
        Poll::Ready(Ok(()))
    }
}

fn take_up_rules(core: &mut Owners, config: &Arc<Config>) -> Rest {
    follow_nodes(core);
    let old = std::mem::replace(&mut core.config, config.clone());
    let old_partitions = core.admission.partitions.clone();
    let kept_leases = core.nodes.keep_leases();
    core.jobs.reconfigure(config.clone());
    let mut refresh = core.nodes.reconfigure(&mut core.cx, config.clone());
    core.capacity.reconfigure(config.clone(), &core.nodes);
    core.admission.reconfigure(&mut core.cx, config.clone(), &core.nodes);
    core.nodes.follow_partitions(core.admission.partitions.clone());

    let partitions = old_partitions.iter().map(|it| (&it.config, &it.nodes));
    let have_partitions_changed = !partitions.eq(core.admission.partitions.iter().map(|it| (&it.config, &it.nodes)));
    refresh.status |= have_partitions_changed;
    let have_rules_changed = have_partitions_changed || old != *config;
    if have_rules_changed {
        core.capacity.review_reservations_soon();
        core.scheduler.reservations_changed();
        review_queue(core);
    }
    if kept_leases && !core.nodes.keep_leases() {
        for (name, id) in core.jobs.all_lingering() {
            node_loss::wait_out_lease(core, id);
            core.jobs.stop_lingering(id, &name);
        }
    }
    // As in Slurm, a reconfiguration is also how an administrator has priorities worked out at once.
    core.cx.timers.set(Timer::Priorities, core.cx.now);
    core.cx.timers.set(Timer::History, core.cx.now);

    let unlisted = core.nodes.iter().filter(|node| node.dynamic.is_some() && config.node(&node.name).is_none());
    let dynamic: Vec<NodeName> = unlisted.map(|node| node.name.clone()).collect();
    let jobs_from = have_rules_changed.then_some(0);
    Rest { old, refresh, listed: 0, dynamic: dynamic.into_iter(), have_nodes_changed: false, jobs_from }
}

impl Rest {
    /// True once all are done.
    fn renew_nodes(&mut self, core: &mut Owners, budget: &mut Budget) -> bool {
        let config = core.config.clone();
        while !budget.is_spent() {
            let is_changed = if let Some(node) = config.nodes.get(self.listed) {
                self.listed += 1;
                core.nodes.renew_listed(&mut core.cx, node, self.refresh)
            } else if let Some(name) = self.dynamic.next() {
                core.nodes.renew_dynamic(&mut core.cx, &name, self.refresh)
            } else {
                break;
            };
            self.have_nodes_changed |= is_changed;
            let least = if self.refresh.status { CHECK } else { GLANCE };
            budget.spend(if is_changed { CHANGE } else { least });
        }
        self.has_renewed_nodes(&config)
    }

    fn has_renewed_nodes(&self, config: &Config) -> bool {
        self.listed == config.nodes.len() && self.dynamic.len() == 0
    }

    /// True once all are done.
    fn renew_jobs(&mut self, core: &mut Owners, budget: &mut Budget) -> bool {
        let Some(from) = self.jobs_from else { return true };
        let table = core.jobs.by_id().clone();
        let mut jobs = table.range(from..).map(|(_, job)| job);
        while let Some(job) = budget.next(&mut jobs) {
            if self.old.jobs.inactive_limit_secs != core.config.jobs.inactive_limit_secs {
                follow_inactive_limit(core, job.id);
            }
            if job.is_pending() {
                budget.spend(GLANCE);
            } else {
                renew_job(core, job, &self.old);
                budget.spend(CHECK);
            }
        }
        self.jobs_from = jobs.next().map(|job| job.id);
        self.jobs_from.is_none()
    }
}

/// The time that a job's command has stayed away goes on counting.
fn follow_inactive_limit(core: &mut Owners, id: JobId) {
    let timer = Timer::Unwatched(id);
    let due = core.cx.timers.get(timer);
    core.cx.timers.set(timer, None);
    watch::expect_command(core, id);
    if let Some(due) = core.cx.timers.get(timer).and(due) {
        core.cx.timers.set_no_later_than(timer, due);
    }
}

/// For a job that has started or ended. It keeps its request, and what it was given.
fn renew_job(core: &mut Owners, before: &Job, old: &Config) {
    core.jobs.retime(before.id);
    let standing = core.admission.standing(&before.spec, before.partitions().first().map_or("", String::as_str));
    let has_moved = standing != before.standing;
    // Only under limits does a charge know its nodes.
    if has_moved || old.accounting.enforce.limits != core.config.accounting.enforce.limits {
        let Some(job) = core.jobs.set_standing(before.id, standing) else { return };
        if !job.is_over() {
            core.admission.uncount_submitted(before.standing, job.task_count());
            core.admission.count_submitted(standing, job.task_count());
            core.admission.recharge(&job, false, core.cx.now);
            core.capacity.change_class(before, &job);
            core.scheduler.wake(Wake::AnyEnd);
            core.scheduler.wake(Wake::User(job.uid()));
            core.scheduler.resources_changed();
        }
    }
    if let Some(run) = before.run()
        && before.heals()
        && !before.is_over()
    {
        for node in run.nodes_at(&run.held) {
            core.nodes.shorten_lease(&mut core.cx, node, Some(before.id));
        }
        core.jobs.review_healing(before.id);
    }
}
