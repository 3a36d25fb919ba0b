//! What administrators change: nodes, partitions, reservations, accounts and the configuration.

use std::sync::Arc;

use conf::Config;
use proto::control::{Entity, Reply, Settings, Verb};
use proto::node::ToNode;
use proto::trigger::TriggerEvent;
use proto::{Caller, Refusal, accounting};

use super::settle::review_queue;
use super::{change_log, node_loss, power, reservations, restore};
use crate::accounts::Finding;
use crate::change::Change;
use crate::io::{ClientId, Effect};
use crate::nodes::Order;
use crate::owners::Owners;
use crate::refusal::Refused;

fn check_admin(core: &Owners, caller: &Caller) -> Result<(), Refusal> {
    if core.admission.is_admin(caller) {
        Ok(())
    } else {
        Err(Refused::Unprivileged.note("only an administrator may do that"))
    }
}

/// `scontrol create`, `update` or `delete`.
pub(crate) fn administer(
    core: &mut Owners,
    caller: &Caller,
    verb: Verb,
    entity: Entity,
    settings: &Settings,
) -> Result<Reply, Refusal> {
    if entity != Entity::Reservation {
        check_admin(core, caller)?;
    }
    let mut reply = Reply::Done;
    match (entity, verb) {
        (Entity::Node, Verb::Create) => core.nodes.create(&mut core.cx, settings)?,
        (Entity::Node, Verb::Update) => update_nodes(core, caller, settings)?,
        (Entity::Node, Verb::Delete) => delete_nodes(core, settings)?,
        (Entity::Partition, _) => {
            core.admission.administer_partition(&mut core.cx, &core.jobs, &core.nodes, verb, settings)?;
            core.nodes.follow_partitions(core.admission.partitions.clone());
            core.scheduler.nodes_changed();
            reservations::review(core);
            review_queue(core);
        }
        (Entity::Reservation, _) => reply = reservations::administer(core, caller, verb, settings)?,
    }
    let deed = format!("{verb:?} {entity:?}").to_lowercase();
    core.cx.log_change(caller, &format!("{deed} {}", change_log::words(settings)));
    Ok(reply)
}

fn update_nodes(core: &mut Owners, caller: &Caller, settings: &Settings) -> Result<(), Refusal> {
    let (update, nodes) = core.nodes.check_update(settings)?;
    let mut outcome = Ok(());
    for node in nodes {
        let id = node.id;
        outcome = outcome.and(core.nodes.get(id).map_or(Ok(()), |node| update.check_resume(node)));
        let power_before = core.nodes.get(id).map(|node| node.power).unwrap_or_default();
        core.nodes.update(&mut core.cx, caller, &update, node);
        match update.order {
            Some(Order::Down) => node_loss::give_up_jobs_on(core, id),
            // The other nodes go back into service even if one cannot.
            Some(Order::Resume | Order::Undrain) => {
                outcome = outcome.and(core.nodes.keep_drained_if_unfit(&mut core.cx, id))
            }
            Some(order) => power::follow_order(core, id, order, power_before),
            None => {}
        }
    }
    if update.changes_configuration() {
        review_queue(core);
    }
    core.triggers.happened(&mut core.cx, TriggerEvent::Reconfig);
    outcome
}

fn delete_nodes(core: &mut Owners, settings: &Settings) -> Result<(), Refusal> {
    let names = core.nodes.check_deletion(&core.nodes.selected(settings)?)?;
    let mut saved = restore::export(core);
    saved.nodes.retain(|node| !names.contains(&node.name));
    restore::rebuild(core, core.config.clone(), saved)?;
    for name in names {
        core.cx.store(Change::NodeGone(name));
    }
    Ok(())
}

pub(crate) fn change_exclusions(core: &mut Owners, caller: &Caller, settings: &Settings) -> Result<Reply, Refusal> {
    check_admin(core, caller)?;
    let warnings = core.nodes.change_exclusions(&mut core.cx, settings)?;
    core.cx.log_change(caller, &format!("update {}", change_log::words(settings)));
    Ok(Reply::Lines(warnings))
}

pub(crate) fn drain_device(
    core: &mut Owners,
    caller: &Caller,
    node: &str,
    device: u32,
    reason: Option<String>,
) -> Result<(), Refusal> {
    check_admin(core, caller)?;
    let change = match &reason {
        Some(reason) => format!("drain device {device} of {node}: {reason}"),
        None => format!("resume device {device} of {node}"),
    };
    core.nodes.drain_device(&mut core.cx, node, device, reason)?;
    core.cx.log_change(caller, &change);
    Ok(())
}

pub(crate) fn reset_statistics(core: &mut Owners, caller: &Caller) -> Result<(), Refusal> {
    if !core.admission.is_operator(caller) {
        return Err(Refusal::access_denied().note("only an operator may reset the counters"));
    }
    core.cx.stats.max_cycle_micros = 0;
    core.cx.stats_at_reset = Some((core.cx.now, core.cx.stats));
    core.cx.log_change(caller, "reset the statistics");
    Ok(())
}

/// Answers before the controller stops.
pub(crate) fn shut_down(core: &mut Owners, client: ClientId, caller: &Caller, with_nodes: bool) -> Result<(), Refusal> {
    check_admin(core, caller)?;
    if with_nodes {
        core.nodes.send_to_all(&mut core.cx, &ToNode::Shutdown);
    }
    let what = if with_nodes { "the controller and the node daemons" } else { "the controller" };
    core.cx.log_change(caller, &format!("shut down {what}"));
    core.cx.answer(client, Ok(Reply::Done));
    core.cx.effect(Effect::Shutdown);
    Ok(())
}

pub(crate) fn change_accounts(
    core: &mut Owners,
    caller: &Caller,
    change: &accounting::Change,
) -> Result<accounting::Reply, Refusal> {
    // Anyone else can only choose their own defaults, which bear on no job that is in the queue.
    let is_manager = core.admission.manages_accounts(caller);
    let reply = core.admission.change_accounts(&mut core.cx, caller, change)?;
    if is_manager {
        review_queue(core);
    }
    if !change.dry_run {
        change_log::log_accounts(&mut core.cx, caller, change);
    }
    Ok(reply)
}

/// Takes in what was looked up about users and groups. The waiting jobs that a finding bears on are judged again.
pub(crate) fn learn_identities(core: &mut Owners, findings: Vec<Finding>) {
    for finding in findings {
        let known = core.admission.ledger.identities();
        if !known.is_news(&finding) {
            continue;
        }
        let uids = match &finding {
            Finding::Person(uid, _) => vec![*uid],
            Finding::User(name, uid) => known.uid(name).into_iter().chain(*uid).collect(),
            Finding::Group(..) => {
                review_queue(core);
                Vec::new()
            }
        };
        let waiting = uids.into_iter().flat_map(|uid| core.jobs.of_user(uid, 0)).filter(|job| job.is_pending());
        let waiting: Vec<_> = waiting.map(|job| job.id).collect();
        core.jobs.reassess(waiting);
        core.admission.learn(finding);
    }
}

pub(crate) fn reconfigure(core: &mut Owners, config: Arc<Config>) -> Result<(), Refusal> {
    let mut dropped = core.nodes.iter().filter(|node| node.dynamic.is_none() && config.node(&node.name).is_none());
    if let Some(node) = dropped.find(|node| !node.jobs.is_empty()) {
        return Err(Refused::Configuration
            .note(format!("node {} is no longer listed, and has jobs; drain it first", node.name)));
    }
    drop(dropped);
    let mut saved = restore::export(core);
    saved.partitions = core.admission.edits_kept_under(&config);
    // A cloud node's address is news from outside, which slurm.conf cannot bring back.
    for node in saved.nodes.iter_mut().filter(|node| node.dynamic.is_none()) {
        node.edits.retain(|(key, _)| key.starts_with("node"));
    }
    if !config.power.keep_exclusions {
        saved.exclusions.clear();
    }
    let partitions = saved.partitions.clone();
    let exclusions = saved.exclusions.clone();
    restore::rebuild(core, config, saved)?;
    core.cx.store(Change::Partitions(partitions));
    core.cx.store(Change::Exclusions(exclusions));
    core.nodes.send_to_all(&mut core.cx, &ToNode::Reconfigure);
    core.triggers.happened(&mut core.cx, TriggerEvent::Reconfig);
    core.cx.log_info("the configuration was read again".into());
    Ok(())
}
