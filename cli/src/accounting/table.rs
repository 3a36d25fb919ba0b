//! The tables that the accounting commands print: fixed columns under a ruled heading, or delimited fields.

use crate::failure::Failure;
use crate::options::{Args, Opt, nearest};
use crate::text::{Align, Column, Output, abbreviates, clean, without_delimiter};

pub(super) const OPTIONS: &[Opt] = &[
    Opt::flag("n,noheader", "print no heading"),
    Opt::flag("p,parsable", "end each field with |"),
    Opt::flag("P,parsable2", "separate fields with |"),
];

/// The columns that hold text of a user's choosing. Others hold lists and times, whose commas and colons stay as they
/// are under `--delimiter`.
const FREE_TEXT: [&str; 15] = [
    "AdminComment",
    "Comment",
    "Constraints",
    "Container",
    "Extra",
    "JobName",
    "McsLabel",
    "Reason",
    "StdErr",
    "StdIn",
    "StdOut",
    "SubmitLine",
    "SystemComment",
    "WCKey",
    "WorkDir",
];

#[derive(Clone, Debug)]
pub(super) struct Style {
    pub has_heading: bool,
    /// What separates fields, and whether it also ends a row.
    delimiter: Option<(String, bool)>,
}

impl Style {
    pub fn of(args: &Args) -> Self {
        let last = args.iter().rfind(|given| given.name.starts_with("parsable"));
        let delimiter = args.text("delimiter").unwrap_or_else(|| "|".to_owned());
        Self { has_heading: !args.has("noheader"), delimiter: last.map(|given| (delimiter, given.name == "parsable")) }
    }
}

/// A heading and a width, which is negative for a column that is flush left.
pub(super) type Heading<'a> = (&'a str, i32);

pub(super) struct Table {
    columns: Vec<Column>,
    /// For each column, whether it is among [`FREE_TEXT`].
    is_free_text: Vec<bool>,
    style: Style,
    out: Output,
}

impl Table {
    pub fn new<'a>(style: &Style, headings: impl IntoIterator<Item = Heading<'a>>) -> Self {
        let (names, widths): (Vec<&str>, Vec<i32>) = headings.into_iter().unzip();
        let column =
            |width: i32| Column::new(width.unsigned_abs() as usize, if width < 0 { Align::Left } else { Align::Right });
        let mut table = Self {
            columns: widths.into_iter().map(column).collect(),
            is_free_text: names.iter().map(|name| FREE_TEXT.contains(name)).collect(),
            style: style.clone(),
            out: Output::default(),
        };
        if style.has_heading {
            table.write(&names, Column::push);
            if style.delimiter.is_none() {
                table.row(table.columns.iter().map(|column| "-".repeat(column.width)).collect::<Vec<_>>());
            }
        }
        table
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = impl AsRef<str>>) {
        self.write(cells, Column::push_marked);
    }

    fn write(&mut self, cells: impl IntoIterator<Item = impl AsRef<str>>, fit: fn(Column, &mut String, &str)) {
        let line = self.out.text();
        for (index, (column, cell)) in self.columns.iter().zip(cells).enumerate() {
            match &self.style.delimiter {
                None => {
                    fit(*column, line, cell.as_ref());
                    line.push(' ');
                }
                Some((delimiter, ends_row)) => {
                    if delimiter == "|" || self.is_free_text[index] {
                        line.push_str(&clean(&without_delimiter(cell.as_ref(), delimiter)));
                    } else {
                        line.push_str(&clean(cell.as_ref()));
                    }
                    if *ends_row || index + 1 < self.columns.len() {
                        line.push_str(delimiter);
                    }
                }
            }
        }
        self.out.end_line();
    }

    pub fn finish(self) -> Result<(), Failure> {
        Ok(self.out.finish().map(drop)?)
    }
}

/// The names of a format such as `JobID,JobName%-30`, each with the width that it asks for.
pub(super) fn format_items(format: &str) -> Result<Vec<(&str, Option<i32>)>, Failure> {
    let items = format.split([',', ' ']).map(|item| item.trim_matches(['"', '\''])).filter(|item| !item.is_empty());
    let read = |item| match str::split_once(item, '%') {
        None => Ok((item, None)),
        Some((name, width)) => match width.parse() {
            Ok(width) => Ok((name, Some(width))),
            Err(_) => Err(Failure::error(format!("Invalid field requested: \"{item}\"")).note("a width must follow %")),
        },
    };
    items.map(read).collect()
}

pub(super) fn unknown_field<'a>(typed: &str, names: impl Iterator<Item = &'a str>) -> Failure {
    Failure::error(format!("Invalid field requested: \"{typed}\""))
        .note(nearest(typed, names).map(|name| format!("did you mean {name}?")).unwrap_or_default())
}

/// A column that a command can print, and how it reads its cell from a row.
pub(super) struct Field<F> {
    pub name: &'static str,
    pub width: i32,
    pub read: F,
}

pub(super) const fn field<F>(name: &'static str, width: i32, read: F) -> Field<F> {
    Field { name, width, read }
}

/// The fields of a format. A name may be cut short, and then means the first field that begins so.
pub(super) fn choose<F: Copy>(all: &[Field<F>], format: &str) -> Result<Vec<Field<F>>, Failure> {
    let mut chosen = Vec::new();
    for (typed, width) in format_items(format)? {
        let sized = |field: &Field<F>| Field { width: width.unwrap_or(field.width), ..*field };
        let exact = all.iter().find(|field| field.name.eq_ignore_ascii_case(typed));
        if typed.eq_ignore_ascii_case("all") {
            chosen.extend(all.iter().map(sized));
        } else if let Some(field) = exact.or_else(|| all.iter().find(|field| abbreviates(typed, field.name, 1))) {
            chosen.push(sized(field));
        } else {
            return Err(unknown_field(typed, all.iter().map(|field| field.name)));
        }
    }
    Ok(chosen)
}

pub(super) fn headings<F>(fields: &[Field<F>]) -> impl Iterator<Item = Heading<'static>> {
    fields.iter().map(|field| (field.name, field.width))
}

/// What `--helpformat` prints.
pub(super) fn field_list<F>(fields: &[Field<F>]) -> String {
    let line = |four: &[Field<F>]| four.iter().map(|field| format!("{:<20}", field.name)).collect::<String>() + "\n";
    fields.chunks(4).map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIELDS: &[Field<()>] =
        &[Field { name: "JobIDRaw", width: -8, read: () }, Field { name: "JobID", width: 5, read: () }];

    fn printed(delimiter: Option<(&str, bool)>) -> String {
        let style = Style { has_heading: true, delimiter: delimiter.map(|(text, ends)| (text.to_owned(), ends)) };
        let mut table = Table::new(&style, headings(&choose(FIELDS, "job%-4,JOBID").unwrap()));
        table.row(["a\n", "toolong"]);
        table.out.text().clone()
    }

    #[test]
    fn prints_slurms_three_layouts() {
        assert_eq!(printed(None), "JobI JobID \n---- ----- \na\\n  tool+ \n");
        assert_eq!(printed(Some(("|", true))), "JobIDRaw|JobID|\na\\n|toolong|\n");
        assert_eq!(printed(Some((";", false))), "JobIDRaw;JobID\na\\n;toolong\n");
    }

    #[test]
    fn a_mistyped_field_is_named() {
        let failure = choose(FIELDS, "JobID,JbID").err().unwrap().to_string();
        assert!(failure.contains("Invalid field requested: \"JbID\"") && failure.ends_with("did you mean JobID?"));
        assert!(choose(FIELDS, "JobID%wide").is_err());
    }
}
