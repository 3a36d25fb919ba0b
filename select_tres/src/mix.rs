//! The shapes that the cluster has been seeing, and how much of a node's free GPU capacity they could not use.

use std::sync::Arc;

use gres::MILLION;
use imbl::OrdMap;
use smallvec::SmallVec;

use crate::cluster::Members;
use crate::node::class::Class;
use crate::node::free::{Card, Free};
use crate::request::constraint::Constraint;
use crate::request::shape::{Count, Want};
use crate::{Memory, Request};

const MAX_SAMPLES: usize = 256;
/// Fewer jobs than this are an anecdote, and placement fills the fullest node.
const WARM_UP: u64 = 200;
/// Weights halve after this many jobs.
const HALF_LIFE: u64 = 4096;
const MIN_REFRESH: u64 = 64;
/// What one job adds to its shape's weight.
const JOB: u32 = 16;

/// One node's part of a job with GPUs.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Sample {
    cpus: u32,
    memory_mb: u64,
    /// With a count for each node.
    want: Want,
    constraint: Constraint,
}

/// A [`Sample`] as it applies to one class.
#[derive(Clone, Debug, PartialEq)]
struct Probe {
    cpus: u32,
    memory_mb: u64,
    /// A bit for each of the class's GPUs that suits it.
    cards: u64,
    /// In millionths: whole cards, or a part of one.
    size: u64,
    weight: f64,
}

/// The mix as it applies to one class.
#[derive(Debug)]
pub(crate) struct Outlook {
    class: Arc<Class>,
    probes: Vec<Probe>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Mix {
    samples: Arc<Vec<(Arc<Sample>, u32)>>,
    seen: u64,
    refresh_at: u64,
    outlooks: Arc<OrdMap<u32, Arc<Outlook>>>,
}

/// A node's free resources, as far as stranding depends on them.
pub(crate) struct Leftover {
    pub cpus: u32,
    pub memory_mb: u64,
    /// The free millionths of each GPU.
    cards: SmallVec<[u32; 8]>,
}

impl Leftover {
    pub fn of(class: &Class, free: &Free) -> Self {
        let card = |place: u32| match &free.cards[place as usize] {
            Card::Idle => MILLION,
            Card::Taken => 0,
            Card::Shared(left) => {
                let capacity = class.spec.inventory.devices[place as usize].sharings[left.sharing].units;
                (left.units as f64 * f64::from(MILLION) / capacity as f64) as u32
            }
        };
        Self { cpus: free.cpus.len(), memory_mb: free.memory_mb, cards: class.gpus.iter().take(64).map(card).collect() }
    }

    pub fn set_card(&mut self, class: &Class, place: u32, millionths: u32) {
        if let Some(card) = class.gpus.iter().position(|own| own == place).and_then(|at| self.cards.get_mut(at)) {
            *card = millionths;
        }
    }
}

impl Sample {
    fn of(request: &Request) -> Option<Self> {
        let shape = &request.shape;
        let want = shape.wants.iter().find(|want| want.is_on_gpu())?;
        let portion: Vec<u32> = shape.need().iter().map(|need| need.div_ceil(request.span.min)).collect();
        let gpus = shape.gpus(&portion, u32::MAX);
        let cpus = shape.cpus(shape.tasks_in(&portion), gpus);
        let memory_mb = match shape.memory {
            _ if shape.terms.untracked_memory => 0,
            Memory::PerNode(memory) => memory,
            Memory::PerCpu(each) => each.saturating_mul(cpus),
            Memory::PerGpu(each) => each.saturating_mul(gpus),
            Memory::All => 0,
        };
        let count = if want.fraction.is_some() { 1 } else { shape.amount(want, &portion, u32::MAX) };
        let want = Want { count: Count::Node(count), per_socket: None, ..want.clone() };
        Some(Self { cpus: u32::try_from(cpus).ok()?, memory_mb, want, constraint: request.span.constraint.clone() })
    }

    fn probe(&self, class: &Class, weight: f64) -> Option<Probe> {
        let Count::Node(count) = self.want.count else { return None };
        let size_on = |place: u32| {
            let device = &class.spec.inventory.devices[place as usize];
            let sharing = || device.sharings.iter().find(|own| own.units > 0 && self.want.accepts(&own.name));
            let size = match self.want.fraction {
                _ if !self.want.is_share() => Some(count.saturating_mul(MILLION.into())),
                Some(millionths) => sharing().map(|_| millionths.into()),
                None => sharing().map(|own| (count.saturating_mul(MILLION.into()) / own.units).max(1)),
            };
            size.filter(|_| device.is_kind(self.want.kind.as_deref()))
        };
        let sizes = class.gpus.iter().take(64).enumerate().filter_map(|(at, place)| Some((at, size_on(place)?)));
        let (cards, size) = sizes.fold((0, 0), |(cards, most), (at, size)| (cards | 1 << at, size.max(most)));
        let probe = Probe { cpus: self.cpus, memory_mb: self.memory_mb, cards, size, weight };
        (cards != 0 && self.constraint.admits(&class.spec.features)).then_some(probe)
    }
}

impl Mix {
    pub fn observe(&mut self, request: &Request, classes: &OrdMap<u32, Arc<Members>>) {
        let Some(sample) = Sample::of(request) else { return };
        let samples = Arc::make_mut(&mut self.samples);
        if let Some((_, weight)) = samples.iter_mut().find(|(own, _)| **own == sample) {
            *weight += JOB;
        } else {
            if samples.len() == MAX_SAMPLES {
                let rarest = samples.iter().enumerate().min_by_key(|(_, (_, weight))| *weight).map_or(0, |(at, _)| at);
                samples.remove(rarest);
            }
            samples.push((Arc::new(sample), JOB));
        }
        self.seen += 1;
        if self.seen.is_multiple_of(HALF_LIFE) {
            samples.iter_mut().for_each(|(_, weight)| *weight /= 2);
            samples.retain(|(_, weight)| *weight > 0);
        }
        if self.seen >= self.refresh_at {
            self.refresh(classes);
        }
    }

    /// Costs a pass over the classes, so it is done the less often the more there are.
    pub fn refresh(&mut self, classes: &OrdMap<u32, Arc<Members>>) {
        if self.seen < WARM_UP {
            return;
        }
        self.refresh_at = self.seen + MIN_REFRESH.max(classes.len() as u64);
        let total: f64 = self.samples.iter().map(|(_, weight)| f64::from(*weight)).sum();
        let outlook = |class: &Arc<Class>| {
            let probes =
                self.samples.iter().filter_map(|(sample, weight)| sample.probe(class, f64::from(*weight) / total));
            (class.id, Arc::new(Outlook { class: class.clone(), probes: probes.collect() }))
        };
        let with_gpus = classes.values().map(|members| &members.class).filter(|class| !class.gpus.is_empty());
        self.outlooks = Arc::new(with_gpus.map(outlook).collect());
    }

    pub fn outlook(&self, class: &Arc<Class>) -> Option<&Outlook> {
        self.outlooks.get(&class.id).map(Arc::as_ref).filter(|outlook| Arc::ptr_eq(&outlook.class, class))
    }
}

impl Outlook {
    /// The free GPU capacity, in millionths of a card, that a job drawn from the mix could not use.
    pub fn stranded(&self, left: &Leftover) -> i64 {
        let free: u64 = left.cards.iter().map(|card| u64::from(*card)).sum();
        let usable = |probe: &Probe| {
            let least = probe.size.min(MILLION.into());
            let cards =
                (0..).zip(&left.cards).filter(|(at, card)| probe.cards >> at & 1 == 1 && u64::from(**card) >= least);
            let usable: u64 = cards.map(|(_, card): (u32, _)| u64::from(*card)).sum();
            let fits = probe.cpus <= left.cpus && probe.memory_mb <= left.memory_mb && probe.size <= usable;
            if fits { usable as f64 * probe.weight } else { 0.0 }
        };
        (free as f64 - self.probes.iter().map(usable).sum::<f64>()) as i64
    }
}
