//! The value of one field in one row, which knows how it prints and how it sorts.

use std::borrow::Cow;
use std::cmp::Ordering;

use proto::Time;

use crate::text::{self, Clock};

pub(super) const NULL: &str = "(null)";
pub(super) const NOT_APPLICABLE: &str = "N/A";

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Cell<'a> {
    Text(Cow<'a, str>),
    /// Sorts `n9` before `n10`, and no host last.
    Hosts(Cow<'a, str>),
    Number(i64),
    Seconds(u64),
    Megabytes(u64),
    Time(Time),
    /// Text that sorts by a number.
    Ranked(i64, Cow<'a, str>),
}

/// The user's choices of how values are written.
pub(super) struct Style {
    pub clock: Clock,
    /// Whether 2048M may be shown as 2G.
    pub convert_sizes: bool,
}

impl<'a> Cell<'a> {
    pub fn text(text: impl Into<Cow<'a, str>>) -> Self {
        Self::Text(text.into())
    }

    pub fn number(number: impl TryInto<i64>) -> Self {
        Self::Number(number.try_into().unwrap_or(i64::MAX))
    }

    /// The text, or a word in place of an empty one.
    pub fn or(text: &'a str, absent: &'static str) -> Self {
        Self::text(or(text, absent))
    }

    pub fn or_null(text: &'a Option<String>) -> Self {
        Self::or(text.as_deref().unwrap_or_default(), NULL)
    }

    /// A word that stands for no value, and sorts after all values.
    pub fn last(word: &'static str) -> Self {
        Self::Ranked(i64::MAX, word.into())
    }

    pub fn number_or(number: Option<u32>, absent: &'static str) -> Self {
        number.map_or(Self::last(absent), Self::number)
    }

    pub fn time_or(time: Option<Time>, absent: &'static str) -> Self {
        time.map_or(Self::last(absent), Self::Time)
    }

    pub fn minutes_or(minutes: Option<u32>, absent: &'static str) -> Self {
        minutes.map_or(Self::last(absent), |minutes| Self::Seconds(u64::from(minutes) * 60))
    }

    pub fn show(self, style: &Style) -> Cow<'a, str> {
        match self {
            Self::Text(text) | Self::Hosts(text) | Self::Ranked(_, text) => text,
            Self::Number(number) => number.to_string().into(),
            Self::Seconds(seconds) => text::compact(seconds).into(),
            Self::Megabytes(size) if style.convert_sizes || size == 0 => text::megabytes(size).into(),
            Self::Megabytes(size) => format!("{size}M").into(),
            Self::Time(time) => style.clock.format(time).into(),
        }
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Text(own), Self::Text(other)) => own.cmp(other),
            (Self::Hosts(own), Self::Hosts(other)) if own.is_empty() || other.is_empty() => {
                own.is_empty().cmp(&other.is_empty())
            }
            (Self::Hosts(own), Self::Hosts(other)) => conf::hostlist::compare(&first_host(own), &first_host(other)),
            _ => self.rank().cmp(&other.rank()),
        }
    }

    fn rank(&self) -> Option<i128> {
        match *self {
            Self::Text(_) | Self::Hosts(_) => None,
            Self::Number(rank) | Self::Time(rank) | Self::Ranked(rank, _) => Some(rank.into()),
            Self::Seconds(rank) | Self::Megabytes(rank) => Some(rank.into()),
        }
    }
}

pub(super) fn or<'a>(text: &'a str, absent: &'static str) -> &'a str {
    if text.is_empty() { absent } else { text }
}

/// Enough of a hostlist's first name to sort by: `n9` for `n[9-12],a1`.
fn first_host(list: &str) -> Cow<'_, str> {
    match list.split(',').next().unwrap_or_default().split_once('[') {
        Some((prefix, range)) => format!("{prefix}{}", range.split(['-', ']']).next().unwrap_or_default()).into(),
        None => list.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hostlists_sort_by_their_first_host() {
        let mut lists = ["n[10-11]", "", "n9", "n[2,30]", "a7,z1"].map(|list| Cell::Hosts(list.into()));
        lists.sort_by(Cell::compare);
        let style = Style { clock: Clock::utc("", 0), convert_sizes: true };
        assert_eq!(lists.map(|cell| cell.show(&style)), ["a7,z1", "n[2,30]", "n9", "n[10-11]", ""]);
    }

    #[test]
    fn no_limit_sorts_after_every_limit() {
        assert!(Cell::minutes_or(Some(u32::MAX), "UNLIMITED").compare(&Cell::minutes_or(None, "UNLIMITED")).is_lt());
    }
}
