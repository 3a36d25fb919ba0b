//! Buffered standard output.

use std::io::{self, Write};

const FLUSH_AT: usize = 60 * 1024;

/// Collects lines and writes them in large pieces. A reader that has left, such as `head`, is no error.
#[derive(Default)]
pub(crate) struct Output {
    buffer: String,
    error: Option<io::Error>,
}

impl Output {
    /// Where to append the current line.
    pub fn text(&mut self) -> &mut String {
        &mut self.buffer
    }

    pub fn end_line(&mut self) {
        self.buffer.push('\n');
        if self.buffer.len() >= FLUSH_AT {
            self.flush();
        }
    }

    /// Appends a whole line as it is; users' text in it must have been cleaned.
    pub fn line(&mut self, text: &str) {
        self.buffer.push_str(text);
        self.end_line();
    }

    fn flush(&mut self) {
        if self.error.is_none() {
            let mut stdout = io::stdout().lock();
            self.error = stdout.write_all(self.buffer.as_bytes()).and_then(|()| stdout.flush()).err();
        }
        self.buffer.clear();
    }

    /// Writes what is left. `Ok(false)` says that the reader has left.
    pub fn finish(mut self) -> io::Result<bool> {
        self.flush();
        match self.error {
            None => Ok(true),
            Some(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
            Some(error) => Err(error),
        }
    }
}
