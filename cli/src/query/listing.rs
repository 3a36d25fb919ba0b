//! What squeue and sinfo do alike around their tables: input variables, the choice of format, and repeating.

use std::time::Duration;

use super::cell::Style;
use super::format::{Layout, Row};
use crate::client::working::Working;
use crate::command::Outcome;
use crate::failure::Failure;
use crate::options::{Args, Opt};
use crate::text::{Clock, Output};

pub(super) const OPTIONS: &[Opt] = &[
    Opt::value("o,format", "FORMAT", "the columns, as %[.][WIDTH]LETTER among literal text"),
    Opt::value("O,Format", "FIELDS", "the columns, as NAME[:[.][WIDTH][SUFFIX]] with commas between"),
    Opt::flag("helpformat,helpFormat", "list the fields that formats and --sort can name"),
    Opt::flag("helpstate", "list the states"),
    Opt::value("S,sort", "FIELDS", "sort by these fields; - before one reverses it"),
    Opt::flag("h,noheader", "print no header"),
    Opt::flag("l,long", "show more columns, after the date"),
    Opt::value("i,iterate", "SECONDS", "print again at this interval"),
    Opt::flag("noconvert", "leave sizes in megabytes"),
    Opt::flag("v,verbose", "print the date first"),
];

/// Trestle has no federations, so the last two ask for what happens anyway.
pub(super) const ONE_CLUSTER: &[Opt] = &[
    crate::options::CLUSTERS,
    Opt::flag("local", "ignore SLURM_CLUSTERS"),
    Opt::flag("federation", "no effect: clusters do not federate"),
    Opt::flag("sibling", ""),
];

pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var_os(name).map(|value| value.to_string_lossy().into_owned())
}

/// The option's last value, or else the variable's.
pub(super) fn setting(args: &Args, option: &str, name: &str) -> Option<String> {
    args.text(option).or_else(|| variable(name).filter(|value| !value.is_empty()))
}

pub(super) fn items(list: Option<String>) -> Vec<String> {
    let list = list.unwrap_or_default();
    list.split(',').map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect()
}

/// `--all` and `--hide` undo each other, and both override the variable.
pub(super) fn shows_hidden(args: &Args, name: &str) -> bool {
    let last = args.iter().rfind(|given| matches!(given.name, "all" | "hide"));
    last.map_or_else(|| variable(name).is_some(), |given| given.name == "all")
}

/// The format of the command line; else `preset`, which another option chose; else the variables'; else `default`.
pub(super) fn layout<R: Row>(
    args: &Args,
    command: &str,
    preset: Option<&str>,
    default: &str,
) -> Result<Layout<R>, Failure> {
    let from_variable = |suffix| variable(&format!("{command}_{suffix}")).filter(|format| !format.is_empty());
    // Without headings, the usual formats say whose each row is.
    let working = Working::get();
    let cluster = working.name.filter(|_| working.is_one_of_several && args.has("noheader"));
    let usual =
        |format: &str| Layout::short(&cluster.as_ref().map_or(format.into(), |name| format!("{name:<10} {format}")));
    match (args.iter().rfind(|given| matches!(given.name, "format" | "Format")), preset) {
        (Some(given), _) if given.name == "format" => Layout::short(&given.text()),
        (Some(given), _) => Layout::long(&given.text()),
        (None, Some(preset)) => usual(preset),
        (None, None) => match (from_variable("FORMAT"), from_variable("FORMAT2")) {
            (None, Some(format)) => Layout::long(&format),
            (Some(format), _) => Layout::short(&format),
            (None, None) => usual(default),
        },
    }
}

pub(super) fn refuse_operands(args: &Args) -> Result<(), Failure> {
    match args.words().first() {
        Some(word) => Err(Failure::error(format!("Unrecognized option: {word}")).note("--help lists the options")),
        None => Ok(()),
    }
}

/// Prints a table once or, under `--iterate`, until the reader leaves.
pub(super) fn repeat(
    args: &Args,
    cluster: &str,
    mut table: impl FnMut(&mut Output, &Style) -> Result<(), Failure>,
) -> Outcome {
    let interval = args.number::<std::num::NonZeroU32>("iterate")?;
    let dated = interval.is_some() || args.has("long") || args.has("verbose");
    let Working { is_first, is_one_of_several, .. } = Working::get();
    // Several clusters are repeated together.
    let interval = if is_one_of_several { None } else { interval };
    loop {
        let style = Style { clock: Clock::from_environment(), convert_sizes: !args.has("noconvert") };
        let mut out = Output::default();
        if dated && is_first && !args.has("noheader") {
            out.line(&style.clock.banner(style.clock.now()));
        }
        if args.has("clusters") && !args.has("noheader") {
            if !is_first {
                out.end_line();
            }
            out.line(&format!("CLUSTER: {cluster}"));
        }
        table(&mut out, &style)?;
        if interval.is_some() {
            out.end_line();
        }
        let has_reader = out.finish()?;
        match interval {
            Some(seconds) if has_reader => std::thread::sleep(Duration::from_secs(seconds.get().into())),
            _ => return Ok(0),
        }
    }
}
