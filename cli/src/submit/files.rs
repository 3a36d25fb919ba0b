//! Reading the files that options name, each up to a bound.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// The most that is read of a script or of any other file.
pub(super) const MAX_FILE: usize = 16 << 20;
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
pub(super) const UTF_16: &str = "the file is saved as UTF-16; save it as UTF-8";

pub(super) fn read(path: &Path) -> io::Result<Vec<u8>> {
    read_from(File::open(path)?)
}

pub(super) fn read_from(source: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if source.take(MAX_FILE as u64 + 1).read_to_end(&mut bytes)? > MAX_FILE {
        return Err(io::Error::other(format!("it is larger than {} MiB", MAX_FILE >> 20)));
    }
    Ok(bytes)
}

/// A file that holds no data but its lines, with Unix line ends whichever it was saved with.
pub(super) fn read_text(path: &Path) -> io::Result<Vec<u8>> {
    as_text(&read(path)?)
}

pub(super) fn as_text(raw: &[u8]) -> io::Result<Vec<u8>> {
    if is_utf_16(raw) {
        return Err(io::Error::other(UTF_16));
    }
    if raw.contains(&0) {
        return Err(io::Error::other("it holds a NUL character; save it as plain text in UTF-8"));
    }
    Ok(with_unix_line_ends(without_mark(raw), true))
}

pub(super) fn is_utf_16(raw: &[u8]) -> bool {
    raw.starts_with(b"\xff\xfe") || raw.starts_with(b"\xfe\xff")
}

pub(super) fn without_mark(raw: &[u8]) -> &[u8] {
    raw.strip_prefix(BYTE_ORDER_MARK).unwrap_or(raw)
}

/// Drops the carriage returns before each line feed. Any other is data, unless `lone_returns` end lines too.
pub(super) fn with_unix_line_ends(raw: &[u8], lone_returns: bool) -> Vec<u8> {
    let mut text = Vec::with_capacity(raw.len());
    for &byte in raw {
        while byte == b'\n' && text.last() == Some(&b'\r') {
            text.pop();
        }
        text.push(byte);
    }
    if lone_returns {
        for byte in text.iter_mut().filter(|byte| **byte == b'\r') {
            *byte = b'\n';
        }
    }
    text.pop_if(|byte| *byte == b'\r');
    text
}
