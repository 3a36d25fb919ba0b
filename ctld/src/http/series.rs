//! Samples what jobs use, from the nodes' live reports, for the history's plots.

use std::collections::{BTreeMap, HashMap};

use proto::{JobId, Time};
use serde_json::{Value, json};
use trestle_core::Snapshot;

use crate::history::{Plot, PlotKey, Sample};
use crate::hub::Hub;
use crate::view::live_use;

pub(super) fn sample(hub: &Hub, now: Time) {
    let snapshot = hub.snapshot();
    hub.plots.add(&hub.reader, &samples(&snapshot), now, !snapshot.config.accounting.enforce.no_jobs);
}

fn samples(snapshot: &Snapshot) -> BTreeMap<PlotKey, Sample> {
    let mut samples: HashMap<JobId, Sample> = HashMap::new();
    for node in snapshot.nodes.iter().filter(|node| node.responding && !node.jobs.is_empty()) {
        for holding in snapshot.cluster.node(node.id).into_iter().flat_map(|held| held.holdings()) {
            let sample = samples.entry(holding.holder as JobId).or_default();
            sample.load += node.load as f32 / 100.0;
            let is_gpu = |place: &u32| node.inventory.devices.get(*place as usize).is_some_and(gres::Device::is_gpu);
            let gpus = holding.share.devices.iter().map(|share| share.device).filter(is_gpu);
            for live in gpus.filter_map(|place| live_use(node, place)) {
                sample.utilizations.extend(live.utilization);
                add(&mut sample.memory_mb, live.memory_used_mb.map(|megabytes| megabytes as f32));
                add(&mut sample.watts, live.power_watts.map(|watts| watts as f32));
            }
        }
    }
    let keyed = |(id, sample)| {
        let job = snapshot.jobs.get(id).filter(|job| job.is_started())?;
        Some(((job.key(), job.submitted), sample))
    };
    samples.into_iter().filter_map(keyed).collect()
}

fn add(sum: &mut Option<f32>, more: Option<f32>) {
    if let Some(more) = more {
        *sum.get_or_insert(0.0) += more;
    }
}

/// A list of times, and a list as long for each figure. What nothing has measured is null.
pub(super) fn columns(plot: &Plot) -> Value {
    let mut columns = json!({"time": plot.times().collect::<Value>()});
    for (name, values) in plot.columns() {
        columns[name] = values.into_iter().map(|value| (f64::from(value) * 100.0).round() / 100.0).collect();
    }
    columns
}
