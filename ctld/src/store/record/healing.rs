//! What is stored of a job that heals.

use std::collections::BTreeSet;

use proto::Time;
use proto::accounting::TresAmounts;
use proto::restart::Restart;
use trestle_core::{Barred, Healing, Interruption, Recovery, Shortfall};

use super::words::KeyRecord;
use crate::database::Stores;

stored_as! {
    BTreeSet<u32> => Vec<u32>, |set: &BTreeSet<u32>| set.iter().copied().collect(), BTreeSet::from_iter;
}

mirror!(RestartRecord of Restart { cause: String, node: String, detail: String, since: Time, lost_seconds: u64, });

mirror!(BarredRecord of Barred { node: String, device: Option<u32>, since: Time, is_excluded: bool, });

mirror!(RecoveryRecord of Recovery {
    restarts: Vec<RestartRecord>,
    resumes: u32,
    pending: Option<RestartRecord>,
    auto_resumes: bool,
    step_limit: Option<u32>,
    barred: Vec<BarredRecord>,
});

mirror!(ShortfallRecord of Shortfall { since: Time, fault: Option<RestartRecord>, vacant: Vec<u32>, was_announced: bool, });

mirror!(InterruptionRecord of Interruption { step: u32, fewest_nodes: u32, fault: RestartRecord, });

mirror!(HealingRecord of Healing {
    shortfall: Option<ShortfallRecord>,
    interrupted: Vec<InterruptionRecord>,
    left: Vec<(String, u32)>,
    stopping: Vec<(String, KeyRecord)>,
    spares: Vec<String>,
    spare_tres: TresAmounts,
    has_auto_resuming_step: bool,
    gave_up: bool,
    earlier_sizes: Vec<(Time, TresAmounts)>,
});
