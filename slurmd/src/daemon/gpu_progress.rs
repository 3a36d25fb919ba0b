//! Whether each GPU is making progress, judged from the node's reports, for `--hang-timeout`.
//!
//! A GPU that waits in a collective shows full utilization. But it sends nothing, and its power is low and flat.

use std::collections::BTreeMap;
use std::time::Instant;

use proto::activity::{GpuActivity, RankActivity};
use proto::device::{LiveUse, NodeReport};
use proto::node::FromNode;

/// Of the power limit. A GPU that draws this much is computing, however steadily.
const WORKING_PERCENT: u32 = 40;
/// A change of both this many watts and this share is more than a sensor's noise.
const SWING_WATTS: u32 = 10;
const SWING_PERCENT: u32 = 10;
const WORKING_LINK_BYTES_PER_SECOND: u64 = 1 << 20;

/// By place in the inventory. It has only the devices whose power or links have ever been measured.
#[derive(Default)]
pub struct GpuProgress(BTreeMap<u32, Gpu>);

struct Gpu {
    /// Unset while it is not measured, which never counts as a stall.
    live: Option<LiveUse>,
    /// It stands in for a limit that the driver does not give.
    peak_watts: u32,
    progressed: Instant,
}

impl Gpu {
    /// A report comes only when a figure changes, so this holds until the next.
    fn is_working(&self) -> bool {
        let Some(live) = &self.live else { return true };
        let limit = live.power_limit_watts.unwrap_or(self.peak_watts);
        let draws_much = live.power_watts.is_some_and(|watts| watts * 100 >= limit * WORKING_PERCENT);
        (draws_much && live.utilization != Some(0))
            || live.link_bytes_per_second.is_some_and(|bytes| bytes >= WORKING_LINK_BYTES_PER_SECOND)
    }

    fn update(&mut self, live: Option<LiveUse>, now: Instant) {
        let watts = |live: &Option<LiveUse>| live.as_ref().and_then(|live| live.power_watts);
        let has_swung = watts(&self.live).zip(watts(&live)).is_some_and(|(before, after)| {
            before.abs_diff(after) >= SWING_WATTS.max(before.max(after) * SWING_PERCENT / 100)
        });
        if has_swung || self.is_working() {
            self.progressed = now;
        }
        self.peak_watts = self.peak_watts.max(watts(&live).unwrap_or(0));
        self.live = live;
    }
}

impl GpuProgress {
    /// For each message on its way to the controller.
    pub fn follow(&mut self, message: &mut FromNode) {
        let now = Instant::now();
        match message {
            FromNode::Report(report) => self.note(report, now),
            FromNode::Activity(piece) => piece.ranks.iter_mut().for_each(|rank| self.complete(rank, now)),
            _ => {}
        }
    }

    pub fn note(&mut self, report: &NodeReport, now: Instant) {
        for (device, place) in report.devices.iter().zip(0..) {
            let mut live = device.live.clone();
            live.take_if(|live| live.power_watts.is_none() && live.link_bytes_per_second.is_none());
            if live.is_some() || self.0.contains_key(&place) {
                self.0.entry(place).or_insert(Gpu { live: None, peak_watts: 0, progressed: now }).update(live, now);
            }
        }
    }

    /// Adds what is known of the rank's GPUs to what its supervisor has seen.
    fn complete(&self, rank: &mut RankActivity, now: Instant) {
        for gpu in rank.devices.iter().filter_map(|place| self.0.get(place)) {
            let stalled_ms = if gpu.is_working() { 0 } else { (now - gpu.progressed).as_millis() as u64 };
            let live = gpu.live.clone().unwrap_or_default();
            let all = rank.gpus.get_or_insert(GpuActivity { stalled_ms, ..GpuActivity::default() });
            all.stalled_ms = all.stalled_ms.min(stalled_ms);
            all.utilization = all.utilization.max(live.utilization);
            all.power_watts = all.power_watts.max(live.power_watts);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use proto::device::DeviceReport;

    use super::*;

    fn busy(watts: u32, link_bytes_per_second: u64) -> Option<LiveUse> {
        Some(LiveUse {
            utilization: Some(100),
            power_watts: Some(watts),
            power_limit_watts: Some(700),
            link_bytes_per_second: Some(link_bytes_per_second),
            ..LiveUse::default()
        })
    }

    /// For how many seconds the GPU has been stalled, 10 s after the last of these samples, which are 10 s apart.
    fn stalled<const N: usize>(samples: [Option<LiveUse>; N]) -> Option<u64> {
        let mut progress = GpuProgress::default();
        let mut now = Instant::now();
        for live in samples {
            let devices = vec![DeviceReport { live, ..DeviceReport::default() }];
            progress.note(&NodeReport { devices, ..NodeReport::default() }, now);
            now += Duration::from_secs(10);
        }
        let mut rank = RankActivity { devices: vec![0], ..RankActivity::default() };
        progress.complete(&mut rank, now);
        rank.gpus.map(|gpus| gpus.stalled_ms / 1000)
    }

    #[test]
    fn full_utilization_at_a_low_flat_power_is_a_stall() {
        assert_eq!(stalled([busy(650, 1 << 30), busy(130, 0), busy(133, 4096), busy(128, 0)]), Some(30));
    }

    #[test]
    fn high_power_swinging_power_and_link_traffic_are_each_progress() {
        assert_eq!(stalled([busy(650, 0), busy(650, 0)]), Some(0));
        assert_eq!(stalled([busy(130, 0), busy(130, 0), busy(190, 0)]), Some(10));
        assert_eq!(stalled([busy(130, 1 << 30), busy(130, 1 << 30)]), Some(0));
    }

    #[test]
    fn a_gpu_that_was_never_measured_has_no_say_and_a_gap_in_measuring_is_no_stall() {
        assert_eq!(stalled([Some(LiveUse { utilization: Some(100), ..LiveUse::default() })]), None);
        assert_eq!(stalled([busy(130, 0), busy(130, 0), None]), Some(0));
    }
}
