//! A shape set against a class of nodes, and then against what is free on one.

use std::rc::Rc;
use std::sync::Arc;

use conf::SelectUnit;
use gres::Device;
use smallvec::SmallVec;

use super::shortage::{Missing, Shortage};
use crate::cluster::index::Bin;
use crate::job_mix::Stranding;
use crate::node::class::Class;
use crate::node::free::{Card, Free};
use crate::request::constraint::Constraint;
use crate::request::shape::{GresRequest, Shape};
use crate::{Bits, Request};

/// One try at placing a request. Tries go from what the job would like to what it will accept.
#[derive(Clone, Copy)]
pub(crate) struct Attempt<'a> {
    pub shape: &'a Shape,
    pub constraint: &'a Constraint,
    pub uid: u32,
    /// How many other jobs may already be on a CPU.
    pub sharers: u32,
    /// How many conditions of `--gpu-prefer` a card may fail.
    pub tolerance: u32,
}

impl<'a> Attempt<'a> {
    /// The one that asks least of devices, and shares no CPU.
    pub fn plain(shape: &'a Shape, constraint: &'a Constraint, uid: u32) -> Self {
        Self { shape, constraint, uid, sharers: 0, tolerance: u32::MAX }
    }

    /// The request's last, which accepts most.
    pub fn last(request: &'a Request, uid: u32) -> Self {
        Self { sharers: request.jobs_per_cpu - 1, ..Self::plain(&request.shape, &request.span.constraint, uid) }
    }
}

/// What can meet a GRES request.
pub(crate) enum Source {
    /// Places of devices, taken whole.
    Devices(Bits),
    /// Places of cards, of which a part is taken.
    Shares(Bits),
    /// Indexes of counted resources.
    Counted(Bits),
}

/// CPUs are handed out in *CPU units*: threads, cores or sockets, numbered from zero.
pub(crate) struct Matcher<'a> {
    pub attempt: Attempt<'a>,
    pub shape: &'a Shape,
    pub class: Arc<Class>,
    pub stranding: Option<&'a Stranding>,
    /// One for each GRES request.
    pub sources: SmallVec<[Source; 2]>,
    /// How many CPUs a unit has, and on how many of them the job runs tasks.
    pub unit_size: u32,
    pub unit_use: u32,
    pub threads_used: u32,
    pub units_per_socket: u32,
    /// [`Class::domains`] as CPU units.
    pub domains: SmallVec<[Bits; 2]>,
}

fn suits(attempt: &Attempt, wanted: &GresRequest, device: &Device) -> bool {
    let shape = attempt.shape;
    let described = || {
        shape.gpu_mem.is_none_or(|least| device.memory_mb.is_some_and(|own| own >= least))
            && shape.gpu_constraint.misses(device) == 0
            && shape.gpu_prefer.misses(device) <= attempt.tolerance
            && (shape.slices || !device.slice || wanted.kind.is_some())
    };
    device.is_kind(wanted.kind.as_deref()) && (!wanted.is_on_gpu() || described())
}

fn source(attempt: &Attempt, class: &Class, wanted: &GresRequest) -> Source {
    let inventory = &class.spec.inventory;
    let suitable = (0..).zip(&inventory.devices).filter(|(_, device)| suits(attempt, wanted, device));
    if wanted.is_share() {
        let divisible = suitable.filter(|(_, device)| wanted.can_share(device));
        return Source::Shares(divisible.map(|(place, _)| place).collect());
    }
    if inventory.named(&wanted.name).next().is_some() {
        return Source::Devices(suitable.filter(|(_, own)| own.name == *wanted.name).map(|(place, _)| place).collect());
    }
    // GPUs that are only counted have no attributes to test.
    let described = wanted.is_on_gpu() && (attempt.shape.gpu_mem.is_some() || !attempt.shape.gpu_constraint.is_empty());
    let counted = (0..).zip(&inventory.counted).filter(|(_, own)| own.name == *wanted.name && !described);
    let of_its_type = counted.filter(|(_, own)| gres::kind_matches(own.kind.as_deref(), wanted.kind.as_deref()));
    Source::Counted(of_its_type.map(|(index, _)| index).collect())
}

impl<'a> Matcher<'a> {
    pub fn new(attempt: Attempt<'a>, class: &Arc<Class>, stranding: Option<&'a Stranding>) -> Result<Self, Shortage> {
        let shape = attempt.shape;
        Missing::Features.unless(attempt.constraint.admits(&class.spec.features))?;
        Missing::Sockets.if_short(shape.min_sockets.into(), class.sockets.into())?;
        Missing::CoresPerSocket.if_short(shape.min_cores_per_socket.into(), class.cores_per_socket.into())?;
        let threads_used = shape.threads_per_core.unwrap_or(class.threads);
        Missing::ThreadsPerCore.if_short(threads_used.into(), class.threads.into())?;
        Missing::TmpDisk.if_short(shape.tmp_disk_mb, class.spec.hardware.tmp_disk_mb)?;

        let by_thread =
            shape.unit == SelectUnit::Cpu && threads_used == class.threads && shape.tasks_per_core.is_none();
        let (unit_size, unit_use) = match shape.unit {
            _ if by_thread => (1, 1),
            SelectUnit::Cpu | SelectUnit::Core => (class.threads, threads_used),
            SelectUnit::Socket => (class.cores_per_socket * class.threads, class.cores_per_socket * threads_used),
        };
        let cpu_units = |cores: &Bits| match unit_size {
            size if size == class.threads => cores.clone(),
            size => class.cpus_of(cores).iter().map(|cpu| cpu / size).collect(),
        };
        Ok(Self {
            attempt,
            shape,
            class: class.clone(),
            stranding,
            sources: shape.gres.iter().map(|wanted| source(&attempt, class, wanted)).collect(),
            unit_size,
            unit_use,
            threads_used,
            units_per_socket: class.cores_per_socket * class.threads / unit_size,
            domains: class.domains.iter().map(cpu_units).collect(),
        })
    }

    /// The lowest bin of the index, and the fewest idle CPUs, with which a node could take any part.
    pub fn least_free(&self) -> (Bin, u32) {
        self.least_free_for(&self.shape.least())
    }

    /// The same for a portion.
    pub fn least_free_for(&self, portion: &[u32]) -> (Bin, u32) {
        let shape = self.shape;
        let bin = |(wanted, source): (&GresRequest, &Source)| match source {
            Source::Devices(_) if wanted.is_whole_gpu() => {
                shape.amount(wanted, portion, self.cpus_per_socket()).saturating_mul(2)
            }
            Source::Shares(_) => 1,
            _ => 0,
        };
        let bin = shape.gres.iter().zip(&self.sources).map(bin).fold(0, u64::saturating_add);
        let cpus = match self.attempt.sharers {
            0 if shape.whole_node => self.class.usable_cpus.len().into(),
            0 => shape.cpus(shape.tasks_in(portion), shape.gpus(portion, self.cpus_per_socket())),
            _ => 0,
        };
        (u32::try_from(bin).unwrap_or(u32::MAX), u32::try_from(cpus).unwrap_or(u32::MAX))
    }

    /// The CPU units that the job could have.
    pub fn cpu_units(&self, free: &Free) -> Bits {
        let cpu_units = self.free_units(free);
        let Some(most) = self.shape.max_cpus_per_socket else { return cpu_units };
        let pool = self.shape.terms.cpu_pool.and_then(|pool| free.pools.get(&pool));
        let mut allowed = Bits::new();
        for socket in (0..self.class.sockets).map(|socket| self.socket_units(socket)) {
            let used = pool.map_or(0, |cpus| cpus.common(&self.cpus_of(&socket)));
            allowed.union_with(&socket.intersection(&cpu_units).lowest(most.saturating_sub(used) / self.unit_size));
        }
        allowed
    }

    fn free_units(&self, free: &Free) -> Bits {
        let class = &self.class;
        let sharers = self.attempt.sharers;
        let is_exempt = self.shape.whole_node || self.shape.in_job || self.shape.uses_gpus();
        let specialized = self.shape.specialized.map(|specialized| specialized.cores_of(class));
        let restricted =
            if is_exempt || class.restricted_cores.is_empty() { None } else { Some(&class.restricted_cores) };
        let withheld = specialized.as_ref().or(restricted);
        if self.unit_size == 1 {
            let cpus = free.cpus_shared_by(sharers);
            return match withheld {
                Some(cores) => cpus.difference(&class.cpus_of(cores)),
                None => cpus,
            };
        }
        let mut cores =
            if sharers == 0 { free.cores.clone() } else { class.whole_cores(&free.cpus_shared_by(sharers)) };
        if let Some(withheld) = withheld {
            cores.subtract(withheld);
        }
        if self.unit_size == class.threads {
            return cores;
        }
        let is_free = |socket: &u32| {
            let usable = class.socket_cores(*socket).intersection(&class.usable_cores);
            !usable.is_empty() && usable.is_subset(&cores)
        };
        (0..class.sockets).filter(is_free).collect()
    }

    pub fn cpus_of(&self, cpu_units: &Bits) -> Bits {
        if self.unit_size == 1 {
            return cpu_units.clone();
        }
        let cpus = cpu_units.iter().flat_map(|unit| unit * self.unit_size..(unit + 1) * self.unit_size);
        cpus.filter(|cpu| self.class.usable_cpus.contains(*cpu)).collect()
    }

    pub fn socket_units(&self, socket: u32) -> Bits {
        Bits::range(socket * self.units_per_socket..(socket + 1) * self.units_per_socket)
    }

    pub fn cpus_per_socket(&self) -> u32 {
        self.class.cores_per_socket * self.threads_used
    }

    /// The CPU units for so many tasks, which have so many CPUs between them.
    pub fn units_for(&self, tasks: u32, cpus: u64) -> u64 {
        let Self { shape, class, .. } = self;
        let threads = u64::from(self.threads_used);
        let cpus = match shape.tasks_per_core {
            _ if shape.overcommit => cpus,
            None => cpus,
            Some(1) => cpus.max(u64::from(tasks) * u64::from(shape.cpus_per_task).next_multiple_of(threads)),
            Some(most) => cpus.max(u64::from(tasks.div_ceil(most)) * threads),
        };
        if self.unit_size <= class.threads || class.usable_cores.len() == class.sockets * class.cores_per_socket {
            return cpus.div_ceil(self.unit_use.into());
        }
        // Reserved cores make sockets unequal, so count on the smallest.
        let sizes = (0..class.sockets).map(|socket| u64::from(class.socket_cores(socket).common(&class.usable_cores)));
        let mut sizes: Vec<u64> = sizes.filter(|size| *size > 0).map(|size| size * threads).collect();
        sizes.sort_unstable();
        let short = (0..=sizes.len()).take_while(|count| sizes[..*count].iter().sum::<u64>() < cpus);
        short.count() as u64
    }
}

/// A shape set against one state of one class of nodes.
#[derive(Clone)]
pub(crate) struct Fit<'a> {
    pub matcher: Rc<Matcher<'a>>,
    pub free: Arc<Free>,
    pub(super) cpu_units: Bits,
}

impl<'a> Fit<'a> {
    pub fn new(matcher: Rc<Matcher<'a>>, free: Arc<Free>) -> Self {
        Self { cpu_units: matcher.cpu_units(&free), matcher, free }
    }

    pub fn shape(&self) -> &'a Shape {
        self.matcher.shape
    }

    pub fn class(&self) -> &Class {
        &self.matcher.class
    }

    pub(super) fn idle<'b>(&'b self, places: &'b Bits) -> impl Iterator<Item = u32> + 'b {
        places.iter().filter(|place| self.free.cards[*place as usize] == Card::Idle)
    }

    /// How many conditions of `--gpu-prefer` the device fails.
    pub(super) fn misses(&self, place: u32) -> u32 {
        let device = self.class().device(place);
        if device.is_gpu() { self.shape().gpu_prefer.misses(device) } else { 0 }
    }

    /// Whether it matters which devices go with which cores.
    pub fn is_particular(&self) -> bool {
        let shape = self.shape();
        shape.enforce_binding == Some(true) || shape.gres.iter().any(|wanted| wanted.per_socket.is_some())
    }
}
