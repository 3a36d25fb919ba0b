//! Chooses the cores that go with a set of devices.

use std::cmp::Reverse;

use itertools::Itertools;

use super::Fit;
use super::counts::{tasks_by_socket, units_of_tasks};
use super::devices::{Choice, domains_of};
use crate::Bits;

/// The CPU units taken so far, and those that remain.
struct Picking {
    taken: Bits,
    pool: Bits,
    missing: u32,
}

impl Picking {
    fn take(&mut self, from: &Bits, most: u32) {
        let cpu_units = self.pool.intersection(from).lowest(most.min(self.missing));
        self.missing -= cpu_units.len();
        self.pool.subtract(&cpu_units);
        self.taken.union_with(&cpu_units);
    }

    /// Takes `batch` at a time from whichever set has had least for its weight, while any has some.
    fn deal(&mut self, sets: &[(Bits, u32)], batch: u32) {
        while self.missing > 0 {
            let had = |(set, weight): &&(Bits, u32)| (u64::from(self.taken.common(set)) << 20) / u64::from(*weight);
            let Some((set, _)) = sets.iter().filter(|(set, _)| set.intersects(&self.pool)).min_by_key(had) else {
                break;
            };
            self.take(set, batch);
        }
    }
}

pub(super) fn pick_units(fit: &Fit, choice: &Choice) -> Bits {
    let matcher = &fit.matcher;
    let shape = fit.shape();
    let need = &choice.need;
    let domains = domains_of(fit.class(), choice.places()).into_iter();
    let beside = domains.map(|(domain, devices)| (matcher.domains[domain].clone(), devices)).collect_vec();
    let near = Bits::union(beside.iter().map(|(cpu_units, _)| cpu_units));
    let mut picking = Picking { taken: Bits::new(), pool: fit.cpu_units.clone(), missing: need.cpu_units };
    if shape.enforce_binding == Some(true) && !near.is_empty() {
        picking.pool = picking.pool.intersection(&near);
    }

    if shape.tasks_per_socket.is_some() {
        take_by_socket(fit, &mut picking, &near, need.tasks);
    }
    let per_task = units_of_tasks(fit, 1) as u32;
    match &beside[..] {
        [] => {}
        [(only, _)] => fill(fit, &mut picking, only, choice),
        _ => picking.deal(&beside, if need.tasks as usize >= beside.len() { per_task } else { 1 }),
    }
    if picking.missing > 0 {
        let sockets = (0..fit.class().sockets).map(|socket| matcher.socket_units(socket));
        let same_sockets: Vec<Bits> = sockets.filter(|socket| socket.intersects(&near)).collect();
        fill(fit, &mut picking, &Bits::union(&same_sockets), choice);
        fill(fit, &mut picking, &fit.cpu_units, choice);
    }
    picking.taken
}

/// Fills socket after socket with as many tasks as it may have, those beside the devices first.
fn take_by_socket(fit: &Fit, picking: &mut Picking, near: &Bits, mut tasks: u32) {
    let rooms = (0..).zip(tasks_by_socket(fit, &picking.pool));
    let sockets = rooms.map(|(socket, room)| (fit.matcher.socket_units(socket), room));
    for (socket, room) in sockets.sorted_by_key(|(socket, room)| (!socket.intersects(near), Reverse(*room))) {
        let cpu_units = units_of_tasks(fit, room.min(tasks)) as u32;
        tasks -= room.min(tasks);
        picking.take(&socket.intersection(near), cpu_units);
        picking.take(&socket, cpu_units - picking.taken.common(&socket));
    }
}

/// Takes what is missing from a set, on as few sockets as the job allows and away from idle GPUs.
fn fill(fit: &Fit, picking: &mut Picking, from: &Bits, choice: &Choice) {
    let shape = fit.shape();
    let class = fit.class();
    let cpu_units = |socket| fit.matcher.socket_units(socket).intersection(from).intersection(&picking.pool);
    let mut sockets: Vec<(u32, Bits)> = (0..class.sockets).map(|socket| (socket, cpu_units(socket))).collect();
    sockets.retain(|(_, cpu_units)| !cpu_units.is_empty());
    let spread = if shape.distribution.block_sockets == Some(false) { class.sockets } else { shape.min_sockets };
    if spread > 1 && choice.need.tasks > 1 {
        sockets.sort_by_key(|(_, cpu_units)| Reverse(cpu_units.len()));
        let sets = sockets.iter().take(spread as usize).map(|(_, cpu_units)| (cpu_units.clone(), 1)).collect_vec();
        picking.deal(&sets, units_of_tasks(fit, 1) as u32);
    }
    let idle_gpus = |socket| {
        let others = fit.idle(&class.gpus).filter(|place| choice.places().all(|own| own != *place));
        others.filter(|place| class.socket_of(*place) == Some(socket)).count()
    };
    while picking.missing > 0 {
        let order = |(socket, cpu_units): &&(u32, Bits)| {
            let room = cpu_units.common(&picking.pool);
            (picking.missing.saturating_sub(room), idle_gpus(*socket), room)
        };
        let with_room = sockets.iter().filter(|(_, cpu_units)| cpu_units.intersects(&picking.pool));
        let Some((_, cpu_units)) = with_room.min_by_key(order) else { break };
        picking.take(cpu_units, u32::MAX);
    }
}
