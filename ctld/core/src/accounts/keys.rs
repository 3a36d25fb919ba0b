//! The `Key=Value` words of sacctmgr.

use itertools::Itertools;
use proto::Refusal;
use proto::accounting::{Record, canonical_key};

const LONGEST_NAME: usize = 255;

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

/// An edit's settings, from which each part of the work takes the words that are its own.
pub(super) struct Settings<'a>(pub Vec<Word<'a>>);

impl<'a> Settings<'a> {
    pub fn take_all(&mut self, keys: &[&str]) -> Vec<Word<'a>> {
        let (taken, left) = self.0.iter().partition(|word| keys.contains(&word.key));
        self.0 = left;
        taken
    }

    pub fn take(&mut self, key: &str) -> Option<Word<'a>> {
        self.take_all(&[key]).pop()
    }

    /// The names under any of the keys, each once. They must be fit to stand in lists, columns and dumps.
    pub fn take_names(&mut self, keys: &[&str]) -> Result<Vec<String>, Refusal> {
        let mut names = Vec::new();
        for word in self.take_all(keys) {
            for name in word.items() {
                let is_unfit = |c: char| c.is_control() || "|:='\"".contains(c);
                if name.contains(is_unfit) || name.starts_with(['+', '-']) || name.len() > LONGEST_NAME {
                    return Err(word.bad(format!(
                        "a name has at most {LONGEST_NAME} bytes, no quotes, control characters, |, : or =, and no sign"
                    )));
                }
                names.push(name.to_owned());
            }
        }
        Ok(names.into_iter().unique().collect())
    }

    /// For accounts, partitions and QOS, whose names ignore letter case.
    pub fn take_lower_names(&mut self, keys: &[&str]) -> Result<Vec<String>, Refusal> {
        Ok(self.take_names(keys)?.iter().map(|name| name.to_lowercase()).collect())
    }
}
