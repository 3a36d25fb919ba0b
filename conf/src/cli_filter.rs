//! `CliFilterPlugins` and `CliFilterParameters`.

use std::path::{Path, PathBuf};

use crate::Error;
use crate::units::items;
use crate::values::{Values, plugin};

/// Something that sbatch, srun and salloc show their options to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CliFilter {
    /// With the script's path.
    Lua(PathBuf),
    /// `~/.slurm/defaults`.
    UserDefaults,
}

impl CliFilter {
    /// In the order in which they run. `slurm_conf` is that file's path.
    pub(crate) fn read(values: &mut Values, slurm_conf: &Path) -> Result<Vec<Self>, Error> {
        let parameters = values.words("CliFilterParameters", &["cli_filter_lua_path"])?;
        let folder = slurm_conf.parent().unwrap_or(slurm_conf);
        let script = folder.join(parameters.value("cli_filter_lua_path").unwrap_or("cli_filter.lua"));
        let mut filters = Vec::new();
        for name in items(&values.text("CliFilterPlugins")).map(plugin) {
            match name.to_ascii_lowercase().as_str() {
                "none" => {}
                "lua" => filters.push(Self::Lua(script.clone())),
                "user_defaults" => filters.push(Self::UserDefaults),
                _ => {
                    let text = format!("CliFilterPlugins={name}: only lua and user_defaults run");
                    values.unsupported("CliFilterPlugins", text);
                }
            }
        }
        Ok(filters)
    }
}
