//! Cutting a line of a script or of a `--multi-prog` file into words.

use std::ffi::OsString;
use std::fmt;
use std::os::unix::ffi::OsStringExt;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum SplitError {
    Unmatched(char),
    /// What a word processor or a web page puts in the place of a quote or a blank. It would become part of a value.
    Lookalike(char),
}

impl fmt::Display for SplitError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (character, name, cure) = match *self {
            Self::Unmatched(quote) => return write!(f, "the quote {quote} is not closed"),
            Self::Lookalike(c @ ('\u{a0}' | '\u{202f}')) => (c, "a no-break space", "type an ordinary space"),
            Self::Lookalike(c) if c.is_whitespace() => (c, "a typographic space", "type an ordinary space"),
            Self::Lookalike(c) if is_invisible(c) => (c, "an invisible character", "type the line anew"),
            Self::Lookalike(c) => (c, "a curly quote", "type a straight one (\" or ')"),
        };
        write!(f, "the line has {name} (U+{:04X}), as pasted from a document; {cure}", u32::from(character))
    }
}

fn is_invisible(character: char) -> bool {
    matches!(character, '\u{ad}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2060}' | '\u{feff}')
}

/// The character at the start of `rest`, if it is only posing as a quote or a blank. `word` has come before it.
fn lookalike(rest: &[u8], word: &[u8]) -> Option<char> {
    let character = rest[..rest.len().min(4)].utf8_chunks().next()?.valid().chars().next()?;
    let is_posing = match character {
        // Within a word this one is an apostrophe.
        '\u{2019}' => matches!(word.last(), None | Some(b'=')),
        '\u{2018}'..='\u{201f}' | '\u{ab}' | '\u{bb}' => true,
        _ => !character.is_ascii() && (character.is_whitespace() || is_invisible(character)),
    };
    if is_posing { Some(character) } else { None }
}

/// Takes quotes, backslashes and `#` comments as a shell does, but makes none of its expansions.
pub(super) fn split(line: &[u8]) -> Result<Vec<OsString>, SplitError> {
    let mut words = Vec::new();
    let mut word: Option<Vec<u8>> = None;
    let mut quote = None;
    let mut bytes = line.iter().copied().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match (byte, quote) {
            (b'\\', _) => {
                if let Some((_, escaped)) = bytes.next() {
                    word.get_or_insert_default().push(escaped);
                }
            }
            (_, Some(open)) if byte == open => quote = None,
            (_, Some(_)) => word.get_or_insert_default().push(byte),
            (b'"' | b'\'', None) => {
                quote = Some(byte);
                word.get_or_insert_default();
            }
            (b'#', None) => break,
            (_, None) if byte.is_ascii_whitespace() => {
                if let Some(word) = word.take() {
                    words.push(word);
                }
            }
            (_, None) => {
                let word = word.get_or_insert_default();
                if let Some(character) = lookalike(&line[at..], word) {
                    return Err(SplitError::Lookalike(character));
                }
                word.push(byte);
            }
        }
    }
    if let Some(open) = quote {
        return Err(SplitError::Unmatched(open.into()));
    }
    Ok(words.into_iter().chain(word).map(OsString::from_vec).collect())
}
