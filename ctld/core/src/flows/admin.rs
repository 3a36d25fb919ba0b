//! What administrators change at once: partitions, reservations, devices and the controller itself.

use std::task::Poll;

use proto::control::{Entity, Reply, Settings, Verb};
use proto::node::ToNode;
use proto::{Caller, Refusal};

use super::node_changes::NodeChange;
use super::pace::Budget;
use super::settle::review_queue;
use super::{change_log, reservations};
use crate::io::{ClientId, Effect};
use crate::owners::Owners;
use crate::refusal::Refused;

pub(crate) fn check_admin(core: &Owners, caller: &Caller) -> Result<(), Refusal> {
    if core.admission.is_admin(caller) {
        Ok(())
    } else {
        Err(Refused::Unprivileged.note("only an administrator may do that"))
    }
}

/// `scontrol create`, `update` or `delete`, all at once. A command that names nodes is a chore instead.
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
    match entity {
        Entity::Node => {
            let mut change = NodeChange::begin(core, caller, verb, settings.clone())?;
            loop {
                if let Poll::Ready(outcome) = change.go_on(core, &mut Budget::default()) {
                    return outcome.map(|()| reply);
                }
            }
        }
        Entity::Partition => {
            core.admission.administer_partition(&mut core.cx, &core.jobs, &core.nodes, verb, settings)?;
            core.nodes.follow_partitions(core.admission.partitions.clone());
            core.scheduler.nodes_changed();
            reservations::review(core);
            review_queue(core);
        }
        Entity::Reservation => reply = reservations::administer(core, caller, verb, settings)?,
    }
    change_log::log_admin(&mut core.cx, caller, verb, entity, settings);
    Ok(reply)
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
