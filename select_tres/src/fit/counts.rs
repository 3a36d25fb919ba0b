//! Whether a node has enough of everything, wherever on the node it is.

use smallvec::SmallVec;

use super::Fit;
use super::lack::{Lack, Missing};
use super::matcher::Source;
use crate::{Bits, Memory};

/// On one node. It is Slurm's default MaxTasksPerNode.
const MAX_OVERCOMMITTED_TASKS: u64 = 512;

/// What a portion comes to on this node.
#[derive(Clone, Debug)]
pub(crate) struct Need {
    pub tasks: u32,
    pub grains: u32,
    pub memory_mb: u64,
    /// One for each want.
    pub amounts: SmallVec<[u64; 2]>,
}

impl Fit<'_> {
    /// Checks every count. That settles it unless the shape [is particular](Self::is_particular).
    pub(super) fn need(&self, portion: &[u32]) -> Result<Need, Lack> {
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

    pub(super) fn memory(&self, cpus: u64, gpus: u64) -> u64 {
        let shape = self.shape();
        match shape.memory {
            Memory::PerNode(memory) => memory,
            Memory::PerCpu(each) => each.saturating_mul(cpus),
            Memory::PerGpu(each) => each.saturating_mul(gpus),
            Memory::All => self.class().memory_mb.min(shape.max_mem_per_node.unwrap_or(u64::MAX)),
        }
    }

    pub(super) fn memory_available(&self) -> u64 {
        if self.shape().terms.untracked_memory { self.class().memory_mb } else { self.free.memory_mb }
    }
}
