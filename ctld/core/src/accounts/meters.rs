//! What is queued, running and used up under each association and QOS.
//!
//! Use accrues without a pass over jobs: a meter knows the rate of its running jobs and when they started.

use std::collections::BTreeMap;
use std::sync::Arc;

use imbl::{OrdMap, OrdSet};
use proto::Time;
use proto::accounting::{Tres, TresName};
use select_tres::NodeId;

use super::claim::Standing;
use super::directory::Directory;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Meter {
    /// The association and all beneath it.
    Association(u32),
    Qos(u32),
    /// A QOS and a uid.
    QosUser(u32, u32),
    /// A QOS and an account's association.
    QosAccount(u32, u32),
    /// Only for rebuilding the others when the tree changes shape.
    Leaf(Standing),
}

/// What use is measured in.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Measure {
    Wall,
    Tres(TresName),
}

pub(super) const BILLING: Measure = Measure::Tres(TresName::Billing);

/// Seconds of each measure, decayed.
pub(super) type Used = BTreeMap<Measure, f64>;

/// Sums over running jobs of their rate, and of their rate times two moments.
#[derive(Clone, Copy, Debug, Default)]
struct Flow {
    rate: f64,
    /// The moment from which a job's use is not yet booked.
    since: f64,
    /// The end of its time limit.
    until: f64,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Load {
    pub jobs: u64,
    pub tres: Tres,
    /// How many of the jobs are on each node.
    pub nodes: OrdMap<NodeId, u32>,
    /// The sum of those counts.
    node_uses: u64,
    flows: BTreeMap<Measure, Flow>,
}

/// What a running job is counted as. Keep it with the job and hand it back to `Ledger::ended`.
#[derive(Clone, Debug, PartialEq)]
pub struct Charge {
    pub(super) standing: Standing,
    pub(super) tres: Tres,
    pub(super) nodes: Vec<NodeId>,
    pub(super) factor: f64,
    pub(super) start: Time,
    pub(super) until: Time,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Meters {
    /// Jobs that are pending or running.
    submitted: OrdMap<Meter, u64>,
    running: OrdMap<Meter, Arc<Load>>,
    pub used: OrdMap<Meter, Arc<Used>>,
    /// Running jobs' use is booked up to here.
    pub settled: Time,
    pub dirty: OrdSet<Meter>,
}

impl Meter {
    fn keeps_use(self) -> bool {
        matches!(self, Self::Association(_) | Self::Qos(_))
    }

    /// Those that a job of this standing counts in.
    pub fn all(directory: &Directory, standing: Standing) -> Vec<Self> {
        let mut meters = vec![Self::Leaf(standing)];
        meters.extend(directory.lineage(standing.association).map(|association| Self::Association(association.id)));
        let account = directory.association(standing.association).map_or(0, |association| association.parent);
        let partition_qos = if standing.partition_qos == standing.qos { 0 } else { standing.partition_qos };
        for qos in [partition_qos, standing.qos].into_iter().filter(|&qos| qos != 0) {
            meters.extend([Self::Qos(qos), Self::QosUser(qos, standing.uid), Self::QosAccount(qos, account)]);
        }
        meters
    }
}

impl Load {
    fn merge(&mut self, other: &Self, add: bool) {
        if add {
            self.jobs += other.jobs;
            self.tres.add_all(&other.tres);
            self.node_uses += other.node_uses;
        } else {
            self.jobs = self.jobs.saturating_sub(other.jobs);
            self.tres.subtract_all(&other.tres);
            self.node_uses = self.node_uses.saturating_sub(other.node_uses);
        }
        self.merge_flows(other, add);
        for (&node, &change) in &other.nodes {
            let jobs = self.nodes.entry(node).or_default();
            *jobs = if add { *jobs + change } else { jobs.saturating_sub(change) };
            if *jobs == 0 {
                self.nodes.remove(&node);
            }
        }
    }

    fn merge_flows(&mut self, other: &Self, add: bool) {
        let sign = if add { 1.0 } else { -1.0 };
        for (measure, change) in &other.flows {
            let flow = self.flows.entry(measure.clone()).or_default();
            flow.rate += sign * change.rate;
            flow.since += sign * change.since;
            flow.until += sign * change.until;
        }
    }

    /// A node that several of the jobs share counts once.
    pub fn distinct_nodes(&self) -> u64 {
        let repeats = self.node_uses.saturating_sub(self.nodes.len() as u64);
        self.tres.get(&TresName::Node).saturating_sub(repeats)
    }

    /// The use that is not booked yet.
    fn accrued(&self, now: Time) -> impl Iterator<Item = (&Measure, f64)> {
        self.flows.iter().map(move |(measure, flow)| (measure, (flow.rate * now as f64 - flow.since).max(0.0)))
    }
}

impl Meters {
    pub fn submitted(&self, meter: Meter) -> u64 {
        self.submitted.get(&meter).copied().unwrap_or(0)
    }

    /// The meters in this range that have jobs.
    pub fn in_use_between(&self, first: Meter, last: Meter) -> OrdSet<Meter> {
        let queued = self.submitted.range(first..=last).map(|(meter, _)| *meter);
        queued.chain(self.running.range(first..=last).map(|(meter, _)| *meter)).collect()
    }

    pub fn running(&self, meter: Meter) -> Option<&Load> {
        self.running.get(&meter).map(Arc::as_ref)
    }

    pub fn is_in_use(&self, meter: Meter) -> bool {
        self.submitted.contains_key(&meter) || self.running.contains_key(&meter)
    }

    /// Seconds used up to now, those of running jobs included.
    pub fn used(&self, meter: Meter, measure: &Measure, now: Time) -> f64 {
        let booked = self.used.get(&meter).and_then(|used| used.get(measure)).copied().unwrap_or(0.0);
        let accruing = self.running(meter).and_then(|load| load.accrued(now).find(|(known, _)| *known == measure));
        booked + accruing.map_or(0.0, |(_, seconds)| seconds)
    }

    /// Seconds that the running jobs may still use before their time limits.
    pub fn committed(&self, meter: Meter, measure: &Measure, now: Time) -> f64 {
        let flow = self.running(meter).and_then(|load| load.flows.get(measure));
        flow.map_or(0.0, |flow| (flow.until - flow.rate * now as f64).max(0.0))
    }

    pub fn count_submitted(&mut self, directory: &Directory, standing: Standing, change: i64) {
        for meter in Meter::all(directory, standing) {
            let count = self.submitted.entry(meter).or_default();
            *count = count.saturating_add_signed(change);
            if *count == 0 {
                self.submitted.remove(&meter);
            }
        }
    }

    fn load_of(&self, charge: &Charge) -> Load {
        let since = charge.start.max(self.settled) as f64;
        let until = charge.until as f64;
        let amounts = charge.tres.amounts().map(|(name, amount)| (Measure::Tres(name.clone()), amount.to_f64()));
        let mut flows = BTreeMap::new();
        if charge.factor != 0.0 {
            for (measure, amount) in amounts.chain([(Measure::Wall, 1.0)]) {
                let rate = amount * charge.factor;
                flows.insert(measure, Flow { rate, since: rate * since, until: rate * until });
            }
        }
        let nodes: OrdMap<NodeId, u32> = charge.nodes.iter().map(|&node| (node, 1u32)).collect();
        Load { jobs: 1, tres: charge.tres.clone(), node_uses: nodes.len() as u64, nodes, flows }
    }

    fn merge(&mut self, meter: Meter, load: &Load, add: bool) {
        let total = Arc::make_mut(self.running.entry(meter).or_default());
        total.merge(load, add);
        // Dropping an idle meter also drops its rounding errors.
        if total.jobs == 0 {
            self.running.remove(&meter);
        }
    }

    pub fn start(&mut self, directory: &Directory, charge: &Charge) {
        let load = self.load_of(charge);
        for meter in Meter::all(directory, charge.standing) {
            self.merge(meter, &load, true);
        }
    }

    pub fn end(&mut self, directory: &Directory, charge: &Charge, now: Time) {
        let load = self.load_of(charge);
        for meter in Meter::all(directory, charge.standing) {
            self.merge(meter, &load, false);
            self.book_last_use(meter, charge, &load, now);
        }
    }

    /// The job's use stops accruing, and what it holds still counts.
    pub fn stop(&mut self, directory: &Directory, charge: &mut Charge, now: Time) {
        let load = self.load_of(charge);
        for meter in Meter::all(directory, charge.standing) {
            if let Some(total) = self.running.get_mut(&meter).map(Arc::make_mut) {
                total.merge_flows(&load, false);
            }
            self.book_last_use(meter, charge, &load, now);
        }
        charge.factor = 0.0;
    }

    fn book_last_use(&mut self, meter: Meter, charge: &Charge, load: &Load, now: Time) {
        // A node may report an end that lies before the last settlement; what was booked past it is given back.
        let seconds = (now.max(charge.start) - charge.start.max(self.settled)) as f64;
        if meter.keeps_use() && seconds != 0.0 && !load.flows.is_empty() {
            self.book(meter, load.flows.iter().map(|(measure, flow)| (measure, flow.rate * seconds)));
        }
    }

    pub fn book<'a>(&mut self, meter: Meter, amounts: impl Iterator<Item = (&'a Measure, f64)>) {
        let used = Arc::make_mut(self.used.entry(meter).or_default());
        for (measure, seconds) in amounts {
            let total = used.entry(measure.clone()).or_default();
            *total = (*total + seconds).max(0.0);
        }
        self.dirty.insert(meter);
    }

    pub fn forget(&mut self, meter: Meter) {
        if self.used.remove(&meter).is_some() {
            self.dirty.insert(meter);
        }
    }

    /// Multiplies what is booked by `decay`, then books what running jobs have used up to now.
    pub fn settle(&mut self, now: Time, decay: impl Fn(Meter) -> f64) {
        for (meter, used) in self.used.clone() {
            let factor = decay(meter);
            if used.values().all(|seconds| seconds * factor < 1e-3) {
                self.forget(meter);
            } else if factor != 1.0 {
                self.book(meter, used.iter().map(|(measure, seconds)| (measure, seconds * (factor - 1.0))));
            }
        }
        for (meter, mut load) in self.running.clone() {
            if meter.keeps_use() {
                self.book(meter, load.accrued(now));
            }
            for flow in Arc::make_mut(&mut load).flows.values_mut() {
                flow.since = flow.rate * now as f64;
            }
            self.running.insert(meter, load);
        }
        self.settled = now;
    }

    /// Moves every moment that the meters know.
    pub fn shift(&mut self, seconds: i64) {
        for (meter, mut load) in self.running.clone() {
            for flow in Arc::make_mut(&mut load).flows.values_mut() {
                flow.since += flow.rate * seconds as f64;
                flow.until += flow.rate * seconds as f64;
            }
            self.running.insert(meter, load);
        }
        self.settled += seconds;
    }

    /// Sums the leaves again, after an account has moved.
    pub fn rebuild(&mut self, directory: &Directory) {
        for (meter, count) in std::mem::take(&mut self.submitted) {
            if let Meter::Leaf(standing) = meter {
                self.count_submitted(directory, standing, count as i64);
            }
        }
        for (meter, load) in std::mem::take(&mut self.running) {
            if let Meter::Leaf(standing) = meter {
                for meter in Meter::all(directory, standing) {
                    self.merge(meter, &load, true);
                }
            }
        }
    }
}
