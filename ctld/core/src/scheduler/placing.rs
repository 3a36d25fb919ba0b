//! Placing all the parts of a gang at once, each beside those before it. The main pass, backfill and preemption differ
//! only in how they place one part.

use std::borrow::Cow;
use std::sync::Arc;

use proto::JobId;
use select_tres::{Allocation, Cluster, FOREVER, Holder, NodeSet, Preemptable, Scope};

use super::victim::Victim;
use crate::model::{Demand, Gang};
use crate::site::Site;

/// In how many orders the parts are placed before they are taken not to fit.
const MOST_ORDERS: usize = 4;
/// Holders in trial placements are numbered from here, above every job's id.
const TRIAL_HOLDERS: Holder = 1 << 32;

/// Where one job of a gang goes.
pub(super) struct Assignment {
    pub job: JobId,
    pub demand: Arc<Demand>,
    pub allocation: Allocation,
    /// For how many seconds, if backfill has cut the time limit short.
    pub shortened_to: Option<i64>,
    /// The jobs that must give way first.
    pub in_the_way: Vec<Preemptable>,
    /// Those of them that are not leaving already.
    pub victims: Vec<Victim>,
}

/// One job of a gang, with the demands that are to be tried for it.
pub(super) struct Choices<'a> {
    pub job: JobId,
    pub demands: Vec<&'a Arc<Demand>>,
}

impl Assignment {
    pub fn new(job: JobId, demand: &Arc<Demand>, allocation: Allocation) -> Self {
        Self {
            job,
            demand: demand.clone(),
            allocation,
            shortened_to: None,
            in_the_way: Vec::new(),
            victims: Vec::new(),
        }
    }
}

/// The jobs of a gang that begins at `first`. Of several partitions, those where a limit holds a job back are left out.
pub(super) fn choices<'a>(site: &Site, gang: &'a Gang, first: JobId) -> Vec<Choices<'a>> {
    let mut all = all_choices(gang, first);
    for choices in all.iter_mut().filter(|choices| choices.demands.len() > 1) {
        choices.demands.retain(|demand| site.admission.ledger.check_start(&demand.claim(), site.now).is_ok());
    }
    all
}

fn all_choices(gang: &Gang, first: JobId) -> Vec<Choices<'_>> {
    let parts = gang.parts().iter().zip(0..);
    parts.map(|(part, offset)| Choices { job: first.wrapping_add(offset), demands: part.iter().collect() }).collect()
}

/// Tries the parts in turn. One may take what only a later one can use, so the one that fails goes first next time.
/// `attempt` gives what it found, or else the place in the order of the part that failed.
pub(super) fn in_some_order<T>(
    parts: &[Choices],
    mut attempt: impl FnMut(&[&Choices]) -> Result<T, usize>,
) -> Option<T> {
    let mut order: Vec<&Choices> = parts.iter().collect();
    for _ in 0..MOST_ORDERS {
        match attempt(&order) {
            Ok(found) => return Some(found),
            Err(0) => break,
            Err(failed) => order[..=failed].rotate_right(1),
        }
    }
    None
}

/// The assignments, by job. `place` is given the cluster as the parts before have left it.
pub(super) fn place_all(
    cluster: &Cluster,
    parts: &[Choices],
    mut place: impl FnMut(&Cluster, JobId, &Arc<Demand>) -> Option<Assignment>,
) -> Option<Vec<Assignment>> {
    let mut assignments = in_some_order(parts, |order| {
        let mut trial = Cow::Borrowed(cluster);
        let mut placed: Vec<Assignment> = Vec::new();
        for (index, part) in order.iter().enumerate() {
            if let Some(previous) = placed.last() {
                take_on_trial(trial.to_mut(), TRIAL_HOLDERS + index as Holder, previous);
            }
            placed.push(part.demands.iter().find_map(|demand| place(&trial, part.job, demand)).ok_or(index)?);
        }
        Ok(placed)
    })?;
    assignments.sort_by_key(|assignment| assignment.job);
    Some(assignments)
}

fn take_on_trial(trial: &mut Cluster, holder: Holder, assignment: &Assignment) {
    for victim in &assignment.in_the_way {
        if victim.suspend { trial.suspend(victim.holder) } else { trial.release(victim.holder) }
    }
    trial.hold(holder, assignment.demand.standing.uid, &assignment.allocation, FOREVER);
}

pub(super) fn nodes_of(assignments: &[Assignment]) -> NodeSet {
    assignments.iter().flat_map(|assignment| &assignment.allocation.nodes).map(|share| share.node).collect()
}

/// For a gang whose parts each fit alone: whether all would fit at once if nothing ran. With `mended`, nodes that are
/// out of service count too.
pub(crate) fn could_ever_fit(site: &Site, gang: &Gang, mended: bool) -> bool {
    if gang.parts().len() == 1 {
        return true;
    }
    let parts = all_choices(gang, 0);
    let place = |cluster: &Cluster, job, demand: &Arc<Demand>| {
        let candidates = site.candidates(demand);
        let scope = Scope { ignore_switches: true, ..Scope::new(&candidates, demand.standing.uid) };
        Some(Assignment::new(job, demand, cluster.place(&demand.request, &scope).ok()?))
    };
    place_all(site.cluster(), &parts, place).is_some()
        || place_all(&site.cluster().vacated(&site.all_candidates(gang), mended), &parts, place).is_some()
}
