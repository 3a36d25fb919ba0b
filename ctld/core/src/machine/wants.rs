//! What a job wants of one partition, and what rules it out there whatever else runs.

use std::sync::{Arc, OnceLock};

use conf::PartitionState;
use conf::units::format_minutes;
use proto::Refusal;
use select_tres::{FOREVER, Rejection, Request};

use super::Core;
use crate::accounts::{Applicant, Blocked, Claim, Standing, Tres, TresName};
use crate::model::{Partition, Reason, Spec};

/// Jobs in one lane compete for the same nodes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Lane {
    pub partition: String,
    pub reservation: Option<String>,
}

/// All that the scheduler knows of a waiting job but its age. If one job with this cannot start, neither can another.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Want {
    pub lane: Lane,
    pub request: Arc<Request>,
    pub standing: Standing,
    /// In minutes, with defaults applied.
    pub time_limit: Option<u32>,
    pub time_min: Option<u32>,
    pub licenses: Vec<(String, u32)>,
    pub nice: i32,
    pub priority: Option<u32>,
    /// The later components of a heterogeneous job, each with the partitions that it can use.
    pub components: Vec<Vec<Alternative>>,
}

/// What a component wants of one partition, and the least that this comes to.
pub(super) type Alternative = (Want, Arc<Tres>);

#[derive(Clone)]
pub(super) struct Wanted {
    pub want: Want,
    /// The least that it comes to, with licenses and billing.
    pub tres: Arc<Tres>,
    fits: Arc<OnceLock<Result<(), Rejection>>>,
}

/// Why a job cannot start in a partition until the job or the site is changed.
pub(super) struct Unfit {
    pub reason: Reason,
    pub refusal: Refusal,
    pub gravity: Gravity,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Gravity {
    /// The job is accepted, and waits.
    Waits,
    /// EnforcePartLimits decides.
    PartitionLimit,
    /// The job is refused.
    Never,
}

impl Want {
    pub fn claim<'a>(&'a self, tres: &'a Tres) -> Claim<'a> {
        Claim {
            standing: self.standing,
            partition: &self.lane.partition,
            tres,
            per_node: None,
            time_limit: self.time_limit,
        }
    }

    /// How long it may run, in seconds; [`FOREVER`] without a limit.
    pub fn duration(&self) -> i64 {
        self.time_limit.map_or(FOREVER, |minutes| i64::from(minutes) * 60)
    }

    pub fn shortest_duration(&self) -> i64 {
        self.time_min.map_or(FOREVER, |minutes| i64::from(minutes) * 60).min(self.duration())
    }
}

pub(super) fn applicant<'a>(spec: &'a Spec, partition: &'a str) -> Applicant<'a> {
    let (owner, details) = (&spec.owner, &spec.details);
    Applicant {
        uid: owner.uid,
        user: &owner.user,
        account: details.account.as_deref(),
        qos: details.qos.as_deref(),
        partition,
    }
}

fn unfit(reason: Reason, gravity: Gravity, phrase: &str, note: String) -> Unfit {
    Unfit { reason, refusal: Refusal::new(phrase).note(note), gravity }
}

fn blocked(gravity: Gravity) -> impl Fn(Blocked) -> Unfit {
    move |blocked| Unfit { refusal: blocked.refusal(), reason: Reason::text(blocked.reason), gravity }
}

impl Core {
    pub(super) fn partition_named(&self, name: &str) -> Result<Arc<Partition>, Refusal> {
        self.state.partition(name).cloned().ok_or_else(|| {
            let shown = self.state.partitions.iter().filter(|partition| !partition.config.hidden);
            let names: Vec<&str> = shown.map(|partition| partition.config.name.as_str()).collect();
            let refusal = Refusal::new("Invalid partition name specified");
            match self.state.config.accounting.private_data.partitions {
                true => refusal.note(format!("there is no partition {name}")),
                false => refusal.note(format!("there is no partition {name}; there are {}", names.join(", "))),
            }
        })
    }

    pub(super) fn want_in(&mut self, spec: &Spec, name: &str) -> Result<Wanted, Refusal> {
        let (partition, details) = (self.partition_named(name)?, &spec.details);
        let standing = self.state.ledger.standing(&applicant(spec, name));
        let waived = self.state.ledger.exemptions(standing);
        let shape = self.shape(&spec.ask, &partition, &waived)?;
        let tres = match &details.licenses[..] {
            [] => shape.tres,
            licenses => Arc::new(self.with_licenses(Tres::clone(&shape.tres), licenses, name)),
        };
        let mut want = Want {
            lane: Lane { partition: name.into(), reservation: details.reservation.clone() },
            request: shape.request,
            standing,
            time_limit: None,
            time_min: details.time_min,
            licenses: details.licenses.clone(),
            nice: details.nice,
            priority: details.priority,
            components: Vec::new(),
        };
        let longest = partition.config.max_time_mins.filter(|_| !waived.time_limit);
        let allowed = [longest, self.state.ledger.max_wall(&want.claim(&tres))].into_iter().flatten().min();
        let capped = |minutes: Option<u32>| minutes.into_iter().chain(allowed).min();
        want.time_limit = match details.asked_time_limit.map(|minutes| Some(minutes).filter(|&minutes| minutes > 0)) {
            None => capped(partition.config.default_time_mins.or(partition.config.max_time_mins)),
            // With --time-min it takes what it can get.
            Some(asked) if details.time_min.is_some_and(|least| allowed.is_some_and(|most| least <= most)) => {
                capped(asked)
            }
            Some(asked) => asked,
        };
        Ok(Wanted { want, tres, fits: shape.fits })
    }

    /// Adds licenses to a job's resources, and bills the whole.
    pub(super) fn with_licenses(&self, mut tres: Tres, licenses: &[(String, u32)], partition: &str) -> Tres {
        for (name, count) in licenses {
            tres.add(TresName::license(name), u64::from(*count));
        }
        self.state.ledger.bill(partition, &mut tres);
        tres
    }

    /// The gravest cause comes first.
    pub(super) fn check_fit(&self, spec: &Spec, wanted: &Wanted) -> Result<(), Unfit> {
        let Wanted { want, tres, fits } = wanted;
        let name = &want.lane.partition;
        let partition = self.partition_named(name).map_err(Unfit::unresolved)?;
        let (config, ledger) = (&partition.config, &self.state.ledger);
        self.check_entry(spec, &partition).map_err(Unfit::barred(Reason::PARTITION_CONFIG))?;
        self.check_qos_entry(spec, want.standing).map_err(Unfit::barred(Reason::word("InvalidQOS")))?;
        self.check_label(spec).map_err(Unfit::barred(Reason::word("InvalidMCSLabel")))?;
        self.check_site_rules(&spec.ask).map_err(Unfit::barred(Reason::BAD_CONSTRAINTS))?;
        if let Err(rejection) = fits.get_or_init(|| self.state.cluster.could_ever_fit(&want.request, &partition.nodes))
        {
            return Err(rejected(rejection));
        }
        if let Some(reservation) = &want.lane.reservation {
            self.check_reservation(spec, reservation)?;
            let fits = self.state.cluster.could_ever_fit(&want.request, &self.candidates(want));
            fits.map_err(|rejection| {
                let unfit = rejected(&rejection);
                Unfit {
                    refusal: unfit.refusal.note(format!("only the nodes of reservation {reservation} count")),
                    ..unfit
                }
            })?;
        }
        let longest = config.max_time_mins.filter(|_| !ledger.exemptions(want.standing).time_limit);
        if longest.is_some_and(|most| want.time_limit.is_none_or(|minutes| minutes > most)) {
            let (asked, most) = (format_minutes(want.time_limit), format_minutes(longest));
            let phrase = "Requested time limit is invalid (missing or exceeds some limit)";
            let note = format!("the time limit is {asked}, and partition {name} allows at most {most}");
            return Err(unfit(Reason::PARTITION_TIME_LIMIT, Gravity::PartitionLimit, phrase, note));
        }
        let (account, qos) = (spec.details.account.as_deref(), spec.details.qos.as_deref());
        ledger.check_access(want.standing, account, qos, name).map_err(blocked(Gravity::PartitionLimit))?;
        ledger.check_alone(&want.claim(tres)).map_err(blocked(Gravity::Waits))?;
        if self.state.config.accounting.enforce.associations && ledger.admit(&applicant(spec, name)).is_err() {
            let note = "its user no longer has that account or QOS".into();
            return Err(unfit(Reason::INVALID_ACCOUNT, Gravity::Waits, "Invalid account", note));
        }
        let closed = |reason| {
            let note = format!("partition {name} is {}", config.state.name());
            Err(unfit(reason, Gravity::Waits, "Requested partition configuration not available now", note))
        };
        match config.state {
            PartitionState::Down => closed(Reason::PARTITION_DOWN),
            PartitionState::Inactive => closed(Reason::PARTITION_INACTIVE),
            PartitionState::Up | PartitionState::Drain => Ok(()),
        }
    }

    /// What the job wants of each partition that it names, and whether it can have it.
    pub(super) fn wants(&mut self, spec: &Spec) -> Vec<Prospect> {
        let prospect = |name: &String| match self.want_in(spec, name) {
            Ok(wanted) => Prospect { unfit: self.check_fit(spec, &wanted).err(), wanted: Some(wanted) },
            Err(refusal) => Prospect { wanted: None, unfit: Some(Unfit::unresolved(refusal)) },
        };
        spec.details.partitions.iter().map(prospect).collect()
    }
}

pub(super) struct Prospect {
    /// Missing where the request makes no sense in the partition.
    pub wanted: Option<Wanted>,
    pub unfit: Option<Unfit>,
}

impl Prospect {
    pub fn usable(&self) -> Option<&Wanted> {
        self.wanted.as_ref().filter(|_| self.unfit.is_none())
    }

    /// The one that stands for the job in queries.
    pub fn leading(all: &[Self]) -> Option<&Wanted> {
        all.iter().find_map(Self::usable).or_else(|| all.iter().find_map(|prospect| prospect.wanted.as_ref()))
    }
}

impl Unfit {
    fn barred(reason: Reason) -> impl FnOnce(Refusal) -> Self {
        move |refusal| Self { reason, refusal, gravity: Gravity::Never }
    }

    fn unresolved(refusal: Refusal) -> Self {
        Self { reason: Reason::PARTITION_CONFIG, refusal, gravity: Gravity::Never }
    }
}

fn rejected(rejection: &Rejection) -> Unfit {
    let mut unfit = match rejection {
        Rejection::NodeLimit { .. } => {
            unfit(Reason::PARTITION_NODE_LIMIT, Gravity::PartitionLimit, rejection.phrase(), rejection.note())
        }
        _ => unfit(Reason::BAD_CONSTRAINTS, Gravity::Never, rejection.phrase(), rejection.note()),
    };
    if matches!(rejection, Rejection::Never { memory: true, .. }) {
        unfit.refusal.limit = Some("Memory specification can not be satisfied".into());
        unfit.refusal.phrase = "Requested node configuration is not available".into();
    }
    unfit
}
