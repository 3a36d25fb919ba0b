//! The controller.

pub mod daemon;
pub mod history;
mod hooks;
pub mod http;
mod net;
pub mod store;
mod view;
