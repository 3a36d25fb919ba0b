//! The small languages of single options.

use std::time::{Duration, UNIX_EPOCH};

use conf::Invalid;
use conf::time::Toward;
use conf::units::{self, parse_number};
use nix::sys::signal::Signal;
use proto::WarningSignal;

const MAIL_ALL: [&str; 6] = ["BEGIN", "END", "FAIL", "INVALID_DEPEND", "REQUEUE", "STAGE_OUT"];
const MAIL_OTHERS: [&str; 5] = ["TIME_LIMIT", "TIME_LIMIT_90", "TIME_LIMIT_80", "TIME_LIMIT_50", "ARRAY_TASKS"];

/// `N` or `MIN-MAX`, each with an optional k or m.
pub(super) fn node_range(text: &str) -> Result<(u32, u32), Invalid> {
    let count =
        |text: &str| u32::try_from(units::parse_count(text)?).map_err(|_| Invalid(format!("{text} is too large")));
    let (min, max) = text.split_once('-').unwrap_or((text, text));
    Ok((count(min)?, count(max)?))
}

pub(super) fn point_in_time(text: &str) -> Result<i64, Invalid> {
    let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    conf::time::parse(text, now.cast_signed(), Toward::Future)
}

/// Minutes, with zero for no limit.
pub(super) fn time_limit(text: &str) -> Result<u32, Invalid> {
    units::parse_minutes(text).map(Option::unwrap_or_default)
}

/// A signal's name, with or without `SIG`, or its number.
pub(crate) fn signal(text: &str) -> Result<i32, Invalid> {
    let upper = text.to_ascii_uppercase();
    let named = format!("SIG{}", upper.trim_start_matches("SIG")).parse::<Signal>().map(|signal| signal as i32);
    let numbered = text.parse().ok().filter(|number| (1..=libc::SIGRTMAX()).contains(number));
    named.ok().or(numbered).ok_or_else(|| Invalid(format!("\"{text}\" is not a signal; try USR1 or 10")))
}

/// A list of signals, as a bit for each.
pub(super) fn signal_set(text: &str) -> Result<u128, Invalid> {
    text.split(',').try_fold(0, |set, name| Ok(set | 1 << signal(name.trim())?))
}

/// `[B:]SIGNAL[@SECONDS]`. `R:` lets a job overlap a reservation that may be delayed, of which there are none.
pub(super) fn warning_signal(text: &str) -> Result<WarningSignal, Invalid> {
    let (flags, rest) = text.split_once(':').unwrap_or(("", text));
    if !flags.chars().all(|flag| "BRbr".contains(flag)) {
        return Err(Invalid(format!("\"{flags}:\" is not B:, which sends the signal to the script alone")));
    }
    let (name, seconds) = rest.split_once('@').unwrap_or((rest, ""));
    let seconds = if seconds.is_empty() { "60" } else { seconds };
    let seconds: u16 =
        seconds.parse().map_err(|_| Invalid(format!("\"{seconds}\" is not a number of seconds up to 65535")))?;
    Ok(WarningSignal { signal: signal(name)?, seconds_before: seconds.into(), batch_only: flags.contains(['B', 'b']) })
}

/// Adds the events of one `--mail-type` to those of earlier ones. Unknown words beside known ones only draw a warning,
/// since Slurm passes over them and scripts have them.
pub(super) fn add_mail_types(types: &mut Vec<String>, text: &str) -> Result<(), Invalid> {
    let upper = text.to_ascii_uppercase();
    let is_known = |word: &&str| [&["NONE", "ALL"][..], &MAIL_ALL, &MAIL_OTHERS].iter().any(|list| list.contains(word));
    let (known, unknown): (Vec<_>, Vec<_>) =
        upper.split(',').map(str::trim).filter(|word| !word.is_empty()).partition(is_known);
    if known.is_empty() {
        return Err(Invalid(format!(
            "\"{text}\" is not NONE, ALL, {}, {}",
            MAIL_ALL.join(", "),
            MAIL_OTHERS.join(", ")
        )));
    }
    for word in unknown {
        crate::failure::warn(format!("--mail-type={word} has no effect: there is no such event"));
    }
    for word in known {
        match word {
            "NONE" => types.clear(),
            "ALL" => types.extend(MAIL_ALL.map(String::from)),
            _ => types.push(word.into()),
        }
    }
    types.sort();
    types.dedup();
    Ok(())
}

/// Yes, unless the option has a value that says no.
pub(super) fn switch(text: &str) -> Result<bool, Invalid> {
    match text.to_ascii_lowercase().as_str() {
        "" | "y" | "yes" | "on" | "true" | "set" => Ok(true),
        "n" | "no" | "off" | "false" => Ok(false),
        other => other
            .parse::<u32>()
            .map(|number| number != 0)
            .map_err(|_| Invalid(format!("\"{text}\" is not yes, no, 1 or 0"))),
    }
}

/// A [`switch`] whose only numbers are 0 and 1.
pub(super) fn zero_or_one(text: &str) -> Result<bool, Invalid> {
    if text.parse::<u32>().is_ok_and(|number| number > 1) {
        return Err(Invalid(format!("{text} is not 0 or 1")));
    }
    switch(text)
}

/// Whether to append.
pub(super) fn open_mode(text: &str) -> Result<bool, Invalid> {
    match text.chars().next() {
        Some('a' | 'A') => Ok(true),
        Some('t' | 'T') => Ok(false),
        _ => Err(Invalid(format!("\"{text}\" is not append or truncate"))),
    }
}

/// `COUNT[@TIME]`, with the time in seconds.
pub(super) fn switches(text: &str) -> Result<(u32, Option<u32>), Invalid> {
    let Some((count, time)) = text.split_once('@') else { return Ok((parse_number(text)?, None)) };
    let seconds = units::parse_seconds(time)?;
    Ok((parse_number(count)?, Some(seconds.and_then(|seconds| seconds.try_into().ok()).unwrap_or(u32::MAX))))
}

/// `SOCKETS[:CORES[:THREADS]]`, where `*` is any and a range counts by its low end.
pub(super) fn node_shape(text: &str) -> Result<[Option<u32>; 3], Invalid> {
    let mut shape = [None; 3];
    for (index, part) in text.split(':').enumerate() {
        let count = shape.get_mut(index).ok_or_else(|| Invalid("it has more than three parts".into()))?;
        if !matches!(part, "" | "*") {
            *count = Some(node_range(part)?.0);
        }
    }
    Ok(shape)
}

/// The seconds of `task=N` or a bare number. The other kinds name samplers that do not exist.
pub(super) fn sample_seconds(text: &str) -> Result<Option<u32>, Invalid> {
    let mut task = None;
    for item in text.split(',') {
        let (kind, seconds) = item.split_once('=').unwrap_or(("task", item));
        match (kind.to_ascii_lowercase().as_str(), parse_number(seconds)?) {
            ("task", seconds) => task = Some(seconds),
            ("energy" | "network" | "filesystem", _) => {
                crate::failure::warn(format!("--acctg-freq={item} has no effect: only task= is used"));
            }
            _ => return Err(Invalid(format!("\"{kind}\" is not task, energy, network or filesystem"))),
        }
    }
    Ok(task)
}

/// How long `--immediate` waits. One second, as in Slurm, means not at all.
pub(super) fn patience(text: &str) -> Result<Duration, Invalid> {
    let seconds: u32 = if text.is_empty() { 0 } else { parse_number(text)? };
    Ok(Duration::from_secs(if seconds > 1 { seconds.into() } else { 0 }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn node_counts() {
        assert_eq!(["2", "2-4", "1k"].map(|text| node_range(text).unwrap()), [(2, 2), (2, 4), (1024, 1024)]);
        assert!(["", "x", "-1", "2-", "1,2", "1-9:2", "99999999999"].iter().all(|text| node_range(text).is_err()));
    }

    #[test]
    fn warning_signals() {
        let read = |text| warning_signal(text).map(|w| (w.signal, w.seconds_before, w.batch_only));
        assert_eq!(read("B:USR2"), Ok((libc::SIGUSR2, 60, true)));
        assert_eq!(read("sigterm@90"), Ok((libc::SIGTERM, 90, false)));
        assert_eq!(read("10@0"), Ok((10, 0, false)));
        assert!(["", "X:USR1", "USR9", "0", "USR1@1m", "USR1@70000"].iter().all(|text| read(text).is_err()));
    }

    #[test]
    fn mail_types_add_up_until_none() {
        let mut types = Vec::new();
        for text in ["ALL", "none", "end", "begin,END,abort"] {
            add_mail_types(&mut types, text).unwrap();
        }
        assert_eq!(types, ["BEGIN", "END"]);
        assert!(add_mail_types(&mut types, "sometimes").is_err());
    }

    #[test]
    fn shapes_and_switches() {
        assert_eq!(node_shape("2:*:1"), Ok([Some(2), None, Some(1)]));
        assert!(node_shape("1:1:1:1").is_err());
        assert_eq!(switches("2@1:30"), Ok((2, Some(90))));
    }
}
