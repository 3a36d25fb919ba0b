//! The controller.

pub mod daemon;
mod devices;
pub mod history;
mod hooks;
mod net;
pub mod policy;
pub mod view;
