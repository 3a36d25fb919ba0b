//! Chooses among the sets of devices that would do, by the order of preference.

use std::cell::OnceCell;
use std::cmp::Reverse;

use gres::MILLION;
use smallvec::SmallVec;

use super::Fit;
use super::counts::{Need, tasks_by_socket};
use super::matcher::Source;
use super::shares::{Part, Parts, share_options};
use crate::Bits;
use crate::job_mix::Leftover;
use crate::node::class::Class;
use crate::node::free::Card;

/// Enough for every set of 16 devices of which no two are alike.
const MAX_SETS: u32 = 13_000;

pub(crate) type Places = SmallVec<[u32; 8]>;

/// Less is better, field by field.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Locality {
    /// Failed conditions of `--gpu-prefer`.
    misses: u32,
    /// CPU units that are beside none of the devices.
    far: u32,
    /// CPU units by which devices fall short of an even share beside them.
    uneven: u32,
    sockets: u32,
    /// The weakest link between two of the devices, then all their links.
    links: Reverse<(u32, u32)>,
    domains: u32,
}

/// Orders the placements of one request on nodes of one weight. Less is better.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rank {
    /// For a share of a card, only `--gpu-prefer` counts here.
    locality: Locality,
    /// The growth in GPU capacity that the usual jobs cannot use.
    stranded: i64,
    /// The millionths that remain of shared cards, or under LL_SHARED_GRES those that do not.
    card_left: u64,
    idle_gpus: u32,
    idle_cpus: u32,
    /// A share opens no idle card for a nearer core.
    share_locality: Locality,
}

#[derive(Clone, Debug)]
pub(crate) struct Choice {
    pub rank: Rank,
    /// Between equals on one node: links cut to idle devices, then idle devices left beside the same cores.
    disruption: (u32, u32),
    pub(super) whole: Places,
    pub(super) parts: Parts,
    pub(super) need: Need,
}

impl Choice {
    pub(super) fn places(&self) -> impl Iterator<Item = u32> {
        self.whole.iter().copied().chain(self.parts.iter().map(|part| part.place))
    }
}

/// Idle devices of which it matters only how many are taken.
struct Alike {
    wanted: usize,
    places: Places,
}

/// The weakest link between two devices of the same name, and the sum of all.
pub(crate) fn links_within(class: &Class, places: &[u32]) -> (u32, u32) {
    if !class.has_links() {
        return (0, 0);
    }
    let name = |place: u32| &class.device(place).name;
    let pairs = places.iter().enumerate().flat_map(|(index, a)| places[..index].iter().map(move |b| (*a, *b)));
    let links = pairs.filter(|(a, b)| name(*a) == name(*b)).map(|(a, b)| class.link(a, b));
    let (weakest, total) =
        links.fold((u32::MAX, 0u32), |(weakest, total), links| (weakest.min(links), total.saturating_add(links)));
    (weakest.min(total), total)
}

/// A walk through the sets of whole devices, with the shared parts fixed.
struct Walk<'a> {
    fit: &'a Fit<'a>,
    need: &'a Need,
    groups: &'a [Alike],
    parts: Parts,
    /// Any set will do.
    first_only: bool,
    missing: SmallVec<[u64; 2]>,
    taken: Places,
    budget: u32,
    stranded_before: OnceCell<i64>,
    best: Option<Choice>,
}

impl Walk<'_> {
    fn visit(&mut self, index: usize) {
        let Some(group) = self.groups.get(index) else { return self.judge() };
        let later = self.groups[index + 1..].iter().filter(|other| other.wanted == group.wanted);
        let later: usize = later.map(|other| other.places.len()).sum();
        let missing = self.missing[group.wanted] as usize;
        for count in (missing.saturating_sub(later)..=missing.min(group.places.len())).rev() {
            if self.budget == 0 || (self.first_only && self.best.is_some()) {
                break;
            }
            self.missing[group.wanted] = (missing - count) as u64;
            self.taken.extend_from_slice(&group.places[..count]);
            self.visit(index + 1);
            self.taken.truncate(self.taken.len() - count);
        }
        self.missing[group.wanted] = missing as u64;
    }

    fn judge(&mut self) {
        self.budget = self.budget.saturating_sub(1);
        let fit = self.fit;
        let places: Places = self.taken.iter().copied().chain(self.parts.iter().map(|part| part.place)).collect();
        let Some(mut locality) = locality_of(fit, &places, self.need) else { return };
        let mut share_locality = Locality::default();
        if !self.parts.is_empty() {
            share_locality = locality;
            locality = Locality { misses: locality.misses, ..Locality::default() };
        }
        if self.best.as_ref().is_some_and(|best| best.rank.locality < locality) {
            return;
        }
        let spreads = fit.shape().emptiest_card && !self.parts.is_empty();
        let left = |part: &Part| u64::from(if spreads { MILLION - part.left() } else { part.left() });
        let rank = Rank {
            locality,
            stranded: if self.first_only || spreads { 0 } else { self.stranded() },
            card_left: self.parts.iter().map(left).sum(),
            idle_gpus: fit.free.idle_gpus(fit.class()),
            idle_cpus: fit.free.cpus.len(),
            share_locality,
        };
        let mut whole = self.taken.clone();
        whole.sort_unstable();
        let disruption = disruption_of(fit, &places);
        if self.best.as_ref().is_none_or(|best| (rank, disruption, &whole) < (best.rank, best.disruption, &best.whole))
        {
            self.best = Some(Choice { rank, disruption, whole, parts: self.parts.clone(), need: self.need.clone() });
        }
    }

    fn stranded(&self) -> i64 {
        let fit = self.fit;
        let class = fit.class();
        let Some(stranding) = fit.matcher.stranding else { return 0 };
        let mut left = Leftover::of(class, &fit.free);
        let before = *self.stranded_before.get_or_init(|| stranding.stranded(&left));
        let cpus = if fit.shape().whole_node { left.cpus } else { self.need.cpu_units * fit.matcher.unit_size };
        left.cpus = left.cpus.saturating_sub(cpus);
        if !fit.shape().terms.untracked_memory {
            left.memory_mb -= self.need.memory_mb;
        }
        for place in &self.taken {
            left.set_card(class, *place, 0);
        }
        for part in &self.parts {
            left.set_card(class, part.place, part.left());
        }
        stranding.stranded(&left) - before
    }
}

/// The best set of devices for a need whose counts are there; with `best` off, the first that will do.
pub(super) fn choose(fit: &Fit, need: Need, best: bool) -> Option<Choice> {
    let groups = alike(fit);
    let mut walk = Walk {
        fit,
        need: &need,
        groups: &groups,
        parts: Parts::new(),
        first_only: !best,
        missing: need.amounts.clone(),
        taken: Places::new(),
        budget: MAX_SETS,
        stranded_before: OnceCell::new(),
        best: None,
    };
    for parts in share_options(fit, &need.amounts) {
        walk.parts = parts;
        walk.visit(0);
    }
    walk.best
}

fn alike(fit: &Fit) -> SmallVec<[Alike; 4]> {
    let class = fit.class();
    let traits = |place: u32| (class.locations[place as usize].twin, &class.device(place).kind, fit.misses(place));
    let mut groups = SmallVec::<[Alike; 4]>::new();
    for (wanted, source) in fit.matcher.sources.iter().enumerate() {
        let Source::Devices(places) = source else { continue };
        for place in fit.idle(places) {
            match groups.iter_mut().find(|group| group.wanted == wanted && traits(group.places[0]) == traits(place)) {
                Some(group) => group.places.push(place),
                None => groups.push(Alike { wanted, places: [place].into_iter().collect() }),
            }
        }
    }
    groups
}

/// The domains that these devices are in, each with how many.
pub(super) fn domains_of(class: &Class, places: impl IntoIterator<Item = u32>) -> SmallVec<[(usize, u32); 4]> {
    let mut domains = SmallVec::<[(usize, u32); 4]>::new();
    for domain in places.into_iter().map(|place| class.locations[place as usize].domain) {
        match domains.iter_mut().find(|(own, _)| *own == domain) {
            Some((_, count)) => *count += 1,
            None => domains.push((domain, 1)),
        }
    }
    domains
}

/// `None` if the shape rules this set out.
fn locality_of(fit: &Fit, places: &[u32], need: &Need) -> Option<Locality> {
    let shape = fit.shape();
    let class = fit.class();
    if places.is_empty() {
        return Some(Locality::default());
    }
    if !is_even_by_socket(fit, places, need) {
        return None;
    }
    let sockets: Bits = places.iter().filter_map(|place| class.socket_of(*place)).collect();
    let domains = domains_of(class, places.iter().copied());
    let mut locality = Locality {
        misses: places.iter().map(|place| fit.misses(*place)).sum(),
        sockets: sockets.len().max(1),
        links: Reverse(links_within(class, places)),
        domains: domains.len() as u32,
        ..Locality::default()
    };
    if shape.whole_node || shape.enforce_binding == Some(false) {
        return Some(locality);
    }
    let mut near = Bits::new();
    let mut each_has_one = true;
    for (domain, devices) in domains {
        let beside = fit.matcher.domains[domain].intersection(&fit.cpu_units);
        let share = (u64::from(need.cpu_units) * u64::from(devices) / places.len() as u64).max(1) as u32;
        locality.uneven += share.saturating_sub(beside.len());
        each_has_one &= !beside.is_empty();
        near.union_with(&beside);
    }
    locality.far = need.cpu_units.saturating_sub(near.len());
    if shape.tasks_per_socket.is_some() {
        let far_tasks = need.tasks.saturating_sub(tasks_by_socket(fit, &near).fold(0, u32::saturating_add));
        locality.far = locality.far.max(far_tasks);
    }
    let is_bound = locality.far == 0 && each_has_one;
    if is_bound || shape.enforce_binding.is_none() { Some(locality) } else { None }
}

/// Whether `--gpus-per-socket` holds. A device that is on no one socket counts toward whichever is short.
fn is_even_by_socket(fit: &Fit, places: &[u32], need: &Need) -> bool {
    let class = fit.class();
    fit.shape().gres.iter().zip(&fit.matcher.sources).zip(&need.amounts).all(|((wanted, source), amount)| {
        let (Some(most), Source::Devices(eligible)) = (wanted.per_socket, source) else { return true };
        let own = || places.iter().filter(|place| eligible.contains(**place));
        let on = |socket| own().filter(|place| class.socket_of(**place) == Some(socket)).count() as u32;
        let sockets = amount.div_ceil(most.into());
        sockets <= class.sockets.into()
            && (0..class.sockets).all(|socket| on(socket) <= most)
            && (0..class.sockets).filter(|socket| on(*socket) > 0).count() as u64 <= sockets
    })
}

fn disruption_of(fit: &Fit, places: &[u32]) -> (u32, u32) {
    let class = fit.class();
    if !class.has_links() && class.domains.len() < 2 {
        return (0, 0);
    }
    let is_idle = |place: &u32| fit.free.cards[*place as usize] == Card::Idle;
    let others = (0..class.locations.len() as u32).filter(|place| is_idle(place) && !places.contains(place));
    let mut cut = 0;
    let mut beside = 0;
    for other in others {
        let links = places.iter().filter(|place| is_idle(place)).map(|place| class.link(*place, other));
        cut = links.fold(cut, u32::saturating_add);
        let domain = class.locations[other as usize].domain;
        beside += u32::from(places.iter().any(|place| class.locations[*place as usize].domain == domain));
    }
    (cut, beside)
}
