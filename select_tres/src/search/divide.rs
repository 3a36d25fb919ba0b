//! Divides a request's tasks and GPUs among the nodes that were picked.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use super::cover::Picked;
use super::supply::Lot;
use crate::request::shape::{Count, Portion, Shape, Span};
use crate::{NodeId, NodeShare};

/// One node's claim on an amount.
struct Claim {
    count: u32,
    most: u32,
    weight: u32,
}

/// Raises the counts until they add up to `total`: in proportion to their weights, or else each to its most in turn.
fn deal(claims: &mut [Claim], total: u32, in_proportion: bool) -> Option<()> {
    let mut left = total.checked_sub(claims.iter().map(|claim| claim.count).sum())?;
    if !in_proportion || claims.len() == 1 {
        for claim in claims {
            let more = left.min(claim.most.saturating_sub(claim.count));
            claim.count += more;
            left -= more;
        }
        return (left == 0).then_some(());
    }
    let turn = |at: usize, claim: &Claim| {
        let after = (u64::from(claim.count + 1) << 20) / u64::from(claim.weight.max(1));
        (claim.count < claim.most).then_some(Reverse((after, at)))
    };
    let mut turns: BinaryHeap<_> = claims.iter().enumerate().filter_map(|(at, claim)| turn(at, claim)).collect();
    for _ in 0..left {
        let Reverse((_, at)) = turns.pop()?;
        claims[at].count += 1;
        turns.extend(turn(at, &claims[at]));
    }
    Some(())
}

fn portions(shape: &Shape, span: &Span, picked: &Picked) -> Option<Vec<Portion>> {
    let need = shape.need();
    let mut portions = vec![shape.least(); picked.len()];
    // A job that gives its number of nodes expects its GPUs to be spread over them.
    let spreads_gpus = span.even || span.min > 1;
    let has_gpus_per_task = shape.wants.iter().any(|want| want.is_on_gpu() && matches!(want.count, Count::Task(_)));
    for slot in (1..need.len()).chain([0]).filter(|slot| need[*slot] > 0) {
        let claim = |((node, lot), portion): (&(NodeId, &Lot), &Portion)| {
            let (mut count, mut most) = (1, lot.capacity[slot]);
            if lot.fit.is_particular() {
                let fits = |count: &u32| {
                    let mut trial = portion.clone();
                    trial[slot + 1..].copy_from_slice(if slot == 0 {
                        &portion[1..]
                    } else {
                        &lot.capacity[slot + 1..]
                    });
                    trial[slot] = *count;
                    lot.fit.check(&trial).is_ok()
                };
                (count, most) = ((1..=most).find(fits)?, (1..=most).rfind(fits)?);
            }
            if slot == 0 && !span.ranks.is_empty() {
                count = span.ranks.iter().filter(|own| *own == node).count() as u32;
            }
            Some(Claim { count, most, weight: if slot == 0 { portion[1..].iter().sum() } else { 1 } })
        };
        let mut claims: Vec<Claim> = picked.iter().zip(&portions).map(claim).collect::<Option<_>>()?;
        let evenly =
            if slot > 0 { spreads_gpus } else { span.even || need.len() > 1 || (has_gpus_per_task && spreads_gpus) };
        deal(&mut claims, need[slot], evenly)?;
        portions.iter_mut().zip(claims).for_each(|(portion, claim)| portion[slot] = claim.count);
    }
    Some(portions)
}

/// Each node's share, by rising node id. It can fail only where a binding ties a node's tasks to its GPUs.
pub(crate) fn divide(shape: &Shape, span: &Span, mut picked: Picked) -> Option<Vec<NodeShare>> {
    // Whoever comes first is filled first. With an open number of nodes, the last one picked is there for the rest.
    if picked.len() as u32 <= span.min || span.greedy {
        picked.sort_by_key(|(node, lot)| (lot.tier, *node));
    }
    let mut known = BTreeMap::<_, NodeShare>::new();
    let mut shares = Vec::with_capacity(picked.len());
    for (portion, (node, lot)) in portions(shape, span, &picked)?.into_iter().zip(&picked) {
        let key = (lot.nodes.first(), portion);
        if !known.contains_key(&key) {
            known.insert(key.clone(), lot.fit.share(&key.1)?);
        }
        shares.push(NodeShare { node: *node, ..known[&key].clone() });
    }
    shares.sort_unstable_by_key(|share| share.node);
    Some(shares)
}
