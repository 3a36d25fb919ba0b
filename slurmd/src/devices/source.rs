//! Where devices come from: the GPU driver, or a plugin.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use conf::{AutoDetect, Config, NodeConfig};
use gres::backend::dcgm::Dcgm;
use gres::backend::nvml::Nvml;
use gres::backend::plugin::Plugin;
use gres::backend::{Fault, Found, Stats, Watchdog};
use gres::discovery::{self, Driver};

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
    /// Opening is tried at every survey until it works.
    driver: OnceLock<Driver>,
    watchdog: Watchdog,
    max_temperature: Option<u32>,
    pub(super) dcgm: Option<Dcgm>,
}

impl Source {
    pub(super) fn all(config: &Config, node: &NodeConfig) -> Vec<Self> {
        let (settings, method) = (&config.extras, config.gres.node(&node.name).auto_detect);
        let limit = Duration::from_secs(settings.gpu.driver_timeout_seconds.into());
        let gpus = (method != AutoDetect::Off && node.gres_count(gres::GPU) > 0).then(|| Gpus {
            method,
            root: for_node(&settings.gpu.root, node),
            library: settings.gpu.nvml_library.as_deref().map(|path| for_node(path, node)),
            driver: OnceLock::new(),
            watchdog: Watchdog::new(limit),
            max_temperature: settings.health.max_temperature,
            dcgm: Dcgm::find(Path::new("dcgmi"), limit).filter(|_| settings.health.dcgm),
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
    pub(super) fn fingerprint(&self) -> Result<Vec<Found>, String> {
        let backend = match self.driver.get() {
            Some(driver) => driver.backend.clone(),
            None => {
                let (method, root, library) = (self.method, self.root.clone(), self.library.clone());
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
        let (backend, limit) = (driver.backend.clone(), self.max_temperature);
        let card = found.parent.as_ref().unwrap_or(&found.id);
        let id = card.clone();
        let inspect = move || {
            let hot = limit.filter(|limit| backend.stats(&id).celsius.is_some_and(|celsius| celsius >= *limit));
            let hot = hot.map(|limit| Fault::warning(format!("overheating: at the site's limit of {limit} C")));
            Fault::worst(backend.fault(&id).into_iter().chain(hot))
        };
        self.watchdog.call(card, inspect).unwrap_or_else(|cause| Some(Fault::warning(cause)))
    }

    fn stats(&self, id: &str) -> Option<Stats> {
        let (backend, own) = (self.driver.get()?.backend.clone(), id.to_owned());
        self.watchdog.call(id, move || backend.stats(&own)).ok()
    }

    pub(super) fn nvml(&self) -> Option<&Arc<Nvml>> {
        self.driver.get()?.nvml.as_ref()
    }

    /// Calls NVML about one card, under the time limit.
    pub(super) fn with_nvml<T: Send + 'static>(
        &self,
        id: &str,
        work: impl FnOnce(&Nvml, &str) -> Result<T, String> + Send + 'static,
    ) -> Result<T, String> {
        let (nvml, own) = (self.nvml().ok_or("NVML is not loaded")?.clone(), id.to_owned());
        self.watchdog.call(id, move || work(&nvml, &own))?
    }
}
