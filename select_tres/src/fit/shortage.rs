//! Why one node cannot take its part of a request.

/// What is missing, with how much is needed and how much the node has to give.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shortage {
    pub what: Missing,
    pub need: u64,
    pub have: u64,
}

/// In the order in which they are checked, so a node that lacks a later one came closer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Missing {
    Features,
    Sockets,
    CoresPerSocket,
    ThreadsPerCore,
    TmpDisk,
    /// An index into the shape's `gres`.
    Gres(usize),
    /// Another user's jobs are there, and one side wants the node to itself.
    Privacy,
    /// The jobs there, or this one, keep nodes for a security label that the other side does not.
    Label,
    WholeNode,
    /// More tasks than `--overcommit` allows.
    Overcommit,
    Cpus,
    /// MaxCPUsPerNode or MaxCPUsPerSocket.
    CpuAllowance,
    Memory,
    /// MaxMemPerNode.
    MemoryAllowance,
    TasksPerSocket,
    /// The counts suffice, but not on the same sockets.
    Locality,
}

impl Missing {
    pub fn unless(self, holds: bool) -> Result<(), Shortage> {
        self.if_short(1, holds.into())
    }

    pub fn if_short(self, need: u64, have: u64) -> Result<(), Shortage> {
        if need <= have { Ok(()) } else { Err(Shortage { what: self, need, have }) }
    }
}
