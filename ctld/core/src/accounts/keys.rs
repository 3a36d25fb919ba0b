//! The `Key=Value` words of sacctmgr.

use itertools::Itertools;
use proto::Refusal;
use proto::accounting::{Record, Tres, TresName, canonical_key, parse_count};

const LONGEST_NAME: usize = 255;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operator {
    Set,
    Add,
    Remove,
}

impl Operator {
    /// Takes the sign off what stands before `=`.
    fn split(typed: &str) -> (&str, Self) {
        match (typed.strip_suffix('+'), typed.strip_suffix('-')) {
            (Some(name), _) => (name, Self::Add),
            (_, Some(name)) => (name, Self::Remove),
            _ => (typed, Self::Set),
        }
    }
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
        let (name, operator) = Operator::split(typed);
        let key = canonical_key(name).ok_or_else(|| Refusal::new(format!("Unknown option: {typed}={value}")))?;
        Ok(Self { key, operator, value: value.trim() })
    }

    pub fn read_all(record: &'a Record) -> Result<Vec<Self>, Refusal> {
        record.iter().map(Self::read).collect()
    }

    /// The same for what follows `where`.
    pub fn read_conditions(record: &'a Record) -> Result<Vec<Self>, Refusal> {
        let read = |word: &'a (String, String)| {
            let (typed, value) = word;
            let word = Self::read(word).map_err(|_| Refusal::new(format!("Unknown condition: {typed}={value}")))?;
            match word.items().find(|item| word.key == "ID" && item.parse::<u32>().is_err()) {
                Some(item) => Err(Refusal::new(format!("Invalid value for ID ({item})")).note("an id is a number")),
                None => Ok(word),
            }
        };
        record.iter().map(read).collect()
    }

    pub fn items(self) -> impl Iterator<Item = &'a str> {
        self.value.split(',').map(str::trim).filter(|item| !item.is_empty())
    }

    /// Whether the value asks for the setting to be cleared.
    pub fn clears(self) -> bool {
        self.value.is_empty() || conf::units::is_unlimited(self.value)
    }

    pub fn bad(self, cause: impl std::fmt::Display) -> Refusal {
        let Self { key, value, .. } = self;
        let phrase = match key {
            "MaxWallDurationPerJob" => format!("Bad MaxWall time format: MaxWall={value}"),
            "GrpWall" => format!("Bad GrpWall time format: GrpWall={value}"),
            "PreemptMode" => format!("Bad Preempt Mode given: PreemptMode={value}"),
            _ => format!("Invalid value for {key} ({value})"),
        };
        Refusal::new(phrase).note(cause.to_string())
    }

    /// The items of a value such as `cpu=4,gres/gpu+=2`, each as its name, its operator and its count.
    pub fn tres_items(self) -> impl Iterator<Item = Result<(TresName, Operator, &'a str), Refusal>> {
        self.items().map(move |item| {
            let expected = || self.bad("give NAME=COUNT pairs, such as cpu=64,gres/gpu=8; -1 clears one");
            let (name, count) = item.split_once('=').ok_or_else(expected)?;
            let (name, operator) = Operator::split(name.trim_end());
            Ok((TresName::new(name), operator, count.trim()))
        })
    }

    /// Applies one of those items. For `+=` and `-=` an unset count is zero, and none goes below zero.
    pub fn edit_tres(self, tres: &mut Tres, name: TresName, operator: Operator, count: &str) -> Result<(), Refusal> {
        if operator == Operator::Set && conf::units::is_unlimited(count) {
            tres.remove(&name);
            return Ok(());
        }
        let count = parse_count(&name, count).ok_or_else(|| self.bad(format!("\"{count}\" is not a count")))?;
        let count = match operator {
            Operator::Set => count,
            Operator::Add => tres.get(&name).saturating_add(count),
            Operator::Remove => tres.get(&name).saturating_sub(count),
        };
        tres.set(name, count);
        Ok(())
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
