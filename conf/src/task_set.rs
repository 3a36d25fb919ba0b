//! Sets of array indexes.

use std::fmt;

use itertools::Itertools;

use crate::Invalid;
use crate::error::invalid;
use crate::units::format_runs;

/// Array indexes, kept as sorted runs that neither touch nor overlap.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TaskSet(Vec<(u32, u32)>);

impl TaskSet {
    pub fn single(index: u32) -> Self {
        Self(vec![(index, index)])
    }

    /// Reads `1,4-9:2`. Indexes must be below `limit`, which also bounds the work.
    pub fn parse(text: &str, limit: u32) -> Result<Self, Invalid> {
        Self::read(text, limit, limit.saturating_sub(1))
    }

    /// The same, to pick among tasks that exist. Indexes above `highest` are dropped, and so cost nothing.
    pub fn parse_up_to(text: &str, highest: u32) -> Result<Self, Invalid> {
        Self::read(text, u32::MAX, highest)
    }

    fn read(text: &str, limit: u32, highest: u32) -> Result<Self, Invalid> {
        let number = |word: &str| word.trim().parse::<u32>().map_err(|_| invalid!("'{word}' is not an array index"));
        let mut runs = Vec::new();
        for item in text.trim_start_matches('[').trim_end_matches(']').split(',') {
            let (range, step) = item.split_once(':').unwrap_or((item, "1"));
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            let first = number(first)?;
            let last = number(last)?;
            let step = number(step)?;
            if first > last {
                return Err(invalid!("the range {item} runs backwards"));
            }
            if last >= limit {
                return Err(invalid!("index {last} is too high: MaxArraySize={limit} allows indexes below that"));
            }
            let last = last.min(highest);
            match step {
                0 => return Err(invalid!("the range {item} has a step of zero")),
                1 if first <= last => runs.push((first, last)),
                _ => runs.extend((first..=last).step_by(step as usize).map(|index| (index, index))),
            }
            if runs.len() > highest as usize + text.len() {
                return Err(invalid!("the ranges repeat the same indexes"));
            }
        }
        Ok(Self::from_runs(runs))
    }

    pub fn from_runs(mut runs: Vec<(u32, u32)>) -> Self {
        runs.sort_unstable();
        runs.dedup_by(|next, kept| {
            let joins = next.0 <= kept.1.saturating_add(1);
            if joins {
                kept.1 = kept.1.max(next.1);
            }
            joins
        });
        Self(runs)
    }

    pub fn runs(&self) -> &[(u32, u32)] {
        &self.0
    }

    pub fn iter(&self) -> impl Iterator<Item = u32> + '_ {
        self.0.iter().flat_map(|&(first, last)| first..=last)
    }

    pub fn len(&self) -> u32 {
        self.0.iter().map(|&(first, last)| last - first + 1).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn first(&self) -> Option<u32> {
        self.0.first().map(|run| run.0)
    }

    pub fn last(&self) -> Option<u32> {
        self.0.last().map(|run| run.1)
    }

    pub fn contains(&self, index: u32) -> bool {
        self.0.get(self.0.partition_point(|run| run.1 < index)).is_some_and(|run| run.0 <= index)
    }

    /// The distance between neighbours, if it is always the same.
    pub fn stride(&self) -> Option<u32> {
        if self.0.len() <= 1 {
            return Some(1);
        }
        self.iter().tuple_windows().map(|(low, high)| high - low).all_equal_value().ok()
    }

    #[must_use]
    pub fn without(&self, other: &Self) -> Self {
        let mut runs = Vec::with_capacity(self.0.len());
        for &(first, last) in &self.0 {
            let mut next = Some(first);
            let overlapping = other.0[other.0.partition_point(|run| run.1 < first)..].iter();
            for &(gap_first, gap_last) in overlapping.take_while(|run| run.0 <= last) {
                if let Some(start) = next
                    && start < gap_first
                {
                    runs.push((start, gap_first - 1));
                }
                next = gap_last.checked_add(1);
            }
            if let Some(start) = next
                && start <= last
            {
                runs.push((start, last));
            }
        }
        Self(runs)
    }

    #[must_use]
    pub fn intersection(&self, other: &Self) -> Self {
        self.without(&self.without(other))
    }
}

/// As squeue prints it: `1-3,7`, or `2-8:3` when three or more indexes are evenly spread.
impl fmt::Display for TaskSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let (Some(first), Some(last), Some(stride @ 2..), 3..) =
            (self.first(), self.last(), self.stride(), self.0.len())
        {
            return write!(f, "{first}-{last}:{stride}");
        }
        f.write_str(&format_runs(self.0.iter().copied()))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;

    #[test]
    fn prints_what_it_read() {
        for (typed, printed) in [("1-3,7,10-12", "1-3,7,10-12"), ("2-8:3", "2-8:3"), ("5,4,4,3", "3-5"), ("1,5", "1,5")]
        {
            assert_eq!(TaskSet::parse(typed, 1001).unwrap().to_string(), printed);
        }
    }

    #[test]
    fn refuses_nonsense() {
        for typed in ["", "5-1", "x", "0-1001", "1-4:0", "1,,2", "-1", "99999999999"] {
            assert!(TaskSet::parse(typed, 1001).is_err(), "{typed}");
        }
    }

    #[test]
    fn a_choice_costs_no_more_than_the_array_that_it_is_made_in() {
        assert_eq!(TaskSet::parse_up_to("0-4000000000:2,7-99,50", 8).unwrap().to_string(), "0,2,4,6-8");
        assert!(TaskSet::parse_up_to(&["0-999999:2"; 9].join(","), 999_999).is_err());
    }

    proptest! {
        #[test]
        fn agrees_with_a_plain_set(a in prop::collection::btree_set(0u32..40, 0..30), b in prop::collection::btree_set(0u32..40, 0..30)) {
            let set = |indexes: &BTreeSet<u32>| TaskSet::from_runs(indexes.iter().map(|&index| (index, index)).collect());
            prop_assert_eq!(set(&a).without(&set(&b)), set(&(&a - &b)));
            prop_assert_eq!(set(&a).intersection(&set(&b)), set(&(&a & &b)));
            prop_assert!((0..40).all(|index| set(&a).contains(index) == a.contains(&index)));
        }
    }
}
