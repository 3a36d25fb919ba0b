//! Finding devices, and asking them how they are and what they do.
//!
//! Every call here may block for as long as a driver or a program does, so slurmd calls drivers from a process
//! that it can kill.

pub mod amd;
pub mod dcgm;
mod error;
pub mod intel;
pub mod kernel_log;
pub mod nvidia_proc;
pub mod nvml;
pub mod plugin;
pub mod program;
mod sysfs;
#[cfg(test)]
mod testing;
pub mod topology;
pub mod xid;

use std::cmp::Reverse;

pub use error::{Error, one_line};
use serde::{Deserialize, Serialize};

pub use crate::found::{Found, Vendor};

pub const UNLISTED: &str = "the driver no longer lists it";

/// A family of GPUs and the way to reach it.
pub trait Backend: Send + Sync {
    /// Every device, in PCI order.
    fn fingerprint(&self) -> Result<Vec<Found>, Error>;
    /// The worst that is wrong with a device now.
    fn fault(&self, id: &str) -> Option<Fault>;
    fn stats(&self, id: &str) -> Stats;
}

impl Found {
    fn describe(&mut self, key: &str, value: impl ToString) {
        self.attributes.push((key.to_owned(), value.to_string()));
    }

    /// Takes the model as the vendor spells it, and makes the type from it as Slurm does.
    fn name_model(&mut self, model: &str) {
        let plain = |c: char| if c.is_ascii_alphanumeric() || "-.".contains(c) { c.to_ascii_lowercase() } else { '_' };
        self.type_name = Some(model.trim().chars().map(plain).collect());
        self.describe("model", model.trim());
    }

    fn set_memory(&mut self, bytes: u64) {
        self.memory_mb = Some(bytes >> 20);
        self.describe("memory", format!("{}M", bytes >> 20));
    }
}

/// What ends a fault, mildest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Remedy {
    /// The fault clears by itself.
    #[default]
    Wait,
    Reset,
    Reboot,
    Person,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fault {
    /// Whether work on the device can no longer be trusted. Otherwise it is a warning.
    pub failed: bool,
    pub text: String,
    #[serde(default)]
    pub remedy: Remedy,
}

impl Fault {
    pub fn failure(text: impl Into<String>) -> Self {
        Self { failed: true, text: text.into(), remedy: Remedy::Wait }
    }

    pub fn warning(text: impl Into<String>) -> Self {
        Self { failed: false, text: text.into(), remedy: Remedy::Wait }
    }

    pub fn needs(self, remedy: Remedy) -> Self {
        Self { remedy, ..self }
    }

    /// The first of the gravest, with a remedy that ends them all.
    pub fn worst(faults: impl IntoIterator<Item = Self>) -> Option<Self> {
        let faults: Vec<Self> = faults.into_iter().collect();
        let remedy = faults.iter().map(|fault| fault.remedy).max()?;
        let worst = faults.into_iter().min_by_key(|fault| Reverse((fault.failed, fault.remedy)))?;
        Some(worst.needs(remedy))
    }
}

/// One sample of a device. What it cannot measure is unset.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stats {
    pub utilization: Option<u32>,
    pub memory_used_mb: Option<u64>,
    pub milliwatts: Option<u64>,
    /// The most that it may draw now.
    pub limit_milliwatts: Option<u32>,
    /// A counter, which starts again when the driver does.
    pub millijoules: Option<u64>,
    pub celsius: Option<u32>,
    /// A counter of uncorrectable memory errors.
    pub errors: Option<u64>,
    /// A counter of the NVLink payload sent and received.
    pub link_bytes: Option<u64>,
    pub processes: Vec<Process>,
    /// The pids of those that only draw, and compute nothing.
    pub drawing: Vec<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Process {
    pub pid: u32,
    pub memory_mb: Option<u64>,
    pub utilization: Option<u32>,
}
