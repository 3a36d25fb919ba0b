//! Reads slurm.conf and the files beside it, and the small languages that commands share with them.
//!
//! Daemons call [`Config::load_from`]; commands call [`ClientConfig::load`], which skips nodes and partitions. Nothing
//! here looks up a name or opens a connection.

pub mod bounded;
mod build;
mod cgroup;
mod cli_filter;
mod client;
mod clusters;
mod completion;
mod config;
pub mod cron;
mod error;
pub mod extras;
mod gres;
pub mod hostlist;
pub mod image_name;
mod imex;
pub mod keys;
mod lexer;
mod lint;
mod logins;
mod mcs;
mod node;
pub mod node_counts;
mod partition;
mod power;
mod pyxis;
pub mod repair;
mod sections;
mod settings;
mod task_set;
#[cfg(test)]
mod tests;
pub mod time;
mod topologies;
mod topology;
pub mod units;
mod values;

pub use cgroup::{CgroupConfig, CgroupPlugin};
pub use cli_filter::CliFilter;
pub use client::{Auth, ClientConfig, Controller, Mpi, NodePath, RESOURCE_LIMITS, UP_MARKER, locate};
pub use completion::Completion;
pub use config::{Config, DownNodes, NodeSelector, NodeSet};
pub use error::{Error, Invalid, Note, NoteKind, Place, nearest};
pub use extras::Extras;
pub use gres::{AutoDetect, GresConfig, GresFlags, GresLine, GresSpec, NodeGres};
pub use imex::Imex;
pub use lexer::split_pairs;
pub use logins::{FolderTable, Logins, PrivateFolders};
pub use mcs::{Mcs, McsPlugin, McsSelect};
pub use node::{NodeConfig, NodeSpec, NodeState};
pub use partition::{Access, KEYS as PARTITION_KEYS, OverSubscribe, PartitionConfig, PartitionState};
pub use power::{ExclusionKey, Exclusions, Location, Power, PowerAction};
pub use pyxis::Pyxis;
pub use sections::log_level;
pub use settings::*;
pub use task_set::TaskSet;
pub use topologies::Topologies;
pub use topology::{Block, Switch, Topology};
