//! `strigger --get`.

use proto::trigger::Trigger;

use super::access::View;

/// Others' triggers name jobs and nodes, so they are private wherever either of those is.
pub(super) fn triggers(view: &View) -> Vec<Trigger> {
    let sees_all = !view.private.jobs && !view.private.nodes;
    let set = view.snapshot.triggers.values().filter(|armed| !armed.is_spent).map(|armed| &armed.trigger);
    set.filter(|trigger| sees_all || trigger.uid == view.caller.uid).cloned().collect()
}
