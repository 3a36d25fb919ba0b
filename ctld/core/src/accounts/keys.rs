//! The `Key=Value` words of sacctmgr.

use proto::Refusal;
use proto::accounting::{Record, canonical_key};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operator {
    Set,
    Add,
    Remove,
}

/// A `Key=Value` word whose key is known.
#[derive(Clone, Copy, Debug)]
pub(super) struct Word<'a> {
    pub key: &'static str,
    pub operator: Operator,
    pub value: &'a str,
}

impl<'a> Word<'a> {
    pub fn read((typed, value): &'a (String, String)) -> Result<Self, Refusal> {
        let (name, operator) = match (typed.strip_suffix('+'), typed.strip_suffix('-')) {
            (Some(name), _) => (name, Operator::Add),
            (_, Some(name)) => (name, Operator::Remove),
            _ => (typed.as_str(), Operator::Set),
        };
        let key = canonical_key(name).ok_or_else(|| Refusal::new(format!("Unknown option: {typed}={value}")))?;
        Ok(Self { key, operator, value: value.trim() })
    }

    pub fn read_all(record: &'a Record) -> Result<Vec<Self>, Refusal> {
        record.iter().map(Self::read).collect()
    }

    pub fn items(self) -> impl Iterator<Item = &'a str> {
        self.value.split(',').map(str::trim).filter(|item| !item.is_empty())
    }

    /// Whether the value asks for the setting to be cleared.
    pub fn clears(self) -> bool {
        self.value.is_empty() || conf::units::is_unlimited(self.value)
    }

    pub fn bad(self, cause: impl std::fmt::Display) -> Refusal {
        Refusal::new(format!("Invalid value for {}: {}", self.key, self.value)).note(cause.to_string())
    }

    pub fn misplaced(self, holder: &str) -> Refusal {
        Refusal::new(format!("Unknown option: {}={}", self.key, self.value))
            .note(format!("{holder} has no setting {}", self.key))
    }
}
