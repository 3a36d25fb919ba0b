//! Accounts, limits, fair-share and priorities. Like the core, it has no clock and does no I/O.

mod admission;
mod directory;
mod edit;
mod enforce;
mod fair_share;
mod fields;
mod identities;
mod keys;
mod limits;
mod listing;
mod meters;
mod preempt;
mod priority;
mod rows;
#[cfg(test)]
mod tests;
mod tres;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use admission::{Admission, Applicant, Exemptions};
use conf::{Config, PartitionConfig};
pub use directory::AdminLevel;
use directory::{Directory, Qos, QosFlag};
pub use enforce::Blocked;
use fair_share::Share;
pub use fair_share::Tick;
pub use identities::{Finding, Identities, Member, Person};
pub use keys::{all_keys, canonical_key};
pub use meters::Charge;
use meters::Meters;
pub use preempt::{Contender, Preemption};
pub use priority::Factors;
use proto::Time;
use proto::accounting::Transaction;
pub use rows::Row;
use select_tres::NodeId;
pub use tres::{Tres, TresName, exact_size, parse_count};

/// Where a job stands for limits and priority. It is not stored: [`Ledger::standing`] gives it again after a restart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Standing {
    /// Zero for none, here and below.
    pub association: u32,
    pub qos: u32,
    /// The QOS of the partition that it was admitted to.
    partition_qos: u32,
    pub uid: u32,
}

/// What a job would take in one partition.
#[derive(Clone, Copy, Debug)]
pub struct Claim<'a> {
    pub standing: Standing,
    pub partition: &'a str,
    /// For the whole job, after [`Ledger::bill`].
    pub tres: &'a Tres,
    /// Without it the job is taken to be spread evenly, on nodes that it shares with no other.
    pub per_node: Option<&'a PerNode>,
    /// In minutes; unset is unlimited.
    pub time_limit: Option<u32>,
}

/// What is known of a job once it has been placed.
#[derive(Debug)]
pub struct PerNode {
    pub nodes: Vec<NodeId>,
    /// The most on any one of them.
    pub most: Tres,
}

impl Claim<'_> {
    fn nodes(&self) -> &[NodeId] {
        self.per_node.map_or(&[], |placed| &placed.nodes)
    }
}

#[derive(Debug)]
struct PartitionRules {
    config: PartitionConfig,
    capacity: Tres,
    billing: Vec<(TresName, f64)>,
}

/// What follows from the configuration.
#[derive(Debug, Default)]
struct Site {
    partitions: BTreeMap<String, PartitionRules>,
    capacity: Tres,
    priority_weights: Vec<(TresName, f64)>,
    /// AccountingStorageTRES and the built-in ones.
    tracked: BTreeSet<TresName>,
}

/// The tree of accounts with its limits and usage. A clone shares everything.
#[derive(Clone)]
pub struct Ledger {
    config: Arc<Config>,
    site: Arc<Site>,
    directory: Directory,
    /// The directory as [`Self::take_dirty`] last saw it, if it has changed since.
    stored: Option<Directory>,
    identities: Identities,
    stored_identities: Option<Identities>,
    meters: Meters,
    stored_settlement: Time,
    shares: Arc<BTreeMap<u32, Share>>,
    /// The highest priorities of any association and of any QOS.
    top_priorities: (u32, u32),
    /// What was changed since [`Self::take_transactions`] was last called.
    transactions: Vec<Transaction>,
}

/// Stands for the time limit of a job that has none, in minutes: a year.
const ENDLESS: u32 = 365 * 24 * 60;

fn weights(pairs: &[(String, f64)]) -> Vec<(TresName, f64)> {
    pairs.iter().map(|(name, weight)| (TresName::new(name), *weight)).collect()
}

impl Ledger {
    /// From the rows that [`Self::take_dirty`] gave out, or from none. Call [`Self::configure`] next, then replay
    /// [`Self::submitted`] and [`Self::started`] for the jobs that live on.
    pub fn restore(config: Arc<Config>, rows: &[(String, Vec<u8>)], now: Time) -> Result<Self, String> {
        let mut ledger = Self {
            config,
            site: Arc::default(),
            directory: Directory::default(),
            stored: None,
            identities: Identities::default(),
            stored_identities: None,
            meters: Meters::default(),
            stored_settlement: 0,
            shares: Arc::default(),
            top_priorities: (0, 0),
            transactions: Vec::new(),
        };
        ledger.meters.settled = now;
        for (key, bytes) in rows {
            ledger.read_row(key, bytes).map_err(|cause| format!("the stored accounting record {key} {cause}"))?;
        }
        if ledger.config.priority.usage_reset_period == conf::ResetPeriod::Now {
            ledger.reset_usage();
        }
        ledger.rank();
        Ok(ledger)
    }

    /// Call it at the start, and when the configuration, a partition or the set of nodes has changed. Each partition
    /// comes with the sum of its nodes' resources; `capacity` is the same for the cluster.
    pub fn configure<'a>(
        &mut self,
        config: Arc<Config>,
        partitions: impl IntoIterator<Item = (&'a PartitionConfig, Tres)>,
        mut capacity: Tres,
    ) {
        for license in &config.licenses {
            capacity.set(TresName::license(&license.name), license.count.into());
        }
        let rules = |(partition, capacity): (&PartitionConfig, Tres)| {
            let billing = weights(&partition.tres_billing_weights);
            (partition.name.clone(), PartitionRules { config: partition.clone(), capacity, billing })
        };
        let built_in = [TresName::Cpu, TresName::Mem, TresName::Energy, TresName::Node, TresName::Billing];
        self.site = Arc::new(Site {
            partitions: partitions.into_iter().map(rules).collect(),
            capacity,
            priority_weights: weights(&config.priority.weight_tres),
            tracked: config.accounting.tres.iter().map(|name| TresName::new(name)).chain(built_in).collect(),
        });
        self.config = config;
    }

    /// Sets `billing` by the partition's weights.
    pub fn bill(&self, partition: &str, tres: &mut Tres) {
        let weights = self.site.partitions.get(partition).map_or(&[][..], |rules| &rules.billing);
        let billing = tres::bill(tres, weights, self.config.priority.flags);
        tres.remove(&TresName::Billing);
        tres.add_amount(TresName::Billing, billing);
    }

    /// The part that scontrol and squeue show: the built-in TRES and those that AccountingStorageTRES names.
    pub fn shown(&self, tres: &Tres) -> Tres {
        tres.filtered(|name| self.site.tracked.contains(name))
    }

    /// Counts jobs, or an array's tasks, as queued or running until [`Self::retired`].
    pub fn submitted(&mut self, standing: Standing, count: u32) {
        self.meters.count_submitted(&self.directory, standing, count.into());
    }

    /// The jobs have ended for good; a requeue is no end.
    pub fn retired(&mut self, standing: Standing, count: u32) {
        self.meters.count_submitted(&self.directory, standing, -i64::from(count));
    }

    /// Counts a job as running from `start` until [`Self::ended`], through any suspension.
    pub fn started(&mut self, claim: &Claim<'_>, start: Time) -> Charge {
        let charge = Charge {
            standing: Standing {
                partition_qos: self.partition_qos(claim.partition).map_or(0, |qos| qos.id),
                ..claim.standing
            },
            tres: claim.tres.clone(),
            nodes: claim.nodes().to_vec(),
            factor: self.directory.qos(claim.standing.qos).and_then(|qos| qos.usage_factor).unwrap_or(1.0),
            start,
            until: start.saturating_add(i64::from(claim.time_limit.unwrap_or(ENDLESS)) * 60),
        };
        self.meters.start(&self.directory, &charge);
        charge
    }

    /// Books the job's use up to `at`, which may lie before what has been booked, and stops counting it.
    pub fn ended(&mut self, charge: &Charge, at: Time) {
        self.meters.end(&self.directory, charge, at);
    }

    /// The same, but what the job holds counts against limits until [`Self::ended`].
    pub fn stopped(&mut self, charge: &mut Charge, at: Time) {
        self.meters.end(&self.directory, charge, at);
        charge.factor = 0.0;
        self.meters.start(&self.directory, charge);
    }

    /// Takes no time to have passed in a step of the clock. `charges` are those of all running jobs.
    pub fn follow_clock<'a>(&mut self, seconds: i64, charges: impl Iterator<Item = &'a mut Charge>) {
        self.meters.shift(seconds);
        for charge in charges {
            charge.start += seconds;
            charge.until += seconds;
        }
    }

    /// A running job now counts from `start`, and its time limit ends at `until`, if ever. A later start, as after its
    /// nodes have booted, gives back what it was charged so far.
    pub fn retimed(&mut self, charge: &mut Charge, start: Time, until: Option<Time>) {
        if start > charge.start {
            self.meters.end(&self.directory, charge, charge.start);
            charge.start = start;
            self.meters.start(&self.directory, charge);
        }
        self.meters.extend(&self.directory, charge, until.unwrap_or(start + i64::from(ENDLESS) * 60));
    }

    /// Up to when running jobs' use is in the fair-share factors.
    pub fn settled(&self) -> Time {
        self.meters.settled
    }

    pub fn take_transactions(&mut self) -> Vec<Transaction> {
        std::mem::take(&mut self.transactions)
    }

    /// What sacctmgr has granted. Root and SlurmUser are administrators whatever this says.
    pub fn admin_level(&self, user: &str) -> AdminLevel {
        self.directory.users.get(user).map_or(AdminLevel::None, |user| user.admin)
    }

    /// Whether the user coordinates the job's account, and so may see, hold and cancel it.
    pub fn coordinates(&self, user: &str, standing: Standing) -> bool {
        self.directory.coordinates(user, standing.association)
    }

    /// Whether the user has an association with the account.
    pub fn is_member(&self, user: &str, account: &str) -> bool {
        self.directory.of_user(user).any(|association| association.account.eq_ignore_ascii_case(account))
    }

    /// Whether the job's account is the named one or lies beneath it.
    pub fn is_within(&self, standing: Standing, account: &str) -> bool {
        self.directory
            .lineage(standing.association)
            .any(|association| association.account.eq_ignore_ascii_case(account))
    }

    /// The user's default account, and the default QOS in that account or in the one named.
    pub fn defaults_of(&self, user: &str, account: Option<&str>) -> (Option<String>, Option<String>) {
        let default =
            self.directory.users.get(user).filter(|_| self.is_active()).map(|user| user.default_account.clone());
        let account = account.map(str::to_lowercase).or(default.clone());
        let association =
            self.directory.of_user(user).find(|association| Some(&association.account) == account.as_ref());
        (default, association.and_then(|association| self.directory.default_qos(association.id)).map(str::to_owned))
    }

    pub fn capacity(&self) -> Tres {
        self.billed_capacity(&self.site.capacity)
    }

    /// The resources, with the highest billing that any partition's weights give them.
    pub fn billed_capacity(&self, tres: &Tres) -> Tres {
        let mut billed = tres.clone();
        let bills =
            self.site.partitions.values().map(|rules| tres::bill(tres, &rules.billing, self.config.priority.flags));
        billed.add(TresName::Billing, bills.max().unwrap_or_default().floor());
        billed
    }

    /// Until accounting is configured or sacctmgr is used, jobs have no association and no QOS.
    fn is_active(&self) -> bool {
        self.config.accounting.storage || self.config.accounting.enforce.associations || self.directory.edited
    }

    fn partition_qos(&self, partition: &str) -> Option<&Qos> {
        self.directory.qos_named(self.site.partitions.get(partition)?.config.qos.as_deref()?)
    }

    /// The QOS whose limits apply, the one that prevails first.
    fn governing_qos(&self, standing: Standing, partition: &str) -> impl Iterator<Item = &Qos> {
        let own = self.directory.qos(standing.qos);
        let of_partition = self.partition_qos(partition).filter(|qos| qos.id != standing.qos);
        let order = if own.is_some_and(|qos| qos.has(QosFlag::OverPartQos)) {
            [own, of_partition]
        } else {
            [of_partition, own]
        };
        order.into_iter().flatten()
    }
}
