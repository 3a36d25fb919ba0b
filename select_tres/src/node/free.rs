//! What is left of a node.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::class::Class;
use crate::{Bits, DeviceShare, Holding, NodeShare, Terms};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Card {
    Idle,
    Taken,
    Shared(Remainder),
}

/// What is left of a card that is being shared.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Remainder {
    /// An index into the device's sharings.
    pub sharing: usize,
    pub units: u64,
    pub memory_mb: u64,
    /// An MPS server works for one user at a time.
    pub user: Option<u32>,
    /// A bit for each tile that is free.
    pub tiles: u64,
}

/// Whose jobs a node has, by user or by security label.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Occupants<T> {
    #[default]
    None,
    One(T),
    /// This one's jobs let nobody else in.
    Only(T),
    Several,
    /// Nobody is let in, as when two each have the node to themselves within a span of time.
    Closed,
}

impl<T: Copy + PartialEq> Occupants<T> {
    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::None, occupants) | (occupants, Self::None) => occupants,
            (Self::One(a), Self::One(b)) if a == b => self,
            (Self::One(a) | Self::Only(a), Self::One(b) | Self::Only(b)) if a == b => Self::Only(a),
            (Self::One(_) | Self::Several, Self::One(_) | Self::Several) => Self::Several,
            _ => Self::Closed,
        }
    }

    pub fn admit(self, newcomer: Self) -> bool {
        self.and(newcomer) != Self::Closed
    }
}

impl Occupants<u32> {
    pub fn user(uid: u32, terms: Terms) -> Self {
        if terms.exclusive_user { Self::Only(uid) } else { Self::One(uid) }
    }
}

/// Nodes of one class with equal `Free`s are interchangeable. The default is less than any other.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Free {
    pub memory_mb: u64,
    pub cpus: Bits,
    /// The cores that have all their threads in `cpus`.
    pub cores: Bits,
    /// Entry `n` has the CPUs that `n + 1` jobs share, and that more may join.
    pub shared_cpus: Vec<Bits>,
    pub cards: Vec<Card>,
    pub counted: SmallVec<[u64; 2]>,
    pub users: Occupants<u32>,
    /// By [`Terms::mcs_label`].
    pub labels: Occupants<Option<u64>>,
    /// The CPUs that the jobs of each [`Terms::cpu_pool`] have.
    pub pools: BTreeMap<u32, Bits>,
    /// Whether any card is in use by parts, even if none is left of it.
    pub is_sharing: bool,
}

fn tile_mask(tiles: impl IntoIterator<Item = u32>) -> u64 {
    tiles.into_iter().fold(0, |mask, tile| mask | 1u64.checked_shl(tile).unwrap_or(0))
}

impl Remainder {
    /// All of a card, as one of its sharings divides it.
    pub fn whole(device: &gres::Device, sharing: usize) -> Self {
        let gres::Sharing { name, units } = &device.sharings[sharing];
        let tiles = if name == gres::TILE { tile_mask(0..(*units).min(64) as u32) } else { 0 };
        Self { sharing, units: *units, memory_mb: device.memory_mb.unwrap_or(0), user: None, tiles }
    }
}

impl Card {
    fn take(&mut self, device: &gres::Device, share: &DeviceShare, uid: u32) {
        let sharing = device.sharings.iter().position(|own| own.name == *share.name);
        if *self == Self::Idle
            && let Some(sharing) = sharing
        {
            *self = Self::Shared(Remainder::whole(device, sharing));
        }
        match self {
            Self::Shared(left) if Some(left.sharing) == sharing && left.units > share.units => {
                left.units -= share.units;
                left.memory_mb = left.memory_mb.saturating_sub(share.memory_mb.unwrap_or(0));
                left.user = if &*share.name == gres::MPS { Some(uid) } else { None };
                left.tiles &= !tile_mask(share.tiles.iter().copied());
            }
            _ => *self = Self::Taken,
        }
    }

    fn keep_common(&mut self, other: &Self) {
        match (&mut *self, other) {
            (_, Self::Idle) => {}
            (Self::Idle, _) => *self = other.clone(),
            (Self::Shared(own), Self::Shared(other)) if (own.sharing, own.user) == (other.sharing, other.user) => {
                own.units = own.units.min(other.units);
                own.memory_mb = own.memory_mb.min(other.memory_mb);
                if own.tiles != other.tiles {
                    own.tiles &= other.tiles;
                    own.units = own.tiles.count_ones().into();
                }
            }
            _ => *self = Self::Taken,
        }
    }
}

fn counted_index(class: &Class, held: &crate::GresCount) -> Option<usize> {
    let mut counted = class.spec.inventory.counted.iter();
    counted.position(|own| own.name == *held.name && own.kind.as_deref() == held.kind.as_deref())
}

impl Free {
    pub fn idle(class: &Class, closed: &Bits) -> Self {
        let card = |place| if closed.contains(place) { Card::Taken } else { Card::Idle };
        Self {
            memory_mb: class.memory_mb,
            cpus: class.usable_cpus.clone(),
            cores: class.usable_cores.clone(),
            cards: (0..class.locations.len() as u32).map(card).collect(),
            counted: class.spec.inventory.counted.iter().map(|own| own.count).collect(),
            ..Self::default()
        }
    }

    /// A job's share, as its steps see it. `extras` includes the devices that it holds only for being exclusive.
    pub fn within(class: &Class, share: &NodeShare, extras: bool) -> Self {
        let inventory = &class.spec.inventory;
        let cpus = share.cpus.intersection(&class.usable_cpus);
        let mut free = Self {
            memory_mb: share.memory_mb,
            cores: class.whole_cores(&cpus),
            cpus,
            cards: vec![Card::Taken; inventory.devices.len()],
            counted: inventory.counted.iter().map(|_| 0).collect(),
            ..Self::default()
        };
        for held in share.devices.iter().filter(|held| extras || !held.extra) {
            let Some(device) = inventory.devices.get(held.device as usize) else { continue };
            free.cards[held.device as usize] = match device.sharings.iter().position(|own| own.name == *held.name) {
                Some(sharing) => {
                    let tiles = tile_mask(held.tiles.iter().copied());
                    let memory_mb = held.memory_mb.or(device.memory_mb).unwrap_or(0);
                    Card::Shared(Remainder { sharing, units: held.units, memory_mb, user: None, tiles })
                }
                None => Card::Idle,
            };
        }
        for held in &share.counted {
            if let Some(index) = counted_index(class, held) {
                free.counted[index] = held.count;
            }
        }
        free
    }

    /// What these holdings leave. Parts that the node no longer has are ignored.
    pub fn without<'a>(mut self, class: &Class, holdings: impl IntoIterator<Item = &'a Holding>) -> Self {
        let mut private = Bits::new();
        for holding in holdings {
            if !holding.suspended && holding.terms.shares_cpus {
                self.share_cpus(&holding.share.cpus);
            } else if !holding.suspended {
                private.union_with(&holding.share.cpus);
            }
            if let Some(pool) = holding.terms.cpu_pool
                && !holding.suspended
            {
                self.pools.entry(pool).or_default().union_with(&holding.share.cpus);
            }
            if !holding.terms.untracked_memory {
                self.memory_mb = self.memory_mb.saturating_sub(holding.share.memory_mb);
            }
            self.take_gres(class, &holding.share, holding.uid);
            self.users = self.users.and(Occupants::user(holding.uid, holding.terms));
            self.labels = self.labels.and(Occupants::Only(holding.terms.mcs_label));
        }
        for level in &mut self.shared_cpus {
            level.subtract(&private);
        }
        self.cpus.subtract(&private);
        self.cores = class.whole_cores(&self.cpus);
        self
    }

    fn share_cpus(&mut self, cpus: &Bits) {
        let mut rising = self.cpus.intersection(cpus);
        self.cpus.subtract(cpus);
        for level in &mut self.shared_cpus {
            let next = level.intersection(cpus);
            level.subtract(cpus);
            level.union_with(&std::mem::replace(&mut rising, next));
        }
        if !rising.is_empty() {
            self.shared_cpus.push(rising);
        }
    }

    fn take_gres(&mut self, class: &Class, share: &NodeShare, uid: u32) {
        let inventory = &class.spec.inventory;
        for held in &share.devices {
            if let Some(device) = inventory.devices.get(held.device as usize) {
                self.cards[held.device as usize].take(device, held, uid);
                self.is_sharing |= !held.is_whole();
            }
        }
        for held in &share.counted {
            if let Some(index) = counted_index(class, held).filter(|index| !inventory.counted[*index].no_consume) {
                self.counted[index] = self.counted[index].saturating_sub(held.count);
            }
        }
    }

    /// The CPUs that no more than `jobs` jobs are on, all of which share.
    pub fn cpus_shared_by(&self, jobs: u32) -> Bits {
        Bits::union(self.shared_cpus.iter().take(jobs as usize).chain([&self.cpus]))
    }

    /// Keeps what is also free in `other`: the same node at another time.
    pub fn keep_common(&mut self, other: &Self) {
        let levels = self.shared_cpus.len().max(other.shared_cpus.len()) as u32;
        let common = |jobs| self.cpus_shared_by(jobs).intersection(&other.cpus_shared_by(jobs));
        self.shared_cpus = (0..levels).map(|jobs| common(jobs + 1).difference(&common(jobs))).collect();
        self.cpus = self.cpus.intersection(&other.cpus);
        self.cores = self.cores.intersection(&other.cores);
        self.memory_mb = self.memory_mb.min(other.memory_mb);
        for (own, other) in self.cards.iter_mut().zip(&other.cards) {
            own.keep_common(other);
        }
        for (own, other) in self.counted.iter_mut().zip(&other.counted) {
            *own = (*own).min(*other);
        }
        self.users = self.users.and(other.users);
        self.labels = self.labels.and(other.labels);
        for (pool, cpus) in &other.pools {
            self.pools.entry(*pool).or_default().union_with(cpus);
        }
        self.is_sharing |= other.is_sharing;
    }

    pub fn idle_gpus(&self, class: &Class) -> u32 {
        class.gpus.iter().filter(|place| self.cards[*place as usize] == Card::Idle).count() as u32
    }
}
