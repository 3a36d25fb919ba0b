//! Fits part of a request on one node. Jobs, steps, backfill and preemption all come through here.

mod cores;
mod devices;
pub mod lack;
pub mod matcher;
mod shares;

use std::rc::Rc;
use std::sync::Arc;

use smallvec::SmallVec;

pub(crate) use self::devices::{Choice, Rank, links_within};
use self::lack::{Lack, Missing};
use self::matcher::{Matcher, Source};
use crate::node::class::Class;
use crate::node::free::{Card, Free};
use crate::request::shape::{Portion, Shape, Tasks};
use crate::{Bits, DeviceShare, GresCount, Memory, NodeShare};

/// On one node. It is Slurm's default MaxTasksPerNode.
const MAX_OVERCOMMITTED_TASKS: u64 = 512;

/// A shape set against one state of one class of nodes.
#[derive(Clone)]
pub(crate) struct Fit<'a> {
    pub matcher: Rc<Matcher<'a>>,
    pub free: Arc<Free>,
    grains: Bits,
}

/// What a portion comes to on this node.
#[derive(Clone, Debug)]
pub(crate) struct Need {
    tasks: u32,
    grains: u32,
    memory_mb: u64,
    /// One for each want.
    amounts: SmallVec<[u64; 2]>,
}

impl<'a> Fit<'a> {
    pub fn new(matcher: Rc<Matcher<'a>>, free: Arc<Free>) -> Self {
        Self { grains: matcher.grains(&free), matcher, free }
    }

    pub fn shape(&self) -> &'a Shape {
        self.matcher.shape
    }

    pub fn class(&self) -> &Class {
        &self.matcher.class
    }

    fn idle<'b>(&'b self, places: &'b Bits) -> impl Iterator<Item = u32> + 'b {
        places.iter().filter(|place| self.free.cards[*place as usize] == Card::Idle)
    }

    /// Checks every count. That settles it unless the shape [is particular](Self::is_particular).
    fn need(&self, portion: &[u32]) -> Result<Need, Lack> {
        let (matcher, shape, free) = (&*self.matcher, self.shape(), &*self.free);
        let tasks = shape.tasks_in(portion);
        let amounts: SmallVec<_> =
            shape.wants.iter().map(|want| shape.amount(want, portion, matcher.cpus_per_socket())).collect();
        for (index, (source, &amount)) in matcher.sources.iter().zip(&amounts).enumerate() {
            let have = match source {
                Source::Devices(places) => self.idle(places).count() as u64,
                Source::Counted(indexes) => {
                    indexes.iter().fold(0, |sum: u64, own| sum.saturating_add(free.counted[own as usize]))
                }
                Source::Shares(_) => self.shares_available(index),
            };
            Missing::Gres(index).if_short(amount, have)?;
        }
        Missing::Privacy.unless(free.users.admit(matcher.attempt.uid, shape.terms.exclusive_user))?;
        Missing::Label.unless(free.labels.admit(shape.terms.mcs_label))?;
        if shape.whole_node {
            Missing::WholeNode.unless(free.cpus_shared_by(matcher.attempt.sharers) == self.class().usable_cpus)?;
        }

        if shape.overcommit {
            Missing::Overcommit.if_short(tasks.into(), MAX_OVERCOMMITTED_TASKS)?;
        }
        let gpus = shape.gpus(portion, matcher.cpus_per_socket());
        let cpus = shape.cpus(tasks, gpus);
        let (grains, grain_use) = (matcher.grains_for(tasks, cpus), u64::from(matcher.grain_use));
        if grains > self.grains.len().into() {
            let have = matcher.cpus_of(&self.grains).len() / self.class().threads * matcher.threads_used;
            let have = u64::from(if matcher.grain_size == 1 { self.grains.len() } else { have });
            return Err(Lack { what: Missing::Cpus, need: if cpus > have { cpus } else { grains * grain_use }, have });
        }
        if let Some(most) = shape.max_cpus_per_socket.filter(|_| shape.whole_node) {
            let cores = (0..self.class().sockets)
                .map(|socket| self.class().socket_cores(socket).common(&self.class().usable_cores));
            Missing::CpuAllowance.if_short((cores.max().unwrap_or(0) * self.class().threads).into(), most.into())?;
        }
        if let Some(most) = shape.max_cpus {
            let used = shape.terms.cpu_pool.and_then(|pool| free.pools.get(&pool)).map_or(0, Bits::len);
            let held = if shape.whole_node {
                self.class().usable_cpus.len().into()
            } else {
                grains * u64::from(matcher.grain_size)
            };
            Missing::CpuAllowance.if_short(held, most.saturating_sub(used).into())?;
        }

        let most_cpus = u64::from(self.class().usable_cores.len() * matcher.threads_used);
        let memory_mb = self.memory((grains * grain_use).min(most_cpus), gpus);
        Missing::Memory.if_short(memory_mb, self.memory_available())?;
        Missing::MemoryAllowance.if_short(memory_mb, shape.max_mem_per_node.unwrap_or(u64::MAX))?;
        if shape.tasks_per_socket.is_some() {
            Missing::TasksPerSocket.if_short(tasks.into(), self.tasks_by_socket(&self.grains).map(u64::from).sum())?;
        }
        Ok(Need { tasks, grains: grains as u32, memory_mb, amounts })
    }

    fn memory(&self, cpus: u64, gpus: u64) -> u64 {
        let shape = self.shape();
        match shape.memory {
            Memory::PerNode(memory) => memory,
            Memory::PerCpu(each) => each.saturating_mul(cpus),
            Memory::PerGpu(each) => each.saturating_mul(gpus),
            Memory::All => self.class().memory_mb.min(shape.max_mem_per_node.unwrap_or(u64::MAX)),
        }
    }

    fn memory_available(&self) -> u64 {
        if self.shape().terms.untracked_memory { self.class().memory_mb } else { self.free.memory_mb }
    }

    /// Whether it matters which devices go with which cores.
    pub fn is_particular(&self) -> bool {
        let shape = self.shape();
        shape.enforce_binding == Some(true) || shape.wants.iter().any(|want| want.per_socket.is_some())
    }

    pub fn check(&self, portion: &[u32]) -> Result<(), Lack> {
        let need = self.need(portion)?;
        Missing::Locality.unless(!self.is_particular() || self.choose(need, false).is_some())
    }

    /// The largest portion that fits, no larger than the whole request; or why none does.
    pub fn capacity(&self) -> Result<Portion, Lack> {
        let shape = self.shape();
        let (mut limit, mut portion) = (shape.need(), shape.least());
        if let Tasks::Total { most, .. } = shape.tasks {
            limit[0] = most;
        }
        if limit != portion && self.check(&limit).is_ok() {
            return Ok(limit);
        }
        let least = self.check(&portion);
        if least.is_err_and(|lack| lack.what != Missing::Locality) {
            return least.map(|()| portion);
        }
        // GPUs come first, since each may bring more cores within reach of a binding.
        let mut fits = least.is_ok();
        for slot in (1..limit.len()).chain([0]) {
            let with = |count| {
                portion
                    .iter()
                    .enumerate()
                    .map(move |(at, own)| if at == slot { count } else { *own })
                    .collect::<Portion>()
            };
            let (mut low, mut high) = (portion[slot], limit[slot]);
            while low < high {
                let middle = high - (high - low) / 2;
                if self.need(&with(middle)).is_ok() { low = middle } else { high = middle - 1 }
            }
            if self.is_particular() {
                let found = (portion[slot]..=low).rev().find(|count| self.check(&with(*count)).is_ok());
                fits |= found.is_some();
                low = found.unwrap_or(portion[slot]);
            }
            portion[slot] = low;
        }
        if fits { Ok(portion) } else { least.map(|()| portion) }
    }

    /// The best way to give a portion.
    pub fn best(&self, portion: &[u32]) -> Option<Choice> {
        self.choose(self.need(portion).ok()?, true)
    }

    /// Names every CPU and device of the best way. The share's node is left for the caller to fill in.
    pub fn share(&self, portion: &[u32]) -> Option<NodeShare> {
        let choice = self.best(portion)?;
        let (shape, class) = (self.shape(), self.class());
        let mut share =
            NodeShare { tasks: choice.need.tasks, memory_mb: choice.need.memory_mb, ..NodeShare::default() };
        share.devices.extend(choice.whole.iter().map(|place| self.whole_device(*place, false)));
        share.devices.extend(choice.parts.iter().map(|part| self.device_share(part)));
        self.take_counted(&choice.need, &mut share);
        if shape.whole_node {
            share.cpus = class.usable_cpus.clone();
            let others =
                (0..class.seats.len() as u32).filter(|place| !share.devices.iter().any(|own| own.device == *place));
            let others = others.filter(|place| !class.spec.inventory.devices[*place as usize].has_flag("explicit"));
            let extras: Vec<DeviceShare> =
                self.idle(&others.collect()).map(|place| self.whole_device(place, true)).collect();
            share.devices.extend(extras);
            self.take_all_counted(&mut share);
            let gpus = share.devices.iter().filter(|own| &*own.name == gres::GPU).count() as u64;
            let memory = self.memory((class.usable_cores.len() * self.matcher.threads_used).into(), gpus);
            let most = self.memory_available().min(shape.max_mem_per_node.unwrap_or(u64::MAX));
            share.memory_mb = share.memory_mb.max(memory.min(most));
        } else {
            share.cpus = self.matcher.cpus_of(&self.pick_grains(&choice));
        }
        share.devices.sort_unstable_by_key(|own| own.device);
        Some(share)
    }

    fn whole_device(&self, place: u32, extra: bool) -> DeviceShare {
        let device = &self.class().spec.inventory.devices[place as usize];
        let (name, kind) = (device.name.as_str().into(), device.kind.as_deref().map(Arc::from));
        DeviceShare { device: place, name, kind, units: 1, capacity: 1, extra, ..DeviceShare::default() }
    }

    fn take_all_counted(&self, share: &mut NodeShare) {
        let counted = self.class().spec.inventory.counted.iter().zip(&self.free.counted);
        for (own, &count) in counted.filter(|(own, count)| !own.no_consume && **count > 0) {
            let (name, kind) = (Arc::from(own.name.as_str()), own.kind.as_deref().map(Arc::from));
            share.counted.retain(|held| (&held.name, &held.kind) != (&name, &kind));
            share.counted.push(GresCount { name, kind, count });
        }
    }

    fn take_counted(&self, need: &Need, share: &mut NodeShare) {
        for ((source, want), &amount) in self.matcher.sources.iter().zip(&self.shape().wants).zip(&need.amounts) {
            let Source::Counted(indexes) = source else { continue };
            let mut indexes: Vec<usize> = indexes.iter().map(|index| index as usize).collect();
            // One type if any has enough.
            indexes.sort_by_key(|index| self.free.counted[*index] < amount);
            let mut left = amount;
            for index in indexes {
                let count = left.min(self.free.counted[index]);
                let kind = self.class().spec.inventory.counted[index].kind.as_deref().map(Arc::from);
                share.counted.extend((count > 0).then(|| GresCount { name: want.name.clone(), kind, count }));
                left -= count;
            }
        }
    }
}
