//! A Slurm-compatible, GPU-first workload manager: every command and daemon in one multi-call binary.

mod accounting;
mod catalog;
mod client;
mod clusters;
mod command;
mod daemons;
mod failure;
mod images;
mod import;
mod one_job;
mod options;
mod query;
mod replay;
mod sacct_file;
mod site;
mod subcommand;
mod submit;
mod text;

use std::path::Path;

use command::{Outcome, print};

/// Runs the command named by the program's own name or, failing that, by its first argument, and gives its status.
pub fn run() -> u8 {
    dispatch(&std::env::args_os().collect::<Vec<_>>()).unwrap_or_else(|failure| failure.report())
}

/// Slurm's commands are found first, so that they never pay for building clap's definitions.
fn dispatch(words: &[std::ffi::OsString]) -> Outcome {
    if let [program, rest @ ..] = words
        && let Some(command) = Path::new(program).file_name().and_then(catalog::find)
    {
        return command.invoke(rest.to_vec());
    }
    if let [_, name, rest @ ..] = words
        && let Some(command) = catalog::find(name)
    {
        return command.invoke(rest.to_vec());
    }
    if let [_, help, name, ..] = words
        && ["help", "--help", "-h"].iter().any(|word| help == word)
        && let Some(command) = catalog::find(name)
    {
        return print(command.help()).map(|()| 0);
    }
    if words.first().is_some_and(|program| Path::new(program).ends_with(images::enroot::NAME)) {
        return images::enroot::run(words);
    }
    subcommand::run(words)
}
