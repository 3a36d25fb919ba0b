//! `scontrol create`, `update` and `delete` for nodes, a slice at a time.

use std::task::Poll;

use proto::control::{Entity, Settings, Verb};
use proto::trigger::TriggerEvent;
use proto::{Caller, Refusal};

use super::node_removal::{self, Removal};
use super::pace::{Budget, CHANGE, CHECK};
use super::settle::review_queue;
use super::{change_log, node_loss, power};
use crate::model::NodeName;
use crate::nodes::{NewNode, Order, Update};
use crate::owners::Owners;

pub(super) struct NodeChange {
    caller: Caller,
    verb: Verb,
    settings: Settings,
    work: Work,
    /// The first refusal of a node. The others are changed all the same.
    outcome: Result<(), Refusal>,
}

enum Work {
    Create(std::vec::IntoIter<NewNode>),
    Update { update: Box<Update>, names: Vec<NodeName>, checked: usize, done: usize },
    Delete(Removal),
}

impl NodeChange {
    pub fn begin(core: &Owners, caller: &Caller, verb: Verb, settings: Settings) -> Result<Self, Refusal> {
        let work = match verb {
            Verb::Create => Work::Create(core.nodes.check_creation(&settings)?.into_iter()),
            Verb::Update => {
                let (update, names) = core.nodes.read_update(&settings)?;
                Work::Update { update: Box::new(update), names, checked: 0, done: 0 }
            }
            Verb::Delete => Work::Delete(Removal::of(core.nodes.check_deletion(&core.nodes.selected(&settings)?)?)),
        };
        Ok(Self { caller: caller.clone(), verb, settings, work, outcome: Ok(()) })
    }

    pub fn go_on(&mut self, core: &mut Owners, budget: &mut Budget) -> Poll<Result<(), Refusal>> {
        if !self.take_slice(core, budget)? {
            return Poll::Pending;
        }
        change_log::log_admin(&mut core.cx, &self.caller, self.verb, Entity::Node, &self.settings);
        Poll::Ready(std::mem::replace(&mut self.outcome, Ok(())))
    }

    /// True once all is done. After an error, nothing has been changed.
    fn take_slice(&mut self, core: &mut Owners, budget: &mut Budget) -> Result<bool, Refusal> {
        let outcome = &mut self.outcome;
        let mut note = |result: Result<(), Refusal>| {
            if outcome.is_ok() {
                *outcome = result;
            }
        };
        match &mut self.work {
            Work::Create(nodes) => {
                while let Some(node) = budget.next(nodes) {
                    note(core.nodes.create(&mut core.cx, &self.settings, node));
                    budget.spend(CHANGE);
                }
                Ok(nodes.len() == 0)
            }
            Work::Update { update, names, checked, done } => {
                while *checked < names.len() && !budget.is_spent() {
                    let node = core.nodes.check_update(update, &names[*checked], *checked);
                    let node = node.inspect_err(|_| core.nodes.reinstate_all())?;
                    // Or the jobs that one slice has ended would start again on the nodes of the next.
                    if update.closes_nodes() {
                        core.nodes.retire(node.id);
                    }
                    *checked += 1;
                    budget.spend(CHECK);
                }
                while *done < names.len() && !budget.is_spent() {
                    let jobs = core.nodes.named(&names[*done]).map_or(0, |node| node.jobs.len() as i64);
                    note(update_node(core, &self.caller, update, &names[*done], *done));
                    *done += 1;
                    // Each job that the order has ended is stored too.
                    budget.spend(if update.closes_nodes() { CHANGE * (1 + jobs) } else { CHANGE });
                }
                let is_done = *done == names.len();
                if is_done {
                    finish_update(core, update);
                }
                Ok(is_done)
            }
            Work::Delete(removal) => {
                let is_retired =
                    removal.retire(core, budget).map_err(|name| Refusal::busy().note(format!("{name} has jobs")))?;
                let is_done = is_retired && removal.remove(core, budget);
                if is_done {
                    node_removal::renumber_if_due(core);
                }
                Ok(is_done)
            }
        }
    }
}

fn update_node(core: &mut Owners, caller: &Caller, update: &Update, name: &str, index: usize) -> Result<(), Refusal> {
    if let Some(id) = core.nodes.id_of(name) {
        core.nodes.reinstate(id);
    }
    // The node may have changed since all were checked.
    let checked = core.nodes.check_update(update, name, index)?;
    let id = checked.id;
    let Some(before) = core.nodes.get(id).cloned() else { return Ok(()) };
    let mut outcome = update.check_resume(&before);
    core.nodes.update(&mut core.cx, caller, update, checked);
    match update.order {
        Some(Order::Down) => node_loss::give_up_jobs_on(core, id),
        Some(Order::Resume | Order::Undrain) => {
            outcome = outcome.and(core.nodes.keep_drained_if_unfit(&mut core.cx, id))
        }
        Some(order) => power::follow_order(core, id, order, before.power),
        None => {}
    }
    outcome
}

fn finish_update(core: &mut Owners, update: &Update) {
    if update.changes_fit() {
        review_queue(core);
    } else if update.changes_weight() {
        core.scheduler.abandon_cycle();
    }
    core.triggers.happened(&mut core.cx, TriggerEvent::Reconfig);
}
