//! Reading what a user or an administrator names, which may be endless, as /dev/zero is.

use std::fs::File;
use std::io::{self, BufRead, Read};
use std::path::Path;

pub const MAX_BYTES: u64 = 64 << 20;

pub fn read(path: impl AsRef<Path>) -> io::Result<Vec<u8>> {
    read_from(File::open(path)?)
}

pub fn read_from(source: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    within_limit(bytes, "the file")
}

/// One line with its end, or nothing at the end of the input.
pub fn read_line(source: impl BufRead) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    source.take(MAX_BYTES + 1).read_until(b'\n', &mut line)?;
    within_limit(line, "a line")
}

fn within_limit(bytes: Vec<u8>, what: &str) -> io::Result<Vec<u8>> {
    if bytes.len() as u64 > MAX_BYTES {
        let cause = format!("{what} is over the limit of {} MiB", MAX_BYTES >> 20);
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, cause));
    }
    Ok(bytes)
}

/// A file of lines, as an editor may have saved it.
pub fn read_text(path: impl AsRef<Path>) -> io::Result<String> {
    let bytes = read(path)?;
    if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") {
        return Err(io::Error::other("the file is in UTF-16; save it as UTF-8"));
    }
    Ok(tidy(String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())))
}

/// Without a byte-order mark, and with newlines where lines end in CR alone.
pub(crate) fn tidy(mut text: String) -> String {
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    if text.contains('\n') { text } else { text.replace('\r', "\n") }
}
