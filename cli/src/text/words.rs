//! Words that users may cut short.

/// Whether `typed` is the word or its start, of at least `least` letters, in any case.
pub(crate) fn abbreviates(typed: &str, word: &str, least: usize) -> bool {
    typed.len() >= least && word.get(..typed.len()).is_some_and(|start| start.eq_ignore_ascii_case(typed))
}
