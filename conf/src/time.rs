//! Points in time, as `--begin`, `--deadline` and `sacct -S` take them. Times are seconds since 1970.

use jiff::civil::{Date, Time};
pub use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};

use crate::Invalid;
use crate::error::invalid;
use crate::units::parse_number;

/// Which day is meant when the text leaves out the day or the year.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Toward {
    /// The next such time, for `--begin` and reservations.
    Future,
    /// For accounting: a time is today's, and a date is this year's unless its month has not begun.
    Past,
}

/// Reads `now[+-N[unit]]`, `today`, `tomorrow`, `midnight`, `elevenses`, `noon`, `fika`, `teatime`,
/// `HH:MM[:SS][AM|PM]`, `MMDD[YY]`, `MM/DD[/YY]`, `MM.DD[.YY]` or `YYYY-MM-DD`, a date and a time joined by `T` or `-`,
/// or `@SECONDS`, in the local time zone.
pub fn parse(text: &str, now: i64, toward: Toward) -> Result<i64, Invalid> {
    absolute(&text.trim().to_ascii_lowercase(), now)
        .map_or_else(|| parse_in(text, now, toward, &TimeZone::system()), Ok)
}

pub fn parse_in(text: &str, now: i64, toward: Toward, zone: &TimeZone) -> Result<i64, Invalid> {
    let lower = text.trim().to_ascii_lowercase();
    absolute(&lower, now)
        .or_else(|| on_calendar(&lower, now, toward, zone))
        .ok_or_else(|| invalid!("\"{text}\" is not a time such as 16:00, now+1hour or 2027-01-20T12:34:00"))
}

/// `2027-01-20T12:34:00`, for messages.
pub fn format_in(time: i64, zone: &TimeZone) -> String {
    zone.to_datetime(Timestamp::from_second(time).unwrap_or_default()).to_string()
}

/// The forms that need no time zone.
fn absolute(text: &str, now: i64) -> Option<i64> {
    let time = if let Some(seconds) = text.strip_prefix('@').or_else(|| text.strip_prefix("uts")) {
        parse_number(seconds).ok()?
    } else {
        let offset = text.strip_prefix("now")?.trim_start();
        match offset.split_at_checked(1) {
            None if offset.is_empty() => now,
            Some(("+", span)) => now.checked_add(span_seconds(span.trim_start())?)?,
            Some(("-", span)) => now.checked_sub(span_seconds(span.trim_start())?)?,
            _ => return None,
        }
    };
    Timestamp::from_second(time).is_ok().then_some(time.max(0))
}

fn span_seconds(text: &str) -> Option<i64> {
    let (digits, unit) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    let units = [("seconds", 1), ("minutes", 60), ("hours", 3600), ("days", 86_400), ("weeks", 604_800)];
    let (_, seconds) = units.into_iter().find(|(name, _)| name.starts_with(unit.trim_start()))?;
    digits.parse::<i64>().ok()?.checked_mul(seconds)
}

fn on_calendar(text: &str, now: i64, toward: Toward, zone: &TimeZone) -> Option<i64> {
    let today = zone.to_datetime(Timestamp::from_second(now).ok()?).date();
    let at = |date: Date, time: Time| zone.to_timestamp(date.to_datetime(time)).ok().map(|time| time.as_second());
    if let Some(time) = clock(text) {
        let same_day = at(today, time)?;
        let is_tomorrow = toward == Toward::Future && same_day < now;
        return if is_tomorrow { at(today.tomorrow().ok()?, time) } else { Some(same_day) };
    }
    let joined = text.match_indices(['t', '-', ' ']).find_map(|(cut, _)| {
        let before = &text[..cut];
        let after = text[cut + 1..].trim_start();
        day(before, today).zip(clock(after)).or_else(|| day(after, today).zip(clock(before)))
    });
    let ((date, has_year), time) = day(text, today).map(|date| (date, Time::midnight())).or(joined)?;
    let years = match toward {
        Toward::Future if !has_year && date < today => 1,
        Toward::Past if !has_year && date.month() > today.month() => -1,
        _ => 0,
    };
    at(date.checked_add(years.years()).ok()?, time)
}

/// The date, and whether the text fixed its year.
fn day(text: &str, today: Date) -> Option<(Date, bool)> {
    let fields: Vec<&str> = match text {
        "today" => return Some((today, true)),
        "tomorrow" => return Some((today.tomorrow().ok()?, true)),
        _ if matches!(text.len(), 4 | 6) && text.bytes().all(|byte| byte.is_ascii_digit()) => {
            (0..text.len()).step_by(2).map(|at| &text[at..at + 2]).collect()
        }
        _ => text.splitn(4, ['-', '/', '.']).collect(),
    };
    let number = |field: &str| parse_number::<i16>(field).ok();
    let (year, month, day) = match fields[..] {
        [year, month, day] if year.len() == 4 => (Some(number(year)?), month, day),
        _ if text.contains('-') => return None,
        [month, day, year] if year.len() == 2 => (Some(2000 + number(year)?), month, day),
        [month, day, year] if year.len() == 4 => (Some(number(year)?), month, day),
        [month, day] => (None, month, day),
        _ => return None,
    };
    let date = Date::new(year.unwrap_or(today.year()), parse_number(month).ok()?, parse_number(day).ok()?).ok()?;
    Some((date, year.is_some()))
}

fn clock(text: &str) -> Option<Time> {
    let named = [("midnight", 0), ("elevenses", 11), ("noon", 12), ("fika", 15), ("teatime", 16)];
    if let Some((_, hour)) = named.into_iter().find(|(name, _)| *name == text) {
        return Time::new(hour, 0, 0, 0).ok();
    }
    let (digits, half) = match (text.strip_suffix("am"), text.strip_suffix("pm")) {
        (Some(digits), _) => (digits, Some(0)),
        (_, Some(digits)) => (digits, Some(12)),
        _ => (text, None),
    };
    let fields: Vec<i8> =
        digits.trim_end().splitn(4, ':').map(|field| parse_number(field).ok()).collect::<Option<_>>()?;
    let (hour, minute, second) = match fields[..] {
        [hour] if half.is_some() => (hour, 0, 0),
        [hour, minute] => (hour, minute, 0),
        [hour, minute, second] => (hour, minute, second),
        _ => return None,
    };
    let hour = match half {
        Some(_) if hour > 12 => return None,
        Some(half) => hour % 12 + half,
        None => hour,
    };
    Time::new(hour, minute, second, 0).ok()
}
