//! Chooses the cores that go with a set of devices.

use std::cmp::Reverse;

use super::{Choice, Fit};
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

impl Fit<'_> {
    fn grains_of_tasks(&self, tasks: u32) -> u64 {
        let each = u64::from(self.shape().cpus_per_task);
        self.matcher.grains_for(tasks, each * u64::from(if self.shape().overcommit { tasks.min(1) } else { tasks }))
    }

    /// How many tasks each socket can take on these grains under `--ntasks-per-socket`.
    pub(super) fn tasks_by_socket(&self, grains: &Bits) -> impl Iterator<Item = u32> {
        (0..self.class().sockets).map(move |socket| {
            let room = u64::from(self.matcher.socket_grains(socket).common(grains));
            let (mut low, mut high) = (0, self.shape().tasks_per_socket.unwrap_or(0));
            while low < high {
                let middle = high - (high - low) / 2;
                if self.grains_of_tasks(middle) <= room { low = middle } else { high = middle - 1 }
            }
            low
        })
    }

    pub(super) fn pick_grains(&self, choice: &Choice) -> Bits {
        let (matcher, shape, need) = (&*self.matcher, self.shape(), &choice.need);
        let domains = self.domains_of(choice.places()).into_iter();
        let beside: Vec<(Bits, u32)> =
            domains.map(|(domain, devices)| (matcher.domains[domain].clone(), devices)).collect();
        let mut near = Bits::new();
        beside.iter().for_each(|(grains, _)| near.union_with(grains));
        let mut picking = Picking { taken: Bits::new(), pool: self.grains.clone(), missing: need.grains };
        if shape.enforce_binding == Some(true) && !near.is_empty() {
            picking.pool = picking.pool.intersection(&near);
        }

        if shape.tasks_per_socket.is_some() {
            self.seat_tasks(&mut picking, &near, need.tasks);
        }
        let per_task = self.grains_of_tasks(1) as u32;
        match &beside[..] {
            [] => {}
            [(only, _)] => self.fill(&mut picking, only, choice),
            _ => picking.deal(&beside, if need.tasks as usize >= beside.len() { per_task } else { 1 }),
        }
        if picking.missing > 0 {
            let sockets = (0..self.class().sockets).map(|socket| matcher.socket_grains(socket));
            let mut same_sockets = Bits::new();
            sockets.filter(|socket| socket.intersects(&near)).for_each(|socket| same_sockets.union_with(&socket));
            self.fill(&mut picking, &same_sockets, choice);
            self.fill(&mut picking, &self.grains, choice);
        }
        picking.taken
    }

    /// Fills socket after socket with as many tasks as it may have, those beside the devices first.
    fn seat_tasks(&self, picking: &mut Picking, near: &Bits, mut tasks: u32) {
        let rooms = (0..).zip(self.tasks_by_socket(&picking.pool));
        let mut sockets: Vec<(Bits, u32)> =
            rooms.map(|(socket, room)| (self.matcher.socket_grains(socket), room)).collect();
        sockets.sort_by_key(|(socket, room)| (!socket.intersects(near), Reverse(*room)));
        for (socket, room) in sockets {
            let grains = self.grains_of_tasks(room.min(tasks)) as u32;
            tasks -= room.min(tasks);
            picking.take(&socket.intersection(near), grains);
            picking.take(&socket, grains - picking.taken.common(&socket));
        }
    }

    /// Takes what is missing from a set, on as few sockets as the job allows and away from idle GPUs.
    fn fill(&self, picking: &mut Picking, from: &Bits, choice: &Choice) {
        let (shape, class) = (self.shape(), self.class());
        let grains = |socket| self.matcher.socket_grains(socket).intersection(from).intersection(&picking.pool);
        let mut sockets: Vec<(u32, Bits)> = (0..class.sockets).map(|socket| (socket, grains(socket))).collect();
        sockets.retain(|(_, grains)| !grains.is_empty());
        let spread = if shape.distribution.block_sockets == Some(false) { class.sockets } else { shape.min_sockets };
        if spread > 1 && choice.need.tasks > 1 {
            sockets.sort_by_key(|(_, grains)| Reverse(grains.len()));
            let sets: Vec<(Bits, u32)> =
                sockets.iter().take(spread as usize).map(|(_, grains)| (grains.clone(), 1)).collect();
            picking.deal(&sets, self.grains_of_tasks(1) as u32);
        }
        let idle_gpus = |socket| {
            let others = self.idle(&class.gpus).filter(|place| choice.places().all(|own| own != *place));
            others.filter(|place| class.seats[*place as usize].socket == Some(socket)).count()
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
}
