//! Works out when a reservation holds, from the words that were given.

use conf::time::TimeZone;
use proto::{Refusal, Time};

use super::recurrence;
use super::reservation_words::{Draft, explained, malformed};
use crate::model::Reservation;
use crate::refusal::Refused;

/// How far in the past a time may lie when the command arrives.
const SLACK_SECONDS: i64 = 600;
const FLOATS_AND_REPEATS: &str =
    "Reservation request has mutually exclusive flags. Repeating floating reservations are not supported.";

impl Draft {
    /// Sets the reservation's times, and the flags that follow from them.
    pub fn settle_times(&mut self, before: Option<&Reservation>, zone: &TimeZone, now: Time) -> Result<(), Refusal> {
        self.check_flags(before)?;
        let start = self.settled_start(before, now)?;
        let end = match (self.end, self.minutes.map(|minutes| start + i64::from(minutes) * 60), before) {
            (Some(end), Some(other), None) if end != other => {
                return Err(malformed("StartTime + Duration does not equal EndTime"));
            }
            (Some(end), _, None) if end < start => return Err(malformed("Start time cannot be after end time")),
            (Some(end), ..) | (None, Some(end), _) => end,
            (None, None, Some(before)) => start + (before.end - before.start),
            (None, None, None) => return Err(malformed("An end time or duration must be given")),
        };
        let reservation = &mut self.reservation;
        // An end that has just passed is how a reservation is ended early.
        let earliest_end = if before.is_some() { now - SLACK_SECONDS } else { now + 1 };
        if end <= start || (end < earliest_end && !reservation.flags.force_start) {
            return Err(Refused::Time.note("the reservation would be over before it began"));
        }

        let is_as_before = |before: &Reservation| {
            (before.start, before.end, before.flags.repeat()) == (start, end, reservation.flags.repeat())
        };
        if !before.is_some_and(is_as_before) {
            reservation.first_round = None;
        }
        reservation.start = start;
        reservation.end = end;
        if self.floats && (before.is_none() || self.start.is_some()) {
            reservation.flags.lead = Some(start - now);
        }
        if self.floats && (self.end.is_some() || self.minutes.is_some()) {
            reservation.flags.end_floats = self.end.is_none();
        }
        if self.skips && (before.is_none() || reservation.flags.period.is_none()) {
            return Err(Refused::ReservationSkip.note("only a reservation that exists and repeats has a round to skip"));
        }
        if self.skips || end <= now {
            let from = if self.skips { end.max(now) } else { now };
            if let Some(later) = recurrence::next_round(reservation, zone, from) {
                *reservation = later;
            }
        }
        Ok(())
    }

    fn check_flags(&self, before: Option<&Reservation>) -> Result<(), Refusal> {
        let flags = self.reservation.flags;
        if before.is_some_and(|before| before.flags.lead.is_some() != self.floats) {
            return Err(Refused::Time.note("TIME_FLOAT cannot be added or removed; create another reservation"));
        }
        if self.floats && flags.period.is_some() {
            return Err(explained(FLOATS_AND_REPEATS, Refused::NotSupported));
        }
        if self.floats && (flags.magnetic || flags.purge_after.is_some()) {
            return Err(Refused::NotSupported.note("TIME_FLOAT takes no jobs, so MAGNETIC and PURGE_COMP cannot apply"));
        }
        if flags.force_start && flags.period.is_none() && !before.is_some_and(|before| before.flags.force_start) {
            return Err(malformed("FORCE_START flag requires a reoccuring reservation"));
        }
        Ok(())
    }

    fn settled_start(&self, before: Option<&Reservation>, now: Time) -> Result<Time, Refusal> {
        let flags = self.reservation.flags;
        let Some(start) = self.start else { return Ok(before.map_or(now, |before| before.start)) };
        match before {
            _ if self.floats => Ok(start.max(now)),
            Some(before) if before.start == start => Ok(start),
            Some(before) if before.start <= now => {
                Err(Refused::ReservationStarted.note("its EndTime or Duration can still be changed"))
            }
            _ if start < now - SLACK_SECONDS && !(flags.force_start && flags.period.is_some()) => {
                Err(Refused::Time.note("StartTime is in the past; Flags=FORCE_START allows that for one that repeats"))
            }
            _ => Ok(start),
        }
    }
}
