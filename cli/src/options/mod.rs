//! Slurm's option grammar, which is GNU getopt's, driven by tables that also yield `--help`.

mod help;
mod parse;

use std::ffi::{OsStr, OsString};
use std::str::FromStr;

pub(crate) use help::{help, usage};
pub(crate) use parse::{Grammar, nearest};

use crate::failure::Failure;

/// Whether an option takes a value, with the value's name for `--help`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Takes {
    Nothing,
    Value(&'static str),
    /// Only when attached: `--name=VALUE` or `-xVALUE`.
    Optional(&'static str),
}

/// One option. Its names are separated by commas, as in `"t,states,state"`: a single letter is a short name, the
/// first long name is the one to look it up by, and the rest are aliases. An empty help text hides it from `--help`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Opt {
    names: &'static str,
    /// Where the first long name is in `names`. It is found at compile time, because every command scans its tables.
    name: (u8, u8),
    pub takes: Takes,
    pub help: &'static str,
}

/// `-M`, which any command may list. A name other than the configured cluster's, or `all`, is refused before it runs.
pub(crate) const CLUSTERS: Opt = Opt::value("M,clusters,cluster", "NAMES", "the cluster to use: this one, or all");

impl Opt {
    const fn new(names: &'static str, takes: Takes, help: &'static str) -> Self {
        let (bytes, mut start, mut end) = (names.as_bytes(), 0, 0);
        while end < bytes.len() && !(bytes[end] == b',' && end - start > 1) {
            if bytes[end] == b',' {
                start = end + 1;
            }
            end += 1;
        }
        let name = if end - start > 1 { (start as u8, end as u8) } else { (0, 1) };
        Self { names, name, takes, help }
    }

    pub(crate) const fn flag(names: &'static str, help: &'static str) -> Self {
        Self::new(names, Takes::Nothing, help)
    }

    pub(crate) const fn value(names: &'static str, value: &'static str, help: &'static str) -> Self {
        Self::new(names, Takes::Value(value), help)
    }

    pub(crate) const fn optional(names: &'static str, value: &'static str, help: &'static str) -> Self {
        Self::new(names, Takes::Optional(value), help)
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.names.split(',')
    }

    pub(crate) fn shorts(&self) -> impl Iterator<Item = char> + use<> {
        let names = self.names.as_bytes().split(|byte| *byte == b',');
        names.filter_map(|name| if let [letter] = name { Some(char::from(*letter)) } else { None })
    }

    pub(crate) fn longs(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.names().filter(|name| name.len() > 1)
    }

    /// Whether this is its [`Self::name`]. Most options differ in length, and then their text is not read.
    pub(crate) fn is(&self, name: &str) -> bool {
        usize::from(self.name.1 - self.name.0) == name.len() && self.name() == name
    }

    /// The first long name, or the short one if there is no other.
    pub(crate) fn name(&self) -> &'static str {
        self.names.get(self.name.0.into()..self.name.1.into()).unwrap_or_default()
    }
}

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
