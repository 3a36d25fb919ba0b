//! The controller.

mod clock;
pub mod daemon;
mod database;
pub mod history;
mod hooks;
pub mod http;
mod hub;
mod net;
pub mod store;
mod view;
