//! What NVML says of one card's health.

use std::time::Duration;

use nvml_wrapper::Device;
use nvml_wrapper::enum_wrappers::device::{EccCounter, MemoryError, TemperatureThreshold};
use nvml_wrapper::error::NvmlError;
use nvml_wrapper_sys::bindings::{self as c, field_id};
use serde::{Deserialize, Serialize};

use super::handles::Nvml;
use super::raw::{self, is_unsupported};
use crate::backend::{Error, Fault, Remedy};

/// The value of field 230 for a card that does no more work until it is reset.
const RESET_NOW: i64 = 1;
/// A threshold below this is no temperature: cards with T.Limit may give an offset in its place.
const LOWEST_THRESHOLD: u32 = 50;
/// Longer than a change of clocks, during which the hardware's slow-down is reported too.
const CLOCK_CHANGE: Duration = Duration::from_millis(200);

/// One check of a card. Errors and links are left unjudged, since that takes the card's past and its neighbours.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Condition {
    pub fault: Option<Fault>,
    /// NVML's index. It is unset, like all that follows, unless the card has answered.
    pub index: Option<u32>,
    /// What the driver says must be done, if it is new enough to say.
    pub verdict: Option<Remedy>,
    /// CUDA would not start on it.
    pub is_unusable: bool,
    pub uncorrectable_errors: u64,
    /// A counter, which starts again with the card's driver.
    pub millijoules: Option<u64>,
    /// Those that are up.
    pub links: Vec<Link>,
    /// Whether MIG is on.
    pub is_sliced: bool,
    /// Each MIG device's GPU instance and UUID.
    pub instances: Vec<(u32, String)>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Link {
    pub number: u32,
    pub to_switch: bool,
    /// The PCI address of the card at the far end.
    pub peer: Option<String>,
}

impl From<Option<Fault>> for Condition {
    fn from(fault: Option<Fault>) -> Self {
        Self { fault, ..Self::default() }
    }
}

fn lost() -> Condition {
    Some(Fault::failure("the GPU is lost to the driver").needs(Remedy::Reboot)).into()
}

impl Nvml {
    pub fn examine(&self, id: &str) -> Condition {
        let Ok(handle) = self.handles.find(id) else { return lost() };
        let device = self.open(&handle);
        let errors = uncorrectable(&device);
        let celsius = raw::celsius(&device);
        let memory = device.memory_info();
        let mut answers = vec![errors.as_ref().err(), celsius.as_ref().err(), memory.as_ref().err()];
        answers.retain(|error| !error.is_some_and(is_unsupported));
        // A card that is off the bus may answer "unknown error" to everything, and never say that it is lost.
        let is_mute = !answers.is_empty() && answers.iter().all(|error| matches!(error, Some(NvmlError::Unknown)));
        if is_mute || answers.iter().any(|error| matches!(error, Some(NvmlError::GpuLost))) {
            return lost();
        }

        let action = raw::field(&device, field_id::NVML_FI_DEV_GET_GPU_RECOVERY_ACTION, 0).ok();
        let asked = action.and_then(recovery);
        let verdict = action.map(|_| asked.as_ref().map_or(Remedy::Wait, |fault| fault.remedy));
        let mut faults = Vec::from_iter(asked);
        if answers.iter().any(|error| matches!(error, Some(NvmlError::ResetRequired))) {
            faults.push(Fault::failure("the GPU needs a reset").needs(Remedy::Reset));
        }
        let uncorrectable_errors = errors.unwrap_or_else(|error| {
            if !is_unsupported(&error) {
                faults.push(Fault::warning(format!("NVML: {}", Error::from(error))));
            }
            0
        });
        faults.extend(worn_memory(&device));
        let unregistered = unregistered(&device);
        let is_unusable = unregistered.is_some() || action == Some(RESET_NOW);
        faults.extend(unregistered);
        faults.extend(overheating(&device, celsius.ok()));
        faults.extend(slowed_down(&device));
        let of_card = self.handles.all().into_iter().filter(|other| other.index == handle.index);
        Condition {
            fault: Fault::worst(faults),
            index: Some(handle.index),
            verdict,
            is_unusable,
            uncorrectable_errors,
            millijoules: device.total_energy_consumption().ok(),
            links: links_up(&device),
            is_sliced: raw::is_sliced(&device).unwrap_or(false),
            instances: of_card.filter_map(|other| Some((other.instance?, other.uuid))).collect(),
        }
    }
}

pub(super) fn uncorrectable(device: &Device) -> Result<u64, NvmlError> {
    device.total_ecc_errors(MemoryError::Uncorrected, EccCounter::Volatile)
}

pub(super) fn links_up(device: &Device) -> Vec<Link> {
    let link = |number| {
        let far_end = device.link_wrapper_for(number).remote_pci_info().ok();
        // A switch may have no address.
        let has_no_address = far_end.as_ref().is_some_and(|pci| pci.domain == u32::MAX);
        let to_switch = raw::leads_to_switch(device, number).unwrap_or(has_no_address);
        Link { number, to_switch, peer: if to_switch { None } else { far_end.as_ref().map(raw::pci_address) } }
    };
    (0..raw::MAX_LINKS).filter(|&number| raw::link_is_up(device, number).unwrap_or(false)).map(link).collect()
}

/// Field 230. It is only a warning: a job that the fault has hit is failed by its Xid, and the others may finish.
fn recovery(action: i64) -> Option<Fault> {
    let (what, remedy) = match action {
        0 => return None,
        RESET_NOW => ("a reset", Remedy::Reset),
        2 => ("a reboot of the node", Remedy::Reboot),
        3 => ("its peer traffic to be drained", Remedy::Wait),
        4 => ("a drain and a reset", Remedy::Reset),
        5 => ("the IMEX domain to be recovered", Remedy::Wait),
        _ => return Some(Fault::warning(format!("the driver asks for recovery action {action}"))),
    };
    Some(Fault::warning(format!("the driver asks for {what}")).needs(remedy))
}

fn worn_memory(device: &Device) -> Option<Fault> {
    match raw::remapped_rows(device) {
        Ok((_, true)) => Some(Fault::failure("a memory row could not be remapped").needs(Remedy::Person)),
        Ok((true, _)) => Some(Fault::warning("a memory row is remapped at the next reset").needs(Remedy::Reset)),
        _ if device.are_pages_pending_retired().unwrap_or(false) => {
            Some(Fault::warning("memory pages are retired at the next reset").needs(Remedy::Reset))
        }
        _ => None,
    }
}

/// CUDA does not start on a card that has a fabric and is not registered with it.
fn unregistered(device: &Device) -> Option<Fault> {
    let fabric = raw::fabric(device).ok()?;
    let cause = match (u32::from(fabric.state), fabric.status) {
        (c::NVML_GPU_FABRIC_STATE_NOT_SUPPORTED, _) => return None,
        (c::NVML_GPU_FABRIC_STATE_COMPLETED, 0 | c::nvmlReturn_enum_NVML_ERROR_NOT_SUPPORTED) => return None,
        (c::NVML_GPU_FABRIC_STATE_COMPLETED, status) => format!("it failed with NVML error {status}"),
        _ => "it waits for the fabric manager".to_owned(),
    };
    Some(Fault::warning(format!("not registered with the NVLink fabric: {cause}")))
}

/// The text holds the limit and not the reading, so that it stays the same from one check to the next.
fn overheating(device: &Device, celsius: Option<u32>) -> Option<Fault> {
    let shutdown;
    let slowdown;
    if let Ok(margin) = raw::thermal_margin(device)
        && let Ok(slowing) = raw::field(device, field_id::NVML_FI_DEV_TEMPERATURE_SLOWDOWN_TLIMIT, 0)
    {
        let reached = |limit: i64| (margin <= limit).then(|| format!("T.Limit {limit} C"));
        shutdown = raw::field(device, field_id::NVML_FI_DEV_TEMPERATURE_SHUTDOWN_TLIMIT, 0).ok().and_then(reached);
        slowdown = reached(slowing);
    } else {
        let reached = |kind| {
            let limit = device.temperature_threshold(kind).ok()?;
            (LOWEST_THRESHOLD..=celsius?).contains(&limit).then(|| format!("{limit} C"))
        };
        shutdown = reached(TemperatureThreshold::Shutdown);
        slowdown = reached(TemperatureThreshold::Slowdown);
    }
    if let Some(limit) = shutdown {
        return Some(Fault::failure(format!("overheating: at its shutdown limit of {limit}")));
    }
    Some(Fault::warning(format!("overheating: at its slowdown limit of {}", slowdown?)))
}

/// The hardware's brakes halve the clocks or worse. The power cap and the software's thermal limit are normal at work.
fn slowed_down(device: &Device) -> Option<Fault> {
    let has = |reasons: u64, reason: u32| reasons & u64::from(reason) != 0;
    if !has(
        raw::clock_reasons(device).ok()?,
        c::nvmlClocksThrottleReasonHwSlowdown
            | c::nvmlClocksThrottleReasonHwThermalSlowdown
            | c::nvmlClocksThrottleReasonHwPowerBrakeSlowdown,
    ) {
        return None;
    }
    std::thread::sleep(CLOCK_CHANGE);
    let reasons = raw::clock_reasons(device).ok()?;
    let causes = [
        (c::nvmlClocksThrottleReasonHwPowerBrakeSlowdown, "slowed down by the power brake"),
        (c::nvmlClocksThrottleReasonHwThermalSlowdown, "overheating: slowed down by its hardware"),
        (c::nvmlClocksThrottleReasonHwSlowdown, "slowed down by its hardware"),
    ];
    causes.into_iter().find(|(reason, _)| has(reasons, *reason)).map(|(_, text)| Fault::warning(text))
}
