//! `JobSubmitPlugins=lua`: the site's job_submit.lua, which may refuse or amend submissions and updates.
//!
//! It runs on a thread of its own before the core sees the request, one call at a time, and under a time limit.

mod descriptor;
mod fields;
mod interpreter;
mod library;
mod records;
#[cfg(test)]
mod tests;
mod update;

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use conf::Config;
use interpreter::{Interpreter, Source};
use proto::control::{Settings, Target};
use proto::{Caller, Refusal, Submission};
use tokio::sync::{Mutex, Semaphore};
use tokio::time::timeout;
use trestle_core::Snapshot;

use crate::hub::Hub;

/// A call that hangs outside Lua, in `os.execute` say, cannot be stopped and keeps its thread. This many may.
const MOST_THREADS: usize = 8;
/// How long after its limit a call is taken to hang.
const OVERRUN: Duration = Duration::from_millis(250);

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

fn failed(cause: impl std::fmt::Display) -> Refusal {
    tracing::error!("job_submit.lua: {cause}");
    Refusal::new("Unspecified error").note(format!("the site's job_submit.lua failed: {cause}"))
}

impl SubmitScript {
    /// A script that does not load is an error, since what it enforces would be dropped.
    pub async fn load(config: &Config) -> Result<Self, String> {
        let script = Self { loaded: Mutex::default(), threads: Arc::new(Semaphore::new(MOST_THREADS)) };
        script.reload(config).await?;
        Ok(script)
    }

    /// Starts the script anew, so that the files that it reads are read again too.
    pub async fn reload(&self, config: &Config) -> Result<(), String> {
        let Some(path) = config.hooks.job_submit_lua.clone() else { return Ok(()) };
        let (limit, cluster) = (time_limit(config), config.client.cluster_name.clone());
        let start = move || Interpreter::start(Arc::new(Source::read(&path)?), &cluster, Instant::now() + limit);
        let interpreter = self.on_thread(limit, start).await.and_then(|started| started);
        let interpreter = interpreter.map_err(|cause| format!("job_submit.lua: {cause}"))?;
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
        messages: &mut Vec<String>,
    ) -> Result<Box<Submission>, Refusal> {
        let caller = Arc::clone(caller);
        self.call(hub, turn, messages, move |interpreter, snapshot| interpreter.submit(snapshot, &caller, submission))
            .await
    }

    /// The script is called for each job that is named, and the update is refused if it is for any.
    pub async fn modify(
        &self,
        hub: &Hub,
        turn: &Semaphore,
        caller: &Arc<Caller>,
        targets: Vec<Target>,
        settings: Settings,
        messages: &mut Vec<String>,
    ) -> Result<Settings, Refusal> {
        let caller = Arc::clone(caller);
        let modify = move |interpreter: &Interpreter, snapshot: &Arc<Snapshot>| {
            update::review(interpreter, snapshot, &caller, &targets, settings)
        };
        self.call(hub, turn, messages, modify).await
    }

    async fn call<T: Send + 'static>(
        &self,
        hub: &Hub,
        turn: &Semaphore,
        messages: &mut Vec<String>,
        work: impl FnOnce(&Interpreter, &Arc<Snapshot>) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let limit = time_limit(&hub.snapshot().config);
        let queue = async { (turn.acquire().await, self.loaded.lock().await) };
        let (_turn, mut loaded) = timeout(limit + 2 * OVERRUN, queue).await.map_err(|_| {
            Refusal::coded(proto::Code::Unavailable, "Resource temporarily unavailable")
                .note("the site's job_submit.lua is busy with other requests")
        })?;
        let (snapshot, source, interpreter) = (hub.snapshot(), loaded.source.clone(), loaded.interpreter.take());
        let run = move || {
            let deadline = Instant::now() + limit;
            let interpreter = current(&snapshot.config, source, interpreter, deadline)?;
            interpreter.begin(&snapshot, deadline);
            let outcome = work(&interpreter, &snapshot);
            Ok((interpreter.end(), outcome, interpreter))
        };
        let (said, outcome, interpreter) = self.on_thread(limit, run).await.and_then(|ran| ran).map_err(failed)?;
        *loaded = Loaded { source: Some(interpreter.source()), interpreter: Some(interpreter) };
        messages.extend(said);
        outcome
    }

    async fn on_thread<T: Send + 'static>(
        &self,
        limit: Duration,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, String> {
        let thread = Arc::clone(&self.threads).try_acquire_owned();
        let thread = thread.map_err(|_| format!("{MOST_THREADS} earlier calls have not returned"))?;
        let running = tokio::task::spawn_blocking(move || (work(), drop(thread)).0);
        timeout(limit + OVERRUN, running).await.map_err(|_| interpreter::TOO_SLOW)?.map_err(|error| error.to_string())
    }
}

/// The interpreter of the file as it is now or, if that does not load, of the last version that did.
fn current(
    config: &Config,
    source: Option<Arc<Source>>,
    interpreter: Option<Interpreter>,
    deadline: Instant,
) -> Result<Interpreter, String> {
    let start = |source| Interpreter::start(source, &config.client.cluster_name, deadline);
    let source = source.ok_or("it has not been loaded")?;
    let path: &Path = &source.path;
    if source.is_newly_changed() {
        match Source::read(path).and_then(|source| start(Arc::new(source))) {
            Ok(interpreter) => return Ok(interpreter),
            Err(cause) => tracing::error!("job_submit.lua: the last version that worked stays in use: {cause}"),
        }
    }
    interpreter.map_or_else(|| start(source), Ok)
}
