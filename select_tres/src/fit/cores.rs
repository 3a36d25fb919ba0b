//! Chooses the cores that go with a set of devices.

use std::cmp::Reverse;

use super::Fit;
use super::counts::{grains_of_tasks, tasks_by_socket};
use super::devices::{Choice, domains_of};
use crate::Bits;

/// The grains taken so far, and those that remain.
struct Picking {
    taken: Bits,
    pool: Bits,
    missing: u32,
}

impl Picking {
    fn take(&mut self, from: &Bits, most: u32) {
        let grains = self.pool.intersection(from).lowest(most.min(self.missing));
        self.missing -= grains.len();
        self.pool.subtract(&grains);
        self.taken.union_with(&grains);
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

pub(super) fn pick_grains(fit: &Fit, choice: &Choice) -> Bits {
    let matcher = &fit.matcher;
    let shape = fit.shape();
    let need = &choice.need;
    let domains = domains_of(fit.class(), choice.places()).into_iter();
    let beside: Vec<(Bits, u32)> =
        domains.map(|(domain, devices)| (matcher.domains[domain].clone(), devices)).collect();
    let near = Bits::union(beside.iter().map(|(grains, _)| grains));
    let mut picking = Picking { taken: Bits::new(), pool: fit.grains.clone(), missing: need.grains };
    if shape.enforce_binding == Some(true) && !near.is_empty() {
        picking.pool = picking.pool.intersection(&near);
    }

    if shape.tasks_per_socket.is_some() {
        take_by_socket(fit, &mut picking, &near, need.tasks);
    }
    let per_task = grains_of_tasks(fit, 1) as u32;
    match &beside[..] {
        [] => {}
        [(only, _)] => fill(fit, &mut picking, only, choice),
        _ => picking.deal(&beside, if need.tasks as usize >= beside.len() { per_task } else { 1 }),
    }
    if picking.missing > 0 {
        let sockets = (0..fit.class().sockets).map(|socket| matcher.socket_grains(socket));
        let same_sockets: Vec<Bits> = sockets.filter(|socket| socket.intersects(&near)).collect();
        fill(fit, &mut picking, &Bits::union(&same_sockets), choice);
        fill(fit, &mut picking, &fit.grains, choice);
    }
    picking.taken
}

/// Fills socket after socket with as many tasks as it may have, those beside the devices first.
fn take_by_socket(fit: &Fit, picking: &mut Picking, near: &Bits, mut tasks: u32) {
    let rooms = (0..).zip(tasks_by_socket(fit, &picking.pool));
    let mut sockets: Vec<(Bits, u32)> = rooms.map(|(socket, room)| (fit.matcher.socket_grains(socket), room)).collect();
    sockets.sort_by_key(|(socket, room)| (!socket.intersects(near), Reverse(*room)));
    for (socket, room) in sockets {
        let grains = grains_of_tasks(fit, room.min(tasks)) as u32;
        tasks -= room.min(tasks);
        picking.take(&socket.intersection(near), grains);
        picking.take(&socket, grains - picking.taken.common(&socket));
    }
}

/// Takes what is missing from a set, on as few sockets as the job allows and away from idle GPUs.
fn fill(fit: &Fit, picking: &mut Picking, from: &Bits, choice: &Choice) {
    let shape = fit.shape();
    let class = fit.class();
    let grains = |socket| fit.matcher.socket_grains(socket).intersection(from).intersection(&picking.pool);
    let mut sockets: Vec<(u32, Bits)> = (0..class.sockets).map(|socket| (socket, grains(socket))).collect();
    sockets.retain(|(_, grains)| !grains.is_empty());
    let spread = if shape.distribution.block_sockets == Some(false) { class.sockets } else { shape.min_sockets };
    if spread > 1 && choice.need.tasks > 1 {
        sockets.sort_by_key(|(_, grains)| Reverse(grains.len()));
        let sets: Vec<(Bits, u32)> =
            sockets.iter().take(spread as usize).map(|(_, grains)| (grains.clone(), 1)).collect();
        picking.deal(&sets, grains_of_tasks(fit, 1) as u32);
    }
    let idle_gpus = |socket| {
        let others = fit.idle(&class.gpus).filter(|place| choice.places().all(|own| own != *place));
        others.filter(|place| class.socket_of(*place) == Some(socket)).count()
    };
    while picking.missing > 0 {
        let order = |(socket, grains): &&(u32, Bits)| {
            let room = grains.common(&picking.pool);
            (picking.missing.saturating_sub(room), idle_gpus(*socket), room)
        };
        let with_room = sockets.iter().filter(|(_, grains)| grains.intersects(&picking.pool));
        let Some((_, grains)) = with_room.min_by_key(order) else { break };
        picking.take(grains, u32::MAX);
    }
}
