//! The partitions' rules and the cluster's resources, as the configuration gives them, and what jobs are billed.

use std::collections::{BTreeMap, BTreeSet};

use conf::{Config, PartitionConfig, PriorityFlags};
use proto::accounting::{Amount, Tres, TresName};

#[derive(Debug)]
pub(super) struct PartitionRules {
    pub config: PartitionConfig,
    pub capacity: Tres,
    pub billing: Vec<(TresName, f64)>,
}

#[derive(Debug, Default)]
pub(super) struct Site {
    pub partitions: BTreeMap<String, PartitionRules>,
    pub capacity: Tres,
    pub priority_weights: Vec<(TresName, f64)>,
    /// AccountingStorageTRES and the built-in ones.
    pub tracked: BTreeSet<TresName>,
}

impl Site {
    pub fn new<'a>(
        config: &Config,
        partitions: impl IntoIterator<Item = (&'a PartitionConfig, Tres)>,
        mut capacity: Tres,
    ) -> Self {
        for license in &config.licenses {
            capacity.set(TresName::license(&license.name), license.count.into());
        }
        let rules = |(partition, capacity): (&PartitionConfig, Tres)| {
            let billing = weights(&partition.tres_billing_weights);
            (partition.name.clone(), PartitionRules { config: partition.clone(), capacity, billing })
        };
        let built_in = [TresName::Cpu, TresName::Mem, TresName::Energy, TresName::Node, TresName::Billing];
        Self {
            partitions: partitions.into_iter().map(rules).collect(),
            capacity,
            priority_weights: weights(&config.priority.weight_tres),
            tracked: config.accounting.tres.iter().map(|name| TresName::new(name)).chain(built_in).collect(),
        }
    }
}

fn weights(pairs: &[(String, f64)]) -> Vec<(TresName, f64)> {
    pairs.iter().map(|(name, weight)| (TresName::new(name), *weight)).collect()
}

/// What a job is billed for each second, by TRESBillingWeights. Without weights that is its CPU count.
pub(super) fn bill(tres: &Tres, weights: &[(TresName, f64)], flags: PriorityFlags) -> Amount {
    if weights.is_empty() {
        return tres.amount(&TresName::Cpu);
    }
    let prices_its_gpus = weights
        .iter()
        .any(|(name, weight)| name.gres_name() == Some(gres::GPU) && *weight > 0.0 && tres.amount(name) > Amount::ZERO);
    // A fraction is billed once: as a GPU if that has a weight, and else as the units that it is held as.
    let skips_units = tres.has_fractions() && prices_its_gpus;
    let cost = |quantity: fn(Amount) -> f64| {
        let mut largest = 0.0_f64;
        let mut sum = 0.0;
        for (name, weight) in weights {
            if *name == TresName::Billing || (skips_units && name.gres_name().is_some_and(gres::is_sharing)) {
                continue;
            }
            let cost = quantity(tres.amount(name)) * weight;
            let competes = match name.split().0 {
                "license" => false,
                "gres" => flags.max_tres && !flags.max_tres_gres,
                _ => flags.max_tres || flags.max_tres_gres,
            };
            if competes {
                largest = largest.max(cost);
            } else {
                sum += cost;
            }
        }
        largest + sum
    };
    // Slurm cuts a bill down to a whole number. What a fraction adds is spared, or a cheap GPU's parts would be free.
    let of_wholes = cost(|amount| amount.floor() as f64);
    let of_fractions = cost(Amount::to_f64) - of_wholes;
    // The epsilon keeps ten times 0.1 from being cut down to zero.
    Amount::from((of_wholes + 1e-9) as u64) + Amount::from_f64(of_fractions)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample() -> Tres {
        let mut tres = Tres::of(2, 8192, 1);
        tres.add(TresName::gres("gpu", None), 3);
        tres.add(TresName::gres("gpu", Some("A100")), 3);
        tres
    }

    #[test]
    fn billing_follows_the_rule() {
        let weights = [(TresName::Cpu, 1.0), (TresName::Mem, 0.5 / 1024.0), (TresName::gres("gpu", None), 10.0)];
        let sum = PriorityFlags::default();
        assert_eq!(bill(&sample(), &weights, sum), 36.into());
        assert_eq!(bill(&sample(), &weights, PriorityFlags { max_tres: true, ..sum }), 30.into());
        assert_eq!(bill(&sample(), &weights, PriorityFlags { max_tres_gres: true, ..sum }), 34.into());
        assert_eq!(bill(&sample(), &[], sum), 2.into());
    }

    #[test]
    fn a_fraction_is_billed_once_and_is_never_cut_to_nothing() {
        let [gpu, shard] = ["gres/gpu", "gres/shard"].map(TresName::new);
        let mut quarter = Tres::of(1, 100, 1);
        quarter.add(shard.clone(), 2);
        quarter.add_fraction(gpu.clone(), Amount::from_millionths(250_000));
        let billed = |weights: &[(TresName, f64)]| bill(&quarter, weights, PriorityFlags::default()).to_string();
        assert_eq!(billed(&[(gpu.clone(), 1.0)]), "0.25");
        assert_eq!(billed(&[(TresName::Cpu, 1.5), (gpu, 10.0), (shard.clone(), 3.0)]), "3.5");
        assert_eq!(billed(&[(shard, 3.0)]), "6");
    }
}
