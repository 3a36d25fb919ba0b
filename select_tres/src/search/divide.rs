//! Divides a request's tasks and GPUs among the nodes that were picked.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use super::cover::{Goal, Picked};
use super::gather::Group;
use crate::request::shape::{Count, Portion, Shape, Span};
use crate::{NodeId, NodeShare};

/// Bounds [`exact`]. Enough for jobs of a few dozen tasks and GPUs.
const MAX_STEPS: usize = 200_000;

/// One node's part of an amount.
struct Quota {
    count: u32,
    most: u32,
    weight: u32,
}

/// Raises the counts until they add up to `total`: in proportion to their weights, or else each to its most in turn.
fn deal(quotas: &mut [Quota], total: u32, in_proportion: bool) -> Option<()> {
    let mut left = total.checked_sub(quotas.iter().map(|quota| quota.count).sum())?;
    if !in_proportion || quotas.len() == 1 {
        for quota in quotas {
            let more = left.min(quota.most.saturating_sub(quota.count));
            quota.count += more;
            left -= more;
        }
        return (left == 0).then_some(());
    }
    let turn = |at: usize, quota: &Quota| {
        let after = (u64::from(quota.count + 1) << 20) / u64::from(quota.weight.max(1));
        (quota.count < quota.most).then_some(Reverse((after, at)))
    };
    let mut turns: BinaryHeap<_> = quotas.iter().enumerate().filter_map(|(at, quota)| turn(at, quota)).collect();
    for _ in 0..left {
        let Reverse((_, at)) = turns.pop()?;
        quotas[at].count += 1;
        if let Some(next) = turn(at, &quotas[at]) {
            turns.push(next);
        }
    }
    Some(())
}

fn portions(shape: &Shape, span: &Span, picked: &Picked) -> Option<Vec<Portion>> {
    let need = shape.need();
    let mut portions = vec![shape.least(); picked.len()];
    // A job that gives its number of nodes expects its GPUs to be spread over them.
    let spreads_gpus = span.even || span.min > 1;
    let has_gpus_per_task =
        shape.gres.iter().any(|wanted| wanted.is_on_gpu() && matches!(wanted.count, Count::Task(_)));
    for slot in (1..need.len()).chain([0]).filter(|slot| need[*slot] > 0) {
        let mut quotas = Vec::with_capacity(picked.len());
        for ((node, group), portion) in picked.iter().zip(&portions) {
            let weight = if slot == 0 { portion[1..].iter().sum() } else { 1 };
            let mut quota = Quota { count: 1, most: group.capacity[slot], weight };
            if group.fit.is_particular() {
                let fits = |count: &u32| {
                    let mut trial = portion.clone();
                    trial[slot] = *count;
                    // The tasks come last, when every other amount is settled.
                    if slot > 0 {
                        trial[slot + 1..].copy_from_slice(&group.capacity[slot + 1..]);
                    }
                    group.fit.check(&trial).is_ok()
                };
                quota.count = (1..=quota.most).find(fits)?;
                quota.most = (1..=quota.most).rfind(fits)?;
            }
            if slot == 0 && !span.ranks.is_empty() {
                quota.count = span.ranks.iter().filter(|own| *own == node).count() as u32;
            }
            quotas.push(quota);
        }
        let evenly =
            if slot > 0 { spreads_gpus } else { span.even || need.len() > 1 || (has_gpus_per_task && spreads_gpus) };
        deal(&mut quotas, need[slot], evenly)?;
        for (portion, quota) in portions.iter_mut().zip(quotas) {
            portion[slot] = quota.count;
        }
    }
    Some(portions)
}

/// Each node's share, by rising node id. It can fail only where a binding ties a node's tasks to its GPUs.
pub(crate) fn divide(shape: &Shape, span: &Span, mut picked: Picked) -> Option<Vec<NodeShare>> {
    // Whoever comes first is filled first. With an open number of nodes, the last one picked is there for the rest.
    if picked.len() as u32 <= span.min || span.greedy {
        picked.sort_by_key(|(node, group)| (group.tier, *node));
    }
    let mut known = BTreeMap::<_, NodeShare>::new();
    let mut shares = Vec::with_capacity(picked.len());
    for (portion, (node, group)) in portions(shape, span, &picked)?.into_iter().zip(&picked) {
        let key = (group.nodes.first(), portion);
        if !known.contains_key(&key) {
            known.insert(key.clone(), group.fit.share(&key.1)?);
        }
        shares.push(NodeShare { node: *node, ..known[&key].clone() });
    }
    shares.sort_unstable_by_key(|share| share.node);
    Some(shares)
}

/// Every portion that fits.
fn fitting_portions(group: &Group, need: &[u32]) -> Vec<Portion> {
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

/// The last resort for a request whose binding ties each node's tasks to its GPUs, so that capacities mislead.
/// Tries every way to add up to the goal with all of `given` and as early ones of `others` as possible.
pub(super) fn exact<'l>(
    goal: &Goal,
    given: &Picked<'l>,
    others: impl Iterator<Item = (NodeId, &'l Group<'l>)>,
) -> Option<Vec<NodeShare>> {
    let mut ways = BTreeMap::from([((0, goal.need.clone()), Vec::<(NodeId, &Group, Portion)>::new())]);
    let mut steps = 0;
    for (index, (node, group)) in given.iter().copied().chain(others).enumerate() {
        let portions = fitting_portions(group, &goal.need);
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
