//! A node, and who holds what on it.

pub mod class;
pub mod free;
pub mod spec;

use std::sync::Arc;

use self::class::Class;
use self::free::Free;
use self::spec::{NodeSpec, Status};
use crate::{Bits, Holder, NodeShare, Terms, Time, Totals, allocation};

/// One holder's part of a node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Holding {
    pub holder: Holder,
    pub uid: u32,
    pub share: NodeShare,
    pub terms: Terms,
    pub until: Time,
    /// It keeps its memory and devices, but not its CPUs.
    pub suspended: bool,
}

/// A node and who holds what on it.
#[derive(Clone, Debug)]
pub struct Node {
    pub(crate) spec: Arc<NodeSpec>,
    pub(crate) class: Arc<Class>,
    pub(crate) status: Status,
    pub(crate) closed: Bits,
    pub(crate) holdings: Vec<Arc<Holding>>,
    /// Follows from the rest.
    pub(crate) free: Arc<Free>,
}

impl Node {
    pub fn spec(&self) -> &NodeSpec {
        &self.spec
    }

    pub fn status(&self) -> Status {
        self.status
    }

    /// The places of the devices that get no new jobs.
    pub fn closed(&self) -> &Bits {
        &self.closed
    }

    pub fn holdings(&self) -> impl Iterator<Item = &Holding> {
        self.holdings.iter().map(Arc::as_ref)
    }

    /// The CPUs that are not reserved for the system: `CPUEfctv=`.
    pub fn usable_cpus(&self) -> &Bits {
        &self.class.usable_cpus
    }

    pub fn used_cpus(&self) -> Bits {
        self.class.usable_cpus.difference(&self.free.cpus)
    }

    pub fn used_memory_mb(&self) -> u64 {
        self.class.memory_mb - self.free.memory_mb
    }

    /// The sum of its holdings, for `AllocTRES=`.
    pub fn used(&self) -> Totals {
        let sum = Totals::of(self.holdings().map(|holding| &holding.share));
        Totals { nodes: sum.nodes.min(1), cpus: self.used_cpus().len().into(), memory_mb: self.used_memory_mb(), ..sum }
    }

    /// `Gres=`; empty if it has none.
    pub fn describe_gres(&self) -> String {
        self.spec.inventory.describe(self.class.cores_per_socket)
    }

    /// `GresUsed=`; empty if it has none.
    pub fn describe_gres_used(&self) -> String {
        let shares: Vec<&NodeShare> = self.holdings().map(|holding| &holding.share).collect();
        allocation::describe_gres(&shares, &self.spec.inventory, true)
    }

    /// What would be free if these were its holdings.
    pub(crate) fn free_with<'a>(&self, holdings: impl IntoIterator<Item = &'a Holding>) -> Free {
        Free::idle(&self.class, &self.closed).without(&self.class, holdings)
    }
}
