//! How long tasks may run without word from the controller, as the daemon and its supervisors both keep it.
//! [`proto::lease`] has the rules.

use std::io::{ErrorKind, Read};
use std::net::{SocketAddr, TcpStream};
use std::time::{Duration, Instant};

use nix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};

/// A host that is up refuses a connection at once.
const PROBE_PATIENCE: Duration = Duration::from_secs(2);
/// A supervisor looks for a controller itself once this little of the lease is left, as a divisor. A daemon does so
/// earlier.
const PROBE_FROM: u64 = 3;
/// A probe may take this part of the lease, and as much passes before the next.
const PROBE_SHARE: u64 = 12;

/// The addresses of each controller.
pub type Controllers = Vec<Vec<SocketAddr>>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Lease {
    /// By [`now_ms`].
    pub until_ms: u64,
    pub length_ms: u64,
    /// For a supervisor that has to look for itself, because its daemon has been stopped too.
    pub controllers: Controllers,
}

impl Lease {
    pub fn has_lapsed(&self) -> bool {
        self.until_ms <= now_ms()
    }

    /// An answer that was slow to come takes nothing from an extension, unless it changes the lease's length.
    pub fn succeeding(mut self, old: Option<&Self>) -> Self {
        if let Some(old) = old
            && old.length_ms == self.length_ms
        {
            self.until_ms = self.until_ms.max(old.until_ms);
        }
        self
    }

    /// For evidence that no controller served at `seen_ms`. Once the lease has lapsed, one may have given the jobs away
    /// before it stopped.
    pub fn extend(&mut self, seen_ms: u64) {
        if !self.has_lapsed() {
            self.until_ms = self.until_ms.max(seen_ms + self.length_ms);
        }
    }
}

/// The monotonic clock, which every process of the host reads alike.
pub fn now_ms() -> u64 {
    clock_gettime(ClockId::CLOCK_MONOTONIC).map_or(0, |time| Duration::from(time).as_millis() as u64)
}

/// Whether every controller's host says that it does not serve. It blocks for about `patience` in all, or less.
pub fn ports_refuse(controllers: &Controllers, patience: Duration) -> bool {
    let count = controllers.iter().map(Vec::len).sum::<usize>().max(1) as u32;
    let patience = (patience / count).min(PROBE_PATIENCE);
    let is_absent = |addresses: &Vec<SocketAddr>| {
        let answers: Vec<bool> = addresses.iter().filter_map(|address| may_serve(address, patience)).collect();
        !answers.is_empty() && !answers.contains(&true)
    };
    !controllers.is_empty() && controllers.iter().all(is_absent)
}

/// `None` if the host is out of reach.
fn may_serve(address: &SocketAddr, patience: Duration) -> Option<bool> {
    let mut socket = match TcpStream::connect_timeout(address, patience / 2) {
        Ok(socket) => socket,
        Err(error) if error.kind() == ErrorKind::ConnectionRefused => return Some(false),
        Err(_) => return None,
    };
    // A controller that stands by takes a connection and closes it.
    socket.set_read_timeout(Some(patience / 2)).ok()?;
    Some(!matches!(socket.read(&mut [0]), Ok(0)))
}

/// When a step's lease lapses. Its tasks are then frozen, so that they never run beside their job's next attempt.
pub struct LeaseTimer {
    lease: Option<Lease>,
    last_probe_ms: u64,
}

impl LeaseTimer {
    pub fn new(lease: Option<Lease>) -> Self {
        Self { lease, last_probe_ms: 0 }
    }

    pub fn has_lapsed(&self) -> bool {
        self.lease.as_ref().is_some_and(Lease::has_lapsed)
    }

    pub fn renew(&mut self, lease: Option<Lease>) {
        self.lease = lease.map(|lease| lease.succeeding(self.lease.as_ref()));
    }

    pub fn extend(&mut self, seen_ms: u64) {
        if let Some(lease) = &mut self.lease {
            lease.extend(seen_ms);
        }
    }

    fn due_ms(&self) -> Option<u64> {
        let lease = self.lease.as_ref()?;
        let doubted_ms = lease.until_ms.saturating_sub(lease.length_ms / PROBE_FROM);
        Some(doubted_ms.max(self.last_probe_ms + lease.length_ms / PROBE_SHARE).min(lease.until_ms))
    }

    pub fn next_check(&self) -> Option<Instant> {
        Some(Instant::now() + Duration::from_millis(self.due_ms()?.saturating_sub(now_ms())))
    }

    /// Probes the controllers if that is due, and says whether the lease has lapsed.
    pub fn check(&mut self, has_daemon: bool) -> bool {
        let began_ms = now_ms();
        if self.due_ms().is_none_or(|due_ms| due_ms > began_ms) {
            return false;
        }
        // A daemon knows better, since it asks witnesses too.
        if !has_daemon
            && let Some(lease) = &mut self.lease
            && !lease.has_lapsed()
            && ports_refuse(&lease.controllers, Duration::from_millis(lease.length_ms / PROBE_SHARE))
        {
            lease.extend(began_ms);
        }
        self.last_probe_ms = now_ms();
        self.has_lapsed()
    }
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::*;

    #[test]
    fn evidence_does_not_bring_back_a_lease_that_has_lapsed() {
        let mut lease = Lease { until_ms: now_ms(), length_ms: 600_000, ..Lease::default() };
        lease.extend(now_ms());
        assert!(lease.has_lapsed());
        lease.until_ms = now_ms() + 300_000;
        let seen = now_ms();
        lease.extend(seen);
        assert_eq!(lease.until_ms, seen + 600_000);
    }

    #[test]
    fn a_late_answer_shortens_a_lease_only_if_the_timeout_was_changed() {
        let lease = |until_ms, length_ms| Lease { until_ms, length_ms, ..Lease::default() };
        assert_eq!(lease(100, 70).succeeding(Some(&lease(150, 70))).until_ms, 150);
        assert_eq!(lease(100, 7).succeeding(Some(&lease(150, 70))).until_ms, 100);
    }

    #[test]
    fn a_controller_that_hangs_may_serve_and_one_that_stands_by_does_not() {
        let listen = || TcpListener::bind("127.0.0.1:0").unwrap();
        let (hanging, standing_by) = (listen(), listen());
        let addresses = [&hanging, &standing_by].map(|listener| vec![listener.local_addr().unwrap()]);
        std::thread::spawn(move || standing_by.incoming().take(1).for_each(drop));
        assert!(ports_refuse(&vec![addresses[1].clone()], Duration::from_secs(60)));
        assert!(!ports_refuse(&addresses.to_vec(), Duration::from_millis(100)));
        assert!(!ports_refuse(&Vec::new(), Duration::from_millis(100)));
    }
}
