//! What commits, and the only place from which an effect leaves.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use proto::node::{FromNode, StartStep, StepEnd, ToNode};
use proto::{Code, Exit, JobId, Refusal, StepKey};
use tracing::Level;
use trestle_core::{Change, Effect, HookKind, Input, Output, SessionId, Snapshot};

use super::inquiries::Inquiries;
use crate::clock::now_seconds;
use crate::history::submissions::Expiry;
use crate::hooks::Runner;
use crate::hub::{Ending, Hub, Message};
use crate::store::{Owed, Store, StoreError};

/// A full disk stays full for a while, and each try costs a reading of the whole state.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(500);
/// How often the things are done that no commit waits for.
const UPKEEP_EVERY: Duration = Duration::from_millis(500);
/// Slurm shows a batch job that could not be launched with the exit code `0:53`.
const LAUNCH_FAILED: u8 = 53;

pub(super) struct Batch {
    pub output: Output,
    /// The state that the output's changes lead to.
    pub snapshot: Snapshot,
}

pub(super) struct Writer {
    store: Store,
    hub: Arc<Hub>,
    programs: Arc<Runner>,
    inquiries: Inquiries,
    /// What was owed and has run, and is still stored.
    settled: Vec<u64>,
    is_deposed: bool,
    expiry: Expiry,
}

impl Writer {
    pub fn new(store: Store, hub: Arc<Hub>, programs: Arc<Runner>) -> Self {
        let inquiries = Inquiries::new(&hub);
        Self {
            store,
            hub,
            programs,
            inquiries,
            settled: Vec::new(),
            is_deposed: false,
            expiry: Expiry::new(now_seconds()),
        }
    }

    /// Returns when the core's thread has ended.
    pub fn run(mut self, batches: &Receiver<Batch>) {
        let mut upkeep_at = Instant::now() + UPKEEP_EVERY;
        loop {
            match batches.recv_timeout(upkeep_at.saturating_duration_since(Instant::now())) {
                Ok(batch) => self.write(batch),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    let plots = self.hub.plots.take_unsaved();
                    return self.upkeep(plots);
                }
            }
            if Instant::now() >= upkeep_at {
                let plots = self.hub.plots.take_due();
                self.upkeep(plots);
                upkeep_at = Instant::now() + UPKEEP_EVERY;
            }
        }
    }

    /// The core is sent the outcome.
    fn write(&mut self, Batch { output, snapshot }: Batch) {
        let Output { changes, effects } = output;
        let mut owed: Vec<Owed> =
            effects.iter().filter_map(|effect| self.programs.owed_for(effect, &snapshot)).collect();
        owed.extend(changes.iter().filter_map(|change| self.programs.owed_for_change(change, &snapshot)));
        let count = changes.len() + owed.len();
        self.hub.committing.store(count as u64, Ordering::Relaxed);
        // On a full disk a batch with nothing to write must still pass.
        let committed = if count == 0 { self.store.check_authority() } else { self.commit(&changes, &owed) };
        if let Err(error) = committed {
            return self.recover(&error);
        }
        let _previous = self.hub.publish(snapshot);
        // The core prepares the next batch while this one's effects leave.
        self.hub.send(Message::Committed);
        for effect in effects {
            self.release(effect);
        }
        for owed in owed {
            self.programs.start(owed);
        }
    }

    /// Also deletes the mail and epilogs that have run.
    fn commit(&mut self, changes: &[Change], owed: &[Owed]) -> Result<(), StoreError> {
        self.settled.extend(self.programs.take_settled());
        self.store.commit_with_owed(changes, owed, &self.settled)?;
        self.settled.clear();
        Ok(())
    }

    /// So that even an idle controller deletes what has run, and notices that it is deposed.
    fn upkeep(&mut self, mut changes: Vec<Change>) {
        changes.extend(self.expiry.due(&self.hub.reader, self.hub.config(), now_seconds()));
        match self.commit(&changes, &[]) {
            Ok(()) => {}
            Err(error @ StoreError::Deposed(_)) => self.step_aside(&error),
            Err(error) => tracing::debug!("mail and epilogs that have run stay stored for now: {error}"),
        }
        self.store.sync_receipt();
    }

    fn step_aside(&mut self, error: &StoreError) {
        if !self.is_deposed {
            tracing::error!("{error}");
        }
        self.is_deposed = true;
        self.hub.end(Ending::Deposed);
        self.hub.send(Message::Deposed);
    }

    fn recover(&mut self, error: &StoreError) {
        if let StoreError::Deposed(_) = error {
            return self.step_aside(error);
        }
        tracing::error!("cannot save the state, so the latest requests are refused: {error}");
        std::thread::sleep(PAUSE_AFTER_FAILURE);
        let refusal = Refusal::coded(Code::Unavailable, "Resource temporarily unavailable")
            .note(format!("the controller cannot save its state, so nothing was changed: {error}"));
        match self.store.load() {
            Ok(saved) => self.hub.send(Message::Failed(Box::new(saved), refusal)),
            Err(error) => {
                // Without its lock the file cannot be read, sound as it is.
                if let Err(deposed) = self.store.check_authority() {
                    return self.step_aside(&deposed);
                }
                // The core is ahead of the disk and cannot be brought back, so no later batch may be written.
                service::log::fatal(&error);
                std::process::exit(1);
            }
        }
    }

    fn release(&self, effect: Effect) {
        let routes = &self.hub.routes;
        match effect {
            Effect::Client(client, response) => routes.commands.send(client, Box::new(response)),
            Effect::Inquiry(client, inquiry) => self.inquiries.answer(client, inquiry),
            Effect::Node(session, message) => routes.nodes.send(session, message),
            Effect::StartBatch { session, start, payload, predates_containers } => {
                self.start_batch(session, start, payload, predates_containers)
            }
            Effect::Disconnect(session) => routes.nodes.close(session),
            Effect::Hook { kind: HookKind::Prolog, job, environment } => self.programs.prolog(job, environment),
            Effect::Power { program, action, nodelist } => self.programs.power(program, action, nodelist),
            // These were stored, and are started as such.
            Effect::Hook { kind: HookKind::Epilog, .. }
            | Effect::Mail { .. }
            | Effect::Trigger { .. }
            | Effect::ReservationHook(..) => {}
            Effect::Log(Level::ERROR, text) => tracing::error!("{text}"),
            Effect::Log(Level::WARN, text) => tracing::warn!("{text}"),
            Effect::Log(Level::INFO, text) => tracing::info!("{text}"),
            Effect::Log(Level::DEBUG, text) => tracing::debug!("{text}"),
            Effect::Log(_, text) => tracing::trace!("{text}"),
            Effect::Shutdown => self.hub.end(Ending::Shutdown),
        }
    }

    fn start_batch(&self, session: SessionId, mut start: Box<StartStep>, payload: JobId, predates_containers: bool) {
        match self.store.payload(payload) {
            Ok(Some(payload)) if payload.container.is_some() && predates_containers => {
                self.fail_launch(session, start.step, "its node's slurmd is too old to run containers".into());
            }
            Ok(Some(payload)) => {
                start.batch.get_or_insert_default().payload = payload;
                self.hub.routes.nodes.send(session, ToNode::StartStep(start));
            }
            // A later change in the same batch has ended the job.
            Ok(None) => tracing::debug!("step {} is not started: its script is gone", start.step),
            Err(StoreError::Damaged { cause, .. }) => self.fail_launch(session, start.step, cause),
            Err(error) => {
                tracing::error!("cannot read the script of job {}: {error}", start.step.job.job);
                // The file is at fault, not the job. The next term opens and checks the file anew, and launches the step.
                self.hub.end(Ending::Deposed);
            }
        }
    }

    /// Ends the step as its node would, had the node been unable to start it.
    fn fail_launch(&self, session: SessionId, step: StepKey, cause: String) {
        tracing::error!("job {} is not run: {cause}", step.job.job);
        // With an exit code, RequeueExit could send the job round for ever.
        let exit = Exit { code: 0, signal: LAUNCH_FAILED };
        let end = StepEnd { step, exit, launch_failure: Some(cause), ..StepEnd::default() };
        self.hub.input(Input::Node { session, message: FromNode::StepEnded(Box::new(end)) });
    }
}
