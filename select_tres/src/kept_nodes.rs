//! What is kept for a job that waits behind jobs without a time limit.
//!
//! Nobody knows when those end, or in which order. So on the nodes that are kept for the job, a long job may take only
//! what the waiting one can do without, whichever of them end first.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use itertools::Itertools;

use crate::fit::Fit;
use crate::fit::matcher::{Attempt, Matcher, Source};
use crate::fit::shortage::Missing;
use crate::node::free::{Card, Free};
use crate::request::shape::Portion;
use crate::search::gather::Availability;
use crate::{Cluster, FOREVER, Holding, Node, NodeId, NodeSet, Request, Scope, Time};

/// A job that may run for more seconds than this is long. Any other may take what is kept, so this is also the most by
/// which the waiting job is delayed.
pub const LONGEST_PASS: i64 = 24 * 3600;

/// A waiting job, or one component of it, and the nodes that are kept for it.
#[derive(Clone, Debug)]
pub struct Claimant {
    pub request: Arc<Request>,
    pub uid: u32,
    pub nodes: NodeSet,
}

/// What the waiting jobs leave of a node; `None` if that is nothing.
type Left = Option<Arc<Free>>;

#[derive(Clone, Debug, Default)]
pub(crate) struct KeptNodes {
    /// Each with all its components.
    jobs: Vec<Vec<Claimant>>,
    pub nodes: NodeSet,
    /// A holder that ends later counts as long.
    long_after: Time,
    /// Earlier answers, each with the state of the node for which it holds.
    known: RefCell<BTreeMap<NodeId, (Arc<Free>, Left)>>,
}

/// The most that a claimant would take of one node.
struct Part<'a> {
    matcher: Rc<Matcher<'a>>,
    portion: Portion,
}

impl KeptNodes {
    pub fn add(&mut self, components: Vec<Claimant>, now: Time) {
        if self.jobs.is_empty() {
            self.long_after = now + LONGEST_PASS;
        }
        let known = self.known.get_mut();
        for component in &components {
            self.nodes.union_with(&component.nodes);
            known.retain(|id, _| !component.nodes.contains(*id));
        }
        self.jobs.push(components);
    }

    /// What a long job may take of the node once it is free.
    pub fn left(&self, id: NodeId, node: &Node) -> Left {
        if let Some((state, left)) = self.known.borrow().get(&id)
            && Arc::ptr_eq(state, &node.free)
        {
            return left.clone();
        }
        let left = self.left_by_all(id, node).map(Arc::new);
        self.known.borrow_mut().insert(id, (node.free.clone(), left.clone()));
        left
    }

    fn left_by_all(&self, id: NodeId, node: &Node) -> Option<Free> {
        let mut left = node.free_with([]);
        for components in &self.jobs {
            let here = components.iter().filter(|component| component.nodes.contains(id));
            let parts: Vec<Part> = here.filter_map(|component| Part::on(node, component)).collect();
            if parts.is_empty() {
                continue;
            }
            // A job that must end before the waiting one can start is gone by then. Any other may still be there.
            let may_stay = |holding: &&Holding| {
                holding.until > self.long_after
                    && parts.iter().all(|part| part.fit(node.free_with([*holding])).capacity().is_ok())
            };
            let mut free = node.free_with(node.holdings_and_earmarks().filter(may_stay));
            for part in &parts {
                free = part.leaves(node, free)?;
            }
            left.keep_common(&free);
        }
        Some(left)
    }
}

impl<'a> Part<'a> {
    /// `None` if the node is of no use to the claimant.
    fn on(node: &Node, claimant: &'a Claimant) -> Option<Self> {
        let Request { shape, span, .. } = &*claimant.request;
        let matcher = Rc::new(Matcher::new(Attempt::last(&claimant.request, claimant.uid), &node.class, None).ok()?);
        let idle = Fit::new(matcher.clone(), Arc::new(node.free_with([])));
        let capacity = idle.capacity().ok()?;
        // Each of its other nodes takes something.
        let most = |need: u32| need.saturating_sub(span.min.saturating_sub(1)).max(need.min(1));
        let portion: Portion = capacity.iter().zip(shape.need()).map(|(room, need)| most(need).min(*room)).collect();
        let portion = if idle.check(&portion).is_ok() { portion } else { capacity };
        Some(Self { matcher, portion })
    }

    fn fit(&self, free: Free) -> Fit<'a> {
        Fit::new(self.matcher.clone(), Arc::new(free))
    }

    /// What is left of `free` beside this part. Of whatever it is short of, nothing is left.
    fn leaves(&self, node: &Node, mut free: Free) -> Option<Free> {
        let idle = node.free_with([]);
        let mut short_of = Vec::new();
        while let Err(shortage) = self.fit(free.clone()).check(&self.portion) {
            // Without CPUs or memory, the rest of the node is of no use to anybody.
            let Missing::Gres(wanted) = shortage.what else { return None };
            if short_of.contains(&wanted) {
                return None;
            }
            short_of.push(wanted);
            copy_gres(&idle, &mut free, &self.matcher.sources[wanted]);
        }
        let share = self.fit(free.clone()).share(&self.portion)?;
        let holding = Holding::new(0, self.matcher.attempt.uid, share, self.matcher.shape.terms, FOREVER);
        let mut left = free.without(&node.class, [&holding]);
        let nothing = Free {
            cards: vec![Card::Taken; idle.cards.len()],
            counted: idle.counted.iter().map(|_| 0).collect(),
            ..Free::default()
        };
        for wanted in short_of {
            copy_gres(&nothing, &mut left, &self.matcher.sources[wanted]);
        }
        Some(left)
    }
}

fn copy_gres(from: &Free, to: &mut Free, source: &Source) {
    match source {
        Source::Devices(places) | Source::Shares(places) => {
            for place in places.iter().map(|place| place as usize) {
                to.cards[place] = from.cards[place].clone();
            }
        }
        Source::Counted(indexes) => {
            for index in indexes.iter().map(|index| index as usize) {
                to.counted[index] = from.counted[index];
            }
        }
    }
}

impl Cluster {
    /// The nodes to keep for a request: enough for it once they are idle, and with the fewest jobs that have no end.
    pub fn nodes_to_keep(&self, request: &Request, scope: &Scope) -> Option<NodeSet> {
        let candidates = request.span.narrow(scope.candidates).intersection(&self.available);
        let with_order = |id: NodeId| {
            let node = self.node(id)?;
            let is_optional = request.span.required.binary_search(&id).is_err();
            let endless = node.holdings_and_earmarks().filter(|holding| holding.until >= FOREVER).count();
            // Closed devices count as idle in the search below, so their nodes are the last resort.
            Some((is_optional, !node.closed.is_empty(), endless, id))
        };
        let order = candidates.iter().filter_map(with_order).sorted_unstable().collect_vec();
        let place_on_first = |count: usize| {
            let nodes: NodeSet = order[..count].iter().map(|&(.., id)| id).collect();
            let scope = Scope { candidates: &nodes, ..*scope };
            self.attempt(Attempt::last(request, scope.uid), &request.span, &scope, Availability::Idle).ok()
        };
        let counts: Vec<usize> = (1..=order.len()).collect();
        let fewest = counts.get(counts.partition_point(|&count| place_on_first(count).is_none()))?;
        Some(place_on_first(*fewest)?.node_set())
    }
}
