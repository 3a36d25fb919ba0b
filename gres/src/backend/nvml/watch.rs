//! Health, load and Xid events.

use std::sync::PoisonError;
use std::time::{Duration, SystemTime};

use nvml_wrapper::Device;
use nvml_wrapper::enum_wrappers::device::{EccCounter, MemoryError, TemperatureSensor, TemperatureThreshold};
use nvml_wrapper::enums::device::UsedGpuMemory;
use nvml_wrapper::enums::event::XidError;
use nvml_wrapper::error::NvmlError;

use super::tune::is_unsupported;
use super::{Nvml, discover, raw};
use crate::backend::{Backend, Error, Fault, Found, Process, Stats};

/// How far back a process's own utilization is looked for.
const RECENT: Duration = Duration::from_secs(2);

/// What an Xid says of the card. The application's own say nothing, as in NVIDIA's Kubernetes plugin; the failures are
/// those that DCGM fails a GPU on.
pub fn xid_fault(xid: u64) -> Option<Fault> {
    let meaning = match xid {
        13 | 31 | 43 | 45 | 68 | 109 => return None,
        48 => "double-bit ECC error",
        64 => "a memory row or page could not be taken out of use",
        74 => "NVLink error",
        79 => "the GPU has fallen off the bus",
        95 => "uncontained ECC error",
        119 | 120 => "GSP error",
        140 => "unrecovered ECC error",
        63 => return Some(Fault::warning("Xid 63: a memory row or page was taken out of use")),
        94 => return Some(Fault::warning("Xid 94: contained ECC error")),
        _ => return Some(Fault::warning(format!("Xid {xid}"))),
    };
    Some(Fault::failure(format!("Xid {xid}: {meaning}")))
}

fn uncorrectable(device: &Device) -> Result<u64, NvmlError> {
    device.total_ecc_errors(MemoryError::Uncorrected, EccCounter::Volatile)
}

fn unreachable(error: NvmlError) -> Option<Fault> {
    match error {
        _ if is_unsupported(&error) => None,
        NvmlError::GpuLost | NvmlError::NotFound => Some(Fault::failure("the GPU is lost to the driver")),
        NvmlError::ResetRequired => Some(Fault::failure("the GPU needs a reset")),
        other => Some(Fault::warning(format!("NVML: {}", Error::from(other)))),
    }
}

impl Backend for Nvml {
    fn fingerprint(&self) -> Result<Vec<Found>, Error> {
        discover::discover(self)
    }

    fn fault(&self, id: &str) -> Option<Fault> {
        let device = match self.library.device_by_uuid(id) {
            Ok(device) => device,
            Err(error) => return unreachable(error),
        };
        let mut faults = Vec::new();
        match uncorrectable(&device) {
            Ok(0) => {}
            Ok(count) => faults.push(Fault::failure(format!("{count} uncorrectable ECC errors"))),
            Err(error) => faults.extend(unreachable(error)),
        }
        match raw::remapped_rows(&device) {
            Ok((_, true)) => faults.push(Fault::failure("a memory row could not be remapped")),
            Ok((true, _)) => faults.push(Fault::warning("a memory row is remapped at the next reset")),
            _ => {}
        }
        if device.are_pages_pending_retired().unwrap_or(false) {
            faults.push(Fault::warning("memory pages are retired at the next reset"));
        }
        let links = self.links.lock().unwrap_or_else(PoisonError::into_inner).get(id).cloned().unwrap_or_default();
        if let Some(link) = links.iter().find(|&&link| matches!(device.link_wrapper_for(link).is_active(), Ok(false))) {
            faults.push(Fault::warning(format!("NVLink {link} is down")));
        }
        if let Ok(celsius) = device.temperature(TemperatureSensor::Gpu) {
            let reached = |kind| device.temperature_threshold(kind).ok().filter(|limit| (1..=celsius).contains(limit));
            // The text holds the limit and not the reading, so that it stays the same from one check to the next.
            if let Some(limit) = reached(TemperatureThreshold::Shutdown) {
                faults.push(Fault::failure(format!("overheating: at its shutdown limit of {limit} C")));
            } else if let Some(limit) = reached(TemperatureThreshold::Slowdown) {
                faults.push(Fault::warning(format!("overheating: at its slowdown limit of {limit} C")));
            }
        }
        Fault::worst(faults)
    }

    fn stats(&self, id: &str) -> Stats {
        let Ok(device) = self.library.device_by_uuid(id) else { return Stats::default() };
        let running = device.running_compute_processes().unwrap_or_default();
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
        Stats {
            utilization: device.utilization_rates().ok().map(|rates| rates.gpu.min(100)),
            memory_used_mb: device.memory_info().ok().map(|memory| memory.used >> 20),
            milliwatts: device.power_usage().ok().map(u64::from),
            millijoules: device.total_energy_consumption().ok(),
            celsius: device.temperature(TemperatureSensor::Gpu).ok(),
            errors: uncorrectable(&device).ok(),
            link_bytes: None,
            processes: processes.collect(),
        }
    }
}

/// Passes on each Xid of these cards, for as long as `go_on` says so.
pub fn watch_xids(
    nvml: &Nvml,
    cards: &[String],
    go_on: &dyn Fn() -> bool,
    seen: &dyn Fn(&str, u64),
) -> Result<(), Error> {
    let set = nvml.library.create_event_set()?;
    for id in cards {
        let card = nvml.library.device_by_uuid(id.as_str());
        if let Err(error) = card.and_then(|card| raw::register_for_xids(&card, &set)) {
            tracing::warn!("Xid errors of {id} cannot be watched: {}", Error::from(error));
        }
    }
    while go_on() {
        match set.wait(1000) {
            Ok(event) => {
                if let (Ok(id), Some(XidError::Value(xid))) = (event.device.uuid(), event.event_data) {
                    seen(&id, xid);
                }
            }
            Err(NvmlError::Timeout) => {}
            // A lost card fails every wait at once. The periodic check names it.
            Err(_) => std::thread::sleep(Duration::from_secs(1)),
        }
    }
    Ok(())
}
