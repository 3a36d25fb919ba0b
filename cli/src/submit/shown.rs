//! An option's value as `--verbose` lists it, which is how Slurm writes it back.

use conf::units::{format_megabytes, format_minutes, parse_megabytes};
use itertools::Itertools;
use nix::sys::signal::Signal;

use super::values;
use crate::options::Given;
use crate::text::Clock;

/// A value that cannot be read is shown as typed. `uses` is how often the option was given.
pub(super) fn value(given: &Given, uses: usize) -> String {
    let text = given.text();
    let written_back = match (given.name, given.value.is_some()) {
        ("verbose", _) => Some(uses.to_string()),
        ("exclusive" | "requeue" | "no-requeue", false) => Some(given.name.to_owned()),
        ("nice", false) => Some("100".to_owned()),
        ("kill-on-bad-exit" | "oom-kill-step" | "immediate", false) => Some("1".to_owned()),
        (_, false) => Some("set".to_owned()),
        ("time" | "time-min", _) => {
            values::time_limit(&text).ok().map(|minutes| format_minutes(Some(minutes).filter(|minutes| *minutes > 0)))
        }
        ("mem" | "mem-per-cpu" | "mem-per-gpu" | "tmp", _) => {
            parse_megabytes(&text).ok().map(|size| format_megabytes(size).trim_end_matches('M').to_owned())
        }
        ("begin" | "deadline", _) => {
            values::point_in_time(&text).ok().map(|time| Clock::from_environment().format(time))
        }
        ("gres", _) if !text.eq_ignore_ascii_case("none") => {
            Some(text.split(',').map(|item| format!("gres/{}", item.trim_start_matches("gres/"))).join(","))
        }
        ("open-mode", _) => values::open_mode(&text).ok().map(|appends| if appends { "a" } else { "t" }.to_owned()),
        ("mail-type", _) => Some(text.to_ascii_uppercase()),
        ("signal", _) => warning_signal(&text),
        _ => None,
    };
    written_back.unwrap_or(text)
}

fn warning_signal(text: &str) -> Option<String> {
    let warning = values::warning_signal(text).ok()?;
    let name = Signal::try_from(warning.signal).ok()?.as_str().trim_start_matches("SIG");
    let target = if warning.batch_only { "B:" } else { "" };
    Some(format!("{target}{name}@{}", warning.seconds_before))
}
