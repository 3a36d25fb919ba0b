//! `--gpu-constraint` and `--gpu-prefer`: conditions on a device's attributes.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;

use crate::{Device, Invalid};

const MAX_CONDITIONS: usize = 32;
/// Longer ones first, so that `>=` is not read as `>`.
const OPERATORS: [&str; 8] = [">=", "<=", "!=", "==", "=", ">", "<", "~"];

/// Conditions such as `cc>=8.0,vendor=nvidia`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Conditions(Vec<Condition>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Condition {
    attribute: String,
    operator: &'static str,
    /// `a|b` gives several, of which one must hold, or with `!=` all.
    values: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
enum Malformed {
    #[error("it needs one of the operators =, !=, <, <=, >, >= and ~ (contains)")]
    Operator,
    #[error("it must begin with the name of an attribute")]
    Attribute,
    #[error("{0} must be followed by a value")]
    Value(&'static str),
    #[error("{0} needs a number, a size or a version")]
    Unordered(&'static str),
}

/// A number with a unit, as its dimension and its size in the smallest unit of that dimension.
fn quantity(text: &str) -> Option<(&'static str, f64)> {
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.')?);
    let unit = unit.trim().to_ascii_lowercase();
    let (size, dimension) = unit.strip_suffix("/s").map_or((unit.as_str(), "bytes"), |size| (size, "bytes/s"));
    let (dimension, scale) = match size {
        "hz" => ("hertz", 1.0),
        "khz" => ("hertz", 1e3),
        "mhz" => ("hertz", 1e6),
        "ghz" => ("hertz", 1e9),
        "w" => ("watts", 1.0),
        "kw" => ("watts", 1e3),
        "b" => (dimension, 1.0),
        _ => (dimension, crate::parse_count(&format!("1{size}")).filter(|scale| *scale > 1)? as f64),
    };
    Some((dimension, number.parse::<f64>().ok()? * scale))
}

fn version(text: &str) -> Option<Vec<u64>> {
    let mut parts: Vec<u64> = text.split('.').map(|part| part.parse().ok()).collect::<Option<_>>()?;
    while parts.last() == Some(&0) {
        parts.pop();
    }
    Some(parts)
}

/// Orders quantities by size and dotted numbers as versions. Other text has no order.
fn compare(own: &str, wanted: &str) -> Option<Ordering> {
    match (quantity(own), quantity(wanted)) {
        (Some(own), Some(wanted)) if own.0 == wanted.0 => own.1.partial_cmp(&wanted.1),
        _ => Some(version(own)?.cmp(&version(wanted)?)),
    }
}

/// Drivers write `NVIDIA A100`, and gres.conf writes `nvidia_a100`.
fn folded(text: &str) -> String {
    text.to_lowercase().replace([' ', '-'], "_")
}

fn canonical(attribute: &str) -> &str {
    match attribute {
        "mem" | "vram" => "memory",
        "compute_capability" => "cc",
        "driver_version" => "driver",
        _ => attribute,
    }
}

impl Device {
    /// The value that a condition on this attribute is tested against.
    pub fn attribute(&self, name: &str) -> Option<Cow<'_, str>> {
        let name = canonical(name);
        let listed = self.attributes.iter().find(|(own, _)| canonical(own).eq_ignore_ascii_case(name));
        let listed = listed.map(|(_, value)| Cow::from(value));
        match name {
            "memory" => self.memory_mb.map(|megabytes| format!("{megabytes}M").into()).or(listed),
            "type" => self.kind.as_deref().map(Cow::from),
            "model" => listed.or(self.kind.as_deref().map(Cow::from)),
            _ => listed,
        }
    }
}

impl Condition {
    fn parse(text: &str) -> Result<Self, Malformed> {
        let start = text.find(['>', '<', '!', '=', '~']).unwrap_or(text.len());
        let (attribute, rest) = text.split_at(start);
        let operator = OPERATORS.into_iter().find(|operator| rest.starts_with(operator));
        let operator = operator.ok_or(Malformed::Operator)?;
        let attribute = canonical(&attribute.trim().to_ascii_lowercase()).to_owned();
        if attribute.is_empty() || !attribute.chars().all(|c| c.is_ascii_alphanumeric() || "_.-/".contains(c)) {
            return Err(Malformed::Attribute);
        }
        let mut values: Vec<String> = rest[operator.len()..].split('|').map(|value| value.trim().to_owned()).collect();
        for value in &mut values {
            if value.is_empty() || value.contains(|c: char| c.is_control() || "<>=!~".contains(c)) {
                return Err(Malformed::Value(operator));
            }
            // Like every size in Slurm, a bare one is in MiB.
            if attribute == "memory" && value.chars().all(|c| c.is_ascii_digit()) {
                value.push('M');
            }
            if operator.starts_with(['<', '>']) && compare(value, value).is_none() {
                return Err(Malformed::Unordered(operator));
            }
        }
        Ok(Self { attribute, operator, values })
    }

    fn holds(&self, device: &Device) -> bool {
        let Some(own) = device.attribute(&self.attribute) else { return false };
        let equal = |wanted: &String| compare(&own, wanted).map_or(folded(&own) == folded(wanted), Ordering::is_eq);
        let ordered =
            |test: fn(Ordering) -> bool| self.values.iter().any(|wanted| compare(&own, wanted).is_some_and(test));
        match self.operator {
            ">=" => ordered(Ordering::is_ge),
            "<=" => ordered(Ordering::is_le),
            ">" => ordered(Ordering::is_gt),
            "<" => ordered(Ordering::is_lt),
            "!=" => !self.values.iter().any(equal),
            "~" => self.values.iter().any(|wanted| folded(&own).contains(&folded(wanted))),
            _ => self.values.iter().any(equal),
        }
    }
}

impl Conditions {
    /// `option` is the name to blame.
    pub fn parse(option: &str, text: &str) -> Result<Self, Invalid> {
        let invalid = |note: String| Invalid::new(format!("Invalid {option} specification"), note);
        if text.split(',').count() > MAX_CONDITIONS {
            return Err(invalid(format!("it may have at most {MAX_CONDITIONS} conditions")));
        }
        let parse =
            |text: &str| Condition::parse(text).map_err(|cause| invalid(format!("'{}': {cause}", text.escape_debug())));
        text.split(',').map(parse).collect::<Result<_, _>>().map(Self)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// How many of the conditions the device fails. It fails one on an attribute that it lacks.
    pub fn misses(&self, device: &Device) -> u32 {
        self.0.iter().filter(|condition| !condition.holds(device)).count() as u32
    }

    /// The attributes that are tested.
    pub fn attributes(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|condition| condition.attribute.as_str())
    }
}

impl fmt::Display for Conditions {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = |own: &Condition| format!("{}{}{}", own.attribute, own.operator, own.values.join("|"));
        formatter.write_str(&self.0.iter().map(text).collect::<Vec<_>>().join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conditions_know_units_and_version_order() {
        let attributes = [("model", "NVIDIA A100-SXM4"), ("driver", "535.104.5"), ("cc", "8.0"), ("clock", "1410 MHz")];
        let attributes = attributes.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
        let device = Device { memory_mb: Some(81920), attributes, ..Device::default() };
        let misses = |text| Conditions::parse("--gpu-constraint", text).unwrap().misses(&device);
        for text in ["vram>=80G", "memory>81919", "driver>535.99", "cc=8", "cc<10.0", "clock>1.4GHz", "model~h100|a100"]
        {
            assert_eq!(misses(text), 0, "{text}");
        }
        assert_eq!(misses("memory>80G,model!=nvidia_a100_sxm4,clock>1G,vendor!=amd"), 4);
        for text in ["cc", ">=8", "cc>=", "cc>=new", "cc=>8", "cc>=8,"] {
            assert!(Conditions::parse("--gpu-constraint", text).is_err(), "{text}");
        }
    }
}
