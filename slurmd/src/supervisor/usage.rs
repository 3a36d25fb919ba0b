//! What a step has used. The kernel's own counts cover processes that have ended, and samples of /proc the others.

use std::cell::Cell;
use std::collections::BTreeMap;

use nix::unistd::{SysconfVar, sysconf};
use proto::Usage;

use crate::processes::{self, Process, Table};

pub struct Meter {
    /// What this process's earlier steps read and wrote.
    earlier: (u64, u64),
    ended: Usage,
    /// The most that each task has had resident, with all its descendants.
    peaks: BTreeMap<u32, u64>,
    largest_address_space: u64,
}

thread_local! {
    /// The last result of [`transferred_by_children`], which is where the next step in this process starts from.
    static TRANSFERRED: Cell<(u64, u64)> = const { Cell::new((0, 0)) };
}

/// The bytes that the supervisor's collected children have read and written. A process's counts take those in, and its
/// thread's do not.
fn transferred_by_children() -> (u64, u64) {
    let (own, all) = (processes::transferred("thread-self"), processes::transferred("self"));
    TRANSFERRED.set((all.0.saturating_sub(own.0), all.1.saturating_sub(own.1)));
    TRANSFERRED.get()
}

impl Meter {
    pub fn new() -> Self {
        Self { earlier: TRANSFERRED.get(), ended: Usage::default(), peaks: BTreeMap::new(), largest_address_space: 0 }
    }

    /// Counts a child that has been waited for. An orphan has no rank of its own.
    pub fn add_ended(&mut self, rank: Option<u32>, used: &libc::rusage) {
        let count = |value: i64| value.max(0).unsigned_abs();
        let micros = |time: libc::timeval| count(time.tv_sec * 1_000_000 + time.tv_usec);
        self.ended.user_micros += micros(used.ru_utime);
        self.ended.system_micros += micros(used.ru_stime);
        self.ended.major_faults += count(used.ru_majflt);
        if let Some(rank) = rank {
            self.raise_peak(rank, count(used.ru_maxrss) << 10);
        }
    }

    fn raise_peak(&mut self, rank: u32, bytes: u64) {
        let peak = self.peaks.entry(rank).or_default();
        *peak = bytes.max(*peak);
    }

    /// Looks at the living, of which `roots` are the supervisor's children with the rank that each counts for. Gives the
    /// use so far, and the bytes that are resident now.
    pub fn sample(&mut self, table: &Table, roots: &[(u32, &Process)]) -> (Usage, u64) {
        let setting = |name, usual| sysconf(name).ok().flatten().map_or(usual, i64::unsigned_abs);
        let (page, tick_micros) = (setting(SysconfVar::PAGE_SIZE, 4096), 1_000_000 / setting(SysconfVar::CLK_TCK, 100));
        let mut living = Usage::default();
        let mut sizes = BTreeMap::<u32, (u64, u64)>::new();
        for &(rank, root) in roots {
            let (resident, addressed) = sizes.entry(rank).or_default();
            for process in table.families([root]) {
                let (read, written) = processes::transferred(process.pid);
                *resident += process.resident_pages * page;
                *addressed += process.virtual_bytes;
                living.user_micros += process.user_ticks * tick_micros;
                living.system_micros += process.system_ticks * tick_micros;
                living.major_faults += process.major_faults;
                living.read_bytes += read;
                living.written_bytes += written;
            }
        }
        for (&rank, &(resident, addressed)) in &sizes {
            self.raise_peak(rank, resident);
            self.largest_address_space = self.largest_address_space.max(addressed);
        }
        (self.with(&living), sizes.values().map(|(resident, _)| resident).sum())
    }

    /// The use of a step that has no process left.
    pub fn total(&self) -> Usage {
        self.with(&Usage::default())
    }

    fn with(&self, living: &Usage) -> Usage {
        let (read, written) = transferred_by_children();
        let largest = self.peaks.iter().rev().max_by_key(|(_, peak)| **peak);
        Usage {
            user_micros: self.ended.user_micros + living.user_micros,
            system_micros: self.ended.system_micros + living.system_micros,
            major_faults: self.ended.major_faults + living.major_faults,
            read_bytes: read.saturating_sub(self.earlier.0) + living.read_bytes,
            written_bytes: written.saturating_sub(self.earlier.1) + living.written_bytes,
            max_rss: largest.map_or(0, |(_, &peak)| peak),
            max_rss_rank: largest.map_or(0, |(&rank, _)| rank),
            total_rss: self.peaks.values().sum(),
            max_vm_size: self.largest_address_space,
            devices: Vec::new(),
        }
    }
}
