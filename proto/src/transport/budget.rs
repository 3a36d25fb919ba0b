//! Bounds on the memory and descriptors that one user's connections can take.

use std::sync::Arc;

use nix::sys::resource::{Resource, getrlimit};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

const BUDGET: usize = 64 << 20;
/// A connection's buffer holds this much anyway.
const FREE: usize = 8 << 10;
const MOST_CONNECTIONS: usize = 100_000;

/// Memory for frames in transit. Clones share it.
#[derive(Clone)]
pub struct MemoryBudget(Arc<Semaphore>);

impl Default for MemoryBudget {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(BUDGET)))
    }
}

impl MemoryBudget {
    /// Waits until that many bytes are free. What is larger than the whole budget has it to itself, and what
    /// is small needs no permit.
    pub async fn acquire(&self, bytes: usize) -> Option<OwnedSemaphorePermit> {
        if bytes <= FREE {
            return None;
        }
        Arc::clone(&self.0).acquire_many_owned(bytes.min(BUDGET) as u32).await.ok()
    }
}

/// Half of the descriptors that this process may open.
pub fn connections_per_user() -> usize {
    let files = getrlimit(Resource::RLIMIT_NOFILE).map_or(1024, |(soft, _)| soft);
    usize::try_from(files / 2).unwrap_or(usize::MAX).min(MOST_CONNECTIONS)
}

/// How many values a MessagePack frame holds, found without decoding it. A malformed frame gives some count.
pub fn count_values(mut frame: &[u8]) -> usize {
    let mut count = 0;
    while let Some((&marker, rest)) = frame.split_first() {
        let sized = |width: usize| {
            let length = rest.iter().take(width).fold(0, |length, &byte| length << 8 | usize::from(byte));
            length.saturating_add(width)
        };
        // The items of an array or map follow its header, and are counted in their turn.
        let skip = match marker {
            0xa0..=0xbf => usize::from(marker & 0x1f),
            0xc4..=0xc6 => sized(1 << (marker - 0xc4)),
            0xd9..=0xdb => sized(1 << (marker - 0xd9)),
            0xc7..=0xc9 => sized(1 << (marker - 0xc7)).saturating_add(1),
            0xd4..=0xd8 => 1 + (1 << (marker - 0xd4)),
            0xcc | 0xd0 => 1,
            0xcd | 0xd1 | 0xdc | 0xde => 2,
            0xca | 0xce | 0xd2 | 0xdd | 0xdf => 4,
            0xcb | 0xcf | 0xd3 => 8,
            _ => 0,
        };
        frame = rest.get(skip..).unwrap_or_default();
        count += 1;
    }
    count
}
