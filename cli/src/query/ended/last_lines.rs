//! The end of a failed job's error file.

use std::time::Duration;

use proto::Bytes;
use proto::access::{Cause, Ending};

use crate::query::logs::source::{Source, Unreadable};

const MOST_BYTES: u32 = 16 << 10;
const LONGEST_LINE: usize = 400;

/// With a heading. Nothing for a job that has completed, or has written nothing.
pub(super) fn of(ending: &Ending, count: usize, timeout: Duration) -> Vec<String> {
    let Some(files) = &ending.logs else { return Vec::new() };
    let Some(path) = files.error.as_ref().or(files.output.as_ref()) else { return Vec::new() };
    let has_succeeded = ending.cause == Cause::Completed && ending.failed_step.is_none();
    if has_succeeded || matches!(ending.cause, Cause::NotLaunched(_)) {
        return Vec::new();
    }
    let mut lines = match read_end(&mut Source::new(files.clone(), timeout), path) {
        Ok(end) => last_lines(&end.lossy(), count),
        Err(unreadable) => return vec![format!("Its log is not at hand: {unreadable}.")],
    };
    if !lines.is_empty() {
        lines.insert(0, format!("The last lines of {}:", path.lossy()));
    }
    lines
}

fn read_end(source: &mut Source, path: &Bytes) -> Result<Bytes, Unreadable> {
    let start = source.read(path, 0, MOST_BYTES)?;
    match start.size.saturating_sub(MOST_BYTES.into()) {
        0 => Ok(start.data),
        offset => Ok(source.read(path, offset, MOST_BYTES)?.data),
    }
}

fn last_lines(text: &str, count: usize) -> Vec<String> {
    let mut lines = Vec::new();
    for line in text.trim_end().lines().rev().take(count) {
        // A progress bar writes over its own line.
        let line = line.trim_end().rsplit('\r').next().unwrap_or_default().replace('\t', "    ");
        let shown: String = line.chars().take(LONGEST_LINE).collect();
        let mark = if shown.len() < line.len() { "..." } else { "" };
        lines.insert(0, format!("  | {shown}{mark}"));
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_shown_as_a_terminal_left_them_and_cut_short() {
        assert_eq!(last_lines("one\r\n10%\r99%\r\n\tthree\n\n", 2), ["  | 99%", "  |     three"]);
        assert_eq!(last_lines(&"é".repeat(500), 1), [format!("  | {}...", "é".repeat(400))]);
        assert!(last_lines("\n", 3).is_empty());
    }
}
