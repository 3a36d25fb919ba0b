//! The options in force: the command line over input variables over `#SBATCH` lines.

use std::ffi::{OsStr, OsString};
use std::fmt::Display;

use job::Support;
use proto::Bytes;

use super::{container_variables, refusals, shown, table};
use crate::command::Command;
use crate::failure::{self, Failure};
use crate::options::{Args, Given, Takes};

/// Options that cannot be given together. A variable gives way to either of the other sources instead.
pub(super) const EXCLUSIVE: &[&[&str]] = &[
    &["mem", "mem-per-cpu", "mem-per-gpu"],
    &["cpus-per-task", "cpus-per-gpu"],
    &["ntasks-per-gpu", "gpus-per-task"],
    &["ntasks-per-gpu", "gpus-per-socket"],
    &["ntasks-per-gpu", "ntasks-per-node"],
    &["exclusive", "oversubscribe"],
    &["exclusive", "overlap"],
    &["exact", "whole"],
    &["core-spec", "thread-spec"],
];

#[derive(Clone, Debug, PartialEq, Eq, strum::Display)]
pub(super) enum Source {
    #[strum(to_string = "line {line} of the script")]
    Script { line: usize },
    #[strum(to_string = "the variable {0}")]
    Variable(String),
    #[strum(to_string = "the command line")]
    CommandLine,
    /// Of a file that `CliFilterPlugins` names. It is as weak as a variable.
    #[strum(to_string = "the defaults of {0}")]
    Default(String),
    #[strum(to_string = "the site's cli_filter.lua")]
    Filter,
}

#[derive(Clone, Debug)]
pub(super) struct Choice {
    pub given: Given,
    pub source: Source,
}

impl Choice {
    pub fn is_variable(&self) -> bool {
        matches!(self.source, Source::Variable(_) | Source::Default(_))
    }

    /// Slurm's refusal of a value.
    pub fn invalid(&self, cause: impl Display) -> Failure {
        self.explain(refusals::of_value(self.given.name, &self.given.text()), cause)
    }

    pub fn refuse(&self, phrase: impl Display, cause: impl Display) -> Failure {
        self.explain(Failure::error(phrase).status(255), cause)
    }

    /// Adds the cause, and where the option comes from.
    pub fn explain(&self, failure: Failure, cause: impl Display) -> Failure {
        let failure = failure.note(cause);
        match self.source {
            Source::CommandLine => failure,
            _ => failure.note(format!("--{} comes from {}", self.given.name, self.source)),
        }
    }
}

/// Every use of an option, weakest first.
#[derive(Clone, Debug, Default)]
pub(super) struct Chosen(Vec<Choice>);

impl Chosen {
    pub fn gather(command: &Command, script: Vec<(usize, Given)>, args: &Args) -> Self {
        Self::gather_from(command, script, args, &|name| std::env::var_os(name))
    }

    pub fn gather_from(
        command: &Command,
        script: Vec<(usize, Given)>,
        args: &Args,
        lookup: &dyn Fn(&str) -> Option<OsString>,
    ) -> Self {
        let mut choices = Vec::new();
        for (line, given) in script {
            choices.push(Choice { given, source: Source::Script { line } });
        }
        for (variable, name) in table::variables(command) {
            let Some(text) = lookup(&variable) else { continue };
            let Some(option) = command.grammar().options().find(|option| option.name() == name) else { continue };
            let is_mode = text.to_string_lossy().to_lowercase().starts_with("expedite");
            let is_switch = option.takes == Takes::Nothing || (name == "requeue" && !is_mode);
            let value = match option.takes {
                _ if is_switch && turns_on(&text) => None,
                _ if is_switch => continue,
                Takes::Optional(_) if text.is_empty() => None,
                _ if text.is_empty() => continue,
                _ => Some(text),
            };
            choices.push(Choice { given: Given { name, value }, source: Source::Variable(variable) });
        }
        for (variable, given) in command.submits.into_iter().flat_map(|it| container_variables::given(it, lookup)) {
            choices.push(Choice { given, source: Source::Variable(variable) });
        }
        for given in args.iter() {
            choices.push(Choice { given: given.clone(), source: Source::CommandLine });
        }
        // A job's variables give the size of its planes apart.
        for choice in choices.iter_mut().filter(|choice| choice.given.name == "distribution") {
            let text = choice.given.text();
            if let Some(rest) = text.to_ascii_lowercase().strip_prefix("plane").filter(|rest| !rest.starts_with('='))
                && let Some(size) = lookup("SLURM_DIST_PLANESIZE")
            {
                choice.given.value = Some(format!("plane={}{rest}", size.display()).into());
            }
        }
        let prefix = if command.name == "srun" { "SLURM".to_owned() } else { command.name.to_uppercase() };
        for choice in choices.iter_mut().filter(|choice| choice.given.name == "switches") {
            let count = choice.given.text();
            if let Some(wait) = lookup(&format!("{prefix}_WAIT4SWITCH")).filter(|wait| !wait.is_empty())
                && !count.contains('@')
            {
                choice.given.value = Some(format!("{count}@{}", wait.display()).into());
            }
        }
        Self(choices)
    }

    /// Refuses options that are not supported or exclude each other, and warns of those without effect.
    pub fn settle(&mut self, command: &Command) -> Result<(), Failure> {
        if self.typed(&["quiet"]).is_some() && self.typed(&["verbose"]).is_some() {
            return Err(Failure::error("don't specify both --verbose (-v) and --quiet (-Q)"));
        }
        for choice in self.in_force() {
            let name = choice.given.name;
            let Some(option) = command.grammar().options().find(|option| option.name() == name) else { continue };
            let cause = option.help.split_once(": ").map_or("", |(_, cause)| cause);
            match option.support {
                Support::Honoured => {}
                Support::NoEffect => failure::warn(format!("--{name} has no effect: {cause}")),
                Support::Refused => return Err(choice.refuse(format!("--{name} is not supported"), cause).status(1)),
            }
        }
        for group in EXCLUSIVE {
            self.keep_one(group)?;
        }
        if self.has("verbose") {
            self.list();
        }
        Ok(())
    }

    /// In Slurm's form, with a line after each option that was not on the command line.
    fn list(&self) {
        let mut choices: Vec<&Choice> = self.in_force().collect();
        choices.sort_by_key(|choice| choice.given.name);
        let rule = "-".repeat(20);
        failure::info("defined options");
        failure::info(format_args!("{rule} {rule}"));
        for Choice { given, source } in choices {
            let value = shown::value(given, self.all(given.name).count());
            failure::info(format_args!("{:<20}: {value}", given.name));
            if *source != Source::CommandLine {
                failure::info(format_args!("{:<20}  from {source}", ""));
            }
        }
        failure::info(format_args!("{rule} {rule}"));
        failure::info("end of defined options");
    }

    fn keep_one(&mut self, group: &[&str]) -> Result<(), Failure> {
        let in_group = |choice: &Choice| group.contains(&choice.given.name);
        let typed: Vec<_> =
            self.0.iter().filter(|own| in_group(own) && !own.is_variable()).map(|own| own.given.name).collect();
        if !typed.is_empty() {
            self.0.retain(|choice| !in_group(choice) || typed.contains(&choice.given.name));
        }
        let present: Vec<_> = group.iter().filter_map(|name| self.get(name)).collect();
        if present.len() < 2 {
            return Ok(());
        }
        let sources: Vec<_> = present.iter().map(|own| format!("--{} from {}", own.given.name, own.source)).collect();
        Err(refusals::of_rivals(group).note(format!("keep one of: {}", sources.join(", "))))
    }

    /// Moves out the choices that `wanted` picks.
    pub fn split_off(&mut self, wanted: impl Fn(&Choice) -> bool) -> Self {
        Self(self.0.extract_if(.., |choice| wanted(choice)).collect())
    }

    /// The strongest use of any of these options, if it was written for this job and is no variable.
    pub fn typed(&self, names: &[&str]) -> Option<&Choice> {
        self.last_of(names).filter(|choice| !choice.is_variable())
    }

    /// Puts a choice in the place of every use of these options.
    pub fn replace(&mut self, names: &[&str], choice: &Choice) {
        self.0.retain(|own| !names.contains(&own.given.name));
        self.0.push(choice.clone());
    }

    /// The strongest use of each option.
    pub fn in_force(&self) -> impl Iterator<Item = &Choice> {
        self.0.iter().filter(|choice| self.get(choice.given.name).is_some_and(|last| std::ptr::eq(last, *choice)))
    }

    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Choice> {
        self.0.iter().filter(move |choice| choice.given.name == name)
    }

    pub fn get(&self, name: &str) -> Option<&Choice> {
        self.last_of(&[name])
    }

    /// The strongest use of any of several options that undo each other.
    pub fn last_of(&self, names: &[&str]) -> Option<&Choice> {
        self.0.iter().rfind(|choice| names.contains(&choice.given.name))
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub fn value(&self, name: &str) -> Option<&OsStr> {
        self.get(name)?.given.value.as_deref()
    }

    pub fn bytes(&self, name: &str) -> Option<Bytes> {
        self.value(name).map(|value| value.to_owned().into())
    }

    /// The option's value; an empty one takes back what a weaker source said.
    pub fn text(&self, name: &str) -> Option<String> {
        self.get(name).map(|choice| choice.given.text()).filter(|text| !text.is_empty())
    }

    /// The option's value as `parse` reads it. An option given without a value is read as empty text.
    pub fn read<T, E: Display>(&self, name: &str, parse: fn(&str) -> Result<T, E>) -> Result<Option<T>, Failure> {
        self.get(name)
            .map(|choice| parse(choice.given.text().trim()).map_err(|cause| choice.invalid(cause)))
            .transpose()
    }

    /// The option's value as a whole number, no less than `least`.
    pub fn number(&self, name: &str, least: u32) -> Result<Option<u32>, Failure> {
        let Some(choice) = self.get(name) else { return Ok(None) };
        let text = choice.given.text();
        match text.trim().parse::<i32>().ok().and_then(|number| u32::try_from(number).ok()) {
            Some(number) if number >= least => Ok(Some(number)),
            _ => {
                let cause = format!("a whole number from {least} to {} is expected", i32::MAX);
                if name == "segment" {
                    return Err(choice.invalid(cause));
                }
                // sattach names its options without dashes.
                let dashes = if name.ends_with("-filter") { "" } else { "--" };
                Err(choice.explain(refusals::not_a_number(&text, &format!("{dashes}{name}")), cause))
            }
        }
    }
}

/// Whether a variable's value sets an option that takes none.
fn turns_on(value: &OsStr) -> bool {
    let value = value.to_string_lossy().to_lowercase();
    matches!(value.as_str(), "" | "yes" | "true") || value.parse::<i64>().is_ok_and(|number| number != 0)
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use crate::submit::sbatch::COMMAND;

    /// sbatch's options, from words separated by blanks.
    pub fn chosen(script: &str, variables: &[(&str, &str)], line: &str) -> Result<Chosen, Failure> {
        let parse = |text: &str| COMMAND.grammar().parse(text.split_whitespace().map(OsString::from).collect());
        let script = parse(script)?.iter().map(|given| (2, given.clone())).collect();
        let lookup = |name: &str| variables.iter().find(|(known, _)| *known == name).map(|(_, value)| value.into());
        let mut chosen = Chosen::gather_from(&COMMAND, script, &parse(line)?, &lookup);
        chosen.settle(&COMMAND).map(|()| chosen)
    }

    #[test]
    fn the_command_line_beats_variables_which_beat_the_script() {
        let variables = [("SBATCH_JOB_NAME", "variable"), ("SBATCH_QOS", "variable"), ("SLURM_ACCOUNT", "srun's")];
        let chosen = chosen("-J script -q script -A script", &variables, "-J line").unwrap();
        let values = ["job-name", "qos", "account"].map(|name| chosen.text(name).unwrap());
        assert_eq!(values, ["line", "variable", "script"]);
    }

    #[test]
    fn a_variable_turns_a_flag_on_unless_it_says_no() {
        for (value, on) in [("", true), ("1", true), ("YES", true), ("0", false), ("no", false)] {
            assert_eq!(chosen("", &[("SBATCH_WAIT", value)], "").unwrap().has("wait"), on, "{value}");
        }
    }

    #[test]
    fn only_a_variable_gives_way_to_an_option_that_excludes_it() {
        let kept = chosen("--mem=1G", &[("SBATCH_MEM_PER_CPU", "5")], "").unwrap();
        assert!(kept.has("mem") && !kept.has("mem-per-cpu"));
        let message = chosen("--mem=1G", &[], "--mem-per-gpu=5").unwrap_err().to_string();
        assert!(message.contains("mutually exclusive") && message.contains("--mem from line 2"), "{message}");
    }
}
