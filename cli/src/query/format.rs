//! The `--format`, `--Format` and `--sort` languages that squeue and sinfo share.

use super::cell::{Cell, Style};
use crate::failure::Failure;
use crate::options::nearest;
use crate::text::{Align, Column, Output, clean, without_delimiter};

/// A `--Format` field's width, unless it gives one.
const LONG_WIDTH: usize = 20;
/// The least width of a column that fits itself to its cells.
const LEAST_FITTED_WIDTH: usize = 9;

/// What a listing has a line for.
pub(super) trait Row: Sized + 'static {
    /// What a command needs to know of each field beside its value.
    type Tag: Copy;
    /// The noun in Slurm's complaint about a format.
    const NOUN: &'static str;
    /// Whether a duration that is too wide overflows its column, as in squeue, or is cut like any other value.
    const DURATIONS_OVERFLOW: bool = true;
    const FIELDS: &'static [Field<Self>];
}

pub(super) struct Field<R: Row> {
    /// With commas: a single letter is for `--format` and `--sort`, and longer names are for `--Format`.
    names: &'static str,
    header: &'static str,
    pub tag: R::Tag,
    pub value: fn(&R) -> Cell<'_>,
    /// What to sort by, which is usually the value.
    key: fn(&R) -> Cell<'_>,
}

impl<R: Row> Field<R> {
    pub const fn new(names: &'static str, header: &'static str, tag: R::Tag, value: fn(&R) -> Cell<'_>) -> Self {
        Self { names, header, tag, value, key: value }
    }

    pub const fn sorted_by(mut self, key: fn(&R) -> Cell<'_>) -> Self {
        self.key = key;
        self
    }

    fn letter(&self) -> Option<char> {
        self.names.split(',').find(|name| name.len() == 1)?.chars().next()
    }

    fn long_names(&self) -> impl Iterator<Item = &'static str> + use<R> {
        self.names.split(',').filter(|name| name.len() > 1)
    }

    fn lettered(letter: char) -> Option<&'static Self> {
        R::FIELDS.iter().find(|field| field.letter() == Some(letter))
    }

    fn named(name: &str) -> Option<&'static Self> {
        R::FIELDS.iter().find(|field| field.long_names().any(|own| own.eq_ignore_ascii_case(name)))
    }
}

/// A line for each field: its letter, its name and its header.
pub(super) fn describe_fields<R: Row>() -> String {
    let line = |field: &Field<R>| {
        let letter = field.letter().map(|letter| format!("%{letter}")).unwrap_or_default();
        format!("  {letter:<4}{:<20}{}\n", field.long_names().next().unwrap_or_default(), field.header)
    };
    format!("  {:<4}{:<20}HEADER\n{}", "-o", "-O", R::FIELDS.iter().map(line).collect::<String>())
}

fn unknown_field<R: Row>(typed: &str) -> Failure {
    let failure = Failure::error(format!("Invalid {} format specification: {typed}", R::NOUN));
    match nearest(typed, R::FIELDS.iter().flat_map(Field::long_names)) {
        Some(near) if typed.len() > 1 => failure.note(format!("did you mean {near}?")),
        _ => failure.note("--helpformat lists the fields"),
    }
}

struct Part<R: Row> {
    field: &'static Field<R>,
    column: Column,
    /// `#` in place of a width: as wide as its widest cell.
    fitted: bool,
    suffix: String,
}

/// Reads `[.][WIDTH]` and returns what follows.
fn take_column(text: &str) -> (Column, &str) {
    let (align, text) = text.strip_prefix('.').map_or((Align::Left, text), |rest| (Align::Right, rest));
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let digits = &text[..text.len() - rest.len()];
    (Column::new(if digits.is_empty() { 0 } else { digits.parse().unwrap_or(usize::MAX) }, align), rest)
}

/// A parsed format. Its literal text is the user's own, and is printed as it is.
pub(super) struct Layout<R: Row> {
    prefix: String,
    parts: Vec<Part<R>>,
}

impl<R: Row> Layout<R> {
    /// Reads `%[.][WIDTH]LETTER` among literal text, or `%all`.
    pub fn short(format: &str) -> Result<Self, Failure> {
        if format == "%all" {
            let letters = ('a'..='z').chain('A'..='Z');
            return Ok(Self::every(letters.filter_map(Field::lettered)));
        }
        let mut layout = Self { prefix: String::new(), parts: Vec::new() };
        let mut rest = format;
        while let Some((literal, after)) = rest.split_once('%') {
            layout.push_literal(literal);
            if after.is_empty() || after.starts_with('%') {
                layout.push_literal("%");
                rest = after.get(1..).unwrap_or_default();
                continue;
            }
            let (column, after) = take_column(after.strip_prefix('-').unwrap_or(after));
            let mut letters = after.strip_prefix('#').unwrap_or(after).chars();
            let letter = letters.next().unwrap_or(' ');
            let field = Field::lettered(letter).ok_or_else(|| unknown_field::<R>(&letter.to_string()))?;
            layout.parts.push(Part { field, column, fitted: after.starts_with('#'), suffix: String::new() });
            rest = letters.as_str();
        }
        layout.push_literal(rest);
        Ok(layout)
    }

    /// Reads `NAME[:[.][WIDTH][SUFFIX]]` with commas between, or `all`.
    pub fn long(format: &str) -> Result<Self, Failure> {
        if format.eq_ignore_ascii_case("all") {
            return Ok(Self::every(R::FIELDS.iter()));
        }
        let part = |item: &str| {
            let (name, (column, suffix)) = match item.split_once(':') {
                Some((name, rest)) => (name, take_column(rest)),
                None => (item, (Column::new(LONG_WIDTH, Align::Left), "")),
            };
            let field = Field::named(name.trim()).ok_or_else(|| unknown_field::<R>(name))?;
            Ok(Part { field, column, fitted: false, suffix: suffix.into() })
        };
        let parts = format.split(',').filter(|item| !item.is_empty()).map(part).collect::<Result<_, Failure>>()?;
        Ok(Self { prefix: String::new(), parts })
    }

    fn every(fields: impl Iterator<Item = &'static Field<R>>) -> Self {
        let part = |field| Part { field, column: Column::default(), fitted: false, suffix: "|".into() };
        let mut parts: Vec<_> = fields.map(part).collect();
        if let Some(last) = parts.last_mut() {
            last.suffix.clear();
        }
        Self { prefix: String::new(), parts }
    }

    fn push_literal(&mut self, text: &str) {
        self.parts.last_mut().map_or(&mut self.prefix, |part| &mut part.suffix).push_str(text);
    }

    pub fn fields(&self) -> impl Iterator<Item = &'static Field<R>> {
        self.parts.iter().map(|part| part.field)
    }

    pub fn print(&self, out: &mut Output, rows: &[&R], header: bool, style: &Style) {
        // A format with bars is meant to be split at them.
        let delimiter = if self.parts.iter().any(|part| part.suffix.contains('|')) { "|" } else { "" };
        let fit = |part: &Part<R>| {
            let width = |text: &str| clean(&without_delimiter(text, delimiter)).chars().count();
            let widths = rows.iter().map(|row| width(&(part.field.value)(row).show(style)));
            Column::new(widths.fold(LEAST_FITTED_WIDTH, usize::max), part.column.align)
        };
        let columns: Vec<_> = self.parts.iter().map(|part| if part.fitted { fit(part) } else { part.column }).collect();
        if header {
            out.text().push_str(&self.prefix);
            for (part, column) in self.parts.iter().zip(&columns) {
                column.push(out.text(), part.field.header);
                out.text().push_str(&part.suffix);
            }
            out.end_line();
        }
        for row in rows {
            out.text().push_str(&self.prefix);
            for (part, &column) in self.parts.iter().zip(&columns) {
                let cell = (part.field.value)(row);
                let may_overflow = R::DURATIONS_OVERFLOW && matches!(cell, Cell::Seconds(_));
                let text = cell.show(style);
                let text = without_delimiter(&text, delimiter);
                let column = if may_overflow && text.len() > column.width { Column::default() } else { column };
                column.push(out.text(), &text);
                out.text().push_str(&part.suffix);
            }
            out.end_line();
        }
    }
}

/// A parsed `--sort`: each field, and whether it is in descending order.
pub(super) struct Order<R: Row>(Vec<(&'static Field<R>, bool)>);

impl<R: Row> Order<R> {
    /// Reads fields with commas between, each after an optional `+` or `-`. A field is a `--Format` name or a letter,
    /// and letters need no commas. `#P` is the field of that name: partitions in their configured order.
    pub fn parse(text: &str) -> Result<Self, Failure> {
        let mut keys = Vec::new();
        for item in text.split(',').map(str::trim) {
            if let Some(field) = Field::named(item.trim_start_matches(['+', '-'])) {
                keys.push((field, item.starts_with('-')));
                continue;
            }
            let mut descending = false;
            for letter in item.chars().filter(|letter| !matches!(letter, '+' | '%')) {
                if letter == '-' {
                    descending = true;
                    continue;
                }
                let field = Field::lettered(letter).ok_or_else(|| {
                    Failure::error(format!("Invalid sort specification: {item}")).note("--helpformat lists the fields")
                })?;
                keys.push((field, std::mem::take(&mut descending)));
            }
        }
        Ok(Self(keys))
    }

    pub fn tags(&self) -> impl Iterator<Item = R::Tag> {
        self.0.iter().map(|(field, _)| field.tag)
    }

    /// Rows that tie keep their order.
    pub fn sort<'a>(&self, rows: &'a [R]) -> Vec<&'a R> {
        let mut sorted: Vec<&R> = rows.iter().collect();
        for (field, descending) in self.0.iter().rev() {
            let mut keyed: Vec<_> = sorted.into_iter().map(|row| ((field.key)(row), row)).collect();
            keyed.sort_by(|(a, _), (b, _)| if *descending { b.compare(a) } else { a.compare(b) });
            sorted = keyed.into_iter().map(|(_, row)| row).collect();
        }
        sorted
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::Clock;

    struct Pet(&'static str, u32);

    impl Row for Pet {
        type Tag = ();
        const NOUN: &'static str = "pet";
        const FIELDS: &'static [Field<Self>] = &[
            Field::new("j,Name", "NAME", (), |pet| Cell::text(pet.0)),
            Field::new("L,Legs", "LEGS", (), |pet| Cell::number(pet.1)),
            Field::new("Nap", "NAP", (), |_| Cell::Seconds(5400)),
        ];
    }

    const PETS: [Pet; 3] = [Pet("cat", 4), Pet("woodlouse\n", 14), Pet("ass", 4)];

    fn shown(layout: Result<Layout<Pet>, Failure>, count: usize) -> String {
        let (mut out, style) = (Output::default(), Style { clock: Clock::utc("", 0), convert_sizes: true });
        match layout {
            Ok(layout) => layout.print(&mut out, &PETS.iter().take(count).collect::<Vec<_>>(), true, &style),
            Err(failure) => return failure.to_string(),
        }
        out.text().clone()
    }

    #[test]
    fn short_formats_keep_their_literal_text() {
        for (format, expected) in [
            (" \"%j\"\t%L", " \"NAME\"\tLEGS\n \"cat\"\t4\n"),
            ("%2j|%.5L|%-5j|", "NA| LEGS|NAME |\nca|    4|cat  |\n"),
            ("%L%% %", "LEGS% %\n4% %\n"),
            ("%all", "NAME|LEGS\ncat|4\n"),
            ("plain", "plain\nplain\n"),
        ] {
            assert_eq!(shown(Layout::short(format), 1), expected);
        }
    }

    #[test]
    fn a_fitted_column_holds_its_widest_cell_after_escaping() {
        assert_eq!(shown(Layout::short("%#j|"), 2), "NAME       |\ncat        |\nwoodlouse\\n|\n");
    }

    #[test]
    fn long_formats_pad_only_when_asked_or_bare() {
        assert_eq!(shown(Layout::long("name:\x1f,LEGS:.5|,"), 1), "NAME\x1f LEGS|\ncat\x1f    4|\n");
        assert_eq!(shown(Layout::long("Legs"), 0), format!("{:20}\n", "LEGS"));
    }

    #[test]
    fn a_duration_overflows_its_column() {
        assert_eq!(shown(Layout::long("nap:2|,nap:.8"), 1), "NA|     NAP\n1:30:00| 1:30:00\n");
    }

    #[test]
    fn a_huge_width_is_bounded() {
        assert_eq!(take_column(".99999999999999999999999j"), (Column::new(Column::MAX_WIDTH, Align::Right), "j"));
    }

    #[test]
    fn unknown_fields_are_refused() {
        assert!(shown(Layout::short("%é"), 0).contains("Invalid pet format specification: é"));
        assert!(shown(Layout::short("%.5"), 0).contains("Invalid pet format specification"));
        assert!(shown(Layout::long("Lags"), 0).ends_with("did you mean Legs?"));
        assert!(Order::<Pet>::parse("j,?").is_err());
    }

    #[test]
    fn sorts_by_each_key_in_turn() {
        for (order, expected) in [("L", "caw"), ("-L,j", "wac"), ("+legs,name", "acw"), ("L-j", "caw"), ("", "cwa")] {
            let sorted = Order::<Pet>::parse(order).unwrap().sort(&PETS);
            assert_eq!(sorted.iter().map(|pet| &pet.0[..1]).collect::<String>(), expected, "{order}");
        }
    }
}
