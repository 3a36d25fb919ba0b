//! What a connection to the controller's port is for.

use serde::{Deserialize, Serialize};

use crate::Bytes;

/// The first frame after authentication.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Opening {
    /// A node daemon's messages follow.
    Node,
    /// One command's requests follow. An empty frame ends them and is answered by one, after which the connection can
    /// be opened again. The ids are believed only of a holder of slurm.key; munge gives its own.
    Command { uid: u32, gid: u32, host: String },
    /// Answered by [`ConfigFiles`], for a host that has none.
    Configuration,
}

message! {
    pub struct ConfigFiles {
        pub files: Vec<ConfigFile>,
        /// Why there are none.
        pub refusal: Option<String>,
    }

    pub struct ConfigFile {
        /// Relative to the folder of slurm.conf.
        pub name: String,
        pub content: Bytes,
        pub executable: bool,
    }
}

wire!(Opening, ConfigFiles);
