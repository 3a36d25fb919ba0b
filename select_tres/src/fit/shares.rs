//! Parts of cards: MPS, shards, fractions and tiles.

use std::cmp::Reverse;
use std::sync::Arc;

use gres::{SHARD, TILE};
use itertools::Itertools;
use smallvec::{SmallVec, smallvec};

use super::Fit;
use super::matcher::Source;
use crate::DeviceShare;
use crate::allocation::{millionths, units_of_fraction};
use crate::node::free::{Card, Remainder};
use crate::request::shape::Count;

/// The gres.conf flag that lets only one card of a node be shared at a time.
const ONE_SHARING: &str = "one_sharing";

/// Some units of one card.
#[derive(Clone, Debug)]
pub(crate) struct Part {
    pub place: u32,
    /// What the card had before.
    pub from: Remainder,
    pub capacity: u64,
    pub units: u64,
    pub memory_mb: u64,
}

pub(crate) type Parts = SmallVec<[Part; 1]>;

/// What one card can give toward a GRES request.
struct Offer {
    /// The part that makes one of what the request counts.
    one: Part,
    /// How many of what the request counts.
    room: u64,
}

impl Part {
    /// What the card has left afterwards, in millionths.
    pub fn left(&self) -> u32 {
        millionths(self.from.units - self.units, self.capacity) as u32
    }
}

/// The amount that must stay together on a card if the node's part is divided at all, and whether it may be.
fn division(fit: &Fit, wanted: usize) -> (u64, bool) {
    let shape = fit.shape();
    let wanted = &shape.gres[wanted];
    let spreads = &*wanted.name == TILE || wanted.fraction.is_some() || shape.spread_shares;
    let is_confined = fit.class().spec.inventory.devices.iter().any(|device| device.has_flag(ONE_SHARING));
    match wanted.count {
        _ if is_confined => (1, false),
        Count::Task(each) => (each, spreads || shape.one_task_per_card),
        _ => (1, spreads),
    }
}

fn offers(fit: &Fit, index: usize) -> impl Iterator<Item = Offer> {
    let shape = fit.shape();
    let uid = fit.matcher.attempt.uid;
    let wanted = &shape.gres[index];
    let places = if let Source::Shares(places) = &fit.matcher.sources[index] { Some(places.iter()) } else { None };
    places.into_iter().flatten().filter_map(move |place| {
        let device = fit.class().device(place);
        let from = match &fit.free.cards[place as usize] {
            Card::Taken => return None,
            Card::Shared(left) => left.clone(),
            // A card that the job holds whole has not been set up for sharing.
            Card::Idle if shape.in_job => return None,
            Card::Idle if fit.free.is_sharing && device.has_flag(ONE_SHARING) => return None,
            Card::Idle => {
                let accepted = device.sharings.iter().enumerate().filter(|(_, own)| wanted.accepts(&own.name));
                Remainder::whole(device, accepted.min_by_key(|(_, own)| own.name != SHARD)?.0)
            }
        };
        let sharing = &device.sharings[from.sharing];
        let memory_mb = shape.gpu_mem.unwrap_or(0);
        if !wanted.accepts(&sharing.name) || from.user.is_some_and(|user| user != uid) || memory_mb > from.memory_mb {
            return None;
        }
        let units = wanted.fraction.map_or(1, |fraction| units_of_fraction(fraction, sharing.units));
        let mut room = from.units.checked_div(units)?;
        if wanted.fraction.is_some() {
            room = room.min(from.memory_mb.checked_div(memory_mb).unwrap_or(room));
        }
        if let Count::Task(each) = wanted.count
            && shape.one_task_per_card
        {
            room = room.min(each);
        }
        Some(Offer { one: Part { place, from, capacity: sharing.units, units, memory_mb }, room })
    })
}

/// The most of a GRES request that the node can give.
pub(super) fn shares_available(fit: &Fit, wanted: usize) -> u64 {
    let (batch, divisible) = division(fit, wanted);
    let rooms = offers(fit, wanted).map(|offer| offer.room);
    if divisible {
        rooms.fold(0, |sum, room| sum.saturating_add(room - room % batch))
    } else {
        rooms.max().unwrap_or(0)
    }
}

/// Every card that could give it all, or failing that one way to gather it from several. A shape without a share
/// has the single option of taking nothing.
pub(super) fn share_options(fit: &Fit, amounts: &[u64]) -> SmallVec<[Parts; 4]> {
    let Some(wanted) = fit.shape().gres.iter().position(|wanted| wanted.is_share()) else {
        return smallvec![Parts::new()];
    };
    let is_fraction = fit.shape().gres[wanted].fraction.is_some();
    let taking = |one: &Part, count: u64| Part {
        units: one.units * count,
        memory_mb: one.memory_mb * if is_fraction { count } else { 1 },
        ..one.clone()
    };
    let mut left = amounts[wanted];
    let mut options = SmallVec::<[Parts; 4]>::new();
    let traits = |part: &Part| {
        let twin = fit.class().locations[part.place as usize].twin;
        (part.from.clone(), part.capacity, twin, &fit.class().device(part.place).kind, fit.misses(part.place))
    };
    for offer in offers(fit, wanted).filter(|offer| offer.room >= left) {
        if !options.iter().any(|known| traits(&known[0]) == traits(&offer.one)) {
            options.push(smallvec![taking(&offer.one, left)]);
        }
    }
    if options.is_empty() {
        let (batch, _) = division(fit, wanted);
        let mut parts = Parts::new();
        for offer in offers(fit, wanted).sorted_by_key(|offer| Reverse(offer.room)) {
            let count = left.min(offer.room - offer.room % batch);
            left -= count;
            if count > 0 {
                parts.push(taking(&offer.one, count));
            }
        }
        options.push(parts);
    }
    options
}

pub(super) fn device_share(fit: &Fit, part: &Part) -> DeviceShare {
    let device = fit.class().device(part.place);
    DeviceShare {
        device: part.place,
        name: device.sharings[part.from.sharing].name.as_str().into(),
        kind: device.kind.as_deref().map(Arc::from),
        units: part.units,
        capacity: part.capacity,
        tiles: (0..u64::BITS).filter(|tile| part.from.tiles >> tile & 1 == 1).take(part.units as usize).collect(),
        memory_mb: (part.memory_mb > 0).then_some(part.memory_mb),
        fraction: fit.shape().gres.iter().any(|wanted| wanted.fraction.is_some()),
        ..DeviceShare::default()
    }
}
