//! The accounts' state, and what jobs and look-ups of users do to it.

use std::collections::BTreeMap;
use std::sync::Arc;

use conf::{Config, PartitionConfig};
use proto::accounting::{Tres, TresName};
use proto::{Caller, Time};

use super::claim::{Claim, ENDLESS, Standing};
use super::directory::{AdminLevel, Directory, Qos, QosFlag};
use super::fair_tree::{self, Share};
use super::identities::Identities;
use super::meters::{Charge, Meters};
use super::site::{self, Site};

/// The name in the accounts of someone who has none there. sacctmgr refuses it to any user.
const NO_USER: &str = ":";

/// The tree of accounts with its limits and usage. A clone shares everything.
#[derive(Clone)]
pub struct Ledger {
    pub(super) config: Arc<Config>,
    pub(super) site: Arc<Site>,
    pub(super) directory: Directory,
    /// The directory as [`Self::take_dirty`] last saw it, if it has changed since.
    pub(super) stored: Option<Directory>,
    pub(super) identities: Identities,
    pub(super) stored_identities: Option<Identities>,
    pub(super) meters: Meters,
    pub(super) stored_settlement: Time,
    pub(super) shares: Arc<BTreeMap<u32, Share>>,
    /// The highest priority of any association, and of any QOS.
    pub(super) top_association_priority: u32,
    pub(super) top_qos_priority: u32,
}

impl Ledger {
    /// What a new database holds. Nothing is ranked yet.
    pub(super) fn new(config: Arc<Config>) -> Self {
        Self {
            config,
            site: Arc::default(),
            directory: Directory::default(),
            stored: None,
            identities: Identities::default(),
            stored_identities: None,
            meters: Meters::default(),
            stored_settlement: 0,
            shares: Arc::default(),
            top_association_priority: 0,
            top_qos_priority: 0,
        }
    }

    /// Works out the fair-share factors and the highest priorities again.
    pub(super) fn rank(&mut self) {
        let directory = &self.directory;
        self.shares = Arc::new(fair_tree::rank(directory, &self.meters));
        self.top_association_priority = directory.associations.values().filter_map(|a| a.priority).max().unwrap_or(0);
        self.top_qos_priority = directory.qos.values().map(|qos| qos.priority).max().unwrap_or(0);
    }

    /// Call it at the start, and when the configuration, a partition or the set of nodes has changed. Each partition
    /// comes with the sum of its nodes' resources; `capacity` is the same for the cluster.
    pub fn configure<'a>(
        &mut self,
        config: Arc<Config>,
        partitions: impl IntoIterator<Item = (&'a PartitionConfig, Tres)>,
        capacity: Tres,
    ) {
        self.site = Arc::new(Site::new(&config, partitions, capacity));
        self.config = config;
    }

    /// Sets `billing` by the partition's weights.
    pub fn bill(&self, partition: &str, tres: &mut Tres) {
        let weights = self.site.partitions.get(partition).map_or(&[][..], |rules| &rules.billing);
        let billing = site::bill(tres, weights, self.config.priority.flags);
        tres.remove(&TresName::Billing);
        tres.add_amount(TresName::Billing, billing);
    }

    /// The part that scontrol and squeue show: the built-in TRES and those that AccountingStorageTRES names.
    pub fn shown(&self, tres: &Tres) -> Tres {
        tres.filtered(|name| self.site.tracked.contains(name))
    }

    /// Changes the count of jobs, or of an array's tasks, that are queued or running. A requeue changes nothing.
    pub fn count_submitted(&mut self, standing: Standing, change: i64) {
        self.meters.count_submitted(&self.directory, standing, change);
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
        self.meters.stop(&self.directory, charge, at);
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
        // Ending it at the moment up to which it is booked books nothing.
        self.ended(charge, charge.start.max(self.meters.settled));
        charge.until = until.unwrap_or(start + i64::from(ENDLESS) * 60);
        self.meters.start(&self.directory, charge);
    }

    /// Up to when running jobs' use is in the fair-share factors.
    pub fn settled(&self) -> Time {
        self.meters.settled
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

    pub fn capacity(&self) -> Tres {
        self.billed_capacity(&self.site.capacity)
    }

    /// The resources, with the highest billing that any partition's weights give them.
    pub fn billed_capacity(&self, tres: &Tres) -> Tres {
        let mut billed = tres.clone();
        let bills =
            self.site.partitions.values().map(|rules| site::bill(tres, &rules.billing, self.config.priority.flags));
        billed.add(TresName::Billing, bills.max().unwrap_or_default().floor());
        billed
    }

    pub fn identities(&self) -> &Identities {
        &self.identities
    }

    pub(crate) fn edit_identities(&mut self) -> &mut Identities {
        self.stored_identities.get_or_insert_with(|| self.identities.clone());
        &mut self.identities
    }

    /// The users that sacctmgr has been given.
    pub fn user_names(&self) -> impl Iterator<Item = &String> {
        self.directory.users.keys()
    }

    pub fn has_user(&self, name: &str) -> bool {
        self.directory.users.contains_key(name)
    }

    pub fn is_coordinator(&self, name: &str) -> bool {
        self.directory.is_coordinator(name)
    }

    /// How a name that is typed into sacctmgr is kept: as it is kept already, or else in lower case.
    pub(super) fn spelling(&self, typed: &str) -> String {
        if self.has_user(typed) || self.config.extras.users.preserve_case {
            return typed.to_owned();
        }
        let lower = typed.to_lowercase();
        let same = self.identities.uid(typed).into_iter().flat_map(|uid| self.identities.names_of(uid));
        let kept = same.filter(|name| name.to_lowercase() == lower).find(|name| self.has_user(name));
        kept.map_or(lower, str::to_owned)
    }

    /// Whether a name or number that a command was given means this user of the accounts.
    pub(super) fn is_meant(&self, typed: &str, user: &str) -> bool {
        let uid = self.identities.uid(typed).or_else(|| typed.parse().ok());
        match (uid, self.identities.uid(user)) {
            (Some(one), Some(other)) => one == other,
            _ => typed.eq_ignore_ascii_case(user),
        }
    }

    /// The name under which the accounts know a caller, to be given to the methods that take a user.
    pub fn name_of<'a>(&'a self, caller: &'a Caller) -> &'a str {
        self.name_for(caller.uid, &caller.user)
    }

    /// `own` is what the user database calls the uid.
    pub(super) fn name_for<'a>(&'a self, uid: u32, own: &'a str) -> &'a str {
        let resolved = self.identities.uid(own);
        if resolved == Some(uid) && self.has_user(own) {
            return own;
        }
        match self.identities.names_of(uid).find(|name| self.has_user(name)) {
            Some(name) => name,
            None if own.is_empty() || resolved.is_some_and(|other| other != uid) => NO_USER,
            None => own,
        }
    }

    /// Until accounting is configured or sacctmgr is used, jobs have no association and no QOS.
    pub(super) fn is_active(&self) -> bool {
        self.config.accounting.storage || self.config.accounting.enforce.associations || self.directory.edited
    }

    pub(super) fn partition_qos(&self, partition: &str) -> Option<&Qos> {
        self.directory.qos_named(self.site.partitions.get(partition)?.config.qos.as_deref()?)
    }

    /// The QOS whose limits apply, the one that prevails first.
    pub(super) fn governing_qos(&self, standing: Standing, partition: &str) -> impl Iterator<Item = &Qos> {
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
