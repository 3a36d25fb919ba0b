//! `#PBS` and `#BSUB` lines, read as sbatch's options.

mod bsub;
mod pbs;
#[cfg(test)]
mod tests;

use conf::Invalid;

use super::chosen::{Chosen, Source};
use super::{script, words};
use crate::failure::{self, Failure};
use crate::options::Given;

/// Unlike `#SBATCH` lines, these may follow commands, up to so many.
const MOST_COMMANDS: usize = 100;

/// What the lines have said so far.
#[derive(Debug, Default)]
struct Translation {
    /// The number of the line that is being read.
    line: usize,
    options: Vec<(usize, Given)>,
    warnings: Vec<String>,
    umask: Option<u32>,
    /// The option whose file is to take both streams: `output` or `error`.
    joined: Option<&'static str>,
    exports_all: bool,
}

impl Translation {
    fn set(&mut self, name: &'static str, value: impl ToString) {
        self.options.push((self.line, Given { name, value: Some(value.to_string().into()) }));
    }

    fn flag(&mut self, name: &'static str) {
        self.options.push((self.line, Given { name, value: None }));
    }

    fn last(&self, name: &str) -> Option<&(usize, Given)> {
        self.options.iter().rfind(|(_, given)| given.name == name)
    }

    fn text(&self, name: &str) -> Option<String> {
        self.last(name).map(|(_, given)| given.text())
    }

    fn remove(&mut self, name: &str) {
        self.options.retain(|(_, given)| given.name != name);
    }

    fn no_effect(&mut self, what: impl std::fmt::Display) {
        self.warnings.push(format!("{what} on line {} has no effect: sbatch has no such option", self.line));
    }
}

/// The options of one workload manager.
struct Dialect {
    prefix: &'static str,
    /// Each option, as its letters, with whether it takes a value.
    options: &'static [(&'static str, bool)],
    /// Long names, each with the letters that it stands for.
    aliases: &'static [(&'static str, &'static str)],
    read: fn(&mut Translation, &str, &str) -> Result<(), Invalid>,
    finish: fn(&mut Translation),
}

/// As in Slurm, they come after the `#SBATCH` lines, and so override them. `others` are the options from elsewhere.
pub(super) fn options(script: &[u8], others: &Chosen) -> Result<Vec<(usize, Given)>, Failure> {
    if others.has("ignore-pbs") {
        return Ok(Vec::new());
    }
    let found = translate(script, others)?;
    found.warnings.iter().for_each(failure::warn);
    if let Some(mask) = found.umask {
        // A job takes sbatch's own.
        nix::sys::stat::umask(nix::sys::stat::Mode::from_bits_truncate(mask));
    }
    Ok(found.options)
}

fn translate(script: &[u8], others: &Chosen) -> Result<Translation, Failure> {
    let mut commands = 0;
    let lines =
        script::outside_here_documents((1..).zip(script.split(|byte| *byte == b'\n'))).take_while(|(_, line)| {
            commands += usize::from(!matches!(line.trim_ascii().first(), None | Some(b'#')));
            commands <= MOST_COMMANDS
        });
    let (of_lsf, of_pbs): (Vec<_>, Vec<_>) = lines
        .filter(|(_, line)| bsub::DIALECT.rest_of(line).or(pbs::DIALECT.rest_of(line)).is_some())
        .partition(|(_, line)| bsub::DIALECT.rest_of(line).is_some());
    let mut found = Translation::default();
    if let (Some(_), Some((number, _))) = (of_lsf.first(), of_pbs.first()) {
        found.warnings.push(format!("the #PBS lines, from line {number}, are ignored: the script has #BSUB lines"));
    }
    let (dialect, lines) = if of_lsf.is_empty() { (&pbs::DIALECT, of_pbs) } else { (&bsub::DIALECT, of_lsf) };
    for (number, line) in lines {
        found.line = number;
        dialect.read_line(&mut found, line).map_err(|failure| {
            script::at_line(failure, number, line).note("--ignore-pbs passes over #PBS and #BSUB lines")
        })?;
    }
    (dialect.finish)(&mut found);
    // Both have a limit for each process beside one for the job, where sbatch takes only one.
    if found.last("mem").is_some() || others.typed(&["mem", "mem-per-gpu"]).is_some() {
        found.remove("mem-per-cpu");
    }
    for choice in others.in_force() {
        if let Source::Script { line } = choice.source
            && let Some((number, given)) = found.last(choice.given.name).filter(|(_, given)| *given != choice.given)
        {
            let warning = format!("the {} on line {number} overrides --{} on line {line}", dialect.prefix, given.name);
            found.warnings.push(warning);
        }
    }
    Ok(found)
}

impl Dialect {
    fn rest_of<'a>(&self, line: &'a [u8]) -> Option<&'a [u8]> {
        // `#PBS_O_WORKDIR is ...` is a comment.
        line.strip_prefix(self.prefix.as_bytes()).filter(|rest| matches!(rest.first(), Some(b' ' | b'\t' | b'-')))
    }

    fn read_line(&self, found: &mut Translation, line: &[u8]) -> Result<(), Failure> {
        let rest = self.rest_of(line).unwrap_or_default();
        let words = words::split(rest).map_err(|error| script::unreadable(&error, rest))?;
        if found.options.len() + words.len() > script::MOST_WORDS {
            return Err(Failure::error(format!("The script's directives have more than {} words", script::MOST_WORDS)));
        }
        let mut words = words.iter().map(|word| word.to_string_lossy().into_owned());
        while let Some(word) = words.next() {
            let (name, takes_value, attached) = self.option(&word).ok_or_else(|| unknown(&word))?;
            let missing = || Failure::error(format!("option requires an argument -- '{name}'"));
            let value = match attached {
                Some(value) => value.to_owned(),
                None if takes_value => words.next().ok_or_else(missing)?,
                None => String::new(),
            };
            (self.read)(found, name, &value)
                .map_err(|cause| Failure::error(format!("Invalid argument: -{name} {value}")).note(cause))?;
        }
        Ok(())
    }

    /// The option's letters, whether it takes a value, and the value if that is part of the word.
    fn option<'a>(&self, word: &'a str) -> Option<(&'static str, bool, Option<&'a str>)> {
        let named = |letters: &str| self.options.iter().copied().find(|(name, _)| *name == letters);
        if let Some(long) = word.strip_prefix("--") {
            let (long, value) = long.split_once('=').map_or((long, None), |(long, value)| (long, Some(value)));
            let (name, takes_value) = named(self.aliases.iter().find(|(alias, _)| *alias == long)?.1)?;
            return Some((name, takes_value, value));
        }
        let letters = word.strip_prefix('-')?;
        if let Some((name, takes_value)) = named(letters) {
            return Some((name, takes_value, None));
        }
        let (letter, value) = letters.split_at_checked(1)?;
        named(letter).filter(|(_, takes_value)| *takes_value).map(|(name, _)| (name, true, Some(value)))
    }
}

fn unknown(word: &str) -> Failure {
    match word.strip_prefix('-') {
        Some(letters) => Failure::plain(format_args!("{}: invalid option -- '{letters}'", failure::program())),
        None => Failure::error(format!("Invalid argument: {word}")),
    }
}

/// `2gb` as sbatch takes it. `unit` is that of a bare number.
fn size(text: &str, unit: &str) -> String {
    let digits = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    match &text[digits.len()..] {
        "" => format!("{text}{unit}"),
        "b" | "B" => {
            digits.parse::<u64>().map_or_else(|_| text.to_owned(), |bytes| format!("{}K", bytes.div_ceil(1024)))
        }
        _ => text.trim_end_matches(['b', 'B']).to_owned(),
    }
}
