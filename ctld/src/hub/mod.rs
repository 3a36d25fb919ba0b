//! What the controller's threads share.

mod routes;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, mpsc};
use std::thread::Thread;

use arc_swap::ArcSwap;
use proto::Refusal;
pub use routes::Outbox;
use routes::Routes;
use tokio::sync::OwnedSemaphorePermit;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use trestle_core::{Input, Saved, Snapshot};

use crate::database::Reader;

/// What the core's thread is sent. The queue has no bound of its own, because every sender has one.
pub enum Message {
    Input(Input),
    /// What a node has said at once, and so is committed at once. The permit is its place in the queue.
    Metered(Vec<Input>, OwnedSemaphorePermit),
    /// The writer is ready for another batch.
    Committed,
    /// The batch is lost, so the core knows things that the disk does not and must start over from this.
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
    /// How many changes are being committed.
    pub committing: AtomicU64,
    inputs: mpsc::Sender<Message>,
    /// It is woken by hand. The channel would wake it while holding a lock that it then waits for.
    core_thread: OnceLock<Thread>,
    snapshot: ArcSwap<Snapshot>,
    endings: UnboundedSender<Ending>,
}

impl Hub {
    pub fn new(
        inputs: mpsc::Sender<Message>,
        snapshot: Snapshot,
        reader: Reader,
    ) -> (Arc<Self>, UnboundedReceiver<Ending>) {
        let (endings, receiver) = unbounded_channel();
        let snapshot = ArcSwap::from_pointee(snapshot);
        let (routes, committing, core_thread) = Default::default();
        let hub = Self { routes, reader, committing, inputs, core_thread, snapshot, endings };
        (Arc::new(hub), receiver)
    }

    /// The state as of the last commit.
    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.snapshot.load_full()
    }

    /// Gives the one before, which may be slow to free.
    pub fn publish(&self, snapshot: Snapshot) -> Arc<Snapshot> {
        self.committing.store(0, Ordering::Relaxed);
        self.snapshot.swap(Arc::new(snapshot))
    }

    /// Once the core has stopped the message is dropped, and its connection is about to be closed.
    pub fn send(&self, message: Message) {
        let _ = self.inputs.send(message);
        self.core_thread.get().into_iter().for_each(Thread::unpark);
    }

    pub fn set_core_thread(&self, thread: &Thread) {
        self.core_thread.get_or_init(|| thread.clone()).unpark();
    }

    pub fn input(&self, input: Input) {
        self.send(Message::Input(input));
    }

    /// Only the first reason counts.
    pub fn end(&self, ending: Ending) {
        let _ = self.endings.send(ending);
    }
}
