//! Licenses: reading a request for them, and counting those in use or set aside.

use std::collections::BTreeMap;
use std::sync::Arc;

use imbl::OrdMap;
use proto::{Refusal, Time};

use super::Capacity;
use super::recurrence::{self, PLANNED_ROUNDS};
use crate::model::{Demand, Gang, Job, License, Reservation};
use crate::refusal::Refused;

/// What one job of a gang needs of a license, together with the jobs before it.
pub(crate) struct LicenseNeed<'a> {
    pub demand: &'a Demand,
    pub name: &'a str,
    pub count: u32,
}

/// Licenses that a job or a reservation has for a time.
#[derive(Clone)]
pub(crate) struct LicenseUse {
    pub start: Time,
    pub end: Time,
    pub count: u32,
    pub reservation: Option<String>,
}

/// What jobs that wait need, by the license's name and then by the jobs' reservation.
#[derive(Default)]
pub(crate) struct KeptLicenses(BTreeMap<String, BTreeMap<Option<String>, u32>>);

impl<'a> LicenseNeed<'a> {
    pub fn all(gang: &'a Gang) -> Vec<Self> {
        let mut needs = Vec::new();
        let mut sums = BTreeMap::<&str, u32>::new();
        for demand in gang.one_of_each() {
            for (name, count) in demand.licenses.iter().filter(|(_, count)| *count > 0) {
                let sum = sums.entry(name).or_default();
                *sum = sum.saturating_add(*count);
                needs.push(Self { demand, name, count: *sum });
            }
        }
        needs
    }
}

impl KeptLicenses {
    /// For the jobs of a gang, given a demand of each.
    pub fn keep_for<'a>(&mut self, demands: impl Iterator<Item = &'a Arc<Demand>>) {
        for demand in demands {
            for (name, count) in &demand.licenses {
                let kept = self.0.entry(name.clone()).or_default().entry(demand.lane.reservation.clone()).or_default();
                *kept = kept.saturating_add(*count);
            }
        }
    }

    /// Whether some job already waits for each license that this gang needs.
    pub fn has_all_of(&self, gang: &Gang) -> bool {
        LicenseNeed::all(gang).iter().all(|need| self.0.contains_key(need.name))
    }
}

impl Capacity {
    pub fn licenses(&self) -> &OrdMap<String, License> {
        &self.licenses
    }

    pub fn license(&self, name: &str) -> License {
        self.licenses.get(name).copied().unwrap_or_default()
    }

    /// Reads `NAME[:COUNT],...`.
    pub fn read_licenses(&self, text: &str) -> Result<Vec<(String, u32)>, Refusal> {
        let refuse = |note: String| Err(Refused::Licenses.note(note));
        let mut licenses: Vec<(String, u32)> = Vec::new();
        for item in text.split([',', ';']).filter(|item| !item.is_empty()) {
            let (name, count) = item.split_once([':', '=']).unwrap_or((item, "1"));
            let Ok(mut count) = count.parse::<u32>() else {
                return refuse(format!("'{count}' is not a number of licenses"));
            };
            let Some(License { total, .. }) = self.licenses.get(name) else {
                return refuse(format!("there is no license {name}"));
            };
            if let Some(earlier) = licenses.iter().position(|(other, _)| other == name) {
                count = count.saturating_add(licenses.remove(earlier).1);
            }
            if count > *total && !self.config.scheduler.allow_zero_lic {
                return refuse(format!("{count} {name} licenses were requested; the cluster has {total}"));
            }
            licenses.push((name.into(), count));
        }
        Ok(licenses)
    }

    pub(super) fn take_licenses(&mut self, job: &Job) {
        for (name, count) in job.details().licenses.iter().filter(|(_, count)| *count > 0) {
            let held = (*count, job.reservation().map(Into::into));
            self.license_holders.entry(name.clone()).or_default().insert(job.id, held);
            self.count_use(job, name, |used| used.saturating_add(*count));
        }
    }

    pub(super) fn return_licenses(&mut self, job: &Job) {
        for (name, count) in &job.details().licenses {
            let Some(holders) = self.license_holders.get_mut(name) else { continue };
            holders.remove(&job.id);
            if holders.is_empty() {
                self.license_holders.remove(name);
            }
            self.count_use(job, name, |used| used.saturating_sub(*count));
        }
    }

    fn count_use(&mut self, job: &Job, name: &str, change: impl Fn(u32) -> u32) {
        if let Some(license) = self.licenses.get_mut(name) {
            license.used = change(license.used);
        }
        if let Some(reservation) = job.reservation() {
            let key = (reservation.to_owned(), name.to_owned());
            let used = change(self.reserved_licenses_used.remove(&key).unwrap_or(0));
            if used > 0 {
                self.reserved_licenses_used.insert(key, used);
            }
        }
    }

    /// What started jobs hold of a license, and until when.
    pub fn held_licenses(&self, name: &str, now: Time) -> Vec<LicenseUse> {
        let holders = self.license_holders.get(name).into_iter().flatten();
        let held = holders.map(|(&id, (count, reservation))| {
            // A job that has outlived its end is expected to go in a second.
            let end = self.cluster.end_of(id.into()).unwrap_or(now).max(now + 1);
            LicenseUse { start: now, end, count: *count, reservation: reservation.clone() }
        });
        held.collect()
    }

    /// The reservations other than the job's own that have this license, each with how many.
    pub fn licenses_of_others(&self, need: &LicenseNeed) -> Vec<(&Reservation, u32)> {
        let others =
            self.reservations.values().filter(|other| Some(&other.name) != need.demand.lane.reservation.as_ref());
        others.filter_map(|other| Some((other.as_ref(), other.license_count(need.name)?))).collect()
    }

    /// The coming rounds of those reservations.
    pub fn rounds_of_others(&self, need: &LicenseNeed, now: Time) -> Vec<LicenseUse> {
        let mut uses = Vec::new();
        for (other, count) in self.licenses_of_others(need) {
            let mut last_end = now;
            for (start, end) in recurrence::rounds(other, &self.config.time_zone, now).take(PLANNED_ROUNDS) {
                // Rounds that outlast their period overlap, and still count once.
                uses.push(LicenseUse { start: start.max(last_end), end, count, reservation: Some(other.name.clone()) });
                last_end = end;
            }
        }
        uses
    }

    /// The most that these reservations take at one moment of a run from now on.
    fn most_set_aside(&self, reserved: &[(&Reservation, u32)], demand: &Demand, duration: i64, now: Time) -> u32 {
        recurrence::peak(reserved, &self.config.time_zone, now, now + self.time_on_nodes(demand, duration, now))
    }

    /// How many the job could have for its shortest run from now on, if no job held any.
    pub fn unreserved_licenses(&self, need: &LicenseNeed, now: Time) -> u32 {
        let duration = need.demand.shortest_duration();
        let set_aside = self.most_set_aside(&self.licenses_of_others(need), need.demand, duration, now);
        self.license(need.name).total.saturating_sub(set_aside)
    }

    /// How many the job can have for a run from now on.
    pub fn free_licenses(&self, need: &LicenseNeed, duration: i64, now: Time) -> u32 {
        let mut unused = self.licenses_of_others(need);
        for (other, count) in &mut unused {
            let used = self.reserved_licenses_used.get(&(other.name.clone(), need.name.into()));
            *count = count.saturating_sub(used.copied().unwrap_or(0));
        }
        let License { total, used } = self.license(need.name);
        total.saturating_sub(used).saturating_sub(self.most_set_aside(&unused, need.demand, duration, now))
    }

    /// Whether the job draws on the same licenses as a job of this reservation. What its own reservation has is its own.
    pub fn competes_for_license(&self, need: &LicenseNeed, reservation: Option<&str>) -> bool {
        self.reservation_of(need.demand)
            .is_none_or(|own| Some(own.name.as_str()) == reservation || own.license_count(need.name).is_none())
    }

    /// Whether the gang can have its licenses for its whole time limit, and leave those that are kept for others.
    pub fn has_licenses(&self, gang: &Gang, kept: &KeptLicenses, now: Time) -> bool {
        LicenseNeed::all(gang).iter().all(|need| {
            let rivals = kept.0.get(need.name).into_iter().flatten();
            let rivals = rivals.filter(|(reservation, _)| self.competes_for_license(need, reservation.as_deref()));
            let kept = rivals.map(|(_, count)| *count).fold(0, u32::saturating_add);
            let free = self.free_licenses(need, need.demand.duration(), now).saturating_sub(kept);
            free >= need.count
        })
    }

    /// Whether running jobs alone keep the gang from its licenses.
    pub fn are_licenses_taken(&self, gang: &Gang) -> bool {
        LicenseNeed::all(gang).iter().any(|need| {
            let License { total, used } = self.license(need.name);
            total.saturating_sub(used) < need.count
        })
    }
}
