//! What a step has used. The kernel's own counts cover processes that have ended, and samples of /proc the others.

use std::cmp::max_by_key;
use std::collections::BTreeMap;

use nix::unistd::{SysconfVar, sysconf};
use proto::{Spread, TaskUsage, Usage};

use super::children::{Children, Collected};
use crate::processes::{self, Table};

/// Keeps an answer within one packet to the daemon.
const MOST_PIDS: usize = 1024;

/// What some processes have used, in measures that add up.
#[derive(Clone, Copy, Default)]
struct Counters {
    user_micros: u64,
    system_micros: u64,
    major_faults: u64,
    read_bytes: u64,
    written_bytes: u64,
}

impl Counters {
    fn add(&mut self, other: Self) {
        self.user_micros += other.user_micros;
        self.system_micros += other.system_micros;
        self.major_faults += other.major_faults;
        self.read_bytes += other.read_bytes;
        self.written_bytes += other.written_bytes;
    }
}

/// A task with all its descendants.
#[derive(Clone, Copy, Default)]
struct Task {
    used: Counters,
    /// The most bytes that it has had resident, and addressed.
    resident: u64,
    addressed: u64,
}

#[derive(Default)]
pub struct Meter {
    /// By rank. Their counters are of the processes that have ended.
    tasks: BTreeMap<u32, Task>,
    /// Orphans that have ended, which count for the first task.
    orphans: Counters,
    /// What all collected children have read and written.
    read_bytes: u64,
    written_bytes: u64,
    /// User and system time by the cgroup's count, which misses no process.
    cgroup_micros: (u64, u64),
}

fn spread(tasks: &BTreeMap<u32, Task>, measure: fn(&Task) -> u64) -> Spread {
    let all = || tasks.iter().map(|(&rank, task)| (rank, measure(task)));
    let (least_rank, least) = all().min_by_key(|&(_, value)| value).unwrap_or_default();
    let (most_rank, most) = all().rev().max_by_key(|&(_, value)| value).unwrap_or_default();
    Spread { least, least_rank, most, most_rank, total: all().map(|(_, value)| value).sum() }
}

/// The step's living processes, for `sstat --pidformat`.
pub fn pids(children: &Children) -> Vec<u32> {
    let table = Table::read();
    let living = table.families(children.roots(&table)).into_iter().filter(|process| !process.dead);
    living.map(|process| process.pid).take(MOST_PIDS).collect()
}

impl Meter {
    /// Counts the child that was collected last.
    pub fn add_collected(&mut self, child: &Collected, used: &libc::rusage) {
        // A process's counts take in those of its collected children, and its thread's do not.
        let (own_read, own_written) = processes::transferred("thread-self");
        let (all_read, all_written) = processes::transferred("self");
        let read_before = std::mem::replace(&mut self.read_bytes, all_read.saturating_sub(own_read));
        let written_before = std::mem::replace(&mut self.written_bytes, all_written.saturating_sub(own_written));
        let count = |value: i64| value.max(0).unsigned_abs();
        let micros = |time: libc::timeval| count(time.tv_sec * 1_000_000 + time.tv_usec);
        let counters = Counters {
            user_micros: micros(used.ru_utime),
            system_micros: micros(used.ru_stime),
            major_faults: count(used.ru_majflt),
            read_bytes: self.read_bytes.saturating_sub(read_before),
            written_bytes: self.written_bytes.saturating_sub(written_before),
        };
        match child {
            Collected::Task { rank, .. } => {
                let task = self.tasks.entry(*rank).or_default();
                task.used.add(counters);
                task.resident = task.resident.max(count(used.ru_maxrss) << 10);
            }
            Collected::Orphan => self.orphans.add(counters),
            Collected::Helper => {}
        }
    }

    pub fn note_cgroup_time(&mut self, micros: Option<(u64, u64)>) {
        self.cgroup_micros = micros.unwrap_or(self.cgroup_micros);
    }

    /// Looks at the living. Gives the use so far, and the bytes that are resident.
    pub fn sample(&mut self, children: &Children) -> (Usage, u64) {
        let setting = |name, usual| sysconf(name).ok().flatten().map_or(usual, i64::unsigned_abs);
        let page = setting(SysconfVar::PAGE_SIZE, 4096);
        let tick_micros = 1_000_000 / setting(SysconfVar::CLK_TCK, 100);
        let table = Table::read();
        let tasks = &children.tasks;
        let mut living = BTreeMap::<u32, Task>::new();
        for root in children.roots(&table) {
            // An orphan counts for the first task.
            let Some(owner) = tasks.iter().find(|task| task.pid == root.pid).or(tasks.first()) else { continue };
            let task = living.entry(owner.rank).or_default();
            for process in table.families([root]) {
                let (read_bytes, written_bytes) = processes::transferred(process.pid);
                task.resident += process.resident_pages * page;
                task.addressed += process.virtual_bytes;
                task.used.add(Counters {
                    user_micros: process.user_ticks * tick_micros,
                    system_micros: process.system_ticks * tick_micros,
                    major_faults: process.major_faults,
                    read_bytes,
                    written_bytes,
                });
            }
        }
        for (&rank, now) in &living {
            let task = self.tasks.entry(rank).or_default();
            task.resident = task.resident.max(now.resident);
            task.addressed = task.addressed.max(now.addressed);
        }
        (self.total_with(&living), living.values().map(|task| task.resident).sum())
    }

    /// The use of a step that has no process left.
    pub fn total(&self) -> Usage {
        self.total_with(&BTreeMap::new())
    }

    fn total_with(&self, living: &BTreeMap<u32, Task>) -> Usage {
        let mut tasks = self.tasks.clone();
        for (&rank, now) in living {
            tasks.entry(rank).or_default().used.add(now.used);
        }
        if let Some(first) = tasks.values_mut().next() {
            first.used.add(self.orphans);
        }
        let by_task = TaskUsage {
            cpu_micros: spread(&tasks, |task| task.used.user_micros + task.used.system_micros),
            rss: spread(&tasks, |task| task.resident),
            vm_size: spread(&tasks, |task| task.addressed),
            major_faults: spread(&tasks, |task| task.used.major_faults),
            read_bytes: spread(&tasks, |task| task.used.read_bytes),
            written_bytes: spread(&tasks, |task| task.used.written_bytes),
        };
        let sum = |measure: fn(&Task) -> u64| tasks.values().map(measure).sum::<u64>();
        let counted = (sum(|task| task.used.user_micros), sum(|task| task.used.system_micros));
        let (user_micros, system_micros) = max_by_key(self.cgroup_micros, counted, |(user, system)| user + system);
        Usage {
            user_micros,
            system_micros,
            major_faults: by_task.major_faults.total,
            read_bytes: by_task.read_bytes.total,
            written_bytes: by_task.written_bytes.total,
            max_rss: by_task.rss.most,
            max_rss_rank: by_task.rss.most_rank,
            total_rss: by_task.rss.total,
            max_vm_size: by_task.vm_size.most,
            devices: Vec::new(),
            pids: Vec::new(),
            by_task: (!tasks.is_empty()).then(|| Box::new(by_task)),
        }
    }
}
