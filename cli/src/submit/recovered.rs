//! Works out what sbatch was given, from what Slurm has kept of a job: its script, its variables and its command line.
//!
//! Slurm keeps the command line with a space between words and no quotes, so where a word ended has to be inferred.

use std::ffi::OsString;

use job::Support;
use proto::Environment;

use super::chosen::Chosen;
use super::sbatch::COMMAND;
use super::{het, script};
use crate::failure::Failure;
use crate::options::{Args, Given};

const WRAPPED: &str = "#!/bin/sh\n# This script was created by sbatch --wrap.\n\n";

#[derive(Debug, Default)]
pub(crate) struct Recovered {
    /// The options of each component, weakest first, less those without effect.
    pub components: Vec<Vec<Given>>,
    /// The script's absolute path, if it came from a file.
    pub path: String,
    pub arguments: Vec<String>,
    /// The options on the command line that sbatch does not have here, such as a plugin's.
    pub unknown: Vec<String>,
}

/// `command` is what scontrol shows under that name: the script's path, in some releases with its arguments.
pub(crate) fn recover(text: &[u8], line: &str, command: &str, variables: &Environment) -> Result<Recovered, Failure> {
    let wrapped = text.strip_prefix(WRAPPED.as_bytes()).map(String::from_utf8_lossy);
    let line = wrapped.as_ref().map_or_else(|| line.to_owned(), |wrapped| without_wrap(line, wrapped.trim()));
    let mut recovered = Recovered::default();
    let lines = read_line(&line, command, &mut recovered)?;
    if recovered.path.is_empty() {
        let mut words = command.split(' ').map(str::to_owned);
        recovered.path = words.next().unwrap_or_default();
        recovered.arguments = words.collect();
    }

    let header = if wrapped.is_some() { &[][..] } else { text };
    let directives = script::directives(header, COMMAND.grammar())?;
    let lookup = |name: &str| variables.get(name).map(OsString::from);
    let component = |index: usize| {
        let is_own = |(line, _): &&(usize, Given)| directives.breaks.partition_point(|at| at < line) == index;
        let written = directives.options.iter().filter(is_own).cloned().collect();
        Chosen::gather_from(&COMMAND, written, lines.get(index).unwrap_or(&Args::default()), &lookup)
    };
    let mut components: Vec<Chosen> = (0..lines.len().max(directives.breaks.len() + 1)).map(component).collect();
    het::share(&mut components, true);
    recovered.components = components.iter().map(with_effect).collect();
    Ok(recovered)
}

fn with_effect(chosen: &Chosen) -> Vec<Given> {
    let is_idle = |name| COMMAND.grammar().options().any(|it| it.name() == name && it.support == Support::NoEffect);
    let names = chosen.in_force().map(|choice| choice.given.name).filter(|name| !is_idle(*name));
    names.flat_map(|name| chosen.all(name)).map(|choice| choice.given.clone()).collect()
}

/// The wrapped command may hold anything, and options may follow it.
fn without_wrap(line: &str, wrapped: &str) -> String {
    let Some((before, after)) = line.split_once(" --wrap") else { return line.to_owned() };
    let rest = after.get(1..).and_then(|value| value.trim_start().strip_prefix(wrapped));
    format!("{before}{}", rest.unwrap_or_default())
}

/// Where the script's path ends in `command`, if the word names that script.
fn end_of_path(command: &str, word: &str) -> Option<usize> {
    let name = format!("/{}", word.rsplit('/').next().filter(|name| !name.is_empty())?);
    let mut ends = command.match_indices(&name).map(|(start, _)| start + name.len());
    ends.find(|&end| matches!(command.as_bytes().get(end), None | Some(b' ')))
}

/// The command line of each component. A word that is no option and not the script goes on with the value before it.
fn read_line(line: &str, command: &str, recovered: &mut Recovered) -> Result<Vec<Args>, Failure> {
    let parse = |words: &[&str]| COMMAND.grammar().parse(words.iter().map(OsString::from).collect());
    let words: Vec<&str> = line.split(' ').skip(1).collect();
    let mut components = Vec::new();
    let mut options = Vec::<String>::new();
    let mut has_value = false;
    let mut rest = &words[..];
    while let Some((&word, after)) = rest.split_first() {
        let mut length = 1;
        if word == ":" {
            components.push(std::mem::take(&mut options));
            has_value = false;
        } else if word.starts_with('-') && word.len() > 1 && word != "--" {
            let read = (1..=2).find_map(|count| Some((count, parse(rest.get(..count)?).ok()?)));
            has_value = read.as_ref().is_some_and(|(_, args)| args.iter().last().is_some_and(|it| it.value.is_some()));
            match read {
                Some((count, _)) => {
                    length = count;
                    options.extend(rest[..count].iter().map(|word| (*word).to_owned()));
                }
                None => recovered.unknown.push(word.to_owned()),
            }
        } else if let Some(end) = end_of_path(command, word) {
            recovered.path = command[..end].to_owned();
            recovered.arguments = after.iter().map(|word| (*word).to_owned()).collect();
            break;
        } else if has_value && let Some(value) = options.last_mut() {
            value.push(' ');
            value.push_str(word);
        }
        rest = &rest[length..];
    }
    components.push(options);
    components.iter().map(|words| parse(&words.iter().map(String::as_str).collect::<Vec<_>>())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn summary(script: &str, line: &str, command: &str) -> String {
        let found = recover(script.as_bytes(), line, command, &Environment::default()).unwrap();
        let words = |all: &Vec<Given>| all.iter().map(|it| format!("[{}={}]", it.name, it.text())).collect::<String>();
        let components: Vec<String> = found.components.iter().map(words).collect();
        format!("{} {} {:?} {:?}", components.join(":"), found.path, found.arguments, found.unknown)
    }

    #[test]
    fn a_value_with_spaces_hides_no_later_option() {
        let line = "sbatch -o out %j.txt -H --site-flag --signal=USR1 run/job.sh -n 2";
        for command in ["/w x/run/job.sh", "/w x/run/job.sh -n 2"] {
            assert_eq!(
                summary("#!/bin/sh\n#SBATCH -c4\n", line, command),
                r#"[cpus-per-task=4][output=out %j.txt][hold=][signal=USR1] /w x/run/job.sh ["-n", "2"] ["--site-flag"]"#
            );
        }
    }

    #[test]
    fn a_wrapped_command_gives_no_options() {
        let script = format!("{WRAPPED}srun -N9 a : b\n");
        let line = "sbatch -n1 : -n2 --wrap srun -N9 a : b -c3";
        assert_eq!(summary(&script, line, ""), "[ntasks=1]:[ntasks=2][cpus-per-task=3]  [] []");
    }
}
