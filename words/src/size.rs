//! Sizes with a unit letter.

/// Powers of 1024.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unit {
    One,
    Kilo,
    Mega,
    Giga,
    Tera,
    Peta,
}

const UNITS: [(Unit, &str); 6] =
    [(Unit::One, ""), (Unit::Kilo, "K"), (Unit::Mega, "M"), (Unit::Giga, "G"), (Unit::Tera, "T"), (Unit::Peta, "P")];

impl Unit {
    /// Reads the letter of `--units`.
    pub fn parse(letter: &str) -> Option<Self> {
        UNITS.iter().skip(1).find(|(_, known)| known.eq_ignore_ascii_case(letter)).map(|(unit, _)| *unit)
    }
}

/// `value` of unit `from` in unit `to`, with two decimals unless it is whole. Without `to` the unit rises for as long as
/// the value divides into halves: 1536M is `1.50G`, and 2000M stays as it is.
pub fn scaled(mut value: f64, from: Unit, to: Option<Unit>) -> String {
    if value == 0.0 {
        return "0".into();
    }
    let mut power = from as usize;
    if let Some(to) = to {
        value *= 1024f64.powi(from as i32 - to as i32);
        power = to as usize;
    } else {
        while power + 1 < UNITS.len() && value >= 1024.0 && value.trunc() % 512.0 == 0.0 {
            value /= 1024.0;
            power += 1;
        }
    }
    let decimals = if value.fract() == 0.0 { 0 } else { 2 };
    format!("{value:.decimals$}{}", UNITS[power].1)
}

/// MiB as Slurm shows memory: `100M`, `2G`, `1.50G`, `0`.
pub fn megabytes(value: u64) -> String {
    scaled(value as f64, Unit::Mega, None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_unit_rises_only_where_nothing_is_lost() {
        let shown = [0, 100, 1024, 1536, 2000, 16_000, 1 << 20].map(megabytes);
        assert_eq!(shown, ["0", "100M", "1G", "1.50G", "2000M", "16000M", "1T"]);
    }

    #[test]
    fn a_chosen_unit_is_kept() {
        assert_eq!(scaled(100.0, Unit::Mega, Unit::parse("g")), "0.10G");
        assert_eq!(scaled(2.0, Unit::Giga, Some(Unit::Kilo)), "2097152K");
        assert_eq!(Unit::parse(""), None);
    }
}
