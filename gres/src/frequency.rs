//! `--gpu-freq` and GpuFreqDef.

use itertools::Itertools;

use crate::Invalid;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Clock {
    Low,
    Medium,
    High,
    /// The second highest.
    HighMinusOne,
    Megahertz(u32),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct GpuFreq {
    pub graphics: Option<Clock>,
    pub memory: Option<Clock>,
    pub verbose: bool,
}

impl Clock {
    fn parse(text: &str) -> Option<Self> {
        match text {
            "low" => Some(Self::Low),
            "medium" => Some(Self::Medium),
            "high" => Some(Self::High),
            "highm1" => Some(Self::HighMinusOne),
            _ => text.parse().ok().filter(|megahertz| *megahertz > 0).map(Self::Megahertz),
        }
    }

    /// The one of a device's clocks, given in any order, that this stands for. A number rounds up.
    pub fn choose(self, supported: &[u32]) -> Option<u32> {
        let falling = supported.iter().copied().sorted_unstable().rev().dedup().collect_vec();
        let last = falling.len().checked_sub(1)?;
        let position = match self {
            Self::High => 0,
            Self::HighMinusOne => last.min(1),
            Self::Medium => last / 2,
            Self::Low => last,
            Self::Megahertz(wanted) => falling.iter().rposition(|clock| *clock >= wanted).unwrap_or(0),
        };
        falling.get(position).copied()
    }
}

impl GpuFreq {
    /// `[graphics=]VALUE`, `memory=VALUE` and `verbose`, separated by commas.
    pub fn parse(text: &str) -> Result<Self, Invalid> {
        let invalid = || {
            Invalid::new(
                format!("Invalid --gpu-freq argument: {}", text.escape_debug()),
                "the form is [memory=]VALUE[,...][,verbose], where VALUE is low, medium, high, highm1 or megahertz",
            )
        };
        let mut frequency = Self::default();
        for word in text.split(',').map(|word| word.trim().to_ascii_lowercase()) {
            match word.split_once('=').unwrap_or(("graphics", &word)) {
                _ if word == "verbose" => frequency.verbose = true,
                ("graphics", value) => frequency.graphics = Some(Clock::parse(value).ok_or_else(invalid)?),
                ("memory", value) => frequency.memory = Some(Clock::parse(value).ok_or_else(invalid)?),
                _ => return Err(invalid()),
            }
        }
        Ok(frequency)
    }

    /// Fills in the clocks that are missing from `default`.
    pub fn or(self, default: Self) -> Self {
        Self {
            graphics: self.graphics.or(default.graphics),
            memory: self.memory.or(default.memory),
            verbose: self.verbose || default.verbose,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_or_a_number_picks_a_supported_clock() {
        let choose = |text| GpuFreq::parse(text).unwrap().graphics.unwrap().choose(&[900, 300, 1500, 600, 1200]);
        let chosen = ["low", "medium,memory=high", "highm1", "HIGH,verbose", "601", "9999"].map(choose);
        assert_eq!(chosen, [300, 900, 1200, 1500, 900, 1500].map(Some));
        assert!(["fast", "0", "memory=", "video=low"].iter().all(|text| GpuFreq::parse(text).is_err()));
    }
}
