//! An option of a command line, of any command.

/// Whether an option takes a value, with the value's name for `--help`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Takes {
    Nothing,
    Value(&'static str),
    /// Only when attached: `--name=VALUE` or `-xVALUE`.
    Optional(&'static str),
}

/// For a flag that is not honoured, its help text gives the cause after a colon.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Support {
    Honoured,
    NoEffect,
    Refused,
}

/// One option. Its names are separated by commas, as in `"t,states,state"`: a single letter is a short name, the
/// first long name is the one to look it up by, and the rest are aliases. An empty help text hides it from `--help`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Opt {
    names: &'static str,
    pub takes: Takes,
    pub help: &'static str,
    pub support: Support,
}

/// `-M`, which any command may list. A name other than the configured cluster's, or `all`, is refused before it runs.
pub const CLUSTERS: Opt = Opt::value("M,clusters,cluster", "NAMES", "the clusters to use, or all");

impl Opt {
    pub const fn flag(names: &'static str, help: &'static str) -> Self {
        Self { names, takes: Takes::Nothing, help, support: Support::Honoured }
    }

    pub const fn value(names: &'static str, value: &'static str, help: &'static str) -> Self {
        Self { takes: Takes::Value(value), ..Self::flag(names, help) }
    }

    pub const fn optional(names: &'static str, value: &'static str, help: &'static str) -> Self {
        Self { takes: Takes::Optional(value), ..Self::flag(names, help) }
    }

    pub const fn no_effect(self) -> Self {
        Self { support: Support::NoEffect, ..self }
    }

    pub const fn refused(self) -> Self {
        Self { support: Support::Refused, ..self }
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.names.split(',')
    }

    pub fn shorts(&self) -> impl Iterator<Item = char> + use<> {
        self.names().filter_map(|name| name.parse().ok())
    }

    pub fn longs(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.names().filter(|name| name.len() > 1)
    }

    /// The first long name, or the short one if there is no other.
    pub fn name(&self) -> &'static str {
        self.longs().chain(self.names()).next().unwrap_or_default()
    }
}
