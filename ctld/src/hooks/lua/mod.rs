//! `JobSubmitPlugins=lua`: the site's job_submit.lua, which may refuse or amend submissions and updates.
//!
//! It runs on a thread of its own before the core sees the request, one call at a time, and under a time limit.

mod bitflags;
mod call;
mod descriptor;
mod fields;
mod implied;
mod interpreter;
mod job_record;
mod library;
mod records;
#[cfg(test)]
mod tests;
mod update;

use std::sync::Arc;
use std::time::{Duration, Instant};

use call::{ScriptError, failed};
use conf::Config;
pub(crate) use descriptor::Origin;
use interpreter::{Interpreter, Source};
use proto::control::{Settings, Target};
use proto::{Caller, Refusal, Submission};
use tokio::sync::{Mutex, Semaphore};
use tokio::time::timeout;
use trestle_core::Snapshot;
pub(crate) use update::Proposal;

use crate::hub::Hub;

/// A call that hangs outside Lua, in `os.execute` say, cannot be stopped and keeps its thread. This many may.
const MOST_THREADS: usize = 8;
/// How long after its limit a call is taken to hang.
const OVERRUN: Duration = Duration::from_millis(250);

#[derive(Debug, thiserror::Error)]
#[error("job_submit.lua: {0}")]
pub(crate) struct LoadError(ScriptError);

pub(crate) struct SubmitScript {
    /// Tokio's lock is fair, and each user has one place in its queue.
    loaded: Mutex<Loaded>,
    threads: Arc<Semaphore>,
}

#[derive(Default)]
struct Loaded {
    /// The last version that worked.
    source: Option<Arc<Source>>,
    /// Gone while a call has it, and for good if that call hangs.
    interpreter: Option<Interpreter>,
}

/// Short enough that the command hears the verdict before it gives up.
fn time_limit(config: &Config) -> Duration {
    Duration::from_secs(config.client.message_timeout_secs.max(1).into()) * 2 / 5
}

impl SubmitScript {
    /// A script that does not load is an error, since what it enforces would be dropped.
    pub async fn load(config: &Config) -> Result<Self, LoadError> {
        let script = Self { loaded: Mutex::default(), threads: Arc::new(Semaphore::new(MOST_THREADS)) };
        script.reload(config).await?;
        Ok(script)
    }

    /// Starts the script anew, so that the files that it reads are read again too.
    pub async fn reload(&self, config: &Config) -> Result<(), LoadError> {
        let Some(path) = config.hooks.job_submit_lua.clone() else { return Ok(()) };
        let limit = time_limit(config);
        let cluster = config.client.cluster_name.clone();
        let start = move || Interpreter::start(Arc::new(Source::read(&path)?), &cluster, Instant::now() + limit);
        let interpreter = self.on_thread(limit, start).await.map_err(LoadError)?;
        *self.loaded.lock().await = Loaded { source: Some(interpreter.source()), interpreter: Some(interpreter) };
        Ok(())
    }

    /// `turn` is the user's. What the script says to the user is added to `messages`, also when it refuses.
    pub async fn submit(
        &self,
        hub: &Hub,
        turn: &Semaphore,
        caller: &Arc<Caller>,
        submission: Box<Submission>,
        origin: Origin,
        messages: &mut Vec<String>,
    ) -> Result<Box<Submission>, Refusal> {
        let caller = Arc::clone(caller);
        let review =
            move |interpreter: &Interpreter, snapshot: &_| interpreter.submit(snapshot, &caller, submission, origin);
        self.call(hub, turn, messages, review).await
    }

    /// For each target, the settings as the script has left them, or why its jobs stay as they are.
    pub async fn modify(
        &self,
        hub: &Hub,
        turn: &Semaphore,
        caller: &Arc<Caller>,
        targets: &[Target],
        proposal: Proposal,
        messages: &mut Vec<String>,
    ) -> Result<Vec<Result<Settings, Refusal>>, Refusal> {
        let caller = Arc::clone(caller);
        let targets = targets.to_vec();
        let review = move |interpreter: &Interpreter, snapshot: &Snapshot| {
            Ok(targets.iter().map(|target| update::review(interpreter, snapshot, &caller, target, &proposal)).collect())
        };
        self.call(hub, turn, messages, review).await
    }

    async fn call<T: Send + 'static>(
        &self,
        hub: &Hub,
        turn: &Semaphore,
        messages: &mut Vec<String>,
        work: impl FnOnce(&Interpreter, &Snapshot) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let limit = time_limit(&hub.snapshot().config);
        let queue = async { (turn.acquire().await, self.loaded.lock().await) };
        let (_turn, mut loaded) = timeout(limit + 2 * OVERRUN, queue).await.map_err(|_| {
            Refusal::coded(proto::Code::Unavailable, "Resource temporarily unavailable")
                .note("the site's job_submit.lua is busy with other requests")
        })?;
        let snapshot = hub.snapshot();
        let source = loaded.source.clone();
        let interpreter = loaded.interpreter.take();
        let run = move || {
            let deadline = Instant::now() + limit;
            let interpreter = current(&snapshot.config, source, interpreter, deadline)?;
            interpreter.begin(&snapshot, deadline);
            let outcome = work(&interpreter, &snapshot);
            Ok((interpreter.end(), outcome, interpreter))
        };
        let (said, outcome, interpreter) = self.on_thread(limit, run).await.map_err(failed)?;
        *loaded = Loaded { source: Some(interpreter.source()), interpreter: Some(interpreter) };
        messages.extend(said);
        outcome
    }

    async fn on_thread<T: Send + 'static>(
        &self,
        limit: Duration,
        work: impl FnOnce() -> Result<T, ScriptError> + Send + 'static,
    ) -> Result<T, ScriptError> {
        let permit = Arc::clone(&self.threads).try_acquire_owned().map_err(|_| ScriptError::Hung(MOST_THREADS))?;
        let running = tokio::task::spawn_blocking(move || {
            let _held_until_it_returns = permit;
            work()
        });
        timeout(limit + OVERRUN, running).await.map_err(|_| ScriptError::TooSlow)??
    }
}

/// The interpreter of the file as it is now or, if that does not load, of the last version that did.
fn current(
    config: &Config,
    source: Option<Arc<Source>>,
    interpreter: Option<Interpreter>,
    deadline: Instant,
) -> Result<Interpreter, ScriptError> {
    let start = |source| Interpreter::start(source, &config.client.cluster_name, deadline);
    let source = source.ok_or(ScriptError::NotLoaded)?;
    if source.is_newly_changed() {
        match Source::read(&source.path).and_then(|source| start(Arc::new(source))) {
            Ok(interpreter) => return Ok(interpreter),
            Err(cause) => tracing::error!("job_submit.lua: the last version that worked stays in use: {cause}"),
        }
    }
    interpreter.map_or_else(|| start(source), Ok)
}
