//! A node, and who holds what on it.

pub mod class;
pub mod free;

use std::borrow::Cow;
use std::sync::Arc;

use self::class::{Class, NodeSpec};
use self::free::Free;
use crate::{Bits, Holder, Holding, NodeShare, Totals, allocation};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Status {
    Up,
    /// Powered down but usable. It comes after the nodes of its weight that are up.
    Asleep,
    /// Down, drained or not yet heard from: it gets no jobs.
    #[default]
    Unavailable,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub(crate) spec: Arc<NodeSpec>,
    pub(crate) class: Arc<Class>,
    pub(crate) status: Status,
    /// The places of the devices that get no new jobs.
    pub(crate) closed: Bits,
    pub(crate) holdings: Vec<Arc<Holding>>,
    /// The holders that are giving way to an earmark.
    pub(crate) leaving: Vec<Holder>,
    /// Follows from the rest.
    pub(crate) free: Arc<Free>,
}

impl Node {
    pub(crate) fn new(spec: Arc<NodeSpec>, class: Arc<Class>) -> Self {
        let status = Status::Unavailable;
        Self { spec, class, status, closed: Bits::new(), holdings: vec![], leaving: vec![], free: Arc::default() }
    }

    pub fn spec(&self) -> &NodeSpec {
        &self.spec
    }

    pub fn status(&self) -> Status {
        self.status
    }

    pub(crate) fn is_available(&self) -> bool {
        self.status != Status::Unavailable
    }

    pub fn holdings(&self) -> impl Iterator<Item = &Holding> {
        self.holdings_and_earmarks().filter(|holding| !holding.is_earmark())
    }

    pub(crate) fn holdings_and_earmarks(&self) -> impl Iterator<Item = &Holding> {
        self.holdings.iter().map(Arc::as_ref)
    }

    /// What no job holds, earmarked or not.
    fn unused(&self) -> Cow<'_, Free> {
        let has_earmark = self.holdings_and_earmarks().any(Holding::is_earmark);
        if has_earmark { Cow::Owned(self.free_with(self.holdings())) } else { Cow::Borrowed(&self.free) }
    }

    /// The CPUs that are not reserved for the system: `CPUEfctv=`.
    pub fn usable_cpus(&self) -> &Bits {
        &self.class.usable_cpus
    }

    /// Those that RestrictedCoresPerGPU keeps for jobs with GPUs.
    pub fn gpu_cpus(&self) -> Bits {
        self.class.cpus_of(&self.class.restricted_cores)
    }

    pub fn used_cpus(&self) -> Bits {
        self.class.usable_cpus.difference(&self.unused().cpus)
    }

    pub fn used_memory_mb(&self) -> u64 {
        self.class.memory_mb - self.unused().memory_mb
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
        let idle = Free::idle(&self.class, &self.closed);
        if self.leaving.is_empty() {
            return idle.without(&self.class, holdings);
        }
        // An earmark takes the place of those that leave, so the two do not add up.
        let holdings: Vec<&Holding> = holdings.into_iter().collect();
        let present = holdings.iter().copied().filter(|holding| !holding.is_earmark());
        let future = holdings.iter().copied().filter(|holding| !self.leaving.contains(&holding.holder));
        let mut free = idle.clone().without(&self.class, present);
        free.keep_common(&idle.without(&self.class, future));
        free
    }
}
