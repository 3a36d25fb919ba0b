//! `--core-spec` and `--thread-spec`. The job holds its nodes whole, and its steps stay off some cores of each.

use std::borrow::Cow;

use crate::node::class::{Class, last_cores};
use crate::request::shape::Specialized;
use crate::{Allocation, Bits, Cluster, NodeShare, Request};

impl Specialized {
    /// Those that `CoreSpecCount` reserves are the first among them.
    pub(crate) fn cores_of(self, class: &Class) -> Bits {
        let count = match self {
            Self::Cores(cores) => cores,
            Self::Threads(threads) => threads.div_ceil(class.threads),
        };
        last_cores(count, class.sockets, class.cores_per_socket)
    }
}

impl Cluster {
    /// Takes from a job's share the cores that it leaves to the system.
    pub fn leave_specialized(&self, job: &Request, share: &mut NodeShare) {
        if let Some((specialized, node)) = job.shape.specialized.zip(self.node(share.node)) {
            share.cpus.subtract(&node.class.cpus_of(&specialized.cores_of(&node.class)));
        }
    }

    /// What of a job's allocation its steps may use.
    pub fn for_steps<'a>(&self, job: &Request, allocation: &'a Allocation) -> Cow<'a, Allocation> {
        let mut allocation = Cow::Borrowed(allocation);
        if job.shape.specialized.is_some() {
            for share in &mut allocation.to_mut().nodes {
                self.leave_specialized(job, share);
            }
        }
        allocation
    }
}
