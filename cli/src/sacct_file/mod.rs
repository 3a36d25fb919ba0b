//! Reads what `sacct -P` printed, in Slurm or in Trestle, a row at a time.

mod cells;

use std::borrow::Cow;
use std::io::{self, BufRead};

pub(crate) use cells::{BadCell, parse_time};

/// A title or a shell's prompt may stand above the header.
const MOST_LINES_BEFORE_HEADER: usize = 100;
/// Slurm leaves a `|` in these as it is.
const FREE_TEXT: [&str; 8] =
    ["AdminComment", "Comment", "Constraints", "Extra", "JobName", "SubmitLine", "SystemComment", "WorkDir"];

#[derive(Debug, thiserror::Error)]
pub(crate) enum FileError {
    #[error(transparent)]
    Read(#[from] io::Error),
    #[error("the file is in UTF-16; save it as UTF-8")]
    Utf16,
    #[error("it has no header such as JobID|User|Partition; write it with sacct -P, and without --noheader")]
    NoHeader,
    #[error("it has no header with the field {0} between | characters")]
    NoField(&'static str),
    #[error("its lines end in CR alone; save it with LF or CRLF")]
    BareReturns,
}

/// A line that is no row of the table.
#[derive(Debug, thiserror::Error)]
pub(crate) enum BadLine {
    #[error("it has {found} fields, and the header has {expected}")]
    FieldCount { found: usize, expected: usize },
    #[error("it repeats the header")]
    Header,
}

/// A field of sacct, and where the file has it.
#[derive(Clone, Copy)]
pub(crate) struct Column {
    pub name: &'static str,
    place: Option<usize>,
}

impl Column {
    pub fn is_present(self) -> bool {
        self.place.is_some()
    }

    /// This column or, if the file lacks it, one that says the same.
    pub fn or(self, other: Self) -> Self {
        if !self.is_present() && other.is_present() { other } else { self }
    }
}

/// The cells lie in one string, since a history has millions of rows.
pub(crate) struct Row {
    text: String,
    ends: Vec<usize>,
}

impl Row {
    fn of<'a>(pieces: impl Iterator<Item = &'a str>) -> Self {
        let mut row = Self { text: String::with_capacity(256), ends: Vec::with_capacity(64) };
        for piece in pieces {
            row.text.push_str(&cell(piece));
            row.ends.push(row.text.len());
        }
        row
    }

    /// Empty if the file lacks the column.
    pub fn text(&self, column: Column) -> &str {
        column.place.map_or("", |place| self.at(place))
    }

    fn at(&self, place: usize) -> &str {
        let start = place.checked_sub(1).and_then(|before| self.ends.get(before)).copied().unwrap_or(0);
        self.ends.get(place).map_or("", |&end| &self.text[start..end])
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        (0..self.ends.len()).map(|place| self.at(place))
    }

    pub fn bytes(&self) -> usize {
        self.text.len()
    }
}

pub(crate) struct SacctFile<R> {
    source: R,
    header: Vec<String>,
    /// The only column that a stray `|` can belong to.
    free_text: Option<usize>,
    /// The numbers of the lines above the header that are not empty.
    pub lines_above: Vec<usize>,
    /// The number of the line that was read last.
    pub line: usize,
}

impl<R: BufRead> SacctFile<R> {
    /// Reads as far as the header.
    pub fn open(source: R) -> Result<Self, FileError> {
        let mut file = Self::with_header(source, &["JobID", "JobIDRaw"])?.ok_or(FileError::NoHeader)?;
        let places: Vec<usize> = FREE_TEXT.into_iter().filter_map(|name| file.column(name).place).collect();
        if let [only] = places[..] {
            file.free_text = Some(only);
        }
        Ok(file)
    }

    /// The same for another command's table, which has the field `key`. A stray `|` belongs to the field `free_text`.
    pub fn open_other(source: R, key: &'static str, free_text: &'static str) -> Result<Self, FileError> {
        let mut file = Self::with_header(source, &[key])?.ok_or(FileError::NoField(key))?;
        file.free_text = file.column(free_text).place;
        Ok(file)
    }

    /// The header is the first line with any of these fields.
    fn with_header(mut source: R, keys: &[&'static str]) -> Result<Option<Self>, FileError> {
        if matches!(source.fill_buf()?, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
            return Err(FileError::Utf16);
        }
        let mut file = Self { source, header: Vec::new(), free_text: None, lines_above: Vec::new(), line: 0 };
        while file.lines_above.len() <= MOST_LINES_BEFORE_HEADER
            && let Some(line) = file.next_line()?
        {
            if line.trim().contains('\r') {
                return Err(FileError::BareReturns);
            }
            file.header = line.split('|').map(|piece| cell(piece).into_owned()).collect();
            if file.header.len() > 1 && keys.iter().any(|key| file.column(key).is_present()) {
                return Ok(Some(file));
            }
            file.lines_above.push(file.line);
        }
        Ok(None)
    }

    pub fn header(&self) -> &[String] {
        &self.header
    }

    pub fn column(&self, name: &'static str) -> Column {
        Column { name, place: self.header.iter().position(|own| own.eq_ignore_ascii_case(name)) }
    }

    /// Nothing at the end of the file.
    pub fn next_row(&mut self) -> io::Result<Option<Result<Row, BadLine>>> {
        Ok(self.next_line()?.map(|line| self.split(&line)))
    }

    /// The next line that holds anything.
    fn next_line(&mut self) -> io::Result<Option<String>> {
        loop {
            let bytes = conf::bounded::read_line(&mut self.source)?;
            if bytes.is_empty() {
                return Ok(None);
            }
            self.line += 1;
            let line = String::from_utf8_lossy(&bytes);
            let line = line.trim_start_matches('\u{feff}');
            if line.contains(|c: char| c != '|' && !c.is_whitespace()) {
                return Ok(Some(line.to_owned()));
            }
        }
    }

    fn split(&self, line: &str) -> Result<Row, BadLine> {
        let pieces: Vec<&str> = line.split('|').collect();
        let expected = self.header.len();
        let row = match self.free_text {
            _ if pieces.len() == expected => Row::of(pieces.into_iter()),
            Some(place) if pieces.len() > expected => {
                let end = place + 1 + pieces.len() - expected;
                let text = pieces[place..end].join("|");
                let before = pieces[..place].iter().copied();
                Row::of(before.chain([text.as_str()]).chain(pieces[end..].iter().copied()))
            }
            _ => return Err(BadLine::FieldCount { found: pieces.len(), expected }),
        };
        if row.cells().eq(self.header.iter().map(String::as_str)) { Err(BadLine::Header) } else { Ok(row) }
    }
}

/// Without the spaces and quotes that an editor may have added.
fn cell(piece: &str) -> Cow<'_, str> {
    let text = piece.trim();
    let text = text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).map_or(text, str::trim);
    if text.contains('\\') { text.replace("\\x7c", "|").replace("\\x0a", "\n").into() } else { text.into() }
}

/// Adds a field to a line, with the characters spelt out that would end either. Trestle's sacct spells `|` so too.
pub(crate) fn write_cell(line: &mut Vec<u8>, field: &[u8]) {
    for &byte in field {
        match byte {
            b'|' => line.extend_from_slice(b"\\x7c"),
            b'\n' => line.extend_from_slice(b"\\x0a"),
            _ => line.push(byte),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each row's id and constraints, or what is wrong with it.
    fn rows(text: &str) -> Vec<String> {
        let mut file = SacctFile::open(text.as_bytes()).unwrap();
        let (id, constraints) = (file.column("JobID"), file.column("Constraints"));
        let rows = std::iter::from_fn(|| file.next_row().unwrap());
        rows.map(|row| {
            row.map_or_else(|bad| bad.to_string(), |row| format!("{} {}", row.text(id), row.text(constraints)))
        })
        .collect()
    }

    #[test]
    fn reads_a_file_as_people_save_it() {
        let text = "\u{feff}March\r\n\r\n constraints | \"JOBID\"|\r\n\"ib\"| 7 |\r\n||\r\n|8|";
        assert_eq!(rows(text), ["7 ib", "8 "]);
    }

    #[test]
    fn a_bar_belongs_to_the_only_field_that_can_hold_one() {
        assert_eq!(rows("Constraints|JobID\na|b|7\na\\x7cb|8\n"), ["7 a|b", "8 a|b"]);
        let expected = ["it has 4 fields, and the header has 3", "it repeats the header"];
        assert_eq!(rows("Constraints|JobID|JobName\na|b|7|x\nConstraints|JobID|JobName\n"), expected);
    }

    #[test]
    fn a_file_of_another_kind_is_refused() {
        assert!(matches!(SacctFile::open(&b"7|ada\n"[..]), Err(FileError::NoHeader)));
        assert!(matches!(SacctFile::open(&b"JobID,User\n7,ada\n"[..]), Err(FileError::NoHeader)));
        assert!(matches!(SacctFile::open(&b"\xff\xfeJ\0"[..]), Err(FileError::Utf16)));
        assert!(matches!(SacctFile::open(&b"JobID|User\r7|ada\r"[..]), Err(FileError::BareReturns)));
    }
}
