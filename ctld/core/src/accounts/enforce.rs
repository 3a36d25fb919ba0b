//! Holds jobs to the limits of their QOS and association.
//!
//! The partition's QOS, the job's QOS and the association are asked in that order, and the first that sets a limit
//! decides it. Among associations the nearest decides a `Max` limit, while a `Grp` limit holds at every level.

use conf::units::{format_minutes, format_seconds};
use imbl::OrdMap;
use itertools::Itertools;
use proto::accounting::{Amount, Tres, TresName, exact_size};
use proto::{Refusal, Time};
use select_tres::NodeId;

use super::claim::{Claim, ENDLESS, Standing};
use super::directory::{Association, Qos, QosFlag};
use super::ledger::Ledger;
use super::limits::{Count, Limits, Quota, Scope};
use super::meters::{Charge, Measure, Meter, Meters};
use crate::reason::Reason;
use crate::refusal::Refused;

pub(super) const BAD_ACCOUNT: &str = "Invalid account or account/partition combination specified";
const VIOLATION: &str = "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)";

/// Why policy keeps a job from starting.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Blocked {
    pub reason: Reason,
    /// The limit and the figures, in a sentence.
    pub note: String,
    /// No job's end will help; only a change to the job or the limit can.
    pub forever: bool,
    /// The limit counts only the jobs of this job's user.
    pub per_user: bool,
    /// What the limit counts, unless that is jobs or wall time.
    pub tres: Option<TresName>,
    /// For a limit on nodes, those that it counts already, each with its number of jobs. The job might pass on them.
    pub counted_nodes: OrdMap<NodeId, u32>,
}

impl Blocked {
    pub(super) fn for_ever(reason: Reason, note: String) -> Self {
        Self { reason, per_user: false, note, forever: true, tres: None, counted_nodes: OrdMap::new() }
    }

    pub(crate) fn by_guarantee() -> Self {
        let note = "it would have to borrow, but has --no-borrow or cannot be requeued; --borrow allows it";
        Self { forever: false, ..Self::for_ever(Reason::AssocGuarantee, note.into()) }
    }

    /// The answer to a submission that is turned down for this cause.
    pub fn refusal(&self) -> Refusal {
        match self.reason {
            Reason::AccountNotAllowed => Refusal::new(BAD_ACCOUNT),
            Reason::QosNotAllowed => Refused::Qos.into(),
            _ => Refusal { limit: Some(self.reason.to_string()), ..Refusal::new(VIOLATION) },
        }
        .note(&self.note)
    }
}

#[derive(Clone, Copy)]
enum Holder<'a> {
    Qos(&'a Qos),
    Association(&'a Association),
}

impl<'a> Holder<'a> {
    fn limits(self) -> &'a Limits {
        match self {
            Self::Qos(qos) => &qos.limits,
            Self::Association(association) => &association.limits,
        }
    }

    fn is_qos(self) -> bool {
        matches!(self, Self::Qos(_))
    }

    fn label(self) -> String {
        match self {
            Self::Qos(qos) => format!("QOS {}", qos.name),
            Self::Association(association) => association.label(),
        }
    }
}

/// A limit that binds a job. `K` is [`Count`] or [`Quota`].
struct Limit<'a, K> {
    kind: K,
    holder: Holder<'a>,
    /// What counts toward it.
    meter: Meter,
    value: u64,
}

impl Limit<'_, Count> {
    fn blocked(&self, figures: &str, forever: bool) -> Blocked {
        let of_qos = self.holder.is_qos();
        let shown = if self.kind.is_minutes() { format_seconds(self.value * 60) } else { self.value.to_string() };
        let note = format!("{} has {}={shown}; {figures}", self.holder.label(), self.kind.key(of_qos));
        let reason = Reason::Limit(self.kind.reason(of_qos).into());
        Blocked { forever, per_user: self.kind.scope() == Scope::User, ..Blocked::for_ever(reason, note) }
    }
}

impl Limit<'_, Quota> {
    fn blocked(&self, name: &TresName, shown: &str, figures: &str, forever: bool) -> Blocked {
        let note = format!("{} has {}={name}={shown}; {figures}", self.holder.label(), self.kind.key());
        let reason = Reason::Limit(self.kind.reason(self.holder.is_qos(), name).into());
        let per_user = self.kind.scope() == Scope::User;
        Blocked { forever, per_user, tres: Some(name.clone()), ..Blocked::for_ever(reason, note) }
    }
}

/// The limits that bind one job.
struct Rules<'a> {
    ledger: &'a Ledger,
    meters: &'a Meters,
    partition: &'a str,
    standing: Standing,
    /// The association of the job's account.
    account: u32,
    qos: Option<&'a Qos>,
    /// Those that set any limit, the one that prevails first.
    holders: Vec<Holder<'a>>,
    /// A job starts only if its whole time limit fits in what is left of a budget.
    is_safe: bool,
}

impl<'a> Rules<'a> {
    fn new(ledger: &'a Ledger, standing: Standing, partition: &'a str) -> Self {
        let Ledger { config, directory, meters, .. } = ledger;
        let mut holders = Vec::new();
        if config.accounting.enforce.limits {
            let qos = ledger.governing_qos(standing, partition).map(Holder::Qos);
            let associations = directory.lineage(standing.association).map(Holder::Association);
            holders.extend(qos.chain(associations).filter(|holder| !holder.limits().is_empty()));
        }
        let account = directory.association(standing.association).map_or(0, |association| association.parent);
        let qos = directory.qos(standing.qos);
        Self { ledger, meters, partition, standing, account, qos, holders, is_safe: config.accounting.enforce.safe }
    }

    /// The limits of one kind that are set and not overruled.
    fn binding<K: Copy>(&self, kind: K, scope: Scope, read: impl Fn(&Limits) -> Option<u64>) -> Vec<Limit<'a, K>> {
        let mut found = Vec::new();
        for &holder in &self.holders {
            let Some(value) = read(holder.limits()) else { continue };
            let meter = match (holder, scope) {
                (Holder::Association(association), Scope::Group) => Meter::Association(association.id),
                (Holder::Association(_), _) => Meter::Association(self.standing.association),
                (Holder::Qos(qos), Scope::User) => Meter::QosUser(qos.id, self.standing.uid),
                (Holder::Qos(qos), Scope::Account) => Meter::QosAccount(qos.id, self.account),
                (Holder::Qos(qos), _) => Meter::Qos(qos.id),
            };
            found.push(Limit { kind, holder, meter, value });
            if holder.is_qos() || scope != Scope::Group {
                break;
            }
        }
        found
    }

    fn counts(&self, count: Count) -> Vec<Limit<'a, Count>> {
        self.binding(count, count.scope(), |limits| limits.counts.get(&count).copied())
    }

    fn quotas(&self, quota: Quota) -> Vec<(&'a TresName, Limit<'a, Quota>)> {
        let set = self.holders.iter().filter_map(|holder| holder.limits().quotas.get(&quota));
        let mut found = Vec::new();
        for name in set.flat_map(Tres::counts).map(|(name, _)| name).sorted().dedup() {
            for mut limit in self.binding(quota, quota.scope(), |limits| limits.quotas.get(&quota)?.find(name)) {
                if let Some(factor) = self.qos.and_then(|qos| qos.limit_factor)
                    && matches!(quota, Quota::Grp | Quota::MaxPerJob | Quota::MaxPerNode)
                    && !limit.holder.is_qos()
                {
                    limit.value = (limit.value as f64 * factor) as u64;
                }
                if let Holder::Qos(qos) = limit.holder {
                    limit.value = self.ledger.absolute_limit(qos, quota, name, limit.value, self.partition);
                }
                found.push((name, limit));
            }
        }
        found
    }

    fn usage_factor(&self) -> f64 {
        self.qos.and_then(|qos| qos.usage_factor).unwrap_or(1.0)
    }

    /// With `now`, what other jobs hold and have used counts too; without, only what rules the job out by itself.
    fn check(&self, claim: &Claim<'_>, now: Option<Time>) -> Result<(), Blocked> {
        if self.holders.is_empty() {
            return Ok(());
        }
        let minutes = u64::from(claim.time_limit.unwrap_or(ENDLESS));
        for limit in self.counts(Count::MaxWall) {
            if !claim.time_by_operator && (claim.time_limit.is_none() || minutes > limit.value) {
                return Err(limit.blocked(&format!("the job asks for {}", format_minutes(claim.time_limit)), true));
            }
        }
        for count in [Count::GrpJobs, Count::MaxJobsPerAccount, Count::MaxJobs] {
            for limit in self.counts(count) {
                let running = now.and(self.meters.running(limit.meter)).map_or(0, |load| load.jobs);
                if running >= limit.value {
                    return Err(limit.blocked(&format!("{running} are running"), limit.value == 0));
                }
            }
        }
        for limit in self.counts(Count::GrpWall) {
            let spent = now.map_or(0.0, |now| self.spent(limit.meter, &Measure::Wall, now));
            let asked = if self.is_safe { minutes as f64 } else { 0.0 };
            if spent >= limit.value as f64 || spent + asked > limit.value as f64 {
                return Err(limit.blocked(&format!("{spent:.0} minutes are spent"), now.is_none()));
            }
        }
        for (name, limit) in Quota::ALL.into_iter().flat_map(|quota| self.quotas(quota)) {
            self.check_quota(claim, now, name, &limit)?;
        }
        Ok(())
    }

    /// Minutes of a budget that are gone or, in safe mode, promised to running jobs.
    fn spent(&self, meter: Meter, measure: &Measure, now: Time) -> f64 {
        let promised = if self.is_safe { self.meters.committed(meter, measure, now) } else { 0.0 };
        (self.meters.used(meter, measure, now) + promised) / 60.0
    }

    fn check_quota(
        &self,
        claim: &Claim,
        now: Option<Time>,
        name: &TresName,
        limit: &Limit<Quota>,
    ) -> Result<(), Blocked> {
        let amount = claim.tres.amount(name).to_f64();
        let minutes = amount * f64::from(claim.time_limit.unwrap_or(ENDLESS)) * self.usage_factor();
        let measure = Measure::Tres(name.clone());
        let mut counted_nodes = OrdMap::new();
        // What the job asks of the limit, and what other jobs have taken of it.
        let (asked, taken) = match limit.kind {
            Quota::MaxPerJob | Quota::MinPerJob => (amount, 0.0),
            Quota::MaxPerNode => match claim.per_node {
                Some(placed) if placed.most.find(name).is_some() => (placed.most.amount(name).to_f64(), 0.0),
                _ => ((amount / claim.tres.get(&TresName::Node).max(1) as f64).ceil(), 0.0),
            },
            Quota::MaxMinutesPerJob => (minutes, 0.0),
            Quota::Grp | Quota::MaxPerAccount | Quota::MaxPerUser => match now.and(self.meters.running(limit.meter)) {
                Some(load) if *name == TresName::Node => {
                    counted_nodes = load.nodes.clone();
                    let shared = claim.nodes().iter().filter(|node| load.nodes.contains_key(*node)).count();
                    (amount - shared as f64, load.distinct_nodes() as f64)
                }
                Some(load) => (amount, load.tres.amount(name).to_f64()),
                None => (amount, 0.0),
            },
            Quota::GrpRunMinutes | Quota::RunMinutesPerAccount | Quota::RunMinutesPerUser => {
                (minutes, now.map_or(0.0, |now| self.meters.committed(limit.meter, &measure, now) / 60.0))
            }
            Quota::GrpMinutes => {
                let needs_all = self.is_safe || self.qos.is_some_and(|qos| qos.has(QosFlag::UsageFactorSafe));
                // Otherwise a second's worth must be left, and the job is ended when the budget is.
                let asked = if needs_all { minutes } else { amount / 60.0 * self.usage_factor() };
                (asked, now.map_or(0.0, |now| self.spent(limit.meter, &measure, now)))
            }
        };
        let passes = match limit.kind {
            Quota::MinPerJob => amount >= limit.value as f64,
            _ => asked == 0.0 || asked + taken <= limit.value as f64 + 1e-6,
        };
        if passes {
            return Ok(());
        }
        let show = |amount: f64| match name {
            TresName::Mem => exact_size(amount.ceil() as u64),
            _ if limit.kind.is_minutes() => amount.ceil().to_string(),
            _ => Amount::from_f64(amount).to_string(),
        };
        let others = if taken > 0.0 { format!(", on top of {}", show(taken)) } else { String::new() };
        let figures = format!("the job asks for {}{others}", show(asked));
        Err(Blocked { counted_nodes, ..limit.blocked(name, &show(limit.value as f64), &figures, taken == 0.0) })
    }
}

impl Ledger {
    /// The limits of one kind that bind a job, each with what counts toward it.
    pub(super) fn binding_counts(&self, standing: Standing, partition: &str, kinds: &[Count]) -> Vec<(Meter, u64)> {
        let rules = Rules::new(self, standing, partition);
        kinds.iter().flat_map(|&kind| rules.counts(kind)).map(|limit| (limit.meter, limit.value)).collect()
    }

    /// The least priority for which backfill keeps resources: `MinPrioThreshold`.
    pub fn least_priority_to_reserve(&self, standing: Standing, partition: &str) -> Option<u64> {
        self.binding_counts(standing, partition, &[Count::MinPriorityToReserve]).first().map(|&(_, least)| least)
    }

    /// What `MinTRES` requires of every job.
    pub(crate) fn least_tres(&self, standing: Standing, partition: &str) -> Tres {
        let mut least = Tres::default();
        for (name, limit) in Rules::new(self, standing, partition).quotas(Quota::MinPerJob) {
            least.set(name.clone(), limit.value);
        }
        least
    }

    /// Under `Flags=Relative` a limit is a percentage: of the partition if the QOS is its own, or else of the cluster.
    pub(super) fn absolute_limit(&self, qos: &Qos, quota: Quota, name: &TresName, value: u64, partition: &str) -> u64 {
        if !qos.has(QosFlag::Relative) || quota.is_minutes() {
            return value;
        }
        let is_partitions = self.partition_qos(partition).is_some_and(|own| own.id == qos.id);
        let whole = match self.site.partitions.get(partition) {
            Some(rules) if is_partitions => &rules.capacity,
            _ => &self.site.capacity,
        };
        let count = if *name == TresName::Billing { self.billed_capacity(whole).get(name) } else { whole.get(name) };
        count.saturating_mul(value) / 100
    }

    /// Checks `count` new jobs, or an array's tasks, against the limits. It refuses them if there would be too many,
    /// or if they can never start and their QOS has DenyOnLimit; without that flag it gives a warning instead.
    pub fn check_submission(&self, claim: &Claim<'_>, count: u32) -> Result<Option<String>, Refusal> {
        let rules = Rules::new(self, claim.standing, claim.partition);
        for kind in [Count::GrpSubmit, Count::MaxSubmitPerAccount, Count::MaxSubmit] {
            for limit in rules.counts(kind) {
                let queued = self.meters.submitted(limit.meter);
                if count > 0 && queued + u64::from(count) > limit.value {
                    let figures = format!("{queued} are pending or running, and this adds {count}");
                    return Err(limit.blocked(&figures, false).refusal());
                }
            }
        }
        let Err(blocked) = rules.check(claim, None) else { return Ok(None) };
        if self.governing_qos(claim.standing, claim.partition).any(|qos| qos.has(QosFlag::DenyOnLimit)) {
            return Err(blocked.refusal());
        }
        Ok(Some(format!("the job cannot start ({}): {}", blocked.reason, blocked.note)))
    }

    /// What rules a job out whatever else runs.
    pub fn check_alone(&self, claim: &Claim<'_>) -> Result<(), Blocked> {
        Rules::new(self, claim.standing, claim.partition).check(claim, None)
    }

    /// Whether the job may start now. The answer can change when a job ends, and after [`Self::tick`] or
    /// [`Self::apply`]. Ask again with what was really allocated: that may be more, and it names GPUs by type.
    pub fn check_start(&self, claim: &Claim<'_>, now: Time) -> Result<(), Blocked> {
        if claim.standing.association == 0 && self.config.accounting.enforce.associations {
            let note = "the job's user has no association with its account";
            return Err(Blocked::for_ever(Reason::InvalidAccount, note.into()));
        }
        let rules = Rules::new(self, claim.standing, claim.partition);
        rules.check(claim, None)?;
        rules.check(claim, Some(now))?;
        let share = self.shares.get(&claim.standing.association).and_then(|share| share.factor);
        match (rules.qos.and_then(|qos| qos.usage_threshold), share) {
            (Some(threshold), Some(share)) if share < threshold => {
                let note = format!("the job's QOS has UsageThreshold={threshold}; its fair-share is {share:.3}");
                Err(Blocked { forever: false, ..Blocked::for_ever(Reason::UsageThreshold, note) })
            }
            _ => Ok(()),
        }
    }

    /// The longest time limit that MaxWall and MaxTRESMinsPerJob leave the job, in minutes. A job that names no time
    /// gets the lesser of this and the partition's default. The claim's own time limit is not read.
    pub fn max_wall(&self, claim: &Claim<'_>) -> Option<u32> {
        let rules = Rules::new(self, claim.standing, claim.partition);
        let by_size = rules.quotas(Quota::MaxMinutesPerJob).into_iter().filter_map(|(name, limit)| {
            let rate = claim.tres.amount(name).to_f64() * rules.usage_factor();
            (rate > 0.0).then(|| (limit.value as f64 / rate) as u64)
        });
        let least = rules.counts(Count::MaxWall).iter().map(|limit| limit.value).chain(by_size).min()?;
        Some(u32::try_from(least).unwrap_or(u32::MAX).max(1))
    }

    /// The budget that a running job has used up, if any. Such a job ends as at its time limit.
    pub fn exhausted(&self, charge: &Charge, partition: &str, now: Time) -> Option<Blocked> {
        let rules = Rules::new(self, charge.standing, partition);
        if rules.is_safe || charge.factor == 0.0 {
            return None;
        }
        let is_spent = |meter, measure, most: u64| rules.spent(meter, &measure, now) >= most as f64;
        for limit in rules.counts(Count::GrpWall) {
            if is_spent(limit.meter, Measure::Wall, limit.value) {
                return Some(limit.blocked("all of it is spent", false));
            }
        }
        let (name, limit) = rules.quotas(Quota::GrpMinutes).into_iter().find(|&(name, ref limit)| {
            charge.tres.amount(name) > Amount::ZERO && is_spent(limit.meter, Measure::Tres(name.clone()), limit.value)
        })?;
        Some(limit.blocked(name, &limit.value.to_string(), "all of it is spent", true))
    }

    /// Whether any budget with running jobs is used up. If so, ask [`Self::exhausted`] about each job.
    pub fn is_overdrawn(&self, now: Time) -> bool {
        let enforce = self.config.accounting.enforce;
        if !enforce.limits || enforce.safe {
            return false;
        }
        let associations = self.directory.associations.values().map(|a| (Meter::Association(a.id), &a.limits));
        let qos = self.directory.qos.values().map(|qos| (Meter::Qos(qos.id), &qos.limits));
        let mut busy = associations.chain(qos).filter(|(meter, _)| self.meters.running(*meter).is_some());
        busy.any(|(meter, limits)| {
            let wall = limits.counts.get(&Count::GrpWall).map(|&limit| (Measure::Wall, limit));
            let budgets = limits.quotas.get(&Quota::GrpMinutes).into_iter().flat_map(Tres::counts);
            let mut all = budgets.map(|(name, limit)| (Measure::Tres(name.clone()), limit)).chain(wall);
            all.any(|(measure, limit)| self.meters.used(meter, &measure, now) / 60.0 >= limit as f64)
        })
    }
}
