//! MPI start-up traffic between a step's nodes, which srun passes on without reading it.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

use crate::Bytes;

/// A gather's result is cut into pieces of this size, so that each fits a frame.
const PIECE: usize = 256 * 1024;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ToPeers {
    /// This node's part of a gather among `nodes`, or among all if that is empty. Gathers with the same tag and nodes
    /// complete in the order in which they were begun.
    Gather {
        tag: Bytes,
        nodes: Vec<u32>,
        data: Bytes,
    },
    Send {
        node: u32,
        data: Bytes,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FromPeers {
    /// A piece of all the nodes' parts, joined in node order.
    Gathered {
        tag: Bytes,
        data: Bytes,
        last: bool,
    },
    Sent {
        node: u32,
        data: Bytes,
    },
}

/// The gathers under way among the nodes of one step.
#[derive(Debug)]
pub struct Exchange {
    node_count: u32,
    gathers: BTreeMap<(Bytes, Vec<u32>), BTreeMap<u32, VecDeque<Bytes>>>,
}

impl Exchange {
    pub fn new(node_count: u32) -> Self {
        Self { node_count, gathers: BTreeMap::new() }
    }

    /// Takes a message from the node at place `from`, and calls `send` with each place and message that follows.
    pub fn route(&mut self, from: u32, message: ToPeers, mut send: impl FnMut(u32, FromPeers)) {
        match message {
            ToPeers::Send { node, data } if node < self.node_count => send(node, FromPeers::Sent { node: from, data }),
            ToPeers::Send { .. } => {}
            ToPeers::Gather { tag, nodes, data } => self.gather(from, (tag, nodes), data, &mut send),
        }
    }

    fn gather(&mut self, from: u32, key: (Bytes, Vec<u32>), data: Bytes, send: &mut dyn FnMut(u32, FromPeers)) {
        let expected = if key.1.is_empty() { self.node_count as usize } else { key.1.len() };
        let parts = self.gathers.entry(key.clone()).or_default();
        parts.entry(from).or_default().push_back(data);
        if parts.len() < expected {
            return;
        }
        let members: Vec<u32> = parts.keys().copied().collect();
        let whole: Vec<u8> = parts.values_mut().filter_map(VecDeque::pop_front).flat_map(|part| part.0).collect();
        parts.retain(|_, queue| !queue.is_empty());
        if parts.is_empty() {
            self.gathers.remove(&key);
        }
        let pieces: Vec<&[u8]> = if whole.is_empty() { vec![&[]] } else { whole.chunks(PIECE).collect() };
        for node in members {
            for (index, piece) in pieces.iter().enumerate() {
                let last = index + 1 == pieces.len();
                send(node, FromPeers::Gathered { tag: key.0.clone(), data: (*piece).into(), last });
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gather(exchange: &mut Exchange, from: u32, nodes: &[u32], data: &str) -> Vec<(u32, String, bool)> {
        let mut sent = Vec::new();
        let message = ToPeers::Gather { tag: "t".into(), nodes: nodes.to_vec(), data: data.into() };
        exchange.route(from, message, |node, message| {
            if let FromPeers::Gathered { data, last, .. } = message {
                sent.push((node, data.lossy().into_owned(), last));
            }
        });
        sent
    }

    #[test]
    fn gathers_complete_in_order_and_join_parts_by_node() {
        let mut exchange = Exchange::new(2);
        assert_eq!(gather(&mut exchange, 1, &[], "b"), []);
        assert_eq!(gather(&mut exchange, 1, &[], "d"), []);
        assert_eq!(gather(&mut exchange, 0, &[], "a"), [(0, "ab".into(), true), (1, "ab".into(), true)]);
        assert_eq!(gather(&mut exchange, 0, &[], "c"), [(0, "cd".into(), true), (1, "cd".into(), true)]);
        assert!(exchange.gathers.is_empty());
    }

    #[test]
    fn a_gather_among_some_nodes_waits_for_no_other() {
        let mut exchange = Exchange::new(3);
        assert_eq!(gather(&mut exchange, 0, &[0, 2], ""), []);
        assert_eq!(gather(&mut exchange, 2, &[0, 2], ""), [(0, String::new(), true), (2, String::new(), true)]);
    }

    #[test]
    fn a_large_result_comes_in_pieces() {
        let sent = gather(&mut Exchange::new(1), 0, &[], &"x".repeat(PIECE + 1));
        let shape: Vec<_> = sent.iter().map(|(_, data, last)| (data.len(), *last)).collect();
        assert_eq!(shape, [(PIECE, false), (1, true)]);
    }
}
