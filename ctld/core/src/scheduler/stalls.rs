//! What keeps a gang from starting, other than cores and devices in use. A stalled bucket leaves the order until what
//! it waits for may have happened.

use std::sync::Arc;

use conf::units::format_seconds;
use select_tres::{Allocation, Cluster, NodeSet, Rejection, Scope};

use super::placing;
use super::queue::Wake;
use crate::accounts::Blocked;
use crate::capacity::LicenseNeed;
use crate::model::{Demand, Gang, Reservation};
use crate::reason::Reason;
use crate::site::Site;

pub(super) struct Stall {
    pub reason: Reason,
    /// For `trestle why`.
    pub note: String,
    pub wake: Wake,
}

impl Stall {
    /// For a limit that any job's end may lift, or that another placement might pass.
    pub fn limit(blocked: Blocked) -> Self {
        Self { reason: blocked.reason, note: blocked.note, wake: Wake::AnyEnd }
    }

    fn users_limit(blocked: Blocked, uid: u32) -> Self {
        let wake = if blocked.per_user || blocked.forever { Wake::User(uid) } else { Wake::AnyEnd };
        Self { wake, ..Self::limit(blocked) }
    }
}

/// A length of time, for people.
pub(crate) fn span(seconds: i64) -> String {
    format_seconds(u64::try_from(seconds).unwrap_or(0))
}

/// What holds back some part of the gang in every partition that it could use.
fn of_any_part(gang: &Gang, stall: impl Fn(&Demand) -> Option<Stall>) -> Option<Stall> {
    gang.parts().iter().find_map(|part| {
        let first = stall(part.first()?)?;
        part.iter().skip(1).all(|demand| stall(demand).is_some()).then_some(first)
    })
}

/// A reservation that has not begun, a limit on a part or on their sum, or licenses that are reserved for others.
pub(super) fn policy(site: &Site, gang: &Gang) -> Option<Stall> {
    if let Some(stall) = of_any_part(gang, |demand| own_policy(site, demand)) {
        return Some(stall);
    }
    if let [_, later @ ..] = gang.parts()
        && !later.is_empty()
    {
        let open = later.iter().filter_map(|part| part.iter().find(|demand| own_policy(site, demand).is_none()));
        let claims: Vec<_> = open.map(|demand| demand.claim()).collect();
        if let Err(blocked) = site.admission.check_together(&[gang.first().claim()], &claims, site.now) {
            return Some(Stall::users_limit(blocked, gang.first().standing.uid));
        }
    }
    if site.capacity.channels().are_all_taken() {
        let note = "it needs an IMEX channel, and running jobs have them all".to_owned();
        return Some(Stall { reason: Reason::ImexChannels, note, wake: Wake::AnyEnd });
    }
    // No job's end would help, so there is no point in keeping any licenses for it.
    let is_beyond_reach = |need: &LicenseNeed| need.count > site.capacity.unreserved_licenses(need, site.now);
    if LicenseNeed::all(gang).iter().any(is_beyond_reach) { licenses(site, gang) } else { None }
}

fn own_policy(site: &Site, demand: &Demand) -> Option<Stall> {
    if let Some(own) = site.capacity.reservation_of(demand)
        && site.now < own.start
        && !own.flags.flex
    {
        let note = format!("reservation {} begins in {}", own.name, span(own.start - site.now));
        return Some(Stall { reason: Reason::Reservation, note, wake: Wake::Nodes });
    }
    if let Some(stall) = beyond_guarantee(site, demand) {
        return Some(stall);
    }
    let blocked = site.admission.ledger.check_start(&demand.claim(), site.now).err()?;
    if blocked.counted_nodes.is_empty() {
        return Some(Stall::users_limit(blocked, demand.standing.uid));
    }
    let open = site.open_nodes(demand);
    match place_on_counted_nodes(site, site.cluster(), demand, &site.scope(demand, &open, 0), &blocked) {
        Some(_) => None,
        // Anybody's job may make room on those nodes.
        None => Some(Stall::limit(blocked)),
    }
}

/// If the job may not borrow, and could not run without.
fn beyond_guarantee(site: &Site, demand: &Demand) -> Option<Stall> {
    if demand.may_borrow {
        return None;
    }
    let loans = site.admission.loans();
    let open = loans.without_borrowing(demand, &site.admission.partition(&demand.lane.partition)?.nodes)?;
    if !open.is_empty() && site.cluster().could_ever_fit(&demand.request, &open).is_ok() {
        return None;
    }
    let wake = Wake::Share(loans.guarantees().place(demand.standing.association).share);
    Some(Stall { wake, ..Stall::limit(Blocked::by_guarantee()) })
}

/// For a job at a limit on nodes: a place within it, on the nodes that the limit counts already or else partly there.
pub(super) fn place_on_counted_nodes(
    site: &Site,
    cluster: &Cluster,
    demand: &Demand,
    scope: &Scope,
    blocked: &Blocked,
) -> Option<Allocation> {
    let counted: NodeSet = blocked.counted_nodes.keys().copied().collect();
    [&counted.intersection(scope.candidates), scope.candidates].into_iter().find_map(|candidates| {
        let allocation = cluster.place(&demand.request, &Scope { candidates, ..*scope }).ok()?;
        site.admission.limit_on(demand, &allocation, site.now).is_none().then_some(allocation)
    })
}

/// If the gang could not have its licenses now even for its shortest run.
pub(super) fn licenses(site: &Site, gang: &Gang) -> Option<Stall> {
    LicenseNeed::all(gang).iter().find_map(|need| {
        let LicenseNeed { name, count, demand } = need;
        let free = site.capacity.free_licenses(need, demand.shortest_duration(), site.now);
        let total = site.capacity.license(name).total;
        (*count > free).then(|| Stall {
            reason: Reason::Licenses,
            note: format!("it needs {count} {name} licenses, and {free} of {total} are free"),
            wake: Wake::AnyEnd,
        })
    })
}

/// If the gang cannot do without nodes that are down, drained or not answering.
pub(super) fn out_of_service(site: &Site, gang: &Gang) -> Option<Stall> {
    let of_demand = |demand: &Demand| {
        let Err(Rejection::Unavailable { nodes, required }) =
            site.cluster().could_fit_available(&demand.request, &site.candidates(demand))
        else {
            return None;
        };
        let hostlist = site.nodes.hostlist(nodes);
        let note = format!("it needs nodes that are down, drained or not answering: {hostlist}");
        let reason =
            if required { Reason::RequiredNodesUnavailable(hostlist.into()) } else { Reason::NodesUnavailable };
        Some(Stall { reason, note, wake: Wake::Nodes })
    };
    let stall = of_any_part(gang, of_demand);
    if stall.is_none() && !placing::could_ever_fit(site, gang, false) {
        let note = "the nodes that are in service cannot hold all its components at once".into();
        return Some(Stall { reason: Reason::NodesUnavailable, note, wake: Wake::Nodes });
    }
    stall
}

/// If the gang cannot do without nodes that others have reserved before it could be over.
pub(super) fn nodes_reserved(site: &Site, gang: &Gang) -> Option<Stall> {
    whole_nodes_reserved(site, gang).or_else(|| of_any_part(gang, |demand| parts_reserved(site, demand)))
}

fn parts_reserved(site: &Site, demand: &Demand) -> Option<Stall> {
    let fenced = site.capacity.fenced_from(demand, site.now);
    if fenced.fences.is_empty() || fenced.is_confined {
        return None;
    }
    let candidates = site.candidates(demand);
    let taken = fenced.nodes().intersection(&candidates);
    if taken.is_empty() || site.cluster().could_fit_fenced(&demand.request, &site.scope(demand, &candidates, 0)) {
        return None;
    }
    let is_in_the_way = |other: &&Arc<Reservation>| {
        other.is_partial() && other.start < fenced.until && site.nodes.set_of(&other.nodes).intersects(&taken)
    };
    let names: Vec<&str> = site.capacity.reservations().values().filter(is_in_the_way).map(|it| &*it.name).collect();
    let nodes = site.nodes.hostlist(taken.iter());
    let note = format!("its time limit reaches into reservation {}, which has parts of {nodes}", names.join(", "));
    Some(Stall { reason: Reason::NodesReserved, note, wake: Wake::Nodes })
}

fn whole_nodes_reserved(site: &Site, gang: &Gang) -> Option<Stall> {
    of_any_part(gang, |demand| {
        let mut others = site.capacity.reservations_against(demand, demand.shortest_duration(), site.now);
        if others.is_empty() {
            return None;
        }
        let candidates = site.candidates(demand);
        others.retain(|(_, nodes)| nodes.intersects(&candidates));
        let mut left = candidates.clone();
        for (_, nodes) in &others {
            left.subtract(nodes);
        }
        if others.is_empty() || site.cluster().could_ever_fit(&demand.request, &left).is_ok() {
            return None;
        }
        let is_maintenance = others.iter().any(|(other, _)| other.flags.maintenance);
        let names: Vec<&str> = others.iter().map(|(other, _)| other.name.as_str()).collect();
        let taken = site.nodes.hostlist(candidates.difference(&left).iter());
        Some(Stall {
            reason: if is_maintenance { Reason::Maintenance } else { Reason::NodesReserved },
            note: format!("its time limit reaches into reservation {}, which has {taken}", names.join(", ")),
            wake: Wake::Nodes,
        })
    })
}
