//! Each limit beside what counts against it, for `scontrol show assoc_mgr`.

use std::collections::BTreeMap;

use proto::Time;
use proto::accounting::{AssociationLimits, Entity, Gauge, Gauges, LimitsQuery, LimitsReport, QosLimits, TresName};

use super::claim::Standing;
use super::directory::{Association, Qos, ROOT_ASSOCIATION};
use super::fields::put;
use super::ledger::Ledger;
use super::limits::{Count, Limits, Quota, Scope};
use super::meters::{BILLING, Measure, Meter};

struct Reader<'a> {
    ledger: &'a Ledger,
    query: &'a LimitsQuery,
    /// The caller, unless that is an operator.
    viewer: Option<&'a str>,
    tres: Vec<TresName>,
    accruing: BTreeMap<Meter, u64>,
    now: Time,
}

impl Ledger {
    /// `accruing` has the waiting jobs that gain priority with age. `viewer` is the caller, unless that is an operator.
    pub fn limits_report(
        &self,
        query: &LimitsQuery,
        viewer: Option<&str>,
        accruing: &BTreeMap<Standing, u64>,
        now: Time,
    ) -> LimitsReport {
        let mut reader =
            Reader { ledger: self, query, viewer, tres: self.tres_names(), accruing: BTreeMap::new(), now };
        for (&standing, &jobs) in accruing {
            for meter in Meter::all(&self.directory, standing) {
                *reader.accruing.entry(meter).or_default() += jobs;
            }
        }
        let mut report =
            LimitsReport { tres: reader.tres.iter().map(TresName::to_string).collect(), ..Default::default() };
        if query.with_users {
            for name in self.directory.users.keys().filter(|name| reader.shows_user(name)) {
                let mut record = self.user_record(name);
                put(&mut record, "UID", reader.uid_text(name));
                report.users.push(record);
            }
        }
        if query.with_associations {
            report.associations = reader.associations();
        }
        if query.with_qos {
            let asked = self.directory.qos.values().filter(|qos| is_among(&query.qos, &qos.name));
            report.qos = asked.map(|qos| reader.qos(qos)).collect();
        }
        report
    }
}

/// An empty list lets every name pass.
fn is_among(names: &[String], name: &str) -> bool {
    names.is_empty() || names.iter().any(|typed| typed.eq_ignore_ascii_case(name))
}

impl Reader<'_> {
    fn uid_text(&self, user: &str) -> String {
        self.ledger.identities.uid(user).map(|uid| uid.to_string()).unwrap_or_default()
    }

    fn is_asked_user(&self, user: &str) -> bool {
        self.query.users.is_empty() || self.query.users.iter().any(|typed| self.ledger.is_meant(typed, user))
    }

    fn shows_user(&self, user: &str) -> bool {
        let ledger = self.ledger;
        let is_seen = |viewer| ledger.directory.of_user(user).any(|own| ledger.may_list(viewer, own));
        self.is_asked_user(user) && self.viewer.is_none_or(is_seen)
    }

    fn may_see_use(&self, association: &Association) -> bool {
        let ledger = self.ledger;
        self.viewer.is_none_or(|viewer| {
            ledger.may_list(viewer, association)
                && (!ledger.config.accounting.private_data.usage || ledger.is_concerned(viewer, association))
        })
    }

    fn associations(&self) -> Vec<AssociationLimits> {
        let Ledger { directory, meters, shares, .. } = self.ledger;
        let mut level_shares = BTreeMap::<u32, u64>::new();
        for association in directory.associations.values() {
            *level_shares.entry(association.parent).or_default() += u64::from(association.shares.unwrap_or(0));
        }
        let everyones = meters.used(Meter::Association(ROOT_ASSOCIATION), &BILLING, self.now);
        let mut rows = Vec::new();
        for (_, association) in directory.tree() {
            let is_asked = is_among(&self.query.accounts, &association.account)
                && (!association.is_user() || self.is_asked_user(&association.user));
            if !is_asked || !self.may_see_use(association) {
                continue;
            }
            let meter = Meter::Association(association.id);
            let mut settings = self.ledger.association_record(association, Entity::Association, false);
            put(&mut settings, "UID", self.uid_text(&association.user));
            let limits = self.ledger.effective(association).limits;
            let share = shares.get(&association.id).copied().unwrap_or_default();
            let raw_usage = meters.used(meter, &BILLING, self.now);
            rows.push(AssociationLimits {
                settings,
                gauges: self.gauges(meter, &limits, None, &[Scope::Group, Scope::User, Scope::Job]),
                norm_shares: share.shares,
                level_shares: level_shares.get(&association.parent).copied().unwrap_or(0),
                fair_share: share.factor.unwrap_or(0.0),
                raw_usage,
                norm_usage: if everyones > 0.0 { raw_usage / everyones } else { 0.0 },
                effective_usage: share.usage,
            });
        }
        rows
    }

    fn qos(&self, qos: &Qos) -> QosLimits {
        let Ledger { config, directory, identities, meters, .. } = self.ledger;
        let gauges = |meter, scopes: &[Scope]| self.gauges(meter, &qos.limits, Some(qos), scopes);
        let mut row = QosLimits {
            settings: Ledger::qos_record(qos),
            gauges: gauges(Meter::Qos(qos.id), &[Scope::Group, Scope::Job]),
            raw_usage: meters.used(Meter::Qos(qos.id), &BILLING, self.now),
            ..QosLimits::default()
        };
        for meter in meters.in_use_between(Meter::QosAccount(qos.id, 0), Meter::QosAccount(qos.id, u32::MAX)) {
            if let Meter::QosAccount(_, id) = meter
                && let Some(account) = directory.association(id).filter(|account| self.may_see_use(account))
            {
                row.accounts.push((account.account.clone(), gauges(meter, &[Scope::Account])));
            }
        }
        let private = config.accounting.private_data;
        let viewer = if private.usage || private.users { self.viewer } else { None };
        for meter in meters.in_use_between(Meter::QosUser(qos.id, 0), Meter::QosUser(qos.id, u32::MAX)) {
            let Meter::QosUser(_, uid) = meter else { continue };
            let own = identities.person(uid).map(|person| person.name.as_str()).or(identities.names_of(uid).next());
            let own = own.map_or_else(|| uid.to_string(), str::to_owned);
            if viewer.is_none_or(|viewer| viewer == self.ledger.name_for(uid, &own)) {
                row.users.push((own, uid, gauges(meter, &[Scope::User])));
            }
        }
        row
    }

    /// The limits of these scopes, which are those of a QOS if one is given.
    fn gauges(&self, meter: Meter, limits: &Limits, qos: Option<&Qos>, scopes: &[Scope]) -> Gauges {
        let mut gauges = Gauges::new();
        let mut add = |key: &str, tres: &str, limit: Option<u64>, used: f64| {
            if limit.is_some() || used > 0.0 {
                gauges.push(Gauge { key: key.to_owned(), tres: tres.to_owned(), limit, used });
            }
        };
        for count in Count::ALL.into_iter().filter(|count| scopes.contains(&count.scope())) {
            add(count.key(qos.is_some()), "", limits.counts.get(&count).copied(), self.counted(meter, count));
        }
        let applies = |quota: &Quota| scopes.contains(&quota.scope()) && (qos.is_some() || !quota.is_only_for_qos());
        for quota in Quota::ALL.into_iter().filter(applies) {
            for name in &self.tres {
                let mut limit = limits.quotas.get(&quota).and_then(|tres| tres.find(name));
                if let Some(qos) = qos {
                    limit =
                        limit.map(|value| self.ledger.absolute_limit(qos, quota, name, value, self.partition_of(qos)));
                }
                add(quota.key(), name.as_str(), limit, self.taken(meter, quota, name));
            }
        }
        gauges
    }

    /// The first partition whose own QOS this is, or else no name.
    fn partition_of(&self, qos: &Qos) -> &str {
        let has_it = |name: &&String| self.ledger.partition_qos(name).is_some_and(|own| own.id == qos.id);
        self.ledger.site.partitions.keys().find(has_it).map_or("", String::as_str)
    }

    fn counted(&self, meter: Meter, count: Count) -> f64 {
        let meters = &self.ledger.meters;
        let jobs = match count {
            Count::GrpJobs | Count::MaxJobs | Count::MaxJobsPerAccount => {
                meters.running(meter).map_or(0, |load| load.jobs)
            }
            Count::GrpSubmit | Count::MaxSubmit | Count::MaxSubmitPerAccount => meters.submitted(meter),
            Count::GrpAccrue | Count::MaxAccrue | Count::MaxAccruePerAccount => {
                self.accruing.get(&meter).copied().unwrap_or(0)
            }
            Count::GrpWall => return meters.used(meter, &Measure::Wall, self.now) / 60.0,
            Count::MaxWall | Count::MinPriorityToReserve => 0,
        };
        jobs as f64
    }

    fn taken(&self, meter: Meter, quota: Quota, name: &TresName) -> f64 {
        let meters = &self.ledger.meters;
        let measure = Measure::Tres(name.clone());
        match quota {
            Quota::Grp | Quota::MaxPerAccount | Quota::MaxPerUser => match meters.running(meter) {
                Some(load) if *name == TresName::Node => load.distinct_nodes() as f64,
                Some(load) => load.tres.amount(name).to_f64(),
                None => 0.0,
            },
            Quota::GrpMinutes => (meters.used(meter, &measure, self.now) / 60.0).floor(),
            // A minute that has begun is still to come.
            Quota::GrpRunMinutes | Quota::RunMinutesPerAccount | Quota::RunMinutesPerUser => {
                (meters.committed(meter, &measure, self.now) / 60.0).ceil()
            }
            Quota::MaxPerJob | Quota::MaxPerNode | Quota::MaxMinutesPerJob | Quota::MinPerJob => 0.0,
        }
    }
}
