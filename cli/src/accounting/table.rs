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

pub(super) struct Table {
    /// Each with whether it is among [`FREE_TEXT`].
    columns: Vec<(Column, bool)>,
    /// What separates fields, and whether it also ends a row.
    delimiter: Option<(String, bool)>,
    out: Output,
}

impl Table {
    /// Each heading comes with a width, which is negative for a column that is flush left.
    pub fn new<'a>(args: &Args, headings: impl IntoIterator<Item = (&'a str, i32)>) -> Self {
        let mut names = Vec::new();
        let mut columns = Vec::new();
        for (name, width) in headings {
            let align = if width < 0 { Align::Left } else { Align::Right };
            names.push(name);
            columns.push((Column::new(width.unsigned_abs() as usize, align), FREE_TEXT.contains(&name)));
        }
        let parsable = args.iter().rfind(|given| given.name.starts_with("parsable"));
        let delimiter = parsable.map(|given| (args.text("delimiter").unwrap_or("|".into()), given.name == "parsable"));
        let mut table = Self { columns, delimiter, out: Output::default() };
        if !args.has("noheader") {
            table.write(names, "");
            if table.delimiter.is_none() {
                table.row(table.columns.iter().map(|(column, _)| "-".repeat(column.width)).collect::<Vec<_>>());
            }
        }
        table
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = impl AsRef<str>>) {
        self.write(cells, "+");
    }

    fn write(&mut self, cells: impl IntoIterator<Item = impl AsRef<str>>, cut_mark: &str) {
        let line = self.out.text();
        for (index, (&(column, is_free_text), cell)) in self.columns.iter().zip(cells).enumerate() {
            let Some((delimiter, ends_row)) = &self.delimiter else {
                column.push_marked(line, cell.as_ref(), cut_mark);
                line.push(' ');
                continue;
            };
            let escaped = if delimiter == "|" || is_free_text { delimiter } else { "" };
            line.push_str(&clean(&without_delimiter(cell.as_ref(), escaped)));
            if *ends_row || index + 1 < self.columns.len() {
                line.push_str(delimiter);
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

fn unknown_field<'a>(typed: &str, names: impl Iterator<Item = &'a str>) -> Failure {
    Failure::error(format!("Invalid field requested: \"{typed}\"")).note(suggestion(typed, names))
}

/// The same in the words of sacctmgr and sreport.
pub(super) fn unknown_key<'a>(typed: &str, names: impl Iterator<Item = &'a str>) -> Failure {
    Failure::plain(format!("Unknown field '{typed}'")).note(suggestion(typed, names))
}

fn suggestion<'a>(typed: &str, names: impl Iterator<Item = &'a str>) -> String {
    nearest(typed, names).map(|name| format!("did you mean {name}?")).unwrap_or_default()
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

/// A field and the names that it has in `Format=`.
pub(super) type Named<F> = (&'static [&'static str], Field<F>);

/// Like [`choose`], for the fields of sacctmgr and sreport, whose names are not their headings. There is no `all`.
pub(super) fn choose_named<F: Copy>(all: &[Named<F>], format: &str) -> Result<Vec<Field<F>>, Failure> {
    let mut chosen = Vec::new();
    for (typed, width) in format_items(format)? {
        let found = all.iter().find(|(names, _)| names.iter().any(|name| abbreviates(typed, name, 1)));
        let (_, field) = found.ok_or_else(|| unknown_key(typed, all.iter().flat_map(|named| named.0).copied()))?;
        chosen.push(Field { width: width.unwrap_or(field.width), ..*field });
    }
    Ok(chosen)
}

pub(super) fn headings<F>(fields: &[Field<F>]) -> impl Iterator<Item = (&'static str, i32)> {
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

    fn printed(options: &[&str]) -> String {
        let args = crate::accounting::sacct::COMMAND.grammar().parse(options.iter().map(Into::into).collect()).unwrap();
        let mut table = Table::new(&args, headings(&choose(FIELDS, "job%-4,JOBID").unwrap()));
        table.row(["a\n", "toolong"]);
        table.out.text().clone()
    }

    #[test]
    fn prints_slurms_three_layouts() {
        assert_eq!(printed(&[]), "JobI JobID \n---- ----- \na\\n  tool+ \n");
        assert_eq!(printed(&["-p"]), "JobIDRaw|JobID|\na\\n|toolong|\n");
        assert_eq!(printed(&["-P", "--delimiter=;"]), "JobIDRaw;JobID\na\\n;toolong\n");
    }

    #[test]
    fn a_mistyped_field_is_named() {
        let failure = choose(FIELDS, "JobID,JbID").err().unwrap().to_string();
        assert!(failure.contains("Invalid field requested: \"JbID\"") && failure.ends_with("did you mean JobID?"));
        assert!(choose(FIELDS, "JobID%wide").is_err());
    }
}
