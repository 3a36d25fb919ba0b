//! Decays usage, and ranks users by Fair Tree.
//!
//! Siblings are ordered by their share over their usage, and the tree is walked in that order. So every user of an
//! account that is owed more ranks above every user of one that is owed less.

use std::collections::BTreeMap;
use std::sync::Arc;

use conf::ResetPeriod;
use jiff::Timestamp;
use jiff::tz::Offset;
use proto::Time;
use proto::accounting::{ShareQuery, ShareRow};

use super::Ledger;
use super::directory::{Association, QosFlag, ROOT_ASSOCIATION};
use super::limits::Quota;
use super::meters::{Measure, Meter};
use super::tres::{Tres, TresName};

const BILLING: Measure = Measure::Tres(TresName::Billing);

/// An association's place among its siblings.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Share {
    shares: f64,
    usage: f64,
    /// Shares over usage.
    level: f64,
    /// For a user, their rank over the number of users.
    pub factor: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tick {
    /// Some running job has used up a budget: ask [`Ledger::exhausted`] about each.
    pub overdrawn: bool,
}

/// A number that changes when a new period begins, in UTC. Weeks begin on Sunday.
fn period_of(period: ResetPeriod, time: Time) -> i64 {
    let date = Offset::UTC.to_datetime(Timestamp::from_second(time).unwrap_or_default());
    let (day, month) = (time.div_euclid(86_400), i64::from(date.year()) * 12 + i64::from(date.month()) - 1);
    match period {
        ResetPeriod::None | ResetPeriod::Now => 0,
        ResetPeriod::Daily => day,
        ResetPeriod::Weekly => (day + 4) / 7,
        ResetPeriod::Monthly => month,
        ResetPeriod::Quarterly => month / 3,
        ResetPeriod::Yearly => month / 12,
    }
}

impl Ledger {
    /// Call it every PriorityCalcPeriod. It costs a pass over the associations, and priorities change with it.
    pub fn tick(&mut self, now: Time) -> Tick {
        let (before, priority) = (self.meters.settled, &self.config.priority);
        if now > before {
            let resets = period_of(priority.usage_reset_period, before) != period_of(priority.usage_reset_period, now);
            let decay = match priority.decay_half_life_secs {
                0 => 1.0,
                half_life => 0.5_f64.powf((now - before) as f64 / half_life as f64),
            };
            let directory = &self.directory;
            self.meters.settle(now, |meter| match meter {
                Meter::Qos(id) if directory.qos(id).is_some_and(|qos| qos.has(QosFlag::NoDecay)) => 1.0,
                _ if resets => 0.0,
                _ => decay,
            });
        }
        self.rank();
        Tick { overdrawn: self.is_overdrawn(now) }
    }

    pub(super) fn reset_usage(&mut self) {
        for meter in self.meters.used.clone().keys() {
            self.meters.forget(*meter);
        }
    }

    fn raw_usage(&self, id: u32) -> f64 {
        self.meters.used(Meter::Association(id), &BILLING, self.meters.settled)
    }

    pub(super) fn rank(&mut self) {
        let directory = &self.directory;
        // An account with `Fairshare=parent` is see-through: its children compete with its siblings.
        let mut children: BTreeMap<u32, Vec<&Association>> = BTreeMap::new();
        for association in directory.associations.values().filter(|a| a.is_user() || a.shares.is_some()) {
            if let Some(parent) = directory.lineage(association.parent).find(|a| a.shares.is_some() || a.parent == 0) {
                children.entry(parent.id).or_default().push(association);
            }
        }
        let mut shares = BTreeMap::from([(ROOT_ASSOCIATION, Share { usage: 1.0, ..Share::default() })]);
        for siblings in children.values() {
            let all_shares: f64 = siblings.iter().filter_map(|a| a.shares).map(f64::from).sum();
            let all_usage: f64 = siblings.iter().map(|a| self.raw_usage(a.id)).sum();
            for association in siblings {
                let usage = if all_usage > 0.0 { self.raw_usage(association.id) / all_usage } else { 0.0 };
                let (part, level) = match association.shares {
                    None => (0.0, f64::INFINITY),
                    Some(0) => (0.0, 0.0),
                    Some(own) => (f64::from(own) / all_shares, f64::from(own) / all_shares / usage),
                };
                shares.insert(association.id, Share { shares: part, usage, level, factor: None });
            }
        }
        let users = directory.associations.values().filter(|a| a.is_user()).count();
        let mut rank = users;
        // Each entry holds associations that tie. Tied accounts are opened together, and tied users share a rank,
        // which is also that of the best users beneath those accounts.
        let mut stack: Vec<Vec<&Association>> = vec![directory.association(ROOT_ASSOCIATION).into_iter().collect()];
        while let Some(tied) = stack.pop() {
            let level = |association: &Association| shares.get(&association.id).map_or(0.0, |share| share.level);
            let mut below: Vec<&Association> =
                tied.iter().filter_map(|a| children.get(&a.id)).flatten().copied().collect();
            below.sort_by(|a, b| level(a).total_cmp(&level(b)));
            stack.extend(below.chunk_by(|a, b| level(a) == level(b)).map(<[_]>::to_vec));
            let tied_users = tied.into_iter().filter(|a| a.is_user());
            if let Some(best) = stack.last_mut().filter(|_| !below.is_empty()) {
                best.extend(tied_users);
                continue;
            }
            let factor = rank as f64 / users as f64;
            for user in tied_users {
                shares.entry(user.id).or_default().factor = Some(factor);
                rank -= 1;
            }
        }
        self.top_priorities = (
            directory.associations.values().filter_map(|a| a.priority).max().unwrap_or(0),
            directory.qos.values().map(|qos| qos.priority).max().unwrap_or(0),
        );
        self.shares = Arc::new(shares);
    }

    /// The rows of sshare. With `viewer`, other users' rows are left out.
    pub fn share_rows(&self, query: &ShareQuery, viewer: Option<&str>, now: Time) -> Vec<ShareRow> {
        let used = |id: u32, measure: &Measure| self.meters.used(Meter::Association(id), measure, now);
        let everyones = used(ROOT_ASSOCIATION, &BILLING);
        let names = self.tres_names();
        let minutes = |seconds: &dyn Fn(&Measure) -> f64| {
            let count = |name: &TresName| (name.to_string(), (seconds(&Measure::Tres(name.clone())) / 60.0) as u64);
            names.iter().map(count).collect()
        };
        let is_wanted = |a: &Association| {
            (query.accounts.is_empty() || query.accounts.iter().any(|name| name.eq_ignore_ascii_case(&a.account)))
                && (!a.is_user() || query.users.is_empty() || query.users.iter().any(|it| self.is_meant(it, &a.user)))
                && viewer.is_none_or(|user| {
                    self.directory.coordinates(user, a.id)
                        || if a.is_user() { a.user == user } else { self.is_member(user, &a.account) }
                })
        };
        let row = |(depth, association): (u32, &Association)| {
            let (id, share) = (association.id, self.shares.get(&association.id).copied());
            let raw_usage = used(id, &BILLING);
            ShareRow {
                id,
                depth,
                account: association.account.clone(),
                user: association.user.clone(),
                partition: association.partition.clone(),
                raw_shares: association.shares,
                norm_shares: share.map_or(0.0, |share| share.shares),
                raw_usage,
                norm_usage: if everyones > 0.0 { raw_usage / everyones } else { 0.0 },
                effective_usage: share.map_or(0.0, |share| share.usage),
                fair_share: share.and_then(|share| share.factor),
                level_fair_share: share.filter(|_| depth > 0 && association.shares.is_some()).map(|share| share.level),
                minutes_limit: association
                    .limits
                    .quotas
                    .get(&Quota::GrpMinutes)
                    .map(Tres::to_counts)
                    .unwrap_or_default(),
                minutes_used: minutes(&|measure| used(id, measure)),
                minutes_running: minutes(&|measure| self.meters.committed(Meter::Association(id), measure, now)),
            }
        };
        self.directory.tree().into_iter().filter(|(_, association)| is_wanted(association)).map(row).collect()
    }
}
