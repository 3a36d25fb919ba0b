//! A time limit for calls that cannot be interrupted.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::Error;

/// Runs each call on a thread of its own, and abandons it at the limit. While an abandoned call for a key has not
/// returned, others for that key fail at once, so a hung device costs one thread and no further waiting.
pub struct Watchdog {
    limit: Duration,
    abandoned: Mutex<HashMap<String, JoinHandle<()>>>,
}

impl Watchdog {
    pub fn new(limit: Duration) -> Self {
        Self { limit, abandoned: Mutex::default() }
    }

    pub fn call<T: Send + 'static>(&self, key: &str, work: impl FnOnce() -> T + Send + 'static) -> Result<T, Error> {
        let abandoned = || self.abandoned.lock().unwrap_or_else(PoisonError::into_inner);
        if abandoned().get(key).is_some_and(|thread| !thread.is_finished()) {
            return Err(Error::TimedOut(self.limit));
        }
        let (sender, receiver) = mpsc::channel();
        let run = move || drop(sender.send(work()));
        let thread = thread::Builder::new().name("driver".into()).spawn(run).map_err(Error::NoThread)?;
        receiver.recv_timeout(self.limit).map_err(|error| match error {
            mpsc::RecvTimeoutError::Timeout => {
                abandoned().insert(key.to_owned(), thread);
                Error::TimedOut(self.limit)
            }
            mpsc::RecvTimeoutError::Disconnected => Error::NoAnswer,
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
        assert!(watchdog.call("a", move || held.recv()).unwrap_err().to_string().contains("did not answer"));
        assert!(watchdog.call("a", || 1).is_err());
        while watchdog.call("b", || 2).ok() != Some(2) {}
        drop(release);
        while watchdog.call("a", || 3).ok() != Some(3) {
            thread::sleep(Duration::from_millis(1));
        }
    }
}
