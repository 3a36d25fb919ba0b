//! `CliFilterPlugins`: the site's cli_filter.lua and the user's own defaults, which see a job's options before the
//! command reads them.

mod lua;
mod options;
mod user_defaults;

use std::cell::RefCell;
use std::ffi::OsString;

use conf::{CliFilter, ClientConfig};
use proto::{JobId, StepId};

use self::lua::Script;
use self::options::Options;
use super::chosen::{Choice, Chosen, Source};
use super::het;
use crate::command::Command;
use crate::failure::{self, Failure};

thread_local! {
    /// A script's variables last from its first call to its last.
    static FILTERS: RefCell<Option<Filters>> = const { RefCell::new(None) };
}

enum Filter {
    Lua(Script),
    UserDefaults,
}

#[derive(Default)]
struct Filters {
    all: Vec<Filter>,
    cluster: String,
    /// The components of the job so far, from which the next takes some options.
    components: Vec<Chosen>,
}

/// Call it for each component in turn, before its options are settled. `argv` is the script or program with its arguments.
pub(super) fn apply(command: &Command, chosen: &mut Chosen, argv: &[OsString]) -> Result<(), Failure> {
    with_filters(|filters| filters.apply(Options::new(command, command.name, argv), chosen))
}

/// The same for the options of a crontab's entry, as words of sbatch.
pub(super) fn apply_to_entry(sbatch: &Command, words: Vec<String>) -> Result<Vec<String>, Failure> {
    with_filters(|filters| {
        if filters.all.is_empty() {
            return Ok(words);
        }
        let args = sbatch.grammar().parse(words.iter().map(Into::into).collect())?;
        let mut chosen = Chosen::gather_from(sbatch, Vec::new(), &args, &|_| None);
        filters.components.clear();
        filters.apply(Options::new(sbatch, "scrontab", &[]), &mut chosen)?;
        let word = |Choice { given, .. }: &Choice| match given.value {
            Some(_) => format!("--{}={}", given.name, given.text()),
            None => format!("--{}", given.name),
        };
        Ok(chosen.in_force().flat_map(|last| chosen.all(last.given.name)).map(word).collect())
    })
}

/// Tells the script of the job or step whose options it has seen. It is too late for a failure to stop anything.
pub(super) fn after_submission(job: JobId, step: Option<StepId>) {
    let Some(filters) = FILTERS.take() else { return };
    for offset in 0..filters.components.len() {
        for script in filters.scripts() {
            if let Err(cause) = script.post_submit(offset, job, step) {
                failure::warn(cause.summary());
            }
        }
    }
}

pub(super) fn has_made(choice: &Choice) -> bool {
    matches!(choice.source, Source::Default(_) | Source::Filter)
}

fn with_filters<T>(work: impl FnOnce(&mut Filters) -> Result<T, Failure>) -> Result<T, Failure> {
    let mut filters = FILTERS.take().map_or_else(Filters::load, Ok)?;
    let outcome = work(&mut filters);
    FILTERS.set(Some(filters));
    outcome
}

impl Filters {
    fn load() -> Result<Self, Failure> {
        // The command reports that when it needs the controller, after any mistake in its options.
        let Ok(config) = ClientConfig::load() else { return Ok(Self::default()) };
        let mut all = Vec::new();
        for filter in &config.cli_filters {
            all.push(match filter {
                CliFilter::Lua(path) => Filter::Lua(Script::load(path, &config.cluster_name)?),
                CliFilter::UserDefaults => Filter::UserDefaults,
            });
        }
        Ok(Self { all, cluster: config.cluster_name, components: Vec::new() })
    }

    fn scripts(&self) -> impl Iterator<Item = &Script> {
        self.all.iter().filter_map(|filter| match filter {
            Filter::Lua(script) => Some(script),
            Filter::UserDefaults => None,
        })
    }

    /// `options` are empty.
    fn apply(&mut self, mut options: Options, chosen: &mut Chosen) -> Result<(), Failure> {
        if self.all.is_empty() {
            return Ok(());
        }
        options.verbosity = chosen.all("verbose").count();
        for filter in &self.all {
            match filter {
                Filter::Lua(script) => script.set_up_defaults(&mut options)?,
                Filter::UserDefaults => user_defaults::read(&mut options, &self.cluster)?,
            }
        }
        let offset = self.components.len();
        self.components.push(chosen.clone());
        het::share(&mut self.components, false);
        options.lay_under(self.components[offset].clone());
        for script in self.scripts() {
            script.pre_submit(&mut options, offset)?;
        }
        *chosen = options.chosen;
        Ok(())
    }
}
