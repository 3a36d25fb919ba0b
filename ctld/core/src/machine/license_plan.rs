//! Licenses over time, for backfill: those of running jobs and of reservations, and those promised to waiting jobs.

use std::collections::{BTreeMap, BTreeSet};

use proto::Time;
use select_tres::{FOREVER, LONGEST_PASS};

use super::Core;
use super::licenses::Demand;
use super::recurrence::{self, PLANNED_ROUNDS};
use super::wants::Want;

/// Licenses that one job has for a time.
#[derive(Clone)]
struct Use {
    start: Time,
    end: Time,
    count: u32,
    reservation: Option<String>,
}

/// Of a job that has no planned start.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Claim {
    /// How many others may hold while it runs.
    spare: u32,
    reservation: Option<String>,
}

/// By the license's name.
#[derive(Clone, Default)]
pub(super) struct LicensePlan {
    promises: BTreeMap<String, Vec<Use>>,
    claims: BTreeMap<String, BTreeSet<Claim>>,
}

/// The times at which a job cannot have its licenses, by their starts.
pub(super) struct Shortages(Vec<(Time, Time)>);

/// A change in what a reservation, or the jobs outside all of them, take.
struct Event<'a> {
    time: Time,
    reservation: Option<&'a str>,
    used: i64,
    reserved: i64,
}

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
    /// Keeps one component's licenses for it.
    pub fn reserve(&mut self, want: &Want, start: Time, end: Time) {
        for (name, count) in &want.licenses {
            let promise = Use { start, end, count: *count, reservation: want.lane.reservation.clone() };
            self.promises.entry(name.clone()).or_default().push(promise);
        }
    }

    /// For a job that has no planned start: keeps its licenses from jobs that may run for more than [`LONGEST_PASS`].
    pub fn claim(&mut self, core: &Core, want: &Want) {
        for demand in Demand::all(want) {
            let spare = core.unreserved_licenses(&demand, demand.want.shortest_duration()).saturating_sub(demand.count);
            let claim = Claim { spare, reservation: demand.want.lane.reservation.clone() };
            self.claims.entry(demand.name.into()).or_default().insert(claim);
        }
    }

    pub fn shortages(&self, core: &Core, want: &Want) -> Shortages {
        let mut shortages = Vec::new();
        for demand in Demand::all(want) {
            shortages.extend(self.times_short(core, &demand));
            if core.longest_run(want) > LONGEST_PASS && self.breaks_a_claim(core, &demand) {
                shortages.push((core.now + LONGEST_PASS, FOREVER));
            }
        }
        shortages.sort_unstable();
        Shortages(shortages)
    }

    fn breaks_a_claim(&self, core: &Core, demand: &Demand) -> bool {
        let used = core.license(demand.name).used;
        let claims = self.claims.get(demand.name).into_iter().flatten();
        let mut tight = claims.filter(|claim| used.saturating_add(demand.count) > claim.spare);
        tight.any(|claim| {
            // A job that holds more than can be spared is gone before the waiting one starts. Any other may stay.
            let stays = |held: &&Use| held.end > core.now + LONGEST_PASS && held.count <= claim.spare;
            let staying: u32 = core.held_licenses(demand.name).iter().filter(stays).map(|held| held.count).sum();
            staying.saturating_add(demand.count) > claim.spare && core.competes(demand, claim.reservation.as_deref())
        })
    }

    fn times_short(&self, core: &Core, demand: &Demand) -> Vec<(Time, Time)> {
        let license = core.license(demand.name);
        let promises = self.promises.get(demand.name).map_or(&[][..], Vec::as_slice);
        let reserved = core.licenses_of_others(demand);
        let counts = promises.iter().map(|promise| promise.count).chain(reserved.iter().map(|(_, count)| *count));
        let allowed = i64::from(license.total) - i64::from(demand.count);
        if i64::from(counts.fold(license.used, u32::saturating_add)) <= allowed {
            return Vec::new();
        }

        let (held, mut events) = (core.held_licenses(demand.name), Vec::new());
        for Use { start, end, count, reservation } in held.iter().chain(promises) {
            let (reservation, count) = (reservation.as_deref(), i64::from(*count));
            events.push(Event { time: *start, reservation, used: count, reserved: 0 });
            events.push(Event { time: *end, reservation, used: -count, reserved: 0 });
        }
        for (other, count) in reserved {
            let (reservation, count) = (Some(other.name.as_str()), i64::from(count));
            let mut last_end = core.now;
            for (start, end) in recurrence::rounds(other, &core.state.config.time_zone, core.now).take(PLANNED_ROUNDS) {
                // Rounds that outlast their period overlap, and still count once.
                events.push(Event { time: start.max(last_end), reservation, used: 0, reserved: count });
                events.push(Event { time: end, reservation, used: 0, reserved: -count });
                last_end = end;
            }
        }
        times_above(events, allowed, core.now)
    }
}

/// When, from now on, more than `allowed` are taken. A reservation takes what it has or what its jobs use, whichever is
/// more.
fn times_above(mut events: Vec<Event>, allowed: i64, now: Time) -> Vec<(Time, Time)> {
    events.sort_by_key(|event| event.time);
    let mut by_reservation = BTreeMap::<Option<&str>, (i64, i64)>::new();
    let (mut taken, mut since, mut times) = (0, now, Vec::new());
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

impl Core {
    fn held_licenses(&self, name: &str) -> Vec<Use> {
        let holders = self.scheduler.license_holders.get(name).into_iter().flatten();
        let held = holders.map(|(id, &count)| {
            // A job that has outlived its end is expected to go in a second.
            let end = self.state.cluster.end_of((*id).into()).unwrap_or(self.now).max(self.now + 1);
            let reservation = self.state.jobs.get(id).and_then(|job| job.details().reservation.clone());
            Use { start: self.now, end, count, reservation }
        });
        held.collect()
    }
}
