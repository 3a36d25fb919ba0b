//! What is made of each sample: the steps' meters, the live figures, foreign processes and idle jobs.

use std::time::Instant;

use gres::backend::{Process, Stats};
use proto::device::{DeviceEvent, LiveUse};
use proto::node::FromNode;

use super::ledger::now_millis;
use super::services::is_service;
use super::source::{Gpus, Key};
use super::tracker::{State, Tracker};
use crate::processes;

pub(super) fn sample_devices(tracker: &Tracker, keys: &[Key]) {
    for source in 0..tracker.sources.len() {
        sample(tracker, source, Some(keys));
    }
}

/// Only the regular sample, of all devices, is reported.
pub(super) fn sample(tracker: &Tracker, source: usize, only: Option<&[Key]>) {
    let name = tracker.sources[source].name();
    let wanted = |id: &String| only.is_none_or(|keys| keys.iter().any(|key| key.name == name && key.id == *id));
    let gpus = tracker.sources[source].gpus();
    let returns = gpus.map(|gpus| gpus.driver.access.returns());
    let mut ids: Vec<String> =
        tracker.state().listings[source].present().map(|found| found.id.clone()).filter(wanted).collect();
    if gpus.is_some() && tracker.is_off_driver() {
        ids.clear();
    }
    let samples = if ids.is_empty() { Vec::new() } else { tracker.sources[source].stats(&ids) };
    let ancestries = |stats: &Stats| stats.processes.iter().map(|process| processes::ancestry(process.pid)).collect();
    let samples: Vec<(Key, Vec<Vec<u32>>, Stats)> =
        samples.into_iter().map(|(id, stats)| (Key { name: name.to_owned(), id }, ancestries(&stats), stats)).collect();

    let mut state = tracker.state();
    let now = now_millis();
    for (key, ancestries, stats) in &samples {
        charge(tracker, &mut state, key, ancestries, stats, now);
    }
    // Over an epilog or a reset the last sample stands, so that a foreign process goes on keeping jobs away.
    let was_released = |gpus: &Gpus| gpus.driver.is_released() || (Some(gpus.driver.access.returns()) != returns);
    if only.is_some() || gpus.is_some_and(was_released) {
        return;
    }
    let mut of_others = std::mem::take(&mut state.live);
    of_others.retain(|key, _| tracker.source_of(&state, key).is_some_and(|own| own != source));
    state.live = of_others;
    for (key, ancestries, stats) in samples {
        let live = LiveUse {
            utilization: stats.utilization,
            memory_used_mb: stats.memory_used_mb,
            power_watts: stats.milliwatts.map(|milliwatts| (milliwatts / 1000) as u32),
            power_limit_watts: stats.limit_milliwatts.map(|milliwatts| milliwatts / 1000),
            celsius: stats.celsius,
            foreign_pids: foreign(tracker, &state, &key, &ancestries, &stats),
            link_bytes_per_second: link_rate(&mut state, &key, &stats),
        };
        if live != LiveUse::default() {
            state.live.insert(key, live);
        }
    }
    if name == gres::GPU {
        judge_idleness(tracker, &mut state, now);
    }
    if !state.ledger.steps.is_empty() {
        state.ledger.save();
    }
    tracker.publish(&mut state);
}

/// A counter that has started again says nothing this time.
fn link_rate(state: &mut State, key: &Key, stats: &Stats) -> Option<u64> {
    let bytes = stats.link_bytes?;
    let (before, then) = state.link_counters.insert(key.clone(), (bytes, Instant::now()))?;
    Some((bytes.checked_sub(before)? as f64 / then.elapsed().as_secs_f64()) as u64)
}

fn charge(tracker: &Tracker, state: &mut State, key: &Key, ancestries: &[Vec<u32>], stats: &Stats, now: u64) {
    for step in &mut state.ledger.steps {
        let descends = |ancestry: &Vec<u32>| step.supervisor.is_some_and(|supervisor| ancestry.contains(&supervisor));
        let own: Vec<Process> =
            stats.processes.iter().zip(ancestries).filter(|(_, l)| descends(l)).map(|(p, _)| *p).collect();
        for meter in step.meters.iter_mut().filter(|meter| meter.key == *key) {
            meter.record(stats, &own, now, tracker.config.extras.idle_gpus.below_percent);
        }
    }
}

/// The processes on a device that belong to no job which holds it.
fn foreign(tracker: &Tracker, state: &State, key: &Key, ancestries: &[Vec<u32>], stats: &Stats) -> Vec<u32> {
    let settings = &tracker.config.extras.gpu;
    if !settings.avoid_foreign_processes {
        return Vec::new();
    }
    let holders: Vec<_> = state.ledger.jobs.iter().filter(|job| job.holds(key)).map(|job| job.key).collect();
    let steps = || state.ledger.steps.iter().filter(|step| holders.contains(&step.key.job));
    // A process that cannot be traced is taken for the holder's.
    let owned = |ancestry: &[u32]| {
        if ancestry.is_empty() {
            return !holders.is_empty();
        }
        steps().any(|step| step.supervisor.is_none_or(|supervisor| ancestry.contains(&supervisor)))
    };
    let all = stats.processes.iter().zip(ancestries);
    let foreign =
        all.filter(|(process, ancestry)| !owned(ancestry) && !is_service(process, stats, &settings.system_processes));
    foreign.map(|(process, _)| process.pid).collect()
}

/// A GPU that is not measured is never idle.
fn judge_idleness(tracker: &Tracker, state: &mut State, now: u64) {
    let policy = &tracker.config.extras.idle_gpus;
    let idle = |key: &Key| {
        state.live.get(key).and_then(|live| live.utilization).is_some_and(|used| used < policy.below_percent)
    };
    for job in &mut state.ledger.jobs {
        let mut gpus = job.devices.iter().map(|(key, _)| key).filter(|key| key.name == gres::GPU).peekable();
        if gpus.peek().is_none() || !gpus.all(idle) {
            job.idle_since_millis = None;
            job.warned = false;
            continue;
        }
        let seconds = now.saturating_sub(*job.idle_since_millis.get_or_insert(now)) / 1000;
        let past = |limit: Option<u32>| limit.is_some_and(|limit| seconds >= u64::from(limit));
        let warn = past(policy.warn_after_seconds) && !job.warned;
        if (warn || past(policy.cancel_after_seconds)) && !state.stopping {
            job.warned = true;
            let event = DeviceEvent::IdleGpus { job: job.key, time: (now / 1000) as i64, seconds, cancel: !warn };
            (tracker.sink)(FromNode::Device(event));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn the_link_rate_is_the_rise_of_a_counter_that_has_not_started_again() {
        let key = Key::default();
        let stats = |bytes| Stats { link_bytes: Some(bytes), ..Stats::default() };
        let mut state = State::default();
        assert_eq!(link_rate(&mut state, &key, &stats(500)), None);
        assert_eq!(link_rate(&mut state, &key, &stats(500)), Some(0));

        let then = Instant::now() - Duration::from_secs(10);
        state.link_counters.insert(key.clone(), (500, then));
        let rate = link_rate(&mut state, &key, &stats(10_500)).unwrap();
        let lowest = 10_000 / (then.elapsed().as_secs() + 1);
        assert!((lowest..=1000).contains(&rate), "{rate}");
        assert_eq!(link_rate(&mut state, &key, &stats(7)), None);
    }
}
