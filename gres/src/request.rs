//! The grammar of `--gres`, `--gpus` and its kin, `--tres-per-task` and `--gres-flags`.

use crate::{GPU, Invalid};

/// The denominator of a fraction of a GPU.
pub const MILLION: u32 = 1_000_000;
const MAX_ITEMS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Amount {
    Count(u64),
    /// Millionths of one GPU: more than none and less than all.
    Fraction(u32),
}

/// One entry of a request, such as `gpu:a100:2`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Item {
    pub name: String,
    pub kind: Option<String>,
    pub amount: Amount,
    /// The amount as it was typed, which is how scontrol shows it. `None` where it was left out.
    pub typed: Option<String>,
}

impl Item {
    /// `gres/gpu:a100:2`, with `separator` before the amount.
    pub fn tres(&self, separator: char) -> String {
        let label = crate::text::label(&self.name, self.kind.as_deref());
        match &self.typed {
            Some(amount) => format!("gres/{label}{separator}{amount}"),
            None => format!("gres/{label}"),
        }
    }
}

#[derive(Debug, thiserror::Error)]
enum Malformed {
    #[error("'{}' is not the name of a resource", .0.escape_debug())]
    Name(String),
    #[error("'{}' is not a type", .0.escape_debug())]
    Type(String),
    #[error("'{}' is not a count", .0.escape_debug())]
    Count(String),
    #[error("'{0}' is neither a whole number nor a fraction of one GPU")]
    Fraction(String),
    #[error("it has more parts than a name, a type and a count")]
    TooManyParts,
}

/// A count with an optional binary suffix: `4`, `2048k`, `4G`.
pub fn parse_count(text: &str) -> Option<u64> {
    let (digits, suffix) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let suffix = suffix.to_ascii_lowercase();
    let power = match suffix.as_str() {
        "" => 0,
        _ => {
            let letter = suffix.strip_suffix("ib").or(suffix.strip_suffix('b')).unwrap_or(&suffix);
            ["k", "m", "g", "t", "p"].iter().position(|known| *known == letter)? as u32 + 1
        }
    };
    digits.parse::<u64>().ok()?.checked_mul(1024u64.pow(power))
}

/// Text that is not meant as a number may be a type.
fn is_numeric(text: &str) -> bool {
    parse_count(text).is_some() || text.chars().all(|c| c.is_ascii_digit() || "+-.".contains(c))
}

fn parse_amount(name: &str, text: &str) -> Result<Amount, Malformed> {
    let count = |digits| parse_count(digits).map(Amount::Count).ok_or_else(|| Malformed::Count(text.to_owned()));
    let digits = |part: &str| part.chars().all(|c| c.is_ascii_digit());
    let decimal = text.split_once('.').filter(|(whole, part)| digits(whole) && digits(part) && !part.is_empty());
    let Some((whole, part)) = decimal else { return count(text) };
    let part = part.trim_end_matches('0');
    if part.is_empty() {
        return count(whole);
    }
    if name != GPU || whole.chars().any(|c| c != '0') {
        return Err(Malformed::Fraction(text.to_owned()));
    }
    // Digits past the sixth round up, as the fraction itself will.
    let millionths = format!("{part:0<6.6}").parse::<u32>().unwrap_or(0) + u32::from(part.len() > 6);
    Ok(if millionths < MILLION { Amount::Fraction(millionths) } else { Amount::Count(1) })
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-.+".contains(c))
}

/// `fields` is what follows the name: nothing, a type, a count, or both.
fn item(name: &str, fields: &[&str]) -> Result<Item, Malformed> {
    if !is_word(name) {
        return Err(Malformed::Name(name.to_owned()));
    }
    let builtin = [GPU, crate::MPS, crate::SHARD, crate::TILE].into_iter().find(|own| own.eq_ignore_ascii_case(name));
    let name = builtin.unwrap_or(name);
    let (kind, amount) = match *fields {
        [] => (None, None),
        [only] if is_numeric(only) => (None, Some(only)),
        [kind] => (Some(kind), None),
        [kind, amount] => (Some(kind), Some(amount)),
        _ => return Err(Malformed::TooManyParts),
    };
    // `--gpus=gpu:2` is common in scripts, and names no type.
    let kind = kind.filter(|kind| !kind.eq_ignore_ascii_case(name));
    if let Some(kind) = kind.filter(|kind| !is_word(kind)) {
        return Err(Malformed::Type(kind.to_owned()));
    }
    let parsed = amount.map_or(Ok(Amount::Count(1)), |text| parse_amount(name, text))?;
    Ok(Item { name: name.to_owned(), kind: kind.map(str::to_owned), amount: parsed, typed: amount.map(str::to_owned) })
}

fn list(option: &str, text: &str, parse: impl Fn(&str) -> Result<Item, Malformed>) -> Result<Vec<Item>, Invalid> {
    let mut items: Vec<Item> = Vec::new();
    for entry in text.split(',').map(str::trim).filter(|entry| !entry.is_empty()) {
        let item =
            parse(entry).map_err(|cause| Invalid::gres(format!("{option}={}: {cause}", entry.escape_debug())))?;
        // The last word on a resource wins.
        items.retain(|earlier| (&earlier.name, &earlier.kind) != (&item.name, &item.kind));
        items.push(item);
        if items.len() > MAX_ITEMS {
            return Err(Invalid::gres(format!("{option} may list at most {MAX_ITEMS} resources")));
        }
    }
    Ok(items)
}

fn without_prefix(entry: &str) -> &str {
    entry.strip_prefix("gres/").or(entry.strip_prefix("gres:")).unwrap_or(entry)
}

fn gres_item(entry: &str) -> Result<Item, Malformed> {
    let fields: Vec<&str> = without_prefix(entry).split([':', '=']).collect();
    item(fields[0], &fields[1..])
}

/// `--gres=NAME[:TYPE][:COUNT],...`; `none` gives no items.
pub fn parse_gres(text: &str) -> Result<Vec<Item>, Invalid> {
    if text.trim().eq_ignore_ascii_case("none") {
        return Ok(Vec::new());
    }
    list("--gres", text, gres_item)
}

/// The `[TYPE:]COUNT,...` of `--gpus`, `--gpus-per-node` and so on, whose name is `option`.
pub fn parse_gpus(option: &str, text: &str) -> Result<Vec<Item>, Invalid> {
    list(option, text, |entry| item(GPU, &entry.split(':').collect::<Vec<_>>()))
}

/// `--tres-per-task=cpu=N,gres/NAME[:TYPE]=COUNT,...` as CPUs and GRES.
pub fn parse_tres_per_task(text: &str) -> Result<(Option<u32>, Vec<Item>), Invalid> {
    let invalid = |note: String| Invalid::new("Invalid Trackable RESource (TRES) specification", note);
    let mut cpus = None;
    let mut gres = Vec::new();
    for entry in text.split(',').map(str::trim).filter(|entry| !entry.is_empty()) {
        match entry.split_once(['=', ':']) {
            Some((name, count)) if name.eq_ignore_ascii_case("cpu") => {
                let count = count.parse().ok().filter(|count| *count > 0);
                cpus = Some(count.ok_or_else(|| invalid(format!("'{}' needs a count above 0", entry.escape_debug())))?);
            }
            _ if without_prefix(entry) != entry => gres.push(entry),
            _ => {
                let entry = entry.escape_debug();
                return Err(invalid(format!("--tres-per-task takes cpu=N and gres/NAME=N, not '{entry}'")));
            }
        }
    }
    Ok((cpus, list("--tres-per-task", &gres.join(","), gres_item)?))
}

/// `--gres-flags`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags {
    /// `Some(true)` for `enforce-binding`, `Some(false)` for `disable-binding`.
    pub enforce_binding: Option<bool>,
    /// `Some(true)` for `one-task-per-sharing`, `Some(false)` for `multiple-tasks-per-sharing`.
    pub one_task_per_sharing: Option<bool>,
}

impl Flags {
    pub fn parse(text: &str) -> Result<Self, Invalid> {
        let mut flags = Self::default();
        for word in text.split(',').map(|word| word.trim().to_ascii_lowercase()) {
            const BINDING: &str = "disable-binding and enforce-binding";
            const SHARING: &str = "one-task-per-sharing and multiple-tasks-per-sharing";
            let (slot, value, pair) = match word.as_str() {
                "enforce-binding" => (&mut flags.enforce_binding, true, BINDING),
                "disable-binding" => (&mut flags.enforce_binding, false, BINDING),
                "one-task-per-sharing" => (&mut flags.one_task_per_sharing, true, SHARING),
                "multiple-tasks-per-sharing" => (&mut flags.one_task_per_sharing, false, SHARING),
                // The tasks of a step can always reach each other's GPUs.
                "allow-task-sharing" => continue,
                _ => {
                    let note =
                        format!("'{}' is not one of {BINDING}, {SHARING}, and allow-task-sharing", word.escape_debug());
                    return Err(Invalid::new(
                        format!("Invalid --gres-flags specification: {}", word.escape_debug()),
                        note,
                    ));
                }
            };
            if slot.replace(value) == Some(!value) {
                let phrase = format!("Invalid --gres-flags combo: {pair} are mutually exclusive.");
                return Err(Invalid::new(phrase, "give one of them"));
            }
        }
        Ok(flags)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Vec<(String, Amount)> {
        let label = |item: Item| (crate::text::label(&item.name, item.kind.as_deref()), item.amount);
        parse_gres(text).unwrap().into_iter().map(label).collect()
    }

    #[test]
    fn an_entry_is_a_name_a_type_and_a_count() {
        for (text, label, amount) in [
            ("gpu", "gpu", Amount::Count(1)),
            ("GPU:a100", "gpu:a100", Amount::Count(1)),
            ("gpu:gpu:2", "gpu", Amount::Count(2)),
            ("gres/gpu:1g.5gb=3", "gpu:1g.5gb", Amount::Count(3)),
            ("scratch:2k", "scratch", Amount::Count(2048)),
            ("gpu:1, gpu:4", "gpu", Amount::Count(4)),
            ("gpu:2.0", "gpu", Amount::Count(2)),
            ("gpu:.25", "gpu", Amount::Fraction(250_000)),
            ("gpu:0.0000001", "gpu", Amount::Fraction(1)),
        ] {
            assert_eq!(read(text), [(label.to_owned(), amount)], "{text}");
        }
        assert!(read("None").is_empty());
    }

    #[test]
    fn malformed_entries_are_refused_by_name() {
        for text in ["gpu:-1", "gpu:1.5", "shard:0.5", "gpu:a:", "gpu:a:1:2", ":1", "gpu:a b:1", "gpu:a:99999P"] {
            let invalid = parse_gres(text).unwrap_err();
            assert!(invalid.phrase == crate::INVALID_GRES && invalid.note.contains(text), "{text}: {invalid}");
        }
        assert!(parse_tres_per_task("mem=1").is_err() && parse_tres_per_task("cpu=0").is_err());
        assert!(Flags::parse("enforce-binding,disable-binding").unwrap_err().phrase.contains("mutually exclusive"));
    }
}
