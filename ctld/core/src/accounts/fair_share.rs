//! Decays usage, and reports it for sshare.

use conf::ResetPeriod;
use jiff::Timestamp;
use jiff::tz::Offset;
use proto::Time;
use proto::accounting::{ShareQuery, ShareRow, Tres, TresName};

use super::directory::{Association, QosFlag, ROOT_ASSOCIATION};
use super::ledger::Ledger;
use super::limits::Quota;
use super::meters::{BILLING, Measure, Meter};

/// A number that changes when a new period begins, in UTC. Weeks begin on Sunday.
pub(super) fn period_of(period: ResetPeriod, time: Time) -> i64 {
    let date = Offset::UTC.to_datetime(Timestamp::from_second(time).unwrap_or_default());
    let day = time.div_euclid(86_400);
    let month = i64::from(date.year()) * 12 + i64::from(date.month()) - 1;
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
    pub fn tick(&mut self, now: Time) {
        let before = self.meters.settled;
        let priority = &self.config.priority;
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
    }

    /// `PriorityUsageResetPeriod=NOW` acts at each start and reconfiguration.
    pub(crate) fn reset_usage_if_told(&mut self) {
        if self.config.priority.usage_reset_period == ResetPeriod::Now {
            for meter in self.meters.used.clone().keys() {
                self.meters.forget(*meter);
            }
        }
    }

    /// Whether `PrivateData=usage` shows the user what the association has used.
    pub(super) fn is_concerned(&self, user: &str, association: &Association) -> bool {
        let is_own =
            if association.is_user() { association.user == user } else { self.is_member(user, &association.account) };
        is_own || self.directory.coordinates(user, association.id)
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
            let is_asked_account = query.accounts.iter().any(|name| name.eq_ignore_ascii_case(&a.account));
            let is_asked_user = !a.is_user() || query.users.iter().any(|typed| self.is_meant(typed, &a.user));
            (query.accounts.is_empty() || is_asked_account)
                && (query.users.is_empty() || is_asked_user)
                && viewer.is_none_or(|user| self.is_concerned(user, a))
        };
        let row = |(depth, association): (u32, &Association)| {
            let id = association.id;
            let share = self.shares.get(&id);
            let competes = depth > 0 && association.shares.is_some();
            let budget = association.limits.quotas.get(&Quota::GrpMinutes);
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
                level_fair_share: if competes { share.map(|share| share.level) } else { None },
                minutes_limit: budget.map(Tres::to_counts).unwrap_or_default(),
                minutes_used: minutes(&|measure| used(id, measure)),
                minutes_running: minutes(&|measure| self.meters.committed(Meter::Association(id), measure, now)),
            }
        };
        self.directory.tree().into_iter().filter(|(_, association)| is_wanted(association)).map(row).collect()
    }
}
