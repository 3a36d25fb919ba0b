//! Gives each task of a step its rank, its CPUs and its devices.

use std::collections::{BTreeMap, VecDeque};

use gres::{Binding, GPU, Invalid};

use super::Task;
use super::binding::{Bindings, Group};
use crate::node::class::Class;
use crate::request::distribution::Ranks;
use crate::request::shape::Shape;
use crate::{Bits, NodeShare, Request};

/// The ranks on each node. For an arbitrary distribution the nodes must be by rising id.
pub(super) fn ranks(request: &Request, shares: &[NodeShare]) -> Vec<Vec<u32>> {
    let mut ranks = vec![Vec::new(); shares.len()];
    let size = match request.shape.distribution.ranks {
        Ranks::Block => u32::MAX,
        Ranks::Plane(size) => size,
        Ranks::Arbitrary => {
            for (rank, node) in (0..).zip(&request.span.ranks) {
                if let Ok(at) = shares.binary_search_by_key(node, |share| share.node) {
                    ranks[at].push(rank);
                }
            }
            return ranks;
        }
    };
    let mut turns: VecDeque<usize> = (0..shares.len()).collect();
    let mut next = 0;
    while let Some(at) = turns.pop_front() {
        let missing = shares[at].tasks - ranks[at].len() as u32;
        ranks[at].extend(next..next + missing.min(size));
        next += missing.min(size);
        if missing > size {
            turns.push_back(at);
        }
    }
    ranks
}

/// A step's part of one node.
pub(super) struct Layout<'a> {
    pub class: &'a Class,
    pub share: &'a NodeShare,
    pub shape: &'a Shape,
    /// Without it the tasks divide the step's CPUs.
    pub cpus_per_task: Option<u32>,
    pub block_sockets: bool,
}

impl Layout<'_> {
    pub fn tasks(&self, ranks: &[u32], bindings: &Bindings) -> Result<Vec<Task>, Invalid> {
        let mut tasks: Vec<Task> = ranks.iter().map(|rank| Task { rank: *rank, ..Task::default() }).collect();
        let mut unassigned = Vec::new();
        for group in self.groups(bindings) {
            let Some(assigned) = group.assign(tasks.len() as u32)? else {
                unassigned.push(group);
                continue;
            };
            for (task, devices) in tasks.iter_mut().zip(assigned) {
                task.devices.extend(devices);
            }
        }
        self.give_cpus(&mut tasks);
        for task in &mut tasks {
            let cores = task.cpus.iter().map(|cpu| cpu / self.class.threads).collect();
            task.devices.extend(unassigned.iter().flat_map(|group| group.beside(&cores)));
            task.devices.sort_unstable();
        }
        Ok(tasks)
    }

    fn groups<'a>(&'a self, bindings: &'a Bindings) -> impl Iterator<Item = Group<'a>> {
        let mut by_name = BTreeMap::<&str, Vec<_>>::new();
        // The node may have lost a device since the job was given it.
        for device in self.share.devices.iter().filter(|device| (device.device as usize) < self.class.locations.len()) {
            by_name.entry(&device.name).or_default().push(device);
        }
        let given = |name: &str| bindings.iter().find(|(own, _)| own == name).map(|(_, binding)| binding);
        let fraction = self.shape.gres.iter().find_map(|wanted| wanted.fraction);
        by_name.into_iter().map(move |(name, devices)| {
            let is_part = gres::is_sharing(name);
            let of_gpus = if is_part { given(GPU) } else { None };
            let binding = given(name).or(of_gpus).unwrap_or(&Binding::None);
            Group { class: self.class, devices, binding, by_units: is_part && given(name).is_some(), fraction }
        })
    }

    /// A task that already has devices gets CPUs beside them; the others go to the sockets in turn.
    fn give_cpus(&self, tasks: &mut [Task]) {
        let class = self.class;
        let threads = class.threads;
        let used = self.shape.threads_per_core.unwrap_or(threads);
        let all: Bits = self.share.cpus.iter().filter(|cpu| cpu % threads < used).collect();
        let even = (all.len() / (tasks.len() as u32).max(1)).max(1);
        let each = self.cpus_per_task.unwrap_or(even);
        // Tasks share a core only if there are too few to go round.
        let width = if each.next_multiple_of(used) <= even { each.next_multiple_of(used) } else { each };
        let sockets: Vec<Bits> = (0..class.sockets).map(|socket| class.cpus_of(&class.socket_cores(socket))).collect();
        let mut pool = all.clone();
        let mut given = vec![Bits::new(); tasks.len()];
        for (task, given) in tasks.iter().zip(&mut given) {
            let cores = Bits::union(task.devices.iter().map(|place| class.near(*place)));
            *given = class.cpus_of(&cores).intersection(&pool).lowest(width);
            pool.subtract(given);
        }
        let mut turn = 0;
        for (task, mut given) in tasks.iter_mut().zip(given) {
            while given.len() < width.min(all.len()) {
                if pool.is_empty() {
                    pool = all.difference(&given);
                }
                let missing = width - given.len();
                let mut in_turn = (0..sockets.len()).map(|step| (turn + step) % sockets.len());
                let more = match in_turn.find(|at| sockets[*at].common(&pool) >= missing) {
                    Some(at) if !self.block_sockets => {
                        turn = at + 1;
                        sockets[at].intersection(&pool).lowest(missing)
                    }
                    _ => pool.lowest(missing),
                };
                pool.subtract(&more);
                given.union_with(&more);
            }
            task.cpus = given.lowest(each);
        }
    }
}
