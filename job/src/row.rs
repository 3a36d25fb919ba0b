//! What a row of `table.rs` can say. A row starts with a function such as [`value`], and each method adds a spelling.

use conf::Invalid;

use crate::change::{Change, Phase, UpdateError};
use crate::flag::Opt;
use crate::request::{JobOptions, Resources};
use crate::rules::Draft;
use crate::value::{Kind, OutOfRange, Value};

/// Names that are separated by commas are other spellings of the first.
#[derive(Clone, Copy)]
pub struct JobOption {
    pub field: Option<Field>,
    pub kind: Kind,
    /// On the command line and in `#SBATCH` lines, with the text of `--help` and the man page.
    pub flag: Option<Opt>,
    pub commands: &'static [Command],
    pub reader: Reader,
    /// Input variables, weakest first. `*_NAME` is `SBATCH_NAME`, `SALLOC_NAME` or `SLURM_NAME`, by the command.
    pub variables: &'static [&'static str],
    /// The variable in which a job finds the value.
    pub exported: Option<&'static str>,
    pub scope: Scope,
    /// In a heterogeneous job, whether the flag holds for the later components too, until one gives its own.
    pub is_carried: bool,
    /// Whether it holds for all components, whichever it is written in.
    pub is_of_the_whole: bool,
    /// Whether it is about the one script or command of sbatch or salloc, whichever component it is written in.
    pub is_of_the_script: bool,
    /// Flags that undo it, when it passes between components.
    pub rivals: &'static [&'static str],
    /// The most bytes of text that the controller takes.
    pub longest: Option<usize>,
    /// The keys of `scontrol update`, and the last phase in which they may be used.
    pub update: Option<(&'static str, Phase)>,
    rule: Option<Rule>,
    /// The key of `scontrol show job`, its place, and what stands for no value. Without that it is left out.
    pub shown: Option<(&'static str, Place, &'static str)>,
    /// The names in job_submit.lua's `job_desc`.
    pub lua: Option<&'static str>,
    /// Whether Slurm holds the number in 16 bits, so that Lua reads `NO_VAL16` for none.
    pub is_short_in_lua: bool,
    /// The field of the REST API's job description.
    pub rest: Option<(&'static str, RestForm)>,
    /// The key in the JSON of a job in the queue.
    pub json: Option<(&'static str, JsonNumber)>,
}

type Rule = fn(&mut Draft, Change) -> Result<(), UpdateError>;

#[derive(Clone, Copy)]
pub struct Field {
    pub name: &'static str,
    /// Whether it is of [`Resources`] or of [`JobOptions`].
    pub is_resource: bool,
    pub get: fn(&Resources, &JobOptions) -> Value,
    pub set: fn(&mut Resources, &mut JobOptions, Value) -> Result<(), OutOfRange>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    Sbatch,
    Srun,
    Salloc,
}

/// How the flag's text becomes the field's value.
#[derive(Clone, Copy)]
pub enum Reader {
    Kind,
    Function(fn(&str) -> Result<Value, Invalid>),
    /// By code in `cli/src/submit`, because it takes other flags, files or the host into account.
    Command,
}

/// What a flag means to an srun inside a job.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// Part of what the step asks for. Its variable repeats the job's request.
    Request,
    /// Nothing, since the job has started.
    Job,
    /// How srun runs the step.
    Launch,
}

/// Where `scontrol show job` has a key: after another, or at the start of the next line.
#[derive(Clone, Copy)]
pub enum Place {
    After(&'static str),
    Below(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RestForm {
    Text,
    /// An array, or text with commas.
    List,
    /// Plain, or as `{"set": true, "number": 5}`.
    Number,
    /// A number that may be infinite.
    Minutes,
    /// Seconds since 1970.
    Time,
    Flag,
    /// `gres/NAME:COUNT,...`.
    Gres,
    /// `gres/gpu:COUNT`, of which the flag takes what follows `gpu`. It cannot be updated.
    Gpu,
}

/// Slurm's JSON has a number as it is, or in an object that shows a missing one in one of three ways.
#[derive(Clone, Copy)]
pub enum JsonNumber {
    Plain,
    OrUnset,
    OrZero,
    OrInfinite,
}

pub(crate) const fn no_flag() -> JobOption {
    JobOption {
        field: None,
        kind: Kind::Text,
        flag: None,
        commands: &[Command::Sbatch, Command::Srun, Command::Salloc],
        reader: Reader::Kind,
        variables: &[],
        exported: None,
        scope: Scope::Request,
        is_carried: false,
        is_of_the_whole: false,
        is_of_the_script: false,
        rivals: &[],
        longest: None,
        update: None,
        rule: None,
        shown: None,
        lua: None,
        is_short_in_lua: false,
        rest: None,
        json: None,
    }
}

pub(crate) const fn row(flag: Opt) -> JobOption {
    JobOption { flag: Some(flag), ..no_flag() }
}

pub(crate) const fn flag(names: &'static str, help: &'static str) -> JobOption {
    row(Opt::flag(names, help)).kind(Kind::Flag)
}

pub(crate) const fn value(names: &'static str, value: &'static str, help: &'static str) -> JobOption {
    row(Opt::value(names, value, help))
}

pub(crate) const fn optional(names: &'static str, value: &'static str, help: &'static str) -> JobOption {
    row(Opt::optional(names, value, help))
}

pub(crate) const fn count(names: &'static str, help: &'static str) -> JobOption {
    value(names, "N", help).kind(Kind::Count)
}

pub(crate) const fn size(names: &'static str, help: &'static str) -> JobOption {
    value(names, "SIZE", help).kind(Kind::Megabytes)
}

/// Declares methods that each give a row with some fields set.
macro_rules! setters {
    ($($method:ident($($argument:ident: $type:ty),*) => $($field:ident: $value:expr),+;)*) => {$(
        pub(crate) const fn $method(self, $($argument: $type),*) -> Self {
            Self { $($field: $value,)+ ..self }
        }
    )*};
}

impl JobOption {
    setters! {
        field(field: Field) => field: Some(field);
        kind(kind: Kind) => kind: kind;
        only(commands: &'static [Command]) => commands: commands;
        read_by(parse: fn(&str) -> Result<Value, Invalid>) => reader: Reader::Function(parse);
        read_by_command() => reader: Reader::Command;
        variables(names: &'static [&'static str]) => variables: names;
        exported(name: &'static str) => exported: Some(name);
        for_jobs() => scope: Scope::Job;
        for_launch() => scope: Scope::Launch;
        srun_only() => commands: &[Command::Srun], scope: Scope::Launch;
        carried() => is_carried: true;
        of_the_whole() => is_of_the_whole: true;
        of_the_script() => is_of_the_script: true, is_carried: true;
        rivals(flags: &'static [&'static str]) => rivals: flags;
        longest(bytes: usize) => longest: Some(bytes);
        update(keys: &'static str, until: Phase) => update: Some((keys, until));
        rule(rule: Rule) => rule: Some(rule);
        shown(key: &'static str, place: Place, unset: &'static str) => shown: Some((key, place, unset));
        lua(names: &'static str) => lua: Some(names);
        lua16(names: &'static str) => lua: Some(names), is_short_in_lua: true;
        rest_as(name: &'static str, form: RestForm) => rest: Some((name, form));
        json(key: &'static str) => json: Some((key, JsonNumber::Plain));
        json_as(key: &'static str, form: JsonNumber) => json: Some((key, form));
    }

    pub(crate) const fn no_effect(self) -> Self {
        Self { flag: Some(self.flag.expect("a flag").no_effect()), ..self }
    }

    pub(crate) const fn refused(self) -> Self {
        Self { flag: Some(self.flag.expect("a flag").refused()), ..self }
    }

    /// In the form that goes with the row's kind, so it comes after that is set.
    pub(crate) const fn rest(self, name: &'static str) -> Self {
        let form = match self.kind {
            Kind::Text | Kind::Verbatim | Kind::NodeRange => RestForm::Text,
            Kind::Flag => RestForm::Flag,
            Kind::Count | Kind::Number | Kind::Megabytes | Kind::Nice => RestForm::Number,
            Kind::Minutes => RestForm::Minutes,
            Kind::Time | Kind::Deadline | Kind::EndTime => RestForm::Time,
            Kind::Gres => RestForm::Gres,
            Kind::Gpus => RestForm::Gpu,
            Kind::MailTypes => RestForm::List,
        };
        self.rest_as(name, form)
    }

    pub fn flag_name(&self) -> Option<&'static str> {
        self.flag.map(|flag| flag.name())
    }

    pub fn update_key(&self) -> Option<&'static str> {
        self.update?.0.split(',').next()
    }

    pub fn lua_name(&self) -> Option<&'static str> {
        self.lua?.split(',').next()
    }

    /// Unset for a row without a field.
    pub fn get(&self, resources: &Resources, options: &JobOptions) -> Value {
        self.field.map_or(Value::Unset, |field| (field.get)(resources, options))
    }

    /// Applies one word of an update, whose key is this row's as it was typed.
    pub fn apply(&self, draft: &mut Draft, key: &str, text: &str) -> Result<(), UpdateError> {
        let (_, until) = self.update.ok_or(UpdateError::UnknownKey)?;
        let phase = draft.facts.phase;
        if phase > until && phase == Phase::Ended {
            return Err(UpdateError::Ended);
        }
        let change = Change::read(self.kind, key, text, &draft.facts)?;
        if phase <= until {
            return self.change(draft, change);
        }
        // It is too late for a new value, but a bad one is the first thing to report, and the present one is no error.
        let mut trial = draft.clone();
        self.change(&mut trial, change)?;
        if trial.is_same_as(draft) { Ok(()) } else { Err(UpdateError::Started) }
    }

    fn change(&self, draft: &mut Draft, change: Change) -> Result<(), UpdateError> {
        match (self.rule, self.field) {
            (Some(rule), _) => rule(draft, change),
            (None, Some(field)) => Ok((field.set)(&mut draft.resources, &mut draft.options, change.value)?),
            (None, None) => Err(UpdateError::UnknownKey),
        }
    }
}
