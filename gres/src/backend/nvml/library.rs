//! The loaded library.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::backend::Error;

pub struct Nvml {
    pub(super) library: nvml_wrapper::Nvml,
    pub(super) root: PathBuf,
    /// For each card, the NVLinks that were up when it was found.
    pub(super) links: Mutex<HashMap<String, Vec<u32>>>,
}

impl Nvml {
    pub fn load(library: Option<&Path>, root: &Path) -> Result<Self, Error> {
        let path = library.unwrap_or(Path::new("libnvidia-ml.so.1"));
        let library = nvml_wrapper::Nvml::builder().lib_path(path.as_os_str()).init();
        let library = library.map_err(|error| Error::LoadNvml(path.to_owned(), Box::new(error.into())))?;
        Ok(Self { library, root: root.to_owned(), links: Mutex::default() })
    }
}
