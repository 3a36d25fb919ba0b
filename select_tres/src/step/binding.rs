//! Which of a step's devices on a node each task sees.

use std::cmp::Reverse;

use gres::{Binding, GPU, GpuBind, Invalid};
use itertools::Itertools;

use crate::allocation::units_of_fraction;
use crate::fit::links_within;
use crate::node::class::Class;
use crate::request::options::Options;
use crate::request::shape::Count;
use crate::{Bits, DeviceShare, Request};

/// Bounds the search for the best-linked groups.
const MAX_SWAP_ROUNDS: usize = 8;

/// By GRES name.
pub(super) type Bindings = Vec<(String, Binding)>;

fn cannot_hold(note: String) -> Invalid {
    Invalid::gres(format!("the binding cannot hold: {note}"))
}

/// What the options say, and `per_task` for every GRES that is counted by the task.
pub(super) fn in_force(request: &Request, options: &Options, gpu_bind: Option<&str>) -> Result<Bindings, Invalid> {
    let others = options.binds.iter().filter(|(name, _)| name != GPU);
    let mut bindings: Bindings = others.map(|(name, bind)| (name.clone(), bind.binding.clone())).collect();
    if let Some(text) = gpu_bind {
        bindings.push((GPU.to_owned(), GpuBind::parse(text)?.binding));
    }
    for wanted in request.shape.gres.iter().filter(|wanted| !wanted.is_whole_gpu()) {
        let Count::Task(count) = wanted.count else { continue };
        let (names, count) = match wanted.fraction {
            None => (vec![&*wanted.name], u32::try_from(count).unwrap_or(u32::MAX)),
            // A fraction's units depend on the card, which zero stands for.
            Some(_) if gpu_bind.is_none() => (vec![gres::SHARD, gres::MPS], 0),
            Some(_) => continue,
        };
        for name in names {
            if !bindings.iter().any(|(own, _)| own == name) {
                bindings.push((name.to_owned(), Binding::PerTask(count)));
            }
        }
    }
    Ok(bindings)
}

/// The step's devices of one name on one node.
pub(super) struct Group<'a> {
    pub class: &'a Class,
    pub devices: Vec<&'a DeviceShare>,
    pub binding: &'a Binding,
    /// The binding was given for this name, not for the GPUs that these are parts of.
    pub by_units: bool,
    pub fraction: Option<u32>,
}

impl Group<'_> {
    fn places(&self) -> Vec<u32> {
        self.devices.iter().map(|device| device.device).collect()
    }

    /// Each task's devices; `None` if they do not depend on the task's number.
    pub fn assign(&self, tasks: u32) -> Result<Option<Vec<Vec<u32>>>, Invalid> {
        let places = self.places();
        Ok(Some(match self.binding {
            Binding::None | Binding::Closest => return Ok(None),
            Binding::Single(each) => {
                (0..tasks).map(|task| vec![places[(task / each) as usize % places.len()]]).collect()
            }
            Binding::PerTask(each) if self.by_units => self.by_units(tasks, *each)?,
            Binding::PerTask(each) if u64::from(*each) * u64::from(tasks) > places.len() as u64 => {
                let held = places.len();
                let note = format!("{tasks} tasks want {each} each, and the step has {held} on the node");
                return Err(cannot_hold(note));
            }
            Binding::PerTask(each) => self.linked_groups(places, tasks as usize, *each as usize),
            Binding::Listed(entries) => self.listed(&places, entries, tasks)?,
        }))
    }

    /// What a task with these cores sees when no list or count says.
    pub fn beside(&self, cores: &Bits) -> Vec<u32> {
        let class = self.class;
        let mut places = self.places();
        if *self.binding == Binding::Closest {
            let sockets: Bits = cores.iter().map(|core| core / class.cores_per_socket).collect();
            let distance = |place: &u32| match class.socket_of(*place) {
                _ if class.near(*place).intersects(cores) => 0,
                Some(socket) if sockets.contains(socket) => 1,
                _ => 2,
            };
            let least = places.iter().map(distance).min();
            places.retain(|place| Some(distance(place)) == least);
        }
        places
    }

    fn by_units(&self, tasks: u32, each: u32) -> Result<Vec<Vec<u32>>, Invalid> {
        let size = |device: &DeviceShare| match self.fraction {
            Some(millionths) if each == 0 => units_of_fraction(millionths, device.capacity),
            _ => each.into(),
        };
        let room = |device: &&DeviceShare| {
            std::iter::repeat_n(vec![device.device], (device.units / size(device).max(1)) as usize)
        };
        let assigned: Vec<Vec<u32>> = self.devices.iter().flat_map(room).take(tasks as usize).collect();
        if assigned.len() < tasks as usize {
            let room = assigned.len();
            let note = format!("the step's part of the node's GPUs is enough for {room} of {tasks} tasks");
            return Err(cannot_hold(note));
        }
        Ok(assigned)
    }

    /// Numbers count the step's devices from zero. Where that cannot be meant, they are the node's own numbers.
    fn listed(&self, places: &[u32], entries: &[(Vec<u32>, u32)], tasks: u32) -> Result<Vec<Vec<u32>>, Invalid> {
        let lists = || (0..tasks).map(|task| Binding::listed_for(entries, task));
        let inventory = &self.class.spec.inventory;
        let relative = |number: &u32| places.get(*number as usize).copied();
        let absolute = |number: &u32| places.iter().copied().find(|place| inventory.index_of(*place) == Some(*number));
        let read = |place: &dyn Fn(&u32) -> Option<u32>| {
            lists().map(|list| list.iter().map(place).collect()).collect::<Option<Vec<Vec<u32>>>>()
        };
        read(&relative).or_else(|| read(&absolute)).ok_or_else(|| {
            let highest = lists().flatten().max().unwrap_or(&0);
            let held = places.len();
            cannot_hold(format!("it names device {highest}, and the step has {held} on the node, numbered from 0"))
        })
    }

    /// Grows each task's group by the device that suits it best, then swaps two devices while that makes the groups
    /// closer or better linked.
    fn linked_groups(&self, mut places: Vec<u32>, tasks: usize, each: usize) -> Vec<Vec<u32>> {
        let class = self.class;
        let quality = |places: &[u32]| {
            let groups = || places.chunks(each).take(tasks);
            let sockets =
                |group: &[u32]| group.iter().filter_map(|place| class.socket_of(*place)).collect::<Bits>().len();
            let links = || groups().map(|group| links_within(class, group));
            let total: u64 = links().map(|(_, total)| u64::from(total)).sum();
            (Reverse(groups().map(sockets).sum::<u32>()), links().map(|(weakest, _)| weakest).min(), total)
        };
        let can_differ = each > 1 && places.len() <= 32 && (class.has_links() || class.domains.len() > 1);
        let mut grown = places.clone();
        for at in (0..tasks * each).filter(|at| can_differ && at % each > 0) {
            let with = |other: &usize| Reverse(quality(&[&grown[at - at % each..at], &[grown[*other]]].concat()));
            let next = (at..grown.len()).min_by_key(with).unwrap_or(at);
            grown[at..=next].rotate_right(1);
        }
        if quality(&grown) > quality(&places) {
            places = grown;
        }
        let mut best = quality(&places);
        let rounds = if can_differ { MAX_SWAP_ROUNDS } else { 0 };
        for _ in 0..rounds {
            let before = best;
            for a in (0..tasks * each).rev() {
                for b in (0..places.len()).filter(|b| a / each != b / each) {
                    places.swap(a, b);
                    match quality(&places) {
                        better if better > best => best = better,
                        _ => places.swap(a, b),
                    }
                }
            }
            if best == before {
                break;
            }
        }
        let groups = places.chunks(each).take(tasks).map(|group| group.iter().copied().sorted().collect_vec());
        groups.sorted().collect()
    }
}
