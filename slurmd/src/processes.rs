//! The host's processes, as /proc shows them.

use std::collections::{BTreeSet, HashMap};
use std::fs;

use itertools::Itertools;

/// Deeper than any real tree. It ends a walk that pid reuse has turned into a loop.
const MAX_DEPTH: usize = 256;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Process {
    pub pid: u32,
    pub parent: u32,
    pub session: u32,
    /// It has exited, with all its threads, and waits to be collected.
    pub dead: bool,
    /// These three include the children that it has waited for.
    pub major_faults: u64,
    pub user_ticks: u64,
    pub system_ticks: u64,
    pub virtual_bytes: u64,
    pub resident_pages: u64,
}

impl Process {
    fn read(pid: u32) -> Option<Self> {
        Self::parse(pid, &fs::read(format!("/proc/{pid}/stat")).ok()?)
    }

    fn parse(pid: u32, stat: &[u8]) -> Option<Self> {
        // The name before the last bracket may hold anything.
        let after_name = std::str::from_utf8(stat.rsplit(|&byte| byte == b')').next()?).ok()?;
        let fields: Vec<&str> = after_name.split_ascii_whitespace().collect();
        // Numbered as in proc(5).
        let field = |number: usize| fields.get(number - 3)?.parse::<u64>().ok();
        Some(Self {
            pid,
            parent: field(4)?.try_into().ok()?,
            session: field(6)?.try_into().ok()?,
            dead: matches!(*fields.first()?, "Z" | "X") && field(20)? <= 1,
            major_faults: field(12)? + field(13)?,
            user_ticks: field(14)? + field(16)?,
            system_ticks: field(15)? + field(17)?,
            virtual_bytes: field(23)?,
            resident_pages: field(24)?,
        })
    }
}

/// Every process, by parent.
pub struct Table(HashMap<u32, Vec<Process>>);

impl Table {
    pub fn read() -> Self {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        Self(pids.filter_map(Process::read).into_group_map_by(|process| process.parent))
    }

    pub fn all(&self) -> impl Iterator<Item = &Process> {
        self.0.values().flatten()
    }

    pub fn children(&self, pid: u32) -> impl Iterator<Item = &Process> {
        self.0.get(&pid).into_iter().flatten()
    }

    /// The roots and all that descends from them, parents first.
    pub fn families<'a>(&'a self, roots: impl IntoIterator<Item = &'a Process>) -> Vec<&'a Process> {
        // /proc is no snapshot, so a reused pid can make a loop.
        let mut seen = BTreeSet::new();
        let mut found: Vec<&Process> = roots.into_iter().filter(|root| seen.insert(root.pid)).collect();
        let mut next = 0;
        while let Some(parent) = found.get(next).map(|process| process.pid) {
            found.extend(self.children(parent).filter(|child| seen.insert(child.pid)));
            next += 1;
        }
        found
    }
}

/// The process and its ancestors. Empty if it is gone, or in a pid namespace that cannot be seen from here.
///
/// A supervisor adopts its step's orphans, so it is an ancestor of every process of the step.
pub fn ancestry(pid: u32) -> Vec<u32> {
    let line = std::iter::successors(Process::read(pid), |process| Process::read(process.parent));
    line.take(MAX_DEPTH).map(|process| process.pid).collect()
}

/// Bytes read and written, from the `io` file of `/proc/{entry}`.
pub fn transferred(entry: impl std::fmt::Display) -> (u64, u64) {
    let text = fs::read_to_string(format!("/proc/{entry}/io")).unwrap_or_default();
    (labelled(&text, "rchar:").unwrap_or(0), labelled(&text, "wchar:").unwrap_or(0))
}

/// The number after `label` in a file such as /proc/meminfo.
pub fn labelled(text: &str, label: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(label)?.split_ascii_whitespace().next()?.parse().ok())
}

/// Takes any signal, also the real-time ones that nix's `kill` lacks. A process that has gone is no error.
pub fn signal(pid: u32, signal: i32) {
    if let Ok(pid @ 2..) = i32::try_from(pid) {
        // SAFETY: kill takes no pointers.
        unsafe { libc::kill(pid, signal) };
    }
}

/// The same, marked so that an srun knows that its tasks have the signal already.
pub fn signal_for_whole_job(pid: u32, signal: i32) {
    let Ok(target @ 2..) = i32::try_from(pid) else { return };
    let mark = libc::sigval { sival_ptr: std::ptr::without_provenance_mut(proto::stream::WHOLE_JOB_SIGNAL) };
    // SAFETY: the mark is only a number, which nobody follows as a pointer.
    if unsafe { libc::sigqueue(target, signal, mark) } != 0 {
        // The user's queue of signals may be full.
        self::signal(pid, signal);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_with_brackets_and_blanks_shifts_no_field() {
        let stat = b"9 (a) Z 1 \xff) S 4 9 3 0 -1 0 10 20 1 2 30 40 5 6 20 0 1 0 777 8192 12 0";
        let expected = Process {
            pid: 9,
            parent: 4,
            session: 3,
            dead: false,
            major_faults: 3,
            user_ticks: 35,
            system_ticks: 46,
            virtual_bytes: 8192,
            resident_pages: 12,
        };
        assert_eq!(Process::parse(9, stat), Some(expected));
    }

    #[test]
    fn a_family_holds_descendants_only_and_survives_a_loop() {
        let all = [(2, 4), (3, 2), (4, 3), (5, 1)].map(|(pid, parent)| Process { pid, parent, ..Process::default() });
        let table = Table(all.into_iter().into_group_map_by(|process| process.parent));
        let family: Vec<u32> = table.families(table.children(2)).iter().map(|process| process.pid).collect();
        assert_eq!(family, [3, 4, 2]);
    }
}
