//! Reads the commands of sacctmgr and sreport from standard input.

use std::io::IsTerminal;

use crate::command::{Outcome, print};
use crate::failure::{Failure, program};
use crate::options::Args;
use crate::text::abbreviates;

/// Runs the command on the command line or, without one, each line until the end or `quit`. A command may change the
/// options of those that follow. The status says whether any of them failed.
pub(super) fn run(args: &Args, execute: fn(&mut Args, &[String]) -> Outcome) -> Outcome {
    let mut args = args.clone();
    if !args.operands.is_empty() {
        let words = args.words();
        return execute(&mut args, &words);
    }
    let mut status = 0;
    let mut last = Vec::new();
    loop {
        if std::io::stdin().is_terminal() {
            print(format!("{}: ", program()))?;
        }
        let Some(line) = read_line()? else { return Ok(status) };
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        if line != "!!" {
            let Some(words) = split_line(&line) else {
                status = status.max(Failure::error("a quote is not closed").report());
                continue;
            };
            last = words;
        }
        match last.first() {
            Some(word) if abbreviates(word, "exit", 1) || abbreviates(word, "quit", 1) => return Ok(status),
            _ => status = status.max(execute(&mut args, &last).unwrap_or_else(|failure| failure.report())),
        }
    }
}

pub(super) fn read_line() -> Result<Option<String>, Failure> {
    let line = conf::bounded::read_line(std::io::stdin().lock())?;
    Ok((!line.is_empty()).then(|| String::from_utf8_lossy(&line).trim_start_matches('\u{feff}').trim().to_owned()))
}

/// Cuts at blanks outside quotes, and keeps the quotes. One in the midst of a word is an apostrophe. Gives nothing if a
/// quote is left open.
pub(super) fn split_line(line: &str) -> Option<Vec<String>> {
    let mut open = None;
    let mut may_open = true;
    let words = line.split(|c: char| {
        let closes = open == Some(c);
        if closes {
            open = None;
        } else if open.is_none() && may_open && matches!(c, '\'' | '"') {
            open = Some(c);
        }
        may_open = closes || c.is_whitespace() || matches!(c, '=' | ',');
        open.is_none() && c.is_whitespace()
    });
    let words = words.filter(|word| !word.is_empty()).map(str::to_owned).collect();
    if open.is_none() { Some(words) } else { None }
}
