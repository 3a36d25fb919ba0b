//! swait's requests, which are answered when a job has no steps left.

use std::collections::{BTreeMap, BTreeSet};

use proto::JobId;
use proto::control::Reply;

use crate::context::Context;
use crate::io::ClientId;

/// A job is named by the first of its gang.
#[derive(Default)]
pub(crate) struct Drains {
    by_gang: BTreeSet<(JobId, ClientId)>,
    gangs: BTreeMap<ClientId, JobId>,
}

impl Drains {
    /// A command has one request at a time, so this replaces any that it had.
    pub fn add(&mut self, gang: JobId, client: ClientId) {
        self.withdraw(client);
        self.by_gang.insert((gang, client));
        self.gangs.insert(client, gang);
    }

    pub fn withdraw(&mut self, client: ClientId) {
        if let Some(gang) = self.gangs.remove(&client) {
            self.by_gang.remove(&(gang, client));
        }
    }

    fn first_of(&self, gang: JobId) -> Option<ClientId> {
        self.by_gang.range((gang, 0)..=(gang, ClientId::MAX)).next().map(|&(_, client)| client)
    }

    pub fn is_awaited(&self, gang: JobId) -> bool {
        self.first_of(gang).is_some()
    }

    pub fn answer(&mut self, cx: &mut Context, gang: JobId) {
        while let Some(client) = self.first_of(gang) {
            self.withdraw(client);
            cx.answer(client, Ok(Reply::Done));
        }
    }
}
