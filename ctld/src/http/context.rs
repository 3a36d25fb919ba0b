//! What a handler is given: the request, its caller, and the ways to ask the controller.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use proto::accounting::{self, JobPage, JobQuery};
use proto::control::{Reply, Request, Target};
use proto::query::{JOB_FORMS, parse_target};
use proto::{Caller, Refusal, Time};
use tokio::sync::Semaphore;
use trestle_core::Snapshot;

use super::cache::Cache;
use super::response::{Problem, unexpected};
use crate::history;
use crate::net::Portal;
pub(super) use crate::view::ANONYMOUS;
use crate::view::View;

/// sbatch's reading of options, which the binary lends to the REST API.
#[derive(Clone, Copy)]
pub struct Sbatch {
    /// Makes a submission of sbatch's options.
    pub describe: fn(Vec<String>, proto::Batch) -> Result<proto::Submission, String>,
    /// Reads a signal's name or number.
    pub signal: fn(&str) -> Result<i32, String>,
}

/// What all requests share.
pub(super) struct Server {
    pub portal: Portal,
    pub sbatch: Sbatch,
    pub cache: Cache,
    /// By uid: permits to use a thread.
    pub permits: Mutex<HashMap<u32, Arc<Semaphore>>>,
    /// Held while the core is asked why a job waits, and for a pause after that.
    pub explaining: Mutex<()>,
}

/// One request, from a known caller.
pub(super) struct Context {
    pub server: Arc<Server>,
    pub snapshot: Arc<Snapshot>,
    pub caller: Arc<Caller>,
    pub now: Time,
    /// The part of the path for which the route has a placeholder.
    pub subject: String,
    pub parameters: Vec<(String, String)>,
    pub body: hyper::body::Bytes,
}

impl Context {
    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.parameters.iter().rfind(|(own, value)| own == name && !value.is_empty()).map(|(_, value)| value.as_str())
    }

    /// The items of a parameter that may have commas, and may be given several times.
    pub fn list(&self, name: &str) -> Vec<String> {
        let values = self.parameters.iter().filter(|(own, _)| own == name);
        let items = values.flat_map(|(_, list)| list.split(',')).map(str::trim);
        items.filter(|item| !item.is_empty()).map(str::to_owned).collect()
    }

    pub fn number<T: std::str::FromStr>(&self, name: &str) -> Result<Option<T>, Problem> {
        let parse = |text: &str| text.parse().map_err(|_| Problem::bad(format!("{name}={text} is not a whole number")));
        self.parameter(name).map(parse).transpose()
    }

    pub fn view(&self) -> View<'_> {
        View::new(&self.snapshot, &self.caller, self.now)
    }

    pub fn history(&self, request: accounting::Request) -> Result<accounting::Reply, Refusal> {
        self.server.portal.history(&self.caller, &request)
    }

    /// Reads the history as the caller, in a way that no command asks for.
    pub fn read_history<T>(&self, read: impl FnOnce(&history::Context) -> Result<T, Refusal>) -> Result<T, Refusal> {
        let hub = self.server.portal.hub()?;
        read(&history::Context::new(&self.snapshot, &hub.reader, &self.caller, self.now))
    }

    pub fn past_jobs(&self, query: JobQuery) -> Result<JobPage, Refusal> {
        match self.history(accounting::Request::Jobs(Box::new(query)))? {
            accounting::Reply::Jobs(page) => Ok(page),
            _ => Err(unexpected()),
        }
    }

    /// What job_submit.lua says is added to `messages`, or to the notes of a refusal.
    pub fn control(&self, request: Request, messages: &mut Vec<String>) -> Result<Reply, Refusal> {
        match self.server.portal.call(&self.caller, &proto::Request::Control(request), messages) {
            Ok(proto::Response::Control(reply)) => Ok(reply),
            Ok(_) => Err(unexpected()),
            Err(refusal) => Err(messages.drain(..).fold(refusal, Refusal::note)),
        }
    }

    pub fn diagnostics(&self) -> Result<Box<proto::query::Diagnostics>, Refusal> {
        let request = proto::Request::Query(proto::query::Request::Diagnostics);
        match self.server.portal.call(&self.caller, &request, &mut Vec::new())? {
            proto::Response::Query(proto::query::Reply::Diagnostics(diagnostics)) => Ok(diagnostics),
            _ => Err(unexpected()),
        }
    }

    pub fn target(&self) -> Result<Target, Problem> {
        parse_target(&self.subject).ok_or_else(|| Problem::bad(format!("{} is no job: {JOB_FORMS}", self.subject)))
    }
}

/// If the path fits the pattern, what stands for the placeholder that the pattern may have.
pub(super) fn subject_of(pattern: &str, path: &str) -> Option<String> {
    let Some((start, rest)) = pattern.split_once('{') else { return (pattern == path).then(String::new) };
    let subject = path.strip_prefix(start)?.strip_suffix(rest.split_once('}')?.1)?;
    if subject.is_empty() || subject.contains('/') {
        return None;
    }
    Some(percent_encoding::percent_decode_str(subject).decode_utf8_lossy().into_owned())
}
