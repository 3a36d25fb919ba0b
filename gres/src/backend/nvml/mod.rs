//! NVIDIA GPUs through NVML. Any call but those that name a card may be missing from the library, or unsupported.

mod discover;
mod events;
mod examine;
mod handles;
mod load;
mod raw;
mod tune;

pub use examine::{Condition, Link};
pub use handles::Nvml;
pub use tune::Clocks;

use super::{Backend, Error, Fault, Found, Stats};

impl Backend for Nvml {
    fn fingerprint(&self) -> Result<Vec<Found>, Error> {
        discover::discover(self)
    }

    fn fault(&self, id: &str) -> Option<Fault> {
        self.examine(id).fault
    }

    fn stats(&self, id: &str) -> Stats {
        self.device(id).map(|device| load::sample(&device)).unwrap_or_default()
    }
}
