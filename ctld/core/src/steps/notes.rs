//! What is kept of how a step has gone wrong on its nodes.

use proto::node::StepEnd;
use proto::notes::{MemoryUse, StepNotes};

/// Takes in how the step has ended on one node, where it had `memory_mb`.
pub(super) fn add(notes: &mut StepNotes, node: &str, end: &StepEnd, memory_mb: u64) {
    if let Some(failure) = end.first_failure
        && notes.first_failure.as_ref().is_none_or(|(_, first)| failure.time_ms < first.time_ms)
    {
        notes.first_failure = Some((node.to_owned(), failure));
    }
    if notes.launch_failure.is_none() {
        notes.launch_failure = end.launch_failure.as_ref().or(end.exec_failure.as_ref()).cloned();
    }
    if notes.node_failure.is_none() {
        notes.node_failure = end.node_failure.clone();
    }
    if end.exit.is_success() && !end.out_of_memory {
        return;
    }
    let memory = MemoryUse { node: node.to_owned(), peak: end.usage.total_rss, limit: memory_mb << 20 };
    if memory.peak > 0 && notes.memory.as_ref().is_none_or(|highest| is_fuller(&memory, highest)) {
        notes.memory = Some(memory);
    }
}

fn is_fuller(one: &MemoryUse, other: &MemoryUse) -> bool {
    u128::from(one.peak) * u128::from(other.limit.max(1)) > u128::from(other.peak) * u128::from(one.limit.max(1))
}

#[cfg(test)]
mod tests {
    use proto::notes::TaskFailure;
    use proto::{Exit, Usage};

    use super::*;

    fn failed(rank: u32, time_ms: i64, peak_mb: u64) -> StepEnd {
        let exit = Exit { code: 1, signal: 0 };
        let usage = Usage { total_rss: peak_mb << 20, ..Usage::default() };
        StepEnd { exit, usage, first_failure: Some(TaskFailure { rank, exit, time_ms }), ..StepEnd::default() }
    }

    #[test]
    fn the_earliest_failure_and_the_fullest_node_count_in_whatever_order_nodes_report() {
        let mut notes = StepNotes::default();
        add(&mut notes, "n1", &failed(0, 900, 500), 1000);
        add(&mut notes, "n2", &failed(5, 100, 90), 100);
        add(&mut notes, "n3", &failed(9, 500, 800), 4000);
        assert_eq!(notes.first_failure.map(|(node, task)| (node, task.rank)), Some(("n2".into(), 5)));
        assert_eq!(notes.memory, Some(MemoryUse { node: "n2".into(), peak: 90 << 20, limit: 100 << 20 }));
    }

    #[test]
    fn a_success_leaves_no_note() {
        let mut notes = StepNotes::default();
        add(&mut notes, "n1", &StepEnd { usage: failed(0, 0, 500).usage, ..StepEnd::default() }, 1000);
        assert_eq!(notes, StepNotes::default());
    }
}
