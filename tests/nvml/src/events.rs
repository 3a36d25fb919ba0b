//! Event sets, which deliver the Xids that nvml.toml lists.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use nvml_wrapper_sys::bindings::nvmlEventData_t;

use crate::{Handle, Status, machine, on_device};

const TIMEOUT: Status = 10;
const XID: u64 = 0x8;

/// The registered cards.
#[derive(Default)]
struct Set(BTreeSet<Handle>);

impl Set {
    fn next(&self) -> Option<nvmlEventData_t> {
        let machine = machine::read()?;
        self.0.iter().find_map(|&device| {
            let gpu = machine.gpu.get(device - 1)?;
            Some(nvmlEventData_t {
                device: std::ptr::without_provenance_mut(device),
                eventType: XID,
                eventData: gpu.take_xid()?,
                gpuInstanceId: gpu.xid_instance.unwrap_or(u32::MAX),
                computeInstanceId: gpu.xid_instance.map_or(u32::MAX, |_| 0),
            })
        })
    }
}

#[unsafe(no_mangle)]
extern "C" fn nvmlEventSetCreate(set: &mut *mut Set) -> Status {
    *set = Box::into_raw(Box::default());
    0
}

#[unsafe(no_mangle)]
extern "C" fn nvmlEventSetFree(_set: Box<Set>) -> Status {
    0
}

#[unsafe(no_mangle)]
extern "C" fn nvmlDeviceRegisterEvents(device: Handle, _kinds: u64, set: &mut Set) -> Status {
    on_device("nvmlDeviceRegisterEvents", device, |_, _| {
        set.0.insert(device);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn nvmlEventSetWait_v2(set: &mut Set, event: &mut nvmlEventData_t, millis: u32) -> Status {
    let start = Instant::now();
    while start.elapsed() < Duration::from_millis(millis.into()) {
        if let Some(next) = set.next() {
            *event = next;
            return 0;
        }
        std::thread::sleep(Duration::from_millis(50));
    }
    TIMEOUT
}
