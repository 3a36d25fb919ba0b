//! The library, and the handle of each card and MIG instance.
//!
//! NVML's own look-up by UUID fails as soon as any card is lost, so cards are taken by index and their handles kept.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use nvml_wrapper::Device;
use nvml_wrapper::error::NvmlError;

use super::raw;
use crate::backend::Error;

#[derive(Clone)]
pub(super) struct Handle {
    address: usize,
    /// Of its card.
    pub(super) index: u32,
    pub(super) uuid: String,
    pub(super) pci: String,
    /// For a MIG instance, the number of its GPU instance.
    pub(super) instance: Option<u32>,
}

#[derive(Default)]
struct Table {
    /// A card comes before its instances.
    by_index: HashMap<u32, Vec<Handle>>,
    /// How many cards have yet to answer `attach`.
    awaited: usize,
}

#[derive(Default)]
pub(super) struct Handles {
    table: Mutex<Table>,
    changed: Condvar,
}

impl Handles {
    fn table(&self) -> MutexGuard<'_, Table> {
        self.table.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn all(&self) -> Vec<Handle> {
        self.table().by_index.values().flatten().cloned().collect()
    }

    pub(super) fn are_awaited(&self) -> bool {
        self.table().awaited > 0
    }

    /// By UUID, or a card by its PCI address.
    pub(super) fn find(&self, id: &str) -> Result<Handle, NvmlError> {
        let mut table = self.table();
        loop {
            if let Some(handle) = table.by_index.values().flatten().find(|own| own.uuid == id || own.pci == id) {
                return Ok(handle.clone());
            }
            if table.awaited == 0 {
                return Err(NvmlError::NotFound);
            }
            table = self.changed.wait(table).unwrap_or_else(PoisonError::into_inner);
        }
    }
}

impl Handle {
    pub(super) fn is_at(&self, address: usize) -> bool {
        self.address == address
    }
}

/// While this exists, no card of the host can be reset.
pub struct Nvml {
    pub(super) library: nvml_wrapper::Nvml,
    pub(super) root: PathBuf,
    pub(super) handles: Handles,
}

impl Nvml {
    pub fn load(library: Option<&Path>, root: &Path) -> Result<Self, Error> {
        let path = library.unwrap_or(Path::new("libnvidia-ml.so.1"));
        let library = nvml_wrapper::Nvml::builder().lib_path(path.as_os_str()).init();
        let library = library.map_err(|error| Error::LoadNvml(path.to_owned(), Box::new(error.into())))?;
        Ok(Self { library, root: root.to_owned(), handles: Handles::default() })
    }

    /// Takes every card's handle, each on a thread of its own, so that a card which hangs holds up no other.
    pub fn attach(self: &Arc<Self>) -> Result<(), Error> {
        for index in 0..self.card_count()? {
            self.handles.table().awaited += 1;
            let nvml = self.clone();
            let take = move || {
                // The check of a card that has no handle says that it is lost.
                let _ = nvml.take_handles(index);
                nvml.handles.table().awaited -= 1;
                nvml.handles.changed.notify_all();
            };
            std::thread::Builder::new().spawn(take).map_err(Error::NoThread)?;
        }
        Ok(())
    }

    pub fn card_count(&self) -> Result<u32, Error> {
        self.library.device_count().map_err(|error| Error::Count(Box::new(error.into())))
    }

    /// Gives the card, and then its MIG instances.
    pub(super) fn take_handles(&self, index: u32) -> Result<Vec<Handle>, NvmlError> {
        let device = self.library.device_by_index(index)?;
        let pci = raw::pci_address(&device.pci_info()?);
        let card = Handle { address: raw::address(&device), index, uuid: device.uuid()?, pci, instance: None };
        let mut handles = vec![card.clone()];
        let slots = if raw::is_sliced(&device)? { device.mig_device_count().unwrap_or(0) } else { 0 };
        for slot in 0..slots {
            // A slot may be empty.
            let Ok(slice) = device.mig_device_by_index(slot) else { continue };
            let Ok((gpu, compute)) = raw::instance_ids(&slice) else { continue };
            let uuid = slice.uuid().ok().filter(|uuid| uuid.starts_with("MIG-"));
            let uuid = uuid.unwrap_or_else(|| format!("MIG-{}/{gpu}/{compute}", card.uuid));
            handles.push(Handle { address: raw::address(&slice), uuid, instance: Some(gpu), ..card.clone() });
        }
        self.handles.table().by_index.insert(index, handles.clone());
        Ok(handles)
    }

    pub(super) fn open(&self, handle: &Handle) -> Device<'_> {
        // SAFETY: this library gave the handle, which stays valid until the library is shut down.
        unsafe { Device::new(std::ptr::with_exposed_provenance_mut(handle.address), &self.library) }
    }

    pub(super) fn device(&self, id: &str) -> Result<Device<'_>, NvmlError> {
        Ok(self.open(&self.handles.find(id)?))
    }
}
