//! Slow work, kept away from the threads that serve connections, and the answers of services that may be slow or away,
//! such as the user database or DNS.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use proto::Refusal;
use tokio::sync::{Semaphore, watch};
use tokio::time::{Instant, timeout_at};

pub(super) async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, Refusal> {
    let done = tokio::task::spawn_blocking(work).await;
    done.map_err(|error| Refusal::new("Unspecified error").note(format!("the controller failed: {error}")))
}

/// How long a look-up is waited for by those who have an older answer to go on with.
pub(super) const LOOKUP_TIMEOUT: Duration = Duration::from_secs(1);
/// Look-ups that hang must not take the threads that queries need.
const MOST_AT_ONCE: usize = 32;
const MOST_KEPT: usize = 1 << 16;

/// Each key has one look-up under way at most.
pub(super) struct Cache<K, V> {
    entries: Arc<Mutex<HashMap<K, Entry<V>>>>,
    threads: Arc<Semaphore>,
}

struct Entry<V> {
    answer: Option<V>,
    /// When the look-up that gave the answer began.
    asked: Option<Instant>,
    /// When the one under way began. The channel closes at its end.
    asking: Option<(Instant, watch::Receiver<()>)>,
}

impl<K, V> Default for Cache<K, V> {
    fn default() -> Self {
        Self { entries: Arc::default(), threads: Arc::new(Semaphore::new(MOST_AT_ONCE)) }
    }
}

impl<K: Clone + Eq + Hash + Send + 'static, V: Clone + Send + 'static> Cache<K, V> {
    fn entries(&self) -> MutexGuard<'_, HashMap<K, Entry<V>>> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The last answer, however old.
    pub fn last(&self, key: &K) -> Option<V> {
        self.entries().get(key)?.answer.clone()
    }

    /// Has every key looked up again at its next use.
    pub fn expire(&self) {
        for entry in self.entries().values_mut() {
            entry.asked = None;
        }
    }

    /// Calls `look_up` on another thread unless the answer is younger than `life`. With `accepts_stale`, the last answer
    /// is given once the look-up has taken [`LOOKUP_TIMEOUT`].
    pub async fn get<F>(&self, key: K, life: Duration, accepts_stale: bool, look_up: F) -> Option<V>
    where
        F: FnOnce() -> V + Send + 'static,
    {
        let (began, mut ended) = {
            let mut entries = self.entries();
            if entries.len() >= MOST_KEPT {
                entries.retain(|_, entry| entry.asking.is_some());
            }
            let entry = entries.entry(key.clone()).or_insert(Entry { answer: None, asked: None, asking: None });
            if entry.asked.is_some_and(|asked| asked.elapsed() < life) {
                return entry.answer.clone();
            }
            entry.asking.get_or_insert_with(|| self.start(key.clone(), look_up)).clone()
        };
        if accepts_stale {
            let _ = timeout_at(began + LOOKUP_TIMEOUT, ended.changed()).await;
        } else {
            let _ = ended.changed().await;
        }
        self.last(&key)
    }

    fn start(&self, key: K, look_up: impl FnOnce() -> V + Send + 'static) -> (Instant, watch::Receiver<()>) {
        let shared = Self { entries: Arc::clone(&self.entries), threads: Arc::clone(&self.threads) };
        let began = Instant::now();
        let (under_way, ended) = watch::channel(());
        tokio::spawn(async move {
            let _thread = shared.threads.acquire().await;
            let answer = off_thread(look_up).await.ok();
            let asked = if answer.is_some() { Some(began) } else { None };
            shared.entries().insert(key, Entry { answer, asked, asking: None });
            drop(under_way);
        });
        (began, ended)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LONG: Duration = Duration::from_secs(3600);

    #[tokio::test]
    async fn a_look_up_that_hangs_leaves_the_last_answer_and_is_not_repeated() {
        let cache = Cache::default();
        assert_eq!(cache.get("key", LONG, false, || 1).await, Some(1));
        assert_eq!(cache.get("key", LONG, false, || 2).await, Some(1));
        cache.expire();
        let (answer, wait) = std::sync::mpsc::channel();
        assert_eq!(cache.get("key", LONG, true, move || wait.recv().unwrap()).await, Some(1));
        assert_eq!(cache.get("key", LONG, true, || 4).await, Some(1));
        answer.send(3).unwrap();
        assert_eq!(cache.get("key", LONG, false, || 5).await, Some(3));
    }
}
