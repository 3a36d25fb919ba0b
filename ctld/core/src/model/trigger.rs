//! A trigger that is set, and how near it is to firing.

use std::collections::BTreeSet;

use proto::Time;
use proto::trigger::{Trigger, TriggerEvent};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ArmedTrigger {
    pub trigger: Trigger,
    /// When its program runs, or when an `Idle` trigger next looks at its nodes.
    pub due: Option<Time>,
    /// What has happened since it last fired, as its program is to be told: nodes' names, or a word.
    pub news: BTreeSet<String>,
    /// For an `Idle` trigger that stays, the nodes that it has named and that have been idle ever since.
    pub reported: BTreeSet<String>,
    /// It has fired for good. Until `due` it gathers news, in case its program sets it again.
    pub is_spent: bool,
}

impl ArmedTrigger {
    pub fn awaits(&self, event: TriggerEvent) -> bool {
        self.trigger.events.contains(&event)
    }
}
