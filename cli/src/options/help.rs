//! `--help` and `--usage`, written from a command's tables.

use super::{Grammar, Opt, Takes};
use crate::command::Command;

const WIDTH: usize = 100;
const HELP_COLUMN: usize = 32;

pub(crate) fn help(command: &Command) -> String {
    let grammar = command.grammar();
    let synopsis = format!("Usage: {} [OPTIONS...] {}", command.name, command.operands);
    let mut text = format!("{}\n\n{}\n\nOptions:\n", synopsis.trim_end(), command.about);
    for option in listed(grammar) {
        let mut label = match (short(grammar, option), option.longs().next()) {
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
    let grammar = command.grammar();
    let options = listed(grammar).map(|option| match short(grammar, option) {
        Some(letter) => format!("[-{letter}{}]", value(option, " ")),
        None => format!("[--{}{}]", option.name(), value(option, "=")),
    });
    let operands = command.operands.split_whitespace().map(str::to_owned);
    wrap(format!("Usage: {}", command.name), options.chain(operands))
}

fn listed(grammar: Grammar) -> impl Iterator<Item = &'static Opt> {
    grammar.options().filter(|option| !option.help.is_empty())
}

/// The option's letter, unless the command uses it for something else.
fn short(grammar: Grammar, option: &Opt) -> Option<char> {
    option.shorts().find(|letter| grammar.short(*letter) == Some(option))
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
