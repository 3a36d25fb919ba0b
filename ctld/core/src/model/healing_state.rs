//! What a job that heals remembers: of its faults from one attempt to the next, and of an attempt's lost nodes.

use std::collections::BTreeSet;

use conf::Config;
use proto::restart::Restart;
use proto::{StepId, StepKey, Time};

use super::node::NodeName;
use crate::accounts::Tres;

const BARRED_SECONDS: i64 = 7 * 24 * 3600;

/// What lasts through a job's attempts.
#[derive(Clone, Debug, Default)]
pub struct Recovery {
    /// Those after faults, in order.
    pub restarts: Vec<Restart>,
    /// How many of them started a step again, and not the script.
    pub resumes: u32,
    /// The fault that ended the last attempt, until the next one runs.
    pub pending: Option<Restart>,
    /// It has had a step with `--auto-resume`.
    pub auto_resumes: bool,
    /// How many restarts it may have had in all, by that step's own `--max-restarts`.
    pub step_limit: Option<u32>,
    pub barred: Vec<Barred>,
}

/// A node, or one device of it, that has failed the job and is not given back to it for a week.
#[derive(Clone, Debug, PartialEq)]
pub struct Barred {
    pub node: NodeName,
    pub device: Option<u32>,
    pub since: Time,
    /// The node was added to the job's `--exclude` for this.
    pub is_excluded: bool,
}

impl Barred {
    /// By then it has been repaired, and a job that runs for months would otherwise run out of nodes.
    pub fn has_lapsed(&self, now: Time) -> bool {
        now - self.since > BARRED_SECONDS
    }
}

/// What lasts for one attempt.
#[derive(Clone, Debug, Default)]
pub struct Healing {
    pub shortfall: Option<Shortfall>,
    /// The steps that srun may have started again.
    pub interrupted: Vec<Interruption>,
    /// Nodes that were told to end the attempt, and so would run no more of it. Each has the position that it had.
    pub left: Vec<(NodeName, u32)>,
    /// Steps that such a node is killing. Once they are gone there, the job need not wait for its epilog.
    pub stopping: Vec<(NodeName, StepKey)>,
    pub spares: Vec<NodeName>,
    /// What the spares count as, against limits and toward fair-share.
    pub spare_tres: Tres,
    pub has_auto_resuming_step: bool,
    /// A fault has ended a step that had no restart left.
    pub gave_up: bool,
    /// What it held before each resize, and until when.
    pub earlier_sizes: Vec<(Time, Tres)>,
}

/// The time from a fault until the job is whole again. No step starts meanwhile.
#[derive(Clone, Debug, Default)]
pub struct Shortfall {
    pub since: Time,
    /// The first that led to it. A failed script has none while its nodes are being checked.
    pub fault: Option<Restart>,
    /// The positions that need another node.
    pub vacant: BTreeSet<u32>,
    /// Its user has been told that there is none.
    pub was_announced: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Interruption {
    pub step: u32,
    pub fewest_nodes: u32,
    pub fault: Restart,
}

impl Shortfall {
    pub fn deadline(&self, config: &Config) -> Time {
        self.since + i64::from(config.extras.healing.wait_seconds)
    }
}

impl Healing {
    pub fn interruption(&self, step: StepId) -> Option<&Interruption> {
        self.interrupted.iter().find(|it| StepId::Number(it.step) == step)
    }

    pub(crate) fn begin_shortfall(&mut self, fault: &Restart, now: Time) -> &mut Shortfall {
        let shortfall = self.shortfall.get_or_insert_with(|| Shortfall { since: now, ..Shortfall::default() });
        shortfall.fault.get_or_insert_with(|| fault.clone());
        shortfall
    }

    /// Notes that the node at this position is to be replaced.
    pub(crate) fn vacate(&mut self, position: u32, fault: &Restart, now: Time) {
        self.begin_shortfall(fault, now).vacant.insert(position);
    }
}
