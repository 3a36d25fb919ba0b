//! Power saving, where it concerns more than the nodes: their jobs, reservations and plans.

use conf::hostlist;
use select_tres::NodeId;

use super::node_loss;
use crate::model::{Node, Power};
use crate::nodes::{Order, PowerEvent};
use crate::owners::Owners;

pub(super) fn timer_fired(core: &mut Owners, id: NodeId) {
    if core.nodes.get(id).is_some_and(|node| node.power == Power::On && is_spoken_for(core, node)) {
        return core.nodes.keep_up_for_now(&mut core.cx, id);
    }
    match core.nodes.power_timer_fired(&mut core.cx, id) {
        Some(PowerEvent::PoweringDown) => node_loss::disconnect(core, id),
        Some(PowerEvent::BootFailed) => node_loss::give_up_jobs_on(core, id),
        None => {}
    }
}

/// Whether it is in one of those states of SuspendExcStates that come from a reservation or from backfill's plan.
fn is_spoken_for(core: &Owners, node: &Node) -> bool {
    let reservations = || {
        let whole = core.capacity.reservations().values().filter(|it| it.is_active(core.cx.now) && !it.is_partial());
        whole.filter(|reservation| reservation.nodes.contains(&node.name))
    };
    let lists_it = |list: &str| hostlist::expand(list).is_ok_and(|names| names.iter().any(|name| **name == *node.name));
    let is_in_state = |state: &&str| match *state {
        "RESERVED" => reservations().next().is_some(),
        "MAINTENANCE" => reservations().any(|reservation| reservation.flags.maintenance),
        "PLANNED" => core.scheduler.estimates().values().any(|estimate| lists_it(&estimate.nodelist)),
        _ => false,
    };
    !node.power_down_wanted && core.nodes.exclusions().states.iter().any(is_in_state)
}

/// Call it after the node has taken the order, with the power state that it had before.
pub(super) fn follow_order(core: &mut Owners, id: NodeId, order: Order, before: Power) {
    match order {
        Order::PowerDownForce | Order::PowerUpForce => {
            node_loss::disconnect(core, id);
            node_loss::give_up_jobs_on(core, id);
        }
        // A cloud's ResumeProgram drains a node that it cannot start, and its jobs need not wait for ResumeTimeout.
        Order::Drain | Order::Fail if before == Power::PoweringUp => node_loss::give_up_jobs_on(core, id),
        _ => {}
    }
}
