//! Points in time.

use std::cell::OnceCell;

use jiff::tz::TimeZone;
use jiff::{Timestamp, Zoned};
use proto::Time;

/// Prints points in time in the user's zone, by SLURM_TIME_FORMAT.
pub(crate) struct Clock {
    format: String,
    now: Time,
    /// Read at first use, since most listings show no date.
    zone: OnceCell<TimeZone>,
}

const STANDARD: &str = "%Y-%m-%dT%H:%M:%S";

impl Clock {
    pub fn from_environment() -> Self {
        let format = std::env::var("SLURM_TIME_FORMAT").unwrap_or_default();
        Self { format, now: Timestamp::now().as_second(), zone: OnceCell::new() }
    }

    /// When this clock was made.
    pub fn now(&self) -> Time {
        self.now
    }

    fn local(&self, time: Time) -> Zoned {
        let zone = self.zone.get_or_init(TimeZone::system);
        Timestamp::from_second(time).unwrap_or(Timestamp::MAX).to_zoned(zone.clone())
    }

    pub fn format(&self, time: Time) -> String {
        let local = self.local(time);
        let format = match self.format.as_str() {
            "relative" => self.relative_format(&local),
            custom if custom.contains('%') => custom,
            _ => STANDARD,
        };
        // jiff shows what it cannot format as it was typed.
        local.strftime(format).to_string()
    }

    /// The time, or else the word that the command has for none: `Unknown`, `None` or `N/A`.
    pub fn format_or(&self, time: Option<Time>, absent: &str) -> String {
        time.map_or_else(|| absent.into(), |time| self.format(time))
    }

    /// `Fri Dec  4 07:25:08 2026`, which heads long listings.
    pub fn banner(&self, time: Time) -> String {
        self.local(time).strftime("%a %b %e %H:%M:%S %Y").to_string()
    }

    fn relative_format(&self, local: &Zoned) -> &'static str {
        let days = local.date().duration_since(self.local(self.now).date()).as_hours() / 24;
        match days {
            0 => "%H:%M:%S",
            -1 => "Ystday %H:%M",
            1 => "Tomorr %H:%M",
            2..=6 => "%a %H:%M",
            -365..=365 => "%-d %b %H:%M",
            _ => "%-d %b %Y",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Clock {
        pub fn utc(format: &str, now: Time) -> Self {
            Self { format: format.into(), now, zone: TimeZone::UTC.into() }
        }
    }

    #[test]
    fn time_formats() {
        let time = 4_076_283_967;
        assert_eq!(Clock::utc("", 0).format(time), "2099-03-04T05:06:07");
        assert_eq!(Clock::utc("standard", 0).format(time), "2099-03-04T05:06:07");
        assert_eq!(Clock::utc("%s", 0).format(time), "4076283967");
        assert_eq!(Clock::utc("%d.%m.%Y", 0).format(time), "04.03.2099");
        assert_eq!(Clock::utc("", 0).banner(time), "Wed Mar  4 05:06:07 2099");
        assert!(Clock::utc("%d %", 0).format(time).starts_with("04"));
    }

    #[test]
    fn relative_times() {
        let now = 4_076_283_967;
        let clock = Clock::utc("relative", now);
        let shown = [0, -1, 1, 3, -30, 400].map(|days| clock.format(now + days * 86_400));
        assert_eq!(shown, ["05:06:07", "Ystday 05:06", "Tomorr 05:06", "Sat 05:06", "2 Feb 05:06", "8 Apr 2100"]);
    }
}
