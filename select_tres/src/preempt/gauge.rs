//! What one node could take of a request, if some of its jobs gave way.

use std::sync::Arc;

use crate::fit::allowance::Allowances;
use crate::fit::matcher::Attempt;
use crate::request::shape::Portion;
use crate::search::gather::Gatherer;
use crate::{Cluster, Holder, Holding, Node, Request};

/// A job that may be preempted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Preemptable {
    pub holder: Holder,
    /// It would only be suspended, which frees its CPUs alone.
    pub suspend: bool,
}

pub(super) struct Gauge<'a> {
    pub gatherer: Gatherer<'a>,
    allowances: Allowances<'a>,
    portion: Portion,
}

impl<'a> Gauge<'a> {
    /// A node counts only if it can take this portion.
    pub fn new(cluster: &'a Cluster, request: &'a Request, uid: u32, portion: Portion) -> Self {
        Self {
            gatherer: Gatherer::new(cluster, Attempt::last(request, uid), &request.span),
            allowances: Allowances::new(request, uid, portion.clone()),
            portion,
        }
    }

    /// `fates` has an entry for each of the node's holdings and earmarks, which is `None` for one that stays.
    pub fn capacity(&mut self, node: &Node, fates: &[Option<Preemptable>]) -> Option<Portion> {
        let all = || node.holdings_and_earmarks().zip(fates);
        let staying = || all().filter(|(_, fate)| fate.is_none()).map(|(holding, _)| holding);
        let mut left = self.allowances.on(&node.class)?;
        if !staying().all(|holding| left.bears(holding)) {
            return None;
        }
        let stopped = all().filter(|(_, fate)| fate.is_some_and(|victim| victim.suspend));
        let stopped: Vec<Holding> =
            stopped.map(|(holding, _)| Holding { suspended: true, ..holding.clone() }).collect();
        let free = node.free_with(staying().chain(&stopped));
        let group = self.gatherer.group(&node.class, false, Arc::new(free), 0.into())?;
        group.holds(&self.portion).then_some(group.capacity)
    }
}
