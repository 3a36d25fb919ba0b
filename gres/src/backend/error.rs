//! Why a driver gave no answer.

use std::io;
use std::path::PathBuf;

use itertools::Itertools;
use nvml_wrapper::error::NvmlError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("AutoDetect is off")]
    Off,
    #[error("no driver lists a GPU")]
    NoGpu,
    #[error("cannot read {}: {}", .0.display(), .1)]
    Read(PathBuf, io::Error),
    #[error("{} does not exist, so the amdgpu driver is not loaded", .0.display())]
    NoAmdDriver(PathBuf),
    #[error("cannot load NVML from {}: {}", .0.display(), .1)]
    LoadNvml(PathBuf, Box<Self>),
    #[error("NVML is not loaded")]
    NoNvml,
    #[error("NVML cannot count GPUs: {0}")]
    Count(Box<Self>),
    #[error("{}", one_line(&.0.to_string()))]
    Nvml(#[from] NvmlError),
    #[error("mig-minors does not list {0}")]
    NoMigMinor(String),
    #[error("the card lists no clocks")]
    NoClocks,
    #[error("no thread: {0}")]
    NoThread(io::Error),
}

/// Makes another program's words fit to stand in a log line or a node's comment.
pub fn one_line(text: &str) -> String {
    let mut words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    words.join(" ").chars().take(300).collect()
}
