//! The last resort for a request whose binding ties each node's tasks to its GPUs, so that capacities mislead.

use std::collections::BTreeMap;

use super::cover::{Goal, Picked};
use super::gather::Group;
use crate::request::shape::Portion;
use crate::{NodeId, NodeShare};

/// Enough for jobs of a few dozen tasks and GPUs.
const MAX_STEPS: usize = 200_000;

/// Every portion that fits.
fn portions(group: &Group, need: &[u32]) -> Vec<Portion> {
    let mut all = vec![Portion::new()];
    for (need, most) in need.iter().zip(&group.capacity) {
        let longer = |start: &Portion| {
            ((*need).min(1)..=*most).map(|count| start.iter().copied().chain([count]).collect()).collect::<Vec<_>>()
        };
        all = all.iter().flat_map(longer).take(MAX_STEPS / 100).collect();
    }
    all.retain(|portion| group.fit.check(portion).is_ok());
    all
}

/// Tries every way to add up to the goal with all of `given` and as early ones of `others` as possible.
pub(super) fn exact<'l>(
    goal: &Goal,
    given: &Picked<'l>,
    others: impl Iterator<Item = (NodeId, &'l Group<'l>)>,
) -> Option<Vec<NodeShare>> {
    let mut ways = BTreeMap::from([((0, goal.need.clone()), Vec::<(NodeId, &Group, Portion)>::new())]);
    let mut steps = 0;
    for (index, (node, group)) in given.iter().copied().chain(others).enumerate() {
        let portions = portions(group, &goal.need);
        steps += (ways.len() + 100) * portions.len();
        if steps > MAX_STEPS {
            return None;
        }
        let before = if index < given.len() { std::mem::take(&mut ways) } else { ways.clone() };
        for ((nodes, left), way) in before.iter().filter(|((nodes, _), _)| *nodes < goal.max) {
            for portion in &portions {
                let Some(left) = left.iter().zip(portion).map(|(left, own)| left.checked_sub(*own)).collect() else {
                    continue;
                };
                ways.entry((nodes + 1, left)).or_insert_with(|| [&way[..], &[(node, group, portion.clone())]].concat());
            }
        }
        let is_complete = |nodes: u32, left: &Portion| nodes >= goal.min && left.iter().all(|left| *left == 0);
        if index + 1 >= given.len()
            && let Some((_, way)) = ways.iter().find(|((nodes, left), _)| is_complete(*nodes, left))
        {
            let shares =
                way.iter().map(|(node, group, portion)| Some(NodeShare { node: *node, ..group.fit.share(portion)? }));
            let mut shares: Vec<NodeShare> = shares.collect::<Option<_>>()?;
            shares.sort_unstable_by_key(|share| share.node);
            return Some(shares);
        }
    }
    None
}
