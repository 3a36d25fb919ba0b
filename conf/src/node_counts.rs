//! The sizes that a job will take, as in `--nodes=1,2,4` or `--nodes=2-17:4`.

use std::collections::BTreeSet;

use crate::Invalid;
use crate::error::invalid;
use crate::units::parse_number;

/// A placement may be tried for each.
const MOST_COUNTS: usize = 1024;

/// Rising, and at least one. As in Slurm, a range with a stride stops short of its end.
pub fn parse(text: &str) -> Result<Vec<u32>, Invalid> {
    let mut counts = BTreeSet::new();
    for item in text.split(',').map(str::trim) {
        let (range, stride) = item.split_once(':').map_or((item, None), |(range, stride)| (range, Some(stride)));
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let first: u32 = parse_number(first)?;
        let last: u32 = parse_number(last)?;
        let (last, stride) = match stride {
            Some(stride) => (last.saturating_sub(1), parse_number::<u32>(stride)?),
            None => (last, 1),
        };
        if first == 0 || first > last || stride == 0 {
            return Err(invalid!("\"{item}\" is not a count from 1, MIN-MAX or MIN-END:STRIDE"));
        }
        counts.extend((first..=last).step_by(stride as usize).take(MOST_COUNTS + 1));
        if counts.len() > MOST_COUNTS {
            return Err(invalid!("a list may have {MOST_COUNTS} counts at most"));
        }
    }
    Ok(counts.into_iter().collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_ranges_and_strides_give_rising_counts() {
        assert_eq!(parse("4,1,2,2").unwrap(), [1, 2, 4]);
        assert_eq!(parse("1-15:4").unwrap(), [1, 5, 9, 13]);
        assert_eq!(parse("1-3:2,6-7").unwrap(), [1, 6, 7]);
        for text in ["", "1,", "0,1", "1,x", "1-4:0", "2-1:1", "2:2", "1,2-4000000000"] {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
