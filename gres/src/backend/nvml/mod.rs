//! NVIDIA GPUs through NVML, which is loaded when first asked for.

mod discover;
mod library;
mod raw;
mod tune;
mod watch;

pub use library::Nvml;
pub use tune::Clocks;
pub use watch::xid_fault;

use super::{Backend, Fault, Found, Stats};

impl Backend for Nvml {
    fn fingerprint(&self) -> Result<Vec<Found>, String> {
        self.discover()
    }

    fn fault(&self, id: &str) -> Option<Fault> {
        self.inspect(id)
    }

    fn stats(&self, id: &str) -> Stats {
        self.sample(id)
    }
}
