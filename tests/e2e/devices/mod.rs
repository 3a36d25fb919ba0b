//! Devices and confinement, through real daemons, this host's cgroups and the stand-in NVML of tests/nvml.

mod cgroups;
mod discovery;
mod hangs;
mod health;
mod mps;
mod plugins;
mod repair;
pub mod rig;
mod tuning;
mod usage;
mod vendors;
