//! `[repair]` in trestle.toml: what is done about a faulty GPU without a person.

use std::num::NonZeroU32;
use std::path::PathBuf;

use serde::Deserialize;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Repair {
    /// How long a repair waits for the jobs in its way before it ends them. Unset, it waits until they end.
    pub wait_seconds: Option<u32>,
    pub reset: bool,
    /// Given the card's UUID. Unset, `nvidia-smi` resets it. Absolute once loaded.
    pub reset_program: Option<PathBuf>,
    /// How long the reset may take, and then again how long the card may take to become ready.
    pub reset_timeout_seconds: NonZeroU32,
    /// The level of `dcgmi diag` after a reset or a reboot, from 1 to 4. Zero runs none.
    pub test_level: u8,
    pub reboot: bool,
    /// A card that has passed its test takes jobs again. Otherwise it waits for `trestle gpus resume`.
    pub resume: bool,
    /// How many nodes may be under repair at once.
    pub max_nodes: Option<NonZeroU32>,
    /// A card is left out once it has been repaired this often within `memory_days`.
    pub max_repairs: NonZeroU32,
    /// A node with this many faults within `memory_days` is chosen last for jobs of several nodes. Zero is never.
    pub unreliable_after_faults: u8,
    pub memory_days: NonZeroU32,
}

impl Default for Repair {
    fn default() -> Self {
        Self {
            wait_seconds: None,
            reset: false,
            reset_program: None,
            reset_timeout_seconds: const { NonZeroU32::new(300).unwrap() },
            test_level: 1,
            reboot: false,
            resume: true,
            max_nodes: None,
            max_repairs: const { NonZeroU32::new(3).unwrap() },
            unreliable_after_faults: 2,
            memory_days: const { NonZeroU32::new(7).unwrap() },
        }
    }
}

impl Repair {
    /// By default a tenth of the cluster's nodes.
    pub fn most_nodes(&self, node_count: usize) -> usize {
        self.max_nodes.map_or((node_count / 10).max(1), |most| most.get() as usize)
    }

    pub fn memory_seconds(&self) -> i64 {
        i64::from(self.memory_days.get()) * 86_400
    }
}

#[cfg(test)]
mod tests {
    use super::Repair;
    use crate::Config;

    fn read(slurm_conf: &str, toml: &str) -> Result<Repair, String> {
        let config = Config::from_texts(&[("slurm.conf", slurm_conf), ("trestle.toml", toml)]);
        config.map(|config| config.extras.repair).map_err(|error| error.to_string())
    }

    #[test]
    fn nothing_is_reset_or_rebooted_unless_the_site_says_so() {
        let repair = read("NodeName=n1\nRebootProgram=/reboot", "").unwrap();
        assert!(!repair.reset && !repair.reboot);
        assert_eq!([1, 19, 500].map(|nodes| repair.most_nodes(nodes)), [1, 1, 50]);
    }

    #[test]
    fn repair_settings_that_could_not_work_are_refused() {
        for (toml, cause) in [
            ("repair.reboot = true", "needs RebootProgram"),
            ("repair.test_level = 5", "from 0 to 4"),
            ("repair.max_nodes = 0", "nonzero"),
        ] {
            let error = read("NodeName=n1", toml).unwrap_err();
            assert!(error.contains(cause), "{error}");
        }
    }
}
