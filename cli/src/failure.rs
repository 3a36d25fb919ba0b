//! How a command fails, warns and explains itself on standard error.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::OnceLock;

use itertools::Itertools;

static PROGRAM: OnceLock<&'static str> = OnceLock::new();

/// The status that a shell reports for a process killed by SIGPIPE.
const CLOSED_PIPE: u8 = 141;

pub(crate) fn set_program(name: &'static str) {
    PROGRAM.get_or_init(|| name);
}

/// The running command's name, which starts its messages.
pub(crate) fn program() -> &'static str {
    PROGRAM.get().copied().unwrap_or("trestle")
}

/// Why a command stops: Slurm's familiar phrase, which scripts match, then the particulars.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Failure {
    /// Each line's lead, such as `sbatch: error: `, and its text.
    lines: Vec<(String, String)>,
    status: u8,
}

impl Failure {
    /// `PROGRAM: error: PHRASE`, with status 1.
    pub(crate) fn error(phrase: impl Display) -> Self {
        Self::silent(1).and_error(phrase)
    }

    /// `PROGRAM: fatal: PHRASE`, with status 1.
    pub(crate) fn fatal(phrase: impl Display) -> Self {
        Self::silent(1).and_fatal(phrase)
    }

    pub(crate) fn and_fatal(mut self, phrase: impl Display) -> Self {
        self.lines.push((format!("{}: fatal: ", program()), phrase.to_string()));
        self
    }

    /// A line without a prefix, such as `slurm_load_jobs error: ...`, with status 1.
    pub(crate) fn plain(line: impl Display) -> Self {
        Self::silent(1).and_plain(line)
    }

    /// Only a status, for a command that has already said why.
    pub(crate) fn silent(status: u8) -> Self {
        Self { lines: Vec::new(), status }
    }

    /// Adds `PROGRAM: error: PHRASE`.
    pub(crate) fn and_error(mut self, phrase: impl Display) -> Self {
        let mut phrase = phrase.to_string();
        // Slurm's lines end with the system's words alone.
        if let Some(at) = phrase.rfind(" (os error ").filter(|_| phrase.ends_with(')')) {
            phrase.truncate(at);
        }
        self.lines.push((format!("{}: error: ", program()), phrase));
        self
    }

    /// Adds a line without a prefix.
    pub(crate) fn and_plain(mut self, line: impl Display) -> Self {
        self.lines.push((String::new(), line.to_string()));
        self
    }

    /// Adds `PROGRAM: note: LINE` for each line of `cause`; an empty cause adds nothing.
    pub(crate) fn note(mut self, cause: impl Display) -> Self {
        self.lines.extend(cause.to_string().lines().map(|line| (format!("{}: note: ", program()), line.to_owned())));
        self
    }

    pub(crate) fn status(self, status: u8) -> Self {
        Self { status, ..self }
    }

    /// Gives a failure of the usual status the one that SLURM_EXIT_ERROR asks for.
    pub(crate) fn with_chosen_status(self) -> Self {
        match std::env::var("SLURM_EXIT_ERROR").ok().and_then(|text| text.parse().ok()) {
            Some(status @ 1..) if self.status == 1 => self.status(status),
            _ => self,
        }
    }

    /// Prints the failure and returns its status, so a command may also report one and carry on.
    pub(crate) fn report(&self) -> u8 {
        for (lead, text) in &self.lines {
            say(format_args!("{lead}{text}"));
        }
        self.status
    }

    /// On one line and without leads, for a reader other than standard error.
    pub(crate) fn summary(&self) -> String {
        self.lines.iter().flat_map(|(_, text)| text.lines()).join("; ")
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.lines.iter().map(|(lead, text)| format!("{lead}{text}")).join("\n"))
    }
}

/// Meant for writes to standard output, where a reader that has gone away ends the command quietly.
impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::silent(CLOSED_PIPE),
            _ => Self::error(error),
        }
    }
}

impl From<conf::Error> for Failure {
    fn from(error: conf::Error) -> Self {
        Self::error("Unable to process configuration file").note(error)
    }
}

/// Writes a line to standard error in one piece. Control characters, which may come from users, are escaped.
pub(crate) fn say(line: impl Display) {
    // There is nowhere left to report a failure to write to standard error.
    let _ = io::stderr().write_all((escaped(line) + "\n").as_bytes());
}

pub(crate) fn escaped(line: impl Display) -> String {
    let mut text = String::new();
    for c in line.to_string().chars() {
        if c.is_control() && c != '\n' && c != '\t' {
            text.extend(c.escape_default());
        } else {
            text.push(c);
        }
    }
    text
}

/// `PROGRAM: TEXT`.
pub(crate) fn info(text: impl Display) {
    say(format_args!("{}: {text}", program()));
}

/// `PROGRAM: warning: TEXT`, for a request that will not do what it says. Always shown.
pub(crate) fn warn(text: impl Display) {
    info(format_args!("warning: {text}"));
}

/// `PROGRAM: note: TEXT` from a command that is not failing. Shown only on a terminal.
pub(crate) fn hint(text: impl Display) {
    if io::stderr().is_terminal() {
        info(format_args!("note: {text}"));
    }
}
