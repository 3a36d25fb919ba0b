//! Chooses the cores, devices and memory of a reservation that has parts of nodes.

use std::cmp::Reverse;
use std::fmt;

use proto::Refusal;
use proto::accounting::{TresName, exact_size};
use select_tres::{Holder, NodeId, NodePart};

use crate::model::{Node, PartSize};
use crate::refusal::Refused;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    /// Those of a type come first, since any other will do for the rest.
    DevicesOfType(TresName),
    Devices(TresName),
    Cores,
    Cpus,
    Memory,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Want {
    kind: Kind,
    count: u64,
    is_per_node: bool,
}

/// What is left of a node for the reservation, the best first, and what it has taken.
pub(super) struct Room<'a> {
    node: &'a Node,
    threads: u32,
    usable_cores: u64,
    cores: Vec<u32>,
    devices: Vec<u32>,
    memory_mb: u64,
    /// The reservation has some of it already.
    is_present: bool,
    part: NodePart,
}

/// Which of the rooms are to be used.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Choice {
    All,
    Count(usize),
    Fewest,
}

impl<'a> Room<'a> {
    /// `taken` are other reservations' parts, and `present` is this one's. What jobs hold that are not in the way comes last.
    pub fn new(
        node: &'a Node,
        held: &select_tres::Node,
        taken: &[&NodePart],
        present: Option<&NodePart>,
        is_in_the_way: impl Fn(Holder) -> bool,
    ) -> Self {
        let hardware = &held.spec().hardware;
        let threads = hardware.threads_per_core.max(1);
        let mut cpus = held.usable_cpus().clone();
        let mut devices: Vec<u32> = (0..node.inventory.devices.len() as u32).collect();
        let mut memory_mb = hardware.memory_mb.saturating_sub(hardware.reserved_memory_mb);
        let of_jobs = held.holdings().filter(|holding| is_in_the_way(holding.holder)).map(|holding| NodePart {
            cpus: holding.share.cpus.clone(),
            memory_mb: if holding.terms.untracked_memory { 0 } else { holding.share.memory_mb },
            devices: holding.share.devices.iter().map(|it| it.device).collect(),
        });
        for other in taken.iter().copied().cloned().chain(of_jobs) {
            cpus.subtract(&other.cpus);
            devices.retain(|place| !other.devices.contains(place));
            memory_mb = memory_mb.saturating_sub(other.memory_mb);
        }
        let usable_cores = held.usable_cpus().iter().filter(|cpu| cpu.is_multiple_of(threads)).map(|cpu| cpu / threads);
        let mut cores: Vec<u32> = usable_cores.collect();
        let usable_cores = cores.len() as u64;
        cores.retain(|core| (core * threads..(core + 1) * threads).all(|cpu| cpus.contains(cpu)));

        let none = NodePart::default();
        let own = present.unwrap_or(&none);
        let used_cpus = held.used_cpus();
        let is_used = |place: u32| held.holdings().flat_map(|it| &it.share.devices).any(|it| it.device == place);
        cores.sort_by_key(|core| (!own.cpus.contains(core * threads), used_cpus.contains(core * threads)));
        devices.sort_by_key(|place| {
            (node.closed_devices.contains_key(place), !own.devices.contains(place), is_used(*place))
        });
        Self { node, threads, usable_cores, cores, devices, memory_mb, is_present: present.is_some(), part: none }
    }

    fn is_of(&self, place: u32, name: &TresName) -> bool {
        let device = &self.node.inventory.devices[place as usize];
        [None, device.kind.as_deref()].into_iter().any(|kind| TresName::gres(&device.name, kind) == *name)
    }

    fn has(&self, kind: &Kind) -> u64 {
        match kind {
            Kind::DevicesOfType(name) | Kind::Devices(name) => {
                self.devices.iter().filter(|&&place| self.is_of(place, name)).count() as u64
            }
            Kind::Cores => self.cores.len() as u64,
            Kind::Cpus => self.cores.len() as u64 * u64::from(self.threads),
            Kind::Memory => self.memory_mb,
        }
    }

    /// No more than it has.
    fn take(&mut self, kind: &Kind, count: u64) {
        match kind {
            Kind::DevicesOfType(name) | Kind::Devices(name) => {
                let fitting = self.devices.iter().copied().filter(|&place| self.is_of(place, name));
                let chosen: Vec<u32> = fitting.take(count as usize).collect();
                self.devices.retain(|place| !chosen.contains(place));
                self.part.devices.extend(chosen);
                self.part.devices.sort_unstable();
            }
            Kind::Cores => {
                let devices = &self.node.inventory.devices;
                let is_near =
                    |core: &u32| self.part.devices.iter().any(|&at| devices[at as usize].cores.contains(core));
                self.cores.sort_by_key(|core| !is_near(core));
                for core in self.cores.drain(..self.cores.len().min(count as usize)) {
                    self.part.cpus.extend(core * self.threads..(core + 1) * self.threads);
                }
            }
            Kind::Cpus => self.take(&Kind::Cores, count.div_ceil(self.threads.into())),
            Kind::Memory => self.part.memory_mb = count,
        }
    }

    /// Devices are of no use without cores, so they bring as large a part of the node's as they are of their own kind.
    fn take_cores_for_devices(&mut self) {
        let inventory = &self.node.inventory;
        let Some(first) = self.part.devices.first().map(|&place| &inventory.devices[place as usize]) else { return };
        let alike: Vec<u32> = inventory.named(&first.name).map(|(place, _)| place).collect();
        let taken = self.part.devices.iter().filter(|place| alike.contains(place)).count() as u64;
        self.take(&Kind::Cores, (self.usable_cores * taken / alike.len() as u64).max(1));
    }
}

impl fmt::Display for Want {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.kind {
            Kind::DevicesOfType(name) | Kind::Devices(name) => write!(f, "{name}={}", self.count),
            Kind::Cores => write!(f, "CoreCnt={}", self.count),
            Kind::Cpus => write!(f, "cpu={}", self.count),
            Kind::Memory => write!(f, "mem={}", exact_size(self.count)),
        }
    }
}

/// In the order in which they are taken.
fn wants(size: &PartSize) -> Result<Vec<Want>, Refusal> {
    let mut wants = Vec::from_iter(size.cores.map(|count| Want { kind: Kind::Cores, count, is_per_node: false }));
    for (tres, is_per_node) in [(&size.total, false), (&size.per_node, true)] {
        for (name, count) in tres.counts() {
            let kind = match name {
                TresName::Cpu => Kind::Cpus,
                TresName::Mem => Kind::Memory,
                _ if name.as_str().contains(':') => Kind::DevicesOfType(name.clone()),
                _ => Kind::Devices(name.clone()),
            };
            wants.push(Want { kind, count, is_per_node });
        }
    }
    wants.sort();
    for pair in wants.windows(2) {
        if pair[0].kind == pair[1].kind || (pair[0].kind == Kind::Cores && pair[1].kind == Kind::Cpus) {
            return Err(Refused::Reservation.note(format!("give only one of {} and {}", pair[0], pair[1])));
        }
    }
    if wants.iter().all(|want| want.kind == Kind::Memory) {
        return Err(Refused::Reservation.note("memory can be reserved only together with cores or devices"));
    }
    Ok(wants)
}

/// Divides a total as evenly as the bounds allow. Nothing if they come to less.
fn deal(mut left: u64, bounds: &[u64]) -> Option<Vec<u64>> {
    let mut dealt = vec![0; bounds.len()];
    while left > 0 {
        let open: Vec<usize> = (0..bounds.len()).filter(|&at| dealt[at] < bounds[at]).collect();
        let each = left.checked_div(open.len() as u64)?.max(1);
        for at in open {
            let more = each.min(bounds[at] - dealt[at]).min(left);
            dealt[at] += more;
            left -= more;
        }
    }
    Some(dealt)
}

/// Leaves the rooms that are to be used, of those that could be.
fn choose_rooms(rooms: &mut Vec<Room>, wants: &[Want], choice: Choice) -> Result<(), Refusal> {
    let suits = |room: &Room, want: &Want| room.has(&want.kind) >= if want.is_per_node { want.count } else { 1 };
    rooms.retain(|room| {
        !room.node.is_down() && !room.node.drain && !room.cores.is_empty() && wants.iter().all(|want| suits(room, want))
    });
    rooms.sort_by_cached_key(|room| (!room.is_present, Reverse(room.has(&wants[0].kind)), room.node.config.weight));
    let needed_for = |want: &Want| {
        let mut sum = 0;
        let short = rooms.iter().take_while(|room| {
            sum += room.has(&want.kind);
            sum < want.count
        });
        short.count() + 1
    };
    let count = match choice {
        Choice::Count(count) if rooms.len() < count => {
            let note = format!("{count} nodes were requested, and {} have that much free at that time", rooms.len());
            return Err(Refusal::busy().note(note));
        }
        Choice::Count(count) => count,
        _ => wants.iter().filter(|want| !want.is_per_node).map(needed_for).max().unwrap_or(rooms.len()),
    };
    rooms.truncate(count);
    rooms.sort_by_key(|room| room.node.id);
    Ok(())
}

/// The part of each node that the reservation gets. A total is spread evenly, and may leave some nodes out.
pub(super) fn choose(
    mut rooms: Vec<Room>,
    size: &PartSize,
    choice: Choice,
) -> Result<Vec<(NodeId, NodePart)>, Refusal> {
    let wants = wants(size)?;
    let busy = |note: String| Refusal::busy().note(note);
    if choice != Choice::All {
        choose_rooms(&mut rooms, &wants, choice)?;
    }
    for (index, want) in wants.iter().enumerate() {
        let bounds: Vec<u64> = rooms.iter().map(|room| room.has(&want.kind)).collect();
        let counts = if !want.is_per_node {
            deal(want.count, &bounds).ok_or_else(|| busy(format!("its nodes do not have {want} free at that time")))?
        } else if let Some(short) = bounds.iter().position(|&bound| bound < want.count) {
            return Err(busy(format!("{} does not have {want} free at that time", rooms[short].node.name)));
        } else {
            vec![want.count; rooms.len()]
        };
        for (room, count) in rooms.iter_mut().zip(counts) {
            room.take(&want.kind, count);
        }
        if index == 0 {
            rooms.retain(|room| room.part != NodePart::default());
        }
    }
    if rooms.is_empty() {
        return Err(busy(format!("no node has {} free at that time", wants[0])));
    }
    let names_cores = wants.iter().any(|want| matches!(want.kind, Kind::Cores | Kind::Cpus));
    for room in &mut rooms {
        if !names_cores {
            room.take_cores_for_devices();
        }
        if room.part.cpus.is_empty() {
            return Err(busy(format!("the reservation would have no core of {}", room.node.name)));
        }
    }
    Ok(rooms.into_iter().map(|room| (room.node.id, room.part)).collect())
}

#[cfg(test)]
mod tests {
    use super::deal;

    #[test]
    fn a_total_is_dealt_as_evenly_as_the_bounds_allow() {
        assert_eq!(deal(7, &[4, 1, 4]), Some(vec![3, 1, 3]));
        assert_eq!(deal(2, &[4, 4, 4]), Some(vec![1, 1, 0]));
        assert_eq!([deal(10, &[4, 1, 4]), deal(1, &[])], [None, None]);
    }
}
