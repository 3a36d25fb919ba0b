//! The tasks' output on its way to this command's own streams, or to the files that stand in for them.

use std::collections::VecDeque;
use std::fmt::Display;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::stat::fstat;
use proto::stream::Stream;

use crate::failure;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Sink {
    Output,
    Error,
    /// The command's own standard error, even when the tasks' goes to a file.
    Own,
}

pub struct Printer {
    files: [Option<File>; 2],
    standard: (io::Stdout, io::Stderr),
    /// How many digits a label has, if lines are labelled.
    label_width: Option<usize>,
    /// For each stream, the task whose labelled line is not finished.
    open_line: [Option<u32>; 2],
    /// What is yet to be written, in the order it came.
    backlog: VecDeque<(Sink, Vec<u8>)>,
    failed: [bool; 3],
    /// For sattach: the one task whose output, or error output, is shown.
    pub only: [Option<u32>; 2],
    /// A terminal in raw mode needs a carriage return too.
    pub line_end: &'static str,
}

impl Printer {
    /// `labelled` is the number of tasks, if each line is to start with its task's rank.
    pub fn new(output: Option<File>, error: Option<File>, labelled: Option<usize>) -> Self {
        Self {
            files: [output, error],
            standard: (io::stdout(), io::stderr()),
            label_width: labelled.map(|tasks| tasks.saturating_sub(1).to_string().len()),
            open_line: [None; 2],
            backlog: VecDeque::new(),
            failed: [false; 3],
            only: [None; 2],
            line_end: "\n",
        }
    }

    pub fn output(&mut self, rank: u32, stream: Stream, data: &[u8]) {
        let sink = if stream == Stream::Stdout { Sink::Output } else { Sink::Error };
        if self.only[sink as usize].is_some_and(|only| only != rank) {
            return;
        }
        let Some(width) = self.label_width else { return self.push(sink, data) };
        let label = format!("{rank:width$}: ");
        for line in data.split_inclusive(|byte| *byte == b'\n') {
            if self.open_line[sink as usize] != Some(rank) {
                self.end_line(sink);
                self.push(sink, label.as_bytes());
            }
            self.push(sink, line);
            self.open_line[sink as usize] = (!line.ends_with(b"\n")).then_some(rank);
        }
    }

    /// A supervisor's line, which goes with the tasks' error output.
    pub fn notice(&mut self, line: &str) {
        self.end_line(Sink::Error);
        self.push(Sink::Error, format!("{line}{}", self.line_end).as_bytes());
    }

    /// A line of this command's own, after the output that came before it.
    pub fn say(&mut self, text: impl Display) {
        let line = failure::escaped(format_args!("{}: {text}", failure::program()));
        self.push(Sink::Own, (line + self.line_end).as_bytes());
    }

    pub fn end_lines(&mut self) {
        self.end_line(Sink::Output);
        self.end_line(Sink::Error);
    }

    /// What must take more before anything else can be written.
    pub fn blocked_on(&self) -> Option<BorrowedFd<'_>> {
        self.backlog.front().map(|(sink, _)| self.fd(*sink))
    }

    /// Writes as much of the backlog as can be without blocking. After an error that stream's output is dropped.
    pub fn flush(&mut self) -> io::Result<()> {
        while let Some((sink, mut data)) = self.backlog.pop_front() {
            let written = write_some(self.fd(sink), &data).inspect_err(|_| {
                self.failed[sink as usize] = true;
                self.backlog.retain(|(other, _)| *other != sink);
            })?;
            if written < data.len() {
                data.drain(..written);
                self.backlog.push_front((sink, data));
                break;
            }
        }
        Ok(())
    }

    /// Drops all output from now on, since the step is to end whether or not anyone reads it.
    pub fn abandon(&mut self) {
        self.failed = [true; 3];
        self.backlog.clear();
    }

    fn end_line(&mut self, sink: Sink) {
        if self.open_line[sink as usize].take().is_some() {
            self.push(sink, b"\n");
        }
    }

    fn push(&mut self, sink: Sink, bytes: &[u8]) {
        match self.backlog.back_mut() {
            _ if self.failed[sink as usize] => {}
            Some((last, data)) if *last == sink => data.extend_from_slice(bytes),
            _ => self.backlog.push_back((sink, bytes.to_vec())),
        }
    }

    fn fd(&self, sink: Sink) -> BorrowedFd<'_> {
        match self.files.get(sink as usize) {
            Some(Some(file)) => file.as_fd(),
            _ if sink == Sink::Output => self.standard.0.as_fd(),
            _ => self.standard.1.as_fd(),
        }
    }
}

/// The descriptor is shared with other processes, so it cannot be made non-blocking. But a pipe that polls as writable
/// takes PIPE_BUF bytes at once and in one piece, which also keeps the lines of several sruns apart.
fn write_some(fd: BorrowedFd<'_>, data: &[u8]) -> nix::Result<usize> {
    let can_stall = fstat(fd)?.st_mode & libc::S_IFMT != libc::S_IFREG;
    let mut rest = data;
    while !rest.is_empty() {
        let mut piece = rest;
        if can_stall {
            if poll(&mut [PollFd::new(fd, PollFlags::POLLOUT)], PollTimeout::ZERO) != Ok(1) {
                break;
            }
            if let Some((first, [_, ..])) = rest.split_at_checked(libc::PIPE_BUF) {
                piece = first.iter().rposition(|byte| *byte == b'\n').map_or(first, |end| &first[..=end]);
            }
        }
        match nix::unistd::write(fd, piece) {
            Ok(0) | Err(Errno::EINTR | Errno::EAGAIN) => break,
            written => rest = &rest[written?..],
        }
    }
    Ok(data.len() - rest.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_pipe_leaves_a_backlog_and_never_blocks() {
        let (_reader, writer) = nix::unistd::pipe().unwrap();
        let mut printer = Printer::new(Some(writer.into()), None, None);
        printer.output(0, Stream::Stdout, &vec![b'x'; 4 << 20]);
        printer.flush().unwrap();
        assert!(printer.blocked_on().is_some());
    }

    #[test]
    fn a_labelled_line_belongs_to_one_task() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut printer = Printer::new(Some(file.reopen().unwrap()), None, Some(11));
        for (rank, data) in [(0, "a\nb"), (0, "c"), (10, "d\n"), (0, "e")] {
            printer.output(rank, Stream::Stdout, data.as_bytes());
        }
        printer.end_lines();
        printer.flush().unwrap();
        assert_eq!(std::fs::read_to_string(&file).unwrap(), " 0: a\n 0: bc\n10: d\n 0: e\n");
    }
}
