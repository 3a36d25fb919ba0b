//! Devices, requests for them and their back ends.
//!
//! Whole GPUs, MIG instances, MPS, shards, fractions and tiles are one model: a [`Device`] is held whole, or in units
//! of one of its [`Sharing`]s. Everything outside [`backend`] is pure.

mod attribute;
#[cfg(feature = "backends")]
pub mod backend;
mod bind;
pub mod discovery;
mod error;
mod found;
mod frequency;
mod inventory;
mod request;
pub mod task_bind;
pub mod text;

pub use attribute::Conditions;
pub use bind::{Binding, GpuBind};
pub use error::{INVALID_GRES, Invalid};
pub use found::{Found, Vendor};
pub use frequency::{Clock, GpuFreq};
pub use inventory::{Counted, Device, Inventory, Sharing, kind_matches};
pub use request::{Amount, Flags, Item, MILLION, parse_count, parse_gpus, parse_gres, parse_tres_per_task};

pub const GPU: &str = "gpu";
pub const MPS: &str = "mps";
pub const SHARD: &str = "shard";
pub const TILE: &str = "tile";

/// The attributes that say which NVLink domain a GPU is in. GPUs reach each other if both are equal.
pub const FABRIC_CLUSTER: &str = "fabric_cluster";
pub const FABRIC_CLIQUE: &str = "fabric_clique";

/// Whether a GRES of this name is a part of a GPU.
pub fn is_sharing(name: &str) -> bool {
    [MPS, SHARD, TILE].contains(&name)
}
