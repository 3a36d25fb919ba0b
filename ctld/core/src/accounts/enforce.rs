//! Holds jobs to the limits of their QOS and association.
//!
//! The partition's QOS, the job's QOS and the association are asked in that order, and the first that sets a limit
//! decides it. Among associations the nearest decides a `Max` limit, while a `Grp` limit holds at every level.

use conf::units::format_seconds;
use imbl::OrdMap;
use proto::accounting::{Amount, Tres, TresName, exact_size};
use proto::{Refusal, Time};
use select_tres::NodeId;

use super::claim::{Claim, ENDLESS, Standing};
use super::directory::{Association, Qos, QosFlag};
use super::ledger::Ledger;
use super::limits::{Count, Limits, Quota, Scope};
use super::meters::{Charge, Measure, Meter};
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
    /// The same job with a shorter time limit might pass.
    pub by_time: bool,
    /// What the limit counts, unless that is jobs or wall time.
    pub tres: Option<TresName>,
    /// For a limit on nodes, those that it counts already, each with its number of jobs. The job might pass on them.
    pub counted_nodes: OrdMap<NodeId, u32>,
}

impl Blocked {
    pub(super) fn for_ever(reason: Reason, note: String) -> Self {
        Self { reason, per_user: false, note, forever: true, by_time: false, tres: None, counted_nodes: OrdMap::new() }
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

/// The limits that bind one job.
struct Rules<'a> {
    ledger: &'a Ledger,
    standing: Standing,
    /// Those that set any limit, the one that prevails first.
    holders: Vec<Holder<'a>>,
}

impl<'a> Rules<'a> {
    fn new(ledger: &'a Ledger, standing: Standing, partition: &str) -> Self {
        let mut holders = Vec::new();
        if ledger.config.accounting.enforce.limits {
            let qos = ledger.governing_qos(standing, partition).map(Holder::Qos);
            let associations = ledger.directory.lineage(standing.association).map(Holder::Association);
            holders.extend(qos.chain(associations).filter(|holder| !holder.limits().is_empty()));
        }
        Self { ledger, standing, holders }
    }

    /// Those who set the limit and are not overruled.
    fn deciders(&self, scope: Scope, value: impl Fn(&Limits) -> Option<u64>) -> Vec<(Holder<'a>, u64)> {
        let mut found = Vec::new();
        for &holder in &self.holders {
            if let Some(limit) = value(holder.limits()) {
                found.push((holder, limit));
                if holder.is_qos() || scope != Scope::Group {
                    break;
                }
            }
        }
        found
    }

    fn counts(&self, count: Count) -> Vec<(Holder<'a>, u64)> {
        self.deciders(count.scope(), |limits| limits.counts.get(&count).copied())
    }

    fn quotas(&self, quota: Quota) -> Vec<(Holder<'a>, &'a TresName, u64)> {
        let set = self.holders.iter().filter_map(|holder| holder.limits().quotas.get(&quota));
        let mut names: Vec<&TresName> = set.flat_map(Tres::counts).map(|(name, _)| name).collect();
        names.sort();
        names.dedup();
        let factor = self
            .own_qos()
            .and_then(|qos| qos.limit_factor)
            .filter(|_| matches!(quota, Quota::Grp | Quota::MaxPerJob | Quota::MaxPerNode));
        let mut found = Vec::new();
        for name in names {
            for (holder, limit) in self.deciders(quota.scope(), |limits| limits.quotas.get(&quota)?.find(name)) {
                let scaled = factor.filter(|_| !holder.is_qos()).map_or(limit, |factor| (limit as f64 * factor) as u64);
                found.push((holder, name, scaled));
            }
        }
        found
    }

    fn own_qos(&self) -> Option<&'a Qos> {
        self.ledger.directory.qos(self.standing.qos)
    }

    fn meter(&self, holder: Holder<'_>, scope: Scope) -> Meter {
        match (holder, scope) {
            (Holder::Association(association), Scope::Group) => Meter::Association(association.id),
            (Holder::Association(_), _) => Meter::Association(self.standing.association),
            (Holder::Qos(qos), Scope::User) => Meter::QosUser(qos.id, self.standing.uid),
            (Holder::Qos(qos), Scope::Account) => {
                let association = self.ledger.directory.association(self.standing.association);
                Meter::QosAccount(qos.id, association.map_or(0, |association| association.parent))
            }
            (Holder::Qos(qos), _) => Meter::Qos(qos.id),
        }
    }

    /// Whether a job starts only if its whole time limit fits in what is left of a budget.
    fn is_safe(&self) -> bool {
        self.ledger.config.accounting.enforce.safe
    }

    fn hold_count(&self, count: Count, holder: Holder<'_>, limit: u64, figures: &str, forever: bool) -> Blocked {
        let shown = if count.is_minutes() { format_seconds(limit * 60) } else { limit.to_string() };
        Blocked {
            reason: Reason::Limit(count.reason(holder.is_qos()).into()),
            per_user: count.scope() == Scope::User,
            note: format!("{} has {}={shown}; {figures}", holder.label(), count.key(holder.is_qos())),
            forever,
            by_time: count.is_minutes(),
            tres: None,
            counted_nodes: OrdMap::new(),
        }
    }

    /// With `now`, what other jobs hold and have used counts too; without, only what rules the job out by itself.
    fn check(&self, claim: &Claim<'_>, now: Option<Time>) -> Result<(), Blocked> {
        if self.holders.is_empty() {
            return Ok(());
        }
        let minutes = u64::from(claim.time_limit.unwrap_or(ENDLESS));
        for (holder, limit) in self.counts(Count::MaxWall) {
            if claim.time_limit.is_none() || minutes > limit {
                let asked = format!("the job asks for {}", conf::units::format_minutes(claim.time_limit));
                return Err(self.hold_count(Count::MaxWall, holder, limit, &asked, true));
            }
        }
        for count in [Count::GrpJobs, Count::MaxJobsPerAccount, Count::MaxJobs] {
            for (holder, limit) in self.counts(count) {
                let load = now.and(self.ledger.meters.running(self.meter(holder, count.scope())));
                let running = load.map_or(0, |load| load.jobs);
                if running >= limit {
                    return Err(self.hold_count(count, holder, limit, &format!("{running} are running"), limit == 0));
                }
            }
        }
        for (holder, limit) in self.counts(Count::GrpWall) {
            let spent = now.map_or(0.0, |now| self.spent(self.meter(holder, Scope::Group), &Measure::Wall, now));
            let asked = if self.is_safe() { minutes as f64 } else { 0.0 };
            if spent >= limit as f64 || spent + asked > limit as f64 {
                let figures = format!("{spent:.0} minutes are spent");
                return Err(self.hold_count(Count::GrpWall, holder, limit, &figures, now.is_none()));
            }
        }
        for quota in Quota::ALL {
            for (holder, name, limit) in self.quotas(quota) {
                self.check_quota(claim, now, quota, holder, name, limit)?;
            }
        }
        Ok(())
    }

    /// Minutes of a budget that are gone or, in safe mode, promised to running jobs.
    fn spent(&self, meter: Meter, measure: &Measure, now: Time) -> f64 {
        let promised = if self.is_safe() { self.ledger.meters.committed(meter, measure, now) } else { 0.0 };
        (self.ledger.meters.used(meter, measure, now) + promised) / 60.0
    }

    fn check_quota(
        &self,
        claim: &Claim<'_>,
        now: Option<Time>,
        quota: Quota,
        holder: Holder<'_>,
        name: &TresName,
        limit: u64,
    ) -> Result<(), Blocked> {
        let (meters, meter) = (&self.ledger.meters, self.meter(holder, quota.scope()));
        let amount = claim.tres.amount(name).to_f64();
        let factor = self.own_qos().and_then(|qos| qos.usage_factor).unwrap_or(1.0);
        let minutes = amount * f64::from(claim.time_limit.unwrap_or(ENDLESS));
        let measure = Measure::Tres(name.clone());
        let mut counted_nodes = OrdMap::new();
        let (asked, taken, by_time) = match quota {
            Quota::MaxPerJob | Quota::MinPerJob => (amount, 0.0, false),
            Quota::MaxPerNode => {
                let even = (amount / claim.tres.get(&TresName::Node).max(1) as f64).ceil();
                let most = claim.per_node.map(|placed| &placed.most).filter(|most| most.find(name).is_some());
                (most.map_or(even, |most| most.amount(name).to_f64()), 0.0, false)
            }
            Quota::MaxMinutesPerJob => (minutes * factor, 0.0, true),
            Quota::Grp | Quota::MaxPerAccount | Quota::MaxPerUser => match now.and(meters.running(meter)) {
                Some(load) if *name == TresName::Node => {
                    counted_nodes = load.nodes.clone();
                    let shared = claim.nodes().iter().filter(|node| load.nodes.contains_key(*node)).count();
                    (amount - shared as f64, load.distinct_nodes() as f64, false)
                }
                Some(load) => (amount, load.tres.amount(name).to_f64(), false),
                None => (amount, 0.0, false),
            },
            Quota::GrpRunMinutes | Quota::RunMinutesPerAccount | Quota::RunMinutesPerUser => {
                (minutes * factor, now.map_or(0.0, |now| meters.committed(meter, &measure, now) / 60.0), true)
            }
            Quota::GrpMinutes => {
                let whole = self.is_safe() || self.own_qos().is_some_and(|qos| qos.has(QosFlag::UsageFactorSafe));
                // Otherwise a second's worth must be left, and the job is ended when the budget is.
                let asked = if whole { minutes } else { amount / 60.0 };
                (asked * factor, now.map_or(0.0, |now| self.spent(meter, &measure, now)), whole)
            }
        };
        let passes = match quota {
            Quota::MinPerJob => amount >= limit as f64,
            _ => asked == 0.0 || asked + taken <= limit as f64 + 1e-6,
        };
        if passes {
            return Ok(());
        }
        let show = |amount: f64| match name {
            TresName::Mem => exact_size(amount.ceil() as u64),
            _ if by_time || quota == Quota::GrpMinutes => format!("{}", amount.ceil()),
            _ => Amount::from_f64(amount).to_string(),
        };
        let others = if taken > 0.0 { format!(", on top of {}", show(taken)) } else { String::new() };
        let (owner, key, most) = (holder.label(), quota.key(), show(limit as f64));
        Err(Blocked {
            reason: Reason::Limit(quota.reason(holder.is_qos(), name).into()),
            per_user: quota.scope() == Scope::User,
            note: format!("{owner} has {key}={name}={most}; the job asks for {}{others}", show(asked)),
            forever: taken == 0.0,
            by_time,
            tres: Some(name.clone()),
            counted_nodes,
        })
    }
}

impl Ledger {
    /// Checks `count` new jobs, or an array's tasks, against the limits. It refuses them if there would be too many,
    /// or if they can never start and their QOS has DenyOnLimit; without that flag it gives a warning instead.
    pub fn check_submission(&self, claim: &Claim<'_>, count: u32) -> Result<Option<String>, Refusal> {
        let rules = Rules::new(self, claim.standing, claim.partition);
        for kind in [Count::GrpSubmit, Count::MaxSubmitPerAccount, Count::MaxSubmit] {
            for (holder, limit) in rules.counts(kind) {
                let queued = self.meters.submitted(rules.meter(holder, kind.scope()));
                if count > 0 && queued + u64::from(count) > limit {
                    let figures = format!("{queued} are pending or running, and this adds {count}");
                    return Err(rules.hold_count(kind, holder, limit, &figures, false).refusal());
                }
            }
        }
        match rules.check(claim, None) {
            Ok(()) => Ok(None),
            Err(blocked)
                if self.governing_qos(claim.standing, claim.partition).any(|q| q.has(QosFlag::DenyOnLimit)) =>
            {
                Err(blocked.refusal())
            }
            Err(Blocked { reason, note, .. }) => Ok(Some(format!("the job cannot start ({reason}): {note}"))),
        }
    }

    /// What rules a job out whatever else runs.
    pub fn check_alone(&self, claim: &Claim<'_>) -> Result<(), Blocked> {
        Rules::new(self, claim.standing, claim.partition).check(claim, None)
    }

    /// Whether the job may start now. The answer can change when a job ends, and after [`Self::tick`] or
    /// [`Self::apply`]. Ask again with what was really allocated: that may be more, and it names GPUs by type.
    pub fn check_start(&self, claim: &Claim<'_>, now: Time) -> Result<(), Blocked> {
        if claim.standing.association == 0 && self.config.accounting.enforce.associations {
            return Err(Blocked::for_ever(
                Reason::InvalidAccount,
                "the job's user has no association with its account".into(),
            ));
        }
        let rules = Rules::new(self, claim.standing, claim.partition);
        rules.check(claim, None)?;
        rules.check(claim, Some(now))?;
        let share = self.shares.get(&claim.standing.association).and_then(|share| share.factor);
        match (rules.own_qos().and_then(|qos| qos.usage_threshold), share) {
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
        let factor = rules.own_qos().and_then(|qos| qos.usage_factor).unwrap_or(1.0);
        let by_size = rules.quotas(Quota::MaxMinutesPerJob).into_iter().filter_map(|(_, name, limit)| {
            let rate = claim.tres.amount(name).to_f64() * factor;
            (rate > 0.0).then(|| (limit as f64 / rate) as u64)
        });
        let least = rules.counts(Count::MaxWall).into_iter().map(|(_, limit)| limit).chain(by_size).min()?;
        Some(u32::try_from(least).unwrap_or(u32::MAX).max(1))
    }

    /// The budget that a running job has used up, if any. Such a job ends as at its time limit.
    pub fn exhausted(&self, charge: &Charge, partition: &str, now: Time) -> Option<Blocked> {
        let rules = Rules::new(self, charge.standing, partition);
        if rules.is_safe() || charge.factor == 0.0 {
            return None;
        }
        let is_spent = |holder, measure: Measure, limit: u64| {
            rules.spent(rules.meter(holder, Scope::Group), &measure, now) >= limit as f64
        };
        let wall =
            rules.counts(Count::GrpWall).into_iter().find(|&(holder, limit)| is_spent(holder, Measure::Wall, limit));
        if let Some((holder, limit)) = wall {
            return Some(rules.hold_count(Count::GrpWall, holder, limit, "all of it is spent", false));
        }
        let (holder, name, limit) = rules.quotas(Quota::GrpMinutes).into_iter().find(|&(holder, name, limit)| {
            charge.tres.amount(name) > Amount::ZERO && is_spent(holder, Measure::Tres(name.clone()), limit)
        })?;
        let note = format!("{} has GrpTRESMins={name}={limit}; all of it is spent", holder.label());
        Some(Blocked::for_ever(Reason::Limit(Quota::GrpMinutes.reason(holder.is_qos(), name).into()), note))
    }

    /// Whether any budget with running jobs is used up.
    pub fn is_overdrawn(&self, now: Time) -> bool {
        let enforce = self.config.accounting.enforce;
        let associations = self.directory.associations.values().map(|a| (Meter::Association(a.id), &a.limits));
        let qos = self.directory.qos.values().map(|qos| (Meter::Qos(qos.id), &qos.limits));
        let mut busy = associations.chain(qos).filter(|(meter, _)| self.meters.running(*meter).is_some());
        enforce.limits
            && !enforce.safe
            && busy.any(|(meter, limits)| {
                let wall = limits.counts.get(&Count::GrpWall).map(|&limit| (Measure::Wall, limit));
                let budgets = limits.quotas.get(&Quota::GrpMinutes).into_iter().flat_map(Tres::counts);
                let mut all = budgets.map(|(name, limit)| (Measure::Tres(name.clone()), limit)).chain(wall);
                all.any(|(measure, limit)| self.meters.used(meter, &measure, now) / 60.0 >= limit as f64)
            })
    }
}
