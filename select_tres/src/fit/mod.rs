//! Fits part of a request on one node. Jobs, steps, backfill and preemption all come through here.

pub mod allowance;
mod cores;
mod counts;
mod devices;
pub mod matcher;
mod shares;
pub mod shortage;

use std::sync::Arc;

use self::counts::{Need, largest, memory_available, memory_for};
pub(crate) use self::devices::{Choice, Rank, links_within};
pub(crate) use self::matcher::Fit;
use self::matcher::Source;
use self::shortage::{Missing, Shortage};
use crate::request::shape::{Portion, Tasks};
use crate::{Bits, DeviceShare, GresCount, NodeShare};

impl Fit<'_> {
    pub fn check(&self, portion: &[u32]) -> Result<(), Shortage> {
        let need = counts::need(self, portion)?;
        Missing::Locality.unless(!self.is_particular() || devices::choose(self, need, false).is_some())
    }

    /// The largest portion that fits, no larger than the whole request; or why none does.
    pub fn capacity(&self) -> Result<Portion, Shortage> {
        let shape = self.shape();
        let mut limit = shape.need();
        let mut portion = shape.least();
        if let Tasks::Total { most, .. } = shape.tasks {
            limit[0] = most;
        }
        if limit != portion && self.check(&limit).is_ok() {
            return Ok(limit);
        }
        let least = self.check(&portion);
        if least.is_err_and(|shortage| shortage.what != Missing::Locality) {
            return least.map(|()| portion);
        }
        // GPUs come first, since each may bring more cores within reach of a binding.
        let mut fits = least.is_ok();
        for slot in (1..limit.len()).chain([0]) {
            let with = |count| {
                let mut trial = portion.clone();
                trial[slot] = count;
                trial
            };
            let mut most = largest(portion[slot], limit[slot], |count| counts::need(self, &with(count)).is_ok());
            if self.is_particular() {
                let found = (portion[slot]..=most).rev().find(|count| self.check(&with(*count)).is_ok());
                fits |= found.is_some();
                most = found.unwrap_or(portion[slot]);
            }
            portion[slot] = most;
        }
        if fits { Ok(portion) } else { least.map(|()| portion) }
    }

    /// The best way to give a portion.
    pub fn best(&self, portion: &[u32]) -> Option<Choice> {
        devices::choose(self, counts::need(self, portion).ok()?, true)
    }

    /// Names every CPU and device of the best way. The share's node is left for the caller to fill in.
    pub fn share(&self, portion: &[u32]) -> Option<NodeShare> {
        let choice = self.best(portion)?;
        let shape = self.shape();
        let class = self.class();
        let mut share =
            NodeShare { tasks: choice.need.tasks, memory_mb: choice.need.memory_mb, ..NodeShare::default() };
        share.devices.extend(choice.whole.iter().map(|place| self.whole_device(*place, false)));
        share.devices.extend(choice.parts.iter().map(|part| shares::device_share(self, part)));
        self.take_counted(&choice.need, &mut share);
        if shape.whole_node {
            share.cpus = class.usable_cpus.clone();
            for place in self.idle(&Bits::range(0..class.locations.len() as u32)) {
                if !choice.places().any(|own| own == place) && !class.device(place).has_flag("explicit") {
                    share.devices.push(self.whole_device(place, true));
                }
            }
            self.take_all_counted(&mut share);
            let gpus = share.devices.iter().filter(|own| &*own.name == gres::GPU).count() as u64;
            let memory = memory_for(self, (class.usable_cores.len() * self.matcher.threads_used).into(), gpus);
            let most = memory_available(self).min(shape.max_mem_per_node.unwrap_or(u64::MAX));
            share.memory_mb = share.memory_mb.max(memory.min(most));
        } else {
            share.cpus = self.matcher.cpus_of(&cores::pick_units(self, &choice));
        }
        share.devices.sort_unstable_by_key(|own| own.device);
        Some(share)
    }

    fn whole_device(&self, place: u32, extra: bool) -> DeviceShare {
        let device = self.class().device(place);
        let name = device.name.as_str().into();
        let kind = device.kind.as_deref().map(Arc::from);
        DeviceShare { device: place, name, kind, units: 1, capacity: 1, extra, ..DeviceShare::default() }
    }

    fn take_all_counted(&self, share: &mut NodeShare) {
        let counted = self.class().spec.inventory.counted.iter().zip(&self.free.counted);
        for (own, &count) in counted.filter(|(own, count)| !own.no_consume && **count > 0) {
            let name = Arc::from(own.name.as_str());
            let kind = own.kind.as_deref().map(Arc::from);
            share.counted.retain(|held| (&held.name, &held.kind) != (&name, &kind));
            share.counted.push(GresCount { name, kind, count });
        }
    }

    fn take_counted(&self, need: &Need, share: &mut NodeShare) {
        for ((source, wanted), &amount) in self.matcher.sources.iter().zip(&self.shape().gres).zip(&need.amounts) {
            let Source::Counted(indexes) = source else { continue };
            let mut indexes: Vec<usize> = indexes.iter().map(|index| index as usize).collect();
            // One type if any has enough.
            indexes.sort_by_key(|index| self.free.counted[*index] < amount);
            let mut left = amount;
            for index in indexes {
                let count = left.min(self.free.counted[index]);
                let kind = self.class().spec.inventory.counted[index].kind.as_deref().map(Arc::from);
                if count > 0 {
                    share.counted.push(GresCount { name: wanted.name.clone(), kind, count });
                }
                left -= count;
            }
        }
    }
}
