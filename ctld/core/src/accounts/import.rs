//! Takes over the usage that another controller has counted.

use proto::Time;
use proto::accounting::{JobRecord, TresName};
use proto::import::Usage;

use super::directory::QosFlag;
use super::fair_share::period_of;
use super::ledger::Ledger;
use super::meters::{Measure, Meter};

impl Ledger {
    /// The last ids that were given to an association and to a QOS.
    pub fn last_ids(&self) -> (u32, u32) {
        (self.directory.last_association, self.directory.last_qos)
    }

    /// Gives a record from elsewhere the ids of its association and QOS, where those exist.
    pub fn number(&self, job: &mut JobRecord) {
        let user = self.name_for(job.uid, &job.user);
        let find = |partition: &str| self.directory.find(user, &job.account, partition);
        job.association = find(&job.partition.to_lowercase()).or_else(|| find("")).map_or(0, |found| found.id);
        job.qos_id = self.directory.qos_named(&job.qos).map_or(0, |qos| qos.id);
    }

    fn meter_of(&self, usage: &Usage) -> Option<Meter> {
        if !usage.qos.is_empty() {
            return Some(Meter::Qos(self.directory.qos_named(&usage.qos)?.id));
        }
        let user = self.spelling(&usage.user);
        let found = self.directory.find(&user, &usage.account.to_lowercase(), &usage.partition.to_lowercase())?;
        Some(Meter::Association(found.id))
    }

    pub(crate) fn has_holder_of(&self, usage: &Usage) -> bool {
        self.meter_of(usage).is_some()
    }

    /// Adds usage that was decayed to the time `at`, or with a negative `sign` takes it back. Call [`Self::tick`] before
    /// and after. An account's usage has that of its users in it, so nothing is passed up the tree.
    pub(crate) fn book_imported(&mut self, usage: &Usage, at: Time, sign: f64) {
        let Some(meter) = self.meter_of(usage) else { return };
        let factor = sign * self.left_since(meter, at);
        let tres = usage.seconds.iter().map(|(name, seconds)| (Measure::Tres(TresName::new(name)), *seconds));
        let amounts: Vec<(Measure, f64)> = tres.chain([(Measure::Wall, usage.wall_seconds)]).collect();
        self.meters.book(meter, amounts.iter().map(|(measure, seconds)| (measure, seconds * factor)));
    }

    /// The part of usage from that time which has not decayed or been reset since.
    fn left_since(&self, meter: Meter, at: Time) -> f64 {
        let priority = &self.config.priority;
        let now = self.meters.settled.max(at);
        if let Meter::Qos(id) = meter
            && self.directory.qos(id).is_some_and(|qos| qos.has(QosFlag::NoDecay))
        {
            return 1.0;
        }
        if period_of(priority.usage_reset_period, at) != period_of(priority.usage_reset_period, now) {
            return 0.0;
        }
        match priority.decay_half_life_secs {
            0 => 1.0,
            half_life => 0.5_f64.powf((now - at) as f64 / half_life as f64),
        }
    }
}
