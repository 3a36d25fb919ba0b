//! srun's requests for steps that wait for other steps to end.

use std::collections::BTreeMap;

use proto::{JobId, Refusal};

use super::layout::Request;
use crate::context::Context;
use crate::io::ClientId;

#[derive(Default)]
pub(crate) struct Requests {
    /// In the order of their arrival, under the first job of their gang.
    waiting: BTreeMap<JobId, Vec<Request>>,
    gangs: BTreeMap<ClientId, JobId>,
}

impl Requests {
    /// A command has one request at a time, so this replaces any that it had.
    pub fn add(&mut self, gang: JobId, request: Request) {
        self.withdraw(request.client);
        self.gangs.insert(request.client, gang);
        self.waiting.entry(gang).or_default().push(request);
    }

    pub fn withdraw(&mut self, client: ClientId) {
        if let Some(waiting) = self.gangs.remove(&client).and_then(|gang| self.waiting.get_mut(&gang)) {
            waiting.retain(|request| request.client != client);
        }
    }

    /// Takes out a gang's requests. Those that must go on waiting are to be added again, in their order.
    pub fn take(&mut self, gang: JobId) -> Vec<Request> {
        let waiting = self.waiting.remove(&gang).unwrap_or_default();
        for request in &waiting {
            self.gangs.remove(&request.client);
        }
        waiting
    }

    /// Refuses the requests that have a part in a job which has ended.
    pub fn refuse(&mut self, cx: &mut Context, gang: JobId, ended: JobId) {
        for request in self.take(gang) {
            if request.parts.iter().any(|part| part.job == ended) {
                cx.answer(request.client, Err(Refusal::already_done()));
            } else {
                self.add(gang, request);
            }
        }
    }
}
