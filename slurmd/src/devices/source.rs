//! What names a device, and where devices come from: the GPU driver, or a plugin.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use conf::{AutoDetect, Config, NodeConfig};
use gres::backend::Stats;
use gres::backend::dcgm::Dcgm;
use gres::backend::kernel_log::KernelLog;
use gres::backend::plugin::Plugin;
use gres::backend::xid::Xid;
use gres::discovery::Entry;
use serde::{Deserialize, Serialize};

use super::driver::{Access, Call, Driver, IfReleased, Settings};

/// Names a device for good, whatever its place. Two plugins may use the same ids.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Key {
    pub(super) name: String,
    pub(super) id: String,
}

impl Key {
    pub(super) fn of(entry: &Entry) -> Self {
        Self { name: entry.device.name.clone(), id: entry.id.clone() }
    }
}

/// A path from trestle.toml, in which `%n` is the node's name.
pub(super) fn for_node(path: &Path, node: &NodeConfig) -> PathBuf {
    path.to_string_lossy().replace("%n", &node.name).into()
}

pub(super) enum Source {
    Gpus(Box<Gpus>),
    Plugin(Plugin),
}

pub(super) struct Gpus {
    pub(super) driver: Driver,
    pub(super) announced: Mutex<Announced>,
    /// Held for the length of a scan, so that an older listing cannot replace a newer.
    pub(super) scanning: Mutex<()>,
    dcgm: Option<Dcgm>,
}

/// Where Xids wait to be taken in.
pub(super) struct Announced {
    pub(super) events: Receiver<Xid>,
    pub(super) kernel_log: KernelLog,
    pub(super) has_read_log: bool,
}

impl Source {
    pub(super) fn all(config: &Config, node: &NodeConfig, access: Arc<Access>) -> Vec<Self> {
        let settings = &config.extras;
        let method = config.gres.node(&node.name).auto_detect;
        let is_detected = method != AutoDetect::Off && node.gres_count(gres::GPU) > 0;
        let gpus = is_detected.then(|| Box::new(Gpus::new(config, node, method, access)));
        let plugins = settings.device_plugins.iter().filter(|plugin| plugin.nodes.contains(&node.name));
        let plugins = plugins.map(|plugin| Plugin {
            name: plugin.name.clone(),
            node: node.name.clone(),
            program: plugin.program.clone(),
            arguments: plugin.args.clone(),
            limit: Duration::from_secs(plugin.timeout_seconds.into()),
        });
        gpus.map(Self::Gpus).into_iter().chain(plugins.map(Self::Plugin)).collect()
    }

    /// The GRES name of its devices.
    pub(super) fn name(&self) -> &str {
        match self {
            Self::Gpus(_) => gres::GPU,
            Self::Plugin(plugin) => &plugin.name,
        }
    }

    /// What the ledger knows it by.
    pub(super) fn label(&self) -> String {
        match self {
            Self::Gpus(_) => "driver".into(),
            Self::Plugin(plugin) => format!("{} {}", plugin.name, plugin.program.display()),
        }
    }

    pub(super) fn gpus(&self) -> Option<&Gpus> {
        match self {
            Self::Gpus(gpus) => Some(gpus),
            Self::Plugin(_) => None,
        }
    }

    /// A device that does not answer is left out. The health check names it.
    pub(super) fn stats(&self, ids: &[String]) -> Vec<(String, Stats)> {
        match self {
            Self::Gpus(gpus) => ids.iter().filter_map(|id| Some((id.clone(), gpus.stats(id)?))).collect(),
            Self::Plugin(plugin) => {
                let stats = plugin.stats().inspect_err(|cause| tracing::debug!("{cause}")).unwrap_or_default();
                stats.into_iter().filter(|(id, _)| ids.contains(id)).collect()
            }
        }
    }
}

impl Gpus {
    fn new(config: &Config, node: &NodeConfig, method: AutoDetect, access: Arc<Access>) -> Self {
        let extras = &config.extras;
        let limit = Duration::from_secs(extras.gpu.driver_timeout_seconds.into());
        let settings = Settings {
            method,
            root: for_node(&extras.gpu.root, node),
            library: extras.gpu.nvml_library.as_deref().map(|path| for_node(path, node)),
            max_temperature: extras.health.max_temperature,
        };
        let (xids, events) = mpsc::channel();
        let announced = Announced { events, kernel_log: KernelLog::new(&settings.root), has_read_log: false };
        Self {
            driver: Driver::new(settings, limit, access, xids),
            announced: Mutex::new(announced),
            scanning: Mutex::default(),
            dcgm: if extras.health.dcgm { Dcgm::find(Path::new("dcgmi"), limit) } else { None },
        }
    }

    fn stats(&self, id: &str) -> Option<Stats> {
        self.driver.call(id, Call::Stats, IfReleased::Skip).ok()
    }

    /// DCGM has no cards where NVML has none.
    pub(super) fn dcgm(&self) -> Option<&Dcgm> {
        if self.driver.has_nvml() { self.dcgm.as_ref() } else { None }
    }
}
