//! Devices, requests for them and their back ends.

pub mod backend;
