//! Power saving and reboots: the programs, `PowerAction` lines, and the nodes that stay up.

use crate::error::{invalid, unknown};
use crate::units::{choose, choose_name, is_unlimited, items, owned_items, parse_number};
use crate::values::{Values, Words};
use crate::{Error, Invalid, Place, hostlist};

#[derive(Clone, Debug, PartialEq)]
pub struct Power {
    pub resume_program: Option<PowerAction>,
    pub suspend_program: Option<PowerAction>,
    pub resume_fail_program: Option<PowerAction>,
    pub reboot_program: Option<PowerAction>,
    /// The `PowerAction` lines.
    pub actions: Vec<PowerAction>,
    /// How long a node is idle before it is powered down. `None` is never.
    pub suspend_time_secs: Option<u32>,
    pub resume_timeout_secs: u32,
    pub suspend_timeout_secs: u32,
    /// Nodes a minute. Zero is no limit.
    pub resume_rate: u32,
    pub suspend_rate: u32,
    pub exclusions: Exclusions,
    /// `ReconfigFlags=KeepPowerSaveSettings`: a reconfiguration keeps what scontrol has done to the exclusions.
    pub keep_exclusions: bool,
    pub idle_on_node_suspend: bool,
}

/// A program that powers nodes up or down, or reboots them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PowerAction {
    /// `None` where a key such as `ResumeProgram` gives the program itself.
    pub name: Option<String>,
    pub location: Location,
    /// The program and its arguments.
    pub command: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    Controller,
    Node,
}

/// The nodes that are not powered down for being idle.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Exclusions {
    /// Node expressions for [`Config::selector`](crate::Config::selector), each with how many of its idle nodes stay
    /// up; `None` is all.
    pub nodes: Vec<(String, Option<u32>)>,
    pub partitions: Vec<String>,
    /// Of [`STATES`].
    pub states: Vec<&'static str>,
}

/// A key that sets a part of [`Exclusions`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr, strum::VariantArray)]
#[strum(ascii_case_insensitive)]
pub enum ExclusionKey {
    #[strum(serialize = "SuspendExcNodes")]
    Nodes,
    #[strum(serialize = "SuspendExcParts")]
    Partitions,
    #[strum(serialize = "SuspendExcStates")]
    States,
}

const STATES: [&str; 11] = [
    "CLOUD",
    "DOWN",
    "DRAIN",
    "DYNAMIC_FUTURE",
    "DYNAMIC_NORM",
    "FAIL",
    "INVALID_REG",
    "MAINTENANCE",
    "NOT_RESPONDING",
    "PLANNED",
    "RESERVED",
];

impl ExclusionKey {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl Exclusions {
    pub fn set(&mut self, key: ExclusionKey, text: &str) -> Result<(), Invalid> {
        match key {
            ExclusionKey::Nodes => self.nodes = counted_groups(text)?,
            ExclusionKey::Partitions => self.partitions = owned_items(text),
            ExclusionKey::States => self.states = items(text).map(state).collect::<Result<_, _>>()?,
        }
        Ok(())
    }
}

fn state(word: &str) -> Result<&'static str, Invalid> {
    if word.eq_ignore_ascii_case("MAINT") { Ok("MAINTENANCE") } else { choose_name(word, &STATES) }
}

/// In `a,b:2,c`, two of `a` and `b` stay up, and all of `c`.
fn counted_groups(text: &str) -> Result<Vec<(String, Option<u32>)>, Invalid> {
    let mut groups = Vec::new();
    let mut group = Vec::new();
    for item in hostlist::split(text)? {
        let (nodes, count) = item.split_once(':').map_or((item, None), |(nodes, count)| (nodes, Some(count)));
        hostlist::expand(nodes)?;
        group.push(nodes);
        if let Some(count) = count {
            groups.push((std::mem::take(&mut group).join(","), Some(parse_number(count)?)));
        }
    }
    if !group.is_empty() {
        groups.push((group.join(","), None));
    }
    Ok(groups)
}

/// `SuspendTime`, wherever it stands. `None` is never.
pub(crate) fn parse_suspend_time(text: &str) -> Result<Option<u32>, Invalid> {
    if is_unlimited(text) || text.eq_ignore_ascii_case("NONE") { Ok(None) } else { parse_number(text).map(Some) }
}

/// `ResumeTimeout` or `SuspendTimeout`.
pub(crate) fn parse_timeout(text: &str) -> Result<u32, Invalid> {
    if is_unlimited(text) { Ok(u32::MAX) } else { parse_number(text) }
}

/// The `PowerAction` lines that have been read so far.
#[derive(Default)]
pub(crate) struct ActionLines(Vec<(PowerAction, Place)>);

impl ActionLines {
    pub fn add(&mut self, name: &str, pairs: &[(&str, &str)], place: &Place) -> Result<(), Invalid> {
        if let Some((_, first)) = self.0.iter().find(|(action, _)| action.is_named(name)) {
            return Err(invalid!("PowerAction {name} is already defined at {first}"));
        }
        let mut action =
            PowerAction { name: Some(name.into()), location: Location::Controller, command: String::new() };
        for &(key, value) in pairs {
            match key.to_ascii_lowercase().as_str() {
                "location" => {
                    let locations = [("slurmctld", Location::Controller), ("slurmd", Location::Node)];
                    action.location = choose(value, &locations).map_err(|why| invalid!("{key}: {why}"))?;
                }
                "program" => value.trim().clone_into(&mut action.command),
                _ => return Err(unknown("key of PowerAction", key, ["Location", "Program"])),
            }
        }
        if !action.command.starts_with('/') {
            return Err(invalid!("PowerAction {name} needs a Program that starts with an absolute path"));
        }
        self.0.push((action, place.clone()));
        Ok(())
    }
}

impl PowerAction {
    fn is_named(&self, name: &str) -> bool {
        self.name.as_deref().is_some_and(|own| own.eq_ignore_ascii_case(name))
    }

    /// The program and its arguments. Blanks separate them, unless the whole is the path of a file.
    pub fn words(&self) -> (&str, Vec<&str>) {
        match self.command.split_once(' ') {
            Some((program, rest)) if !std::path::Path::new(&self.command).is_file() => {
                (program, rest.split_whitespace().collect())
            }
            _ => (&self.command, Vec::new()),
        }
    }
}

impl Power {
    pub fn action(&self, name: &str) -> Option<&PowerAction> {
        self.actions.iter().find(|action| action.is_named(name))
    }

    /// Whether nodes can be powered both down and up.
    pub fn is_saved(&self) -> bool {
        self.resume_program.is_some() && self.suspend_program.is_some()
    }

    /// `controller` is `SlurmctldParameters`, and `kept` is `ReconfigFlags`.
    pub(crate) fn read(values: &Values, controller: &Words, kept: &Words, lines: ActionLines) -> Result<Self, Error> {
        let actions: Vec<PowerAction> = lines.0.into_iter().map(|(action, _)| action).collect();
        let program = |key: &str, location: Location| {
            let command = values.optional(key)?;
            let named = actions.iter().find(|action| action.is_named(&command)).cloned();
            Some(named.unwrap_or(PowerAction { name: None, location, command }))
        };
        let program_for_absent_nodes = |key: &str| match program(key, Location::Controller) {
            Some(action) if action.location == Location::Node => {
                let cause = "a node that is off can run nothing; give the PowerAction Location=slurmctld";
                Err(values.place(key).error(format!("{key}: {cause}")))
            }
            action => Ok(action),
        };
        let reboots_from = if controller.has("reboot_from_controller") { Location::Controller } else { Location::Node };
        let mut exclusions = Exclusions::default();
        for &key in <ExclusionKey as strum::VariantArray>::VARIANTS {
            values.parse(key.name(), |text| exclusions.set(key, text))?;
        }
        Ok(Self {
            resume_program: program_for_absent_nodes("ResumeProgram")?,
            resume_fail_program: program_for_absent_nodes("ResumeFailProgram")?,
            suspend_program: program("SuspendProgram", Location::Controller),
            reboot_program: program("RebootProgram", reboots_from),
            suspend_time_secs: values.parse("SuspendTime", parse_suspend_time)?,
            resume_timeout_secs: values.parse("ResumeTimeout", parse_timeout)?,
            suspend_timeout_secs: values.parse("SuspendTimeout", parse_timeout)?,
            resume_rate: values.number("ResumeRate")?,
            suspend_rate: values.number("SuspendRate")?,
            exclusions,
            keep_exclusions: kept.has("KeepPowerSaveSettings"),
            idle_on_node_suspend: controller.has("idle_on_node_suspend"),
            actions,
        })
    }
}
