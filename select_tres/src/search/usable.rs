//! The nodes that could take part of a request, for a search in which they come and go.

use std::collections::BTreeMap;

use super::cover::Pool;
use crate::request::shape::Portion;
use crate::{NodeId, Request};

#[derive(Default)]
pub(crate) struct Usable {
    capacities: BTreeMap<NodeId, Portion>,
    pool: Pool,
}

impl Usable {
    /// Notes what a node can take, if anything, and gives what it could before.
    pub fn set(&mut self, id: NodeId, capacity: Option<Portion>) -> Option<Portion> {
        let before = match capacity {
            Some(capacity) => {
                self.pool.add(&capacity, 1);
                self.capacities.insert(id, capacity)
            }
            None => self.capacities.remove(&id),
        };
        if let Some(before) = &before {
            self.pool.remove(before);
        }
        before
    }

    /// Going by the counts. The network or a constraint may still say no.
    pub fn suffice_for(&self, request: &Request) -> bool {
        let span = &request.span;
        self.capacities.len() as u32 >= span.min
            && span.required.iter().all(|id| self.capacities.contains_key(id))
            && self.pool.covers(&request.shape.need(), span.max)
    }
}
