//! `--dependency`: its grammar, and how far each part of it has come.

use std::fmt;

use proto::{JobId, Time};
use strum::{Display, EnumString, VariantNames};

#[derive(Clone, Debug, PartialEq)]
pub struct Dependency {
    /// One fulfilled term is enough (`?`); otherwise all are needed (`,`).
    pub any: bool,
    /// Without those of its list. `JobTable::whole_dependency` has both.
    pub terms: Vec<Term>,
    pub list: Option<ListRef>,
}

pub type ListId = u32;

/// Stands for the many terms of a long dependency, which are kept apart from the jobs that wait for them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ListRef {
    pub id: ListId,
    pub len: u32,
    /// Of its terms together.
    pub outcome: Outcome,
}

/// Some terms of a list, which are stored together.
#[derive(Clone, Debug, PartialEq)]
pub struct TermBlock {
    pub list: ListId,
    /// Counted from zero in each list.
    pub number: u32,
    pub terms: Vec<Term>,
    /// When the delays of those that are fulfilled are over.
    pub not_before: Option<Time>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Term {
    pub condition: Condition,
    /// Zero for `singleton`.
    pub job: JobId,
    pub task: Option<u32>,
    /// The `+MINUTES` of `after`.
    pub delay_minutes: u32,
    pub outcome: Outcome,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Condition {
    After,
    /// With no burst buffer to stage out, afterburstbuffer is met when the job ends.
    #[strum(to_string = "afterany", serialize = "afterburstbuffer")]
    AfterAny,
    AfterOk,
    AfterNotOk,
    #[strum(to_string = "aftercorr")]
    AfterCorresponding,
    Singleton,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Unfulfilled,
    Fulfilled,
    Failed,
}

impl Outcome {
    /// Of terms of which `any` one is enough, or else all are needed. `has` tells whether some term has an outcome.
    pub(crate) fn of_terms(any: bool, has: impl Fn(Self) -> bool) -> Self {
        let (decisive, otherwise) = if any { (Self::Fulfilled, Self::Failed) } else { (Self::Failed, Self::Fulfilled) };
        if has(decisive) {
            decisive
        } else if has(Self::Unfulfilled) {
            Self::Unfulfilled
        } else {
            otherwise
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum DependencyError {
    #[error("'{0}' is not a job id")]
    JobId(String),
    #[error("'{0}' is not a number of minutes")]
    Delay(String),
    #[error("a dependency joins its parts with ',' (all) or with '?' (any), not with both")]
    MixedJoins,
    #[error("singleton takes no job id")]
    SingletonWithJob,
    #[error("{0} needs a job id, as in {0}:123")]
    NoJob(String),
    #[error("'{0}' is not a kind of dependency; the kinds are {kinds}", kinds = Condition::VARIANTS.join(", "))]
    Kind(String),
}

impl Term {
    fn new(condition: Condition, target: &str) -> Result<Self, DependencyError> {
        let bad = || DependencyError::JobId(target.into());
        let (id, delay) = target.split_once('+').unwrap_or((target, "0"));
        let (job, task) = id.split_once('_').unwrap_or((id, "*"));
        Ok(Self {
            condition,
            job: job.parse().ok().filter(|&job| job > 0).ok_or_else(bad)?,
            task: if task == "*" { None } else { Some(task.parse().map_err(|_| bad())?) },
            delay_minutes: delay.parse().map_err(|_| DependencyError::Delay(delay.into()))?,
            outcome: Outcome::Unfulfilled,
        })
    }
}

impl Dependency {
    /// Empty text, or `0`, means no dependency.
    pub fn parse(text: &str) -> Result<Option<Box<Self>>, DependencyError> {
        let text = text.trim();
        if text.is_empty() || text == "0" {
            return Ok(None);
        }
        let any = text.contains('?');
        if any && text.contains(',') {
            return Err(DependencyError::MixedJoins);
        }
        let mut terms = Vec::new();
        for part in text.split([',', '?']).map(str::trim) {
            let (word, targets) = part.split_once(':').unwrap_or((part, ""));
            match word.parse().ok() {
                Some(condition @ Condition::Singleton) if targets.is_empty() => {
                    terms.push(Term { condition, job: 0, task: None, delay_minutes: 0, outcome: Outcome::Unfulfilled });
                }
                Some(Condition::Singleton) => return Err(DependencyError::SingletonWithJob),
                Some(_) if targets.is_empty() => return Err(DependencyError::NoJob(word.into())),
                Some(condition) => {
                    for target in targets.split(':') {
                        terms.push(Term::new(condition, target)?);
                    }
                }
                None if part.starts_with(|c: char| c.is_ascii_digit()) => {
                    terms.push(Term::new(Condition::AfterAny, part)?);
                }
                None => return Err(DependencyError::Kind(word.into())),
            }
        }
        Ok(Some(Box::new(Self { any, terms, list: None })))
    }

    pub fn outcome(&self) -> Outcome {
        let outcomes = || self.terms.iter().map(|term| term.outcome).chain(self.list.map(|list| list.outcome));
        Outcome::of_terms(self.any, |wanted| outcomes().any(|outcome| outcome == wanted))
    }

    pub fn waits_for_namesakes(&self) -> bool {
        self.open_terms().any(|term| term.condition == Condition::Singleton)
    }

    pub fn open_terms(&self) -> impl Iterator<Item = &Term> {
        self.terms.iter().filter(|term| term.outcome == Outcome::Unfulfilled)
    }
}

impl fmt::Display for Dependency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f, |_| false)
    }
}

impl Dependency {
    /// The terms that are not yet fulfilled, as scontrol shows them.
    pub fn shown(&self, is_array: impl Fn(JobId) -> bool) -> String {
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = self.write(&mut text, is_array);
        text
    }

    fn write(&self, f: &mut impl fmt::Write, is_array: impl Fn(JobId) -> bool) -> fmt::Result {
        for (position, term) in self.terms.iter().filter(|term| term.outcome != Outcome::Fulfilled).enumerate() {
            if position > 0 {
                f.write_str(if self.any { "?" } else { "," })?;
            }
            write!(f, "{}", term.condition)?;
            if term.condition != Condition::Singleton {
                write!(f, ":{}", term.job)?;
            }
            if let Some(task) = term.task {
                write!(f, "_{task}")?;
            } else if is_array(term.job) {
                f.write_str("_*")?;
            }
            if term.delay_minutes > 0 {
                write!(f, "+{}", term.delay_minutes)?;
            }
            f.write_str(if term.outcome == Outcome::Failed { "(failed)" } else { "(unfulfilled)" })?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_every_form() {
        for (typed, shown) in [
            ("afterok:1:2_3", "afterok:1(unfulfilled),afterok:2_3(unfulfilled)"),
            ("AFTER:4+10?singleton", "after:4+10(unfulfilled)?singleton(unfulfilled)"),
            ("7", "afterany:7(unfulfilled)"),
            ("aftercorr:1,afterburstbuffer:2", "aftercorr:1(unfulfilled),afterany:2(unfulfilled)"),
        ] {
            assert_eq!(Dependency::parse(typed).unwrap().unwrap().to_string(), shown);
        }
    }

    #[test]
    fn refuses_nonsense() {
        for typed in ["afterok:", "whenever:1", "afterok:x", "after:1,after:2?after:3", "singleton:4", "after:1+x"] {
            assert!(Dependency::parse(typed).is_err(), "{typed}");
        }
    }

    #[test]
    fn one_failure_sinks_all_but_not_any() {
        for (typed, outcome) in
            [("afterok:1,afterok:2", Outcome::Failed), ("afterok:1?afterok:2", Outcome::Unfulfilled)]
        {
            let mut dependency = Dependency::parse(typed).unwrap().unwrap();
            dependency.terms[0].outcome = Outcome::Failed;
            assert_eq!(dependency.outcome(), outcome);
        }
    }
}
