//! What goes wrong in a file, and what is worth saying about one that loads.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

/// Why a value was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(pub String);

macro_rules! invalid {
    ($($text:tt)*) => { $crate::Invalid(format!($($text)*)) };
}
pub(crate) use invalid;

/// A line of a file. Line 0 stands for the file as a whole.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub file: Arc<Path>,
    pub line: u32,
}

impl Place {
    pub(crate) fn whole(file: &Path) -> Self {
        Self { file: file.into(), line: 0 }
    }

    pub(crate) fn error(&self, cause: impl fmt::Display) -> Error {
        Error { place: self.clone(), cause: printable(&cause.to_string()) }
    }

    pub(crate) fn warning(&self, text: impl fmt::Display) -> Note {
        self.note(NoteKind::Warning, text)
    }

    pub(crate) fn note(&self, kind: NoteKind, text: impl fmt::Display) -> Note {
        Note { kind, place: self.clone(), text: printable(&text.to_string()) }
    }
}

impl Default for Place {
    fn default() -> Self {
        Self::whole(Path::new(""))
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            0 => write!(f, "{}", self.file.display()),
            line => write!(f, "{}:{line}", self.file.display()),
        }
    }
}

/// Why a configuration does not load. Prints as `FILE:LINE: CAUSE`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}: {cause}")]
pub struct Error {
    pub place: Place,
    pub cause: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum NoteKind {
    /// Asks for something that Trestle does not do or enforce.
    Unsupported,
    /// A likely mistake, an obsolete key, or a default that strands GPUs.
    Warning,
    /// Tunes something that Trestle does not have.
    #[strum(to_string = "no effect")]
    NoEffect,
}

/// A remark on a configuration that loads. Daemons log these and `trestle check` prints them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    pub kind: NoteKind,
    pub place: Place,
    pub text: String,
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}: {}", self.place, self.kind, self.text)
    }
}

/// Messages quote the file, which may be any bytes at all.
fn printable(text: &str) -> String {
    const LONGEST: usize = 600;
    let mut shown = String::new();
    for (count, letter) in text.chars().enumerate() {
        if count == LONGEST {
            shown.push_str("...");
            break;
        }
        if letter.is_control() || matches!(letter, '\u{feff}' | '\u{a0}' | '\u{200b}') {
            shown.extend(letter.escape_default());
        } else {
            shown.push(letter);
        }
    }
    shown
}

/// The closest of `known` that is at most `edits` away from `word`, whatever the case.
pub fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>, edits: usize) -> Option<&'a str> {
    let lower: String = word.chars().take(64).flat_map(char::to_lowercase).collect();
    let closest = known.into_iter().map(|real| (strsim::osa_distance(&lower, &real.to_lowercase()), real)).min();
    closest.filter(|(distance, _)| *distance <= edits).map(|(_, real)| real)
}

/// Refuses `word`, and names the nearest of `known` if any is near.
pub(crate) fn unknown<'a>(what: &str, word: &str, known: impl IntoIterator<Item = &'a str>) -> Invalid {
    match nearest(word, known, 1 + word.len().min(64) / 3) {
        Some(real) => invalid!("unknown {what} \"{word}\"; did you mean {real}?"),
        None => invalid!("unknown {what} \"{word}\""),
    }
}
