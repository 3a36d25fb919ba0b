//! Triggers, and the runs of their programs that are owed.

use proto::trigger::{Trigger, TriggerEvent};
use proto::{JobId, Time};
use trestle_core::ArmedTrigger;

use crate::database::Stores;

record!(TriggerRecord {
    id: u32,
    uid: u32,
    user: String,
    events: Vec<String>,
    job: Option<JobId>,
    nodes: Option<String>,
    offset: i32,
    is_permanent: bool,
    program: String,
    due: Option<Time>,
    news: Vec<String>,
    reported: Vec<String>,
    is_spent: bool,
});

record!(TriggerRun { id: u32, uid: u32, program: String, argument: String });

impl Stores<ArmedTrigger> for TriggerRecord {
    fn store(armed: &ArmedTrigger) -> Self {
        let Trigger { id, uid, user, events, job, nodes, offset, is_permanent, program } = armed.trigger.clone();
        Self {
            id,
            uid,
            user,
            events: events.into_iter().map(|event| event.word().to_owned()).collect(),
            job,
            nodes,
            offset,
            is_permanent,
            program,
            due: armed.due,
            news: armed.news.iter().cloned().collect(),
            reported: armed.reported.iter().cloned().collect(),
            is_spent: armed.is_spent,
        }
    }

    fn load(self) -> ArmedTrigger {
        let Self { id, uid, user, job, nodes, offset, is_permanent, program, due, is_spent, .. } = self;
        let events = self.events.iter().filter_map(|word| word.parse::<TriggerEvent>().ok()).collect();
        ArmedTrigger {
            trigger: Trigger { id, uid, user, events, job, nodes, offset, is_permanent, program },
            due,
            news: self.news.into_iter().collect(),
            reported: self.reported.into_iter().collect(),
            is_spent,
        }
    }
}
