//! How much of a node's free GPU capacity the usual jobs could not use.
//!
//! The estimate is a weighted sum of four views, the first of which is the fragmentation measure of Weng et al.,
//! "Beware of Fragmentation" (USENIX ATC 2023). The weights were chosen with examples/packing.rs.

use std::collections::BTreeMap;

use gres::MILLION;
use itertools::Itertools;
use smallvec::SmallVec;

use crate::Request;
use crate::allocation::millionths;
use crate::node::class::Class;
use crate::node::free::{Card, Free};
use crate::request::constraint::Constraint;
use crate::request::shape::GresRequest;

/// Capacity that the next job could not use.
const NEXT_JOB: f64 = 1.0;
/// Capacity that would remain after as many copies of the next job as fit.
const COPIES: f64 = 0.3;
/// Capacity without the CPUs and memory that usually go with it.
const UNSUPPORTED: f64 = 2.0;
/// What will be left of each shared card in the end.
const REMNANTS: f64 = 12.0;

/// A shared card is thought to get the best of this many jobs each time.
const OFFERS: i32 = 40;
/// Remainders of a card are told apart to this many steps.
const STEPS: usize = 200;
/// As many as a mask has bits.
const MAX_CARDS: usize = 64;

/// One node's part of a job with GPUs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Sample {
    pub cpus: u32,
    pub memory_mb: u64,
    /// How many of `wanted`.
    pub count: u64,
    pub wanted: GresRequest,
    pub constraint: Constraint,
}

impl Sample {
    pub fn of(request: &Request) -> Option<Self> {
        let shape = &request.shape;
        let wanted = shape.gres.iter().find(|wanted| wanted.is_on_gpu())?;
        let portion: Vec<u32> = shape.need().iter().map(|need| need.div_ceil(request.span.min)).collect();
        let gpus = shape.gpus(&portion, u32::MAX);
        let cpus = shape.cpus(shape.tasks_in(&portion), gpus);
        let memory_mb = if shape.terms.untracked_memory { 0 } else { shape.memory.total(1, cpus, gpus).unwrap_or(0) };
        let count = if wanted.fraction.is_some() { 1 } else { shape.amount(wanted, &portion, u32::MAX) };
        let constraint = request.span.constraint.clone();
        Some(Self { cpus: u32::try_from(cpus).ok()?, memory_mb, count, wanted: wanted.clone(), constraint })
    }
}

/// A [`Sample`] as it applies to one class. Sizes are in millionths of a card.
#[derive(Debug)]
struct Probe {
    cpus: u32,
    memory_mb: u64,
    /// A bit for each of the class's GPUs that suits it.
    cards: u64,
    /// Whole cards, or a part of one.
    size: u64,
    /// Its part of all jobs.
    frequency: f64,
    weight: f64,
}

/// Estimates the stranded capacity on the nodes of one class.
#[derive(Debug)]
pub(crate) struct Stranding {
    probes: Vec<Probe>,
    /// How many millionths of a card one CPU is enough for, and one MiB.
    per_cpu: f64,
    per_mb: f64,
    /// By the step that a card has left, the millionths that will never be used.
    remnants: Vec<f64>,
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
            Card::Shared(left) => millionths(left.units, class.device(place).sharings[left.sharing].units) as u32,
        };
        let cards = class.gpus.iter().take(MAX_CARDS).map(card).collect();
        Self { cpus: free.cpus.len(), memory_mb: free.memory_mb, cards }
    }

    pub fn set_card(&mut self, class: &Class, place: u32, millionths: u32) {
        if let Some(card) = class.gpus.iter().position(|own| own == place).and_then(|at| self.cards.get_mut(at)) {
            *card = millionths;
        }
    }
}

impl Probe {
    /// `None` if the class has no card to measure it by. One that the class cannot run has no `cards`.
    fn new(class: &Class, sample: &Sample, frequency: f64) -> Option<Self> {
        let wanted = &sample.wanted;
        let whole = sample.count.saturating_mul(MILLION.into());
        let devices = || class.gpus.iter().take(MAX_CARDS).map(|place| class.device(place));
        let size_on = |device: &gres::Device| {
            if !wanted.is_share() {
                return Some(whole);
            }
            let sharing = device.sharings.iter().find(|own| own.units > 0 && wanted.accepts(&own.name))?;
            Some(wanted.fraction.map_or(whole / sharing.units, u64::from))
        };
        let suits = |device: &gres::Device| size_on(device).is_some() && device.is_kind(wanted.kind.as_deref());
        let cards = devices().enumerate().fold(0, |cards, (at, device)| cards | u64::from(suits(device)) << at);
        let cards = if sample.constraint.admits(&class.spec.features) { cards } else { 0 };
        let size = devices().filter_map(size_on).max()?.max(1);
        // Small jobs are the ones that fill gaps, so room for them counts for more.
        let weight = frequency / size as f64;
        Some(Self { cpus: sample.cpus, memory_mb: sample.memory_mb, cards, size, frequency, weight })
    }
}

/// Works upward from the smallest remainder: a card takes the offer that leaves least in the end, and is wasted if none fits.
fn remnants(probes: &[Probe]) -> Vec<f64> {
    let step = u64::from(MILLION) / STEPS as u64;
    let mut sizes = BTreeMap::<usize, f64>::new();
    for probe in probes {
        *sizes.entry((probe.size / step).clamp(1, STEPS as u64) as usize).or_default() += probe.frequency;
    }
    let mut remnants = vec![0.0f64];
    for left in 1..=STEPS {
        let offers = sizes.range(..=left).map(|(size, frequency)| (remnants[left - size], *frequency));
        let mut worse = 1.0f64;
        let mut expected = 0.0;
        for (remnant, frequency) in offers.sorted_by(|a, b| a.0.total_cmp(&b.0)) {
            let rest = (worse - frequency).max(0.0);
            expected += remnant * (worse.powi(OFFERS) - rest.powi(OFFERS));
            worse = rest;
        }
        remnants.push(expected + worse.powi(OFFERS) * (left as u64 * step) as f64);
    }
    remnants
}

impl Stranding {
    pub(super) fn new(class: &Class, samples: &[(&Sample, u32)]) -> Self {
        let jobs: f64 = samples.iter().map(|(_, weight)| f64::from(*weight)).sum();
        let probe = |(sample, weight): &(&Sample, u32)| Probe::new(class, sample, f64::from(*weight) / jobs);
        let mut probes: Vec<Probe> = samples.iter().filter_map(probe).collect();
        let mean = |of: fn(&Probe) -> f64| probes.iter().map(|probe| probe.frequency * of(probe)).sum::<f64>();
        let size = mean(|probe| probe.size as f64);
        let per_cpu = size / mean(|probe| probe.cpus.into()).max(f64::EPSILON);
        let per_mb = size / mean(|probe| probe.memory_mb as f64).max(f64::EPSILON);
        let weights: f64 = probes.iter().map(|probe| probe.weight).sum();
        probes.retain(|probe| probe.cards != 0);
        for probe in &mut probes {
            probe.weight /= weights;
        }
        Self { remnants: remnants(&probes), probes, per_cpu, per_mb }
    }

    /// In millionths of a card, though only differences mean anything.
    pub fn stranded(&self, left: &Leftover) -> i64 {
        let free = left.cards.iter().map(|card| f64::from(*card)).sum::<f64>();
        if free == 0.0 {
            return 0;
        }
        let idle = left.cards.iter().enumerate().fold(0, |idle, (at, card)| idle | u64::from(*card == MILLION) << at);
        let mut usable = 0.0;
        for probe in self.probes.iter().filter(|probe| probe.cpus <= left.cpus && probe.memory_mb <= left.memory_mb) {
            let mut room = 0;
            let mut copies = 0;
            if probe.size >= MILLION.into() {
                room = u64::from((idle & probe.cards).count_ones()) * u64::from(MILLION);
                copies = room / probe.size;
            } else {
                let size = probe.size as u32;
                for (at, &card) in left.cards.iter().enumerate() {
                    if probe.cards >> at & 1 == 1 && card >= size {
                        room += u64::from(card);
                        copies += u64::from(card / size);
                    }
                }
            }
            if copies > 0 {
                let supported = u64::from(left.cpus / probe.cpus.max(1))
                    .min(left.memory_mb.checked_div(probe.memory_mb).unwrap_or(copies));
                usable +=
                    probe.weight * (NEXT_JOB * room as f64 + COPIES * (copies.min(supported) * probe.size) as f64);
            }
        }
        let supported = free.min(f64::from(left.cpus) * self.per_cpu).min(left.memory_mb as f64 * self.per_mb);
        let remnants: f64 =
            left.cards.iter().map(|card| self.remnants[*card as usize * STEPS / MILLION as usize]).sum();
        ((NEXT_JOB + COPIES) * free - usable + UNSUPPORTED * (free - supported) + REMNANTS * remnants) as i64
    }
}
