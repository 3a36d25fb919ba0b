//! What the controller's threads share.

mod routes;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::Sender;

use arc_swap::ArcSwap;
use conf::Config;
use proto::Refusal;
pub use routes::Outbox;
use routes::Routes;
use tokio::sync::OwnedSemaphorePermit;
use tokio::sync::mpsc::UnboundedSender;
use trestle_core::{Input, Saved, Snapshot};

use crate::database::Reader;
use crate::history::Plots;

/// What the core's thread is sent. The queue has no bound of its own, because every sender has one.
#[allow(clippy::large_enum_variant, reason = "nearly every message is an input")]
pub enum Message {
    /// A node's input comes with its place in the queue.
    Input(Input, Option<OwnedSemaphorePermit>),
    /// The writer is ready for another batch.
    Committed,
    /// The batch is lost, so the core knows things that the disk does not and must start over from `Saved`.
    Failed(Box<Saved>, Refusal),
    /// The core may be ahead of the store for good, so nothing more of it may be shown.
    Deposed,
    Stop,
}

/// Why the controller stops serving.
#[derive(Debug, PartialEq, Eq)]
pub enum Ending {
    Signal,
    /// `scontrol shutdown`, which is meant for those that stand by too.
    Shutdown,
    /// A controller that is listed before this one is back.
    StepDown,
    /// The lease or the lock is lost, and with it the knowledge of whether the last commit was made.
    Deposed,
    Failed(String),
}

pub struct Hub {
    pub routes: Routes,
    pub reader: Reader,
    pub plots: Plots,
    /// How many changes are being committed.
    pub committing: AtomicU64,
    inputs: Sender<Message>,
    snapshot: ArcSwap<Snapshot>,
    endings: UnboundedSender<Ending>,
}

impl Hub {
    pub fn new(inputs: Sender<Message>, endings: UnboundedSender<Ending>, snapshot: Snapshot, reader: Reader) -> Self {
        let snapshot = ArcSwap::from_pointee(snapshot);
        let plots = Plots::default();
        Self { routes: Routes::default(), reader, plots, committing: AtomicU64::new(0), inputs, snapshot, endings }
    }

    /// The state as of the last commit.
    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.snapshot.load_full()
    }

    pub fn config(&self) -> Arc<Config> {
        Arc::clone(&self.snapshot.load().config)
    }

    /// Gives the snapshot before, which may be slow to free.
    pub fn publish(&self, snapshot: Snapshot) -> Arc<Snapshot> {
        self.committing.store(0, Ordering::Relaxed);
        self.snapshot.swap(Arc::new(snapshot))
    }

    pub fn send(&self, message: Message) {
        if self.inputs.send(message).is_err() {
            tracing::debug!("a message is dropped, because the controller has stopped");
        }
    }

    pub fn input(&self, input: Input) {
        self.send(Message::Input(input, None));
    }

    /// Only the first reason counts.
    pub fn end(&self, ending: Ending) {
        let _ = self.endings.send(ending);
    }
}
