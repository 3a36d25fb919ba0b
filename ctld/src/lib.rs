//! The controller.

pub mod daemon;
pub mod history;
mod hooks;
mod net;
pub mod store;
pub mod view;
