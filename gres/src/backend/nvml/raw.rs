//! The NVML calls that nvml-wrapper lacks or gets wrong.

use nvml_wrapper::error::{NvmlError, nvml_sym, nvml_try};
use nvml_wrapper::{Device, EventSet};

const SWITCH: u32 = 2;
const XID_EVENTS: u64 = 0x8;
/// Far above any card's table, so that one call is enough.
const MAX_CLOCKS: u32 = 4096;

/// The wrapper's `remote_device_type` reads back a temporary, and so never reports a switch.
pub(super) fn leads_to_switch(device: &Device, link: u32) -> Result<bool, NvmlError> {
    let call = nvml_sym(device.nvml().lib().nvmlDeviceGetNvLinkRemoteDeviceType.as_ref())?;
    let mut kind = u32::MAX;
    // SAFETY: the handle is live for as long as `device`, and the pointer is to a local.
    nvml_try(unsafe { call(device.handle(), link, &mut kind) })?;
    Ok(kind == SWITCH)
}

/// The wrapper's `supported_graphics_clocks` garbles a table of more than 128.
pub(super) fn graphics_clocks(device: &Device, memory_clock: u32) -> Result<Vec<u32>, NvmlError> {
    let call = nvml_sym(device.nvml().lib().nvmlDeviceGetSupportedGraphicsClocks.as_ref())?;
    let mut count = MAX_CLOCKS;
    let mut clocks = vec![0; MAX_CLOCKS as usize];
    // SAFETY: the handle is live, and `clocks` has the `count` slots that NVML is told of.
    nvml_try(unsafe { call(device.handle(), memory_clock, &mut count, clocks.as_mut_ptr()) })?;
    clocks.truncate(count as usize);
    Ok(clocks)
}

/// The GPU instance and the compute instance of a MIG device.
pub(super) fn instance_ids(device: &Device) -> Result<(u32, u32), NvmlError> {
    let gpu_call = nvml_sym(device.nvml().lib().nvmlDeviceGetGpuInstanceId.as_ref())?;
    let compute_call = nvml_sym(device.nvml().lib().nvmlDeviceGetComputeInstanceId.as_ref())?;
    let [mut gpu, mut compute] = [0; 2];
    // SAFETY: the handle is live, and the pointer is to a local.
    nvml_try(unsafe { gpu_call(device.handle(), &mut gpu) })?;
    // SAFETY: as above.
    nvml_try(unsafe { compute_call(device.handle(), &mut compute) })?;
    Ok((gpu, compute))
}

/// Whether a row waits to be remapped, and whether remapping one has failed.
pub(super) fn remapped_rows(device: &Device) -> Result<(bool, bool), NvmlError> {
    let call = nvml_sym(device.nvml().lib().nvmlDeviceGetRemappedRows.as_ref())?;
    let [mut corrected, mut uncorrected, mut pending, mut failed] = [0; 4];
    // SAFETY: the handle is live, and the pointers are to locals.
    nvml_try(unsafe { call(device.handle(), &mut corrected, &mut uncorrected, &mut pending, &mut failed) })?;
    Ok((pending != 0, failed != 0))
}

/// The wrapper's `register_events` frees the whole set when one card refuses.
pub(super) fn register_for_xids(device: &Device, set: &EventSet) -> Result<(), NvmlError> {
    let call = nvml_sym(device.nvml().lib().nvmlDeviceRegisterEvents.as_ref())?;
    // SAFETY: both handles are live for as long as the references.
    nvml_try(unsafe { call(device.handle(), XID_EVENTS, set.handle()) })
}
