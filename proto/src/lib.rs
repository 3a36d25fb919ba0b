//! Wire messages, framing and authentication.

pub mod accounting;
pub mod device;
pub mod query;
pub mod service;
pub mod stream;
pub mod transport;
