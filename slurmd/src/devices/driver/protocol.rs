//! What slurmd and its driver helper say to each other, as lines of JSON. Both are the same program, so none of it is
//! a stored format.

use std::io::{self, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use conf::AutoDetect;
use gres::backend::nvml::Clocks;
use gres::backend::xid::Xid;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(remote = "AutoDetect")]
enum Method {
    Off,
    Nvml,
    Nvidia,
    Rsmi,
    OneApi,
    Full,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Settings {
    #[serde(with = "Method")]
    pub method: AutoDetect,
    pub root: PathBuf,
    pub library: Option<PathBuf>,
    pub max_temperature: Option<u32>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Opened {
    /// Never `Full`.
    #[serde(with = "Method")]
    pub method: AutoDetect,
    pub has_nvml: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Call {
    /// The first call, and only that.
    Open(Settings),
    Fingerprint,
    Check,
    Stats,
    MemoryClocks,
    GraphicsClocks {
        memory_mhz: u32,
    },
    SetClocks(Clocks),
    ResetClocks(Clocks),
    PowerLimit,
    SetPowerLimit {
        milliwatts: u32,
    },
}

#[derive(Serialize, Deserialize)]
pub(super) struct Request {
    pub serial: u64,
    /// Empty for a call about the whole driver.
    pub device: String,
    pub call: Call,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Outcome {
    Done(Value),
    Failed(String),
}

#[derive(Serialize, Deserialize)]
pub(super) enum Message {
    Reply { serial: u64, outcome: Outcome },
    Xid(Xid),
}

pub(super) fn send(mut socket: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    socket.write_all(&line)
}
