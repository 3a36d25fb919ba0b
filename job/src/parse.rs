//! Flags whose values have a grammar of their own.

use conf::Invalid;
use conf::units::parse_number;

use crate::value::Value;

/// Slurm keeps a nice value offset by 2^31, less three reserved values.
const MAX_NICE: i64 = 2_147_483_645;
const TOP_PRIORITY: u32 = u32::MAX - 2;
pub(crate) const DEFAULT_NICE: i64 = 100;

pub(crate) fn nice(text: &str) -> Result<Value, Invalid> {
    match text.parse() {
        Ok(nice) if (-MAX_NICE..=MAX_NICE).contains(&nice) => Ok(Value::Number(nice)),
        _ if text.is_empty() => Ok(Value::Number(DEFAULT_NICE)),
        _ => Err(Invalid(format!("\"{text}\" is not a whole number within +/-{MAX_NICE}"))),
    }
}

pub(crate) fn priority(text: &str) -> Result<Value, Invalid> {
    let priority = if text.eq_ignore_ascii_case("top") { TOP_PRIORITY } else { parse_number(text)? };
    Ok(Value::Number(priority.min(TOP_PRIORITY).into()))
}

/// A list that a shell loop built tends to end in its separator.
pub(crate) fn array(text: &str) -> Result<Value, Invalid> {
    if text.is_empty() {
        return Ok(Value::Unset);
    }
    Ok(Value::Text(text.trim_end_matches([',', '%']).replace(",%", "%").into()))
}

/// For an option that must not pass for absent when a shell variable in it is unset.
pub(crate) fn nonempty(text: &str) -> Result<Value, Invalid> {
    if text.is_empty() {
        return Err(Invalid("its value is empty".into()));
    }
    Ok(Value::Text(text.into()))
}

/// Without a value it is 1.
pub(crate) fn zero_or_one(text: &str) -> Result<Value, Invalid> {
    match text {
        "" | "1" => Ok(Value::Flag(true)),
        "0" => Ok(Value::Flag(false)),
        _ => Err(Invalid(format!("\"{text}\" is not 0 or 1"))),
    }
}

/// The word after `--exclusive=`, empty for whole nodes.
pub(crate) fn exclusive(text: &str) -> Result<Value, Invalid> {
    match text.to_ascii_lowercase().as_str() {
        "" | "exclusive" | "allocation" | "1" | "yes" => Ok(Value::Text("".into())),
        word @ ("user" | "mcs" | "topo") => Ok(Value::Text(word.into())),
        _ => Err(Invalid(format!("\"{text}\" is not user, mcs or topo"))),
    }
}

/// A length of time, written as for `--time`. Zero is unlimited.
pub(crate) fn seconds(text: &str) -> Result<Value, Invalid> {
    let seconds = conf::units::parse_seconds(text)?.unwrap_or(0);
    Ok(Value::Number(seconds.min(u32::MAX.into()).cast_signed()))
}

pub(crate) fn watts(text: &str) -> Result<Value, Invalid> {
    match parse_number::<u32>(text.trim_end_matches(['W', 'w'])) {
        Ok(watts @ 1..) => Ok(Value::Number(watts.into())),
        _ => Err(Invalid(format!("\"{text}\" is not a whole number of watts"))),
    }
}
