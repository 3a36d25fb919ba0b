//! Making a root from a registry's layers.

use std::fs::File;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};

use crate::cache::{Cache, Held, Wanted};
use crate::configuration::Configuration;
use crate::digest::Digest;
use crate::error::{Error, Result};
use crate::layer::Root;
use crate::progress::{Progress, Reporter, Size};
use crate::registry::{Descriptor, Registry};
use crate::settings::Settings;

const BLOB: &str = "blob";

pub(crate) struct Pull<'a> {
    pub settings: &'a Settings,
    pub registry: &'a Registry<'a>,
    pub reporter: &'a Reporter<'a>,
}

impl Pull<'_> {
    pub fn unpack(&self, digest: &Digest, root: &mut Root, admit: impl Fn(u64) -> Result<()>) -> Result<()> {
        let (config, layers) = self.registry.image(digest)?;
        let configuration = Configuration::parse(&self.registry.small_blob(&config)?)?;
        if !configuration.architecture.is_empty() && configuration.architecture != self.settings.architecture {
            return Err(self.registry.wrong_architecture(&[configuration.architecture]));
        }
        for (index, held) in self.download(&layers)? {
            let blob = held.folder.join(BLOB);
            let file = File::open(&blob).map_err(Error::io("open", &blob))?;
            root.apply(&layers[index].digest.to_string(), file, |bytes| {
                self.reporter.report(Progress::UnpackingLayer { number: index + 1, of: layers.len() });
                admit(bytes)
            })?;
        }
        configuration.write_into(root)
    }

    /// Several at a time, and only those that the cache lacks. Each is given with its index, in order.
    fn download(&self, layers: &[Descriptor]) -> Result<Vec<(usize, Held)>> {
        let cache = Cache::of_layers(self.settings)?;
        let total = layers.iter().map(|layer| layer.size).fold(0, u64::saturating_add);
        let arrived: Vec<AtomicU64> = layers.iter().map(|_| AtomicU64::new(0)).collect();
        let next = AtomicUsize::new(0);
        let has_failed = AtomicBool::new(false);
        let obtain = |index: usize, layer: &Descriptor| {
            let report = |bytes| {
                arrived[index].store(bytes, Relaxed);
                let done = arrived.iter().map(|bytes| bytes.load(Relaxed)).fold(0, u64::saturating_add);
                self.reporter.report(Progress::Downloading { done: Size(done), total: Size(total) });
            };
            let wanted = Wanted { key: &layer.digest.file_name(), digest: "", bytes: layer.size };
            let download = |folder: &std::path::Path| self.registry.download(layer, &folder.join(BLOB), report);
            cache.obtain(&wanted, self.reporter, download).inspect(|_| report(layer.size))
        };
        let work = || {
            let mut outcomes = Vec::new();
            while !has_failed.load(Relaxed) {
                let index = next.fetch_add(1, Relaxed);
                let Some(layer) = layers.get(index) else { break };
                let outcome = obtain(index, layer);
                has_failed.fetch_or(outcome.is_err(), Relaxed);
                outcomes.push(outcome.map(|held| (index, held)));
            }
            outcomes
        };
        let count = if self.settings.connections == 0 { layers.len() } else { self.settings.connections };
        let mut held = std::thread::scope(|scope| {
            let workers: Vec<_> = (0..count.min(layers.len())).map(|_| scope.spawn(work)).collect();
            let joined = workers.into_iter().map(|worker| worker.join());
            joined.flat_map(|ended| ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect::<Vec<_>>()
        })
        .into_iter()
        .collect::<Result<Vec<_>>>()?;
        held.sort_by_key(|(index, _)| *index);
        Ok(held)
    }
}
