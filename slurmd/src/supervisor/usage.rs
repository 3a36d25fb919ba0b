//! What a step has used. The kernel's own counts cover processes that have ended, and samples of /proc the others.

use std::cell::Cell;
use std::collections::BTreeMap;

use nix::unistd::{SysconfVar, sysconf};
use proto::{Spread, TaskUsage, Usage};

use crate::processes::{self, Process, Table};

/// What some processes have used, in measures that add up.
#[derive(Clone, Copy, Default)]
struct Tally {
    user_micros: u64,
    system_micros: u64,
    major_faults: u64,
    read_bytes: u64,
    written_bytes: u64,
}

impl Tally {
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
    used: Tally,
    /// The most bytes that it has had resident, and addressed.
    resident: u64,
    addressed: u64,
}

pub struct Meter {
    /// By rank. Their tallies are of the processes that have ended.
    tasks: BTreeMap<u32, Task>,
    /// Orphans that have ended, which count for the first task.
    orphans: Tally,
}

thread_local! {
    /// What the supervisor's collected children had read and written when that was last looked at.
    static TRANSFERRED: Cell<(u64, u64)> = const { Cell::new((0, 0)) };
}

/// The bytes read and written by the children that were collected since the last call. A process's counts take those
/// in, and its thread's do not.
fn newly_transferred() -> (u64, u64) {
    let (own, all) = (processes::transferred("thread-self"), processes::transferred("self"));
    let now = (all.0.saturating_sub(own.0), all.1.saturating_sub(own.1));
    let before = TRANSFERRED.replace(now);
    (now.0.saturating_sub(before.0), now.1.saturating_sub(before.1))
}

fn spread(tasks: &BTreeMap<u32, Task>, measure: fn(&Task) -> u64) -> Spread {
    let all = || tasks.iter().map(|(&rank, task)| (rank, measure(task)));
    let (least_rank, least) = all().min_by_key(|&(_, value)| value).unwrap_or_default();
    let (most_rank, most) = all().rev().max_by_key(|&(_, value)| value).unwrap_or_default();
    Spread { least, least_rank, most, most_rank, total: all().map(|(_, value)| value).sum() }
}

impl Meter {
    pub fn new() -> Self {
        Self { tasks: BTreeMap::new(), orphans: Tally::default() }
    }

    /// Counts the child that was waited for last. An orphan has no rank of its own.
    pub fn add_ended(&mut self, rank: Option<u32>, used: &libc::rusage) {
        let count = |value: i64| value.max(0).unsigned_abs();
        let micros = |time: libc::timeval| count(time.tv_sec * 1_000_000 + time.tv_usec);
        let (read_bytes, written_bytes) = newly_transferred();
        let tally = Tally {
            user_micros: micros(used.ru_utime),
            system_micros: micros(used.ru_stime),
            major_faults: count(used.ru_majflt),
            read_bytes,
            written_bytes,
        };
        let Some(rank) = rank else { return self.orphans.add(tally) };
        let task = self.tasks.entry(rank).or_default();
        task.used.add(tally);
        task.resident = task.resident.max(count(used.ru_maxrss) << 10);
    }

    /// For a child that is no part of the step, so that what it read and wrote is not taken for the next one's.
    pub fn pass_over_ended(&self) {
        newly_transferred();
    }

    /// Looks at the living, of which `roots` are the supervisor's children with the rank that each counts for. Gives the
    /// use so far, and the bytes that are resident now.
    pub fn sample(&mut self, table: &Table, roots: &[(u32, &Process)]) -> (Usage, u64) {
        let setting = |name, usual| sysconf(name).ok().flatten().map_or(usual, i64::unsigned_abs);
        let (page, tick_micros) = (setting(SysconfVar::PAGE_SIZE, 4096), 1_000_000 / setting(SysconfVar::CLK_TCK, 100));
        let mut living = BTreeMap::<u32, Task>::new();
        for &(rank, root) in roots {
            let task = living.entry(rank).or_default();
            for process in table.families([root]) {
                let (read_bytes, written_bytes) = processes::transferred(process.pid);
                task.resident += process.resident_pages * page;
                task.addressed += process.virtual_bytes;
                task.used.add(Tally {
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
        (self.with(&living), living.values().map(|task| task.resident).sum())
    }

    /// The use of a step that has no process left.
    pub fn total(&self) -> Usage {
        self.with(&BTreeMap::new())
    }

    fn with(&self, living: &BTreeMap<u32, Task>) -> Usage {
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
        Usage {
            user_micros: tasks.values().map(|task| task.used.user_micros).sum(),
            system_micros: tasks.values().map(|task| task.used.system_micros).sum(),
            major_faults: by_task.major_faults.total,
            read_bytes: by_task.read_bytes.total,
            written_bytes: by_task.written_bytes.total,
            max_rss: by_task.rss.most,
            max_rss_rank: by_task.rss.most_rank,
            total_rss: by_task.rss.total,
            max_vm_size: by_task.vm_size.most,
            devices: Vec::new(),
            by_task: (!tasks.is_empty()).then(|| Box::new(by_task)),
        }
    }
}
