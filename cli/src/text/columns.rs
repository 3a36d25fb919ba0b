//! Fits a cell to its column.

use super::escape::clean;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Align {
    #[default]
    Left,
    Right,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Column {
    /// In characters. Zero neither pads nor cuts.
    pub width: usize,
    pub align: Align,
}

impl Column {
    /// The widest that a format may ask for, so that a slip cannot exhaust memory.
    pub const MAX_WIDTH: usize = 65_535;

    pub fn new(width: usize, align: Align) -> Self {
        Self { width: width.min(Self::MAX_WIDTH), align }
    }

    /// Appends the text cleaned, padded and cut, as squeue and sinfo do.
    pub fn push(self, line: &mut String, text: &str) {
        self.push_marked(line, text, "");
    }

    /// The same, but a cut cell ends in `mark`, which is a character at most.
    pub fn push_marked(self, line: &mut String, text: &str, mark: &str) {
        let text = clean(text);
        let length = text.chars().count();
        if self.width == 0 {
            line.push_str(&text);
        } else if length > self.width {
            line.extend(text.chars().take(self.width - mark.len()));
            line.push_str(mark);
        } else if self.align == Align::Left {
            line.push_str(&text);
            line.push_str(&" ".repeat(self.width - length));
        } else {
            line.push_str(&" ".repeat(self.width - length));
            line.push_str(&text);
        }
    }
}

/// A line for each row, with every column as wide as its widest cell.
pub(crate) fn aligned<const N: usize>(rows: &[[String; N]]) -> impl Iterator<Item = String> {
    let width = |place: usize| rows.iter().map(|row| clean(&row[place]).chars().count()).max().unwrap_or(0);
    let columns: [Column; N] = std::array::from_fn(|place| Column::new(width(place), Align::Left));
    rows.iter().map(move |row| {
        let mut line = String::new();
        for (column, cell) in columns.iter().zip(row) {
            column.push(&mut line, cell);
            line.push_str("  ");
        }
        line.trim_end().to_owned()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cell(width: usize, align: Align, text: &str) -> String {
        let mut line = String::new();
        Column::new(width, align).push(&mut line, text);
        line
    }

    #[test]
    fn pads_and_cuts_by_characters() {
        assert_eq!(cell(5, Align::Left, "ab"), "ab   ");
        assert_eq!(cell(5, Align::Right, "äb"), "   äb");
        assert_eq!(cell(2, Align::Right, "äöü"), "äö");
        assert_eq!(cell(0, Align::Right, "a\nb"), r"a\nb");
        assert_eq!(cell(70, Align::Left, "").len(), 70);
    }

    #[test]
    fn marks_a_cut() {
        let mut line = String::new();
        Column::new(4, Align::Right).push_marked(&mut line, "abcde", "+");
        Column::new(4, Align::Right).push_marked(&mut line, "abcd", "+");
        assert_eq!(line, "abc+abcd");
    }
}
