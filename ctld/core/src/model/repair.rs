//! What is stored of a node's reboots, faults and repairs.

use proto::Time;
use proto::device::Remedy;

/// A reboot that waits for the node to be idle, or is under way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RebootRequest {
    pub next_state: Option<NextState>,
    /// The node was drained for the reboot alone, and so only until the reboot is over or called off.
    pub drained: bool,
}

/// `nextstate=` of `scontrol reboot`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::Display)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
pub enum NextState {
    Resume,
    Down,
}

/// A reboot that has been issued.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reboot {
    /// Lets the node tell a repeated order from a new one.
    pub order: u64,
    pub since: Time,
    /// For a job with `--reboot`, which holds the node meanwhile.
    pub for_job: bool,
}

/// A card from the moment that it is found faulty until it takes jobs again. MIG instances go by their card.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FaultyCard {
    /// Its UUID, where a driver gives one.
    pub id: String,
    /// The worst that has been reported of it.
    pub fault: String,
    pub has_failed: bool,
    pub remedy: Remedy,
    pub rung: Rung,
    /// When it reached its rung.
    pub since: Time,
    /// The last order that the node was given about it.
    pub order: u64,
    /// What has been tried, and what came of it.
    pub story: Vec<String>,
}

/// A card's place on the ladder of repairs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rung {
    /// For its jobs, for its turn, or for the fault to clear. Nothing has been done to it.
    #[default]
    Waiting,
    /// Its jobs have been ended, and are being cleaned away.
    Emptying,
    /// The node resets it and tests it.
    Resetting,
    /// The node is drained for a reboot, is rebooting, or has not come back.
    Rebooting,
    /// After the reboot.
    Testing,
    /// Until an administrator resumes it.
    LeftOut,
    /// An administrator has resumed it, and the node looks at it afresh.
    Rechecking,
}

impl Rung {
    /// Whether it counts against `repair.max_nodes`.
    pub fn is_under_repair(self) -> bool {
        matches!(self, Self::Emptying | Self::Resetting | Self::Rebooting | Self::Testing)
    }

    /// Whether the card stays closed even if the node reports it healthy.
    pub fn keeps_closed(self) -> bool {
        !matches!(self, Self::Waiting | Self::Emptying)
    }
}

impl FaultyCard {
    /// Where its repair stands, unless none has begun.
    pub fn progress(&self) -> Option<String> {
        let state = match self.rung {
            Rung::Waiting => return None,
            Rung::Emptying => "being emptied for a reset",
            Rung::Resetting => "being reset and tested",
            Rung::Rebooting => "waiting for a reboot",
            Rung::Testing => "being tested after a reboot",
            Rung::LeftOut => "left out",
            Rung::Rechecking => "being checked again",
        };
        let parts: Vec<&str> = std::iter::once(&self.fault).chain(&self.story).map(String::as_str).collect();
        Some(format!("{state}: {}", parts.join("; ")))
    }
}
