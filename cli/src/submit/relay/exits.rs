//! How a step's tasks ended: the lines that report it, and the command's status.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::time::{Duration, Instant};

use conf::units::format_indexes;
use proto::Exit;

/// Failures this close together share a line.
const GATHER: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Exits {
    pub status: u8,
    /// Whether each task that has ended did so well.
    ended: BTreeMap<u32, bool>,
    /// Ranks by node and by how they failed.
    unreported: BTreeMap<(String, String), Vec<u32>>,
    pub report_at: Option<Instant>,
}

pub struct TaskEnd {
    pub exit: Exit,
    pub core_dumped: bool,
    pub out_of_memory: bool,
}

impl TaskEnd {
    pub fn is_success(&self) -> bool {
        self.exit.is_success() && !self.out_of_memory
    }

    fn describe(&self) -> String {
        match self.exit {
            _ if self.out_of_memory => "Out Of Memory".into(),
            Exit { code, signal: 0 } => format!("Exited with exit code {code}"),
            Exit { signal, .. } => signal_text(signal) + if self.core_dumped { " (core dumped)" } else { "" },
        }
    }
}

impl Exits {
    /// A task that was killed over another's failure is `collateral`: it must not hide that one's status.
    pub fn record(&mut self, node: &str, rank: u32, ending: &TaskEnd, collateral: bool) {
        self.ended.insert(rank, ending.is_success());
        if ending.is_success() {
            return;
        }
        if ending.out_of_memory {
            self.fail(1);
        } else if !collateral || ending.exit.signal == 0 {
            self.fail(ending.exit.status());
        }
        self.unreported.entry((node.to_owned(), ending.describe())).or_default().push(rank);
        self.report_at.get_or_insert_with(|| Instant::now() + GATHER);
    }

    pub fn has_ended(&self, rank: u32) -> bool {
        self.ended.contains_key(&rank)
    }

    pub fn fail(&mut self, status: u8) {
        self.status = self.status.max(status);
    }

    pub fn reports(&mut self) -> Vec<String> {
        self.report_at = None;
        let line = |((node, how), ranks)| format!("error: {node}: {}: {how}", tasks(ranks));
        std::mem::take(&mut self.unreported).into_iter().map(line).collect()
    }

    /// A line for each state that some of `ranks` are in.
    pub fn states(&self, ranks: impl Iterator<Item = u32>) -> Vec<String> {
        let mut by_state: BTreeMap<_, Vec<u32>> = BTreeMap::new();
        for rank in ranks {
            let state =
                self.ended.get(&rank).map_or("running", |well| if *well { "exited" } else { "exited abnormally" });
            by_state.entry(state).or_default().push(rank);
        }
        by_state.into_iter().map(|(state, ranks)| format!("{}: {state}", tasks(ranks))).collect()
    }
}

pub fn tasks(mut ranks: Vec<u32>) -> String {
    ranks.sort_unstable();
    format!("task{} {}", if ranks.len() == 1 { "" } else { "s" }, format_indexes(ranks))
}

fn signal_text(signal: u8) -> String {
    // SAFETY: strsignal gives a string for any number, which stays valid until this thread's next call.
    unsafe { CStr::from_ptr(libc::strsignal(signal.into())) }.to_string_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ending(code: u8, signal: u8) -> TaskEnd {
        TaskEnd { exit: Exit { code, signal }, core_dumped: false, out_of_memory: false }
    }

    #[test]
    fn like_failures_share_a_line_and_the_highest_status_wins() {
        let mut exits = Exits::default();
        for (rank, code, signal) in [(2, 4, 0), (1, 4, 0), (0, 0, 0), (3, 0, 9)] {
            exits.record("g1", rank, &ending(code, signal), false);
        }
        assert_eq!(exits.reports(), ["error: g1: tasks 1-2: Exited with exit code 4", "error: g1: task 3: Killed"]);
        assert_eq!(exits.states(0..5), ["task 0: exited", "tasks 1-3: exited abnormally", "task 4: running"]);
        assert_eq!(exits.status, 137);
    }

    #[test]
    fn tasks_killed_over_a_failure_leave_its_status() {
        let mut exits = Exits::default();
        exits.record("g1", 0, &ending(3, 0), false);
        exits.record("g1", 1, &ending(0, 15), true);
        assert_eq!(exits.status, 3);
    }
}
