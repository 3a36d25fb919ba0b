//! `job_desc.bitflags`, which gathers a dozen options in one number.

use proto::{JobOptions, Resources};
use scripting::constants::{
    CONSOLIDATE_SEGMENTS, EXPEDITED_REQUEUE, GRES_ALLOW_TASK_SHARING, GRES_DISABLE_BIND, GRES_ENFORCE_BIND,
    GRES_MULT_TASKS_PER_SHARING, GRES_ONE_TASK_PER_SHARING, KILL_INV_DEP, NO_KILL_INV_DEP, SPREAD_JOB, SPREAD_SEGMENTS,
    USE_MIN_NODES,
};

// These have no names in Lua, and only say what was given.
const TASKS_GIVEN: i64 = 1 << 14;
const CPUS_GIVEN: i64 = 1 << 15;
const OF_CRONTAB: i64 = 1 << 22;
const DEFAULT_ACCOUNT: i64 = 1 << 25;
const DEFAULT_PARTITION: i64 = 1 << 26;
const DEFAULT_QOS: i64 = 1 << 27;
const DEFAULT_WCKEY: i64 = 1 << 28;

const GRES_FLAGS: [(i64, &str); 5] = [
    (GRES_ENFORCE_BIND, "enforce-binding"),
    (GRES_DISABLE_BIND, "disable-binding"),
    (GRES_ONE_TASK_PER_SHARING, "one-task-per-sharing"),
    (GRES_MULT_TASKS_PER_SHARING, "multiple-tasks-per-sharing"),
    (GRES_ALLOW_TASK_SHARING, "allow-task-sharing"),
];

const OPPOSITES: [i64; 3] = [
    KILL_INV_DEP | NO_KILL_INV_DEP,
    GRES_ENFORCE_BIND | GRES_DISABLE_BIND,
    GRES_ONE_TASK_PER_SHARING | GRES_MULT_TASKS_PER_SHARING,
];

pub(super) fn get(resources: &Resources, options: &JobOptions, is_of_crontab: bool) -> i64 {
    let words = resources.gres_flags.as_deref().unwrap_or_default();
    let of_gres =
        GRES_FLAGS.map(|(bit, flag)| (bit, words.split(',').any(|word| word.trim().eq_ignore_ascii_case(flag))));
    let others = [
        (KILL_INV_DEP, options.kill_on_invalid_dependency == Some(true)),
        (NO_KILL_INV_DEP, options.kill_on_invalid_dependency == Some(false)),
        (SPREAD_JOB, resources.spread_job),
        (USE_MIN_NODES, resources.use_min_nodes),
        (SPREAD_SEGMENTS, resources.spread_segments),
        (CONSOLIDATE_SEGMENTS, resources.consolidate_segments),
        (EXPEDITED_REQUEUE, options.expedite),
        (TASKS_GIVEN, resources.ntasks.is_some()),
        (CPUS_GIVEN, resources.cpus_per_task.is_some()),
        (OF_CRONTAB, is_of_crontab),
        (DEFAULT_ACCOUNT, options.account.is_none()),
        (DEFAULT_PARTITION, options.partition.is_none()),
        (DEFAULT_QOS, options.qos.is_none()),
        (DEFAULT_WCKEY, options.wckey.is_none()),
    ];
    of_gres.into_iter().chain(others).filter(|(_, is_set)| *is_set).map(|(bit, _)| bit).sum()
}

pub(super) fn set(resources: &mut Resources, options: &mut JobOptions, mut bits: i64) {
    let before = get(resources, options, false);
    // A bit that the script adds beats its opposite, which the user gave.
    for pair in OPPOSITES {
        if bits & pair == pair {
            bits &= !(before & pair);
        }
    }
    let has = |bit: i64| bits & bit != 0;
    // A word that is misspelt has no bit, and stays to be refused.
    if GRES_FLAGS.iter().any(|&(bit, _)| (bits ^ before) & bit != 0) {
        let words: Vec<&str> = GRES_FLAGS.iter().filter(|(bit, _)| has(*bit)).map(|(_, word)| *word).collect();
        resources.gres_flags = Some(words.join(",")).filter(|list| !list.is_empty());
    }
    options.kill_on_invalid_dependency = has(KILL_INV_DEP | NO_KILL_INV_DEP).then_some(has(KILL_INV_DEP));
    resources.spread_job = has(SPREAD_JOB);
    resources.use_min_nodes = has(USE_MIN_NODES);
    resources.spread_segments = has(SPREAD_SEGMENTS);
    resources.consolidate_segments = has(CONSOLIDATE_SEGMENTS);
    options.expedite = has(EXPEDITED_REQUEUE);
}
