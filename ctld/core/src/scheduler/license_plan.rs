//! Licenses over time, for backfill: those of running jobs and of reservations, and those promised to waiting jobs.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use proto::Time;
use select_tres::{FOREVER, LONGEST_PASS};

use crate::capacity::{LicenseNeed, LicenseUse};
use crate::model::{Demand, Gang};
use crate::site::Site;

/// Going through so many uses of a license costs about as much as an attempt to place a job.
const USES_PER_ATTEMPT: usize = 32;

/// What is kept for a job that has no planned start.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Kept {
    /// How many others may hold while it runs.
    spare: u32,
    reservation: Option<String>,
}

/// By the license's name.
#[derive(Clone, Default)]
pub(super) struct LicensePlan {
    promises: BTreeMap<String, Vec<LicenseUse>>,
    kept: BTreeMap<String, BTreeSet<Kept>>,
    work: Cell<usize>,
}

/// The times at which a job cannot have its licenses, by their starts.
pub(super) struct Shortages(Vec<(Time, Time)>);

impl Shortages {
    /// The first time from `from` on at which there is none for `duration`; [`FOREVER`] at the latest.
    pub fn first_gap(&self, from: Time, duration: i64) -> Time {
        let mut time = from;
        for &(start, end) in &self.0 {
            if start < time + duration && time < end {
                time = end;
            }
        }
        time
    }

    /// For how many seconds from now on a job may run; [`FOREVER`] if it needs no limit.
    pub fn longest_from(&self, now: Time) -> i64 {
        self.0.first().map_or(FOREVER, |&(start, _)| start - now)
    }
}

impl LicensePlan {
    /// Since the last call, in attempts to place a job.
    pub fn take_work(&mut self) -> usize {
        self.work.take()
    }

    /// Promises one job its licenses.
    pub fn reserve(&mut self, demand: &Demand, start: Time, end: Time) {
        for (name, count) in &demand.licenses {
            let promise = LicenseUse { start, end, count: *count, reservation: demand.lane.reservation.clone() };
            self.promises.entry(name.clone()).or_default().push(promise);
        }
    }

    /// For a gang that has no planned start: keeps its licenses from jobs that may run for more than [`LONGEST_PASS`].
    pub fn keep_for(&mut self, site: &Site, gang: &Gang) {
        for need in LicenseNeed::all(gang) {
            let spare = site.capacity.unreserved_licenses(&need, site.now).saturating_sub(need.count);
            let kept = Kept { spare, reservation: need.demand.lane.reservation.clone() };
            self.kept.entry(need.name.into()).or_default().insert(kept);
        }
    }

    pub fn shortages(&self, site: &Site, gang: &Gang) -> Shortages {
        let mut shortages = Vec::new();
        for need in LicenseNeed::all(gang) {
            shortages.extend(self.times_short(site, &need));
            if site.longest_run(gang) > LONGEST_PASS && self.takes_what_is_kept(site, &need) {
                shortages.push((site.now + LONGEST_PASS, FOREVER));
            }
        }
        shortages.sort_unstable();
        Shortages(shortages)
    }

    fn takes_what_is_kept(&self, site: &Site, need: &LicenseNeed) -> bool {
        let used = site.capacity.license(need.name).used;
        let all_kept = self.kept.get(need.name).into_iter().flatten();
        all_kept.filter(|kept| used.saturating_add(need.count) > kept.spare).any(|kept| {
            // A job that holds more than can be spared is gone before the waiting one starts. Any other may stay.
            let stays = |held: &LicenseUse| held.end > site.now + LONGEST_PASS && held.count <= kept.spare;
            let held = site.capacity.held_licenses(need.name, site.now);
            let staying: u32 = held.into_iter().filter(stays).map(|held| held.count).sum();
            staying.saturating_add(need.count) > kept.spare
                && site.capacity.competes_for_license(need, kept.reservation.as_deref())
        })
    }

    fn times_short(&self, site: &Site, need: &LicenseNeed) -> Vec<(Time, Time)> {
        let license = site.capacity.license(need.name);
        let promises = self.promises.get(need.name).map_or(&[][..], Vec::as_slice);
        let reserved = site.capacity.licenses_of_others(need).into_iter().map(|(_, count)| count);
        let most_taken =
            promises.iter().map(|promise| promise.count).chain(reserved).fold(license.used, u32::saturating_add);
        let allowed = i64::from(license.total) - i64::from(need.count);
        if i64::from(most_taken) <= allowed {
            return Vec::new();
        }
        let mut used = site.capacity.held_licenses(need.name, site.now);
        used.extend_from_slice(promises);
        self.work.set(self.work.get() + used.len() / USES_PER_ATTEMPT);
        times_above(&used, &site.capacity.rounds_of_others(need, site.now), allowed, site.now)
    }
}

/// A change in what a reservation, or the jobs outside all of them, take.
struct Event<'a> {
    time: Time,
    reservation: Option<&'a str>,
    used: i64,
    reserved: i64,
}

/// When, from now on, more than `allowed` are taken. A reservation takes what it has set aside or what its jobs use,
/// whichever is more.
fn times_above(used: &[LicenseUse], set_aside: &[LicenseUse], allowed: i64, now: Time) -> Vec<(Time, Time)> {
    let mut events = Vec::new();
    for (uses, is_use) in [(used, true), (set_aside, false)] {
        for LicenseUse { start, end, count, reservation } in uses {
            for (time, change) in [(*start, i64::from(*count)), (*end, -i64::from(*count))] {
                let (used, reserved) = if is_use { (change, 0) } else { (0, change) };
                events.push(Event { time, reservation: reservation.as_deref(), used, reserved });
            }
        }
    }
    events.sort_by_key(|event| event.time);

    let mut by_reservation = BTreeMap::<Option<&str>, (i64, i64)>::new();
    let mut times = Vec::new();
    let mut taken = 0;
    let mut since = now;
    for event in events {
        if event.time > since {
            if taken > allowed {
                times.push((since, event.time));
            }
            since = event.time;
        }
        let (used, reserved) = by_reservation.entry(event.reservation).or_default();
        taken -= (*used).max(*reserved);
        *used += event.used;
        *reserved += event.reserved;
        taken += (*used).max(*reserved);
    }
    if taken > allowed {
        times.push((since, FOREVER));
    }
    times
}
