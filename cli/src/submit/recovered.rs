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
    /// The script's path, if it came from a file.
    pub path: String,
    pub arguments: Vec<String>,
    /// The options on the command line that sbatch does not have here, such as a plugin's.
    pub unknown: Vec<String>,
}

/// What scontrol shows whole, and so tells where words of the command line end.
#[derive(Default)]
pub(crate) struct Known<'a> {
    /// The script's path, in some releases with its arguments. With `--chdir` it may be relative.
    pub command: &'a str,
    pub name: &'a str,
    pub comment: &'a str,
    pub extra: &'a str,
}

pub(crate) fn recover(text: &[u8], line: &str, known: &Known, variables: &Environment) -> Result<Recovered, Failure> {
    let wrapped = text.strip_prefix(WRAPPED.as_bytes()).map(String::from_utf8_lossy);
    let line = wrapped.as_ref().map_or_else(|| line.to_owned(), |wrapped| without_wrap(line, wrapped.trim()));
    let mut recovered = Recovered::default();
    let lines = read_line(&line, known, &mut recovered)?;
    if recovered.path.is_empty() {
        let mut words = known.command.split(' ').map(str::to_owned);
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

impl Known<'_> {
    /// If the word begins the script's path: that path, and how many of the words after it are part of it.
    fn script(&self, word: &str, after: &[&str]) -> Option<(&str, usize)> {
        let command = self.command;
        let name = word.rsplit('/').next().filter(|name| !name.is_empty())?;
        let is_whole = |start: usize| {
            let begins_name = start == 0 || command[..start].ends_with('/');
            begins_name && matches!(command.as_bytes().get(start + name.len()), None | Some(b' '))
        };
        let end = command.match_indices(name).map(|(start, _)| start).find(|&start| is_whole(start))? + name.len();
        // These are either all the arguments, or the rest of a path that has spaces.
        let more: Vec<&str> = command[end..].split(' ').skip(1).collect();
        let names_the_job = command.rsplit('/').next() == Some(self.name);
        if after.starts_with(&more) && (after.len() > more.len() || names_the_job) {
            Some((command, more.len()))
        } else {
            Some((&command[..end], 0))
        }
    }

    /// How many of the words after an option go on with its value, however much they look like options or the script.
    fn rest_of_value(&self, given: &Given, after: &[&str]) -> usize {
        let whole = match given.name {
            "job-name" => self.name,
            "comment" => self.comment,
            "extra" => self.extra,
            _ => return 0,
        };
        let Some(rest) = whole.strip_prefix(&format!("{} ", given.text())) else { return 0 };
        let more: Vec<&str> = rest.split(' ').collect();
        if after.starts_with(&more) { more.len() } else { 0 }
    }
}

/// The command line of each component. A word that is no option and not the script goes on with the value before it.
fn read_line(line: &str, known: &Known, recovered: &mut Recovered) -> Result<Vec<Args>, Failure> {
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
                Some((count, args)) => {
                    length = count + args.iter().last().map_or(0, |given| known.rest_of_value(given, &rest[count..]));
                    options.extend(rest[..count - 1].iter().map(|word| (*word).to_owned()));
                    options.push(rest[count - 1..length].join(" "));
                }
                None => recovered.unknown.push(word.to_owned()),
            }
        } else if let Some((path, count)) = known.script(word, after) {
            recovered.path = path.to_owned();
            recovered.arguments = after[count..].iter().map(|word| (*word).to_owned()).collect();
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
        summary_with(script, line, &Known { command, ..Known::default() })
    }

    fn summary_with(script: &str, line: &str, known: &Known) -> String {
        let found = recover(script.as_bytes(), line, known, &Environment::default()).unwrap();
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
    fn a_script_keeps_its_arguments_however_its_path_is_shown() {
        for (line, command, name, expected) in [
            ("sbatch -D sub job.sh a", "job.sh", "job.sh", r#"[chdir=sub] job.sh ["a"] []"#),
            ("sbatch -D sub job.sh a", "job.sh a", "job.sh", r#"[chdir=sub] job.sh ["a"] []"#),
            ("sbatch my job.sh a", "/w/my job.sh", "other", r#" /w/my job.sh ["a"] []"#),
            ("sbatch my job.sh", "/w/my job.sh", "my job.sh", " /w/my job.sh [] []"),
        ] {
            assert_eq!(summary_with("#!/bin/sh\n", line, &Known { command, name, ..Known::default() }), expected);
        }
    }

    #[test]
    fn a_name_or_comment_gives_no_options_and_no_script() {
        let known = Known { command: "/w/job.sh", name: "a : b", comment: "try job.sh -N3", ..Known::default() };
        assert_eq!(
            summary_with("#!/bin/sh\n", "sbatch -J a : b --comment=try job.sh -N3 job.sh x", &known),
            r#"[job-name=a : b][comment=try job.sh -N3] /w/job.sh ["x"] []"#
        );
    }

    #[test]
    fn a_wrapped_command_gives_no_options() {
        let script = format!("{WRAPPED}srun -N9 a : b\n");
        let line = "sbatch -n1 : -n2 --wrap srun -N9 a : b -c3";
        assert_eq!(summary(&script, line, ""), "[ntasks=1]:[ntasks=2][cpus-per-task=3]  [] []");
    }
}
