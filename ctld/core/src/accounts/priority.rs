//! A job's priority, by `priority/multifactor` or `priority/basic`.

use conf::Priority;
use proto::accounting::TresName;

use super::claim::{Claim, ENDLESS, Standing};
use super::ledger::Ledger;

/// Where `priority/basic` starts counting down.
const BASIC_TOP: f64 = 4_294_901_760.0;

/// The parts of a priority before weighting. Each lies between 0 and 1, unless a `NO_NORMAL_` flag says otherwise.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Factors {
    pub age: f64,
    pub association: f64,
    pub fair_share: f64,
    pub job_size: f64,
    pub partition: f64,
    pub qos: f64,
    /// In the order of PriorityWeightTRES.
    pub tres: Vec<(TresName, f64)>,
    pub nice: i32,
    /// The weighted sum less `nice`, which may lie below 1.
    pub sum: f64,
}

impl Factors {
    /// What squeue shows. It is never zero, which means held.
    pub fn priority(&self) -> u32 {
        (self.sum as u32).clamp(1, u32::MAX - 1)
    }
}

fn fraction(part: f64, whole: f64, raw: bool) -> f64 {
    if raw {
        part
    } else if whole > 0.0 {
        (part / whole).min(1.0)
    } else {
        0.0
    }
}

impl Ledger {
    /// `age` is the seconds that the job has been eligible. Under `priority/basic` all jobs that are equally nice get
    /// the same priority, which leaves them in the order of their ids. The result changes only with [`Self::tick`],
    /// [`Self::apply`] and [`Self::configure`].
    pub fn factors(&self, claim: &Claim<'_>, age: i64, nice: i32) -> Factors {
        let weights = &self.config.priority;
        if !weights.multifactor {
            return Factors { nice, sum: BASIC_TOP - f64::from(nice), ..Factors::default() };
        }
        let flags = weights.flags;
        let standing = claim.standing;
        let partition = self.site.partitions.get(claim.partition);
        let top_partition = self.site.partitions.values().map(|rules| rules.config.priority_job_factor).max();
        let tres_share = |name: &TresName| {
            let there = partition.and_then(|rules| rules.capacity.find(name)).or(self.site.capacity.find(name));
            fraction(claim.tres.amount(name).to_f64(), there.unwrap_or(0) as f64, flags.no_normal_tres)
        };
        let mut factors = Factors {
            age: fraction(age.max(0) as f64, weights.max_age_secs.max(1) as f64, false),
            association: fraction(
                self.directory.priority(standing.association).unwrap_or(0).into(),
                self.top_association_priority.into(),
                flags.no_normal_assoc,
            ),
            fair_share: self.fair_share(standing),
            job_size: self.job_size(claim, weights),
            partition: fraction(
                partition.map_or(0, |rules| rules.config.priority_job_factor).into(),
                top_partition.unwrap_or(0).into(),
                flags.no_normal_part,
            ),
            qos: fraction(
                self.directory.qos(standing.qos).map_or(0, |qos| qos.priority).into(),
                self.top_qos_priority.into(),
                flags.no_normal_qos,
            ),
            tres: self.site.priority_weights.iter().map(|(name, _)| (name.clone(), tres_share(name))).collect(),
            nice,
            sum: -f64::from(nice),
        };
        let parts = [
            (factors.age, weights.weight_age),
            (factors.association, weights.weight_assoc),
            (factors.fair_share, weights.weight_fairshare),
            (factors.job_size, weights.weight_job_size),
            (factors.partition, weights.weight_partition),
            (factors.qos, weights.weight_qos),
        ];
        factors.sum += parts.iter().map(|&(factor, weight)| factor * f64::from(weight)).sum::<f64>();
        let tres_parts = factors.tres.iter().zip(&self.site.priority_weights);
        factors.sum += tres_parts.map(|((_, factor), (_, weight))| factor * weight).sum::<f64>();
        factors
    }

    pub(crate) fn fair_share(&self, standing: Standing) -> f64 {
        self.shares.get(&standing.association).and_then(|share| share.factor).unwrap_or(0.0)
    }

    /// The mean of the job's share of the cluster's nodes and of its CPUs.
    fn job_size(&self, claim: &Claim<'_>, weights: &Priority) -> f64 {
        let share = |name| fraction(claim.tres.get(&name) as f64, self.site.capacity.get(&name) as f64, false);
        let size = if weights.flags.small_relative_to_time {
            share(TresName::Cpu) / f64::from(claim.time_limit.unwrap_or(ENDLESS).max(1))
        } else {
            (share(TresName::Node) + share(TresName::Cpu)) / 2.0
        };
        if weights.favor_small { 1.0 - size } else { size }
    }
}
