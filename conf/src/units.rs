//! Numbers, sizes, durations and lists of indexes, as Slurm writes them.

use itertools::Itertools;
use strum::{EnumMessage, VariantArray};

use crate::Invalid;
use crate::error::invalid;

/// The highest index that a list such as `0-3,8` may hold.
pub const MAX_INDEX: u32 = 65_535;

/// `INFINITE`, `UNLIMITED` or `-1`, in any case.
pub fn is_unlimited(text: &str) -> bool {
    text == "-1" || text.eq_ignore_ascii_case("infinite") || text.eq_ignore_ascii_case("unlimited")
}

pub fn parse_bool(text: &str) -> Result<bool, Invalid> {
    match text.to_ascii_lowercase().as_str() {
        "yes" | "y" | "true" | "on" | "up" | "1" => Ok(true),
        "no" | "n" | "false" | "off" | "down" | "0" => Ok(false),
        _ => Err(invalid!("\"{text}\" is neither YES nor NO")),
    }
}

/// A whole number that fits `T`.
pub fn parse_number<T: TryFrom<u64>>(text: &str) -> Result<T, Invalid> {
    if text.is_empty() || !text.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(invalid!("\"{text}\" is not a whole number"));
    }
    text.parse::<u64>().ok().and_then(|number| T::try_from(number).ok()).ok_or_else(|| invalid!("{text} is too large"))
}

/// A count with an optional K, M, G, T or P, each 1,024 times the last. KB, MB and so on go by 1,000.
pub fn parse_count(text: &str) -> Result<u64, Invalid> {
    let (digits, suffix) = split_suffix(text);
    let suffix = suffix.to_ascii_uppercase();
    let (letter, base) = match (suffix.strip_suffix("IB"), suffix.strip_suffix('B')) {
        (Some(letter), _) if !letter.is_empty() => (letter, 1024_u64),
        (_, Some(letter)) if !letter.is_empty() => (letter, 1000),
        _ => (suffix.as_str(), 1024),
    };
    let power = ["", "K", "M", "G", "T", "P"].iter().zip(0..).find(|(known, _)| **known == letter);
    match power {
        Some((_, power)) if !digits.is_empty() => {
            parse_number::<u64>(digits)?.checked_mul(base.pow(power)).ok_or_else(|| invalid!("{text} is too large"))
        }
        _ => Err(invalid!("\"{text}\" is not a count such as 4 or 16K")),
    }
}

/// Megabytes, from a whole number with an optional K, M, G or T (or KB, KiB and so on). Kilobytes round up.
pub fn parse_megabytes(text: &str) -> Result<u64, Invalid> {
    let (digits, suffix) = split_suffix(text);
    let refuse = || invalid!("\"{text}\" is not a size such as 500M or 16G");
    if digits.is_empty() {
        return Err(refuse());
    }
    let number: u64 = parse_number(digits)?;
    let megabytes = match suffix.to_ascii_uppercase().as_str() {
        "K" | "KB" | "KIB" => Some(number.div_ceil(1024)),
        "" | "M" | "MB" | "MIB" => Some(number),
        "G" | "GB" | "GIB" => number.checked_mul(1 << 10),
        "T" | "TB" | "TIB" => number.checked_mul(1 << 20),
        _ => return Err(refuse()),
    };
    // The bound keeps the size in bytes within 64 bits.
    megabytes.filter(|&megabytes| megabytes < 1 << 43).ok_or_else(|| invalid!("{text} is too large"))
}

fn split_suffix(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

/// The largest unit that divides the size: `500M`, `16G`, `2T`.
pub fn format_megabytes(megabytes: u64) -> String {
    let mut number = megabytes;
    let mut unit = 'M';
    for next in ['G', 'T', 'P'] {
        if number == 0 || !number.is_multiple_of(1024) {
            break;
        }
        number /= 1024;
        unit = next;
    }
    format!("{number}{unit}")
}

/// Seconds, from `MIN`, `MIN:SEC`, `H:MIN:SEC`, `D-H`, `D-H:MIN` or `D-H:MIN:SEC`. Unlimited is `None`.
pub fn parse_seconds(text: &str) -> Result<Option<u64>, Invalid> {
    if is_unlimited(text) {
        return Ok(None);
    }
    let refuse = || invalid!("\"{text}\" is not a duration such as 30 (minutes), 4:00:00 or 2-12");
    let number = |field: &str| parse_number::<u32>(field).map(u64::from).map_err(|_| refuse());
    let (days, clock) = match text.split_once('-') {
        Some((days, clock)) => (Some(number(days)?), clock),
        None => (None, text),
    };
    let fields = clock.splitn(4, ':').map(number).collect::<Result<Vec<_>, _>>()?;
    let (hours, minutes, seconds) = match (days, fields.as_slice()) {
        (None, &[minutes]) => (0, minutes, 0),
        (None, &[minutes, seconds]) => (0, minutes, seconds),
        (Some(_), &[hours]) => (hours, 0, 0),
        (Some(_), &[hours, minutes]) => (hours, minutes, 0),
        (_, &[hours, minutes, seconds]) => (hours, minutes, seconds),
        _ => return Err(refuse()),
    };
    Ok(Some(((days.unwrap_or(0) * 24 + hours) * 60 + minutes) * 60 + seconds))
}

/// Like [`parse_seconds`], rounded up to minutes.
pub fn parse_minutes(text: &str) -> Result<Option<u32>, Invalid> {
    let minutes = |seconds: u64| i32::try_from(seconds.div_ceil(60)).map(i32::unsigned_abs);
    parse_seconds(text)?.map(minutes).transpose().map_err(|_| invalid!("{text} is too long"))
}

/// `HH:MM:SS`, or `D-HH:MM:SS` from a day on.
pub fn format_seconds(seconds: u64) -> String {
    let clock = format!("{:02}:{:02}:{:02}", seconds / 3600 % 24, seconds / 60 % 60, seconds % 60);
    match seconds / 86_400 {
        0 => clock,
        days => format!("{days}-{clock}"),
    }
}

/// A time limit as scontrol shows it.
pub fn format_minutes(minutes: Option<u32>) -> String {
    minutes.map_or_else(|| "UNLIMITED".to_owned(), |minutes| format_seconds(u64::from(minutes) * 60))
}

/// The sorted, distinct numbers of `0-3,8`, which may be in brackets.
pub fn parse_indexes(text: &str) -> Result<Vec<u32>, Invalid> {
    let bare = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
    let mut ranges = Vec::new();
    for range in bare.split(',').filter(|range| !range.is_empty()) {
        let (low, high) = range.split_once('-').unwrap_or((range, range));
        match (parse_number::<u32>(low), parse_number::<u32>(high)) {
            (Ok(low), Ok(high)) if low <= high && high <= MAX_INDEX => ranges.push((low, high)),
            _ => return Err(invalid!("\"{range}\" is not a rising range of numbers up to {MAX_INDEX}")),
        }
    }
    ranges.sort_unstable();
    let mut indexes: Vec<u32> = Vec::new();
    for (low, high) in ranges {
        let next = indexes.last().map_or(0, |last| last + 1);
        indexes.extend(low.max(next)..=high);
    }
    Ok(indexes)
}

/// `0-3,8`, from rising numbers.
pub fn format_indexes(indexes: impl IntoIterator<Item = u32>) -> String {
    let runs = indexes.into_iter().map(|index| (index, index)).coalesce(|run, next| {
        if run.1.checked_add(1) == Some(next.0) { Ok((run.0, next.1)) } else { Err((run, next)) }
    });
    format_runs(runs)
}

pub(crate) fn format_runs(runs: impl Iterator<Item = (u32, u32)>) -> String {
    runs.map(|(low, high)| if high > low { format!("{low}-{high}") } else { low.to_string() }).join(",")
}

/// `4(x2),1`.
pub fn format_repeats(counts: impl IntoIterator<Item = u32>) -> String {
    let run = |(times, count): (usize, u32)| if times == 1 { count.to_string() } else { format!("{count}(x{times})") };
    counts.into_iter().dedup_with_count().map(run).join(",")
}

/// The items of a list with commas, less empty ones.
pub(crate) fn items(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(|item| item.trim().trim_matches('"')).filter(|item| !item.is_empty())
}

pub(crate) fn owned_items(text: &str) -> Vec<String> {
    items(text).map(str::to_owned).collect()
}

/// The value that goes with `word`, whatever its case.
pub(crate) fn choose<T: Copy>(word: &str, choices: &[(&str, T)]) -> Result<T, Invalid> {
    if let Some((_, value)) = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(word)) {
        return Ok(*value);
    }
    let names = choices.iter().map(|(name, _)| name).filter(|name| !name.is_empty()).join(", ");
    Err(invalid!("\"{word}\" is not one of {names}"))
}

/// Each way to write each variant, in the order that they are declared.
pub(crate) fn spellings<T: Copy + EnumMessage + VariantArray>() -> Vec<(&'static str, T)> {
    T::VARIANTS.iter().flat_map(|&value| value.get_serializations().iter().map(move |&name| (name, value))).collect()
}

pub(crate) fn choose_name(word: &str, names: &[&'static str]) -> Result<&'static str, Invalid> {
    choose(word, &names.iter().map(|name| (*name, *name)).collect::<Vec<_>>())
}
