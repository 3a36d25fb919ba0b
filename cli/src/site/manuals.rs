//! `trestle manuals DIR`: man pages and shell completions, from the definitions that commands parse their options by.

use std::fs;
use std::io;
use std::path::PathBuf;

use clap::{Arg, ArgAction, ValueHint};
use clap_complete::Shell;

use crate::catalog;
use crate::command::{Command, Outcome};
use crate::failure::Failure;
use crate::options::Takes;

#[derive(clap::Args)]
pub(crate) struct Manuals {
    /// The folder that man/, bash-completion/, zsh/ and fish/ go beneath
    dir: PathBuf,
}

impl Manuals {
    /// `trestle` defines Trestle's own commands.
    pub fn run(self, trestle: clap::Command) -> Outcome {
        for (name, content) in files(trestle)? {
            let path = self.dir.join(name);
            let written = fs::create_dir_all(path.with_file_name("")).and_then(|()| fs::write(&path, content));
            written.map_err(|error| Failure::error(format!("cannot write {}: {error}", path.display())))?;
        }
        Ok(0)
    }
}

fn files(mut trestle: clap::Command) -> io::Result<Vec<(String, Vec<u8>)>> {
    let mut files = Vec::new();
    let mut list = String::new();
    let mut add_page = |definition: clap::Command, synopsis: &str, details: &str| {
        let page = format!("{}({})", definition.get_name(), section(definition.get_name()));
        list += &format!("{page:<23}{}\n", definition.get_about().unwrap_or_default());
        man_page(definition, synopsis, details)
    };
    for own in trestle.get_subcommands().filter(|own| !own.is_hide_set()) {
        let usage = own.clone().bin_name(format!("trestle {}", own.get_name())).render_usage().to_string();
        let details = own.get_after_help().unwrap_or_default().to_string();
        let definition = own.clone().name(format!("trestle-{}", own.get_name()));
        files.push(add_page(definition, usage.trim_start_matches("Usage: "), &details)?);
    }
    for command in catalog::commands() {
        let synopsis = format!("{} [OPTIONS...] {}", command.name, command.operands);
        files.push(add_page(define(command), &synopsis, command.details)?);
        let definition = define(command).arg(Arg::new("operands").num_args(0..).value_hint(ValueHint::AnyPath));
        files.extend(completions(definition.clone()));
        trestle = trestle.subcommand(definition);
    }
    // Slurm's commands have options of their own by the names of the global ones.
    trestle = trestle.mut_args(|arg| arg.global(false)).propagate_version(false).disable_help_subcommand(true);
    files.push(man_page(trestle.clone(), "trestle COMMAND [ARGUMENTS...]", &list)?);
    files.extend(completions(trestle));
    Ok(files)
}

fn define(command: &Command) -> clap::Command {
    let mut definition = clap::Command::new(command.name).about(command.about).disable_help_flag(true);
    for (option, short) in command.grammar().listed() {
        let arg = Arg::new(option.name()).help(option.help).short(short).long(option.longs().next());
        let arg = match option.takes {
            Takes::Nothing => arg.action(ArgAction::SetTrue),
            Takes::Value(name) => arg.value_name(name).num_args(1),
            Takes::Optional(name) => arg.value_name(name).num_args(0..=1).require_equals(true),
        };
        if !definition.get_arguments().any(|known| known.get_id() == arg.get_id()) {
            definition = definition.arg(arg);
        }
    }
    definition
}

fn section(page: &str) -> u8 {
    if ["slurmctld", "slurmd", "sackd"].contains(&page) { 8 } else { 1 }
}

fn man_page(definition: clap::Command, synopsis: &str, details: &str) -> io::Result<(String, Vec<u8>)> {
    let verbatim = |heading: &str, text: &str| {
        let lines = text.lines().map(|line| format!("\\&{}\n", line.replace('\\', "\\e").replace('-', "\\-")));
        format!(".SH {heading}\n.nf\n{}.fi\n", lines.collect::<String>()).into_bytes()
    };
    let name = definition.get_name().to_owned();
    let section = section(definition.get_name());
    let has_options = definition.get_arguments().next().is_some();
    let source = concat!("Trestle ", env!("CARGO_PKG_VERSION"));
    let man = clap_mangen::Man::new(definition).section(section.to_string()).source(source);
    let mut page = Vec::new();
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    page.extend(verbatim("SYNOPSIS", synopsis.trim_end()));
    if has_options {
        man.render_options_section(&mut page)?;
    }
    if !details.is_empty() {
        page.extend(verbatim("DESCRIPTION", details));
    }
    Ok((format!("man/man{section}/{name}.{section}"), page))
}

fn completions(mut definition: clap::Command) -> [(String, Vec<u8>); 3] {
    let name = definition.get_name().to_owned();
    let places = [
        (Shell::Bash, format!("bash-completion/completions/{name}")),
        (Shell::Zsh, format!("zsh/vendor-completions/_{name}")),
        (Shell::Fish, format!("fish/vendor_completions.d/{name}.fish")),
    ];
    places.map(|(shell, path)| {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut definition, &name, &mut script);
        (path, script)
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_listed_option_is_in_its_man_page_and_its_completion() {
        let files = super::files(clap::Command::new("trestle")).unwrap();
        let text =
            |path: &str| String::from_utf8_lossy(&files.iter().find(|file| file.0 == path).unwrap().1).into_owned();
        for command in crate::catalog::commands() {
            let (name, section) = (command.name, super::section(command.name));
            let page = text(&format!("man/man{section}/{name}.{section}")).replace("\\-", "-");
            let completion = text(&format!("bash-completion/completions/{name}"));
            let listed = command.grammar().options().filter(|option| !option.help.is_empty());
            for long in listed.filter_map(|option| option.longs().next()).map(|long| format!("--{long}")) {
                assert!(page.contains(&long) && completion.contains(&long), "{name} {long}");
            }
        }
    }
}
