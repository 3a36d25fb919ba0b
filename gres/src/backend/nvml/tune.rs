//! Clocks and power limits.

use itertools::Itertools;
use nvml_wrapper::enums::device::GpuLockedClocksSetting;
use serde::{Deserialize, Serialize};

use super::handles::Nvml;
use super::raw::{self, is_unsupported};
use crate::backend::Error;

/// In MHz. A clock that is unset is left to the driver.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Clocks {
    pub memory: Option<u32>,
    pub graphics: Option<u32>,
}

impl Nvml {
    /// Highest first.
    pub fn memory_clocks(&self, id: &str) -> Result<Vec<u32>, Error> {
        Ok(self.device(id)?.supported_memory_clocks()?.into_iter().sorted().rev().collect())
    }

    /// Those that go with a memory clock, highest first.
    pub fn graphics_clocks(&self, id: &str, memory_clock: u32) -> Result<Vec<u32>, Error> {
        Ok(raw::graphics_clocks(&self.device(id)?, memory_clock)?.into_iter().sorted().rev().collect())
    }

    /// Locks the clocks, or on a card too old for that sets its application clocks. Gives those that are in force:
    /// Hopper can lock its graphics clock, and not its memory's.
    pub fn set_clocks(&self, id: &str, clocks: Clocks) -> Result<Clocks, Error> {
        let mut device = self.device(id)?;
        if let Some(mhz) = clocks.graphics {
            let range = GpuLockedClocksSetting::Numeric { min_clock_mhz: mhz, max_clock_mhz: mhz };
            match device.set_gpu_locked_clocks(range) {
                Err(error) if is_unsupported(&error) => return self.set_application_clocks(id, clocks),
                other => other?,
            }
        }
        let Some(mhz) = clocks.memory else { return Ok(clocks) };
        match device.set_mem_locked_clocks(mhz, mhz) {
            Ok(()) => Ok(clocks),
            Err(error) if !is_unsupported(&error) => Err(error.into()),
            Err(_) if clocks.graphics.is_some() => Ok(Clocks { memory: None, ..clocks }),
            Err(_) => self.set_application_clocks(id, clocks),
        }
    }

    fn set_application_clocks(&self, id: &str, clocks: Clocks) -> Result<Clocks, Error> {
        let highest = |table: Vec<u32>| table.first().copied().ok_or(Error::NoClocks);
        let memory = clocks.memory.map_or_else(|| highest(self.memory_clocks(id)?), Ok)?;
        let graphics = clocks.graphics.map_or_else(|| highest(self.graphics_clocks(id, memory)?), Ok)?;
        self.device(id)?.set_applications_clocks(memory, graphics)?;
        Ok(clocks)
    }

    /// Undoes `set_clocks`. Application clocks, which the admin may have set, are reset only where that call uses them.
    pub fn reset_clocks(&self, id: &str, clocks: Clocks) -> Result<(), Error> {
        let mut device = self.device(id)?;
        let mut results = Vec::new();
        if clocks.graphics.is_some() {
            results.push(device.reset_gpu_locked_clocks());
        }
        if clocks.memory.is_some() {
            results.push(device.reset_mem_locked_clocks());
        }
        if results.first().is_some_and(|result| result.as_ref().is_err_and(is_unsupported)) {
            results.push(device.reset_applications_clocks());
        }
        let failure = results.into_iter().filter_map(Result::err).find(|error| !is_unsupported(error));
        failure.map_or(Ok(()), |error| Err(error.into()))
    }

    /// The limit in force and the lowest that the card takes, in milliwatts.
    pub fn power_limit(&self, id: &str) -> Result<(u32, u32), Error> {
        let device = self.device(id)?;
        let lowest = device.power_management_limit_constraints()?.min_limit;
        Ok((device.power_management_limit()?, lowest))
    }

    pub fn set_power_limit(&self, id: &str, milliwatts: u32) -> Result<(), Error> {
        Ok(self.device(id)?.set_power_management_limit(milliwatts)?)
    }
}
