//! The machine that the library pretends to be. It is read from `nvml.toml` beside the library at every call, so a test
//! changes a GPU by rewriting that file. What a caller sets is kept in files under `set/`, which outlast the caller.
//!
//! | Beside it | Is |
//! |---|---|
//! | `recovery/UUID` | Field 230 of that card, if it is not 0. It is a file so that a script can change it |
//! | `open` | Locked, shared, by every process between `nvmlInit` and `nvmlShutdown` |

use std::ffi::{CStr, OsStr};
use std::fs;
use std::os::fd::AsRawFd;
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
    /// A link is down too if either end is lost or has MIG on.
    pub links_down: Vec<u32>,
    pub links_asleep: Vec<u32>,
    pub fabric: Fabric,
    pub mig: Vec<Instance>,
    /// A card from before Volta, which has application clocks and no locks, under a driver without field 230.
    pub old: bool,
    /// A card that has T.Limit in place of temperature thresholds, and cannot lock its memory clock.
    pub hopper: bool,
    /// Its memory is the host's to manage, over NVLink-C2C.
    pub coherent: bool,

    pub utilization: u32,
    pub memory_used_mb: u64,
    pub joules: u64,
    pub celsius: u32,
    pub processes: Vec<Process>,
    pub graphics_processes: Vec<Process>,
    pub mps_processes: Vec<Process>,
    /// NVLink payload sent, and as much received.
    pub link_kib: u64,
    pub clock_reasons: u64,

    pub ecc_errors: u64,
    pub remap_pending: bool,
    pub remap_failed: bool,
    pub retirement_pending: bool,
    /// Each is delivered once, to whoever waits first. A test adds to the list, or replaces it.
    pub xids: Vec<u64>,
    /// The GPU instance that they happen in.
    pub xid_instance: Option<u32>,
    /// Calls on its handle answer "GPU is lost", or with `mute` "unknown error". So does any look-up by UUID.
    pub lost: bool,
    pub mute: bool,
    /// Calls whose names hold one of these fail, are not supported, end the process, or never return.
    pub failing: Vec<String>,
    pub unsupported: Vec<String>,
    pub crashing: Vec<String>,
    pub hanging: Vec<String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Fabric {
    pub state: u8,
    pub status: u32,
    pub cluster: String,
    pub clique: u32,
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
            links_asleep: Vec::new(),
            fabric: Fabric::default(),
            hopper: false,
            coherent: false,
            utilization: 0,
            memory_used_mb: 0,
            joules: 0,
            celsius: 35,
            processes: Vec::new(),
            graphics_processes: Vec::new(),
            mps_processes: Vec::new(),
            link_kib: 0,
            clock_reasons: 0,
            ecc_errors: 0,
            remap_pending: false,
            remap_failed: false,
            retirement_pending: false,
            xids: Vec::new(),
            xid_instance: None,
            lost: false,
            mute: false,
            unsupported: Vec::new(),
            crashing: Vec::new(),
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

/// While a process has the library open, the driver refuses to reset a card.
pub fn set_open(is_open: bool) {
    static HOLDS: Mutex<Vec<fs::File>> = Mutex::new(Vec::new());
    let mut holds = HOLDS.lock().unwrap();
    if !is_open {
        holds.pop();
    } else if let Ok(file) = fs::File::create(FOLDER.join("open")) {
        // SAFETY: flock takes no pointers.
        unsafe { libc::flock(file.as_raw_fd(), libc::LOCK_SH) };
        holds.push(file);
    }
}

impl Gpu {
    pub fn recovery_action(&self) -> u32 {
        let text = fs::read_to_string(FOLDER.join("recovery").join(&self.uuid)).unwrap_or_default();
        text.trim().parse().unwrap_or(0)
    }

    /// The first of its Xids that has not been delivered to any process.
    pub fn take_xid(&self) -> Option<u64> {
        let file = FOLDER.join(format!("{}.delivered", self.uuid));
        let text = fs::read_to_string(&file).unwrap_or_default();
        let delivered: Vec<u64> = text.lines().filter_map(|xid| xid.parse().ok()).collect();
        let count = if self.xids.starts_with(&delivered) { delivered.len() } else { 0 };
        let next = self.xids.get(count).copied();
        let now: String = self.xids.iter().take(count + 1).map(|xid| format!("{xid}\n")).collect();
        if now != text {
            fs::write(file, now).ok()?;
        }
        next
    }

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
