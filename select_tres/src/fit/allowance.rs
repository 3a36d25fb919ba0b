//! A quick test of whether others leave enough of a node. Passing it is necessary and not sufficient, so a search
//! uses it to spare itself most exact fits.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use super::matcher::{Attempt, Matcher};
use super::{Fit, counts};
use crate::node::class::Class;
use crate::node::free::Free;
use crate::request::shape::Portion;
use crate::{Bits, Cluster, Holding, NodeSet, Request};

/// CPUs beyond so many words, and devices beyond one, are taken to be free.
const CPU_WORDS: usize = 4;

/// What a portion needs to find free on a node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Counts {
    pub gpus: u32,
    pub cpus: u32,
    pub memory_mb: u64,
}

/// What others may yet take of a node, if a portion is still to fit.
#[derive(Clone, Copy)]
pub(crate) struct Allowance {
    /// What nobody has taken.
    free_gpus: u64,
    free_cpus: [u64; CPU_WORDS],
    spare_gpus: u32,
    spare_cpus: u32,
    spare_memory_mb: u64,
    whole_spare_memory_mb: u64,
}

/// Takes `taken` out of `free`, and says whether that was within `spare`.
fn take_bits(free: &mut u64, spare: &mut u32, taken: u64) -> bool {
    let lost = *free & taken;
    if lost == 0 {
        return true;
    }
    let Some(left) = spare.checked_sub(lost.count_ones()) else { return false };
    *free &= !lost;
    *spare = left;
    true
}

fn word(bits: &Bits, index: usize) -> u64 {
    bits.words().get(index).copied().unwrap_or(0)
}

/// `None` if nodes of the class cannot take any part.
fn idle_fit<'a>(attempt: Attempt<'a>, class: &Arc<Class>) -> Option<(Fit<'a>, Portion)> {
    let matcher = Matcher::new(attempt, class, None).ok()?;
    let fit = Fit::new(Rc::new(matcher), Arc::new(Free::idle(class, &Bits::new())));
    let capacity = fit.capacity().ok()?;
    Some((fit, capacity))
}

impl Counts {
    fn new(attempt: Attempt, class: &Arc<Class>, portion: &[u32]) -> Option<Self> {
        let (idle, _) = idle_fit(attempt, class)?;
        let (bin, cpus) = idle.matcher.least_free_for(portion);
        let memory_mb = counts::need(&idle, portion).map_or(0, |need| need.memory_mb);
        Some(Self { gpus: bin / 2, cpus, memory_mb: if attempt.shape.terms.untracked_memory { 0 } else { memory_mb } })
    }

    pub fn least(self, other: Self) -> Self {
        let memory_mb = self.memory_mb.min(other.memory_mb);
        Self { gpus: self.gpus.min(other.gpus), cpus: self.cpus.min(other.cpus), memory_mb }
    }
}

impl Allowance {
    pub fn new(class: &Class, Counts { gpus, cpus, memory_mb }: Counts) -> Self {
        let spare_memory_mb = if memory_mb > 0 { class.memory_mb.saturating_sub(memory_mb) } else { u64::MAX };
        Self {
            free_gpus: word(&class.gpus, 0),
            free_cpus: std::array::from_fn(|index| word(&class.usable_cpus, index)),
            spare_gpus: class.gpus.len().saturating_sub(gpus),
            spare_cpus: class.usable_cpus.len().saturating_sub(cpus),
            spare_memory_mb,
            whole_spare_memory_mb: spare_memory_mb,
        }
    }

    /// For a holding that is there when the portion would start. After a `false`, the allowance is of no more use.
    pub fn bears(&mut self, holding: &Holding) -> bool {
        let Some(left) = self.spare_memory_mb.checked_sub(memory_of(holding)) else { return false };
        self.spare_memory_mb = left;
        self.bears_later(holding)
    }

    /// For one that comes later, and whose memory may be what another has left by then.
    pub fn bears_later(&mut self, holding: &Holding) -> bool {
        let cpus = if holding.suspended { &[] } else { holding.share.cpus.words() };
        take_bits(&mut self.free_gpus, &mut self.spare_gpus, holding.first_devices)
            && self.free_cpus.iter_mut().zip(cpus).all(|(free, taken)| take_bits(free, &mut self.spare_cpus, *taken))
            && memory_of(holding) <= self.whole_spare_memory_mb
    }
}

/// An earmark takes the place of other holdings, so it does not add to them.
fn memory_of(holding: &Holding) -> u64 {
    if holding.terms.untracked_memory || holding.is_earmark() { 0 } else { holding.share.memory_mb }
}

/// One portion's allowance on each class of nodes.
pub(crate) struct Allowances<'a> {
    attempt: Attempt<'a>,
    portion: Portion,
    by_class: RefCell<BTreeMap<u32, Option<Counts>>>,
}

impl<'a> Allowances<'a> {
    pub fn new(request: &'a Request, uid: u32, portion: Portion) -> Self {
        Self { attempt: Attempt::last(request, uid), portion, by_class: RefCell::default() }
    }

    /// `None` if even an idle node of the class can take no part.
    pub fn on(&self, class: &Arc<Class>) -> Option<Allowance> {
        Some(Allowance::new(class, self.counts_on(class)?))
    }

    pub fn counts_on(&self, class: &Arc<Class>) -> Option<Counts> {
        *self.by_class.borrow_mut().entry(class.id).or_insert_with(|| Counts::new(self.attempt, class, &self.portion))
    }
}

impl Cluster {
    /// The request cannot do with fewer of these nodes.
    pub(crate) fn fewest_nodes(&self, request: &Request, uid: u32, candidates: &NodeSet) -> u32 {
        let need = request.shape.need();
        let mut fewest = request.span.min;
        if need.iter().all(|need| *need <= fewest) {
            return fewest;
        }
        let attempt = Attempt::last(request, uid);
        let fits = self.classes_of(candidates).filter_map(|members| idle_fit(attempt, &members.class));
        let capacities: Vec<Portion> = fits.map(|(_, capacity)| capacity).collect();
        // With several amounts, a fuller node may have more room for one of them than an idle one reports.
        if let Some(slot) = need.iter().position(|need| *need > 0)
            && need[slot + 1..].iter().all(|need| *need == 0)
            && let Some(most) = capacities.iter().map(|capacity| capacity[slot]).max()
        {
            fewest = fewest.max(need[slot].div_ceil(most.max(1)));
        }
        fewest
    }
}
