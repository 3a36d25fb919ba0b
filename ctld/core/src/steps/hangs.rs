//! The questions that are out to the nodes of steps with a hang timeout, and what to make of the answers.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use proto::StepKey;
use proto::activity::{Activity, ProcessState, RankActivity};
use select_tres::NodeId;

use crate::model::NodeName;

/// Ranks that do the same share a line, and a report has no more lines than this for them.
const MOST_LINES: usize = 16;
/// Signs of life that lie closer together than this are not put in order.
const RESOLUTION_MS: u64 = 200;

/// By the step's first part. None is stored: a new controller asks again.
#[derive(Default)]
pub(crate) struct HangChecks(BTreeMap<StepKey, Check>);

struct Check {
    token: u64,
    awaited: BTreeSet<(StepKey, NodeId)>,
    ranks: Ranks,
}

/// By their numbers in the whole step.
#[derive(Default)]
pub(crate) struct Ranks(BTreeMap<u32, (NodeName, RankActivity)>);

impl HangChecks {
    pub fn begin(&mut self, step: StepKey, token: u64, awaited: BTreeSet<(StepKey, NodeId)>) {
        self.0.insert(step, Check { token, awaited, ranks: Ranks::default() });
    }

    pub fn forget(&mut self, step: StepKey) {
        self.0.remove(&step);
    }

    /// Takes a piece of an answer, whose ranks count from `first_rank`. Gives all the ranks once every node has answered.
    pub fn collect(
        &mut self,
        step: StepKey,
        node: (NodeId, NodeName),
        first_rank: u32,
        piece: Activity,
    ) -> Option<Ranks> {
        let check = self.0.get_mut(&step).filter(|check| check.token == piece.token)?;
        if piece.ranks.is_empty() {
            // Tasks that have yet to start cannot hang.
            self.forget(step);
            return None;
        }
        for rank in piece.ranks {
            check.ranks.0.insert(first_rank.saturating_add(rank.rank), (node.1.clone(), rank));
        }
        if piece.is_last {
            check.awaited.remove(&(piece.step, node.0));
        }
        if check.awaited.is_empty() { self.0.remove(&step).map(|check| check.ranks) } else { None }
    }
}

impl Ranks {
    /// For a rank on a node where the step has ended, and which is therefore not asked.
    pub fn add_exited(&mut self, number: u32, node: NodeName, since_ms: u64) {
        self.0
            .insert(number, (node, RankActivity { has_exited: true, silent_ms: since_ms, ..RankActivity::default() }));
    }

    /// Since any of them made progress.
    pub fn quiet_ms(&self) -> u64 {
        self.0.values().map(|(_, rank)| rank.quiet_ms()).min().unwrap_or(0)
    }

    /// The rank that the others are most likely waiting for, with its node.
    pub fn first_to_stop(&self) -> Option<(u32, &NodeName, &RankActivity)> {
        // Often only one rank prints. That it has stopped printing then says nothing against it.
        let all_showed_progress = self.0.values().all(|(_, rank)| rank.has_written || rank.gpus.is_some());
        let suspicion = |rank: &RankActivity| {
            let is_out_of_action = rank.has_exited || rank.state >= ProcessState::Blocked;
            // The GPUs of those that wait in a collective spin.
            let has_idle_gpus = rank.gpus.is_some_and(|gpus| gpus.utilization == Some(0));
            let quiet = if all_showed_progress { rank.quiet_ms() } else { 0 };
            (is_out_of_action, has_idle_gpus, quiet / RESOLUTION_MS, rank.resting_ms)
        };
        let (number, (node, rank)) = self.0.iter().rev().max_by_key(|(_, (_, rank))| suspicion(rank))?;
        Some((*number, node, rank))
    }

    /// What each rank is doing, the rarest first.
    pub fn lines(&self) -> Vec<String> {
        let mut groups = BTreeMap::<String, Vec<(u32, &NodeName)>>::new();
        for (&number, (node, rank)) in &self.0 {
            groups.entry(doing(rank)).or_default().push((number, node));
        }
        let groups = groups.into_iter().sorted_by_key(|(_, members)| (members.len(), members[0].0));
        let mut lines = Vec::new();
        for (doing, members) in groups {
            let noun = if members.len() == 1 { "rank" } else { "ranks" };
            let numbers = conf::units::format_indexes(members.iter().map(|(number, _)| *number));
            let nodes = conf::hostlist::compress(members.iter().map(|(_, node)| *node).dedup());
            lines.push(format!("{noun} {numbers} on {nodes}: {doing}"));
        }
        if lines.len() > MOST_LINES {
            let more = lines.split_off(MOST_LINES).len();
            lines.push(format!("and {more} more groups of ranks"));
        }
        lines
    }
}

fn doing(rank: &RankActivity) -> String {
    if rank.has_exited {
        return "exited".into();
    }
    let state = match rank.state {
        ProcessState::Sleeping => "sleeping",
        ProcessState::Running => "running",
        ProcessState::Blocked => "blocked",
        ProcessState::Stopped => "stopped",
    };
    let mut text = format!("{} is {state}", rank.program);
    if !rank.waits_in.is_empty() {
        text += &format!(" in {}", rank.waits_in);
    }
    match rank.gpus.and_then(|gpus| gpus.utilization) {
        Some(0) => text + ", GPUs idle",
        Some(_) => text + ", GPUs busy without progress",
        None => text,
    }
}

/// The figures behind the suspicion of one rank.
pub(crate) fn particulars(rank: &RankActivity) -> String {
    if rank.has_exited {
        return doing(rank);
    }
    let mut parts = vec![doing(rank), format!("pid {}", rank.pid)];
    parts.push(if rank.has_written {
        format!("last output {} s ago", rank.silent_ms / 1000)
    } else {
        "no output".into()
    });
    parts.push(format!("last used the CPU {} s ago", rank.resting_ms / 1000));
    if let Some(gpus) = rank.gpus {
        parts.push(format!("last GPU progress {} s ago", gpus.stalled_ms / 1000));
        parts.extend(gpus.power_watts.map(|watts| format!("{watts} W")));
    }
    parts.join("; ")
}

#[cfg(test)]
mod tests {
    use proto::activity::GpuActivity;

    use super::*;

    fn ranks<const N: usize>(all: [RankActivity; N]) -> Ranks {
        Ranks((0..).zip(all).map(|(number, rank)| (number, (format!("n{}", number / 2).into(), rank))).collect())
    }

    fn rank(silent_seconds: u64, resting_seconds: u64) -> RankActivity {
        let silent_ms = silent_seconds * 1000;
        let resting_ms = resting_seconds * 1000;
        RankActivity { silent_ms, resting_ms, has_written: true, program: "train".into(), ..RankActivity::default() }
    }

    fn suspect<const N: usize>(all: [RankActivity; N]) -> u32 {
        ranks(all).first_to_stop().unwrap().0
    }

    #[test]
    fn the_suspect_is_out_of_action_or_has_idle_gpus_or_fell_quiet_first() {
        let mute = |resting| RankActivity { has_written: false, ..rank(900, resting) };
        let using = |percent| RankActivity {
            gpus: Some(GpuActivity { stalled_ms: 60_000, utilization: Some(percent), power_watts: None }),
            ..mute(0)
        };
        assert_eq!(suspect([rank(60, 0), rank(75, 0), rank(60, 60)]), 1);
        assert_eq!(suspect([rank(80, 60), mute(60), mute(64)]), 2);
        assert_eq!(suspect([using(100), using(0), using(100)]), 1);
        assert_eq!(suspect([rank(90, 90), RankActivity { state: ProcessState::Stopped, ..rank(60, 60) }]), 1);
        assert_eq!(suspect([rank(60, 60), rank(60, 60)]), 0);
    }

    #[test]
    fn ranks_that_do_the_same_share_a_line() {
        let odd = RankActivity { state: ProcessState::Blocked, waits_in: "nfs_wait".into(), ..rank(60, 60) };
        let lines = ranks([rank(60, 0), rank(61, 0), odd, rank(62, 0)]).lines();
        assert_eq!(lines, ["rank 2 on n1: train is blocked in nfs_wait", "ranks 0-1,3 on n[0-1]: train is sleeping"]);
    }
}
