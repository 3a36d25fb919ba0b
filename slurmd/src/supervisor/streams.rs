//! The supervisor's ends of the tasks' standard streams.

use std::collections::VecDeque;
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::path::PathBuf;

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, FdFlag, OFlag, fcntl};
use nix::pty::{Winsize, openpty};
use nix::sys::termios::{OutputFlags, SetArg, tcgetattr, tcsetattr};
use nix::unistd;
use proto::stream::{FromStep, Stream, WindowSize};

use super::clients::{ClientId, Clients};

const READ_SIZE: usize = 64 << 10;
/// A line is passed on unfinished once it is this long.
const LONGEST_LINE: usize = 32 << 10;

#[derive(Default)]
pub struct Streams {
    pub input: Input,
    /// Where notices go, if not to the commands.
    pub notice_file: Option<PathBuf>,
    outputs: Vec<Output>,
    terminal: Option<OwnedFd>,
}

impl Streams {
    pub fn add_output(&mut self, rank: u32, stream: Stream, source: OwnedFd, whole_lines: bool) {
        self.outputs.push(Output::new(rank, stream, source, whole_lines));
    }

    /// Gives the task's side.
    pub fn open_terminal(&mut self, rank: u32, size: WindowSize) -> io::Result<OwnedFd> {
        let (ours, theirs) = terminal(size)?;
        self.input.add_reader(rank, ours.try_clone()?, true);
        self.add_output(rank, Stream::Stdout, ours.try_clone()?, false);
        self.terminal = Some(ours);
        Ok(theirs)
    }

    pub fn has_terminal(&self) -> bool {
        self.terminal.is_some()
    }

    pub fn resize(&self, size: WindowSize) {
        if let Some(terminal) = &self.terminal {
            // SAFETY: TIOCSWINSZ reads one winsize, which outlives the call.
            unsafe { libc::ioctl(terminal.as_raw_fd(), libc::TIOCSWINSZ, &winsize(size)) };
        }
    }

    /// The outputs that are open, each with its index for [`Self::read`].
    pub fn sources(&self) -> impl Iterator<Item = (usize, BorrowedFd<'_>)> {
        self.outputs.iter().enumerate().filter_map(|(index, output)| Some((index, output.source.as_ref()?.as_fd())))
    }

    pub fn read(&mut self, index: usize, clients: &mut Clients) {
        self.outputs[index].read(&mut |message| clients.broadcast(message));
    }

    pub fn relayed_bytes(&self, rank: u32) -> u64 {
        self.outputs.iter().filter(|output| output.rank == rank).map(|output| output.bytes_read).sum()
    }

    pub fn drain_task(&mut self, rank: u32, clients: &mut Clients) {
        for output in self.outputs.iter_mut().filter(|output| output.rank == rank) {
            output.drain(&mut |message| clients.broadcast(message));
        }
    }

    pub fn close_outputs(&mut self, clients: &mut Clients) {
        for mut output in self.outputs.drain(..) {
            output.drain(&mut |message| clients.broadcast(message));
        }
    }

    /// Passes on unfinished lines, and holds back none afterwards.
    pub fn stop_holding_lines(&mut self, clients: &mut Clients) {
        for output in &mut self.outputs {
            output.whole_lines = false;
            output.pass(output.held.len(), &mut |message| clients.broadcast(message));
        }
    }
}

/// One output of one task.
struct Output {
    rank: u32,
    stream: Stream,
    source: Option<OwnedFd>,
    whole_lines: bool,
    held: Vec<u8>,
    bytes_read: u64,
}

impl Output {
    fn new(rank: u32, stream: Stream, source: OwnedFd, whole_lines: bool) -> Self {
        never_block(&source);
        Self { rank, stream, source: Some(source), whole_lines, held: Vec::new(), bytes_read: 0 }
    }

    /// Reads once, and gives how many bytes came.
    fn read(&mut self, send: &mut dyn FnMut(FromStep)) -> usize {
        let Some(source) = &self.source else { return 0 };
        let mut buffer = [0; READ_SIZE];
        match unistd::read(source, &mut buffer) {
            Ok(size @ 1..) => {
                self.bytes_read += size as u64;
                self.held.extend_from_slice(&buffer[..size]);
                let lines = self.held.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
                let wait = self.whole_lines && self.held.len() - lines < LONGEST_LINE;
                self.pass(if wait { lines } else { self.held.len() }, send);
                size
            }
            Err(Errno::EAGAIN) => 0,
            // A terminal ends with EIO.
            Ok(0) | Err(_) => {
                self.source = None;
                self.pass(self.held.len(), send);
                0
            }
        }
    }

    /// Passes on all that has been written so far. It reads no more than a pipe holds, should a writer go on.
    fn drain(&mut self, send: &mut dyn FnMut(FromStep)) {
        let capacity = self.source.as_ref().and_then(|source| fcntl(source, FcntlArg::F_GETPIPE_SZ).ok());
        let mut left = capacity.map_or(4 * READ_SIZE, |size| size.unsigned_abs() as usize);
        while left > 0 {
            left = match self.read(send) {
                0 => 0,
                size => left.saturating_sub(size),
            };
        }
        self.pass(self.held.len(), send);
    }

    fn pass(&mut self, size: usize, send: &mut dyn FnMut(FromStep)) {
        if size > 0 {
            // A copy, since messages are kept for sattach and the buffer may be far larger.
            let data = self.held[..size].to_vec().into();
            self.held.drain(..size);
            send(FromStep::Output { rank: self.rank, stream: self.stream, data });
        }
    }
}

/// What commands have sent, on its way to every task that reads it.
#[derive(Default)]
pub struct Input {
    pieces: VecDeque<(ClientId, Vec<u8>)>,
    readers: Vec<Reader>,
    ended: bool,
}

struct Reader {
    rank: u32,
    sink: OwnedFd,
    terminal: bool,
    /// How far it has come: which piece, and how many bytes of it.
    piece: usize,
    offset: usize,
}

impl Input {
    pub fn add_reader(&mut self, rank: u32, sink: OwnedFd, terminal: bool) {
        never_block(&sink);
        self.readers.push(Reader { rank, sink, terminal, piece: 0, offset: 0 });
    }

    pub fn remove_reader(&mut self, rank: u32) {
        self.readers.retain(|reader| reader.rank != rank);
    }

    pub fn push(&mut self, from: ClientId, data: Vec<u8>) {
        if !data.is_empty() {
            self.pieces.push_back((from, data));
        }
    }

    pub fn end(&mut self) {
        self.ended = true;
    }

    /// The descriptors of tasks that have yet to take something.
    pub fn blocked(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        self.readers.iter().filter(|reader| reader.piece < self.pieces.len()).map(|reader| reader.sink.as_fd())
    }

    /// Writes what the tasks take now, and calls `taken` with each piece's sender and size once all have it.
    pub fn advance(&mut self, taken: &mut dyn FnMut(ClientId, usize)) {
        self.readers.retain_mut(|reader| reader.feed(&self.pieces, self.ended));
        let done = self.readers.iter().map(|reader| reader.piece).min().unwrap_or(self.pieces.len());
        self.readers.iter_mut().for_each(|reader| reader.piece -= done);
        self.pieces.drain(..done).for_each(|(from, data)| taken(from, data.len()));
    }
}

impl Reader {
    /// False once it is to be closed.
    fn feed(&mut self, pieces: &VecDeque<(ClientId, Vec<u8>)>, ended: bool) -> bool {
        while let Some((_, data)) = pieces.get(self.piece) {
            match unistd::write(&self.sink, &data[self.offset..]) {
                Ok(size) if self.offset + size == data.len() => {
                    self.piece += 1;
                    self.offset = 0;
                }
                Ok(size) => self.offset += size,
                Err(errno) => return errno == Errno::EAGAIN,
            }
        }
        if ended && self.terminal {
            // A terminal's input ends with Ctrl-D.
            let _ = unistd::write(&self.sink, &[4]);
        }
        !ended
    }
}

/// A new terminal: the supervisor's side, then the task's.
fn terminal(size: WindowSize) -> io::Result<(OwnedFd, OwnedFd)> {
    let sides = openpty(&winsize(size), None)?;
    for side in [&sides.master, &sides.slave] {
        fcntl(side, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC))?;
    }
    Ok((sides.master, sides.slave))
}

/// A terminal that passes bytes unchanged. Programs do not hold back what they write to one.
pub fn unbuffered_pipe() -> io::Result<(OwnedFd, OwnedFd)> {
    let (ours, theirs) = terminal(WindowSize::default())?;
    let mut modes = tcgetattr(&theirs)?;
    modes.output_flags.remove(OutputFlags::OPOST);
    tcsetattr(&theirs, SetArg::TCSANOW, &modes)?;
    Ok((ours, theirs))
}

fn winsize(size: WindowSize) -> Winsize {
    Winsize { ws_row: size.rows, ws_col: size.columns, ws_xpixel: 0, ws_ypixel: 0 }
}

fn never_block(file: impl AsFd) {
    let _ = fcntl(file, FcntlArg::F_SETFL(OFlag::O_NONBLOCK));
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};

    use super::*;

    #[test]
    fn an_unfinished_line_waits_for_its_end_or_the_tasks() {
        let (source, mut task) = io::pipe().unwrap();
        let mut output = Output::new(0, Stream::Stdout, source.into(), true);
        let mut sent = Vec::new();
        let mut send = |message| {
            if let FromStep::Output { data, .. } = message {
                sent.push(data.lossy().into_owned());
            }
        };
        for text in ["a\nb", "c", "d\ne"] {
            task.write_all(text.as_bytes()).unwrap();
            output.read(&mut send);
        }
        output.drain(&mut send);
        assert_eq!(sent, ["a\n", "bcd\n", "e"]);
    }

    #[test]
    fn input_counts_as_taken_when_the_slowest_reader_has_it_or_has_gone() {
        let mut input = Input::default();
        let [(mut quick, first), (_idle, second)] = [io::pipe().unwrap(), io::pipe().unwrap()];
        let size = fcntl(&first, FcntlArg::F_GETPIPE_SZ).unwrap().unsigned_abs() as usize + 1;
        input.add_reader(0, first.into(), false);
        input.add_reader(1, second.into(), false);
        input.push(7, vec![b'x'; size]);

        let mut taken = Vec::new();
        input.advance(&mut |from, size| taken.push((from, size)));
        quick.read_exact(&mut vec![0; size - 1]).unwrap();
        input.advance(&mut |from, size| taken.push((from, size)));
        assert_eq!((taken.len(), input.blocked().count()), (0, 1));
        input.remove_reader(1);
        input.advance(&mut |from, size| taken.push((from, size)));
        assert_eq!(taken, [(7, size)]);
    }
}
