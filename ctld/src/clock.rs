//! The time that the core is given, and the steps that an administrator or NTP makes in it.

use std::time::Duration;

use nix::time::{ClockId, clock_gettime};
use proto::Time;
use trestle_core::Millis;

/// Less than this is rounding, or a clock that is being slewed.
const LEAST_STEP_MS: Millis = 1000;
/// The two clocks count as read together if it took no longer.
const LONGEST_READING_MS: Millis = 100;

pub fn now() -> Millis {
    jiff::Timestamp::now().as_millisecond()
}

pub fn now_seconds() -> Time {
    now() / 1000
}

#[derive(Default)]
pub struct Clock {
    /// The time of day at which the host booted, as it last seemed.
    booted: Option<Millis>,
}

impl Clock {
    /// The time, and how far the clock has been stepped since the last reading.
    pub fn read(&mut self) -> (Millis, Option<Millis>) {
        loop {
            let before = uptime();
            let time = now();
            if uptime() - before <= LONGEST_READING_MS {
                return (time, self.step(time - before));
            }
        }
    }

    fn step(&mut self, booted: Millis) -> Option<Millis> {
        let step = booted - self.booted.replace(booted)?;
        (step.abs() >= LEAST_STEP_MS).then_some(step)
    }
}

/// It goes on while the host sleeps, as jobs on other hosts do.
fn uptime() -> Millis {
    clock_gettime(ClockId::CLOCK_BOOTTIME).map_or(0, |time| Duration::from(time).as_millis() as Millis)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_is_told_once_and_slewing_never() {
        let mut clock = Clock::default();
        let steps = [5000, 5600, 6200, 66_200, 66_201, 6201].map(|booted| clock.step(booted));
        assert_eq!(steps, [None, None, None, Some(60_000), None, Some(-60_000)]);
    }
}
