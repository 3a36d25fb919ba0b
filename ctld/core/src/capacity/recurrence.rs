//! The rounds of a repeating reservation. Daily and weekly ones keep their time of day when the clocks change.

use std::collections::BTreeSet;

use conf::time::TimeZone;
use jiff::civil::Weekday;
use jiff::{Span, Timestamp};
use proto::Time;

use crate::model::Reservation;

const DAY: i64 = 86_400;
/// Every pattern comes again within a week. A second week shows it once without a change of the clocks.
const CYCLE: i64 = 15 * DAY;
/// How many rounds are planned around.
pub(super) const PLANNED_ROUNDS: usize = 32;

fn days_later(zone: &TimeZone, time: Time, days: i64) -> Option<Time> {
    let local = zone.to_datetime(Timestamp::from_second(time).ok()?);
    let later = local.checked_add(Span::new().try_days(days).ok()?).ok()?;
    Some(zone.to_timestamp(later).ok()?.as_second())
}

fn nth_round(zone: &TimeZone, (start, end): (Time, Time), period: i64, number: i64) -> (Time, Time) {
    let shift = number * period;
    let shifted = |time: Time| match period % DAY {
        0 => days_later(zone, time, shift / DAY).unwrap_or(time + shift),
        _ => time + shift,
    };
    let later_start = shifted(start);
    let later_end = shifted(end);
    // A start in the hour that the clocks skip is put off, maybe past the end.
    if later_start < later_end { (later_start, later_end) } else { (later_start, later_start + (end - start)) }
}

fn is_on_its_day(reservation: &Reservation, zone: &TimeZone, start: Time) -> bool {
    let flags = reservation.flags;
    if !flags.weekdays && !flags.weekends {
        return true;
    }
    let Ok(start) = Timestamp::from_second(start) else { return true };
    matches!(zone.to_datetime(start).weekday(), Weekday::Saturday | Weekday::Sunday) == flags.weekends
}

/// The start and end of each round that is not over at `from`. There is no last one if the reservation repeats.
pub(super) fn rounds(reservation: &Reservation, zone: &TimeZone, from: Time) -> impl Iterator<Item = (Time, Time)> {
    let present = (reservation.start, reservation.end);
    let first = reservation.first_round.unwrap_or(present);
    let later = reservation.flags.period.into_iter().flat_map(move |period| {
        let passed = (from.max(present.1) - first.1) / period - 1;
        let all = (passed.max(1)..).map(move |number| nth_round(zone, first, period, number));
        let coming = all.skip_while(move |&(start, _)| start < present.0 + period / 2);
        coming.filter(move |&(start, _)| is_on_its_day(reservation, zone, start))
    });
    std::iter::once(present).chain(later).skip_while(move |&(_, end)| end <= from)
}

/// The reservation in its first round that is not over at `from`.
pub(super) fn next_round(reservation: &Reservation, zone: &TimeZone, from: Time) -> Option<Reservation> {
    let (start, end) = rounds(reservation, zone, from).next()?;
    let first_round = reservation.first_round.or(Some((reservation.start, reservation.end)));
    Some(Reservation { start, end, first_round, is_announced: false, ..reservation.clone() })
}

/// Whether some round reaches into this time.
pub(super) fn meets(reservation: &Reservation, zone: &TimeZone, from: Time, until: Time) -> bool {
    rounds(reservation, zone, from).next().is_some_and(|(start, _)| start < until)
}

/// The times from `from` on at which most of these can be in force together: each is the start of a round, or `from`.
pub(super) fn busiest_moments(all: &[&Reservation], zone: &TimeZone, from: Time, until: Time) -> BTreeSet<Time> {
    let mut moments = BTreeSet::new();
    for newcomer in all {
        let begin = newcomer.start.max(from);
        let last = if newcomer.flags.period.is_some() { until } else { until.min(newcomer.end) };
        if begin >= last {
            continue;
        }
        moments.insert(begin);
        for repeating in all.iter().filter(|reservation| reservation.flags.period.is_some()) {
            let starts = rounds(repeating, zone, begin).map(|(start, _)| start.max(begin));
            moments.extend(starts.take_while(|&start| start < last.min(begin + CYCLE)));
        }
    }
    moments
}

/// The sum of the counts of those that are in force at a moment.
pub(super) fn in_force(counts: &[(&Reservation, u32)], zone: &TimeZone, moment: Time) -> u32 {
    let active = counts.iter().filter(|(reservation, _)| meets(reservation, zone, moment, moment + 1));
    active.map(|(_, count)| *count).fold(0, u32::saturating_add)
}

/// The most that the counts add up to at one moment of this time.
pub(super) fn peak(counts: &[(&Reservation, u32)], zone: &TimeZone, from: Time, until: Time) -> u32 {
    if let [(only, count)] = counts {
        return if meets(only, zone, from, until) { *count } else { 0 };
    }
    let all: Vec<&Reservation> = counts.iter().map(|(reservation, _)| *reservation).collect();
    busiest_moments(&all, zone, from, until).into_iter().map(|moment| in_force(counts, zone, moment)).max().unwrap_or(0)
}
