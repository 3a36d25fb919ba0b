//! cgroup.conf.

use std::path::{Path, PathBuf};

use crate::error::{invalid, unknown};
use crate::lexer::Reader;
use crate::units::{choose, parse_bool, parse_megabytes, parse_number};
use crate::{Error, Invalid, Note, NoteKind};

/// The four `constrain_` settings apply whatever `TaskPlugin` says.
#[derive(Clone, Debug, PartialEq)]
pub struct CgroupConfig {
    pub plugin: CgroupPlugin,
    pub mountpoint: PathBuf,
    pub constrain_cores: bool,
    pub constrain_devices: bool,
    pub constrain_ram_space: bool,
    pub constrain_swap_space: bool,
    /// Of the job's memory.
    pub allowed_ram_percent: f64,
    pub allowed_swap_percent: f64,
    /// Of the node's memory.
    pub max_ram_percent: f64,
    pub max_swap_percent: f64,
    pub min_ram_mb: u64,
    pub memory_swappiness: Option<u8>,
    pub ignore_systemd: bool,
    pub ignore_systemd_on_failure: bool,
    /// Signal a step's descendants as well as its tasks.
    pub signal_children_processes: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CgroupPlugin {
    Autodetect,
    V1,
    V2,
    Disabled,
}

impl Default for CgroupConfig {
    fn default() -> Self {
        Self {
            plugin: CgroupPlugin::Autodetect,
            mountpoint: "/sys/fs/cgroup".into(),
            constrain_cores: false,
            constrain_devices: false,
            constrain_ram_space: false,
            constrain_swap_space: false,
            allowed_ram_percent: 100.0,
            allowed_swap_percent: 0.0,
            max_ram_percent: 100.0,
            max_swap_percent: 100.0,
            min_ram_mb: 30,
            memory_swappiness: None,
            ignore_systemd: false,
            ignore_systemd_on_failure: false,
            signal_children_processes: false,
        }
    }
}

const HONOURED: [&str; 15] = [
    "AllowedRAMSpace",
    "AllowedSwapSpace",
    "CgroupMountpoint",
    "CgroupPlugin",
    "ConstrainCores",
    "ConstrainDevices",
    "ConstrainRAMSpace",
    "ConstrainSwapSpace",
    "IgnoreSystemd",
    "IgnoreSystemdOnFailure",
    "MaxRAMPercent",
    "MaxSwapPercent",
    "MemorySwappiness",
    "MinRAMSpace",
    "SignalChildrenProcesses",
];
const NO_EFFECT: [&str; 5] =
    ["CgroupJobIdPaths", "CgroupSlice", "EnableControllers", "EnableExtraControllers", "SystemdTimeout"];
const OBSOLETE: [&str; 8] = [
    "AllowedDevicesFile",
    "AllowedKmemSpace",
    "CgroupAutomount",
    "CgroupReleaseAgentDir",
    "ConstrainKmemSpace",
    "MaxKmemPercent",
    "MinKmemSpace",
    "TaskAffinity",
];

impl CgroupConfig {
    pub fn constrains(&self) -> bool {
        self.constrain_cores || self.constrain_devices || self.constrain_ram_space || self.constrain_swap_space
    }

    pub(crate) fn read(reader: &mut Reader<'_>, path: &Path, notes: &mut Vec<Note>) -> Result<Self, Error> {
        let mut config = Self::default();
        reader.read_if_there(path, &mut |line| {
            for (key, value) in line.pairs()? {
                let among = |keys: &[&'static str]| keys.iter().copied().find(|known| known.eq_ignore_ascii_case(key));
                if let Some(key) = among(&HONOURED) {
                    config.set(key, value).map_err(|why| line.place.error(format!("{key}: {why}")))?;
                } else if let Some(key) = among(&NO_EFFECT) {
                    let text = format!("{key}: job cgroups are made beneath slurmd's own");
                    notes.push(line.place.note(NoteKind::NoEffect, text));
                } else if let Some(key) = among(&OBSOLETE) {
                    notes.push(line.place.warning(format!("{key} is obsolete and has no effect")));
                } else {
                    return Err(line.place.error(unknown("key", key, HONOURED.into_iter().chain(NO_EFFECT))));
                }
            }
            Ok(())
        })?;
        Ok(config)
    }

    fn set(&mut self, key: &str, value: &str) -> Result<(), Invalid> {
        let percent = || {
            let number =
                value.trim_end_matches('%').parse::<f64>().ok().filter(|number| number.is_finite() && *number >= 0.0);
            number.ok_or_else(|| invalid!("\"{value}\" is not a percentage"))
        };
        match key {
            "CgroupPlugin" => {
                use CgroupPlugin::{Autodetect, Disabled, V1, V2};
                let plugins =
                    [("autodetect", Autodetect), ("cgroup/v1", V1), ("cgroup/v2", V2), ("disabled", Disabled)];
                self.plugin = choose(value, &plugins)?;
            }
            "CgroupMountpoint" => self.mountpoint = value.into(),
            "ConstrainCores" => self.constrain_cores = parse_bool(value)?,
            "ConstrainDevices" => self.constrain_devices = parse_bool(value)?,
            "ConstrainRAMSpace" => self.constrain_ram_space = parse_bool(value)?,
            "ConstrainSwapSpace" => self.constrain_swap_space = parse_bool(value)?,
            "AllowedRAMSpace" => self.allowed_ram_percent = percent()?,
            "AllowedSwapSpace" => self.allowed_swap_percent = percent()?,
            "MaxRAMPercent" => self.max_ram_percent = percent()?,
            "MaxSwapPercent" => self.max_swap_percent = percent()?,
            "MinRAMSpace" => self.min_ram_mb = parse_megabytes(value)?,
            "MemorySwappiness" => self.memory_swappiness = Some(parse_number::<u8>(value)?.min(100)),
            "IgnoreSystemd" => self.ignore_systemd = parse_bool(value)?,
            "IgnoreSystemdOnFailure" => self.ignore_systemd_on_failure = parse_bool(value)?,
            "SignalChildrenProcesses" => self.signal_children_processes = parse_bool(value)?,
            _ => return Err(unknown("key", key, HONOURED)),
        }
        Ok(())
    }
}
