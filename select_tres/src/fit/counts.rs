//! Whether a node has enough of everything, wherever on the node it is.

use smallvec::SmallVec;

use super::Fit;
use super::matcher::Source;
use super::shares::shares_available;
use super::shortage::{Missing, Shortage};
use crate::Bits;
use crate::node::free::Occupants;

/// On one node. It is Slurm's default MaxTasksPerNode.
const MAX_OVERCOMMITTED_TASKS: u64 = 512;

/// What a portion comes to on this node.
#[derive(Clone, Debug)]
pub(crate) struct Need {
    pub tasks: u32,
    pub cpu_units: u32,
    pub memory_mb: u64,
    /// One for each GRES request.
    pub amounts: SmallVec<[u64; 2]>,
}

/// Checks every count. That settles it unless the shape [is particular](Self::is_particular).
pub(super) fn need(fit: &Fit, portion: &[u32]) -> Result<Need, Shortage> {
    let Fit { matcher, free, .. } = fit;
    let shape = fit.shape();
    let class = fit.class();
    let tasks = shape.tasks_in(portion);
    let amounts: SmallVec<_> =
        shape.gres.iter().map(|wanted| shape.amount(wanted, portion, matcher.cpus_per_socket())).collect();
    for (index, (source, &amount)) in matcher.sources.iter().zip(&amounts).enumerate() {
        let have = match source {
            Source::Devices(places) => fit.idle(places).count() as u64,
            Source::Counted(indexes) => {
                indexes.iter().fold(0, |sum: u64, own| sum.saturating_add(free.counted[own as usize]))
            }
            Source::Shares(_) => shares_available(fit, index),
        };
        Missing::Gres(index).if_short(amount, have)?;
    }
    Missing::Privacy.unless(free.users.admit(Occupants::user(matcher.attempt.uid, shape.terms)))?;
    Missing::Label.unless(free.labels.admit(Occupants::Only(shape.terms.mcs_label)))?;
    if shape.whole_node {
        Missing::WholeNode.unless(free.cpus_shared_by(matcher.attempt.sharers) == class.usable_cpus)?;
    }

    if shape.overcommit {
        Missing::Overcommit.if_short(tasks.into(), MAX_OVERCOMMITTED_TASKS)?;
    }
    let gpus = shape.gpus(portion, matcher.cpus_per_socket());
    let cpus = shape.cpus(tasks, gpus);
    let cpu_units = matcher.units_for(tasks, cpus);
    let unit_use = u64::from(matcher.unit_use);
    if cpu_units > fit.cpu_units.len().into() {
        let have = matcher.cpus_of(&fit.cpu_units).len() / class.threads * matcher.threads_used;
        let have = u64::from(if matcher.unit_size == 1 { fit.cpu_units.len() } else { have });
        let need = if cpus > have { cpus } else { cpu_units * unit_use };
        return Err(Shortage { what: Missing::Cpus, need, have });
    }
    if let Some(most) = shape.max_cpus_per_socket
        && shape.whole_node
    {
        let cores = (0..class.sockets).map(|socket| class.socket_cores(socket).common(&class.usable_cores));
        Missing::CpuAllowance.if_short((cores.max().unwrap_or(0) * class.threads).into(), most.into())?;
    }
    if let Some(most) = shape.max_cpus {
        let used = shape.terms.cpu_pool.and_then(|pool| free.pools.get(&pool)).map_or(0, Bits::len);
        let held =
            if shape.whole_node { class.usable_cpus.len().into() } else { cpu_units * u64::from(matcher.unit_size) };
        Missing::CpuAllowance.if_short(held, most.saturating_sub(used).into())?;
    }

    let most_cpus = u64::from(class.usable_cores.len() * matcher.threads_used);
    let memory_mb = memory_for(fit, (cpu_units * unit_use).min(most_cpus), gpus);
    Missing::Memory.if_short(memory_mb, memory_available(fit))?;
    Missing::MemoryAllowance.if_short(memory_mb, shape.max_mem_per_node.unwrap_or(u64::MAX))?;
    if shape.tasks_per_socket.is_some() {
        Missing::TasksPerSocket.if_short(tasks.into(), tasks_by_socket(fit, &fit.cpu_units).map(u64::from).sum())?;
    }
    Ok(Need { tasks, cpu_units: cpu_units as u32, memory_mb, amounts })
}

pub(super) fn memory_for(fit: &Fit, cpus: u64, gpus: u64) -> u64 {
    let all = fit.class().memory_mb.min(fit.shape().max_mem_per_node.unwrap_or(u64::MAX));
    fit.shape().memory.total(1, cpus, gpus).unwrap_or(all)
}

pub(super) fn memory_available(fit: &Fit) -> u64 {
    if fit.shape().terms.untracked_memory { fit.class().memory_mb } else { fit.free.memory_mb }
}

pub(super) fn units_of_tasks(fit: &Fit, tasks: u32) -> u64 {
    let charged = if fit.shape().overcommit { tasks.min(1) } else { tasks };
    fit.matcher.units_for(tasks, u64::from(fit.shape().cpus_per_task) * u64::from(charged))
}

/// How many tasks each socket can take on these CPU units under `--ntasks-per-socket`.
pub(super) fn tasks_by_socket(fit: &Fit, cpu_units: &Bits) -> impl Iterator<Item = u32> {
    (0..fit.class().sockets).map(move |socket| {
        let room = u64::from(fit.matcher.socket_units(socket).common(cpu_units));
        largest(0, fit.shape().tasks_per_socket.unwrap_or(0), |tasks| units_of_tasks(fit, tasks) <= room)
    })
}

/// By bisection, the largest number up to `high` that fits; `low` if none above that does.
pub(super) fn largest(mut low: u32, mut high: u32, fits: impl Fn(u32) -> bool) -> u32 {
    while low < high {
        let middle = high - (high - low) / 2;
        if fits(middle) { low = middle } else { high = middle - 1 }
    }
    low
}
