//! This command's input on its way to the tasks, and the terminal that it may come from.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::os::fd::{AsFd, BorrowedFd};

use nix::errno::Errno;
use nix::sys::termios::{SetArg, Termios, cfmakeraw, tcgetattr, tcsetattr};
use nix::unistd::{getpgrp, tcgetpgrp};
use proto::StepNode;
use proto::stream::{INPUT_WINDOW, ToStep, WindowSize};

/// The most that is read at once. Several fit the window, so that reading and sending overlap.
pub const CHUNK: usize = INPUT_WINDOW / 4;

/// The tasks that read this command's input.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    All,
    Task(u32),
    Nobody,
}

pub struct Feed {
    file: Option<File>,
    stdin: io::Stdin,
    is_terminal: bool,
    audience: Audience,
    has_read: bool,
    ended: bool,
}

impl Feed {
    pub fn new(file: Option<File>, audience: Audience) -> Self {
        let is_terminal = file.is_none() && io::stdin().is_terminal();
        Self { file, stdin: io::stdin(), is_terminal, audience, has_read: false, ended: false }
    }

    pub fn has_piped_input(&self) -> bool {
        self.has_read && !self.is_terminal
    }

    pub fn goes_to(&self, node: &StepNode) -> bool {
        match self.audience {
            Audience::All => true,
            Audience::Task(rank) => node.ranks.contains(&rank),
            Audience::Nobody => false,
        }
    }

    /// Reading the terminal from the background would stop this command, and all of the step's output with it.
    pub fn is_in_background(&self) -> bool {
        !self.ended && self.is_terminal && tcgetpgrp(&self.stdin).is_ok_and(|group| group != getpgrp())
    }

    /// What to poll, while there is more to read.
    pub fn fd(&self) -> Option<BorrowedFd<'_>> {
        (!self.ended).then(|| self.file.as_ref().map_or(self.stdin.as_fd(), AsFd::as_fd))
    }

    /// Reads once. Input that cannot be read ends like input that is over.
    pub fn read(&mut self) -> Option<ToStep> {
        let mut buffer = vec![0; CHUNK];
        match nix::unistd::read(self.fd()?, &mut buffer) {
            Err(Errno::EINTR | Errno::EAGAIN) => None,
            Ok(0) | Err(_) => {
                self.ended = true;
                Some(ToStep::EndOfInput)
            }
            Ok(size) => {
                self.has_read = true;
                buffer.truncate(size);
                Some(ToStep::Input(buffer.into()))
            }
        }
    }
}

/// While it lives, every key goes to the task's terminal untouched.
pub struct RawMode(Termios);

impl RawMode {
    pub fn enter() -> Option<Self> {
        let before = tcgetattr(io::stdin()).ok()?;
        let mut raw = before.clone();
        cfmakeraw(&mut raw);
        tcsetattr(io::stdin(), SetArg::TCSANOW, &raw).ok()?;
        Some(Self(before))
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        // The terminal may be gone by now.
        let _ = tcsetattr(io::stdin(), SetArg::TCSANOW, &self.0);
    }
}

pub fn window_size() -> WindowSize {
    let mut size = libc::winsize { ws_row: 24, ws_col: 80, ws_xpixel: 0, ws_ypixel: 0 };
    // SAFETY: TIOCGWINSZ writes one `winsize`, or nothing if it fails.
    unsafe { libc::ioctl(libc::STDIN_FILENO, libc::TIOCGWINSZ, &raw mut size) };
    WindowSize { rows: size.ws_row, columns: size.ws_col }
}
