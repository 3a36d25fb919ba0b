//! Slurm's compact lists of names, such as `gpu[01-16],login`.

use std::cmp::Ordering;
use std::fmt::Write;

use itertools::Itertools;

use crate::Invalid;
use crate::error::invalid;
use crate::units::parse_number;

/// The most names that one list may stand for.
pub const MAX_HOSTS: usize = 1 << 20;
/// The most bytes that those names may add up to.
const MAX_BYTES: usize = 64 << 20;

/// Every name of the list, in the order written and with repeats kept. Commas and blanks separate.
pub fn expand(list: &str) -> Result<Vec<String>, Invalid> {
    let mut names = Vec::new();
    visit(list, |name| {
        names.push(name.to_owned());
        Ok(())
    })?;
    Ok(names)
}

/// Shows `each` the names that [`expand`] would give, until it refuses one.
pub fn visit(list: &str, mut each: impl FnMut(&str) -> Result<(), Invalid>) -> Result<(), Invalid> {
    let mut patterns = Vec::new();
    let mut hosts = 0_usize;
    let mut bytes = 0_usize;
    for item in split(list)? {
        let pattern = Pattern::parse(item)?;
        hosts = hosts.saturating_add(pattern.count());
        bytes = bytes.saturating_add(pattern.count().saturating_mul(pattern.longest()));
        if hosts > MAX_HOSTS || bytes > MAX_BYTES {
            return Err(invalid!("the list is too large: the limit is {MAX_HOSTS} names and 64 MiB"));
        }
        patterns.push(pattern);
    }
    patterns.iter().try_for_each(|pattern| pattern.visit_from(0, &mut String::new(), &mut each))
}

/// The list's items, unexpanded: it is cut at commas and blanks outside brackets.
pub fn split(list: &str) -> Result<Vec<&str>, Invalid> {
    let mut items = Vec::new();
    let mut start = 0;
    let mut inside = false;
    for (at, byte) in list.bytes().enumerate() {
        match byte {
            b'[' if !inside => inside = true,
            b']' if inside => inside = false,
            b'[' | b']' => return Err(invalid!("the brackets in \"{list}\" do not match")),
            _ if !inside && (byte == b',' || byte.is_ascii_whitespace()) => {
                items.push(&list[start..at]);
                start = at + 1;
            }
            _ => {}
        }
    }
    if inside {
        return Err(invalid!("the brackets in \"{list}\" do not match"));
    }
    items.push(&list[start..]);
    items.retain(|item| !item.is_empty());
    Ok(items)
}

/// Joins neighbours that differ only in their last number. The order is kept, so `expand` gives the names back.
pub fn compress<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> String {
    let mut list = String::new();
    let mut group = Group::default();
    for name in names {
        group.push(name.as_ref(), &mut list);
    }
    group.flush(&mut list);
    list
}

/// Like [`compress`], after sorting and dropping repeats.
pub fn compress_sorted<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> String {
    let sorted = names.into_iter().sorted_by(|a, b| compare(a.as_ref(), b.as_ref()));
    compress(sorted.dedup_by(|a, b| a.as_ref() == b.as_ref()))
}

pub fn sort<S: AsRef<str>>(names: &mut [S]) {
    names.sort_by(|a, b| compare(a.as_ref(), b.as_ref()));
}

/// Natural order, in which `n9` comes before `n10`.
pub fn compare(a: &str, b: &str) -> Ordering {
    let mut a = a.as_bytes();
    let mut b = b.as_bytes();
    let digits = |text: &[u8]| text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    loop {
        let (order, step) = match (digits(a), digits(b)) {
            _ if a.is_empty() || b.is_empty() => return a.len().cmp(&b.len()),
            (0, _) | (_, 0) => (a[0].cmp(&b[0]), 1),
            (x, y) => (x.cmp(&y).then_with(|| a[..x].cmp(&b[..y])), x),
        };
        if order.is_ne() {
            return order;
        }
        a = &a[step..];
        b = &b[step..];
    }
}

#[derive(Clone, Copy)]
struct Range {
    low: u64,
    high: u64,
    /// Numbers are padded with zeros to this many digits.
    width: usize,
}

impl Range {
    fn parse(text: &str) -> Option<Self> {
        let (low, high) = text.trim().split_once('-').unwrap_or((text.trim(), text.trim()));
        let number = |digits: &str| parse_number(digits).ok();
        let range = Self { low: number(low)?, high: number(high)?, width: low.len() };
        (range.low <= range.high && range.width <= 64).then_some(range)
    }
}

/// Text and bracketed ranges in turn, then a last piece of text.
struct Pattern<'a> {
    parts: Vec<(&'a str, Vec<Range>)>,
    tail: &'a str,
}

impl<'a> Pattern<'a> {
    fn parse(item: &'a str) -> Result<Self, Invalid> {
        let mut pattern = Self { parts: Vec::new(), tail: item };
        while let Some((text, rest)) = pattern.tail.split_once('[') {
            let (ranges, tail) = rest.split_once(']').unwrap_or((rest, ""));
            let parse =
                |range| Range::parse(range).ok_or_else(|| invalid!("\"{range}\" in \"{item}\" is not a rising range"));
            pattern.parts.push((text, ranges.split(',').map(parse).collect::<Result<_, _>>()?));
            pattern.tail = tail;
            if pattern.parts.len() > 16 {
                return Err(invalid!("a name may have at most 16 pairs of brackets"));
            }
        }
        Ok(pattern)
    }

    fn count(&self) -> usize {
        let size = |range: &Range| usize::try_from(range.high - range.low).unwrap_or(usize::MAX).saturating_add(1);
        let sizes = self.parts.iter().map(|(_, ranges)| ranges.iter().map(size).fold(0, usize::saturating_add));
        sizes.fold(1, usize::saturating_mul)
    }

    fn longest(&self) -> usize {
        let digits = |range: &Range| range.width.max(range.high.checked_ilog10().unwrap_or(0) as usize + 1);
        let parts = self.parts.iter().map(|(text, ranges)| text.len() + ranges.iter().map(digits).max().unwrap_or(0));
        parts.sum::<usize>() + self.tail.len()
    }

    /// `name` holds what the parts before this one have come to.
    fn visit_from(
        &self,
        part: usize,
        name: &mut String,
        each: &mut dyn FnMut(&str) -> Result<(), Invalid>,
    ) -> Result<(), Invalid> {
        let Some((text, ranges)) = self.parts.get(part) else {
            name.push_str(self.tail);
            return each(name);
        };
        name.push_str(text);
        let stem = name.len();
        for &Range { low, high, width } in ranges {
            for number in low..=high {
                name.truncate(stem);
                let _ = write!(name, "{number:0width$}");
                self.visit_from(part + 1, name, each)?;
            }
        }
        Ok(())
    }
}

/// Neighbouring names with one prefix.
#[derive(Default)]
struct Group {
    prefix: String,
    ranges: Vec<Range>,
}

impl Group {
    fn push(&mut self, name: &str, list: &mut String) {
        let prefix = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
        let digits = &name[prefix.len()..];
        let number = if digits.len() <= 64 { digits.parse::<u64>().ok() } else { None };
        let Some(number) = number else {
            self.flush(list);
            separate(list);
            list.push_str(name);
            return;
        };
        if prefix != self.prefix {
            self.flush(list);
            prefix.clone_into(&mut self.prefix);
        }
        let natural = number.checked_ilog10().unwrap_or(0) as usize + 1;
        match self.ranges.last_mut() {
            Some(last) if last.high.checked_add(1) == Some(number) && last.width.max(natural) == digits.len() => {
                last.high = number;
            }
            _ => self.ranges.push(Range { low: number, high: number, width: digits.len() }),
        }
    }

    fn flush(&mut self, list: &mut String) {
        let Some(first) = self.ranges.first() else { return };
        let bracketed = self.ranges.len() > 1 || first.low < first.high;
        separate(list);
        list.push_str(&self.prefix);
        list.push_str(if bracketed { "[" } else { "" });
        for (index, Range { low, high, width }) in self.ranges.drain(..).enumerate() {
            let comma = if index > 0 { "," } else { "" };
            let _ = write!(list, "{comma}{low:0width$}");
            if high > low {
                let _ = write!(list, "-{high:0width$}");
            }
        }
        list.push_str(if bracketed { "]" } else { "" });
    }
}

fn separate(list: &mut String) {
    if !list.is_empty() {
        list.push(',');
    }
}
