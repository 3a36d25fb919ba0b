//! The selector against exhaustive search on small random clusters. The search shares no code with it.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use select_tres::*;

use crate::support::*;

const SHARDS: u64 = 4;

/// A node, and what is free on it.
struct Model {
    spec: NodeSpec,
    cores: BTreeSet<u32>,
    memory: u64,
    /// The free shards of each GPU.
    cards: Vec<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Gpus {
    None,
    Job(u32),
    Node(u32),
    Task(u32),
    Shards(u64),
}

#[derive(Debug)]
struct Job {
    nodes: Option<(u32, u32)>,
    tasks: Option<u32>,
    gpus: Gpus,
    kind: Option<&'static str>,
    cpus_per_task: u32,
    cpus_per_gpu: Option<u32>,
    memory: Memory,
    enforce_binding: bool,
}

fn random_node(random: &mut Random) -> Build {
    let (sockets, cores) = (random.between(1, 2), random.between(2, 4));
    let mut build = node(sockets, cores).threads(random.between(1, 2)).weight(random.below(2));
    for _ in 0..random.below(6) {
        let socket = random.below(sockets);
        build = build.gpus(["a", "b"][usize::from(random.one_in(3))], 1, socket * cores..(socket + 1) * cores);
    }
    let links: Vec<u32> = (0..25).map(|_| random.below(3)).collect();
    let scale = random.below(2);
    build.shared("shard", SHARDS).linked(|a, b| scale * links[a.min(b) * 5 + a.max(b)])
}

fn random_job(random: &mut Random) -> Job {
    let gpus = match random.below(6) {
        0 => Gpus::None,
        1 | 2 => Gpus::Job(random.between(1, 6)),
        3 => Gpus::Node(random.between(1, 3)),
        4 => Gpus::Task(random.between(1, 2)),
        _ => Gpus::Shards(random.between(1, 4).into()),
    };
    let whole = !matches!(gpus, Gpus::None | Gpus::Shards(_));
    let cpus_per_gpu = (whole && random.one_in(4)).then(|| random.between(1, 3));
    let tasks = random.one_in(2).then(|| random.between(1, 6));
    let limit = tasks.unwrap_or(3).min(if let Gpus::Job(count) = gpus { count } else { 3 });
    let min = random.between(1, limit.min(3));
    let size = u64::from(random.between(1, 4)) * 1000;
    Job {
        nodes: (!random.one_in(3)).then(|| (min, min + random.below(2))),
        tasks,
        gpus,
        kind: (whole && random.one_in(4)).then_some("a"),
        cpus_per_task: if cpus_per_gpu.is_some() { 1 } else { random.between(1, 3) },
        cpus_per_gpu,
        memory: [Memory::PerNode(size), Memory::PerCpu(size / 2), Memory::PerGpu(size)]
            [random.below(2 + u32::from(whole)) as usize],
        enforce_binding: whole && random.one_in(5),
    }
}

impl Job {
    fn text(&self) -> String {
        let kind = self.kind.map(|kind| format!("{kind}:")).unwrap_or_default();
        let words = [
            self.nodes.map(|(min, max)| format!("N={min}-{max}")),
            self.tasks.map(|tasks| format!("n={tasks}")),
            Some(self.cpus_per_gpu.map_or(format!("c={}", self.cpus_per_task), |cpus| format!("cpus-per-gpu={cpus}"))),
            self.enforce_binding.then(|| "gres-flags=enforce-binding".to_owned()),
            match self.gpus {
                Gpus::None => None,
                Gpus::Job(count) => Some(format!("G={kind}{count}")),
                Gpus::Node(count) => Some(format!("gpus-per-node={kind}{count}")),
                Gpus::Task(count) => Some(format!("gpus-per-task={kind}{count}")),
                Gpus::Shards(count) => Some(format!("gres=shard:{count}")),
            },
            match self.memory {
                Memory::PerNode(size) => Some(format!("mem={size}")),
                Memory::PerCpu(size) => Some(format!("mem-per-cpu={size}")),
                Memory::PerGpu(size) => Some(format!("mem-per-gpu={size}")),
                Memory::All => None,
            },
        ];
        words.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }

    /// Every count of tasks and cards that one node may be given.
    fn parts(&self) -> Vec<(u32, u32)> {
        let cards = |tasks| match self.gpus {
            Gpus::None => 0..=0,
            Gpus::Job(count) => 1..=count,
            Gpus::Node(count) => count..=count,
            Gpus::Task(count) => count * tasks..=count * tasks,
            Gpus::Shards(_) => 1..=1,
        };
        (1..=self.tasks.unwrap_or(1)).flat_map(|tasks| cards(tasks).map(move |cards| (tasks, cards))).collect()
    }

    fn is_met_by(&self, (nodes, tasks, cards): (u32, u32, u32)) -> bool {
        self.nodes.map_or(nodes > 0, |(min, max)| (min..=max).contains(&nodes))
            && self.tasks.is_none_or(|wanted| wanted == tasks)
            && !matches!(self.gpus, Gpus::Job(wanted) if wanted != cards)
    }

    fn units(&self) -> u64 {
        if let Gpus::Shards(count) = self.gpus { count } else { SHARDS }
    }
}

impl Model {
    /// The cores and the memory that a part comes to.
    fn size(&self, job: &Job, tasks: u32, cards: u32) -> (usize, u64) {
        let threads = self.spec.hardware.threads_per_core;
        let cores = (tasks * job.cpus_per_task).max(cards * job.cpus_per_gpu.unwrap_or(0)).div_ceil(threads);
        let memory = match job.memory {
            Memory::PerCpu(each) => each * u64::from(cores * threads),
            Memory::PerGpu(each) => each * u64::from(cards),
            Memory::PerNode(memory) => memory,
            Memory::All => 16000,
        };
        (cores as usize, memory)
    }

    fn beside(&self, cards: &[u32]) -> BTreeSet<u32> {
        let near = cards.iter().flat_map(|card| &self.spec.inventory.devices[*card as usize].cores);
        near.copied().filter(|core| self.cores.contains(core)).collect()
    }

    /// Every set of cards with which a part fits.
    fn ways(&self, job: &Job, tasks: u32, count: u32) -> Vec<Vec<u32>> {
        let (cores, memory) = self.size(job, tasks, count);
        let suits = |card: &u32| {
            self.cards[*card as usize] >= job.units() && self.spec.inventory.devices[*card as usize].is_kind(job.kind)
        };
        let is_bound = |cards: &[u32]| {
            self.beside(cards).len() >= cores && cards.iter().all(|card| !self.beside(&[*card]).is_empty())
        };
        let sets = (0u32..1 << self.cards.len())
            .filter(|set| set.count_ones() == count && cores <= self.cores.len() && memory <= self.memory);
        let sets = sets.map(|set| (0..8).filter(|card| set >> card & 1 == 1).collect::<Vec<u32>>());
        sets.filter(|cards| cards.iter().all(suits) && (!job.enforce_binding || is_bound(cards))).collect()
    }

    /// The order of docs/placement.md, up to the fullest card.
    fn badness(&self, job: &Job, tasks: u32, cards: &[u32]) -> impl Ord + std::fmt::Debug + use<> {
        let devices = &self.spec.inventory.devices;
        let (cores, _) = self.size(job, tasks, cards.len() as u32);
        let socket = |card: &u32| devices[*card as usize].cores[0];
        let sockets: BTreeSet<u32> = cards.iter().map(socket).collect();
        let short = |own: &u32| {
            let there: Vec<u32> = cards.iter().copied().filter(|card| socket(card) == *own).collect();
            (cores * there.len() / cards.len()).max(1).saturating_sub(self.beside(&there).len())
        };
        let pairs = cards
            .iter()
            .flat_map(|a| cards.iter().filter(move |b| a < *b).map(move |b| devices[*a as usize].links[*b as usize]));
        let links = (pairs.clone().min().unwrap_or(0), pairs.sum::<u32>());
        let left: u64 = cards.iter().map(|card| self.cards[*card as usize] - job.units()).sum();
        let far = if cards.is_empty() { 0 } else { cores.saturating_sub(self.beside(cards).len()) };
        // Nothing is left of whole cards, so for them locality comes first.
        (left, far, sockets.iter().map(short).sum::<usize>(), sockets.len(), Reverse(links))
    }

    /// Checks that a share is free, is exactly what the job asked for, and is the best on this node; then takes it.
    fn take(&mut self, job: &Job, share: &NodeShare, context: &str) {
        let cards: Vec<u32> = share.devices.iter().map(|own| own.device).collect();
        assert!(job.parts().contains(&(share.tasks, cards.len() as u32)), "{context}");
        let ways = self.ways(job, share.tasks, cards.len() as u32);
        assert!(ways.contains(&cards), "{context}");
        let best = ways.iter().map(|cards| self.badness(job, share.tasks, cards)).min().unwrap();
        assert_eq!(self.badness(job, share.tasks, &cards), best, "{context}");

        let threads = self.spec.hardware.threads_per_core;
        let cores: BTreeSet<u32> = share.cpus.iter().map(|cpu| cpu / threads).collect();
        assert_eq!((cores.len(), share.memory_mb), self.size(job, share.tasks, cards.len() as u32), "{context}");
        assert!(cores.is_subset(&self.cores) && share.cpus.len() == cores.len() as u32 * threads, "{context}");
        let beside = self.beside(&cards);
        assert_eq!(cores.intersection(&beside).count(), cores.len().min(beside.len()), "{context}");
        assert!(share.devices.iter().all(|own| own.units * SHARDS / own.capacity == job.units()), "{context}");

        self.cores.retain(|core| !cores.contains(core));
        self.memory -= share.memory_mb;
        cards.iter().for_each(|card| self.cards[*card as usize] -= job.units());
    }
}

fn exists<'a>(job: &Job, models: impl IntoIterator<Item = &'a Model>) -> bool {
    let mut sums = BTreeSet::from([(0, 0, 0)]);
    for model in models {
        let parts: Vec<_> =
            job.parts().into_iter().filter(|(tasks, cards)| !model.ways(job, *tasks, *cards).is_empty()).collect();
        let grown: Vec<_> = sums
            .iter()
            .flat_map(|sum| parts.iter().map(move |part| (sum.0 + 1, sum.1 + part.0, sum.2 + part.1)))
            .collect();
        sums.extend(grown);
    }
    sums.into_iter().any(|sum| job.is_met_by(sum))
}

#[test]
fn a_placement_is_found_whenever_one_exists_and_is_the_best_on_each_node() {
    let seeds = seeds(500);
    let (mut placed, mut refused) = (0, 0);
    for seed in 0..seeds {
        let mut random = Random(seed);
        let builds: Vec<Build> = (0..random.between(1, 5)).map(|_| random_node(&mut random)).collect();
        let model = |Build(spec): &Build| Model {
            cores: (0..spec.hardware.sockets * spec.hardware.cores_per_socket).collect(),
            memory: spec.hardware.memory_mb,
            cards: vec![SHARDS; spec.inventory.devices.len()],
            spec: spec.clone(),
        };
        let (idle, mut models): (Vec<Model>, Vec<Model>) =
            builds.iter().map(|build| (model(build), model(build))).unzip();
        let mut site = Site::new(builds);
        for _ in 0..8 {
            let job = random_job(&mut random);
            let (request, outcome) = (site.request(&job.text()), site.place(&job.text()));
            let context = format!("seed {seed}: {} gave {}", job.text(), site.peek(&job.text()));
            assert_eq!(site.cluster.could_ever_fit(&request, &site.all).is_ok(), exists(&job, &idle), "{context}");
            assert_eq!(outcome.is_ok(), exists(&job, &models), "{context}");
            let Ok(allocation) = outcome else {
                refused += 1;
                continue;
            };
            let cards = allocation.nodes.iter().map(|share| share.devices.len() as u32).sum();
            assert!(job.is_met_by((allocation.totals().nodes, allocation.totals().tasks as u32, cards)), "{context}");
            if job.nodes == Some((1, 1)) {
                let lightest =
                    models.iter().filter(|model| exists(&job, [*model])).map(|model| model.spec.weight).min();
                assert_eq!(Some(models[allocation.nodes[0].node as usize].spec.weight), lightest, "{context}");
            }
            allocation.nodes.iter().for_each(|share| models[share.node as usize].take(&job, share, &context));
            site.hold(&allocation, FOREVER);
            placed += 1;
        }
    }
    assert!(placed > seeds && refused > seeds, "{placed} placed and {refused} refused say too little");
}
