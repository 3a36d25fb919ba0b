//! Licenses: reading a request for them, and counting those in use.

use std::collections::BTreeMap;

use proto::Refusal;

use super::queue::Wake;
use super::scheduler::Stall;
use super::wants::Want;
use super::{Core, recurrence};
use crate::model::{Job, License, Reason, Reservation};

/// What a job or a component needs of one license, together with the components before it.
pub(super) struct Demand<'a> {
    pub want: &'a Want,
    pub name: &'a str,
    pub count: u32,
}

/// What jobs that wait need, by the license's name and then by the jobs' reservation.
#[derive(Default)]
pub(super) struct KeptLicenses(BTreeMap<String, BTreeMap<Option<String>, u32>>);

/// The job, and one choice for each later component: the licenses are the same in every partition.
fn components(first: &Want) -> impl Iterator<Item = &Want> {
    std::iter::once(first).chain(first.components.iter().filter_map(|choices| Some(&choices.first()?.0)))
}

impl<'a> Demand<'a> {
    pub fn all(first: &'a Want) -> Vec<Self> {
        let (mut demands, mut sums) = (Vec::new(), BTreeMap::<&str, u32>::new());
        for want in components(first) {
            for (name, count) in want.licenses.iter().filter(|(_, count)| *count > 0) {
                let sum = sums.entry(name).or_default();
                *sum = sum.saturating_add(*count);
                demands.push(Self { want, name, count: *sum });
            }
        }
        demands
    }
}

impl KeptLicenses {
    pub fn keep_for(&mut self, first: &Want) {
        for want in components(first) {
            for (name, count) in &want.licenses {
                let kept = self.0.entry(name.clone()).or_default().entry(want.lane.reservation.clone()).or_default();
                *kept = kept.saturating_add(*count);
            }
        }
    }

    /// Whether some job already waits for each license that this one needs.
    pub fn has_all_of(&self, want: &Want) -> bool {
        Demand::all(want).iter().all(|demand| self.0.contains_key(demand.name))
    }
}

pub(super) fn reserved_count(reservation: &Reservation, name: &str) -> Option<u32> {
    reservation.licenses.iter().find(|(own, _)| own == name).map(|(_, count)| *count)
}

impl Core {
    pub(super) fn count_licenses(&mut self, job: &Job, change: fn(u32, u32) -> u32) {
        for (name, count) in &job.details().licenses {
            if let Some(license) = self.state.licenses.get_mut(name) {
                license.used = change(license.used, *count);
            }
            let holders = self.scheduler.license_holders.entry(name.clone()).or_default();
            let held = change(holders.remove(&job.id).unwrap_or(0), *count);
            if held > 0 {
                holders.insert(job.id, held);
            }
            if let Some(reservation) = &job.details().reservation {
                let key = (reservation.clone(), name.clone());
                let used = change(self.tallies.reserved_licenses.remove(&key).unwrap_or(0), *count);
                self.tallies.reserved_licenses.extend((used > 0).then_some((key, used)));
            }
        }
    }

    /// Reads `NAME[:COUNT],...`.
    pub(super) fn read_licenses(&self, text: &str) -> Result<Vec<(String, u32)>, Refusal> {
        let invalid = |cause: String| Refusal::new("Invalid license specification").note(cause);
        let mut licenses: Vec<(String, u32)> = Vec::new();
        for item in text.split([',', ';']).filter(|item| !item.is_empty()) {
            let (name, count) = item.split_once([':', '=']).unwrap_or((item, "1"));
            let count: u32 = count.parse().map_err(|_| invalid(format!("'{count}' is not a number of licenses")))?;
            let license =
                self.state.licenses.get(name).ok_or_else(|| invalid(format!("there is no license {name}")))?;
            let earlier = licenses.iter().position(|(other, _)| other == name).map(|at| licenses.remove(at).1);
            let count = count.saturating_add(earlier.unwrap_or(0));
            if count > license.total {
                return Err(invalid(format!(
                    "{count} {name} licenses were requested; the cluster has {}",
                    license.total
                )));
            }
            licenses.push((name.into(), count));
        }
        Ok(licenses)
    }

    pub(super) fn license(&self, name: &str) -> License {
        self.state.licenses.get(name).copied().unwrap_or_default()
    }

    /// The reservations other than the job's own that have this license, each with how many.
    pub(super) fn licenses_of_others(&self, demand: &Demand) -> Vec<(&Reservation, u32)> {
        let all = self.reserved.iter().map(|reserved| &*reserved.reservation);
        let others = all.filter(|other| Some(&other.name) != demand.want.lane.reservation.as_ref());
        others.filter_map(|other| Some((other, reserved_count(other, demand.name)?))).collect()
    }

    /// The most that these take at one moment of a run from now on.
    fn most_set_aside(&self, reserved: &[(&Reservation, u32)], want: &Want, duration: i64) -> u32 {
        let end = self.now + self.time_on_nodes(want, duration);
        recurrence::peak(reserved, &self.state.config.time_zone, self.now, end)
    }

    /// How many the job could have for a run from now on, if no job held any.
    pub(super) fn unreserved_licenses(&self, demand: &Demand, duration: i64) -> u32 {
        let set_aside = self.most_set_aside(&self.licenses_of_others(demand), demand.want, duration);
        self.license(demand.name).total.saturating_sub(set_aside)
    }

    fn free_licenses(&self, demand: &Demand, duration: i64) -> u32 {
        let mut unused = self.licenses_of_others(demand);
        for (other, count) in &mut unused {
            let used = self.tallies.reserved_licenses.get(&(other.name.clone(), demand.name.into()));
            *count = count.saturating_sub(used.copied().unwrap_or(0));
        }
        let license = self.license(demand.name);
        license.total.saturating_sub(license.used).saturating_sub(self.most_set_aside(&unused, demand.want, duration))
    }

    /// Whether it draws on the same licenses as a job of this reservation. What its own reservation has is its own.
    pub(super) fn competes(&self, demand: &Demand, reservation: Option<&str>) -> bool {
        let own = self.reservation_of(demand.want).map(|own| &own.reservation);
        own.is_none_or(|own| Some(own.name.as_str()) == reservation || reserved_count(own, demand.name).is_none())
    }

    /// Whether it can have its licenses for its whole time limit, and leave those that are kept for others.
    pub(super) fn has_licenses(&self, want: &Want, kept: &KeptLicenses) -> bool {
        let is_short = |demand: &Demand| {
            let Demand { want, name, count } = demand;
            let rivals = kept.0.get(*name).into_iter().flatten();
            let rivals = rivals.filter(|(reservation, _)| self.competes(demand, reservation.as_deref()));
            let kept = rivals.map(|(_, count)| *count).fold(0, u32::saturating_add);
            let free = self.free_licenses(demand, want.duration()).saturating_sub(kept);
            free < *count
        };
        !Demand::all(want).iter().any(is_short)
    }

    /// Whether running jobs alone keep it from its licenses.
    pub(super) fn licenses_are_taken(&self, want: &Want) -> bool {
        Demand::all(want).iter().any(|demand| {
            let license = self.license(demand.name);
            license.total.saturating_sub(license.used) < demand.count
        })
    }

    /// If it could not have its licenses now even for its shortest run.
    pub(super) fn license_stall(&self, want: &Want) -> Option<Stall> {
        Demand::all(want).iter().find_map(|demand| {
            let free = self.free_licenses(demand, demand.want.shortest_duration());
            let (Demand { name, count, .. }, total) = (demand, self.license(demand.name).total);
            let note = || format!("it needs {count} {name} licenses, and {free} of {total} are free");
            (*count > free).then(|| Stall { reason: Reason::LICENSES, note: note(), wake: Wake::AnyEnd })
        })
    }

    /// If no job's end would help, so that there is no point in keeping any for it.
    pub(super) fn reserved_licenses_stall(&self, want: &Want) -> Option<Stall> {
        let is_beyond =
            |demand: &Demand| demand.count > self.unreserved_licenses(demand, demand.want.shortest_duration());
        if Demand::all(want).iter().any(is_beyond) { self.license_stall(want) } else { None }
    }
}
