//! Rendered answers, kept so that any number of pollers cost little more than one.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hasher};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use conf::Config;
use hyper::body::Bytes;
use nix::time::{ClockId, clock_gettime};
use trestle_core::Snapshot;

use super::response::Problem;

const MOST_ENTRIES: usize = 1024;
/// An answer serves for this many times the CPU time that it took, so each costs a twentieth of a core at most.
const LIFE_PER_CPU_TIME: u32 = 20;
const LONGEST_LIFE: Duration = Duration::from_secs(300);
/// How long an answer serves while nothing changes but the time.
const QUIET_LIFE: Duration = Duration::from_secs(2);
const WORTH_COMPRESSING: usize = 8 << 10;

/// The caller's uid, the path, and the parameters that count.
pub(super) type Key = (u32, String, Vec<(String, String)>);

/// Locked while its answer is rendered, so that others wait for that one.
pub(super) type Slot = Arc<tokio::sync::Mutex<Option<Rendered>>>;

#[derive(Default)]
pub(super) struct Cache(Mutex<HashMap<Key, Slot>>);

#[derive(Clone)]
pub(super) struct Rendered {
    pub plain: Bytes,
    /// With zlib, which HTTP calls `deflate`.
    pub compressed: Option<Bytes>,
    pub tag: String,
    pub made: Instant,
    life: Duration,
    snapshot: Weak<Snapshot>,
    config: Weak<Config>,
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Cache {
    pub fn slot(&self, key: Key) -> Slot {
        let mut slots = lock(&self.0);
        if slots.len() >= MOST_ENTRIES {
            slots.retain(|_, slot| Arc::strong_count(slot) > 1);
        }
        Arc::clone(slots.entry(key).or_default())
    }

    pub fn sweep(&self) {
        let is_recent = |kept: &Rendered| kept.made.elapsed() < kept.life.max(QUIET_LIFE);
        lock(&self.0).retain(|_, slot| {
            Arc::strong_count(slot) > 1 || slot.try_lock().is_ok_and(|kept| kept.as_ref().is_some_and(is_recent))
        });
    }
}

impl Rendered {
    /// The answer will serve for `least` at least.
    pub fn make(
        snapshot: &Arc<Snapshot>,
        least: Duration,
        render: impl FnOnce() -> Result<String, Problem>,
    ) -> Result<Self, Problem> {
        let spent = || clock_gettime(ClockId::CLOCK_THREAD_CPUTIME_ID).map_or(Duration::ZERO, Duration::from);
        let before = spent();
        let plain = Bytes::from(render()?);
        let compressed =
            (plain.len() >= WORTH_COMPRESSING).then(|| miniz_oxide::deflate::compress_to_vec_zlib(&plain, 1).into());
        let mut hasher = DefaultHasher::new();
        hasher.write(&plain);
        Ok(Self {
            plain,
            compressed,
            tag: format!("W/\"{:x}\"", hasher.finish()),
            made: Instant::now(),
            life: (spent().saturating_sub(before) * LIFE_PER_CPU_TIME).clamp(least, LONGEST_LIFE),
            snapshot: Arc::downgrade(snapshot),
            config: Arc::downgrade(&snapshot.config),
        })
    }

    /// A new configuration may have a new PrivateData, so it ends every answer at once.
    pub fn serves(&self, snapshot: &Arc<Snapshot>) -> bool {
        let age = self.made.elapsed();
        let is_unchanged = self.snapshot.as_ptr() == Arc::as_ptr(snapshot);
        self.config.as_ptr() == Arc::as_ptr(&snapshot.config) && (age < self.life || is_unchanged && age < QUIET_LIFE)
    }
}
