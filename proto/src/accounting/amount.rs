//! How much of a TRES there is. GPUs, and what they are billed, come in fractions.

use std::fmt;
use std::ops::Add;

use serde::de::{Deserialize, Deserializer, Error, Visitor};
use serde::{Serialize, Serializer};

const MILLION: u128 = 1_000_000;

/// Kept in millionths, so that what is added and taken away again leaves nothing over. Sums saturate. It is written as
/// an integer where it is whole.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Amount(u128);

impl Amount {
    pub const ZERO: Self = Self(0);

    pub fn from_millionths(millionths: u64) -> Self {
        Self(millionths.into())
    }

    /// To the nearest millionth.
    pub fn from_f64(number: f64) -> Self {
        Self((number * MILLION as f64).round() as u128)
    }

    pub fn to_f64(self) -> f64 {
        self.0 as f64 / MILLION as f64
    }

    pub fn is_whole(self) -> bool {
        self.0.is_multiple_of(MILLION)
    }

    pub fn floor(self) -> u64 {
        u64::try_from(self.0 / MILLION).unwrap_or(u64::MAX)
    }

    pub fn ceil(self) -> u64 {
        u64::try_from(self.0.div_ceil(MILLION)).unwrap_or(u64::MAX)
    }

    pub fn round(self) -> u64 {
        Self(self.0.saturating_add(MILLION / 2)).floor()
    }

    #[must_use]
    pub fn times(self, factor: u64) -> Self {
        Self(self.0.saturating_mul(factor.into()))
    }

    #[must_use]
    pub fn saturating_sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl From<u64> for Amount {
    fn from(count: u64) -> Self {
        Self(u128::from(count) * MILLION)
    }
}

impl Add for Amount {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

/// `2` or `0.25`.
impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.floor())?;
        if !self.is_whole() {
            let decimals = format!("{:06}", self.0 % MILLION);
            write!(f, ".{}", decimals.trim_end_matches('0'))?;
        }
        Ok(())
    }
}

impl Serialize for Amount {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.is_whole() { serializer.serialize_u64(self.floor()) } else { serializer.serialize_f64(self.to_f64()) }
    }
}

impl<'de> Deserialize<'de> for Amount {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Number;

        impl Visitor<'_> for Number {
            type Value = Amount;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a number from 0 up")
            }

            fn visit_u64<E: Error>(self, count: u64) -> Result<Amount, E> {
                Ok(count.into())
            }

            fn visit_f64<E: Error>(self, number: f64) -> Result<Amount, E> {
                Ok(Amount::from_f64(number))
            }
        }

        deserializer.deserialize_any(Number)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_whole_amount_is_written_as_an_integer_and_any_reads_back() {
        for count in [0, 7, u64::MAX] {
            assert_eq!(rmp_serde::to_vec(&Amount::from(count)).unwrap(), rmp_serde::to_vec(&count).unwrap());
        }
        for (millionths, text) in [(1, "0.000001"), (250_000, "0.25"), (3_333_333, "3.333333"), (20_000_000, "20")] {
            let amount = Amount::from_millionths(millionths);
            assert_eq!(amount.to_string(), text);
            assert_eq!(rmp_serde::from_slice::<Amount>(&rmp_serde::to_vec(&amount).unwrap()).unwrap(), amount);
        }
    }
}
