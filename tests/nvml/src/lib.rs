//! A stand-in for libnvidia-ml.so.1, written from nvml.h, which the tests load through the real nvml-wrapper.
//!
//! Where C has a pointer to one value, the functions here take a reference.

mod events;
mod machine;

use std::ffi::{CStr, c_char, c_ulong};

use nvml_wrapper_sys::bindings::{
    nvmlC2cModeInfo_v1_t, nvmlFieldValue_t, nvmlGpuFabricInfo_v2_t, nvmlMarginTemperature_t, nvmlMemory_v2_t,
    nvmlPciInfo_t, nvmlProcessInfo_t, nvmlProcessUtilizationSample_t, nvmlUtilization_t, nvmlValue_t,
};

use crate::machine::{Gpu, Instance, Process};

type Status = u32;
const INVALID_ARGUMENT: Status = 2;
const NOT_SUPPORTED: Status = 3;
const NOT_FOUND: Status = 6;
const INSUFFICIENT_SIZE: Status = 7;
const DRIVER_NOT_LOADED: Status = 9;
const GPU_IS_LOST: Status = 15;
const VERSION_MISMATCH: Status = 25;
const DEPRECATED: Status = 26;
const UNKNOWN: Status = 999;

const MEMORY_CLOCKS: [u32; 3] = [1593, 810, 405];
const USUAL_MILLIWATTS: u32 = 400_000;
const LOWEST_MILLIWATTS: u32 = 100_000;
const MIG_SLOTS: u32 = 7;
/// The temperature at which T.Limit is 0.
const HIGHEST_CELSIUS: i32 = 87;

/// A card's index plus one, with a MIG instance's plus one in the next byte.
type Handle = usize;

fn handle(card: usize, instance: Option<usize>) -> Handle {
    (card + 1) | instance.map_or(0, |instance| (instance + 1) << 8)
}

fn on_device(call: &str, device: Handle, work: impl FnOnce(&Gpu, Option<&Instance>) -> Result<(), Status>) -> Status {
    let named = |calls: &[String]| calls.iter().any(|part| call.contains(part));
    let Some(machine) = machine::read() else { return DRIVER_NOT_LOADED };
    let Some(gpu) = machine.gpu.get((device & 0xff).wrapping_sub(1)) else { return INVALID_ARGUMENT };
    match gpu {
        _ if named(&gpu.hanging) => loop {
            std::thread::park();
        },
        _ if named(&gpu.crashing) => std::process::exit(1),
        _ if gpu.lost && !gpu.mute => GPU_IS_LOST,
        _ if gpu.lost || named(&gpu.failing) => UNKNOWN,
        _ if named(&gpu.unsupported) => NOT_SUPPORTED,
        _ => work(gpu, gpu.mig.get((device >> 8).wrapping_sub(1))).err().unwrap_or(0),
    }
}

/// The first element of a C array.
#[repr(transparent)]
struct Array<T>(*mut T);

impl<T> Array<T> {
    /// `count` comes in as the room that there is, and goes out as the room that is needed.
    fn fill(&self, count: &mut u32, items: Vec<T>) -> Result<(), Status> {
        let room = std::mem::replace(count, items.len() as u32);
        if items.len() > room as usize {
            return Err(INSUFFICIENT_SIZE);
        }
        for (index, item) in items.into_iter().enumerate() {
            // SAFETY: the caller of the C function promised room for `room` elements.
            unsafe { self.0.add(index).write(item) };
        }
        Ok(())
    }
}

impl Array<u8> {
    fn text(&self, mut room: u32, text: &str) -> Result<(), Status> {
        self.fill(&mut room, text.bytes().chain([0]).collect())
    }
}

/// Declares C functions whose first argument is a device. A body may fail with `?`.
macro_rules! device_calls {
    ($gpu:ident, $instance:ident; $(fn $name:ident($($argument:ident: $type:ty),*) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name(device: Handle, $($argument: $type),*) -> Status {
            on_device(stringify!($name), device, |$gpu, $instance| {
                let _ = ($gpu, $instance);
                $body;
                Ok(())
            })
        }
    )*};
}

fn require(condition: bool, otherwise: Status) -> Result<(), Status> {
    condition.then_some(()).ok_or(otherwise)
}

/// At the highest memory clock there are 141, more than nvml-wrapper's own call has room for.
fn graphics_clocks(memory: u32) -> Vec<u32> {
    let count = if memory == MEMORY_CLOCKS[0] { 141 } else { 41 };
    (0..count).rev().map(|step| 210 + step * 15).collect()
}

fn far_end(gpu: &Gpu, link: u32) -> Result<i32, Status> {
    gpu.links.get(link as usize).copied().ok_or(INVALID_ARGUMENT)
}

/// 0 is down, 1 up and 2 asleep.
fn link_state(gpu: &Gpu, link: u32) -> Result<u32, Status> {
    let bus = far_end(gpu, link)?;
    let machine = machine::read().ok_or(DRIVER_NOT_LOADED)?;
    let mut ends = machine.gpu.iter().filter(|end| end.bus as i32 == bus).chain([gpu]);
    if gpu.links_down.contains(&link) || ends.any(|end| end.lost || !end.mig.is_empty()) {
        return Ok(0);
    }
    Ok(if gpu.links_asleep.contains(&link) { 2 } else { 1 })
}

/// Each field has a status of its own, and the call succeeds whatever they are.
fn fill_field(gpu: &Gpu, field: &mut nvmlFieldValue_t) {
    const UNSIGNED: u32 = 1;
    const UNSIGNED_LONG_LONG: u32 = 3;
    const SIGNED: u32 = 5;
    field.nvmlReturn = 0;
    (field.valueType, field.value) = match field.fieldId {
        138 | 139 if !gpu.links.is_empty() && field.scopeId == u32::MAX => {
            (UNSIGNED_LONG_LONG, nvmlValue_t { ullVal: gpu.link_kib })
        }
        193 if gpu.hopper => (SIGNED, nvmlValue_t { sllVal: -8 }),
        194 if gpu.hopper => (SIGNED, nvmlValue_t { sllVal: -2 }),
        230 if !gpu.old => (UNSIGNED, nvmlValue_t { ullVal: gpu.recovery_action().into() }),
        _ => return field.nvmlReturn = NOT_SUPPORTED,
    };
}

fn process_list(processes: &[Process]) -> Vec<nvmlProcessInfo_t> {
    let info = |own: &Process| nvmlProcessInfo_t {
        pid: own.pid,
        usedGpuMemory: own.memory_mb << 20,
        gpuInstanceId: u32::MAX,
        computeInstanceId: u32::MAX,
    };
    processes.iter().map(info).collect()
}

fn set_bus(pci: &mut nvmlPciInfo_t, bus: i32) {
    (pci.domain, pci.bus, pci.device) = if bus < 0 { (u32::MAX, 0xff, 0xff) } else { (0, bus as u32, 0) };
}

#[unsafe(no_mangle)]
extern "C" fn nvmlInit_v2() -> Status {
    if machine::read().is_none() {
        return DRIVER_NOT_LOADED;
    }
    machine::set_open(true);
    0
}

#[unsafe(no_mangle)]
extern "C" fn nvmlShutdown() -> Status {
    machine::set_open(false);
    0
}

#[unsafe(no_mangle)]
extern "C" fn nvmlSystemGetDriverVersion(text: Array<u8>, room: u32) -> Status {
    text.text(room, "550.54.15").err().unwrap_or(0)
}

#[unsafe(no_mangle)]
extern "C" fn nvmlSystemGetCudaDriverVersion_v2(version: &mut i32) -> Status {
    *version = 12040;
    0
}

#[unsafe(no_mangle)]
extern "C" fn nvmlDeviceGetCount_v2(count: &mut u32) -> Status {
    let Some(machine) = machine::read() else { return DRIVER_NOT_LOADED };
    *count = machine.gpu.len() as u32;
    0
}

#[unsafe(no_mangle)]
extern "C" fn nvmlDeviceGetHandleByIndex_v2(index: u32, device: &mut Handle) -> Status {
    *device = handle(index as usize, None);
    on_device("nvmlDeviceGetHandleByIndex_v2", *device, |_, _| Ok(()))
}

fn find(uuid: &str) -> Option<Handle> {
    machine::read()?.gpu.iter().enumerate().find_map(|(card, gpu)| {
        let instance = gpu.mig.iter().position(|instance| instance.uuid == uuid);
        (gpu.uuid == uuid || instance.is_some()).then(|| handle(card, instance))
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn nvmlDeviceGetHandleByUUID(uuid: *const c_char, device: &mut Handle) -> Status {
    if machine::read().is_some_and(|machine| machine.gpu.iter().any(|gpu| gpu.lost)) {
        return GPU_IS_LOST;
    }
    // SAFETY: the caller passes a C string.
    let Some(found) = find(&unsafe { CStr::from_ptr(uuid) }.to_string_lossy()) else { return NOT_FOUND };
    *device = found;
    on_device("nvmlDeviceGetHandleByUUID", found, |_, _| Ok(()))
}

device_calls! {
    gpu, instance;

    fn nvmlDeviceGetUUID(text: Array<u8>, room: u32) { text.text(room, instance.map_or(&gpu.uuid, |own| &own.uuid))? }
    fn nvmlDeviceGetName(text: Array<u8>, room: u32) {
        text.text(room, &instance.map_or(gpu.name.clone(), |own| format!("{} MIG {}", gpu.name, own.profile)))?
    }
    fn nvmlDeviceGetMinorNumber(minor: &mut u32) { *minor = gpu.minor }
    fn nvmlDeviceGetPciInfo_v3(pci: &mut nvmlPciInfo_t) { set_bus(pci, gpu.bus as i32) }
    fn nvmlDeviceGetCudaComputeCapability(major: &mut i32, minor: &mut i32) { (*major, *minor) = gpu.cc }
    fn nvmlDeviceGetCpuAffinity(room: u32, words: Array<c_ulong>) {
        let word = |word| gpu.cpus.iter().filter(|cpu| **cpu / 64 == word).fold(0, |bits, cpu| bits | 1 << (cpu % 64));
        words.fill(&mut { room }, (0..room).map(word).collect())?
    }
    fn nvmlDeviceGetMemoryInfo_v2(memory: &mut nvmlMemory_v2_t) {
        memory.total = instance.map_or(gpu.memory_mb, |own| own.memory_mb) << 20;
        memory.used = gpu.memory_used_mb << 20;
    }

    fn nvmlDeviceGetC2cModeInfoV(mode: &mut nvmlC2cModeInfo_v1_t) {
        mode.isC2cEnabled = require(gpu.coherent, NOT_SUPPORTED).map(|()| 1)?
    }
    fn nvmlDeviceGetFieldValues(count: i32, fields: Array<nvmlFieldValue_t>) {
        // SAFETY: the caller of the C function promised `count` fields.
        let fields = unsafe { std::slice::from_raw_parts_mut(fields.0, count as usize) };
        fields.iter_mut().for_each(|field| fill_field(gpu, field))
    }

    fn nvmlDeviceGetGpuFabricInfoV(info: &mut nvmlGpuFabricInfo_v2_t) {
        require(info.version == (size_of_val(info) as u32 | 2 << 24), VERSION_MISMATCH)?;
        (info.state, info.status, info.cliqueId) = (gpu.fabric.state, gpu.fabric.status, gpu.fabric.clique);
        info.clusterUuid = u128::from_str_radix(&gpu.fabric.cluster.replace('-', ""), 16).unwrap_or(0).to_be_bytes();
    }
    fn nvmlDeviceGetNvLinkState(link: u32, state: &mut u32) { *state = link_state(gpu, link)? }
    fn nvmlDeviceGetNvLinkRemotePciInfo_v2(link: u32, pci: &mut nvmlPciInfo_t) { set_bus(pci, far_end(gpu, link)?) }
    fn nvmlDeviceGetNvLinkRemoteDeviceType(link: u32, kind: &mut u32) { *kind = if far_end(gpu, link)? < 0 { 2 } else { 0 } }

    fn nvmlDeviceGetMigMode(current: &mut u32, pending: &mut u32) {
        *current = u32::from(!gpu.mig.is_empty());
        *pending = *current;
    }
    fn nvmlDeviceGetMaxMigDeviceCount(count: &mut u32) { *count = MIG_SLOTS }
    fn nvmlDeviceGetMigDeviceHandleByIndex(slot: u32, found: &mut Handle) {
        *found = gpu.mig.get(slot as usize).and_then(|own| find(&own.uuid)).ok_or(NOT_FOUND)?
    }
    fn nvmlDeviceGetGpuInstanceId(id: &mut u32) { *id = instance.ok_or(NOT_SUPPORTED)?.id }
    fn nvmlDeviceGetComputeInstanceId(id: &mut u32) { *id = instance.map(|_| 0).ok_or(NOT_SUPPORTED)? }

    fn nvmlDeviceGetSupportedMemoryClocks(count: &mut u32, clocks: Array<u32>) { clocks.fill(count, MEMORY_CLOCKS.to_vec())? }
    fn nvmlDeviceGetSupportedGraphicsClocks(memory: u32, count: &mut u32, clocks: Array<u32>) {
        require(MEMORY_CLOCKS.contains(&memory), NOT_FOUND)?;
        clocks.fill(count, graphics_clocks(memory))?
    }
    fn nvmlDeviceSetGpuLockedClocks(lowest: u32, highest: u32) {
        require(!gpu.old, NOT_SUPPORTED).and(require(lowest == highest, INVALID_ARGUMENT))?;
        gpu.set("graphics", Some(highest))
    }
    fn nvmlDeviceSetMemoryLockedClocks(lowest: u32, highest: u32) {
        require(!gpu.old && !gpu.hopper, NOT_SUPPORTED).and(require(lowest == highest, INVALID_ARGUMENT))?;
        gpu.set("memory", Some(highest))
    }
    fn nvmlDeviceResetGpuLockedClocks() { require(!gpu.old, NOT_SUPPORTED).map(|()| gpu.set("graphics", None))? }
    fn nvmlDeviceResetMemoryLockedClocks() {
        require(!gpu.old && !gpu.hopper, NOT_SUPPORTED).map(|()| gpu.set("memory", None))?
    }
    fn nvmlDeviceSetApplicationsClocks(memory: u32, graphics: u32) {
        require(graphics_clocks(memory).contains(&graphics), INVALID_ARGUMENT)?;
        gpu.set("application", Some(graphics))
    }
    fn nvmlDeviceResetApplicationsClocks() { gpu.set("application", None) }
    fn nvmlDeviceGetPowerManagementLimit(limit: &mut u32) { *limit = gpu.get("power").unwrap_or(USUAL_MILLIWATTS) }
    fn nvmlDeviceGetEnforcedPowerLimit(limit: &mut u32) { *limit = gpu.get("power").unwrap_or(USUAL_MILLIWATTS) }
    fn nvmlDeviceGetPowerManagementLimitConstraints(lowest: &mut u32, highest: &mut u32) {
        (*lowest, *highest) = (LOWEST_MILLIWATTS, USUAL_MILLIWATTS)
    }
    fn nvmlDeviceSetPowerManagementLimit(limit: u32) {
        require((LOWEST_MILLIWATTS..=USUAL_MILLIWATTS).contains(&limit), INVALID_ARGUMENT)?;
        gpu.set("power", Some(limit).filter(|limit| *limit != USUAL_MILLIWATTS))
    }

    fn nvmlDeviceGetTotalEccErrors(_kind: u32, _counter: u32, count: &mut u64) { *count = gpu.ecc_errors }
    fn nvmlDeviceGetRetiredPagesPendingStatus(pending: &mut u32) { *pending = gpu.retirement_pending.into() }
    fn nvmlDeviceGetRemappedRows(_corrected: &mut u32, _uncorrected: &mut u32, pending: &mut u32, failed: &mut u32) {
        (*pending, *failed) = (gpu.remap_pending.into(), gpu.remap_failed.into())
    }
    fn nvmlDeviceGetTemperature(_sensor: u32, celsius: &mut u32) { *celsius = gpu.celsius }
    fn nvmlDeviceGetTemperatureThreshold(kind: u32, celsius: &mut u32) {
        require(!gpu.hopper, DEPRECATED)?;
        *celsius = if kind == 0 { 95 } else { 90 }
    }
    fn nvmlDeviceGetMarginTemperature(margin: &mut nvmlMarginTemperature_t) {
        require(gpu.hopper, NOT_SUPPORTED)?;
        require(margin.version == (size_of_val(margin) as u32 | 1 << 24), VERSION_MISMATCH)?;
        margin.marginTemperature = HIGHEST_CELSIUS - gpu.celsius as i32
    }
    fn nvmlDeviceGetCurrentClocksEventReasons(reasons: &mut u64) { *reasons = gpu.clock_reasons }

    fn nvmlDeviceGetUtilizationRates(rates: &mut nvmlUtilization_t) {
        rates.gpu = require(gpu.mig.is_empty(), NOT_SUPPORTED).map(|()| gpu.utilization)?
    }
    fn nvmlDeviceGetPowerUsage(milliwatts: &mut u32) { *milliwatts = 60_000 + gpu.utilization * 3000 }
    fn nvmlDeviceGetTotalEnergyConsumption(millijoules: &mut u64) { *millijoules = gpu.joules * 1000 }
    fn nvmlDeviceGetComputeRunningProcesses_v3(count: &mut u32, list: Array<nvmlProcessInfo_t>) {
        list.fill(count, process_list(&gpu.processes))?
    }
    fn nvmlDeviceGetGraphicsRunningProcesses_v3(count: &mut u32, list: Array<nvmlProcessInfo_t>) {
        list.fill(count, process_list(&gpu.graphics_processes))?
    }
    fn nvmlDeviceGetMPSComputeRunningProcesses_v3(count: &mut u32, list: Array<nvmlProcessInfo_t>) {
        list.fill(count, process_list(&gpu.mps_processes))?
    }
    fn nvmlDeviceGetProcessUtilization(list: Array<nvmlProcessUtilizationSample_t>, count: &mut u32, since: u64) {
        let sample = |own: &Process| nvmlProcessUtilizationSample_t {
            pid: own.pid,
            timeStamp: since + 1,
            smUtil: own.utilization,
            memUtil: 0,
            encUtil: 0,
            decUtil: 0,
        };
        require(!gpu.processes.is_empty(), NOT_FOUND)?;
        list.fill(count, gpu.processes.iter().map(sample).collect())?
    }
}
