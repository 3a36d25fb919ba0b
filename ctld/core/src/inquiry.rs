//! Questions that take long to answer. The core hands each over with a copy of its owners, so that another thread can
//! work the answer out.

use std::fmt;

use proto::control::Reply;
use proto::{Refusal, Response};

use crate::io::{ClientId, Effect};
use crate::model::{Gang, Job};
use crate::owners::Owners;

type Question = Box<dyn FnOnce(&mut Owners) -> Result<Reply, Refusal> + Send>;

pub struct Inquiry {
    copy: Owners,
    question: Question,
}

impl Inquiry {
    /// It may take a good part of a second.
    pub fn answer(mut self) -> Response {
        (self.question)(&mut self.copy).map_or_else(Response::Refused, Response::Control)
    }
}

impl fmt::Debug for Inquiry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Inquiry")
    }
}

/// For a question about when `job` would start as one of `gangs`. Its answer goes to the client.
pub(crate) fn hand_over(
    core: &mut Owners,
    client: ClientId,
    job: &Job,
    gangs: &[Gang],
    question: impl FnOnce(&mut Owners) -> Result<Reply, Refusal> + Send + 'static,
) {
    let inquiry = Inquiry { copy: core.copy_to_explain(job, gangs), question: Box::new(question) };
    core.cx.effect(Effect::Inquiry(client, Box::new(inquiry)));
}
