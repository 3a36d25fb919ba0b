//! Container images: registries, layers, squashfs files, and each user's cache of them on a node.
//!
//! Everything here blocks, and is meant to run as the user who wants the image. No thread outlives a call.

mod cache;
mod configuration;
mod containers;
mod credentials;
mod daemon;
mod digest;
mod error;
mod fetch;
mod layer;
mod progress;
mod pull;
mod registry;
mod settings;
mod squashfs;
mod tools;
mod tree;

pub use cache::{Listed, Removal, sweep};
pub use conf::image_name::{Name, Reference};
pub use containers::{Container, PASSING_FOLDERS, containers};
pub use digest::Digest;
pub use error::{Error, Result};
pub use fetch::{Image, Want, cached, cached_names, fetch, import, remove, resolve};
pub use progress::{Progress, Size};
pub use settings::{Settings, UNPACK, Variables, paths_as_written, site_folder};
pub use squashfs::save;
pub use tree::remove_tree;
