//! Clocks and power limits.

use nvml_wrapper::Device;
use nvml_wrapper::enums::device::GpuLockedClocksSetting;
use nvml_wrapper::error::NvmlError;

use super::library::{Nvml, cause};
use super::raw;

/// In MHz. A clock that is unset is left to the driver.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Clocks {
    pub memory: Option<u32>,
    pub graphics: Option<u32>,
}

fn lacking(error: &NvmlError) -> bool {
    matches!(error, NvmlError::NotSupported | NvmlError::FailedToLoadSymbol(_) | NvmlError::FunctionNotFound)
}

fn descending(mut clocks: Vec<u32>) -> Vec<u32> {
    clocks.sort_unstable_by(|a, b| b.cmp(a));
    clocks
}

impl Nvml {
    fn device(&self, id: &str) -> Result<Device<'_>, String> {
        self.library.device_by_uuid(id).map_err(cause)
    }

    /// Highest first.
    pub fn memory_clocks(&self, id: &str) -> Result<Vec<u32>, String> {
        self.device(id)?.supported_memory_clocks().map(descending).map_err(cause)
    }

    /// Those that go with a memory clock, highest first.
    pub fn graphics_clocks(&self, id: &str, memory_clock: u32) -> Result<Vec<u32>, String> {
        raw::graphics_clocks(&self.device(id)?, memory_clock).map(descending).map_err(cause)
    }

    /// Locks the clocks, or on a card too old for that sets its application clocks.
    pub fn set_clocks(&self, id: &str, clocks: Clocks) -> Result<(), String> {
        let mut device = self.device(id)?;
        let memory = clocks.memory.map_or(Ok(()), |mhz| device.set_mem_locked_clocks(mhz, mhz));
        let range = |mhz| GpuLockedClocksSetting::Numeric { min_clock_mhz: mhz, max_clock_mhz: mhz };
        match memory.and_then(|()| clocks.graphics.map_or(Ok(()), |mhz| device.set_gpu_locked_clocks(range(mhz)))) {
            Err(error) if lacking(&error) => {
                let highest = |table: Vec<u32>| table.first().copied().ok_or("the card lists no clocks".to_owned());
                let memory = clocks.memory.map_or_else(|| highest(self.memory_clocks(id)?), Ok)?;
                let graphics = clocks.graphics.map_or_else(|| highest(self.graphics_clocks(id, memory)?), Ok)?;
                device.set_applications_clocks(memory, graphics).map_err(cause)
            }
            other => other.map_err(cause),
        }
    }

    /// Undoes `set_clocks`. Application clocks, which the admin may have set, are reset only where locks are lacking.
    pub fn reset_clocks(&self, id: &str, memory_too: bool) -> Result<(), String> {
        let mut device = self.device(id)?;
        let mut results = vec![device.reset_gpu_locked_clocks()];
        results.extend(memory_too.then(|| device.reset_mem_locked_clocks()));
        if results.iter().any(|result| result.as_ref().is_err_and(lacking)) {
            results.push(device.reset_applications_clocks());
        }
        results
            .into_iter()
            .filter_map(Result::err)
            .find(|error| !lacking(error))
            .map_or(Ok(()), |error| Err(cause(error)))
    }

    /// The limit in force and the lowest that the card takes, in milliwatts.
    pub fn power_limit(&self, id: &str) -> Result<(u32, u32), String> {
        let device = self.device(id)?;
        let lowest = device.power_management_limit_constraints().map_err(cause)?.min_limit;
        Ok((device.power_management_limit().map_err(cause)?, lowest))
    }

    pub fn set_power_limit(&self, id: &str, milliwatts: u32) -> Result<(), String> {
        self.device(id)?.set_power_management_limit(milliwatts).map_err(cause)
    }
}
