//! What a step is given of the node's devices, and how each task is told.

use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::Path;

use gres::backend::Vendor;
use gres::discovery::Entry;
use gres::task_bind::mask;
use itertools::Itertools;
use proto::Environment;
use serde::{Deserialize, Serialize};

use super::mps::Control;

const CUDA: &str = "CUDA_VISIBLE_DEVICES";
const ROCR: &str = "ROCR_VISIBLE_DEVICES";
const LEVEL_ZERO: &str = "ZE_AFFINITY_MASK";
const OPENCL: &str = "GPU_DEVICE_ORDINAL";
const NVIDIA_MAJOR: u32 = 195;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct DeviceNumber {
    pub(crate) block: bool,
    pub(crate) major: u32,
    pub(crate) minor: u32,
}

impl DeviceNumber {
    /// An NVIDIA file that is missing is known by its name, so that it is fenced when it comes back.
    pub(super) fn of(file: &Path) -> Option<Self> {
        let Ok(metadata) = file.metadata() else {
            let minor = file.file_name()?.to_str()?.strip_prefix("nvidia")?.parse().ok()?;
            return Some(Self { block: false, major: NVIDIA_MAJOR, minor });
        };
        let kind = metadata.file_type();
        let number = metadata.rdev();
        let block = kind.is_block_device();
        (block || kind.is_char_device()).then(|| Self { block, major: libc::major(number), minor: libc::minor(number) })
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Grant {
    /// The device files that the step must not open.
    pub(crate) denied: Vec<DeviceNumber>,
    /// Lines for the step's standard error.
    pub(crate) notes: Vec<String>,
    pub(super) gpus: Vec<Gpu>,
    /// For every task. One without a value is removed.
    pub(super) variables: Vec<(String, Option<String>)>,
    /// Set only where the task has inherited them.
    pub(super) corrections: Vec<(String, Option<String>)>,
    pub(crate) mps: Option<Control>,
    pub(super) binds_closest: bool,
    pub(super) verbose: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Gpu {
    pub(super) place: u32,
    /// Its number among the node's GPUs.
    pub(super) index: u32,
    /// Its number among those that the step's runtime finds.
    pub(super) position: u32,
    /// Used in place of the position.
    pub(super) uuid: Option<String>,
    pub(super) cores: Vec<u32>,
    pub(super) variables: Vec<String>,
    /// How many tiles the card has, and which of them the step holds.
    pub(super) tile_count: u32,
    pub(super) tiles: Vec<u32>,
}

/// The variables that name a GPU: those of gres.conf's flags, else its vendor's, else all.
pub(super) fn variables_of(entry: &Entry) -> Vec<&'static str> {
    let flags = entry.flags;
    let flagged =
        [(CUDA, flags.nvidia_env), (ROCR, flags.amd_env), (LEVEL_ZERO, flags.intel_env), (OPENCL, flags.opencl_env)];
    let flagged: Vec<&str> = flagged.into_iter().filter(|(_, set)| *set).map(|(name, _)| name).collect();
    match entry.found.as_ref().and_then(|found| found.vendor) {
        _ if flags.no_gpu_env || !flagged.is_empty() => flagged,
        Some(Vendor::Nvidia) => vec![CUDA],
        Some(Vendor::Amd) => vec![ROCR],
        Some(Vendor::Intel) => vec![LEVEL_ZERO],
        None => vec![CUDA, ROCR, LEVEL_ZERO, OPENCL],
    }
}

fn set(environment: &mut Environment, name: &str, value: Option<&String>) {
    match value {
        Some(value) => environment.set(name, value),
        None => environment.remove(name),
    }
}

impl Gpu {
    fn value(&self, variable: &str, composite: bool) -> String {
        match (variable, &self.uuid) {
            (LEVEL_ZERO, _) if self.tile_count > 1 && composite => {
                self.tiles.iter().map(|tile| format!("{}.{tile}", self.position)).join(",")
            }
            (LEVEL_ZERO, _) if self.tile_count > 1 => {
                self.tiles.iter().map(|tile| self.position * self.tile_count + tile).join(",")
            }
            // The partitions of an AMD card share its UUID, so ROCm can be told of one only by number.
            (ROCR, Some(uuid)) if uuid.contains('/') => self.position.to_string(),
            (CUDA | ROCR, Some(uuid)) => uuid.clone(),
            _ => self.position.to_string(),
        }
    }
}

impl Grant {
    /// Under `--gpu-bind=closest`, the places of the GPUs beside these cores, if there are any.
    pub(crate) fn closest(&self, cores: &[u32]) -> Option<Vec<u32>> {
        let beside = self.gpus.iter().filter(|gpu| gpu.cores.iter().any(|core| cores.contains(core)));
        Some(beside.map(|gpu| gpu.place).collect::<Vec<_>>()).filter(|places| self.binds_closest && !places.is_empty())
    }

    /// A task that is bound to none of the step's GPUs sees them all. Gives the line that `verbose` asks for.
    pub(crate) fn set_variables(&self, bound: &[u32], environment: &mut Environment) -> Option<String> {
        for (name, value) in &self.corrections {
            if environment.get(name).is_some() {
                set(environment, name, value.as_ref());
            }
        }
        for (name, value) in &self.variables {
            set(environment, name, value.as_ref());
        }
        let unbound = !self.gpus.iter().any(|gpu| bound.contains(&gpu.place));
        let seen: Vec<&Gpu> = self.gpus.iter().filter(|gpu| unbound || bound.contains(&gpu.place)).collect();
        let hierarchy = environment.get("ZE_FLAT_DEVICE_HIERARCHY");
        let composite = hierarchy.is_some_and(|value| value.eq_ignore_ascii_case("COMPOSITE"));
        for name in [CUDA, ROCR, LEVEL_ZERO, OPENCL] {
            let named = seen.iter().filter(|gpu| gpu.variables.iter().any(|own| own == name));
            let value = named.map(|gpu| gpu.value(name, composite)).join(",");
            if value.is_empty() {
                continue;
            }
            environment.set(name, value);
            // Left to itself CUDA counts the fastest card first, and the numbers would name other cards.
            if name == CUDA {
                environment.suggest("CUDA_DEVICE_ORDER", "PCI_BUS_ID");
            }
        }
        if !self.verbose || seen.is_empty() {
            return None;
        }
        let indexes: Vec<u32> = seen.iter().map(|gpu| gpu.index).collect();
        let all: Vec<u32> = self.gpus.iter().map(|gpu| gpu.index).collect();
        let masks = format!("usable_gres={}; bit_alloc={}", mask(&indexes), mask(&all));
        let global = indexes.iter().join(",");
        let local = seen.iter().map(|gpu| gpu.position).join(",");
        Some(format!("gpu-bind: {masks}; local_inx={}; global_list={global}; local_list={local}", all.len()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tiles_are_named_in_the_form_that_the_job_uses() {
        let card = |position, tiles: &[u32]| Gpu {
            position,
            variables: vec![LEVEL_ZERO.into()],
            tile_count: 2,
            tiles: tiles.to_vec(),
            ..Gpu::default()
        };
        let grant = Grant { gpus: vec![card(0, &[1]), card(1, &[0, 1])], ..Grant::default() };
        for (hierarchy, expected) in [("FLAT", "1,2,3"), ("COMPOSITE", "0.1,1.0,1.1")] {
            let mut environment = Environment::from_iter([("ZE_FLAT_DEVICE_HIERARCHY", hierarchy)]);
            grant.set_variables(&[], &mut environment);
            assert_eq!((environment.get(LEVEL_ZERO), environment.iter().count()), (Some(expected.as_ref()), 2));
        }
    }
}
