//! A Slurm-compatible, GPU-first workload manager: every command and daemon in one multi-call binary.

mod accounting;
mod client;
mod command;
mod daemons;
mod failure;
mod options;
mod query;
mod site;
mod submit;
mod text;

use std::ffi::{OsStr, OsString};
use std::path::Path;

use command::{Command, Outcome, VERSION, print};
use failure::Failure;

const AREAS: &[&[Command]] =
    &[submit::COMMANDS, query::COMMANDS, accounting::COMMANDS, site::COMMANDS, daemons::COMMANDS];

/// Every command, in the order that `trestle --help` lists them.
pub(crate) fn commands() -> impl Iterator<Item = &'static Command> {
    AREAS.iter().copied().flatten()
}

/// Runs the command named by the program's own name or, failing that, by its first argument, and gives its status.
pub fn run() -> u8 {
    let mut words = std::env::args_os();
    let program = words.next().unwrap_or_default();
    let linked = Path::new(&program).file_name().and_then(find).filter(|command| command.linked);
    let outcome = match linked {
        Some(command) => command.invoke(words.collect()),
        None => subcommand(words.next(), words.collect()),
    };
    outcome.unwrap_or_else(|failure| failure.report())
}

fn find(name: &OsStr) -> Option<&'static Command> {
    commands().find(|command| name == command.name)
}

fn subcommand(name: Option<OsString>, words: Vec<OsString>) -> Outcome {
    let Some(name) = name else {
        failure::say(overview().trim_end());
        return Ok(1);
    };
    if let Some(command) = find(&name) {
        return command.invoke(words);
    }
    match name.to_str() {
        Some("help" | "--help" | "-h" | "--usage") => match words.first() {
            Some(topic) => print(find(topic).ok_or_else(|| unknown(topic))?.help())?,
            None => print(overview())?,
        },
        Some("version" | "--version" | "-V") => print(format!("{VERSION}\ntrestle {}\n", env!("CARGO_PKG_VERSION")))?,
        _ => return Err(unknown(&name)),
    }
    Ok(0)
}

fn unknown(name: &OsStr) -> Failure {
    let name = name.to_string_lossy();
    let failure = Failure::error(format!("unknown command '{name}'"));
    match options::nearest(&name, commands().filter(|command| !command.hidden).map(|command| command.name)) {
        Some(near) => failure.note(format!("did you mean '{near}'?")),
        None => failure.note("'trestle --help' lists the commands"),
    }
}

fn overview() -> String {
    let mut text = format!("{}\n\nUsage: trestle COMMAND [ARGUMENTS...]\n", env!("CARGO_PKG_DESCRIPTION"));
    for (heading, linked) in [("Commands", false), ("Slurm's commands, which 'trestle link DIR' puts in DIR", true)] {
        text += &format!("\n{heading}:\n");
        for command in commands().filter(|command| command.linked == linked && !command.hidden) {
            text += &format!("  {:<12}{}\n", command.name, command.about);
        }
    }
    text + "\n'trestle COMMAND --help' describes one.\n"
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    #[test]
    fn no_name_is_declared_twice() {
        let mut names = BTreeSet::new();
        for command in super::commands() {
            assert!(names.insert(command.name), "{} is declared twice", command.name);
            let mut spellings = BTreeSet::new();
            for name in command.options.iter().copied().flatten().flat_map(|option| option.names()) {
                assert!(spellings.insert(name), "{} declares {name} twice", command.name);
            }
        }
    }
}
