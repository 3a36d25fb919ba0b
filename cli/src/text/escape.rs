//! Keeps users' text from steering a terminal or forging a row or a field.

use std::borrow::Cow;

/// Control characters, line separators, and the marks that reorder what a terminal shows.
pub(crate) fn is_harmful(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text with each harmful character spelt out, as `\n` or `\x1b`.
pub(crate) fn clean(text: &str) -> Cow<'_, str> {
    if !text.contains(is_harmful) {
        return Cow::Borrowed(text);
    }
    text.chars().map(|c| if is_harmful(c) { spelt_out(c) } else { c.to_string() }).collect()
}

fn spelt_out(c: char) -> String {
    match c {
        '\n' => "\\n".to_owned(),
        '\r' => "\\r".to_owned(),
        '\t' => "\\t".to_owned(),
        ..='\u{ff}' => format!("\\x{:02x}", u32::from(c)),
        _ => format!("\\u{:04x}", u32::from(c)),
    }
}

/// A field's text with the delimiter spelt out, as `\x7c`. Of a longer delimiter that takes one character, so that none
/// can form with the text beside it either.
pub(crate) fn without_delimiter<'a>(text: &'a str, delimiter: &str) -> Cow<'a, str> {
    match delimiter.trim_start().chars().chain(delimiter.chars()).next() {
        Some(mark) if text.contains(mark) => Cow::Owned(text.replace(mark, &spelt_out(mark))),
        _ => Cow::Borrowed(text),
    }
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
