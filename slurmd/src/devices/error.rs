//! Why a device could not be made ready, tuned or put back.

use std::io;
use std::path::PathBuf;

use gres::backend::{self, plugin, program};

use super::driver;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("the controller gave out device {place}, and this node has {count}")]
    NoSuchDevice { place: u32, count: usize },
    #[error("{name} {id} failed: {fault}")]
    Failed { name: String, id: String, fault: String },
    #[error(transparent)]
    Backend(#[from] backend::Error),
    #[error(transparent)]
    Driver(#[from] driver::Error),
    #[error(transparent)]
    Plugin(#[from] plugin::Error),
    #[error("its MPS daemon {0}")]
    Mps(#[from] program::Error),
    #[error("its MPS daemon has no folder {}: {}", .0.display(), .1)]
    MpsFolder(PathBuf, io::Error),
    #[error("cannot write {}: {}", .0.display(), .1)]
    Ledger(PathBuf, io::Error),
    #[error("that needs NVML")]
    NeedsNvml,
    #[error("other jobs may share the card")]
    SharedCard,
}
