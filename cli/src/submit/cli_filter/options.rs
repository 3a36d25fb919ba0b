//! A job's options by name and as text, in the forms in which Slurm shows them to a filter.

use std::ffi::OsString;

use conf::units::{format_megabytes, format_minutes, parse_megabytes, parse_minutes};

use crate::command::Command;
use crate::options::{Given, Grammar, Opt, Takes};
use crate::submit::chosen::{Choice, Chosen, EXCLUSIVE, Source};
use crate::submit::{request, values};

const UNSET: &str = "unset";

/// What an option that takes a value reads as when it is not given. Any other reads as nothing.
const WHEN_UNSET: &[(&str, &[&str])] = &[
    ("-2", &["cores-per-socket", "sockets-per-node", "threads-per-core", "nice", "relative", "kill-on-bad-exit"]),
    ("-2", &["ntasks-per-core", "ntasks-per-node", "ntasks-per-socket", "ntasks-per-gpu"]),
    ("-1", &["mincpus"]),
    ("0", &["cpus-per-gpu", "cpus-per-task", "immediate", "priority", "quiet", "verbose"]),
    ("1", &["ntasks"]),
    ("1-0", &["nodes"]),
    ("0@0", &["signal"]),
    ("NONE", &["mail-type"]),
    ("NotSet", &["profile"]),
    ("Unknown", &["begin", "deadline"]),
    (UNSET, &["core-spec", "thread-spec", "exclusive", "extra-node-info", "get-user-env", "gres-flags", "jobid"]),
    (UNSET, &["no-kill", "oom-kill-step", "requeue", "resv-ports", "switches", "ignore-signals"]),
];

#[derive(Clone)]
pub(super) struct Options {
    pub chosen: Chosen,
    /// The command's name.
    pub kind: &'static str,
    pub argv: Vec<OsString>,
    /// How many times `-v` was given.
    pub verbosity: usize,
    grammar: Grammar,
}

/// The option that cannot be given.
#[derive(Debug, thiserror::Error)]
#[error("no command has an option --{0}")]
pub(super) struct Unknown(String);

impl Options {
    pub fn new(command: &Command, kind: &'static str, argv: &[OsString]) -> Self {
        Self { chosen: Chosen::default(), kind, argv: argv.to_vec(), verbosity: 0, grammar: command.grammar() }
    }

    fn find(&self, name: &str) -> Option<&'static Opt> {
        self.grammar.options().find(|option| option.longs().any(|long| long == name))
    }

    pub fn get(&self, name: &str) -> Option<String> {
        let Some(option) = self.find(name) else { return is_any_commands(name).then(|| "invalid-context".to_owned()) };
        let name = option.name();
        // Each of these pairs is one setting, under either name.
        let pair =
            [["exclusive", "oversubscribe"], ["requeue", "no-requeue"]].into_iter().find(|it| it.contains(&name));
        let choice = pair.map_or_else(|| self.chosen.get(name), |pair| self.chosen.last_of(&pair));
        match choice {
            Some(choice) if pair.is_some() && choice.given.value.is_none() => Some(choice.given.name.to_owned()),
            Some(choice) => Some(self.shown(&choice.given)),
            None if name == "chdir" => request::current_dir().ok().map(|folder| folder.display().to_string()),
            None => when_unset(option).map(str::to_owned),
        }
    }

    fn shown(&self, given: &Given) -> String {
        let text = given.text();
        let tidied = match given.name {
            "verbose" | "quiet" => Some(self.chosen.all(given.name).count().to_string()),
            "nice" if given.value.is_none() => Some("100".to_owned()),
            _ if given.value.is_none() => Some("set".to_owned()),
            "time" | "time-min" => parse_minutes(&text).ok().map(|limit| format_minutes(limit.filter(|&it| it > 0))),
            "mem" | "mem-per-cpu" | "mem-per-gpu" | "tmp" => {
                parse_megabytes(&text).ok().map(|size| format_megabytes(size).trim_end_matches('M').to_owned())
            }
            "gres" if text != "none" && !text.is_empty() => {
                let items = text.split(',').map(|item| format!("gres/{}", item.trim_start_matches("gres/")));
                Some(items.collect::<Vec<_>>().join(","))
            }
            _ => None,
        };
        tidied.unwrap_or(text)
    }

    /// Gives an option, in place of those that exclude it, or with no value takes it away. One that only other commands
    /// have is passed over, so that a filter can serve them all.
    pub fn set(&mut self, name: &str, value: Option<&str>, source: Source) -> Result<(), Unknown> {
        let Some(option) = self.find(name) else {
            return if is_any_commands(name) { Ok(()) } else { Err(Unknown(name.to_owned())) };
        };
        let name = option.name();
        // What was read can be written back. For these two, that is a value like any other.
        if value.is_some() && value == self.get(name).as_deref() && !matches!(name, "ntasks" | "chdir") {
            return Ok(());
        }
        let takes_nothing = option.takes == Takes::Nothing;
        let is_off = |text: &&str| *text == UNSET || (takes_nothing && matches!(values::switch(text), Ok(false)));
        let Some(text) = value.filter(|text| !is_off(text)) else {
            self.chosen.split_off(|choice| choice.given.name == name);
            return Ok(());
        };
        let is_bare = matches!(option.takes, Takes::Optional(_)) && ["", "set", name].contains(&text);
        let value = match name {
            _ if takes_nothing || is_bare => None,
            "gres" => Some(text.replace("gres/", "").replace("gres:", "").into()),
            _ => Some(text.into()),
        };
        self.chosen.replace(&with_rivals(name), &Choice { given: Given { name, value }, source });
        Ok(())
    }

    /// Makes the options so far the defaults of `own`.
    pub fn lay_under(&mut self, own: Chosen) {
        let defaults = std::mem::replace(&mut self.chosen, own);
        for default in defaults.in_force() {
            if self.chosen.last_of(&with_rivals(default.given.name)).is_none() {
                self.chosen.replace(&[], default);
            }
        }
    }
}

fn is_any_commands(name: &str) -> bool {
    job::OPTIONS.iter().filter_map(|option| option.flag).any(|flag| flag.longs().any(|long| long == name))
}

fn when_unset(option: &Opt) -> Option<&'static str> {
    let listed = WHEN_UNSET.iter().find(|(_, names)| names.contains(&option.name())).map(|(word, _)| *word);
    listed.or((option.takes == Takes::Nothing).then_some(UNSET))
}

/// The option, and those that undo it or cannot be given with it.
fn with_rivals(name: &'static str) -> Vec<&'static str> {
    let mut names = vec![name];
    names.extend(EXCLUSIVE.iter().filter(|group| group.contains(&name)).flat_map(|group| group.iter()));
    for option in job::OPTIONS {
        let group: Vec<&str> = option.flag_name().into_iter().chain(option.rivals.iter().copied()).collect();
        if group.contains(&name) {
            names.extend(group);
        }
    }
    names
}
