//! A job's SLUID, which unlike its id names one attempt and is not used again when ids wrap around.

use std::fmt::{self, Write};

use serde::{Deserialize, Serialize};

use crate::{JobId, JobKey, Time};

/// Crockford's base 32.
const DIGITS: &str = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";
const LENGTH: usize = 13;

/// The second at which the attempt entered the queue plus its number, and then the job's id. So it sorts by age, leads
/// to its job without an index, and need not be stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Sluid(u64);

impl Sluid {
    pub fn new(key: JobKey, submitted: Time) -> Self {
        // Two attempts may begin within a second.
        let stamp = (submitted as u32).wrapping_add(key.attempt);
        Self(u64::from(stamp) << 32 | u64::from(key.job))
    }

    pub fn job(self) -> JobId {
        self.0 as JobId
    }

    /// Reads `s` and 13 digits, in either letter case.
    pub fn parse(text: &str) -> Option<Self> {
        let digits = text.strip_prefix(['s', 'S']).filter(|digits| digits.len() == LENGTH)?;
        let mut number = 0u64;
        for digit in digits.chars() {
            let value = match digit.to_ascii_uppercase() {
                'O' => 0,
                'I' | 'L' => 1,
                other => DIGITS.find(other)?,
            };
            number = number.checked_mul(32)? + value as u64;
        }
        Some(Self(number))
    }
}

impl fmt::Display for Sluid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('s')?;
        for place in (0..LENGTH).rev() {
            let value = (self.0 >> (5 * place)) % 32;
            f.write_char(DIGITS.as_bytes()[value as usize].into())?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_reads_back_and_sorts_by_attempt() {
        let [first, second] = [0, 1].map(|attempt| Sluid::new(JobKey { job: 70_001, attempt }, 1_800_000_000));
        assert!(first.to_string() < second.to_string());
        assert_eq!(Sluid::parse(&second.to_string().to_lowercase()), Some(second));
        assert_eq!((first.to_string().len(), first.job()), (14, 70_001));
        for text in ["", "s", "70001", "sZZZZZZZZZZZZZ", "s000000000000U", "s00000000000\u{e9}"] {
            assert_eq!(Sluid::parse(text), None, "{text}");
        }
    }
}
