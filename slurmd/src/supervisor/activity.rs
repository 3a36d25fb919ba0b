//! Watching a step's ranks for signs of life, for `--hang-timeout`. The controller judges what all nodes have seen.
//!
//! Output files are the user's, so they are never opened: /proc shows how far each process has written.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::time::{Duration, Instant};

use proto::activity::{Activity, ProcessState, RankActivity};
use proto::stream::{Launch, Output};

use super::children::{Children, Task};
use super::streams::Streams;
use crate::plan::Plan;
use crate::processes::{self, Process, Table};

const LOOKS_PER_TIMEOUT: u32 = 20;
const SHORTEST_PERIOD: Duration = Duration::from_millis(100);
const LONGEST_PERIOD: Duration = Duration::from_secs(5);
/// A process that only keeps time uses less than a tick of 10 ms in this long.
const RESTING_TICK: Duration = Duration::from_millis(500);
/// So many fit in a packet.
const RANKS_PER_PIECE: usize = 24;

/// Does nothing in a step without a hang timeout.
#[derive(Default)]
pub struct ActivityWatch {
    period: Duration,
    last_look: Option<Instant>,
    /// The output leaves no trace that is a rank's own, so everything that the rank writes counts.
    counts_all_writes: bool,
    ranks: BTreeMap<u32, Rank>,
}

struct Rank {
    /// Bytes relayed to srun, or counted by the kernel.
    written: u64,
    /// Of its processes' standard output and error.
    file_positions: BTreeSet<u64>,
    cpu_ticks: u64,
    wrote_at: Instant,
    has_written: bool,
    ran_at: Instant,
}

impl ActivityWatch {
    /// Once the tasks have been started.
    pub fn begin(&mut self, plan: &Plan, launch: &Launch) {
        let Some(seconds) = plan.start.hang_timeout else { return };
        self.period = (Duration::from_secs(seconds.into()) / LOOKS_PER_TIMEOUT).clamp(SHORTEST_PERIOD, LONGEST_PERIOD);
        self.counts_all_writes = [&launch.stdout, &launch.stderr].into_iter().any(|output| match output {
            Output::File(path) => launch.label || **path == *b"/dev/null",
            Output::None | Output::RelayFrom(_) => true,
            Output::Relay => false,
        });
        let now = Instant::now();
        for rank in plan.ranks() {
            let file_positions = BTreeSet::from([0]);
            let fresh =
                Rank { written: 0, file_positions, cpu_ticks: 0, wrote_at: now, has_written: false, ran_at: now };
            self.ranks.insert(rank, fresh);
        }
        self.last_look = Some(now);
    }

    pub fn next_look(&self) -> Option<Instant> {
        Some(self.last_look? + self.period)
    }

    /// `is_held_up` says that the tasks could not have made progress: they are stopped, or srun does not read.
    pub fn look(&mut self, children: &Children, streams: &Streams, is_held_up: bool) -> Table {
        let table = Table::read();
        let now = Instant::now();
        let Some(last_look) = self.last_look else { return table };
        self.last_look = Some(now);
        for task in &children.tasks {
            let Some(rank) = self.ranks.get_mut(&task.rank) else { continue };
            let family = family(&table, children, task);
            let mut written = streams.relayed_bytes(task.rank);
            if self.counts_all_writes {
                written += family.iter().map(|process| processes::transferred(process.pid).1).sum::<u64>();
            }
            let mut file_positions = BTreeSet::from([0]);
            file_positions.extend(family.iter().flat_map(|process| output_positions(process.pid)));
            if written > rank.written || !file_positions.is_subset(&rank.file_positions) {
                rank.wrote_at = now;
                rank.has_written = true;
            }
            let cpu_ticks = family.iter().map(|process| ticks(process)).sum::<u64>();
            if u128::from(cpu_ticks.saturating_sub(rank.cpu_ticks))
                > (now - last_look).as_millis() / RESTING_TICK.as_millis()
            {
                rank.ran_at = now;
            }
            if is_held_up {
                rank.wrote_at = now;
                rank.ran_at = now;
            }
            rank.written = written;
            rank.file_positions = file_positions;
            rank.cpu_ticks = cpu_ticks;
        }
        table
    }

    /// The answer to the controller's question, in pieces. `table` is what [`Self::look`] has just given.
    pub fn answer(&self, plan: &Plan, children: &Children, table: &Table, token: u64) -> Vec<Activity> {
        let mut pieces = vec![Activity { step: plan.start.step, token, ..Activity::default() }];
        for (task, share) in children.tasks.iter().zip(&plan.start.tasks) {
            let Some(rank) = self.ranks.get(&task.rank) else { continue };
            let mut devices = share.devices.clone();
            if devices.is_empty() {
                devices = plan.start.share.devices.iter().map(|share| share.device).collect();
            }
            let activity = RankActivity {
                rank: task.rank,
                silent_ms: rank.wrote_at.elapsed().as_millis() as u64,
                has_written: rank.has_written,
                resting_ms: rank.ran_at.elapsed().as_millis() as u64,
                has_exited: task.exit.is_some(),
                devices,
                ..most_telling(&family(table, children, task))
            };
            match pieces.last_mut() {
                Some(piece) if piece.ranks.len() < RANKS_PER_PIECE => piece.ranks.push(activity),
                _ => pieces.push(Activity { step: plan.start.step, token, ranks: vec![activity], is_last: false }),
            }
        }
        if let Some(last) = pieces.last_mut() {
            last.is_last = true;
        }
        pieces
    }
}

/// The task's living processes. Orphans count for the first task.
fn family<'a>(table: &'a Table, children: &Children, task: &Task) -> Vec<&'a Process> {
    let is_first = children.tasks.first().is_some_and(|first| first.rank == task.rank);
    let mut roots = if is_first { children.orphans(table) } else { Vec::new() };
    roots.extend(table.children(std::process::id()).filter(|child| child.pid == task.pid && task.is_alive()));
    let mut family = table.families(roots);
    family.retain(|process| !process.dead);
    family
}

fn ticks(process: &Process) -> u64 {
    process.user_ticks + process.system_ticks
}

fn output_positions(pid: u32) -> impl Iterator<Item = u64> {
    [1, 2].into_iter().filter_map(move |descriptor| {
        let text = fs::read_to_string(format!("/proc/{pid}/fdinfo/{descriptor}")).ok()?;
        text.lines().next()?.strip_prefix("pos:")?.trim().parse().ok()
    })
}

/// Among equals it is the last descendant, for which the others tend to wait.
fn most_telling(family: &[&Process]) -> RankActivity {
    let is_parent = |process: &Process| family.iter().any(|other| other.parent == process.pid);
    let described = family.iter().map(|process| (describe(process.pid), process));
    let chosen = described.max_by_key(|(it, process)| {
        (it.state, it.state == ProcessState::Sleeping && !is_parent(process), ticks(process))
    });
    chosen.map(|(activity, _)| activity).unwrap_or_default()
}

fn describe(pid: u32) -> RankActivity {
    let read =
        |file| String::from_utf8_lossy(&fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default()).into_owned();
    let stat = read("stat");
    let (before, after) = stat.rsplit_once(") ").unwrap_or_default();
    let state = match after.chars().next() {
        Some('R') => ProcessState::Running,
        Some('D') => ProcessState::Blocked,
        Some('T' | 't') => ProcessState::Stopped,
        _ => ProcessState::Sleeping,
    };
    let name = before.split_once('(').unwrap_or_default().1;
    let waits_in = read("wchan");
    RankActivity {
        pid,
        program: name.replace(char::is_control, "?"),
        state,
        waits_in: if waits_in == "0" { String::new() } else { waits_in },
        ..RankActivity::default()
    }
}
