//! The controller.

mod clock;
pub mod daemon;
#[macro_use]
mod database;
pub mod history;
mod hooks;
pub mod http;
mod hub;
mod net;
pub mod replay;
pub mod store;
mod view;
