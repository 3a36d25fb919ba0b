//! The NVML calls that nvml-wrapper lacks or gets wrong.

use nvml_wrapper::enum_wrappers::device::TemperatureSensor;
use nvml_wrapper::error::{NvmlError, nvml_sym, nvml_try};
use nvml_wrapper::struct_wrappers::device::PciInfo;
use nvml_wrapper::{Device, EventSet};
use nvml_wrapper_sys::bindings as c;

/// The limit in nvml.h. The wrapper's constant is older and smaller.
pub(super) const MAX_LINKS: u32 = 36;
const SWITCH: u32 = 2;
const XID_EVENTS: u64 = 0x8;
/// Far above any card's table, so that one call is enough.
const MAX_CLOCKS: u32 = 4096;

/// Whether the driver or the card lacks a call, which says nothing of the card's health.
pub(super) fn is_unsupported(error: &NvmlError) -> bool {
    matches!(
        error,
        NvmlError::NotSupported
            | NvmlError::FailedToLoadSymbol(_)
            | NvmlError::FunctionNotFound
            | NvmlError::UnexpectedVariant(
                c::nvmlReturn_enum_NVML_ERROR_DEPRECATED | c::nvmlReturn_enum_NVML_ERROR_ARGUMENT_VERSION_MISMATCH
            )
    )
}

/// nvml.h's `NVML_STRUCT_VERSION`.
fn version<T>(number: u32) -> u32 {
    size_of::<T>() as u32 | number << 24
}

pub(super) fn address(device: &Device) -> usize {
    // SAFETY: the handle is only given back to the library that made it.
    unsafe { device.handle() }.expose_provenance()
}

pub(super) fn pci_address(pci: &PciInfo) -> String {
    format!("{:04x}:{:02x}:{:02x}.0", pci.domain, pci.bus, pci.device)
}

/// Whether MIG is on.
pub(super) fn is_sliced(device: &Device) -> Result<bool, NvmlError> {
    match device.mig_mode() {
        Ok(mode) => Ok(mode.current == 1),
        Err(error @ (NvmlError::GpuLost | NvmlError::Unknown)) => Err(error),
        Err(_) => Ok(false),
    }
}

/// A link that sleeps to save power is up. The wrapper's `is_active` takes that state for an error.
pub(super) fn link_is_up(device: &Device, link: u32) -> Result<bool, NvmlError> {
    let call = nvml_sym(device.nvml().lib().nvmlDeviceGetNvLinkState.as_ref())?;
    let mut state = c::NVML_NVLINK_STATE_INACTIVE;
    // SAFETY: the handle is live for as long as `device`, and the pointer is to a local.
    nvml_try(unsafe { call(device.handle(), link, &mut state) })?;
    Ok(state != c::NVML_NVLINK_STATE_INACTIVE)
}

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

/// Waits for an Xid, and gives the address of its card, its number and its GPU instance, which the wrapper leaves out.
pub(super) fn wait_for_xid(set: &EventSet, millis: u32) -> Result<(usize, u64, Option<u32>), NvmlError> {
    let call = nvml_sym(set.nvml.lib().nvmlEventSetWait_v2.as_ref())?;
    let mut event = c::nvmlEventData_t {
        device: std::ptr::null_mut(),
        eventType: 0,
        eventData: 0,
        gpuInstanceId: u32::MAX,
        computeInstanceId: u32::MAX,
    };
    // SAFETY: the set is live, and the pointer is to a local.
    nvml_try(unsafe { call(set.handle(), &mut event, millis) })?;
    let instance = if event.gpuInstanceId == u32::MAX { None } else { Some(event.gpuInstanceId) };
    Ok((event.device.addr(), event.eventData, instance))
}

/// A field of `nvmlDeviceGetFieldValues`. The wrapper cannot give a scope.
pub(super) fn field(device: &Device, id: u32, scope: u32) -> Result<i64, NvmlError> {
    let call = nvml_sym(device.nvml().lib().nvmlDeviceGetFieldValues.as_ref())?;
    let mut field = c::nvmlFieldValue_t {
        fieldId: id,
        scopeId: scope,
        timestamp: 0,
        latencyUsec: 0,
        valueType: c::nvmlValueType_enum_NVML_VALUE_TYPE_COUNT,
        nvmlReturn: 0,
        value: c::nvmlValue_t { sllVal: 0 },
    };
    // SAFETY: the handle is live, and the pointer is to the one field that NVML is told of.
    nvml_try(unsafe { call(device.handle(), 1, &mut field) })?;
    nvml_try(field.nvmlReturn)?;
    // SAFETY: all of the union's bytes are set, and any bytes are a valid integer.
    let (unsigned, signed, long) = unsafe { (field.value.uiVal, field.value.siVal, field.value.sllVal) };
    match field.valueType {
        c::nvmlValueType_enum_NVML_VALUE_TYPE_UNSIGNED_INT => Ok(unsigned.into()),
        c::nvmlValueType_enum_NVML_VALUE_TYPE_SIGNED_INT => Ok(signed.into()),
        c::nvmlValueType_enum_NVML_VALUE_TYPE_UNSIGNED_LONG
        | c::nvmlValueType_enum_NVML_VALUE_TYPE_UNSIGNED_LONG_LONG
        | c::nvmlValueType_enum_NVML_VALUE_TYPE_SIGNED_LONG_LONG => Ok(long),
        _ => Err(NvmlError::NotSupported),
    }
}

/// The wrapper knows only the older call, which is deprecated.
pub(super) fn celsius(device: &Device) -> Result<u32, NvmlError> {
    match device.temperature(TemperatureSensor::Gpu) {
        Err(error) if is_unsupported(&error) => {}
        other => return other,
    }
    let call = nvml_sym(device.nvml().lib().nvmlDeviceGetTemperatureV.as_ref())?;
    let mut reading =
        c::nvmlTemperature_t { version: version::<c::nvmlTemperature_t>(1), sensorType: 0, temperature: 0 };
    // SAFETY: the handle is live, and the pointer is to a local of the version that it names.
    nvml_try(unsafe { call(device.handle(), &mut reading) })?;
    Ok(reading.temperature.max(0).unsigned_abs())
}

/// T.Limit: the degrees that are left to the highest operating temperature.
pub(super) fn thermal_margin(device: &Device) -> Result<i64, NvmlError> {
    let call = nvml_sym(device.nvml().lib().nvmlDeviceGetMarginTemperature.as_ref())?;
    let version = version::<c::nvmlMarginTemperature_t>(1);
    let mut margin = c::nvmlMarginTemperature_t { version, marginTemperature: 0 };
    // SAFETY: the handle is live, and the pointer is to a local of the version that it names.
    nvml_try(unsafe { call(device.handle(), &mut margin) })?;
    Ok(margin.marginTemperature.into())
}

/// Why the clocks are held down, as a mask. Newer drivers have the call under a new name.
pub(super) fn clock_reasons(device: &Device) -> Result<u64, NvmlError> {
    let library = device.nvml().lib();
    let newer = library.nvmlDeviceGetCurrentClocksEventReasons.as_ref();
    let call = nvml_sym(newer.or(library.nvmlDeviceGetCurrentClocksThrottleReasons.as_ref()))?;
    let mut reasons = 0;
    // SAFETY: the handle is live, and the pointer is to a local.
    nvml_try(unsafe { call(device.handle(), &mut reasons) })?;
    Ok(reasons)
}

/// Whether the card shares its memory with the host's CPU, over NVLink-C2C.
pub(super) fn is_coherent(device: &Device) -> Result<bool, NvmlError> {
    let call = nvml_sym(device.nvml().lib().nvmlDeviceGetC2cModeInfoV.as_ref())?;
    let mut mode = c::nvmlC2cModeInfo_v1_t { isC2cEnabled: 0 };
    // SAFETY: the handle is live, and the pointer is to a local.
    nvml_try(unsafe { call(device.handle(), &mut mode) })?;
    Ok(mode.isC2cEnabled != 0)
}

/// The card's registration with an NVSwitch fabric, by the newest version of the call that the driver has.
pub(super) fn fabric(device: &Device) -> Result<c::nvmlGpuFabricInfo_t, NvmlError> {
    let library = device.nvml().lib();
    if let Ok(call) = library.nvmlDeviceGetGpuFabricInfoV.as_ref() {
        for version in [version::<c::nvmlGpuFabricInfo_v3_t>(3), version::<c::nvmlGpuFabricInfo_v2_t>(2)] {
            // SAFETY: the struct holds only integers.
            let mut info = c::nvmlGpuFabricInfo_v3_t { version, ..unsafe { std::mem::zeroed() } };
            // SAFETY: the handle is live, and the pointer is to a local. Version 2 is the start of version 3.
            if nvml_try(unsafe { call(device.handle(), &mut info) }).is_ok() {
                let c::nvmlGpuFabricInfo_v3_t { clusterUuid, status, cliqueId, state, .. } = info;
                return Ok(c::nvmlGpuFabricInfo_t { clusterUuid, status, cliqueId, state });
            }
        }
    }
    let call = nvml_sym(library.nvmlDeviceGetGpuFabricInfo.as_ref())?;
    let mut info = c::nvmlGpuFabricInfo_t { clusterUuid: [0; 16], status: 0, cliqueId: 0, state: 0 };
    // SAFETY: the handle is live, and the pointer is to a local.
    nvml_try(unsafe { call(device.handle(), &mut info) })?;
    Ok(info)
}
