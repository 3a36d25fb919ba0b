//! What names a device, and where devices come from: the GPU driver, or a plugin.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use conf::{AutoDetect, Config, NodeConfig};
use gres::backend::dcgm::Dcgm;
use gres::backend::nvml::Nvml;
use gres::backend::plugin::Plugin;
use gres::backend::{Error, Fault, Found, Stats, Watchdog};
use gres::discovery::{self, Driver, Entry};
use serde::{Deserialize, Serialize};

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
    Gpus(Gpus),
    Plugin(Plugin),
}

pub(super) struct Gpus {
    method: AutoDetect,
    root: PathBuf,
    library: Option<PathBuf>,
    /// Opening is tried at every scan until it works.
    driver: OnceLock<Driver>,
    watchdog: Watchdog,
    max_temperature: Option<u32>,
    dcgm: Option<Dcgm>,
}

impl Source {
    pub(super) fn all(config: &Config, node: &NodeConfig) -> Vec<Self> {
        let settings = &config.extras;
        let method = config.gres.node(&node.name).auto_detect;
        let limit = Duration::from_secs(settings.gpu.driver_timeout_seconds.into());
        let gpus = (method != AutoDetect::Off && node.gres_count(gres::GPU) > 0).then(|| Gpus {
            method,
            root: for_node(&settings.gpu.root, node),
            library: settings.gpu.nvml_library.as_deref().map(|path| for_node(path, node)),
            driver: OnceLock::new(),
            watchdog: Watchdog::new(limit),
            max_temperature: settings.health.max_temperature,
            dcgm: if settings.health.dcgm { Dcgm::find(Path::new("dcgmi"), limit) } else { None },
        });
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
    pub(super) fn fingerprint(&self) -> Result<Vec<Found>, Error> {
        let backend = match self.driver.get() {
            Some(driver) => driver.backend.clone(),
            None => {
                let method = self.method;
                let root = self.root.clone();
                let library = self.library.clone();
                let (_, driver) =
                    self.watchdog.call("", move || discovery::open(method, &root, library.as_deref()))??;
                self.driver.get_or_init(|| driver).backend.clone()
            }
        };
        self.watchdog.call("", move || backend.fingerprint())?
    }

    /// A MIG instance is as well as its card.
    pub(super) fn fault(&self, found: &Found) -> Option<Fault> {
        let Some(driver) = self.driver.get() else { return Some(Fault::warning("its driver cannot be reached")) };
        let backend = driver.backend.clone();
        let limit = self.max_temperature;
        let id = found.card().to_owned();
        let inspect = move || {
            let hot = limit.filter(|limit| backend.stats(&id).celsius.is_some_and(|celsius| celsius >= *limit));
            let hot = hot.map(|limit| Fault::warning(format!("overheating: at the site's limit of {limit} C")));
            Fault::worst(backend.fault(&id).into_iter().chain(hot))
        };
        self.watchdog.call(found.card(), inspect).unwrap_or_else(|cause| Some(Fault::warning(cause.to_string())))
    }

    fn stats(&self, id: &str) -> Option<Stats> {
        let backend = self.driver.get()?.backend.clone();
        let own = id.to_owned();
        self.watchdog.call(id, move || backend.stats(&own)).ok()
    }

    pub(super) fn nvml(&self) -> Option<&Arc<Nvml>> {
        self.driver.get()?.nvml.as_ref()
    }

    /// DCGM numbers GPUs as NVML does, so it is of no use without that.
    pub(super) fn dcgm(&self) -> Option<&Dcgm> {
        self.nvml().and(self.dcgm.as_ref())
    }

    /// Calls NVML about one card, under the time limit.
    pub(super) fn with_nvml<T: Send + 'static>(
        &self,
        id: &str,
        work: impl FnOnce(&Nvml, &str) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let nvml = self.nvml().ok_or(Error::NoNvml)?.clone();
        let own = id.to_owned();
        self.watchdog.call(id, move || work(&nvml, &own))?
    }
}
