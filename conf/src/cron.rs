//! The five time fields of a crontab entry, and when they next come round.

use std::str::FromStr;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use crate::Invalid;

const SHORTCUTS: [(&str, &str); 10] = [
    ("@yearly", "0 0 1 1 *"),
    ("@annually", "0 0 1 1 *"),
    ("@monthly", "0 0 1 * *"),
    ("@weekly", "0 0 * * 0"),
    ("@daily", "0 0 * * *"),
    ("@midnight", "0 0 * * *"),
    ("@hourly", "0 * * * *"),
    ("@elevenses", "0 11 * * *"),
    ("@fika", "0 15 * * *"),
    ("@teatime", "0 16 * * *"),
];
/// The calendar repeats after 28 years.
const DAYS_SEARCHED: usize = 28 * 366;
const EVERY_HOUR: u64 = (1 << 24) - 1;

struct Field {
    name: &'static str,
    least: u8,
    most: u8,
    /// For the values from `least` on.
    words: &'static [&'static str],
}

const MINUTE: Field = Field { name: "minute", least: 0, most: 59, words: &[] };
const HOUR: Field = Field { name: "hour", least: 0, most: 23, words: &[] };
const DAY: Field = Field { name: "day of the month", least: 1, most: 31, words: &[] };
#[rustfmt::skip]
const MONTH: Field = Field {
    name: "month", least: 1, most: 12,
    words: &["january", "february", "march", "april", "may", "june", "july", "august", "september", "october",
             "november", "december"],
};
#[rustfmt::skip]
const WEEKDAY: Field = Field {
    name: "day of the week", least: 0, most: 7,
    words: &["sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"],
};

/// Each field has a bit for each value that it allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Schedule {
    minutes: u64,
    hours: u64,
    days: u64,
    months: u64,
    weekdays: u64,
    /// Neither field for days starts with `*`, so a day need only match one of them.
    is_either_day: bool,
}

impl Field {
    fn read(&self, text: &str) -> Result<u64, Invalid> {
        let mut bits = 0;
        for item in text.split(',') {
            let (range, step) = item.split_once('/').map_or((item, None), |(range, step)| (range, Some(step)));
            let (first, mut last) = match range.split_once('-') {
                Some((first, last)) => (self.value(first)?, self.value(last)?),
                None if range == "*" => (self.least, self.most),
                None if step.is_some() => (self.value(range)?, self.most),
                None => (self.value(range)?, self.value(range)?),
            };
            // As in `fri-sun`.
            if self.name == WEEKDAY.name && last == 0 && first > 0 {
                last = 7;
            }
            if last < first {
                return Err(Invalid(format!("the range {range} runs backwards")));
            }
            let Ok(step @ 1..) = step.map_or(Ok(1), str::parse) else {
                return Err(Invalid(format!("the step in {item} is not a number from 1")));
            };
            for value in (first..=last).step_by(step) {
                bits |= 1 << value;
            }
        }
        Ok(bits)
    }

    fn value(&self, text: &str) -> Result<u8, Invalid> {
        let lower = text.to_ascii_lowercase();
        let named = self.words.iter().position(|word| lower.len() >= 3 && word.starts_with(&lower));
        let Self { name, least, most, .. } = *self;
        match named.map(|place| place as u8 + least).or(text.parse().ok()) {
            Some(value) if (least..=most).contains(&value) => Ok(value),
            _ => Err(Invalid(format!("\"{text}\" is no {name}, which runs from {least} to {most}"))),
        }
    }
}

impl FromStr for Schedule {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let shortcut = SHORTCUTS.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
        let fields: Vec<&str> = shortcut.map_or(text, |(_, fields)| fields).split_whitespace().collect();
        let [minutes, hours, days, months, weekdays] = fields[..] else {
            return Err(Invalid(format!("\"{text}\" is neither five time fields nor a word such as @daily")));
        };
        let weekday_bits = WEEKDAY.read(weekdays)?;
        Ok(Self {
            minutes: MINUTE.read(minutes)?,
            hours: HOUR.read(hours)?,
            days: DAY.read(days)?,
            months: MONTH.read(months)?,
            // Sunday is 7 too.
            weekdays: weekday_bits | (weekday_bits >> 7),
            is_either_day: !days.starts_with('*') && !weekdays.starts_with('*'),
        })
    }
}

fn has(bits: u64, value: i8) -> bool {
    bits & (1 << value) != 0
}

impl Schedule {
    /// The first time later than `after`, in seconds since 1970. Nothing for a date that never comes.
    pub fn next(&self, after: i64, zone: &TimeZone) -> Option<i64> {
        let today = zone.to_datetime(Timestamp::from_second(after).ok()?).date();
        let days = std::iter::successors(Some(today), |day| day.tomorrow().ok()).take(DAYS_SEARCHED);
        days.filter(|&day| self.has_day(day))
            .find_map(|day| self.times_on(day, zone).into_iter().filter(|&time| time > after).min())
    }

    fn has_day(&self, day: Date) -> bool {
        let by_number = has(self.days, day.day());
        let by_weekday = has(self.weekdays, day.weekday().to_sunday_zero_offset());
        has(self.months, day.month())
            && if self.is_either_day { by_number || by_weekday } else { by_number && by_weekday }
    }

    /// A time that the clocks skip comes an hour later. One that they repeat counts twice only if every hour does.
    fn times_on(&self, day: Date, zone: &TimeZone) -> Vec<i64> {
        let mut times = Vec::new();
        for hour in (0..24).filter(|&hour| has(self.hours, hour)) {
            for minute in (0..60).filter(|&minute| has(self.minutes, minute)) {
                let local = zone.to_ambiguous_timestamp(day.at(hour, minute, 0, 0));
                times.extend(local.compatible());
                if self.hours == EVERY_HOUR {
                    times.extend(local.later());
                }
            }
        }
        times.into_iter().map(Timestamp::as_second).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The next three times in central Europe, from one in UTC.
    fn rounds(schedule: &str, from: &str) -> String {
        let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        let schedule: Schedule = schedule.parse().unwrap();
        let from = from.parse::<Timestamp>().unwrap().as_second();
        let times = std::iter::successors(Some(from), |&time| schedule.next(time, &zone)).skip(1).take(3);
        let local = |time| zone.to_datetime(Timestamp::from_second(time).unwrap()).strftime("%m-%d %H:%M").to_string();
        times.map(local).collect::<Vec<_>>().join(", ")
    }

    #[test]
    fn lists_ranges_steps_and_names_come_round() {
        // A Thursday.
        let from = "2026-01-01T11:00:00Z";
        for (schedule, expected) in [
            ("* * * * *", "01-01 12:01, 01-01 12:02, 01-01 12:03"),
            ("5,30 8-17/2 * * WED", "01-07 08:05, 01-07 08:30, 01-07 10:05"),
            ("*/25 12 * * *", "01-01 12:25, 01-01 12:50, 01-02 12:00"),
            ("0 0 * feb-mar 7", "02-01 00:00, 02-08 00:00, 02-15 00:00"),
            ("0 0 * * sat-sun", "01-03 00:00, 01-04 00:00, 01-10 00:00"),
            ("0 0 6 * fri", "01-02 00:00, 01-06 00:00, 01-09 00:00"),
            ("0 0 31 * *", "01-31 00:00, 03-31 00:00, 05-31 00:00"),
            ("0 0 29 2 *", "02-29 00:00, 02-29 00:00, 02-29 00:00"),
            ("@Fika", "01-01 15:00, 01-02 15:00, 01-03 15:00"),
            ("0 0 30 2 *", ""),
        ] {
            assert_eq!(rounds(schedule, from), expected, "{schedule}");
        }
    }

    #[test]
    fn a_change_of_the_clocks_neither_drops_nor_doubles_a_daily_run() {
        assert_eq!(rounds("30 2 * * *", "2026-03-28T12:00:00Z"), "03-29 03:30, 03-30 02:30, 03-31 02:30");
        assert_eq!(rounds("30 2 * * *", "2026-10-24T12:00:00Z"), "10-25 02:30, 10-26 02:30, 10-27 02:30");
        assert_eq!(rounds("30 * * * *", "2026-10-25T00:00:00Z"), "10-25 02:30, 10-25 02:30, 10-25 03:30");
    }

    #[test]
    fn what_is_no_schedule_is_refused() {
        for text in ["", "@reboot", "* * * *", "60 * * * *", "* * 0 * *", "5-1 * * * *", "*/0 * * * *", "1, * * * *"] {
            assert!(text.parse::<Schedule>().is_err(), "{text}");
        }
    }
}
