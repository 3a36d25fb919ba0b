//! Where the caller's job could have so many GPUs, and from when.

use std::collections::{BTreeSet, HashMap};

use conf::hostlist;
use itertools::Itertools;
use proto::accounting::TresName;
use proto::{JobId, Refusal, Time};
use select_tres::{FOREVER, Holding};
use trestle_core::Node;
use trestle_core::prospects::{Opening, Options};

use super::access::View;
use super::availability::{self, NO_JOBS};
use super::overview;

/// A time limit is at least a minute.
const SHORTEST_GAP: Time = 60;

pub struct Openings<'a> {
    /// Every type of GPU that the caller can see.
    pub kinds: BTreeSet<&'a str>,
    /// The fewest nodes that could give equal parts of the GPUs, and what the job would take of each.
    pub node_count: u32,
    pub gres: String,
    pub gpus_per_node: u32,
    /// Those that have enough such GPUs, in sinfo's order.
    pub nodes: Vec<NodeOpening<'a>>,
}

pub struct NodeOpening<'a> {
    pub node: &'a Node,
    /// Unset if no time can be told.
    pub start: Option<Time>,
    /// When a reservation begins or ends, or a waiting job is planned to start there.
    pub until: Option<Time>,
    pub options: Option<Options>,
    pub obstacle: Option<String>,
}

pub fn openings<'a>(view: &View<'a>, kind: Option<&str>, count: u32) -> Result<Openings<'a>, Refusal> {
    let listed = overview::listed_nodes(view, None)?;
    let gpus = |node: &'a Node| node.inventory.devices.iter().filter(|device| device.is_gpu());
    let suitable = |node: &'a Node| gpus(node).filter(|device| device.is_kind(kind)).count() as u32;
    let kinds = listed.iter().flat_map(|&node| gpus(node)).filter_map(|device| device.kind.as_deref()).collect();
    let sizes = listed.iter().map(|&node| suitable(node)).sorted_unstable().rev();
    let enough = (1..).zip(sizes).find(|&(node_count, size)| size >= count.div_ceil(node_count));
    let node_count = enough.map_or(1, |(node_count, _)| node_count);
    let gpus_per_node = count.div_ceil(node_count);
    let gres = availability::gres_option(gres::GPU, kind, gpus_per_node);

    let mut prospects = availability::prospects(view);
    let mut ways = prospects.ways(&gres, Some(node_count), |partition| view.lists_partition(partition));
    // To offer a way is to name its partition.
    ways.leave_out(&view.unlisted_partitions());
    let planned = planned_runs(view);
    let end_of = |holding: &Holding| {
        let job = JobId::try_from(holding.holder).ok().and_then(|id| view.snapshot.jobs.get(id));
        let is_known = !view.private.jobs || job.is_some_and(|job| view.sees_job(job));
        if is_known { holding.until } else { FOREVER }
    };
    let mut nodes = Vec::new();
    for node in listed.into_iter().filter(|&node| suitable(node) >= gpus_per_node) {
        let mut own = NodeOpening { node, start: None, until: None, options: None, obstacle: None };
        let is_open = |&(place, device): &(u32, &gres::Device)| {
            device.is_gpu() && device.is_kind(kind) && !node.closed_devices.contains_key(&place)
        };
        if !node.takes_jobs() {
            own.obstacle = Some(node.reason.as_ref().map_or(NO_JOBS.into(), |it| format!("{NO_JOBS}: {}", it.text)));
        } else if (0..).zip(&node.inventory.devices).filter(is_open).count() < gpus_per_node as usize {
            own.obstacle = Some("too few of its GPUs are in service".into());
        } else {
            let hindrance = prospects.hindrance(&ways, node.id, None);
            own.obstacle = hindrance.map(|hindrance| availability::describe(view, &hindrance));
            let runs = planned.get(&*node.name).map_or(&[][..], Vec::as_slice);
            if let Some(opening) = prospects.opening(&ways, node.id, end_of, |it| view.sees_reservation(it))
                && let Some((start, until)) = between_planned(&opening, runs, view.now)
            {
                own.start = Some(start);
                own.until = until;
                own.options = Some(opening.options.clone());
            }
        }
        nodes.push(own);
    }
    Ok(Openings { kinds, node_count, gres, gpus_per_node, nodes })
}

/// By node and in order, the starts and ends that are planned for waiting jobs with GPUs that the caller can see.
fn planned_runs(view: &View) -> HashMap<String, Vec<(Time, Time)>> {
    let gpu = TresName::gres(gres::GPU, None);
    let mut runs: HashMap<String, Vec<_>> = HashMap::new();
    for (id, estimate) in view.snapshot.queue.estimates() {
        let Some(job) = view.snapshot.jobs.get(*id) else { continue };
        if estimate.start >= FOREVER || !view.sees_job(job) || job.requested.amount(&gpu).to_f64() == 0.0 {
            continue;
        }
        let end = job.time_limit.map_or(FOREVER, |minutes| estimate.start + i64::from(minutes) * 60);
        for name in hostlist::expand(&estimate.nodelist).unwrap_or_default() {
            runs.entry(name).or_default().push((estimate.start, end));
        }
    }
    runs.values_mut().for_each(|own| own.sort_unstable());
    runs
}

/// Puts a later start off until the planned runs leave a gap, and gives the gap. They are taken to need all the GPUs.
fn between_planned(opening: &Opening, runs: &[(Time, Time)], now: Time) -> Option<(Time, Option<Time>)> {
    let mut start = opening.start;
    let mut until = opening.until;
    for &(begins, ends) in runs {
        if start == now || begins >= start + SHORTEST_GAP {
            until = until.into_iter().chain([begins.max(start)]).min();
            break;
        }
        start = start.max(ends);
    }
    (start < opening.until.unwrap_or(FOREVER)).then_some((start, until))
}
