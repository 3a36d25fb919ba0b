//! What a job demands of each partition, and what rules it out there whatever else runs.

use std::rc::Rc;
use std::sync::Arc;

use conf::PartitionState;
use conf::units::format_minutes;
use proto::Refusal;
use select_tres::{Rejection, Request};

use super::shapes::Shape;
use super::{Admission, Machines};
use crate::accounts::{Applicant, Blocked, Standing, Tres};
use crate::description::Spec;
use crate::model::{Demand, Gang, Job, Lane, Part, Partition};
use crate::nodes::NodeTable;
use crate::reason::Reason;
use crate::refusal::Refused;

pub(crate) struct Verdict {
    pub lane: Lane,
    /// Missing where the request makes no sense in the partition.
    pub demand: Option<Arc<Demand>>,
    pub obstacle: Option<Obstacle>,
}

/// Why a job cannot start in a partition until the job or the site is changed.
pub(crate) struct Obstacle {
    /// For a job that is in the queue already.
    pub reason: Reason,
    /// For a new job.
    pub refusal: Refusal,
    pub severity: Severity,
}

/// What an obstacle means for a new job.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Severity {
    /// The job is accepted, and waits.
    Waits,
    /// EnforcePartLimits decides.
    PartitionLimit,
    Refused,
}

/// In the order of the job's partitions. A partition has several where the job could run in several reservations.
#[derive(Clone)]
pub(crate) struct Verdicts(pub Rc<[Verdict]>);

impl Verdict {
    pub fn usable(&self) -> Option<&Arc<Demand>> {
        if self.obstacle.is_none() { self.demand.as_ref() } else { None }
    }
}

impl Verdicts {
    pub fn usable(&self) -> impl Iterator<Item = &Arc<Demand>> {
        self.0.iter().filter_map(Verdict::usable)
    }

    /// For verdicts that were just made: has them use the job's own copy of its request, so that only one is kept.
    pub fn sharing_with(mut self, job: &Job) -> Self {
        let verdicts = Rc::get_mut(&mut self.0).into_iter().flatten();
        for demand in verdicts.filter_map(|verdict| Arc::get_mut(verdict.demand.as_mut()?)) {
            if demand.request == job.request && demand.tres == job.requested {
                demand.request = job.request.clone();
                demand.tres = job.requested.clone();
            }
        }
        self
    }

    pub fn obstacles(&self) -> impl Iterator<Item = &Obstacle> {
        self.0.iter().filter_map(|verdict| verdict.obstacle.as_ref())
    }

    /// The demand that stands for the job in queries.
    pub fn leading(&self) -> Option<&Arc<Demand>> {
        self.usable().next().or_else(|| self.0.iter().find_map(|verdict| verdict.demand.as_ref()))
    }

    /// For a later job of a gang, which keeps to the first reservation that suits it.
    pub fn part(&self) -> Part {
        let first = self.usable().next().map(|demand| &demand.lane.reservation);
        self.usable().filter(|demand| Some(&demand.lane.reservation) == first).cloned().collect()
    }

    /// For the first job of a gang: the gang, once for each partition that this job can use.
    pub fn gangs(&self, later: &[Part]) -> Vec<Gang> {
        self.usable().filter_map(|demand| Gang::new(demand.clone(), later)).collect()
    }
}

pub(super) fn applicant<'a>(spec: &'a Spec, partition: &'a str) -> Applicant<'a> {
    Applicant {
        uid: spec.owner.uid,
        user: &spec.owner.user,
        account: spec.details.account.as_deref(),
        qos: spec.details.qos.as_deref(),
        qos_by_operator: spec.details.qos_by_operator,
        partition,
    }
}

/// For `map_err`: an obstacle for which a new job is refused.
pub(super) fn barred(reason: Reason) -> impl FnOnce(Refusal) -> Obstacle {
    move |refusal| Obstacle { reason, refusal, severity: Severity::Refused }
}

fn blocked(severity: Severity) -> impl FnOnce(Blocked) -> Obstacle {
    move |blocked| Obstacle { refusal: blocked.refusal(), reason: blocked.reason, severity }
}

pub(super) fn rejected(rejection: &Rejection) -> Obstacle {
    let mut refusal = Refusal::new(rejection.phrase()).note(rejection.note());
    match rejection {
        Rejection::NodeLimit { .. } => {
            return Obstacle { reason: Reason::PartitionNodeLimit, refusal, severity: Severity::PartitionLimit };
        }
        Rejection::Never { first_line, .. } => refusal.limit = first_line.map(str::to_owned),
        _ => {}
    }
    barred(Reason::BadConstraints)(refusal)
}

impl Admission {
    pub fn verdicts(&mut self, spec: &Spec, machines: Machines) -> Verdicts {
        Verdicts(spec.details.partitions.iter().flat_map(|name| self.verdicts_in(spec, name, machines)).collect())
    }

    pub(super) fn verdict(
        &mut self,
        spec: &Spec,
        partition: &str,
        reservation: Option<&str>,
        machines: Machines,
    ) -> Verdict {
        let lane = Lane { partition: partition.into(), reservation: reservation.map(Into::into) };
        match self.resolve(spec, partition, machines) {
            Ok((mut demand, partition, shape)) => {
                demand.lane.reservation.clone_from(&lane.reservation);
                demand.is_drawn = reservation.is_some() && spec.details.reservation.is_none();
                let obstacle = self.check(spec, &demand, &partition, &shape, machines).err();
                Verdict { lane, demand: Some(Arc::new(demand)), obstacle }
            }
            Err(refusal) => Verdict { lane, demand: None, obstacle: Some(barred(Reason::PartitionConfig)(refusal)) },
        }
    }

    /// What the job demands of one partition, whether or not it can have it.
    pub fn demand(&mut self, spec: &Spec, partition: &str, machines: Machines) -> Option<Demand> {
        self.resolve(spec, partition, machines).ok().map(|(demand, ..)| demand)
    }

    /// The part of that which queries show: its request, and the least that this comes to.
    pub fn request(
        &mut self,
        spec: &Spec,
        name: &str,
        standing: Standing,
        nodes: &NodeTable,
    ) -> Option<(Arc<Request>, Arc<Tres>)> {
        let partition = self.policy.partition(name)?;
        let waived = self.ledger.exemptions(standing);
        let shape = self.shapes.resolve(&self.policy, nodes, &spec.ask, &partition.config, &waived).ok()?;
        Some((shape.request, self.licensed(shape.tres, spec, name)))
    }

    fn licensed(&self, tres: Arc<Tres>, spec: &Spec, partition: &str) -> Arc<Tres> {
        match &spec.details.licenses[..] {
            [] => tres,
            licenses => Arc::new(self.with_licenses(Tres::clone(&tres), licenses, partition)),
        }
    }

    /// Where a job stands, even if its request makes no sense in the partition.
    pub fn standing(&self, spec: &Spec, partition: &str) -> Standing {
        self.ledger.standing(&applicant(spec, partition))
    }

    fn resolve(
        &mut self,
        spec: &Spec,
        name: &str,
        machines: Machines,
    ) -> Result<(Demand, Arc<Partition>, Shape), Refusal> {
        let partition = self.partition_named(name)?.clone();
        let details = &spec.details;
        let standing = self.standing(spec, name);
        let waived = self.ledger.exemptions(standing);
        let shape = self.shapes.resolve(&self.policy, machines.nodes, &spec.ask, &partition.config, &waived)?;
        let tres = self.licensed(shape.tres.clone(), spec, name);
        let mut demand = Demand {
            lane: Lane { partition: name.into(), reservation: details.reservation.clone() },
            is_drawn: false,
            request: shape.request.clone(),
            tres,
            standing,
            time_limit: None,
            time_min: details.time_min,
            licenses: details.licenses.clone(),
            time_by_operator: details.time_by_operator,
            nice: spec.priority_drop(),
            priority: details.priority,
            may_borrow: !self.loans.is_active() || spec.may_borrow(),
        };
        let max_time = if waived.time_limit { None } else { partition.config.max_time_mins };
        let allowed = max_time.into_iter().chain(self.ledger.max_wall(&demand.claim())).min();
        let capped = |minutes: Option<u32>| minutes.into_iter().chain(allowed).min();
        demand.time_limit = match details.asked_time_limit.map(|minutes| (minutes > 0).then_some(minutes)) {
            None => capped(partition.config.default_time_mins.or(partition.config.max_time_mins)),
            Some(asked) if details.time_by_operator => asked,
            // With --time-min it takes what it can get.
            Some(asked) if details.time_min.zip(allowed).is_some_and(|(least, most)| least <= most) => capped(asked),
            Some(asked) => asked,
        };
        Ok((demand, partition, shape))
    }

    /// The gravest obstacle comes first.
    fn check(
        &self,
        spec: &Spec,
        demand: &Demand,
        partition: &Partition,
        shape: &Shape,
        machines: Machines,
    ) -> Result<(), Obstacle> {
        let config = &partition.config;
        let name = &config.name;
        let waits = |reason, refusal| Err(Obstacle { reason, refusal, severity: Severity::Waits });

        self.check_entry(spec, partition).map_err(barred(Reason::PartitionConfig))?;
        self.check_qos_entry(spec, demand.standing).map_err(barred(Reason::InvalidQos))?;
        self.check_label(spec).map_err(barred(Reason::InvalidLabel))?;
        self.check_site_rules(&spec.ask).map_err(barred(Reason::BadConstraints))?;
        let fits =
            shape.fits.get_or_init(|| machines.capacity.cluster().could_ever_fit(&demand.request, &partition.nodes));
        fits.as_ref().map_err(|rejection| self.misfit(partition, rejection))?;
        if let Some(reservation) = &demand.lane.reservation {
            self.check_reservation(spec, demand, partition, reservation, machines)?;
        }

        if let Some(most) = config.max_time_mins
            && !self.ledger.exemptions(demand.standing).time_limit
            && !demand.time_by_operator
            && demand.time_limit.is_none_or(|minutes| minutes > most)
        {
            let asked = format_minutes(demand.time_limit);
            let note = format!(
                "the time limit is {asked}, and partition {name} allows at most {}",
                format_minutes(Some(most))
            );
            let refusal = Refused::TimeLimit.note(note);
            return Err(Obstacle { reason: Reason::PartitionTimeLimit, refusal, severity: Severity::PartitionLimit });
        }
        let applicant = applicant(spec, name);
        let access = self.ledger.check_access(demand.standing, applicant.account, applicant.qos, name);
        access.map_err(blocked(Severity::PartitionLimit))?;

        self.ledger.check_alone(&demand.claim()).map_err(blocked(Severity::Waits))?;
        if self.config.accounting.enforce.associations
            && let Some((reason, refusal)) = self.ledger.withdrawn(&applicant)
        {
            return waits(reason, refusal);
        }
        let closed = || Refused::PartitionDown.note(format!("partition {name} is {}", config.state.name()));
        match config.state {
            PartitionState::Down => waits(Reason::PartitionDown, closed()),
            PartitionState::Inactive => waits(Reason::PartitionInactive, closed()),
            PartitionState::Up | PartitionState::Drain => Ok(()),
        }
    }

    /// Where nodes come and go, those that the job needs may be still to come.
    fn misfit(&self, partition: &Partition, rejection: &Rejection) -> Obstacle {
        let obstacle = rejected(rejection);
        match rejection {
            Rejection::UnknownFeature(_) if self.config.scheduler.ignore_constraint_validation => {
                Obstacle { severity: Severity::Waits, ..obstacle }
            }
            Rejection::Never { .. } if partition.nodes.is_empty() => {
                Obstacle { reason: Reason::PartitionConfig, severity: Severity::PartitionLimit, ..obstacle }
            }
            _ => obstacle,
        }
    }
}
