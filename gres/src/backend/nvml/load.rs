//! What a card or a MIG instance is doing.

use std::time::{Duration, SystemTime};

use itertools::Itertools;
use nvml_wrapper::Device;
use nvml_wrapper::enums::device::UsedGpuMemory;
use nvml_wrapper::error::NvmlError;
use nvml_wrapper_sys::bindings::field_id::{
    NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_RX, NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX,
};

use super::examine::uncorrectable;
use super::raw;
use crate::backend::{Process, Stats};

/// How far back a process's own utilization is looked for.
const RECENT: Duration = Duration::from_secs(2);
/// As the scope of a field, the sum over all links.
const ALL_LINKS: u32 = u32::MAX;
/// Models whose memory the host's kernel manages, for drivers that cannot be asked.
const COHERENT_MODELS: [&str; 3] = ["GH200", "GB200", "GB300"];

pub(super) fn sample(device: &Device) -> Stats {
    // Clients of MPS are in a list of their own, and a process that both computes and draws is in two.
    let mut running = device.running_compute_processes().unwrap_or_default();
    running.extend(device.mps_running_compute_processes().unwrap_or_default());
    let mut drawing = device.running_graphics_processes().unwrap_or_default();
    drawing.retain(|process| running.iter().all(|other| other.pid != process.pid));
    let running = running.iter().chain(&drawing).unique_by(|process| process.pid).collect_vec();

    let since = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().saturating_sub(RECENT).as_micros() as u64;
    let loads = if running.is_empty() { None } else { device.process_utilization_stats(since).ok() };
    let processes = running.iter().map(|process| Process {
        pid: process.pid,
        memory_mb: match process.used_gpu_memory {
            UsedGpuMemory::Used(bytes) => Some(bytes >> 20),
            UsedGpuMemory::Unavailable => None,
        },
        utilization: loads.iter().flatten().filter(|load| load.pid == process.pid).map(|load| load.sm_util).max(),
    });
    let processes = processes.collect_vec();
    Stats {
        utilization: device.utilization_rates().ok().map(|rates| rates.gpu.min(100)),
        memory_used_mb: memory_used_mb(device, &processes),
        milliwatts: device.power_usage().ok().map(u64::from),
        limit_milliwatts: device.enforced_power_limit().ok(),
        millijoules: device.total_energy_consumption().ok(),
        celsius: raw::celsius(device).ok(),
        errors: uncorrectable(device).ok(),
        link_bytes: link_bytes(device),
        processes,
        drawing: drawing.iter().map(|process| process.pid).collect(),
    }
}

/// Where memory is unified, the card's own figure is missing, or has pages that the kernel keeps after a process ends.
fn memory_used_mb(device: &Device, processes: &[Process]) -> Option<u64> {
    let is_coherent_model = || device.name().is_ok_and(|name| COHERENT_MODELS.iter().any(|model| name.contains(model)));
    let of_processes = processes.iter().filter_map(|process| process.memory_mb).fold(0, u64::saturating_add);
    match device.memory_info() {
        Ok(_) if raw::is_coherent(device).unwrap_or(false) || is_coherent_model() => Some(of_processes),
        Ok(memory) => Some(memory.used >> 20),
        Err(NvmlError::NotSupported) => Some(of_processes),
        Err(_) => None,
    }
}

fn link_bytes(device: &Device) -> Option<u64> {
    let kibibytes = |field| u64::try_from(raw::field(device, field, ALL_LINKS).ok()?).ok();
    let sent = kibibytes(NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX)?;
    let received = kibibytes(NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_RX)?;
    Some(sent.saturating_add(received).saturating_mul(1024))
}
