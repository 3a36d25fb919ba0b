//! The loaded library.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use nvml_wrapper::error::NvmlError;

use crate::backend::one_line;

pub struct Nvml {
    pub(super) library: nvml_wrapper::Nvml,
    pub(super) root: PathBuf,
    /// For each card, the NVLinks that were up when it was found.
    pub(super) links: Mutex<HashMap<String, Vec<u32>>>,
}

impl Nvml {
    pub fn load(library: Option<&Path>, root: &Path) -> Result<Self, String> {
        let path = library.unwrap_or(Path::new("libnvidia-ml.so.1"));
        let library = nvml_wrapper::Nvml::builder().lib_path(path.as_os_str()).init();
        let library = library.map_err(|error| format!("cannot load NVML from {}: {}", path.display(), cause(error)))?;
        Ok(Self { library, root: root.to_owned(), links: Mutex::default() })
    }
}

pub(super) fn cause(error: NvmlError) -> String {
    one_line(&error.to_string())
}
