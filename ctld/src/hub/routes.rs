//! The way from the writer back to each connection.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use proto::node::ToNode;
use proto::{Refusal, Response};
use tokio::sync::mpsc::error::TrySendError;
use tokio::sync::mpsc::{Receiver, Sender, channel};

/// How many messages may wait for a peer that does not read, before it is cut off. It then connects again and catches up.
const COMMAND_BACKLOG: usize = 1024;
const NODE_BACKLOG: usize = 65_536;

#[derive(Default)]
pub struct Routes {
    pub commands: Table<Box<Response>>,
    pub nodes: Table<ToNode>,
    next_id: AtomicU64,
}

pub struct Table<T>(Mutex<HashMap<u64, Sender<T>>>);

/// What is sent to one connection. The messages end when the route has been closed.
pub struct Outbox<'a, T> {
    pub id: u64,
    pub messages: Receiver<T>,
    table: &'a Table<T>,
}

impl Routes {
    pub fn open_command(&self) -> Outbox<'_, Box<Response>> {
        self.commands.open(&self.next_id, COMMAND_BACKLOG)
    }

    pub fn open_node(&self) -> Outbox<'_, ToNode> {
        self.nodes.open(&self.next_id, NODE_BACKLOG)
    }

    /// Closes every route, telling commands why, and gives an id that is above all of theirs and no later route's.
    pub fn close_all(&self, refusal: &Refusal) -> u64 {
        let mut commands = self.commands.lock();
        let mut nodes = self.nodes.lock();
        for (_, sender) in commands.drain() {
            // A command that is that far behind learns of it from the closed connection.
            let _ = sender.try_send(Box::new(Response::Refused(refusal.clone())));
        }
        nodes.clear();
        self.next_id.load(Ordering::Relaxed)
    }
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Table<T> {
    fn lock(&self) -> MutexGuard<'_, HashMap<u64, Sender<T>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn open(&self, next_id: &AtomicU64, backlog: usize) -> Outbox<'_, T> {
        let (sender, messages) = channel(backlog);
        let mut senders = self.lock();
        let id = next_id.fetch_add(1, Ordering::Relaxed);
        senders.insert(id, sender);
        Outbox { id, messages, table: self }
    }

    pub fn is_open(&self, id: u64) -> bool {
        self.lock().contains_key(&id)
    }

    /// Never waits.
    pub fn send(&self, id: u64, message: T) {
        let Some(sender) = self.lock().get(&id).cloned() else {
            return tracing::trace!("a message is dropped, because its connection is closed");
        };
        if let Err(TrySendError::Full(_)) = sender.try_send(message) {
            tracing::warn!(
                "a connection is closed because its peer has left {} messages unread",
                sender.max_capacity()
            );
            self.close(id);
        }
    }

    /// What was sent before is still delivered.
    pub fn close(&self, id: u64) {
        self.lock().remove(&id);
    }

    pub fn waiting(&self) -> u64 {
        self.lock().values().map(|sender| (sender.max_capacity() - sender.capacity()) as u64).sum()
    }
}

impl<T> Drop for Outbox<'_, T> {
    fn drop(&mut self) {
        self.table.close(self.id);
    }
}

#[cfg(test)]
mod tests {
    use proto::control::Reply;

    use super::*;

    fn done() -> Box<Response> {
        Box::new(Response::Control(Reply::Done))
    }

    #[test]
    fn a_command_that_does_not_read_is_cut_off_and_no_other() {
        let routes = Routes::default();
        let (stalled, mut other) = (routes.open_command(), routes.open_command());
        for _ in 0..=COMMAND_BACKLOG {
            routes.commands.send(stalled.id, done());
        }
        routes.commands.send(other.id, done());
        assert!(stalled.messages.is_closed());
        assert_eq!(stalled.messages.len(), COMMAND_BACKLOG);
        assert_eq!(other.messages.try_recv(), Ok(done()));
    }

    #[test]
    fn closing_all_parts_old_connections_from_new_ones() {
        let routes = Routes::default();
        let (mut command, node) = (routes.open_command(), routes.open_node());
        routes.commands.send(command.id, done());
        let oldest = routes.close_all(&Refusal::busy());
        assert!(command.id < oldest && node.id < oldest && routes.open_node().id >= oldest);
        assert_eq!(command.messages.try_recv(), Ok(done()));
        assert_eq!(command.messages.try_recv(), Ok(Box::new(Response::Refused(Refusal::busy()))));
        assert!(command.messages.is_closed() && node.messages.is_closed());
    }
}
