//! The owner of triggers: which are set, what each has seen, and when its program is to run.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Deref;
use std::sync::Arc;

use imbl::OrdMap;
use proto::trigger::{Trigger, TriggerEvent};
use proto::{JobId, Time};

use crate::change::Change;
use crate::context::Context;
use crate::io::Effect;
use crate::model::{ArmedTrigger, Node};
use crate::timers::Timer;

/// How long a program has to set its trigger again without missing an event.
const REARM_SECONDS: i64 = 15;

/// By id.
pub type TriggerTable = OrdMap<u32, Arc<ArmedTrigger>>;

#[derive(Default)]
pub(crate) struct Triggers {
    table: TriggerTable,
    last_id: u32,
    by_job: BTreeSet<(JobId, u32)>,
    /// Those that name no job.
    of_the_cluster: BTreeSet<u32>,
    /// The nodes that a trigger is confined to: those that it names, or its job's.
    watched: BTreeMap<u32, BTreeSet<String>>,
    by_node: BTreeSet<(String, u32)>,
    conditions: BTreeMap<String, Condition>,
}

/// What triggers can see of a node.
#[derive(Clone, Copy, PartialEq)]
struct Condition {
    is_down: bool,
    is_draining: bool,
    is_drained: bool,
    is_failing: bool,
}

impl Condition {
    fn of(node: &Node) -> Self {
        let drains = node.drain && !node.failing;
        Self {
            is_down: node.is_down(),
            is_draining: drains && !node.jobs.is_empty(),
            is_drained: drains && node.jobs.is_empty(),
            is_failing: node.failing,
        }
    }

    fn is_in_service(self) -> bool {
        !(self.is_down || self.is_draining || self.is_drained || self.is_failing)
    }

    fn events_since(self, before: Self) -> impl Iterator<Item = TriggerEvent> {
        let changes = [
            (TriggerEvent::Down, self.is_down && !before.is_down),
            (TriggerEvent::Up, !self.is_down && before.is_down),
            (TriggerEvent::Draining, self.is_draining && !before.is_draining),
            (TriggerEvent::Drained, self.is_drained && !before.is_drained),
            (TriggerEvent::Fail, self.is_failing && !before.is_failing),
            (TriggerEvent::Resume, self.is_in_service() && !before.is_in_service()),
        ];
        changes.into_iter().filter(|(_, has_happened)| *has_happened).map(|(event, _)| event)
    }
}

/// Anyone may read the table, and only `Triggers` changes it.
impl Deref for Triggers {
    type Target = TriggerTable;

    fn deref(&self) -> &TriggerTable {
        &self.table
    }
}

impl Triggers {
    /// How the nodes stand now is no news.
    pub fn new<'a>(cx: &mut Context, saved: Vec<ArmedTrigger>, nodes: impl Iterator<Item = &'a Node>) -> Self {
        let conditions = nodes.map(|node| (node.name.to_string(), Condition::of(node))).collect();
        let mut triggers = Self { conditions, ..Self::default() };
        for armed in saved {
            triggers.enter(cx, armed);
        }
        triggers
    }

    /// After a rebuild, which thus gives no id out again.
    pub fn take_over(&mut self, old: &Self) {
        self.last_id = old.last_id;
    }

    fn enter(&mut self, cx: &mut Context, armed: ArmedTrigger) {
        let id = armed.trigger.id;
        self.last_id = self.last_id.max(id);
        match armed.trigger.job {
            Some(job) => self.by_job.insert((job, id)),
            None => self.of_the_cluster.insert(id),
        };
        if let Some(list) = &armed.trigger.nodes {
            self.watch(id, conf::hostlist::expand(list).unwrap_or_default().into_iter().collect());
        }
        cx.timers.set(Timer::Trigger(id), armed.due);
        self.table.insert(id, Arc::new(armed));
    }

    /// Those of one job, or else those that name none.
    pub fn of(&self, job: Option<JobId>) -> Vec<Arc<ArmedTrigger>> {
        let ids: Vec<u32> = match job {
            Some(job) => self.by_job.range((job, 0)..=(job, u32::MAX)).map(|&(_, id)| id).collect(),
            None => self.of_the_cluster.iter().copied().collect(),
        };
        ids.iter().filter_map(|id| self.table.get(id).cloned()).collect()
    }

    /// The trigger that differs from this one only in its id.
    pub fn twin_of(&self, trigger: &Trigger) -> Option<Arc<ArmedTrigger>> {
        self.of(trigger.job)
            .into_iter()
            .find(|other| other.trigger == Trigger { id: other.trigger.id, ..trigger.clone() })
    }

    /// Gives the trigger its id. It takes over what a spent twin has gathered.
    pub fn set(&mut self, cx: &mut Context, trigger: Trigger) -> u32 {
        let mut armed = ArmedTrigger::default();
        if let Some(twin) = self.twin_of(&trigger) {
            self.remove(cx, twin.trigger.id);
            armed.news = twin.news.clone();
            armed.reported = twin.reported.clone();
        }
        let id = self.last_id.saturating_add(1);
        armed.trigger = Trigger { id, ..trigger };
        if armed.awaits(TriggerEvent::Idle) {
            armed.due = Some(cx.now);
        } else if !armed.news.is_empty() {
            armed.due = Some(due_after_event(&armed, cx.now));
        }
        cx.store(Change::Trigger(Arc::new(armed.clone())));
        self.enter(cx, armed);
        id
    }

    pub fn remove(&mut self, cx: &mut Context, id: u32) {
        let Some(armed) = self.table.remove(&id) else { return };
        match armed.trigger.job {
            Some(job) => self.by_job.remove(&(job, id)),
            None => self.of_the_cluster.remove(&id),
        };
        self.watch(id, BTreeSet::new());
        cx.timers.set(Timer::Trigger(id), None);
        cx.store(Change::TriggerGone(id));
    }

    pub fn edit(&mut self, cx: &mut Context, id: u32, edit: impl FnOnce(&mut ArmedTrigger)) {
        let Some(armed) = self.table.get_mut(&id) else { return };
        let mut edited = ArmedTrigger::clone(armed);
        edit(&mut edited);
        cx.timers.set(Timer::Trigger(id), edited.due);
        if edited != **armed {
            *armed = Arc::new(edited);
            cx.store(Change::Trigger(armed.clone()));
        }
    }

    /// Confines a trigger to these nodes.
    pub fn watch(&mut self, id: u32, nodes: BTreeSet<String>) {
        for name in self.watched.remove(&id).unwrap_or_default() {
            self.by_node.remove(&(name, id));
        }
        if !nodes.is_empty() {
            self.by_node.extend(nodes.iter().map(|name| (name.clone(), id)));
            self.watched.insert(id, nodes);
        }
    }

    pub fn watches(&self, trigger: &Trigger, node: &str) -> bool {
        is_of_every_node(trigger) || self.watched.get(&trigger.id).is_some_and(|nodes| nodes.contains(node))
    }

    pub fn node_changed(&mut self, cx: &mut Context, node: &Node) {
        let name = node.name.to_string();
        let condition = Condition::of(node);
        let before = self.conditions.insert(name.clone(), condition).unwrap_or(condition);
        for event in condition.events_since(before) {
            let confined = self.by_node.range((name.clone(), 0)..=(name.clone(), u32::MAX));
            let mut watching: Vec<_> = confined.filter_map(|(_, id)| self.table.get(id).cloned()).collect();
            watching.extend(self.of(None).into_iter().filter(|armed| is_of_every_node(&armed.trigger)));
            for armed in watching.iter().filter(|armed| armed.awaits(event)) {
                self.note(cx, armed.trigger.id, &name, cx.now);
            }
        }
    }

    pub fn node_removed(&mut self, name: &str) {
        self.conditions.remove(name);
    }

    /// For an event of the configuration or of a controller.
    pub fn happened(&mut self, cx: &mut Context, event: TriggerEvent) {
        for armed in self.of(None).iter().filter(|armed| armed.awaits(event)) {
            self.note(cx, armed.trigger.id, event.word(), cx.now);
        }
    }

    /// The first news starts the trigger's offset, and all that comes until that is over joins it.
    pub fn note(&mut self, cx: &mut Context, id: u32, news: &str, time: Time) {
        self.edit(cx, id, |armed| {
            if armed.news.is_empty() && !armed.is_spent {
                armed.due = Some(due_after_event(armed, time));
            }
            armed.news.insert(news.to_owned());
        });
    }

    /// Has the trigger's program run, with its job's id or else its news as the last argument.
    pub fn fire(&mut self, cx: &mut Context, id: u32) {
        let Some(armed) = self.table.get(&id).cloned() else { return };
        let trigger = armed.trigger.clone();
        let argument = trigger.job.map_or_else(|| conf::hostlist::compress_sorted(&armed.news), |job| job.to_string());
        let stays = trigger.is_permanent && !trigger.events.iter().any(|event| event.is_of_a_job());
        cx.log_info(format!("trigger {id} of {} fires for {argument}: {}", trigger.user, trigger.program));
        cx.effect(Effect::Trigger { trigger, argument });
        if !stays && armed.trigger.job.is_some() {
            return self.remove(cx, id);
        }
        let now = cx.now;
        self.edit(cx, id, |armed| {
            armed.news.clear();
            armed.is_spent = !stays;
            armed.due = armed.is_spent.then_some(now + REARM_SECONDS);
        });
    }
}

fn is_of_every_node(trigger: &Trigger) -> bool {
    trigger.job.is_none() && trigger.nodes.is_none()
}

/// No event but a time limit is known beforehand.
fn due_after_event(armed: &ArmedTrigger, time: Time) -> Time {
    time + i64::from(armed.trigger.offset.max(0))
}
