//! A daemon's log: `tracing` events as lines in Slurm's form, in a file, on standard error or in syslog.

use std::fmt::{self, Write as _};
use std::fs::File;
use std::io::{self, Write as _};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use conf::LogLevel;
use nix::syslog::{Facility, Priority, Severity, syslog};
use tracing::field::Field;
use tracing::level_filters::LevelFilter;
use tracing::{Event, Level, Metadata, span};

struct Log {
    program: &'static str,
    level: LevelFilter,
    terminal: bool,
    file: Option<(PathBuf, File)>,
}

static LOG: Mutex<Log> = Mutex::new(Log { program: "trestle", level: LevelFilter::INFO, terminal: true, file: None });

fn log() -> MutexGuard<'static, Log> {
    LOG.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What the command line says about the log.
#[derive(Clone, Debug, Default)]
pub struct Logging {
    /// In place of the configured file.
    pub file: Option<PathBuf>,
    /// Steps above the configured level.
    pub verbosity: usize,
}

impl Logging {
    /// Logs as the configuration says, unless the command line says otherwise.
    pub fn apply(&self, level: LogLevel, file: Option<PathBuf>) -> io::Result<()> {
        self.set_level(level);
        set_file(self.file.clone().or(file).as_deref())
    }

    pub fn set_level(&self, level: LogLevel) {
        // Slurm's numbers for its levels, from quiet to debug2. Each `-v` adds one.
        let number: usize = match level {
            LogLevel::Quiet => 0,
            LogLevel::Error => 2,
            LogLevel::Info => 3,
            LogLevel::Debug => 5,
            LogLevel::Trace => 6,
        };
        log().level = match number + self.verbosity {
            0 | 1 => LevelFilter::OFF,
            2 => LevelFilter::WARN,
            3 => LevelFilter::INFO,
            4 | 5 => LevelFilter::DEBUG,
            _ => LevelFilter::TRACE,
        };
        tracing::callsite::rebuild_interest_cache();
    }
}

/// Starts logging to standard error at level `info`.
pub fn start(program: &'static str) {
    log().program = program;
    // A forked supervisor has its parent's subscriber already, which is this one.
    let _ = tracing::subscriber::set_global_default(Subscriber);
}

/// Logs to this file too. Without one, a daemon that has left its terminal logs to syslog.
fn set_file(path: Option<&Path>) -> io::Result<()> {
    let open = |path: &Path| match File::options().append(true).create(true).mode(0o600).open(path) {
        Ok(file) => Ok((path.to_owned(), file)),
        Err(error) => Err(io::Error::new(error.kind(), format!("cannot open the log {}: {error}", path.display()))),
    };
    let file = path.map(open).transpose()?;
    log().file = file;
    Ok(())
}

/// Gives the open file to the user that the daemon is about to become.
pub fn give_to(uid: u32, gid: u32) -> io::Result<()> {
    match &log().file {
        Some((_, file)) if file.metadata()?.is_file() => std::os::unix::fs::fchown(file, Some(uid), Some(gid)),
        _ => Ok(()),
    }
}

/// Opens the file again after logrotate has moved it, for SIGUSR2. If that fails the old one stays in use.
pub fn reopen() {
    let path = log().file.as_ref().map(|(path, _)| path.clone());
    if let Err(error) = set_file(path.as_deref()) {
        tracing::error!("{error}");
    }
}

/// Stops logging to standard error.
pub(crate) fn leave_terminal() {
    log().terminal = false;
}

/// Logs why the daemon stops, at any level.
pub fn fatal(cause: &dyn fmt::Display) {
    for line in cause.to_string().lines() {
        log().write(Severity::LOG_CRIT, &format!("fatal: {line}"));
    }
}

impl Log {
    fn write(&mut self, severity: Severity, text: &str) {
        let text = one_line(text);
        // There is nowhere to report a failure to log.
        if self.terminal {
            let _ = io::stderr().write_all(format!("{}: {text}\n", self.program).as_bytes());
        }
        if let Some((_, file)) = &mut self.file {
            let now = jiff::Zoned::now();
            let _ = file.write_all(format!("[{}] {text}\n", now.strftime("%Y-%m-%dT%H:%M:%S%.3f")).as_bytes());
        } else if !self.terminal {
            let _ = syslog(Priority::new(severity, Facility::LOG_DAEMON), &text);
        }
    }
}

/// Users choose some of what is logged, and must not be able to forge a line or drive a terminal.
fn one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
    line
}

/// Takes events, and ignores spans.
struct Subscriber;

impl tracing::Subscriber for Subscriber {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.is_event() && *metadata.level() <= log().level
    }

    fn event(&self, event: &Event<'_>) {
        let (severity, prefix) = match *event.metadata().level() {
            Level::ERROR => (Severity::LOG_ERR, "error: "),
            Level::WARN => (Severity::LOG_WARNING, "warning: "),
            Level::INFO => (Severity::LOG_INFO, ""),
            Level::DEBUG => (Severity::LOG_DEBUG, "debug: "),
            Level::TRACE => (Severity::LOG_DEBUG, "debug2: "),
        };
        let mut text = prefix.to_owned();
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            let _ = match field.name() {
                "message" => write!(text, "{value:?}"),
                name => write!(text, " {name}={value:?}"),
            };
        });
        log().write(severity, &text);
    }

    fn new_span(&self, _: &span::Attributes<'_>) -> span::Id {
        span::Id::from_u64(1)
    }

    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}

    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}

    fn enter(&self, _: &span::Id) {}

    fn exit(&self, _: &span::Id) {}
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_job_name_cannot_forge_a_line() {
        assert_eq!(super::one_line("é\n[2030] \x1b[2J"), "é\\n[2030] \\u{1b}[2J");
    }
}
