//! The one rule for "free": whether the caller's job could have a device now, and if not, what stands in the way.

use std::collections::HashMap;

use gres::Device;
use proto::device::{Health, LiveUse};
use select_tres::Lack;
use strum::{IntoStaticStr, VariantArray};
use trestle_core::Node;
use trestle_core::prospects::{Hindrance, Prospects, Ways};

use super::access::{ANONYMOUS, View};

pub(super) const NO_JOBS: &str = "its node takes no jobs";
const NO_WAY: &str = "none of its node's partitions would start your job";

#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum GpuStatus {
    Free,
    Allocated,
    /// Allocated whole, and measured below `idle_gpus.below_percent`.
    #[strum(to_string = "allocated_idle")]
    Idle,
    /// Held in parts.
    Shared,
    /// Faulty or drained, whether or not a job is on it.
    Unhealthy,
    /// Held by no job, but its node takes none or another process is on it.
    Unavailable,
    /// Set aside for others.
    Reserved,
    /// Other jobs leave no room beside it.
    Stranded,
    /// A partition's state or rules, or a limit, keep the caller out.
    Closed,
}

pub struct Availability {
    pub status: GpuStatus,
    /// How much of it jobs hold, from 0 to 1.
    pub held: f64,
    /// For a healthy device that no job holds, and that is not free.
    pub obstacle: Option<String>,
}

/// Judges any number of devices for one caller.
pub(super) struct Judge<'a> {
    view: &'a View<'a>,
    prospects: Prospects<'a>,
    /// By the name and type of a device.
    ways: HashMap<(&'a str, Option<&'a str>), Ways>,
}

pub(super) fn prospects<'a>(view: &View<'a>) -> Prospects<'a> {
    Prospects::new(view.snapshot, view.caller, view.caller.uid == ANONYMOUS, view.now)
}

/// The value of `--gres`.
pub(super) fn gres_option(name: &str, kind: Option<&str>, count: u32) -> String {
    match kind {
        Some(kind) => format!("{name}:{kind}:{count}"),
        None => format!("{name}:{count}"),
    }
}

/// What the device at this place in the node's inventory was last seen doing.
pub fn live_use(node: &Node, place: u32) -> Option<&LiveUse> {
    if !node.responding {
        return None;
    }
    node.report.as_ref()?.devices.get(place as usize)?.live.as_ref()
}

impl<'a> Judge<'a> {
    pub fn new(view: &'a View<'a>) -> Self {
        Self { view, prospects: prospects(view), ways: HashMap::new() }
    }

    pub fn availability(&mut self, node: &Node, place: u32, device: &'a Device) -> Availability {
        let snapshot = self.view.snapshot;
        let holdings = snapshot.cluster.node(node.id).into_iter().flat_map(|held| held.holdings());
        let mut held = 0.0;
        let mut is_divided = false;
        for share in holdings.flat_map(|holding| &holding.share.devices).filter(|share| share.device == place) {
            held += share.units as f64 / share.capacity.max(1) as f64;
            is_divided |= gres::is_sharing(&share.name);
        }
        let report = node.report.as_ref().and_then(|report| report.devices.get(place as usize));
        let closed = node.closed_devices.get(&place);
        let is_unhealthy = closed.is_some_and(|closed| closed.by_admin)
            || report.is_some_and(|report| report.health != Health::Healthy)
            || node.faulty_card_at(place).is_some_and(|card| card.rung.keeps_closed());
        let live = live_use(node, place);
        let idle_below = snapshot.config.extras.idle_gpus.below_percent;
        let unavailable = |words: &str| (GpuStatus::Unavailable, Some(words.to_owned()));
        let (status, obstacle) = if is_unhealthy {
            (GpuStatus::Unhealthy, None)
        } else if is_divided {
            (GpuStatus::Shared, None)
        } else if held > 0.0 {
            let is_idle = live.and_then(|live| live.utilization).is_some_and(|used| used < idle_below);
            (if is_idle { GpuStatus::Idle } else { GpuStatus::Allocated }, None)
        } else if !node.takes_jobs() {
            unavailable(NO_JOBS)
        } else if live.is_some_and(|live| !live.foreign_pids.is_empty()) {
            unavailable("in use outside any job")
        } else if let Some(closed) = closed {
            unavailable(&closed.reason)
        } else if let Some(hindrance) = self.hindrance(node, place, device) {
            (status_of(&hindrance), Some(describe(self.view, &hindrance)))
        } else {
            (GpuStatus::Free, None)
        };
        Availability { status, held: held.min(1.0), obstacle }
    }

    fn hindrance(&mut self, node: &Node, place: u32, device: &'a Device) -> Option<Hindrance> {
        let (name, kind) = (device.name.as_str(), device.kind.as_deref());
        let view = self.view;
        let ways = self.ways.entry((name, kind)).or_insert_with(|| {
            self.prospects.ways(&gres_option(name, kind, 1), None, |partition| view.lists_partition(partition))
        });
        self.prospects.hindrance(ways, node.id, Some(place))
    }
}

fn status_of(hindrance: &Hindrance) -> GpuStatus {
    match hindrance {
        Hindrance::NoPartition
        | Hindrance::Unlisted
        | Hindrance::PartitionState(_)
        | Hindrance::Rule(_)
        | Hindrance::Limit(_) => GpuStatus::Closed,
        Hindrance::Reserved(_) | Hindrance::Kept => GpuStatus::Reserved,
        Hindrance::Lack(_) => GpuStatus::Stranded,
    }
}

/// It names only what PrivateData and the list of partitions show the caller.
pub(super) fn describe(view: &View, hindrance: &Hindrance) -> String {
    let private = view.private;
    match hindrance {
        Hindrance::NoPartition => "its node is in no partition".into(),
        Hindrance::Unlisted => NO_WAY.into(),
        Hindrance::PartitionState(_) | Hindrance::Rule(_) if private.partitions => NO_WAY.into(),
        Hindrance::PartitionState(partition) => {
            format!("partition {} is {}", partition.config.name, partition.config.state.name())
        }
        Hindrance::Limit(_) if private.usage || private.accounts || private.jobs => {
            "a limit of your account or QOS is reached".into()
        }
        Hindrance::Rule(note) | Hindrance::Limit(note) => note.clone(),
        Hindrance::Reserved(Some(reservation)) if view.sees_reservation(reservation) => {
            format!("in reservation {}", reservation.name)
        }
        Hindrance::Reserved(_) => "in a reservation".into(),
        Hindrance::Kept => "kept for another job".into(),
        Hindrance::Lack(Lack::Devices) => "too few of its GPUs are free".into(),
        Hindrance::Lack(Lack::Cpus) => "no CPU is left on its node".into(),
        Hindrance::Lack(Lack::Memory) => "no memory is left on its node".into(),
        Hindrance::Lack(Lack::Solitude) => "its node cannot be shared with the jobs on it".into(),
    }
}
