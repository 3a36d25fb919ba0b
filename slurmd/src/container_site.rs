//! The parts of the configuration that bear on containers. enroot's own files are read at each start, as the user.

use conf::{Config, NodeConfig};
use proto::Bytes;
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ContainerSite {
    /// Holds enroot.conf, environ.d, mounts.d and hooks.d.
    pub folder: Bytes,
    pub execute_entrypoint: bool,
    pub names_end_with_job: bool,
    pub use_squashfuse: bool,
    pub importer: Option<Bytes>,
    /// The node's `/dev`, `/sys` and CDI files are beneath it.
    pub device_root: Bytes,
    /// What commands need inside a container: the files of the configuration, and a way to the controller.
    pub conf_files: Vec<Bytes>,
    pub slurm_user: String,
    pub uses_munge: bool,
    /// munged's, or else this node's.
    pub socket: Bytes,
}

impl ContainerSite {
    pub fn new(config: &Config, node: &NodeConfig) -> Self {
        const USUAL_MUNGE_SOCKET: &str = "/var/run/munge/munge.socket.2";
        let socket = match &config.auth {
            conf::Auth::Munge { socket } => socket.clone().unwrap_or_else(|| USUAL_MUNGE_SOCKET.into()),
            conf::Auth::Slurm => config.node_socket(&node.name, &node.hostname),
        };
        Self {
            folder: image::site_folder(&config.path).into(),
            execute_entrypoint: config.pyxis.execute_entrypoint,
            names_end_with_job: config.pyxis.names_end_with_job,
            use_squashfuse: config.pyxis.use_squashfuse,
            importer: config.pyxis.importer.clone().map(Into::into),
            device_root: config.extras.gpu.root.clone().into(),
            conf_files: config.files.iter().cloned().map(Into::into).collect(),
            slurm_user: config.slurm_user.clone(),
            uses_munge: matches!(config.auth, conf::Auth::Munge { .. }),
            socket: socket.into(),
        }
    }
}
