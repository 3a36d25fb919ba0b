//! Keeps users' text from steering a terminal or forging a row.

use std::borrow::Cow;
use std::fmt::Write;

/// Control characters, line separators, and the marks that reorder what a terminal shows.
pub(crate) fn is_harmful(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

pub(super) fn is_plain_ascii(text: &str) -> bool {
    text.bytes().all(|byte| (b' '..=b'~').contains(&byte))
}

/// The text with each harmful character spelt out, as `\n` or `\x1b`.
pub(crate) fn clean(text: &str) -> Cow<'_, str> {
    if is_plain_ascii(text) || !text.contains(is_harmful) {
        return Cow::Borrowed(text);
    }
    let mut cleaned = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        // Writing to a String cannot fail.
        let _ = match c {
            '\n' => cleaned.write_str("\\n"),
            '\r' => cleaned.write_str("\\r"),
            '\t' => cleaned.write_str("\\t"),
            c if !is_harmful(c) => cleaned.write_char(c),
            c if u32::from(c) <= 0xff => write!(cleaned, "\\x{:02x}", u32::from(c)),
            c => write!(cleaned, "\\u{:04x}", u32::from(c)),
        };
    }
    Cow::Owned(cleaned)
}

pub(crate) fn push_clean(line: &mut String, text: &str) {
    line.push_str(&clean(text));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn harmful_characters_are_spelt_out() {
        assert_eq!(clean("a\nb\r\t\x1b[2J\u{9b}\u{202e}"), r"a\nb\r\t\x1b[2J\x9b\u202e");
    }

    #[test]
    fn other_text_is_borrowed() {
        assert!(matches!(clean("größe 训练 a\\b"), Cow::Borrowed("größe 训练 a\\b")));
    }
}
