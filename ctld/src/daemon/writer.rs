//! What commits, and the only place from which an effect leaves.

use std::sync::atomic::Ordering;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use proto::node::{StartStep, ToNode};
use proto::{Code, JobId, Refusal};
use tracing::Level;

use super::{Ending, Hub, Message};
use crate::core::{Effect, Output, SessionId};
use crate::hooks::Programs;
use crate::model::Snapshot;
use crate::store::{Store, StoreError};

/// A full disk stays full for a while, and each try costs a reading of the whole state.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(500);
/// Those who have waited for the controller to start are served first.
const WARM_UP_AFTER: Duration = Duration::from_millis(50);

pub(super) struct Batch {
    pub output: Output,
    /// The state that the output's changes lead to.
    pub snapshot: Snapshot,
}

pub(super) struct Writer {
    pub store: Store,
    pub hub: Arc<Hub>,
    pub programs: Programs,
}

/// Whoever holds it is through with one batch, effects included, before the next begins.
pub(super) fn lock(writer: &Mutex<Writer>) -> MutexGuard<'_, Writer> {
    // A panic on either thread ends the process, and nothing may be written until it has.
    writer.lock().unwrap_or_else(|_| std::process::exit(1))
}

/// The writer's thread. It returns when the core's has.
pub(super) fn run(writer: &Mutex<Writer>, batches: &Receiver<Batch>) {
    let warm_at = Instant::now() + WARM_UP_AFTER;
    while let Some(patience) = warm_at.checked_duration_since(Instant::now()) {
        match batches.recv_timeout(patience) {
            Ok(batch) => lock(writer).write(batch),
            Err(RecvTimeoutError::Timeout) => break,
            Err(RecvTimeoutError::Disconnected) => return,
        }
    }
    lock(writer).store.warm_up();
    batches.iter().for_each(|batch| lock(writer).write(batch));
}

impl Writer {
    /// The core is sent the outcome.
    pub fn write(&mut self, Batch { output, snapshot }: Batch) {
        self.hub.committing.store(output.changes.len() as u64, Ordering::Relaxed);
        if let Err(error) = self.store.commit(&output.changes) {
            return self.recover(&error);
        }
        let _previous = self.hub.publish(snapshot);
        // The core prepares the next batch while this one's effects leave.
        self.hub.send(Message::Committed);
        output.effects.into_iter().for_each(|effect| self.release(effect));
    }

    fn recover(&self, error: &StoreError) {
        if let StoreError::Deposed(_) = error {
            tracing::error!("{error}");
            self.hub.end(Ending::Deposed);
            return self.hub.send(Message::Deposed);
        }
        tracing::error!("cannot save the state, so the latest requests are refused: {error}");
        std::thread::sleep(PAUSE_AFTER_FAILURE);
        let refusal = Refusal::coded(Code::Unavailable, "Resource temporarily unavailable")
            .note(format!("the controller cannot save its state, so nothing was changed: {error}"));
        match self.store.load() {
            Ok(saved) => self.hub.send(Message::Failed(Box::new(saved), refusal)),
            Err(error) => {
                // The core is ahead of the disk and cannot be brought back, so no later batch may be written.
                proto::service::log::fatal(&error);
                std::process::exit(1);
            }
        }
    }

    fn release(&self, effect: Effect) {
        let routes = &self.hub.routes;
        match effect {
            Effect::Client(client, response) => routes.commands.send(client, Box::new(response)),
            Effect::Node(session, message) => routes.nodes.send(session, message),
            Effect::StartBatch { session, start, payload } => self.start_batch(session, start, payload),
            Effect::Disconnect(session) => routes.nodes.close(session),
            Effect::Hook { kind, job, environment } => self.programs.job_hook(kind, job, environment),
            Effect::Power { program, nodelist } => self.programs.power(program, nodelist),
            Effect::Mail { event, job, environment } => self.programs.mail(event, job, environment),
            Effect::Log(Level::ERROR, text) => tracing::error!("{text}"),
            Effect::Log(Level::WARN, text) => tracing::warn!("{text}"),
            Effect::Log(Level::INFO, text) => tracing::info!("{text}"),
            Effect::Log(Level::DEBUG, text) => tracing::debug!("{text}"),
            Effect::Log(_, text) => tracing::trace!("{text}"),
            Effect::Shutdown => self.hub.end(Ending::Shutdown),
        }
    }

    fn start_batch(&self, session: SessionId, mut start: Box<StartStep>, payload: JobId) {
        match self.store.payload(payload) {
            Ok(Some(payload)) => {
                start.batch.get_or_insert_default().payload = payload;
                self.hub.routes.nodes.send(session, ToNode::StartStep(start));
            }
            // A later change in the same batch has ended the job.
            Ok(None) => tracing::debug!("step {} is not started: its script is gone", start.step),
            Err(error) => {
                tracing::error!("cannot read the script of job {}: {error}", start.step.job.job);
                // The node's next registration asks for the step again.
                self.hub.routes.nodes.close(session);
            }
        }
    }
}
