//! Event sets, which deliver the Xids that nvml.toml lists.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use nvml_wrapper_sys::bindings::nvmlEventData_t;

use crate::{Handle, Status, machine, on_device};

const TIMEOUT: Status = 10;
const XID: u64 = 0x8;

/// For each registered card, how many of its Xids have been delivered.
#[derive(Default)]
struct Set(BTreeMap<Handle, usize>);

impl Set {
    fn next(&mut self) -> Option<(Handle, u64)> {
        let machine = machine::read()?;
        self.0.iter_mut().find_map(|(device, delivered)| {
            let xid = *machine.gpu.get(device - 1)?.xids.get(*delivered)?;
            *delivered += 1;
            Some((*device, xid))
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
        set.0.insert(device, 0);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn nvmlEventSetWait_v2(set: &mut Set, event: &mut nvmlEventData_t, millis: u32) -> Status {
    let start = Instant::now();
    while start.elapsed() < Duration::from_millis(millis.into()) {
        if let Some((device, xid)) = set.next() {
            (event.device, event.eventType, event.eventData) = (std::ptr::without_provenance_mut(device), XID, xid);
            return 0;
        }
        std::thread::sleep(Duration::from_millis(50));
    }
    TIMEOUT
}
