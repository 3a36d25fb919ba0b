//! The way into the controller for a server in the same process. Its methods block, so they belong on that server's threads.

use std::sync::{Arc, PoisonError, RwLock, mpsc};

use proto::transport::UNREACHABLE;
use proto::{Caller, Code, Refusal, Request, Response, accounting};
use tokio::runtime::Handle;
use trestle_core::Snapshot;

use super::server::Server;
use super::{command, queries};
use crate::hub::Hub;
use crate::{clock, history};

/// Refuses with [`Code::Unavailable`] while this controller is not the one that serves.
#[derive(Clone, Default)]
pub struct Portal(Arc<RwLock<Option<Term>>>);

#[derive(Clone)]
struct Term {
    server: Arc<Server>,
    runtime: Handle,
}

fn unavailable() -> Refusal {
    Refusal::coded(Code::Unavailable, UNREACHABLE).note("this controller is starting, stopping or standing by")
}

impl Portal {
    pub(crate) fn open(&self, server: &Arc<Server>) {
        let term = Term { server: Arc::clone(server), runtime: Handle::current() };
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = Some(term);
    }

    pub(crate) fn close(&self) {
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = None;
    }

    fn term(&self) -> Result<Term, Refusal> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).clone().ok_or_else(unavailable)
    }

    /// The state as of the last commit. This one does not block.
    pub fn snapshot(&self) -> Result<Arc<Snapshot>, Refusal> {
        Ok(self.term()?.server.hub.snapshot())
    }

    /// For reading the history in ways that no command asks for. This one does not block.
    pub(crate) fn hub(&self) -> Result<Arc<Hub>, Refusal> {
        Ok(Arc::clone(&self.term()?.server.hub))
    }

    /// This controller's place among the SlurmctldHost lines.
    pub fn place(&self) -> Result<usize, Refusal> {
        Ok(self.term()?.server.place)
    }

    /// Whom a token stands for. With one of root's or SlurmUser's, `name` may choose any user.
    pub fn identify(&self, token: &str, name: Option<&str>) -> Result<Arc<Caller>, Refusal> {
        let token = token.to_owned();
        let name = name.map(str::to_owned);
        self.run(move |server| async move {
            let caller = server.tokens.identify(&token, name.as_deref()).await?;
            server.users.admit(caller.uid)?.count_request()?;
            Ok(caller)
        })
    }

    /// Answers from history on the calling thread.
    pub fn history(&self, caller: &Caller, request: &accounting::Request) -> Result<accounting::Reply, Refusal> {
        let hub = &self.term()?.server.hub;
        history::answer(&hub.snapshot(), &hub.reader, caller, request, clock::now_seconds())
    }

    /// Treats a request as a command's. What job_submit.lua has to say is added to `messages`.
    pub fn call(
        &self,
        caller: &Arc<Caller>,
        request: &Request,
        messages: &mut Vec<String>,
    ) -> Result<Response, Refusal> {
        let caller = Arc::clone(caller);
        let frame = queries::encode(request)?;
        let (response, said) = self.run(move |server| async move {
            let mut said = Vec::new();
            Ok((command::serve_once(&server, caller, &frame, &mut said).await, said))
        })?;
        messages.extend(said);
        match response? {
            Response::Refused(refusal) => Err(refusal),
            response => Ok(response),
        }
    }

    /// Waits for work on the controller's own runtime.
    fn run<T, F>(&self, work: impl FnOnce(Arc<Server>) -> F) -> Result<T, Refusal>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, Refusal>> + Send + 'static,
    {
        let Term { server, runtime } = self.term()?;
        let (done, outcome) = mpsc::channel();
        let work = work(server);
        runtime.spawn(async move { drop(done.send(work.await)) });
        outcome.recv().map_err(|_| unavailable())?
    }
}
