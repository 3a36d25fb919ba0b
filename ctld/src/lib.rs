//! The controller.

pub mod core;
pub mod daemon;
mod devices;
pub mod history;
mod hooks;
pub mod model;
mod net;
pub mod policy;
pub mod store;
pub mod view;
