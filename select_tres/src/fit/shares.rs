//! Parts of cards: MPS, shards, fractions and tiles.

use std::cmp::Reverse;
use std::sync::Arc;

use gres::{MILLION, SHARD, TILE};
use smallvec::{SmallVec, smallvec};

use super::matcher::Source;
use super::{Fit, counts::Need};
use crate::DeviceShare;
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

/// What one card can give toward a want.
struct Offer {
    /// The part that makes one of what the want counts.
    one: Part,
    /// How many of what the want counts.
    room: u64,
}

impl Part {
    /// What the card has left afterwards, in millionths.
    pub fn left(&self) -> u32 {
        (u128::from(self.from.units - self.units) * u128::from(MILLION) / u128::from(self.capacity)) as u32
    }
}

impl Fit<'_> {
    /// The amount that must stay together on a card if the node's part is divided at all, and whether it may be.
    fn division(&self, want: usize) -> (u64, bool) {
        let (shape, want) = (self.shape(), &self.shape().wants[want]);
        let spreads = &*want.name == TILE || want.fraction.is_some() || shape.spread_shares;
        let is_confined = self.class().spec.inventory.devices.iter().any(|device| device.has_flag(ONE_SHARING));
        match want.count {
            _ if is_confined => (1, false),
            Count::Task(each) => (each, spreads || shape.one_task_per_card),
            _ => (1, spreads),
        }
    }

    fn offers(&self, index: usize) -> impl Iterator<Item = Offer> {
        let (shape, uid) = (self.shape(), self.matcher.attempt.uid);
        let want = &shape.wants[index];
        let places = if let Source::Shares(places) = &self.matcher.sources[index] { Some(places.iter()) } else { None };
        places.into_iter().flatten().filter_map(move |place| {
            let device = &self.class().spec.inventory.devices[place as usize];
            let from = match &self.free.cards[place as usize] {
                Card::Taken => return None,
                Card::Shared(left) => left.clone(),
                // A card that the job holds whole has not been set up for sharing.
                Card::Idle if shape.in_job => return None,
                Card::Idle if self.free.is_sharing && device.has_flag(ONE_SHARING) => return None,
                Card::Idle => {
                    let accepted = device.sharings.iter().enumerate().filter(|(_, own)| want.accepts(&own.name));
                    Remainder::whole(device, accepted.min_by_key(|(_, own)| own.name != SHARD)?.0)
                }
            };
            let sharing = &device.sharings[from.sharing];
            let memory_mb = shape.gpu_mem.unwrap_or(0);
            if !want.accepts(&sharing.name) || from.user.is_some_and(|user| user != uid) || memory_mb > from.memory_mb {
                return None;
            }
            let rounded =
                |millionths| (u128::from(sharing.units) * u128::from(millionths)).div_ceil(MILLION.into()) as u64;
            let units = want.fraction.map_or(1, rounded);
            let mut room = from.units.checked_div(units)?;
            if want.fraction.is_some() {
                room = room.min(from.memory_mb.checked_div(memory_mb).unwrap_or(room));
            }
            if let (Count::Task(each), true) = (want.count, shape.one_task_per_card) {
                room = room.min(each);
            }
            Some(Offer { one: Part { place, from, capacity: sharing.units, units, memory_mb }, room })
        })
    }

    /// The most of a want that the node can give.
    pub(super) fn shares_available(&self, want: usize) -> u64 {
        let (batch, divisible) = self.division(want);
        let rooms = self.offers(want).map(|offer| offer.room);
        if divisible {
            rooms.fold(0, |sum, room| sum.saturating_add(room - room % batch))
        } else {
            rooms.max().unwrap_or(0)
        }
    }

    /// Every card that could give it all, or failing that one way to gather it from several. A shape without a share
    /// has the single option of taking nothing.
    pub(super) fn share_options(&self, need: &Need) -> SmallVec<[Parts; 4]> {
        let Some(want) = self.shape().wants.iter().position(|want| want.is_share()) else {
            return smallvec![Parts::new()];
        };
        let is_fraction = self.shape().wants[want].fraction.is_some();
        let taking = |one: &Part, count: u64| Part {
            units: one.units * count,
            memory_mb: one.memory_mb * if is_fraction { count } else { 1 },
            ..one.clone()
        };
        let mut left = need.amounts[want];
        let mut options = SmallVec::<[Parts; 4]>::new();
        let (seats, devices) = (&self.class().seats, &self.class().spec.inventory.devices);
        for offer in self.offers(want).filter(|offer| offer.room >= left) {
            let (one, place) = (&offer.one, offer.one.place as usize);
            let is_alike = |other: &Part| {
                (&other.from, other.capacity, seats[other.place as usize].twin)
                    == (&one.from, one.capacity, seats[place].twin)
                    && devices[other.place as usize].kind == devices[place].kind
                    && self.misses(other.place) == self.misses(one.place)
            };
            if !options.iter().any(|known| is_alike(&known[0])) {
                options.push(smallvec![taking(one, left)]);
            }
        }
        if options.is_empty() {
            let (batch, _) = self.division(want);
            let mut offers: Vec<Offer> = self.offers(want).collect();
            offers.sort_by_key(|offer| Reverse(offer.room));
            let take = |offer: &Offer| {
                let count = left.min(offer.room - offer.room % batch);
                left -= count;
                (count > 0).then(|| taking(&offer.one, count))
            };
            options.push(offers.iter().filter_map(take).collect());
        }
        options
    }

    pub(super) fn device_share(&self, part: &Part) -> DeviceShare {
        let device = &self.class().spec.inventory.devices[part.place as usize];
        DeviceShare {
            device: part.place,
            name: device.sharings[part.from.sharing].name.as_str().into(),
            kind: device.kind.as_deref().map(Arc::from),
            units: part.units,
            capacity: part.capacity,
            tiles: (0..u64::BITS).filter(|tile| part.from.tiles >> tile & 1 == 1).take(part.units as usize).collect(),
            memory_mb: (part.memory_mb > 0).then_some(part.memory_mb),
            fraction: self.shape().wants.iter().any(|want| want.fraction.is_some()),
            ..DeviceShare::default()
        }
    }
}
