//! A time limit for calls that cannot be interrupted.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::thread;
use std::time::Duration;

/// Runs each call on a thread of its own, and abandons it at the limit. While an abandoned call for a key has not
/// returned, others for that key fail at once, so a hung device costs one thread and no further waiting.
pub struct Watchdog {
    limit: Duration,
    abandoned: Mutex<HashMap<String, Arc<AtomicBool>>>,
}

impl Watchdog {
    pub fn new(limit: Duration) -> Self {
        Self { limit, abandoned: Mutex::default() }
    }

    pub fn call<T: Send + 'static>(&self, key: &str, work: impl FnOnce() -> T + Send + 'static) -> Result<T, String> {
        let abandoned = || self.abandoned.lock().unwrap_or_else(PoisonError::into_inner);
        let silent = || format!("the driver did not answer within {} s", self.limit.as_secs_f64());
        if abandoned().get(key).is_some_and(|returned| !returned.load(Ordering::Acquire)) {
            return Err(silent());
        }
        let returned = Arc::new(AtomicBool::new(false));
        let (sender, receiver) = mpsc::channel();
        let flag = returned.clone();
        let run = move || {
            let _ = sender.send(work());
            flag.store(true, Ordering::Release);
        };
        thread::Builder::new().name("driver".into()).spawn(run).map_err(|error| format!("no thread: {error}"))?;
        receiver.recv_timeout(self.limit).map_err(|error| match error {
            mpsc::RecvTimeoutError::Timeout => {
                abandoned().insert(key.to_owned(), returned);
                silent()
            }
            mpsc::RecvTimeoutError::Disconnected => "the driver call ended without an answer".to_owned(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hung_call_blocks_only_its_own_key_until_it_returns() {
        let watchdog = Watchdog::new(Duration::from_millis(50));
        let (release, held) = mpsc::channel::<()>();
        assert!(watchdog.call("a", move || held.recv()).unwrap_err().contains("did not answer"));
        assert!(watchdog.call("a", || 1).is_err());
        while watchdog.call("b", || 2) != Ok(2) {}
        drop(release);
        while watchdog.call("a", || 3) != Ok(3) {
            thread::sleep(Duration::from_millis(1));
        }
    }
}
