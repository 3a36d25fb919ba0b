//! Xids, as NVML announces them.

use std::collections::HashSet;
use std::time::Duration;

use nvml_wrapper::error::NvmlError;

use super::handles::Nvml;
use super::raw;
use crate::backend::Error;
use crate::backend::xid::Xid;

/// Letting go of the driver waits this long at most for the watch to end.
const WAIT_MILLIS: u32 = 250;
/// Shorter, so that a card is watched as soon as it has a handle.
const FIRST_WAIT_MILLIS: u32 = 20;

impl Nvml {
    /// Passes on each Xid of any card, for as long as `go_on` says so.
    pub fn watch_xids(&self, go_on: &dyn Fn() -> bool, seen: &dyn Fn(Xid)) -> Result<(), Error> {
        let set = self.library.create_event_set()?;
        let mut tried = HashSet::new();
        while go_on() {
            let millis = if self.handles.are_awaited() { FIRST_WAIT_MILLIS } else { WAIT_MILLIS };
            let handles = self.handles.all();
            for card in handles.iter().filter(|handle| handle.instance.is_none()) {
                if tried.insert(card.index)
                    && let Err(error) = raw::register_for_xids(&self.open(card), &set)
                {
                    tracing::warn!("NVML does not announce the Xids of {}: {}", card.uuid, Error::from(error));
                }
            }
            match raw::wait_for_xid(&set, millis) {
                Ok((address, number, instance)) => {
                    if let Some(handle) = handles.iter().find(|handle| handle.is_at(address)) {
                        seen(Xid { card: handle.pci.clone(), number, instance: instance.or(handle.instance) });
                    }
                }
                Err(NvmlError::Timeout) => {}
                // A lost card can fail every wait at once. The periodic check names it.
                Err(_) => std::thread::sleep(Duration::from_millis(millis.into())),
            }
        }
        Ok(())
    }
}
