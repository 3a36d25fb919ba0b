//! Nodes and partitions, as configured and as they stand.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::ops::Deref;
use std::sync::Arc;

use conf::{Config, NodeConfig, PartitionConfig};
use gres::Inventory;
use imbl::OrdSet;
use proto::device::NodeReport;
use proto::{JobId, Time};
use select_tres::{NodeId, NodeSet};

use super::repair::{FaultyCard, Reboot, RebootRequest};
use crate::accounts::{Tres, TresName};

/// A node's name, shared by everything that mentions the node.
pub type NodeName = Arc<str>;

#[derive(Clone, Debug)]
pub struct Node {
    pub id: NodeId,
    pub saved: Arc<SavedNode>,
    /// Its configuration, with what scontrol and its registration have changed.
    pub config: Arc<NodeConfig>,
    pub inventory: Arc<Inventory>,
    /// Whether its daemon is connected now.
    pub responding: bool,
    /// Its last word on hardware, health and live use.
    pub report: Option<Arc<NodeReport>>,
    pub energy: proto::query::Energy,
    /// In hundredths.
    pub load: u32,
    pub free_memory_mb: Option<u64>,
    /// `Snapshot::cluster` says what they hold.
    pub jobs: OrdSet<JobId>,
    /// How many of those have ended and are being cleaned away.
    pub completing: u32,
    pub last_busy: Time,
}

/// The part of a [`Node`] that cannot be worked out again, and so is stored.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SavedNode {
    pub name: NodeName,
    /// The `Key=Value` words by which scontrol changed it.
    pub edits: Vec<(String, String)>,
    /// For a node that slurm.conf does not list: the words that made it.
    pub dynamic: Option<String>,
    pub service: Service,
    pub drain: bool,
    /// Drained because it is expected to fail.
    pub failing: bool,
    pub power: Power,
    /// When the present power state began.
    pub power_since: Time,
    /// To be powered down once it is idle.
    pub power_down_wanted: bool,
    /// It is off because it did not register within ResumeTimeout.
    pub failed_to_start: bool,
    pub actions: ChosenActions,
    /// The cloud's names for the machine that it runs on, and for that machine's kind.
    pub instance_id: Option<String>,
    pub instance_type: Option<String>,
    pub reason: Option<NodeReason>,
    /// When it goes back into service by itself.
    pub resume_after: Option<Time>,
    pub comment: Option<String>,
    pub extra: Option<String>,
    /// From its last registration.
    pub daemon: Option<Daemon>,
    /// Devices that take no new job, by their place in the inventory.
    pub closed_devices: BTreeMap<u32, ClosedDevice>,
    pub reboot_request: Option<RebootRequest>,
    pub reboot: Option<Reboot>,
    pub faulty_cards: Vec<FaultyCard>,
    /// When its last few grave faults came, oldest first.
    pub fault_times: Vec<Time>,
    /// When each recent repair began, with its card.
    pub repair_times: Vec<(String, Time)>,
}

/// The PowerActions that scontrol has named in place of ResumeProgram, SuspendProgram and RebootProgram, for once.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ChosenActions {
    pub up: Option<String>,
    pub down: Option<String>,
    pub reboot: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Service {
    /// Has not registered since the controller started.
    #[default]
    Unknown,
    Up,
    Down,
    /// Taken down by the controller because it did not answer, which ReturnToService=1 forgives.
    Unresponsive,
    Future,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Power {
    #[default]
    On,
    Off,
    PoweringUp,
    PoweringDown,
}

#[derive(Clone, Debug, PartialEq)]
pub struct NodeReason {
    pub text: String,
    pub user: String,
    pub uid: u32,
    pub time: Time,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Daemon {
    pub version: String,
    pub architecture: String,
    pub operating_system: String,
    pub boot_time: Time,
    pub started: Time,
    /// Names its spool as it has been since the host booted. Zero for a daemon that does not say.
    pub spool_id: u64,
    pub spool_path: String,
    /// The longest lease that it may hold.
    pub terms: proto::lease::Terms,
    pub address: String,
    pub port: u16,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ClosedDevice {
    pub reason: String,
    pub since: Time,
    /// Drained by an administrator, so it stays closed when it is healthy.
    pub by_admin: bool,
}

impl SavedNode {
    pub fn expects_reboot(&self) -> bool {
        self.reboot.is_some() || self.reboot_request.is_some()
    }

    pub fn faulty_card(&self, id: &str) -> Option<&FaultyCard> {
        self.faulty_cards.iter().find(|card| card.id == id)
    }

    pub fn is_down(&self) -> bool {
        matches!(self.service, Service::Down | Service::Unresponsive)
    }
}

impl Deref for Node {
    type Target = SavedNode;

    fn deref(&self) -> &SavedNode {
        &self.saved
    }
}

impl Node {
    /// What its devices draw, where that is measured.
    pub fn watts(&self) -> Option<u32> {
        let devices = self.report.iter().flat_map(|report| &report.devices);
        devices.filter_map(|device| device.live.as_ref()?.power_watts).reduce(u32::saturating_add)
    }

    /// Books the energy drawn since the last report, at the power which that report gave.
    pub(crate) fn take_report(&mut self, report: Arc<NodeReport>, now: Time) {
        let earlier = self.watts().filter(|_| self.responding).unwrap_or(0);
        self.report = Some(report);
        if self.watts().is_none() {
            return;
        }
        if self.energy.since == 0 {
            self.energy = proto::query::Energy { since: now, until: now, joules: 0 };
        }
        let seconds = now.saturating_sub(self.energy.until).max(0).unsigned_abs();
        self.energy.joules = self.energy.joules.saturating_add(seconds.saturating_mul(earlier.into()));
        self.energy.until = now;
    }

    /// All that the node has.
    pub fn capacity(&self) -> Tres {
        let mut tres = Tres::of(self.config.cpus.into(), self.config.memory_mb, 1);
        for (name, kind, count) in self.inventory.totals() {
            tres.set(TresName::gres(&name, kind.as_deref()), count);
        }
        tres
    }

    /// Where a card, or its MIG instances, are in the inventory.
    pub fn places_of(&self, card: &str) -> impl Iterator<Item = u32> {
        let devices = self.report.iter().flat_map(|report| &report.devices).zip(0..);
        devices.filter(move |(device, _)| device.card() == card).map(|(_, place)| place)
    }

    pub fn faulty_card_at(&self, place: u32) -> Option<&FaultyCard> {
        self.faulty_card(self.report.as_ref()?.devices.get(place as usize)?.card())
    }

    /// For how long it is idle before it is powered down: its own time, or the longest that its partitions set, or
    /// the cluster's. `None` is for ever.
    pub fn suspend_seconds<'a>(
        &self,
        config: &Config,
        partitions: impl Iterator<Item = &'a PartitionConfig>,
    ) -> Option<u32> {
        let longest = partitions.filter_map(|it| it.suspend_time_secs).max_by_key(|time| time.unwrap_or(u32::MAX));
        self.config.suspend_time_secs.or(longest).unwrap_or(config.power.suspend_time_secs)
    }

    /// Whether a new job may be placed on it.
    pub fn takes_jobs(&self) -> bool {
        let reachable = match self.power {
            Power::On => self.responding && self.reboot.is_none(),
            Power::Off | Power::PoweringUp => true,
            Power::PoweringDown => false,
        };
        reachable && !self.drain && !self.is_down() && self.service != Service::Future
    }
}

#[derive(Clone, Debug)]
pub struct Partition {
    /// Its configuration, with what scontrol has changed.
    pub config: PartitionConfig,
    pub nodes: NodeSet,
}

/// A host's name up to its first dot. An address stays whole.
pub fn short_name(host: &str) -> &str {
    if host.parse::<IpAddr>().is_ok() { host } else { host.split('.').next().unwrap_or(host) }
}
