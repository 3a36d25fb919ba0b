//! The controller's HTTP server: the web page, Prometheus metrics and slurmrestd's routes.
//!
//! It has threads of its own, at a lower priority than the controller's, and reads published snapshots. Handlers are
//! plain blocking functions from a [`Visit`] to an answer.

mod answer;
mod cache;
mod exchange;
mod listen;
mod metrics;
mod page;
mod rest;
mod series;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::daemon::Portal;
use crate::view::glance::Glance;
use answer::Problem;
pub(crate) use listen::Listener;
use proto::{Caller, Refusal, Time};
pub use rest::sbatch_options;
use tokio::sync::Semaphore;
use trestle_core::Snapshot;

/// The uid of a visitor without a token. No user has it.
const ANONYMOUS: u32 = u32::MAX;

/// sbatch's reading of options, which the binary lends to the REST API.
#[derive(Clone, Copy)]
pub struct Sbatch {
    /// Makes a submission of sbatch's options.
    pub describe: fn(Vec<String>, proto::Batch) -> Result<proto::Submission, String>,
    /// Reads a signal's name or number.
    pub signal: fn(&str) -> Result<i32, String>,
}

/// What all requests share.
struct Site {
    portal: Portal,
    sbatch: Sbatch,
    cache: cache::Cache,
    series: Mutex<series::Series>,
    /// By uid: turns at a thread.
    turns: Mutex<HashMap<u32, Arc<Semaphore>>>,
    /// Held while the core is asked why a job waits, and for a pause after that.
    explaining: Mutex<()>,
}

/// One request, from a known caller.
struct Visit {
    site: Arc<Site>,
    snapshot: Arc<Snapshot>,
    caller: Arc<Caller>,
    now: Time,
    /// The last part of the path, where the route has a placeholder.
    subject: String,
    parameters: Vec<(String, String)>,
    body: hyper::body::Bytes,
}

impl Visit {
    fn parameter(&self, name: &str) -> Option<&str> {
        self.parameters.iter().rfind(|(own, value)| own == name && !value.is_empty()).map(|(_, value)| value.as_str())
    }

    fn number<T: std::str::FromStr>(&self, name: &str) -> Result<Option<T>, Problem> {
        let parse = |text: &str| text.parse().map_err(|_| Problem::bad(format!("{name}={text} is not a whole number")));
        self.parameter(name).map(parse).transpose()
    }

    fn glance(&self) -> Glance<'_> {
        Glance::new(&self.snapshot, &self.caller, self.now)
    }

    fn view(&self, request: &proto::query::Request) -> Result<proto::query::Reply, Refusal> {
        crate::view::answer(&self.snapshot, &self.caller, request, self.now)
    }

    fn history(&self, request: proto::accounting::Request) -> Result<proto::accounting::Reply, Refusal> {
        self.site.portal.history(&self.caller, &request)
    }

    /// What job_submit.lua says is added to `messages`, or to the notes of a refusal.
    fn order(
        &self,
        request: proto::control::Request,
        messages: &mut Vec<String>,
    ) -> Result<proto::control::Reply, Refusal> {
        match self.site.portal.call(&self.caller, &proto::Request::Control(request), messages) {
            Ok(proto::Response::Control(reply)) => Ok(reply),
            Ok(_) => Err(unexpected()),
            Err(refusal) => Err(messages.drain(..).fold(refusal, Refusal::note)),
        }
    }

    fn diagnostics(&self) -> Result<Box<proto::query::Diagnostics>, Refusal> {
        let request = proto::Request::Query(proto::query::Request::Diagnostics);
        match self.site.portal.call(&self.caller, &request, &mut Vec::new())? {
            proto::Response::Query(proto::query::Reply::Diagnostics(diagnostics)) => Ok(diagnostics),
            _ => Err(unexpected()),
        }
    }

    fn target(&self) -> Result<proto::control::Target, Problem> {
        use proto::query::{JOB_FORMS, parse_target};
        parse_target(&self.subject).ok_or_else(|| Problem::bad(format!("{} is no job: {JOB_FORMS}", self.subject)))
    }
}

fn unexpected() -> Refusal {
    Refusal::new("Unexpected message received")
}

fn now() -> Time {
    jiff::Timestamp::now().as_second()
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
