//! The machine that the library pretends to be. It is read from `nvml.toml` beside the library at every call, so a test
//! changes a GPU by rewriting that file. What a caller sets is kept in files under `set/`, which outlast the caller.

use std::ffi::{CStr, OsStr};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};

use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Machine {
    /// In NVML's order.
    pub gpu: Vec<Gpu>,
}

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Gpu {
    pub uuid: String,
    pub name: String,
    pub minor: u32,
    pub bus: u32,
    pub memory_mb: u64,
    pub cc: (i32, i32),
    pub cpus: Vec<u32>,
    /// The far end of each NVLink: a GPU's bus, or -1 for a switch.
    pub links: Vec<i32>,
    pub links_down: Vec<u32>,
    pub mig: Vec<Instance>,
    /// A card from before Volta, which has application clocks and no locks.
    pub old: bool,

    pub utilization: u32,
    pub memory_used_mb: u64,
    pub joules: u64,
    pub celsius: u32,
    pub processes: Vec<Process>,

    pub ecc_errors: u64,
    pub remap_pending: bool,
    pub remap_failed: bool,
    pub retirement_pending: bool,
    /// Each is delivered once to every event set.
    pub xids: Vec<u64>,
    pub lost: bool,
    /// Calls whose names hold one of these fail, or do not return until it is taken off the list.
    pub failing: Vec<String>,
    pub hanging: Vec<String>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Instance {
    pub uuid: String,
    pub profile: String,
    pub id: u32,
    pub memory_mb: u64,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Process {
    pub pid: u32,
    pub memory_mb: u64,
    pub utilization: u32,
}

impl Default for Gpu {
    fn default() -> Self {
        Self {
            uuid: String::new(),
            name: "NVIDIA A100-SXM4-40GB".into(),
            minor: 0,
            bus: 0,
            memory_mb: 40960,
            cc: (8, 0),
            cpus: Vec::new(),
            links: Vec::new(),
            links_down: Vec::new(),
            mig: Vec::new(),
            old: false,
            utilization: 0,
            memory_used_mb: 0,
            joules: 0,
            celsius: 35,
            processes: Vec::new(),
            ecc_errors: 0,
            remap_pending: false,
            remap_failed: false,
            retirement_pending: false,
            xids: Vec::new(),
            lost: false,
            failing: Vec::new(),
            hanging: Vec::new(),
        }
    }
}

/// The folder of the name that the library was loaded by, which may be a link.
static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    // SAFETY: `Dl_info` is plain data, the address is in this library, and the name lives as long as the library.
    let name = unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        assert_ne!(libc::dladdr(read as *const libc::c_void, &mut info), 0);
        CStr::from_ptr(info.dli_fname)
    };
    Path::new(OsStr::from_bytes(name.to_bytes())).with_file_name("")
});

/// Nothing if the file is not there, which stands for a driver that is not loaded.
pub fn read() -> Option<Arc<Machine>> {
    static LAST: Mutex<Option<(String, Arc<Machine>)>> = Mutex::new(None);
    let text = fs::read_to_string(FOLDER.join("nvml.toml")).ok()?;
    let mut last = LAST.lock().unwrap();
    if last.as_ref().is_none_or(|(known, _)| *known != text) {
        let machine = toml::from_str(&text).unwrap_or_else(|error| panic!("nvml.toml: {error}"));
        *last = Some((text, Arc::new(machine)));
    }
    last.as_ref().map(|(_, machine)| machine.clone())
}

impl Gpu {
    fn file(&self, setting: &str) -> PathBuf {
        FOLDER.join("set").join(format!("{}.{setting}", self.uuid))
    }

    pub fn get(&self, setting: &str) -> Option<u32> {
        fs::read_to_string(self.file(setting)).ok()?.trim().parse().ok()
    }

    /// A setting that is at its default has no file.
    pub fn set(&self, setting: &str, value: Option<u32>) {
        let _ = fs::create_dir(FOLDER.join("set"));
        let _ = match value {
            Some(value) => fs::write(self.file(setting), format!("{value}\n")),
            None => fs::remove_file(self.file(setting)),
        };
    }
}
