//! What one node has for a request, and what it lacks. Nothing is placed.

use std::rc::Rc;
use std::sync::Arc;

use crate::fit::Fit;
use crate::fit::matcher::{Attempt, Matcher};
use crate::fit::shortage::Missing;
use crate::node::free::Card;
use crate::{Bits, Cluster, Fenced, Holding, NodeId, NodeSet, Request, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lack {
    Devices,
    Cpus,
    Memory,
    /// The jobs there keep the node from others, or the request needs it to itself.
    Solitude,
}

#[derive(Clone, Debug)]
pub struct Room {
    /// The places of the devices that are open, and that nothing holds, earmarks or fences.
    pub idle: Bits,
    pub lack: Option<Lack>,
}

impl From<Missing> for Lack {
    fn from(missing: Missing) -> Self {
        match missing {
            Missing::Gres(_) | Missing::Features | Missing::TmpDisk => Self::Devices,
            Missing::Privacy | Missing::Label | Missing::WholeNode => Self::Solitude,
            Missing::Memory | Missing::MemoryAllowance => Self::Memory,
            Missing::Sockets
            | Missing::CoresPerSocket
            | Missing::ThreadsPerCore
            | Missing::Overcommit
            | Missing::Cpus
            | Missing::CpuAllowance
            | Missing::TasksPerSocket
            | Missing::Locality => Self::Cpus,
        }
    }
}

impl Cluster {
    /// For the least part of the request, once the holdings that `stays` turns down have left.
    pub fn room(
        &self,
        request: &Request,
        uid: u32,
        id: NodeId,
        fenced: &Fenced,
        stays: impl Fn(&Holding) -> bool,
    ) -> Room {
        let Some(node) = self.node(id) else { return Room { idle: Bits::new(), lack: Some(Lack::Devices) } };
        let free = if node.holdings_and_earmarks().all(&stays) {
            node.free.clone()
        } else {
            Arc::new(node.free_with(node.holdings_and_earmarks().filter(|holding| stays(holding))))
        };
        let free = fenced.narrow(id, node, free, false);
        let idle = (0..).zip(&free.cards).filter(|(_, card)| **card == Card::Idle).map(|(place, _)| place).collect();
        let matcher = Matcher::new(Attempt::last(request, uid), &node.class, None);
        let fits = matcher.and_then(|matcher| Fit::new(Rc::new(matcher), free).check(&request.shape.least()));
        Room { idle, lack: fits.err().map(|shortage| shortage.what.into()) }
    }

    /// The nodes that `--exclusive=topo` closes to the request at present.
    pub fn closed_blocks(&self, request: &Request) -> NodeSet {
        self.kept_apart(request, Time::MIN)
    }

    /// What jobs hold of a node, and what is earmarked there.
    pub fn claims_on(&self, id: NodeId) -> impl Iterator<Item = &Holding> {
        self.node(id).into_iter().flat_map(|node| node.holdings_and_earmarks())
    }
}
