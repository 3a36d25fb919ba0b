//! Refusing a request whose few words would keep the core from everybody else for long.

use std::collections::BTreeMap;

use conf::TaskSet;
use proto::Refusal;
use proto::control::{JobAction, JobFilter, Target};

use crate::owners::Owners;
use crate::refusal::Refused;

/// In units of about one look at a record.
const PLAIN_ACTION: usize = 8;
const ALWAYS_ALLOWED: usize = 2_000_000;
/// Beyond that, a request may act so often on each job that there is or that one array could add.
const PASSES: usize = 4;

pub(super) fn check(core: &Owners, targets: &[Target], filter: &JobFilter, action: &JobAction) -> Result<(), Refusal> {
    let jobs = &core.jobs;
    let queued = jobs.unfinished_ids().len();
    let each = effort_for_each(filter, action, queued);
    let allowed =
        ALWAYS_ALLOWED + PASSES * PLAIN_ACTION * (jobs.by_id().len() + core.config.jobs.max_array_size as usize);
    let mut effort = if targets.is_empty() { queued * each } else { 0 };
    // A choice of several tasks can leave its array with one more folded record, which later choices search.
    let mut splits = BTreeMap::new();
    for target in targets {
        if effort > allowed {
            break;
        }
        let Some(array) = jobs.array(target.job) else {
            effort += each;
            continue;
        };
        let Some(text) = &target.tasks else {
            effort += (array.folded.len() + array.single.len()) * each;
            continue;
        };
        let Ok(tasks) = TaskSet::parse_up_to(text, array.last) else {
            // Reading strides that are refused takes as long as reading those that are not.
            effort += if text.contains(':') { array.last as usize } else { 0 };
            continue;
        };
        let splits = splits.entry(array.id).or_insert(array.folded.len());
        let records = (*splits + array.single.len()).min(tasks.len() as usize);
        effort += records * each + *splits + tasks.runs().len();
        *splits += usize::from(tasks.len() > 1);
    }
    if effort > allowed {
        let note =
            "that is too much work for one request, so nothing was changed; name each job once, or fewer at a time";
        return Err(Refused::TooMuchWork.note(note));
    }
    Ok(())
}

fn effort_for_each(filter: &JobFilter, action: &JobAction, queued: usize) -> usize {
    let JobFilter { uids, names, partitions, accounts, qos, reservations, wckeys, states, .. } = filter;
    let words: usize = [names, partitions, accounts, qos, reservations, wckeys].map(Vec::len).iter().sum();
    let own = match action {
        JobAction::Update(settings) => settings.iter().map(|(_, value)| 1 + value.len() / 256).sum(),
        JobAction::Notify(text) => text.len() / 256,
        JobAction::Top => queued,
        _ => 0,
    };
    PLAIN_ACTION + own + (words + uids.len() + states.len()) / 64
}
