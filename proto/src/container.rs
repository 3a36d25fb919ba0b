//! The container that a step is to run in, as the `--container-*` options describe it.

use serde::{Deserialize, Serialize};

use crate::Bytes;

message! {
    /// A switch that is unset follows the site.
    pub struct Container {
        /// As typed. A relative path counts from the step's working folder on the host.
        pub image: Option<Bytes>,
        pub name: Option<String>,
        pub mode: NameMode,
        /// In place of an image or a name: join a container that the job is running on the node, else run on the host.
        pub of_the_job: bool,
        pub mounts: Vec<Mount>,
        pub work_dir: Option<Bytes>,
        /// Absolute.
        pub save: Option<Bytes>,
        pub mount_home: Option<bool>,
        pub remap_root: Option<bool>,
        pub writable: Option<bool>,
        pub entrypoint: Option<bool>,
        pub entrypoint_log: bool,
        /// The variables in which the job's value beats the image's.
        pub kept_variables: Vec<String>,
        pub unshare: Vec<Namespace>,
        /// srun's standard error is a terminal, on which to show how a pull goes.
        pub show_progress: bool,
    }

    pub struct Mount {
        /// A path on the host, `tmpfs` or `umount`.
        pub source: Bytes,
        /// Unset for the source's own path.
        pub target: Option<Bytes>,
        pub flags: Vec<String>,
    }
}

/// What follows the colon of `--container-name`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum NameMode {
    #[default]
    Auto,
    Create,
    Exec,
    NoExec,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::EnumString, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Namespace {
    Net,
    Ipc,
    Uts,
}
