//! Clocks and power limits.

use itertools::Itertools;
use nvml_wrapper::Device;
use nvml_wrapper::enums::device::GpuLockedClocksSetting;
use nvml_wrapper::error::NvmlError;

use super::{Nvml, raw};
use crate::backend::Error;

/// In MHz. A clock that is unset is left to the driver.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Clocks {
    pub memory: Option<u32>,
    pub graphics: Option<u32>,
}

pub(super) fn is_unsupported(error: &NvmlError) -> bool {
    matches!(error, NvmlError::NotSupported | NvmlError::FailedToLoadSymbol(_) | NvmlError::FunctionNotFound)
}

impl Nvml {
    fn device(&self, id: &str) -> Result<Device<'_>, Error> {
        Ok(self.library.device_by_uuid(id)?)
    }

    /// Highest first.
    pub fn memory_clocks(&self, id: &str) -> Result<Vec<u32>, Error> {
        Ok(self.device(id)?.supported_memory_clocks()?.into_iter().sorted().rev().collect())
    }

    /// Those that go with a memory clock, highest first.
    pub fn graphics_clocks(&self, id: &str, memory_clock: u32) -> Result<Vec<u32>, Error> {
        Ok(raw::graphics_clocks(&self.device(id)?, memory_clock)?.into_iter().sorted().rev().collect())
    }

    /// Locks the clocks, or on a card too old for that sets its application clocks.
    pub fn set_clocks(&self, id: &str, clocks: Clocks) -> Result<(), Error> {
        let mut device = self.device(id)?;
        let memory = clocks.memory.map_or(Ok(()), |mhz| device.set_mem_locked_clocks(mhz, mhz));
        let range = |mhz| GpuLockedClocksSetting::Numeric { min_clock_mhz: mhz, max_clock_mhz: mhz };
        match memory.and_then(|()| clocks.graphics.map_or(Ok(()), |mhz| device.set_gpu_locked_clocks(range(mhz)))) {
            Err(error) if is_unsupported(&error) => {
                let highest = |table: Vec<u32>| table.first().copied().ok_or(Error::NoClocks);
                let memory = clocks.memory.map_or_else(|| highest(self.memory_clocks(id)?), Ok)?;
                let graphics = clocks.graphics.map_or_else(|| highest(self.graphics_clocks(id, memory)?), Ok)?;
                Ok(device.set_applications_clocks(memory, graphics)?)
            }
            other => Ok(other?),
        }
    }

    /// Undoes `set_clocks`. Application clocks, which the admin may have set, are reset only where there are no locks.
    pub fn reset_clocks(&self, id: &str, memory_too: bool) -> Result<(), Error> {
        let mut device = self.device(id)?;
        let mut results = vec![device.reset_gpu_locked_clocks()];
        if memory_too {
            results.push(device.reset_mem_locked_clocks());
        }
        if results.iter().any(|result| result.as_ref().is_err_and(is_unsupported)) {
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
