//! Works out explanations and trial placements, away from the core's thread and the writer's.

use std::sync::{Arc, Weak};

use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use trestle_core::{ClientId, Inquiry};

use crate::hub::Hub;

const MOST_AT_ONCE: usize = 4;

pub(super) struct Inquiries {
    runtime: Handle,
    turns: Arc<Semaphore>,
    /// An answer that outlasts the controller's term must not keep the state open.
    hub: Weak<Hub>,
}

impl Inquiries {
    pub fn new(hub: &Arc<Hub>) -> Self {
        // One core is left to everybody else.
        let turns = Arc::new(Semaphore::new(service::cores().saturating_sub(1).clamp(1, MOST_AT_ONCE)));
        Self { runtime: Handle::current(), turns, hub: Arc::downgrade(hub) }
    }

    pub fn answer(&self, client: ClientId, inquiry: Box<Inquiry>) {
        let turns = self.turns.clone();
        let hub = self.hub.clone();
        self.runtime.spawn(async move {
            let _turn = turns.acquire().await;
            if !hub.upgrade().is_some_and(|hub| hub.routes.commands.is_open(client)) {
                return tracing::debug!("a question is dropped, because its command has gone");
            }
            let answer = tokio::task::spawn_blocking(move || inquiry.answer()).await;
            if let (Ok(answer), Some(hub)) = (answer, hub.upgrade()) {
                hub.routes.commands.send(client, Box::new(answer));
            }
        });
    }
}
