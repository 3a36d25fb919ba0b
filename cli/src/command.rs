//! What one of Slurm's commands declares about itself, and the behaviour that they share.

use std::ffi::OsString;
use std::io::{self, Write};

use crate::clusters;
use crate::failure::{self, Failure};
use crate::options::{Args, Grammar, Opt, Takes};

/// What `--version` prints. Clients parse it, so nothing else is on the line.
pub(crate) const VERSION: &str = "slurm 26.05.3";

const HELP_WIDTH: usize = 100;
const HELP_COLUMN: usize = 32;

/// A command's exit status, or why it stopped.
pub(crate) type Outcome = Result<u8, Failure>;

/// One of Slurm's commands. Declare one as `Command { name, about, options, run, ..Command::SLURM }`.
pub(crate) struct Command {
    pub name: &'static str,
    /// One line, for lists of commands.
    pub about: &'static str,
    /// What follows `[OPTIONS...]` in the usage line, such as `SCRIPT [ARGUMENTS...]`.
    pub operands: &'static str,
    /// Tables of options. `--help`, `--usage`, `--version`, and `-h` and `-V` where free, are added and acted on.
    pub options: &'static [&'static [Opt]],
    /// Text that `--help` prints after the options: subcommands, format letters, examples.
    pub details: &'static str,
    /// For sbatch, srun and salloc, whose options are rows of `job/src/table.rs` and end at the first operand.
    pub submits: Option<job::Command>,
    /// The status after an unknown or malformed option.
    pub usage_status: u8,
    pub run: fn(&Args) -> Outcome,
}

impl Command {
    pub(crate) const SLURM: Self = Self {
        name: "",
        about: "",
        operands: "",
        options: &[],
        details: "",
        submits: None,
        usage_status: 1,
        run: |_| Ok(0),
    };

    pub(crate) fn grammar(&self) -> Grammar {
        Grammar { tables: self.options, submits: self.submits }
    }

    pub(crate) fn help(&self) -> String {
        let synopsis = format!("Usage: {} [OPTIONS...] {}", self.name, self.operands);
        let mut text = format!("{}\n\n{}\n\nOptions:\n", synopsis.trim_end(), self.about);
        for (option, letter) in self.grammar().listed() {
            let mut label = match (letter, option.longs().next()) {
                (Some(letter), Some(name)) => format!("  -{letter}, --{name}{}", value(option, "=")),
                (Some(letter), None) => format!("  -{letter}{}", value(option, " ")),
                (None, _) => format!("      --{}{}", option.name(), value(option, "=")),
            };
            if label.len() + 2 > HELP_COLUMN {
                text += &std::mem::take(&mut label);
                text.push('\n');
            }
            text += &wrap(format!("{label:<0$}", HELP_COLUMN - 1), option.help.split(' ').map(str::to_owned));
        }
        if !self.details.is_empty() {
            text += &format!("\n{}\n", self.details.trim_end());
        }
        text
    }

    fn usage(&self) -> String {
        let options = self.grammar().listed().map(|(option, letter)| match letter {
            Some(letter) => format!("[-{letter}{}]", value(option, " ")),
            None => format!("[--{}{}]", option.name(), value(option, "=")),
        });
        let operands = self.operands.split_whitespace().map(str::to_owned);
        wrap(format!("Usage: {}", self.name), options.chain(operands))
    }

    pub(crate) fn invoke(&self, words: Vec<OsString>) -> Outcome {
        failure::set_program(self.name);
        let args = self.grammar().parse(words).map_err(|failure| {
            failure
                .and_plain(format_args!("Try \"{} --help\" for more information", self.name))
                .status(self.usage_status)
        })?;
        match args.iter().map(|given| given.name).find(|name| matches!(*name, "help" | "usage" | "version")) {
            Some("help") => print(self.help())?,
            Some("usage") => print(self.usage())?,
            Some(_) => print(format!("{VERSION}\n"))?,
            None if self.options.iter().copied().flatten().any(|option| option.name() == "clusters") => {
                return clusters::run_on_each(self.name, &args, self.run);
            }
            None if self.submits.is_some() => return (self.run)(&args).map_err(Failure::with_chosen_status),
            None => return (self.run)(&args),
        }
        Ok(0)
    }
}

fn value(option: &Opt, separator: &str) -> String {
    match option.takes {
        Takes::Nothing => String::new(),
        Takes::Value(name) => format!("{separator}{name}"),
        Takes::Optional(name) => format!("[{}{name}]", separator.trim()),
    }
}

/// Continues `lead` with `words`, indenting later lines by its width.
fn wrap(lead: String, words: impl Iterator<Item = String>) -> String {
    let indent = lead.len();
    let mut text = lead;
    let mut column = indent;
    for word in words {
        if column > indent && column + 1 + word.len() > HELP_WIDTH {
            text += &format!("\n{:indent$}", "");
            column = indent;
        }
        text += &format!(" {word}");
        column += 1 + word.len();
    }
    text + "\n"
}

/// Writes to standard output at once. Unlike `print!`, it ends the command quietly if the reader has gone.
pub(crate) fn print(text: impl AsRef<[u8]>) -> Result<(), Failure> {
    let mut out = io::stdout().lock();
    out.write_all(text.as_ref())?;
    Ok(out.flush()?)
}
