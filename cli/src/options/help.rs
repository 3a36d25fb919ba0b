//! `--help` and `--usage`, written from a command's tables.

use super::{Opt, Takes};
use crate::command::Command;

const WIDTH: usize = 100;
const HELP_COLUMN: usize = 32;

pub(crate) fn help(command: &Command) -> String {
    let synopsis = format!("Usage: {} [OPTIONS...] {}", command.name, command.operands);
    let mut text = format!("{}\n\n{}\n\nOptions:\n", synopsis.trim_end(), command.about);
    for (option, letter) in command.grammar().listed() {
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
    if !command.details.is_empty() {
        text += &format!("\n{}\n", command.details.trim_end());
    }
    text
}

pub(crate) fn usage(command: &Command) -> String {
    let options = command.grammar().listed().map(|(option, letter)| match letter {
        Some(letter) => format!("[-{letter}{}]", value(option, " ")),
        None => format!("[--{}{}]", option.name(), value(option, "=")),
    });
    let operands = command.operands.split_whitespace().map(str::to_owned);
    wrap(format!("Usage: {}", command.name), options.chain(operands))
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
        if column > indent && column + 1 + word.len() > WIDTH {
            text += &format!("\n{:indent$}", "");
            column = indent;
        }
        text += &format!(" {word}");
        column += 1 + word.len();
    }
    text + "\n"
}
