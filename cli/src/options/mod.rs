//! Slurm's option grammar, which is GNU getopt's, driven by tables that also yield `--help`.

mod help;
mod parse;

use std::ffi::{OsStr, OsString};
use std::str::FromStr;

pub(crate) use help::{help, usage};
pub(crate) use job::{CLUSTERS, Opt, Takes};
pub(crate) use parse::{Grammar, nearest};

use crate::failure::Failure;

/// One use of an option.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Given {
    /// The option's [`Opt::name`], however it was spelt.
    pub name: &'static str,
    pub value: Option<OsString>,
}

impl Given {
    /// The value as text, with invalid UTF-8 replaced; empty if there is none.
    pub(crate) fn text(&self) -> String {
        self.value.as_deref().unwrap_or_default().to_string_lossy().into_owned()
    }
}

/// A parsed command line. Options are looked up by [`Opt::name`].
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Args {
    given: Vec<Given>,
    pub operands: Vec<OsString>,
}

impl Args {
    /// Every option, in the order given.
    pub(crate) fn iter(&self) -> impl DoubleEndedIterator<Item = &Given> {
        self.given.iter()
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.count(name) > 0
    }

    pub(crate) fn count(&self, name: &str) -> usize {
        self.iter().filter(|given| given.name == name).count()
    }

    /// The value of the option's last use.
    pub(crate) fn value(&self, name: &str) -> Option<&OsStr> {
        self.iter().rfind(|given| given.name == name)?.value.as_deref()
    }

    /// [`Self::value`] as text, with invalid UTF-8 replaced.
    pub(crate) fn text(&self, name: &str) -> Option<String> {
        self.value(name).map(|value| value.to_string_lossy().into_owned())
    }

    /// The comma-separated items of all the option's uses: `-j 1,2 -j 3` gives three.
    pub(crate) fn list(&self, name: &str) -> Vec<String> {
        let texts: Vec<String> = self.iter().filter(|given| given.name == name).map(Given::text).collect();
        let items = texts.iter().flat_map(|text| text.split(',')).map(str::trim);
        items.filter(|item| !item.is_empty()).map(str::to_owned).collect()
    }

    /// [`Self::value`] as a number.
    pub(crate) fn number<T: FromStr>(&self, name: &str) -> Result<Option<T>, Failure> {
        self.text(name).map(|text| number(name, &text)).transpose()
    }

    /// The operands as text, with invalid UTF-8 replaced.
    pub(crate) fn words(&self) -> Vec<String> {
        self.operands.iter().map(|word| word.to_string_lossy().into_owned()).collect()
    }
}

/// Reads the value of `--name` as a number, or fails with Slurm's phrase.
pub(crate) fn number<T: FromStr>(name: &str, text: &str) -> Result<T, Failure> {
    text.trim().parse().map_err(|_| {
        let digits = !text.is_empty() && text.trim().bytes().all(|byte| byte.is_ascii_digit());
        Failure::error(format!("Invalid numeric value \"{text}\" for --{name}.")).note(if digits {
            "the number is out of range"
        } else {
            "a whole number is expected"
        })
    })
}
