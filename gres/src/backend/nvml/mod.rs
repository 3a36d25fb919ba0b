//! NVIDIA GPUs through NVML, which is loaded when first asked for.

mod discover;
mod library;
mod raw;
mod tune;
mod watch;

pub use library::Nvml;
pub use tune::Clocks;
pub use watch::{watch_xids, xid_fault};

use super::{Backend, Error, Fault, Found, Stats};

impl Backend for Nvml {
    fn fingerprint(&self) -> Result<Vec<Found>, Error> {
        discover::discover(self)
    }

    fn fault(&self, id: &str) -> Option<Fault> {
        watch::inspect(self, id)
    }

    fn stats(&self, id: &str) -> Stats {
        watch::sample(self, id)
    }
}
