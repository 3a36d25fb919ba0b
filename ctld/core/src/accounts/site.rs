//! The partitions' rules and the cluster's resources, as the configuration gives them.

use std::collections::{BTreeMap, BTreeSet};

use conf::{Config, PartitionConfig};

use super::tres::{Tres, TresName};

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
