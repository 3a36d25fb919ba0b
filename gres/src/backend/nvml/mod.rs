//! NVIDIA GPUs through NVML, which is loaded when first asked for.

mod discover;
mod raw;
mod tune;
mod watch;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

pub use tune::Clocks;
pub use watch::{watch_xids, xid_fault};

use super::Error;

pub struct Nvml {
    library: nvml_wrapper::Nvml,
    root: PathBuf,
    /// For each card, the NVLinks that were up when it was found.
    links: Mutex<HashMap<String, Vec<u32>>>,
}

impl Nvml {
    pub fn load(library: Option<&Path>, root: &Path) -> Result<Self, Error> {
        let path = library.unwrap_or(Path::new("libnvidia-ml.so.1"));
        let library = nvml_wrapper::Nvml::builder().lib_path(path.as_os_str()).init();
        let library = library.map_err(|error| Error::LoadNvml(path.to_owned(), Box::new(error.into())))?;
        Ok(Self { library, root: root.to_owned(), links: Mutex::default() })
    }
}
