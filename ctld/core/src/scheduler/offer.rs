//! The jobs that may be made to give way to one job. They are judged one at a time, as a search comes to them.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use itertools::Itertools;
use proto::{JobId, Time};
use select_tres::FOREVER;

use super::victim::Victim;
use crate::accounts::{Contender, Preemption};
use crate::admission::{Reclaimable, ReclaimingOrder};
use crate::model::Job;
use crate::site::Site;
use crate::timers::{Timer, Timers};

/// The least is the most expendable.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Order {
    Reclaimed(ReclaimingOrder),
    Preempted {
        /// Only under `youngest_first`.
        start: Reverse<Option<Time>>,
        rank: u32,
        nodes: usize,
        age: Reverse<(Time, JobId)>,
    },
}

/// A cohort that the contender may preempt.
struct Open<'a> {
    rank: u32,
    nodes: usize,
    jobs: &'a BTreeSet<(Time, JobId)>,
    /// Those that started later are exempt.
    started_by: Time,
}

pub(super) struct Offer<'a> {
    site: &'a Site<'a>,
    reclaimable: Option<Reclaimable<'a>>,
    contender: Option<Contender<'a>>,
    open: Vec<Open<'a>>,
    is_acceptable: Box<dyn Fn(&Victim) -> bool + 'a>,
}

impl<'a> Offer<'a> {
    pub fn of_nobody(site: &'a Site<'a>) -> Self {
        Self { site, reclaimable: None, contender: None, open: Vec::new(), is_acceptable: Box::new(|_| true) }
    }

    /// The jobs that the contender may preempt. The scheduler is woken when one more stops being exempt.
    pub fn to_preempt(site: &'a Site<'a>, timers: &mut Timers, contender: Contender<'a>) -> Self {
        let mut open = Vec::new();
        for (cohort, jobs) in site.capacity.cohorts().iter() {
            let weakest = Contender { standing: cohort.standing, partition: &cohort.partition, priority: 0 };
            let Some(terms) = site.admission.ledger.preemption(&contender, &weakest) else { continue };
            let started_by = site.now.saturating_sub_unsigned(terms.exempt_seconds);
            if let Some(&(start, _)) = jobs.range((started_by + 1, 0)..).next() {
                timers.set_no_later_than(Timer::Schedule, exempt_until(start, &terms));
            }
            open.push(Open { rank: terms.rank, nodes: cohort.nodes, jobs, started_by });
        }
        Self { contender: Some(contender), open, ..Self::of_nobody(site) }
    }

    /// These come before all others.
    pub fn with_reclaimable(self, reclaimable: Reclaimable<'a>) -> Self {
        Self { reclaimable: Some(reclaimable), ..self }
    }

    pub fn limited_to(self, is_acceptable: impl Fn(&Victim) -> bool + 'a) -> Self {
        Self { is_acceptable: Box::new(is_acceptable), ..self }
    }

    pub fn is_empty(&self) -> bool {
        self.in_order().all(|id| self.victim(id).is_none())
    }

    /// Every victim, the most expendable first, among some jobs that are none.
    pub fn in_order(&self) -> impl Iterator<Item = JobId> + '_ {
        let cohorts = self.open.iter().map(move |open| {
            let youngest_first = open.jobs.range(..=(open.started_by, JobId::MAX)).rev();
            youngest_first.map(move |&age| (self.order(open.rank, open.nodes, age), age.1))
        });
        self.reclaimable.iter().flat_map(Reclaimable::in_order).chain(cohorts.kmerge().map(|(_, id)| id))
    }

    pub fn victim(&self, id: JobId) -> Option<(Order, Victim)> {
        let reclaimed = self.reclaimable.as_ref().and_then(|reclaimable| reclaimable.order_of(id));
        let (order, terms) = match reclaimed {
            Some(order) => {
                let job = self.site.jobs.get(id)?;
                let terms = self.site.admission.ledger.reclaiming(job.standing, &job.run()?.placement.partition);
                (Order::Reclaimed(order), terms)
            }
            None => self.preempted(id)?,
        };
        let victim = Victim { job: id, terms };
        (self.is_acceptable)(&victim).then_some((order, victim))
    }

    fn preempted(&self, id: JobId) -> Option<(Order, Preemption)> {
        let site = self.site;
        let contender = self.contender.as_ref()?;
        let terms_for = |job: &Job| {
            let partition = &job.run()?.placement.partition;
            if site.admission.loans().shield(job.id, contender.standing) {
                return None;
            }
            let own = Contender { standing: job.standing, partition, priority: site.admission.priority(job) };
            site.admission.ledger.preemption(contender, &own)
        };
        let job = site.jobs.get(id).filter(|job| !job.has_ended() && !site.capacity.leaving().contains(&id))?;
        let run = job.run()?;
        let terms = terms_for(job)?;
        // Preempting one job of a gang ends them all, so each must be open to it.
        let is_gang_open =
            job.spec.het.is_none() || site.jobs.gang(job).all(|part| !part.is_started() || terms_for(part).is_some());
        let cannot_stop = Victim { job: id, terms }.is_suspended() && !job.is_ready();
        if !is_gang_open || cannot_stop || exempt_until(run.start, &terms) > site.now {
            return None;
        }
        Some((self.order(terms.rank, run.placement.nodes.len(), (run.start, id)), terms))
    }

    fn order(&self, rank: u32, nodes: usize, age: (Time, JobId)) -> Order {
        let start = Reverse(self.site.config.preempt.youngest_first.then_some(age.0));
        Order::Preempted { start, rank, nodes, age: Reverse(age) }
    }
}

fn exempt_until(start: Time, terms: &Preemption) -> Time {
    start.saturating_add_unsigned(terms.exempt_seconds).min(FOREVER)
}
