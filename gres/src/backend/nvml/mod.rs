//! NVIDIA GPUs through NVML, which is loaded when first asked for.

mod discover;
mod raw;
mod tune;
mod watch;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use nvml_wrapper::error::NvmlError;
pub use tune::Clocks;
pub use watch::xid_fault;

use super::{Backend, Fault, Found, Stats};

pub struct Nvml {
    library: nvml_wrapper::Nvml,
    root: PathBuf,
    /// For each card, the NVLinks that were up when it was found.
    links: Mutex<HashMap<String, Vec<u32>>>,
}

impl Nvml {
    pub fn load(library: Option<&Path>, root: &Path) -> Result<Self, String> {
        let path = library.unwrap_or(Path::new("libnvidia-ml.so.1"));
        let library = nvml_wrapper::Nvml::builder().lib_path(path.as_os_str()).init();
        let library = library.map_err(|error| format!("cannot load NVML from {}: {}", path.display(), cause(error)))?;
        Ok(Self { library, root: root.to_owned(), links: Mutex::default() })
    }
}

fn cause(error: NvmlError) -> String {
    super::one_line(&error.to_string())
}

impl Backend for Nvml {
    fn fingerprint(&self) -> Result<Vec<Found>, String> {
        self.discover()
    }

    fn fault(&self, id: &str) -> Option<Fault> {
        self.inspect(id)
    }

    fn stats(&self, id: &str) -> Stats {
        self.sample(id)
    }
}
