//! The controller's connections: commands on its local socket, and nodes and commands on its port.

mod blocking;
mod changes;
mod command;
mod configless;
mod crontab;
mod directory;
mod hosts;
mod import;
mod key_set;
mod listen;
mod log_level;
mod lookups;
mod node;
mod portal;
mod queries;
pub(crate) mod reconfigure;
mod server;
mod submit;
mod tally;
mod tokens;
mod users;

pub(crate) use listen::{bind, listen, stand_by};
pub use portal::Portal;
pub(crate) use server::Server;
