//! The nodes that ResumeProgram and SuspendProgram have yet to be run for, and the rates that pace them.

use std::collections::{BTreeMap, BTreeSet};

use proto::Time;
use select_tres::{NodeId, NodeSet};

use crate::io::PowerProgram;

#[derive(Default)]
pub(super) struct PowerPlan {
    due: BTreeMap<PowerProgram, BTreeSet<NodeId>>,
    /// For each program, a minute and how many nodes the program was run for in that minute.
    rates: BTreeMap<PowerProgram, (Time, u32)>,
    /// From SuspendExcNodes and SuspendExcParts: sets of nodes, and how many idle ones of each stay up.
    pub kept_up: Vec<(NodeSet, Option<u32>)>,
}

impl PowerPlan {
    pub fn add(&mut self, program: PowerProgram, node: NodeId) {
        self.due.entry(program).or_default().insert(node);
    }

    pub fn is_empty(&self) -> bool {
        self.due.is_empty()
    }

    /// The nodes to run the program for now, within its rate for each minute. A rate of zero is no limit.
    pub fn take_batch(&mut self, program: PowerProgram, rate: u32, minute: Time) -> Vec<NodeId> {
        let Some(nodes) = self.due.get_mut(&program) else { return Vec::new() };
        let used = self.rates.get(&program).filter(|(when, _)| *when == minute).map_or(0, |&(_, used)| used);
        let allowed = if rate == 0 { usize::MAX } else { rate.saturating_sub(used) as usize };
        let batch: Vec<NodeId> = std::iter::from_fn(|| nodes.pop_first()).take(allowed).collect();
        self.rates.insert(program, (minute, used + batch.len() as u32));
        if nodes.is_empty() {
            self.due.remove(&program);
        }
        batch
    }

    /// Takes over what another plan had yet to do, for nodes that have been numbered anew.
    pub fn carry_over(&mut self, earlier: Self, id: impl Fn(NodeId) -> Option<NodeId>) {
        self.rates = earlier.rates;
        for (program, nodes) in earlier.due {
            self.due.insert(program, nodes.into_iter().filter_map(&id).collect());
        }
    }
}
